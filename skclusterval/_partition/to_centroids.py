"""Sums over the distances from each row to every centroid, in O(n k) time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, cluster_sums, spans
from .._data.types import RowBlock, Weights
from .._geometry.centroids import Centroids
from .._geometry.euclidean import Points, distance_strips
from .._threads import stop_if_interrupted
from .batch import Batch
from .moments import all_centroids

MAX_CROSS_TABLE_CLUSTERS = 2_000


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

    return reduce_centroid_distances(batch, summarize, all_centroids(batch))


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
    return reduce_centroid_distances(batch, summarize, all_centroids(batch))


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
        position: int, squared: NDArray, own: NDArray, codes: NDArray, weights: Weights
    ) -> NDArray:
        # Apollonius' theorem gives the distance to a midpoint from those to the two ends.
        to_midpoints = (own[:, None] + squared) / 2 - spacings[position][codes] / 4
        limit = radii[position] ** 2 * (1 + 1e-9)  # rows on the boundary count
        near = [(each <= limit).astype(np.float64) for each in (squared, to_midpoints)]
        return np.stack([cluster_sums(n, codes, weights, squared.shape[1])[:-1] for n in near])

    return reduce_centroid_distances(batch, summarize, all_centroids(batch))


def _check_cross_table_limit(batch: Batch) -> None:
    n_clusters = max(labeling.n_clusters for labeling in batch.labelings)
    if n_clusters > MAX_CROSS_TABLE_CLUSTERS:
        raise ValueError(
            f"This index holds a table of all pairs of clusters, and {n_clusters:,} clusters are "
            f"past its limit of {MAX_CROSS_TABLE_CLUSTERS:,}. Use davies_bouldin instead."
        )


def centroid_strips(
    centroids: Centroids, block: RowBlock, codes: NDArray, weights: Weights
) -> Iterator[tuple[Any, ...]]:
    """Yield `rows, to_all, to_own, codes, weights` for each strip of a block's clustered rows."""
    k = len(centroids.points)
    clustered, own = np.flatnonzero(codes < k), centroids.squared_distances(block, codes)
    for span in spans(len(clustered), max(BLOCK_CELLS // k, min(k, 256))):
        stop_if_interrupted()
        rows = span if len(clustered) == len(codes) else clustered[span]
        to_all = centroids.squared_distances_to_all(Points(block)[rows])
        yield rows, to_all, own[rows], codes[rows], None if weights is None else weights[rows]


def reduce_centroid_distances(
    batch: Batch, summarize: Callable[..., NDArray], centroids: list[Centroids]
) -> list[NDArray]:
    """Sum `summarize(position, to_all, to_own, codes, weights)` over strips of clustered rows.

    Both distances are squared.
    """

    def reduce_block(position: int, block: RowBlock, codes: NDArray, weights: Weights) -> NDArray:
        strips = centroid_strips(centroids[position], block, codes, weights)
        return sum((summarize(position, *strip) for _, *strip in strips), np.zeros(()))

    def kernel(block: RowBlock, weights: Weights, *all_codes: NDArray) -> list[NDArray]:
        return [reduce_block(p, block, codes, weights) for p, codes in enumerate(all_codes)]

    return batch.rows.reduce(kernel, batch.weights, *batch.codes)
