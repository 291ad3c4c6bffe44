"""The table of a search's results, and the labels of all its candidates."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import Candidate
from .._data.labels import smallest_integer_type
from .._data.lazy import is_lazy
from .._data.types import Column, Matrix

_LARGEST_KEPT_LABEL = 2**20  # hashed ids would make tables of as many lines
RESULT_COLUMNS = (
    *("k", "params", "algorithm", "n_clusters", "smallest_cluster", "noise_fraction"),
    *("stray_fraction", "rank", "fit_time", "error"),
)


def tabulate(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """The columns of `results_`. Ranks are filled in once there is a winner."""

    def column(read: Callable[[Candidate], float], unfitted: float) -> NDArray:
        return np.array([unfitted if c.labels is None else read(c) for c in candidates])

    found = column(lambda c: c.found.n_clusters, 0)
    smallest = column(lambda c: c.found.sizes.min() if c.found.n_clusters else 0, 0)
    results = {
        "k": np.array([candidate.k or n for candidate, n in zip(candidates, found)]),
        "params": [candidate.params for candidate in candidates],
        "algorithm": [candidate.algorithm for candidate in candidates],
        "n_clusters": found,
        "smallest_cluster": smallest if (smallest % 1).any() else smallest.astype(int),
        "noise_fraction": column(lambda c: float(c.found.noise_fraction), np.nan),
        "stray_fraction": column(lambda c: c.stray_fraction, np.nan),
    }
    for name, example in max((candidate.scores for candidate in candidates), key=len).items():
        missing = np.nan if np.asarray(example).dtype.kind in "biuf" else None
        values = [candidate.scores.get(name, missing) for candidate in candidates]
        results[name] = np.array(values, object if missing is None else float)
    results["rank"] = np.zeros(len(candidates), int)
    results["fit_time"] = np.array([candidate.fit_time for candidate in candidates])
    results["error"] = [candidate.error for candidate in candidates]
    return results


def rank(results: dict[str, Any], order: NDArray) -> None:
    """Rank the rows in `order`, and all others together after them."""
    results["rank"][:] = len(order) + 1
    results["rank"][order] = np.arange(1, len(order) + 1)


def put_first(results: dict[str, Any], row: int) -> None:
    """Give a row rank 1, and move down those that were ahead of it."""
    ranks = results["rank"]
    ranks[ranks < ranks[row]] += 1
    ranks[row] = 1


def integer_labels(candidate: Candidate) -> Column:
    """Its labels if these are small integers, or else their sorted positions and -1 for noise."""
    labels = candidate.labels
    if labels.dtype.kind in "iu" and candidate.found.names.max(initial=0) < _LARGEST_KEPT_LABEL:
        return labels
    codes = candidate.found.codes
    return np.where(codes < candidate.found.n_clusters, codes, -1)


def stack_labels(candidates: Sequence[Candidate]) -> Matrix:
    """One row of labels per candidate, in a small integer type; all -1 where the fit failed."""
    rows = {each: integer_labels(each) for each in candidates if each.labels is not None}
    first = next(iter(rows.values()))
    if is_lazy(first):
        largest = max(each.k or each.found.n_clusters for each in rows)
    else:
        largest = max(max(int(labels.max()), -int(labels.min())) for labels in rows.values())
    dtype = smallest_integer_type(largest)
    failed = np.full_like(first, -1, dtype=dtype)
    lines = [rows.get(each, failed) for each in candidates]
    if is_lazy(first):
        return np.stack([line.astype(dtype) for line in lines])
    return np.stack(lines, dtype=dtype, casting="unsafe")  # without a copy of each line
