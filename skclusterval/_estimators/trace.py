"""Follow X through fitted Pipelines and searches to the clusterer. Nothing is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .._data.content_hash import is_in_other_units, matches
from .._data.matrix import column_names, count_rows
from .._data.metrics import Metric
from .._data.order import has_fixed_order
from .._data.types import Estimator, TableLike
from .clusterer import clusterer_metric, require_fitted, shielded
from .pipelines import Step, count_steps_through, steps_of
from .record import SearchRecord, is_search


@dataclass(frozen=True, eq=False)
class Trace:
    """X at each stage of a fitted estimator, from its input to its clusterer."""

    transformers: list[Step]
    stages: list[TableLike]  # X, and then the output of each transformer
    clusterer: Estimator
    scored_stage: int
    search: SearchRecord | None  # of the outermost search of ours, if there is one
    search_stage: int  # that search's input, after its preprocessor

    @property
    def scored(self) -> TableLike:
        """The rows on which distances are measured."""
        return self.stages[self.scored_stage]

    @property
    def metric(self) -> Metric:
        return (self.search and self.search.metric) or clusterer_metric(self.clusterer)

    @property
    def noise(self) -> str:
        return self.search.noise if self.search else "penalize"

    @cached_property
    def is_searched(self) -> bool:
        """Whether X holds the very rows that the search was fitted on."""
        stage = self.search_stage
        return bool(
            self.search and matches(self.search.content_hash, self.stages[stage], stage > 0)
        )

    @cached_property
    def has_strays(self) -> bool:
        """Whether the search has `strays` that are positions in X. New rows are never strays."""
        return bool(self.search and len(self.search.strays)) and self.has_candidate_labels

    @cached_property
    def has_candidate_labels(self) -> bool:
        """Whether the search's labels and positions pair with the rows of X."""
        return self.is_searched and has_fixed_order(self.stages[0])

    def reject_unprepared_rows(self) -> None:
        """Raise if a search that ends a Pipeline is given the Pipeline's raw input."""
        if not self.search or self.search_stage or self.is_searched:
            return
        X = self.stages[0]
        has_new_names = _has_text_names(X) and not self.search.has_column_names
        if has_new_names or is_in_other_units(self.search.content_hash, X):
            finding = "has column names, unlike" if has_new_names else "is in other units than"
            raise ValueError(
                f"X {finding} the rows that the search was fitted on. If the search ends a "
                "Pipeline, pass pipeline[:-1].transform(X), or fit it with preprocessor= instead, "
                "so that it takes the raw table. If X is prepared as those rows were, give it and "
                "search.predict(X) to cluster_report or from_labels."
            )

    def names_at(self, stage: int) -> list[str] | None:
        """The column names after `stage` transformers, or None if they do not keep track."""
        steps = [step for _, step in self.transformers[:stage]]
        return column_names(self.stages[stage]) or names_after(steps, self.stages[0])


def trace(estimator: Estimator, X: TableLike, score_on: str | None = None) -> Trace:
    """`score_on` names the step to score on. By default that is the search's, or else the last."""
    transformers, stages = list[Step](), [X]
    search, search_stage, path = None, 0, ""
    while True:
        *steps, (path, clusterer) = steps_of(estimator, path, thaw=True)
        require_fitted(clusterer)
        if getattr(clusterer, "preprocessor_", None) is not None and is_search(clusterer):
            steps += steps_of(clusterer.preprocessor_, f"{path}preprocessor__", thaw=True)
        for step in steps:
            transformers.append(step)
            stages.append(transform(step.estimator, stages[-1]))
        if search is None and is_search(clusterer):
            search, search_stage, search_path = clusterer.record_, len(transformers), path
        if not hasattr(clusterer, "best_estimator_"):
            break
        estimator = clusterer.best_estimator_

    if score_on is not None:
        scored_stage = count_steps_through(transformers, score_on)
    elif search is None:
        scored_stage = len(transformers)
    else:
        own = [Step(p.removeprefix(search_path), step) for p, step in transformers[search_stage:]]
        scored_stage = search_stage + count_steps_through(own, search.scored_on)
    return Trace(transformers, stages, clusterer, scored_stage, search, search_stage)


def transform(step: Estimator, X: TableLike) -> TableLike:
    """A fitted step's output. A step without `transform`, such as TSNE, gives its `embedding_`."""
    if is_sampler(step):
        return X
    if hasattr(step, "transform"):
        return step.transform(shielded(X, step))
    if not hasattr(step, "embedding_") or len(step.embedding_) != count_rows(X):
        raise other_rows(step, "X does not hold")
    return step.embedding_


def names_after(transformers: Sequence[Estimator], X: TableLike) -> list[str] | None:
    """The names of the columns that fitted transformers make of X, if these keep track of them."""
    names = column_names(X)
    for step in (each for each in transformers if not is_sampler(each)):
        try:
            names = [*map(str, step.get_feature_names_out(names))]
        except AttributeError, TypeError, ValueError:
            names = None
    return names


def _has_text_names(X: TableLike) -> bool:
    """pandas numbers the columns of a frame that has no names."""
    return not all(name.isdigit() for name in column_names(X) or ())


def is_sampler(step: Estimator) -> bool:
    """Whether it is one of imbalanced-learn's steps, which act only while fitting."""
    return hasattr(step, "fit_resample")


def is_transductive(step: Estimator) -> bool:
    """Whether its output exists only for the rows of its fit."""
    return not (hasattr(step, "transform") or is_sampler(step))


def other_rows(step: Estimator, finding: str) -> ValueError:
    name = type(step).__name__
    return ValueError(
        f"{finding} the rows that {name} was fitted on, and {name} cannot take others. Pass "
        "the same rows in the same order, or give X and its labels to from_labels or to "
        "cluster_report."
    )
