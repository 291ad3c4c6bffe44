"""The directions in which rows spread most, to draw them on a line or a plane."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, eigsh

from .._data.blocks import column_scatter, is_dense, to_dense
from .._data.types import RowBlock
from .euclidean import Points

_MAX_COVARIANCE_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class Projection:
    """Principal axes through the mean, which is `anchor + shift`."""

    anchor: RowBlock  # one of the rows, so that a large offset costs no digits; None if sparse
    shift: NDArray
    axes: NDArray  # (columns, axes)
    shares: NDArray  # of the variance, per axis

    def __call__(self, points: Points) -> NDArray:
        moved = points.rounded() if self.anchor is None else points - Points(self.anchor)
        return moved @ self.axes - self.shift @ self.axes


def find_projection(block: RowBlock, weights: NDArray, n_axes: int) -> Projection:
    """The first principal axes of weighted rows. Wide sparse rows stay sparse."""
    is_narrow = block.shape[1] <= _MAX_COVARIANCE_COLUMNS
    block = to_dense(block) if is_narrow else block
    anchor = block[[weights.argmax()]] if is_dense(block) else None
    moved = block if anchor is None else block - anchor
    shift = weights @ moved / weights.sum()
    total = column_scatter(moved, weights).sum()
    if not total > 0:
        return Projection(anchor, shift, np.eye(len(shift), n_axes), np.zeros(n_axes))

    if is_narrow:
        centred = moved - shift
        scatters, axes = np.linalg.eigh((centred.T * weights) @ centred)
    else:
        scatters, axes = _leading_axes(moved, shift, weights, n_axes)
    order = np.argsort(-scatters)[:n_axes]
    axes = axes[:, order]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(n_axes)])  # solvers differ in sign
    return Projection(anchor, shift, axes, np.maximum(scatters[order], 0) / total)


def _leading_axes(
    block: RowBlock, mean: NDArray, weights: NDArray, n_axes: int
) -> tuple[NDArray, NDArray]:
    def times_scatter_matrix(vector: NDArray) -> NDArray:
        along = weights * (block @ vector.ravel() - mean @ vector.ravel())
        return along @ block - along.sum() * mean

    n_columns = block.shape[1]
    matrix = LinearOperator((n_columns, n_columns), times_scatter_matrix, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=n_columns)
    return eigsh(matrix, n_axes, v0=start, tol=1e-6)
