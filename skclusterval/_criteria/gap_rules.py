"""Rules that pick a point on a gap curve. The points are finite, and ordered by rising k."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

# No reference has exactly the shape of the data, and with enough rows any misfit is significant.
_SMALLEST_ADVANTAGE = 0.1


def first_unbeaten(observed: NDArray, simulated: NDArray, se_factor: float) -> int:
    """The first point from which no later one cuts the dispersion by more than chance would.

    Every later point is tried, not only the next: on a grid of blobs the first cut gains no
    more than it does in a uniform square. Differences are taken within each reference, which
    removes the noise that the two points share.

    Parameters
    ----------
    observed : ndarray of shape (n_points,)
        The data's log dispersions.
    simulated : ndarray of shape (n_points, n_references)
        Those of the references.
    se_factor : float
        The standard errors to exceed. It is widened by Student's t for few references.
    """
    factor = -stdtrit(simulated.shape[1] - 1, ndtr(-min(se_factor, 30)))
    for point in range(len(observed) - 1):
        by_chance = simulated[point] - simulated[point + 1 :]
        expected = by_chance.mean(axis=1)
        advantage = observed[point] - observed[point + 1 :] - expected
        needed = np.maximum(factor * standard_errors(by_chance), _SMALLEST_ADVANTAGE * expected)
        if (advantage <= needed).all():
            return point
    return len(observed) - 1


def standard_errors(simulated: NDArray) -> NDArray:
    """Per row, the standard deviation of one more value about the mean of those simulated."""
    return simulated.std(axis=1, ddof=1) * np.sqrt(1 + 1 / simulated.shape[1])


def _first_near_next(gaps: NDArray, margins: NDArray) -> int:
    return int(np.append(gaps[:-1] >= (gaps - margins)[1:], True).argmax())


def _first_peak(gaps: NDArray, margins: NDArray) -> int:
    return _first_near_next(gaps, np.zeros_like(margins))


def _highest(gaps: NDArray, margins: NDArray) -> int:
    return int(gaps.argmax())


def _first_near(point: int, gaps: NDArray, margins: NDArray) -> int:
    return int((gaps >= gaps[point] - margins[point]).argmax())


# By their names in R's clusGap. Each takes the gaps, and the margins that count as near.
CLUSGAP_RULES: dict[str, Callable[[NDArray, NDArray], int]] = {
    "Tibs2001SEmax": _first_near_next,
    "firstSEmax": lambda *curve: _first_near(_first_peak(*curve), *curve),
    "globalSEmax": lambda *curve: _first_near(_highest(*curve), *curve),
    "firstmax": _first_peak,
    "globalmax": _highest,
}
