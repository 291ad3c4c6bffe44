"""How far two labellings of the same rows agree, judged by the cluster that fares worst.

Rows that either labelling calls noise lie in none of its clusters.
"""

import numpy as np
from numpy.typing import NDArray

from .._data.labels import Labeling
from .._geometry.cross_table import cluster_overlaps


def pairs_kept_together(found: Labeling, predicted: Labeling, weights: NDArray | None) -> float:
    """The lowest share of a found cluster's pairs of rows that share a predicted cluster.

    A pair weighs the product of its rows' weights. A cluster of one row has no pair to keep,
    and scores 0: otherwise peeling off outliers would pass for finding any number of clusters.
    """
    if not found.n_clusters or found.counts.min() == 1:
        return 0.0
    weights = np.ones(len(found.codes)) if weights is None else weights / weights.max()
    together = cluster_overlaps(found, predicted, weights).power(2).sum(axis=1)
    together -= cluster_overlaps(found, predicted, weights**2).sum(axis=1)
    sizes, selves = (np.bincount(found.codes, w)[: found.n_clusters] for w in (weights, weights**2))
    pairs = np.maximum(sizes**2 - selves, np.finfo(float).tiny)
    return float((together.clip(0, pairs) / pairs).min())


def best_matches(
    original: Labeling, refound: Labeling, weights: NDArray | None
) -> tuple[NDArray, NDArray]:
    """Per original cluster, its best Jaccard similarity with a refound one, and which one."""
    table = cluster_overlaps(original, refound, weights).tocoo()
    similarities = table.data / (original.sizes[table.row] + refound.sizes[table.col] - table.data)
    best, matches = np.zeros(original.n_clusters), np.full(original.n_clusters, -1)
    np.maximum.at(best, table.row, similarities)
    is_best = similarities == best[table.row]
    matches[table.row[is_best]] = table.col[is_best]
    return best, matches


def worst_overlap(original: Labeling, refound: Labeling, weights: NDArray | None) -> float:
    """The lowest Jaccard similarity between an original cluster and its best refound match."""
    return float(min(best_matches(original, refound, weights)[0], default=0))
