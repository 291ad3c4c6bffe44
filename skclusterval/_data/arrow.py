"""Arrow's containers and types that few of its own functions take become plain ones."""

import narwhals.stable.v2 as nw

from .types import TableLike


def with_plain_arrow_types(X: TableLike) -> TableLike:
    """A record batch as a table, and string views as strings. Anything else is left as it is."""
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(X, arrow.Table | arrow.RecordBatch):
        plain = {"string_view": arrow.large_string(), "binary_view": arrow.large_binary()}
        if isinstance(X, arrow.RecordBatch) or plain.keys() & map(str, X.schema.types):
            columns = [each.cast(plain.get(str(each.type), each.type)) for each in X.columns]
            return arrow.table(columns, X.column_names)
    elif nw.dependencies.is_pandas_dataframe(X) and "string_view[pyarrow]" in map(str, X.dtypes):
        X = X.copy(deep=False)
        for at, dtype in enumerate(X.dtypes):
            if str(dtype) == "string_view[pyarrow]":
                X.isetitem(at, arrow.array(X.iloc[:, at]).to_pylist())
    return X
