"""Spectral clustering for every k, from one embedding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh, qr
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from ..._data.blocks import divide_rows, group_rows, norms
from ..kmeans.lloyd import lloyd
from ..kmeans.sample import WeightedRows
from .landscape import Landscape

_TOLERANCE = 1e-4  # of the inertia
_DENSE_ROWS = 300  # up to here, a dense solver is quicker
_FLAT = 3.5  # in fewer dimensions, the factors of a neighbour graph's Laplacian stay sparse


def cluster_modes(landscape: Landscape, ks: Sequence[int]) -> list[NDArray]:
    """KMeans on the directions of the rows in the first k modes."""
    modes = lowest_modes(landscape.links, max(ks), landscape.dimension < _FLAT)
    labelings = []
    for k in ks:
        directions = divide_rows(modes[:, :k], norms(modes[:, :k]))
        # Pivoting picks the k rows that differ most.
        start = directions[qr(modes[:, :k].T, pivoting=True, mode="r")[1][:k]]
        found = lloyd(WeightedRows(directions, landscape.weights, float), start, _TOLERANCE)
        labelings.append(np.unique(found.labels, return_inverse=True)[1])
    return labelings


def lowest_modes(links: sparse.csr_array, count: int, is_flat: bool) -> NDArray:
    """As columns, the eigenvectors of the normalised Laplacian with the smallest eigenvalues.

    Each connected part is solved alone, since iterative solvers miss repeated eigenvalues.
    """
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    laplacian = (sparse.eye_array(links.shape[0]) - scale @ links @ scale).tocsr()
    n_parts, part_of = connected_components(links, directed=False)
    found = []
    for members in sorted(group_rows(part_of, n_parts), key=len, reverse=True)[:count]:
        values, vectors = _solve(laplacian[members][:, members], count, is_flat)
        values[values.argmin()] = 0  # but for rounding; the larger part then comes first
        found += [(value, members, vector) for value, vector in zip(values, vectors.T)]
    found.sort(key=lambda mode: mode[0])

    modes = np.zeros((links.shape[0], count))
    for column, (_, members, vector) in zip(modes.T, found):
        column[members] = vector
    return modes


def _solve(laplacian: sparse.csr_array, count: int, is_flat: bool) -> tuple[NDArray, NDArray]:
    size = laplacian.shape[0]
    if size <= _DENSE_ROWS:
        return eigh(laplacian.toarray(), subset_by_index=[0, min(count, size) - 1])
    start = np.random.default_rng(0).normal(size=size)
    if is_flat:
        return eigsh(laplacian.tocsc(), count, sigma=-1e-5, v0=start, tol=1e-8)
    # The tolerance is relative, so the eigenvalues sought must lie far from zero.
    values, vectors = eigsh(
        sparse.eye_array(size) - laplacian, count, which="LA", v0=start, tol=1e-8
    )
    return 1 - values, vectors
