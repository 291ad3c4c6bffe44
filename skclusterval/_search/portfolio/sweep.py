"""Fit the whole portfolio on a sample, then label every row."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._criteria.consensus.criterion import LandscapeFit
from ..._criteria.consensus.landscape import K_VALUES, Landscape
from ..._criteria.trial import Fit
from ..._geometry.rows import Rows
from ..._pool import Pool
from ..._validation.metrics import Metric
from ..._validation.weights import check_weights
from .algorithms import ALGORITHMS
from .clusterer import PortfolioClusterer, portfolio_rows
from .labellers import Labeller, NearestRow


@dataclass(frozen=True)
class Portfolio:
    """Every algorithm for every k. They share so much work that they run in one process."""

    metric: Metric

    def fit(self, X: Any, sample_weight: Any, seed: int, pool: Pool) -> list[Fit]:
        rows = portfolio_rows(X, self.metric)
        landscape = Landscape(rows, check_weights(sample_weight, rows.matrix), seed)
        nearest_row = NearestRow.of(landscape)
        pool.announce(len(ALGORITHMS) * len(K_VALUES))
        fits: list[Fit] = []
        models: dict[Labeller, dict[Fit, Any]] = {}
        for name, algorithm in ALGORITHMS.items():
            own = [_candidate(name, k, landscape) for k in K_VALUES]
            if landscape.ks:
                began = time.perf_counter()
                labeller, fitted = algorithm(landscape, nearest_row)
                models.setdefault(labeller, {}).update(zip(own, fitted))
                _share_time(own[: len(fitted)], began)
            fits += own
            pool.count(len(own))
        for labeller, model_of in models.items():
            self._label(rows, labeller, model_of, seed)
        return fits

    def _label(self, rows: Rows, labeller: Labeller, model_of: dict[Fit, Any], seed: int) -> None:
        began = time.perf_counter()
        labelings = labeller.label(rows, list(model_of.values()))
        for (fit, model), labels in zip(model_of.items(), labelings):
            clusterer = PortfolioClusterer(**fit.params, metric=self.metric.name, random_state=seed)
            fit.labels, fit.build = labels, partial(clusterer._adopt, rows, labeller, model, labels)
        _share_time(list(model_of), began)


def _candidate(algorithm: str, k: int, landscape: Landscape) -> Fit:
    error = f"{len(landscape)} distinct rows cannot hold {k} clusters."
    return LandscapeFit(
        params={"algorithm": algorithm, "n_clusters": k},
        k=k,
        error=error if k > len(landscape) else None,
        algorithm=algorithm,
        landscape=landscape,
    )


def _share_time(fits: list[Fit], began: float) -> None:
    share = (time.perf_counter() - began) / len(fits)
    for fit in fits:
        fit.fit_time += share
