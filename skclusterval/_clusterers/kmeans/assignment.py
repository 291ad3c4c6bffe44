"""Rows to their nearest centre.

`KMeans.predict` expands |x - c|^2 around zero, which fails on data far from zero or of extreme
scale. There the labels come from distances that keep their digits. Where it is sound, float32 rows
still go through it: those within rounding of a border then get the label that the model predicts.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cache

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
from .ward import cheapest_mergers

# Rounding may move a border by this share of the gap between the closest two centres.
_BORDER_TOLERANCE = 1e-4
_KMEANS_CHUNK = 256  # blocks that start where KMeans' own chunks do are rounded the same way
_BLOCK_CELLS = 2**20  # enough to make the checks in `KMeans.predict` negligible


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
    dtype = working_dtype(rows)
    labellers = [_labeller(centres, dtype, rows.is_sparse) for centres in centre_sets]
    types = [smallest_integer_type(centres.shape[0]) for centres in centre_sets]
    like = np.empty((0, len(labellers)), np.result_type(*types))

    def label_block(block: RowBlock) -> NDArray:
        labels = np.empty((block.shape[0], len(labellers)), like.dtype, order="F")
        with settings_kept(), sklearn.config_context(assume_finite=True):
            for column, labeller in zip(labels.T, labellers):
                stop_if_interrupted()
                column[:] = labeller(block)
        return labels

    n_chunks = np.clip(_BLOCK_CELLS // _KMEANS_CHUNK // cells_per_row(rows.matrix), 8, 512)
    labels = rows.map_rows(label_block, like=like, min_rows=_KMEANS_CHUNK * n_chunks, dtype=dtype)
    return [labels[:, i].astype(type_) for i, type_ in enumerate(types)]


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


def _labeller(centres: RowBlock, dtype: np.dtype, is_sparse: bool) -> Callable[[RowBlock], NDArray]:
    """A function from a block to its labels."""
    k, n_columns = centres.shape
    fits_densely = is_dense(centres) or k * n_columns <= DENSE_TABLE_CELLS
    needs_kmeans = fits_densely if is_sparse else dtype == np.float32
    if needs_kmeans and kmeans_can_tell_apart(centres, dtype):
        model = kmeans_with_centres(centres.astype(dtype), _shared_template(1))
        return lambda block: model.predict(with_short_indices(block))
    if not is_sparse and kmeans_can_tell_apart(centres, np.float64):  # the same formula, faster
        return lambda block: nearest(block.astype(np.float64, copy=False), to_dense(centres))[0]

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
        tiles = spans(block.shape[0], _BLOCK_CELLS // k + 1)
        return np.concatenate([label_tile(block[tile].astype(np.float64)) for tile in tiles])

    return label_exactly
