"""Density trees, each built once and cut for every k. Every row stays in a branch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from .landscape import Landscape

_CORE_NEIGHBOUR = 4
_STRAY_SHARE = 0.01  # a smaller branch is an outlier, not a cluster


class _Branch(NamedTuple):
    size: float
    peak: float  # its smallest core distance


def cut_widest_gaps(landscape: Landscape, ks: Sequence[int]) -> list[NDArray]:
    """HDBSCAN's tree, cut at its longest edges that part more than a few stray rows."""
    cores = landscape.neighbours[1][:, :_CORE_NEIGHBOUR][:, -1]
    edges, _ = _spanning_tree(landscape.distances, cores)
    smaller = [min(one.size, other.size) for one, other in _joins(edges, landscape.weights, cores)]
    enough = max(_CORE_NEIGHBOUR + 1, _STRAY_SHARE * len(landscape))
    return _cut(edges, np.minimum(smaller, enough), ks)


def cut_deepest_valleys(landscape: Landscape, ks: Sequence[int]) -> list[NDArray]:
    """The tree of the smoothed density, cut where it parts the most prominent peaks."""
    cores = np.exp(-landscape.log_density() / landscape.dimension)
    edges, lengths = _spanning_tree(landscape.distances, cores)
    prominences = [
        min(each.size * (1 - (each.peak / length) ** landscape.dimension) for each in pair)
        for pair, length in zip(_joins(edges, landscape.weights, cores), lengths)
    ]
    return _cut(edges, np.array(prominences), ks)


def _spanning_tree(distances: NDArray, cores: NDArray) -> tuple[NDArray, NDArray]:
    """Prim's algorithm on mutual reachability: the edges and their lengths, shortest first."""
    cores = cores.copy()
    shortest, partner = np.full(len(cores), np.inf), np.zeros(len(cores), np.intp)
    edges, lengths, row = [], [], 0
    for _ in range(len(cores) - 1):
        reach = np.maximum(np.maximum(distances[row], cores), cores[row])
        reach += 1e-3 * distances[row]  # of equally reachable rows, the nearest
        cores[row] = shortest[row] = reach[row] = np.inf
        partner[reach < shortest] = row
        np.minimum(shortest, reach, out=shortest)
        row = int(shortest.argmin())
        edges.append((partner[row], row))
        lengths.append(shortest[row])
    order = np.argsort(lengths, kind="stable")
    return np.array(edges)[order], np.array(lengths)[order]


def _joins(edges: NDArray, weights: NDArray, cores: NDArray) -> Iterator[tuple[_Branch, _Branch]]:
    """For each edge in turn, the two branches that it joins."""
    forest = DisjointSet(range(len(weights)))
    branches = list(map(_Branch, weights.tolist(), cores.tolist()))
    for first, second in edges.tolist():
        one, other = branches[forest[first]], branches[forest[second]]
        forest.merge(first, second)
        branches[forest[first]] = _Branch(one.size + other.size, min(one.peak, other.peak))
        yield one, other


def _cut(edges: NDArray, priorities: NDArray, ks: Sequence[int]) -> list[NDArray]:
    """Remove the k - 1 edges of highest priority; of equal ones, the longest."""
    ranked, shape = edges[np.argsort(priorities, kind="stable")], (len(edges) + 1,) * 2
    forests = [ranked[: len(edges) + 1 - k].T for k in ks]
    graphs = [sparse.coo_matrix((np.ones(kept.shape[1]), tuple(kept)), shape) for kept in forests]
    return [connected_components(graph, directed=False)[1] for graph in graphs]
