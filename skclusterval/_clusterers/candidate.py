"""The record of one candidate, from its fit to its row in `results_`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.types import Column, Estimator
from .._pool import Pool


@dataclass(eq=False)
class Candidate:
    """One clustering of the rows: its labels and its estimator, or the reason why it has none."""

    params: dict[str, Any]
    algorithm: str
    k: int | None = None  # the number of clusters asked for, if one was
    labels: Column = None
    build: Callable[[], Estimator] | None = field(default=None, repr=False)  # makes `estimator`
    fit_time: float = 0.0
    error: str | None = None
    # The search fills in the rest.
    found: Labeling = field(init=False, repr=False)  # its labels as codes
    labeling: Labeling = field(init=False, repr=False)  # the same without strays: what is judged
    stray_fraction: float = field(default=0.0, init=False)
    scores: dict[str, Any] = field(default_factory=dict, init=False)  # by column of `results_`

    @cached_property
    def estimator(self) -> Estimator:
        """The fitted estimator. Most candidates never need theirs, so it is built on first use."""
        assert self.build is not None, self.error
        return self.build()


# Fits all candidates to some data, with a seed. It pickles, so that a pool's workers can run it on
# resamples, and it gives the same candidates in the same order whatever the data.
Sweep = Callable[[Dataset, int, Pool], list[Candidate]]


def describe_error(error: Exception) -> str:
    """The text of `Candidate.error` for an exception."""
    return f"{type(error).__name__}: {error}"
