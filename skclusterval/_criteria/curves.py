"""Rules that turn a curve of scores against k into a position on it.

The points may come in any order, with gaps or repeats in k. A NaN is never chosen, and among
points that share a k the best one stands for it.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

NO_KNEE = (
    "The curve of scores has no knee, so the smallest k was chosen. The data may have no clusters, "
    'which scoring="gap" can tell, or more of them than were tried.'
)

# Anything less is the ripple of a smooth curve.
_SHALLOWEST_BEND = 0.05  # of the curve's whole gain
_MILDEST_SLOWDOWN = 3
_NEGLIGIBLE_RATE = 0.01  # of the curve's average rate

# Both bounds are needed: an offset inflates the best score, and one outlier inflates the range.
_SHARE_OF_BEST = 0.05
_SHARE_OF_RANGE = 0.1


def knee(
    k: ArrayLike, scores: ArrayLike, greater_is_better: bool, is_dispersion: bool = False
) -> int:
    """Return the position after which more clusters stop paying off.

    A curve with no bend gives its smallest k, since more clusters gain nothing special. If the
    scores are a dispersion, such as a sum of squares, we know how they fall without clusters. That
    makes the knee more reliable.

    Examples
    --------
    >>> knee([1, 2, 3, 4, 5, 6], [900, 300, 40, 34, 29, 25], greater_is_better=False)
    2
    """
    positions, losses = curve_points(k, scores, greater_is_better)
    if is_dispersion:
        with np.errstate(divide="ignore"):
            losses = np.log(losses)
    finite = np.isfinite(losses)
    if finite.sum() < 3 or losses.min() == -np.inf:
        return int(positions[losses.argmin()])

    positions = positions[finite]
    best_so_far = np.minimum.accumulate(losses[finite])
    if best_so_far[0] == best_so_far[-1]:
        return int(positions[0])
    find = _deepest_bend if is_dispersion else _sharpest_slowdown
    return int(positions[find(np.asarray(k, float)[positions], _share_of_the_way(best_so_far))])


def parsimonious(
    k: ArrayLike,
    scores: ArrayLike,
    greater_is_better: bool,
    standard_errors: ArrayLike | None = None,
) -> int:
    """Return the position of the smallest k that is nearly as good as the best.

    "Nearly" is the best point's standard error. Where it has none, it is 5% of the best score,
    but at most a tenth of the range of the finite scores.

    Examples
    --------
    >>> parsimonious([2, 3, 4, 5], [0.40, 0.70, 0.71, 0.55], greater_is_better=True)
    1
    """
    positions, losses = curve_points(k, scores, greater_is_better)
    best = losses.argmin()
    if np.isinf(losses[best]):
        return int(positions[best])

    margin = np.nan
    if standard_errors is not None:
        margin = np.asarray(standard_errors, dtype=float)[positions[best]]
    if not np.isfinite(margin):
        spread = np.ptp(losses[np.isfinite(losses)])
        margin = min(_SHARE_OF_BEST * abs(losses[best]), _SHARE_OF_RANGE * spread)
    return int(positions[np.argmax(losses <= losses[best] + margin)])


def curve_points(
    k: ArrayLike, scores: ArrayLike, greater_is_better: bool
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the position and the loss (lower is better) of each k's best point, by rising k."""
    k = np.asarray(k, dtype=float)
    losses = np.asarray(scores, dtype=float) * (-1 if greater_is_better else 1)
    if k.ndim != 1 or k.shape != losses.shape:
        raise ValueError(
            f"k and scores must be 1-D and equally long; got shapes {k.shape} and {losses.shape}."
        )
    scored = np.flatnonzero(~np.isnan(losses))
    if not scored.size:
        raise ValueError("There is no k to choose: no candidate has a score.")
    ordered = scored[np.lexsort((losses[scored], k[scored]))]
    positions = ordered[np.unique(k[ordered], return_index=True)[1]]
    return positions, losses[positions]


def _deepest_bend(k: NDArray, progress: NDArray) -> int:
    """The point farthest from the chord, against log k.

    Cutting up a structureless cloud lowers the log of a dispersion in step with log k, so only
    real clusters bend the curve.
    """
    depth = progress - _share_of_the_way(np.log(k))
    return int(depth.argmax()) if depth.max() > _SHALLOWEST_BEND else 0


def _sharpest_slowdown(k: NDArray, progress: NDArray) -> int:
    """The point where the rate of gain drops most, compared with the best rate after it.

    Comparing nearby rates hardly depends on the score's scale, be it linear or logarithmic.
    """
    k = _share_of_the_way(k)
    before = (np.diff(progress) / np.diff(k))[:-1]
    after = [
        ((progress[point + 1 :] - progress[point]) / (k[point + 1 :] - k[point])).max()
        for point in range(1, len(k) - 1)
    ]
    slowdown = before / np.add(after, _NEGLIGIBLE_RATE)
    return int(slowdown.argmax()) + 1 if slowdown.max() > _MILDEST_SLOWDOWN else 0


def _share_of_the_way(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return (values - values[0]) / (values[-1] - values[0])
