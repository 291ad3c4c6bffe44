"""Density trees, each built once and cut for every k. Every row stays in a branch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from ..._geometry.spanning_tree import spanning_tree, tie_ranks
from .graph import SampleGraph

_CORE_NEIGHBOUR = 4
_STRAY_SHARE = 0.01  # a smaller branch is an outlier, not a cluster
_BRIDGE_ROWS = 200


class _Branch(NamedTuple):
    size: float
    peak: float  # its smallest core distance


def cut_widest_gaps(graph: SampleGraph, ks: Sequence[int]) -> list[NDArray]:
    """HDBSCAN's tree, cut at its longest edges that part more than a few stray rows."""
    cores = graph.neighbours.distances[:, :_CORE_NEIGHBOUR][:, -1]
    edges, _ = _spanning_tree(graph, cores)
    smaller = [min(one.size, other.size) for one, other in _joins(edges, graph.weights, cores)]
    enough = max(_CORE_NEIGHBOUR + 1, _STRAY_SHARE * len(graph))
    return _cut(edges, np.minimum(smaller, enough), ks)


def cut_deepest_valleys(graph: SampleGraph, ks: Sequence[int]) -> list[NDArray]:
    """The tree of the smoothed density, cut where it parts the most prominent peaks."""
    cores = np.exp(-graph.log_density / graph.dimension)
    edges, lengths = _spanning_tree(graph, cores)
    prominences = [
        min(each.size * (1 - (each.peak / length) ** graph.dimension) for each in pair)
        for pair, length in zip(_joins(edges, graph.weights, cores), lengths)
    ]
    return _cut(edges, np.array(prominences), ks)


def _spanning_tree(graph: SampleGraph, cores: NDArray) -> tuple[NDArray, NDArray]:
    """The edges and their mutual reachability, shortest first.

    Only steps to neighbours are considered, and a few long ones that leave no group cut off.
    """
    n_rows, (found, distances) = len(graph), graph.neighbours
    bridges, widths = _bridges(graph)
    steps = np.column_stack([np.repeat(np.arange(n_rows), found.shape[1]), found.ravel()])
    edges, distances = np.sort(np.vstack([steps, bridges])), np.append(distances, widths)
    distinct = np.unique(edges @ [n_rows, 1], return_index=True)[1]
    edges, distances = edges[distinct], distances[distinct]
    lengths = np.maximum(distances, cores[edges].max(axis=1))
    order = np.argsort(tie_ranks(lengths + 1e-3 * distances), kind="stable")  # ties: the nearest
    ends = tuple(edges[order].T.astype(np.int32))  # SciPy 1.15's tree takes no wider indices
    ranks = sparse.csr_array((np.arange(1.0, len(order) + 1), ends), (n_rows, n_rows))
    kept = order[np.sort(minimum_spanning_tree(ranks).data).astype(np.intp) - 1]
    return edges[kept], lengths[kept]


def _bridges(graph: SampleGraph) -> tuple[NDArray, NDArray]:
    """The spanning tree of a few rows, among them one from each part of the neighbour graph."""
    parts = connected_components(graph.links, directed=False)[1]
    spread_out = np.arange(0, len(parts), len(parts) // _BRIDGE_ROWS + 1)
    rows = np.union1d(spread_out, np.unique(parts, return_index=True)[1])
    edges, lengths = spanning_tree(graph.pairs.to(rows)(rows).__getitem__, np.zeros(len(rows)))
    return rows[edges], lengths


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
    matrices = [sparse.coo_matrix((np.ones(kept.shape[1]), tuple(kept)), shape) for kept in forests]
    return [connected_components(each, directed=False)[1] for each in matrices]
