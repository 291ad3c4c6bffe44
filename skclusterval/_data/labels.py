"""Labels of any type become the codes 0..k-1, with k for rows that are left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import dask

from .blocks import cluster_sums
from .chunks import merge_chunks
from .lazy import align_column, as_lazy_array, check_length, is_lazy
from .options import check_choice
from .types import (
    Column,
    ColumnLike,
    Matrix,
    TableLike,
    Weights,
)

NOISE_POLICIES = ("penalize", "ignore", "cluster")

_FEW_LABELS = 20
_MISSING = (
    "labels has missing values (None, NaN or infinity). Drop those rows, or label them -1 "
    "if they are noise."
)


@dataclass(frozen=True, eq=False)
class Labeling:
    """One labelling in canonical form."""

    codes: Any  # per row: its cluster, or n_clusters for noise and for zero weight
    names: NDArray  # per cluster: the user's label
    counts: NDArray  # per cluster: the number of rows
    sizes: NDArray  # per cluster: the total weight
    noise_size: float = 0.0
    penalized_size: float = 0.0  # the weight that is left out and counts against a score
    # Per cluster: the weighted sum of its rows, followed by that of their squared norms. It is set
    # only for Dask rows and a metric with centroids, where it saves a pass.
    sums: NDArray | None = None

    @property
    def n_clusters(self) -> int:
        return len(self.names)

    @property
    def leaves_out_rows(self) -> bool:
        return sum(self.counts.tolist()) < len(self.codes)

    @property
    def noise_fraction(self) -> float:
        return self.noise_size and self.noise_size / (self.noise_size + float(self.sizes.sum()))

    @property
    def penalty(self) -> float:
        """The share of the weight by which a score is worsened."""
        size = self.penalized_size
        return size and size / (size + float(self.sizes.sum()))


class _Tally(NamedTuple):
    """The distinct labels of a column, with their row counts and weights."""

    values: NDArray
    counts: NDArray
    sizes: NDArray
    sums: NDArray | None = None


SumRows = Callable[[NDArray, NDArray, Weights, int], NDArray]  # a chunk, codes, weights, n_codes


def check_labelings(
    labelings: Sequence[ColumnLike],
    X: Matrix,
    weights: Weights,
    noise: str,
    sum_rows: SumRows | None = None,
) -> list[Labeling]:
    """Encode labellings of the rows of X. `weights` comes from `check_weights`."""
    check_choice("noise policy", noise, NOISE_POLICIES)
    if is_lazy(X):
        columns = [_as_column(labels, X) for labels in labelings]
        return _encode_lazily(columns, X, weights, noise, sum_rows)
    return [_encode(*_read_labels(labels, X), weights, noise) for labels in labelings]


def smallest_integer_type(n_clusters: int) -> np.dtype:
    """The smallest signed type that holds 0..n_clusters."""
    return np.min_scalar_type(-n_clusters - 1)


def stack_labels(labelings: Sequence[Column | None], most_clusters: int) -> Matrix:
    """Stack labellings as rows of a small integer type. A missing one becomes a row of -1."""
    known = [labels for labels in labelings if labels is not None]
    if not is_lazy(known[0]):  # labels may skip numbers; in Dask, checking would cost a pass
        most_clusters = max(max(int(labels.max()), -int(labels.min())) for labels in known)
    dtype = smallest_integer_type(most_clusters)
    none = np.full_like(known[0], -1, dtype=dtype)
    return np.stack(
        [none if each is None else each.astype(dtype, copy=False) for each in labelings]
    )


def _as_column(labels: ColumnLike, X: TableLike) -> Any:
    if type(labels) is np.ndarray:
        column = labels
    elif is_lazy(labels):
        column = as_lazy_array(labels)
    elif np.ma.isMaskedArray(labels) and np.ma.is_masked(labels):
        raise ValueError(_MISSING)
    else:
        column = np.asarray(labels)
        if column.dtype.kind == "U" and isinstance(labels, (list, tuple)):
            # NumPy spells NaN and numbers as text once a list holds one string.
            column = np.asarray(labels, dtype=object)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    check_length("labels", column, X)
    return align_column(column, X)


def _read_labels(labels: ColumnLike, X: Matrix) -> tuple[NDArray, NDArray]:
    if not hasattr(type(labels), "factorize") or labels.dtype.kind not in "OU":
        return _factorize(_as_column(labels, X))
    # pandas numbers its text and categories without making a Python object of each row.
    check_length("labels", labels, X)
    numbers, distinct = labels.factorize(use_na_sentinel=False)
    values, positions = _factorize(np.asarray(distinct))
    return values, positions.take(numbers)


def _encode(values: NDArray, positions: NDArray, weights: Weights, noise: str) -> Labeling:
    tally = _tally(values, positions, weights)
    is_cluster, noise_size = _find_clusters(tally, noise)
    if weights is None and is_cluster.all():
        return Labeling(positions, tally.values, tally.counts, tally.sizes)
    codes = _recode(positions, _code_table(is_cluster), weights, int(is_cluster.sum()))
    return _labeling(codes, tally, is_cluster, noise_size, noise)


def _factorize(column: NDArray) -> tuple[NDArray, NDArray]:
    """Sorted values that include every label, and each row's position among them."""
    if column.dtype.kind in "iu" and len(column):
        low, high = int(column.min()), int(column.max())
        if low > -len(column) and high < len(column):
            is_position = low == 0 and column.dtype.kind == "i"
            return np.arange(low, high + 1), column if is_position else column.astype(np.intp) - low
    if column.dtype.kind in "OUST":
        return _factorize_by_hashing(column.tolist())
    values = np.unique(column)
    if values.dtype.kind in "fmM" and not np.isfinite(values).all():
        raise ValueError(_MISSING)
    return values, np.searchsorted(values, column)


def _factorize_by_hashing(labels: list[Any]) -> tuple[NDArray, NDArray]:
    distinct = set(labels)
    if any(map(_is_missing, distinct)):
        raise ValueError(_MISSING)
    numbers = sorted(label for label in distinct if isinstance(label, Real))
    values = numbers + sorted(distinct.difference(numbers), key=str)
    position_of = {value: position for position, value in enumerate(values)}
    positions = np.fromiter(map(position_of.__getitem__, labels), np.intp, len(labels))
    return np.fromiter(values, object, len(values)), positions


def _is_missing(label: Any) -> bool:
    # pandas.NA compares as NA, and NaN and NaT as False.
    equals_itself = label == label
    if label is None or not isinstance(equals_itself, (bool, np.bool_)):
        return True
    return not equals_itself or label in (np.inf, -np.inf)


def _tally(values: NDArray, positions: NDArray, weights: NDArray | None) -> _Tally:
    if weights is None:
        counts = _count(positions, len(values))
        return _Tally(values, counts, counts.astype(np.float64))
    counts = np.bincount(positions[weights > 0], minlength=len(values))
    return _Tally(values, counts, np.bincount(positions, weights, len(values)))


def _count(positions: NDArray, n_values: int) -> NDArray:
    if n_values > _FEW_LABELS or len(positions) < 4_096 * n_values:
        return np.bincount(positions, minlength=n_values)
    # Comparing bytes is vectorised, so for few labels it is faster than `bincount`.
    positions = positions.astype(np.int8, copy=False)
    return np.array([np.count_nonzero(positions == each) for each in range(n_values)])


def _find_clusters(tally: _Tally, noise: str) -> tuple[NDArray, float]:
    """Which of the distinct labels are clusters, and the weight of the noise."""
    occurs, values = tally.counts > 0, tally.values
    if noise == "cluster":
        return occurs, 0.0
    if values.dtype == object:
        if any(value in ("-1", "-1.0") for value in values):
            raise ValueError(
                "labels holds the text '-1', which could be noise or a cluster's name. Convert "
                'the labels to integers for noise, or pass noise="cluster" for a name.'
            )
        is_noise = np.array([isinstance(value, Real) and value < 0 for value in values])
    elif values.dtype.kind in "if" and values[0] < 0:
        is_noise = values < 0
    else:
        return occurs, 0.0
    return occurs & ~is_noise, float(tally.sizes[is_noise].sum())


def _code_table(is_cluster: NDArray) -> NDArray:
    n_clusters = int(is_cluster.sum())
    table = np.where(is_cluster, is_cluster.cumsum() - 1, n_clusters)
    return table.astype(smallest_integer_type(n_clusters))


def _recode(positions: NDArray, table: NDArray, weights: NDArray | None, absent: int) -> NDArray:
    codes = table.take(positions)
    if weights is not None:
        codes[weights == 0] = absent
    return codes


def _labeling(
    codes: Any, tally: _Tally, is_cluster: NDArray, noise_size: float, noise: str
) -> Labeling:
    names, counts, sizes = (field[is_cluster] for field in tally[:3])
    sums = None if tally.sums is None else tally.sums[is_cluster]
    penalized_size = noise_size * (noise == "penalize")
    return Labeling(codes, names, counts, sizes, noise_size, penalized_size, sums)


def _encode_lazily(
    columns: list[Any], X: Matrix, weights: Weights, noise: str, sum_rows: SumRows | None
) -> list[Labeling]:
    """Tally all labellings in one pass, and leave their codes lazy."""

    def tally_chunks(column: ColumnLike) -> Any:
        arrays = [column, weights, X if sum_rows else None]
        return merge_chunks(partial(_tally_chunk, sum_rows), _merge, arrays)

    labelings = []
    for column, tally in zip(columns, dask.delayed([*map(tally_chunks, columns)]).compute()):
        is_cluster, noise_size = _find_clusters(tally, noise)
        table = _code_table(is_cluster)
        codes = column.map_blocks(
            _encode_chunk,
            weights,
            code_of=dict(zip(tally.values.tolist(), table.tolist())).get,
            absent=int(is_cluster.sum()),
            meta=table[:0],
        )
        labelings.append(_labeling(codes, tally, is_cluster, noise_size, noise))
    return labelings


def _tally_chunk(
    sum_rows: SumRows | None, column: NDArray, weights: Weights, chunk: NDArray
) -> _Tally:
    values, positions = _factorize(np.asarray(column))
    sums = sum_rows(chunk, positions, weights, len(values)) if sum_rows else None
    return _tally(values, positions, weights)._replace(sums=sums)


def _merge(first: _Tally, second: _Tally) -> _Tally:
    values, positions = _factorize(np.concatenate([first.values, second.values]))

    def add(a: Any, b: Any) -> NDArray:
        return cluster_sums(np.concatenate([a, b]), positions, None, len(values))[:-1]

    sums = None if first.sums is None else add(first.sums, second.sums)
    counts = add(first.counts, second.counts).astype(int)
    return _Tally(values, counts, add(first.sizes, second.sizes), sums)


def _encode_chunk(
    column: ColumnLike, weights: NDArray | None, code_of: Any, absent: int
) -> NDArray:
    values, positions = _factorize(np.asarray(column))
    table = np.array([code_of(value, absent) for value in values.tolist()])
    return _recode(positions, table.astype(smallest_integer_type(absent)), weights, absent)
