"""A quantity, date or ordered category becomes one centred column without a long tail."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from .spread import target_variance

_TRIMMED = 0.025  # at each end: so few rows decide neither the column's shape nor its scale
_N_QUANTILES = 256
_CUTS_IN_TWO = np.arange(1, _N_QUANTILES)[None]
_CUTS_IN_THREE = np.add(np.triu_indices(_N_QUANTILES - 1, 1), 1)
_BENDS = [0.0, *(2 ** (step / 2) for step in range(24))]  # up to a logarithm over 3.5 decades
_MILD_SKEW = 0.2
_FAR = 2.0  # standard deviations; values beyond are drawn in
_FARTHEST = _FAR + np.pi / 2


class QuantityEncoding(TypedDict):
    """The steps of `encode_quantity`, in their order."""

    origin: float  # the end of the bulk that faces away from the tail
    unit: float
    bend: float  # 0 is none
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
        bend = _mildest_bend(bulk)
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
    """One column that rises with the values. A missing cell gets the mean, 0."""
    bent = _bent((values - encoding["origin"]) / encoding["unit"], encoding["bend"])
    scores = (bent - encoding["bulk_mean"]) / encoding["bulk_std"]
    far = np.flatnonzero(abs(scores) > _FAR)
    scores[far] = np.copysign(_FAR + np.arctan(abs(scores[far]) - _FAR), scores[far])
    scores[np.isnan(scores)] = encoding["mean"]
    return ((scores - encoding["mean"]) * encoding["scale"])[:, None]


def _bent(values: NDArray, bend: float) -> NDArray:
    return np.arcsinh(bend * values) if bend else values


def _mildest_bend(bulk: NDArray) -> float:
    """The least bend that leaves the sorted values unskewed, as a whole or within groups.

    Small groups beside a large one skew a column too. But they are no tail, and a bend would
    close the valleys between them.
    """
    if _skew_within(bulk, _CUTS_IN_THREE) <= _MILD_SKEW:
        return 0.0
    skews = {}
    for bend in _BENDS:
        curve = _bent(bulk, bend)
        skews[bend] = min(abs(_skew(curve)), _skew_within(curve, _CUTS_IN_TWO))
        if skews[bend] <= _MILD_SKEW:
            break
    return min(skews, key=skews.__getitem__)


def _skew_within(curve: NDArray, cuts: NDArray) -> float:
    """The size of the skew that is left once the best of `cuts` has split sorted values."""
    edges = np.pad(cuts, ((1, 1), (0, 0)), constant_values=((0, len(curve)), (0, 0)))
    sums = np.diff(np.append(0, curve.cumsum())[edges], axis=0)
    sizes = np.diff(edges, axis=0)
    best = (sums**2 / sizes).sum(axis=0).argmax()  # it leaves the least variance
    return abs(_skew(curve - np.repeat(sums[:, best] / sizes[:, best], sizes[:, best])))


def _skew(values: NDArray) -> float:
    """Of values near 1 in size; 0 where only rounding is left of their spread."""
    return float(np.mean((values - values.mean()) ** 3) / max(values.var(), 1e-12) ** 1.5)
