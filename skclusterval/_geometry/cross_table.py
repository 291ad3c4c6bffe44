"""How the clusters of one labelling divide among those of another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import BLOCK_CELLS, spans
from .._data.labels import Labeling
from .._threads import map_in_threads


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

    sizes = table.data, table.sum(axis=1), table.sum(axis=0)
    return float(_adjust_for_chance(*map(share_of_pairs, sizes)))


def adjusted_rand_indices(
    labelings: Sequence[NDArray], weights: NDArray, count: int | None = None
) -> NDArray:
    """The adjusted Rand index of each labelling against the first `count`, by default all.

    Labels must be 0..k-1, and weights must be scaled so that a typical row weighs 1.
    """
    count = len(labelings) if count is None else count
    with_itself = weights @ weights.clip(max=1)  # of a heavy row, only the copies form pairs
    # Number the clusters of all labellings consecutively, to count many tables in one call.
    starts = np.cumsum([0, *(int(labels.max()) + 1 for labels in labelings)])
    clusters = np.array(labelings, np.intp) + starts[:-1, None]
    repeated_weights = np.tile(weights, count) if np.any(weights != 1) else None
    squares = np.zeros((len(labelings), count))

    def compare_with_earlier(i: int) -> None:
        k, own = starts[i + 1] - starts[i], clusters[i] - starts[i]
        for span in spans(min(i + 1, count), BLOCK_CELLS // max(len(weights), k * k) + 1):
            edges = k * (starts[span.start : span.stop + 1] - starts[span.start])
            cells = (k * clusters[span] + (own - k * starts[span.start])).ravel()
            tiled = None if repeated_weights is None else repeated_weights[: len(cells)]
            tables = np.bincount(cells, tiled, edges[-1])
            squares[i, span] = np.add.reduceat(np.square(tables, out=tables), edges[:-1])

    map_in_threads(compare_with_earlier, range(len(labelings)))
    squares[:count] = np.maximum(squares[:count], squares[:count].T)
    alone = np.array([np.square(np.bincount(labels, weights)).sum() for labels in labelings])
    both, alone = (
        (each - with_itself) / (weights.sum() ** 2 - with_itself) for each in (squares, alone)
    )
    return _adjust_for_chance(both, alone[:, None], alone[:count])


def _adjust_for_chance(both: Any, first: Any, second: Any) -> NDArray:
    """The index, from the shares of pairs that are together in both labellings and in each."""
    best = np.asarray((first * (1 - second) + second * (1 - first)) / 2)
    return np.divide(both - first * second, best, out=np.ones_like(best), where=best > 1e-14)
