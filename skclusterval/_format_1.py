"""Load searches, scorers and criteria that were pickled in format 1.

Those pickles name private modules that do not exist in this version. This module provides the
names, and upgrades each object's state as it is loaded.
"""

import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._clusterers.kmeans import PreciseKMeans
from ._clusterers.portfolio import PortfolioClusterer
from ._data import blocks, metrics, rows
from ._estimators.pipelines import name_after_steps, steps_of
from ._estimators.scorer import ClusterScorer
from ._estimators.splitter import FullDataSplit
from ._saving import UPGRADES, State


class Fingerprint:
    """Receives what format 1 kept in place of a content hash."""

    marks: NDArray | str | None
    n_rows: int | None
    is_weighted: bool


def _upgrade_search(state: State) -> State:
    state |= {"metric_params": None, "score_on": None}
    fingerprint, preferred_k = state.pop("_fingerprint", None), state.pop("_preferred_k", {})
    scores_input = state.pop("_scores_raw_input", False)
    if "best_estimator_" not in state:
        return state
    found: dict[str, Any] = {"kind": "name", "name": fingerprint.marks}
    if isinstance(fingerprint.marks, np.ndarray):
        found = {"kind": "marks", "marks": fingerprint.marks, "n_rows": fingerprint.n_rows}
    metric = None if state["metric"] is None else metrics.check_metric(state["metric"])
    winner = state["best_estimator_"]
    state["results_"]["stray_fraction"] = np.zeros(len(state["results_"]["k"]))
    state["strays_"] = np.empty(0, np.intp)
    state["_record"] = {
        "varies_k": "k_param" in state,
        "noise": state["noise"],
        "min_cluster_size": 1.0,  # no scored candidate had a smaller cluster than was asked for
        "set_aside": state["strays_"],
        "scored_on": name_after_steps(winner, 0 if scores_input else len(steps_of(winner)) - 1),
        "metric_name": metric and metric.name,
        "metric_params": {},
        "preferred_k": preferred_k,
        "doubt": None,
        "content_hash": found,
        "is_weighted": fingerprint.is_weighted,
        "seed": None,
        "predict_arguments": {},
    }
    return state


def _upgrade_portfolio_clusterer(state: State) -> State:
    state |= {"k_values": None, "metric_params": None}
    if "_labeller" not in state:
        return state
    labeller, model = vars(state.pop("_labeller")), state["_model"]
    if "axes" in labeller:
        model = {"kind": "gaussians", "axes": vars(labeller["axes"]), "mixture": vars(model)}
    elif "sample" in labeller:
        metric = labeller["metric"].name, dict(labeller["metric"].params)
        model = {"kind": "rows", "sample": labeller["sample"], "metric": metric, "labels": model}
    else:
        model = {"kind": "centres", "centres": model}
    name = metrics.check_metric(state["metric"]).name
    return state | {"_model": model, "_reduction": None, "_metric": (name, {})}


def _receiver(name: str) -> type:
    """An empty class, to receive the attributes that were pickled under this class name."""
    return type(name, (), {})


def _provide(path: str, *things: Any) -> None:
    """Let pickle find classes and functions under their format 1 module path."""
    parts = ["skclusterval", *path.split(".")]
    for depth in range(2, len(parts) + 1):
        name = ".".join(parts[:depth])
        module = sys.modules.setdefault(name, ModuleType(name))
    vars(module).update({thing.__name__: thing for thing in things})


UPGRADES["BaseSearch"] = _upgrade_search
UPGRADES["ClusterSearch"] = lambda state: state | {"k_values": None}
UPGRADES["PortfolioClusterer"] = _upgrade_portfolio_clusterer
UPGRADES["ClusterScorer"] = lambda state: state | {"score_on": None}

_provide("_report.fingerprint", Fingerprint)
_provide("_kmeans.estimator", PreciseKMeans)
_provide("_scorers.scorer", ClusterScorer)
_provide("_scorers.splitter", FullDataSplit)
_provide("_validation.metrics", metrics.Metric)
# The lazy labels of a search that was fitted on a Dask collection call these.
_provide("_geometry.rows", rows.Rows)
_provide("_geometry.blocks", blocks.with_short_indices, blocks.spans)

# The winners of ClusterSearch().
_provide("_criteria.consensus.axes", _receiver("Axes"))
_provide("_criteria.consensus.gaussians", _receiver("Gaussians"))
_provide("_search.portfolio.clusterer", PortfolioClusterer)
_provide(
    "_search.portfolio.labellers",
    *map(_receiver, ["NearestCentre", "LikeliestGaussian", "NearestRow"]),
)
