"""A few numbers that tell whether a table holds the same rows, in the same order, as another.

A cryptographic hash would change with the last bit of a value, and a transformer's `transform`
and `fit_transform` differ by rounding. So the hash holds each column's mean and four randomly
weighted sums over all rows, which are compared with a tolerance. No row can be read back from it.
"""

import zlib
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from dask.base import tokenize

from .._threads import map_in_threads
from .blocks import spans
from .columns import by_level, read_columns
from .lazy import is_lazy
from .matrix import column_names
from .row_marks import has_marks
from .types import Matrix, RowBlock, TableLike

ContentHash = dict[str, Any]  # plain data, since a saved search holds one

_N_SUMS = 4
_BLOCK_ROWS = 4_096
_MAX_COLUMNS = 256  # more columns are added into this many
_ROUNDING = {True: 1e-5, False: 1e-12}  # by whether a table is in single precision
_MOVED = 3  # in standard deviations; the mean of similar new rows does not move this far
_TRANSFORM_ERROR = 0.05  # iterative and randomised transformers are only roughly repeatable


def hash_rows(X: TableLike) -> ContentHash:
    """The hash of anything that a Pipeline takes. A Dask collection is known by its name."""
    if is_lazy(X):
        return {"kind": "name", "name": tokenize(X)}
    try:
        table = _as_numbers(X)
    except TypeError, ValueError:  # a user's own steps may take anything at all as X
        return {"kind": "name", "name": None}
    is_single = table.dtype == np.float32
    return {"kind": "sums", "shape": table.shape, "sums": _sums(table), "is_single": is_single}


def matches(stored: ContentHash, X: TableLike, is_transformed: bool = False) -> bool:
    """Whether X has this hash. `is_transformed` says that it comes from a `transform`."""
    if stored["kind"] == "marks":
        return has_marks(stored, X)
    if stored["kind"] == "name":
        return is_lazy(X) and stored == hash_rows(X)
    found = hash_rows(X)
    if found.get("shape") != stored["shape"]:
        return False
    sums = stored["sums"]
    errors = abs(found["sums"] - sums)
    if is_transformed and errors.sum() <= _TRANSFORM_ERROR * abs(sums[1:]).sum():
        return True
    rounding = _ROUNDING[stored["is_single"] or found["is_single"]]
    return bool((errors <= rounding * abs(sums).sum(axis=0)).all())


def is_in_other_units(stored: ContentHash, X: TableLike) -> bool:
    """Whether X, which does not match, looks like the hashed data before scaling or the like."""
    found = hash_rows(X)
    if not stored["kind"] == found["kind"] == "sums" or stored["shape"][1] != found["shape"][1]:
        return False
    ours, theirs = stored["sums"], found["sums"]
    if stored["shape"] == found["shape"] and _are_of_the_same_rows(ours[1:], theirs[1:]):
        return abs(theirs - ours).sum() > _TRANSFORM_ERROR * abs(ours[1:]).sum()
    # With the same number of rows, X is probably the fitted data, so a smaller shift is enough.
    n_rows = found["shape"][0]
    allowed = min(0.5 + 10 / n_rows**0.5, _MOVED) if stored["shape"][0] == n_rows else _MOVED
    # One huge cell moves the mean too, but far less than it widens the column.
    spread = np.linalg.norm([ours[1:], theirs[1:] / len(theirs)], axis=(1, 2)).max() / _N_SUMS**0.5
    return bool(np.linalg.norm(theirs[0] - ours[0]) > allowed * spread)


def _are_of_the_same_rows(ours: NDArray, theirs: NDArray) -> bool:
    """Rescaling keeps each column's random sums in proportion. PCA keeps their inner products."""
    products = abs((ours * theirs).sum(axis=0))
    lengths = np.linalg.norm(ours, axis=0) * np.linalg.norm(theirs, axis=0)
    is_rescaled = (products >= (1 - _ROUNDING[True]) * lengths).all()
    change = abs(ours @ ours.T - theirs @ theirs.T).max()
    return bool(is_rescaled or change < _ROUNDING[True] * np.vdot(ours, ours))


@np.errstate(all="ignore")
def _sums(table: Matrix) -> NDArray:
    """The column means, followed by random sums that are about as large as each column's spread."""
    n_rows, n_columns = table.shape
    # A row's weight is the product of a weight for its place in the block and one for the block.
    by_place = _random_weights(min(n_rows, _BLOCK_ROWS), seed=0)
    by_block = _random_weights(n_rows // _BLOCK_ROWS + 1, seed=1)
    if sparse.issparse(table):  # use one block, since every block's sums are dense
        by_place = (by_block[:, :, None] * by_place[:, None]).reshape(1 + _N_SUMS, -1)[:, :n_rows]
        by_block = np.ones((1, 1))
    by_place = by_place.astype(np.result_type(table.dtype, np.float32))
    blocks = spans(n_rows, max(by_place.shape[1], 1))

    @np.errstate(all="ignore")
    def add_up(numbers: slice) -> NDArray:
        total = np.zeros((1 + _N_SUMS, n_columns))
        for span, factor in zip(blocks[numbers], by_block.T[numbers]):
            block, weights = table[span], by_place[:, : span.stop - span.start]
            if not np.isfinite(sums := weights @ block).all():
                sums = np.nan_to_num(weights @ _without_missing(block))
            total += factor[:, None] * sums
        return total

    # With few columns, the products are too small to gain from threads.
    tasks = spans(len(blocks) or 1, len(blocks) // (8 if n_columns >= 16 else 1) + 1)
    totals = np.sum(map_in_threads(add_up, tasks), axis=0)
    by_length = by_place.cumsum(axis=1, dtype=np.float64)
    block_weights = by_length[:, [span.stop - span.start - 1 for span in blocks]]
    weight_totals = (by_block[:, : len(blocks)] * block_weights).sum(axis=1, keepdims=True)
    totals[0] /= n_rows
    totals[1:] = (totals[1:] - weight_totals[1:] * totals[0]) / n_rows**0.5
    if n_columns <= _MAX_COLUMNS:
        return totals
    columns = np.arange(n_columns)
    totals *= np.log(columns + np.pi)  # so that swapping two columns shows
    return np.array([np.bincount(columns % _MAX_COLUMNS, line) for line in totals])


def _random_weights(size: int, seed: int) -> NDArray:
    """A row of ones, then random rows. Raw PCG64 output is the same in every NumPy version."""
    raw = np.random.PCG64(seed).random_raw((size, _N_SUMS)).T
    return np.vstack([np.ones(size), (raw >> np.uint64(48)) / 2**14 - 2]).astype(np.float32)


def _without_missing(block: RowBlock) -> Any:
    block = block.copy()
    values = block.data if sparse.issparse(block) else block
    values[~np.isfinite(values)] = 0
    return block


def _as_numbers(X: TableLike) -> Any:
    if sparse.issparse(X):
        return sparse.csr_array(X)
    is_one_array = {getattr(dtype, "kind", "") for dtype in getattr(X, "dtypes", [""])} <= {*"iuf"}
    if column_names(X) and not is_one_array:
        return np.column_stack([_spell_levels(*column[2:]) for column in read_columns(X)])
    is_list = isinstance(X, (list, tuple))
    if is_list and not any(isinstance(cell, str) for cell in X[:1]):
        with suppress(TypeError, ValueError):
            if (numbers := np.array(X)).dtype.kind in "biuf":
                return numbers.astype(np.float64).reshape(len(X), -1)
    cells = np.array(X, dtype=object) if is_list else np.asarray(X)
    if cells.dtype.kind not in "biuf":
        cells = np.frompyfunc(_as_number, 1, 1)(np.atleast_1d(cells)).astype(np.float64)
    return cells.reshape(len(cells), -1)


def _spell_levels(values: NDArray, levels: tuple[object, ...]) -> NDArray:
    return by_level([*map(_as_number, levels)], values) if levels else values


def _as_number(cell: object) -> float:
    if isinstance(cell, (float, int, np.number, np.bool_)):
        return float(cell)
    return zlib.crc32(str(cell).encode(errors="replace")) / 2**32
