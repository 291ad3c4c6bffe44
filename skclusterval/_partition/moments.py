"""Per-cluster sums over rows. They merge across blocks, so they serve Dask arrays too."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, column_scatter, squared_norms
from .._data.labels import Labeling
from .._data.rows import Merge
from .._data.types import RowBlock, Weights
from .._geometry.centroids import Centroids, find_centroids, reduce_own_distances
from .batch import Batch


class Moments(NamedTuple):
    centroids: Centroids
    sum_of_squares: NDArray
    sum_of_distances: NDArray


def moments(batch: Batch) -> list[Moments]:
    """Centroids and spreads, measured again where rounding may matter."""
    results = _spreads(batch, batch.labelings, batch.compute(plain_centroids)[0])
    blurred = [
        position
        for position, (result, labeling) in enumerate(zip(results, batch.labelings))
        if _is_blurred(result, labeling, batch.weights is not None)
    ]
    if blurred:
        sharp = anchored_moments(batch, [batch.labelings[p] for p in blurred])
        for position, result in zip(blurred, sharp):
            results[position] = result
    return results


def _is_blurred(result: Moments, labeling: Labeling, is_weighted: bool) -> bool:
    is_tight = labeling.sizes * np.square(result.centroids.resolution) > result.sum_of_squares
    # The plain mean of one unweighted row is exact.
    return bool((is_tight if is_weighted else is_tight & (labeling.counts > 1)).any())


def anchored_moments(batch: Batch, labelings: Sequence[Labeling]) -> list[Moments]:
    centroids, _ = find_centroids(batch.rows, labelings, batch.weights, anchored=True)
    return _spreads(batch, labelings, centroids)


def one_pass_splits(batch: Batch) -> list[tuple[float, float] | None]:
    """The sums of squares between and within clusters, or None if they need a second pass.

    They are found by subtraction from the sum of squares about zero. If that is far larger, the
    subtraction loses too many digits.
    """
    if batch.weights is not None:
        return [None] * len(batch.labelings)
    centroids, about_zero = batch.compute(plain_centroids)

    def split(means: RowBlock, labeling: Labeling) -> tuple[float, float] | None:
        between = column_scatter(means, labeling.sizes).sum()
        within = about_zero - labeling.sizes @ squared_norms(means)
        is_sound = not labeling.leaves_out_rows and 300 * min(between, within) > about_zero
        return (between, within) if is_sound else None

    return [split(own.means[:-1], labeling) for own, labeling in zip(centroids, batch.labelings)]


def tallied_sums(batch: Batch) -> list[NDArray] | None:
    """Each `Labeling.sums`, which saves Dask a read. None unless all are valid for these rows."""
    sums = [
        each.sums
        for each in batch.labelings
        if each.sums is not None and len(each.sums) == each.n_clusters
    ]
    return sums if batch.data.table is not None and len(sums) == len(batch.labelings) else None


def plain_centroids(batch: Batch) -> tuple[list[Centroids], float]:
    """The centroids, without anchors, and the sum of all squared values."""
    # Under the cosine a row has length 1, unless it is all zeros.
    if tallied := tallied_sums(batch):
        means = [each / own.sizes[:, None] for each, own in zip(tallied, batch.labelings)]
        centroids = [Centroids(np.pad(each[:, :-1], ((0, 1), (0, 0)))) for each in means]
        about_zero = np.max([each[:, -1].sum() for each in tallied])
        has_short_rows = any(each[:, -1].min() < 1 - 1e-11 for each in means)
        if not about_zero < np.inf:
            batch.rows.require_finite()
    else:
        centroids, about_zero = find_centroids(batch.rows, batch.labelings, batch.weights)
        has_short_rows = about_zero < len(batch.rows) - 0.5
    if has_short_rows:
        batch.require_directions()
    return centroids, about_zero


def _spreads(
    batch: Batch, labelings: Sequence[Labeling], centroids: Sequence[Centroids]
) -> list[Moments]:
    counts = [labeling.n_clusters for labeling in labelings]

    def summarize(position: int, squared: NDArray, codes: NDArray, weights: Weights) -> NDArray:
        terms, codes = (squared, np.sqrt(squared)), codes.astype(np.intp, copy=False)
        return np.array([cluster_sums(t, codes, weights, counts[position])[:-1] for t in terms])

    totals = reduce_own_distances(batch.rows, labelings, batch.weights, centroids, summarize)
    return [Moments(own, *total) for own, total in zip(centroids, totals)]


def radii(batch: Batch) -> list[NDArray]:
    """Per cluster, the largest distance to the centroid."""
    counts = [labeling.n_clusters for labeling in batch.labelings]

    def summarize(position: int, squared: NDArray, codes: NDArray, weights: Weights) -> NDArray:
        largest = np.zeros(counts[position] + 1)
        np.maximum.at(largest, codes, squared)
        return np.sqrt(largest[:-1])

    return _reduce(batch, summarize, np.maximum)


def power_means(batch: Batch, order: float) -> list[NDArray]:
    """Per cluster, the generalised mean of the distances to the centroid."""
    largest = batch.compute(radii)
    if order == np.inf:
        return largest
    # Powers of ratios up to 1 cannot overflow.
    scales = [np.append(np.where(radius > 0, radius, 1), np.inf) for radius in largest]

    def summarize(position: int, squared: NDArray, codes: NDArray, weights: Weights) -> NDArray:
        powers = (np.sqrt(squared) / scales[position][codes]) ** order
        return cluster_sums(powers, codes, weights, len(scales[position]) - 1)[:-1]

    return [
        radius * (total / labeling.sizes) ** (1 / order)
        for radius, total, labeling in zip(largest, _reduce(batch, summarize), batch.labelings)
    ]


def variance_norms(batch: Batch) -> list[NDArray]:
    """Per cluster, the length of the vector of its columns' variances."""
    centroids = all_centroids(batch)

    def kernel(block: RowBlock, weights: Weights, *all_codes: NDArray) -> list[RowBlock]:
        return [own.column_squares(block, c, weights) for own, c in zip(centroids, all_codes)]

    totals = batch.rows.reduce(kernel, batch.weights, *batch.codes)
    return [
        np.sqrt(squared_norms(own.column_variances(total, labeling.sizes)))
        for own, total, labeling in zip(centroids, totals, batch.labelings)
    ]


def all_centroids(batch: Batch) -> list[Centroids]:
    return [each.centroids for each in batch.compute(moments)]


def _reduce(
    batch: Batch, summarize: Callable[..., NDArray], merge: Merge = operator.add
) -> list[NDArray]:
    centroids = all_centroids(batch)
    return reduce_own_distances(
        batch.rows, batch.labelings, batch.weights, centroids, summarize, merge
    )
