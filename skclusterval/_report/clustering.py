"""A validated labelling of the rows, and its figures. Reports and displays start from these."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA, TruncatedSVD

from .._criteria.strays import without_strays
from .._data.blocks import column_scatter
from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.lazy import require_in_memory
from .._data.order import check_same_order
from .._data.rows import SHIFT_INVARIANT, Rows
from .._data.types import ColumnLike, Weights
from .._data.variables import MAX_DENSE_COLUMNS, Source
from .._estimators.labels import known_labels
from .._estimators.trace import Trace
from .._indices.measure import Sampling, apply, check_inputs_suit, find_obstacle
from .._indices.registry import DEFAULT_INDICES, INDICES
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import Sample, sample_each

SAMPLE_SIZE = 10_000
_TYPICAL_ROWS = 3


class Columns(NamedTuple):
    rows: Rows
    column_names: list[str] | None


@dataclass(frozen=True, eq=False)
class Clustering:
    data: Dataset
    labeling: Labeling
    noise: str
    set_aside_size: float = 0.0  # total weight of a search's strays; in `data` they weigh 0
    column_names: list[str] | None = None  # of `data`
    unprojected: Columns | None = None  # the input of a step such as PCA, if `data` is its output

    @classmethod
    def of(
        cls, data: Dataset, labels: ColumnLike, noise: str, set_aside_size: float = 0.0
    ) -> Clustering:
        check_inputs_suit([], data.rows, sampling=None)
        (labeling,) = data.encode([labels], noise)
        require_clusters(labeling)
        labeling = without_strays(labeling, 1, set_aside_size)
        rest = data.without_left_out([labeling])
        return cls(rest, labeling, noise, set_aside_size, data.column_names)

    @classmethod
    def from_trace(
        cls, trace: Trace, sample_weight: ColumnLike, labels: ColumnLike = None
    ) -> Clustering:
        """A fitted estimator's clusters, or other `labels`, in the space that a search scores."""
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

    def sample_with_noise(self, size: int, seed: int) -> Clustering:
        """A sample stratified by cluster, noise included, and weighted to represent all rows."""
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


class Figures(NamedTuple):
    clusters: dict[str, NDArray]
    overall: dict[str, float]
    sample_size: int | None
    problems: list[str]  # why indices are NaN
    typical_rows: list[list[int]]
    column_scatter: NDArray | None  # None unless a column's spread sets its effect on distances


def gather_figures(clustering: Clustering, sampling: Sampling | None) -> Figures:
    """Figures that the metric or the number of clusters leaves undefined are NaN."""
    labeling, unit, metric = clustering.labeling, clustering.rows.unit, clustering.rows.metric
    k, centred = labeling.n_clusters, clustering.partition
    sample = clustering.sample(Needs.SUMS | Needs.EXTREMES, sampling)
    paired = Partition(sample.batch)
    diameters = paired.diameters * unit
    if not metric.has_centroids:
        centred = paired  # medoids are found among pairs of rows too

    sizes = labeling.sizes
    clusters: dict[str, NDArray] = {
        "cluster": labeling.names,
        "size": sizes if (sizes % 1).any() or sizes.max() > 2**53 else sizes.astype(np.int64),
        "scatter": centred.scatter() * unit,
        "diameter": diameters,
        "silhouette": np.full(k, np.nan),
        "rival": np.full(k, None),
        "rival_ratio": np.full(k, np.nan),
    }
    overall = {
        **dict.fromkeys(DEFAULT_INDICES, np.nan),
        "between_sum_of_squares": np.nan,
        "within_sum_of_squares": np.nan,
        "smallest_gap": paired.smallest_gap * unit if k > 1 else np.nan,
        "largest_diameter": diameters.max(),
        "noise_fraction": labeling.noise_fraction,
    }
    if k > 1:
        clusters["silhouette"] = paired.sum_by_cluster(paired.silhouettes) / sizes
        rivals = centred.rivals()
        clusters.update(rival=labeling.names[rivals.worst], rival_ratio=rivals.worst_ratio)
    if metric.has_centroids:
        overall["between_sum_of_squares"] = float(centred.between_sum_of_squares) * unit * unit
        overall["within_sum_of_squares"] = float(centred.sum_of_squares.sum()) * unit * unit

    problems = []
    for index in (INDICES[name] for name in DEFAULT_INDICES):
        if find_obstacle(index, labeling) is None and index.suits(metric):
            partition = centred if Needs.CENTROIDS in index.needs else paired
            overall[index.name], problem = apply(index, partition)
            problems += [problem] if problem else []
    overall = {name: float(value) for name, value in overall.items()}
    typical = [sample.positions[rows].tolist() for rows in _most_central(paired)]
    sample_size = clustering.sample_size_of(paired)
    return Figures(clusters, overall, sample_size, problems, typical, _column_scatter(paired))


def _most_central(partition: Partition) -> list[NDArray]:
    """Per cluster, the rows with the smallest sums of distances to its other rows."""
    sums = partition.pair_sums.own
    return [
        rows[np.argsort(sums[rows], kind="stable")[:_TYPICAL_ROWS]] for rows in partition.groups
    ]


def _column_scatter(partition: Partition) -> NDArray | None:
    rows = partition.batch.rows
    if rows.metric.name not in SHIFT_INVARIANT or "w" in rows.metric.params:
        return None
    return column_scatter(rows.take(slice(None)), partition.row_weights / partition.size)
