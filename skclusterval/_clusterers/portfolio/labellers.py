"""Ways to carry a clustering of the sample over to any rows, for many clusterings in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from ..._data.blocks import is_dense, spans, stack_rows, to_dense
from ..._data.metrics import Metric
from ..._data.rows import Rows
from ..._geometry.euclidean import Points, SquaredDistancesTo
from ..._geometry.pairs import Pairs
from ..kmeans.assignment import assign_rows
from .axes import Axes
from .gaussians import Gaussians, monomials
from .landscape import Landscape

_TREE_COLUMNS = 8
_TILE_ROWS = 128
_MIXTURE_ROWS = 4_096


class Labeller(Protocol):
    def label(self, rows: Rows, models: Sequence[Any]) -> list[NDArray]:
        """For each model, the label of each row."""


class NearestCentre:
    """Its models are arrays of centres."""

    def label(self, rows: Rows, models: Sequence[NDArray]) -> list[NDArray]:
        return assign_rows(rows, models)


@dataclass(frozen=True, eq=False)
class LikeliestGaussian:
    """Its models are mixtures on these axes."""

    axes: Axes

    def label(self, rows: Rows, models: Sequence[Gaussians]) -> list[NDArray]:
        def label_block(block: Any) -> NDArray:
            coordinates = self.axes.project(block)
            labels = np.empty((len(coordinates), len(models)), np.int8)
            for span in spans(len(labels), _MIXTURE_ROWS):
                terms = monomials(coordinates[span])
                for column, mixture in zip(labels[span].T, models):
                    column[:] = mixture.label(terms)
            return labels

        like = np.empty((0, len(models)), np.int8)
        return list(rows.map_rows(label_block, like=like, min_rows=_MIXTURE_ROWS).T.copy())


@dataclass(frozen=True, eq=False)
class NearestRow:
    """Its models are the labels of these sampled rows."""

    sample: Any  # a block
    metric: Metric

    @classmethod
    def of(cls, landscape: Landscape) -> "NearestRow":
        # Variances that a metric takes from the rows must not change with the rows to label.
        metric = Metric(landscape.rows.metric.name, landscape.pairs.params)
        return cls(landscape.rows.take(slice(None)), metric)

    def label(self, rows: Rows, models: Sequence[NDArray]) -> list[NDArray]:
        search = self._search()
        nearest = rows.map_rows(search, like=np.empty(0, np.int16), min_rows=_TILE_ROWS)
        return [labels.astype(np.int8).take(nearest) for labels in models]

    def _search(self) -> Callable[[Any], NDArray]:
        if self.metric.has_centroids and self.sample.shape[1] <= _TREE_COLUMNS:
            tree = KDTree(to_dense(self.sample))
            return lambda block: tree.query(to_dense(block))[1]
        squared = SquaredDistancesTo(Points(self.sample)) if self.metric.has_centroids else None

        def search_tile(tile: Any) -> NDArray:
            tile = to_dense(tile) if is_dense(self.sample) else sparse.csr_array(tile)
            return (squared(Points(tile)) if squared else self._distances(tile)).argmin(axis=1)

        return lambda block: np.concatenate(
            [search_tile(block[span]) for span in spans(block.shape[0], _TILE_ROWS)]
        )

    def _distances(self, tile: Any) -> NDArray:
        both = Rows(stack_rows([tile, self.sample]), self.metric)
        sources, targets = np.split(np.arange(len(both)), [tile.shape[0]])
        return Pairs(both, np.ones(len(both))).ranking_to(targets)(sources)
