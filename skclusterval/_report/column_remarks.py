"""Remarks on a single column that decides the clusters."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, to_dense
from .._data.variables import Table
from .._geometry.cross_table import cross_table
from .coordinates import has_few_levels
from .described import Described
from .wording import NAME_WIDTH, listing, one_line, percent

_NEARLY_ALL_VARIANCE = 0.9
_NEARLY_ALL_ERRORS = 0.95  # in guessing a row's cluster go once its level is known
_PROBED_ROWS = 200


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


def remark_on_levels(described: Described) -> Iterator[str]:
    k = described.labeling.n_clusters
    names = []
    for name, sizes in (each for t in described.tables for each in _sizes_by_level(described, t)):
        sizes = sizes[:k]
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


def _sizes_by_level(described: Described, table: Table) -> Iterator[tuple[str, NDArray]]:
    """For each column of few values, the weight of each level in each cluster."""
    codes, weights, k = described.labeling.codes, described.weights, described.labeling.n_clusters
    if not table.is_mostly_zero:
        for variable, values in zip(table.variables, table.matrix.T):
            if len(np.unique(values[:_PROBED_ROWS])) <= _PROBED_ROWS / 2:
                levels, level_of = np.unique(values, return_inverse=True)
                if has_few_levels(len(levels), len(values)):
                    sizes = cross_table(codes, level_of, weights, (k + 1, len(levels)))
                    yield variable.name, sizes.toarray()
    elif table.variables[0].kind in ("category", "missing"):
        sources = np.array([variable.source for variable in table.variables])
        totals = cluster_sums(weights, codes, None, k)
        for source, first, count in zip(*np.unique(sources, return_index=True, return_counts=True)):
            if has_few_levels(count + 1, len(codes)):
                sizes = to_dense(
                    cluster_sums(table.matrix[:, sources == source], codes, weights, k)
                )
                # The last level is for the rows that have none of the others.
                yield table.variables[first].name, np.c_[sizes, totals - sizes.sum(axis=1)]
