"""Fit a plan's candidates, set aside those that cannot win, score the rest and choose."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._criteria.base import Criterion, Measurement, best_position
from .._criteria.curves import parsimonious
from .._criteria.indices import measure_all
from .._criteria.scorers import ForeignScorer
from .._criteria.trial import Fit, Refit, Trial
from .._data.chunks import persisted
from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.lazy import is_lazy
from .._data.matrix import count_rows
from .._data.rows import Rows
from .._data.weights import check_weights, weight_unit
from .._pool import Pool
from .plans import BuiltInPlan, EstimatorPlan
from .results import rank, tabulate
from .sweeps import for_refits

SELECTION_RULES = ("best", "knee", "parsimonious")


@dataclass(frozen=True)
class Rules:
    """How a search judges."""

    criteria: Mapping[str, Criterion]
    select: Any
    noise: str
    min_cluster_size: float
    needs_all_k: bool  # a candidate must find as many clusters as it was asked for


class Verdict(NamedTuple):
    fits: list[Fit]
    results: dict[str, Any]
    winner: int
    preferred_k: dict[str, int]  # what each reported scoring would choose, by its own rule


def reads_rows(criteria: Mapping[str, Criterion]) -> bool:
    """Whether any criterion needs X as numbers. A user's own scorer can take any X."""
    return not all(isinstance(criterion, ForeignScorer) for criterion in criteria.values())


def run_search(plan: BuiltInPlan | EstimatorPlan, rules: Rules, seed: int, pool: Pool) -> Verdict:
    rows = _check_rows(plan, rules.criteria)
    weights = check_weights(plan.score_weights, rows.matrix)
    data = Dataset(rows, weights)
    fits = (
        plan.sweep.sweep(data, seed, pool)
        if isinstance(plan, BuiltInPlan)
        else plan.fit(seed, pool)
    )

    fitted = [position for position, fit in enumerate(fits) if fit.error is None]
    # Lazy labels are worked out once for the scoring, not again in each of its passes.
    labels = persisted([fits[position].labels for position in fitted])
    labelings = dict(zip(fitted, check_labelings(labels, rows.matrix, weights, rules.noise)))
    errors = [fit.error or _objection(fit, labelings[i], rules) for i, fit in enumerate(fits)]
    viable = np.flatnonzero([error is None for error in errors])
    _require_any(viable, fits, errors)

    trial = Trial(
        data=data.without_left_out([*labelings.values()]),
        noise=rules.noise,
        fits=[fits[position] for position in viable],
        labelings=[labelings[position] for position in viable.tolist()],
        seed=seed,
        pool=pool,
        refit=Refit(for_refits(plan.sweep), viable.tolist(), weight_unit(plan.score_weights)),
        seen=plan.seen,
        X=plan.data.X,
        y=plan.data.y,
        complete=plan.complete,
    )
    measurements = dict(zip(rules.criteria, measure_all([*rules.criteria.values()], trial)))
    (name, deciding), *_ = measurements.items()
    for i in np.flatnonzero(np.isnan(deciding.scores)).tolist():
        errors[viable[i]] = deciding.problems.get(i, f"{name} is NaN.")
    k = np.array(trial.k)
    scored = _scored_by_rising_k(k, deciding)
    _require_any(scored, fits, errors)
    _warn_of_empty_columns(measurements)

    results = tabulate(fits, labelings, viable, measurements, errors)
    winner = _choose(rules, results, viable[scored], deciding.take(scored))
    return Verdict(fits, results, winner, _preferred_k(rules.criteria, k, measurements))


def _check_rows(plan: BuiltInPlan | EstimatorPlan, criteria: Mapping[str, Criterion]) -> Rows:
    if isinstance(plan, BuiltInPlan) or reads_rows(criteria) or is_lazy(plan.seen):
        rows = Rows.of(plan.seen, plan.metric)
    else:
        rows = Rows(np.empty((count_rows(plan.seen), 0)))
    if len(rows) == 1:
        raise ValueError("X has 1 sample, and clustering needs at least 2.")
    for criterion in criteria.values():
        criterion.check(rows)
    return rows


def _objection(fit: Fit, labeling: Labeling, rules: Rules) -> str | None:
    """Why a fitted candidate may not win, if it may not."""
    if labeling.n_clusters == 0:
        return "Every row is noise."
    if rules.needs_all_k and fit.k and labeling.n_clusters < fit.k:
        return f"It found only {labeling.n_clusters} of the {fit.k} clusters asked for."
    if rules.min_cluster_size > 1 and labeling.sizes.min() < rules.min_cluster_size:
        return (
            f"Its smallest cluster has {labeling.sizes.min():g} rows, fewer than "
            f"min_cluster_size={rules.min_cluster_size}."
        )
    return None


def _require_any(left: NDArray, fits: Sequence[Fit], errors: Sequence[str | None]) -> None:
    if not len(left):
        firsts = {error: fit.params for fit, error in [*zip(fits, errors)][::-1]}
        reasons = [f"\n- {firsts[error]}: {error}" for error in dict.fromkeys(errors)]
        raise ValueError(f"All {len(fits)} candidates failed.{''.join(reasons[:5])}")


def _scored_by_rising_k(k: NDArray, measurement: Measurement) -> NDArray:
    scored = np.flatnonzero(~np.isnan(measurement.scores))
    return scored[np.argsort(k[scored], kind="stable")]


def _preferred_k(
    criteria: Mapping[str, Criterion], k: NDArray, measurements: Mapping[str, Measurement]
) -> dict[str, int]:
    preferred = {}
    for name in list(criteria)[1:]:
        if len(scored := _scored_by_rising_k(k, measurements[name])):
            with warnings.catch_warnings(action="ignore"):  # these choices decide nothing
                choice = criteria[name].choose(k[scored], measurements[name].take(scored))
            preferred[name] = int(k[scored[choice]])
    return preferred


def _warn_of_empty_columns(measurements: Mapping[str, Measurement]) -> None:
    for name, measurement in measurements.items():
        if np.isnan(measurement.scores).all():
            reason = next(iter(measurement.problems.values()), "It is NaN.")
            warnings.warn(f"No candidate has a {name} score. {reason}", UserWarning, stacklevel=4)


def _choose(rules: Rules, results: dict[str, Any], rows: NDArray, curve: Measurement) -> int:
    """The winning row of `results`, which gets its ranks. `rows` are those with a score."""
    criterion = next(iter(rules.criteria.values()))
    k, greater = results["n_clusters"][rows], criterion.greater_is_better
    by_score = rows[np.argsort(-curve.scores if greater else curve.scores, kind="stable")]
    rank(results, by_score)

    if callable(rules.select):
        winner = rules.select(results)
        if not isinstance(winner, (int, np.integer)) or winner not in rows:
            raise ValueError(
                f"select returned {winner!r}, but must return the position in results_ of a "
                f"candidate that has a score: one of {sorted(rows.tolist())}."
            )
    elif rules.select == "knee":
        winner = rows[criterion.find_knee(k, curve.scores)]
    elif rules.select == "parsimonious":
        winner = rows[parsimonious(k, curve.scores, greater, curve.evidence.get("se"))]
    elif rules.select == "best":
        winner = rows[best_position(curve.scores, greater)]
    else:
        winner = rows[criterion.choose(k, curve)]
    rank(results, np.array([winner, *by_score[by_score != winner]]))
    return int(winner)
