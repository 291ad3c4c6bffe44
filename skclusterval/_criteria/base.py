"""What every criterion offers to a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._data.rows import Rows
from .._estimators.scorer import make_cluster_scorer
from .._indices.silhouette import silhouette_score
from .curves import knee
from .trial import Trial


@dataclass(frozen=True, eq=False)
class Measurement:
    """A criterion's findings. Every array has one entry per candidate, along its first axis."""

    scores: NDArray  # NaN where there is none
    problems: Mapping[int, str] = field(default_factory=dict)  # by position: why a score is NaN
    evidence: Mapping[str, NDArray] = field(default_factory=dict)  # "se" is the standard error
    workings: Any = None  # an array that `choose` needs, and `results_` does not show

    def take(self, positions: NDArray) -> "Measurement":
        evidence = {name: column[positions] for name, column in self.evidence.items()}
        workings = None if self.workings is None else self.workings[positions]
        return Measurement(self.scores[positions], {}, evidence, workings)


class Criterion(BaseEstimator):
    """Scores candidates and chooses among them. Options are constructor arguments.

    In `results_`, the scores stand under `name`, and each piece of evidence under
    ``<name>_<key>``.
    """

    name: str
    greater_is_better = True

    def check(self, rows: Rows) -> None:
        """Raise for invalid options or unsuitable rows. It is called before anything is fitted."""

    def measure(self, trial: Trial) -> Measurement:
        raise NotImplementedError

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        """The winner's position. It sees only the candidates with a score, by rising k."""
        return best_position(measurement.scores, self.greater_is_better)

    def find_knee(self, k: NDArray, scores: NDArray) -> int:
        return knee(k, scores, self.greater_is_better)

    def rate(self, search: Any, X: Any, y: Any, sample_weight: Any) -> float:
        """A fitted search's `score` on any rows, greater being better.

        A criterion that only compares candidates has no such value: the silhouette stands in.
        """
        scorer = make_cluster_scorer(silhouette_score, sample_size=20_000, noise=search.noise)
        return scorer(search, X, sample_weight=sample_weight)


def best_position(scores: NDArray, greater_is_better: bool) -> int:
    """The first position whose score is the best, but for rounding."""
    best = scores.max() if greater_is_better else scores.min()
    return int(np.isclose(scores, best, rtol=1e-12, atol=0).argmax())
