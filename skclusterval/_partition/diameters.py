"""Each cluster's own diameter. Indices need only the largest, which takes less work."""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import spans
from .._geometry.pair_pass import Extremes
from .._geometry.pairs import check_all_pairs_limit
from .._threads import map_in_threads
from .partition import Partition


def cluster_diameters(partition: Partition) -> NDArray:
    """Per cluster, the largest distance between two of its rows."""
    check_all_pairs_limit(int(partition.labeling.counts.sum()))
    pairs, groups = partition.batch.pairs, partition.groups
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
