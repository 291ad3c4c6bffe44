"""The transformer from a mixed table to numeric columns."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.blocks import spans
from .._data.columns import TableColumn, check_table, parse_text, read_columns, recode
from .._data.options import check_choice
from .._data.types import TableLike
from .._saving import Saved, State
from .categories import encode_category, fit_category, output_suffixes
from .gaps import fill_gaps, fit_mixture, mean_only
from .quantities import encode_quantity, fit_quantity
from .relevance import relevance
from .roles import interpret, reason_to_drop

_MAX_FITTED_ROWS = 100_000
_KINDS = {"flag": "category", "duration": "quantity"}
_READINGS = {"date": "as a time", "ordered": "ranked in its order", "flag": "as 0 or 1"}

# Plain data, for pickles: the kind that a column was read as, and the encoding for that kind.
Recipe = dict[str, Any]


class TableEncoder(Saved, TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories and dates into columns that are fit for distances.

    Each source column counts about equally, whatever its unit or number of categories. Long
    tails are shortened, and rare values do not become outliers. Missing cells and new categories
    are allowed. IDs, constants and free text are dropped.

    Parameters
    ----------
    weights : dict, optional
        By column name, how many times a column counts in squared distances: 2 is like having
        it twice, and 0 drops it. A column named here is never taken for an ID. The columns of
        an array are named x0, x1 and so on.

    Attributes
    ----------
    columns_ : dict
        For each source column's name, a dict of ``kind`` ("quantity", "category", "ordered",
        "date" or "dropped"), ``reason`` (what was done, and why), ``weight`` and ``outputs``
        (the names of the columns made from it). Unless `weights` names a column, its weight is
        1, or as little as 0.5 where it is unrelated to all other columns.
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

    def __init__(self, *, weights: Mapping[str, float] | None = None) -> None:
        self.weights = weights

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
        validate_data(self, X, skip_check_array=True)
        columns = list(read_columns(X, rows=_sample_positions(len(X), _MAX_FITTED_ROWS)))
        weights = _check_weights(self.weights, [column.name for column in columns])
        records: dict[str, dict[str, Any]] = {}
        recipes = {}
        for position, source in enumerate(columns):
            name, is_wanted = source.name, source.name in weights
            column = interpret(source, is_wanted)
            reason = "weight 0" if weights.get(name) == 0 else reason_to_drop(column, is_wanted)
            records[name] = {"kind": "dropped", "reason": reason, "weight": 0.0, "outputs": []}
            if reason is None:
                recipes[position] = recipe = _fit_recipe(column)
                records[name].update(
                    kind=_KINDS.get(column.kind, column.kind),
                    reason=_describe(recipe, source),
                    outputs=[name + suffix for suffix in recipe["suffixes"]],
                )
        if not recipes:
            reasons = [f"{name!r} ({record['reason']})" for name, record in records.items()]
            raise ValueError(
                f"No column of X can tell its {len(X)} sample(s) apart: {', '.join(reasons[:10])}. "
                "To keep numbers that were taken for an ID, name their column in weights."
            )

        width = sum(len(recipe["suffixes"]) for recipe in recipes.values())
        rows = _sample_positions(len(columns[0].values), np.clip(2**21 // width, 2_000, 10_000))
        kept = [columns[at]._replace(values=columns[at].values[rows]) for at in recipes]
        blocks = [*map(_encode, kept, recipes.values())]
        relevances = relevance([column.values for column in kept], blocks)
        widths = [block.shape[1] for block in blocks]
        self._mixture = fit_mixture(np.hstack(blocks), np.repeat(relevances, widths))
        for column, recipe, own in zip(kept, recipes.values(), relevances):
            recipe["weight"] = records[column.name]["weight"] = float(weights.get(column.name, own))
        self.columns_, self._recipes = records, recipes
        return self

    def transform(self, X: TableLike) -> NDArray:
        """Encode a table that has the fitted columns.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features)
            It may have missing cells, and categories that `fit` did not see.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            Finite float64 values. The fitted rows have mean 0.
        """
        check_is_fitted(self, "columns_")
        X = check_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        widths = [len(recipe["suffixes"]) for recipe in self._recipes.values()]
        encoded = np.empty((len(X), sum(widths)))
        columns = read_columns(X, columns=self._recipes)
        for column, recipe, stop in zip(columns, self._recipes.values(), np.cumsum(widths)):
            block = _encode(column, recipe)
            encoded[:, stop - block.shape[1] : stop] = block
        scales = np.repeat([recipe["weight"] ** 0.5 for recipe in self._recipes.values()], widths)
        for rows in spans(len(X), 2**17 // len(scales) + 1):
            fill_gaps(encoded[rows], self._mixture)
            encoded[rows] *= scales
        return encoded

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """The names of the output: a source column's name, and for a category its level too.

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
        names = [
            f"{sources[at]}{end}" for at, own in self._recipes.items() for end in own["suffixes"]
        ]
        return np.array(names, dtype=object)

    def _from_format_2(self, state: State) -> State:
        if "_recipes" in state:
            width = sum(len(recipe["suffixes"]) for recipe in state["_recipes"].values())
            state["_mixture"] = mean_only(width)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _sample_positions(n_rows: int, size: int) -> NDArray:
    """At most `size` rising positions: the same each time, and blind to any period in the rows."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def _check_weights(weights: Mapping[str, float] | None, names: list[str]) -> dict[str, float]:
    if len(set(names)) < len(names):
        raise ValueError("X has several columns of the same name. Rename or drop them.")
    if weights is None:
        return {}
    if not isinstance(weights, Mapping):
        raise TypeError(f"weights must be a dict from column names to numbers, not {weights!r}.")
    for name, weight in weights.items():
        check_choice("column in weights", str(name), names)
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"The weight of {name!r} must be 0 or more, and finite: {weight!r}.")
    return {str(name): weight for name, weight in weights.items()}


def _fit_recipe(column: TableColumn) -> Recipe:
    if column.kind == "category":
        encoding = fit_category(column)
        return {"kind": column.kind, "encoding": encoding, "suffixes": output_suffixes(encoding)}
    recipe = {"kind": column.kind, "encoding": fit_quantity(column.values), "suffixes": [""]}
    return recipe | {"order": column.levels}


def _encode(column: TableColumn, recipe: Recipe) -> NDArray:
    """A column's block. Its dtype may differ from the fitted one, as a small batch's often does."""
    if recipe["kind"] == "category":
        return encode_category(column, recipe["encoding"])
    if recipe["kind"] == "ordered":
        ranks = recode(column, recipe["order"])
        return encode_quantity(
            np.where(ranks < len(recipe["order"]), ranks, np.nan), recipe["encoding"]
        )
    column = parse_text(column)
    is_alike = column.kind == recipe["kind"] or {column.kind, recipe["kind"]} == {
        "flag",
        "quantity",
    }
    if not (is_alike or np.isnan(column.values).all()):
        raise ValueError(
            f"Column {column.name!r} was fitted as a {recipe['kind']}, but now holds "
            f"{column.kind} values. Convert it to the type that it had in fit."
        )
    return encode_quantity(column.values, recipe["encoding"])


def _describe(recipe: Recipe, source: TableColumn) -> str:
    kind, encoding = recipe["kind"], recipe["encoding"]
    if kind == "category":
        origin = "named like a code, so " if source.kind == "quantity" else ""
        return f"{origin}one-hot, with {len(encoding['levels'])} common levels"
    steps = ["read from text"] if source.kind == "category" else []
    steps += [_READINGS[kind]] if kind in _READINGS else []
    steps += ["long tail shortened"] if encoding["bend"] else []
    return ", ".join([*steps, "scaled"])
