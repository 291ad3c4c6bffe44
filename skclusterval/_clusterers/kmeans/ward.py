"""Partitions for many k from one fit with too many centres, which Ward's rule merges down.

Merging puts each centre where it is needed most, which Lloyd's iteration alone cannot do.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.blocks import BLOCK_CELLS, cells_per_row, spans, squared_norms, take_rows, to_dense
from ..._geometry.assignment import nearest
from ..._geometry.projection import principal_axes, project
from .lloyd import Clusters, WeightedRows, draw, lloyd, spread_seeds

# The tolerances are loose because the next fit continues each one, and looser before a merger.
_TOLERANCE, _TOLERANCE_BEFORE_MERGING = 1e-3, 6e-3
_SPLITTING_STEP = 0.02
_AXES_ITERATIONS = 5  # with fewer, the axes miss faint clusters
_NOISE = 3e-3  # a gain below this share of the inertia mostly fits the sample, not the data
# With few columns, or where twice the centres cut the inertia steeply, local optima differ by
# several percent. There a thorough sweep also splits these shares of the clusters of every k.
_FEW_COLUMNS, _STEEP_DROP, _SHARES_TO_SPLIT = 32, 0.75, (0.3, 0.15)


def merged_clusters(
    sample: WeightedRows,
    ks: Sequence[int],
    rng: Generator,
    is_thorough: bool,
    is_final: bool = False,
) -> Iterator[tuple[int, Clusters]]:
    """Yield the clusters for each of the sorted `ks`, largest first. Each k must be below n_rows.

    `is_final` means that Lloyd's iteration will not refine the results afterwards.
    """
    # Seeds miss some clusters, above all in many columns. Spare centres and splits find them.
    is_narrow = sample.X.shape[1] <= _FEW_COLUMNS
    spare = 0.5 if is_narrow and not is_thorough else 1
    fine = rough_clusters(sample, ks[-1] + math.ceil(spare * ks[-1]), rng)
    # Faint clusters in many columns explain little inertia, so tighten the tolerance to match.
    mean = np.average(fine.centres, axis=0, weights=fine.sizes)
    explained = fine.sizes @ squared_norms(fine.centres - mean)
    slack = explained / fine.inertia if is_final and explained < fine.inertia else 1.0
    clusters = merge(sample, fine, ks[-1], slack)
    is_rugged = is_narrow or fine.inertia < _STEEP_DROP * clusters.inertia
    shares = _SHARES_TO_SPLIT if is_rugged and is_thorough else ()
    for _ in range(2):
        before, clusters = clusters, _split_and_merge(sample, clusters, spare, rng, slack)
        if is_final and clusters.inertia > (1 - _NOISE) * before.inertia:
            break
    for k, previous in zip(ks[::-1], [ks[-1] + len(shares), *ks[::-1]]):
        if k < ks[-1]:
            clusters = merge(sample, clusters, k, slack)
        for share in shares[: previous - k]:  # after a single merger, one round is enough
            clusters = _split_and_merge(sample, clusters, share, rng, slack)
        yield k, clusters


def final_centres(
    sample: WeightedRows, ks: Sequence[int], rng: Generator
) -> Iterator[tuple[int, NDArray]]:
    """Centres from `merged_clusters` that need no further steps, for each of the sorted `ks`."""
    # k centres span under k dimensions. Leaving out the others saves time and removes much noise.
    points, earlier = sample, None
    if is_wide := cells_per_row(sample.X) > 2 * ks[-1]:
        X, weights = sample.rounded, sample.weights.astype(sample.dtype)
        axes = principal_axes(X, ks[-1], weights, _AXES_ITERATIONS)
        points = WeightedRows(project(X, axes), sample.weights, sample.dtype)
    for k, clusters in merged_clusters(points, ks, rng, is_thorough=False, is_final=True):
        centres = sample.means(clusters.labels, k) if is_wide else clusters.centres
        if earlier is not None:
            # A centre that has hardly moved stays. Labelling then measures it once for several k.
            closest = earlier[nearest(centres, earlier)[0]]
            losses = clusters.sizes * squared_norms(closest - centres)
            stays = losses < _NOISE * np.bincount(clusters.labels, clusters.costs, k)
            centres = np.where(stays[:, None], closest, centres)
        yield k, (earlier := centres)


def rough_clusters(sample: WeightedRows, k: int, rng: Generator) -> Clusters:
    """A few iterations from k seeds, or from as many as there are rows."""
    k = min(k, len(sample))
    labels = spread_seeds(sample, k, rng)[1]
    return lloyd(sample, sample.means(labels, k), _TOLERANCE_BEFORE_MERGING, labels=labels)


def merge(sample: WeightedRows, clusters: Clusters, k: int, slack: float = 1.0) -> Clusters:
    """Merge the cheapest pairs of clusters until `k` are left, and let those settle."""
    centres, sizes = clusters.centres.copy(), clusters.sizes + 1e-300
    merged = np.arange(len(centres))
    while len(centres) > k:
        partners, costs = _cheapest_mergers(centres.astype(sample.dtype), sizes)
        target, untouched = np.arange(len(centres)), np.ones(len(centres), dtype=bool)
        # Only the cheapest few merge at once, since each merger changes the costs around it.
        for i in np.argsort(costs)[: len(centres) - k]:
            j = partners[i]
            if untouched[i] and untouched[j]:
                sizes[i] += sizes[j]
                centres[i] += (centres[j] - centres[i]) * (sizes[j] / sizes[i])
                target[j], untouched[i], untouched[j] = i, False, False
        kept = target == np.arange(len(centres))
        centres, sizes, merged = centres[kept], sizes[kept], (np.cumsum(kept) - 1)[target[merged]]
    return lloyd(sample, centres, slack * _TOLERANCE, labels=merged[clusters.labels])


def _cheapest_mergers(centres: NDArray, sizes: NDArray) -> tuple[NDArray, NDArray]:
    """For each cluster, the other one that adds least inertia if they merge, and how much."""
    k, norms = len(sizes), squared_norms(centres)
    partners, costs = np.empty(k, np.intp), np.empty(k)
    for span in spans(k, 4 * BLOCK_CELLS // k + 1):
        tile = norms[span, None] + norms - 2 * centres[span] @ centres.T
        tile /= 1 / sizes[span, None] + 1 / sizes
        np.fill_diagonal(tile[:, span], np.inf)
        partners[span], costs[span] = tile.argmin(axis=1), tile.min(axis=1)
    return partners, costs


def _split_and_merge(
    sample: WeightedRows, clusters: Clusters, share: float, rng: Generator, slack: float
) -> Clusters:
    """Split clusters in proportion to their inertia and merge back to k. Keep the better result."""
    k = len(clusters.centres)
    n_new = min(int(share * k) + 1, len(sample) - k)
    by_cluster = np.argsort(clusters.labels, kind="stable")
    rows = by_cluster[draw(clusters.costs[by_cluster], n_new, rng)]
    # Put new centres next to old ones. In many columns, a centre on a row attracts no other row.
    old = clusters.centres[clusters.labels[rows]]
    new = old + _SPLITTING_STEP * (to_dense(take_rows(sample.X, rows)) - old)
    split = lloyd(sample, np.vstack([clusters.centres, new]), slack * _TOLERANCE_BEFORE_MERGING)
    return min(clusters, merge(sample, split, k, slack), key=lambda each: each.inertia)
