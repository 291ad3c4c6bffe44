"""Drift in the user's columns: whether each has moved, how, and whether the model reads it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from .._data.columns import (
    Kind,
    TableColumn,
    as_category,
    by_level,
    read_columns,
    recode,
)
from .._data.excerpts import are_equal, readable_columns, with_columns
from .._data.matrix import column_names, take_table
from .._data.reading import interpret_pair
from .._data.rows import Rows
from .._data.types import TableLike
from .._data.variables import Role
from .._estimators.trace import Trace, transform
from .._report.sources import roles_from
from .._report.wording import NAME_WIDTH, in_units, one_line, percent, quantities, split_words
from .samples import Both, Sample, Shares, compare_codes, compare_marks

_MAX_LEVELS = 100  # of a category, the most frequent. The others count as one
_MAX_SPARSE_COLUMNS = 500  # or words: those that the most rows have
_CUTS = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])  # quantiles
# Without some slack, whole numbers plus 0.001 would have crossed every cut.
_SLACK = 0.01  # of the column's spread
# In spreads beyond the outer cuts. Past the first, rows are rare; past the second, they are wild.
_FENCES = np.array([2, 100])
_NEARLY_DISJOINT = 1.5  # Cohen's h, as from none of the rows to half of them
_PROBED_ROWS = 1_000
_MAX_PROBES = 50  # each is a pass through the Pipeline. More columns are tried all at once

Finding = tuple[float, str]  # a notable effect, and a few words on it


class ColumnPair(NamedTuple):
    """One column of both tables. Missing cells are NaN."""

    name: str
    position: int  # in the reference
    kind: Kind
    values: Both[NDArray]
    levels: tuple[str, ...] = ()  # of a category, whose values are positions among these


def pair_columns(tables: Both[TableLike], fitted: Trace) -> list[ColumnPair]:
    """The columns that both tables have. Free text is read as one column per common word."""
    dense, positions = readable_columns([*tables], _MAX_SPARSE_COLUMNS)
    if positions is not None:
        pairs = zip(positions, dense[0].T.astype(float), dense[1].T.astype(float))
        return [ColumnPair(f"x{at}", at, "quantity", Both(then, now)) for at, then, now in pairs]
    if column_names(tables.then) is None:
        tables = Both(*(_as_cells(each) for each in tables))
        if tables.then.ndim != 2 or tables.then.shape[1:] != tables.now.shape[1:]:
            return []
    names, new_names = map(column_names, tables)
    partners = dict(enumerate(range(tables.then.shape[1])))
    if names and new_names and names != new_names:
        partners = {at: new_names.index(n) for at, n in enumerate(names) if n in new_names}
    roles = roles_from(fitted, 0, names) if fitted.transformers else {}
    both = zip(
        read_columns(tables.then, None, partners), read_columns(tables.now, None, partners.values())
    )
    return [
        pair
        for at, (then, now) in zip(partners, both)
        for pair in _pair(at, then, now, roles.get(at))
    ]


def _as_cells(X: TableLike) -> TableLike:
    """Documents as one column, and series or images with a column for each of their values."""
    if column_names(X) is not None:
        return X
    if not hasattr(X, "__array__") and (len({np.shape(row) for row in X}) > 1):
        return np.empty(0)  # series of unequal lengths have no columns
    cells = np.asarray(X) if hasattr(X, "__array__") else np.array(X, dtype=object)
    return cells.reshape(len(cells), -1)


def _pair(
    position: int, then: TableColumn, now: TableColumn, role: Role | None
) -> Iterator[ColumnPair]:
    if "nested" in (then.kind, now.kind):
        return
    if (
        isinstance(role, dict) or then.levels or then.kind != now.kind
    ):  # numbers and dates may come as text
        then, now = interpret_pair(then, now, role)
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
    # Break ties by name. Position would favour the reference's levels and look like drift.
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
    # Punctuation alone is a word, so that any text has some.
    counter = CountVectorizer(
        binary=True,
        max_features=_MAX_SPARSE_COLUMNS,
        analyzer=lambda text: split_words(text.lower()) or text.split(),
    )
    documents = ["" if np.isnan(code) else texts[int(code)] for code in np.concatenate(codes)]
    has_word = counter.fit_transform(documents).tocsc().astype(float)
    for column, word in enumerate(counter.get_feature_names_out()):
        values = np.split(has_word[:, [column]].toarray()[:, 0], [len(codes.then)])
        levels = f"without {word!r}", f"with {word!r}"
        yield ColumnPair(name, position, "flag", Both(*values), levels)


class Movement(NamedTuple):
    """How a column differs."""

    column: ColumnPair
    is_significant: bool
    effect: float  # the largest that is notable, or else 0
    description: str

    @property
    def is_like_time(self) -> bool:
        """Whether it is a date, or has left nearly all its old values behind, as a counter does."""
        return self.column.kind == "date" or self.effect > _NEARLY_DISJOINT


def find_movement(column: ColumnPair, weights: Both[NDArray], level: float) -> Movement:
    """Test the share of missing cells, and among the others the shares of levels or of ranges."""
    findings: list[Finding] = []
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
) -> tuple[Shares, list[Finding]]:
    """Whether more of the new rows lie above, or below, some quantile of all the rows."""
    pooled = np.sort(np.concatenate(values))
    cuts = pooled[(_CUTS * len(pooled)).astype(np.intp)]
    spread = _spread(values.then)
    # A few wild values would be the outer cuts themselves, so the reference sets fences too.
    low, high = np.quantile(values.then, _CUTS[[0, -1]], method="nearest")
    cuts = np.r_[cuts, low - _FENCES * spread, high + _FENCES * spread]
    cuts, slack = np.unique(cuts[np.isfinite(cuts)])[:, None], _SLACK * spread
    then = np.concatenate([values.then > cuts, values.then < cuts])
    now = np.concatenate([values.now > cuts + slack, values.now < cuts - slack])
    shares = compare_marks(Both(then, now), weights)
    p_values = np.where(shares.now > shares.then, shares.p_values / 2, 1)
    # Several extreme values where the reference had none are significant at any sample size.
    reach = _FENCES[-1] * spread or np.inf
    is_wild = np.r_[cuts[:, 0] >= high + reach, cuts[:, 0] <= low - reach]
    p_values[is_wild & ~then.any(axis=1) & (now.sum(axis=1) > 1)] = 0
    shares = shares._replace(p_values=p_values)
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
    return quantities(in_units(values, kind), scale=spread / 10)


def _strongest(shares: Shares, is_notable: NDArray, names: Sequence[str]) -> list[Finding]:
    """The largest notable increase, or else the largest notable decrease."""
    is_gain = is_notable & (shares.now > shares.then)
    best = np.where(is_gain if is_gain.any() else is_notable, shares.effects, 0).argmax()
    words = f"{names[int(best)]}: {percent(shares.then[best])} -> {percent(shares.now[best])}"
    return [(shares.effects[best], words)] if is_notable.any() else []


def find_unread(samples: Both[Sample], positions: set[int]) -> set[int]:
    """The columns among `positions` that do not reach the clusterer, such as a dropped ID."""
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

    def is_unread(group: set[int]) -> bool:
        return are_equal(original, output(with_columns(*tables, group)))

    if is_unread(positions):
        return positions
    return {at for at in positions if 1 < len(positions) <= _MAX_PROBES and is_unread({at})}


def _gower_weights(sample: Sample) -> list[float]:
    metric = sample.trace.metric
    if metric.name != "gower":
        return []
    return [scale["weight"] for scale in Rows.of(sample.table, metric).metric.params["columns"]]


def hold_still(samples: Both[Sample], columns: list[ColumnPair]) -> TableLike:
    """The new rows as if `columns` had not drifted.

    Each cell takes the reference's value at the same quantile. This keeps the column's rank
    correlation with the other columns.
    """
    table, reference = samples.now.table, samples.then.table
    for position, column in {each.position: each for each in columns}.items():
        then, now = (np.argsort(values, kind="stable") for values in column.values)
        partners = then[(now.argsort() * 2 + 1) * len(then) // (2 * len(now))]
        names = column_names(reference), column_names(table)
        at = names[1].index(names[0][position]) if names[0] and names[1] else position
        table = with_columns(table, take_table(reference, partners), {at})
    return table
