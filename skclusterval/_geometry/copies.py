"""Which rows are equal, and samples of rows that depend only on their values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, cells_per_row, entry_rows, is_dense, spans
from .._data.rows import Rows
from .._data.types import RowBlock, Weights


class Copies(NamedTuple):
    """Sets of equal rows. Shuffling or repeating rows does not change the order of the sets."""

    originals: NDArray  # per set: the position of its first row
    sets: NDArray  # per row that was searched: the number of its set


def find_copies(rows: Rows, positions: NDArray | None = None) -> Copies:
    """The copies among in-memory rows, or among those at `positions`.

    The sets are sorted along one direction, so moving or rescaling X keeps their order too, up
    to rounding. NaN equals NaN. In a distance matrix, copies are rows at distance zero.
    """
    positions = np.arange(len(rows)) if positions is None else positions
    if rows.metric.is_precomputed:
        return _copies_by_distance(rows.matrix, positions)
    if rows.holds_cells:
        originals, sets = find_copies(rows.subset(positions).as_numbers())
        return Copies(positions[originals], sets)
    step = 2 * BLOCK_CELLS // cells_per_row(rows.matrix) + 1
    # An irregular direction gives the points of a grid different keys.
    direction = np.sin(np.square(np.arange(1.0, rows.shape[1] + 1)))

    keys = np.empty(len(positions))
    for span in spans(len(positions), step):
        block = rows.take(positions[span])
        # Unlike BLAS, einsum rounds a row's sum the same way wherever the row stands.
        keys[span] = np.einsum("ij,j", block, direction) if is_dense(block) else block @ direction
    keys[np.isnan(keys)] = np.inf
    order = np.argsort(keys)
    is_repeat = np.append(False, keys[order[1:]] == keys[order[:-1]])

    # Different rows may share a key, as when one column dwarfs the others. A hash splits them.
    slots = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
    tied, hashes = order[slots], np.empty(len(slots), np.uint64)
    for span in spans(len(tied), step):
        hashes[span] = _hash_rows(rows.take(positions[tied[span]]))
    if (is_repeat[slots[1:]] & (hashes[1:] != hashes[:-1])).any():
        by_hash = np.lexsort((hashes, keys[tied]))
        order[slots], hashes = tied[by_hash], hashes[by_hash]
        is_repeat[slots[1:]] &= hashes[1:] == hashes[:-1]

    sets = np.empty(len(order), np.intp)
    sets[order] = np.cumsum(~is_repeat) - 1
    return Copies(np.minimum.reduceat(positions[order], np.flatnonzero(~is_repeat)), sets)


def priority_sample(importance: NDArray, size: int, uniform: NDArray) -> tuple[NDArray, NDArray]:
    """Duffield, Lund and Thorup's priority sampling: at most `size` positions, and thresholds.

    `uniform` has a random number in [0, 1) for each row. Important positions tend to come early.
    For any m, the first m represent all rows if each weight is multiplied by
    ``max(1, thresholds[m] / importance)``.
    """
    priorities = importance / (1 - uniform)
    highest = np.argpartition(-priorities, min(size, len(importance) - 1))[: size + 1]
    order = highest[np.argsort(-priorities[highest])]
    return order[:size], np.append(priorities[order], 0)


def draw_by_weight(weights: NDArray, size: int) -> tuple[NDArray, NDArray]:
    """Sample at most `size` positions. Heavy rows are all kept, and light ones get more weight."""
    order, thresholds = priority_sample(
        weights, size, np.random.default_rng(0).random(len(weights))
    )
    kept = np.sort(order)
    return kept, np.maximum(weights[kept], thresholds[len(kept)])


def draw_distinct(rows: Rows, weights: Weights, size: int) -> tuple[NDArray, NDArray]:
    """The positions of at most `size` distinct rows, and the weight that each stands for.

    Shuffling the rows, or replacing integer weights by copies, gives the same rows and weights.
    """
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights)
    present = np.flatnonzero(weights)
    positions, sets = find_copies(rows, present)
    kept, totals = draw_by_weight(np.bincount(sets, weights[present]), size)
    return positions[kept], totals


def spread_evenly(rows: NDArray, weights: NDArray, size: int) -> tuple[NDArray, NDArray]:
    """A systematic sample: rows at even steps of the running weight, and how often each is hit."""
    if len(rows) <= size:
        return rows, weights
    running = weights.cumsum()
    hits = running.searchsorted((np.arange(size) + 0.5) / size * running[-1])
    slots, counts = np.unique(hits, return_counts=True)
    return rows[slots], counts.astype(np.float64)


def scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's mixing function: similar integers give unrelated ones, and zero gives zero."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _hash_rows(block: RowBlock) -> NDArray[np.uint64]:
    """64 bits per row, the same whether its zeros are stored or not."""
    values = block if is_dense(block) else block.data
    columns = np.arange(block.shape[1]) if is_dense(block) else block.indices
    # Adding zero gives 0.0 and -0.0, which are equal, the same bits.
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    terms = scramble(bits) * (scramble(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1))
    if is_dense(block):
        return np.einsum("ij->i", terms)
    hashes = np.zeros(block.shape[0], np.uint64)
    np.add.at(hashes, entry_rows(block), terms)
    return hashes


def _copies_by_distance(distances: NDArray, positions: NDArray) -> Copies:
    """The sets are sorted by their summed distance to all sets, and by position if that ties."""
    strips = spans(len(positions), BLOCK_CELLS // len(distances) + 1)
    first = np.arange(len(positions))
    for strip in strips:
        is_zero = distances[positions[strip]].take(positions, axis=1) <= 0
        np.fill_diagonal(is_zero[:, strip], True)
        first[strip] = is_zero.argmax(axis=1)
    while (first[first] != first).any():  # a copy of a copy
        first = first[first]
    kept, sets = np.unique(first, return_inverse=True)
    originals = positions[kept]
    totals = np.empty(len(originals))
    for strip in spans(len(originals), BLOCK_CELLS // len(distances) + 1):
        tile = distances[originals[strip]].take(originals, axis=1)
        totals[strip] = np.sort(tile).sum(axis=1, dtype=np.float64)  # alike in any row order
    order = np.argsort(totals, kind="stable")
    return Copies(originals[order], np.argsort(order)[sets])


_ROWS_PER_CLUSTER = 4


def copied_rows(X: NDArray, min_originals: int) -> tuple[NDArray, NDArray]:
    """The positions of the original rows, and for each row the number of its original.

    Rows of counts or ratings can be equal by chance. So equal rows count as copies only if two
    columns each tell all originals apart. With fewer than `min_originals`, the rows are taken for
    a few possible values, like ratings, and none is a copy.
    """
    originals, sets = find_copies(Rows(X))
    if min_originals <= len(originals) < len(X):
        is_key = (len(np.unique(column)) == len(originals) for column in X[originals].T)
        if sum(is_key) > 1:
            return originals, sets
    return np.arange(len(X)), np.arange(len(X))


def resampling_units(rows: Rows, max_k: int) -> NDArray:
    """A number per row, shared by its copies unless too few originals are left to resample."""
    if rows.is_sparse or not rows.has_coordinates:
        return np.arange(len(rows))
    return copied_rows(rows.matrix, _ROWS_PER_CLUSTER * max_k)[1]


def draw_units(units: NDArray, fraction: float, rng: np.random.Generator) -> NDArray:
    """Per row, whether its unit is in a random draw of some, but not all, of the units."""
    n_units = units.max() + 1
    return (rng.permutation(n_units) < np.clip(round(fraction * n_units), 1, n_units - 1))[units]
