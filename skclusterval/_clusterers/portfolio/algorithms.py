"""The algorithms of the portfolio, the k that suit a data set, and the clusterings that result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._threads import map_in_threads
from ..kmeans import sweep_kmeans
from .communities import Communities, cut_by_direction
from .landscape import Landscape
from .mixtures import fit_mixtures
from .models import Model, nearest_row_models
from .spectral import cluster_modes
from .trees import cut_deepest_valleys, cut_widest_gaps

SMALL_K = 20  # up to here the default tries every k
_GROWTH = 1.2  # from one larger k to the next
_ROWS_PER_CLUSTER = 10  # with fewer on average, a row's neighbours lie mostly outside its cluster
_LARGEST_DEFAULT_K = 260

Ks = tuple[int, ...]  # rising
Fitted = tuple[list[NDArray], list[Model] | None]  # per k; None if labels are all there is


@dataclass(frozen=True, eq=False)
class Clustering:
    """One algorithm's clustering of the landscape's rows, for one k."""

    algorithm: str
    k: int
    labels: NDArray
    model: Model
    seconds: float


def default_ks(data: Dataset) -> Ks:
    """Every small k, then growing steps, and each k at which the number of communities rests."""
    n_rows = len(data.compute(Landscape))
    ks = list(range(2, min(SMALL_K, max(n_rows, 2)) + 1))
    largest = min(n_rows // _ROWS_PER_CLUSTER, _LARGEST_DEFAULT_K)
    while ks[-1] < largest:
        ks.append(min(round(ks[-1] * _GROWTH), largest))
    if n_rows > SMALL_K:
        counts, repeats = np.unique(data.compute(_communities).counts(ks[-1]), return_counts=True)
        ks += counts[(repeats > 1) & (counts > SMALL_K)].tolist()
    return tuple(sorted(set(ks)))


def cluster_sample(
    data: Dataset, ks: Ks, seed: int, algorithms: Sequence[str] = ()
) -> list[Clustering]:
    """These algorithms, or all, for each of `ks` that they take and the distinct rows can hold."""
    landscape = data.compute(Landscape)
    ks = tuple(k for k in ks if k <= len(landscape))

    def run(name: str) -> list[Clustering]:
        own, began = tuple(k for k in ks if takes(name, k)), time.perf_counter()
        if not own:
            return []
        labelings, models = ALGORITHMS[name](data, own, seed)
        if not (models and data.metric.has_centroids):
            models = nearest_row_models(landscape, labelings)
        seconds = (time.perf_counter() - began) / len(own)
        return [Clustering(name, *each, seconds) for each in zip(own, labelings, models)]

    names = algorithms or list(ALGORITHMS)
    slowest_first = sorted(names, key=lambda name: name != "angular_leiden")
    found = dict(zip(slowest_first, map_in_threads(run, slowest_first)))
    return [clustering for name in names for clustering in found[name]]


def takes(algorithm: str, k: int) -> bool:
    """The time of two algorithms grows too fast with k."""
    return k <= SMALL_K or algorithm not in ("gaussian_mixture", "spectral")


def _kmeans(data: Dataset, ks: Ks, seed: int, quick: bool = False) -> Fitted:
    landscape = data.compute(Landscape)
    weights = landscape.weights if np.ptp(landscape.weights) else None
    fits = sweep_kmeans(
        Rows.of(landscape.points), ks, sample_weight=weights, seed=seed, quick=quick
    )
    models = [{"kind": "centres", "centres": fit.centres} for fit in fits]
    return [fit.labels for fit in fits], models


def _gaussian_mixture(data: Dataset, ks: Ks, seed: int) -> Fitted:
    landscape = data.compute(Landscape)
    terms, axes = landscape.gaussian_terms, landscape.gaussian_axes
    starts, _ = _kmeans(data, ks, seed, quick=True)
    mixtures = fit_mixtures(terms, landscape.weights, starts)
    models = [{"kind": "gaussians", "axes": axes, "mixture": asdict(each)} for each in mixtures]
    return [mixture.label(terms) for mixture in mixtures], models


def _communities(data: Dataset) -> Communities:
    landscape = data.compute(Landscape)
    return Communities(landscape.links, landscape.points)


def _leiden(data: Dataset, ks: Ks, seed: int) -> Fitted:
    return data.compute(_communities).cut(ks), None


def _labels_only(
    cluster: Callable[[Landscape, Sequence[int]], list[NDArray]],
) -> Callable[[Dataset, Ks, int], Fitted]:
    return lambda data, ks, seed: (cluster(data.compute(Landscape), ks), None)


# Of candidates with equal labels, the first wins, so those that predict best come first.
ALGORITHMS: dict[str, Callable[[Dataset, Ks, int], Fitted]] = {
    "kmeans": _kmeans,
    "gaussian_mixture": _gaussian_mixture,
    "spectral": _labels_only(cluster_modes),
    "leiden": _leiden,
    "angular_leiden": _labels_only(cut_by_direction),
    "widest_gaps": _labels_only(cut_widest_gaps),
    "deepest_valleys": _labels_only(cut_deepest_valleys),
}
