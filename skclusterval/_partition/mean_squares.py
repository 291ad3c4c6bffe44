"""Mean distances in linear time, for the squared Euclidean and the cosine distance.

The cosine distance is half the squared distance between rows of length 1. A row's mean squared
distance to a cluster is its squared distance to the centroid plus the cluster's variance. Both are
measured from the centroid, and adding them loses no digits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, squared_norms
from .._data.types import Column, RowBlock, Weights
from .._geometry.centroids import Centroids
from .._geometry.euclidean import Points, distance_strips
from .batch import Batch
from .moments import moments, plain_centroids, tallied_sums
from .to_centroids import centroid_strips, reduce_centroid_distances, silhouette_widths

# A variance found by subtraction keeps eleven digits while it is this share of the mean square.
_TRUSTED_SHARE = 1e-3


class Spreads(NamedTuple):
    """Per labelling, the centroids and each cluster's mean squared distance to its centroid."""

    centroids: list[Centroids]
    variances: list[NDArray]


def spreads(batch: Batch) -> Spreads:
    all_sizes = [labeling.sizes for labeling in batch.labelings]
    if tallied := tallied_sums(batch):
        centroids, _ = batch.compute(plain_centroids)
        about_zero = [each[:, -1] / sizes for each, sizes in zip(tallied, all_sizes)]
        found = [a - squared_norms(own.points.base) for a, own in zip(about_zero, centroids)]
        if all((own > _TRUSTED_SHARE * a).all() for own, a in zip(found, about_zero)):
            return Spreads(centroids, found)
    exact = batch.compute(moments)
    found = [own.sum_of_squares / sizes for own, sizes in zip(exact, all_sizes)]
    return Spreads([own.centroids for own in exact], found)


def variances(batch: Batch) -> list[NDArray]:
    return batch.compute(spreads).variances


def silhouette_sums(batch: Batch) -> list[NDArray]:
    """Per cluster, the weighted sum of its rows' silhouettes."""
    centroids, variances = batch.compute(spreads)

    def summarize(
        position: int, squared: NDArray, own: NDArray, codes: NDArray, weights: Weights
    ) -> NDArray:
        sizes = batch.labelings[position].sizes
        widths = _silhouettes(sizes, variances[position], squared, own, codes, weights)
        return cluster_sums(widths, codes, weights, len(sizes))[:-1]

    return reduce_centroid_distances(batch, summarize, centroids)


def row_silhouettes(batch: Batch) -> Column:
    """For a batch of one labelling: per row, or NaN if it is left out. Lazy where the rows are."""
    (centroids,), (variances,) = batch.compute(spreads)
    sizes = batch.labelings[0].sizes

    def kernel(block: RowBlock, codes: NDArray, weights: Weights) -> NDArray:
        widths = np.full(len(codes), np.nan)
        for rows, *strip in centroid_strips(centroids, block, codes, weights):
            widths[rows] = _silhouettes(sizes, variances, *strip)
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


def smallest_mean_between(centroids: Points, variances: NDArray) -> float:
    """Over pairs of clusters, the smallest mean squared distance between their rows."""
    smallest = np.inf
    for span, distances in distance_strips(centroids):
        means = np.square(distances) + variances[span, None] + variances
        np.fill_diagonal(means[:, span], np.inf)
        smallest = min(smallest, means.min())
    return smallest


def _companions(codes: NDArray, weights: Weights, sizes: NDArray) -> NDArray:
    """The weight of the other rows in each row's cluster, its own copies included."""
    return sizes[codes] - (1 if weights is None else np.minimum(weights, 1))


def _silhouettes(
    sizes: NDArray,
    variances: NDArray,
    squared: NDArray,
    own: NDArray,
    codes: NDArray,
    weights: Weights,
) -> NDArray:
    """`squared` is to every centroid and is overwritten. `own` is to each row's own centroid."""
    squared += variances
    squared[np.arange(len(codes)), codes] = np.inf
    companions = _companions(codes, weights, sizes)
    has_company = companions > 0
    own_mean = (own + variances[codes]) * (sizes[codes] / np.where(has_company, companions, 1))
    return np.where(has_company, silhouette_widths(own_mean, squared.min(axis=1)), 0)
