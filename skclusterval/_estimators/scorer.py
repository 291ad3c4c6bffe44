"""Scorers: `(estimator, X)` in, a number out, and greater is always better."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils.metadata_routing import MetadataRequest

from .._data.lazy import kept_lazy
from .._data.matrix import keep_rows
from .._data.metrics import EUCLIDEAN, Metric
from .._data.options import draw_seed
from .._data.order import check_same_orders
from .._data.types import ColumnLike, Estimator, TableLike
from .._indices.measure import worsen
from .._indices.registry import INDICES, Index
from .._saving import Saved
from .labels import labels_to_score
from .routing import is_routing
from .trace import trace


class ClusterScorer(Saved):
    """What `make_cluster_scorer` and `get_scorer` return.

    Pass it as ``scoring``, or call it as ``scorer(fitted_estimator, X)``. Greater is better.
    """

    def __init__(
        self,
        score_func: Callable[..., float],
        greater_is_better: bool,
        options: dict[str, Any],
        score_on: str | None = None,
    ) -> None:
        self.score_func = score_func
        self.greater_is_better = greater_is_better
        self.options = options
        self.score_on = score_on
        self._weight_request: bool | str | None = None

    @property
    def name(self) -> str:
        stem = getattr(self.score_func, "__name__", "score").removesuffix("_score")
        return stem if self.greater_is_better else f"neg_{stem}"

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    def __call__(
        self,
        estimator: Estimator,
        X: TableLike,
        y: ColumnLike = None,
        *,
        sample_weight: ColumnLike = None,
    ) -> float:
        """Score a fitted estimator's labels for X. A search's strays count only as a penalty."""
        check_same_orders(X, sample_weight=sample_weight)
        traced = trace(estimator, X, self.score_on)
        metric = EUCLIDEAN if "metric" in self.options else traced.metric
        labels = labels_to_score(traced, sample_weight)
        if not (traced.search and traced.has_strays):
            return self.score_labels(traced.scored, labels, sample_weight, metric)
        is_kept = ~np.isin(np.arange(len(labels)), traced.search.strays)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        X, labels, weights = keep_rows(
            is_kept, traced.scored, [labels], weights, traced.metric.is_precomputed
        )
        share = traced.search.results["stray_fraction"][traced.search.best_index]
        return worsen(self.score_labels(X, labels, weights, metric), 1 - share, True)

    def score_labels(
        self,
        X: TableLike,
        labels: ColumnLike,
        sample_weight: ColumnLike,
        metric: Metric,
        **defaults: Any,
    ) -> float:
        """Score labels. The scorer's own options take priority over `metric` and `defaults`."""
        accepted = self._parameters()
        options = {name: value for name, value in defaults.items() if name in accepted}
        if "metric" in accepted and "metric" not in self.options and metric != EUCLIDEAN:
            options["metric"] = metric.name
            if metric.params:
                is_ours = "metric_params" in accepted
                options.update({"metric_params": metric.params} if is_ours else metric.params)
        elif metric.is_precomputed and self.score_func in _CENTROID_FUNCTIONS_OF_SCIKIT_LEARN:
            raise ValueError(
                f"{self.name} needs features, but the clusterer takes precomputed distances. "
                'Use a pairwise index, such as get_scorer("silhouette").'
            )
        if "sample_size" in self.options and "random_state" in accepted:
            options.setdefault("random_state", 0)  # candidates must be compared on the same rows
        if sample_weight is not None:
            if "sample_weight" not in accepted:
                raise self._no_weights_error()
            options["sample_weight"] = sample_weight
        if index_of(self.score_func) is None:
            X = kept_lazy(X, self.name)
        return self.sign * float(self.score_func(X, labels, **(options | self.options)))

    def set_score_request(self, *, sample_weight: bool | str | None) -> ClusterScorer:
        """Say whether metadata routing should pass `sample_weight`, or under which alias."""
        if not is_routing():
            raise RuntimeError(
                "set_score_request needs sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        if self._accept_sample_weight():
            request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _no_weights_error(self) -> ValueError:
        return ValueError(f"{self!r} takes no sample_weight. Every index of skclusterval does.")

    def _accept_sample_weight(self) -> bool:
        # With routing off, scikit-learn asks this of every scorer in a dict.
        return "sample_weight" in self._parameters()

    def _parameters(self) -> Any:
        return inspect.signature(self.score_func).parameters

    def __repr__(self) -> str:
        arguments = [getattr(self.score_func, "__name__", repr(self.score_func))]
        if not self.greater_is_better:
            arguments.append("greater_is_better=False")
        if self.score_on is not None:
            arguments.append(f"score_on={self.score_on!r}")
        arguments += [f"{name}={value!r}" for name, value in self.options.items()]
        return f"make_cluster_scorer({', '.join(arguments)})"


_CENTROID_FUNCTIONS_OF_SCIKIT_LEARN = (
    metrics.davies_bouldin_score,
    metrics.calinski_harabasz_score,
)


def index_of(score_func: object) -> Index | None:
    """The index that one of our ``<name>_score`` functions computes."""
    return next((index for index in INDICES.values() if index.function is score_func), None)


def make_cluster_scorer(
    score_func: Callable[..., float],
    *,
    greater_is_better: bool | None = None,
    score_on: str | None = None,
    **kwargs: Any,
) -> ClusterScorer:
    """Turn a function of ``(X, labels)`` into a scorer for GridSearchCV and similar tools.

    The scorer needs no ``y``. It scores what the clusterer saw, which for a Pipeline is the
    input of its last step, and follows the clusterer's ``metric``. A clusterer without
    ``predict`` is cloned and fitted to the rows that are scored.

    Parameters
    ----------
    score_func : callable
        Called as ``score_func(X, labels, **kwargs)``.
    greater_is_better : bool, optional
        If False, the scorer negates the function. By default it is looked up for this package's
        indices and scikit-learn's three, and is True for any other function.
    score_on : str, optional
        The Pipeline step whose output is scored, or "input" for X itself. In a grid that varies
        the preprocessing, name the last step that all candidates share: scores from different
        spaces cannot be compared.
    **kwargs
        Options of the function, such as ``noise``, ``metric`` or ``sample_size``.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from skclusterval import davies_bouldin_score
    >>> X = [[0], [1], [4], [5]]
    >>> make_cluster_scorer(davies_bouldin_score, q=2)(KMeans(2, random_state=0).fit(X), X)
    -0.25
    """
    if not callable(score_func):
        raise TypeError(
            f"score_func must be a function of (X, labels), not {score_func!r}. For a name, "
            "use get_scorer."
        )
    if isinstance(score_func, partial) and not score_func.args:
        kwargs, score_func = score_func.keywords | kwargs, score_func.func
    inspect.signature(score_func).bind(None, None, **kwargs)  # a mistyped option fails here
    if greater_is_better is None:
        index = index_of(score_func)
        greater_is_better = (
            index.greater_is_better if index else score_func is not metrics.davies_bouldin_score
        )
    if kwargs.get("random_state") is not None:
        kwargs["random_state"] = draw_seed(kwargs["random_state"])
    return ClusterScorer(score_func, greater_is_better, kwargs, score_on)
