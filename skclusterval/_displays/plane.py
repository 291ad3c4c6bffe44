"""Where rows and centroids go on the page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import to_dense
from .._data.dataset import Dataset
from .._data.labels import check_labelings
from .._data.metrics import EUCLIDEAN
from .._data.rows import Rows
from .._geometry.euclidean import Points
from .._geometry.projection import find_projection
from .._indices.measure import Sampling
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import sample_each
from .._report.clustering import SAMPLE_SIZE, Clustering


class Plane(NamedTuple):
    """Coordinates along one or two axes."""

    place: Any  # from Points, as rows hold them, to coordinates
    axis_names: list[str]


def as_features(rows: Rows) -> Rows:
    """Rows that have centroids: any metric but the cosine gives way to the Euclidean."""
    return rows if rows.metric.has_centroids else Rows.of(rows.matrix, EUCLIDEAN)


def choose_plane(clustering: Clustering, names: Sequence[str] | None, n_axes: int) -> Plane:
    """The columns themselves if there are few enough, or else the first principal components."""
    rows = clustering.rows
    if rows.shape[1] <= n_axes:
        origin = 0 if rows.origin is None else rows.origin
        suffix = " (rows scaled to length 1)" * (rows.metric.name == "cosine")
        own_names = names or [f"x{column}" for column in range(rows.shape[1])]
        return Plane(
            lambda points: to_dense(points.rounded()) * rows.unit + origin,
            [name + suffix for name in own_names],
        )
    rows.require_finite()
    labelings, weights = [clustering.labeling], clustering.weights
    ((_, sample),) = sample_each(
        Dataset(rows, weights), labelings, Needs.CENTROIDS, SAMPLE_SIZE, seed=0
    )
    projection = find_projection(sample.rows.take(slice(None)), sample.weights, n_axes)
    unit = rows.unit
    return Plane(
        lambda points: projection(points) * unit,
        [
            f"principal component {axis + 1} ({share:.0%} of the variance)"
            for axis, share in enumerate(projection.shares)
        ],
    )


class Map(NamedTuple):
    points: NDArray
    codes: NDArray  # per point: its cluster, or -1 for noise
    centroids: NDArray
    radii: NDArray
    n_rows: int  # of which the points may be a sample


def map_clusters(clustering: Clustering, plane: Plane, sampling: Sampling | None) -> Map:
    """Some rows of each cluster and of the noise; and from all rows, centroids and scatter."""
    labeling, weights, place = clustering.labeling, clustering.weights, plane.place
    like = np.empty((0, len(plane.axis_names)))
    flat = Rows.of(clustering.rows.map_rows(lambda block: place(Points(block)), like=like))
    partition = Partition(Batch(Dataset(flat, weights), [labeling]))
    centroids = partition.centroids.rounded() * flat.unit

    # Taken as one more cluster, the noise gets its share of the sample.
    (groups,) = check_labelings([labeling.codes], flat.matrix, weights, noise="cluster")
    n_rows = int(groups.counts.sum())
    sampling = sampling or Sampling(n_rows, seed=0)
    ((_, sample),) = sample_each(
        Dataset(flat, weights), [groups], Needs.CENTROIDS, sampling.size, sampling.seed
    )
    codes = np.where(sample.codes[0] < labeling.n_clusters, sample.codes[0], -1)
    return Map(sample.rows.matrix, codes, centroids, partition.scatter() * flat.unit, n_rows)
