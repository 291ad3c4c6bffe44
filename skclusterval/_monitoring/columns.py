"""The user's columns, then and now: how to read them alike, and which of them moved."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from .._data.columns import Kind, TableColumn, as_category, parse_text, read_columns, recode
from .._data.matrix import column_names
from .._data.types import TableLike
from .._report.wording import NAME_WIDTH, in_units, one_line, percent, quantity
from .shares import Both, Shares, compare_codes, compare_marks

_CUTS = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])  # quantiles
# Without some slack, whole numbers plus 0.001 would have crossed every cut.
_SLACK = 0.01  # of the column's spread
_MAX_LEVELS = 100  # of a category, the most frequent. The others count as one
_MAX_SPARSE_COLUMNS = 500  # or words: those that the most rows have


class ColumnPair(NamedTuple):
    """One column of both tables. Missing cells are NaN."""

    name: str
    position: int | None  # in the reference, where it can be replaced to see if the model reads it
    kind: Kind
    values: Both[NDArray]
    levels: tuple[str, ...] = ()  # of a category, whose values are positions among these


class Movement(NamedTuple):
    """How a column differs."""

    column: ColumnPair
    is_significant: bool
    effect: float  # the largest that is notable, or else 0
    description: str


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


def find_movement(column: ColumnPair, weights: Both[NDArray], level: float) -> Movement:
    """Test the share of missing cells, and among the others the shares of levels or of ranges."""
    findings: list[tuple[float, str]] = []
    is_known = Both(*(~np.isnan(values) for values in column.values))
    is_significant = False
    if not all(map(np.all, is_known)):
        level /= 2
        missing = compare_marks(Both(*(~known[None] for known in is_known)), weights)
        is_significant = bool(missing.are_significant(level).any())
        findings += _strongest(missing, missing.are_notable(level), ["missing"])
    if all(map(np.any, is_known)):
        values = Both(*map(np.extract, is_known, column.values))
        weights = Both(*map(np.extract, is_known, weights))
        if column.levels:
            codes = Both(*(each.astype(np.intp) for each in values))
            shares = compare_codes(codes, weights, len(column.levels))
            findings += _strongest(shares, shares.are_notable_parts(level), column.levels)
        else:
            shares, found = _compare_quantities(column.kind, values, weights, level)
            findings += found
        is_significant |= bool(shares.are_significant(level).any())
    findings.sort(reverse=True)
    effect = findings[0][0] if findings else 0.0
    return Movement(column, is_significant, effect, "; ".join(words for _, words in findings))


def _compare_quantities(
    kind: Kind, values: Both[NDArray], weights: Both[NDArray], level: float
) -> tuple[Shares, list[tuple[float, str]]]:
    """Whether more of the new rows lie above, or below, some quantile of all the rows."""
    pooled = np.sort(np.concatenate(values))
    cuts = pooled[(_CUTS * len(pooled)).astype(np.intp)]
    cuts, spread = np.unique(cuts[np.isfinite(cuts)])[:, None], _spread(values.then)
    slack = _SLACK * spread
    then = np.concatenate([values.then > cuts, values.then < cuts])
    now = np.concatenate([values.now > cuts + slack, values.now < cuts - slack])
    shares = compare_marks(Both(then, now), weights)
    shares = shares._replace(p_values=np.where(shares.now > shares.then, shares.p_values / 2, 1))
    if not (is_notable := shares.are_notable(level)).any():
        return shares, []

    best = np.where(is_notable, shares.effects, 0).argmax()
    medians = Both(*map(_median, values, weights))
    notable_cuts = np.tile(cuts[:, 0], 2)[is_notable]
    has_crossed = ((min(medians) <= notable_cuts) & (notable_cuts <= max(medians))).any()
    if has_crossed and abs(medians.now - medians.then) > slack:
        words = "median {} -> {}".format(*_spell(np.array(medians), kind, spread))
    else:
        is_above, cut = best < len(cuts), cuts[best % len(cuts)]
        beyond = np.average(values.now > cut if is_above else values.now < cut, weights=weights.now)
        words = f"{'above' if is_above else 'below'} {_spell(cut, kind, spread)[0]}"
        words += f": {percent(shares.then[best])} -> {percent(beyond)}"
    return shares, [(shares.effects[best], words)]


def _spread(values: NDArray) -> float:
    """The range of the middle 90% of the distinct values: neither outliers nor zeros set it."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return float(abs(distinct).sum())
    low, high = np.quantile(distinct, [0.05, 0.95], method="lower")
    return float(high - low or np.ptp(distinct))


def _median(values: NDArray, weights: NDArray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _spell(values: NDArray, kind: Kind, spread: float) -> list[str]:
    """With enough digits to show a change, however far from zero the column lies."""
    size = np.nan_to_num(abs(values).max() / spread) if spread else 1
    digits = int(np.clip(np.log10(size or 1) + 3, 3, 15))
    return [quantity(value, digits) for value in in_units(values, kind)]


def _strongest(
    shares: Shares, is_notable: NDArray, names: Sequence[str]
) -> list[tuple[float, str]]:
    """The notable change that is largest, of those that are gains if there are any."""
    is_gain = is_notable & (shares.now > shares.then)
    best = np.where(is_gain if is_gain.any() else is_notable, shares.effects, 0).argmax()
    words = f"{names[int(best)]}: {percent(shares.then[best])} -> {percent(shares.now[best])}"
    return [(shares.effects[best], words)] if is_notable.any() else []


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
    if then.kind != now.kind or then.kind == "category":  # numbers and dates may come as text
        parsed = parse_text(then), parse_text(now)
        if parsed[0].kind == parsed[1].kind and (
            then.kind != now.kind or len(then.levels) > _MAX_LEVELS
        ):
            then, now = parsed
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
    is_free_text = is_varied and np.median([len(levels[at].split()) for at in used]) > 2
    if is_free_text and (words := [*_word_columns(then.name, position, levels, codes)]):
        yield from words
        return
    # Ties go by name: by position they would favour the reference's levels, and seem a change.
    repeated = [at for at in used if counts[at] > 1]
    kept = sorted(repeated, key=lambda at: (-counts[at], levels[at]))[:_MAX_LEVELS]
    new_codes = np.append(np.full(len(levels), len(kept), float), np.nan)
    new_codes[kept] = range(len(kept))
    values = Both(*(new_codes[np.fmin(each, len(levels)).astype(np.intp)] for each in codes))
    names = [one_line(levels[at], NAME_WIDTH) for at in kept] + ["rarer values"] * (
        len(used) > len(kept)
    )
    yield ColumnPair(then.name, position, "category", values, tuple(names))


def _word_columns(
    name: str, position: int, texts: list[str], codes: Both[NDArray]
) -> Iterator[ColumnPair]:
    counter = CountVectorizer(binary=True, max_features=_MAX_SPARSE_COLUMNS, token_pattern=r"\S*\w")
    documents = np.array([*texts, ""], object)[
        np.fmin(np.concatenate(codes), len(texts)).astype(np.intp)
    ]
    has_word = sparse.csc_array(counter.fit_transform([*documents, "a"]))[:-1]
    for column, word in enumerate(counter.get_feature_names_out()):
        values = np.split(has_word[:, [column]].toarray()[:, 0].astype(float), [len(codes.then)])
        levels = f"without {word!r}", f"with {word!r}"
        yield ColumnPair(name, position, "flag", Both(*values), levels)


def _sparse_columns(matrices: Both[sparse.csc_array]) -> Iterator[ColumnPair]:
    filled = sum(np.diff(matrix.indptr) for matrix in matrices)
    for at in np.sort(np.argsort(-filled, kind="stable")[:_MAX_SPARSE_COLUMNS]):
        values = Both(*(matrix[:, [at]].toarray()[:, 0].astype(float) for matrix in matrices))
        yield ColumnPair(f"x{at}", None, "quantity", values)
