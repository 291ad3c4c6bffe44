"""The statistics of one labelling. Every index is a short formula in terms of these."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import group_rows
from .._geometry.centroids import find_centroids
from .._geometry.euclidean import Points, distance_strips
from .._geometry.extremes import group_diameters
from .._geometry.linkage import smallest_linkages
from .._geometry.pair_pass import PairSums
from .._geometry.pairs import Pairs, check_all_pairs_limit
from .._geometry.ranks import MAX_HELD_ROWS, SortedDistances, estimate_distances, sort_distances
from .._geometry.reachability import Skeleton, find_skeleton, skeleton_separations
from .._threads import map_in_threads
from . import mean_squares, moments, pairwise
from .batch import Batch
from .medoids import medoids
from .rivals import Centres, Rivals, compare_centres
from .to_centroids import silhouette_widths

_THREADED_CLUSTER_ROWS = 400


class PairTotals(NamedTuple):
    """The total weight and total distance of ordered pairs of rows, within and between clusters.

    All are divided by the square of the rows' total weight, so that no weight can overflow them.
    """

    n_within: float
    n_between: float
    within: float
    between: float


class Partition:
    """One labelling of a batch. Lengths are in `unit`s, and noise rows take no part."""

    def __init__(self, batch: Batch, position: int = 0) -> None:
        self.batch, self.position = batch, position
        self.labeling = batch.labelings[position]
        self.n_clusters = self.labeling.n_clusters
        self.sizes = self.labeling.sizes
        self.size = self.sizes.sum()
        self.unit = batch.rows.unit
        self._rivals: dict[tuple[float, float], Rivals] = {}

    def shared[Value](self, statistic: Callable[..., Sequence[Value]], *options: Hashable) -> Value:
        """This labelling's part of a statistic that the batch computes for all at once."""
        return self.batch.compute(statistic, *options)[self.position]

    @property
    def is_singleton(self) -> NDArray:
        """Per cluster, whether it is one row that occurs once."""
        return (self.labeling.counts == 1) & (self.sizes <= 1)

    def mean_over_rows(self, per_cluster: NDArray) -> float:
        return (self.sizes * per_cluster).sum() / self.size

    # Centroids

    @property
    def centroids(self) -> Points:
        return self.shared(moments.moments).centroids.points

    @property
    def sum_of_squares(self) -> NDArray:
        """Per cluster, about its centroid."""
        return self.shared(moments.moments).sum_of_squares

    @property
    def within_sum_of_squares(self) -> float:
        split = self.shared(moments.one_pass_splits)
        return split[1] if split else self.sum_of_squares.sum()

    @property
    def between_sum_of_squares(self) -> float:
        if split := self.shared(moments.one_pass_splits):
            return split[0]

        between = self.centroids.scatter(self.sizes)
        if self._resolves((between / self.size) ** 0.5):
            return between
        return self._anchored_centroids.scatter(self.sizes)

    def scatter(self, q: float = 1) -> NDArray:
        """Per cluster, the mean of order q of the distances to its centroid, or else its medoid."""
        if not self.batch.rows.metric.has_centroids:
            return self.shared(medoids).scatter(q)
        if q == 1:
            return self.shared(moments.moments).sum_of_distances / self.sizes
        if q == 2:
            return np.sqrt(self.sum_of_squares / self.sizes)
        return self.shared(moments.power_means, q)

    def rivals(self, p: float = 2, q: float = 1) -> Rivals:
        """Davies-Bouldin ratios, with Minkowski order `p` between centres and `q` for scatter."""
        if (p, q) not in self._rivals:
            self._rivals[p, q] = self._compare_centres(self.scatter(q), p)
        return self._rivals[p, q]

    @cached_property
    def whole(self) -> Partition:
        """All clustered rows as a single cluster."""
        return Partition(self.batch.merged, self.position)

    def _compare_centres(self, scatter: NDArray, p: float) -> Rivals:
        if not self.batch.rows.metric.has_centroids:
            return compare_centres(Centres(scatter, self.shared(medoids).distance_strips))

        def compare(centroids: Points) -> Rivals:
            return compare_centres(Centres(scatter, partial(distance_strips, centroids, p)))

        found = compare(self.centroids)
        return found if self._resolves(found.nearest) else compare(self._anchored_centroids)

    def _resolves(self, lengths: NDArray | float) -> bool:
        """Whether `centroids` are precise enough for such lengths between them."""
        return bool((lengths >= self.shared(moments.moments).centroids.resolution).all())

    @cached_property
    def _anchored_centroids(self) -> Points:
        rows, weights = self.batch.rows, self.batch.weights
        return find_centroids(rows, [self.labeling], weights, anchored=True)[0][0].points

    @cached_property
    def mean_square_totals(self) -> PairTotals:
        """`pair_totals` of squared Euclidean distances, from the clusters' moments."""
        shares, spreads = self.sizes / self.size, self.shared(mean_squares.variances)
        return PairTotals(
            n_within=shares @ self.shared(mean_squares.mean_companions) / self.size,
            n_between=shares @ _sums_of_others(shares),
            within=2 * np.square(shares) @ spreads,
            between=2 * (shares * _sums_of_others(shares)) @ spreads
            + 2 * self.between_sum_of_squares / self.size,
        )

    # Pairs of rows

    @cached_property
    def row_weights(self) -> NDArray:
        return self.batch.row_weights * (self.labeling.codes < self.n_clusters)

    @cached_property
    def groups(self) -> list[NDArray]:
        """The positions of each cluster's rows."""
        return group_rows(self.labeling.codes, self.n_clusters)

    def sum_by_cluster(self, per_row: NDArray) -> NDArray:
        return np.bincount(self.labeling.codes, self.row_weights * per_row)[: self.n_clusters]

    def mean_by_cluster(self, per_row: NDArray) -> NDArray:
        """Unlike the sum, this cannot overflow where `per_row` holds weights too."""
        return self.sum_by_cluster(per_row / np.append(self.sizes, 1)[self.labeling.codes])

    @cached_property
    def companions(self) -> NDArray:
        """Per row, the weight of the other rows in its cluster: its size less one."""
        is_alone = np.append(self.labeling.counts == 1, True)[self.labeling.codes]
        others = np.append(self.sizes, 0)[self.labeling.codes] - self.row_weights
        return np.where(is_alone, 0, others) + self.batch.copy_weights

    @property
    def pair_sums(self) -> PairSums:
        return self.shared(pairwise.pair_sums)

    @cached_property
    def pair_totals(self) -> PairTotals:
        shares = self.sizes / self.size
        return PairTotals(
            n_within=shares @ self.mean_by_cluster(self.companions) / self.size,
            n_between=shares @ _sums_of_others(shares),
            within=shares @ self.mean_by_cluster(self.pair_sums.own) / self.size,
            between=shares @ self.mean_by_cluster(self.pair_sums.others) / self.size,
        )

    @cached_property
    def silhouettes(self) -> NDArray:
        """Per row; zero for a row that is alone in its cluster or left out."""
        sums, has_company = self.pair_sums, self.companions > 0
        own_mean = sums.own / np.where(has_company, self.companions, 1)
        return np.where(has_company, silhouette_widths(own_mean, sums.nearest_mean), 0)

    @property
    def smallest_gap(self) -> float:
        return self.shared(pairwise.gaps_and_diameters)[0]

    @property
    def largest_diameter(self) -> float:
        return self.shared(pairwise.gaps_and_diameters)[1]

    @property
    def diameters(self) -> NDArray:
        check_all_pairs_limit(int(self.labeling.counts.sum()))
        return group_diameters(self.batch.pairs, self.groups)

    @cached_property
    def smallest_linkages(self) -> tuple[float, float]:
        """Over pairs of clusters, the smallest complete and average linkage."""
        check_all_pairs_limit(self.labeling.counts.sum())
        return smallest_linkages(self.batch.pairs, self.groups, self.row_weights)

    @cached_property
    def sorted_distances(self) -> tuple[SortedDistances, SortedDistances, float]:
        """Distances within and between clusters, and the relative difference that is a tie."""
        pairs = Pairs(self.batch.pairs.rows, self.row_weights, exact_ties=True)
        tie, n_rows = pairs.tie_tolerance, self.labeling.counts.sum()
        # Shares, as in `pair_totals`: products of weights could overflow.
        shares = self.row_weights / self.size
        copy_pairs = shares @ self.batch.copy_weights / self.size / 2
        sample = self.batch.sample
        if sample and n_rows > sample.size:  # it holds two rows of each of very many clusters
            return *estimate_distances(pairs, self.groups, shares, copy_pairs, sample.size), tie
        check_all_pairs_limit(n_rows, MAX_HELD_ROWS)
        weights = None if self.batch.weights is None else shares
        return *sort_distances(pairs, self.groups, weights, copy_pairs), tie

    def density_bounds(self, n_features: int) -> tuple[NDArray, NDArray]:
        """Per cluster, DBCV's density sparseness and its smallest density separation."""
        check_all_pairs_limit(self.labeling.counts.sum())
        pairs, weights = self.batch.pairs, self.row_weights

        def skeleton(group: NDArray) -> Skeleton:
            return find_skeleton(pairs, group, weights, n_features)

        # Use threads across clusters, or within each cluster if one dominates. On small clusters,
        # threads would only wait for each other.
        counts = self.labeling.counts
        is_even = _THREADED_CLUSTER_ROWS < counts.max() <= 0.4 * counts.sum()
        skeletons = map_in_threads(skeleton, self.groups, threads_pay=is_even)
        sparseness = np.array([each.longest_edge for each in skeletons])
        separation = skeleton_separations(pairs, skeletons)
        return pairs.to_distance(sparseness), pairs.to_distance(separation)


def _sums_of_others(values: NDArray) -> NDArray:
    """The total minus each value. This avoids cancellation when one value dominates."""
    sums, largest = values.sum() - values, values.argmax()
    sums[largest] = np.delete(values, largest).sum()
    return sums
