"""The cluster report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.dataset import Dataset
from .._data.options import check_count
from .._data.order import has_index
from .._data.types import (
    ColumnLike,
    Estimator,
    MetricLike,
    MetricParams,
    RandomStateLike,
    TableLike,
)
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .choice import describe_choice
from .clustering import SAMPLE_SIZE, Clustering
from .described import Described
from .features import find_features
from .figures import gather_figures
from .findings import Findings
from .layout import lay_out
from .profile import make_profile
from .remarks import remark_on_clusters, remark_on_search
from .render import as_html, as_text
from .sources import Outcomes, read_features, read_outcomes, source_of_data, source_of_trace
from .tables import Source


class ClusterReport(Findings):
    """What the clusters are and how good: made by `cluster_report` or a search's ``report``.

    It prints as aligned text and shows as HTML in a notebook. Figures that the metric or the
    number of clusters leaves undefined are NaN, and a remark says why.

    Attributes
    ----------
    clusters : dict of columns
        One entry per cluster: ``cluster`` (its label), ``size``, ``scatter`` (the mean distance
        to its centroid), ``diameter``, ``silhouette`` (its mean), ``rival`` (the cluster with
        which it has the largest Davies-Bouldin ratio), ``rival_ratio`` and ``features`` (as text).
    features : list of lists
        Per cluster, the columns that set it apart. Each has a ``name``, a ``category`` (None for
        a quantity), its mean or share ``inside`` the cluster and ``outside`` in the other
        clusters, and ``effect``, their difference in standard deviations of the column.
    overall : dict
        ``davies_bouldin``, ``calinski_harabasz``, ``silhouette``, ``dunn``,
        ``between_sum_of_squares``, ``within_sum_of_squares``, ``smallest_gap``,
        ``largest_diameter`` and ``noise_fraction``.
    remarks : list of str
        What a reader of the figures could miss.
    sample_size : int or None
        The number of rows behind the all-pairs figures, or None if they are exact.
    search : object or None
        From a search: its ``scoring``; the ``winner`` and the ``runner_up``, each with ``k``,
        ``score``, ``evidence`` and its ``position`` in ``results_``; the ``margin`` by which the
        winner's score is better; ``preferred_k``, a dict with the k of each other index;
        ``alternatives``, which are like the runner-up; and ``scored_on``, the step whose output
        was scored if that is not the clusterer's input.

    Examples
    --------
    >>> report = cluster_report([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> report.overall["davies_bouldin"], report.clusters["rival"].tolist()
    (0.25, ['b', 'a'])
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        features: TableLike = None,
        outcomes: Outcomes = None,
        n_features: int = 3,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
    ) -> "ClusterReport":
        """The report of a fitted search, clusterer or Pipeline. Nothing is refitted.

        Figures are measured on what the clusterer saw, in its metric. Features are named from X,
        in its units, without the columns that a ColumnTransformer dropped.

        Parameters
        ----------
        estimator : fitted search, clusterer or Pipeline
            A search may also be the last step of a Pipeline.
        X : array, data frame, sparse matrix or Dask collection
            The rows of the fit, in the same order; or other rows, if the estimator can predict.
        features, outcomes, n_features, sample_weight, sample_size, random_state
            As in `cluster_report`.
        """
        sampling = Sampling.of(sample_size, random_state)
        fitted = trace(estimator, X)
        clustering = Clustering.from_trace(fitted, sample_weight)
        source = read_features(features, X) or source_of_trace(fitted, clustering.data)
        report = _describe(clustering, source, read_outcomes(outcomes, X), n_features, sampling)
        if fitted.search is None:
            return report
        scored_on = (
            fitted.search.scored_on if fitted.scored_stage < len(fitted.transformers) else None
        )
        searched = clustering if fitted.is_searched else None
        choice = describe_choice(fitted.search, searched, sampling, scored_on)
        remarks = [*remark_on_search(fitted, choice, sample_weight is not None), *report.remarks]
        return replace(report, search=choice, remarks=remarks)

    def to_pandas(self) -> Any:
        """`clusters` as a pandas data frame, with one row per cluster."""
        import pandas

        return pandas.DataFrame(self.clusters)

    def to_polars(self) -> Any:
        """`clusters` as a polars data frame. Labels of mixed types become text."""
        import polars

        columns = {
            name: c.tolist() if c.dtype == object else c for name, c in self.clusters.items()
        }
        return polars.DataFrame(columns, strict=False)

    def __repr__(self) -> str:
        return as_text(lay_out(self), self.remarks)

    def _repr_html_(self) -> str:
        return as_html(lay_out(self), self.remarks)


def cluster_report(
    X: TableLike,
    labels: ColumnLike,
    *,
    features: TableLike = None,
    outcomes: Outcomes = None,
    n_features: int = 3,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = SAMPLE_SIZE,
    random_state: RandomStateLike = 0,
) -> ClusterReport:
    """Describe each cluster, and the clustering as a whole.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params
        As in `evaluate`.
    features : data frame, array or sparse matrix, optional
        The same rows, with the columns to describe the clusters by: say, before scaling. It may
        hold categories and missing values. By default X, unless that holds distances.
    n_features : int, default=3
        The most columns to name for each cluster.
    sample_size : int or None, default=10_000
        With more clustered rows than this, silhouettes, diameters, the smallest gap and Dunn
        come from a sample, and the report says so. None uses all rows.
    random_state : int, RandomState or None, default=0
        Fixes the sample.

    Returns
    -------
    ClusterReport

    Examples
    --------
    >>> print(cluster_report([[0], [1], [4], [5]], ["a", "a", "b", "b"]))
    Clusters
      cluster  size  scatter  diameter  silhouette  rival  ratio  features (here vs other clusters)
      a           2    0.500      1.00       0.746  b      0.250  x0 0.500 vs 4.50
      b           2    0.500      1.00       0.746  a      0.250  x0 4.50 vs 0.500
    <BLANKLINE>
    Overall
      davies_bouldin          0.250  lower is better
    ...
    """
    sampling = Sampling.of(sample_size, random_state)
    clustering = Clustering.of(Dataset.of(X, sample_weight, metric, metric_params), labels, noise)
    indexed = (labels, "labels") if has_index(labels) and not has_index(X) else (X, "X")
    source = read_features(features, *indexed) or source_of_data(clustering.data)
    return _describe(clustering, source, read_outcomes(outcomes, *indexed), n_features, sampling)


def _describe(
    clustering: Clustering,
    source: Source | None,
    outcomes: Sequence[Source],
    n_features: int,
    sampling: Sampling | None,
) -> ClusterReport:
    check_count("n_features", n_features, minimum=0)
    figures = gather_figures(clustering, sampling)
    labeling, weights = clustering.labeling, clustering.weights
    described = Described.of(source, labeling, weights, sampling) if source else None
    features = find_features(described, n_features) if described else [[] for _ in labeling.names]
    profile = make_profile(labeling, weights, described, outcomes, sampling)
    profile.typical_rows = figures.typical_rows
    texts = np.array(["; ".join(map(str, each)) for each in features], dtype=object)
    remarks = list(remark_on_clusters(clustering, figures))
    clusters = {**figures.clusters, "features": texts}
    return ClusterReport(
        clusters,
        features,
        figures.overall,
        remarks,
        figures.sample_size,
        profile,
        figures.typical_rows,
    )
