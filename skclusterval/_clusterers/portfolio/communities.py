"""Two ways to cut a neighbour graph for every k: Leiden communities and spectral clustering."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh, qr
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform
lazy from graspologic_native import leiden_csr  # only this algorithm needs it

from ..._data.blocks import cluster_sums, divide_rows, group_rows, norms
from ..._data.rows import Rows
from ..._geometry.cross_table import cross_table
from ..._geometry.pairs import Pairs
from .graph import Neighbours, SampleGraph

_RESOLUTIONS = 0.8 * 2.7 ** np.arange(14)
_CRUMBLED, _FEW = 2, 20  # a partition has crumbled if it has over 2 * max(k, 20) communities
_DENSE_ROWS = 300  # up to here, a dense eigensolver is quicker
_FLAT = 3.5  # in fewer dimensions, the factors of a neighbour graph's Laplacian stay sparse
_LLOYD_STEPS = 4


class Communities:
    """Leiden partitions of a graph at rising resolutions, until one has `largest` communities."""

    def __init__(self, links: sparse.csr_array, points: NDArray, largest: int) -> None:
        # Round the weights. Their last digits depend on the scale of X, and must not break ties.
        self._links = links.astype(np.float32).astype(float)
        self._points = points
        self._partitions: list[NDArray] = []
        for resolution in _RESOLUTIONS.tolist():
            self._partitions.append(self._leiden(resolution))
            if self._partitions[-1].max() + 1 >= min(largest, len(points)):
                break
        self.counts = np.array([labels.max() + 1 for labels in self._partitions])

    def cut(self, ks: Sequence[int]) -> list[NDArray]:
        """For each k, the coarsest partition with at least k communities, merged down to k."""
        sources = {k: self._source(k) for k in ks}
        labelings: dict[int, NDArray] = {}
        for source in set(sources.values()):
            own = sorted((k for k in ks if sources[k] == source), reverse=True)
            labelings.update(zip(own, self._merge(self._partitions[source], own)))
        return [labelings[k] for k in ks]

    def _source(self, k: int) -> int:
        first = int(np.argmax(self.counts >= min(k, self.counts.max())))
        # Distinct clusters shatter all at once. Then use the coarser partition, with fewer than k.
        return first - 1 if first and self.counts[first] > _CRUMBLED * max(k, _FEW) else first

    def _leiden(self, resolution: float) -> NDArray:
        links, n_rows = self._links, self._links.shape[0]
        arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data
        _, found = leiden_csr(*arrays, n_rows, resolution, iterations=2, seed=0)
        labels = np.empty(n_rows, np.intp)
        labels[list(found)] = list(found.values())
        # Leiden ignores links from a row to itself, as among the copies of a remote row.
        is_alone = 2 * links.diagonal() > links.sum(axis=1)
        labels[is_alone] = n_rows + np.flatnonzero(is_alone)
        return np.unique(labels, return_inverse=True)[1]

    def _merge(self, labels: NDArray, ks: Sequence[int]) -> Iterator[NDArray]:
        """Join the two communities with the most links for their sizes, down through each k."""
        links = self._links.tocoo()
        between = cross_table(labels[links.row], labels[links.col], links.data).toarray()
        volumes, names = between.sum(axis=1), np.arange(len(between))
        # Among communities without links, the nearest are merged first.
        sums = cluster_sums(self._points, labels, None, len(names))[:-1]
        gaps = squareform(pdist(sums / np.bincount(labels)[:, None]))
        affinity = between / np.outer(volumes, volumes) - 1e-15 * gaps / (gaps.max() or 1)
        np.fill_diagonal(affinity, -np.inf)
        for k in ks:
            for _ in range(len(np.unique(names)) - k):
                first, second = pair = list(divmod(affinity.argmax(), len(names)))
                joined = volumes[pair] @ affinity[pair] / volumes[pair].sum()
                affinity[:, first] = affinity[first] = joined
                affinity[:, second] = affinity[second] = -np.inf
                volumes[first] += volumes[second]
                names[names == second] = first
            yield np.unique(names, return_inverse=True)[1][labels]


def angular_links(graph: SampleGraph) -> sparse.csr_array:
    """The graph of neighbours by direction from the centre of the points.

    With many columns, rows near the centre are everybody's neighbours by distance, but not by
    direction. An added constant column separates rows on the same ray, as is needed in few columns.
    """
    weights = graph.weights
    centred = graph.points - np.average(graph.points, axis=0, weights=weights)
    height = np.median(np.linalg.norm(centred, axis=1)) / 2
    directions = np.column_stack([centred / height, np.ones(len(centred))])
    directions = divide_rows(directions, norms(directions))
    count = graph.n_linked * 5 // 3
    return Neighbours.of(Pairs(Rows(directions), weights)).link(count, weights)


def cluster_modes(graph: SampleGraph, ks: Sequence[int]) -> list[NDArray]:
    """Spectral clustering: KMeans on the directions of the rows in the first k modes."""
    modes = lowest_modes(graph.links, max(ks), graph.dimension < _FLAT)
    labelings = []
    for k in ks:
        directions = divide_rows(modes[:, :k], norms(modes[:, :k]))
        # Pivoting picks the k rows that differ most.
        centres = directions[qr(modes[:, :k].T, pivoting=True, mode="r")[1][:k]]
        for _ in range(_LLOYD_STEPS):
            labels = (directions @ divide_rows(centres, norms(centres)).T).argmax(axis=1)
            centres = cluster_sums(directions, labels, graph.weights, k)[:-1]
        labelings.append(np.unique(labels, return_inverse=True)[1])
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
        values[values.argmin()] = 0  # zero up to rounding; on a tie, the larger part comes first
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
    # Without `rng`, eigsh would restart from the system's entropy.
    if is_flat:
        return eigsh(laplacian.tocsc(), count, sigma=-1e-5, v0=start, tol=1e-8, rng=0)
    # The tolerance is relative, so the eigenvalues sought must lie far from zero.
    values, vectors = eigsh(
        sparse.eye_array(size) - laplacian, count, which="LA", v0=start, tol=1e-8, rng=0
    )
    return 1 - values, vectors
