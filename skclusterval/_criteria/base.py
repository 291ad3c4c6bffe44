"""What every criterion offers to a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._data.rows import Rows
from .._saving import Saved
from .curves import NO_KNEE, knee
from .trial import Trial


@dataclass(frozen=True, eq=False)
class Measurement:
    """A criterion's findings. Every array has one entry per candidate, along its first axis."""

    scores: NDArray  # NaN where there is none
    problems: Mapping[int, str] = field(default_factory=dict)  # by position: why a score is NaN
    evidence: Mapping[str, NDArray] = field(default_factory=dict)  # "se" is the standard error
    details: Any = None  # an array that `choose` needs, and `results_` does not show

    def take(self, positions: NDArray) -> "Measurement":
        evidence = {name: column[positions] for name, column in self.evidence.items()}
        details = None if self.details is None else self.details[positions]
        return Measurement(self.scores[positions], {}, evidence, details)


class Criterion(Saved, BaseEstimator):
    """Scores candidates and chooses among them. Options are constructor arguments.

    In `results_`, the scores stand under `name`, and each piece of evidence under
    ``<name>_<key>``. `choose` and `doubt` see only the candidates with a score, by rising k.
    """

    name: str
    greater_is_better = True
    only_compares: ClassVar[bool] = True  # its score means nothing without other fits beside it
    reads_rows: ClassVar[bool] = True  # it needs X as numbers or distances
    refits: ClassVar[bool] = False
    warns_of_doubt: ClassVar[bool] = True  # otherwise only the report tells of it

    def check(self, rows: Rows) -> None:
        """Raise for invalid options or unsuitable rows. It is called before anything is fitted."""

    def measure(self, trial: Trial) -> Measurement:
        raise NotImplementedError

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        """The winner's position."""
        return best_position(measurement.scores, self.greater_is_better)

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        """Why the choice should not be trusted, in a sentence or two, if it should not."""
        return None

    def find_knee(self, k: NDArray, measurement: Measurement) -> tuple[int, str | None]:
        """The position for ``select="knee"``, and a doubt if the curve shows no knee."""
        position = knee(k, measurement.scores, self.greater_is_better)
        best = best_position(measurement.scores, self.greater_is_better)
        return position, NO_KNEE if k[position] == k[0] < k[best] else None


def best_position(scores: NDArray, greater_is_better: bool) -> int:
    """The first position whose score is the best, but for rounding."""
    best = scores.max() if greater_is_better else scores.min()
    return int(np.isclose(scores, best, rtol=1e-12, atol=0).argmax())
