"""Distances between cluster centres, and the Davies-Bouldin ratios that follow from them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_COINCIDENT = 1e-14  # centres this close, relative to their scatter, differ only by rounding


class Rivals(NamedTuple):
    """Per cluster, how it compares with the others."""

    worst: NDArray  # the cluster with the largest Davies-Bouldin ratio
    worst_ratio: NDArray
    nearest: NDArray  # the distance to the nearest other centre
    farthest: float  # the largest distance between any two centres
    centres: Centres

    def all_ratios(self) -> NDArray:
        """The k x k matrix of ratios, with NaN on its diagonal."""
        ratios = np.concatenate([strip for _, strip in self.centres.ratio_strips()])
        np.fill_diagonal(ratios, np.nan)
        return ratios


class Centres(NamedTuple):
    """The clusters' centroids or medoids, as far as Davies and Bouldin's ratios need them."""

    scatter: NDArray
    distance_strips: Callable[[], Iterator[tuple[slice, NDArray]]]  # of their k x k matrix

    def ratio_strips(self) -> Iterator[tuple[NDArray, NDArray]]:
        """Strips of the distances and of the ratios. Their diagonals hold 0 and minus infinity."""
        for span, distances in self.distance_strips():
            ratios = self.scatter[span, None] + self.scatter
            distances[distances <= _COINCIDENT * ratios] = 0
            with np.errstate(divide="ignore", invalid="ignore"):
                ratios /= distances
            np.fill_diagonal(ratios[:, span], -np.inf)
            yield distances, ratios


def compare_centres(centres: Centres) -> Rivals:
    parts, farthest, start = [], 0.0, 0
    for distances, ratios in centres.ratio_strips():
        farthest = max(farthest, distances.max())
        np.fill_diagonal(distances[:, start:], np.inf)
        parts.append((ratios.argmax(axis=1), ratios.max(axis=1), distances.min(axis=1)))
        start += len(distances)
    worst, worst_ratio, nearest = map(np.concatenate, zip(*parts))
    return Rivals(worst, worst_ratio, nearest, farthest, centres)
