"""Principal axes: the directions in which rows spread most."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, qr

from .._data.blocks import column_scatter, is_dense, to_dense
from .._data.types import RowBlock
from .euclidean import Points

_NEGLIGIBLE_VARIANCE = 1e-12  # relative to the largest; the rest is rounding
_COLUMNS_PER_ITERATION = 150  # the covariance of this many columns costs as much as one iteration
_MAX_EXACT_COLUMNS = 1_050  # exact axes take cubic time
_SPARE_AXES = 10  # iterated along with those that are wanted, which then converge sooner


class Axes(TypedDict):
    """A linear map, as plain data."""

    mean: NDArray
    directions: NDArray  # one column per axis
    shares: NDArray  # of the variance, per axis
    columns: NotRequired[NDArray]  # for sparse rows: the only columns that the map reads


def principal_axes(
    block: RowBlock, count: int, weights: NDArray | None = None, n_iterations: int = 7
) -> Axes:
    """At most `count` axes, each with some variance. Wide sparse rows stay sparse.

    The axes are exact where that is no slower than iterating, and otherwise approximate.
    """
    weights = np.ones(block.shape[0]) if weights is None else weights
    weights = weights / weights.sum()
    columns = None if is_dense(block) else np.unique(block.indices)
    block = block if columns is None else block[:, columns]
    n_exact = min(_COLUMNS_PER_ITERATION * n_iterations, _MAX_EXACT_COLUMNS)
    is_narrow = block.shape[1] <= max(n_exact, count)
    block = to_dense(block) if is_narrow else block
    anchor = 0.0
    if is_dense(block):  # measured from one of the rows, a large offset costs no digits
        anchor = block[weights.argmax()]
        block = block - anchor
    mean = weights @ block

    if is_narrow:
        scaled = (block - mean) * np.sqrt(weights)[:, None]
        variances, directions = np.linalg.eigh(scaled.T @ scaled)
        total = variances.sum()
    else:
        variances, directions = _iterate(block, mean, weights, count, n_iterations)
        total = column_scatter(block, weights).sum()
    kept = np.flatnonzero(variances > _NEGLIGIBLE_VARIANCE * variances.max(initial=0))[::-1][:count]
    directions = np.ascontiguousarray(directions[:, kept])
    if len(kept):  # solvers differ in sign
        directions *= np.sign(directions[abs(directions).argmax(axis=0), range(len(kept))])
    axes = Axes(mean=anchor + mean, directions=directions, shares=variances[kept] / total)
    if columns is not None:
        axes["columns"] = columns
    return axes


def _iterate(
    block: RowBlock, mean: NDArray, weights: NDArray, count: int, n_iterations: int
) -> tuple[NDArray, NDArray]:
    """The leading variances and directions by subspace iteration, smallest first."""
    basis = np.random.default_rng(0).normal(size=(len(mean), count + _SPARE_AXES))
    basis = basis.astype(mean.dtype, copy=False)
    for _ in range(n_iterations):
        along = (block @ basis - mean @ basis) * weights[:, None]
        basis = qr(block.T @ along, mode="economic", check_finite=False)[0]
    along = block @ basis - mean @ basis
    variances, rotation = eigh((along.T * weights) @ along)
    return variances, basis @ rotation


def project(block: RowBlock, axes: Axes) -> NDArray:
    """The coordinates of rows along the axes."""
    if "columns" in axes:
        block = block[:, axes["columns"]]
    if is_dense(block):
        return (block - axes["mean"]) @ axes["directions"]
    return block @ axes["directions"] - axes["mean"] @ axes["directions"]


def project_back(points: NDArray, axes: Axes, n_columns: int) -> NDArray:
    """The inverse of `project`: points on the axes, in the original columns."""
    block = np.zeros((len(points), n_columns))
    block[:, axes.get("columns", slice(None))] = axes["mean"] + points @ axes["directions"].T
    return block


def gaussian_distortion(variances: NDArray) -> tuple[NDArray, NDArray]:
    """Rising entropies, and the least variance that labels of each can leave in one Gaussian.

    This is Shannon's rate-distortion curve: cuts go to the widest axes, until all are equally wide.
    """
    levels = variances.max() * np.geomspace(1, 1e-9, 300)[:, None]
    entropies = np.log(np.maximum(variances / levels, 1)).sum(axis=1) / 2
    return entropies, np.minimum(variances, levels).sum(axis=1)


def landmark_scaling(
    squares: NDArray, count: int, keeps_weak_axes: bool = False
) -> Callable[[NDArray], NDArray]:
    """Classical scaling, from the squared distances among some rows, the landmarks.

    The result maps any rows' squared distances to the landmarks to at most `count` coordinates.
    """
    means = squares.mean(axis=0)
    values, vectors = eigh((means + means[:, None] - means.mean() - squares) / 2)
    # Negative eigenvalues measure how far the metric is from Euclidean: weaker axes are artefacts.
    least = 0 if keeps_weak_axes else -values[0]
    n_real = np.sum(values > max(least, _NEGLIGIBLE_VARIANCE * values[-1]))
    kept = np.arange(len(values))[::-1][: np.clip(n_real, 1, count)]
    axes = vectors[:, kept] / np.sqrt(values[kept].clip(np.finfo(float).tiny))
    return lambda to_landmarks: (means - to_landmarks) @ axes / 2


@dataclass(frozen=True, eq=False)
class Projection:
    """A fixed number of axes to draw rows on. Those that the rows do not span give 0."""

    axes: Axes
    shares: NDArray  # of the variance, per axis

    def __call__(self, points: Points) -> NDArray:
        found = project(points.rounded(), self.axes)
        return np.pad(found, [(0, 0), (0, len(self.shares) - found.shape[1])])


def find_projection(block: RowBlock, weights: NDArray, n_axes: int) -> Projection:
    axes = principal_axes(block, n_axes, weights, n_iterations=20)
    return Projection(axes, np.pad(axes["shares"], (0, n_axes - len(axes["shares"]))))
