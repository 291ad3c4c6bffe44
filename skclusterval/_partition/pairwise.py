"""Statistics over pairs of rows. They need the rows in memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._geometry.euclidean import Points
from .._geometry.extremes import search_extremes
from .._geometry.neighbor_votes import own_cluster_shares
from .._geometry.pair_pass import Extremes, PairSums, scan_pairs, sum_pairs
from .._geometry.pairs import check_all_pairs_limit
from .batch import Batch, Needs
from .moments import all_centroids


class _Pass(NamedTuple):
    sums: list[PairSums]
    extremes: list[Extremes]


def pair_sums(batch: Batch) -> list[PairSums]:
    return batch.compute(_pass_over_pairs).sums


def gaps_and_diameters(batch: Batch) -> list[tuple[float, float]]:
    """The smallest distance across clusters, and the largest within one."""
    if Needs.SUMS in batch.needs:
        found = batch.compute(_pass_over_pairs).extremes
    else:
        found = _search_extremes(batch)
    return [extremes.distances(batch.pairs) for extremes in found]


def neighbor_shares(batch: Batch, n_neighbors: int) -> list[NDArray]:
    """Per row, the share of its nearest neighbours that lie in its cluster."""
    # Labellings that leave out the same rows have the same neighbours.
    alike: dict[bytes, list[int]] = {}
    for position, labeling in enumerate(batch.labelings):
        alike.setdefault((labeling.codes < labeling.n_clusters).tobytes(), []).append(position)
    shares: dict[int, NDArray] = {}
    for clustered, positions in alike.items():
        weights = batch.row_weights * np.frombuffer(clustered, bool)
        codes = [batch.labelings[position].codes for position in positions]
        found = own_cluster_shares(batch.pairs, codes, weights, batch.copy_weights, n_neighbors)
        shares.update(zip(positions, found))
    return [shares[position] for position in range(len(shares))]


def _pass_over_pairs(batch: Batch) -> _Pass:
    check_all_pairs_limit(int(np.count_nonzero(batch.row_weights)))
    extremes = [Extremes() for _ in batch.labelings if Needs.EXTREMES in batch.needs]
    squares = Needs.SQUARES in batch.needs
    sums = sum_pairs(batch.pairs, batch.labelings, batch.row_weights, squares, extremes)
    return _Pass(sums, extremes)


def _search_extremes(batch: Batch) -> list[Extremes]:
    pairs, labelings = batch.pairs, batch.labelings

    def search_quickly(position: int) -> Extremes | None:
        def centroids() -> Points:
            return all_centroids(batch)[position].points

        return search_extremes(pairs, labelings[position], batch.row_weights, centroids)

    pruned = [search_quickly(position) for position in range(len(labelings))]
    found = [extremes or Extremes() for extremes in pruned]
    if left := [position for position, extremes in enumerate(pruned) if extremes is None]:
        check_all_pairs_limit(int(np.count_nonzero(batch.row_weights)))
        scan_pairs(pairs, [labelings[p] for p in left], batch.row_weights, [found[p] for p in left])
    return found
