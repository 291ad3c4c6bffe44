"""The one table of indices, which scorers, searches, docs and tests all read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._data.metrics import Metric
from .._data.options import check_choice
from .._partition.batch import Needs

DEFAULT_INDICES = ("davies_bouldin", "calinski_harabasz", "silhouette", "dunn")


@dataclass(frozen=True)
class Index:
    """A formula over a partition, and what other code must know about it."""

    name: str
    formula: Callable[..., float]
    function: Callable[..., float]  # the public <name>_score
    greater_is_better: bool
    value_range: str
    cost: str
    use: str
    needs: Needs = Needs.CENTROIDS
    min_clusters: int = 2
    has_knee: bool = False  # improves with every k, so the bend of its curve decides
    variant_options: Mapping[str, Any] = field(default_factory=dict)  # passed to `function`
    max_rows: int | None = None  # past this, it always needs sample_size
    takes_medoids: bool = False  # in place of centroids, where the metric has none
    linear_formula: Callable[..., float] | None = None  # linear time, for cosine and sqeuclidean

    def suits(self, metric: Metric) -> bool:
        return metric.has_centroids or self.takes_medoids or Needs.CENTROIDS not in self.needs

    def for_metric(self, metric: Metric) -> Index:
        """The same index, with the formula and the needs that it has under a metric."""
        if self.linear_formula and metric.name in ("cosine", "sqeuclidean") and not metric.params:
            return replace(self, formula=self.linear_formula, needs=Needs.MEANS, max_rows=None)
        return self

    def with_options(self, **options: float | None) -> Index:
        return replace(self, formula=partial(self.formula, **options))


INDICES: dict[str, Index] = {}


def register(index: Index) -> Index:
    INDICES[index.name] = index
    return index


def index_of(function: Callable[..., float], **facts: Any) -> Callable[[Callable], Index]:
    """Turn a formula into the registered index of a public ``<name>_score``."""
    name = function.__name__.removesuffix("_score")
    return lambda formula: register(Index(name, formula, function, **facts))


def get_index(name: object) -> Index:
    check_choice("index", name, INDICES)
    return INDICES[str(name)]


def get_index_names() -> list[str]:
    """The names of the indices, for `evaluate` and for ``scoring=``.

    Each has a function ``<name>_score``. The variants ``"silhouette_cluster_mean"`` and
    ``"gdi11"`` to ``"gdi53"`` (see `dunn_score`) are accepted as names too.

    Examples
    --------
    >>> get_index_names()[:2]
    ['davies_bouldin', 'calinski_harabasz']
    """
    return [name for name, index in INDICES.items() if not index.variant_options]
