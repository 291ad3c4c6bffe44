"""Validity indices as criteria. Those with the same settings share their passes over the rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.rows import Rows
from .._indices.measure import Sampling, check_inputs_suit, check_row_limits, measure
from .._indices.registry import Index
from .base import Criterion, Measurement, Trial
from .elbow import elbow_context, find_elbow

SHAREABLE_OPTIONS = {"sample_size", "random_state"}


class IndexCriterion(Criterion):
    """An index, times `sign`: -1 where a scorer negates it."""

    scores_alone = True

    def __init__(self, index: Index, sign: int = 1, options: Mapping[str, Any] | None = None):
        self.index, self.sign, self.options = index, sign, options or {}
        self.name = index.name
        self.greater_is_better = index.greater_is_better == (sign > 0)

    def sampling(self, seed: int) -> Sampling | None:
        own_seed = self.options.get("random_state")
        return Sampling.of(self.options.get("sample_size"), seed if own_seed is None else own_seed)

    def check(self, rows: Rows) -> None:
        sampling = self.sampling(seed=0)
        check_inputs_suit([self.index], rows, sampling)
        check_row_limits([self.index], len(rows), rows.metric, sampling)

    def measure(self, trial: Trial) -> Measurement:
        return measure_together([self], trial)[0]

    def details(self, trial: Trial) -> NDArray | None:
        return elbow_context(trial) if self.index.has_knee else None

    def pick(self, k: NDArray, measurement: Measurement) -> int:
        if self.index.has_knee:
            return self.find_knee(k, measurement)[0]
        return super().pick(k, measurement)

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        return self.find_knee(k, measurement)[1] if self.index.has_knee else None

    def find_knee(self, k: NDArray, measurement: Measurement) -> tuple[int, str | None]:
        if self.index.has_knee:
            return find_elbow(k, self.sign * measurement.scores, measurement.details)
        return super().find_knee(k, measurement)


def measure_all(criteria: Sequence[Criterion], trial: Trial) -> list[Measurement]:
    """Measure every criterion, and the indices among them together."""
    groups: dict[Sampling | None, list[IndexCriterion]] = {}
    for criterion in criteria:
        if isinstance(criterion, IndexCriterion):
            groups.setdefault(criterion.sampling(trial.seed), []).append(criterion)
    shared: dict[Criterion, Measurement] = {}
    for group in groups.values():
        shared.update(zip(group, measure_together(group, trial)))
    return [shared.get(criterion) or criterion.measure(trial) for criterion in criteria]


def measure_together(criteria: Sequence[IndexCriterion], trial: Trial) -> list[Measurement]:
    indices, sampling = [each.index for each in criteria], criteria[0].sampling(trial.seed)
    table = measure(indices, trial.data, trial.labelings, sampling)
    return [
        Measurement(
            criterion.sign * np.array([score.value for score in scores]),
            {position: score.problem for position, score in enumerate(scores) if score.problem},
            details=criterion.details(trial),
        )
        for criterion, scores in zip(criteria, table)
    ]
