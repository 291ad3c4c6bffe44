"""Fitting a search's candidates again, on resampled or simulated rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.rows import Rows
from .._data.types import Column
from .._geometry.assignment import nearest_centre
from .._pool import Pool
from .candidate import Candidate, Sweep
from .kmeans import KMeansFit


@dataclass(frozen=True, eq=False)
class Resample:
    """Some of a search's rows, or simulated rows in their place."""

    data: Dataset
    positions: NDArray  # where these rows, or those that they stand in for, are in X
    is_simulated: bool = False

    def take(self, positions: NDArray) -> Resample:
        return replace(self, data=self.data.subset(positions), positions=self.positions[positions])


class Refit(Protocol):
    """Fits candidates again. It must be picklable, so that a pool's workers can use it."""

    def fit(self, resample: Resample, seed: int) -> list[Candidate]:
        """Fit the candidates that are being scored to the resample, and keep their order."""

    def predict(self, candidate: Candidate, resample: Resample) -> Column | None:
        """A refitted candidate's labels for other rows; None if it cannot predict."""


@dataclass(frozen=True)
class OwnRefit:
    """Runs one of our sweeps again."""

    sweep: Sweep
    wanted: Sequence[tuple[str, int]]  # the algorithm and the k of each candidate

    def fit(self, resample: Resample, seed: int) -> list[Candidate]:
        fits = {(each.algorithm, each.k): each for each in self.sweep(resample.data, seed, Pool(1))}
        return [fits[key] for key in self.wanted]

    def predict(self, candidate: Candidate, resample: Resample) -> Column | None:
        if not resample.data.metric.has_centroids:
            return None
        if isinstance(candidate, KMeansFit):  # building its estimator would take longer
            return nearest_centre(Rows.of(resample.data.rows.matrix), candidate.centres)
        return candidate.estimator.predict(resample.data.rows.matrix)
