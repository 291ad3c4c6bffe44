"""What the rows look like to any candidate: their neighbours, their density, their Gaussians."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import scale

from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._geometry.pairs import Pairs
from ..._threads import map_in_threads
from ..kmeans import KMeansFit, sweep_kmeans
from .axes import Axes, classical_scaling
from .gaussians import Gaussians, monomials
from .mixtures import fit_mixtures
from .sample import draw_distinct
from .spectrum import Spectrum, lowest_modes

K_VALUES = range(2, 21)

_LINKED = 12  # each row is linked to this many neighbours
_WITHIN_REACH = 30  # a cluster that none of this many neighbours leave stands alone
_SMOOTHING_STEPS = 3
_MAX_MODES = 100


def check_in_memory(rows: Rows) -> None:
    if rows.is_lazy:
        raise ValueError(
            "The consensus rule and the default portfolio need X in memory. Search on a sample "
            "of its rows, or use ClusterCountSearch with an index such as davies_bouldin."
        )


class Landscape:
    """A bounded sample of distinct rows, with all that candidates share, each found on demand.

    Attributes
    ----------
    positions : ndarray
        Where the sampled rows are in X.
    rows : Rows
        The sampled rows.
    counts : ndarray
        How many rows of X each stands for.
    weights : ndarray
        The counts, scaled to average 1. Copies add mass, but say nothing new about the shape.
    ks : list of int
        The numbers of clusters that `kmeans` and `mixtures` hold.
    """

    def __init__(self, data: Dataset, seed: int) -> None:
        rows, weights = data.rows, data.weights
        check_in_memory(rows)
        rows.require_finite()
        self.positions, self.counts = draw_distinct(rows, weights)
        self.rows = rows.subset(self.positions)
        self.weights = self.counts / self.counts.mean()
        self.pairs = Pairs(self.rows, self.counts, chordal=rows.metric.has_centroids)
        self.seed, self.ks = seed, [k for k in K_VALUES if k <= len(self)]
        self._n_linked = int(np.clip(len(self) // 4, 1, _LINKED))
        self._spectrum: Spectrum | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def distances(self) -> NDArray:
        everyone, distances = np.arange(len(self)), np.empty((len(self), len(self)))
        to_everyone = self.pairs.to(everyone)

        def fill(strip: slice) -> None:
            distances[strip] = to_everyone(everyone[strip])

        map_in_threads(fill, self.pairs.strips(len(self), len(self)))
        return distances

    @cached_property
    def neighbours(self) -> tuple[NDArray, NDArray]:
        """Each row's nearest other rows, in order, and the distances to them."""
        distances, count = self.distances, min(_WITHIN_REACH, len(self) - 1)
        # Rounding must not decide between rows that are equally far, as on a grid.
        tie_breaks = 1 + 1e-9 * np.arange(len(self)) / len(self) ** 0.5

        def search(strip: slice) -> NDArray:
            tile = distances[strip] * tie_breaks
            np.fill_diagonal(tile[:, strip], np.inf)
            found = np.argpartition(tile, count - 1, axis=1)[:, :count]
            return np.take_along_axis(found, np.take_along_axis(tile, found, 1).argsort(), 1)

        found = np.concatenate(map_in_threads(search, self.pairs.strips(len(self), len(self))))
        lengths = np.take_along_axis(distances, found, axis=1)
        return found, np.maximum(lengths, 1e-12 * (lengths.max() or 1))

    @cached_property
    def links(self) -> sparse.csr_array:
        """The symmetric neighbour graph. A row spreads its weight over its links, nearest most."""
        found, lengths = self.neighbours
        found, radius = found[:, : self._n_linked], lengths[:, : self._n_linked + 1][:, -1:]
        closeness = 1.001 - np.square(lengths[:, : self._n_linked] / radius)
        strengths = closeness * self.weights[found]
        strengths *= (self.weights / strengths.sum(axis=1))[:, None]
        starts = np.arange(0, found.size + 1, self._n_linked)
        outward = sparse.csr_array((strengths.ravel(), found.ravel(), starts), (len(self),) * 2)
        return (outward + outward.T) / 2

    @cached_property
    def dimension(self) -> float:
        """The power of the radius with which the number of neighbours grows."""
        lengths = self.neighbours[1][:, : self._n_linked]
        growth = np.log(lengths[:, -1:] / lengths).sum(axis=1) / max(self._n_linked - 1, 1)
        return 1 / max(float(np.median(growth)), 0.02)

    @cached_property
    def spacing(self) -> NDArray:
        """The typical distance from each row to its neighbours, averaged over those around it."""
        return self._smooth(self.neighbours[1][:, : self._n_linked].mean(axis=1))

    @cached_property
    def log_mass(self) -> NDArray:
        """The logarithm of the typical weight around each row."""
        return np.log(self._smooth(self.weights))

    def log_density(self) -> NDArray:
        """At each row, up to a constant."""
        return self.log_mass - self.dimension * np.log(self.spacing)

    def log_density_between(self, first: Any, second: Any, lengths: NDArray) -> NDArray:
        """The lowest density on steps between rows: a step longer than the spacing is a gap."""

        def seen_from(rows: Any) -> NDArray:
            radius = np.maximum(self.spacing[rows], lengths)
            return self.log_mass[rows] - self.dimension * np.log(radius)

        return np.minimum(seen_from(first), seen_from(second))

    def spectrum(self, count: int) -> Spectrum:
        """The slowest modes of a random walk on the links: `count` or more, within a limit."""
        count = min(max(count, K_VALUES.stop), _MAX_MODES, len(self))
        if self._spectrum is None or len(self._spectrum.rates) < count:
            self._spectrum = lowest_modes(self.links, count, is_flat=self.dimension < 3.5)
        return self._spectrum

    @cached_property
    def axes(self) -> Axes:
        """The principal axes. Only a metric with centroids has them."""
        return Axes.of(self._features)

    @cached_property
    def coordinates(self) -> NDArray:
        """The rows on their few main axes, each of unit variance."""
        if self.rows.metric.has_centroids:
            return self.axes.project(self._features)
        return scale(self._features)

    @cached_property
    def terms(self) -> NDArray:
        """The coordinates in the form that `Gaussians` take."""
        return monomials(self.coordinates)

    @cached_property
    def kmeans(self) -> list[KMeansFit]:
        weights = self.weights if np.ptp(self.weights) else None
        return sweep_kmeans(Rows.of(self._features), self.ks, sample_weight=weights, seed=self.seed)

    @cached_property
    def mixtures(self) -> list[Gaussians]:
        return fit_mixtures(self.terms, self.weights, [fit.labels for fit in self.kmeans])

    @cached_property
    def _features(self) -> Any:
        """The rows, or under a metric without centroids, points with about the same distances."""
        if self.rows.metric.has_centroids:
            return self.rows.take(slice(None))
        return classical_scaling(self.distances)

    def _smooth(self, values: NDArray) -> NDArray:
        """Geometric means over the links, repeatedly."""
        logs, degrees = np.log(values), self.links.sum(axis=1)
        for _ in range(_SMOOTHING_STEPS):
            logs = self.links @ logs / degrees
        return np.exp(logs)
