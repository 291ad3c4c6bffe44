"""The cluster report."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas
lazy import polars

from .._criteria.stability import cluster_stability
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
from .._estimators.trace import Trace, trace
from .._indices.measure import Sampling
from .choice import Choice, describe_choice
from .clustering import SAMPLE_SIZE, Clustering, gather_figures
from .features import Feature, find_features, suggest_names
from .page import Plots, as_page, lay_out, prepare_plots
from .profile import Profile
from .remarks import (
    BY_HAND,
    remark_on_clusters,
    remark_on_dropped,
    remark_on_levels,
    remark_on_search,
    remark_on_variance,
)
from .render import as_html, as_text
from .sources import (
    ClusteredTables,
    Outcomes,
    read_features,
    read_outcomes,
    source_of_data,
    source_of_trace,
)
from .verdict import Word, reach_verdict
from .wording import Names, check_names, one_line


@dataclass(frozen=True, eq=False, repr=False)
class ClusterReport:
    """A description of the clusters and their quality.

    Make it with `cluster_report`, `from_estimator` or a search's ``report``.

    It prints as aligned text and shows as HTML in a notebook. Figures that the metric or the
    number of clusters leaves undefined are NaN, and a remark says why. To keep a report, save
    `to_html` or `to_pandas`: a pickled one may not open in a later release.

    Attributes
    ----------
    verdict : {"clear", "overlapping", "none", "unknown"}
        "clear": gaps separate all clusters. "overlapping": the rows thin out only in places.
        "none": nothing shows that the clusters are more than cuts through one cloud.
        "unknown": there are too few rows to judge by, or the search doubts its own choice.
    reason : str
        The verdict's reason, in one sentence.
    names : dict
        Maps each cluster's label to the name you gave, or else to a few words from its features.
    clusters : dict of columns
        One entry per cluster: ``cluster`` (its label), ``size``, ``scatter`` (the mean distance
        to its centroid, or else its medoid), ``diameter``, ``silhouette`` (its mean), ``rival``
        (the cluster with which it has the largest Davies-Bouldin ratio), ``rival_ratio``,
        ``stability`` (if asked for), ``name`` and ``features`` (as text).
    features : list of lists
        Per cluster, the columns that set it apart. Each has a ``name``, a ``kind`` and a
        ``category`` (None for a quantity). ``inside`` and ``outside`` are its median, mean or share
        in this cluster and in the others. ``effect`` is how far the cluster lies above the others,
        in standard deviations. ``alike`` names other columns that carry the same information.
    profile : dict of columns
        Ready for ``pandas.DataFrame``, with a line per cluster, one for any noise, and one for
        all rows: ``cluster``, ``share of rows``, each quantity's median, each category's share,
        each column's share of missing cells, and the outcomes' means.
    typical_rows : list of lists
        Per cluster, the positions in X of its three most central rows. If X is a pandas data
        frame, the printed report shows their index values.
    overall : dict
        ``davies_bouldin``, ``calinski_harabasz``, ``silhouette``, ``dunn``,
        ``between_sum_of_squares``, ``within_sum_of_squares``, ``smallest_gap``,
        ``largest_diameter`` and ``noise_fraction``.
    remarks : list of str
        Caveats that are easy to miss in the figures, such as tiny clusters or a near tie.
    sample_size : int or None
        The number of rows sampled for figures that compare all pairs, or None if all were used.
    search : object or None
        How a search chose, by its ``scoring``. The ``winner`` and the ``runner_up`` each have
        ``k``, ``score``, ``evidence`` and a ``position`` in ``results_``. ``margin`` is the
        winner's lead, negative if a better score was passed over. ``preferred_k`` maps each other
        index to its best k. ``alternatives`` lists good candidates that differ from the winner.
        ``scored_on`` names the step whose output was scored, if that is not the clusterer's input.

    Examples
    --------
    >>> report = cluster_report([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> report.overall["davies_bouldin"], report.clusters["rival"].tolist()
    (0.25, ['b', 'a'])
    """

    verdict: Word
    reason: str
    names: dict[Any, str]
    clusters: dict[str, NDArray]
    features: list[list[Feature]]
    profile: Profile
    typical_rows: list[list[int]]
    overall: dict[str, float]
    remarks: list[str]
    sample_size: int | None
    search: Choice | None
    _plots: Plots

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        features: TableLike = None,
        outcomes: Outcomes = None,
        names: Names = None,
        stability: bool = False,
        n_features: int = 3,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
    ) -> ClusterReport:
        """The report of a fitted search, clusterer or Pipeline.

        Figures are measured on the clusterer's input, in its metric. For a search, they use the
        same step's output (see ``score_on``) and the same metric as its scores. Features and the
        profile come from X, in its units, without the columns that a TableEncoder or a
        ColumnTransformer dropped.

        Parameters
        ----------
        estimator : fitted search, clusterer or Pipeline
            A search may also be the last step of a Pipeline.
        X : array, data frame, sparse matrix or Dask collection
            The rows of the fit, in the same order; or other rows, if the estimator can predict.
        stability : bool, default=False
            Add each cluster's Jaccard similarity from `cluster_stability`, at the cost of 20 fits
            to half of the rows. Otherwise nothing is refitted.
        features, outcomes, names, n_features, sample_weight, sample_size, random_state
            As in `cluster_report`.
        """
        sampling = Sampling.of(sample_size, random_state)
        fitted = trace(estimator, X)
        clustering = Clustering.from_trace(fitted, sample_weight)
        source = read_features(features, X) or source_of_trace(fitted, clustering.data)
        columns = _Columns(source, read_outcomes(outcomes, X), names, X, features)
        jaccard = None
        if stability:
            jaccard = cluster_stability(
                estimator, X, sample_weight=sample_weight, random_state=random_state
            ).jaccard
        has_select = getattr(last_step(estimator), "select", None) is not None
        fit = _Fit(fitted, has_select, sample_weight is not None, jaccard)
        return _describe(clustering, columns, n_features, sampling, fit)

    def to_html(self) -> str:
        """Return a standalone HTML page with the profile, and plots if matplotlib is installed."""
        return as_page(self, self._plots)

    def to_pandas(self) -> pandas.DataFrame:
        """`clusters` as a pandas data frame, with one row per cluster."""
        return pandas.DataFrame(self.clusters)

    def to_polars(self) -> polars.DataFrame:
        """`clusters` as a polars data frame. Labels of mixed types become text."""
        columns = {
            name: c.tolist() if c.dtype == object else c for name, c in self.clusters.items()
        }
        return polars.DataFrame(columns, strict=False)

    def __repr__(self) -> str:
        return as_text(lay_out(self))

    def _repr_html_(self) -> str:
        return as_html(lay_out(self))


def cluster_report(
    X: TableLike,
    labels: ColumnLike,
    *,
    features: TableLike = None,
    outcomes: Outcomes = None,
    names: Names = None,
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
        The columns to describe the clusters by, for the same rows as X, such as the data before
        scaling. They may hold categories, dates and missing values. Pass documents to describe
        clusters of embeddings by their words. By default X is used, unless it holds distances.
    outcomes : data frame, column or dict of columns, optional
        Columns that were not clustered, such as churn. The profile gives their means and shares.
    names : dict, optional
        Maps cluster labels to names, for some or all of the clusters.
    n_features : int, default=3
        The maximum number of columns to list for each cluster.
    sample_size : int or None, default=10_000
        With more clustered rows than this, silhouettes, diameters, the smallest gap and Dunn
        come from a sample, and the report says so. None uses all rows, for the profile too.
    random_state : int, RandomState or None, default=0
        Controls which rows are sampled.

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
      cluster  name     share  size  features (here vs other clusters)
      a        low x0   50.0%     5  x0 1.00 vs 22.0
      b        high x0  50.0%     5  x0 22.0 vs 1.00
    ...
    """
    sampling = Sampling.of(sample_size, random_state)
    clustering = Clustering.of(Dataset.of(X, sample_weight, metric, metric_params), labels, noise)
    indexed = (labels, "labels") if has_index(labels) and not has_index(X) else (X, "X")
    source = read_features(features, *indexed) or source_of_data(clustering.data)
    columns = _Columns(source, read_outcomes(outcomes, *indexed), names, indexed[0], features)
    return _describe(clustering, columns, n_features, sampling)


def summarize_labels(
    fitted: Trace,
    labels: ColumnLike,
    outcomes: Outcomes,
    sample_weight: ColumnLike,
    sampling: Sampling | None,
    doubt: str | None = None,
) -> tuple[Word, dict[str, tuple[Any, Any]]]:
    """For one of a search's candidates: the verdict, and each outcome's lowest and highest mean."""
    clustering = Clustering.from_trace(fitted, sample_weight, labels)
    sources, k = read_outcomes(outcomes, fitted.stages[0]), clustering.labeling.n_clusters
    profile = Profile(clustering.labeling, clustering.weights, None, sources, sampling)
    means = {column.name: column.values[:k] for column in profile.outcomes}
    ranges = {name: (np.fmin.reduce(each), np.fmax.reduce(each)) for name, each in means.items()}
    return reach_verdict(clustering, sampling, _own_doubt(doubt)).word, ranges


class _Columns(NamedTuple):
    """What the user gave to describe the clusters by."""

    features: Source | None
    outcomes: list[Source]
    names: Names
    X: TableLike
    given_features: TableLike

    def index_values(self, positions: list[int]) -> list[str]:
        """The pandas index values of some rows, or else their positions, as text."""
        indexed = [each for each in (self.X, self.given_features) if hasattr(each, "iat")]
        return [one_line(at, 40) for at in (indexed[0].index[positions] if indexed else positions)]


class _Fit(NamedTuple):
    """What is known of the estimator behind the clusters."""

    trace: Trace
    has_select: bool
    is_weighted: bool
    stability: NDArray | None


def _own_doubt(doubt: str | None) -> str | None:
    """Drop the note that the user chose by hand, which is no evidence against the clusters."""
    return None if doubt and doubt.startswith(BY_HAND) else doubt


def _describe(
    clustering: Clustering,
    columns: _Columns,
    n_features: int,
    sampling: Sampling | None,
    fit: _Fit | None = None,
) -> ClusterReport:
    check_count("n_features", n_features, minimum=0)
    labeling, weights, source = clustering.labeling, clustering.weights, columns.features
    names, search = check_names(columns.names, labeling.names), fit.trace.search if fit else None
    figures = gather_figures(clustering, sampling)
    if fit and fit.stability is not None:
        figures.clusters["stability"] = fit.stability
    tables = ClusteredTables.of(source, labeling, weights, sampling) if source else None
    features = find_features(tables, n_features) if tables else [[] for _ in labeling.names]
    profile = Profile(labeling, weights, tables, columns.outcomes, sampling)
    profile.names, profile.typical_rows = names, [*map(columns.index_values, figures.typical_rows)]
    verdict = reach_verdict(clustering, sampling, _own_doubt(search.doubt) if search else None)
    choice, remarks = None, list[str]()
    if fit and search:
        choice = describe_choice(fit.trace, clustering, sampling, fit.has_select)
        remarks += remark_on_search(fit.trace, choice, fit.is_weighted, verdict.suits_gap)
    remarks += [
        *(remark_on_dropped(fit.trace) if fit else ()),
        *remark_on_variance(figures.column_scatter, clustering.column_names),
        *(remark_on_levels(tables) if tables else ()),
        *remark_on_clusters(clustering, figures),
    ]
    names = suggest_names(labeling.names, features) | names
    titles = np.array([*names.values()], dtype=object)
    texts = np.array(["; ".join(map(str, each)) for each in features], dtype=object)
    return ClusterReport(
        verdict=verdict.word,
        reason=verdict.reason,
        names=names,
        clusters={**figures.clusters, "name": titles, "features": texts},
        features=features,
        profile=profile,
        typical_rows=figures.typical_rows,
        overall=figures.overall,
        remarks=remarks,
        sample_size=figures.sample_size,
        search=choice,
        _plots=prepare_plots(clustering, search, sampling),
    )
