"""Names and data that several test files share."""

import numpy as np
import pytest

import skclusterval
from skclusterval._indices.registry import INDICES
from skclusterval._partition.batch import Needs

NAMES = skclusterval.get_index_names()
NAMES_AND_VARIANTS = list(INDICES)
CENTROID_NAMES = [name for name in NAMES if Needs.CENTROIDS in INDICES[name].needs]
PAIRWISE_NAMES = [name for name in NAMES if name not in CENTROID_NAMES]
FOUR = ["davies_bouldin", "calinski_harabasz", "silhouette", "dunn"]


def function(name):
    return getattr(skclusterval, f"{name}_score")


def blobs(n=60, d=3, k=4, spread=3.0, seed=0):
    """Overlapping Gaussian clusters in random order, each with at least two rows."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(
        np.concatenate([np.arange(2 * k) % k, rng.integers(k, size=n - 2 * k)])
    )
    return rng.normal(size=(n, d)) + spread * rng.normal(size=(k, d))[labels], labels


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=1e-13)
