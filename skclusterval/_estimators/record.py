"""What a fitted search tells scorers, reports and displays about its choice."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .._data.content_hash import ContentHash
from .._data.metrics import Metric
from .._data.types import Column, Estimator, Matrix, MetricLike
from .clusterer import require_fitted
from .pipelines import last_step


@dataclass(frozen=True, eq=False)
class SearchRecord:
    """A search's `record_`. Every field is plain data, which is what the search stores."""

    # The search's fitted attributes of these names.
    results: dict[str, Any]
    greater_is_better: dict[str, bool]
    best_index: int
    best_k: int
    labels: Column
    candidate_labels: Matrix
    strays: NDArray
    clusterer_path: str  # the prefix of the winning clusterer's own parameters

    # How it judged.
    varies_k: bool  # the candidates differ in nothing but k
    noise: str
    min_cluster_size: float  # in rows
    set_aside: NDArray  # the far rows that every candidate was fitted without
    far_rows: NDArray  # those, and the far rows that were fitted but not scored
    n_far_groups: int
    scored_on: str  # the path of the winner's step whose output was scored, or "input"
    metric_name: MetricLike | None  # None if no scoring read the rows
    metric_params: dict[str, Any]
    preferred_k: dict[str, int]  # what each reported scoring would choose, by its own rule
    doubt: str | None  # why the deciding criterion does not trust its choice

    # What it was fitted on.
    content_hash: ContentHash
    has_column_names: bool
    is_weighted: bool
    seed: int | None  # None for a search that was saved in format 1
    predict_arguments: dict[str, Any]

    @property
    def metric(self) -> Metric | None:
        return None if self.metric_name is None else Metric(self.metric_name, self.metric_params)

    @property
    def scoring(self) -> str:
        """The column of `results` that decided."""
        return next(iter(self.greater_is_better))


def is_search(estimator: Estimator) -> bool:
    return hasattr(type(estimator), "record_")


def find_record(estimator: Estimator) -> SearchRecord:
    """The record of a fitted search, or of the one that a Pipeline ends in."""
    search = last_step(estimator)
    if not is_search(search):
        raise TypeError(
            "This needs a ClusterCountSearch or a ClusterSearch, or a Pipeline that ends in one, "
            f"not {type(search).__name__}."
        )
    require_fitted(search)
    return search.record_
