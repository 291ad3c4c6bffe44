"""The rows that a fitted estimator's clusterer sees, and labels that belong to those rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.blocks import spans
from .._data.matrix import column_names
from .._data.metrics import Metric, check_metric
from .._data.rows import Rows
from .._data.types import (
    ColumnLike,
    TableLike,
)
from .._estimators.clusterer import clusterer_metric, flat_steps, last_step, shielded
from .._estimators.labels import core_rows_moved, predict_labels
from .._geometry.pairs import Pairs
from .clustering import Clustering

_PROBED_ROWS = 200
_TELLING_COUNT = 10  # of neighbours that chance would put in different clusters


@dataclass(frozen=True, eq=False)
class Fitted:
    """What an estimator makes of X, without any fitting."""

    transformers: list[Any]
    stages: list[Any]  # X, and then what each transformer made of it
    labels: ColumnLike
    metric: Metric
    search: Any  # None if there is no search of ours
    is_searched: bool  # X holds the very rows that the search was fitted on

    @property
    def seen(self) -> Any:
        return self.stages[-1]

    @property
    def noise(self) -> str:
        return "penalize" if self.search is None else self.search.noise

    def clustering(self, sample_weight: ColumnLike) -> Clustering:
        return Clustering.of(self.seen, self.labels, sample_weight, self.noise, self.metric)

    def names_at(self, stage: int) -> list[str] | None:
        """The column names after so many transformers, as far as these keep track of them."""
        names = column_names(self.stages[0])
        for transformer, output in zip(self.transformers[:stage], self.stages[1:]):
            try:
                names = column_names(output) or [
                    *map(str, transformer.get_feature_names_out(names))
                ]
            except (AttributeError, TypeError, ValueError):
                names = None
        return names


def find_search(estimator: Any) -> Any:
    """The fitted search that the estimator is, or that its Pipeline ends in."""
    search = last_step(estimator)
    if not _is_search(search):
        raise TypeError(
            "This needs a ClusterCountSearch or a ClusterSearch, or a Pipeline that ends in one, "
            f"not {type(search).__name__}."
        )
    check_is_fitted(search)
    return search


def read_fitted(estimator: Any, X: TableLike) -> Fitted:
    """Follow X through fitted Pipelines and searches to the clusterer."""
    transformers, stages = list[Any](), [X]
    search, search_stage, clusterer = None, 0, estimator
    while True:
        *steps, clusterer = (step for _, step in flat_steps(clusterer))
        check_is_fitted(clusterer)
        for step in steps:
            transformers.append(step)
            stages.append(step.transform(shielded(stages[-1], step)))
        if search is None and _is_search(clusterer):
            search, search_stage = clusterer, len(transformers)
        if not hasattr(clusterer, "best_estimator_"):
            break
        clusterer = clusterer.best_estimator_

    if search is None:
        metric = clusterer_metric(clusterer)
        labels = _clusterer_labels(clusterer, stages[-1], metric)
        return Fitted(transformers, stages, labels, metric, None, False)

    is_searched = search._fingerprint.matches(stages[search_stage])
    if not (is_searched or hasattr(search, "predict")):
        raise _other_rows(clusterer, "X does not hold")
    labels = search.labels_ if is_searched else search.predict(stages[search_stage])
    if search._scores_raw_input:
        transformers, stages = transformers[:search_stage], stages[: search_stage + 1]
    metric = clusterer_metric(clusterer) if search.metric is None else check_metric(search.metric)
    return Fitted(transformers, stages, labels, metric, search, is_searched)


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "_check_rules")


def _clusterer_labels(clusterer: Any, seen: Any, metric: Metric) -> Any:
    if hasattr(clusterer, "predict") and not metric.is_precomputed:
        return predict_labels(clusterer, seen)
    if not hasattr(clusterer, "labels_"):
        raise TypeError(f"{type(clusterer).__name__} is not a clusterer: it has no labels_.")
    rows, labels = Rows.of(seen, metric), np.asarray(clusterer.labels_)
    if rows.shape != (len(labels), getattr(clusterer, "n_features_in_", rows.shape[1])):
        raise _other_rows(clusterer, "X does not have the shape of")
    rows.require_finite()
    n_core = len(getattr(clusterer, "core_sample_indices_", ()))
    moved = n_core and core_rows_moved(clusterer, rows.matrix, 1e-5, n_core // _PROBED_ROWS + 1)
    if moved or not _neighbours_agree(rows, labels):
        raise _other_rows(clusterer, "X does not look like")
    return labels


def _neighbours_agree(rows: Rows, labels: ColumnLike) -> bool:
    """Whether nearest neighbours share a label clearly more often than in shuffled rows."""
    probes = np.linspace(0, len(rows) - 1, min(len(rows), _PROBED_ROWS)).astype(np.intp)
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    by_chance = ((len(rows) - counts[codes[probes]]) / max(len(rows) - 1, 1)).sum()
    if by_chance < _TELLING_COUNT or np.median(counts[codes]) < 2:
        return True
    ranking_to_probes = Pairs(rows, np.ones(len(rows))).ranking_to(probes)
    nearest, least = probes.copy(), np.full(len(probes), np.inf)
    for span in spans(len(rows), 2048):
        sources = np.arange(span.start, span.stop)
        tile = np.where(sources[:, None] == probes, np.inf, ranking_to_probes(sources))
        is_nearer = tile.min(axis=0) < least
        nearest[is_nearer] = sources[tile.argmin(axis=0)[is_nearer]]
        least = np.minimum(least, tile.min(axis=0))
    return (codes[nearest] != codes[probes]).sum() < 0.75 * by_chance


def _other_rows(clusterer: Any, finding: str) -> ValueError:
    name = type(clusterer).__name__
    return ValueError(
        f"{finding} the rows that {name} was fitted on, and {name} cannot predict others. Pass "
        "the same rows in the same order, or give X and its labels to from_labels or to "
        "cluster_report."
    )
