"""Medoids for many k. Starts are fitted to a few rows, then improved by swaps on a large sample."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._geometry.copies import priority_sample
from ..._geometry.pairs import Pairs
from ..._threads import map_in_threads
from .swaps import Assignment, blocks_of, descend, grow

_N_PIVOTS = 8
MAX_K = 1_000
_SAMPLE_ROWS = 20_000  # the sample on which solutions are compared
_CALLABLE_SAMPLE_ROWS = 2_000  # the same for a callable metric, where each distance is a slow call
_ELIGIBLE_ROWS = 5_000  # the sampled rows that can become medoids
_PANEL_ROWS = 800  # the rows on which the eligible ones are ranked for a shortlist
_START_ROWS = 400  # fresh starts are fitted to these
_N_STARTS = 5
_SHORTLIST = 20  # replacements per medoid
_MIN_SHORTLIST = 8
_SMALL_K = 10  # for a larger k, the row counts grow and the trials shrink in proportion
_NEGLIGIBLE_GAIN = 1e-3  # of a round of swaps, as a share of the loss
_LOSS = attrgetter("loss")


class _RankedRows:
    """Rows in a random order in which the first m, for any m, are a weighted sample of all.

    Far rows tend to come early, with less weight, so that a small, far cluster is not missed.
    """

    def __init__(
        self,
        pairs: Pairs,
        positions: NDArray,
        weights: NDArray,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        shares = weights / weights.sum()
        to_pivots = pairs.to(np.unique(rng.choice(positions, _N_PIVOTS, p=shares)))
        strips = pairs.strips(len(positions), _N_PIVOTS)
        remoteness = np.concatenate(
            map_in_threads(lambda strip: to_pivots(positions[strip]).mean(axis=1), strips)
        )
        self._unit = float(shares @ remoteness) or 1.0  # keeps distances within float32's range
        importance = shares * (1 + remoteness / self._unit)
        order, self._thresholds = priority_sample(importance, size, rng.random(len(importance)))
        self.order, self._positions, self._pairs = order, positions[order], pairs
        self._shares, self._importance = shares[order], importance[order]
        self._lines: dict[int, NDArray] = {}

    def __len__(self) -> int:
        return len(self._positions)

    def weights(self, size: int) -> NDArray:
        """The weights with which the first `size` rows stand in for all."""
        inclusion = np.maximum(1, self._thresholds[size] / self._importance[:size])
        return (self._shares[:size] * inclusion).astype(np.float32)

    def table(self, members: NDArray, n_rows: int) -> NDArray:
        """Distances to the first `n_rows`, in float32 and in units of a typical one.

        Gower's distance skips missing cells, which would bring a row with many gaps near to all
        others and make it every cluster's medoid. So a member's gaps count as a typical distance.
        """
        pairs, sources = self._pairs, self._positions[members]
        table = np.empty((len(sources), n_rows), np.float32)
        to_rows = pairs.to(self._positions[:n_rows])

        def fill(strip: slice) -> None:
            np.divide(to_rows(sources[strip]), self._unit, out=table[strip], casting="same_kind")

        map_in_threads(fill, pairs.strips(len(sources), n_rows))
        if pairs.rows.metric.name == "gower":
            gaps = np.isnan(pairs.rows.matrix[sources]).mean(axis=1, dtype=np.float32)
            table += gaps[:, None] * (1 - table)
        return table

    def lines(self, members: NDArray) -> NDArray:
        """The distances from some distinct rows to the whole sample. Each is measured once."""
        if new := [member for member in members if member not in self._lines]:
            self._lines.update(zip(new, self.table(np.array(new), len(self))))
        return np.array([self._lines[member] for member in members])


class Solution(NamedTuple):
    """Medoids, as members of the sample, and their loss on it."""

    loss: float
    medoids: NDArray


def choose_medoids(
    pairs: Pairs, positions: NDArray, weights: NDArray, ks: Sequence[int], seed: int
) -> dict[int, NDArray]:
    """For each of the sorted `ks`, the medoids among the weighted rows at `positions`."""
    rng = np.random.default_rng(seed)
    # With at most k rows, each is a medoid, and some are repeated.
    trivial = {k: np.resize(positions, k) for k in ks if k >= len(positions)}
    ks = [k for k in ks if k not in trivial]
    if not ks:
        return trivial
    size = _CALLABLE_SAMPLE_ROWS if callable(pairs.name) else _SAMPLE_ROWS
    sample = _RankedRows(pairs, positions, weights, max(size, 2 * ks[-1]), rng)
    n_eligible = min(len(sample), _ELIGIBLE_ROWS)
    panel = sample.table(np.arange(n_eligible), min(n_eligible, _more(_PANEL_ROWS, ks[-1])))

    best: dict[int, Solution] = {}
    smaller = np.empty(0, np.intp)
    for k in ks:
        tried = [_refine(sample, panel, start) for start in _starts(sample, panel, smaller, k, rng)]
        best[k] = min(tried, key=_LOSS)
        smaller = best[k].medoids
    for k in reversed(ks):
        if k + 1 in best:
            start = _without_one(sample, best[k + 1].medoids)
            best[k] = min(best[k], _refine(sample, panel, start), key=_LOSS)
    return trivial | {k: positions[np.sort(sample.order[best[k].medoids])] for k in ks}


def _starts(
    sample: _RankedRows, panel: NDArray, smaller: NDArray, k: int, rng: np.random.Generator
) -> list[NDArray]:
    """A smaller k's medoids with some added, and the best of a few fresh starts."""
    size = min(panel.shape[1], _more(_START_ROWS, k))
    weights, all_weights = sample.weights(size), sample.weights(len(sample))
    members = np.union1d(np.arange(size), smaller)
    table, nothing = panel[members, :size], smaller[:0]
    grown = members[grow(table, weights, members.searchsorted(smaller), k, rng)]
    fresh = [
        members[descend(table, weights, grow(table, weights, nothing, k, rng))[0]]
        for _ in range(_fewer(_N_STARTS, k))
    ]
    return [grown, min(fresh, key=lambda start: sample.lines(start).min(axis=0) @ all_weights)]


def _more(n_rows: int, k: int) -> int:
    return n_rows * max(k, _SMALL_K) // _SMALL_K


def _fewer(effort: int, k: int) -> int:
    """Less effort for a large k, where one misplaced medoid is a small part of the loss."""
    return math.ceil(effort * min(1, _SMALL_K / k))


def _without_one(sample: _RankedRows, medoids: NDArray) -> NDArray:
    """The medoids without the one whose removal raises the loss least."""
    assignment = Assignment(sample.lines(medoids), sample.weights(len(sample)))
    removal_losses = (assignment.second - assignment.nearest) @ assignment.membership
    return np.delete(medoids, removal_losses.argmin())


def _refine(sample: _RankedRows, panel: NDArray, medoids: NDArray) -> Solution:
    """Shortlist swaps on the panel and judge them on the whole sample, until the gain is small."""
    panel = panel[:, : _more(_PANEL_ROWS, len(medoids))]
    weights, panel_weights = sample.weights(len(sample)), sample.weights(panel.shape[1])
    loss, length = np.inf, min(max(_fewer(_SHORTLIST, len(medoids)), _MIN_SHORTLIST), len(panel))
    while True:
        assignment = Assignment(panel[medoids], panel_weights)
        losses = np.vstack([assignment.swap_losses(panel[block]) for block in blocks_of(panel)])
        shortlist = np.union1d(np.argpartition(losses, length - 1, axis=0)[:length], medoids)
        before = loss
        found, loss = descend(sample.lines(shortlist), weights, shortlist.searchsorted(medoids))
        medoids = shortlist[found]
        if loss >= before * (1 - _NEGLIGIBLE_GAIN):
            return Solution(loss, medoids)
