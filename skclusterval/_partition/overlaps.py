"""Cross tables of a batch's labellings, from one pass wherever the labels are stored."""

from numpy.typing import NDArray
from scipy import sparse

from .._data.types import Weights
from .._geometry.cross_table import cross_table
from .batch import Batch


def overlaps(batch: Batch, pairs: list[tuple[int, int]]) -> list[sparse.csr_array]:
    """Per pair of labellings, the weight that cluster i of one shares with j of the other."""
    sides = [labeling.n_clusters + 1 for labeling in batch.labelings]

    def tabulate(positions: NDArray, weights: Weights, *codes: NDArray) -> list[sparse.csr_array]:
        return [cross_table(codes[a], codes[b], weights, (sides[a], sides[b])) for a, b in pairs]

    tables = batch.rows.positions().reduce(tabulate, batch.weights, *batch.codes)
    return [table[:-1, :-1] for table in tables]
