"""Strays: the rows of a cluster that is too small to count as one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import Candidate
from .._data.dataset import Dataset
from .._data.labels import Labeling, smallest_integer_type
from .._data.lazy import align_column, computed, look_up
from .._data.types import Column
from .._partition.batch import Batch
from .._partition.overlaps import overlaps
from .far_strays import find_far_rows

TINY_TABLE = 30  # rows; here a pair may be all that the second cluster gets
_AUTO_ROWS = 3
# Where the mean cluster is not this many times the minimum, small clusters are normal.
_ROOMY = 2
_SAME_CLUSTERS = 0.98  # of the rows agree: those on a border may go either way


def check_min_cluster_size(value: object) -> None:
    if value != "auto" and not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(
            f'min_cluster_size must be "auto", a number of rows, or a share below 1, not {value!r}.'
        )


def in_rows(min_cluster_size: float | str, total: float, smallest_k: int, unit: float) -> float:
    """The smallest size that counts as a cluster. All rows weigh `total`, and one row `unit`."""
    if isinstance(min_cluster_size, str):
        n_rows = float(np.clip(total / unit // max(smallest_k, 2), 1, _AUTO_ROWS))
        return n_rows * unit if n_rows > 1 else 1.0
    return float(min_cluster_size * total if min_cluster_size < 1 else min_cluster_size)


def row_weight(labelings: Sequence[Labeling]) -> float:
    """What one row weighs. Whole numbers count rows; a survey's or a revenue's weights do not."""
    first = labelings[0]
    if first.counts.sum() <= TINY_TABLE or not any((each.sizes % 1).any() for each in labelings):
        return 1.0
    return max(round(float(first.sizes.sum() / first.counts.sum()), 9), 1.0)


def is_small(labeling: Labeling, min_size: float) -> NDArray:
    """Per cluster. A minimum of one row rules nothing out, even a row that weighs less."""
    return (labeling.sizes < min_size * (1 - 1e-12)) & (min_size > 1)


def has_unusual_strays(labeling: Labeling, min_size: float) -> bool:
    """Whether it has small clusters, though its k is not so large that these are normal."""
    return bool(is_small(labeling, min_size).any() and labeling.sizes.mean() >= _ROOMY * min_size)


def stray_rows(labeling: Labeling, min_size: float) -> Column:
    """Per row, whether it lies in a small cluster."""
    return look_up(np.append(is_small(labeling, min_size), False), labeling.codes)


def without_strays(labeling: Labeling, min_size: float, set_aside_size: float = 0.0) -> Labeling:
    """The labelling to judge: strays are left out and penalised, with those set aside before."""
    small = is_small(labeling, min_size)
    penalized = labeling.penalized_size + set_aside_size + float(labeling.sizes[small].sum())
    if not small.any():
        return replace(labeling, penalized_size=penalized) if set_aside_size else labeling
    k = int((~small).sum())
    table = np.append(np.where(small, k, (~small).cumsum() - 1), k)
    return replace(
        labeling,
        codes=look_up(table.astype(smallest_integer_type(k)), labeling.codes),
        names=labeling.names[~small],
        counts=labeling.counts[~small],
        sizes=labeling.sizes[~small],
        sums=None if labeling.sums is None else labeling.sums[~small],
        penalized_size=penalized,
    )


def leave_out_strays(candidate: Candidate, min_size: float, set_aside_size: float) -> None:
    """From the clusters that a candidate found, give it the labelling that it is judged by."""
    found = candidate.found
    candidate.labeling = without_strays(found, min_size, set_aside_size)
    total = found.sizes.sum() + found.noise_size + set_aside_size
    candidate.stray_fraction = (candidate.labeling.penalized_size - found.penalized_size) / total


def with_fewest_strays(
    data: Dataset, ranked: Mapping[int, Candidate], best: int, min_size: float
) -> int:
    """Of the candidates that have the best one's clusters, the first with the fewest strays.

    Shedding rows from a cluster's rim can improve a score, but finds nothing new. Nor does cutting
    whole clusters into crumbs, as a k does that is too large for the rows. Far strays stay strays.
    """
    own, k = ranked[best], ranked[best].labeling.n_clusters
    most = k if has_unusual_strays(own.found, min_size) else np.inf
    find_far = cache(lambda: _far_rows(data, [own.found], min_size))
    for position, other in sorted(ranked.items(), key=lambda item: item[1].stray_fraction):
        if other.stray_fraction >= own.stray_fraction:
            break
        if k <= other.labeling.n_clusters <= most:
            (table,) = overlaps(Batch(data, [own.labeling, other.labeling]), [(0, 1)])
            matched = min(table.max(axis=0).sum(), table.max(axis=1).sum())
            if matched >= _SAME_CLUSTERS * own.labeling.sizes.sum():
                is_far = find_far()
                if is_far is None or not computed(
                    (is_far & ~stray_rows(other.found, min_size)).any()
                ):
                    return position
    return best


def set_aside(data: Dataset, is_stray: Column) -> tuple[Dataset, float]:
    """The data with no weight on some rows, and the weight that they had."""
    weights = 1.0 if data.weights is None else data.weights
    size = float(computed((is_stray * weights).sum()))
    return replace(data, weights=~is_stray * weights), size


def mark_rows(data: Dataset, positions: NDArray) -> Column:
    """Per row, whether it is at one of these positions."""
    is_marked = np.zeros(len(data), bool)
    is_marked[positions] = True
    return align_column(is_marked, data.rows.matrix)


def find_far_strays(data: Dataset, labelings: Sequence[Labeling], min_size: float) -> Column | None:
    """Per row, whether some labelling has it as a stray and too few rows for a cluster lie near it.

    None if there is no such row. A row at the rim of a cluster is a stray at some k, but not far.
    """
    unusual = [each for each in labelings if has_unusual_strays(each, min_size)]
    return _far_rows(data, unusual, min_size)


def _far_rows(data: Dataset, labelings: Sequence[Labeling], min_size: float) -> Column | None:
    small = [is_small(each, min_size) for each in labelings]
    return find_far_rows(data, labelings, small, min_size)
