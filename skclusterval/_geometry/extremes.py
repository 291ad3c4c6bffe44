"""Exact gaps between clusters and exact diameters. Bounds rule out most pairs where they can."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._data.blocks import BLOCK_CELLS, divide_rows, group_rows, norms, spans, squared_norms
from .._data.labels import Labeling
from .._threads import map_in_threads
from .euclidean import Points
from .neighbors import NeighborSearch
from .pair_pass import Extremes, scan_pairs, sort_into_blocks
from .pairs import MAX_ALL_PAIRS_ROWS, Pairs, check_all_pairs_limit

_CROWDED_COLUMNS, _CROWDED_CLUSTER_ROWS, _MAX_SUSPECTS, _BLOCK_ROWS = 4, 1_000, 20_000, 120
_MAX_CLUSTERS = 2_000  # the bounds are a k x k matrix
_TREE_COLUMNS = 8
_SLACK = 1e-9  # rounding must not prune the true extreme


def search_extremes(
    pairs: Pairs, labeling: Labeling, weights: NDArray, centroids: Callable[[], Points]
) -> Extremes | None:
    """One labelling's extremes, or None if it is quicker to compare all pairs."""
    if not pairs.uses_products:
        return None
    found, k = _search_crowded(pairs, labeling, weights), labeling.n_clusters
    # Bounds have a fixed cost per cluster, which must be small next to all pairs.
    if found or pairs.rows.is_sparse or k > min(_MAX_CLUSTERS, len(pairs.rows) ** 2 / 6e5):
        return found
    return _PrunedSearch(pairs, labeling, centroids()).run()


def group_diameters(pairs: Pairs, groups: list[NDArray]) -> NDArray:
    """The diameter of each group. Finding only the largest takes less work."""
    found = [Extremes() for _ in groups]

    def visit(task: tuple[int, slice]) -> None:
        cluster, span = task
        targets, sources = groups[cluster][span], groups[cluster][span.start :]
        ranking = pairs.ranking_to(targets)
        for strip in pairs.strips(len(sources), len(targets)):
            found[cluster].offer_diameters(ranking(sources[strip]), sources[strip], targets)

    tasks = [
        (cluster, span)
        for cluster, group in enumerate(groups)
        for span in spans(len(group) - 1, pairs.tile_rows)
    ]
    map_in_threads(visit, tasks)
    return np.array([pairs.refine(*extremes.farthest) for extremes in found])


def _search_crowded(pairs: Pairs, labeling: Labeling, weights: NDArray) -> Extremes | None:
    """The extremes of many small clusters that touch, in few columns; None for other data."""
    rows = pairs.rows
    is_suited = rows.shape[1] <= _CROWDED_COLUMNS and len(rows) > 3_000
    if not is_suited or labeling.counts.max() > min(_CROWDED_CLUSTER_ROWS, len(rows) / 60):
        return None

    clustered = np.flatnonzero(labeling.codes < labeling.n_clusters)
    squared, found = NeighborSearch(pairs, clustered).nearest(clustered, 2)
    crosses = (labeling.codes[found] != labeling.codes[clustered, None]).any(axis=1)
    # Both rows of the closest pair across clusters have a neighbour at least as near as that.
    bound = squared[crosses, 1].min(initial=np.inf) * (1 + 1e-9)
    suspects = clustered[squared[:, 1] <= bound]
    if len(suspects) > min(_MAX_SUSPECTS, len(clustered) / 3):
        return None

    extremes = Extremes()
    scan_pairs(pairs, [labeling], np.bincount(suspects, minlength=len(rows)), [extremes])
    blocks = sort_into_blocks([labeling], weights, _BLOCK_ROWS)
    for first, target in enumerate(blocks):
        ranking = pairs.ranking_to(target.positions)
        for source in blocks[first:]:
            if source.clusters[0] > target.clusters[-1]:
                break
            within = ranking(source.positions) * (target.codes == source.codes.T)
            extremes.offer_diameters(within, source.positions, target.positions)
    return extremes


class _PrunedSearch:
    """Finds one labelling's extremes. Its values are squared distances."""

    def __init__(self, pairs: Pairs, labeling: Labeling, centroids: Points) -> None:
        self.pairs = pairs
        self.centroids = centroids
        self.members = group_rows(labeling.codes, labeling.n_clusters)
        self.extremes = Extremes()

    def run(self) -> Extremes | None:
        """The extremes, or None where so many clusters overlap that all pairs are quicker."""
        k = len(self.members)
        # Small clusters go to the threads in groups, or these would only wait for each other.
        groups = spans(k, k if self.pairs.rows.matrix.size < k * BLOCK_CELLS else 1)
        surveys = map_in_threads(lambda group: [*map(self._survey, range(k)[group])], groups)
        radii, reach, spacing = zip(*[*each for each in surveys])
        largest = np.array([radius.max() for radius in radii])
        # Along the line between two centroids, no row gets further than its cluster's reach.
        room = np.array(spacing) - np.array(reach).T
        room -= _SLACK * (np.array(spacing) + largest + largest[:, None])
        if not self._find_gap(room, np.array(reach)):
            return None
        for cluster in np.argsort(-largest):
            if 2 * largest[cluster] > self._diameter:
                self._find_diameter(self.members[cluster], radii[cluster])
        return self.extremes

    @property
    def _gap(self) -> float:
        return np.sqrt(self.extremes.closest.value) * (1 + _SLACK)

    @property
    def _diameter(self) -> float:
        return np.sqrt(self.extremes.farthest.value) * (1 - _SLACK)

    def _chunks(self, positions: NDArray) -> list[NDArray]:
        step = BLOCK_CELLS // self.pairs.rows.shape[1] + 1
        return [positions[span] for span in spans(len(positions), step)]

    def _from_centroid(self, positions: NDArray, cluster: int) -> NDArray:
        return Points(self.pairs.rows.take(positions)) - self.centroids[cluster : cluster + 1]

    def _survey(self, cluster: int) -> tuple[NDArray, NDArray, NDArray]:
        """The rows' radii, and the cluster's reach towards and distance to each centroid."""
        lines = self.centroids - self.centroids[cluster : cluster + 1]
        spacing = norms(lines)
        directions = divide_rows(lines, spacing)
        radii, reach = [], np.zeros(len(lines))
        for chunk in self._chunks(self.members[cluster]):
            residuals = self._from_centroid(chunk, cluster)
            radii.append(norms(residuals))
            for span in spans(len(lines), 4 * BLOCK_CELLS // len(chunk) + 1):
                reach[span] = np.maximum(reach[span], (directions[span] @ residuals.T).max(axis=1))
        return np.concatenate(radii), reach, spacing

    def _project(self, cluster: int, towards: int) -> NDArray:
        line = self.centroids[towards : towards + 1] - self.centroids[cluster : cluster + 1]
        direction = divide_rows(line, norms(line))[0]
        chunks = self._chunks(self.members[cluster])
        return np.concatenate([self._from_centroid(chunk, cluster) @ direction for chunk in chunks])

    def _squared_from(self, row: int, positions: NDArray) -> NDArray:
        take = self.pairs.rows.take
        point = take(np.array([row]))
        return np.concatenate([squared_norms(take(c) - point) for c in self._chunks(positions)])

    def _find_gap(self, room: NDArray, reach: NDArray) -> bool:
        firsts, seconds = np.triu_indices(len(room), 1)
        bounds = (room - reach)[firsts, seconds]
        self._guess_gap(firsts[bounds.argmin()], seconds[bounds.argmin()])
        still_open = np.flatnonzero(bounds < self._gap)
        n_rows, n_open = len(self.pairs.rows), len(still_open)
        if n_open > n_rows**2 / 1e6 + len(room) and n_rows <= MAX_ALL_PAIRS_ROWS:
            return False
        for pair in still_open[np.argsort(bounds[still_open])]:
            if max(bounds[pair], 0) >= self._gap:
                break
            a, b = firsts[pair], seconds[pair]
            sources = self.members[a][room[a, b] - self._project(a, b) < self._gap]
            targets = self.members[b][room[b, a] - self._project(b, a) < self._gap]
            if len(sources) and len(targets):
                self._compare(sources, targets, n_open)
        return True

    def _guess_gap(self, a: int, b: int) -> None:
        """Hop to the nearest row of the other cluster and back, for a first upper bound."""
        row = self.members[a][self._project(a, b).argmax()]
        for others in (self.members[b], self.members[a]):
            squared = self._squared_from(row, others)
            self.extremes.offer_gaps(squared[None], np.array([row]), others)
            row = others[squared.argmin()]

    def _compare(self, sources: NDArray, targets: NDArray, n_open: int) -> None:
        rows, n_pairs = self.pairs.rows, len(sources) * len(targets)
        if rows.shape[1] <= _TREE_COLUMNS and n_pairs > 30 * rows.shape[1] ** 2 * (
            len(sources) + len(targets)
        ):
            tree = KDTree(rows.take(targets), balanced_tree=False)
            gaps, nearest = tree.query(rows.take(sources), distance_upper_bound=self._gap)
            best = [gaps.argmin()]
            if np.isfinite(gaps[best]).all():
                self.extremes.offer_gaps(
                    gaps[best][None] ** 2, sources[best], targets[nearest[best]]
                )
            return
        check_all_pairs_limit(len(rows), n_pairs=n_pairs * n_open)

        def visit(span: slice) -> None:
            squared = self.pairs.ranking_to(targets[span])
            for strip in self.pairs.strips(len(sources), span.stop - span.start):
                self.extremes.offer_gaps(squared(sources[strip]), sources[strip], targets[span])

        map_in_threads(visit, spans(len(targets), self.pairs.tile_rows))

    def _find_diameter(self, members: NDArray, radii: NDArray) -> None:
        outermost = members[radii.argmax()]
        squared = self._squared_from(outermost, members)
        self.extremes.offer_diameters(squared[None], np.array([outermost]), members)
        # Two rows are at most the sum of their radii apart.
        kept = np.flatnonzero(radii + radii.max() > self._diameter)
        kept = kept[np.argsort(-radii[kept])]
        members, radii = members[kept], radii[kept]
        blocks = spans(len(members), self.pairs.tile_rows)

        def last_partner(block: slice) -> int:
            return max(block.start, int((radii + radii[block.start] > self._diameter).sum()))

        def visit(block: slice) -> None:
            stop = last_partner(block)
            if stop > block.start:
                squared = self.pairs.ranking_to(members[block])
                for span in spans(stop, self.pairs.tile_rows, block.start):
                    tile = squared(members[span])
                    self.extremes.offer_diameters(tile, members[span], members[block])

        n_pairs = np.searchsorted(-radii, radii - self._diameter).sum() / 2
        check_all_pairs_limit(len(self.pairs.rows), n_pairs=n_pairs * len(self.members))
        map_in_threads(visit, blocks)
