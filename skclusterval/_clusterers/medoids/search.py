"""Medoids for many k: try starts on a few rows, then swap among a shortlist on many."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._geometry.pairs import Pairs
from .sample import Sample
from .swaps import Assignment, blocks_of, descend, grow

MAX_K = 1_000
_SAMPLE_ROWS = 20_000  # their loss decides
_ELIGIBLE_ROWS = 5_000  # of those, the ones that can become medoids
_PANEL_ROWS = 800  # they shortlist the eligible rows
_START_ROWS = 400  # fresh starts are fitted to these
_N_STARTS = 5
_SHORTLIST = 40  # replacements per medoid
_MIN_SHORTLIST = 8
_SMALL_K = 10  # those sizes suit up to this k; beyond it, rows grow and trials shrink in proportion
_NEGLIGIBLE_GAIN = 1e-3  # of a round of swaps, as a share of the loss
_LOSS = attrgetter("loss")


class Solution(NamedTuple):
    """Medoids, as members of the sample, and their loss on it."""

    loss: float
    medoids: NDArray


def choose_medoids(
    pairs: Pairs, positions: NDArray, weights: NDArray, ks: Sequence[int], seed: int
) -> dict[int, NDArray]:
    """For each of the rising `ks`, its medoids among the weighted rows at `positions`, in order."""
    rng = np.random.default_rng(seed)
    # With no more rows than k each is a medoid, and some are so twice.
    trivial = {k: np.resize(positions, k) for k in ks if k >= len(positions)}
    ks = [k for k in ks if k not in trivial]
    if not ks:
        return trivial
    sample = Sample(pairs, positions, weights, _SAMPLE_ROWS, rng)
    n_eligible = min(len(sample), _ELIGIBLE_ROWS)
    panel = sample.table(n_eligible, min(n_eligible, _more(_PANEL_ROWS, ks[-1])))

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
    sample: Sample, panel: NDArray, smaller: NDArray, k: int, rng: np.random.Generator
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


def _without_one(sample: Sample, medoids: NDArray) -> NDArray:
    """The medoids, less the one that is missed least."""
    assignment = Assignment(sample.lines(medoids), sample.weights(len(sample)))
    removal_losses = (assignment.second - assignment.nearest) @ assignment.membership
    return np.delete(medoids, removal_losses.argmin())


def _refine(sample: Sample, panel: NDArray, medoids: NDArray) -> Solution:
    """Let the panel shortlist replacements, and the whole sample choose, while that gains."""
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
