"""A few coordinates for each row, from its features or from its distances."""

from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from ..._data.blocks import is_dense, spans, to_dense
from ..._data.types import RowBlock
from ..._geometry.pairs import Pairs

_NEGLIGIBLE_VARIANCE = 1e-12  # relative to the largest; the rest is rounding
_COVARIANCE_COLUMNS = 1_000  # beyond this, iterative solvers are quicker
_LANDMARKS = 400


class Axes(TypedDict):
    """A linear map, as plain data."""

    mean: NDArray
    directions: NDArray  # one column per axis
    columns: NotRequired[NDArray]  # of sparse rows, it reads only these


def principal_axes(block: RowBlock, count: int, whiten: bool = False) -> Axes:
    """At most `count` axes. With `whiten`, the rows have unit variance along each."""
    columns = None if is_dense(block) else np.unique(block.indices)
    if columns is not None:
        block = block[:, columns]
    if min(block.shape) <= count + 1:
        block, solver = to_dense(block), "full"
    elif block.shape[1] <= _COVARIANCE_COLUMNS:
        block, solver = to_dense(block), "covariance_eigh"
    else:
        solver = "randomized" if is_dense(block) else "arpack"
    mean = block.mean(axis=0)
    pca = PCA(min(count, *block.shape), svd_solver=solver, random_state=0)
    variances = pca.fit(block - mean if is_dense(block) else block).explained_variance_
    kept = variances > _NEGLIGIBLE_VARIANCE * variances[0]
    directions = pca.components_[kept].T / (np.sqrt(variances[kept]) if whiten else 1)
    axes = Axes(mean=mean, directions=np.ascontiguousarray(directions))
    if columns is not None:
        axes["columns"] = columns
    return axes


def project(block: RowBlock, axes: Axes) -> NDArray:
    if "columns" in axes:
        block = block[:, axes["columns"]]
    if is_dense(block):
        return (block - axes["mean"]) @ axes["directions"]
    return block @ axes["directions"] - axes["mean"] @ axes["directions"]


def project_back(points: NDArray, axes: Axes, n_columns: int) -> NDArray:
    """The rows, among those that the axes span, with these coordinates."""
    block = np.zeros((len(points), n_columns))
    block[:, axes.get("columns", slice(None))] = axes["mean"] + points @ axes["directions"].T
    return block


def classical_scaling(pairs: Pairs, count: int) -> NDArray:
    """Coordinates whose distances are about proportional to these, from a subset of landmarks."""
    everyone = np.arange(len(pairs.rows))
    landmarks = everyone[:: len(everyone) // _LANDMARKS + 1]
    to_landmarks = pairs.to(landmarks)
    distances = np.vstack([to_landmarks(everyone[s]) for s in spans(len(everyone), _LANDMARKS)])
    products = -np.square(distances / (distances.max() or 1))
    products -= products[landmarks].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = eigh(products[landmarks])
    # Negative eigenvalues measure how far the metric is from Euclidean: weaker axes are artefacts.
    is_real = values > max(-values[0], _NEGLIGIBLE_VARIANCE * values[-1])
    kept = slice(-int(np.clip(is_real.sum(), 1, count)), None)
    return products @ vectors[:, kept] / np.sqrt(values[kept].clip(np.finfo(float).tiny))
