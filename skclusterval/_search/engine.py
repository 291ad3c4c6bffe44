"""Fit a plan's candidates, score those that may win, and choose."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._criteria import strays
from .._criteria.base import Measurement
from .._criteria.indices import measure_all
from .._criteria.trial import Trial
from .._data.types import Column
from .._pool import Pool
from .field import Field
from .plan import Plan
from .request import Request
from .results import put_first, rank, tabulate
from .rules import Rules

# A huge value hides lesser strays until it is gone. Long tails would yield new ones for ever.
_MAX_SWEEPS = 5


@dataclass(frozen=True, eq=False)
class Outcome:
    field: Field
    results: dict[str, Any]
    winner: int
    preferred_k: dict[str, int]  # what each reported scoring would choose, by its own rule
    doubt: str | None  # why the choice should not be trusted
    unscored: dict[str, str]  # for each reported scoring that no candidate has, the reason


def run_search(plan: Plan, request: Request, rules: Rules, seed: int, pool: Pool) -> Outcome:
    """Our own clusterers are fitted again without far strays, and then without the winner's."""
    if len(plan.data) == 1:
        raise ValueError("X has 1 sample, and clustering needs at least 2.")
    for criterion in rules.criteria.values():
        criterion.check(plan.data.rows)

    field = Field.fit(plan.sweep, plan.data, rules, seed, pool, _scout(plan, rules, seed))
    judge = partial(_judge, plan=plan, request=request, rules=rules, seed=seed, pool=pool)
    if not (plan.sets_strays_aside and field.fitted):
        return judge(field)
    for _ in range(_MAX_SWEEPS - 1):
        if not plan.scout and (is_far := field.find_far_strays()) is not None:
            is_stray = field.with_set_aside(is_far)
        else:
            outcome = judge(field) if len(field.viable) else None
            favourite = field.candidates[outcome.winner] if outcome else field.fitted[-1]
            if not strays.has_unusual_strays(favourite.found, field.min_size):
                return outcome or judge(field)
            is_stray = field.strays_of(favourite)
        field = Field.fit(plan.sweep, plan.data, rules, seed, pool, is_stray)
    return judge(field)


def _scout(plan: Plan, rules: Rules, seed: int) -> Column | None:
    """Per row, whether the plan's scout finds it to be a far stray; None if no row is."""
    if not plan.scout:
        return None
    is_stray = None
    for _ in range(_MAX_SWEEPS - 1):
        field = Field.fit(plan.scout, plan.data, rules, seed, Pool(1), is_stray)
        if (is_far := field.find_far_strays()) is None:
            break
        is_stray = field.with_set_aside(is_far)
    return is_stray


def _judge(
    field: Field, plan: Plan, request: Request, rules: Rules, seed: int, pool: Pool
) -> Outcome:
    field.allow_for_tiny_table(rules)
    field.require_viable()
    viable = field.viable
    trial = Trial(
        data=field.data.without_left_out([each.found for each in field.fitted]),
        candidates=[field.candidates[position] for position in viable],
        noise=rules.noise,
        min_cluster_size=field.min_size,
        seed=seed,
        X=request.X,
        y=request.y,
        pool=pool,
        refit=plan.refit,
        places=viable.tolist(),
    )
    (_, deciding), *reported = _score(trial, rules).items()
    field.require_viable()

    k, results = np.array(trial.k), tabulate(field.candidates)
    scored = _scored_by_rising_k(k, deciding)
    rows, curve = viable[scored], deciding.take(scored)
    losses = -curve.scores if rules.deciding.greater_is_better else curve.scores
    by_score = rows[np.argsort(losses, kind="stable")]
    rank(results, by_score)
    winner, doubt = rules.choose(results, rows, k[scored], curve)
    if not callable(rules.select):
        rivals = {row: field.candidates[row] for row in by_score.tolist()}
        winner = strays.with_fewest_strays(trial.data, rivals, winner, field.min_size)
    put_first(results, winner)

    preferred_k, unscored = {}, {}
    for name, measurement in reported:
        if len(scored := _scored_by_rising_k(k, measurement)):
            point = rules.criteria[name].choose(k[scored], measurement.take(scored))
            preferred_k[name] = int(results["n_clusters"][viable[scored[point]]])
        else:
            unscored[name] = next(iter(measurement.problems.values()), "It is NaN.")
    return Outcome(field, results, winner, preferred_k, doubt, unscored)


def _score(trial: Trial, rules: Rules) -> dict[str, Measurement]:
    """Measure, and note on each candidate its scores, or why it lacks the deciding one."""
    measurements = dict(zip(rules.criteria, measure_all([*rules.criteria.values()], trial)))
    for name, measurement in measurements.items():
        for position, candidate in enumerate(trial.candidates):
            candidate.scores[name] = measurement.scores[position]
            for key, column in measurement.evidence.items():
                candidate.scores[f"{name}_{key}"] = column[position]
    (name, deciding), *_ = measurements.items()
    for position in np.flatnonzero(np.isnan(deciding.scores)).tolist():
        trial.candidates[position].error = deciding.problems.get(position, f"{name} is NaN.")
    return measurements


def _scored_by_rising_k(k: NDArray, measurement: Measurement) -> NDArray:
    scored = np.flatnonzero(~np.isnan(measurement.scores))
    return scored[np.argsort(k[scored], kind="stable")]
