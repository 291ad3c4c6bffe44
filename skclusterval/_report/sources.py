"""Which of the user's tables describes the clusters, and how the estimator read its columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.compose import ColumnTransformer

from .._data.dataset import Dataset
from .._data.matrix import column_names
from .._data.metrics import Metric
from .._data.order import check_same_order
from .._data.types import ColumnLike, Estimator, TableLike
from .._data.variables import Role, Source, has_lazy_text, is_documents, is_table
from .._estimators.pipelines import steps_of
from .._estimators.trace import Trace
from .._tables import TableEncoder

Outcomes = TableLike | ColumnLike | Mapping[str, ColumnLike]

_ENCODER_ROLES: dict[str, Role] = {"dropped": "dropped", "category": "category"}


def source_of_data(data: Dataset) -> Source | None:
    X = data.table
    if data.metric.is_precomputed or not (is_table(X) or is_documents(X)):
        return None
    return Source(X, names=column_names(X), roles=_metric_roles(data.metric))


def source_of_trace(fitted: Trace, data: Dataset) -> Source | None:
    """The first table on the way to the clusterer, or the documents that it starts from."""
    for stage, X in enumerate(fitted.stages[:-1]):
        following = fitted.transformers[stage].estimator
        if is_documents(X):
            analyzer = following.build_analyzer() if hasattr(following, "build_analyzer") else None
            return Source(X, split_words=analyzer)
        if is_table(X) and not has_lazy_text(X):
            names = fitted.names_at(stage)
            return Source(X, names=names, roles=_roles_from(fitted, stage, names))
    source = source_of_data(data)
    return source and replace(source, names=fitted.names_at(fitted.scored_stage))


def read_features(features: TableLike, X: TableLike, x_name: str = "X") -> Source | None:
    """X, or whatever else carries the rows' index, is there to check their order."""
    check_same_order(X, features, "features", x_name)
    return None if features is None else Source.of(features, "features")


def read_outcomes(outcomes: Outcomes, X: TableLike, x_name: str = "X") -> list[Source]:
    """A table, one column, or a dict of columns."""
    if outcomes is None:
        return []
    if isinstance(outcomes, str) or (
        isinstance(outcomes, list) and outcomes and outcomes[0] in (column_names(X) or ())
    ):
        raise TypeError(
            f"outcomes takes columns, not their names. Pass outcomes=frame[{outcomes!r}]."
        )
    if isinstance(outcomes, Mapping):
        named = {str(name): column for name, column in outcomes.items()}
    elif is_table(outcomes):
        check_same_order(X, outcomes, "outcomes", x_name)
        names = column_names(outcomes) or [f"outcome {i}" for i in range(np.shape(outcomes)[1])]
        return [Source(outcomes, "outcomes", names)]
    else:
        name = outcomes.name if hasattr(outcomes, "to_frame") else None
        named = {str(name or "outcome"): outcomes}
    for column in named.values():
        check_same_order(X, column, "outcomes", x_name)
    return [Source.of_column(column, "outcomes", name) for name, column in named.items()]


def _metric_roles(metric: Metric) -> dict[int, Role]:
    scales = metric.params["columns"] if metric.reads_codes else []
    return {
        position: "category" if scale["weight"] else "dropped"
        for position, scale in enumerate(scales)
        if scale["kind"] == "category" or not scale["weight"]
    }


def _roles_from(fitted: Trace, stage: int, names: list[str] | None) -> dict[int, Role]:
    """The roles that the next step gives, and later ones to columns that keep their names."""
    roles = _step_roles(fitted.transformers[stage].estimator)
    position_of = {name: position for position, name in enumerate(names or ())}
    for (_, step), X in zip(fitted.transformers[stage + 1 :], fitted.stages[stage + 1 :]):
        if own_names := column_names(X):
            for position, role in _step_roles(step).items():
                if own_names[position] in position_of:
                    roles.setdefault(position_of[own_names[position]], role)
    return roles


def _step_roles(step: Estimator) -> dict[int, Role]:
    if isinstance(step, TableEncoder):
        kinds = (column["kind"] for column in step.columns_.values())
        return dict(enumerate(_ENCODER_ROLES.get(kind, "parsed") for kind in kinds))
    if isinstance(step, ColumnTransformer):
        return _column_transformer_roles(step)
    if hasattr(step, "categories_"):
        return dict.fromkeys(range(len(step.categories_)), "category")
    return {}


def _column_transformer_roles(step: ColumnTransformer) -> dict[int, Role]:
    everything = np.arange(step.n_features_in_)
    names = getattr(step, "feature_names_in_", ())
    position_of = {name: position for position, name in enumerate(names)}

    def locate(key: ColumnLike) -> list[int]:
        if isinstance(key, slice):
            stop = position_of[key.stop] + 1 if isinstance(key.stop, str) else key.stop
            key = everything[position_of.get(key.start, key.start) : stop : key.step]
        keys = [position_of.get(each, each) for each in np.atleast_1d(np.asarray(key)).tolist()]
        return everything[keys].tolist()

    unnamed, used, roles = set(everything.tolist()), set[int](), dict[int, Role]()
    for name, transformer, key in step.transformers_:
        positions = sorted(unnamed) if name == "remainder" else locate(key)
        unnamed -= set(positions)
        if transformer == "drop" or not positions:
            continue
        own: dict[int, Role] = {}
        for _, part in steps_of(transformer, thaw=True):
            if getattr(part, "n_features_in_", None) == len(positions):
                own = _step_roles(part) | own
        roles |= {positions[at]: role for at, role in own.items() if role != "dropped"}
        used |= {position for at, position in enumerate(positions) if own.get(at) != "dropped"}
    return roles | dict.fromkeys(set(everything.tolist()) - used, "dropped")
