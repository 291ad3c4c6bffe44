"""The closest pair across clusters and the farthest pair within one."""

from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .pairs import Pairs
from .tiling import Block


class Pair(NamedTuple):
    value: float
    first: int
    second: int


class Extremes:
    """The best pairs seen so far in one labelling. Threads may offer tiles in any order."""

    def __init__(self) -> None:
        self.closest = Pair(np.inf, 0, 0)
        self.farthest = Pair(0.0, 0, 0)
        self._lock = Lock()

    def distances(self, pairs: Pairs) -> tuple[float, float]:
        """The smallest gap and the largest diameter."""
        return pairs.refine(*self.closest), pairs.refine(*self.farthest)

    def offer_gaps(self, tile: NDArray, sources: NDArray, targets: NDArray) -> None:
        """Consider pairs that all lie across clusters."""
        if tile.min() < self.closest.value:
            pair = _pair_at(tile.argmin(), tile, sources, targets)
            with self._lock:
                self.closest = min(self.closest, pair)

    def offer_diameters(self, tile: NDArray, sources: NDArray, targets: NDArray) -> None:
        """Consider pairs that all lie within a cluster."""
        if tile.max() > self.farthest.value:
            pair = _pair_at(tile.argmax(), tile, sources, targets)
            with self._lock:
                self.farthest = max(self.farthest, pair)

    def inspect(
        self,
        tile: NDArray,
        bounds: tuple[float, float],
        source: Block,
        target: Block,
        labeling: int,
    ) -> None:
        """Consider a tile of any pairs, whose values lie within `bounds`."""
        may_be_closer = bounds[0] < self.closest.value
        may_be_farther = bounds[1] > self.farthest.value
        if not (may_be_closer or may_be_farther):
            return
        i, j = np.flatnonzero(source.weights[labeling]), np.flatnonzero(target.weights[labeling])
        if not (len(i) and len(j)):
            return
        if (len(i), len(j)) != tile.shape:
            tile = tile[i][:, j]
        sources, targets = source.positions[i], target.positions[j]
        left, right = source.codes[labeling, i], target.codes[labeling, j]
        none_same = left.max() < right.min() or right.max() < left.min()
        all_same = left.min() == right.max() and left.max() == right.min()
        same = all_same or (not none_same and left[:, None] == right)
        if may_be_closer and not all_same:
            gaps = tile if none_same else np.where(same, np.inf, tile)
            self.offer_gaps(gaps, sources, targets)
        if may_be_farther and not none_same:
            diameters = tile if all_same else tile * same
            self.offer_diameters(diameters, sources, targets)


def _pair_at(flat: np.intp, tile: NDArray, sources: NDArray, targets: NDArray) -> Pair:
    i, j = divmod(int(flat), tile.shape[1])
    return Pair(tile[i, j], sources[i], targets[j])
