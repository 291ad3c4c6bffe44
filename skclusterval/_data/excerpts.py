"""Select or replace rows and columns of a user's table, and keep its container type."""

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .columns import read_columns
from .dataset import Dataset
from .lazy import header, is_lazy, is_lazy_frame
from .matrix import column_names, count_rows, take_table
from .types import ColumnLike, TableLike
from .weights import check_weights


def draw_rows(
    X: TableLike, sample_weight: ColumnLike, size: int | None, rng: np.random.Generator, name: str
) -> tuple[TableLike, NDArray | None, NDArray, int]:
    """Draw rows of positive weight. Returns rows, weights, positions and the population size."""
    if is_lazy(X):
        data = Dataset.of(X, sample_weight)
        drawn = rng.choice(len(data), min(len(data), size or len(data)), replace=False)
        # Read all rows in one computation, since Dask may order them differently in the next.
        subset, order = data.subset(np.sort(drawn)), drawn.argsort().argsort()
        kept = order if subset.weights is None else order[subset.weights[order] > 0]
        table = subset.rows.matrix[kept]
        if is_lazy_frame(X):
            table = type(header(X))(table, columns=X.columns)
        return table, take_table(subset.weights, kept), np.sort(drawn)[kept], len(data)
    if not count_rows(X):
        raise ValueError(f"{name} has no rows.")
    weights = check_weights(sample_weight, np.empty((count_rows(X), 0)))
    present = np.arange(count_rows(X)) if weights is None else np.flatnonzero(weights)
    drawn = rng.choice(present, min(len(present), size or len(present)), replace=False)
    return take_table(X, drawn), take_table(weights, drawn), drawn, len(present)


def readable_columns(
    tables: list[TableLike], limit: int
) -> tuple[list[TableLike], list[int] | None]:
    """If any table is sparse, densify the fullest columns of all and return their positions."""
    if not any(map(sparse.issparse, tables)):
        return tables, None
    matrices = [*map(sparse.csc_array, tables)]
    filled = sum(np.diff(matrix.indptr) for matrix in matrices)
    kept = np.sort(np.argsort(-filled, kind="stable")[:limit])
    return [matrix[:, kept].toarray(order="F") for matrix in matrices], kept.tolist()


def with_columns(table: TableLike, donor: TableLike, positions: set[int]) -> TableLike:
    """A table, with the donor's values in some of its columns."""
    names, donor_names = column_names(table), column_names(donor)
    if not (names and donor_names):
        is_replaced = np.isin(range(np.shape(table)[1]), [*positions])
        if sparse.issparse(table) or sparse.issparse(donor):
            kept, taken = (
                sparse.csr_array(table) * ~is_replaced,
                sparse.csr_array(donor) * is_replaced,
            )
            return sparse.csr_array(kept + taken)
        return np.where(is_replaced, donor, table)
    ours, theirs = (
        nw.maybe_reset_index(nw.from_native(t, eager_only=True)) for t in (table, donor)
    )
    if theirs.implementation is not ours.implementation:
        theirs = nw.from_arrow(theirs, backend=ours.implementation)
    return ours.with_columns(
        theirs[:, donor_names.index(names[at])] for at in positions
    ).to_native()


def are_equal(first: TableLike, second: TableLike) -> bool:
    if sparse.issparse(first) or sparse.issparse(second):
        return not (sparse.csr_array(first) != sparse.csr_array(second)).nnz
    return all(
        ours.levels == theirs.levels and np.array_equal(ours.values, theirs.values, equal_nan=True)
        for ours, theirs in zip(read_columns(first), read_columns(second))
    )
