"""A weighted sample of the rows that keeps the inertia of any centres nearly unchanged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._geometry.blocks import cells_per_row, cluster_sums, is_dense, stack_rows, take_rows
from .._geometry.euclidean import Points, SquaredDistancesTo
from .._geometry.rows import Rows

_MIN_SIZE = 50_000
# Centres fitted on m rows lose between k / m and 7 k / m in relative inertia.
_ROWS_PER_CLUSTER = 5_000
_MIN_ROWS_PER_CLUSTER = 500
_MAX_CELLS = 2**26
_PILOT_SIZE = 2_048
_PIVOT_ROUNDS = 8
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


def sample_size(rows: Rows, max_k: int) -> int:
    """How many rows are enough to place `max_k` centres."""
    affordable = max(_MAX_CELLS // cells_per_row(rows.matrix), _MIN_ROWS_PER_CLUSTER * max_k)
    return max(_MIN_SIZE, min(_ROWS_PER_CLUSTER * max_k, affordable))


def sample_rows(
    rows: Rows, weights: Any, max_k: int, rng: np.random.Generator
) -> tuple[Any, NDArray]:
    """Float64 rows and their weights, in memory: all rows if they are few, else a sample.

    Half of the sample is drawn by weight alone. The other half is drawn by the squared distance
    from a few pivot rows, so a far group is well represented however small it is.
    """
    size = sample_size(rows, max_k)
    if len(rows) <= size:
        X = _checked(rows.take(slice(None)), rows)
        return X, np.ones(len(rows)) if weights is None else np.asarray(weights)

    total_weight = len(rows) if weights is None else float(weights.sum())
    pilot = _checked(rows.take(_pilot_positions(rows, weights, total_weight, rng)), rows)
    pivots, typical = _choose_pivots(pilot, max_k, rng)
    n_pivots, distances_to_pivots = pivots.shape[0], SquaredDistancesTo(Points(pivots))
    shift = rng.integers(2**64, dtype=np.uint64)

    @np.errstate(over="ignore", invalid="ignore")
    def visit(block: Any, weights: NDArray | None, positions: NDArray) -> list[Any]:
        distances = distances_to_pivots(Points(block))
        strata = distances.argmin(axis=1)
        nearest = distances[np.arange(len(strata)), strata]
        weights = np.ones(len(strata)) if weights is None else weights
        chance = np.minimum(weights * (size / 2 / total_weight) * (1 + nearest / typical), 1)
        kept = np.flatnonzero(_lots(positions, shift) < chance)
        # Rows that are sure to be drawn, such as outliers, stand for themselves alone.
        strata[chance == 1] = n_pivots
        return [
            [(take_rows(block, kept), weights[kept] / chance[kept], strata[kept])],
            np.bincount(strata, weights, n_pivots + 1),
            _offset_sums(block, weights, strata, pivots),
            nearest.sum(),
        ]

    positions = rows.positions().matrix[:, 0]
    pieces, *totals, checksum = rows.reduce(visit, weights, positions, min_rows=512)
    if not np.isfinite(checksum):
        rows.require_finite()
    blocks, sample_weights, strata = zip(*pieces)
    X = stack_rows(list(blocks))
    return _calibrate(X, np.concatenate(sample_weights), np.concatenate(strata), pivots, *totals)


def draw(odds: NDArray, size: int, rng: np.random.Generator) -> NDArray:
    """Indices in proportion to `odds`, one from each of `size` equal slices of their sum."""
    cumulative = np.cumsum(odds, dtype=np.float64)
    targets = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
    return np.searchsorted(cumulative[:-1], targets)


def _checked(block: Any, rows: Rows) -> Any:
    values = block if is_dense(block) else block.data
    if not np.isfinite(np.einsum("i,i", values.ravel(), values.ravel())):
        rows.require_finite()
    return block


def _lots(positions: NDArray, shift: np.uint64) -> NDArray:
    """A uniform number per row that does not depend on how rows are split into blocks."""
    return (positions.astype(np.uint64) * _GOLDEN_STEP + shift) * 2.0**-64


def _pilot_positions(
    rows: Rows, weights: Any, total_weight: float, rng: np.random.Generator
) -> NDArray:
    """Row numbers drawn by weight; a heavy row comes several times."""
    if weights is None:
        return np.sort(rng.integers(len(rows), size=_PILOT_SIZE))
    shift = rng.integers(2**64, dtype=np.uint64)

    def visit(block: NDArray, weights: NDArray) -> list[Any]:
        positions = block[:, 0]
        expected = weights * (_PILOT_SIZE / total_weight)
        return [[positions.repeat(np.ceil(expected - _lots(positions, shift)).clip(0).astype(int))]]

    return np.concatenate(rows.positions().reduce(visit, weights, dtype=np.int64)[0])


def _choose_pivots(pilot: Any, max_k: int, rng: np.random.Generator) -> tuple[Any, float]:
    """Rows spread over the pilot sample, and the mean squared distance to the nearest of them."""
    per_round = min(max_k // _PIVOT_ROUNDS + 2, 8)
    chosen: list[NDArray] = []
    nearest = np.full(pilot.shape[0], np.inf)
    odds = np.ones(pilot.shape[0])
    while len(chosen) < _PIVOT_ROUNDS and odds.any():
        chosen.append(np.unique(draw(odds, per_round, rng)))
        distances = SquaredDistancesTo(Points(take_rows(pilot, chosen[-1])))(Points(pilot))
        odds = nearest = np.minimum(nearest, distances.min(axis=1).clip(0))
    return take_rows(pilot, np.concatenate(chosen)), max(nearest.mean(), np.finfo(float).tiny)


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
        errors = offset_sums - _offset_sums(X, weights, strata, pivots)
        errors[-1] = 0
        X += (errors / np.where(sizes > 0, sizes, 1)[:, None]).take(strata, axis=0)
    return X, weights
