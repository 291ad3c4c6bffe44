"""How many clusters, and are they any good? Cluster validation for scikit-learn."""

from ._clusterers.kmeans import PreciseKMeans  # noqa: F401
from ._clusterers.medoids import KMedoids
from ._clusterers.portfolio import PortfolioClusterer  # noqa: F401
from ._criteria.base import Criterion
from ._criteria.consensus import Consensus
from ._criteria.gap import GapStatistic
from ._criteria.named_scorers import get_scorer, get_scorer_names
from ._criteria.prediction_strength import PredictionStrength
from ._criteria.stability import ClusterStability, Stability, cluster_stability
from ._displays.clustergram import ClustergramDisplay
from ._displays.clusters import ClusterDisplay
from ._displays.indices import RivalDisplay, SilhouetteDisplay
from ._displays.profile import ProfileDisplay
from ._displays.search import SearchDisplay
from ._estimators.scorer import ClusterScorer, make_cluster_scorer
from ._estimators.splitter import FullDataSplit
from ._geometry.gower import gower_distances
from ._indices.centroid import (
    calinski_harabasz_score,
    davies_bouldin_score,
    pbm_score,
    wemmert_gancarski_score,
    xie_beni_score,
)
from ._indices.compactness import ball_hall_score, banfeld_raftery_score, s_dbw_score, wcss_score
from ._indices.density import dbcv_score, neighbor_agreement_score
from ._indices.dunn import dunn_score
from ._indices.evaluate import evaluate, evaluate_many
from ._indices.pairwise import (
    baker_hubert_gamma_score,
    c_index_score,
    mcclain_rao_score,
    point_biserial_score,
)
from ._indices.registry import get_index_names
from ._indices.silhouette import silhouette_samples, silhouette_score, simplified_silhouette_score
from ._monitoring.drift import ClusterDrift, cluster_drift
from ._monitoring.matching import match_clusters
from ._report.report import ClusterReport, cluster_report
from ._saving import _restore
from ._search.cluster_search import ClusterSearch
from ._search.count_search import ClusterCountSearch
from ._search.labelings import GivenLabels, compare_labelings  # noqa: F401
from ._tables import TableEncoder

from . import _format_1  # noqa: F401  # isort: skip

__version__ = "0.3.0"

__all__ = [
    "ClusterCountSearch",
    "ClusterDisplay",
    "ClusterDrift",
    "ClusterReport",
    "ClusterScorer",
    "ClusterSearch",
    "ClusterStability",
    "ClustergramDisplay",
    "Consensus",
    "Criterion",
    "FullDataSplit",
    "GapStatistic",
    "KMedoids",
    "PredictionStrength",
    "ProfileDisplay",
    "RivalDisplay",
    "SearchDisplay",
    "SilhouetteDisplay",
    "Stability",
    "TableEncoder",
    "baker_hubert_gamma_score",
    "ball_hall_score",
    "banfeld_raftery_score",
    "c_index_score",
    "calinski_harabasz_score",
    "cluster_drift",
    "cluster_report",
    "cluster_stability",
    "compare_labelings",
    "davies_bouldin_score",
    "dbcv_score",
    "dunn_score",
    "evaluate",
    "evaluate_many",
    "get_index_names",
    "get_scorer",
    "get_scorer_names",
    "gower_distances",
    "make_cluster_scorer",
    "match_clusters",
    "mcclain_rao_score",
    "neighbor_agreement_score",
    "pbm_score",
    "point_biserial_score",
    "s_dbw_score",
    "silhouette_samples",
    "silhouette_score",
    "simplified_silhouette_score",
    "wcss_score",
    "wemmert_gancarski_score",
    "xie_beni_score",
]

# Pickles look up our classes here by name, including three that are not public. They look up a
# function by its `__module__`. Setting that to this package lets the private modules move.
for _function in [_restore, *(globals()[name] for name in __all__ if name.islower())]:
    _function.__module__ = __name__
