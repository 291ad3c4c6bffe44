"""One checked labelling of some rows: what the report and the displays start from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.metrics import check_metric
from .._data.rows import Rows
from .._data.types import (
    ColumnLike,
    TableLike,
    Weights,
)
from .._data.weights import check_weights
from .._indices.measure import Sampling, check_inputs_suit
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import sample_each

SAMPLE_SIZE = 10_000


@dataclass(frozen=True, eq=False)
class Clustering:
    rows: Rows
    labeling: Labeling
    weights: Weights
    noise: str

    @classmethod
    def of(
        cls,
        X: TableLike,
        labels: ColumnLike,
        sample_weight: ColumnLike,
        noise: str,
        metric: Any,
        metric_params: Any = None,
    ) -> "Clustering":
        rows = Rows.of(X, check_metric(metric, metric_params))
        check_inputs_suit([], rows, sampling=None)
        weights = check_weights(sample_weight, rows.matrix)
        (labeling,) = check_labelings([labels], rows.matrix, weights, noise)
        if labeling.n_clusters == 0:
            raise ValueError(
                "Every row is noise, so there are no clusters to show. Negative labels count as "
                'noise; if they name clusters, pass noise="cluster".'
            )
        return cls(rows.without_left_out([labeling]), labeling, weights, noise)

    @property
    def data(self) -> Dataset:
        return Dataset(self.rows, self.weights)

    @cached_property
    def partition(self) -> Partition:
        """For figures about centroids, which always come from all rows."""
        return Partition(Batch(self.data, [self.labeling]))

    def pair_partition(self, needs: Needs, sampling: Sampling | None) -> Partition:
        """For figures about pairs of rows: on a sample, if there are more rows than it holds."""
        rows, labelings = self.rows, [self.labeling]
        n_clustered = int(self.labeling.counts.sum())
        if sampling is None and rows.is_lazy:
            raise ValueError("A Dask array cannot offer all pairs of rows. Pass a sample_size.")
        if sampling is None or not (rows.is_lazy or sampling.size < n_clustered):
            return Partition(Batch(self.data, labelings, needs))
        rows.require_finite()
        (sample,) = sample_each(self.data, labelings, needs, sampling.size, sampling.seed)
        return Partition(sample.batch)

    def sample_size_of(self, partition: Partition) -> int | None:
        """How many rows a partition from `pair_partition` holds; None if it has them all."""
        counts = partition.labeling.counts
        return None if np.array_equal(counts, self.labeling.counts) else int(counts.sum())
