"""One checked labelling of some rows: what the report and the displays start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._criteria.strays import mark_rows, set_aside, without_strays
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.order import check_same_order
from .._data.rows import Rows
from .._data.types import ColumnLike, Weights
from .._estimators.labels import known_labels
from .._estimators.trace import Trace
from .._indices.measure import Sampling, check_inputs_suit
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import Sample, sample_each

SAMPLE_SIZE = 10_000


@dataclass(frozen=True, eq=False)
class Clustering:
    data: Dataset
    labeling: Labeling
    noise: str
    set_aside_size: float = 0.0  # the weight of a search's strays, which have none in `data`

    @classmethod
    def of(
        cls, data: Dataset, labels: ColumnLike, noise: str, set_aside_size: float = 0.0
    ) -> "Clustering":
        check_inputs_suit([], data.rows, sampling=None)
        (labeling,) = data.encode([labels], noise)
        require_clusters(labeling)
        labeling = without_strays(labeling, 1, set_aside_size)
        return cls(data.without_left_out([labeling]), labeling, noise, set_aside_size)

    @classmethod
    def from_trace(cls, trace: Trace, sample_weight: ColumnLike) -> "Clustering":
        """A fitted estimator's clusters where they are scored, and as a search scores them."""
        check_same_order(trace.stages[0], sample_weight, "sample_weight")
        labels, data = known_labels(trace), Dataset.of(trace.scored, sample_weight, trace.metric)
        aside_size = 0.0
        if trace.search and trace.has_strays:
            data, aside_size = set_aside(data, mark_rows(data, trace.search.strays))
        return cls.of(data, labels, trace.noise, aside_size)

    @property
    def rows(self) -> Rows:
        return self.data.rows

    @property
    def weights(self) -> Weights:
        return self.data.weights

    @cached_property
    def partition(self) -> Partition:
        """For figures about centroids, which always come from all rows."""
        return Partition(Batch(self.data, [self.labeling]))

    def pair_partition(self, needs: Needs, sampling: Sampling | None) -> Partition:
        """For figures about pairs of rows: on a sample, if there are more rows than it holds."""
        return Partition(self.sample(needs, sampling).batch)

    def sample(self, needs: Needs, sampling: Sampling | None) -> Sample:
        """The rows of `pair_partition`, with their positions."""
        rows, labelings = self.rows, [self.labeling]
        n_clustered = int(self.labeling.counts.sum())
        if sampling is None and rows.is_lazy:
            raise ValueError("A Dask array cannot offer all pairs of rows. Pass a sample_size.")
        if sampling is None or not (rows.is_lazy or sampling.size < n_clustered):
            return Sample(np.arange(len(rows)), Batch(self.data, labelings, needs))
        rows.require_finite()
        return sample_each(self.data, labelings, needs, sampling.size, sampling.seed)[0]

    def sample_size_of(self, partition: Partition) -> int | None:
        """How many rows a partition from `pair_partition` holds; None if it has them all."""
        counts = partition.labeling.counts
        return None if (counts == self.labeling.counts).all() else int(counts.sum())


def require_clusters(labeling: Labeling) -> None:
    if labeling.n_clusters == 0:
        raise ValueError(
            "Every row is noise, so there are no clusters to show. Negative labels count as "
            'noise; if they name clusters, pass noise="cluster".'
        )
