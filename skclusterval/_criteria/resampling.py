"""Fitting candidates again and again on resampled or simulated rows, and comparing the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import Candidate
from .._clusterers.refit import OwnRefit, Refit, Resample
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.matrix import rows_with_weight
from .._data.options import draw_seed
from .._geometry.cross_table import cluster_overlaps
from .._indices.measure import Score
from .._partition.batch import Needs
from .._partition.sampling import sample_each
from .._threads import quiet
from .base import Measurement, Trial

# More rows in a refit would hardly change a criterion's answer, and only take longer.
_ENOUGH_ROWS, _ROWS_PER_CLUSTER = 10_000, 250


@dataclass(frozen=True)
class Repeat:
    """One round's random generator and its way to refit. It is sent to the pool's workers."""

    refit: Refit
    noise: str
    rng: np.random.Generator

    def cluster(self, resample: Resample) -> list[Candidate]:
        """Each candidate fitted to these rows, with its `labeling` unless it failed."""
        candidates = self.refit.fit(resample, draw_seed(self.rng))
        fitted = [candidate.labels for candidate in candidates if not candidate.error]
        labelings = iter(resample.data.encode(fitted, self.noise))
        return [c if c.error else replace(c, labeling=next(labelings)) for c in candidates]


class Repeated(NamedTuple):
    values: NDArray  # one row per candidate, one column per round
    problems: dict[int, str]  # by candidate: why a value is NaN

    def averaged(self) -> Measurement:
        errors = self.values.std(axis=1, ddof=1) / np.sqrt(self.values.shape[1])
        return Measurement(self.values.mean(axis=1), self.problems, {"se": errors})


def run_repeats(
    trial: Trial, n_rounds: int, one_round: Callable[..., Sequence[Score]], *arguments: Any
) -> Repeated:
    """Call `one_round(repeat, *arguments)` on the search's pool, each round with its own seed."""
    assert trial.refit is not None
    tasks = [
        (one_round, Repeat(trial.refit, trial.noise, rng), *arguments)
        for rng in np.random.default_rng(trial.seed).spawn(n_rounds)
    ]
    rounds = trial.pool.map(_quietly, tasks)
    values = np.array([[score.value for score in scores] for scores in rounds]).T
    problems = {i: s.problem for scores in rounds for i, s in enumerate(scores) if s.problem}
    return Repeated(values, problems)


def _quietly(one_round: Callable[..., Sequence[Score]], *arguments: Any) -> Sequence[Score]:
    with quiet():  # a refit's warnings are not about the user's data
        return one_round(*arguments)


def rows_to_resample(trial: Trial, fraction: float) -> Resample:
    """The rows with weight, or a sample of them. Each refit will take `fraction` of these."""
    rows = present_rows(trial.data)
    if not isinstance(trial.refit, OwnRefit):  # a user's estimator is fitted as a loop would fit it
        return rows
    finest = max(trial.labelings, key=lambda labeling: labeling.n_clusters)
    return representative_rows(rows, finest, fraction, trial.seed, may_weight=True)


def present_rows(data: Dataset) -> Resample:
    """The rows that have weight."""
    present = Resample(Dataset(data.rows, data.weights), np.arange(len(data)))
    if (positions := rows_with_weight(data.weights)) is not None:
        present = present.take(positions)
    is_unweighted = present.data.weights is None or (present.data.weights == 1).all()
    return replace(present, data=Dataset(present.data.rows)) if is_unweighted else present


def representative_rows(
    rows: Resample, labeling: Labeling, fraction: float, seed: int, may_weight: bool
) -> Resample:
    """Subsample large data. If `may_weight`, even small clusters get enough rows, reweighted."""
    size = int(max(_ENOUGH_ROWS, _ROWS_PER_CLUSTER * labeling.n_clusters) / fraction)
    if len(rows.data) <= size:
        return rows
    if not may_weight:
        return rows.take(np.sort(np.random.default_rng(seed).choice(len(rows.data), size, False)))
    (groups,) = rows.data.encode([labeling.codes[rows.positions]], "cluster")
    (sample,) = sample_each(rows.data, [groups], Needs.CENTROIDS, size, seed)
    data = Dataset(sample.batch.rows, sample.batch.weights / sample.batch.weights.mean())
    return replace(rows, data=data, positions=rows.positions[sample.positions])


def labelings_of(resample: Resample, labelings: Sequence[Labeling]) -> list[Labeling]:
    """The search's own labellings, for the rows of a resample."""
    restricted = []
    for labeling in labelings:
        codes = labeling.codes[resample.positions]
        labels = np.where(codes < labeling.n_clusters, codes, -1)
        noise = "penalize" if labeling.penalized_size else "ignore"
        restricted += resample.data.encode([labels], noise)
    return restricted


def check_share(what: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{what} must be a number from 0 to 1, not {value!r}.")


def pairs_kept_together(found: Labeling, predicted: Labeling, weights: NDArray | None) -> float:
    """The lowest share of a found cluster's pairs of rows that share a predicted cluster.

    A pair weighs the product of its rows' weights. A cluster of one row has no pair to keep,
    and scores 0: otherwise peeling off outliers would pass for finding any number of clusters.
    """
    if not found.n_clusters or found.counts.min() == 1:
        return 0.0
    weights = np.ones(len(found.codes)) if weights is None else weights / weights.max()
    together = cluster_overlaps(found, predicted, weights).power(2).sum(axis=1)
    together -= cluster_overlaps(found, predicted, weights**2).sum(axis=1)
    sizes, selves = (np.bincount(found.codes, w)[: found.n_clusters] for w in (weights, weights**2))
    pairs = np.maximum(sizes**2 - selves, np.finfo(float).tiny)
    return float((together.clip(0, pairs) / pairs).min())


def best_matches(
    original: Labeling, refound: Labeling, weights: NDArray | None
) -> tuple[NDArray, NDArray]:
    """Per original cluster, its best Jaccard similarity with a refound one, and which one."""
    table = cluster_overlaps(original, refound, weights).tocoo()
    similarities = table.data / (original.sizes[table.row] + refound.sizes[table.col] - table.data)
    best, matches = np.zeros(original.n_clusters), np.full(original.n_clusters, -1)
    np.maximum.at(best, table.row, similarities)
    is_best = similarities == best[table.row]
    matches[table.row[is_best]] = table.col[is_best]
    return best, matches


def worst_overlap(original: Labeling, refound: Labeling, weights: NDArray | None) -> float:
    """The lowest Jaccard similarity between an original cluster and its best refound match."""
    return float(min(best_matches(original, refound, weights)[0], default=0))
