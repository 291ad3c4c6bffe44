"""One call of a search's `fit`: its arguments, and the options that bear on what is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._criteria.base import Criterion
from .._data.metrics import Metric, check_metric
from .._data.order import check_same_orders
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.routing import Arguments, is_routing, weight_request
from .rules import Rules
from .scoring import scoring_step, weight_alias


@dataclass(frozen=True, eq=False)
class Request:
    X: TableLike
    y: ColumnLike
    params: Arguments  # for the estimators
    score_weights: ColumnLike
    criteria: Sequence[Criterion]
    metric: Metric | None
    score_on: str | None
    seed: int | None  # for users' estimators; None leaves them unseeded

    @classmethod
    def of(
        cls,
        search: Estimator,
        rules: Rules,
        seed: int | None,
        X: TableLike,
        y: ColumnLike,
        params: dict[str, Any],
    ) -> "Request":
        if search.metric is None and search.metric_params:
            raise ValueError("metric_params needs a metric whose parameters it sets.")
        if params.get("sample_weight") is None:
            params = {name: value for name, value in params.items() if name != "sample_weight"}
        check_same_orders(X, y=y, **params)
        alias: str | None = "sample_weight"
        if is_routing():
            own = weight_request(search, "fit")
            if isinstance(own, str) and own not in params:
                own = True  # a router such as a Pipeline has changed the alias to the plain name
            alias = weight_alias(search.scoring, own)
            by_request = {n: v for n, v in params.items() if n != "sample_weight" and "__" not in n}
            search.get_metadata_routing().validate_metadata(method="fit", params=by_request)
        return cls(
            X,
            y,
            params,
            score_weights=params.get(alias) if alias else None,
            criteria=list(rules.criteria.values()),
            metric=search.metric and check_metric(search.metric, search.metric_params),
            score_on=scoring_step(search.scoring, search.score_on),
            seed=None if search.random_state is None else seed,
        )

    @property
    def reads_rows(self) -> bool:
        return any(criterion.reads_rows for criterion in self.criteria)
