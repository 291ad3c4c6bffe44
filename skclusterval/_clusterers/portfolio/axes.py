"""A few coordinates for each row, from its features or from its distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from ..._data.blocks import is_dense, to_dense

MAX_AXES = 10  # a Gaussian then has 65 parameters
_NEGLIGIBLE_VARIANCE = 1e-12
_EXACT_COLUMNS = 200
_LANDMARKS = 400


@dataclass(frozen=True, eq=False)
class Axes:
    """Principal axes, scaled so that the rows have unit variance along each."""

    mean: NDArray
    directions: NDArray  # one column per axis

    @classmethod
    def of(cls, block: Any) -> "Axes":
        if min(block.shape) <= MAX_AXES or block.shape[1] <= _EXACT_COLUMNS:
            block, solver = to_dense(block), "full"
        else:
            solver = "arpack"
        pca = PCA(min(MAX_AXES, *block.shape), svd_solver=solver, random_state=0).fit(block)
        variances = pca.explained_variance_
        kept = variances > _NEGLIGIBLE_VARIANCE * variances[0]
        return cls(pca.mean_, pca.components_[kept].T / np.sqrt(variances[kept]))

    def project(self, block: Any) -> NDArray:
        if is_dense(block):
            return (block - self.mean) @ self.directions
        return block @ self.directions - self.mean @ self.directions


def classical_scaling(distances: NDArray) -> NDArray:
    """Coordinates whose distances are about proportional to these, from a subset of landmarks."""
    step = len(distances) // _LANDMARKS + 1
    products = -np.square(distances[:, ::step] / (distances.max() or 1))
    products -= products[::step].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = eigh(products[::step])
    # Negative eigenvalues measure how far the metric is from Euclidean: weaker axes are artefacts.
    is_real = values > max(-values[0], _NEGLIGIBLE_VARIANCE * values[-1])
    kept = slice(-int(np.clip(is_real.sum(), 1, MAX_AXES)), None)
    return products @ vectors[:, kept] / np.sqrt(values[kept].clip(np.finfo(float).tiny))
