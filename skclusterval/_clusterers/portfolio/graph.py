"""Each row's nearest neighbours, and the weighted graph that links it to them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._geometry.neighbors import NeighborSearch
from ..._geometry.pairs import Pairs

_WITHIN_REACH = 30  # a cluster that none of this many neighbours leave stands alone


class Neighbours(NamedTuple):
    """Arrays with a line per row, and its nearest other rows first."""

    positions: NDArray
    distances: NDArray

    @classmethod
    def of(cls, pairs: Pairs) -> "Neighbours":
        everyone = np.arange(len(pairs.rows))
        search = NeighborSearch(pairs, ordered_ties=True)
        rankings, found = search.nearest_others(everyone, min(_WITHIN_REACH, len(everyone) - 1))
        distances = pairs.to_distance(rankings)
        return cls(found, np.maximum(distances, 1e-30 * (distances.max() or 1)))

    def as_matrix(self, values: NDArray) -> sparse.csr_array:
        """A square matrix with a value for each of the first neighbours of each row."""
        n_rows, count = values.shape
        starts = np.arange(0, values.size + 1, count)
        columns = self.positions[:, :count].flatten()
        return sparse.csr_array((values.flatten(), columns, starts), (n_rows, n_rows))

    def link(self, count: int, weights: NDArray) -> sparse.csr_array:
        """The symmetric graph in which a row spreads its weight over `count` neighbours."""
        found, distances = self.positions[:, :count], self.distances[:, :count]
        radius = self.distances[:, : count + 1][:, -1:]
        strengths = (1.001 - np.square(distances / radius)) * weights[found]
        strengths *= (weights / strengths.sum(axis=1))[:, None]
        # Copies of a remote row are each other's neighbours: only one links to the far rows.
        is_far = distances > 2 * self.distances[found, -1]
        share_of_copies = (1 - np.median(weights) / weights).clip(0)
        kept_home = strengths * is_far * share_of_copies[:, None]
        outward = self.as_matrix(strengths - kept_home)
        return (outward + outward.T) / 2 + sparse.diags_array(kept_home.sum(axis=1))
