"""PAM's swaps on a table of distances, with a line per possible medoid and a column per row."""

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import spans
from ..._threads import stop_if_interrupted

_BLOCK_CELLS = 2**16  # a block and its temporaries stay in the processor's cache
_MIN_BLOCK_LINES = 16
_ROUNDING = 1e-6  # of a sum in float32


class Assignment:
    """Each row's nearest medoid and its distance to the two nearest, kept up to date."""

    def __init__(self, to_medoids: NDArray, weights: NDArray) -> None:
        k, n_rows = to_medoids.shape
        self.to_medoids, self.weights = to_medoids, weights
        self.nearest, self.second = np.empty((2, n_rows), to_medoids.dtype)
        self.membership = np.zeros((n_rows, k), to_medoids.dtype)  # each row's weight, by cluster
        self._update(np.arange(n_rows))

    def swap_losses(self, lines: NDArray) -> NDArray:
        """The loss if a line took a medoid's place, for each line and each medoid."""
        with_all = np.minimum(lines, self.nearest)
        # Only the rows of the medoid that leaves fall back on their second nearest.
        fallback = np.minimum(lines, self.second)
        fallback -= with_all
        return (with_all @ self.weights)[:, None] + fallback @ self.membership

    def swap(self, medoid: int, line: NDArray) -> None:
        affected = np.flatnonzero(np.minimum(line, self.to_medoids[medoid]) <= self.second)
        self.to_medoids[medoid] = line
        self._update(affected)

    def _update(self, rows: NDArray) -> None:
        distances, each = self.to_medoids.take(rows, axis=1), np.arange(len(rows))
        labels = distances.argmin(axis=0)
        self.nearest[rows] = distances[labels, each]
        distances[labels, each] = np.inf
        self.second[rows] = distances.min(axis=0)
        self.membership[rows] = 0
        self.membership[rows, labels] = self.weights[rows]
        self.loss = float(self.nearest @ self.weights.astype(np.float64))


def blocks_of(table: NDArray) -> list[slice]:
    """The spans of lines that are judged together."""
    return spans(len(table), max(_BLOCK_CELLS // table.shape[1], _MIN_BLOCK_LINES))


def descend(table: NDArray, weights: NDArray, start: NDArray) -> tuple[NDArray, float]:
    """Swap medoids until no swap lowers the loss. Return their lines in `table`, and the loss.

    As in Schubert and Rousseeuw's FasterPAM, a swap is made as soon as it is found.
    """
    medoids, assignment = start.copy(), Assignment(table[start], weights)
    blocks = blocks_of(table)
    turn = n_fruitless = 0
    while n_fruitless < len(blocks):
        stop_if_interrupted()
        block, before = blocks[turn % len(blocks)], assignment.loss
        losses = assignment.swap_losses(table[block])
        line, medoid = divmod(int(losses.argmin()), len(medoids))
        if losses[line, medoid] < before * (1 - _ROUNDING):
            leaving, medoids[medoid] = medoids[medoid], block.start + line
            assignment.swap(medoid, table[medoids[medoid]])
            if assignment.loss >= before:  # the gain was rounding; taking it could go in circles
                medoids[medoid] = leaving
                assignment.swap(medoid, table[leaving])
        n_fruitless = 0 if assignment.loss < before else n_fruitless + 1
        turn += 1
    return medoids, assignment.loss


def grow(
    table: NDArray, weights: NDArray, start: NDArray, k: int, rng: np.random.Generator
) -> NDArray:
    """Add medoids until there are k, as greedy k-means++ does. The first lines are the rows."""
    medoids = list(start) or [rng.integers(len(table))]
    nearest = table[medoids].min(axis=0)
    while len(medoids) < k:
        # The largest of these keys are a draw in proportion to each row's share of the loss.
        keys = weights * nearest / rng.exponential(size=len(weights))
        drawn = np.argsort(-keys)
        drawn = drawn[~np.isin(drawn, medoids)][: 2 + int(np.log(k))]
        medoids.append(drawn[(np.minimum(table[drawn], nearest) @ weights).argmin()])
        nearest = np.minimum(nearest, table[medoids[-1]])
    return np.array(medoids)
