"""Weighted samples of the rows that keep the inertia of any centres nearly unchanged.

Half of a sample is drawn by weight alone. The other half is drawn by the squared distance from a
few pivot rows, so a far group is well represented however small it is. That takes two reads: one
for a pilot sample, which gives the pivots, and one for samples of two sizes.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import (
    BLOCK_CELLS,
    cluster_sums,
    is_dense,
    spans,
    squared_norms,
    stack_rows,
    sum_of_squares,
    take_rows,
    to_dense,
)
from ..._data.rows import Rows
from ..._data.types import RowBlock, Weights
from .assignment import working_dtype
from .lloyd import nearest, spread_seeds
from .sample import Sample

_PILOT_SIZE = 2_048
_MIN_PIVOTS, _MAX_PIVOTS = 16, 64
_ROUNDING = 1e-13  # of a squared distance, as a share of the row's squared norm
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


def read_rows(rows: Rows, weights: Weights, positions: NDArray) -> tuple[RowBlock, NDArray, float]:
    """From one read: the rows at rising positions, their weights, and the weight of all rows."""

    def pick(block: RowBlock, weights: NDArray, numbers: NDArray) -> list[Any]:
        start, stop = np.searchsorted(positions, [numbers[0], numbers[-1] + 1])
        inside = positions[start:stop] - numbers[0]
        return [[take_rows(block, inside)], [weights[inside]], weights.sum()]

    dtype = working_dtype(rows)
    if weights is None:
        X, picked, total = rows.take(positions, dtype), np.ones(len(positions)), len(rows)
    else:
        blocks, parts, total = rows.reduce(
            pick, weights, rows.positions().matrix[:, 0], dtype=dtype
        )
        X, picked = stack_rows(blocks), np.concatenate(parts)
    if not np.isfinite(sum_of_squares(X)):
        rows.require_finite()
    return X, picked, total


@dataclass(frozen=True, eq=False)
class DrawnRows:
    """The rows of a sample and of a larger one. A stratum is the rows around one pivot."""

    X: RowBlock
    weights: NDArray
    chances: NDArray  # of being in the smaller sample
    thresholds: NDArray  # a row is in a sample if its chance is above this
    strata: NDArray
    stratum_weights: NDArray  # of all rows, drawn or not
    stratum_sums: NDArray  # the same, measured from `origin`
    origin: NDArray | None

    @classmethod
    def of(
        cls,
        rows: Rows,
        weights: Weights,
        size: int,
        growth: float,
        max_k: int,
        rng: np.random.Generator,
    ) -> "DrawnRows":
        """Draw enough for a sample of about `size` rows, and for one `growth` times as large."""
        positions = np.sort(rng.choice(len(rows), _PILOT_SIZE, replace=False))
        X, pilot_weights, total_weight = read_rows(rows, weights, positions)
        pivots = (
            X[:1] * 0.0
        )  # if the pilot missed all rows with weight, they are few enough to take
        if pilot_weights.any():
            pilot = Sample.of(X, pilot_weights, np.float64)
            n_pivots = int(np.clip(2 * max_k, _MIN_PIVOTS, _MAX_PIVOTS))
            pivots = pilot.restore(to_dense(pilot.X[spread_seeds(pilot, n_pivots, rng)[0]]))
        origin = np.median(pivots, axis=0).astype(np.float64) if is_dense(pivots) else None
        locate = partial(_locate, pivots if origin is None else pivots - origin, origin)
        inertia = pilot_weights @ locate(X)[2] * len(rows) / _PILOT_SIZE
        shift, n_strata = rng.integers(2**64, dtype=np.uint64), pivots.shape[0]

        @np.errstate(over="ignore", invalid="ignore")
        def visit(block: RowBlock, weights: NDArray | None, numbers: NDArray) -> list[Any]:
            moved, strata, distances = locate(block)
            weights = np.ones(len(strata)) if weights is None else weights
            chances = (distances / max(inertia, 1e-300) + 1 / total_weight) * weights * (size / 2)
            # These are uniform, and do not depend on how the rows are split into blocks.
            thresholds = (numbers.astype(np.uint64) * _GOLDEN_STEP + shift) * 2.0**-64
            kept = np.flatnonzero(thresholds < growth * chances)
            strata[chances >= 1] = n_strata  # outliers, sure to be drawn, stand for themselves
            return [
                [take_rows(block, kept)],
                [(weights[kept], chances[kept], thresholds[kept], strata[kept])],
                np.bincount(strata, weights, n_strata + 1),
                0 if origin is None else cluster_sums(moved, strata, weights, n_strata),
                distances.sum(),  # shows NaN and infinity
            ]

        blocks, columns, stratum_weights, stratum_sums, squares = rows.reduce(
            visit, weights, rows.positions().matrix[:, 0], min_rows=512, dtype=working_dtype(rows)
        )
        if not np.isfinite(squares):
            rows.require_finite()
        weights, chances, thresholds, strata = map(np.concatenate, zip(*columns))
        X = stack_rows(blocks)
        return cls(X, weights, chances, thresholds, strata, stratum_weights, stratum_sums, origin)

    def sample(self, growth: float = 1) -> tuple[RowBlock, NDArray]:
        """Rows and weights, corrected so that each stratum has the weight and mean of all its rows.

        That removes most of the sampling error, and all of it for clusters that lie well apart.
        Sparse rows are only reweighted, since moving them would fill them in.
        """
        kept = np.flatnonzero(self.thresholds < growth * self.chances)
        X, strata, totals = take_rows(self.X, kept), self.strata[kept], self.stratum_weights
        weights = self.weights[kept] / np.minimum(growth * self.chances[kept], 1)
        weights *= totals[strata] / np.bincount(strata, weights)[strata]
        if self.origin is not None:
            parts = spans(len(X), 4 * BLOCK_CELLS // X.shape[1] + 1)
            errors = self.stratum_sums - sum(
                cluster_sums(X[p] - self.origin, strata[p], weights[p], len(totals) - 1)
                for p in parts
            )
            errors[-1] = 0
            shifts = (errors / np.where(totals > 0, totals, 1)[:, None]).astype(X.dtype)
            for part in parts:
                X[part] += shifts.take(strata[part], axis=0)
        return X, weights


@np.errstate(over="ignore", invalid="ignore")
def _locate(
    pivots: RowBlock, origin: NDArray | None, block: RowBlock
) -> tuple[RowBlock, NDArray, NDArray]:
    """The rows as seen from the origin, each one's nearest pivot and its squared distance."""
    moved = block.astype(np.float64) if origin is None else block - origin
    strata, distances = nearest(moved, pivots)
    distances += squared_norms(moved) * (1 - _ROUNDING)
    return moved, strata, np.maximum(distances, 0, out=distances)
