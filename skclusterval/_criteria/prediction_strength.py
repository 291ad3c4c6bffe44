"""Prediction strength: whether one half of the rows predicts the clusters of the other."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import describe_error
from .._clusterers.refit import Resample
from .._data.lazy import require_in_memory
from .._data.options import check_count
from .._data.rows import Rows
from .._geometry.copies import draw_units, resampling_units
from .._geometry.neighbors import NeighborSearch
from .._geometry.pairs import Pairs
from .._indices.measure import Score
from .base import Criterion, Measurement, Trial
from .curves import curve_points
from .resampling import Repeat, check_share, pairs_kept_together, rows_to_resample, run_repeats


class PredictionStrength(Criterion):
    """Choose the largest k whose clusters can be predicted from other rows.

    The rows are split in two at random, and both halves are clustered. Each half is then
    labelled by the other half's model, with its `predict`. Without `predict`, a row takes the
    label of the nearest row in the other half. For each cluster, we take the share of its pairs of
    rows that the other model also puts together. The strength is the lowest of these shares. It
    runs from 0 to 1, and is 1 for a single cluster.

    ``results_`` gains ``prediction_strength`` and ``prediction_strength_se``.

    Parameters
    ----------
    n_splits : int, default=10
        The number of random splits, each used in both directions.
    threshold : float, default=0.8
        The strength to exceed. If no candidate does, the strongest wins, with a warning.

    References
    ----------
    Tibshirani and Walther (2005), "Cluster validation by prediction strength", Journal of
    Computational and Graphical Statistics 14, 511-528.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skclusterval import ClusterCountSearch
    >>> X, _ = make_blobs(200, centers=[[0, 0], [0, 8], [30, 0]], random_state=0)
    >>> ClusterCountSearch(scoring=PredictionStrength(n_splits=5), random_state=0).fit(X).best_k_
    3
    """

    name = "prediction_strength"
    refits = True

    def __init__(self, n_splits: int = 10, *, threshold: float = 0.8) -> None:
        self.n_splits = n_splits
        self.threshold = threshold

    def check(self, rows: Rows) -> None:
        check_count("n_splits", self.n_splits, minimum=2)
        check_share("threshold", self.threshold)
        require_in_memory(rows.matrix, f'scoring="{self.name}"')

    def measure(self, trial: Trial) -> Measurement:
        everything = rows_to_resample(trial, fraction=0.5)
        if (n_rows := len(everything.data)) < 4:
            raise ValueError(f"prediction_strength needs at least 4 rows, but X has {n_rows}.")
        units = resampling_units(everything.data.rows, max(trial.k))
        return run_repeats(trial, self.n_splits, _predict_halves, everything, units).averaged()

    def choose(self, k: NDArray, scores: NDArray) -> int:
        positions, _ = curve_points(k, scores, greater_is_better=True)
        strong = positions[scores[positions] > self.threshold]
        return int(strong[-1]) if len(strong) else super().choose(k, scores)

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        if measurement.scores.max() > self.threshold:
            return None
        return (
            f"No candidate has a prediction strength above {self.threshold}, so the strongest "
            "was chosen. The data may have no clusters: add 1 to k_values to allow that answer."
        )


class _Half:
    """Half of the rows, clustered by every candidate."""

    def __init__(self, repeat: Repeat, everything: Resample, is_own: NDArray) -> None:
        self.repeat, self.all_rows = repeat, everything.data.rows
        self.own, self.others = np.flatnonzero(is_own), np.flatnonzero(~is_own)
        self.resample = everything.take(self.own)
        self.candidates = repeat.cluster(self.resample)

    def strength(self, model: _Half, place: int) -> float:
        """How well one candidate's clusters here are predicted by its fit to the other half."""
        data, found = self.resample.data, self.candidates[place].labeling
        labels = self.repeat.refit.predict(model.candidates[place], self.resample)
        if labels is None:
            labels = model.candidates[place].labels[model.nearest_to_others]
        (predicted,) = data.encode([labels], self.repeat.noise)
        return pairs_kept_together(found, predicted, data.weights) * (1 - found.penalty)

    @cached_property
    def nearest_to_others(self) -> NDArray:
        pairs = Pairs(self.all_rows, np.ones(len(self.all_rows)))
        _, nearest = NeighborSearch(pairs, self.own).nearest(self.others, 1)
        return np.searchsorted(self.own, nearest.ravel())


def _predict_halves(repeat: Repeat, everything: Resample, units: NDArray) -> list[Score]:
    is_left = draw_units(units, 0.5, repeat.rng)
    halves = _Half(repeat, everything, is_left), _Half(repeat, everything, ~is_left)
    return [_strength(*halves, place) for place in range(len(halves[0].candidates))]


def _strength(left: _Half, right: _Half, place: int) -> Score:
    if error := left.candidates[place].error or right.candidates[place].error:
        return Score(np.nan, f"The fit to half of the rows failed. {error}")
    try:
        return Score((left.strength(right, place) + right.strength(left, place)) / 2)
    except Exception as failure:
        return Score(np.nan, f"Labelling the other half failed. {describe_error(failure)}")
