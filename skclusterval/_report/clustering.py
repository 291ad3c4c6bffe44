"""One checked labelling of some rows: what the report and the displays start from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._geometry.rows import Rows
from .._indices.measure import Sampling, check_inputs_suit
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import sample_each
from .._validation.labels import Labeling, check_labelings
from .._validation.metrics import check_metric
from .._validation.weights import check_weights

SAMPLE_SIZE = 10_000


@dataclass(frozen=True, eq=False)
class Clustering:
    rows: Rows
    labeling: Labeling
    weights: Any
    noise: str

    @classmethod
    def of(
        cls,
        X: Any,
        labels: Any,
        sample_weight: Any,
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

    @cached_property
    def partition(self) -> Partition:
        """For figures about centroids, which always come from all rows."""
        return Partition(Batch(self.rows, [self.labeling], self.weights))

    def pair_partition(self, needs: Needs, sampling: Sampling | None) -> Partition:
        """For figures about pairs of rows: on a sample, if there are more rows than it holds."""
        rows, labelings = self.rows, [self.labeling]
        n_clustered = int(self.labeling.counts.sum())
        if sampling is None and rows.is_lazy:
            raise ValueError("A Dask array cannot offer all pairs of rows. Pass a sample_size.")
        if sampling is None or not (rows.is_lazy or sampling.size < n_clustered):
            return Partition(Batch(rows, labelings, self.weights, needs))
        rows.require_finite()
        (sample,) = sample_each(rows, labelings, self.weights, needs, sampling.size, sampling.seed)
        return Partition(sample.batch)

    def sample_size_of(self, partition: Partition) -> int | None:
        """How many rows a partition from `pair_partition` holds; None if it has them all."""
        counts = partition.labeling.counts
        return None if np.array_equal(counts, self.labeling.counts) else int(counts.sum())
