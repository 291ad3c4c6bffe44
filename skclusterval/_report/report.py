"""The cluster report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._criteria.cluster_stability import cluster_stability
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
from .._data.variables import Source
from .._estimators.pipelines import last_step
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .choice import describe_choice
from .clustering import SAMPLE_SIZE, Clustering
from .column_remarks import remark_on_levels, remark_on_variance
from .described import Described
from .features import find_features
from .figures import gather_figures
from .findings import Findings
from .layout import lay_out, opening
from .profile import make_profile
from .remarks import remark_on_clusters, remark_on_search
from .render import as_html, as_text
from .sources import Outcomes, read_features, read_outcomes, source_of_data, source_of_trace
from .verdict import reach_verdict

if TYPE_CHECKING:
    import pandas
    import polars


class ClusterReport(Findings):
    """What the clusters are and how good: made by `cluster_report` or a search's ``report``.

    It prints as aligned text and shows as HTML in a notebook. Figures that the metric or the
    number of clusters leaves undefined are NaN, and a remark says why.

    Attributes
    ----------
    verdict : {"clear", "overlapping", "none"}
        Whether gaps part all clusters, the rows thin out only in places, or nothing shows that
        the clusters are more than cuts through one cloud.
    reason : str
        The verdict's reason, in one sentence.
    clusters : dict of columns
        One entry per cluster: ``cluster`` (its label), ``size``, ``scatter`` (the mean distance
        to its centroid, or else its medoid), ``diameter``, ``silhouette`` (its mean), ``rival``
        (the cluster with which it has the largest Davies-Bouldin ratio), ``rival_ratio``,
        ``stability`` (if asked for) and ``features`` (as text).
    features : list of lists
        Per cluster, the columns that set it apart. Each has a ``name``, a ``kind``, a
        ``category`` (None for a quantity), its mean or share ``inside`` the cluster and
        ``outside`` in the other clusters, ``effect``, their difference in standard deviations of
        the column, and ``alike``, the other columns that say the same.
    profile : dict of columns
        Ready for ``pandas.DataFrame``, with a line per cluster, one for any noise, and one for
        all rows: ``cluster``, ``share of rows``, each quantity's median, each category's share,
        each column's share of missing cells, and the outcomes' means.
    typical_rows : list of lists
        Per cluster, the positions in X of the three rows that lie nearest to its others.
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
        stability: bool = False,
        n_features: int = 3,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
    ) -> "ClusterReport":
        """The report of a fitted search, clusterer or Pipeline.

        Figures are measured on what the clusterer saw, in its metric. Features and the profile
        come from X, in its units, without the columns that a TableEncoder or a ColumnTransformer
        dropped.

        Parameters
        ----------
        estimator : fitted search, clusterer or Pipeline
            A search may also be the last step of a Pipeline.
        X : array, data frame, sparse matrix or Dask collection
            The rows of the fit, in the same order; or other rows, if the estimator can predict.
        stability : bool, default=False
            Add each cluster's Jaccard similarity from `cluster_stability`, at the cost of 20 fits
            to half of the rows. Otherwise nothing is refitted.
        features, outcomes, n_features, sample_weight, sample_size, random_state
            As in `cluster_report`.
        """
        sampling = Sampling.of(sample_size, random_state)
        fitted = trace(estimator, X)
        clustering = Clustering.from_trace(fitted, sample_weight)
        source = read_features(features, X) or source_of_trace(fitted, clustering.data)
        columns = _Columns(source, read_outcomes(outcomes, X), fitted.names_at(fitted.scored_stage))
        jaccard = None
        if stability:
            jaccard = cluster_stability(
                estimator, X, sample_weight=sample_weight, random_state=random_state
            ).jaccard
        report = _describe(clustering, columns, n_features, sampling, jaccard)
        if fitted.search is None:
            return report
        scored_on = (
            fitted.search.scored_on if fitted.scored_stage < len(fitted.transformers) else None
        )
        searched = clustering if fitted.has_candidate_labels else None
        has_select = getattr(last_step(estimator), "select", None) is not None
        choice = describe_choice(fitted.search, searched, sampling, scored_on, has_select)
        remarks = [*remark_on_search(fitted, choice, sample_weight is not None), *report.remarks]
        return replace(report, search=choice, remarks=remarks)

    def to_pandas(self) -> "pandas.DataFrame":
        """`clusters` as a pandas data frame, with one row per cluster."""
        import pandas

        return pandas.DataFrame(self.clusters)

    def to_polars(self) -> "polars.DataFrame":
        """`clusters` as a polars data frame. Labels of mixed types become text."""
        import polars

        columns = {
            name: c.tolist() if c.dtype == object else c for name, c in self.clusters.items()
        }
        return polars.DataFrame(columns, strict=False)

    def __repr__(self) -> str:
        return as_text(lay_out(self), self.remarks, opening(self))

    def _repr_html_(self) -> str:
        return as_html(lay_out(self), self.remarks, opening(self))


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
    features : data frame, array, sparse matrix or list of documents, optional
        The same rows, with the columns to describe the clusters by: say, before scaling. It may
        hold categories, dates and missing values. Documents describe clusters of embeddings by
        their words. By default X, unless that holds distances.
    outcomes : data frame, column or dict of columns, optional
        Columns that were not clustered, such as churn. The profile gives their means and shares.
    n_features : int, default=3
        The most columns to name for each cluster.
    sample_size : int or None, default=10_000
        With more clustered rows than this, silhouettes, diameters, the smallest gap and Dunn
        come from a sample, and the report says so. None uses all rows, for the profile too.
    random_state : int, RandomState or None, default=0
        Fixes the sample.

    Returns
    -------
    ClusterReport

    Examples
    --------
    >>> X = [[0], [1], [1], [2], [3], [20], [21], [22], [22], [24]]
    >>> print(cluster_report(X, list("aaaaabbbbb")))
    Verdict: clear
      Gaps with few or no rows in them part the clusters from one another.
    <BLANKLINE>
    Clusters
      cluster  size  scatter  diameter  silhouette  rival   ratio  features (here vs other clusters)
      a           5    0.880      3.00       0.931  b      0.0941  x0 1.40 vs 21.8
      b           5     1.04      4.00       0.912  a      0.0941  x0 21.8 vs 1.40
    <BLANKLINE>
    Overall
      davies_bouldin          0.0941  lower is better
    ...
    """
    sampling = Sampling.of(sample_size, random_state)
    clustering = Clustering.of(Dataset.of(X, sample_weight, metric, metric_params), labels, noise)
    indexed = (labels, "labels") if has_index(labels) and not has_index(X) else (X, "X")
    source = read_features(features, *indexed) or source_of_data(clustering.data)
    columns = _Columns(source, read_outcomes(outcomes, *indexed), clustering.data.column_names)
    return _describe(clustering, columns, n_features, sampling)


class _Columns(NamedTuple):
    features: Source | None
    outcomes: Sequence[Source]
    scored_names: list[str] | None  # where distances are measured


def _describe(
    clustering: Clustering,
    columns: _Columns,
    n_features: int,
    sampling: Sampling | None,
    stability: NDArray | None = None,
) -> ClusterReport:
    check_count("n_features", n_features, minimum=0)
    labeling, weights, source = clustering.labeling, clustering.weights, columns.features
    figures = gather_figures(clustering, sampling)
    if stability is not None:
        figures.clusters["stability"] = stability
    described = Described.of(source, labeling, weights, sampling) if source else None
    features = find_features(described, n_features) if described else [[] for _ in labeling.names]
    profile = make_profile(labeling, weights, described, columns.outcomes, sampling)
    profile.typical_rows = figures.typical_rows
    remarks = [
        *remark_on_variance(figures.column_scatter, columns.scored_names),
        *(remark_on_levels(described) if described else ()),
        *remark_on_clusters(clustering, figures),
    ]
    texts = np.array(["; ".join(map(str, each)) for each in features], dtype=object)
    return ClusterReport(
        *reach_verdict(clustering, sampling),
        {**figures.clusters, "features": texts},
        features,
        figures.overall,
        remarks,
        figures.sample_size,
        profile,
    )
