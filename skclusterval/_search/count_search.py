"""The search over the number of clusters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.cluster import KMeans

from .._clusterers.candidate import Candidate
from .._clusterers.kmeans import KMeansSweep
from .._clusterers.medoids import KMedoids, KMedoidsSweep
from .._data.dataset import Dataset
from .._data.options import check_choice, check_count
from .._data.types import Estimator, MetricLike, MetricParams, RandomStateLike
from .._estimators.pipelines import last_step, steps_of
from .._estimators.sweep import Setting
from .._pool import Pool
from .plan import OwnPlan
from .results import Select
from .scoring import Scoring
from .search import MAX_CANDIDATES, BaseSearch


class ClusterCountSearch(BaseSearch):
    """Find the number of clusters: fit a clusterer for each k, and keep the best.

    Parameters
    ----------
    estimator : clusterer or Pipeline, optional
        Fitted exactly as given, for each k. A Pipeline's preprocessing is fitted once, and scores
        are computed on the input of its last step. The default is KMeans, with the quality of
        ``n_init=10`` but much faster. Where rows cannot be averaged, the default is `KMedoids`.
        That applies to "gower", "precomputed", a callable metric, and text under "hamming".
    preprocessor : transformer, optional
        Such as `TableEncoder` or a scaler. A clone is fitted once, and the candidates cluster its
        output. Every method, report and display then takes the raw X.
    k_values : iterable of int, default=(2, 3, 4, 5, 6, 7, 8, 9, 10)
        The numbers of clusters to try, at most 10,000 of them. A tight group of far rows uses up a
        cluster. So with the default estimator, a range is extended by one for each such group.
    scoring : str, criterion, scorer, or a list or dict of them, default="davies_bouldin"
        A name from `get_index_names` or `get_scorer_names`; "gap", "prediction_strength",
        "stability", "consensus", "bic" or "aic"; a criterion with options, such as
        `GapStatistic`; a scorer; or a function of ``(X, labels)``. In a list or dict, the first
        entry chooses the winner. The others are only reported.
    select : {"best", "knee", "parsimonious"} or callable, optional
        How to choose from the scores. None uses the criterion's own rule, which for most is
        the best score, with ties going to the smaller k. A callable takes `results_` and
        returns the position of a row.
    k_param : str, optional
        The parameter that sets k. By default the last step's ``n_clusters``, or else its
        ``n_components``.
    min_cluster_size : "auto", int or float, default="auto"
        The minimum size of a cluster, as a number of rows or a fraction below 1. "auto" is 3 rows,
        or fewer in a tiny table. The rows of a smaller cluster are called strays. They are left
        out of the score, which is then penalised by their share of the data. Rows far from all the
        others are strays too, unless they form a tight group of the minimum size. Under "auto",
        such a group needs 1% of the other rows, or else 30 rows and a third of all far rows. Pass 1
        to have no strays.
    noise : {"penalize", "ignore", "cluster"}, default="penalize"
        How negative labels are scored. See `evaluate`.
    metric : str or callable, optional
        The metric for scoring. None follows the clusterer's ``metric`` or ``affinity``, and is
        otherwise Euclidean. "gower" takes a mixed table, and "precomputed" a distance matrix.
    metric_params : dict, optional
        Keyword arguments of `metric`.
    score_on : str, optional
        The Pipeline step whose output is scored, or "input" for X itself. By default the last
        step before the clusterer that all candidates share.
    n_jobs : int, optional
        The number of joblib workers for the fits.
    random_state : int, RandomState or None
        Makes the result reproducible, whatever ``n_jobs`` is. It also seeds each ``random_state``
        of the estimator that is None.
    verbose : int, default=0
        1 shows a progress bar that counts finished fits.

    Attributes
    ----------
    best_k_ : int
        The winning number of clusters.
    best_score_ : float
        The winner's score under the first scoring. An index keeps its own sign: it is not negated.
    best_params_ : dict
        The parameters that the search set on the winner.
    best_index_ : int
        The winner's row in `results_`.
    best_estimator_ : estimator
        The fitted winner.
    preprocessor_ : transformer or None
        The fitted preprocessor.
    labels_ : ndarray of shape (n_samples,)
        The winner's labels.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position in X of each cluster's medoid, if the winner is k-medoids.
    strays_ : ndarray
        The positions in X of the winner's strays, in increasing order. See `min_cluster_size`.
    candidate_labels_ : ndarray of shape (n_candidates, n_samples)
        Every candidate's labels, in a small integer type; all -1 where the fit failed.
    results_ : dict of columns
        Ready for ``pandas.DataFrame``: ``k``, ``params``, ``algorithm``, ``n_clusters`` (found),
        ``smallest_cluster``, ``noise_fraction``, ``stray_fraction``, one
        column per scoring with any evidence beside it, ``rank`` (the winner, then by score),
        ``fit_time``, and ``error``, which says why a candidate has no score and is otherwise None.
    greater_is_better_ : dict
        For each scoring's column, whether greater is better. The first one chose the winner.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(300, centers=4, random_state=42)
    >>> ClusterCountSearch(random_state=0).fit(X).best_k_
    4
    """

    _varies_k = True

    def __init__(
        self,
        estimator: Estimator = None,
        *,
        preprocessor: Estimator = None,
        k_values: Iterable[int] = (2, 3, 4, 5, 6, 7, 8, 9, 10),
        scoring: Scoring = "davies_bouldin",
        select: Select = None,
        k_param: str | None = None,
        min_cluster_size: float | str = "auto",
        noise: str = "penalize",
        metric: MetricLike | None = None,
        metric_params: MetricParams = None,
        score_on: str | None = None,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.preprocessor = preprocessor
        self.k_values = k_values
        self.scoring = scoring
        self.select = select
        self.k_param = k_param
        self.min_cluster_size = min_cluster_size
        self.noise = noise
        self.metric = metric
        self.metric_params = metric_params
        self.score_on = score_on
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _settings(self) -> OwnPlan | list[Setting]:
        k_values = check_k_values(self.k_values)
        if self.estimator is None:
            check_choice("k_param", self.k_param or "n_clusters", ["n_clusters"])
            sweep = partial(_DefaultSweep, metric_params=self.metric_params)
            return OwnPlan(k_values, sweep, partial(sweep, quick=True), not callable(self.metric))
        name = _find_k_param(self.estimator, self.k_param)
        return [
            Setting(clone(self.estimator).set_params(**{name: k}), {name: k}, k) for k in k_values
        ]

    def _templates(self) -> list[Estimator]:
        if self.estimator is not None:
            return [self.estimator]
        if self.__sklearn_is_fitted__():
            return [self.best_estimator_]
        has_medoids = callable(self.metric) or self.metric in ("gower", "precomputed")
        return [KMedoids(metric=self.metric or "") if has_medoids else KMeans()]

    @property
    def medoid_indices_(self) -> NDArray:
        """The position in X of each cluster's medoid, where the winner has medoids."""
        return last_step(self.best_estimator_).medoid_indices_


@dataclass(frozen=True)
class _DefaultSweep:
    """KMeans, or k-medoids where the mean is not a valid cluster centre."""

    k_values: Sequence[int]
    metric_params: MetricParams
    quick: bool = False

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        if data.rows.has_coordinates and not callable(data.metric.name):
            return KMeansSweep(self.k_values, self.quick)(data, seed, pool)
        return KMedoidsSweep(self.k_values, self.metric_params)(data, seed, pool)


def check_k_values(k_values: Iterable[int]) -> list[int]:
    if not isinstance(k_values, Iterable):
        raise TypeError(f"k_values must list the k to try, as range(2, 11) does, not {k_values!r}.")
    values = list(islice(k_values, MAX_CANDIDATES + 1))
    if not 0 < len(values) <= MAX_CANDIDATES:
        raise ValueError(
            f"k_values must hold between 1 and {MAX_CANDIDATES:,} values. To cover a wide range, "
            "take steps, as range(10, 1000, 10) does."
        )
    for k in values:
        check_count("Each of k_values", k, minimum=1)
    return list(dict.fromkeys(map(int, values)))


def _find_k_param(estimator: Estimator, k_param: str | None) -> str:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TypeError(f"estimator must be a clusterer such as KMeans(), not {estimator!r}.")
    names = estimator.get_params()
    prefix, clusterer = steps_of(estimator)[-1]
    if k_param is not None:
        name = prefix + k_param if prefix + k_param in names else k_param
        check_choice("k_param", name, names)
        return name
    for name in ("n_clusters", "n_components"):
        if prefix + name in names:
            return prefix + name
    raise ValueError(
        f"{type(clusterer).__name__} has neither n_clusters nor n_components. Name the parameter "
        "that sets k with k_param, or tune other parameters with ClusterSearch."
    )
