"""A quantity, date or ordered category becomes one centred column without a long tail."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.stats import zscore
from sklearn.preprocessing import StandardScaler

from .spread import target_variance

_TRIMMED = 0.025  # at each end: so few rows decide neither the column's shape nor its scale
_N_QUANTILES = 256
_BENDS = 2.0 ** np.arange(0, 12, 0.5)  # from nearly straight to a logarithm over 3.5 decades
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
    """The least bend that leaves the sorted values unskewed, as a whole or as two groups.

    A small group beside a large one skews a column too. But that is no tail, and bending it
    would close the valley between them.
    """
    bends = [0.0, *_BENDS]
    curves = zscore([_bent(bulk, bend) for bend in bends], axis=1)
    skews = np.minimum(abs(_skew(curves)), abs(_skew(_within_two_groups(curves))))
    return float(bends[np.maximum(skews, _MILD_SKEW).argmin()])


def _within_two_groups(curves: NDArray) -> NDArray:
    """Each value less its group's mean, after the best cut of its sorted, centred curve."""
    n = curves.shape[1]
    n_below = np.arange(1, n)
    sums_below = curves.cumsum(axis=1)[:, :-1]
    cuts = (sums_below**2 / (n_below * (n - n_below))).argmax(axis=1, keepdims=True)
    total, size = np.take_along_axis(sums_below, cuts, axis=1), cuts + 1
    return curves - np.where(np.arange(n) < size, total / size, -total / (n - size))


def _skew(values: NDArray) -> NDArray:
    """Along the last axis; 0 where only rounding is left of the spread."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return (centred**3).mean(axis=-1) / np.maximum(centred.var(axis=-1), 1e-12) ** 1.5
