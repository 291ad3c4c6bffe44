"""Medoids, which stand in for centroids where the metric has none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import group_rows
from .._geometry.medoids import distances_to_medoid, find_medoids
from .._geometry.pairs import Pairs, can_pair
from .batch import Batch, Needs
from .pairwise import pair_sums
from .sampling import sample_each

LAZY_SAMPLE_SIZE = 50_000  # Dask rows cannot be compared in pairs, so this many are sampled


class Medoids(NamedTuple):
    pairs: Pairs
    positions: NDArray  # among the rows of `pairs`
    distances: list[NDArray]  # per cluster, from each row to its medoid
    weights: list[NDArray]  # of the same rows

    def scatter(self, order: float) -> NDArray:
        """Per cluster, the generalised mean of the distances to the medoid."""

        def mean(distances: NDArray, weights: NDArray) -> float:
            largest = distances.max() or 1.0  # powers of ratios up to 1 cannot overflow
            power = np.average((distances / largest) ** order, weights=weights)
            return largest * power ** (1 / order) if power else 0.0

        return np.array(list(map(mean, self.distances, self.weights)))

    def distance_strips(self) -> Iterator[tuple[slice, NDArray]]:
        to_all, k = self.pairs.to(self.positions), len(self.positions)
        return ((strip, to_all(self.positions[strip])) for strip in self.pairs.strips(k, k))


def medoids(batch: Batch) -> list[Medoids]:
    if not can_pair(batch.rows):
        samples = sample_each(batch.data, batch.labelings, Needs.CENTROIDS, LAZY_SAMPLE_SIZE, 0)
        return [medoids(sample.batch)[0] for sample in samples]
    pairs, weights, results = batch.pairs, batch.row_weights, []
    for position, labeling in enumerate(batch.labelings):
        # One read of a distance matrix serves all labellings.
        sums = pair_sums(batch)[position].own if batch.rows.metric.is_precomputed else None
        groups = group_rows(labeling.codes, labeling.n_clusters)
        positions = find_medoids(pairs, groups, weights, sums)
        distances = [distances_to_medoid(pairs, *each) for each in zip(groups, positions)]
        results.append(Medoids(pairs, positions, distances, [weights[g] for g in groups]))
    return results
