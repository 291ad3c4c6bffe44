"""Rows to their nearest centre.

Screening settles all but the rows within rounding of a border. In float32 those go through
`KMeans.predict`, to get the label that the model predicts. But it expands |x - c|^2 around zero,
which fails far from zero or at an extreme scale: there they get distances that keep their digits.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import sklearn
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from sklearn.cluster import KMeans

from ..._data.blocks import (
    DENSE_TABLE_CELLS,
    cells_per_row,
    is_dense,
    spans,
    squared_norms,
    take_rows,
    to_dense,
    with_short_indices,
)
from ..._data.labels import smallest_integer_type
from ..._data.rows import Rows
from ..._data.types import Column, RowBlock
from ..._geometry.copies import find_copies
from ..._geometry.euclidean import Points, SquaredDistancesTo
from ..._threads import at_most, settings_kept, single_threaded_blas, stop_if_interrupted
from .lloyd import nearest
from .screening import DOUBTFUL, Screen
from .ward import cheapest_mergers

# Rounding may move a border by this share of the gap between the closest two centres.
_BORDER_TOLERANCE = 1e-4
_KMEANS_CHUNK = 256  # rows that keep their place in KMeans' own chunks are rounded the same way
_MIN_BLOCK_PRODUCTS, _MAX_BLOCK_CELLS, _TILE_CELLS = 2**23, 2**22, 2**20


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
    if rows.is_sparse and len(centre_sets) > 1:  # as dense tables, all sets could fill the memory
        return [assign_rows(rows, [centres])[0] for centres in centre_sets]
    dtype, is_sparse = working_dtype(rows), rows.is_sparse
    labellers = [_Labeller(centres, dtype, is_sparse) for centres in centre_sets]
    screen = None if is_sparse else Screen(centre_sets)
    ks = [centres.shape[0] for centres in centre_sets]
    types = [*map(smallest_integer_type, ks)]
    like = np.empty((0, len(labellers)), np.result_type(*types))

    def label_block(block: RowBlock) -> NDArray:
        labels = np.full((block.shape[0], len(labellers)), DOUBTFUL, like.dtype, order="F")
        if screen:
            screen.fill(block, labels)
        with settings_kept(), sklearn.config_context(assume_finite=True):
            for column, labeller in zip(labels.T, labellers):
                stop_if_interrupted()
                labeller.settle(block, column)
        return labels

    min_rows, n_visits = _block_rows(rows, max(ks)), sum(ks) // 16 + 1
    labels = rows.map_rows(
        label_block, like=like, min_rows=min_rows, n_visits=n_visits, dtype=dtype
    )
    return [labels[:, i].astype(type_, copy=False) for i, type_ in enumerate(types)]


def _block_rows(rows: Rows, k: int) -> int:
    """Enough blocks to share among threads, but each worth the checks in `KMeans.predict`."""
    width = cells_per_row(rows.matrix)
    n_rows = max(len(rows) // 8, _MIN_BLOCK_PRODUCTS // (k * (width + 16)))
    return (min(n_rows, _MAX_BLOCK_CELLS // (width + 16)) // _KMEANS_CHUNK + 1) * _KMEANS_CHUNK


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


@np.errstate(over="ignore")
def kmeans_can_tell_apart(centres: RowBlock, dtype: DTypeLike) -> bool:
    """Whether `KMeans.predict` finds the nearest of these centres when it works in `dtype`."""
    centres, limits = centres.astype(np.float64, copy=False), np.finfo(dtype)
    largest = squared_norms(centres).max()
    if not float(limits.tiny) ** 0.8 < largest < float(limits.max) ** 0.8:
        return False
    closest = 2 * cheapest_mergers(centres, np.ones(centres.shape[0]))[1].min()
    return bool(limits.eps * largest < _BORDER_TOLERANCE * closest)


def kmeans_with_centres(centres: RowBlock, template: KMeans) -> KMeans:
    """A copy of the template that predicts by these centres."""
    model = copy.copy(template)
    model.cluster_centers_ = np.ascontiguousarray(to_dense(centres))
    model.n_features_in_ = centres.shape[1]
    return model


def fitted_template(k: int, kind: type[KMeans] = KMeans) -> KMeans:
    """A KMeans that has been through `fit`, which alone can set what `predict` needs."""
    rows = np.arange(float(k))[:, None]
    # It predicts in one thread too. OpenMP's threads would hang a process that is forked later.
    with settings_kept(), single_threaded_blas(), at_most(1, "openmp"):
        return kind(k, init=rows, n_init=1, max_iter=1).fit(rows)


_shared_template = cache(fitted_template)


@dataclass(frozen=True, eq=False)
class _Labeller:
    """One set of centres, for the rows that screening leaves doubtful."""

    centres: RowBlock
    dtype: np.dtype
    is_sparse: bool

    def settle(self, block: RowBlock, labels: NDArray) -> None:
        doubtful = np.flatnonzero(labels == DOUBTFUL)
        if len(doubtful) > len(labels) // 2:
            labels[:] = self._label(block)
        elif len(doubtful):
            if self._follows_kmeans:
                starts = np.unique(doubtful // _KMEANS_CHUNK) * _KMEANS_CHUNK
                doubtful = (starts[:, None] + np.arange(_KMEANS_CHUNK)).ravel()
                doubtful = doubtful[doubtful < len(labels)]
            labels[doubtful] = self._label(take_rows(block, doubtful))

    @cached_property
    def _follows_kmeans(self) -> bool:
        fits_densely = is_dense(self.centres) or math.prod(self.centres.shape) <= DENSE_TABLE_CELLS
        needs_kmeans = fits_densely if self.is_sparse else self.dtype == np.float32
        return needs_kmeans and kmeans_can_tell_apart(self.centres, self.dtype)

    @cached_property
    def _label(self) -> Callable[[RowBlock], NDArray]:
        centres = self.centres
        if self._follows_kmeans:
            model = kmeans_with_centres(centres.astype(self.dtype), _shared_template(1))
            return lambda block: model.predict(with_short_indices(block))
        if not self.is_sparse and kmeans_can_tell_apart(centres, np.float64):  # its formula, faster
            return lambda block: nearest(block.astype(np.float64, copy=False), to_dense(centres))[0]
        return _exact_labeller(centres, self.is_sparse)


def _exact_labeller(centres: RowBlock, is_sparse: bool) -> Callable[[RowBlock], NDArray]:
    """A function from a block to its labels, by distances that keep their digits."""
    k = centres.shape[0]
    centres = (sparse.csr_array if is_sparse else to_dense)(centres).astype(np.float64)
    firsts = np.sort(find_copies(Rows(centres))[0])  # of equal centres, only one gets rows
    centres = centres[firsts]
    distances_to = SquaredDistancesTo(Points(centres))
    far_out = 1e6 * squared_norms(centres).max()

    def label_tile(tile: RowBlock) -> NDArray:
        distances = distances_to(Points(tile))
        labels = distances.argmin(axis=1)
        # Far out, a row's own squared norm would swamp the differences between the centres.
        if len(far := np.flatnonzero(distances[:, 0] > far_out)):
            labels[far] = nearest(tile[far], centres)[0]
        return firsts[labels]

    def label_exactly(block: RowBlock) -> NDArray:
        tiles = spans(block.shape[0], _TILE_CELLS // k + 1)
        return np.concatenate([label_tile(block[tile].astype(np.float64)) for tile in tiles])

    return label_exactly
