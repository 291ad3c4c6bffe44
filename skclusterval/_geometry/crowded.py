"""Exact gaps and diameters of many small clusters that touch, in few columns."""

import numpy as np
from numpy.typing import NDArray

from .._data.labels import Labeling
from .extremes import Extremes
from .neighbors import NeighborSearch
from .pair_pass import scan_pairs
from .pairs import Pairs
from .tiling import sort_into_blocks

_MAX_COLUMNS = 4
_MAX_CLUSTER_ROWS = 1_000
_MAX_SUSPECTS = 20_000
_BLOCK_ROWS = 120


def search_crowded(pairs: Pairs, labeling: Labeling, weights: NDArray) -> Extremes | None:
    """The extremes, or None for other data. Its cost does not grow with the number of clusters."""
    rows = pairs.rows
    is_suited = pairs.uses_products and rows.shape[1] <= _MAX_COLUMNS and len(rows) > 3_000
    if not is_suited or labeling.counts.max() > min(_MAX_CLUSTER_ROWS, len(rows) / 60):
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
