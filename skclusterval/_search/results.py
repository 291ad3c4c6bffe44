"""The table of a search's results, and the choice of one of its rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import Candidate
from .._criteria.base import Criterion, Measurement, best_position
from .._criteria.curves import parsimonious
from .._data.options import check_count
from .._data.types import Column
from .._estimators.pipelines import are_alike

Results = dict[str, Any]
Select = str | Callable[[Results], int] | None

SELECT_RULES = ("best", "knee", "parsimonious")
RESULT_COLUMNS = (
    *("k", "params", "algorithm", "n_clusters", "smallest_cluster", "noise_fraction"),
    *("stray_fraction", "rank", "fit_time", "error"),
)
_LARGEST_KEPT_LABEL = 2**20  # larger labels, such as hashed IDs, would need huge lookup tables


def tabulate(
    candidates: Sequence[Candidate], measurements: Mapping[str, Measurement], greater: bool
) -> Results:
    """The columns of `results_`. The first measurement decides, and `greater` is its direction."""
    viable = np.flatnonzero([candidate.error is None for candidate in candidates])

    def column(read: Callable[[Candidate], float], unfitted: float) -> NDArray:
        return np.array([unfitted if c.labels is None else read(c) for c in candidates])

    def for_all(values: NDArray) -> NDArray:
        padded = np.full(len(candidates), np.nan)
        padded[viable] = values
        return padded

    found = column(lambda c: c.found.n_clusters, 0)
    smallest = column(lambda c: c.found.sizes.min() if c.found.n_clusters else 0, 0)
    results: Results = {
        "k": np.array([candidate.k or n for candidate, n in zip(candidates, found)]),
        "params": [candidate.params for candidate in candidates],
        "algorithm": [candidate.algorithm for candidate in candidates],
        "n_clusters": found,
        "smallest_cluster": smallest if (smallest % 1).any() else smallest.astype(int),
        "noise_fraction": column(lambda c: float(c.found.noise_fraction), np.nan),
        "stray_fraction": column(lambda c: c.stray_fraction, np.nan),
    }
    for name, measurement in measurements.items():
        results[name] = for_all(measurement.scores)
        results |= {f"{name}_{key}": for_all(each) for key, each in measurement.evidence.items()}

    (name, deciding), *_ = measurements.items()
    errors = [candidate.error for candidate in candidates]
    for position in np.flatnonzero(np.isnan(deciding.scores)).tolist():
        row = int(viable[position])
        errors[row] = deciding.problems.get(position, f"{name} is NaN.")
        if candidates[row].is_far_cluster.any() and candidates[row].labeling.n_clusters == 1:
            errors[row] = "It only parts far rows from the others, which leaves nothing to score."
    k = for_all(np.array([candidates[row].labeling.n_clusters for row in viable.tolist()]))
    order = np.lexsort((k, -results[name] if greater else results[name]))  # NaN comes last
    ranks = np.minimum(order.argsort() + 1, errors.count(None) + 1)
    fit_times = np.array([candidate.fit_time for candidate in candidates])
    return results | {"rank": ranks, "fit_time": fit_times, "error": errors}


def require_a_winner(candidates: Sequence[Candidate], errors: Sequence[str | None]) -> None:
    if all(errors):
        firsts: dict[str | None, str] = {}
        for candidate, error in zip(candidates, errors):
            firsts.setdefault(error, f"\n- {candidate.params}: {error}")
        raise ValueError(f"All {len(errors)} candidates failed.{''.join([*firsts.values()][:5])}")


def apply_rule(
    select: str | None, criterion: Criterion, k: NDArray, measurement: Measurement
) -> tuple[int, str | None]:
    """The position that a rule chooses among the measured candidates, and any doubt about it."""
    scored = np.flatnonzero(~np.isnan(measurement.scores))
    scored = scored[np.argsort(k[scored], kind="stable")]
    k, curve, greater = k[scored], measurement.take(scored), criterion.greater_is_better
    if select == "knee":
        point, doubt = criterion.find_knee(k, curve)
    elif select == "parsimonious":
        point, doubt = parsimonious(k, curve.scores, greater, curve.evidence.get("se")), None
    elif select == "best":
        point, doubt = best_position(curve.scores, greater), None
    else:
        point, doubt = criterion.pick(k, curve), criterion.doubt(k, curve)
    if not isinstance(point, (int, np.integer)) or not 0 <= point < len(k):
        raise ValueError(f"choose returned {point!r}, but must return a position in its k, {k}.")
    return int(scored[point]), doubt


def ask_function(select: Callable[[Results], int], results: Results) -> int:
    row, allowed = select(results), [i for i, error in enumerate(results["error"]) if not error]
    if not isinstance(row, (int, np.integer)) or row not in allowed:
        raise ValueError(
            f"select returned {row!r}, but must return the position in results_ of a candidate "
            f"that has a score: one of {allowed}."
        )
    return int(row)


def with_first(results: Results, row: int) -> Results:
    """The results with rank 1 for a row. Those that were ahead of it move down."""
    ranks = results["rank"] + (results["rank"] < results["rank"][row])
    ranks[row] = 1
    return results | {"rank": ranks}


def find_row(results: Results, k: int | None, index: int | None) -> int:
    """The row at `index`, or else the best-ranked one with `k` clusters."""
    if (k is None) == (index is None):
        raise TypeError("choose takes either k or index, the position of a row of results_.")
    if index is not None:
        check_count("index", index, minimum=0)
        if index >= len(results["k"]):
            raise ValueError(f"index is {index}, but results_ has {len(results['k'])} rows.")
    else:
        is_unfitted = results["n_clusters"] == 0
        rows = np.flatnonzero(np.where(is_unfitted, results["k"], results["n_clusters"]) == k)
        if not len(rows):
            found = np.unique(results["n_clusters"][~is_unfitted]).tolist()
            raise ValueError(f"No candidate has {k!r} clusters. They have {found}.")
        index = int(rows[results["rank"][rows].argmin()])
    if error := results["error"][index]:
        raise ValueError(f"That candidate cannot win. {error}")
    return int(index)


def row_with(results: Results, params: dict[str, Any], likeliest: int) -> int:
    """Find the row with these parameters in the results of a refitted search."""
    rows = [row for row, each in enumerate(results["params"]) if are_alike(each, params)]
    if not rows:
        raise ValueError(f"The search no longer tries {params}. Fit it again before you choose.")
    return likeliest if likeliest in rows else rows[0]


def integer_labels(candidate: Candidate) -> Column | None:
    """The labels if they are small integers. Otherwise, codes in sorted order, -1 for noise."""
    labels, found = candidate.labels, candidate.found
    if labels is None:
        return None
    if labels.dtype.kind in "iu" and found.names.max(initial=0) < _LARGEST_KEPT_LABEL:
        return labels
    return np.where(found.codes < found.n_clusters, found.codes, -1)
