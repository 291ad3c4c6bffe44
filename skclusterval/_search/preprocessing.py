"""Fitting one preprocessing step of a Pipeline, with weights wherever they can go."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils import _safe_indexing  # public, despite its name
from sklearn.utils.metadata_routing import get_routing_for_object

from .._estimators.clusterer import shielded, takes_weights


def fit_step(step: Any, X: Any, y: Any, weights: Any, params: dict[str, Any]) -> Any:
    """Fit a step in place, and return its output for X."""
    X = shielded(X, step)
    if weights is None or "sample_weight" in params:
        return _fit_transform(step, X, y, params)

    parts = [step, *(part for part in step.get_params().values() if hasattr(part, "fit"))]
    with config_context(enable_metadata_routing=True):
        weighted = [part for part in parts if _ask_for_weights(part)]
    if step in weighted:
        return _fit_transform(step, X, y, params | {"sample_weight": weights})

    # What takes no weights can still do without the absent rows, unless it must know all values.
    present = np.flatnonzero(weights)
    must_see_all = any(getattr(part, "handle_unknown", None) == "error" for part in parts)
    is_subset = len(present) < len(weights) and not must_see_all
    inputs = [X, y, weights]
    if is_subset:
        inputs = [None if each is None else _safe_indexing(each, present) for each in inputs]
    # Only metadata routing takes weights to the parts of a ColumnTransformer.
    is_routed = bool(weighted and get_routing_for_object(step).consumes("fit", ["sample_weight"]))
    with config_context(enable_metadata_routing=is_routed or None):
        routed = {"sample_weight": inputs[2]} if is_routed else {}
        output = _fit_transform(step, inputs[0], inputs[1], params | routed)
    return step.transform(X) if is_subset else output


def _ask_for_weights(part: Any) -> bool:
    """Request weights for a part that takes them, unless the user declined; say if it gets them."""
    if not takes_weights(part):
        return False
    if not hasattr(part, "set_fit_request"):
        return True
    request = getattr(get_routing_for_object(part), "fit", None)
    if request is not None and request.requests.get("sample_weight") is False:
        return False
    part.set_fit_request(sample_weight=True)
    return True


def _fit_transform(step: Any, X: Any, y: Any, params: dict[str, Any]) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **params)
    return step.fit(X, y, **params).transform(X)
