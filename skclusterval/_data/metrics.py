"""Distance metrics and their names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .options import check_choice

BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_METRICS = sorted(
    (
        *BOOLEAN_METRICS,
        *("braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine"),
        *("euclidean", "gower", "hamming", "haversine", "l1", "l2", "mahalanobis", "manhattan"),
        *("matching", "minkowski", "nan_euclidean", "precomputed", "seuclidean", "sqeuclidean"),
    )
)
_SYNONYMS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "matching": "hamming"}
_MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


@dataclass(frozen=True)
class Metric:
    """A metric's canonical name, or a callable, with its keyword arguments."""

    name: str | Callable[..., float] = "euclidean"
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def has_centroids(self) -> bool:
        return self.name in ("euclidean", "cosine")

    @property
    def is_precomputed(self) -> bool:
        return self.name == "precomputed"

    @property
    def reads_codes(self) -> bool:
        """Whether rows are an encoded mixed table, whose scales are `params["columns"]`."""
        return self.name in ("gower", "hamming") and "columns" in self.params

    @property
    def depends_on_rows(self) -> bool:
        """Whether the metric estimates variances from the rows that it is given."""
        return self.name in ("seuclidean", "mahalanobis") and not self.params


EUCLIDEAN = Metric()


def check_metric(metric: Any, params: Mapping[str, Any] | None = None) -> Metric:
    """The metric under its one canonical name."""
    if isinstance(metric, Metric):
        return metric
    params = dict(params or {})
    if callable(metric):
        return Metric(metric, params)
    if metric == "euclidean" and not params:
        return EUCLIDEAN
    advice = " For any other distance, pass a callable that takes two rows."
    check_choice("metric", metric, _METRICS, advice)
    if metric == "minkowski" and set(params) <= {"p"} and params.get("p", 2) in _MINKOWSKI_NAMES:
        return Metric(_MINKOWSKI_NAMES[params.get("p", 2)])
    name = _SYNONYMS.get(metric, metric)
    if params and name in ("euclidean", "cosine", "precomputed"):
        raise ValueError(f"metric={metric!r} takes no metric_params, but got {sorted(params)}.")
    return Metric(name, params)
