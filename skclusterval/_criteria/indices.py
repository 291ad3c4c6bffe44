"""Validity indices as criteria, with the elbow method for those that fall with every k."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.rows import Rows
from .._geometry.projection import gaussian_distortion, principal_axes
from .._indices.measure import Sampling, check_inputs_suit, check_row_limits, measure
from .._indices.registry import Index
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import sample_each
from .base import Criterion, Measurement, Trial
from .curves import NO_KNEE, curve_points, knee

SHAREABLE_OPTIONS = {"sample_size", "random_state"}


class IndexCriterion(Criterion):
    """An index, times `sign`: -1 where a scorer negates it."""

    scores_alone = True

    def __init__(self, index: Index, sign: int = 1, options: Mapping[str, Any] | None = None):
        self.index, self.sign, self.options = index, sign, options or {}
        self.name = index.name
        self.greater_is_better = index.greater_is_better == (sign > 0)

    def sampling(self, seed: int) -> Sampling | None:
        own_seed = self.options.get("random_state")
        return Sampling.of(self.options.get("sample_size"), seed if own_seed is None else own_seed)

    def check(self, rows: Rows) -> None:
        sampling = self.sampling(seed=0)
        check_inputs_suit([self.index], rows, sampling)
        check_row_limits([self.index], len(rows), rows.metric, sampling)

    def measure(self, trial: Trial) -> Measurement:
        return measure_together([self], trial)[0]

    def details(self, trial: Trial) -> NDArray | None:
        return elbow_context(trial) if self.index.has_knee else None

    def pick(self, k: NDArray, measurement: Measurement) -> int:
        if self.index.has_knee:
            return self.find_knee(k, measurement)[0]
        return super().pick(k, measurement)

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        return self.find_knee(k, measurement)[1] if self.index.has_knee else None

    def find_knee(self, k: NDArray, measurement: Measurement) -> tuple[int, str | None]:
        if self.index.has_knee:
            return find_elbow(k, self.sign * measurement.scores, measurement.details)
        return super().find_knee(k, measurement)


def measure_all(criteria: Sequence[Criterion], trial: Trial) -> list[Measurement]:
    """Measure every criterion, and the indices among them together."""
    groups: dict[Sampling | None, list[IndexCriterion]] = {}
    for criterion in criteria:
        if isinstance(criterion, IndexCriterion):
            groups.setdefault(criterion.sampling(trial.seed), []).append(criterion)
    shared: dict[Criterion, Measurement] = {}
    for group in groups.values():
        shared.update(zip(group, measure_together(group, trial)))
    return [shared.get(criterion) or criterion.measure(trial) for criterion in criteria]


def measure_together(criteria: Sequence[IndexCriterion], trial: Trial) -> list[Measurement]:
    indices, sampling = [each.index for each in criteria], criteria[0].sampling(trial.seed)
    table = measure(indices, trial.data, trial.labelings, sampling)
    return [
        Measurement(
            criterion.sign * np.array([score.value for score in scores]),
            {position: score.problem for position, score in enumerate(scores) if score.problem},
            details=criterion.details(trial),
        )
        for criterion, scores in zip(criteria, table)
    ]


_SHAPE_ROWS, _SHAPE_AXES = 2_000, 64  # enough to see in how many directions the rows spread
# Clouds of many shapes fall at most 1.3 times as fast as the Gaussian bound says.
_STEEPER = 1.5
_OVERFIT = 3  # a further cluster takes about this many rows' share off any dispersion


def elbow_context(trial: Trial) -> NDArray:
    """Per candidate, what `find_elbow` needs besides its score: two logs of dispersions.

    The first is the dispersion of a cloud without clusters, cut into k parts. The second is the
    dispersion of a single cluster divided by that of the coarsest candidate, the same in each row.
    """
    k, coarsest = np.array(trial.k), min(trial.labelings, key=lambda each: each.n_clusters)
    if not trial.data.metric.has_centroids:
        return np.full((len(k), 2), np.nan)
    cloud = _STEEPER * _log_share_in_cloud(trial.data, coarsest, k)
    partition = Partition(Batch(trial.data, [coarsest]))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.divide(partition.between_sum_of_squares, partition.within_sum_of_squares)
    cloud -= _OVERFIT * k / coarsest.counts.sum()
    return np.column_stack([cloud, np.full(len(k), np.log1p(ratio))])


def find_elbow(k: NDArray, dispersions: NDArray, context: NDArray) -> tuple[int, str | None]:
    """The elbow's position, and a doubt if the curve does not show one."""
    elbow = knee(k, dispersions, greater_is_better=False, is_dispersion=True)
    points, values = curve_points(k, dispersions, greater_is_better=False)
    if len(points) < 3 or np.isnan(context).any() or not 0 < values.min() <= values.max() < np.inf:
        return elbow, None
    cloud, first_cut = context.T
    middle = points[
        np.searchsorted(k[points[:-1]], np.sqrt(k[0] * k[-1])).clip(max=len(points) - 2)
    ]
    start, last = middle if k[middle] > k[elbow] else elbow, points[-1]

    def outpaces_cloud(first: int, second: int) -> bool:
        return np.log(dispersions[first] / dispersions[second]) > cloud[first] - cloud[second] > 0

    if outpaces_cloud(start, last):  # more clusters lie beyond: within these k, or past them
        rest = points[k[points] >= k[elbow]]
        later = rest[knee(k[rest], dispersions[rest], greater_is_better=False, is_dispersion=True)]
        if k[later] > k[elbow] and not outpaces_cloud(later, last):
            return int(later), None
        return int(last), (
            f"The best k, {k[last]}, is the largest of those tried: the dispersion is still "
            "falling faster than it would without clusters. Consider extending k_values."
        )
    # Add k = 1 to the curve. This reveals a bend at the first point, and flattens mere ripples.
    k_with_one, with_one = k[points], values
    if k[0] > 1:
        k_with_one, with_one = (
            np.append(1, k[points]),
            np.append(values[0] * np.exp(first_cut[0]), values),
        )
    is_bent = knee(k_with_one, with_one, greater_is_better=False, is_dispersion=True) > 0
    return (
        (elbow, None) if is_bent or outpaces_cloud(points[0], elbow) else (int(points[0]), NO_KNEE)
    )


def _log_share_in_cloud(data: Dataset, labeling: Labeling, k: NDArray) -> NDArray:
    """The log of the share of variance that k clusters leave in a Gaussian of the rows' shape."""
    (sample,) = sample_each(data, [labeling], Needs.CENTROIDS, _SHAPE_ROWS, seed=0)
    block, weights = sample.batch.rows.take(slice(None)), sample.batch.weights
    shares = principal_axes(block, _SHAPE_AXES, weights)["shares"]
    if not len(shares):
        return np.full(len(k), np.nan)
    log_k, left = gaussian_distortion(shares)
    return np.interp(np.log(k), log_k, np.log(left + max(1 - shares.sum(), 0)))
