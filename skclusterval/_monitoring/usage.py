"""Which columns a fitted estimator ignores, found by trying other values in them."""

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._data.columns import read_columns
from .._data.matrix import column_names, take_table
from .._data.rows import Rows
from .._data.types import TableLike
from .._estimators.trace import transform
from .samples import Sample
from .shares import Both

_PROBED_ROWS = 1_000
_MAX_PROBES = 50  # each is a pass through the Pipeline. More columns are tried all at once


def find_ignored(samples: Both[Sample], positions: set[int]) -> set[int]:
    """Those of some columns that do not reach the clusterer, such as an ID or the month."""
    fitted, table = samples.then.trace, samples.then.table
    if not fitted.transformers:
        weights = dict(enumerate(_gower_weights(samples.then)))
        return {position for position in positions if weights.get(position) == 0}
    if not positions or len(getattr(table, "shape", ())) != 2:
        return set()
    n_rows = min(_PROBED_ROWS, *(len(each.labels) for each in samples))
    tables = Both(*(take_table(each.table, np.arange(n_rows)) for each in samples))

    def output(X: TableLike) -> TableLike:
        for _, step in fitted.transformers:
            X = transform(step, X)
        return X

    original = output(tables.then)

    def is_ignored(group: set[int]) -> bool:
        return _are_equal(original, output(_with_new_columns(tables, group)))

    if is_ignored(positions):
        return positions
    return {at for at in positions if 1 < len(positions) <= _MAX_PROBES and is_ignored({at})}


def _gower_weights(sample: Sample) -> list[float]:
    metric = sample.trace.metric
    if metric.name != "gower":
        return []
    return [scale["weight"] for scale in Rows.of(sample.table, metric).metric.params["columns"]]


def _with_new_columns(tables: Both[TableLike], positions: set[int]) -> TableLike:
    """The reference, with the new rows' values in some columns."""
    names, new_names = map(column_names, tables)
    if not (names and new_names):
        return np.where(np.isin(range(tables.then.shape[1]), [*positions]), *tables[::-1])
    then, now = (nw.from_native(each, eager_only=True) for each in tables)
    if now.implementation is not then.implementation:
        now = nw.from_arrow(now, backend=then.implementation)
    return then.with_columns(now[:, new_names.index(names[at])] for at in positions).to_native()


def _are_equal(first: TableLike, second: TableLike) -> bool:
    if sparse.issparse(first) or sparse.issparse(second):
        return not (sparse.csr_array(first) != sparse.csr_array(second)).nnz
    return all(
        ours.levels == theirs.levels and np.array_equal(ours.values, theirs.values, equal_nan=True)
        for ours, theirs in zip(read_columns(first), read_columns(second))
    )
