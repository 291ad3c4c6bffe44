"""A quantity, date or ordered category becomes one centred column without a long tail."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from .categories import target_variance

_TRIMMED = 0.025  # the share at each end that affects neither the column's shape nor its scale
_N_QUANTILES = 256
# Every way to split the quantiles. Each column holds the edges of the groups, from 0 to the end.
_CUTS_IN_TWO, _CUTS_IN_THREE = (
    np.pad(np.add(cuts, 1), [(1, 1), (0, 0)], constant_values=(0, _N_QUANTILES))
    for cuts in ([np.arange(_N_QUANTILES - 1)], np.triu_indices(_N_QUANTILES - 1, 1))
)
_BEND_STEPS = np.linspace(0, 8.7, 18)  # up to a logarithm over 3.5 decades
_MILD_SKEW = 0.15
_GROUPS_TO_TAIL = 0.1, 0.35  # skew within three groups: low means groups, high means a tail
_ROUNDING = 1e-6  # a smaller share of the variance is rounding error
_FAR = 2.0  # standard deviations; values beyond are compressed
_FARTHEST = _FAR + np.pi / 2


class QuantityEncoding(TypedDict):
    """The steps of `encode_quantity`, in their order."""

    origin: float  # the end of the bulk that faces away from the tail
    unit: float
    bend: float  # the strength of the arcsinh transform; 0 means no transform
    bulk_mean: float
    bulk_std: float
    mean: float
    scale: float


def fit_quantity(values: NDArray) -> QuantityEncoding:
    """The encoding of a column that has at least two finite values."""
    known = np.sort(values[np.isfinite(values)])
    shares = np.clip((np.arange(_N_QUANTILES) + 0.5) / _N_QUANTILES, _TRIMMED, 1 - _TRIMMED)
    bulk = known[(shares * len(known)).astype(int)]
    origin, unit = bulk[0], bulk[-1] - bulk[0]
    bend, bulk_mean, bulk_std = 0.0, 0.0, 1.0
    if unit:
        if _skew((bulk - origin) / unit) < 0:
            origin = bulk[-1]
        bulk = (bulk - origin) / unit
        bend = _mildest_bend(abs(bulk))
        bulk_mean, bulk_std = _bent(bulk, bend).mean(), _bent(bulk, bend).std()
    else:  # nearly all rows hold one value
        unit = np.median(abs(known[known != origin] - origin))
    encoding = QuantityEncoding(
        origin=float(origin),
        unit=float(unit),
        bend=bend,
        bulk_mean=float(bulk_mean),
        bulk_std=float(bulk_std),
        mean=0.0,
        scale=1.0,
    )
    tamed = encode_quantity(known, encoding)
    scaler = StandardScaler().fit(tamed)
    mean, std = scaler.mean_[0], scaler.scale_[0]
    variance = target_variance(np.unique_counts(known).counts)
    encoding["mean"] = float(mean)
    encoding["scale"] = float(min(np.sqrt(variance) / std, _FARTHEST / abs(tamed - mean).max()))
    return encoding


@np.errstate(over="ignore")
def encode_quantity(values: NDArray, encoding: QuantityEncoding) -> NDArray:
    """One column that rises with the values. A missing cell stays NaN."""
    bent = _bent((values - encoding["origin"]) / encoding["unit"], encoding["bend"])
    scores = (bent - encoding["bulk_mean"]) / encoding["bulk_std"]
    far = np.flatnonzero(abs(scores) > _FAR)
    scores[far] = np.copysign(_FAR + np.arctan(abs(scores[far]) - _FAR), scores[far])
    return ((scores - encoding["mean"]) * encoding["scale"])[:, None]


def _bent(values: NDArray, bend: float) -> NDArray:
    return np.arcsinh(bend * values) if bend else values


def _mildest_bend(bulk: NDArray) -> float:
    """The weakest arcsinh transform that removes the skew of sorted values, overall or in groups.

    Small groups beside a large one also skew a column. They are not a tail, and a bend would close
    the gaps between them. All thresholds are soft, so that similar data gets a similar bend.
    """
    is_tail = np.interp(_skew_within(bulk, _CUTS_IN_THREE), _GROUPS_TO_TAIL, [0, 1])
    if not is_tail or _skew(bulk) <= _MILD_SKEW:
        return 0.0
    # Each step counts in proportion to the skew that is still left.
    is_needed, least = np.zeros(len(_BEND_STEPS)), np.inf
    for step, bend in enumerate(np.sinh(_BEND_STEPS)):
        curve = _bent(bulk, bend)
        least = min(least, _skew(curve), _skew_within(curve, _CUTS_IN_TWO))
        is_needed[step] = np.interp(least, [_MILD_SKEW / 2, _MILD_SKEW * 1.5], [0, 1])
        if not is_needed[step]:
            break
    return float(np.sinh(is_tail * np.trapezoid(is_needed, _BEND_STEPS)))


def _skew_within(curve: NDArray, edges: NDArray) -> float:
    """The skew that is left once the best of the cuts have split sorted values into groups."""
    scores = (curve - curve.mean()) / curve.std()
    running = np.vander(np.append(0, scores), 4, increasing=True).T.cumsum(axis=1) / len(curve)
    shares, sums = (np.diff(line.take(edges), axis=0) for line in running[:2])
    left = np.maximum(1 - (sums**2 / shares).sum(axis=0), _ROUNDING)
    # Cuts that are nearly the best count too, so that a tie causes no jump.
    merits = np.maximum(1.1 - left / left.min(), 0)
    good = np.flatnonzero(merits)
    shares, sums, squares, cubes = np.diff(running[:, edges[:, good]], axis=1)
    means = sums / shares
    variances = np.maximum(squares / shares - means**2, _ROUNDING)
    thirds = cubes / shares - 3 * means * squares / shares + 2 * means**3
    # The widest group dominates `pooled`, and the largest `typical`. A tail may show in either.
    pooled = (shares * thirds).sum(axis=0) / left[good] ** 1.5
    typical = (shares * thirds / variances**1.5).sum(axis=0)
    return float(np.average(np.maximum(pooled, typical), weights=merits[good]))


def _skew(values: NDArray) -> float:
    return float(np.mean((values - values.mean()) ** 3) / values.var() ** 1.5)
