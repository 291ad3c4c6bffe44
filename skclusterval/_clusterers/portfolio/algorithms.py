"""The algorithms of the portfolio. Each gives one model per k, and the way to apply them."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from .labellers import Labeller, LikeliestGaussian, NearestCentre
from .landscape import Landscape
from .spectral import cluster_modes
from .trees import cut_deepest_valleys, cut_widest_gaps

# The second argument carries labels of the sample over to other rows, for want of a better way.
Algorithm = Callable[[Landscape, Labeller], tuple[Labeller, list[Any]]]


def _kmeans(landscape: Landscape, nearest_row: Labeller) -> tuple[Labeller, list[Any]]:
    if landscape.rows.metric.has_centroids:
        return NearestCentre(), [fit.centres for fit in landscape.kmeans]
    return nearest_row, [fit.labels for fit in landscape.kmeans]


def _gaussian_mixture(landscape: Landscape, nearest_row: Labeller) -> tuple[Labeller, list[Any]]:
    if landscape.rows.metric.has_centroids:
        return LikeliestGaussian(landscape.axes), landscape.mixtures
    return nearest_row, [mixture.label(landscape.terms) for mixture in landscape.mixtures]


def _by_nearest_row(cluster: Callable[[Landscape, list[int]], list[NDArray]]) -> Algorithm:
    return lambda landscape, nearest_row: (nearest_row, cluster(landscape, landscape.ks))


# Of candidates with equal labels, the first wins, so those that predict best come first.
ALGORITHMS: dict[str, Algorithm] = {
    "kmeans": _kmeans,
    "gaussian_mixture": _gaussian_mixture,
    "spectral": _by_nearest_row(cluster_modes),
    "widest_gaps": _by_nearest_row(cut_widest_gaps),
    "deepest_valleys": _by_nearest_row(cut_deepest_valleys),
}
