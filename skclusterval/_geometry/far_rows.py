"""Far rows: those more than three times as far from the middle as the 95th percentile of rows."""

from collections.abc import Callable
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
from .euclidean import Points, SquaredDistancesTo
from .pairs import Pairs
from .projection import principal_axes, project

_FAR = 3  # in radii of the other rows
_OUTSIDE_RADIUS = 0.05  # the share of the rows, and so the most that can be far
_NEGLIGIBLE = 0.1
_PROBES = 63  # rows that are enough to find the middle, or a group that is large enough to matter
# A group of 1% of the rows is a cluster. So is a smaller one of many rows, unless it is one of
# several, which would use up the search's k: a placeholder makes such a group in every column.
_GROUP_SHARE, _GROUP_ROWS, _SHARE_OF_FAR_ROWS = 0.01, 30, 1 / 3
_TIGHT = 0.9  # of the rows around a tight group, this share lie within half the distance
# 2,000 Gaussian rows stay within these along their main axes, and any clear clusters do not.
_TESTED_AXES, _MOST_SHIFT, _MOST_EXCESS_KURTOSIS = 3, 0.1, 0.3
_LEVELS = np.linspace(0.05, 0.95, 19)

# These are measured by the Euclidean distance, which is quicker and finds the same rows.
_LIKE_EUCLIDEAN = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski"),
    *("seuclidean", "mahalanobis"),
)


class FarRows(NamedTuple):
    """Positions in X, rising."""

    positions: NDArray = np.empty(0, np.intp)
    scattered: NDArray = np.empty(0, np.intp)  # those that lie in no tight group


@np.errstate(invalid="ignore")
def find_far_rows(data: Dataset, min_cluster_size: float | None) -> FarRows:
    """The far rows. A tight group needs `min_cluster_size`, or else a size that suits the data."""
    rows, pilot = _to_measure(data.rows, data.pilot), data.pilot
    weights = np.ones(len(pilot)) if pilot.weights is None else pilot.weights
    if rows.metric.has_centroids:
        sample = replace(rows, matrix=pilot.rows.matrix)
        distances, measure_all = _from_median(data, rows, sample, weights)
    elif rows.is_lazy:
        return FarRows()  # nothing scores all rows of a Dask collection in such a metric
    else:
        everyone = _from_medoid(rows, data.weights)
        distances, measure_all = everyone[data.pilot_positions], lambda limit: everyone
    weights = weights * np.isfinite(distances)  # NaN is an error, which a later pass names
    if not weights.any():
        return FarRows()

    # In a small table, one or two rows are more than the usual share.
    outside = np.clip(2 / data.size, _OUTSIDE_RADIUS, 2 * _OUTSIDE_RADIUS) + 1e-9
    radius = np.quantile(distances, 1 - outside, weights=weights, method="inverted_cdf")
    if not radius > 0:  # most rows are equal, and the others are all that there is to cluster
        return FarRows()
    everyone = measure_all(_FAR * radius)
    is_far = (everyone > _FAR * radius) & (everyone < np.inf)
    if data.weights is not None and len(is_far):  # a row of next to no weight pulls no centre
        is_far = is_far & (np.sqrt(data.weights) * everyone > _NEGLIGIBLE * radius)
    if not len(positions := computed(np.flatnonzero(is_far))):
        return FarRows()
    is_grouped = _find_groups(data, rows, positions, _FAR * radius, min_cluster_size)
    return FarRows(positions, positions[~is_grouped])


def is_one_gaussian(data: Dataset) -> bool:
    """Whether the rows plainly have no clusters. Too few rows to tell seldom pass."""
    if not data.metric.has_centroids:
        return False
    pilot = data.pilot
    weights = np.ones(len(pilot)) if pilot.weights is None else pilot.weights
    block, weights = pilot.rows.take(np.flatnonzero(weights)), weights[weights > 0]
    along = standardize(project(block, principal_axes(block, _TESTED_AXES, weights)), weights)
    quantiles = np.quantile(along, _LEVELS, axis=0, weights=weights, method="inverted_cdf")
    excess = np.average(along**4, axis=0, weights=weights) - 3
    is_normal = (abs(quantiles.T - ndtri(_LEVELS)) < _MOST_SHIFT).all()
    return bool(is_normal and (abs(excess) < _MOST_EXCESS_KURTOSIS).all())


def _to_measure(rows: Rows, pilot: Dataset) -> Rows:
    """The rows, with the metric that tells which are far."""
    if rows.metric.name in _LIKE_EUCLIDEAN:
        return replace(rows, metric=EUCLIDEAN)
    if rows.metric.name != "gower":
        return rows
    # A far row widens a column's range, and so hides itself. Take the ranges of most rows.
    scales = []
    for scale, values in zip(rows.metric.params["columns"], pilot.rows.matrix.T):
        if scale["span"] and len(known := values[np.isfinite(values)]):
            ends = np.quantile(known, [_OUTSIDE_RADIUS, 1 - _OUTSIDE_RADIUS])
            scale = scale | {"span": float(np.ptp(ends)) or scale["span"]}
        scales.append(scale)
    return replace(rows, metric=Metric("gower", {"columns": scales}))


def _from_median(
    data: Dataset, rows: Rows, sample: Rows, weights: NDArray
) -> tuple[NDArray, Callable[[float], Column]]:
    """The sample's distances from its median, and the means to measure all rows."""
    median = _median(sample.take(_spread_evenly(weights)))
    to_sparse_median = None if is_dense(median) else SquaredDistancesTo(Points(median))

    def measure(block: RowBlock) -> NDArray:
        with np.errstate(over="ignore", invalid="ignore"):
            if to_sparse_median:
                return np.sqrt(to_sparse_median(Points(block))[:, 0])
            return norms(block - median)

    def measure_all(limit: float) -> Column:
        if len(sample) == len(rows):
            return distances
        if rows.metric == EUCLIDEAN and data.is_known_to_lie_within(limit, of=median):
            return np.empty(0)
        return rows.map_rows(measure, like=np.empty(0), n_visits=2)

    distances = sample.map_rows(measure, like=np.empty(0))
    return distances, measure_all


@np.errstate(over="ignore", invalid="ignore")
def _median(block: RowBlock) -> RowBlock:
    """As one row. Of sparse rows, only columns that half of them store can have one."""
    if is_dense(block):
        return np.sort(block, axis=0)[[len(block) // 2]]  # NaN sorts last, and so does no harm
    columns, counts = np.unique(block.indices, return_counts=True)
    columns = columns[2 * counts >= block.shape[0]]
    values = _median(to_dense(block[:, columns]))[0]
    return sparse.csr_array((values, columns, [0, len(columns)]), (1, block.shape[1]))


def _from_medoid(rows: Rows, weights: NDArray | None) -> NDArray:
    """Each row's distance from the most central of a few."""
    weights = np.ones(len(rows)) if weights is None else weights
    probes, pairs = np.unique(_spread_evenly(weights)), Pairs(rows.checked(), weights)
    to_medoid = pairs.to(probes[[pairs.to(probes)(probes).sum(axis=1).argmin()]])
    everyone = np.arange(len(rows))
    distances = np.concatenate([to_medoid(everyone[s])[:, 0] for s in pairs.strips(len(rows), 1)])
    return _as_lengths(distances, rows.metric)


def _find_groups(
    data: Dataset, rows: Rows, positions: NDArray, limit: float, min_size: float | None
) -> NDArray:
    """Per far row, whether it lies in a large group that is no wider than the other rows."""
    far = replace(data, rows=rows).subset(positions)
    weights = np.ones(len(far)) if far.weights is None else far.weights
    if min_size is None:
        by_share = _GROUP_SHARE * (data.size - weights.sum())
        by_count = max(_GROUP_ROWS * data.row_weight, _SHARE_OF_FAR_ROWS * weights.sum())
        min_size = max(np.floor(min(by_share, by_count)), 3 * data.row_weight)
    pairs = Pairs(far.rows, weights, chordal=rows.metric.has_centroids)
    probes, everyone = np.unique(_spread_evenly(weights)), np.arange(len(far))
    to_probes = pairs.to(probes)
    strips = (to_probes(everyone[strip]) for strip in pairs.strips(len(far), len(probes)))
    distances = _as_lengths(np.concatenate([*strips]), rows.metric)
    inner, outer = weights @ (distances < limit / 2), weights @ (distances < limit)
    is_centre = (outer >= min_size) & (inner >= _TIGHT * outer)
    return distances[:, is_centre].min(axis=1, initial=np.inf) < limit


def _as_lengths(distances: NDArray, metric: Metric) -> NDArray:
    """The correlation distance grows as a square does, and would make too many rows far."""
    return np.sqrt(distances) if metric.name == "correlation" else distances


def _spread_evenly(weights: NDArray) -> NDArray:
    """The positions at even steps of the running weight."""
    running = weights.cumsum()
    return running.searchsorted((np.arange(_PROBES) + 0.5) / _PROBES * running[-1])
