"""Density trees, each built once and cut for every k. No row is labelled as noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from ..._geometry.spanning_tree import tie_ranks
from .graph import SampleGraph

_CORE_NEIGHBOUR = 4
_STRAY_SHARE = 0.01  # a smaller branch is an outlier, not a cluster


def cut_widest_gaps(graph: SampleGraph, ks: Sequence[int]) -> list[NDArray]:
    """HDBSCAN's tree, cut at its longest edges that split off more than a few stray rows."""
    cores = graph.neighbours.distances[:, :_CORE_NEIGHBOUR][:, -1]
    edges, _ = _spanning_tree(graph, cores)
    sizes, _ = _branches(edges, graph.weights, cores)
    enough = max(_CORE_NEIGHBOUR + 1, _STRAY_SHARE * len(graph))
    return _cut(edges, np.minimum(sizes.min(axis=1), enough), ks)


def cut_deepest_valleys(graph: SampleGraph, ks: Sequence[int]) -> list[NDArray]:
    """The tree of the smoothed density, cut between its most prominent peaks."""
    cores = np.exp(-graph.log_density / graph.dimension)
    edges, lengths = _spanning_tree(graph, cores)
    sizes, peaks = _branches(edges, graph.weights, cores)
    prominences = sizes * (1 - (peaks / lengths[:, None]) ** graph.dimension)
    return _cut(edges, prominences.min(axis=1), ks)


def _spanning_tree(graph: SampleGraph, cores: NDArray) -> tuple[NDArray, NDArray]:
    """The edges and their mutual reachability, shortest first."""
    n_rows, (edges, distances) = len(graph), graph.edges
    lengths = np.maximum(distances, cores[edges].max(axis=1))
    order = np.argsort(tie_ranks(lengths + 1e-3 * distances), kind="stable")  # ties: the nearest
    ends = tuple(edges[order].T)
    ranks = sparse.csr_array((np.arange(1.0, len(order) + 1), ends), (n_rows, n_rows))
    kept = order[np.sort(minimum_spanning_tree(ranks).data).astype(np.intp) - 1]
    return edges[kept], lengths[kept]


def _branches(edges: NDArray, weights: NDArray, cores: NDArray) -> tuple[NDArray, NDArray]:
    """For each edge in turn, the sizes and smallest core distances of the two branches it joins."""
    parents, sizes, peaks = list(range(len(weights))), weights.tolist(), cores.tolist()

    def root(row: int) -> int:  # SciPy's DisjointSet takes several times as long
        while parents[row] != row:
            parents[row] = row = parents[parents[row]]
        return row

    joined = []
    for first, second in edges.tolist():
        one, other = root(first), root(second)
        joined.append((sizes[one], sizes[other], peaks[one], peaks[other]))
        parents[other] = one
        sizes[one], peaks[one] = sizes[one] + sizes[other], min(peaks[one], peaks[other])
    table = np.array(joined)
    return table[:, :2], table[:, 2:]


def _cut(edges: NDArray, priorities: NDArray, ks: Sequence[int]) -> list[NDArray]:
    """Remove the k - 1 edges of highest priority; of equal ones, the longest."""
    n_rows, ranked = len(edges) + 1, edges[np.argsort(priorities, kind="stable")]
    kept, removed = np.split(ranked, [n_rows - ks[-1]])
    forest = sparse.coo_matrix((np.ones(len(kept)), tuple(kept.T)), (n_rows, n_rows))
    finest = connected_components(forest, directed=False)[1]
    names, labelings = np.arange(ks[-1]), {ks[-1]: finest}
    for k, ends in zip(range(ks[-1] - 1, 0, -1), finest[removed]):
        low, high = np.sort(names[ends])
        names = np.where(names == high, low, names - (names > high))
        if k in ks:
            labelings[k] = names[finest]
    return [labelings[k] for k in ks]
