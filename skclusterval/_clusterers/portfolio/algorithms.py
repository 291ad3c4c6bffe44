"""The algorithms of the portfolio, the k that suit a data set, and the clusterings that result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ..._data.rows import Rows
from ..._threads import map_in_threads
from ..kmeans import sweep_kmeans
from .communities import Communities, angular_links, cluster_modes
from .graph import SampleGraph
from .mixtures import fit_mixtures
from .models import Model, nearest_row_models
from .trees import cut_deepest_valleys, cut_widest_gaps

# Of candidates with equal labels, the first wins, so those that predict best come first.
ALGORITHMS = (
    "kmeans",
    "gaussian_mixture",
    "spectral",
    "leiden",
    "angular_leiden",
    "widest_gaps",
    "deepest_valleys",
)
SMALL_K = 20  # up to here the default tries every k
_GROWTH = 1.2  # from one larger k to the next
_ROWS_PER_CLUSTER = 10  # with fewer on average, a row's neighbours lie mostly outside its cluster
_LARGEST_DEFAULT_K = 260

Ks = tuple[int, ...]  # rising


@dataclass(frozen=True, eq=False)
class Clustering:
    """One algorithm's clustering of the sampled rows, for one k."""

    algorithm: str
    k: int
    labels: NDArray
    model: Model
    seconds: float


def takes(algorithm: str, k: int) -> bool:
    """Whether the algorithm runs for this k. Two of them are too slow for a large k."""
    return k <= SMALL_K or algorithm not in ("gaussian_mixture", "spectral")


class PortfolioFit:
    """The clusterings of one sample, by each of `algorithms` for each k that is feasible.

    The default `ks` are every k up to 20, then growing steps up to `largest`. The numbers of
    communities that Leiden finds in that range are added.
    """

    def __init__(
        self,
        graph: SampleGraph,
        seed: int,
        ks: Ks = (),
        algorithms: Sequence[str] = ALGORITHMS,
        largest: int = _LARGEST_DEFAULT_K,
    ) -> None:
        self.graph, self.seed, self.has_default_ks = graph, seed, not ks
        self.ks = ks or _default_ks(len(graph), min(largest, _LARGEST_DEFAULT_K))
        self._starts: dict[int, NDArray] = {}  # the labels of KMeans, for the mixtures
        self._communities: dict[str, Communities] = {}
        most = min(self.ks[-1], len(graph))

        def cluster_by_distance() -> list[Clustering]:
            if most > 1 and ("leiden" in algorithms or not ks):
                leiden = self._communities["leiden"] = Communities(graph.links, graph.points, most)
                found = [k for k in leiden.counts.tolist() if SMALL_K < k < most and not ks]
                self.ks = tuple(sorted({*self.ks, *found}))
            names = [name for name in algorithms if name != "angular_leiden"]
            return [*self._run(name) for name in names]

        def link_by_direction() -> list[Clustering]:
            if most > 1 and "angular_leiden" in algorithms:
                links = angular_links(graph)
                self._communities["angular_leiden"] = Communities(links, graph.points, most)
            return []

        # The angular graph takes about as long as all the rest, and releases the GIL.
        found, _ = map_in_threads(lambda task: task(), [cluster_by_distance, link_by_direction])
        if "angular_leiden" in algorithms:
            found += self._run("angular_leiden")
        self.clusterings = sorted(found, key=lambda each: ALGORITHMS.index(each.algorithm))

    def _run(self, name: str) -> list[Clustering]:
        graph, began = self.graph, time.perf_counter()
        ks = tuple(k for k in self.ks if k <= len(graph) and takes(name, k))
        if not ks:
            return []
        models: list[Model] = []
        if name == "kmeans":
            labelings, models = self._kmeans(ks)
        elif name == "gaussian_mixture":
            labelings, models = self._gaussian_mixtures(ks)
        elif name in self._communities:
            labelings = self._communities[name].cut(ks)
        else:
            labelings = _GRAPH_CUTS[name](graph, ks)
        if not (models and graph.rows.metric.has_centroids):
            models = nearest_row_models(graph, labelings)
        seconds = (time.perf_counter() - began) / len(ks)
        return [Clustering(name, *each, seconds) for each in zip(ks, labelings, models)]

    def _kmeans(self, ks: Ks) -> tuple[list[NDArray], list[Model]]:
        weights = self.graph.weights if np.ptp(self.graph.weights) else None
        rows = Rows.of(self.graph.points)
        fits = sweep_kmeans(rows, ks, sample_weight=weights, seed=self.seed, quick=True)
        self._starts = {k: fit.labels for k, fit in zip(ks, fits)}
        models = [{"kind": "centres", "centres": fit.centres} for fit in fits]
        return list(self._starts.values()), models

    def _gaussian_mixtures(self, ks: Ks) -> tuple[list[NDArray], list[Model]]:
        if not self._starts:
            self._kmeans(tuple(k for k in self.ks if k <= len(self.graph)))
        terms, axes = self.graph.gaussian_terms, self.graph.gaussian_axes
        mixtures = fit_mixtures(terms, self.graph.weights, [self._starts[k] for k in ks])
        models = [{"kind": "gaussians", "axes": axes, "mixture": asdict(each)} for each in mixtures]
        return [mixture.label(terms) for mixture in mixtures], models


_GRAPH_CUTS: dict[str, Callable[[SampleGraph, Ks], list[NDArray]]] = {
    "spectral": cluster_modes,
    "widest_gaps": cut_widest_gaps,
    "deepest_valleys": cut_deepest_valleys,
}


def _default_ks(n_rows: int, largest: int) -> Ks:
    ks = list(range(2, min(SMALL_K, max(n_rows, 2)) + 1))
    largest = min(n_rows // _ROWS_PER_CLUSTER, largest)
    while ks[-1] < largest:
        ks.append(min(round(ks[-1] * _GROWTH), largest))
    return tuple(ks)
