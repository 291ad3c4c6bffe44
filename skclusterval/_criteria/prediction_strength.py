"""Prediction strength: whether one half of the rows predicts the clusters of the other."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.options import check_count
from .._data.rows import Rows
from .._estimators.labels import predict_labels
from .._geometry.neighbors import neighbor_search
from .._geometry.pairs import Pairs
from .._indices.measure import Score
from .agreement import pairs_kept_together, penalized
from .base import Criterion, Measurement
from .copies import draw_units, resampling_units
from .curves import curve_points
from .repeats import Repeat, check_share, present_rows, require_in_memory, run_repeats
from .scorers import describe_error
from .trial import Trial


class PredictionStrength(Criterion):
    """Choose the largest k whose clusters can be predicted from other rows.

    The rows are split in two at random, and both halves are clustered. Each half is then
    labelled by the other's model: by its `predict`, or else like the nearest row that it was
    fitted to. The strength is the share of a cluster's pairs of rows that stay together, in
    the cluster where that is lowest. It runs from 0 to 1, and is 1 for a single cluster.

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

    def __init__(self, n_splits: int = 10, *, threshold: float = 0.8) -> None:
        self.n_splits = n_splits
        self.threshold = threshold

    def check(self, rows: Rows) -> None:
        check_count("n_splits", self.n_splits, minimum=2)
        check_share("threshold", self.threshold)
        require_in_memory(self.name, rows)

    def measure(self, trial: Trial) -> Measurement:
        _, rows, weights = present_rows(trial)
        if len(rows) < 4:
            raise ValueError(f"prediction_strength needs at least 4 rows, but X has {len(rows)}.")
        arguments = rows.matrix, weights, resampling_units(rows, max(trial.k))
        return run_repeats(trial, self.n_splits, _predict_halves, *arguments).averaged()

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        positions, _ = curve_points(k, measurement.scores, greater_is_better=True)
        strong = positions[measurement.scores[positions] > self.threshold]
        if len(strong):
            return int(strong[-1])
        warnings.warn(
            f"No candidate has a prediction strength above {self.threshold}, so the strongest "
            "was chosen. The data may have no clusters: add 1 to k_values to allow that answer.",
            UserWarning,
            stacklevel=2,
        )
        return super().choose(k, measurement)


class _Half:
    """Half of the rows, clustered by every candidate."""

    def __init__(
        self, repeat: Repeat, rows: Rows, weights: Any, own: NDArray, others: NDArray
    ) -> None:
        self.all_rows, self.own, self.others = rows, own, others
        self.rows, self.weights = rows.subset(own), None if weights is None else weights[own]
        self.fits, self.labelings = zip(*repeat.cluster(self.rows, self.weights))

    def label(self, other: "_Half", candidate: int) -> NDArray:
        """The other half's labels, according to this half's clusters."""
        fit = self.fits[candidate]
        if not self.rows.metric.is_precomputed and hasattr(fit.estimator, "predict"):
            return predict_labels(fit.estimator, other.rows.matrix)
        return fit.labels[self._nearest_to_others]

    @cached_property
    def _nearest_to_others(self) -> NDArray:
        pairs = Pairs(self.all_rows, np.ones(len(self.all_rows)))
        _, nearest = neighbor_search(pairs, self.own)(self.others, 1)
        return np.searchsorted(self.own, nearest.ravel())


def _predict_halves(repeat: Repeat, matrix: Any, weights: Any, units: NDArray) -> list[Score]:
    rows = Rows.of(matrix, repeat.metric)
    is_left = draw_units(units, 0.5, repeat.rng)
    left, right = np.flatnonzero(is_left), np.flatnonzero(~is_left)
    halves = _Half(repeat, rows, weights, left, right), _Half(repeat, rows, weights, right, left)
    return [_strength(repeat, *halves, candidate) for candidate in range(len(halves[0].fits))]


def _strength(repeat: Repeat, first: _Half, second: _Half, candidate: int) -> Score:
    if error := first.fits[candidate].error or second.fits[candidate].error:
        return Score(np.nan, f"The fit to half of the rows failed. {error}")
    strengths = []
    for train, test in ((first, second), (second, first)):
        found = test.labelings[candidate]
        try:
            labels = train.label(test, candidate)
        except Exception as failure:
            return Score(np.nan, f"Labelling the other half failed. {describe_error(failure)}")
        predicted = repeat.encode(labels, test.rows, test.weights)
        strength = pairs_kept_together(found, predicted, test.weights)
        strengths.append(penalized(strength, found, repeat.noise))
    return Score(float(np.mean(strengths)))
