"""A test of whether the two samples differ at all, in which the fitted estimator has no say.

A model treats the rows of its fit better than new ones: with many columns, a small cluster may hold
some of the former and none of the latter. So its shares can differ though the data has not changed.
Regions that are cut from both samples together favour neither.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from .._geometry.pairs import distances_to
from .._threads import quiet
from .columns import ColumnPair
from .movement import find_movement
from .reach import precomputed_distances, scored_rows
from .samples import Sample
from .shares import LEVEL, Both, compare_codes

_MAX_ROWS = 5_000  # of each sample. They show a notable change at about 7 standard errors
_MAX_REGIONS = 200
_MAX_LEVELS = 20  # of a category, the most frequent
_REFINEMENTS = (1, 4)  # regions per cluster: few have most power, and more are sure to part them
_N_VIEWPOINTS = 24  # rows whose distances stand in for columns, where there are none
_SELF_SCALING = ("gower", "seuclidean", "mahalanobis")


def samples_differ(
    samples: Both[Sample], columns: list[ColumnPair], n_clusters: int, seed: int
) -> bool:
    """Whether they fill KMeans' regions differently, or lie at other distances from the centres."""
    weights = Both(*(each.weights[:_MAX_ROWS] for each in samples))
    if columns:
        fitted = samples.then.trace
        pooled = _coordinates(
            columns, bool(fitted.transformers) or fitted.metric.name in _SELF_SCALING
        )
    else:
        n_viewpoints = min(_N_VIEWPOINTS, len(weights.then) // 2)
        then, now = _distances_from_first_rows(samples, n_viewpoints)
        pooled = np.concatenate([then[n_viewpoints:], now])
        weights = Both(weights.then[n_viewpoints : len(then)], weights.now[: len(now)])
    boundary, level = [len(weights.then)], LEVEL / (2 * len(_REFINEMENTS))
    for refinement in _REFINEMENTS:
        n_regions = min(refinement * max(n_clusters, 2), _MAX_REGIONS, len(pooled) // 10 + 1)
        with quiet():  # there may be fewer distinct rows than regions
            model = KMeans(n_regions, n_init=1, max_iter=20, random_state=seed).fit(pooled)
        regions = compare_codes(Both(*np.split(model.labels_, boundary)), weights, n_regions)
        gaps = np.linalg.norm(pooled - model.cluster_centers_[model.labels_], axis=1)
        column = ColumnPair("", None, "quantity", Both(*np.split(gaps, boundary)))
        movement = find_movement(column, weights, level)
        if regions.are_significant(level).any() or movement.is_significant:
            return True
    return False


def _coordinates(columns: list[ColumnPair], is_scaled: bool) -> NDArray:
    """The rows of both samples as numbers, reference first. Scaled, if the model may scale."""
    parts = []
    for column in columns:
        values = np.concatenate([each[:_MAX_ROWS] for each in column.values])
        if column.levels:
            parts += [values == code for code in range(min(len(column.levels), _MAX_LEVELS))]
        elif (is_known := np.isfinite(values)).any():
            centred = np.where(is_known, values - values[is_known].mean(), 0)
            parts.append(centred / (centred.std() or 1) if is_scaled else centred)
    return np.stack(parts or [np.zeros(len(values))], axis=1, dtype=np.float32)


def _distances_from_first_rows(samples: Both[Sample], n_rows: int) -> Both[NDArray]:
    targets = np.arange(n_rows)
    if samples.then.trace.metric.is_precomputed:
        return Both(*(each[:_MAX_ROWS] for each in precomputed_distances(samples, targets)))
    then, now = scored_rows(samples, slice(_MAX_ROWS))
    return Both(*(distances_to(rows, then.matrix[targets]) for rows in (then, now)))
