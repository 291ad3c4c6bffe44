"""The statistics of one labelling, over which every index is a short formula."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import column_scatter, group_rows
from .._geometry.euclidean import Points
from .._geometry.linkage import smallest_linkages
from .._geometry.pair_pass import PairSums
from .._geometry.pairs import Pairs, check_all_pairs_limit
from .._geometry.ranks import MAX_HELD_ROWS, SortedDistances, sort_distances
from .._geometry.reachability import find_skeleton, skeleton_separations
from .._threads import map_in_threads
from . import moments, pairwise, rivals
from .batch import Batch

Value = TypeVar("Value")

_THREADED_CLUSTER_ROWS = 400


class PairTotals(NamedTuple):
    """Over unordered pairs of rows, within clusters and between them."""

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
        self._rivals: dict[tuple[float, float], rivals.Rivals] = {}

    def shared(self, statistic: Callable[..., Sequence[Value]], *options: Any) -> Value:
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

        def measure() -> float:
            # From the smallest cluster's centroid, since it is the sparsest.
            reference = self.centroids[np.full(self.n_clusters, self.sizes.argmin())]
            return column_scatter(self.centroids - reference, self.sizes).sum()

        between = measure()
        return measure() if self._sharpen((between / self.size) ** 0.5) else between

    def scatter(self, q: float = 1) -> NDArray:
        """Per cluster, the mean of order q of the distances to its centroid."""
        if q == 1:
            return self.shared(moments.moments).sum_of_distances / self.sizes
        if q == 2:
            return np.sqrt(self.sum_of_squares / self.sizes)
        return self.shared(moments.power_means, q)

    def rivals(self, p: float = 2, q: float = 1) -> rivals.Rivals:
        """Each cluster against the others, with centroids a Minkowski distance p apart."""
        if (p, q) not in self._rivals:
            found = rivals.compare_centroids(self.centroids, self.scatter(q), p)
            if self._sharpen(found.nearest):
                found = rivals.compare_centroids(self.centroids, self.scatter(q), p)
            self._rivals[p, q] = found
        return self._rivals[p, q]

    @cached_property
    def whole(self) -> "Partition":
        """All clustered rows as a single cluster."""
        return Partition(self.batch.merged, self.position)

    def _sharpen(self, lengths: NDArray | float) -> bool:
        """Measure centroids again, from anchors, if plain means cannot resolve these lengths."""
        if (lengths >= self.shared(moments.moments).resolution).all():
            return False
        (sharp,) = moments.anchored_moments(self.batch, [self.labeling])
        self.batch.compute(moments.moments)[self.position] = sharp
        return True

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

    @cached_property
    def companions(self) -> NDArray:
        """Per row, the weight of the other rows in its cluster: its size less one."""
        is_alone = np.append(self.labeling.counts == 1, True)[self.labeling.codes]
        others = np.append(self.sizes, 0)[self.labeling.codes] - self.row_weights
        return np.where(is_alone, 0, others) + self.batch.twins

    @property
    def pair_sums(self) -> PairSums:
        return self.shared(pairwise.pair_sums)

    @cached_property
    def pair_totals(self) -> PairTotals:
        return PairTotals(
            n_within=self.sum_by_cluster(self.companions).sum() / 2,
            n_between=(self.sizes * (self.size - self.sizes)).sum() / 2,
            within=self.sum_by_cluster(self.pair_sums.own).sum() / 2,
            between=self.sum_by_cluster(self.pair_sums.others).sum() / 2,
        )

    @cached_property
    def silhouettes(self) -> NDArray:
        """Per row; zero for a row that is alone in its cluster or left out."""
        sums, has_company = self.pair_sums, self.companions > 0
        own_mean = sums.own / np.where(has_company, self.companions, 1)
        return np.where(has_company, rivals.silhouette_widths(own_mean, sums.nearest_mean), 0)

    @property
    def smallest_gap(self) -> float:
        return self.shared(pairwise.gaps_and_diameters)[0]

    @property
    def largest_diameter(self) -> float:
        return self.shared(pairwise.gaps_and_diameters)[1]

    @cached_property
    def smallest_linkages(self) -> tuple[float, float]:
        """Over pairs of clusters, the smallest complete and average linkage."""
        check_all_pairs_limit(self.labeling.counts.sum())
        return smallest_linkages(self.batch.pairs, self.groups, self.row_weights)

    @cached_property
    def sorted_distances(self) -> tuple[SortedDistances, SortedDistances, float]:
        """Distances within and between clusters, and the relative difference that is a tie."""
        check_all_pairs_limit(self.labeling.counts.sum(), MAX_HELD_ROWS)
        pairs = Pairs(self.batch.pairs.rows, self.row_weights, exact_ties=True)
        weights = None if self.batch.weights is None else self.row_weights
        twin_pairs = self.sum_by_cluster(self.batch.twins).sum() / 2
        within, between = sort_distances(pairs, self.groups, weights, twin_pairs)
        return within, between, 1e-12 if pairs.uses_products else 0.0

    def density_bounds(self, n_features: int) -> tuple[NDArray, NDArray]:
        """Per cluster, DBCV's density sparseness and its smallest density separation."""
        check_all_pairs_limit(self.labeling.counts.sum())
        pairs, weights = self.batch.pairs, self.row_weights

        def skeleton(group: NDArray) -> Any:
            return find_skeleton(pairs, group, weights, n_features)

        # Threads share out the clusters, or the work within each where one dominates. On small
        # clusters they would only wait for each other.
        counts = self.labeling.counts
        is_even = _THREADED_CLUSTER_ROWS < counts.max() <= 0.4 * counts.sum()
        skeletons = (
            map_in_threads(skeleton, self.groups) if is_even else [*map(skeleton, self.groups)]
        )
        sparseness = np.array([each.longest_edge for each in skeletons])
        separation = skeleton_separations(pairs, skeletons)
        return pairs.to_distance(sparseness), pairs.to_distance(separation)
