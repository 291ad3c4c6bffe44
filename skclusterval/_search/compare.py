"""The table of a search's `compare` method, which has one line for each k."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._criteria.resampling import best_matches
from .._data.labels import check_labelings
from .._data.lazy import require_in_memory
from .._data.matrix import take_table
from .._data.options import draw_seed
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.pipelines import are_alike
from .._estimators.routing import Arguments, for_rows
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .._pool import Pool
from .._report.choice import compares_labelings
from .._report.render import Grid, as_html, as_text
from .._report.report import summarize_labels
from .._report.wording import number, one_line, percent, quantities
from .._threads import quiet

_N_RESAMPLES = 20
# More rows in a resample would hardly change its winner. The portfolio is slower, and gets fewer.
_ENOUGH_ROWS, _PORTFOLIO_ROWS, _ROWS_PER_CLUSTER = 10_000, 1_500, 10
_FAR_SHARE = 0.02  # rows added from far groups make up at most this share of a resample
_JUDGED_ROWS = 10_000
_OWN_COLUMNS = ("k", "score", "wins", "smallest_share", "stability", "verdict", "index")


class Comparison(dict[str, Any]):
    """Columns by name, ready for ``pandas.DataFrame``. It prints as a table."""

    def __repr__(self) -> str:
        return as_text([self._grid()])

    def _repr_html_(self) -> str:
        return as_html([self._grid()])

    def _grid(self) -> Grid:
        columns = {
            "k": [*map(str, self["k"])],
            "score": [*map(number, self["score"])],
            "wins": [f"{share:.0%}" for share in self["wins"]],
            "smallest": [*map(percent, self["smallest_share"])],
            "stability": [f"{value:.2f}" for value in self["stability"]],
            "verdict": self["verdict"],
        }
        header, cells = list(columns), list(columns.values())
        for name in [name for name in self if name not in _OWN_COLUMNS][::2]:
            name = name.removesuffix(" min")
            ends = np.append(self[f"{name} min"], self[f"{name} max"])
            is_share = ends.dtype.kind == "f" and not ((ends < 0) | (ends > 1)).any()
            lows, highs = np.reshape(
                [*map(percent, ends)] if is_share else quantities(ends), (2, -1)
            )
            header.append(one_line(name, 30))
            cells.append([f"{low} to {high}" for low, high in zip(lows, highs)])
        alignments = ">>>>><".ljust(len(header), ">")
        footer = "wins: share of resamples. smallest, stability: of the cluster where it is lowest."
        return Grid("Each k", alignments, [*zip(*cells)], header, footer, n_name_columns=1)


def compare_ks(
    search: Estimator, X: TableLike, y: ColumnLike, outcomes: Any, params: Arguments
) -> Comparison:
    """The table of `compare`, for a search and the checked arguments of its fit."""
    fitted, record = trace(search, X), search.record_
    prepared, results = fitted.stages[fitted.search_stage], record.results
    require_in_memory(prepared, "compare")
    if compares_labelings(record):
        raise ValueError("Given labels have no clusterer that could be fitted to other rows.")
    by_rank = [row for row in results["rank"].argsort() if not results["error"][row]]
    k, firsts = np.unique(results["k"][by_rank], return_index=True)
    rows, weights = np.array(by_rank)[firsts], params.get("sample_weight")

    labelings = record.candidate_labels[rows]
    labelings[:, record.strays] = -1
    winners, stabilities = _resample(search, prepared, y, params, rows, labelings)
    sampling = Sampling(_JUDGED_ROWS, record.seed or 0)
    doubts = [record.doubt if row == record.best_index else None for row in rows]
    verdicts, ranges = zip(
        *(
            summarize_labels(fitted, record.candidate_labels[row], outcomes, weights, sampling, d)
            for row, d in zip(rows, doubts)
        )
    )
    total = labelings.shape[1] if weights is None else np.sum(weights)
    table = Comparison(
        k=k,
        score=results[record.scoring][rows],
        wins=(winners[:, None] == k).mean(axis=0, dtype=float),
        smallest_share=np.array([_smallest(labels, weights) / total for labels in labelings]),
        stability=stabilities,
        verdict=list(verdicts),
        index=rows,
    )
    for name in ranges[0]:
        lows, highs = zip(*(each.get(name, (np.nan, np.nan)) for each in ranges))
        table |= {f"{name} min": np.array(lows), f"{name} max": np.array(highs)}
    return table


def _smallest(labels: NDArray, weights: ColumnLike) -> float:
    sizes = np.bincount(labels.clip(min=-1).astype(np.intp) + 1, weights)[1:]
    return float(sizes[sizes > 0].min())


def _resample(
    search: Estimator,
    X: TableLike,
    y: ColumnLike,
    params: Arguments,
    rows: NDArray,
    labelings: NDArray,
) -> tuple[NDArray, NDArray]:
    """Rerun the search on halves of X. Return the winning ks and each candidate's stability."""
    record, n_rows = search.record_, labelings.shape[1]
    template = copy.copy(search).set_params(preprocessor=None, n_jobs=None, verbose=0)
    if isinstance(search.k_values, Iterator):  # the fit has used it up
        template.k_values = np.unique(record.results["k"]).tolist()
    size, wanted = _ENOUGH_ROWS, [record.results["params"][row] for row in rows]
    if search.estimator is None and not record.varies_k:
        size, template.k_values = _PORTFOLIO_ROWS, np.unique(record.results["k"]).tolist()
    size = min(n_rows // 2, max(size, _ROWS_PER_CLUSTER * record.results["k"].max()))
    if search.min_cluster_size != "auto" and search.min_cluster_size > 1:
        template.min_cluster_size = max(search.min_cluster_size * size / n_rows, 1)
    is_square = search.__sklearn_tags__().input_tags.pairwise or search.metric == "precomputed"

    # With half of its rows, a far group would be taken for strays.
    grouped = np.setdiff1d(record.far_rows, record.strays)

    rng, tasks = np.random.default_rng(record.seed or 0), []
    for _ in range(_N_RESAMPLES):
        half = rng.choice(n_rows, size, replace=False)
        half = np.union1d(half, rng.permutation(grouped)[: int(_FAR_SHARE * size)])
        again = clone(template).set_params(random_state=draw_seed(rng))
        given = take_table(X, half, is_square), take_table(y, half), for_rows(params, half, n_rows)
        tasks.append((again, *given, wanted, labelings[:, half], labelings.max(axis=1) + 1))
    winners, similarities = zip(*Pool(search.n_jobs).map(_search_again, tasks))
    if all(isinstance(winner, ValueError) for winner in winners):
        raise ValueError(f"The search fails on every half of the rows. {winners[0]}")
    means = [np.mean(each, axis=0) for each in zip(*similarities)]
    present = [np.bincount(each[each >= 0]) > 0 for each in labelings]
    return np.array(winners), np.array([each[own].min() for each, own in zip(means, present)])


def _search_again(
    search: Estimator,
    X: TableLike,
    y: ColumnLike,
    params: Arguments,
    wanted: list[dict[str, Any]],
    originals: NDArray,
    n_labels: NDArray,
) -> tuple[int | ValueError, list[NDArray]]:
    """The k that wins, or why none does, and each original cluster's best Jaccard similarity."""
    similarities = [np.zeros(n) for n in n_labels]  # a cluster that the half lacks has dissolved
    try:
        with quiet():
            results = search.fit(X, y, **params).results_
    except ValueError as error:  # for example, the half has lost the only small cluster
        return error, similarities
    weights = params.get("sample_weight")
    weights = None if weights is None else np.asarray(weights, float)
    for own_params, labels, own in zip(wanted, originals, similarities):
        for row in [row for row, p in enumerate(results["params"]) if are_alike(p, own_params)][:1]:
            pair = [labels, np.where(labels < 0, -1, search.candidate_labels_[row])]
            original, refound = check_labelings(pair, labels, weights, "ignore")
            own[original.names] = best_matches(original, refound, weights)[0]
    return results["k"][search.best_index_], similarities
