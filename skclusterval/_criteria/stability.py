"""Stability: whether the same clusters come back when some rows are left out."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.options import check_count
from .._data.rows import Rows
from .._indices.measure import Score
from .agreement import penalized, worst_overlap
from .base import Criterion, Measurement
from .copies import draw_units, resampling_units
from .curves import curve_points
from .repeats import Repeat, check_share, present_rows, require_in_memory, run_repeats
from .trial import Trial


class Stability(Criterion):
    """Choose the finest clustering whose every cluster is found again in subsamples.

    Each candidate is fitted again to random subsamples. Each of its clusters is matched with
    the most similar one found there, and the lowest of these Jaccard similarities is averaged
    over the subsamples. It runs from 0 to 1, and is undefined for a single cluster.

    Unions of true clusters are stable too, so the winner is the largest k that is about as
    stable as the most stable. ``results_`` gains ``stability`` and ``stability_se``.

    Parameters
    ----------
    n_resamples : int, default=20
        The number of subsamples.
    fraction : float, default=0.5
        The share of the rows in each, drawn without replacement.
    tolerance : float, default=0.05
        How far below the best stability the winner's may lie.

    References
    ----------
    Hennig (2007), "Cluster-wise assessment of cluster stability", Computational Statistics and
    Data Analysis 52, 258-271.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skclusterval import ClusterCountSearch
    >>> X, _ = make_blobs(200, centers=[[0, 0], [0, 8], [30, 0]], random_state=0)
    >>> ClusterCountSearch(scoring=Stability(n_resamples=10), random_state=0).fit(X).best_k_
    3
    """

    name = "stability"

    def __init__(
        self, n_resamples: int = 20, *, fraction: float = 0.5, tolerance: float = 0.05
    ) -> None:
        self.n_resamples = n_resamples
        self.fraction = fraction
        self.tolerance = tolerance

    def check(self, rows: Rows) -> None:
        check_count("n_resamples", self.n_resamples, minimum=2)
        check_share("tolerance", self.tolerance)
        if not isinstance(self.fraction, (float, Real)) or not 0 < float(self.fraction) < 1:
            raise ValueError(f"fraction must be above 0 and below 1, not {self.fraction!r}.")
        require_in_memory(self.name, rows)

    def measure(self, trial: Trial) -> Measurement:
        present, rows, weights = present_rows(trial)
        units = resampling_units(rows, max(trial.k))
        labels = np.array([fit.labels[present] for fit in trial.fits])
        repeated = run_repeats(
            trial,
            self.n_resamples,
            _recover_clusters,
            rows.matrix,
            weights,
            labels,
            units,
            self.fraction,
        )
        for position, labeling in enumerate(trial.labelings):
            if labeling.n_clusters == 1 or labeling.counts.max() == 1:
                repeated.values[position] = np.nan
                repeated.problems[position] = (
                    "stability is undefined for one cluster, and for one per row: "
                    "these cannot come out any other way."
                )
        return repeated.averaged()

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        positions, losses = curve_points(k, measurement.scores, greater_is_better=True)
        return int(positions[losses <= losses.min() + self.tolerance][-1])


def _recover_clusters(
    repeat: Repeat, matrix: Any, weights: Any, all_labels: NDArray, units: NDArray, fraction: float
) -> list[Score]:
    everything = Rows(matrix, repeat.metric)
    kept = np.flatnonzero(draw_units(units, fraction, repeat.rng))
    rows, weights = everything.subset(kept), None if weights is None else weights[kept]
    scores = []
    for labels, (fit, refound) in zip(all_labels, repeat.cluster(rows, weights)):
        if refound is None:
            scores.append(Score(np.nan, f"The fit to a subsample failed. {fit.error}"))
            continue
        original = repeat.encode(labels[kept], rows, weights)
        overlap = worst_overlap(original, refound, weights)
        scores.append(Score(penalized(overlap, original, repeat.noise)))
    return scores
