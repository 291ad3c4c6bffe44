"""Labellings of the same rows, which share every pass over them."""

from collections.abc import Callable, Sequence
from enum import Flag, auto
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import squared_norms
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.types import (
    RowBlock,
)
from .._geometry.pairs import Pairs

Value = TypeVar("Value")


class Needs(Flag):
    """What an index reads. A batch that knows this beforehand visits the pairs once."""

    CENTROIDS = auto()
    SUMS = auto()  # distances summed by cluster
    SQUARES = auto()  # with the sums, the sum of squared distances
    EXTREMES = auto()  # the smallest gap and the largest diameter
    OTHER_PAIRS = auto()  # a walk over the pairs of its own
    PAIRS = SUMS | SQUARES | EXTREMES | OTHER_PAIRS


class Batch:
    """Rows, their weights and several labellings of them.

    Parameters
    ----------
    twins : ndarray, optional
        The part of each weight that stands for exact copies of the row, other than itself.
        By default all but 1; less in a sample, whose weights stand for other rows too.
    """

    def __init__(
        self,
        data: Dataset,
        labelings: Sequence[Labeling],
        needs: Needs = Needs.CENTROIDS,
        twins: NDArray | None = None,
    ) -> None:
        self.data, self.labelings, self.needs = data, labelings, needs
        self.rows, self.weights = data.rows, data.weights
        self._twins = twins
        self._computed: dict[tuple[Any, ...], Any] = {}
        if data.metric.name == "cosine":
            self._require_directions()

    def compute(self, statistic: Callable[..., Value], *options: Any) -> Value:
        """`statistic(self, *options)`, computed once."""
        key = (statistic, *options)
        if key not in self._computed:
            self._computed[key] = statistic(self, *options)
        return self._computed[key]

    @property
    def codes(self) -> list[Any]:
        return [labeling.codes for labeling in self.labelings]

    @cached_property
    def row_weights(self) -> NDArray:
        """A weight for each in-memory row; zero where no labelling clusters it."""
        clustered = np.logical_or.reduce([each.codes < each.n_clusters for each in self.labelings])
        return clustered * (1.0 if self.weights is None else self.weights)

    @cached_property
    def twins(self) -> NDArray:
        return np.maximum(self.row_weights - 1, 0) if self._twins is None else self._twins

    @cached_property
    def pairs(self) -> Pairs:
        self.rows.require_finite()
        is_chordal = self.rows.metric.name == "cosine" and Needs.CENTROIDS in self.needs
        return Pairs(self.rows, self.row_weights, chordal=is_chordal)

    @cached_property
    def merged(self) -> "Batch":
        """The same rows, with the clusters of each labelling joined into one."""
        labelings = [
            Labeling(
                (each.codes >= each.n_clusters).astype(np.int8),
                np.zeros(1, int),
                each.counts.sum(keepdims=True),
                each.sizes.sum(keepdims=True),
                each.noise_size,
            )
            for each in self.labelings
        ]
        return Batch(self.data, labelings)

    def _require_directions(self) -> None:
        counts = [labeling.n_clusters for labeling in self.labelings]

        def count_zero_rows(block: RowBlock, *all_codes: NDArray) -> list[int]:
            is_zero = squared_norms(block) == 0
            return [int((codes[is_zero] < k).sum()) for codes, k in zip(all_codes, counts)]

        if n_zero := max(self.rows.reduce(count_zero_rows, *self.codes)):
            raise ValueError(
                f"X has {n_zero} rows of all zeros, such as empty documents, whose cosine "
                "distance is undefined. Drop them, or give them zero sample_weight."
            )
