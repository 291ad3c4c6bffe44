"""The user's columns, read alike from the reference and from the new rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from .._data.columns import (
    Kind,
    TableColumn,
    as_category,
    by_level,
    parse_text,
    read_columns,
    recode,
)
from .._data.matrix import column_names
from .._data.types import TableLike
from .._report.wording import NAME_WIDTH, one_line
from .shares import Both

_MAX_LEVELS = 100  # of a category, the most frequent. The others count as one
_MAX_SPARSE_COLUMNS = 500  # or words: those that the most rows have


class ColumnPair(NamedTuple):
    """One column of both tables. Missing cells are NaN."""

    name: str
    position: int | None  # in the reference, where it can be replaced to see if the model reads it
    kind: Kind
    values: Both[NDArray]
    levels: tuple[str, ...] = ()  # of a category, whose values are positions among these


def pair_columns(tables: Both[TableLike]) -> list[ColumnPair]:
    """The columns that both tables have. Free text is read as one column per common word."""
    first = tables.then
    if sparse.issparse(first) or sparse.issparse(tables.now):
        return [*_sparse_columns(Both(*map(sparse.csc_array, tables)))]
    if column_names(first) is None:
        tables = Both(*(_as_cells(each) for each in tables))
        if tables.then.ndim != 2 or tables.then.shape[1:] != tables.now.shape[1:]:
            return []
    names, new_names = map(column_names, tables)
    partners = dict(enumerate(range(tables.then.shape[1])))
    if names and new_names and names != new_names:
        partners = {at: new_names.index(n) for at, n in enumerate(names) if n in new_names}
    both = zip(
        read_columns(tables.then, None, partners), read_columns(tables.now, None, partners.values())
    )
    return [pair for at, (then, now) in zip(partners, both) for pair in _pair(at, then, now)]


def _as_cells(X: TableLike) -> TableLike:
    """Documents as one column, and series or images with a column for each of their values."""
    if column_names(X) is not None:
        return X
    if not hasattr(X, "__array__") and (len({np.shape(row) for row in X}) > 1):
        return np.empty(0)  # series of unequal lengths have no columns
    cells = np.asarray(X) if hasattr(X, "__array__") else np.array(X, dtype=object)
    return cells.reshape(len(cells), -1)


def _pair(position: int, then: TableColumn, now: TableColumn) -> Iterator[ColumnPair]:
    if "nested" in (then.kind, now.kind):
        return
    if then.kind != now.kind or len(then.levels) > _MAX_LEVELS:  # numbers and dates as text
        parsed = parse_text(then), parse_text(now)
        then, now = parsed if parsed[0].kind == parsed[1].kind else (then, now)
    if not (then.levels or now.levels):
        yield ColumnPair(then.name, position, then.kind, Both(then.values, now.values))
        return
    then, now = as_category(then), as_category(now)
    levels = [*map(str, then.levels), *map(str, now.levels)]
    codes = Both(then.values, recode(now, then.levels))
    pooled = np.concatenate(codes)
    counts = np.bincount(pooled[~np.isnan(pooled)].astype(np.intp), minlength=len(levels))
    used = np.flatnonzero(counts)
    is_varied = len(used) > min(_MAX_LEVELS, counts.sum() / 2)
    if is_varied and np.median([len(levels[at].split()) for at in used]) > 2:  # free text
        yield from _word_columns(then.name, position, levels, codes)
        return
    # Ties go by name: by position they would favour the reference's levels, and seem a change.
    repeated = [at for at in used if counts[at] > 1]
    kept = sorted(repeated, key=lambda at: (-counts[at], levels[at]))[:_MAX_LEVELS]
    new_codes = np.full(len(levels), len(kept), float)
    new_codes[kept] = range(len(kept))
    values = Both(*(by_level(new_codes, each) for each in codes))
    names = [one_line(levels[at], NAME_WIDTH) for at in kept]
    rest = ["rarer values"] if len(used) > len(kept) else []
    yield ColumnPair(then.name, position, "category", values, (*names, *rest))


def _word_columns(
    name: str, position: int, texts: list[str], codes: Both[NDArray]
) -> Iterator[ColumnPair]:
    # A word loses the punctuation at its end. Punctuation alone is a word, so any text has some.
    pattern = r"\S*\w|(?<!\S)\S+"
    counter = CountVectorizer(binary=True, max_features=_MAX_SPARSE_COLUMNS, token_pattern=pattern)
    documents = ["" if np.isnan(code) else texts[int(code)] for code in np.concatenate(codes)]
    has_word = sparse.csc_array(counter.fit_transform(documents), dtype=float)
    for column, word in enumerate(counter.get_feature_names_out()):
        values = np.split(has_word[:, [column]].toarray()[:, 0], [len(codes.then)])
        levels = f"without {word!r}", f"with {word!r}"
        yield ColumnPair(name, position, "flag", Both(*values), levels)


def _sparse_columns(matrices: Both[sparse.csc_array]) -> Iterator[ColumnPair]:
    filled = sum(np.diff(matrix.indptr) for matrix in matrices)
    for at in np.sort(np.argsort(-filled, kind="stable")[:_MAX_SPARSE_COLUMNS]):
        values = Both(*(matrix[:, [at]].toarray()[:, 0].astype(float) for matrix in matrices))
        yield ColumnPair(f"x{at}", None, "quantity", values)
