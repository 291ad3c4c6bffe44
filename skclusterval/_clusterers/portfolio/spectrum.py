"""The smallest eigenvalues of a graph's normalised Laplacian, and their vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from ..._data.blocks import group_rows

_DENSE_ROWS = 300


class Spectrum(NamedTuple):
    rates: NDArray  # rising; all that were found, which may be more than there are modes
    modes: NDArray  # one column for each of the first rates


def lowest_modes(links: sparse.csr_array, count: int, is_flat: bool) -> Spectrum:
    """Solve each connected part alone, since iterative solvers miss repeated eigenvalues.

    `is_flat` says that the graph has few dimensions, so that its factors stay sparse.
    """
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    laplacian = (sparse.eye_array(links.shape[0]) - scale @ links @ scale).tocsr()
    n_parts, part_of = connected_components(links, directed=False)
    found = []
    for members in sorted(group_rows(part_of, n_parts), key=len, reverse=True):
        rates, vectors = _solve(laplacian[members][:, members], count, is_flat)
        rates[rates.argmin()] = 0  # but for rounding; the larger part then comes first
        found += [(rate, members, vector) for rate, vector in zip(rates, vectors.T)]
    found.sort(key=lambda mode: mode[0])

    modes = np.zeros((links.shape[0], count))
    for column, (_, members, vector) in zip(modes.T, found):
        column[members] = vector
    return Spectrum(np.array([rate for rate, _, _ in found]), modes)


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
