"""The record of one candidate, from its fit to its row in `results_`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._data.dataset import Dataset
from .._data.types import Column, Estimator
from .._pool import Pool


@dataclass(eq=False)
class Candidate:
    """One clustering of the rows: its labels and its estimator, or the reason why it has none."""

    params: dict[str, Any]
    algorithm: str
    k: int | None = None  # the number of clusters asked for, if one was
    labels: Column = None
    build: Callable[..., Estimator] | None = field(default=None, repr=False)  # makes `estimator`
    fit_time: float = 0.0
    error: str | None = None
    # `strays.review` returns a copy with the fields below filled in. Nothing changes them later.
    found: Any = field(default=None, repr=False)  # its labels as a `Labeling`
    labeling: Any = field(default=None, repr=False)  # the same without far rows and strays
    is_far_cluster: Any = field(default=None, repr=False)  # per cluster: are all its rows far?
    stray_fraction: float = 0.0

    @cached_property
    def estimator(self) -> Estimator:
        """The fitted estimator. Most candidates never need theirs, so it is built on first use."""
        assert self.build is not None, self.error
        return self.build()


# A sweep takes data, a seed and a pool, and fits one candidate per setting. It must be picklable,
# so that a pool's workers can run it on resamples.
Sweep = Callable[[Dataset, int, Pool], list[Candidate]]


def describe_error(error: Exception) -> str:
    """The text of `Candidate.error` for an exception."""
    return f"{type(error).__name__}: {error}"
