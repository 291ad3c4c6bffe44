"""How far two labellings of the same rows agree, judged by the cluster that fares worst.

Rows that either labelling calls noise lie in none of its clusters.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.labels import Labeling


def pairs_kept_together(found: Labeling, predicted: Labeling, weights: NDArray | None) -> float:
    """The lowest share of a found cluster's pairs of rows that share a predicted cluster.

    A pair weighs the product of its rows' weights. A cluster of one row has no pair to keep,
    and scores 0: otherwise peeling off outliers would pass for finding any number of clusters.
    """
    if not found.n_clusters or found.counts.min() == 1:
        return 0.0
    weights = np.ones(len(found.codes)) if weights is None else weights / weights.max()
    together = _cross_table(found, predicted, weights).power(2).sum(axis=1)
    together -= _cross_table(found, predicted, weights**2).sum(axis=1)
    sizes, selves = (np.bincount(found.codes, w)[: found.n_clusters] for w in (weights, weights**2))
    pairs = np.maximum(sizes**2 - selves, np.finfo(float).tiny)
    return float((together.clip(0, pairs) / pairs).min())


def worst_overlap(original: Labeling, refound: Labeling, weights: NDArray | None) -> float:
    """The lowest Jaccard similarity between an original cluster and its best refound match."""
    table = _cross_table(original, refound, weights).tocoo()
    unions = original.sizes[table.row] + refound.sizes[table.col] - table.data
    best = np.zeros(original.n_clusters)
    np.maximum.at(best, table.row, table.data / unions)
    return float(best.min() if len(best) else 0)


def penalized(agreement: float, labeling: Labeling, noise: str) -> float:
    return agreement * (1 - labeling.noise_fraction) if noise == "penalize" else agreement


def _cross_table(first: Labeling, second: Labeling, weights: NDArray | None) -> sparse.csr_array:
    """The weight that each cluster of the first labelling shares with each of the second."""
    weights = np.ones(len(first.codes)) if weights is None else weights
    shape = first.n_clusters + 1, second.n_clusters + 1
    return sparse.csr_array((weights, (first.codes, second.codes)), shape=shape)[:-1, :-1]
