"""Spectral clustering for every k, from one embedding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from ..._threads import quiet
from ..kmeans.threads import bare_kmeans
from .landscape import Landscape


def cluster_modes(landscape: Landscape, ks: Sequence[int]) -> list[NDArray]:
    """KMeans on the directions of the rows in the first k modes."""
    modes = landscape.spectrum(max(ks)).modes
    weights, seed = landscape.weights, landscape.seed
    with bare_kmeans(), quiet():
        fits = [
            KMeans(k, n_init=1, random_state=seed).fit(normalize(modes[:, :k]), None, weights)
            for k in ks
        ]
    return [np.unique(fit.labels_, return_inverse=True)[1] for fit in fits]
