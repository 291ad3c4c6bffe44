"""Rows sorted by cluster and cut into blocks, so that a tile meets few clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import spans
from .._data.labels import Labeling, smallest_integer_type


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive sorted rows, and how they belong to the clusters of every labelling."""

    span: slice  # among the sorted rows
    positions: NDArray  # among all rows
    codes: NDArray  # (labellings, rows)
    weights: NDArray  # (labellings, rows); zero where a labelling leaves the row out
    clusters: NDArray  # those that occur here, numbered through all labellings
    members: NDArray | sparse.csr_array  # (clusters, rows): the weight of each row in each of them

    def sum_by_cluster(self, tile: NDArray) -> NDArray:
        """Add up the lines of a tile that has one for each row of this block."""
        if len(self.clusters) <= 4:  # a few matrix-vector products beat one thin matrix product
            return (self.members[:, None] @ tile)[:, 0]
        return self.members @ tile


def cluster_offsets(labelings: Sequence[Labeling]) -> NDArray:
    """Where each labelling's clusters start, and the last one's end, when numbered through."""
    return np.cumsum([0, *(labeling.n_clusters for labeling in labelings)])


def sort_into_blocks(labelings: Sequence[Labeling], weights: NDArray, size: int) -> list[Block]:
    """Blocks of the rows that have weight, and that some labelling clusters."""
    offsets = cluster_offsets(labelings)
    codes = np.stack([labeling.codes for labeling in labelings])
    codes = codes.astype(smallest_integer_type(int(np.diff(offsets).max())))
    clustered = codes < np.diff(offsets)[:, None]
    order = np.flatnonzero(np.logical_or.reduce(clustered) & (weights > 0))
    order = order[np.lexsort(codes[::-1, order])]

    def make_block(span: slice) -> Block:
        positions = order[span]
        block_codes, block_weights = (
            codes[:, positions],
            clustered[:, positions] * weights[positions],
        )
        labeling, row = np.nonzero(block_weights)
        clusters, slot = np.unique(
            offsets[labeling] + block_codes[labeling, row], return_inverse=True
        )
        shape, values = (len(clusters), len(positions)), block_weights[labeling, row]
        if len(clusters) > 16 + 6 * len(labelings):  # a sparse product costs less per cluster
            members = sparse.csr_array((values, (slot, row)), shape=shape)
        else:
            members = np.zeros(shape)
            members[slot, row] = values
        return Block(span, positions, block_codes, block_weights, clusters, members)

    return [make_block(span) for span in spans(len(order), size)]
