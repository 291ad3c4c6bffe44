"""How the clusters of one labelling divide among those of another."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import BLOCK_CELLS
from .._data.labels import Labeling


def cross_table(
    first: NDArray,
    second: NDArray,
    weights: NDArray | None = None,
    shape: tuple[int, int] | None = None,
) -> sparse.csr_array:
    """Entry (i, j) is the weight of the rows with code i in `first` and j in `second`."""
    height, width = shape or (int(first.max()) + 1, int(second.max()) + 1)
    if height * width <= max(len(first), BLOCK_CELLS):  # counting is quicker than sorting
        cells = np.bincount(first.astype(np.intp) * width + second, weights, height * width)
        return sparse.csr_array(cells.reshape(height, width), dtype=np.float64)
    weights = np.ones(len(first)) if weights is None else weights
    table = sparse.csr_array((weights, (first, second)), shape=(height, width))
    table.eliminate_zeros()
    return table


def cluster_overlaps(
    first: Labeling, second: Labeling, weights: NDArray | None = None
) -> sparse.csr_array:
    """The cross table of two in-memory labellings, without the rows that either leaves out."""
    shape = first.n_clusters + 1, second.n_clusters + 1
    return cross_table(first.codes, second.codes, weights, shape)[:-1, :-1]


def adjusted_rand_index(table: sparse.csr_array) -> float:
    """Hubert and Arabie's index, from a cross table whose weights count rows."""
    total = table.sum()
    if total <= 1:
        return 1.0

    def share_of_pairs(sizes: NDArray) -> float:
        return float((sizes / total) @ ((sizes - 1) / (total - 1)))

    both, first, second = map(share_of_pairs, (table.data, table.sum(axis=1), table.sum(axis=0)))
    best = (first * (1 - second) + second * (1 - first)) / 2
    return (both - first * second) / best if best > 0 else 1.0
