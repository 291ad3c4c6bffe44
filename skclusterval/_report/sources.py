"""The user's own columns: which table describes the clusters, and how the estimator read it."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer

from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.lazy import align_column
from .._data.matrix import column_names, count_rows
from .._data.metrics import Metric
from .._data.order import check_same_order
from .._data.rows import Rows
from .._data.types import ColumnLike, Estimator, RowBlock, TableLike, Weights
from .._data.variables import Role, Source, Table, has_lazy_text, is_documents, is_table
from .._estimators.pipelines import steps_of
from .._estimators.trace import Trace
from .._geometry.column_summaries import Contrast, contrast_columns, group_medians
from .._indices.measure import Sampling
from .._partition.batch import Needs
from .._partition.sampling import sample_each
from .._tables import TableEncoder, column_roles
from .wording import split_words

Outcomes = TableLike | ColumnLike | Mapping[str, ColumnLike]

MEASURED = ("quantity", "date", "duration")  # the other kinds of variable are shares
_MAX_CELLS = 10_000_000  # reading and sorting these takes a second or two
_MIN_ROWS = 20_000  # however wide they are


class Medians(NamedTuple):
    values: NDArray  # a line per cluster, one for any noise, and one for all rows
    spreads: NDArray  # standard deviations that a long tail does not inflate
    are_used: NDArray  # False for flags, or if all cluster medians are 0: means say more there


@dataclass(frozen=True, eq=False)
class ClusteredTables:
    """A user's columns beside the clusters: all their rows, or a sample if they are many."""

    tables: list[Table]
    labeling: Labeling  # of the tables' rows
    weights: NDArray
    sample_size: int | None

    @classmethod
    def of(
        cls, source: Source, labeling: Labeling, weights: Weights, sampling: Sampling | None
    ) -> ClusteredTables:
        words = CountVectorizer(stop_words="english", tokenizer=split_words).build_analyzer()
        source = replace(source, split_words=source.split_words or words).checked()
        X, n_rows = source.X, count_rows(source.X)
        if n_rows != len(labeling.codes):
            raise ValueError(
                f"Inconsistent lengths: X has {len(labeling.codes)} rows, but {source.argument} "
                f"has {n_rows}."
            )
        codes, weights = (c if c is None else align_column(c, X) for c in (labeling.codes, weights))
        size = max(_MAX_CELLS // source.cells_per_row, _MIN_ROWS, sampling.size if sampling else 0)
        if source.can_read_all(size if sampling else np.inf):
            weights = np.ones(n_rows) if weights is None else weights
            return cls(source.read(), replace(labeling, codes=codes), weights, None)

        # Noise is sampled as one more cluster, for it is part of the whole table.
        rows = source.rows_to_sample
        (groups,) = check_labelings([codes], rows.matrix, weights, "cluster")
        seed = sampling.seed if sampling else 0
        (sample,) = sample_each(Dataset(rows, weights), [groups], Needs.CENTROIDS, size, seed)
        n_sampled = len(sample.positions)
        return cls(
            source.read_sample(sample.batch.rows),
            replace(labeling, codes=sample.batch.labelings[0].codes),
            sample.batch.row_weights,
            n_sampled if n_sampled < groups.counts.sum() else None,
        )

    @property
    def groups(self) -> tuple[NDArray, NDArray, int]:
        """The codes, weights and number of the clusters and any noise."""
        labeling = self.labeling
        return labeling.codes, self.weights, labeling.n_clusters + bool(labeling.noise_size)

    @cached_property
    def medians(self) -> Medians:
        """Of the first table, which is the only one that may be dense."""
        matrix, variables = self.tables[0]
        values, spreads = group_medians(matrix, *self.groups)
        is_measured = np.array([variable.kind in MEASURED for variable in variables])
        own = values[: self.labeling.n_clusters]
        return Medians(values, spreads, is_measured & np.nan_to_num(own).any(axis=0))

    def contrasts(self, matrix: RowBlock) -> Iterator[Contrast]:
        """Cluster by cluster, its means beside those of the other clusters."""
        return contrast_columns(Rows.of(matrix), self.labeling, self.weights)


def source_of_data(data: Dataset) -> Source | None:
    X = data.table
    if data.metric.is_precomputed or not (is_table(X) or is_documents(X)):
        return None
    return Source(X, names=column_names(X), roles=_metric_roles(data.metric))


def source_of_trace(fitted: Trace, data: Dataset) -> Source | None:
    """The first table on the way to the clusterer, or the documents that it starts from."""
    for stage, X in enumerate(fitted.stages[:-1]):
        following = fitted.transformers[stage].estimator
        if is_documents(X):
            return Source(X, split_words=_analyzer_of(following))
        if is_table(X) and not has_lazy_text(X):
            names = fitted.names_at(stage)
            return Source(X, names=names, roles=roles_from(fitted, stage, names))
    source = source_of_data(data)
    return source and replace(source, names=fitted.names_at(fitted.scored_stage))


def read_features(features: TableLike, X: TableLike, x_name: str = "X") -> Source | None:
    """Read `features`. X, or whatever carries the index, is only used to check the row order."""
    check_same_order(X, features, "features", x_name)
    return None if features is None else Source.of(features, "features")


def read_outcomes(outcomes: Outcomes, X: TableLike, x_name: str = "X") -> list[Source]:
    """A table, one column, or a dict of columns."""
    if outcomes is None:
        return []
    if isinstance(outcomes, str) or (
        isinstance(outcomes, list) and outcomes and outcomes[0] in (column_names(X) or ())
    ):
        raise TypeError(
            f"outcomes takes columns, not their names. Pass outcomes=frame[{outcomes!r}]."
        )
    if isinstance(outcomes, Mapping):
        named = {str(name): column for name, column in outcomes.items()}
    elif is_table(outcomes):
        check_same_order(X, outcomes, "outcomes", x_name)
        names = column_names(outcomes) or [f"outcome {i}" for i in range(np.shape(outcomes)[1])]
        return [Source(outcomes, "outcomes", names)]
    else:
        name = outcomes.name if hasattr(outcomes, "to_frame") else None
        named = {str(name or "outcome"): outcomes}
    for column in named.values():
        check_same_order(X, column, "outcomes", x_name)
    return [Source.of_column(column, "outcomes", name) for name, column in named.items()]


def dropped_columns(step: Estimator) -> Iterator[tuple[str, str]]:
    """The columns that the TableEncoders in a fitted step dropped, each with the reason."""
    for _, part in steps_of(step, thaw=True):
        if isinstance(part, TableEncoder):
            columns = part.columns_.items()
            yield from ((name, c["reason"]) for name, c in columns if c["kind"] == "dropped")
        for _, inner, *_ in getattr(part, "transformers_", getattr(part, "transformer_list", ())):
            yield from dropped_columns(inner) if hasattr(inner, "n_features_in_") else ()


def _analyzer_of(step: Estimator) -> Callable[[str], list[str]] | None:
    """How a vectorizer splits documents, but with whole words where its default cuts them up."""
    if not hasattr(step, "build_analyzer"):
        return None
    if step.tokenizer is None and step.token_pattern == CountVectorizer().token_pattern:
        step = copy(step)
        step.tokenizer = split_words
    return step.build_analyzer()


def _metric_roles(metric: Metric) -> dict[int, Role]:
    scales = metric.params["columns"] if metric.reads_codes else []
    return {
        position: (scale.get("reading") or "category") if scale["weight"] else "dropped"
        for position, scale in enumerate(scales)
        if scale.get("reading") or scale["kind"] == "category" or not scale["weight"]
    }


def roles_from(fitted: Trace, stage: int, names: list[str] | None) -> dict[int, Role]:
    """Each column's role in the next step, or in a later one if the column keeps its name."""
    roles = _step_roles(fitted.transformers[stage].estimator)
    position_of = {name: position for position, name in enumerate(names or ())}
    for (_, step), X in zip(fitted.transformers[stage + 1 :], fitted.stages[stage + 1 :]):
        if own_names := column_names(X):
            for position, role in _step_roles(step).items():
                if own_names[position] in position_of:
                    roles.setdefault(position_of[own_names[position]], role)
    return roles


def _step_roles(step: Estimator) -> dict[int, Role]:
    if isinstance(step, TableEncoder):
        return column_roles(step)
    if isinstance(step, ColumnTransformer):
        return _column_transformer_roles(step)
    if hasattr(step, "categories_"):
        return dict.fromkeys(range(len(step.categories_)), "category")
    return {}


def _column_transformer_roles(step: ColumnTransformer) -> dict[int, Role]:
    everything = np.arange(step.n_features_in_)
    names = getattr(step, "feature_names_in_", ())
    position_of = {name: position for position, name in enumerate(names)}

    def locate(key: ColumnLike) -> list[int]:
        if isinstance(key, slice):
            stop = position_of[key.stop] + 1 if isinstance(key.stop, str) else key.stop
            key = everything[position_of.get(key.start, key.start) : stop : key.step]
        keys = [position_of.get(each, each) for each in np.atleast_1d(np.asarray(key)).tolist()]
        return everything[keys].tolist()

    unnamed, used, roles = set(everything.tolist()), set[int](), dict[int, Role]()
    for name, transformer, key in step.transformers_:
        positions = sorted(unnamed) if name == "remainder" else locate(key)
        unnamed -= set(positions)
        if transformer == "drop" or not positions:
            continue
        own: dict[int, Role] = {}
        for _, part in steps_of(transformer, thaw=True):
            if getattr(part, "n_features_in_", None) == len(positions):
                own = _step_roles(part) | own
        roles |= {positions[at]: role for at, role in own.items() if role != "dropped"}
        used |= {position for at, position in enumerate(positions) if own.get(at) != "dropped"}
    return roles | dict.fromkeys(set(everything.tolist()) - used, "dropped")
