"""The report's figures, read from the partition's statistics and the indices' formulas."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import column_scatter
from .._indices.measure import Sampling, apply, find_obstacle
from .._indices.registry import DEFAULT_INDICES, INDICES
from .._partition.batch import Needs
from .._partition.diameters import cluster_diameters
from .._partition.partition import Partition
from .clustering import Clustering
from .coordinates import COORDINATE_METRICS

_TYPICAL_ROWS = 3


class Figures(NamedTuple):
    clusters: dict[str, NDArray]
    overall: dict[str, float]
    sample_size: int | None
    problems: list[str]  # why indices are NaN
    typical_rows: list[list[int]]
    column_scatter: NDArray | None  # where a column's spread is its say in the distances


def gather_figures(clustering: Clustering, sampling: Sampling | None) -> Figures:
    """Figures that the metric or the number of clusters leaves undefined are NaN."""
    labeling, unit, metric = clustering.labeling, clustering.rows.unit, clustering.rows.metric
    k, centred = labeling.n_clusters, clustering.partition
    sample = clustering.sample(Needs.SUMS | Needs.EXTREMES, sampling)
    paired = Partition(sample.batch)
    diameters = cluster_diameters(paired) * unit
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
    if rows.metric.name not in COORDINATE_METRICS or "w" in rows.metric.params:
        return None
    return column_scatter(rows.take(slice(None)), partition.row_weights / partition.size)
