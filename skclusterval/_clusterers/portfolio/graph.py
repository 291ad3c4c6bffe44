"""A sample of the rows and its neighbour graph, shared by the algorithms and the consensus rule."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._data.blocks import divide_rows, norms, spans, to_dense
from ..._data.dataset import Dataset
from ..._data.lazy import require_in_memory
from ..._data.rows import Rows
from ..._data.types import RowBlock, Weights
from ..._geometry.copies import draw_distinct
from ..._geometry.neighbors import NeighborSearch
from ..._geometry.pairs import Pairs
from ..._geometry.projection import Axes, landmark_scaling, principal_axes, project
from ..._geometry.spanning_tree import spanning_tree
from ..._threads import single_threaded_blas
from .mixtures import MAX_AXES, monomials

MAX_ROWS = 5_000  # the neighbour search takes quadratic time
_MAX_COLUMNS = 64  # further principal axes cost time, and add more noise than signal
_AXES_ROWS, _AXES_CELLS = 25_000, 10**7  # limits on the sample for the principal axes; 80 MB
_FILLED_SHARE = 0.1  # sparser rows of equal length are treated as text documents
_NEIGHBOURS, _LINKED = 30, 12  # per row: the neighbours found, and the most that are linked
_SMOOTHING_STEPS = 3
_ROUNDING = 1e-6  # rows this close, relative to the spread of X, are copies; float32 is no finer
_NEGLIGIBLE_WEIGHT = 1e-12  # relative to the largest; links between lighter rows would round to 0
_LANDMARKS, _BRIDGE_ROWS = 400, 200


def check_in_memory(rows: Rows) -> None:
    advice = "Search on a sample, or use ClusterCountSearch with an index such as davies_bouldin"
    require_in_memory(rows.matrix, "The consensus rule, like the default portfolio,", advice)


class Reduction(Axes):
    """Principal axes that stand in for the columns of a wide X."""

    to_unit_length: bool


def reduce_columns(block: RowBlock, reduction: Reduction) -> NDArray:
    points = project(block, reduction)
    return divide_rows(points, norms(points)) if reduction["to_unit_length"] else points


class Neighbours(NamedTuple):
    """Arrays with a line per row, and its nearest other rows first."""

    positions: NDArray
    distances: NDArray

    @classmethod
    def of(cls, pairs: Pairs) -> Neighbours:
        everyone = np.arange(len(pairs.rows))
        search = NeighborSearch(pairs, ordered_ties=True)
        rankings, found = search.nearest_others(everyone, min(_NEIGHBOURS, len(everyone) - 1))
        distances = pairs.to_distance(rankings)
        return cls(found, np.maximum(distances, 1e-30 * (distances.max() or 1)))

    def as_matrix(self, values: NDArray) -> sparse.csr_array:
        """A square matrix with a value for each of the first neighbours of each row."""
        n_rows, count = values.shape
        starts = np.arange(0, values.size + 1, count)
        columns = self.positions[:, :count].flatten()
        return sparse.csr_array((values.flatten(), columns, starts), (n_rows, n_rows))

    def link(self, count: int, weights: NDArray) -> sparse.csr_array:
        """The symmetric graph in which a row spreads its weight over `count` neighbours."""
        found, distances = self.positions[:, :count], self.distances[:, :count]
        radius = self.distances[:, : count + 1][:, -1:]
        strengths = (1.001 - np.square(distances / radius)) * weights[found]
        strengths *= (weights / strengths.sum(axis=1))[:, None]
        # Copies of a remote row are each other's neighbours: only one links to the far rows.
        is_far = distances > 2 * self.distances[found, -1]
        share_of_copies = (1 - np.median(weights) / weights).clip(0)
        kept_home = strengths * is_far * share_of_copies[:, None]
        outward = self.as_matrix(strengths - kept_home)
        return (outward + outward.T) / 2 + sparse.diags_array(kept_home.sum(axis=1))


class SampleGraph:
    """A bounded sample of distinct rows, with their coordinates, neighbours and density.

    With a single distinct row it has only `positions` and `counts`.

    Attributes
    ----------
    positions : ndarray
        Where the sampled rows are in X.
    counts : ndarray
        How many rows of X each stands for.
    weights : ndarray
        The counts, scaled to average 1. Copies add mass, but say nothing new about the shape.
    reduction : Reduction or None
        The principal axes that replace the columns of a wide X.
    points : ndarray
        The coordinates of the sampled rows. Under a metric without centroids, an embedding that
        roughly keeps their distances.
    pairs : Pairs
        The distances between the sampled rows.
    """

    def __init__(self, data: Dataset) -> None:
        check_in_memory(data.rows)
        data.rows.require_finite()
        self.data = data
        self.rows = replace(data.rows, origin=None)  # new rows could not use the same origin
        positions, counts = draw_distinct(self.rows, data.weights, MAX_ROWS)
        is_felt = counts > _NEGLIGIBLE_WEIGHT * counts.max()
        self.positions, self.counts = positions[is_felt], counts[is_felt]
        self.reduction: Reduction | None = None
        self.holds_words = False
        if len(self) > 1:
            with single_threaded_blas():
                if self.rows.metric.has_centroids and self.rows.shape[1] > _MAX_COLUMNS:
                    self._reduce(data.weights)
                self._place()
                self._merge_near_copies()
        self.weights = self.counts / self.counts.mean()
        # A small sample has small clusters, and more links than a cluster has rows would hide it.
        self.n_linked = int(
            np.clip(min(len(self) // 4, round(0.72 * len(self) ** 0.5)), 1, _LINKED)
        )

    def __len__(self) -> int:
        return len(self.positions)

    def _reduce(self, weights: Weights) -> None:
        """Find the principal axes of a wide X. Using more rows than the sample reduces noise."""
        rows, positions = self.rows, self.positions
        size = min(_AXES_CELLS // rows.shape[1], _AXES_ROWS)
        if len(self) < min(size, len(rows)):
            positions, _ = draw_distinct(rows, weights, size)
        block = rows.take(positions)
        # Rows of equal length are directions, and are normalised again after the projection.
        # Otherwise those that the axes describe poorly would gather at the origin.
        lengths = norms(block)
        are_directions = bool(np.ptp(lengths[lengths > 0]) < 0.01 * lengths.max())
        self.reduction = {**principal_axes(block, _MAX_COLUMNS), "to_unit_length": are_directions}
        is_mostly_empty = (block != 0).sum() < _FILLED_SHARE * len(positions) * rows.shape[1]
        self.holds_words = are_directions and is_mostly_empty

    def _place(self) -> None:
        rows = self.rows.subset(self.positions)
        if rows.metric.has_centroids:
            block, reduction = rows.take(slice(None)), self.reduction
            self.points = reduce_columns(block, reduction) if reduction else to_dense(block)
            # Rare words tell which documents belong together, and no principal axis holds them.
            space = sparse.csr_array(block) if self.holds_words else self.points
            self.pairs = Pairs(Rows(space), self.counts)
        else:
            self.pairs = Pairs(rows, self.counts)
            self.points = _classical_scaling(self.pairs, _MAX_COLUMNS)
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
    def edges(self) -> tuple[NDArray, NDArray]:
        """Each pair of neighbours once, with its distance, and bridges that connect the graph."""
        n_rows, (found, distances) = len(self), self.neighbours
        # The bridges span a few rows, among them one from each part of the neighbour graph.
        parts = connected_components(self.links, directed=False)[1]
        spread_out = np.arange(0, n_rows, n_rows // _BRIDGE_ROWS + 1)
        few = np.union1d(spread_out, np.unique(parts, return_index=True)[1])
        bridges, widths = spanning_tree(self.pairs.to(few)(few).__getitem__, np.zeros(len(few)))
        steps = np.column_stack([np.repeat(np.arange(n_rows), found.shape[1]), found.ravel()])
        edges = np.sort(np.vstack([steps, few[bridges]]))
        distinct = np.unique(edges @ [n_rows, 1], return_index=True)[1]
        return edges[distinct], np.append(distances, widths)[distinct]

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension d: the number of neighbours within r grows like r ** d."""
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
        """The logarithm of the density at each row, up to a constant."""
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


def _classical_scaling(pairs: Pairs, count: int) -> NDArray:
    """Coordinates whose distances are about proportional to these, from a subset of landmarks."""
    everyone = np.arange(len(pairs.rows))
    landmarks = everyone[:: len(everyone) // _LANDMARKS + 1]
    to_landmarks = pairs.to(landmarks)
    distances = np.vstack([to_landmarks(everyone[s]) for s in spans(len(everyone), _LANDMARKS)])
    squares = np.square(distances / (distances.max() or 1))
    return landmark_scaling(squares[landmarks], count)(squares)
