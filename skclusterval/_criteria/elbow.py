"""The elbow method: where a dispersion, which falls with every k, stops falling fast."""

import numpy as np
from numpy.typing import NDArray

from .._geometry.euclidean import Points, SquaredDistancesTo
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import sample_each
from .curves import NO_KNEE, curve_points, knee
from .trial import Trial

_SHAPE_ROWS = 300  # enough to see in how many directions the rows spread
# Clouds of many shapes fall at most 1.3 times as fast as the Gaussian bound says.
_STEEPER = 1.5
_OVERFIT = 3  # a further cluster takes about this many rows' share off any dispersion


def elbow_context(trial: Trial) -> NDArray:
    """Per candidate, what `find_elbow` needs besides its score: two logs of dispersions.

    The first is that of a cloud without clusters, cut into as many parts. The second, the same
    for all, is that of one cluster over that of the coarsest candidate.
    """
    k, coarsest = np.array(trial.k), min(trial.labelings, key=lambda each: each.n_clusters)
    if not trial.data.metric.has_centroids:
        return np.full((len(k), 2), np.nan)
    partition = Partition(Batch(trial.data, [coarsest]))
    with np.errstate(divide="ignore", invalid="ignore"):
        first_cut = np.log1p(
            np.divide(partition.between_sum_of_squares, partition.within_sum_of_squares)
        )
    (sample,) = sample_each(trial.data, [coarsest], Needs.CENTROIDS, _SHAPE_ROWS, trial.seed)
    cloud = _log_dispersion_of_cloud(_variances(sample.batch), k)
    cloud = _STEEPER * cloud - _OVERFIT * k / coarsest.counts.sum()
    return np.column_stack([cloud, np.full(len(k), first_cut)])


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
    # Beside the dispersion of one cluster, a bend at the first point shows, and a ripple fades.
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


def _variances(batch: Batch) -> NDArray:
    """The variances along the rows' principal axes, up to a factor, from their distances."""
    points, shares = Points(batch.rows.take(slice(None))), batch.weights / batch.weights.sum()
    products = -SquaredDistancesTo(points)(points)
    products -= shares @ products
    products -= (products @ shares)[:, None]
    variances = np.linalg.eigvalsh(products * np.sqrt(np.outer(shares, shares)))
    return variances[variances > 1e-12 * variances.max()]


def _log_dispersion_of_cloud(variances: NDArray, k: NDArray) -> NDArray:
    """Shannon's bound for a Gaussian: cuts go to the widest axes, until all are equally wide."""
    if not len(variances):
        return np.full(len(k), np.nan)
    widths = variances.max() * np.geomspace(1, 1e-9, 200)[:, None]
    log_k = np.log(np.maximum(variances / widths, 1)).sum(axis=1) / 2
    return np.interp(np.log(k), log_k, np.log(np.minimum(variances, widths).sum(axis=1)))
