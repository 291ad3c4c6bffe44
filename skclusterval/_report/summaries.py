"""Each column's medians or shares, by cluster and over the whole table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, column_scatter, group_rows, is_dense, to_dense
from .._data.types import RowBlock
from .described import Described
from .tables import FEW_LEVELS, MAX_DENSE_COLUMNS, MISSING, Table, Variable
from .wording import in_units, percent, quantity

_MAX_SPARSE_COLUMNS = 50
_ONE_DEVIATION = (0.16, 0.84)  # a normal distribution's quantiles, to either side of its mean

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
    found = []
    for table in described.tables:
        matrix, variables = _most_telling(described, table)
        values, spreads = _means(matrix, described, n_groups)
        # An outcome is a rate or an amount to add up, and a sparse column's median is mostly 0.
        takes_medians = is_dense(matrix) and not is_outcome
        is_measured = np.array([v.kind in ("quantity", "date", "duration") for v in variables])
        if takes_medians and is_measured.any():
            medians, robust = _medians(matrix[:, is_measured], described, n_groups)
            values[:, is_measured] = medians
            spreads[is_measured] = np.where(robust > 0, robust, spreads[is_measured])
        deviations = (values - values[-1]) / np.where(spreads > 0, spreads, np.inf)
        for at, variable in enumerate(variables):
            if variable.category is not None and not values[-1, at]:
                continue  # only rows without weight have it
            statistic: Statistic = "median" if takes_medians else "mean"
            column = ProfileColumn(
                _title(variable),
                statistic if is_measured[at] else "share",
                in_units(values[:, at], variable.kind),
                deviations[:, at],
                is_outcome,
            )
            found.append((variable.source, column))
    return [column for _, column in sorted(found, key=lambda pair: pair[0])]


def _title(variable: Variable) -> str:
    if variable.category is None:
        return variable.name
    ending = MISSING if variable.kind == "missing" else f"= {variable.category}"
    return f"{variable.name} {ending}"


def _most_telling(described: Described, table: Table) -> Table:
    """Of very many columns, words or levels of one category, those that stand out in a cluster."""
    families = defaultdict(list)
    for at, variable in enumerate(table.variables):
        families[variable.category and (variable.source, variable.kind)].append(at)
    ungrouped = MAX_DENSE_COLUMNS if is_dense(table.matrix) else _MAX_SPARSE_COLUMNS
    limits = [FEW_LEVELS if family else ungrouped for family in families]
    if all(len(members) <= limit for members, limit in zip(families.values(), limits)):
        return table
    strength = np.zeros(len(table.variables))
    for inside, _, effect in described.contrasts(table):
        # Times the cluster's own mean, so that a rare word or level does not beat a common one.
        np.fmax(strength, abs(effect) if is_dense(table.matrix) else effect * inside, out=strength)
    kept = sorted(
        at
        for members, limit in zip(families.values(), limits)
        for at in np.array(members)[np.argsort(-strength[members], kind="stable")[:limit]]
    )
    return Table(table.matrix[:, kept], [table.variables[at] for at in kept])


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _means(matrix: RowBlock, described: Described, n_groups: int) -> tuple[NDArray, NDArray]:
    """Of the known cells, per group and over all; and the columns' standard deviations."""
    codes, weights, k = described.labeling.codes, described.weights, described.labeling.n_clusters

    def add_up(terms: NDArray) -> NDArray:
        sums = to_dense(cluster_sums(terms, codes, weights, k))[:n_groups]
        return np.vstack([sums, sums.sum(axis=0)])

    if not is_dense(matrix):
        sizes = add_up(np.ones((len(codes), 1)))
        return add_up(matrix) / sizes, np.sqrt(column_scatter(matrix, weights) / sizes[-1])
    is_known = ~np.isnan(matrix)
    sizes = add_up(is_known.astype(np.float64))
    means = add_up(np.where(is_known, matrix, 0)) / sizes
    return means, np.sqrt(weights @ np.where(is_known, matrix - means[-1], 0) ** 2 / sizes[-1])


def _medians(matrix: NDArray, described: Described, n_groups: int) -> tuple[NDArray, NDArray]:
    """Per group and over all; and standard deviations that a long tail does not inflate."""
    columns, weights = np.ascontiguousarray(matrix.T), described.weights
    groups = group_rows(described.labeling.codes, n_groups)
    medians = [next(_quantiles(columns[:, rows], weights[rows], [0.5])) for rows in groups]
    whole, low, high = _quantiles(columns, weights, [0.5, *_ONE_DEVIATION])
    return np.array([*medians, whole]), (high - low) / 2


def _quantiles(columns: NDArray, weights: NDArray, shares: Sequence[float]) -> Iterator[NDArray]:
    """Of each line's known values, as if each were repeated by its weight."""
    if (weights == weights[0]).all():
        ordered = np.sort(columns)
        reached = np.cumsum(~np.isnan(ordered), axis=1)
    else:
        order = np.argsort(columns)
        ordered = np.take_along_axis(columns, order, axis=1)
        reached = np.cumsum(weights[order] * ~np.isnan(ordered), axis=1)
    lines, total = np.arange(len(columns)), reached[:, -1:]
    for share in shares:
        # Where the share falls between two values, their mean is taken.
        ends = ((reached >= total * (share + slack)).argmax(axis=1) for slack in (-1e-12, 1e-12))
        lower, upper = (ordered[lines, end] for end in ends)
        yield np.where(total[:, 0] > 0, lower / 2 + upper / 2, np.nan)


def _span(values: NDArray) -> float:
    known = values[np.isfinite(values)]
    return float(np.ptp(known)) if len(known) else 0.0
