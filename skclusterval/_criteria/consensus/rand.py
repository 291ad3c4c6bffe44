"""The adjusted Rand index between each of many labellings and each of many others."""

from collections.abc import Sequence

from numpy.typing import NDArray

from ..._geometry.copies import draw_by_weight
from ..._geometry.cross_table import adjusted_rand_indices


def rand_indices(
    firsts: Sequence[NDArray], seconds: Sequence[NDArray], weights: NDArray
) -> NDArray:
    rows, weights = draw_by_weight(weights, 1_500)
    labelings = [labels[rows] for labels in (*firsts, *seconds)]
    return adjusted_rand_indices(labelings, weights / weights.mean())[: len(firsts), len(firsts) :]
