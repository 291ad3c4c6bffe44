"""Fitting a search's candidates again and again, on resampled or simulated rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.labels import Labeling, check_labelings
from .._data.metrics import Metric
from .._data.options import draw_seed
from .._data.rows import Rows
from .._indices.measure import Score
from .base import Measurement
from .trial import Fit, Refit, Trial


@dataclass(frozen=True)
class Repeat:
    """One round's random numbers and its means to cluster. It travels to the pool's workers."""

    refit: Refit
    metric: Metric
    noise: str
    rng: np.random.Generator

    def cluster(self, rows: Rows, weights: Any) -> list[tuple[Fit, Labeling | None]]:
        """Each candidate's fit to these rows, with its labelling unless it failed."""
        fits = self.refit(rows.matrix, weights, draw_seed(self.rng))
        return [
            (fit, None if fit.error else self.encode(fit.labels, rows, weights)) for fit in fits
        ]

    def encode(self, labels: Any, rows: Rows, weights: Any) -> Labeling:
        return check_labelings([labels], rows.matrix, weights, self.noise)[0]


class Repeated(NamedTuple):
    values: NDArray  # one row per candidate, one column per round
    problems: dict[int, str]  # by candidate: why a value is NaN

    def averaged(self) -> Measurement:
        errors = self.values.std(axis=1, ddof=1) / np.sqrt(self.values.shape[1])
        return Measurement(self.values.mean(axis=1), self.problems, {"se": errors})


def run_repeats(
    trial: Trial, n_rounds: int, one_round: Callable[..., Sequence[Score]], *arguments: Any
) -> Repeated:
    """Call `one_round(repeat, *arguments)` on the search's pool, each round with its own seed."""
    tasks = [
        (Repeat(trial.refit, trial.rows.metric, trial.noise, rng), *arguments)
        for rng in np.random.default_rng(trial.seed).spawn(n_rounds)
    ]
    rounds = trial.pool.map(one_round, tasks)
    values = np.array([[score.value for score in scores] for scores in rounds]).T
    problems = {i: s.problem for scores in rounds for i, s in enumerate(scores) if s.problem}
    return Repeated(values, problems)


def present_rows(trial: Trial) -> tuple[NDArray | slice, Rows, Any]:
    """The positions, rows and weights that are left without the rows of zero weight."""
    if trial.weights is None or trial.weights.all():
        return slice(None), trial.rows, trial.weights
    present = np.flatnonzero(trial.weights)
    weights = trial.weights[present]
    return present, trial.rows.subset(present), None if (weights == 1).all() else weights


def require_in_memory(name: str, rows: Rows) -> None:
    if rows.is_lazy:
        raise ValueError(
            f'scoring="{name}" fits every candidate many times, and needs X in memory, not in '
            "Dask. Pass a sample of the rows, or use a centroid index such as davies_bouldin."
        )


def check_share(what: str, value: Any) -> None:
    if not isinstance(value, (int, float, Real)) or not 0 <= float(value) <= 1:
        raise ValueError(f"{what} must be a number from 0 to 1, not {value!r}.")
