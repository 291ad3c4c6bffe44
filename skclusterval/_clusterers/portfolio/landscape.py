"""What the rows look like to any candidate: their coordinates, neighbours and density."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._data.blocks import to_dense
from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._data.types import Weights
from ..._geometry.copies import draw_distinct
from ..._geometry.pairs import Pairs
from ..._geometry.projection import Axes, principal_axes, project
from ..._threads import single_threaded_blas
from .axes import classical_scaling
from .gaussians import MAX_AXES, monomials
from .graph import Neighbours

MAX_ROWS = 5_000  # finding their neighbours takes time in the square of this
_MAX_COLUMNS = 64  # further principal axes cost time, and add more noise than signal
_AXES_ROWS, _AXES_CELLS = 25_000, 10**7  # of the rows that the axes are fitted to; 80 MB
_LINKED = 12  # each row is linked to this many neighbours
_SMOOTHING_STEPS = 3
_ROUNDING = 1e-6  # rows this close, relative to the spread of X, are copies; float32 is no finer


def check_in_memory(rows: Rows) -> None:
    if rows.is_lazy:
        raise ValueError(
            "The consensus rule and the default portfolio need X in memory. Search on a sample "
            "of its rows, or use ClusterCountSearch with an index such as davies_bouldin."
        )


class Landscape:
    """A bounded sample of distinct rows, with what all algorithms and their judge read from it.

    With a single distinct row it has only `positions` and `counts`.

    Attributes
    ----------
    positions : ndarray
        Where the sampled rows are in X.
    counts : ndarray
        How many rows of X each stands for.
    weights : ndarray
        The counts, scaled to average 1. Copies add mass, but say nothing new about the shape.
    reduction : Axes or None
        The principal axes that stand in for the columns of a wide X.
    points : ndarray
        The sampled rows as coordinates; under a metric without centroids, points that have about
        their distances.
    pairs : Pairs
        The distances between the sampled rows.
    """

    def __init__(self, data: Dataset) -> None:
        check_in_memory(data.rows)
        data.rows.require_finite()
        self.rows = replace(data.rows, origin=None)  # rows that come later could not share it
        self.positions, self.counts = draw_distinct(self.rows, data.weights, MAX_ROWS)
        self.reduction: Axes | None = None
        if len(self) > 1:
            with single_threaded_blas():
                self.reduction = self._reduce(data.weights)
                self._place()
                self._merge_near_copies()
        self.weights = self.counts / self.counts.mean()
        self.n_linked = int(np.clip(len(self) // 4, 1, _LINKED))

    def __len__(self) -> int:
        return len(self.positions)

    def _reduce(self, weights: Weights) -> Axes | None:
        """The axes of a wide X. From more rows than the sample, they hold less noise."""
        rows, positions = self.rows, self.positions
        if not rows.metric.has_centroids or rows.shape[1] <= _MAX_COLUMNS:
            return None
        size = min(_AXES_CELLS // rows.shape[1], _AXES_ROWS)
        if len(self) < min(size, len(rows)):
            positions, _ = draw_distinct(rows, weights, size)
        return principal_axes(rows.take(positions), _MAX_COLUMNS)

    def _place(self) -> None:
        rows = self.rows.subset(self.positions)
        if rows.metric.has_centroids:
            block = rows.take(slice(None))
            self.points = project(block, self.reduction) if self.reduction else to_dense(block)
            self.pairs = Pairs(Rows(self.points), self.counts)
        else:
            self.pairs = Pairs(rows, self.counts)
            self.points = classical_scaling(self.pairs, _MAX_COLUMNS)
        self.neighbours = Neighbours.of(self.pairs)

    def _merge_near_copies(self) -> None:
        """Left apart, rows that differ only by rounding would be each other's only neighbours."""
        middle = np.array([len(self) // 2])
        spread = np.quantile(self.pairs.to(np.arange(len(self)))(middle), 0.9)  # not of outliers
        is_copy = self.neighbours.as_matrix(self.neighbours.distances < _ROUNDING * spread)
        is_copy.eliminate_zeros()
        n_sets, sets = connected_components(is_copy, directed=False)
        if 1 < n_sets < len(self):
            self.positions = self.positions[np.unique(sets, return_index=True)[1]]
            self.counts = np.bincount(sets, self.counts)
            self._place()

    @cached_property
    def links(self) -> sparse.csr_array:
        """The symmetric neighbour graph."""
        return self.neighbours.link(self.n_linked, self.weights)

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension: the power of the radius with which neighbours grow in number."""
        distances = self.neighbours.distances[:, : self.n_linked]
        growth = np.log(distances[:, -1:] / distances).sum(axis=1) / max(self.n_linked - 1, 1)
        return 1 / max(float(np.median(growth)), 0.02)

    @cached_property
    def spacing(self) -> NDArray:
        """The typical distance from each row to its neighbours, averaged over those around it."""
        return self._smooth(self.neighbours.distances[:, : self.n_linked].mean(axis=1))

    @cached_property
    def log_mass(self) -> NDArray:
        """The logarithm of the typical weight around each row."""
        return np.log(self._smooth(self.weights))

    @cached_property
    def log_density(self) -> NDArray:
        """At each row, up to a constant."""
        return self.log_mass - self.dimension * np.log(self.spacing)

    @cached_property
    def log_density_on_steps(self) -> NDArray:
        """The lowest density on the way to each neighbour: a step beyond the spacing is a gap."""

        def seen_from(rows: NDArray) -> NDArray:
            radius = np.maximum(self.spacing[rows], self.neighbours.distances)
            return self.log_mass[rows] - self.dimension * np.log(radius)

        everyone = np.arange(len(self))[:, None]
        return np.minimum(seen_from(everyone), seen_from(self.neighbours.positions))

    @cached_property
    def gaussian_axes(self) -> Axes:
        """The few main axes of the points, on which Gaussians are fitted."""
        axes = principal_axes(self.points, MAX_AXES)
        axes["directions"] /= project(self.points, axes).std(axis=0)
        return axes

    @cached_property
    def gaussian_terms(self) -> NDArray:
        """The points in the form that `Gaussians` take."""
        return monomials(project(self.points, self.gaussian_axes))

    def _smooth(self, values: NDArray) -> NDArray:
        """Geometric means over the links, repeatedly."""
        logs, degrees = np.log(values), self.links.sum(axis=1)
        for _ in range(_SMOOTHING_STEPS):
            logs = self.links @ logs / degrees
        return np.exp(logs)
