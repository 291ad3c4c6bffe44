"""The profile: each column's summary per cluster and over all rows, in the original units."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.labels import Labeling
from .._data.types import Weights
from .._data.variables import FEW_LEVELS, MAX_DENSE_COLUMNS, Source, Table, Variable, title_of
from .._geometry.column_summaries import group_means
from .._indices.measure import Sampling
from .features import say_the_same, spaced
from .render import Grid, as_html, as_text, more_of
from .sources import MEASURED, ClusteredTables
from .wording import NAME_WIDTH, in_units, one_line, percent, quantities

SHARE = "share of rows"
_SHOWN_CLUSTERS, SHOWN_COLUMNS = 20, 60
_MAX_SPARSE_COLUMNS = 50
_MAX_FOLDED = 300  # only this many of the top-ranked columns are checked for redundancy


class ProfileColumn(NamedTuple):
    """One value per line of the profile."""

    name: str
    statistic: Literal["median", "mean", "share"]
    values: NDArray  # floats, dates or durations
    deviations: NDArray  # from the whole table's value, in standard deviations; NaN if unknown
    variable: Variable

    def texts(self, lines: Sequence[int]) -> list[str]:
        values = self.values[lines]
        return [*map(percent, values)] if self.statistic == "share" else quantities(values)


class Profile(dict[str, NDArray]):
    """A dict of columns, with a line per cluster, one for any noise, and last one for all rows."""

    def __init__(
        self,
        labeling: Labeling,
        weights: Weights,
        features: ClusteredTables | None,
        outcomes: Sequence[Source],
        sampling: Sampling | None,
    ) -> None:
        noise = [labeling.noise_size] if labeling.noise_size else []
        lines, sizes = [*labeling.names.tolist(), *["noise"] * len(noise), "all"], labeling.sizes
        shares = np.r_[np.r_[sizes, noise] / (sizes.sum() + labeling.noise_size), 1]
        super().__init__({"cluster": np.fromiter(lines, object, len(lines)), SHARE: shares})
        self.n_clusters, self.sample_size = len(sizes), features.sample_size if features else None
        # The lines to print or draw.
        self.shown = [*np.sort(largest(sizes, _SHOWN_CLUSTERS)), *range(len(sizes), len(lines))]
        # A report adds the names that the user gave, and the typical rows' index values.
        self.names: dict[Any, str] = {}
        self.typical_rows: list[list[str]] = []
        found = _summarize(features, takes_medians=True) if features else []
        self.features = [self._add(column) for column, _ in found]
        # An outcome is a rate or an amount to add up, so it has its mean.
        self.outcomes = [
            self._add(column)
            for source in outcomes
            for column, _ in _summarize(ClusteredTables.of(source, labeling, weights, sampling))
        ]
        self.ranking = _by_turns([self._strengths(at) for at in largest(sizes, _SHOWN_CLUSTERS)])
        self.repeats = _find_repeats(found, self.ranking[:_MAX_FOLDED], features)

    def _add(self, column: ProfileColumn) -> ProfileColumn:
        name, copies = column.name, 1
        while name in self:
            copies += 1
            name = f"{column.name} ({copies})"
        self[name] = column.values
        return column._replace(name=name)

    def _strengths(self, cluster: int) -> list[float]:
        """How much each feature stands out in a cluster. A rare word or level counts less."""
        return [
            deviation * np.sqrt(each.values[cluster])
            if each.variable.kind in ("word", "category", "missing")
            else abs(deviation)
            for each in self.features
            for deviation in [np.nan_to_num(each.deviations[cluster])]
        ]

    def grid(self) -> Grid:
        """The profile transposed, since there are usually more columns than clusters."""
        k, lines = self.n_clusters, self.shown
        columns = [self.features[at] for at in np.sort(self.ranking[:SHOWN_COLUMNS])]
        columns += self.outcomes[:SHOWN_COLUMNS]
        rows = [[SHARE, "", *map(percent, self[SHARE][lines])]] + [
            [one_line(c.name, NAME_WIDTH), c.statistic.replace("share", ""), *c.texts(lines)]
            for c in columns
        ]
        if self.typical_rows:
            cells = ("\n".join(self.typical_rows[at]) if at < k else "" for at in lines)
            rows.append(["typical rows", "", *cells])
        names = (one_line(self.names.get(label, label), 20) for label in self["cluster"][lines])
        hidden = {"cluster": k - _SHOWN_CLUSTERS, "column": len(self) - 2 - len(columns)}
        footer = more_of("pandas.DataFrame(report.profile)", **hidden)
        title = f"Profile (of {self.sample_size:,} sampled rows)" if self.sample_size else "Profile"
        return Grid(title, "<<" + ">" * len(lines), rows, ["cluster", "", *names], footer, 2)

    def __repr__(self) -> str:
        return as_text([self.grid()])

    def _repr_html_(self) -> str:
        return as_html([self.grid()])


def largest(sizes: NDArray, count: int) -> NDArray:
    """The positions of the largest clusters, largest first."""
    return np.argsort(-sizes, kind="stable")[:count]


def _summarize(
    clustered: ClusteredTables, takes_medians: bool = False
) -> list[tuple[ProfileColumn, NDArray]]:
    """The columns in the user's order, each with its cells in some of the rows."""
    found, rows = [], _compared_rows(clustered)
    for table in clustered.tables:
        kept = _most_telling(clustered, table)
        matrix = table.matrix if len(kept) == len(table.variables) else table.matrix[:, kept]
        values, spreads = group_means(matrix, *clustered.groups)
        is_median = np.zeros(len(kept), bool)
        if takes_medians and not table.is_mostly_zero:
            medians, robust, is_median = (each[..., kept] for each in clustered.medians)
            values = np.where(is_median, medians, values)
            spreads = np.where(is_median & (robust > 0), robust, spreads)
        deviations = (values - values[-1]) / np.where(spreads > 0, spreads, np.inf)
        for at, cells in enumerate(table.cells(rows, kept).T):
            _, name, kind, category = variable = table.variables[kept[at]]
            if category is None or values[-1, at]:  # or else only rows without weight have it
                column = ProfileColumn(
                    title_of(name, kind, category),
                    "median" if is_median[at] else "mean" if kind in MEASURED else "share",
                    in_units(values[:, at], kind),
                    deviations[:, at],
                    variable,
                )
                found.append((column, cells))
    return sorted(found, key=lambda pair: pair[0].variable.source)


def _compared_rows(clustered: ClusteredTables) -> NDArray:
    codes = clustered.labeling.codes
    rows = np.flatnonzero(codes < clustered.labeling.n_clusters)
    return rows[spaced(len(rows))]


def _most_telling(clustered: ClusteredTables, table: Table) -> NDArray:
    """The columns to keep. If there are too many, keep those that stand out in some cluster."""
    families = defaultdict(list)
    for at, variable in enumerate(table.variables):
        families[variable.category and (variable.source, variable.kind)].append(at)
    ungrouped = _MAX_SPARSE_COLUMNS if table.is_mostly_zero else MAX_DENSE_COLUMNS
    limits = [FEW_LEVELS if family else ungrouped for family in families]
    if all(len(members) <= limit for members, limit in zip(families.values(), limits)):
        return np.arange(len(table.variables))
    chosen = largest(clustered.labeling.sizes, _MAX_SPARSE_COLUMNS).tolist()
    strengths = {
        # Times the cluster's own mean, so that a rare word or level does not beat a common one.
        cluster: effect * inside if table.is_mostly_zero else abs(effect)
        for cluster, (inside, _, effect) in enumerate(clustered.contrasts(table.matrix))
        if cluster in chosen
    }
    places = _by_turns([strengths[cluster] for cluster in chosen]).argsort()
    pairs = zip(families.values(), limits)
    return np.sort([at for own, n in pairs for at in sorted(own, key=places.__getitem__)[:n]])


def _by_turns(strengths: Sequence[Sequence[float] | NDArray]) -> NDArray:
    """The columns in order: each cluster's strongest, then each one's second, and so on."""
    picks = np.argsort(-np.array(strengths), axis=1, kind="stable").T.ravel()
    return picks[np.sort(np.unique(picks, return_index=True)[1])]


def _find_repeats(
    found: list[tuple[ProfileColumn, NDArray]], ranking: NDArray, clustered: ClusteredTables | None
) -> dict[int, int]:
    """Map each redundant column to the stronger one that it repeats, if their sources differ."""
    if not (clustered and found):
        return {}
    variables = [found[at][0].variable for at in ranking]
    same = say_the_same(
        np.array([found[at][1] for at in ranking]),
        [each.kind for each in variables],
        clustered.labeling.codes[_compared_rows(clustered)],
    )
    repeats: dict[int, int] = {}
    for first, second in np.argwhere(np.triu(same, 1)):
        if variables[first].source != variables[second].source and ranking[first] not in repeats:
            repeats.setdefault(ranking[second], ranking[first])
    return repeats
