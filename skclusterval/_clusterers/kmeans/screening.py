"""Most rows' nearest centres, from one float32 product for several sets of centres."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import pack, spans, squared_norms, to_dense
from ..._data.types import RowBlock
from ..._threads import stop_if_interrupted

DOUBTFUL = -1

_STACKED_CENTRES = 128  # a taller product is no faster per centre
_TILE_CELLS = 2**20
# In squared extents of the centres. From here rows are moved first; `KMeans.predict` is unsound.
_FAR_FROM_ZERO = 1e4
_FLOAT32 = np.finfo(np.float32)


class Screen:
    """Sets of centres, stacked so that wide rows are read once for several of them."""

    @np.errstate(all="ignore")  # an overflow leaves its rows doubtful
    def __init__(self, centre_sets: Sequence[RowBlock]) -> None:
        stacked = np.concatenate([*map(to_dense, centre_sets)], dtype=np.float64)
        first, moved = stacked[0], stacked - stacked[0]
        self._origin = (
            first if first @ first > _FAR_FROM_ZERO * squared_norms(moved).max() else None
        )
        self._factor = -2 * (stacked if self._origin is None else moved).astype(np.float32)
        self._norms = squared_norms(self._factor)[:, None] / 4
        ks = [centres.shape[0] for centres in centre_sets]
        self._ends = np.cumsum([0, *ks])
        self._stacks = pack(ks, sum, min(4 * self._factor.shape[1], _STACKED_CENTRES))

    @np.errstate(all="ignore")
    def fill(self, block: NDArray, labels: NDArray) -> None:
        """Write a column of labels for each set, with `DOUBTFUL` where rounding could decide."""
        block = block if self._origin is None else block - self._origin
        block = block.astype(np.float32, copy=False)
        margins = squared_norms(block) + (self._norms.max() + _FLOAT32.tiny**0.8)
        # This covers our rounding and that of `KMeans.predict`, by several standard deviations.
        margins *= _FLOAT32.eps * (8 + 1.5 * block.shape[1] ** 0.5)
        for stack in self._stacks:
            ends = self._ends[stack.start : stack.stop + 1]
            centres = slice(ends[0], ends[-1])
            for span in spans(len(block), max(_TILE_CELLS // (ends[-1] - ends[0]), 256)):
                stop_if_interrupted()
                costs = self._factor[centres] @ block[span].T
                costs += self._norms[centres]
                for own, column in zip(
                    np.split(costs, ends[1:-1] - ends[0]), labels[span, stack].T
                ):
                    _write_clear_minima(own, margins[span], column)


def _write_clear_minima(costs: NDArray, margins: NDArray, labels: NDArray) -> None:
    is_close = (costs <= costs.min(axis=0) + margins).view(np.int8)
    (is_close * np.arange(len(costs), dtype=labels.dtype)[:, None]).max(axis=0, out=labels)
    labels[is_close.sum(axis=0, dtype=labels.dtype) != 1] = DOUBTFUL
