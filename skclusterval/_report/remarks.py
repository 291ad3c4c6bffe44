"""Plain remarks on what a reader of the figures could miss."""

from collections import defaultdict
from collections.abc import Iterator
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from .._data.variables import FEW_LEVELS, Table
from .._estimators.record import SearchRecord
from .._estimators.trace import Trace
from .._geometry.cross_table import cross_table
from .choice import Choice, compares_labelings, short_params
from .clustering import Clustering, Figures
from .sources import ClusteredTables, dropped_columns
from .wording import NAME_WIDTH, listing, number, one_line, percent

_SMALL_SHARE = 0.02
_DISSOLVED = 0.5  # a Jaccard similarity, after Hennig
_NEAR_TIE = 0.02  # of the winner's score
_NEAR_TIE_IN_INFORMATION = 2.0  # BIC and AIC have no natural zero, so only differences count
_NEARLY_ALL_VARIANCE = 0.9
_NEARLY_ALL_ERRORS = 0.95  # share of errors in guessing the cluster that one column must remove
_PROBED_ROWS, _ROWS_PER_LEVEL = 200, 5

BY_HAND = "This candidate was chosen by hand."


def remark_on_clusters(clustering: Clustering, figures: Figures) -> Iterator[str]:
    labeling, clusters = clustering.labeling, figures.clusters
    if labeling.n_clusters == 1:
        yield "There is one cluster, so the figures that compare clusters are undefined."
    elif labeling.sizes.max() <= 1:
        yield "Every row is a cluster of its own, so the indices are undefined."
    elif (is_alone := (labeling.counts == 1) & (labeling.sizes <= 1)).any():
        yield (
            f"{_clusters(labeling.names[is_alone], 'is', 'are each')} a single row, probably an "
            "outlier. Such a cluster has no scatter, which flatters Davies-Bouldin."
        )
    shares = labeling.sizes / (labeling.sizes.sum() + labeling.noise_size)
    is_small = (shares < min(_SMALL_SHARE, shares.mean() / 5)) & (labeling.sizes > 1)
    if is_small.any():
        share = "at most " * int(is_small.sum() > 1) + percent(shares[is_small].max())
        yield (
            f"{_clusters(labeling.names[is_small], 'is', 'are')} very small, with {share} of the "
            "rows: a rare kind, or outliers. A search's min_cluster_size rules such clusters out."
        )
    if "stability" in clusters and (dissolves := clusters["stability"] < _DISSOLVED).any():
        yield (
            f"{_clusters(labeling.names[dissolves], 'has', 'have')} a stability below "
            f"{_DISSOLVED}: a fit to other rows of the same data would find other clusters."
        )
    if (coincide := np.isinf(clusters["rival_ratio"])).any():
        yield (
            f"{_clusters(labeling.names[coincide], 'shares', 'each share')} a centre with "
            "another, so Davies-Bouldin is infinite."
        )
    if (is_mixed := clusters["silhouette"] < 0).any():
        yield (
            f"{_clusters(labeling.names[is_mixed], 'has', 'have')} a negative silhouette: the "
            "rows tend to lie closer to another cluster than to their own."
        )
    yield from figures.problems
    yield from _remark_on_method(clustering, figures)


def remark_on_search(
    trace: Trace, choice: Choice, is_weighted: bool, suits_gap: bool
) -> Iterator[str]:
    search = trace.search
    assert search is not None
    yield from [search.doubt] if search.doubt else _remark_on_margin(choice)
    if trace.has_strays:
        yield describe_strays(search)
    if n_far := len(np.setdiff1d(search.far_rows, search.strays)):
        yield f"{n_far:,} rows lie far from the rest. They are clustered, but were not scored."
    if not compares_labelings(search):
        yield from _remark_on_range(search, choice)
    if suits_gap and "gap" not in search.greater_is_better:
        yield (
            "To test whether there are any clusters at all, use ClusterCountSearch with "
            'scoring="gap" and 1 among k_values.'
        )
    errors = [error for error in search.results["error"] if error is not None]
    if errors:
        yield (
            f"{len(errors)} of {len(search.results['error'])} candidates could not win. The "
            f"first reason in results_['error']: {one_line(errors[0], 200)}"
        )
    if choice.estimated:
        yield (
            f"The k preferred by {listing([*choice.estimated])} rests on samples of about "
            f"{max(choice.estimated.values()):,} rows per candidate."
        )
    if not trace.is_searched:
        yield (
            "These are not the rows that the search was fitted on, so the winner labelled them. "
            "To describe its own clusters in other units, pass those as features=, not as X."
        )
    elif search.is_weighted and not is_weighted:
        yield "The search had sample_weight and this report has none, so their figures differ."


def remark_on_dropped(trace: Trace) -> Iterator[str]:
    by_reason = defaultdict(list)
    for _, step in trace.transformers:
        for name, reason in dropped_columns(step):
            by_reason[one_line(reason)].append(one_line(name))
    for reason, names in by_reason.items():
        yield f"TableEncoder dropped {', '.join(names)}: {reason.rstrip('.')}."


def describe_strays(search: SearchRecord) -> str:
    """For the report, and for the warning of `fit`."""
    n_strays = len(search.strays)
    subject = "1 row is a stray" if n_strays == 1 else f"{n_strays:,} rows are strays"
    labelled = "have their nearest cluster's label"
    if len(search.set_aside) < n_strays:
        labelled = "keep the labels that the clusterer gave them (best_k_ counts those too)"
    return (
        f"{subject}, at position{'s' * (n_strays > 1)} {listing(search.strays.tolist())}: far "
        f"from the other rows, or in a cluster of fewer than {search.min_cluster_size:g} "
        f"(min_cluster_size). Strays are left out of the scores, {labelled}, and are listed in "
        "strays_."
    )


def remark_on_variance(scatter: NDArray | None, names: list[str] | None) -> Iterator[str]:
    """`scatter` is by column, in the space where distances are measured."""
    if scatter is None or len(scatter) < 2 or not scatter.any():
        return
    at, share = scatter.argmax(), scatter.max() / scatter.sum()
    if share >= _NEARLY_ALL_VARIANCE:
        name = one_line(names[at], NAME_WIDTH) if names else f"x{at}"
        yield (
            f"Column {name} holds {percent(share)} of the variance, so distances measure little "
            "else. Unless that is meant, scale the columns, or drop it if it is an identifier."
        )


def remark_on_levels(clustered: ClusteredTables) -> Iterator[str]:
    (codes, weights, _), k, names = clustered.groups, clustered.labeling.n_clusters, []
    for name, values in (*_levels(table) for table in clustered.tables):
        levels, level_of = np.unique(values, return_inverse=True)
        if not 1 < len(levels) <= min(FEW_LEVELS, len(values) / _ROWS_PER_LEVEL):
            continue
        sizes = cross_table(codes, level_of, weights, (k + 1, len(levels))).toarray()[:k]
        errors = sizes.sum() - sizes.max(axis=0).sum()
        if errors < (1 - _NEARLY_ALL_ERRORS) * (sizes.sum() - sizes.sum(axis=1).max()):
            names.append(name)
    if names := list(dict.fromkeys(names)):
        columns = (
            f"one column, {listing(names)}" if len(names) == 1 else f"each of {listing(names)}"
        )
        yield (
            f"The clusters are just the levels, or groups of levels, of {columns}: its value "
            "alone tells nearly every row's cluster."
        )


def _levels(table: Table) -> Iterator[tuple[str, NDArray]]:
    """Each column that may have few values, with a number for each row's value."""
    if not table.is_mostly_zero:
        for variable, values in zip(table.variables, table.matrix.T):
            if len(np.unique(values[:_PROBED_ROWS])) <= _PROBED_ROWS / 2:
                yield variable.name, values
    elif table.variables[0].kind in ("category", "missing"):
        sources = np.array([variable.source for variable in table.variables])
        for columns in map(np.flatnonzero, np.unique(sources)[:, None] == sources):
            yield table.variables[columns[0]].name, table.matrix[:, columns] @ (columns + 1)


def _remark_on_method(clustering: Clustering, figures: Figures) -> Iterator[str]:
    labeling, metric = clustering.labeling, clustering.rows.metric
    if labeling.noise_size:
        penalty = ", and worsen the four indices by their share" * (clustering.noise == "penalize")
        share = f"{labeling.noise_fraction:.1%}"
        yield f"{share} of the rows are noise. They take no part in the figures{penalty}."
    if not metric.has_centroids:
        yield (
            "This metric has no centroids, so scatter, rivals and Davies-Bouldin are measured from "
            f"medoids{' of the sample' * bool(figures.sample_size)}. Sums of squares and "
            "Calinski-Harabasz are left out."
        )
    elif metric.name == "cosine":
        yield (
            "Diameters and gaps are cosine distances. Scatter and sums of squares are Euclidean, "
            "on rows scaled to length 1."
        )
    if figures.sample_size:
        yield (
            f"Silhouettes, diameters, the smallest gap and Dunn come from a sample of "
            f"{figures.sample_size:,} of the {labeling.counts.sum():,} clustered rows. A sample "
            "misses extreme pairs, so all but the silhouettes are bounds. Raise sample_size for "
            "closer figures."
        )


def _remark_on_margin(choice: Choice) -> Iterator[str]:
    winner, runner_up = choice.winner, choice.runner_up
    if runner_up is None:
        return
    if np.isfinite(winner.evidence.get("se", np.nan)):
        tolerance, words = winner.evidence["se"], "one standard error"
    elif choice.scoring in ("bic", "aic"):
        tolerance, words = _NEAR_TIE_IN_INFORMATION, f"{_NEAR_TIE_IN_INFORMATION:g} points"
    else:
        size = abs(winner.score) if np.isfinite(winner.score) else 0
        tolerance, words = _NEAR_TIE * size, f"{_NEAR_TIE:.0%}"
    if abs(choice.margin) <= tolerance:
        yield (
            f"A near tie: {runner_up.description} scores within {words} of the winner. "
            "The search's compare(X) shows how often each k wins."
        )
    elif choice.margin < 0 and not choice.by_own_rule:
        yield (
            f"The selection rule decided, not the best score, which is {number(runner_up.score)} "
            f"for {runner_up.description}."
        )


def _remark_on_range(search: SearchRecord, choice: Choice) -> Iterator[str]:
    results, winner = search.results, choice.winner
    alike = [
        {"k": k} if search.varies_k else short_params(search, position)
        for position, (k, algorithm) in enumerate(zip(results["k"], results["algorithm"]))
        if algorithm == results["algorithm"][winner.position]
    ]
    chosen = {"k": search.best_k} if search.varies_k else short_params(search, winner.position)
    for name, value in chosen.items():
        tried = {each[name] for each in alike if _is_quantity(each.get(name))}
        if len(tried) < 2 or not _is_quantity(value) or min(tried) < value < max(tried):
            continue
        is_k = name in ("k", "n_clusters", "n_components")
        end = "largest" if value == max(tried) else "smallest"
        if end == "largest" or not is_k or value > 2:
            yield (
                f"The winner is at the end of the range: {name} = {value:g} is the {end} tried, "
                "and a better value may lie beyond it."
            )


def _is_quantity(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _clusters(names: NDArray, singular: str, plural: str) -> str:
    if len(names) == 1:
        return f"Cluster {listing(names)} {singular}"
    return f"Clusters {listing(names)} {plural}"
