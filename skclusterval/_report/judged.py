"""The rows on which the verdict is reached: a sample, with all its distances."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import spans
from .._data.labels import check_labelings
from .._data.rows import Rows
from .._geometry.pairs import Pairs
from .._indices.measure import Sampling
from .._partition.batch import Needs
from .._partition.sampling import sample_each
from .clustering import Clustering

_SAMPLE_SIZE = 3_000
_SAMPLED_PER_CLUSTER = 20
_LIGHTEST_SHARE = 1e-4


class Judged(NamedTuple):
    rows: Rows
    codes: NDArray
    weights: NDArray
    squared: NDArray  # distances

    @classmethod
    def of(cls, rows: Rows, codes: NDArray, weights: NDArray) -> "Judged":
        return cls(rows, codes, weights, _squared_distances(rows, weights))

    @classmethod
    def draw(cls, clustering: Clustering, sampling: Sampling | None) -> "Judged":
        """Rows from every cluster, and from the noise."""
        rows, codes, weights = _draw(clustering, sampling)
        try:
            return cls.of(rows, codes, weights)
        except ValueError:  # the metric is undefined for some noise, as correlation is if flat
            kept = np.flatnonzero(codes < clustering.labeling.n_clusters)
            return cls.of(rows.subset(kept), codes[kept], weights[kept])

    def where(self, is_kept: NDArray) -> "Judged":
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        squared = self.squared[np.ix_(kept, kept)]
        return Judged(self.rows.subset(kept), self.codes[kept], self.weights[kept], squared)

    def with_others_joined(self, is_member: NDArray) -> "Judged":
        """Other rows take the nearest member's cluster, unless they lie far from all members."""
        to_members = self.squared[np.ix_(~is_member, is_member)]
        codes, is_near = self.codes.copy(), is_member.copy()
        codes[~is_member] = codes[is_member][to_members.argmin(axis=1)]
        mean = is_member @ self.squared @ is_member / is_member.sum() ** 2
        is_near[~is_member] = to_members.min(axis=1) <= mean
        return self._replace(codes=codes).where(is_near)


def _draw(clustering: Clustering, sampling: Sampling | None) -> tuple[Rows, NDArray, NDArray]:
    data, k = clustering.data, clustering.labeling.n_clusters
    size = min(_SAMPLE_SIZE, sampling.size) if sampling else _SAMPLE_SIZE
    (groups,) = check_labelings(
        [clustering.labeling.codes], data.rows.matrix, data.weights, "cluster"
    )
    enough, seed = max(size, _SAMPLED_PER_CLUSTER * k), sampling.seed if sampling else 0
    batch = sample_each(data, [groups], Needs.SUMS, enough, seed)[0].batch
    rows, codes, weights = batch.rows, batch.labelings[0].codes, batch.row_weights
    # Rounding would take over if one row outweighed the rest of its cluster by more than this.
    heaviest = np.zeros(codes.max() + 1)
    np.maximum.at(heaviest, codes, weights)
    weights = np.maximum(weights, _LIGHTEST_SHARE * heaviest[codes]) / weights.max()
    if len(rows) <= _SAMPLE_SIZE:
        return rows, codes, weights
    # Of very many clusters, those around the largest: the ones left out must leave no gaps.
    counts = np.bincount(codes)
    start = np.array([(codes == counts[:k].argmax()).argmax()])
    distances = Pairs(rows, weights).to(start)(np.arange(len(rows)))[:, 0]
    places = np.where(codes < k, (np.bincount(codes, distances) / counts)[codes], distances)
    # A few large clusters must not crowd out the others.
    ranks = np.arange(len(codes)) - np.searchsorted(codes, codes)
    places[(ranks >= _SAMPLE_SIZE // 10) & (codes < k)] = np.inf
    kept = np.argsort(places, kind="stable")[:_SAMPLE_SIZE]
    return rows.subset(kept), codes[kept], weights[kept]


def _squared_distances(rows: Rows, weights: NDArray) -> NDArray:
    """Scaled to at most 1. Cosine distances are squares already, of chords."""
    pairs, positions = Pairs(rows, weights), np.arange(len(rows))
    distances = np.empty((len(rows), len(rows)))
    for span in spans(len(rows), pairs.tile_rows):
        distances[span.start :, span] = pairs.to(positions[span])(positions[span.start :])
        distances[span, span.stop :] = distances[span.stop :, span].T
    np.fill_diagonal(distances, 0)
    distances /= distances.max() or 1
    is_squared = rows.metric.name in ("cosine", "correlation", "sqeuclidean")
    return distances if is_squared else np.square(distances, out=distances)
