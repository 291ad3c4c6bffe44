"""Labellings of the same rows, which share every pass over them."""

from collections.abc import Callable, Hashable, Sequence
from enum import Flag, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import squared_norms
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.types import Column, RowBlock, Weights
from .._geometry.cross_table import cross_table
from .._geometry.pairs import Pairs


class Needs(Flag):
    """What an index reads. A batch that knows this beforehand visits the pairs once."""

    CENTROIDS = auto()
    MEANS = auto()  # mean squared distances to clusters, which follow from their moments
    SUMS = auto()  # distances summed by cluster
    SQUARES = auto()  # with the sums, the sum of squared distances
    EXTREMES = auto()  # the smallest gap and the largest diameter
    OTHER_PAIRS = auto()  # the index makes its own pass over the pairs
    PAIRS = SUMS | SQUARES | EXTREMES | OTHER_PAIRS


class SampleInfo(NamedTuple):
    """Facts about a sample that cannot be recovered from its rows."""

    size: int  # the number of rows that was asked for
    weights: NDArray  # the rows' weights before they were scaled up


class Batch:
    """Rows, their weights and several labellings of them.

    Parameters
    ----------
    sample : SampleInfo, optional
        Given if the rows are a sample. Their weights then also count rows that were not drawn.
    """

    def __init__(
        self,
        data: Dataset,
        labelings: Sequence[Labeling],
        needs: Needs = Needs.CENTROIDS,
        sample: SampleInfo | None = None,
    ) -> None:
        self.data, self.labelings, self.needs, self.sample = data, labelings, needs, sample
        self.rows, self.weights = data.rows, data.weights
        self._computed: dict[tuple[Hashable, ...], Any] = {}

    def compute[Value](self, statistic: Callable[..., Value], *options: Hashable) -> Value:
        """`statistic(self, *options)`, computed once."""
        key = (statistic, *options)
        if key not in self._computed:
            self._computed[key] = statistic(self, *options)
        return self._computed[key]

    @property
    def codes(self) -> list[Column]:
        return [labeling.codes for labeling in self.labelings]

    @cached_property
    def row_weights(self) -> NDArray:
        """A weight for each in-memory row; zero where no labelling clusters it."""
        clustered = np.logical_or.reduce([each.codes < each.n_clusters for each in self.labelings])
        return clustered * (1.0 if self.weights is None else self.weights)

    @cached_property
    def copy_weights(self) -> NDArray:
        """The part of each weight that stands for exact copies of the row, other than itself."""
        return np.maximum((self.sample.weights if self.sample else self.row_weights) - 1, 0)

    @cached_property
    def pairs(self) -> Pairs:
        self.rows.require_finite()
        self.require_directions()
        is_chordal = self.rows.metric.name == "cosine" and Needs.CENTROIDS in self.needs
        return Pairs(self.rows, self.row_weights, chordal=is_chordal)

    @cached_property
    def merged(self) -> Batch:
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

    def overlaps(self, pairs: list[tuple[int, int]]) -> list[RowBlock]:
        """Per pair of labellings, the weight that cluster i of one shares with j of the other."""
        sides = [labeling.n_clusters + 1 for labeling in self.labelings]

        def tabulate(positions: NDArray, weights: Weights, *codes: NDArray) -> list[RowBlock]:
            return [
                cross_table(codes[a], codes[b], weights, (sides[a], sides[b])) for a, b in pairs
            ]

        tables = self.rows.positions().reduce(tabulate, self.weights, *self.codes)
        return [table[:-1, :-1] for table in tables]

    def require_directions(self) -> None:
        """Raise if a clustered row has no cosine distance."""
        if self.rows.metric.name != "cosine":
            return
        counts = [labeling.n_clusters for labeling in self.labelings]

        def count_zero_rows(block: RowBlock, *all_codes: NDArray) -> list[int]:
            is_zero = squared_norms(block) == 0
            return [int((codes[is_zero] < k).sum()) for codes, k in zip(all_codes, counts)]

        if n_zero := max(self.rows.reduce(count_zero_rows, *self.codes)):
            raise ValueError(
                f"X has {n_zero} rows of all zeros, such as empty documents, whose cosine "
                "distance is undefined. Drop them, or give them zero sample_weight."
            )
