"""How centroids lie towards one another, and how rows lie towards other clusters' centroids."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, cluster_sums, spans
from .._data.types import (
    RowBlock,
    Weights,
)
from .._geometry.euclidean import Points, SquaredDistancesTo, distance_strips
from .batch import Batch
from .moments import all_centroids

MAX_CROSS_TABLE_CLUSTERS = 2_000
_COINCIDENT = 1e-14  # centroids this close, next to their scatter, differ only by rounding


class Rivals(NamedTuple):
    """Per cluster, how it compares with the others."""

    worst: NDArray  # the cluster with the largest Davies-Bouldin ratio
    worst_ratio: NDArray
    nearest: NDArray  # the distance to the nearest other centroid
    farthest: float  # the largest distance between any two centroids


def ratio_strips(
    centroids: Points, scatter: NDArray, order: float = 2
) -> Iterator[tuple[NDArray, NDArray]]:
    """Strips of the centroid distances and of the Davies-Bouldin ratios.

    Their diagonals hold zero and minus infinity.
    """
    for span, distances in distance_strips(centroids, order):
        ratios = scatter[span, None] + scatter
        distances[distances <= _COINCIDENT * ratios] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios /= distances
        np.fill_diagonal(ratios[:, span], -np.inf)
        yield distances, ratios


def compare_centroids(centroids: Points, scatter: NDArray, order: float) -> Rivals:
    parts, farthest, start = [], 0.0, 0
    for distances, ratios in ratio_strips(centroids, scatter, order):
        farthest = max(farthest, distances.max())
        np.fill_diagonal(distances[:, start:], np.inf)
        parts.append((ratios.argmax(axis=1), ratios.max(axis=1), distances.min(axis=1)))
        start += len(distances)
    worst, worst_ratio, nearest = map(np.concatenate, zip(*parts))
    return Rivals(worst, worst_ratio, nearest, farthest)


def nearest_centroid_sums(batch: Batch) -> list[NDArray]:
    """Per cluster, with a = distance to the own centroid and b = to the nearest other one:
    the sums of (b - a) / max(a, b) and of a / b.
    """

    def summarize(
        _: int, squared: NDArray, own: NDArray, codes: NDArray, weights: Weights
    ) -> NDArray:
        squared[np.arange(len(codes)), codes] = np.inf
        a, b = np.sqrt(own), np.sqrt(squared.min(axis=1))
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = silhouette_widths(a, b), a / b
        return np.stack([cluster_sums(t, codes, weights, squared.shape[1])[:-1] for t in terms])

    return _reduce_centroid_distances(batch, summarize)


def silhouette_widths(a: NDArray, b: NDArray) -> NDArray:
    """(b - a) / max(a, b), and zero where the two are equal, as Rousseeuw defines it."""
    return np.divide(b - a, np.maximum(a, b), out=np.zeros_like(a), where=a != b)


def distances_to_centroids(batch: Batch) -> list[NDArray]:
    """Entry (i, j) sums the distances from the rows of cluster i to centroid j."""

    def summarize(
        _: int, squared: NDArray, own: NDArray, codes: NDArray, weights: Weights
    ) -> NDArray:
        return cluster_sums(np.sqrt(squared), codes, weights, squared.shape[1])[:-1]

    _check_cross_table_limit(batch)
    return _reduce_centroid_distances(batch, summarize)


def densities(batch: Batch, radii: tuple[float, ...]) -> list[NDArray]:
    """Entry (i, j) of the first table is the weight of cluster i within the radius of centroid j.

    The second table has the same for the point midway between centroids i and j.
    """
    _check_cross_table_limit(batch)
    spacings = [
        np.square(np.concatenate([strip for _, strip in distance_strips(own.points)]))
        for own in all_centroids(batch)
    ]

    def summarize(
        position: int, squared: NDArray, own: NDArray, codes: Any, weights: Weights
    ) -> Any:
        to_midpoints = (own[:, None] + squared) / 2 - spacings[position][codes] / 4  # Apollonius
        limit = radii[position] ** 2 * (1 + 1e-9)  # rows on the boundary count
        near = [(each <= limit).astype(np.float64) for each in (squared, to_midpoints)]
        return np.stack([cluster_sums(n, codes, weights, squared.shape[1])[:-1] for n in near])

    return _reduce_centroid_distances(batch, summarize)


def _check_cross_table_limit(batch: Batch) -> None:
    n_clusters = max(labeling.n_clusters for labeling in batch.labelings)
    if n_clusters > MAX_CROSS_TABLE_CLUSTERS:
        raise ValueError(
            f"This index holds a table of all pairs of clusters, and {n_clusters:,} clusters are "
            f"past its limit of {MAX_CROSS_TABLE_CLUSTERS:,}. Use davies_bouldin instead."
        )


def _reduce_centroid_distances(batch: Batch, summarize: Callable[..., NDArray]) -> list[NDArray]:
    """Sum `summarize(position, to_all, to_own, codes, weights)` over strips of clustered rows.

    Both distances are squared.
    """
    centroids = all_centroids(batch)
    to_centroids = [SquaredDistancesTo(own.points) for own in centroids]

    def reduce_block(position: int, block: RowBlock, codes: NDArray, weights: Weights) -> Any:
        k = len(centroids[position].points)
        clustered = np.flatnonzero(codes < k)
        own = centroids[position].squared_distances(block, codes)
        total = 0
        for span in spans(len(clustered), max(BLOCK_CELLS // k, min(k, 256))):
            rows = clustered[span]
            squared = to_centroids[position](Points(block)[rows])
            part = None if weights is None else weights[rows]
            total += summarize(position, squared, own[rows], codes[rows], part)
        return total

    def kernel(block: RowBlock, weights: Weights, *all_codes: NDArray) -> list[Any]:
        return [reduce_block(p, block, codes, weights) for p, codes in enumerate(all_codes)]

    return batch.rows.reduce(kernel, batch.weights, *batch.codes)
