"""The transformer from a mixed table to numeric columns."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.blocks import sample_positions, spans
from .._data.columns import TableColumn, check_table, read_columns, require_distinct
from .._data.matrix import column_names, listed
from .._data.options import check_choice
from .._data.reading import warn_of
from .._data.types import TableLike
from .._data.variables import Role
from .._saving import Saved, State
from .gaps import fill_gaps, fit_mixture, mean_only
from .recipes import KINDS, Recipe, encode, fit_column, from_format_2, read_values
from .relevance import relevance

_MAX_FITTED_ROWS = 100_000
_COMPARED_CELLS = 2**21  # the sample that shows how columns are related: 2,000 to 10,000 rows
_BLOCK_CELLS = 2**17
_MAX_ADDED_COLUMNS = 256  # if the encoding adds more columns, the output is float32


class TableEncoder(Saved, TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories and dates into numeric columns for clustering.

    Each source column counts about equally, whatever its unit or number of categories. Long
    tails are shortened, and rare values do not become outliers. Missing cells and new categories
    are allowed, and numbers and dates may be text. IDs and constants are dropped, and so is free
    text, with a warning.

    Parameters
    ----------
    weights : dict, optional
        Maps a column's name to its weight in squared distances. A weight of 2 is like having the
        column twice, and 0 drops it. Numbers in a column named here are never taken for an ID. The
        columns of an array are named x0, x1 and so on.
    kinds : dict, optional
        Maps a column's name to "quantity", "category", "ordered", "date" or "dropped". The cells
        of such a column are taken as they are, so 999 is not read as a missing value. An error is
        raised if a column that is named here or in `weights` cannot be used.

    Attributes
    ----------
    columns_ : dict
        For each source column's name, a dict of ``kind`` ("quantity", "category", "ordered",
        "date" or "dropped"), ``reason`` (what was done, and why), ``weight`` and ``outputs``
        (the names of the columns made from it). The default weight is 1. It falls to 0.5 for a
        column that is unrelated to all others, or to as little as 0.02 for such a category.
    n_features_in_ : int
        The number of source columns.
    feature_names_in_ : ndarray of str
        Their names, if X was a data frame.

    Examples
    --------
    >>> table = [["a1", 20, "web"], ["a2", 35, "shop"], ["a3", None, "web"], ["a4", 900, "shop"]]
    >>> encoder = TableEncoder().fit(table)
    >>> [column["kind"] for column in encoder.columns_.values()]
    ['dropped', 'quantity', 'category']
    >>> encoder.transform(table).shape
    (4, 2)
    """

    def __init__(
        self, *, weights: Mapping[str, float] | None = None, kinds: Mapping[str, str] | None = None
    ) -> None:
        self.weights = weights
        self.kinds = kinds

    def fit(self, X: TableLike, y: None = None) -> Self:
        """Learn each column's kind, shape and scale, from at most 100,000 rows.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features)
            A pandas, polars or pyarrow table, a NumPy array or a list of rows.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        X = check_table(X)
        names = self._learn_names(X)
        weights, kinds = _check_options(self.weights, self.kinds, names)
        positions = sample_positions(len(X), _MAX_FITTED_ROWS)
        fitted = [
            fit_column(column, kinds.get(column.name), weights.get(column.name))
            for column in read_columns(X, positions)
        ]
        records = {name: column.record for name, column in zip(names, fitted)}
        recipes = {at: column.recipe for at, column in enumerate(fitted) if column.recipe}
        if not recipes:
            reasons = [f"{name!r} ({record['reason']})" for name, record in records.items()]
            raise ValueError(
                f"No column of X can tell its {len(X)} sample(s) apart: {', '.join(reasons[:10])}. "
                "To keep numbers that were taken for an ID, name their column in kinds."
            )

        widths = _widths(recipes)
        n_compared = np.clip(_COMPARED_CELLS // sum(widths), 2_000, 10_000)
        rows = sample_positions(len(positions), n_compared)
        values = [fitted[at].values[rows] for at in recipes]
        blocks = [*map(encode, values, recipes.values())]
        relevances = relevance(values, blocks)
        self._mixture = fit_mixture(np.hstack(blocks), np.repeat(relevances, widths))
        outputs = iter(_output_names(names, recipes))
        for (at, recipe), own in zip(recipes.items(), relevances):
            recipe["weight"] = float(weights.get(names[at], own))
            records[names[at]].update(
                weight=recipe["weight"], outputs=[next(outputs) for _ in recipe["suffixes"]]
            )
        self._dtype = "float32" if sum(widths) - len(widths) > _MAX_ADDED_COLUMNS else "float64"
        self.columns_, self._recipes = records, recipes
        warn_of([*column.notes for column in fitted])
        return self

    def transform(self, X: TableLike) -> NDArray:
        """Encode a table that has the fitted columns.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features)
            It may have missing cells, and categories that `fit` did not see. A frame's columns
            are taken by name, and those that the encoder does not use are ignored.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            Finite values, centred on the fitted rows. They are float64, or float32 if categories
            add over 256 columns.
        """
        check_is_fitted(self, "columns_")
        X = check_table(X)
        widths = _widths(self._recipes)
        encoded, notes = np.empty((len(X), sum(widths)), self._dtype), []
        columns = self._used_columns(X)
        for column, recipe, stop in zip(columns, self._recipes.values(), np.cumsum(widths)):
            values, own_notes = read_values(column, recipe)
            notes += own_notes
            width = len(recipe["suffixes"])
            for rows in spans(len(X), _BLOCK_CELLS // width):
                encoded[rows, stop - width : stop] = encode(values[rows], recipe)
        scales = np.repeat([recipe["weight"] ** 0.5 for recipe in self._recipes.values()], widths)
        for rows in spans(len(X), _BLOCK_CELLS // len(scales) + 1):
            fill_gaps(encoded[rows], self._mixture)
            encoded[rows] *= scales
        warn_of(notes)
        return encoded

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Get the output names: the source column's name, followed by the level for a category.

        Parameters
        ----------
        input_features : array of str, optional
            The source columns' names, for an encoder that was fitted on an array.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self, "columns_")
        sources = list(self.columns_)
        if input_features is not None:  # scikit-learn's check that they are the fitted ones
            sources = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(_output_names(sources, self._recipes), dtype=object)

    def _learn_names(self, X: TableLike) -> list[str]:
        """Return the column names. `feature_names_in_` is set only if all of them are strings."""
        names = column_names(X)
        require_distinct(names or ())
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        labels = X.columns if hasattr(X, "set_axis") else names or ()  # pandas allows any labels
        if names and all(isinstance(label, str) for label in labels):
            self.feature_names_in_ = np.array(names, dtype=object)
        return names or [f"x{position}" for position in range(X.shape[1])]

    def _used_columns(self, X: TableLike) -> Iterator[TableColumn]:
        """Read the columns in use: by name if both tables have names, and otherwise by position."""
        fitted, names = list(self.columns_), column_names(X) or []
        used = [fitted[at] for at in self._recipes]
        position_of = {name: position for position, name in enumerate(names)}
        if not (absent := [name for name in used if name not in position_of]):
            require_distinct(filter({*used}.__contains__, names))
            return read_columns(X, columns=[position_of[name] for name in used])
        if names and hasattr(self, "feature_names_in_"):
            raise ValueError(
                f"X is missing columns that were fitted: {listed(absent)}. It has {listed(names)}."
            )
        validate_data(self, X, reset=False, skip_check_array=True)
        return read_columns(X, columns=self._recipes)

    def _from_format_2(self, state: State) -> State:
        state["kinds"] = None
        if "_recipes" in state:
            state["_recipes"] = {at: from_format_2(old) for at, old in state["_recipes"].items()}
            state["_mixture"], state["_dtype"] = (
                mean_only(sum(_widths(state["_recipes"]))),
                "float64",
            )
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _check_options(
    weights: Mapping[str, float] | None, kinds: Mapping[str, str] | None, names: list[str]
) -> tuple[dict[str, float], dict[str, str]]:
    weights, kinds = _by_name("weights", weights, names), _by_name("kinds", kinds, names)
    for name, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"The weight of {name!r} must be 0 or more, and finite: {weight!r}.")
    for name, kind in kinds.items():
        check_choice(f"kind for {name!r}", kind, KINDS)
    return weights, kinds


def _by_name(option: str, given: Mapping[str, Any] | None, names: list[str]) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{option} must be a dict by column name, not {given!r}.")
    for name in given or ():
        check_choice(f"column in {option}", str(name), names)
    return {str(name): value for name, value in (given or {}).items()}


def _widths(recipes: dict[int, Recipe]) -> list[int]:
    return [len(recipe["suffixes"]) for recipe in recipes.values()]


def _output_names(sources: Sequence[str], recipes: dict[int, Recipe]) -> list[str]:
    """Distinct output names. If a column "a_b" exists, level "b" of column "a" becomes "a_b_"."""
    taken = {sources[at] for at, recipe in recipes.items() if recipe["suffixes"] == [""]}
    names = []
    for at, recipe in recipes.items():
        for suffix in recipe["suffixes"]:
            name = f"{sources[at]}{suffix}"
            while suffix and name in taken:
                name += "_"
            taken.add(name)
            names.append(name)
    return names


def column_roles(encoder: TableEncoder) -> dict[int, Role]:
    """How a fitted encoder reads each source column, by position, so reports can do the same."""
    roles: dict[int, Role] = dict.fromkeys(range(len(encoder.columns_)), "dropped")
    return roles | {at: recipe["reading"] or "category" for at, recipe in encoder._recipes.items()}
