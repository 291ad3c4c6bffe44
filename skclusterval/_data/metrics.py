"""Distance metrics, and matrices that hold distances in place of features."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .options import check_choice
from .types import (
    TableLike,
)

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

# Relative to the largest entry. Distances computed from float32 dot products are this far off.
_ROUNDING = 1e-3
_CHECK_ROWS = 256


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
        """Whether the metric takes variances from the rows that it is given."""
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


def check_distance_matrix(D: Any) -> None:
    """Raise unless D holds the distances between all pairs of rows."""
    if sparse.issparse(D):
        raise ValueError(
            'metric="precomputed" needs a dense distance matrix: in a sparse neighbour graph, '
            "absent entries would count as distance 0. Pass the features and their metric, or "
            "the full matrix from sklearn.metrics.pairwise_distances."
        )
    if not isinstance(D, np.ndarray):
        raise ValueError('metric="precomputed" needs a matrix in memory. Pass the features.')
    if D.shape[0] != D.shape[1]:
        raise ValueError(
            f'metric="precomputed" needs a square distance matrix, but X has shape {D.shape}. '
            "In cross-validation, use cv=FullDataSplit()."
        )
    fault = _distance_fault(D)
    if fault:
        raise ValueError(f'metric="precomputed" needs a distance matrix, but X {fault}')


def looks_like_distances(X: TableLike) -> bool:
    """Whether X, given as features, is almost certainly a distance matrix."""
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "biuf":
        return False
    if X.shape != (len(X), len(X)) or len(X) < 4:
        return False
    first = X[0].astype(np.float64)
    return bool(
        abs(first[0]) <= _ROUNDING * first.max()
        and np.count_nonzero(X) >= X.size / 2
        and X.max() > X[X != 0].min(initial=X.max())  # 0/1 features are no distances
        and _distance_fault(X) is None
    )


def _distance_fault(D: NDArray) -> str | None:
    lowest, highest = float(D.min()), float(D.max())
    if not np.isfinite([lowest, highest]).all():
        return "contains NaN or infinity."
    tolerance = _ROUNDING * highest
    if lowest < -tolerance or D.diagonal().max() > tolerance:
        return (
            "has negative entries or a non-zero diagonal, as a similarity matrix does. Convert "
            "similarities to distances first, or pass the features."
        )
    for start in range(0, len(D), _CHECK_ROWS):
        strip = slice(start, start + _CHECK_ROWS)
        skew = np.subtract(D[start:, strip], D[strip, start:].T, dtype=np.float64)
        if max(skew.max(), -skew.min()) > tolerance:
            return "is not symmetric. If that is intended, pass (X + X.T) / 2."
    return None
