"""Lloyd's iteration on the sample, by scikit-learn's KMeans."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from ..._data.blocks import squared_norms, take_rows, to_dense
from .assignment import own_squared_distances
from .sample import Sample
from .sampling import draw
from .threads import bare_kmeans

_ITERATIONS_PER_RIVAL = 10
_RELOCATED_SHARES = (0.9, 0.4, 0.2, 0.1)
_UNUSED_RANDOM_STATE = np.random.RandomState(0)  # seeding a new one takes half a small fit


class Plan(NamedTuple):
    """How to fit one k: from these starts, best first, or else from k-means++."""

    k: int
    starts: Sequence[NDArray] = ()
    tol: float = 1e-4
    is_settled: bool = False  # the first start will do as it is


class Solution(NamedTuple):
    """Centres, with the work that finding them took."""

    centres: NDArray
    n_iter: int = 1
    seconds: float = 0.0


def solve(sample: Sample, plan: Plan, seed: int) -> Solution:
    """Carry out a plan. With too few distinct rows, they are the centres, some repeatedly."""
    if plan.k >= len(sample):
        return Solution(to_dense(take_rows(sample.X, np.arange(plan.k) % len(sample))))
    if plan.is_settled:
        return Solution(plan.starts[0])
    began = time.perf_counter()
    with bare_kmeans():
        model = _from_starts(sample, plan) if plan.starts else _from_scratch(sample, plan, seed)
    return Solution(model.cluster_centers_, model.n_iter_, time.perf_counter() - began)


def _run(sample: Sample, start: NDArray, tol: float) -> KMeans:
    model = KMeans(len(start), init=start, n_init=1, tol=tol, random_state=_UNUSED_RANDOM_STATE)
    return model.fit(sample.X, sample_weight=sample.weights)


def _from_starts(sample: Sample, plan: Plan) -> KMeans:
    first = _run(sample, plan.starts[0], plan.tol)
    # A long run shows that the cells were too coarse to rank the starts.
    rivals = plan.starts[1 : 1 + first.n_iter_ // _ITERATIONS_PER_RIVAL]
    runs = [first, *(_run(sample, start, plan.tol) for start in rivals)]
    return min(runs, key=lambda run: run.inertia_)


def _from_scratch(sample: Sample, plan: Plan, seed: int) -> KMeans:
    """Fit once; then, a few times, add centres where inertia is high and merge where it is cheap.

    The idea is that of Fritzke's breathing k-means.
    """
    k, rng = plan.k, np.random.default_rng(seed)
    best = KMeans(k, n_init=1, tol=plan.tol, random_state=seed)
    best.fit(sample.X, sample_weight=sample.weights)
    for share in _RELOCATED_SHARES:
        grown = _with_more_centres(sample, best, min(int(share * k) + 1, len(sample) - k), rng)
        merged = _merge_down(sample, _run(sample, grown, 10 * best.tol), k)
        model = _run(sample, merged, best.tol)
        best = min(best, model, key=lambda run: run.inertia_)
    return best


def _with_more_centres(
    sample: Sample, model: KMeans, n_more: int, rng: np.random.Generator
) -> NDArray:
    """The model's centres, and a far row from each of the clusters with the most inertia."""
    centres, labels = model.cluster_centers_, model.labels_
    costs = sample.weights * own_squared_distances(sample.X, centres, labels)
    worst = np.argsort(np.bincount(labels, costs, len(centres)))[-n_more:]
    rows = np.concatenate([draw(costs * (labels == cluster), 1, rng) for cluster in worst])
    return np.vstack([centres, to_dense(take_rows(sample.X, rows))])


def _merge_down(sample: Sample, model: KMeans, k: int) -> NDArray:
    """The model's centres, with the cheapest pairs of neighbours merged until `k` are left."""
    centres = model.cluster_centers_.copy()
    sizes = np.bincount(model.labels_, sample.weights, len(centres)) + 1e-300
    while len(centres) > k:
        neighbours = NearestNeighbors(n_neighbors=1).fit(centres).kneighbors()[1][:, 0]
        costs = squared_norms(centres - centres[neighbours]) / (1 / sizes + 1 / sizes[neighbours])
        kept, untouched = np.ones((2, len(centres)), dtype=bool)
        # Only the cheapest few merge at once, since each merger changes the costs around it.
        for i in np.argsort(costs)[: len(centres) - k]:
            pair = [i, neighbours[i]]
            if untouched[pair].all():
                centres[i] = np.average(centres[pair], axis=0, weights=sizes[pair])
                sizes[i] = sizes[pair].sum()
                kept[neighbours[i]] = untouched[pair] = False
        centres, sizes = centres[kept], sizes[kept]
    return centres
