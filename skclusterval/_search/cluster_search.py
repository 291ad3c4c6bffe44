"""The search over any parameters and any algorithms."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from .._clusterers.portfolio import Portfolio, PortfolioClusterer
from .._data.types import Estimator, MetricLike, MetricParams, RandomStateLike
from .._estimators.pipelines import steps_of
from .._estimators.sweep import Setting
from .count_search import check_k_values
from .plan import OwnPlan
from .results import Select
from .scoring import Scoring
from .search import MAX_CANDIDATES, BaseSearch

_MAX_PORTFOLIO_KS = 500  # each k is fitted by five algorithms


class ClusterSearch(BaseSearch):
    """Find a clustering when neither the number of clusters nor the algorithm is known.

    It has the fitted attributes of `ClusterCountSearch`, and ``best_k_`` is the number of
    clusters found.

    Parameters
    ----------
    estimator : clusterer, Pipeline or a list of them, optional
        Fitted exactly as given, for each setting in its grid. A list may also hold
        ``(estimator, grid)`` pairs. The default is a portfolio: KMeans, Gaussian mixtures,
        spectral clustering, Leiden on two graphs and two density trees. The portfolio uses
        `metric`. It searches on at most 5,000 rows, then labels the rest. Its winner always has
        `predict`.
    param_grid : dict or list, optional
        As in GridSearchCV. For a list of estimators, a list with one grid for each. At most
        10,000 candidates in all.
    preprocessor : transformer, optional
        Such as `TableEncoder` or a scaler. A clone is fitted once, and the candidates cluster its
        output. Every method, report and display then takes the raw X.
    k_values : iterable of int, optional
        The numbers of clusters that the default portfolio tries, each at least 2. By default it
        tries 2 to 20, then larger steps up to a tenth of the rows (at most 260). It also tries any
        number of parts into which the neighbour graph clearly splits.
    scoring : str, criterion, scorer, or a list or dict of them, default="consensus"
        See `ClusterCountSearch`. The default compares candidates across algorithms and shapes.
    metric : str or callable, optional
        The metric used for scoring. By default it is the clusterers' own metric. They must then all
        have the same one, because scores in different metrics cannot be compared.
    select, min_cluster_size, noise, metric_params, score_on, n_jobs, random_state, verbose
        As in `ClusterCountSearch`.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> ClusterSearch(random_state=0).fit(X).best_k_
    2
    >>> search = ClusterSearch(DBSCAN(), {"eps": [0.05, 0.2, 0.8]}).fit(X)
    >>> search.best_params_, search.best_k_
    ({'eps': 0.2}, 2)
    """

    def __init__(
        self,
        estimator: Estimator = None,
        param_grid: Any = None,
        *,
        preprocessor: Estimator = None,
        k_values: Iterable[int] | None = None,
        scoring: Scoring = "consensus",
        select: Select = None,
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
        self.param_grid = param_grid
        self.preprocessor = preprocessor
        self.k_values = k_values
        self.scoring = scoring
        self.select = select
        self.min_cluster_size = min_cluster_size
        self.noise = noise
        self.metric = metric
        self.metric_params = metric_params
        self.score_on = score_on
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _settings(self) -> OwnPlan | list[Setting]:
        if self.estimator is None:
            if self.param_grid is not None:
                raise ValueError("param_grid needs an estimator whose parameters it sets.")
            ks = () if self.k_values is None else _check_portfolio_ks(self.k_values)
            return OwnPlan(ks, _portfolio, _portfolio)
        if self.k_values is not None:
            raise ValueError(
                "k_values is for the default portfolio. With an estimator, put its numbers of "
                "clusters in param_grid, or use ClusterCountSearch."
            )
        grids = [(each, ParameterGrid(grid or {})) for each, grid in self._estimators_with_grids()]
        n_candidates = sum(prod(map(len, part.values())) for _, g in grids for part in g.param_grid)
        if not 0 < n_candidates <= MAX_CANDIDATES:
            raise ValueError(
                f"The grids hold {n_candidates:,} candidates, but a search takes between 1 and "
                f"{MAX_CANDIDATES:,}. Use coarser steps."
            )
        return [_setting(estimator, params) for estimator, grid in grids for params in grid]

    def _templates(self) -> list[Estimator]:
        if self.estimator is None:
            return [PortfolioClusterer()]
        return [each[0] if isinstance(each, (list, tuple)) else each for each in self._entries()]

    def _entries(self) -> Sequence[Any]:
        return self.estimator if isinstance(self.estimator, (list, tuple)) else [self.estimator]

    def _estimators_with_grids(self) -> list[tuple[Any, Any]]:
        entries, grids = self._entries(), self.param_grid
        if entries is not self.estimator or isinstance(grids, Mapping):
            return [(entry, grids) for entry in entries]
        if grids is None:
            return [(e[0], e[1]) if isinstance(e, (list, tuple)) else (e, None) for e in entries]
        if len(grids) != len(entries):
            raise ValueError(
                f"param_grid must hold one grid for each of the {len(entries)} estimators, but "
                f"holds {len(grids)}. Use {{}} for an estimator that has none."
            )
        return list(zip(entries, grids))


def _portfolio(ks: Sequence[int]) -> Portfolio:
    return Portfolio(tuple(ks))


def _check_portfolio_ks(k_values: Iterable[int]) -> tuple[int, ...]:
    ks = tuple(sorted(check_k_values(k_values)))
    if ks[0] < 2:
        raise ValueError(
            "k_values must be 2 or more. To ask whether there are clusters at all, use "
            'ClusterCountSearch(scoring="gap", k_values=range(1, 11)).'
        )
    if len(ks) > _MAX_PORTFOLIO_KS:
        raise ValueError(
            f"k_values holds {len(ks):,} values, but the portfolio takes {_MAX_PORTFOLIO_KS}. "
            "To cover a wide range, take steps, as range(10, 1000, 10) does."
        )
    return ks


def _setting(template: Estimator, params: dict[str, Any]) -> Setting:
    estimator = clone(template).set_params(**clone(params, safe=False))
    k = getattr(steps_of(estimator)[-1].estimator, "n_clusters", None)
    return Setting(estimator, params, int(k) if isinstance(k, Integral) else None)
