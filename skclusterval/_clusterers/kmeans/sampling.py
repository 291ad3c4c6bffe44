"""Weighted samples of the rows that keep the inertia of any centres nearly unchanged.

Half of a sample is drawn by weight alone. The other half is drawn by the squared distance from a
few pivot rows, so a far group is well represented however small it is. That takes two reads: one
for a pilot sample, which gives the pivots, and one for samples of two sizes. The rows nearest to
one pivot are a stratum.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.blocks import (
    BLOCK_CELLS,
    cluster_sums,
    divide_rows,
    is_dense,
    spans,
    squared_norms,
    stack_rows,
    take_rows,
    to_dense,
)
from ..._data.dataset import Dataset
from ..._data.types import RowBlock
from .assignment import working_dtype
from .lloyd import nearest, spread_seeds
from .sample import Sample

_PIVOTS = 16, 64  # the fewest and the most
_ROUNDING = 1e-13  # of a squared distance, as a share of the row's squared norm
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


def read_rows(data: Dataset, positions: NDArray) -> tuple[RowBlock, NDArray]:
    """Some rows and their weights, from one read."""
    part = data.subset(positions)
    weights = np.ones(len(part)) if part.weights is None else part.weights
    return part.rows.checked().take(slice(None), working_dtype(part.rows)), weights


def draw_samples(
    data: Dataset, size: int, max_growth: float, max_k: int, rng: Generator
) -> Callable[[float], tuple[RowBlock, NDArray]]:
    """Read the rows twice. The result gives about `growth * size` of them, with weights."""
    rows = data.rows
    pilot, pilot_weights = read_rows(data.pilot, np.arange(len(data.pilot)))
    pivots = _choose_pivots(pilot, pilot_weights, np.clip(2 * max_k, *_PIVOTS), rng)
    origin = np.median(pivots, axis=0).astype(np.float64) if is_dense(pivots) else None
    locate = partial(_locate, pivots if origin is None else pivots - origin, origin)
    estimates = np.array([pilot_weights.sum(), pilot_weights @ locate(pilot)[2]])
    total_weight, inertia = np.maximum(estimates * len(rows) / len(data.pilot), 1e-300)
    shift, n_pivots = rng.integers(2**64, dtype=np.uint64), pivots.shape[0]

    def visit(block: RowBlock, weights: NDArray | None, numbers: NDArray) -> list[Any]:
        # As a decorator, this would keep Dask from pickling the function.
        with np.errstate(over="ignore", invalid="ignore"):
            return draw(block, weights, numbers)

    def draw(block: RowBlock, weights: NDArray | None, numbers: NDArray) -> list[Any]:
        moved, strata, distances = locate(block)
        weights = np.ones(len(strata)) if weights is None else weights
        chances = (distances / inertia + 1 / total_weight) * weights * (size / 2)
        # Uniform random numbers that do not depend on how the rows are split into blocks.
        uniform = (numbers.astype(np.uint64) * _GOLDEN_STEP + shift) * 2.0**-64
        kept = np.flatnonzero(uniform < max_growth * chances)
        strata[chances >= 1] = n_pivots  # outliers, sure to be drawn, stand for themselves
        return [
            [take_rows(block, kept)],
            [(weights[kept], chances[kept], uniform[kept], strata[kept])],
            np.bincount(strata, weights, n_pivots + 1),
            0 if origin is None else cluster_sums(moved, strata, weights, n_pivots),
            distances.sum(),  # shows NaN and infinity
        ]

    blocks, columns, totals, sums, checksum = rows.reduce(
        visit,
        data.weights,
        rows.positions().matrix[:, 0],
        min_rows=512,
        n_visits=8,
        dtype=working_dtype(rows),
    )
    if not np.isfinite(checksum):
        rows.require_finite()
    drawn = stack_rows(blocks)
    drawn_weights, chances, uniform, drawn_strata = map(np.concatenate, zip(*columns))

    def sample(growth: float) -> tuple[RowBlock, NDArray]:
        # Giving each stratum the weight and the mean of all its rows removes most of the sampling
        # error, and all of it for clusters that lie well apart.
        kept = np.flatnonzero(uniform < growth * chances)
        X, strata = take_rows(drawn, kept), drawn_strata[kept]
        weights = drawn_weights[kept] / np.minimum(growth * chances[kept], 1)
        # A far row that became a pivot is at distance 0, and so unlikely to be drawn.
        missed = np.setdiff1d(np.flatnonzero(totals[:n_pivots]), strata)
        if len(missed):
            X = stack_rows([X, take_rows(pivots, missed).astype(X.dtype)])
            strata, weights = np.append(strata, missed), np.append(weights, totals[missed])
        weights *= totals[strata] / np.bincount(strata, weights)[strata]
        if origin is not None:  # moving sparse rows would fill them in
            parts = spans(len(X), 4 * BLOCK_CELLS // X.shape[1] + 1)
            found = sum(cluster_sums(X[p] - origin, strata[p], weights[p], n_pivots) for p in parts)
            shifts = divide_rows(sums - found, totals).astype(X.dtype)
            shifts[n_pivots] = 0
            for part in parts:
                X[part] += shifts.take(strata[part], axis=0)
        return X, weights

    return sample


def _choose_pivots(X: RowBlock, weights: NDArray, count: int, rng: Generator) -> RowBlock:
    if not weights.any():  # then the rows with weight are so few that all will be drawn
        return X[:1] * 0
    pilot = Sample.of(X, weights, np.float64)
    return pilot.restore(to_dense(pilot.X[spread_seeds(pilot, count, rng)[0]]))


@np.errstate(over="ignore", invalid="ignore")
def _locate(
    pivots: RowBlock, origin: NDArray | None, block: RowBlock
) -> tuple[RowBlock, NDArray, NDArray]:
    """The rows as seen from the origin, each one's nearest pivot and its squared distance."""
    moved = block.astype(np.float64) if origin is None else block - origin
    strata, distances = nearest(moved, pivots)
    distances += squared_norms(moved) * (1 - _ROUNDING)
    return moved, strata, np.maximum(distances, 0, out=distances)
