"""Fitting some of a Pipeline's transformers, by the Pipeline's own `fit`.

The other transformers are skipped. A stand-in replaces the clusterer and records its input. This
way, caching, samplers and Pipeline subclasses behave as they normally do.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._data.matrix import count_rows, rows_with_weight, take_table
from .._data.types import ColumnLike, Estimator, TableLike
from .clusterer import parts_of, seeded_clone, shielded
from .pipelines import steps_of, with_steps
from .routing import Arguments, fit_arguments, for_rows, only_routing_reaches_weights
from .trace import is_sampler, is_transductive, transform


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """Rows on their way to the clusterer, with the fitted transformers that they have passed."""

    X: TableLike
    y: ColumnLike = None
    transformers: tuple[Estimator, ...] = ()
    sampled: TableLike = None  # the rows to fit on instead of X, if a sampler has chosen any
    learned: Arguments = field(default_factory=dict)  # what a Pipeline subclass's `fit` set on it

    @property
    def to_fit(self) -> TableLike:
        return self.X if self.sampled is None else self.sampled

    def complete(self, template: Estimator, clusterer: Estimator) -> Estimator:
        """The fitted Pipeline that is made of these transformers and a fitted clusterer."""
        pipeline = with_steps(template, iter([*self.transformers, clusterer]))
        pipeline.__dict__.update(self.learned)
        return pipeline


class _StandIn(BaseEstimator):
    def fit(self, X: TableLike, y: ColumnLike = None, **arguments: Any) -> Self:
        self.received_ = X, y
        return self


class _FitOnly(BaseEstimator):
    """Holds a step such as TSNE, which a Pipeline refuses for its lack of `transform`."""

    def __init__(self, step: Estimator) -> None:
        self.step = step

    def fit_transform(self, X: TableLike, y: ColumnLike = None, **arguments: Any) -> TableLike:
        return self.step.fit_transform(X, y, **arguments)

    def transform(self, X: TableLike) -> TableLike:
        return transform(self.step, X)


def preprocess(
    pipeline: Estimator, stop: int, before: Preprocessed, params: Arguments, seed: int | None
) -> Preprocessed:
    """Fit and apply the transformers that `before` has not been through, up to index `stop`."""
    *transformers, _ = (step for _, step in steps_of(pipeline))
    start = len(before.transformers)
    if start == stop:
        return before
    steps = [
        _ready(step, seed) if start <= place < stop else "passthrough"
        for place, step in enumerate(transformers)
    ]
    stand_in = _StandIn()
    part = with_steps(pipeline, iter([*steps, stand_in]))
    X, y = before.to_fit, before.y
    if (present := _present_rows(part, params)) is not None:
        X, y = take_table(X, present), take_table(y, present)
        params = for_rows(params, present, count_rows(before.to_fit))

    needs_routing = "sample_weight" in params and only_routing_reaches_weights(part)
    with config_context(enable_metadata_routing=needs_routing or None):
        part.fit(shielded(X, part), y, **fit_arguments(part, params))
    fitted = [s.step if isinstance(s, _FitOnly) else s for _, s in steps_of(part)[:-1]]
    output, y = stand_in.received_
    is_sampled = before.sampled is not None or any(map(is_sampler, fitted))
    X = output
    if is_sampled or present is not None:
        X = before.X
        for step in fitted:
            X = transform(step, X)
    learned = {name: value for name, value in vars(part).items() if name not in vars(pipeline)}
    y, sampled = (y, output) if is_sampled else (before.y, None)
    return Preprocessed(X, y, (*before.transformers, *fitted), sampled, learned)


def fit_preprocessor(
    preprocessor: Estimator, X: TableLike, y: ColumnLike, params: Arguments, seed: int | None
) -> tuple[Estimator, TableLike]:
    """A fitted clone of a search's preprocessor, and its output. None leaves X as it is."""
    if preprocessor is None:
        return None, X
    steps = [step for _, step in steps_of(preprocessor)]
    if isinstance(preprocessor, (str, type)) or any(is_sampler(step) for step in steps):
        raise TypeError(
            f"preprocessor must be a transformer such as TableEncoder(), not {preprocessor!r}."
        )
    pipeline = Pipeline([("preprocessor", preprocessor), ("search", _StandIn())])
    params = {name: value for name, value in params.items() if "__" not in name}
    prepared = preprocess(pipeline, len(steps), Preprocessed(X, y), params, seed)
    return with_steps(preprocessor, iter(prepared.transformers)), prepared.X


def _ready(template: Estimator, seed: int | None) -> Estimator:
    step = seeded_clone(template, seed)
    return _FitOnly(step) if is_transductive(step) else step


def _present_rows(pipeline: Estimator, params: Arguments) -> NDArray | None:
    """The rows of positive weight, or None if the steps should be fitted on all rows."""
    if (present := rows_with_weight(params.get("sample_weight"))) is None:
        return None
    # An encoder would later refuse a category that only the absent rows have.
    if any(getattr(part, "handle_unknown", None) == "error" for part in parts_of(pipeline)):
        return None
    if any(isinstance(step, _FitOnly) or is_sampler(step) for _, step in steps_of(pipeline)):
        return None
    return present
