"""Coordinates for rows of which only the distances are known."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from ..._data.blocks import spans
from ..._geometry.pairs import Pairs

_NEGLIGIBLE_VARIANCE = 1e-12
_LANDMARKS = 400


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
