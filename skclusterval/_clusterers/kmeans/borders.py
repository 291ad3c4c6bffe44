"""Labels for the rows that screening leaves doubtful, and for all sparse rows.

Float32 and sparse rows go through `KMeans.predict`, to get the label that the model predicts. But
it expands |x - c|^2 around zero, which fails far from zero or at an extreme scale. There the labels
come from distances that keep their digits.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from sklearn.cluster import KMeans

from ..._data.blocks import (
    DENSE_TABLE_CELLS,
    is_dense,
    spans,
    squared_norms,
    take_rows,
    to_dense,
    with_short_indices,
)
from ..._data.rows import Rows
from ..._data.types import RowBlock
from ..._geometry.copies import find_copies
from ..._geometry.euclidean import Points, SquaredDistancesTo
from ..._threads import at_most, settings_kept, single_threaded_blas
from .lloyd import nearest
from .screening import DOUBTFUL
from .ward import cheapest_mergers

# Rounding may move a border by this share of the gap between the closest two centres.
_BORDER_TOLERANCE = 1e-4
KMEANS_CHUNK = 256  # rows that keep their place in KMeans' own chunks are rounded the same way
_TILE_CELLS = 2**20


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
class Labeller:
    """One set of centres. What it needs is made when a row first asks for it."""

    centres: RowBlock
    dtype: np.dtype
    is_sparse: bool

    def settle(self, block: RowBlock, labels: NDArray) -> None:
        """Replace the labels that are `DOUBTFUL`."""
        doubtful = np.flatnonzero(labels == DOUBTFUL)
        if len(doubtful) > len(labels) // 2:
            labels[:] = self._label(block)
        elif len(doubtful):
            if self._follows_kmeans:
                starts = np.unique(doubtful // KMEANS_CHUNK) * KMEANS_CHUNK
                doubtful = (starts[:, None] + np.arange(KMEANS_CHUNK)).ravel()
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
