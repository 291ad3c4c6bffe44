"""Inspect a user's estimator, and call it without side effects."""

from typing import Any

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

from .._data.lazy import kept_lazy
from .._data.metrics import Metric, check_metric
from .._data.types import Column, Estimator, TableLike

_AFFINITY_METRICS = {"cosine": "cosine", "precomputed_nearest_neighbors": "precomputed"}


def reject_similarities(clusterer: Estimator) -> None:
    if getattr(clusterer, "affinity", None) == "precomputed":
        raise ValueError(
            f'{type(clusterer).__name__}(affinity="precomputed") takes a similarity matrix, but '
            "indices need distances or features. Give it the features and a named affinity, or "
            "score its labels against the features with evaluate(X, labels)."
        )


def clusterer_metric(clusterer: Estimator) -> Metric:
    """Read a clusterer's metric from its parameters. Tags do not help: most say "not pairwise"."""
    reject_similarities(clusterer)
    affinity, metric = getattr(clusterer, "affinity", None), getattr(clusterer, "metric", None)
    if metric is None:
        return check_metric(_AFFINITY_METRICS.get(str(affinity), "euclidean"))
    params = dict(getattr(clusterer, "metric_params", None) or {})
    if metric in ("minkowski", "p") and getattr(clusterer, "p", None) is not None:
        metric, params = "minkowski", {"p": clusterer.p, **params}
    return check_metric("chebyshev" if metric == "infinity" else metric, params)


def require_fitted(estimator: Estimator) -> None:
    if not is_fitted(estimator):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


def is_fitted(estimator: Estimator) -> bool:
    """By scikit-learn's convention. Its own check needs tags, which other libraries may lack."""
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return estimator.__sklearn_is_fitted__()
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


def parts_of(estimator: Estimator) -> list[Estimator]:
    """The estimator and those nested in it. Frozen ones are left out, as they must not change."""
    if isinstance(estimator, FrozenEstimator):
        return []
    nested = [each for each in estimator.get_params().values() if hasattr(each, "get_params")]
    frozen = [id(each.estimator) for each in nested if isinstance(each, FrozenEstimator)]
    parts = (each for each in nested if not isinstance(each, (type, FrozenEstimator)))
    return [estimator, *(each for each in parts if id(each) not in frozen)]


def seeded_clone(estimator: Estimator, seed: int | None) -> Estimator:
    """A clone in which every random_state that is None is set to `seed`."""
    estimator = clone(estimator)
    for part in parts_of(estimator) if seed is not None else ():
        if part.get_params(deep=False).get("random_state", seed) is None:
            part.set_params(random_state=seed)
    return estimator


def fit_labels(clusterer: Estimator, X: TableLike, **arguments: Any) -> Column:
    """Fit a clusterer in place, and return the labels of the rows."""
    given = shielded(X, clusterer)
    if hasattr(clusterer, "fit_predict"):
        return clusterer.fit_predict(given, **arguments)
    clusterer.fit(given, **arguments)
    return clusterer.labels_ if hasattr(clusterer, "labels_") else clusterer.predict(X)


def shielded(X: TableLike, estimator: Estimator) -> TableLike:
    """X in a form that the estimator can neither overwrite nor pull out of Dask."""
    may_overwrite = any(
        name.rpartition("__")[2] in ("copy", "copy_x") and value is not True
        for name, value in estimator.get_params().items()
    )
    X = X.copy() if may_overwrite and hasattr(X, "copy") else X
    return kept_lazy(X, type(estimator).__name__)
