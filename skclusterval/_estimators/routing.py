"""Which of the arguments of a search's `fit` each estimator gets.

Without metadata routing, a Pipeline's step is addressed as ``step__name``. With it, requests
decide. Either way, ``sample_weight`` goes to whatever takes weights and has not declined them.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._data.matrix import take_table
from .._data.types import Estimator
from .clusterer import parts_of
from .pipelines import steps_of
from .record import is_search

Arguments = Mapping[str, Any]

FIT_TO_FIT = MethodMapping().add(caller="fit", callee="fit")
FIT_TO_SCORE = MethodMapping().add(caller="fit", callee="score")


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def takes_weights(estimator: Estimator) -> bool:
    """Whether `fit` names sample_weight, or it is a search of ours, which takes it by name."""
    if isinstance(estimator, FrozenEstimator):
        return False
    return has_fit_parameter(estimator, "sample_weight") or is_search(estimator)


def weight_request(consumer: object, method: str) -> bool | str | None:
    """An estimator's or scorer's own request for weights: True, False, an alias or None."""
    routing = get_routing_for_object(consumer)
    if isinstance(routing, MetadataRouter):  # it lists its own requests under this name
        routing = dict(routing).get("$self_request")
        routing = routing and routing.router
    return getattr(routing, method).requests.get("sample_weight") if routing else None


def fit_arguments(estimator: Estimator, params: Arguments, path: str = "") -> dict[str, Any]:
    """The arguments for `estimator.fit`. `path` is its prefix. Pass a clone: it may be changed."""
    if not params:
        return {}
    if is_routing():
        _make_requests(estimator, params, path)
        router = MetadataRouter(owner="search").add(method_mapping=FIT_TO_FIT, fitted=estimator)
        return dict(router.route_params(caller="fit", params=params)["fitted"]["fit"])
    arguments = {}
    for own_path, step in steps_of(estimator, path):
        if "sample_weight" in params and takes_weights(step):
            arguments[f"{own_path}sample_weight"] = params["sample_weight"]
        arguments |= {name: value for name, value in params.items() if name.startswith(own_path)}
    return {name.removeprefix(path): value for name, value in arguments.items()}


def only_routing_reaches_weights(pipeline: Estimator) -> bool:
    """Whether a step such as ColumnTransformer needs routing to pass weights to its parts."""
    return any(
        not takes_weights(step) and any(map(takes_weights, parts_of(step)))
        for _, step in steps_of(pipeline)
    )


def check_addresses(estimators: Sequence[Estimator], params: Arguments) -> None:
    """Raise for an argument that no step would get."""
    paths = tuple({path for estimator in estimators for path, _ in steps_of(estimator)})
    for name in params:
        is_routed = is_routing() and "__" not in name  # the search's router has checked these
        if not (name == "sample_weight" or is_routed or name.startswith(paths)):
            raise TypeError(f"fit got {name!r}. Address a Pipeline's step as step__{name}.")


def predict_arguments(clusterer: Estimator, arguments: Arguments, n_rows: int) -> dict[str, Any]:
    """Those of a clusterer's fit arguments that its `predict` needs too, such as `categorical`."""
    if not (arguments and hasattr(clusterer, "predict")):
        return {}
    names = inspect.signature(clusterer.predict).parameters
    return {n: value for n, value in arguments.items() if n in names and not _fits(value, n_rows)}


def for_rows(params: Arguments, positions: NDArray, n_rows: int) -> dict[str, Any]:
    """The fit arguments for a subset of the rows. Those with one value per row are subset too."""
    return {
        name: take_table(value, positions) if _fits(value, n_rows) else value
        for name, value in params.items()
    }


def _fits(value: Any, n_rows: int) -> bool:
    shape = getattr(value, "shape", [len(value)] if isinstance(value, (list, tuple)) else [])
    return list(shape[:1]) == [n_rows]


def _make_requests(estimator: Estimator, params: Arguments, path: str) -> None:
    """Add requests for ``step__name`` and unrequested weights, or routing would not pass them."""
    for own_path, step in steps_of(estimator, path):
        for part in parts_of(step) if "sample_weight" in params else ():
            can_request = takes_weights(part) and hasattr(part, "set_fit_request")
            if can_request and weight_request(part, "fit") is None:
                part.set_fit_request(sample_weight=True)
        addressed = [name for name in params if own_path and name.startswith(own_path)]
        if addressed and hasattr(step, "set_fit_request"):
            step.set_fit_request(**{name.removeprefix(own_path): name for name in addressed})
