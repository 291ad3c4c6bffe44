"""A user overrules a search: which candidate is meant, and whether a new fit is that one."""

from typing import Any

import numpy as np

from .._clusterers.candidate import Candidate
from .._data.content_hash import matches
from .._data.dataset import Dataset
from .._data.lazy import is_lazy
from .._data.options import check_count
from .._data.types import TableLike
from .._estimators.pipelines import are_alike
from .._estimators.record import SearchRecord
from .results import integer_labels

_BY_HAND = "This candidate was chosen by hand."


def find_row(record: SearchRecord, k: int | None, index: int | None) -> int:
    """The row of the results: `index`, or else the best-ranked one with `k` clusters."""
    results = record.results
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


def check_same_rows(record: SearchRecord, X: TableLike) -> None:
    """The search's scores hold only for the rows that it was fitted on."""
    if not matches(record.content_hash, X, is_transformed=True):
        raise ValueError(
            "choose needs the rows that the search was fitted on, in the same order. For a search "
            "at the end of a Pipeline, pass pipeline[:-1].transform(X)."
        )


def check_same_weighting(record: SearchRecord, data: Dataset) -> None:
    if record.is_weighted and data.weights is None:
        raise ValueError("The search was fitted with sample_weight. Pass the same to choose.")
    if not record.is_weighted and data.weights is not None:
        raise ValueError("The search was fitted without sample_weight, so choose takes none.")


def doubt_after_choice(record: SearchRecord, row: int) -> str | None:
    """What the report says against a winner that was chosen by hand, once or several times."""
    if row == record.best_index or (record.doubt or "").startswith(_BY_HAND):
        return record.doubt
    return f"{_BY_HAND} The search preferred k = {record.best_k}."


def is_row(candidate: Candidate, record: SearchRecord, row: int) -> bool:
    """Whether a new fit is the very candidate that has its scores in a row of the results."""
    if candidate.labels is None or not are_alike(candidate.params, record.results["params"][row]):
        return False
    if is_lazy(candidate.labels):  # comparing would cost two reads
        return record.seed is not None
    return np.array_equal(integer_labels(candidate), record.candidate_labels[row])


def row_with(results: dict[str, Any], params: dict[str, Any], likeliest: int) -> int:
    """The row of other results that has these parameters."""
    rows = [row for row, each in enumerate(results["params"]) if are_alike(each, params)]
    if not rows:
        raise ValueError(f"The search no longer tries {params}. Fit it again before you choose.")
    return likeliest if likeliest in rows else rows[0]
