"""Rows to their nearest centre.

`KMeans.predict` expands |x - c|^2 around zero, which fails on data far from zero or of extreme
scale. Where it is sound it gives the labels, so that even rows on a border get the label that the
fitted estimator predicts. Elsewhere they come from distances that keep their digits.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sklearn
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans

from ..._data.blocks import (
    cells_per_row,
    entry_rows,
    is_dense,
    spans,
    squared_norms,
    sum_stored,
    with_short_indices,
)
from ..._data.labels import smallest_integer_type
from ..._data.rows import Rows
from ..._geometry.euclidean import Points, SquaredDistancesTo
from .sample import is_full_column
from .threads import bare_kmeans

# Rounding may move a border by this share of the gap between the closest two centres.
_BORDER_TOLERANCE = 1e-4
_KMEANS_CHUNK = 256  # blocks that start where KMeans' own chunks do are rounded the same way
_BLOCK_CELLS = 2**19
_MAX_TILE_CELLS = 2**20


def nearest_centre(rows: Rows, centres: NDArray) -> Any:
    """The position of each row's nearest centre; lazy where the rows are.

    Centres are in the coordinates of X, and X must be finite.

    >>> stamps = Rows.of(1.7e9 + np.array([[0.0], [1.0], [4.0], [5.0]]))
    >>> nearest_centre(stamps, 1.7e9 + np.array([[0.5], [4.5]])).tolist()
    [0, 0, 1, 1]
    """
    return assign_rows(rows, [to_block_units(rows, centres)])[0]


def assign_rows(rows: Rows, centre_sets: Sequence[NDArray]) -> list[Any]:
    """One labelling per set of centres, from one pass. Centres are in the units of blocks."""
    dtype = working_dtype(rows)
    with bare_kmeans():
        template = unplaced_kmeans(1, rows.shape[1])
    labellers = [_labeller(centres, template, dtype, rows.is_sparse) for centres in centre_sets]
    types = [smallest_integer_type(len(centres)) for centres in centre_sets]
    like = np.empty((0, len(labellers)), np.result_type(*types))

    def label_block(block: Any) -> NDArray:
        labels = np.empty((block.shape[0], len(labellers)), like.dtype, order="F")
        with sklearn.config_context(assume_finite=True):
            for column, labeller in zip(labels.T, labellers):
                column[:] = labeller(block)
        return labels

    n_chunks = np.clip(_BLOCK_CELLS // _KMEANS_CHUNK // cells_per_row(rows.matrix), 4, 128)
    labels = rows.map_rows(label_block, like=like, min_rows=_KMEANS_CHUNK * n_chunks, dtype=dtype)
    return [labels[:, i].astype(type_) for i, type_ in enumerate(types)]


def working_dtype(rows: Rows) -> np.dtype:
    """The type that KMeans computes in for these rows."""
    return np.dtype(np.float32 if rows.matrix.dtype == np.float32 else np.float64)


def to_block_units(rows: Rows, centres: NDArray) -> NDArray:
    """Centres moved and scaled as the blocks of `rows` are."""
    return (
        np.asarray(centres, np.float64) - (0 if rows.origin is None else rows.origin)
    ) / rows.unit


def from_block_units(rows: Rows, centres: NDArray) -> NDArray:
    """The inverse of `to_block_units`."""
    return centres * rows.unit + (0 if rows.origin is None else rows.origin)


def kmeans_can_tell_apart(centres: NDArray, dtype: DTypeLike) -> bool:
    """Whether `KMeans.predict` finds the nearest of these centres when it works in `dtype`."""
    limits = np.finfo(dtype)
    largest = float(abs(centres).max())
    if not float(limits.tiny) ** 0.4 < largest < float(limits.max) ** 0.4:
        return False
    if len(centres) == 1:
        return True
    rounding = limits.eps * squared_norms(centres).max()
    return bool(rounding < _BORDER_TOLERANCE * pdist(centres, "sqeuclidean").min())


def own_squared_distances(block: Any, centres: NDArray, labels: NDArray) -> NDArray:
    """From each row to the centre that its label names."""
    if is_dense(block):
        return squared_norms(block - centres.take(labels, axis=0))
    stored = centres[labels[entry_rows(block)], block.indices]
    # Where a row stores nothing, it differs from the centre by the centre itself.
    has_gaps = ~is_full_column(block)  # an offset in the other columns would swamp this difference
    unstored = squared_norms(centres * has_gaps)[labels]
    unstored -= sum_stored(block, np.square(stored) * has_gaps[block.indices])
    return sum_stored(block, np.square(block.data - stored)) + unstored.clip(0)


def unplaced_kmeans(k: int, n_features: int, kind: type[KMeans] = KMeans) -> KMeans:
    """A KMeans that has been through `fit`, ready to be given its centres."""
    rows = np.zeros((k, n_features))
    rows[:, 0] = np.arange(k)
    return kind(k, init=rows, n_init=1, max_iter=1, tol=0).fit(rows)


def _labeller(
    centres: NDArray, template: KMeans, dtype: np.dtype, is_sparse: bool
) -> Callable[[Any], NDArray]:
    """A function from a block to its labels."""
    if kmeans_can_tell_apart(centres, dtype):
        model = copy.copy(template)
        model.cluster_centers_ = centres.astype(dtype, order="C")
        return lambda block: model.predict(with_short_indices(block))

    # Of equal centres only the first gets rows.
    firsts = np.array(list({row.tobytes(): i for i, row in [*enumerate(centres)][::-1]}.values()))
    firsts.sort()
    targets = sparse.csr_array(centres[firsts]) if is_sparse else centres[firsts]
    distances = SquaredDistancesTo(Points(targets))

    def label_exactly(block: Any) -> NDArray:
        tiles = spans(block.shape[0], _MAX_TILE_CELLS // len(firsts) + 1)
        nearest = [distances(Points(block[t].astype(np.float64))).argmin(axis=1) for t in tiles]
        return firsts[np.concatenate(nearest)]

    return label_exactly
