"""Opens what the first format stored. Its pickles name private modules, which have since moved."""

import sys
from types import ModuleType

from ._clusterers.kmeans.estimator import PreciseKMeans
from ._clusterers.portfolio import PortfolioClusterer, axes, gaussians, labellers
from ._data import blocks, metrics, rows
from ._estimators.scorer import ClusterScorer
from ._estimators.splitter import FullDataSplit


def _provide(path: str, *things: object) -> None:
    """Let pickle find classes and functions in a module that no longer exists."""
    parts = ["skclusterval", *path.split(".")]
    for depth in range(2, len(parts) + 1):
        name = ".".join(parts[:depth])
        module = sys.modules.setdefault(name, ModuleType(name))
    vars(module).update({getattr(thing, "__name__"): thing for thing in things})  # noqa: B009


_provide("_kmeans.estimator", PreciseKMeans)
_provide("_scorers.scorer", ClusterScorer)
_provide("_scorers.splitter", FullDataSplit)
_provide("_validation.metrics", metrics.Metric)
_provide("_geometry.rows", rows.Rows)
_provide("_geometry.blocks", blocks.with_short_indices, blocks.spans)
_provide("_criteria.consensus.axes", axes.Axes)
_provide("_criteria.consensus.gaussians", gaussians.Gaussians)
_provide("_search.portfolio.clusterer", PortfolioClusterer)
_provide(
    "_search.portfolio.labellers",
    labellers.NearestCentre,
    labellers.LikeliestGaussian,
    labellers.NearestRow,
)
