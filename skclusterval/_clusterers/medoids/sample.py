"""Nested, weighted samples of the rows, and the distances among them that have been needed."""

import numpy as np
from numpy.typing import NDArray

from ..._geometry.pairs import Pairs
from ..._threads import map_in_threads

_N_PIVOTS = 8


def distance_table(pairs: Pairs, sources: NDArray, targets: NDArray, unit: float) -> NDArray:
    """Distances in float32 and in units of a typical one, with a line per source.

    Gower's distance skips missing cells, which would bring a row with many gaps near to all others
    and make it every cluster's medoid. So a source's gaps count as a typical distance here.
    """
    table, to_targets = np.empty((len(sources), len(targets)), np.float32), pairs.to(targets)

    def fill(strip: slice) -> None:
        np.divide(to_targets(sources[strip]), unit, out=table[strip], casting="same_kind")

    map_in_threads(fill, pairs.strips(len(sources), len(targets)))
    if pairs.rows.metric.name == "gower":
        gaps = np.isnan(pairs.rows.matrix[sources]).mean(axis=1, keepdims=True, dtype=np.float32)
        table += gaps * (1 - table)
    return table


class Sample:
    """Rows in such a random order that the first of them, however many, stand in for all.

    Far rows tend to come early, with less weight, so that a small, far cluster is not missed.
    This is Duffield, Lund and Thorup's priority sampling.
    """

    def __init__(
        self,
        pairs: Pairs,
        positions: NDArray,
        weights: NDArray,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        shares = weights / weights.sum()
        to_pivots = pairs.to(np.unique(rng.choice(positions, _N_PIVOTS, p=shares)))
        strips = pairs.strips(len(positions), _N_PIVOTS)
        remoteness = np.concatenate(
            map_in_threads(lambda strip: to_pivots(positions[strip]).mean(axis=1), strips)
        )
        self._unit = float(shares @ remoteness) or 1.0  # keeps distances within float32's range
        importance = shares * (1 + remoteness / self._unit)
        priorities = importance / (1 - rng.random(len(positions)))
        order = np.argsort(-priorities)[: size + 1]
        self.order = order[:size]  # into `positions`
        self._pairs, self._positions = pairs, positions[self.order]
        self._shares, self._importance = shares[order], importance[order]
        self._priorities = np.append(priorities[order], 0)
        self._lines: dict[int, NDArray] = {}

    def __len__(self) -> int:
        return len(self._positions)

    def weights(self, size: int) -> NDArray:
        """The weights with which the first `size` rows stand in for all."""
        inclusion = np.maximum(1, self._priorities[size] / self._importance[:size])
        return (self._shares[:size] * inclusion).astype(np.float32)

    def table(self, n_lines: int, n_rows: int) -> NDArray:
        """The distances from the first `n_lines` rows to the first `n_rows`."""
        sources, targets = self._positions[:n_lines], self._positions[:n_rows]
        return distance_table(self._pairs, sources, targets, self._unit)

    def lines(self, members: NDArray) -> NDArray:
        """The distances from some distinct rows to the whole sample. Each is measured once."""
        new = [member for member in members if member not in self._lines]
        table = distance_table(self._pairs, self._positions[new], self._positions, self._unit)
        self._lines.update(zip(new, table))
        return np.array([self._lines[member] for member in members])
