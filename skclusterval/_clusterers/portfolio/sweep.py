"""Fit the whole portfolio on a sample, then label every row."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._pool import Pool
from ..candidate import Candidate
from .algorithms import ALGORITHMS
from .clusterer import PortfolioClusterer
from .labellers import Labeller, NearestRow
from .landscape import K_VALUES, Landscape


@dataclass(frozen=True)
class Portfolio:
    """Every algorithm for every k. They share so much work that they run in one process."""

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        rows, landscape = data.rows, data.compute(Landscape, seed)
        nearest_row = NearestRow.of(landscape)
        pool.announce(len(ALGORITHMS) * len(K_VALUES))
        fits: list[Candidate] = []
        models: dict[Labeller, dict[Candidate, Any]] = {}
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

    def _label(
        self, rows: Rows, labeller: Labeller, model_of: dict[Candidate, Any], seed: int
    ) -> None:
        began = time.perf_counter()
        labelings = labeller.label(rows, list(model_of.values()))
        for (fit, model), labels in zip(model_of.items(), labelings):
            clusterer = PortfolioClusterer(**fit.params, metric=rows.metric.name, random_state=seed)
            fit.labels, fit.build = labels, partial(clusterer._adopt, rows, labeller, model, labels)
        _share_time(list(model_of), began)


def _candidate(algorithm: str, k: int, landscape: Landscape) -> Candidate:
    error = f"{len(landscape)} distinct rows cannot hold {k} clusters."
    return Candidate(
        params={"algorithm": algorithm, "n_clusters": k},
        k=k,
        error=error if k > len(landscape) else None,
        algorithm=algorithm,
    )


def _share_time(fits: list[Candidate], began: float) -> None:
    share = (time.perf_counter() - began) / len(fits)
    for fit in fits:
        fit.fit_time += share
