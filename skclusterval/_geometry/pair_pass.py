"""One pass over all pairs of rows, shared by any number of labellings.

Rows are sorted by cluster and cut into blocks, so that a tile of distances meets few clusters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import spans
from .._data.labels import Labeling, smallest_integer_type
from .._threads import map_in_threads, run_in_threads, stop_if_interrupted
from .pairs import Pairs

_PANEL_CELLS = 2**23
_HELD_ROWS, _HELD_COLUMNS = 128, 5000  # a tile of a precomputed matrix that stays in the cache


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive sorted rows, and how they belong to the clusters of every labelling."""

    span: slice  # among the sorted rows
    positions: NDArray  # among all rows
    codes: NDArray  # (labellings, rows)
    weights: NDArray  # (labellings, rows); zero where a labelling leaves the row out
    clusters: NDArray  # those that occur here, numbered consecutively over all labellings
    members: NDArray | sparse.csr_array  # (clusters, rows): the weight of each row in each of them

    def sum_by_cluster(self, tile: NDArray) -> NDArray:
        """Add up the lines of a tile that has one for each row of this block."""
        if len(self.clusters) <= 4:  # a few matrix-vector products beat one thin matrix product
            return (self.members[:, None] @ tile)[:, 0]
        return self.members @ tile


def cluster_offsets(labelings: Sequence[Labeling]) -> NDArray:
    """Where each labelling's clusters start in one running numbering, and then their total."""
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


class Pair(NamedTuple):
    value: float
    first: int
    second: int


class Extremes:
    """The smallest gap and largest diameter so far. Threads may offer tiles in any order."""

    def __init__(self) -> None:
        self.closest = Pair(np.inf, 0, 0)
        self.farthest = Pair(0.0, 0, 0)
        self._lock = Lock()

    def distances(self, pairs: Pairs) -> tuple[float, float]:
        """The smallest gap and the largest diameter."""
        return pairs.refine(*self.closest), pairs.refine(*self.farthest)

    def offer_gaps(self, tile: NDArray, sources: NDArray, targets: NDArray) -> None:
        """Consider pairs that all lie across clusters."""
        if tile.min() < self.closest.value:
            pair = _pair_at(tile.argmin(), tile, sources, targets)
            with self._lock:
                self.closest = min(self.closest, pair)

    def offer_diameters(self, tile: NDArray, sources: NDArray, targets: NDArray) -> None:
        """Consider pairs that all lie within a cluster."""
        if tile.max() > self.farthest.value:
            pair = _pair_at(tile.argmax(), tile, sources, targets)
            with self._lock:
                self.farthest = max(self.farthest, pair)

    def inspect(
        self,
        tile: NDArray,
        bounds: tuple[float, float],
        source: Block,
        target: Block,
        labeling: int,
    ) -> None:
        """Consider a tile of any pairs, whose values lie within `bounds`."""
        may_be_closer = bounds[0] < self.closest.value
        may_be_farther = bounds[1] > self.farthest.value
        if not (may_be_closer or may_be_farther):
            return
        i, j = np.flatnonzero(source.weights[labeling]), np.flatnonzero(target.weights[labeling])
        if not (len(i) and len(j)):
            return
        if (len(i), len(j)) != tile.shape:
            tile = tile[i][:, j]
        sources, targets = source.positions[i], target.positions[j]
        left, right = source.codes[labeling, i], target.codes[labeling, j]
        none_same = left.max() < right.min() or right.max() < left.min()
        all_same = left.min() == right.max() and left.max() == right.min()
        same = all_same or (not none_same and left[:, None] == right)
        if may_be_closer and not all_same:
            gaps = tile if none_same else np.where(same, np.inf, tile)
            self.offer_gaps(gaps, sources, targets)
        if may_be_farther and not none_same:
            diameters = tile if all_same else tile * same
            self.offer_diameters(diameters, sources, targets)


def _pair_at(flat: np.intp, tile: NDArray, sources: NDArray, targets: NDArray) -> Pair:
    i, j = divmod(int(flat), tile.shape[1])
    return Pair(tile[i, j], sources[i], targets[j])


@dataclass(eq=False)
class PairSums:
    """Weighted distances from each row to the clustered rows; zero for rows left out."""

    own: NDArray  # the sum over its own cluster
    others: NDArray  # the sum over all other clusters
    nearest_mean: NDArray  # the smallest mean over another cluster
    squares: float = 0.0  # if asked for, the mean squared distance over all ordered pairs


@dataclass(eq=False)
class _Share:
    """What one block adds to a panel's sums."""

    pieces: list[tuple[NDArray | slice, slice, NDArray]] = field(default_factory=list)
    squares: NDArray | float = 0.0


def sum_pairs(
    pairs: Pairs,
    labelings: Sequence[Labeling],
    weights: NDArray,
    squares: bool = False,
    extremes: Sequence[Extremes] = (),
) -> list[PairSums]:
    """Sum distances by cluster, and show every tile to `extremes`, one per labelling.

    Rows are handled in panels, small enough that their sums to every cluster fit in memory. Within
    a panel, each pair is computed once and counted both ways. Usually one panel holds all rows.
    """
    # A precomputed matrix is read fastest in long runs, though each pair is then met twice.
    is_held = pairs.rows.metric.is_precomputed and not (squares or extremes)
    blocks = sort_into_blocks(labelings, weights, _HELD_ROWS if is_held else pairs.tile_rows)
    offsets = cluster_offsets(labelings)
    totals = np.array([[labeling.sizes.sum()] for labeling in labelings])
    results = [PairSums(*np.zeros((3, len(weights)))) for _ in labelings]

    def sum_held(span: slice) -> None:
        sums = np.zeros((offsets[-1], span.stop - span.start))
        for block in blocks:
            sums[block.clusters] += block.sum_by_cluster(pairs.held_tile(block.positions, span))
        for result, part, labeling in zip(results, np.split(sums, offsets[1:-1]), labelings):
            _record(result, part, np.arange(span.start, span.stop), labeling)

    def sum_panel(panel: list[Block]) -> NDArray:
        start, stop = panel[0].span.start, panel[-1].span.stop
        sums = np.zeros((offsets[-1], stop - start))

        def visit(target: Block) -> _Share:
            share = _Share()
            is_inside = start <= target.span.start < stop
            sources = panel[: panel.index(target) + 1] if is_inside else panel
            to_target = np.empty((len(target.clusters), sources[-1].span.stop - start))
            mirrored = np.zeros((offsets[-1], len(target.positions)))
            distances = pairs.to(target.positions)
            for source in sources:
                stop_if_interrupted()
                tile = distances(source.positions)
                to_target[:, _shift(source.span, start)] = target.sum_by_cluster(tile.T)
                counts_twice = is_inside and source is not target
                if counts_twice:
                    mirrored[source.clusters] += source.sum_by_cluster(tile)
                if source.span.start <= target.span.start:
                    _show(extremes, tile, source, target)
                if squares:
                    weighted = (source.weights / totals) @ np.square(tile, out=tile)
                    weighted *= target.weights / totals
                    share.squares += weighted.sum(axis=1) * (1 + counts_twice)
            share.pieces.append((target.clusters, slice(to_target.shape[1]), to_target))
            if is_inside and len(sources) > 1:
                share.pieces.append((slice(None), _shift(target.span, start), mirrored))
            return share

        def absorb(share: _Share) -> None:
            for clusters, span, values in share.pieces:
                sums[clusters, span] += values
            for result, total in zip(results, np.broadcast_to(share.squares, len(results))):
                result.squares += total

        run_in_threads(visit, blocks[::-1], absorb)  # the longest tasks first
        return sums

    if is_held:
        width = min(_HELD_COLUMNS, _PANEL_CELLS // offsets[-1] + 1)
        map_in_threads(sum_held, spans(len(weights), width))
        return results
    blocks_per_panel = max(1, _PANEL_CELLS // (offsets[-1] * pairs.tile_rows))
    for panel in (blocks[span] for span in spans(len(blocks), blocks_per_panel)):
        positions = np.concatenate([block.positions for block in panel])
        parts = np.split(sum_panel(panel), offsets[1:-1])
        for result, labeling in zip(results, labelings):
            _record(result, parts.pop(0), positions, labeling)
    return results


def scan_pairs(
    pairs: Pairs, labelings: Sequence[Labeling], weights: NDArray, extremes: Sequence[Extremes]
) -> None:
    """Show each pair once to `extremes`, where no sums are wanted."""
    blocks = sort_into_blocks(labelings, weights, pairs.tile_rows)

    def visit(first: int) -> None:
        target = blocks[first]
        ranking = pairs.ranking_to(target.positions)
        for source in blocks[first:]:
            stop_if_interrupted()
            _show(extremes, ranking(source.positions), source, target)

    map_in_threads(visit, range(len(blocks)))


def _show(extremes: Sequence[Extremes], tile: NDArray, source: Block, target: Block) -> None:
    if extremes:
        bounds = tile.min(), tile.max()
        for labeling, tracker in enumerate(extremes):
            tracker.inspect(tile, bounds, source, target, labeling)


def _shift(span: slice, start: int) -> slice:
    return slice(span.start - start, span.stop - start)


def _record(result: PairSums, sums: NDArray, positions: NDArray, labeling: Labeling) -> None:
    """Reduce a panel's (clusters, rows) sums to three numbers per row, overwriting them."""
    codes = labeling.codes[positions]
    clustered = np.flatnonzero(codes < labeling.n_clusters)
    own, rows = (codes[clustered], clustered), positions[clustered]
    result.own[rows] = sums[own]
    sums[own] = 0
    result.others[rows] = sums.sum(axis=0)[clustered]
    sums[own] = np.inf
    sums /= labeling.sizes[:, None]
    result.nearest_mean[rows] = sums.min(axis=0)[clustered]
