"""Stability: whether the same clusters come back when some rows are left out."""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

from .._clusterers.refit import Resample
from .._data.labels import Labeling
from .._data.lazy import require_in_memory
from .._data.options import check_count
from .._data.rows import Rows
from .._geometry.copied_rows import draw_units, resampling_units
from .._indices.measure import Score
from .base import Criterion, Measurement, Trial
from .curves import curve_points
from .resampling import (
    Repeat,
    check_share,
    labelings_of,
    rows_to_resample,
    run_repeats,
    worst_overlap,
)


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
    refits = True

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
        require_in_memory(rows.matrix, f'scoring="{self.name}"')

    def measure(self, trial: Trial) -> Measurement:
        everything = rows_to_resample(trial, self.fraction)
        units = resampling_units(everything.data.rows, max(trial.k))
        arguments = everything, trial.labelings, units, self.fraction
        repeated = run_repeats(trial, self.n_resamples, _recover_clusters, *arguments)
        for position, labeling in enumerate(trial.labelings):
            if labeling.n_clusters == 1 or labeling.counts.max() == 1:
                repeated.values[position] = np.nan
                repeated.problems[position] = (
                    "stability is undefined for one cluster, and for one per row: "
                    "these cannot come out any other way."
                )
        return repeated.averaged()

    def choose(self, k: NDArray, scores: NDArray) -> int:
        positions, losses = curve_points(k, scores, greater_is_better=True)
        return int(positions[losses <= losses.min() + self.tolerance][-1])


def _recover_clusters(
    repeat: Repeat, everything: Resample, labelings: list[Labeling], units: NDArray, fraction: float
) -> list[Score]:
    subsample = everything.take(np.flatnonzero(draw_units(units, fraction, repeat.rng)))
    scores = []
    originals = labelings_of(subsample, labelings)
    for whole, original, refound in zip(labelings, originals, repeat.cluster(subsample)):
        if refound.error:
            scores.append(Score(np.nan, f"The fit to a subsample failed. {refound.error}"))
        elif original.n_clusters < whole.n_clusters:
            scores.append(Score(0.0))  # a cluster that the subsample lacks is not found again
        else:
            overlap = worst_overlap(original, refound.labeling, subsample.data.weights)
            scores.append(Score(overlap * (1 - original.penalty)))
    return scores
