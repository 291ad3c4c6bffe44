"""Assign rows to their nearest centre.

One float32 matrix product labels most rows, for several sets of centres at once. Rows so near a
border that rounding matters go through `KMeans.predict`, to get the fitted model's own label.
Where `KMeans.predict` would be wrong, such as far from zero, exact distances are used instead.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import sklearn
from numpy.typing import DTypeLike, NDArray
from sklearn.cluster import KMeans

from .._data.blocks import (
    BLOCK_CELLS,
    DENSE_TABLE_CELLS,
    cells_per_row,
    held_like,
    is_dense,
    pack,
    spans,
    squared_norms,
    to_dense,
    unbuffered,
    with_short_indices,
)
from .._data.chunks import map_chunks
from .._data.labels import smallest_integer_type
from .._data.rows import Rows
from .._data.types import Column, Matrix, RowBlock
from .._threads import at_most, map_in_threads, settings_kept, stop_if_interrupted
from .copies import find_copies
from .euclidean import Points, SquaredDistancesTo, distance_strips

_TILE_CELLS = 2**19  # a tile of distances stays in the processor's cache
_STACKED_CENTRES = 4_096  # in one product, whose tiles must stay small
_THREADED_PRODUCTS = 2**25  # about a millisecond of multiplications, which pays for a thread
_MIN_ROWS = 2_048  # a product with fewer is slower per row
_DOUBTFUL = -1
_KMEANS_CHUNK = 256  # `KMeans.predict` multiplies so many rows at a time
_BORDER_TOLERANCE = 1e-4  # of the squared gap between two centres: what rounding may add to it
_FAR_FROM_ZERO = 1e4  # in squared extents of the centres
_FLOAT32 = np.finfo(np.float32)


def nearest_centre(rows: Rows, centres: RowBlock) -> Column:
    """The position of each row's nearest centre; lazy where the rows are.

    Centres are in the coordinates of X, and X must be finite.

    >>> stamps = Rows.of(1.7e9 + np.array([[0.0], [1.0], [4.0], [5.0]]))
    >>> nearest_centre(stamps, 1.7e9 + np.array([[0.5], [4.5]])).tolist()
    [0, 0, 1, 1]
    """
    return assign_rows(rows, [to_block_units(rows, centres)])[0]


def assign_rows(rows: Rows, centre_sets: Sequence[RowBlock]) -> list[Column]:
    """One labelling per set of centres, from one pass. Centres are in the units of blocks."""
    ks = [centres.shape[0] for centres in centre_sets]
    like = np.empty((0, len(ks)), smallest_integer_type(max(ks)))
    settings = replace(rows, matrix=None)

    def assign(matrix: Matrix) -> NDArray:
        rows = replace(settings, matrix=matrix)
        if rows.is_sparse:
            labels = np.full((len(rows), len(ks)), _DOUBTFUL, like.dtype, order="F")
        else:
            screens = [_Screen(centre_sets[p], like.dtype) for p in pack(ks, sum, _STACKED_CENTRES)]
            labels = rows.map_rows(
                lambda block: np.concatenate([screen(block) for screen in screens]).T,
                like=like,
                min_rows=_MIN_ROWS,
                n_visits=sum(ks) // 16 + 1,
                dtype=working_dtype(rows),
            )
        for column, centres in zip(labels.T, centre_sets):
            _settle(rows, centres, column)
        return labels

    labels = map_chunks(assign, rows.matrix, [], like) if rows.is_lazy else assign(rows.matrix)
    return [labels[:, i].astype(smallest_integer_type(k), copy=False) for i, k in enumerate(ks)]


def nearest(X: RowBlock, centres: RowBlock) -> tuple[NDArray, NDArray]:
    """Each row's nearest centre, and the squared distance from it less the row's squared norm.

    It computes in the type of X, with no care for rounding.
    """
    n_rows, k = X.shape[0], centres.shape[0]
    factor = centres.astype(X.dtype) * -2
    norms = squared_norms(factor).astype(X.dtype)[:, None] / 4
    labels, least = np.empty(n_rows, np.min_scalar_type(k)), np.empty(n_rows, X.dtype)

    def fill(span: slice) -> None:
        with unbuffered():
            tile = to_dense(factor @ (X if len(tiles) == 1 else X[span]).T)
            tile += norms
            labels[span], least[span] = argmin_and_min(tile)

    n_tiles = -(-n_rows // max(_TILE_CELLS // k, 512))
    is_threaded = n_rows * k * (cells_per_row(X) + 16) >= _THREADED_PRODUCTS
    n_tiles += n_tiles % 2 * is_threaded  # so that no thread waits for the last one
    tiles = spans(n_rows, -(-n_rows // n_tiles))
    map_in_threads(fill, tiles, threads_pay=is_threaded)
    return labels, least


def argmin_and_min(costs: NDArray) -> tuple[NDArray, NDArray]:
    """Along the first axis, where NumPy's own argmin is several times slower."""
    least = costs.min(axis=0)
    return _first_true(costs == least), least


def _first_true(mask: NDArray) -> NDArray:
    last = len(mask) - 1
    countdown = np.arange(last, -1, -1, dtype=np.min_scalar_type(last))
    return last - (mask.view(np.uint8).T * countdown).T.max(axis=0)


class _Screen:
    """Sets of centres in float32. One product serves all, and a shared centre is in it once."""

    @np.errstate(all="ignore")  # an overflow leaves its rows doubtful
    def __init__(self, centre_sets: Sequence[RowBlock], dtype: np.dtype) -> None:
        stacked = np.concatenate([*map(to_dense, centre_sets)], dtype=np.float64)
        places: dict[bytes, int] = {}
        place_of = np.array([places.setdefault(each.tobytes(), len(places)) for each in stacked])
        stacked = stacked[np.unique(place_of, return_index=True)[1]]
        first, moved = stacked[0], stacked - stacked[0]
        is_far = first @ first > _FAR_FROM_ZERO * squared_norms(moved).max()
        self._origin = first if is_far else None
        self._factor = -2 * (moved if is_far else stacked).astype(np.float32)
        self._norms = squared_norms(self._factor)[:, None] / 4
        sets = np.split(place_of, np.cumsum([each.shape[0] for each in centre_sets])[:-1])
        # A slice saves copying the set's lines of each tile.
        self._sets = [slice(s[0], s[-1] + 1) if (np.diff(s) == 1).all() else s for s in sets]
        self._dtype = dtype

    @np.errstate(all="ignore")
    @unbuffered()
    def __call__(self, block: NDArray) -> NDArray:
        """A line of labels for each set, with `_DOUBTFUL` where rounding could decide."""
        labels = np.empty((len(self._sets), len(block)), self._dtype)
        block = block if self._origin is None else block - self._origin
        block = block.astype(np.float32, copy=False)
        margins = squared_norms(block) + (self._norms.max() + _FLOAT32.tiny**0.8)
        # This covers our rounding and that of `KMeans.predict`, by several standard deviations.
        margins *= _FLOAT32.eps * (8 + 1.5 * block.shape[1] ** 0.5)
        for span in spans(len(block), max(3 * _TILE_CELLS // len(self._factor), 256)):
            stop_if_interrupted()
            tile = self._factor @ block[span].T
            tile += self._norms
            for own_labels, members in zip(labels[:, span], self._sets):
                costs = tile[members]
                is_close = costs <= costs.min(axis=0) + margins[span]
                n_close = is_close.view(np.uint8).sum(0, np.min_scalar_type(len(costs)))
                own_labels[:] = _first_true(is_close)
                own_labels[n_close != 1] = _DOUBTFUL
        return labels


def _settle(rows: Rows, centres: RowBlock, labels: NDArray) -> None:
    """Compute the labels that are still `_DOUBTFUL`, in place."""
    dtype, doubtful = working_dtype(rows), np.flatnonzero(labels == _DOUBTFUL)
    if not len(doubtful):
        return
    if len(doubtful) > len(rows) // 8:  # too many to copy
        doubtful = np.arange(len(rows))
    else:
        doubtful = _in_their_places(doubtful, len(rows)) if dtype == np.float32 else doubtful
        rows = rows.subset(doubtful)
    n_rows = _KMEANS_CHUNK * (centres.size // BLOCK_CELLS + 8)  # worth reading the centres for
    labels[doubtful] = rows.map_rows(
        _labeller(centres, dtype, rows.is_sparse),
        like=labels,
        min_rows=n_rows,
        n_visits=centres.shape[0] // 8 + 1,
        dtype=dtype,
    )


def _labeller(centres: RowBlock, dtype: np.dtype, is_sparse: bool) -> Callable[[RowBlock], NDArray]:
    fits_densely = is_dense(centres) or math.prod(centres.shape) <= DENSE_TABLE_CELLS
    if not (fits_densely and kmeans_can_tell_apart(centres, dtype)):
        return partial(_label_exactly, centres)
    if dtype == np.float64 and not is_sparse:  # the formula of KMeans, without its checks
        return lambda block: nearest(block, to_dense(centres))[0]
    model = kmeans_with_centres(centres.astype(dtype), _shared_template(1))

    def predict(block: RowBlock) -> NDArray:
        with settings_kept(), sklearn.config_context(assume_finite=True):
            return model.predict(with_short_indices(block))

    return predict


def _label_exactly(centres: RowBlock, block: RowBlock) -> NDArray:
    centres = held_like(block, centres).astype(np.float64)
    firsts = np.sort(find_copies(Rows(centres))[0])  # of equal centres, only one gets rows
    centres = centres[firsts]
    distances_to, labels = SquaredDistancesTo(Points(centres)), np.empty(block.shape[0], int)
    far_out = 1e6 * squared_norms(centres).max()
    for span in spans(len(labels), _TILE_CELLS // len(firsts) + 1):
        tile = block[span].astype(np.float64)
        distances = distances_to(Points(tile))
        labels[span] = distances.argmin(axis=1)
        # Far out, a row's own squared norm would swamp the differences between the centres.
        if len(far := np.flatnonzero(distances[:, 0] > far_out)):
            labels[span.start + far] = nearest(tile[far], centres)[0]
    return firsts[labels]


def _in_their_places(positions: NDArray, n_rows: int) -> NDArray:
    """Pad sorted positions with other rows, so that each keeps its place in a KMeans chunk.

    BLAS may round a row differently in another place, or in the shorter last chunk.
    """
    n_whole = n_rows - n_rows % _KMEANS_CHUNK
    inside = positions[positions < n_whole]
    inside = inside[np.argsort(inside % _KMEANS_CHUNK)]
    places = inside % _KMEANS_CHUNK
    chunks = np.arange(len(places)) - places.searchsorted(places)
    table = np.tile(np.arange(_KMEANS_CHUNK), (chunks.max(initial=-1) + 1, 1))
    table[chunks, places] = inside
    return np.append(table, np.arange(n_whole, n_rows))


@np.errstate(over="ignore")
def kmeans_can_tell_apart(centres: RowBlock, dtype: DTypeLike) -> bool:
    """Whether `KMeans.predict`, which expands |x - c|^2 around zero, is right in `dtype`."""
    centres, limits = centres.astype(np.float64, copy=False), np.finfo(dtype)
    largest = squared_norms(centres).max()
    if not float(limits.tiny) ** 0.8 < largest < float(limits.max) ** 0.8:
        return False
    blur = (limits.eps * largest / _BORDER_TOLERANCE) ** 0.5
    n_close = sum((strip <= blur).sum() for _, strip in distance_strips(Points(centres)))
    return n_close == centres.shape[0]  # each is close to itself


def kmeans_with_centres(centres: RowBlock, template: KMeans) -> KMeans:
    """A copy of the template that predicts by these centres."""
    model = copy.copy(template)
    model.cluster_centers_ = np.ascontiguousarray(to_dense(centres))
    model.n_features_in_ = centres.shape[1]
    return model


def fitted_template(k: int, kind: type[KMeans] = KMeans) -> KMeans:
    """A KMeans fitted to dummy rows, because only `fit` sets all that `predict` needs."""
    rows = np.arange(float(k))[:, None]
    # It predicts in one thread too. OpenMP's threads would hang a process that is forked later.
    with settings_kept(), at_most(1, "blas", "openmp"):
        return kind(k, init=rows, n_init=1, max_iter=1).fit(rows)


_shared_template = cache(fitted_template)


def working_dtype(rows: Rows) -> np.dtype:
    """The type that KMeans computes in for these rows."""
    return np.dtype(np.float32 if rows.matrix.dtype == np.float32 else np.float64)


def to_block_units(rows: Rows, centres: RowBlock) -> RowBlock:
    """Centres moved and scaled as the blocks of `rows` are."""
    centres = centres if rows.origin is None else centres.astype(np.float64) - rows.origin
    return centres if rows.unit == 1 else centres / np.float64(rows.unit)


def from_block_units(rows: Rows, centres: RowBlock) -> RowBlock:
    """The inverse of `to_block_units`."""
    return centres * rows.unit if rows.origin is None else centres * rows.unit + rows.origin
