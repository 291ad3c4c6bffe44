"""Project rows and centroids onto the axes of a plot."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import to_dense
from .._data.dataset import Dataset
from .._data.lazy import align_column
from .._data.matrix import check_matrix, column_names
from .._data.metrics import EUCLIDEAN
from .._data.rows import Rows
from .._data.types import RowBlock, TableLike
from .._geometry.euclidean import Points
from .._geometry.pairs import distances_to
from .._geometry.projection import find_projection, landmark_scaling
from .._indices.measure import Sampling
from .._partition.batch import Needs
from .._report.clustering import SAMPLE_SIZE, Clustering

# Principal coordinates come from each row's distances to some rows, the landmarks.
_LANDMARKS = (30, 300)  # the fewest, as for a callable metric, and the most
_LANDMARK_DISTANCES = 3 * 10**7  # about a second's worth


class Plane(NamedTuple):
    """Coordinates along one or two axes."""

    place: Callable[[Points], NDArray]  # maps Points, in the rows' internal unit, to coordinates
    axis_names: list[str]


def as_features(
    data: Dataset, names: Sequence[str] | None, n_axes: int
) -> tuple[Dataset, Sequence[str] | None]:
    """Convert the rows to a space that has centroids, and name its columns.

    Every metric but the cosine is replaced by the Euclidean. Rows with categories or missing cells
    are not points, so their principal coordinates are used.
    """
    rows = data.rows
    if rows.metric.has_centroids:
        return data, names
    if rows.metric.name == "haversine":
        return Dataset(_in_degrees(data), data.weights), ["longitude (°E)", "latitude (°N)"]
    is_points = rows.has_coordinates and rows.metric.name != "nan_euclidean"
    if is_points or rows.metric.is_precomputed:
        return Dataset(Rows.of(rows.matrix, EUCLIDEAN), data.weights), names
    flat = Rows.of(_principal_coordinates(data, n_axes))
    return Dataset(flat, data.weights), [f"principal coordinate {i + 1}" for i in range(n_axes)]


def at_coordinates(data: Dataset, coordinates: TableLike) -> tuple[Dataset, Sequence[str] | None]:
    """The user's coordinates, chunked like the rows, and the names of the two axes."""
    matrix = check_matrix(coordinates)
    if matrix.shape != (len(data), 2):
        raise ValueError(
            f"coordinates must have two columns and a row for each of the {len(data):,} rows of "
            f"X, but has shape {matrix.shape}."
        )
    columns = [align_column(matrix[:, axis], data.rows.matrix) for axis in range(2)]
    names = column_names(coordinates) or ["coordinate 1", "coordinate 2"]
    return Dataset(Rows.of(np.stack(columns, axis=1)), data.weights), names


def _in_degrees(data: Dataset) -> Rows:
    """Longitude and latitude. Places around the date line stay together, with 0 to 360 degrees."""

    def convert(radians: RowBlock, west: float) -> NDArray:
        latitudes, longitudes = np.degrees(to_dense(radians)).T
        return np.column_stack([(longitudes - west) % 360 + west, latitudes])

    pilot = data.pilot.rows.take(slice(None))
    usual, pacific = (np.nanstd(convert(pilot, west)[:, 0]) for west in (-180, 0))
    place = partial(convert, west=0 if pacific < usual / 2 else -180)
    return Rows.of(data.rows.map_rows(place, like=np.empty((0, 2))))


def _principal_coordinates(data: Dataset, n_axes: int) -> NDArray:
    """Landmark MDS: scale a sample classically, then place each row by its distances to it."""
    rows = data.rows.checked()
    weights = np.ones(len(rows)) if data.weights is None else np.asarray(data.weights)
    count = 0 if callable(rows.metric.name) else _LANDMARK_DISTANCES // len(rows)
    count = min(int(np.clip(count, *_LANDMARKS)), int(np.count_nonzero(weights)))
    rng = np.random.default_rng(0)
    landmarks = rows.subset(np.sort(rng.choice(len(rows), count, False, weights / weights.sum())))
    squares = distances_to(landmarks, landmarks.matrix) ** 2
    scale = landmark_scaling(squares, n_axes, keeps_weak_axes=True)  # or the plot may be a line

    def place(block: NDArray) -> NDArray:
        found = scale(distances_to(replace(landmarks, matrix=block), landmarks.matrix) ** 2)
        return np.pad(found, [(0, 0), (0, n_axes - found.shape[1])])

    return rows.map_rows(place, like=np.empty((0, n_axes)))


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
    sample = clustering.sample(Needs.CENTROIDS, Sampling(SAMPLE_SIZE, seed=0)).batch
    projection = find_projection(sample.rows.take(slice(None)), sample.weights, n_axes)
    unit = rows.unit
    return Plane(
        lambda points: projection(points) * unit,
        [
            f"principal component {axis + 1} ({share:.0%} of the variance)"
            for axis, share in enumerate(projection.shares)
        ],
    )
