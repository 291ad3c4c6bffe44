"""The features that set each cluster apart."""

from collections.abc import Iterator
from itertools import islice
from math import floor, log10
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.variables import Kind, Table, title_of
from .._partition.columns import Contrast
from .described import Described
from .wording import Value, in_units, quantity

_SMALLEST_EFFECT = 0.2  # by the usual convention, less than this is not even a small effect
# A word or a category describes a cluster if this share has it, and this many rows or else half.
_SMALLEST_SHARE, _FEWEST_ROWS = 0.1, 3
_SAME_THING = 0.95  # a correlation
_COMPARED_ROWS = 500  # of the cluster, and of the others
_SPARE_CANDIDATES = 30  # per table, to take the place of those that repeat a stronger one
_SHARES = ("flag", "word", "category", "missing")


class Feature(NamedTuple):
    """A column's mean in one cluster and in the others; for a category, its share."""

    name: str
    category: str | None
    inside: Value
    outside: Value
    effect: float  # inside less outside, in standard deviations of the column
    kind: Kind = "quantity"
    alike: tuple[str, ...] = ()  # other columns that say the same, and so are not named

    def __str__(self) -> str:
        name = title_of(self.name, self.kind, self.category)
        if self.kind in _SHARES:
            texts = [f"{share:.0%}" for share in (self.inside, self.outside)]
        else:
            texts = [quantity(value, self._digits()) for value in (self.inside, self.outside)]
        return f"{name} {' vs '.join(texts)}" + f" (+{len(self.alike)} alike)" * bool(self.alike)

    def _digits(self) -> int:
        """Enough to show the difference, however far from zero the two values lie."""
        inside, outside = self.inside, self.outside
        if not (isinstance(inside, float) and isinstance(outside, float)):
            return 3
        size, gap = max(abs(inside), abs(outside)), abs(inside - outside)
        return max(3, floor(log10(size / gap)) + 2) if gap else 17


class _Candidate(NamedTuple):
    feature: Feature
    source: int
    values: NDArray  # in the compared rows


def find_features(described: Described, n_features: int) -> list[list[Feature]]:
    """Per cluster, the columns in which it differs most from the others, strongest first."""
    labeling, tables = described.labeling, described.tables
    if not (n_features and tables and labeling.n_clusters > 1):
        return [[] for _ in labeling.names]
    # Sorted by cluster, each cluster's rows are one run, and the others' lie around it.
    present = np.flatnonzero(labeling.codes < labeling.n_clusters)
    order = present[np.argsort(labeling.codes[present], kind="stable")]
    starts = np.searchsorted(labeling.codes[order], np.arange(labeling.n_clusters + 1))
    # That a cluster lacks a word or a category says little, since there are so many to lack.
    is_two_sided = [
        np.array([each.kind not in ("word", "category", "missing") for each in table.variables])
        for table in tables
    ]
    found = []
    for start, stop, contrasts in zip(starts, starts[1:], zip(*map(described.contrasts, tables))):
        others = _spread(len(order) - (stop - start))
        inside = start + _spread(stop - start)
        rows = order[np.r_[inside, others + (stop - start) * (others >= start)]]
        least = np.clip(_FEWEST_ROWS / (stop - start), _SMALLEST_SHARE, 0.5) * (1 - 1e-9)
        candidates: list[_Candidate] = []
        for table, contrast, is_free in zip(tables, contrasts, is_two_sided):
            common = contrast.effect * (contrast.inside >= least)
            strength = np.where(is_free, abs(contrast.effect), common)
            candidates += _strongest(table, contrast, strength, rows, n_features)
        candidates.sort(key=lambda each: (-round(abs(each.feature.effect), 9), each.source))
        found.append([*islice(_without_repeats(candidates, len(inside)), n_features)])
    return found


def _spread(n_rows: int) -> NDArray:
    return np.linspace(0, n_rows - 1, min(n_rows, _COMPARED_ROWS)).round().astype(np.intp)


def _strongest(
    table: Table, contrast: Contrast, strength: NDArray, rows: NDArray, n_features: int
) -> Iterator[_Candidate]:
    notable = np.flatnonzero(strength >= _SMALLEST_EFFECT)
    order = notable[np.argsort(-strength[notable].round(9), kind="stable")]
    columns = order[: n_features + _SPARE_CANDIDATES]
    for column, values in zip(columns, table.cells(rows, columns).T):
        source, name, kind, category = table.variables[column]
        means = np.array([contrast.inside[column], contrast.outside[column]])
        effect = float(contrast.effect[column])
        here, there = in_units(means, kind) if kind in ("date", "duration") else means.tolist()
        yield _Candidate(Feature(name, category, here, there, effect, kind), source, values)


def _without_repeats(candidates: list[_Candidate], n_inside: int) -> Iterator[Feature]:
    """One feature per column, and one for all columns that say the same thing.

    Categories do if they mark the same rows. Quantities must go together within the cluster and
    outside it, since any two that tell far clusters apart are correlated over all rows.
    """
    if not candidates:
        return
    values = np.array([each.values for each in candidates])
    is_share = np.array([each.feature.kind in _SHARES for each in candidates])
    parts = np.hstack([_centred(values[:, :n_inside]), _centred(values[:, n_inside:])])
    correlations = np.where(
        is_share[:, None] & is_share, _correlations(_centred(values)), _correlations(parts)
    )
    # Words that go together, as "new" and "york" do, are of use only if both are read.
    correlations[[each.feature.kind == "word" for each in candidates]] = 0
    sources = np.array([each.source for each in candidates])
    is_open = np.ones(len(candidates), bool)
    for position, (feature, source, _) in enumerate(candidates):
        if is_open[position]:
            is_open &= sources != source
            is_alike = is_open & (abs(correlations[position]) >= _SAME_THING)
            alike = [candidates[other].feature for other in np.flatnonzero(is_alike)]
            if len(alike) == 1 and _name_two_categories(feature, alike[0]):
                yield feature
            else:
                is_open &= ~is_alike
                yield feature._replace(alike=tuple(dict.fromkeys(each.name for each in alike)))


def _name_two_categories(first: Feature, second: Feature) -> bool:
    """That the gold plan's customers are those of one region is worth its second line."""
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
