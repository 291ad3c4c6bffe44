"""Distances from any rows to the few points that a fitted model keeps, in any metric."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from .._data.blocks import to_dense
from .._data.lazy import require_in_memory
from .._data.metrics import Metric
from .._data.rows import Rows
from .._data.types import RowBlock, TableLike
from .euclidean import Points, SquaredDistancesTo
from .pairs import distances_to


def read_like(X: TableLike, metric: Metric, unit: float) -> Rows:
    """Check new rows, and give them a fit's metric and unit. If precomputed, X is distances."""
    require_in_memory(X, "This method", "Pass a part at a time")
    if metric.is_precomputed:
        return Rows(check_array(X, input_name="X"), metric)
    return replace(Rows.of(X, metric), unit=unit, origin=None).checked()


def squared_distances(rows: Rows, points: RowBlock) -> NDArray:
    """Squared distances in `rows.unit`, one column per point. If precomputed, points are positions.

    Under the cosine, the distances are Euclidean, from rows that are scaled to length 1.
    """
    if rows.metric.is_precomputed:
        return np.square(rows.matrix[:, points], dtype=np.float64)
    if not rows.holds_cells and points.dtype != object:
        points = sparse.csr_array(points) if rows.is_sparse else to_dense(points)
    if not rows.metric.has_centroids:
        return np.square(distances_to(rows, points))
    points = points if rows.origin is None else points - rows.origin
    to_points = SquaredDistancesTo(Points(points.astype(np.float64) / rows.unit))
    like = np.empty((0, points.shape[0]))
    return rows.map_rows(lambda block: to_points(Points(block)), like=like)
