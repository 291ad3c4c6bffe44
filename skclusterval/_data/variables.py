"""The user's own columns as numbers: quantities as they are, and a 0/1 column per category."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from .blocks import cells_per_row, is_dense, to_dense
from .columns import TableColumn, check_table, read_columns
from .lazy import is_lazy, is_lazy_frame
from .matrix import check_matrix, column_names, count_rows, reject_query
from .metrics import Metric
from .reading import FEW_LEVELS, Reading, interpret, reading_as, warn_of
from .rows import Rows
from .types import ColumnLike, RowBlock, TableLike

MISSING = "missing"
MAX_DENSE_COLUMNS = 500  # wider sparse rows stay sparse
_CELLS_PER_DOCUMENT = 250  # tokenizing a document takes as long as reading this many cells

Kind = Literal["quantity", "date", "duration", "flag", "word", "category", "missing"]
Role = Literal["dropped", "category"] | Reading


class Variable(NamedTuple):
    """What a column of a `Table` stands for. The last four kinds hold only 0 and 1."""

    source: int  # the position of the user's column
    name: str
    kind: Kind
    category: str | None = None


class Table(NamedTuple):
    matrix: RowBlock  # dates and durations are seconds
    variables: list[Variable]

    @property
    def is_mostly_zero(self) -> bool:
        """Whether it holds categories, missing cells, words or wide sparse rows."""
        return not is_dense(self.matrix)

    def cells(self, rows: NDArray, columns: NDArray) -> NDArray:
        if self.is_mostly_zero:
            return to_dense(self.matrix[rows][:, columns])
        return self.matrix[np.ix_(rows, columns)]


@dataclass(frozen=True, eq=False)
class Source:
    """A user's table or documents, and how an estimator read them."""

    X: TableLike
    argument: str = "X"
    names: list[str] | None = None
    roles: Mapping[int, Role] = field(default_factory=dict)  # by the column's position
    split_words: Callable[[str], list[str]] | None = None

    @classmethod
    def of(cls, X: TableLike, argument: str) -> Source:
        reject_query(X)
        if not (is_table(X) or is_documents(X)):
            raise ValueError(
                f"{argument} must be 2D, one row per sample, or a list of documents, but has "
                f"shape {np.shape(X)}."
            )
        return cls(X, argument, column_names(X))

    @classmethod
    def of_column(cls, column: ColumnLike, argument: str, name: str) -> Source:
        if hasattr(column, "to_frame"):
            return cls(column.to_frame(), argument, [name])
        cells = column if hasattr(column, "shape") else np.array(column, dtype=object)
        return cls(cells.reshape(-1, 1), argument, [name])

    def checked(self) -> Source:
        """The same, with X as a matrix if it is sparse or lazy, or else as an array or a frame."""
        if is_documents(self.X):
            return self
        if has_lazy_text(self.X):
            raise ValueError(
                f"{self.argument} is a Dask frame with text or dates. Pass "
                f"{self.argument}.compute(), or only its numeric columns."
            )
        is_matrix = is_lazy(self.X) or sparse.issparse(self.X)
        return replace(self, X=check_matrix(self.X) if is_matrix else check_table(self.X))

    @property
    def cells_per_row(self) -> int:
        if is_documents(self.X):
            return _CELLS_PER_DOCUMENT
        return cells_per_row(self.X) if self._stays_sparse else self.X.shape[1]

    @property
    def _stays_sparse(self) -> bool:
        return sparse.issparse(self.X) and self.X.shape[1] > MAX_DENSE_COLUMNS

    @property
    def rows_to_sample(self) -> Rows:
        """Row numbers, or for Dask the rows themselves, which must be read with their labels."""
        X = self.X if is_lazy(self.X) else np.arange(count_rows(self.X))[:, None]
        return Rows(X, Metric("nan_euclidean"))

    def can_read_all(self, max_rows: float) -> bool:
        return not is_lazy(self.X) and count_rows(self.X) <= max_rows

    def read_sample(self, sample: Rows) -> list[Table]:
        """Like `read`, for a sample drawn from `rows_to_sample`."""
        if is_lazy(self.X):
            return replace(self, X=sample.matrix).read()
        return self.read(sample.matrix[:, 0])

    def read(self, rows: NDArray | None = None) -> list[Table]:
        """Convert a checked, in-memory source to tables. `rows` selects rows by position."""
        X = self.X
        if is_documents(X):
            return _read_words(_documents_at(X, rows), self.split_words)
        if sparse.issparse(X):
            X, rows = X if rows is None else X[rows], None
        used = np.unique(X.indices).tolist() if self._stays_sparse else range(X.shape[1])
        used = [position for position in used if self.roles.get(position) != "dropped"]
        if self._stays_sparse:
            variables = [Variable(position, self._name(position), "quantity") for position in used]
            return [Table(X[:, used].astype(np.float64), variables)] if used else []
        columns = read_columns(to_dense(X) if sparse.issparse(X) else X, rows, used)
        notes: list[str] = []
        tables = _tabulate((at, self._interpret(at, raw, notes)) for at, raw in zip(used, columns))
        warn_of(notes)
        return tables

    def _name(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def _interpret(self, position: int, column: TableColumn, notes: list[str]) -> TableColumn:
        column, role = column._replace(name=self._name(position)), self.roles.get(position)
        if role is None and column.kind == "quantity":
            if self.argument == "X":
                return column  # the clusterer saw these very numbers, -999 included
            role = {**reading_as("quantity"), "bounds": None}
        if role == "category" and column.kind not in ("flag", "ordered", "nested"):
            role = reading_as("category")
        read = interpret(column, role if isinstance(role, dict) else None)
        notes += read.notes
        return read.column


def title_of(name: str, kind: Kind, category: str | None) -> str:
    """What a report calls a variable: "age", "age missing" or "plan = gold"."""
    if category is None:
        return name
    return f"{name} {MISSING}" if kind == "missing" else f"{name} = {category}"


def is_table(X: TableLike) -> bool:
    if hasattr(X, "shape"):
        return len(X.shape) == 2
    return isinstance(X, Sequence) and np.array(X[:2], dtype=object).ndim == 2


def is_documents(X: TableLike) -> bool:
    if is_lazy(X) or isinstance(X, str | Mapping) or is_table(X):
        return False
    return any(isinstance(cell, str) for cell in np.array(_first(X, 100), dtype=object, ndmin=1))


def has_lazy_text(X: TableLike) -> bool:
    """Whether X is a Dask frame with text or dates, which cannot be read as one array."""
    return is_lazy_frame(X) and any(dtype.kind not in "biuf" for dtype in X.dtypes)


def _first(X: TableLike, n_rows: int) -> TableLike:
    return X.head(n_rows) if hasattr(X, "head") else X[:n_rows]


def _documents_at(X: TableLike, rows: NDArray | None) -> NDArray:
    return np.asarray(X, dtype=object)[slice(None) if rows is None else rows]


def _read_words(
    documents: Iterable[object], split_words: Callable[[str], list[str]] | None
) -> list[Table]:
    split = split_words or CountVectorizer(stop_words="english").build_analyzer()
    words = [split(each) if isinstance(each, str) else [] for each in documents]
    if not any(words):
        return []
    counter = CountVectorizer(analyzer=set, dtype=np.float64)
    matrix = sparse.csr_array(counter.fit_transform(words))
    names, recurring = counter.get_feature_names_out(), np.flatnonzero(matrix.sum(axis=0) > 1)
    variables = [Variable(at, names[at], "word") for at in recurring.tolist()]
    return [Table(matrix[:, recurring], variables)] if variables else []


def _tabulate(columns: Iterable[tuple[int, TableColumn]]) -> list[Table]:
    """One dense table of the quantities, and one sparse table of categories and missing cells."""
    quantities, measured, indicators = [], [], list[Table]()
    for position, column in columns:
        name, kind, values, _ = column
        is_known = np.isfinite(values)
        if kind == "nested":
            continue
        if kind == "category" or kind == "ordered" or kind == "text":
            indicators += _one_hot(position, column)
        elif is_known.any():
            is_flag = kind == "quantity" and ((values == 0) | (values == 1) | ~is_known).all()
            quantities.append(np.where(is_known, values, np.nan))
            measured.append(Variable(position, name, "flag" if is_flag else kind))
        if not is_known.all():
            matrix = sparse.csc_array(~is_known[:, None], dtype=np.float64)
            indicators.append(Table(matrix, [Variable(position, name, "missing", MISSING)]))
    tables = [Table(np.stack(quantities).T, measured)] if quantities else []
    if indicators:
        matrix = sparse.hstack([table.matrix for table in indicators], format="csc").tocsr()
        tables.append(Table(matrix, [*table.variables for table in indicators]))
    return tables


def _one_hot(position: int, column: TableColumn) -> Iterator[Table]:
    rows = np.flatnonzero(~np.isnan(column.values))
    present, codes = np.unique(column.values[rows].astype(np.intp), return_inverse=True)
    if 0 < len(present) <= max(FEW_LEVELS, len(rows) / 2):
        shape = len(column.values), len(present)
        yield Table(
            sparse.csc_array((np.ones(len(rows)), (rows, codes)), shape),
            [Variable(position, column.name, "category", str(column.levels[i])) for i in present],
        )
