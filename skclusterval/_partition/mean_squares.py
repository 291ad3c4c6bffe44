"""Mean distances in linear time, where a distance is a squared Euclidean one, or half of it.

The cosine distance is half the squared distance between rows of length 1. A row's mean squared
distance to a cluster is its squared distance to the centroid plus the cluster's variance. Both are
measured from the centroid, and adding them loses no digits.
"""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, cluster_sums, spans
from .._data.types import Column, RowBlock, Weights
from .._geometry.euclidean import Points, SquaredDistancesTo, distance_strips
from .batch import Batch
from .moments import moments
from .to_centroids import reduce_centroid_distances, silhouette_widths


def variances(batch: Batch) -> list[NDArray]:
    """Per cluster, the mean squared distance to its centroid."""
    found = batch.compute(moments)
    return [own.sum_of_squares / labeling.sizes for own, labeling in zip(found, batch.labelings)]


def silhouette_sums(batch: Batch) -> list[NDArray]:
    """Per cluster, the weighted sum of its rows' silhouettes."""
    spreads, sizes = batch.compute(variances), [labeling.sizes for labeling in batch.labelings]

    def summarize(
        position: int, squared: NDArray, own: NDArray, codes: NDArray, weights: Weights
    ) -> NDArray:
        widths = _silhouettes(squared, own, codes, weights, sizes[position], spreads[position])
        return cluster_sums(widths, codes, weights, squared.shape[1])[:-1]

    return reduce_centroid_distances(batch, summarize)


def row_silhouettes(batch: Batch) -> Column:
    """For a batch of one labelling: per row, or NaN if it is left out. Lazy where the rows are."""
    centroids, spreads = batch.compute(moments)[0].centroids, batch.compute(variances)[0]
    to_centroids, sizes = SquaredDistancesTo(centroids.points), batch.labelings[0].sizes

    def kernel(block: RowBlock, codes: NDArray, weights: Weights) -> NDArray:
        widths, own = np.full(len(codes), np.nan), centroids.squared_distances(block, codes)
        clustered = np.flatnonzero(codes < len(sizes))
        for span in spans(len(clustered), BLOCK_CELLS // len(sizes) + 64):
            rows = clustered[span]
            squared = to_centroids(Points(block)[rows])
            part = None if weights is None else weights[rows]
            widths[rows] = _silhouettes(squared, own[rows], codes[rows], part, sizes, spreads)
        return widths

    return batch.rows.map_rows(kernel, *batch.codes, batch.weights, like=np.empty(0))


def mean_companions(batch: Batch) -> list[NDArray]:
    """Per cluster, the mean over its rows of the weight of the other rows."""
    if batch.weights is None:
        return [labeling.sizes - 1 for labeling in batch.labelings]
    all_sizes = [np.append(labeling.sizes, 1) for labeling in batch.labelings]

    def kernel(_: NDArray, weights: NDArray, *all_codes: NDArray) -> list[NDArray]:
        return [
            np.bincount(
                codes, weights / sizes[codes] * _companions(codes, weights, sizes), len(sizes)
            )[:-1]
            for codes, sizes in zip(all_codes, all_sizes)
        ]

    return batch.rows.positions().reduce(kernel, batch.weights, *batch.codes)


def smallest_mean_between(centroids: Points, spreads: NDArray) -> float:
    """Over pairs of clusters, the smallest mean squared distance between their rows."""
    smallest = np.inf
    for span, distances in distance_strips(centroids):
        means = np.square(distances) + spreads[span, None] + spreads
        np.fill_diagonal(means[:, span], np.inf)
        smallest = min(smallest, means.min())
    return smallest


def _companions(codes: NDArray, weights: Weights, sizes: NDArray) -> NDArray:
    """The weight of the other rows in each row's cluster, its own copies included."""
    return sizes[codes] - (1 if weights is None else np.minimum(weights, 1))


def _silhouettes(
    squared: NDArray,
    own: NDArray,
    codes: NDArray,
    weights: Weights,
    sizes: NDArray,
    spreads: NDArray,
) -> NDArray:
    """From the squared distances to all centroids, which are overwritten, and to the own one."""
    squared += spreads
    squared[np.arange(len(codes)), codes] = np.inf
    companions = _companions(codes, weights, sizes)
    has_company = companions > 0
    own_mean = (own + spreads[codes]) * (sizes[codes] / np.where(has_company, companions, 1))
    return np.where(has_company, silhouette_widths(own_mean, squared.min(axis=1)), 0)
