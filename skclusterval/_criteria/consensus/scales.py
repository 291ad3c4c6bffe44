"""How findings become a score and a choice. `examples/benchmarks/battery.py` cross-validates it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from ..base import best_position
from .evidence import Findings


class Scales(NamedTuple):
    """The constants that were fitted to labelled data."""

    prominence: float = 0.38  # chance alone gives a cluster less than this
    steepness: float = 4.0  # how fast doubt turns into belief around that
    isolation: float = 1.0
    gaussian: float = 2.0
    tolerance: float = 0.015  # the misfit, per row and axis, that divides the bonus by e
    convincing: float = -0.9  # the lowest score that may decide


SCALES = Scales()


def weigh(findings: Sequence[Findings], scales: Scales) -> dict[str, NDArray]:
    """The three parts of each candidate's score."""
    valleys = [
        entr(each.shares) @ np.tanh(scales.steepness * (each.prominences - scales.prominence))
        for each in findings
    ]
    misfits = np.array([each.misfit for each in findings])
    return {
        "valleys": np.array(valleys),
        "isolation": scales.isolation * np.array([each.isolation for each in findings]),
        "gaussian": scales.gaussian * np.exp(-misfits / scales.tolerance),
    }


def choose(scores: NDArray, silhouettes: NDArray, scales: Scales) -> int:
    """The best score wins. If even that is poor, no candidate has found real borders."""
    return best_position(scores if scores.max() >= scales.convincing else silhouettes, True)
