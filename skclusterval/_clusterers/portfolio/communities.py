"""Communities of a neighbour graph for every k, from the Leiden algorithm at many resolutions."""

from collections.abc import Iterator, Sequence

import numpy as np
from graspologic_native import leiden_csr
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.preprocessing import normalize

from ..._data.blocks import cluster_sums
from ..._data.rows import Rows
from ..._geometry.cross_table import cross_table
from ..._geometry.pairs import Pairs
from ..._threads import map_in_threads
from .graph import Neighbours
from .landscape import Landscape

_RESOLUTIONS = (0.04 * 1.5 ** np.arange(40)).reshape(-1, 2)  # threads take a line at a time
_CRUMBLED, _FEW = 2, 20  # more than twice the communities wanted, unless both are few
_ANGULAR_LINKS = 20


class Communities:
    """The partitions of one graph by rising resolution, found as far as they are needed."""

    def __init__(self, links: sparse.csr_array, points: NDArray) -> None:
        # Rounded, so that the last digits, which differ with the scale of X, break no ties.
        self._links = links.astype(np.float32).astype(float)
        self._points = points
        self._partitions: list[NDArray] = []

    def counts(self, largest: int) -> NDArray:
        """The number of communities at each resolution, until one has more than `largest`."""
        counts = [int(labels.max()) + 1 for labels in self._partitions]
        for resolutions in _RESOLUTIONS[len(counts) // _RESOLUTIONS.shape[1] :]:
            if max(counts, default=0) > min(largest, self._links.shape[0] - 1):
                break
            self._partitions += map_in_threads(self._leiden, resolutions.tolist())
            counts = [int(labels.max()) + 1 for labels in self._partitions]
        beyond = np.flatnonzero(np.array(counts) > largest)
        return np.array(counts[: beyond[0] + 1] if len(beyond) else counts)

    def cut(self, ks: Sequence[int]) -> list[NDArray]:
        """For each k, the coarsest partition with at least k communities, merged down to k."""
        sources = {k: self._source(k) for k in ks}
        labelings: dict[int, NDArray] = {}
        for source in set(sources.values()):
            own = sorted((k for k in ks if sources[k] == source), reverse=True)
            labelings.update(zip(own, self._merge(self._partitions[source], own)))
        return [labelings[k] for k in ks]

    def _source(self, k: int) -> int:
        """Of the partitions with the most suitable number of communities, the middle one."""
        counts = self.counts(k)
        if len(counts) > 1 and counts[-1] > _CRUMBLED * max(k, _FEW):
            counts = counts[:-1]  # clear clusters crumble all at once, and then fewer must do
        equals = np.flatnonzero(counts == counts[counts >= min(k, counts.max())].min())
        return int(equals[len(equals) // 2])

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
        # Of unlinked communities, the nearest go first.
        sums = cluster_sums(self._points, labels, None, len(names))[:-1]
        gaps = squareform(pdist(sums / np.bincount(labels)[:, None]))
        affinity = between / np.outer(volumes, volumes) - 1e-15 * gaps / (gaps.max() or 1)
        np.fill_diagonal(affinity, -np.inf)
        for k in ks:
            for _ in range(len(np.unique(names)) - k):
                first, second = pair = list(divmod(affinity.argmax(), len(names)))
                joined = np.average(affinity[pair], axis=0, weights=volumes[pair])
                affinity[:, first] = affinity[first] = joined
                affinity[:, second] = affinity[second] = -np.inf
                volumes[first] += volumes[second]
                names[names == second] = first
            yield np.unique(names, return_inverse=True)[1][labels]


def cut_by_direction(landscape: Landscape, ks: Sequence[int]) -> list[NDArray]:
    """Communities among neighbours by direction from the centre of the points.

    In many columns, rows near the centre are everybody's neighbours by distance, but not by
    direction. One more, constant column keeps the rows of one ray apart, as few columns need.
    """
    weights = landscape.weights
    centred = landscape.points - np.average(landscape.points, axis=0, weights=weights)
    height = np.median(np.linalg.norm(centred, axis=1)) / 2
    directions = normalize(np.column_stack([centred / height, np.ones(len(centred))]))
    count = int(np.clip(len(centred) // 4, 1, _ANGULAR_LINKS))
    links = Neighbours.of(Pairs(Rows(directions), weights)).link(count, weights)
    return Communities(links, landscape.points).cut(ks)
