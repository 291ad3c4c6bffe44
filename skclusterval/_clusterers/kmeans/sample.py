"""A weighted sample to fit centres on. Any centres have about the same inertia on it as on X.

Half of a sample is drawn by weight alone. The other half is drawn by the squared distance from a
few pivot rows, so a far group is well represented however small it is. The rows nearest to one
pivot are a stratum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

from ..._data.blocks import (
    BLOCK_CELLS,
    cluster_sums,
    divide_rows,
    spans,
    squared_norms,
    stack_rows,
    take_rows,
)
from ..._data.dataset import PILOT_ROWS, Dataset
from ..._data.rows import Rows
from ..._data.types import RowBlock
from ..._geometry.assignment import kmeans_can_tell_apart, nearest, working_dtype
from ..._geometry.coordinates import LocalCoordinates, localize, median_row
from ..._geometry.copies import find_copies
from .lloyd import WeightedRows, spread_seeds

_N_PIVOTS, _ROWS_FOR_PIVOTS = 16, 2_048
_FLOAT32_RESOLUTION = 2e-4  # the least inertia that float32 can rank, relative to squared norms
_ROUNDING = 32  # the error of a squared distance, in machine epsilons of the row's squared norm
_OVERFLOWED = 1e300  # stands for a squared distance that is infinite or NaN
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


@dataclass(frozen=True, eq=False)
class TrainingRows(WeightedRows):
    """Distinct rows in local coordinates.

    Their order depends only on their values, so reordering the input, or trading repeated rows
    for integer weights, gives the same rows.
    """

    coordinates: LocalCoordinates

    @classmethod
    def of(cls, X: RowBlock, weights: NDArray, dtype: DTypeLike) -> TrainingRows:
        """A prepared copy of the rows of positive weight."""
        present = np.flatnonzero(weights)
        originals, copy_of = find_copies(Rows(X), present)
        X, weights = take_rows(X, originals), np.bincount(copy_of, weights[present])
        X, coordinates = localize(X.astype(np.result_type(X.dtype, dtype), copy=False))
        return cls(X, weights / weights.sum(), dtype, coordinates)


def prepare(X: RowBlock, weights: NDArray, max_k: int, rng: Generator) -> TrainingRows:
    """The rows in float32, which is twice as fast, unless that would blur their clusters."""
    rows = TrainingRows.of(X, weights, np.float32)
    step = len(rows) // max(_ROWS_FOR_PIVOTS, 16 * max_k) + 1
    some = WeightedRows(rows.rounded[::step], rows.weights[::step] * step, np.float32)
    inertia = spread_seeds(some, max_k, rng)[2].sum()
    resolution = min(
        inertia / max(rows.weights @ rows.squared_norms, 1e-30),
        rows.weights.min() / rows.weights.max(),
    )
    return rows if resolution > _FLOAT32_RESOLUTION else TrainingRows.of(X, weights, np.float64)


def read_rows(data: Dataset) -> tuple[RowBlock, NDArray]:
    """All rows and their weights, from one read at most."""
    data = data.pilot if len(data) <= PILOT_ROWS else data.subset(np.arange(len(data)))
    return data.rows.checked().take(slice(None), working_dtype(data.rows)), data.all_weights


def draw_samples(
    data: Dataset, size: int, max_growth: float, rng: Generator
) -> Callable[[float], tuple[RowBlock, NDArray]]:
    """Read the data once. Return a function that gives about `growth * size` weighted rows."""
    rows, (pilot, pilot_weights) = data.rows, read_rows(data.pilot)
    some = slice(None, None, len(pilot_weights) // _ROWS_FOR_PIVOTS)
    pivots = _choose_pivots(pilot[some], pilot_weights[some], rng)
    n_pivots, origin = pivots.shape[0], median_row(pivots)
    around = pivots if origin is None else pivots - origin
    dtype = pilot.dtype if kmeans_can_tell_apart(around, pilot.dtype) else np.dtype(np.float64)
    locate = partial(_locate, around, origin, dtype)
    estimates = np.array([pilot_weights.sum(), pilot_weights @ locate(pilot)[2]])
    total_weight, inertia = np.maximum(estimates * len(rows) / len(pilot_weights), 1e-300)
    shift = rng.integers(2**64, dtype=np.uint64)

    def visit(block: RowBlock, weights: NDArray | None, numbers: NDArray) -> list[Any]:
        # As a decorator, this would keep Dask from pickling the function.
        with np.errstate(over="ignore", invalid="ignore"):
            moved, strata, distances = locate(block)
            weights = np.ones(len(strata)) if weights is None else weights
            chances = (distances / inertia + 1 / total_weight) * weights * (size / 2)
            # Uniform random numbers that do not depend on how the rows are split into blocks.
            uniform = (numbers.astype(np.uint64) * _GOLDEN_STEP + shift) * 2.0**-64
            kept = np.flatnonzero(uniform < max_growth * chances)
            strata[chances >= 1] = n_pivots  # outliers, sure to be drawn, stand for themselves
            sums = np.zeros(1)
            if origin is not None:
                sums = sums + cluster_sums(moved, strata, weights.astype(dtype), n_pivots)
        drawn = weights[kept], chances[kept], uniform[kept], strata[kept]
        totals = np.bincount(strata, weights, n_pivots + 1)
        return [[take_rows(block, kept)], [drawn], totals, sums, distances.max()]

    numbers = rows.positions().matrix[:, 0]
    blocks, columns, totals, sums, largest = rows.reduce(
        visit, data.weights, numbers, min_rows=512, n_visits=8, dtype=pilot.dtype
    )
    if largest >= _OVERFLOWED:
        rows.require_finite()
    drawn_weights, chances, uniform, drawn_strata = map(np.concatenate, zip(*columns))

    def sample(growth: float) -> tuple[RowBlock, NDArray]:
        # Giving each stratum the weight and the mean of all its rows removes most of the sampling
        # error, and all of it for clusters that lie well apart.
        kept = np.flatnonzero(uniform < growth * chances)
        masks = [u < growth * c for _, c, u, _ in columns]
        X = stack_rows([block if m.all() else block[m] for block, m in zip(blocks, masks)])
        strata = drawn_strata[kept]
        weights = drawn_weights[kept] / np.minimum(growth * chances[kept], 1)
        # A far row that became a pivot is at distance 0, and so unlikely to be drawn.
        missed = np.setdiff1d(np.flatnonzero(totals[:n_pivots]), strata)
        if len(missed):
            X = stack_rows([X, take_rows(pivots, missed).astype(X.dtype)])
            strata, weights = np.append(strata, missed), np.append(weights, totals[missed])
        weights *= totals[strata] / np.bincount(strata, weights)[strata]
        if origin is not None:
            parts = spans(len(X), 4 * BLOCK_CELLS // X.shape[1] + 1)
            found = sum(cluster_sums(X[p] - origin, strata[p], weights[p], n_pivots) for p in parts)
            shifts = divide_rows(sums - found, totals).astype(X.dtype)
            shifts[n_pivots] = 0
            for part in parts:
                X[part] += shifts.take(strata[part], axis=0)
        return X, weights

    return sample


def _choose_pivots(X: RowBlock, weights: NDArray, rng: Generator) -> RowBlock:
    if not weights.any():  # then the rows with weight are so few that all will be drawn
        return X[:1] * 0
    pilot = TrainingRows.of(X, weights, np.float64)
    return pilot.coordinates.restore(pilot.X[spread_seeds(pilot, _N_PIVOTS, rng)[0]])


@np.errstate(over="ignore", invalid="ignore")
def _locate(
    pivots: RowBlock, origin: NDArray | None, dtype: np.dtype, block: RowBlock
) -> tuple[RowBlock, NDArray, NDArray]:
    """The rows minus the origin, each row's nearest pivot, and its squared distance from it."""
    moved = block.astype(dtype) if origin is None else block - origin.astype(dtype)
    strata, least = nearest(moved, pivots)
    distances = least + squared_norms(moved) * (1 - _ROUNDING * np.finfo(dtype).eps)
    return moved, strata, np.fmin(distances.clip(0), _OVERFLOWED, dtype=np.float64)
