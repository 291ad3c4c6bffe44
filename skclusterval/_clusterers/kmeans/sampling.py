"""A weighted sample of the rows that keeps the inertia of any centres nearly unchanged."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import BLOCK_CELLS, cluster_sums, is_dense, spans, stack_rows, take_rows
from ..._data.rows import Rows
from ..._geometry.euclidean import Points, SquaredDistancesTo
from ..._threads import single_threaded_blas
from .assignment import working_dtype

_PILOT_SIZE = 2_048
_PIVOT_ROUNDS = 8
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Sampler:
    """Draws samples for up to `max_k` clusters, each in one pass over the rows.

    Half of a sample is drawn by weight alone. The other half is drawn by the squared distance
    from a few pivot rows, so a far group is well represented however small it is.
    """

    def __init__(self, rows: Rows, weights: Any, max_k: int, rng: np.random.Generator) -> None:
        self.rows, self.weights, self.max_k, self.rng = rows, weights, max_k, rng

    def sample(self, size: int) -> tuple[Any, NDArray]:
        """About `size` rows, or all if there are no more, and their weights."""
        rows, weights, dtype = self.rows, self.weights, working_dtype(self.rows)
        if len(rows) <= size:
            X = self._checked(rows.take(slice(None), dtype))
            return X, np.ones(len(rows)) if weights is None else np.asarray(weights)

        pivots, typical = self._pivots
        rate, shift = size / 2 / self._total_weight, self.rng.integers(2**64, dtype=np.uint64)
        visit = partial(_sample_block, SquaredDistancesTo(Points(pivots)), typical, rate, shift)
        positions = rows.positions().matrix[:, 0]
        blocks, weights, strata, *totals, checksum = rows.reduce(
            visit, weights, positions, min_rows=512, dtype=dtype
        )
        if not np.isfinite(checksum):
            rows.require_finite()
        X = stack_rows(blocks)
        blocks.clear()
        return _calibrate(X, np.concatenate(weights), np.concatenate(strata), pivots, *totals)

    @cached_property
    def _total_weight(self) -> float:
        return len(self.rows) if self.weights is None else float(self.weights.sum())

    @cached_property
    def _pivots(self) -> tuple[Any, float]:
        """Rows spread over a pilot sample, and its mean squared distance to the nearest."""
        pilot = self._checked(self.rows.take(self._pilot_positions()))
        per_round = min(self.max_k // _PIVOT_ROUNDS + 2, 8)
        chosen: list[NDArray] = []
        odds, nearest = np.ones(pilot.shape[0]), np.full(pilot.shape[0], np.inf)
        while len(chosen) < _PIVOT_ROUNDS and odds.any():
            chosen.append(np.unique(draw(odds, per_round, self.rng)))
            with single_threaded_blas():
                distances = SquaredDistancesTo(Points(take_rows(pilot, chosen[-1])))(Points(pilot))
            odds = nearest = np.minimum(nearest, distances.min(axis=1).clip(0))
        return take_rows(pilot, np.concatenate(chosen)), max(nearest.mean(), np.finfo(float).tiny)

    def _pilot_positions(self) -> NDArray:
        """Row numbers drawn by weight; a heavy row comes several times."""
        if self.weights is None:
            return np.sort(self.rng.integers(len(self.rows), size=_PILOT_SIZE))
        rate, shift = _PILOT_SIZE / self._total_weight, self.rng.integers(2**64, dtype=np.uint64)

        def visit(block: NDArray, weights: NDArray) -> list[Any]:
            counts = np.ceil(rate * weights - _lots(block[:, 0], shift)).clip(0)
            return [[block[:, 0].repeat(counts.astype(np.intp))]]

        return np.concatenate(self.rows.positions().reduce(visit, self.weights, dtype=np.int64)[0])

    def _checked(self, block: Any) -> Any:
        values = (block if is_dense(block) else block.data).ravel()
        if not np.isfinite(np.einsum("i,i", values, values)):
            self.rows.require_finite()
        return block


def draw(odds: NDArray, size: int, rng: np.random.Generator) -> NDArray:
    """Indices in proportion to `odds`, one from each of `size` equal slices of their sum."""
    cumulative = np.cumsum(odds, dtype=np.float64)
    targets = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
    return np.searchsorted(cumulative[:-1], targets)


@np.errstate(over="ignore", invalid="ignore")
def _sample_block(
    to_pivots: SquaredDistancesTo,
    typical: float,
    rate: float,
    shift: np.uint64,
    block: Any,
    weights: NDArray | None,
    positions: NDArray,
) -> list[Any]:
    """The rows drawn from a block, its totals around each pivot, and a sum that shows NaN."""
    precise = block.astype(np.float64, copy=False)
    n_rows, n_pivots = block.shape[0], len(to_pivots.targets)
    strata, nearest = np.empty(n_rows, np.intp), np.empty(n_rows)
    for strip in spans(n_rows, 2 * BLOCK_CELLS // n_pivots):
        distances = to_pivots(Points(precise[strip]))
        strata[strip] = distances.argmin(axis=1)
        nearest[strip] = distances[np.arange(len(distances)), strata[strip]]
    weights = np.ones(len(strata)) if weights is None else weights
    chance = np.minimum(rate * weights * (1 + nearest / typical), 1)
    kept = np.flatnonzero(_lots(positions, shift) < chance)
    # Rows that are sure to be drawn, such as outliers, stand for themselves alone.
    strata[chance == 1] = n_pivots
    return [
        [take_rows(block, kept)],
        [weights[kept] / chance[kept]],
        [strata[kept]],
        np.bincount(strata, weights, n_pivots + 1),
        _offset_sums(precise, weights, strata, to_pivots.targets.base),
        nearest.sum(),
    ]


def _lots(positions: NDArray, shift: np.uint64) -> NDArray:
    """A uniform number per row that does not depend on how rows are split into blocks."""
    return (positions.astype(np.uint64) * _GOLDEN_STEP + shift) * 2.0**-64


def _offset_sums(block: Any, weights: NDArray, strata: NDArray, pivots: Any) -> Any:
    """Per pivot, the weighted sum of its rows' offsets from it; 0 for sparse rows."""
    if not is_dense(block):
        return 0
    offsets = pivots.take(strata, axis=0, mode="clip")
    return cluster_sums(np.subtract(block, offsets, out=offsets), strata, weights, len(pivots))


def _calibrate(
    X: Any, weights: NDArray, strata: NDArray, pivots: Any, sizes: NDArray, offset_sums: Any
) -> tuple[Any, NDArray]:
    """Give the sampled rows around each pivot the weight and the mean of all rows around it.

    This removes most of the sampling error, and all of it for clusters that lie well apart.
    Sparse rows are only reweighted, since moving them would fill them in.
    """
    weights = weights * sizes[strata] / np.bincount(strata, weights)[strata]
    if is_dense(X):
        parts = spans(len(X), 4 * BLOCK_CELLS // X.shape[1] + 1)
        errors = offset_sums - sum(_offset_sums(X[p], weights[p], strata[p], pivots) for p in parts)
        errors[-1] = 0
        shifts = (errors / np.where(sizes > 0, sizes, 1)[:, None]).astype(X.dtype)
        for part in parts:
            X[part] += shifts.take(strata[part], axis=0)
    return X, weights
