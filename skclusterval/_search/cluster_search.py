"""The search over any parameters and any algorithms."""

from collections.abc import Mapping, Sequence
from math import prod
from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from .._clusterers.candidate import Sweep
from .._clusterers.portfolio import Portfolio, PortfolioClusterer
from .._estimators.clusterer import flat_steps
from .base import MAX_CANDIDATES, BaseSearch
from .sweeps import Candidate


class ClusterSearch(BaseSearch):
    """Find a clustering when neither the number of clusters nor the algorithm is known.

    It has the fitted attributes of `ClusterCountSearch`, and ``best_k_`` is the number of
    clusters found.

    Parameters
    ----------
    estimator : clusterer, Pipeline or a list of them, optional
        Fitted exactly as given, for each setting in its grid. A list may also hold
        ``(estimator, grid)`` pairs. The default is a portfolio for k = 2..20: KMeans, Gaussian
        mixtures, spectral clustering and two density trees. It works in `metric`, searches on at
        most 4,000 rows and labels the rest, and has `predict` whichever algorithm wins.
    param_grid : dict or list, optional
        As in GridSearchCV. For a list of estimators, a list with one grid for each. At most
        10,000 candidates in all.
    scoring : str, criterion, scorer, or a list or dict of them, default="consensus"
        See `ClusterCountSearch`. The default compares candidates across algorithms and shapes.
    metric : str or callable, optional
        The metric to score in. None follows the clusterers, and refuses candidates that differ
        in metric or preprocessing, since their scores could not be compared. With a metric,
        candidates that differ in preprocessing are all scored on X as given.
    select, min_cluster_size, noise, n_jobs, random_state, verbose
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
        estimator: Any = None,
        param_grid: Any = None,
        *,
        scoring: Any = "consensus",
        select: Any = None,
        min_cluster_size: int = 1,
        noise: str = "penalize",
        metric: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.select = select
        self.min_cluster_size = min_cluster_size
        self.noise = noise
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _candidates(self) -> Sequence[Candidate] | Sweep:
        if self.estimator is None:
            if self.param_grid is not None:
                raise ValueError("param_grid needs an estimator whose parameters it sets.")
            return Portfolio()
        grids = [(each, ParameterGrid(grid or {})) for each, grid in self._estimators_with_grids()]
        n_candidates = sum(prod(map(len, part.values())) for _, g in grids for part in g.param_grid)
        if not 0 < n_candidates <= MAX_CANDIDATES:
            raise ValueError(
                f"The grids hold {n_candidates:,} candidates, but a search takes between 1 and "
                f"{MAX_CANDIDATES:,}. Use coarser steps."
            )
        return [_candidate(estimator, params) for estimator, grid in grids for params in grid]

    def _templates(self) -> list[Any]:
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


def _candidate(template: Any, params: dict[str, Any]) -> Candidate:
    estimator = clone(template).set_params(**clone(params, safe=False))
    k = getattr(flat_steps(estimator)[-1][1], "n_clusters", None)
    return Candidate(estimator, params, int(k) if isinstance(k, Integral) else None)
