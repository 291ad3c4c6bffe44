"""One checked labelling of some rows: what the report and the displays start from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA, TruncatedSVD

from .._criteria.strays import without_strays
from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.lazy import require_in_memory
from .._data.order import check_same_order
from .._data.rows import Rows
from .._data.types import ColumnLike, Weights
from .._data.variables import MAX_DENSE_COLUMNS, Source
from .._estimators.labels import known_labels
from .._estimators.trace import Trace
from .._indices.measure import Sampling, check_inputs_suit
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import Sample, sample_each

SAMPLE_SIZE = 10_000


class Columns(NamedTuple):
    rows: Rows
    column_names: list[str] | None


@dataclass(frozen=True, eq=False)
class Clustering:
    data: Dataset
    labeling: Labeling
    noise: str
    set_aside_size: float = 0.0  # the weight of a search's strays, which have none in `data`
    column_names: list[str] | None = None  # of `data`
    unprojected: Columns | None = None  # the input of a step such as PCA, if `data` is its output

    @classmethod
    def of(
        cls, data: Dataset, labels: ColumnLike, noise: str, set_aside_size: float = 0.0
    ) -> "Clustering":
        check_inputs_suit([], data.rows, sampling=None)
        (labeling,) = data.encode([labels], noise)
        require_clusters(labeling)
        labeling = without_strays(labeling, 1, set_aside_size)
        rest = data.without_left_out([labeling])
        return cls(rest, labeling, noise, set_aside_size, data.column_names)

    @classmethod
    def from_trace(
        cls, trace: Trace, sample_weight: ColumnLike, labels: ColumnLike = None
    ) -> "Clustering":
        """A fitted estimator's clusters, or other `labels`, where and as a search scores them."""
        check_same_order(trace.stages[0], sample_weight, "sample_weight")
        labels = known_labels(trace) if labels is None else labels
        data = Dataset.of(trace.scored, sample_weight, trace.metric)
        aside_size = 0.0
        if trace.search and trace.has_strays:
            size, data = data.size, data.without(trace.search.strays)
            aside_size = size - data.size
        clustering = cls.of(data, labels, trace.noise, aside_size)
        names = trace.names_at(trace.scored_stage)
        return replace(clustering, column_names=names, unprojected=_before_projection(trace))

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

    def sample(self, needs: Needs, sampling: Sampling | None) -> Sample:
        """For figures about pairs of rows: all clustered rows, or a sample if they are more."""
        rows, labelings = self.rows, [self.labeling]
        if sampling is None:
            require_in_memory(rows.matrix, "Comparing all pairs of rows", "Pass a sample_size")
        if sampling is None or Source(rows.matrix).can_read_all(sampling.size):
            return Sample(np.arange(len(rows)), Batch(self.data, labelings, needs))
        rows.require_finite()
        return sample_each(self.data, labelings, needs, sampling.size, sampling.seed)[0]

    def sample_with_noise(self, size: int, seed: int) -> "Clustering":
        """Rows of every cluster and of the noise, by cluster, weighted to stand for all rows."""
        codes, k = self.labeling.codes, self.labeling.n_clusters
        (groups,) = check_labelings([codes], self.rows.matrix, self.weights, "cluster")
        ((positions, batch),) = sample_each(self.data, [groups], Needs.CENTROIDS, size, seed)
        codes = batch.labelings[0].codes
        labeling = replace(self.labeling, codes=codes, counts=np.bincount(codes)[:k], sums=None)
        data, before = Dataset(batch.rows, batch.row_weights), self.unprojected
        before = before and before._replace(rows=before.rows.subset(positions))
        return replace(self, data=data, labeling=labeling, unprojected=before)

    def sample_size_of(self, partition: Partition) -> int | None:
        """How many rows a partition of a `sample` holds; None if it has them all."""
        counts = partition.labeling.counts
        return None if (counts == self.labeling.counts).all() else int(counts.sum())


def _before_projection(trace: Trace) -> Columns | None:
    for stage, (_, step) in enumerate(trace.transformers[: trace.scored_stage]):
        if isinstance(step, PCA | TruncatedSVD) and step.n_features_in_ <= MAX_DENSE_COLUMNS:
            return Columns(Rows.of(trace.stages[stage]), trace.names_at(stage))
    return None


def require_clusters(labeling: Labeling) -> None:
    if labeling.n_clusters == 0:
        raise ValueError(
            "Every row is noise, so there are no clusters to show. Negative labels count as "
            'noise; if they name clusters, pass noise="cluster".'
        )
