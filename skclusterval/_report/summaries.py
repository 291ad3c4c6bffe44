"""Each column's medians or shares, by cluster and over the whole table."""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.variables import FEW_LEVELS, MAX_DENSE_COLUMNS, Table, title_of
from .._geometry.column_summaries import group_means, group_medians
from .described import Described
from .wording import in_units, percent, quantity

_MAX_SPARSE_COLUMNS = 50

Statistic = Literal["median", "mean", "share"]


class ProfileColumn(NamedTuple):
    """One value per line of the profile."""

    name: str
    statistic: Statistic
    values: NDArray  # floats, dates or durations
    deviations: NDArray  # from the whole table's value, in standard deviations; NaN if unknown
    is_outcome: bool

    def texts(self) -> list[str]:
        if self.statistic == "share":
            return [*map(percent, self.values)]
        digits = 3
        if self.values.dtype.kind == "f" and (span := _span(self.values)):
            digits = max(3, int(np.log10(np.nanmax(abs(self.values)) / span)) + 2)
        return [quantity(value, digits) for value in self.values]


def summarize(described: Described, n_groups: int, is_outcome: bool) -> list[ProfileColumn]:
    """The columns in the user's order. The groups are the clusters, and any noise."""
    found, groups = [], (described.labeling.codes, described.weights, n_groups)
    for table in described.tables:
        matrix, variables = _most_telling(described, table)
        values, spreads = group_means(matrix, *groups)
        # An outcome is a rate or an amount to add up, and a sparse column's median is mostly 0.
        takes_medians = not (table.is_mostly_zero or is_outcome)
        is_measured = np.array([v.kind in ("quantity", "date", "duration") for v in variables])
        if takes_medians and is_measured.any():
            medians, robust = group_medians(matrix[:, is_measured], *groups)
            values[:, is_measured] = medians
            spreads[is_measured] = np.where(robust > 0, robust, spreads[is_measured])
        deviations = (values - values[-1]) / np.where(spreads > 0, spreads, np.inf)
        for at, variable in enumerate(variables):
            if variable.category is not None and not values[-1, at]:
                continue  # only rows without weight have it
            statistic: Statistic = "median" if takes_medians else "mean"
            column = ProfileColumn(
                title_of(variable.name, variable.kind, variable.category),
                statistic if is_measured[at] else "share",
                in_units(values[:, at], variable.kind),
                deviations[:, at],
                is_outcome,
            )
            found.append((variable.source, column))
    return [column for _, column in sorted(found, key=lambda pair: pair[0])]


def _most_telling(described: Described, table: Table) -> Table:
    """Of very many columns, words or levels of one category, those that stand out in a cluster."""
    families = defaultdict(list)
    for at, variable in enumerate(table.variables):
        families[variable.category and (variable.source, variable.kind)].append(at)
    ungrouped = _MAX_SPARSE_COLUMNS if table.is_mostly_zero else MAX_DENSE_COLUMNS
    limits = [FEW_LEVELS if family else ungrouped for family in families]
    if all(len(members) <= limit for members, limit in zip(families.values(), limits)):
        return table
    strength = np.zeros(len(table.variables))
    for inside, _, effect in described.contrasts(table):
        # Times the cluster's own mean, so that a rare word or level does not beat a common one.
        np.fmax(strength, effect * inside if table.is_mostly_zero else abs(effect), out=strength)
    kept = sorted(
        at
        for members, limit in zip(families.values(), limits)
        for at in np.array(members)[np.argsort(-strength[members], kind="stable")[:limit]]
    )
    return Table(table.matrix[:, kept], [table.variables[at] for at in kept])


def _span(values: NDArray) -> float:
    known = values[np.isfinite(values)]
    return float(np.ptp(known)) if len(known) else 0.0
