"""What a search hands to its criteria: the fitted candidates, and the means to fit them again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._clusterers.candidate import Candidate as Fit
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.rows import Rows
from .._pool import Pool
from .._threads import quiet


class Sweep(Protocol):
    """A picklable recipe for all candidates of a search."""

    def fit(self, X: Any, sample_weight: Any, seed: int, pool: Pool) -> list[Fit]:
        """Fit every candidate. Their number and order do not depend on the data."""


@dataclass(frozen=True)
class Refit:
    """Fits a trial's candidates to other rows. It pickles, so it can run inside a pool's task."""

    sweep: Sweep
    positions: Sequence[int]
    weight_unit: float = 1.0  # what a canonical weight of 1 is in the user's own weights

    def __call__(self, X: Any, sample_weight: Any, seed: int) -> list[Fit]:
        """X is a matrix like `trial.rows.matrix`. A failed fit has an error and no labels."""
        if self.weight_unit != 1:  # DBSCAN, for one, compares weights with min_samples
            counts = np.ones(X.shape[0]) if sample_weight is None else sample_weight
            sample_weight = self.weight_unit * counts
        with quiet():  # they are not about the user's data
            fits = self.sweep.fit(X, sample_weight, seed, Pool(1))
        return [fits[position] for position in self.positions]


@dataclass(frozen=True, eq=False)
class Trial:
    """The candidates that may still win, and the rows that they are judged on."""

    data: Dataset
    noise: str
    fits: Sequence[Fit]
    labelings: Sequence[Labeling]
    seed: int
    pool: Pool
    refit: Refit
    seen: Any  # what the clusterers saw, as they saw it: a data frame stays one
    X: Any = None  # what the search was given
    y: Any = None
    complete: Callable[[Fit], Any] | None = None  # a candidate's estimator, with preprocessing

    @property
    def rows(self) -> Rows:
        return self.data.rows

    @property
    def weights(self) -> Any:
        return self.data.weights

    @property
    def k(self) -> list[int]:
        """The number of clusters that each candidate found."""
        return [labeling.n_clusters for labeling in self.labelings]
