"""The features that set each cluster apart, and the names that they suggest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import group_rows
from .._data.variables import Kind, Table, title_of
from .._geometry.column_summaries import Contrast
from .sources import MEASURED, ClusteredTables
from .wording import Value, in_units, one_line, quantities

_SMALLEST_EFFECT = 0.2  # by the usual convention, less than this is not even a small effect
_REACH = 4  # values are clipped at this many standard deviations from the median
# To describe a cluster, a word or category needs this share of it, and this many rows (or half).
_SMALLEST_SHARE, _FEWEST_ROWS = 0.1, 3
_SAME_THING = 0.95  # columns with this correlation carry the same information
_COMPARED_ROWS = 500  # of the cluster, and of the others
_SPARE_CANDIDATES = 30  # per table, to take the place of those that repeat a stronger one
_TIMES = ("date", "duration")
_BELOW_AND_ABOVE = {
    "quantity": ("low {}", "high {}"),
    "date": ("early {}", "late {}"),
    "duration": ("short {}", "long {}"),
    "flag": ("not {}", "{}"),
}


class Feature(NamedTuple):
    """A column's median, mean or share, as in the profile, in one cluster and in the others."""

    name: str
    category: str | None
    inside: Value
    outside: Value
    effect: float  # how far the cluster lies above the others, in standard deviations
    kind: Kind = "quantity"
    alike: tuple[str, ...] = ()  # other columns that say the same, and so are not named

    def __str__(self) -> str:
        name, values = title_of(self.name, self.kind, self.category), [self.inside, self.outside]
        is_measured = self.kind in MEASURED
        texts = quantities(np.array(values)) if is_measured else [f"{v:.0%}" for v in values]
        return f"{name} {' vs '.join(texts)}" + f" (+{len(self.alike)} alike)" * bool(self.alike)


class _Candidate(NamedTuple):
    feature: Feature  # with means
    source: int
    values: NDArray  # in the compared rows
    median_column: int | None  # its place among the medians, if those are its statistic


def find_features(clustered: ClusteredTables, n_features: int) -> list[list[Feature]]:
    """Per cluster, the columns in which it differs most from the others, strongest first."""
    codes, k = clustered.labeling.codes, clustered.labeling.n_clusters
    if not (n_features and clustered.tables and k > 1):
        return [[] for _ in range(k)]
    # Sorted by cluster, each cluster's rows are one run, and the others' lie around it.
    order = np.concatenate(group_rows(codes, k))
    starts = np.searchsorted(codes[order], np.arange(k + 1)).tolist()
    medians_outside = cache(partial(_medians_outside, clustered))

    def finish(candidate: _Candidate, cluster: int) -> Iterator[Feature]:
        feature, _, _, at = candidate
        pair = np.array([feature.inside, feature.outside])
        if at is not None:
            pair[:] = clustered.medians.values[cluster, at], medians_outside(at)[cluster]
        if np.sign(pair[0] - pair[1]) == np.sign(feature.effect):
            here, there = in_units(pair, feature.kind) if feature.kind in _TIMES else pair.tolist()
            yield feature._replace(inside=here, outside=there)

    found = []
    contrasts = zip(*(_robust_contrasts(clustered, table) for table in clustered.tables))
    for cluster, (start, stop, own) in enumerate(zip(starts, starts[1:], contrasts)):
        inside, others = start + spaced(stop - start), spaced(len(order) - (stop - start))
        rows = order[np.r_[inside, others + (stop - start) * (others >= start)]]
        least = np.clip(_FEWEST_ROWS / (stop - start), _SMALLEST_SHARE, 0.5) * (1 - 1e-9)
        candidates = [
            each
            for table, contrast in zip(clustered.tables, own)
            for each in _strongest(clustered, table, contrast, rows, least, n_features)
        ]
        candidates.sort(key=lambda each: (-round(abs(each.feature.effect), 9), each.source))
        distinct = _without_repeats(candidates, codes[rows] == cluster)
        found.append([*islice((*finish(each, cluster) for each in distinct), n_features)])
    return found


def suggest_names(labels: NDArray, features: Sequence[Sequence[Feature]]) -> dict[Any, str]:
    """A few words for each cluster, such as "high income, plan = gold". No two are the same."""

    def phrase(feature: Feature) -> str:
        pattern = _BELOW_AND_ABOVE.get(feature.kind, ("{}", "{}"))[feature.effect > 0]
        return pattern.format(one_line(title_of(feature.name, feature.kind, feature.category), 30))

    def name(own: Sequence[Feature]) -> str:
        return ", ".join(map(phrase, own[: 3 if own[0].kind == "word" else 2]))

    pairs = zip(labels.tolist(), features)
    names = {label: name(own) if own else f"cluster {one_line(label, 30)}" for label, own in pairs}
    uses = Counter(names.values())
    return {label: f"{n} ({label})" if uses[n] > 1 else n for label, n in names.items()}


def spaced(n_rows: int) -> NDArray:
    """Evenly spaced positions, enough to see whether two columns go together."""
    return np.linspace(0, n_rows - 1, min(n_rows, _COMPARED_ROWS)).round().astype(np.intp)


def say_the_same(values: NDArray, kinds: Sequence[Kind], groups: NDArray) -> NDArray:
    """For each pair of columns, whether they are redundant. `values` has one row per column.

    Two categories are redundant if they mark the same rows. Quantities must correlate within the
    groups, since any two that separate distant clusters are correlated over all rows.
    """
    is_share = ~np.isin(kinds, MEASURED)
    parts = np.hstack([_centred(values[:, groups == group]) for group in np.unique(groups)])
    correlations = np.where(
        is_share[:, None] & is_share, _correlations(_centred(values)), _correlations(parts)
    )
    # Words are never redundant: "new" and "york" make sense only if both are shown.
    correlations[np.isin(kinds, "word")] = 0
    return abs(correlations) >= _SAME_THING


def _robust_contrasts(clustered: ClusteredTables, table: Table) -> Iterator[Contrast]:
    """Yield each cluster's contrast with the others. Outliers are clipped, or they hide effects."""
    if table.is_mostly_zero:
        yield from clustered.contrasts(table.matrix)
        return
    low, high = _bounds(clustered)
    medians, spreads, _ = clustered.medians
    # A whole cluster beyond the bounds is not an outlier, so add back what clipping removed.
    beyond = np.nan_to_num((medians - medians.clip(low, high)) / np.where(spreads, spreads, np.inf))
    for contrast, extra in zip(clustered.contrasts(table.matrix.clip(low, high)), beyond):
        yield contrast._replace(effect=contrast.effect + extra)


def _bounds(clustered: ClusteredTables) -> NDArray:
    """Each dense column's usual range. With no spread, it is the range of the cluster medians."""
    medians, spreads, are_used = clustered.medians
    sides = np.array([[-1], [1]])
    extremes = np.fmin.reduce(medians), np.fmax.reduce(medians)
    usual = np.where(spreads > 0, medians[-1] + _REACH * spreads * sides, extremes)
    return np.where(are_used, usual, np.inf * sides)


def _medians_outside(clustered: ClusteredTables, column: int) -> NDArray:
    """For each cluster, a column's median in the other clusters, all from one sort."""
    (codes, weights, _), k = clustered.groups, clustered.labeling.n_clusters
    values = clustered.tables[0].matrix[:, column]
    known = np.flatnonzero((codes < k) & ~np.isnan(values))
    order = known[np.argsort(values[known])]
    values, codes, weights = values[order], codes[order], weights[order]
    reached = weights.cumsum()
    foreign = reached.copy()  # per row, the weight of the other clusters' rows below it
    for rows in group_rows(codes, k):
        foreign[rows] -= weights[rows].cumsum()
    halves = (reached[-1] - np.bincount(codes, weights, k)) / 2
    # Where the half falls between two values, their mean is taken.
    targets = [
        half + np.bincount(codes, weights * (foreign < half[codes]), k)
        for half in (halves * (1 - 1e-9), halves * (1 + 1e-9))
    ]
    return values.take(np.searchsorted(reached, targets), mode="clip").mean(axis=0)


def _strongest(
    clustered: ClusteredTables,
    table: Table,
    contrast: Contrast,
    rows: NDArray,
    least_share: float,
    n_features: int,
) -> Iterator[_Candidate]:
    inside, outside, effects = contrast
    # That a cluster lacks a word or a category says little, since there are so many to lack.
    is_two_sided = table.variables[0].kind in _BELOW_AND_ABOVE
    strength = abs(effects) if is_two_sided else effects * (inside >= least_share)
    notable = np.flatnonzero(strength >= _SMALLEST_EFFECT)
    order = notable[np.argsort(-strength[notable].round(9), kind="stable")]
    columns = order[: n_features + _SPARE_CANDIDATES]
    for at, values in zip(columns.tolist(), table.cells(rows, columns).T):
        source, name, kind, category = table.variables[at]
        feature = Feature(name, category, inside[at], outside[at], float(effects[at]), kind)
        has_median = not table.is_mostly_zero and clustered.medians.are_used[at]
        yield _Candidate(feature, source, values, at if has_median else None)


def _without_repeats(candidates: list[_Candidate], is_inside: NDArray) -> Iterator[_Candidate]:
    """One feature per column, and one for all columns that say the same thing."""
    if not candidates:
        return
    features, sources, values, _ = zip(*candidates)
    same = say_the_same(np.array(values), [each.kind for each in features], is_inside)
    is_open = np.ones(len(candidates), bool)
    for at, candidate in enumerate(candidates):
        if is_open[at]:
            is_open &= np.not_equal(sources, candidate.source)
            alike = [features[other] for other in np.flatnonzero(is_open & same[at])]
            if len(alike) == 1 and _name_two_categories(features[at], alike[0]):
                yield candidate
            else:
                is_open &= ~same[at]
                names = tuple(dict.fromkeys(each.name for each in alike))
                yield candidate._replace(feature=features[at]._replace(alike=names))


def _name_two_categories(first: Feature, second: Feature) -> bool:
    """Two different categories are both worth listing, such as a plan sold in only one region."""
    return first.kind == second.kind == "category" and first.category != second.category


def _centred(values: NDArray) -> NDArray:
    """Each line less its mean, with 0 for missing values."""
    known = np.isfinite(values)
    values = np.where(known, values - np.fmax.reduce(values, axis=1, keepdims=True), 0)
    means = values.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(min=1)
    return (values - means) * known


def _correlations(centred: NDArray) -> NDArray:
    largest = abs(centred).max(axis=1, keepdims=True)
    scaled = centred / (largest + (largest == 0))
    unit = scaled / np.linalg.norm(scaled, axis=1, keepdims=True).clip(min=1)
    return unit @ unit.T
