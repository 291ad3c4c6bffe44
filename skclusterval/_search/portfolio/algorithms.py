"""The algorithms of the portfolio. Each fits every k on one landscape."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..._criteria.consensus.axes import classical_scaling
from ..._criteria.consensus.gaussians import monomials
from ..._criteria.consensus.landscape import Landscape
from ..._geometry.rows import Rows
from ..._kmeans import KMeansFit, sweep_kmeans
from ..._validation.metrics import Metric
from .labellers import Labeller, LikeliestGaussian, NearestCentre, NearestRow
from .mixtures import fit_mixtures
from .spectral import cluster_modes
from .trees import cut_deepest_valleys, cut_widest_gaps

K_VALUES = range(2, 21)

Models = tuple[Labeller, list[Any]]


class Workshop:
    """Fits the algorithms for each k that the rows can hold, and keeps what they share.

    Under a metric without centroids, KMeans and the mixtures work on coordinates that are
    recovered from the distances.
    """

    def __init__(self, landscape: Landscape, seed: int) -> None:
        self.landscape, self.seed = landscape, seed
        self.ks = [k for k in K_VALUES if k <= len(landscape)]
        self._block = landscape.rows.take(slice(None))
        metric = landscape.rows.metric
        self._has_centroids = metric.has_centroids
        self._nearest_row = NearestRow(self._block, Metric(metric.name, landscape.pairs.params))

    def kmeans(self) -> Models:
        if self._has_centroids:
            return NearestCentre(), [fit.centres for fit in self._kmeans_fits]
        return self._nearest_row, [fit.labels for fit in self._kmeans_fits]

    def gaussian_mixture(self) -> Models:
        coordinates, starts = self.landscape.coordinates, [fit.labels for fit in self._kmeans_fits]
        mixtures = fit_mixtures(coordinates, self.landscape.weights, starts)
        if self._has_centroids:
            return LikeliestGaussian(self.landscape.axes), mixtures
        terms = monomials(coordinates)
        return self._nearest_row, [each.log_joint(terms).argmax(axis=0) for each in mixtures]

    def spectral(self) -> Models:
        return self._nearest_row, cluster_modes(self.landscape, self.ks, self.seed)

    def widest_gaps(self) -> Models:
        return self._nearest_row, cut_widest_gaps(self.landscape, self.ks)

    def deepest_valleys(self) -> Models:
        return self._nearest_row, cut_deepest_valleys(self.landscape, self.ks)

    @cached_property
    def _kmeans_fits(self) -> list[KMeansFit]:
        landscape = self.landscape
        features = self._block if self._has_centroids else classical_scaling(landscape.distances)
        weights = landscape.weights if np.ptp(landscape.weights) else None
        return sweep_kmeans(Rows.of(features), self.ks, sample_weight=weights, seed=self.seed)


# Of candidates with equal labels, the first wins, so those that predict best come first.
ALGORITHMS: dict[str, Callable[[Workshop], Models]] = {
    "kmeans": Workshop.kmeans,
    "gaussian_mixture": Workshop.gaussian_mixture,
    "spectral": Workshop.spectral,
    "widest_gaps": Workshop.widest_gaps,
    "deepest_valleys": Workshop.deepest_valleys,
}
