"""The steps of a Pipeline, however it is nested. A lone estimator is a Pipeline of one step."""

import copy
from collections.abc import Iterator, Sequence
from pickle import PicklingError
from types import FunctionType
from typing import NamedTuple

import joblib
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._data.options import check_choice
from .._data.types import Estimator


class Step(NamedTuple):
    path: str  # the prefix of its parameters, such as "prepare__pca__"
    estimator: Estimator


def steps_of(estimator: Estimator, path: str = "", thaw: bool = False) -> list[Step]:
    """The flat list of steps, without "passthrough". A frozen Pipeline is one, unless `thaw`."""
    if thaw and isinstance(estimator, FrozenEstimator):
        return steps_of(estimator.estimator, path, thaw)
    if not isinstance(estimator, Pipeline):
        return [] if _is_skipped(estimator) else [Step(path, estimator)]
    nested = (steps_of(step, f"{path}{name}__", thaw) for name, step in estimator.steps)
    return [*steps for steps in nested]


def last_step(estimator: Estimator) -> Estimator:
    return steps_of(estimator, thaw=True)[-1].estimator


def with_steps(template: Estimator, steps: Iterator[Estimator]) -> Estimator:
    """A copy of the Pipeline `template`, with its steps replaced in order by `steps`."""
    if not isinstance(template, Pipeline):
        return template if _is_skipped(template) else next(steps)
    pipeline = copy.copy(template)
    pipeline.steps = [(name, with_steps(step, steps)) for name, step in template.steps]
    return pipeline


def count_steps_through(transformers: Sequence[Step], score_on: str) -> int:
    """The number of transformers up to and including the one that `score_on` names."""
    counts = {"input": 0}
    for count, (path, _) in enumerate(transformers, start=1):
        names = path.split("__")[:-1]
        for end, name in enumerate(names, start=1):
            counts[name] = counts["__".join(names[:end])] = count
    check_choice("score_on step", score_on, counts)
    return counts[score_on]


def name_after_steps(estimator: Estimator, n_steps: int) -> str:
    """The value of `score_on` that names the output of the first `n_steps` steps."""
    return steps_of(estimator)[n_steps - 1].path.removesuffix("__") if n_steps else "input"


def are_alike(first: object, second: object) -> bool:
    """Whether two estimators would do the same when fitted, or two parameters are the same."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, FrozenEstimator) and isinstance(second, FrozenEstimator):
        return first.estimator is second.estimator  # their fits count, not their parameters
    if hasattr(first, "get_params") and hasattr(second, "get_params"):
        is_class = isinstance(first, type)
        return not is_class and are_alike(first.get_params(False), second.get_params(False))
    if isinstance(first, dict) and isinstance(second, dict):
        return are_alike([*first.items()], [*second.items()])
    if isinstance(first, (list, tuple)) and isinstance(second, (list, tuple)):
        return len(first) == len(second) and all(map(are_alike, first, second))
    if isinstance(first, (FunctionType, type, str, int)):
        return first == second
    try:
        return joblib.hash(first) == joblib.hash(second)
    except PicklingError:  # it holds a lambda or a local class, so its parts are compared
        return are_alike(first.__reduce_ex__(2), second.__reduce_ex__(2))


def _is_skipped(step: object) -> bool:
    return step is None or isinstance(step, str)
