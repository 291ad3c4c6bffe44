"""What a clusterer, alone or at the end of a Pipeline, saw and how it measured it."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._data.metrics import Metric, check_metric

_AFFINITY_METRICS = {"cosine": "cosine", "precomputed_nearest_neighbors": "precomputed"}


def flat_steps(estimator: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """The working steps, through nested Pipelines, each with its parameter prefix."""
    if not isinstance(estimator, Pipeline):
        return [(prefix, estimator)]
    return [
        flat
        for name, step in estimator.steps
        if step is not None and not isinstance(step, str)
        for flat in flat_steps(step, f"{prefix}{name}__")
    ]


def last_step(estimator: Any) -> Any:
    return flat_steps(estimator)[-1][1]


def trace_input(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The clusterer inside fitted Pipelines and searches, and X as it reaches that clusterer."""
    if isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    *transformers, clusterer = (step for _, step in flat_steps(estimator))
    for transformer in transformers:
        X = transformer.transform(shielded(X, transformer))
    # Our default searches stay in front of their winners: they also predict for Dask input.
    if hasattr(clusterer, "best_estimator_") and clusterer.estimator is not None:
        return trace_input(clusterer.best_estimator_, X)
    return clusterer, X


def reject_similarities(clusterer: Any) -> None:
    if getattr(clusterer, "affinity", None) == "precomputed":
        raise ValueError(
            f'{type(clusterer).__name__}(affinity="precomputed") takes a similarity matrix, but '
            "indices need distances or features. Give it the features and a named affinity, or "
            "score its labels against the features with evaluate(X, labels)."
        )


def clusterer_metric(clusterer: Any) -> Metric:
    """The metric that a clusterer's parameters name. Tags do not tell: most say "not pairwise"."""
    reject_similarities(clusterer)
    affinity, metric = getattr(clusterer, "affinity", None), getattr(clusterer, "metric", None)
    if metric is None:
        return check_metric(_AFFINITY_METRICS.get(str(affinity), "euclidean"))
    params = dict(getattr(clusterer, "metric_params", None) or {})
    if metric in ("minkowski", "p") and getattr(clusterer, "p", None) is not None:
        metric, params = "minkowski", {"p": clusterer.p, **params}
    return check_metric("chebyshev" if metric == "infinity" else metric, params)


def takes_weights(step: Any) -> bool:
    """Whether `fit` names sample_weight, or the step is a search, which passes it on."""
    return has_fit_parameter(step, "sample_weight") or getattr(step, "_forwards_weights", False)


def fit_labels(clusterer: Any, X: Any, **fit_params: Any) -> Any:
    """Fit a clusterer in place, and return the labels of the rows."""
    X = shielded(X, clusterer)
    if hasattr(clusterer, "fit_predict"):
        return clusterer.fit_predict(X, **fit_params)
    clusterer.fit(X, **fit_params)
    return clusterer.labels_ if hasattr(clusterer, "labels_") else clusterer.predict(X)


def shielded(X: Any, step: Any) -> Any:
    """X, or a copy of it for a step whose parameters allow it to overwrite its input."""
    settings = step.get_params()
    may_overwrite = any(
        name.rpartition("__")[2] in ("copy", "copy_x") and value is not True
        for name, value in settings.items()
    )
    return X.copy() if may_overwrite and hasattr(X, "copy") else X
