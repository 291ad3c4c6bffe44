"""What a search hands to its criteria, and what they give back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._clusterers.candidate import Candidate, describe_error
from .._clusterers.refit import Refit
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.matrix import keep_rows
from .._data.rows import Rows
from .._data.types import Column, ColumnLike, TableLike, Weights
from .._indices.measure import worsen
from .._pool import Pool
from .._saving import Saved
from .curves import NO_KNEE, knee
from .strays import is_left_out


@dataclass(frozen=True, eq=False)
class Trial:
    """The candidates that may win, and the rows that they are scored on."""

    data: Dataset  # in which far rows have no weight
    candidates: Sequence[Candidate]
    noise: str
    seed: int
    X: TableLike = None  # as the candidates' estimators take it
    y: ColumnLike = None
    fit_weights: Weights = None
    pool: Pool = field(default_factory=Pool)
    refit: Refit | None = None

    @property
    def labelings(self) -> list[Labeling]:
        """Each candidate's clusters, without far rows and strays."""
        return [candidate.labeling for candidate in self.candidates]

    @property
    def k(self) -> list[int]:
        """The number of those clusters."""
        return [labeling.n_clusters for labeling in self.labelings]


@dataclass(frozen=True, eq=False)
class Measurement:
    """A criterion's findings. Every array has one entry per candidate, along its first axis.

    In `results_`, each piece of evidence stands under ``<name>_<key>``.
    """

    scores: NDArray  # NaN where there is none
    problems: Mapping[int, str] = field(default_factory=dict)  # by position: why a score is NaN
    evidence: Mapping[str, NDArray] = field(default_factory=dict)  # "se" is the standard error
    details: Any = None  # an array that `pick` needs, and `results_` does not show

    def take(self, positions: NDArray) -> Measurement:
        evidence = {name: column[positions] for name, column in self.evidence.items()}
        details = None if self.details is None else self.details[positions]
        return Measurement(self.scores[positions], {}, evidence, details)


class Criterion(Saved, BaseEstimator):
    """The base class for your own way to score a search's candidates and choose among them.

    Implement `score`. Override `choose` too, unless the best score should win. Options are
    arguments of ``__init__``, as for an estimator. Pass an instance as a search's ``scoring``.

    Attributes
    ----------
    name : str
        The scores' column in ``results_``.
    greater_is_better : bool
        The scores' direction. It is True unless you set it.

    Examples
    --------
    >>> import numpy as np
    >>> from skclusterval import ClusterCountSearch
    >>> class SmallestShare(Criterion):
    ...     name = "smallest_share"
    ...
    ...     def score(self, X, labels):
    ...         return np.unique(labels, return_counts=True)[1].min() / len(labels)
    >>> X = np.repeat([0.0, 10.0], 50)[:, None] + np.linspace(0, 1, 100)[:, None]
    >>> ClusterCountSearch(scoring=SmallestShare()).fit(X).best_k_
    2
    """

    name: str = "score"
    greater_is_better = True
    reads_rows: ClassVar[bool] = True  # it needs X as numbers or distances
    refits: ClassVar[bool] = False
    warns_of_doubt: ClassVar[bool] = True  # if False, a doubt appears only in the report

    def score(self, X: TableLike, labels: Column, **weights: Weights) -> float:
        """One candidate's score. If this raises, the candidate cannot win.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The rows as the clusterer saw them, without far rows and strays. The search then
            worsens the score by the strays' share.
        labels : ndarray of shape (n_samples,)
            Their labels. Noise is negative.
        **weights
            ``sample_weight``, if the search has weights.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method score(X, labels).")

    def choose(self, k: NDArray, scores: NDArray) -> int:
        """Return the winner's position. By default the best score wins, ties going to the lower k.

        Parameters
        ----------
        k : ndarray
            The number of clusters of each candidate that has a score, in increasing order.
        scores : ndarray
            Their scores.
        """
        return best_position(scores, self.greater_is_better)

    # The rest is what a search calls, and what our own criteria override. It is not public.

    @property
    def scores_alone(self) -> bool:
        """Whether a score means something without other fits beside it."""
        return type(self).measure is Criterion.measure

    def check(self, rows: Rows) -> None:
        """Raise for invalid options or unsuitable rows. It is called before anything is fitted."""

    def measure(self, trial: Trial) -> Measurement:
        scores, problems = np.full(len(trial.candidates), np.nan), {}
        for position, candidate in enumerate(trial.candidates):
            try:
                scores[position] = self.score_candidate(candidate, trial)
            except Exception as error:
                problems[position] = describe_error(error)
        return Measurement(scores, problems)

    def score_candidate(self, candidate: Candidate, trial: Trial) -> float:
        data, columns = trial.data, [candidate.labels, trial.y]
        if not (candidate.stray_fraction or candidate.is_far_cluster.any()):
            return self.score_rows(trial, data.table, candidate.labels, trial.y, data.weights)
        is_kept, is_square = ~is_left_out(candidate), data.metric.is_precomputed
        value = self.score_rows(
            trial, *keep_rows(is_kept, data.table, columns, data.weights, is_square)
        )
        return worsen(value, 1 - candidate.stray_fraction, self.greater_is_better)

    def score_rows(
        self, trial: Trial, X: TableLike, labels: Column, y: ColumnLike, weights: Weights
    ) -> float:
        return self.score(X, labels, **({} if weights is None else {"sample_weight": weights}))

    def pick(self, k: NDArray, measurement: Measurement) -> int:
        """Like `choose`, but given the whole measurement and not only the scores."""
        return self.choose(k, measurement.scores)

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        """Why the choice should not be trusted, in a sentence or two, if it should not."""
        return None

    def find_knee(self, k: NDArray, measurement: Measurement) -> tuple[int, str | None]:
        """The position for ``select="knee"``, and a doubt if the curve shows no knee."""
        position = knee(k, measurement.scores, self.greater_is_better)
        best = best_position(measurement.scores, self.greater_is_better)
        return position, NO_KNEE if k[position] == k[0] < k[best] else None


def best_position(scores: NDArray, greater_is_better: bool) -> int:
    """The first position with the best score, ignoring differences due to rounding."""
    best = scores.max() if greater_is_better else scores.min()
    return int(np.isclose(scores, best, rtol=1e-12, atol=0).argmax())
