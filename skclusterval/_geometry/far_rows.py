"""Far rows: those more than three times as far from the middle as the 95th percentile of rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri

from .._data.blocks import is_dense, norms, standardize, to_dense
from .._data.dataset import Dataset
from .._data.lazy import computed
from .._data.metrics import EUCLIDEAN, Metric
from .._data.rows import Rows
from .._data.types import Column, RowBlock
from .coordinates import median_row
from .euclidean import Points, SquaredDistancesTo
from .pairs import Pairs
from .projection import principal_axes, project

_FAR = 3  # in radii of the other rows
_OUTSIDE_RADIUS = 0.05  # the share of rows beyond the radius; no more than that can be far
_NEGLIGIBLE = 0.1
_PROBES = 63  # enough rows to find the middle, or any group that is large enough to matter
# A group with 1% of the rows is a cluster. So is a smaller group of many rows, unless there are
# several such groups, which would use up the search's k. A placeholder for missing values makes
# one in every column.
_GROUP_SHARE, _GROUP_ROWS, _SHARE_OF_FAR_ROWS = 0.01, 30, 1 / 3
_TIGHT = 0.9  # a group is tight if this share of its rows lies within half of its reach
_WIDEST_GROUP = 12  # the largest reach, in radii: KMeans would spend all clusters on a wider group
# 2,000 Gaussian rows stay within these along their main axes, and any clear clusters do not.
_TESTED_AXES, _MOST_SHIFT, _MOST_EXCESS_KURTOSIS = 3, 0.1, 0.3
_LEVELS = np.linspace(0.05, 0.95, 19)

# These are measured by the Euclidean distance, which is quicker and finds the same rows.
_LIKE_EUCLIDEAN = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski"),
    *("seuclidean", "mahalanobis"),
)


class FarRows(NamedTuple):
    """The far rows, as sorted positions in X."""

    positions: NDArray = np.empty(0, np.intp)
    scattered: NDArray = np.empty(0, np.intp)  # those that lie in no tight group
    n_groups: int = 0


def find_far_rows(data: Dataset, min_cluster_size: float | None) -> FarRows:
    """The far rows. A tight group needs `min_cluster_size`, or else a size that suits the data."""
    if len(empty := _rows_without_direction(data)):
        far = find_far_rows(data.without(empty), min_cluster_size)
        return FarRows(
            np.union1d(empty, far.positions), np.union1d(empty, far.scattered), far.n_groups
        )
    rows = _to_measure(data)
    if rows.metric.has_centroids:
        distances, (inner, radius) = _from_median(data, rows)
    elif rows.is_lazy:
        return FarRows()  # nothing scores all rows of a Dask collection in such a metric
    else:
        distances = _from_medoid(rows, data.all_weights)
        inner, radius = _radii(distances, data.all_weights, data.size)
    if distances is None or not radius > 0:  # if most rows are equal, the rest must be clustered
        return FarRows()
    distances = np.where(distances < np.inf, distances, 0)  # a later pass names NaN as an error

    def beyond(radius: float, widest: float) -> FarRows:
        is_far = distances > _FAR * radius
        if data.weights is not None:  # a row of next to no weight pulls no centre
            is_far = is_far & (np.sqrt(data.weights) * distances > _NEGLIGIBLE * radius)
        if not len(positions := computed(np.flatnonzero(is_far))):
            return FarRows()
        reaches = np.clip(computed(distances[positions]) / 2, _FAR * radius, widest * radius)
        return _find_groups(data, rows, positions, reaches, min_cluster_size)

    # If over 5% of the rows are scattered, they inflate the radius, so try the 90th percentile.
    # Reject that result if it holds a tight group: so large a group is a cluster.
    if radius > _FAR * inner > 0 and not (far := beyond(inner, np.inf)).n_groups:
        return far
    return beyond(radius, _WIDEST_GROUP)


def is_one_gaussian(data: Dataset) -> bool:
    """Whether the rows clearly form one Gaussian. Samples too small to tell seldom pass."""
    if not data.metric.has_centroids:
        return False
    weights = data.pilot.all_weights
    block, weights = data.pilot.rows.take(np.flatnonzero(weights)), weights[weights > 0]
    along = standardize(project(block, principal_axes(block, _TESTED_AXES, weights)), weights)
    quantiles = np.quantile(along, _LEVELS, axis=0, weights=weights, method="inverted_cdf")
    excess = np.average(along**4, axis=0, weights=weights) - 3
    is_normal = (abs(quantiles.T - ndtri(_LEVELS)) < _MOST_SHIFT).all()
    return bool(is_normal and (abs(excess) < _MOST_EXCESS_KURTOSIS).all())


def _rows_without_direction(data: Dataset) -> NDArray:
    """Rows of zeros under the cosine, such as empty documents. Too many raise an error later."""
    if data.metric.name != "cosine":
        return np.empty(0, np.intp)
    is_empty = data.rows.map_rows(lambda block: norms(block) == 0, like=np.empty(0, bool))
    empty = computed(np.flatnonzero(is_empty & (data.weights is None or data.weights > 0)))
    return empty if len(empty) <= len(data) / 2 else empty[:0]


def _to_measure(data: Dataset) -> Rows:
    """The rows, with the metric that tells which are far."""
    rows = data.rows
    if rows.metric.name in _LIKE_EUCLIDEAN:
        return replace(rows, metric=EUCLIDEAN)
    if rows.metric.name != "gower":
        return rows
    # A far row widens a column's range, and so hides itself. Take the ranges of most rows.
    scales = []
    for scale, values in zip(rows.metric.params["columns"], data.pilot.rows.matrix.T):
        if scale["span"] and len(known := values[np.isfinite(values)]):
            ends = np.quantile(known, [_OUTSIDE_RADIUS, 1 - _OUTSIDE_RADIUS])
            scale = scale | {"span": float(np.ptp(ends)) or scale["span"]}
        scales.append(scale)
    return replace(rows, metric=Metric("gower", {"columns": scales}))


def _radii(distances: NDArray, weights: NDArray, total: float) -> NDArray:
    """The 90th and the 95th percentile. In a small table, two rows may lie beyond the second."""
    if not (weights := weights * np.isfinite(distances)).any():
        return np.zeros(2)
    most = 2 * _OUTSIDE_RADIUS
    outside = np.array([most, np.clip(2 / total, _OUTSIDE_RADIUS, most)]) + 1e-9
    return np.quantile(distances, 1 - outside, weights=weights, method="inverted_cdf")


def _from_median(data: Dataset, rows: Rows) -> tuple[Column | None, NDArray]:
    """Each row's distance from the pilot's median (None if no row can be far), and `_radii`."""
    pilot, weights = replace(rows, matrix=data.pilot.rows.matrix), data.pilot.all_weights
    median = _median(pilot.take(_spread_evenly(weights)))
    to_sparse_median = None if is_dense(median) else SquaredDistancesTo(Points(median))

    def measure(block: RowBlock) -> NDArray:
        with np.errstate(over="ignore", invalid="ignore"):
            if to_sparse_median:
                return np.sqrt(to_sparse_median(Points(block))[:, 0])
            return norms(block - median)

    distances = pilot.map_rows(measure, like=np.empty(0))
    radii = _radii(distances, weights, data.size)
    if len(pilot) == len(rows):
        return distances, radii
    if rows.metric == EUCLIDEAN and data.is_known_to_lie_within(_FAR * radii[0], of=median):
        return None, radii
    return rows.map_rows(measure, like=np.empty(0), n_visits=2), radii


@np.errstate(over="ignore", invalid="ignore")
def _median(block: RowBlock) -> RowBlock:
    """The column medians, as one row. A sparse column that most rows do not store gives 0."""
    if (median := median_row(block)) is not None:
        return median[None]  # NaN sorts last, and so does no harm
    columns, counts = np.unique(block.indices, return_counts=True)
    columns = columns[2 * counts >= block.shape[0]]
    values = _median(to_dense(block[:, columns]))[0]
    return sparse.csr_array((values, columns, [0, len(columns)]), (1, block.shape[1]))


def _from_medoid(rows: Rows, weights: NDArray) -> NDArray:
    """Each row's distance from the medoid of a small sample."""
    probes, pairs = np.unique(_spread_evenly(weights)), Pairs(rows.checked(), weights)
    to_medoid = pairs.to(probes[[pairs.to(probes)(probes).sum(axis=1).argmin()]])
    everyone = np.arange(len(rows))
    distances = np.concatenate([to_medoid(everyone[s])[:, 0] for s in pairs.strips(len(rows), 1)])
    return _as_lengths(distances, rows.metric)


def _find_groups(
    data: Dataset, rows: Rows, positions: NDArray, reaches: NDArray, min_size: float | None
) -> FarRows:
    """Sort the far rows into groups. A group lies within the reach of one of its rows."""
    far = replace(data, rows=rows).subset(positions)
    weights = far.all_weights
    if min_size is None:
        by_share = _GROUP_SHARE * (data.size - weights.sum())
        by_count = max(_GROUP_ROWS * data.row_weight, _SHARE_OF_FAR_ROWS * weights.sum())
        min_size = max(np.floor(min(by_share, by_count)), 3 * data.row_weight)
    pairs = Pairs(far.rows, weights, chordal=rows.metric.has_centroids)
    probes, everyone = np.unique(_spread_evenly(weights)), np.arange(len(far))
    to_probes = pairs.to(probes)
    strips = (to_probes(everyone[strip]) for strip in pairs.strips(len(far), len(probes)))
    distances = _as_lengths(np.concatenate([*strips]), rows.metric)
    is_near = distances < reaches[probes]
    inner, outer = weights @ (distances < reaches[probes] / 2), weights @ is_near
    is_grouped, n_groups = np.zeros(len(far), bool), 0
    for middle in np.flatnonzero((outer >= min_size) & (inner >= _TIGHT * outer)):
        n_groups += not is_grouped[probes[middle]]
        is_grouped |= is_near[:, middle]
    return FarRows(positions, positions[~is_grouped], n_groups)


def _as_lengths(distances: NDArray, metric: Metric) -> NDArray:
    """The correlation distance grows as a square does, and would make too many rows far."""
    return np.sqrt(distances) if metric.name == "correlation" else distances


def _spread_evenly(weights: NDArray) -> NDArray:
    """The positions at even steps of the running weight."""
    running = weights.cumsum()
    return running.searchsorted((np.arange(_PROBES) + 0.5) / _PROBES * running[-1])
