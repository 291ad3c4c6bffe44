"""The report's figures, read from the partition's statistics and the indices' formulas."""

from typing import Any, NamedTuple

import numpy as np

from .._indices.measure import Sampling, apply, find_obstacle
from .._indices.registry import DEFAULT_INDICES, INDICES
from .._partition.batch import Needs
from .._partition.diameters import cluster_diameters
from .clustering import Clustering


class Figures(NamedTuple):
    clusters: dict[str, Any]
    overall: dict[str, float]
    sample_size: int | None
    problems: list[str]  # why indices are NaN


def gather_figures(clustering: Clustering, sampling: Sampling | None) -> Figures:
    """Figures that the metric or the number of clusters leaves undefined are NaN."""
    labeling, unit = clustering.labeling, clustering.rows.unit
    k, has_centroids = labeling.n_clusters, clustering.rows.metric.has_centroids
    paired = clustering.pair_partition(Needs.SUMS | Needs.EXTREMES, sampling)
    diameters = cluster_diameters(paired) * unit

    sizes = labeling.sizes
    clusters: dict[str, Any] = {
        "cluster": labeling.names,
        "size": sizes if (sizes % 1).any() or sizes.max() > 2**53 else sizes.astype(np.int64),
        "scatter": np.full(k, np.nan),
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
    if has_centroids:
        centred = clustering.partition
        if k > 1:
            rivals = centred.rivals()
            clusters.update(rival=labeling.names[rivals.worst], rival_ratio=rivals.worst_ratio)
        clusters["scatter"] = centred.scatter() * unit
        overall["between_sum_of_squares"] = float(centred.between_sum_of_squares) * unit * unit
        overall["within_sum_of_squares"] = float(centred.sum_of_squares.sum()) * unit * unit

    problems = []
    for index in (INDICES[name] for name in DEFAULT_INDICES):
        needs_centroids = Needs.CENTROIDS in index.needs
        if find_obstacle(index, labeling) is None and (has_centroids or not needs_centroids):
            partition = clustering.partition if needs_centroids else paired
            overall[index.name], problem = apply(index, partition)
            problems += [problem] if problem else []
    overall = {name: float(value) for name, value in overall.items()}
    return Figures(clusters, overall, clustering.sample_size_of(paired), problems)
