"""Compute index values from checked rows and labellings."""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from .._data.blocks import BLOCK_CELLS, cells_per_row, without_empty_columns
from .._data.dataset import Dataset
from .._data.distances import looks_like_distances
from .._data.labels import Labeling
from .._data.metrics import Metric
from .._data.options import check_count, draw_seed
from .._data.rows import Rows
from .._data.types import RandomStateLike
from .._geometry.pairs import MAX_ALL_PAIRS_ROWS, can_pair, check_all_pairs_limit
from .._geometry.ranks import MAX_HELD_ROWS
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .._partition.sampling import sample_each
from .._threads import single_threaded_blas
from .registry import INDICES, Index, get_index_names


class Score(NamedTuple):
    value: float
    problem: str | None = None  # why the value is NaN


@dataclass(frozen=True)
class Sampling:
    """How many rows all-pairs indices may look at, and which."""

    size: int
    seed: int

    @classmethod
    def of(cls, sample_size: int | None, random_state: RandomStateLike) -> Sampling | None:
        if sample_size is None:
            return None
        check_count("sample_size", sample_size, minimum=2)
        return cls(int(sample_size), draw_seed(random_state))


def measure(
    indices: Sequence[Index],
    data: Dataset,
    labelings: Sequence[Labeling],
    sampling: Sampling | None = None,
) -> list[list[Score]]:
    """For each index, the score of each labelling. Work on the rows is shared."""
    rows = data.rows
    indices = [index.for_metric(rows.metric) for index in indices]
    check_inputs_suit(indices, rows, sampling)
    if len(rows) > MAX_HELD_ROWS:
        n_rows = max((int(each.counts.sum()) for each in labelings), default=0)
        check_row_limits(indices, n_rows, rows.metric, sampling)
    # Waking BLAS's threads takes longer than our small products, so we use our own threads.
    with single_threaded_blas() if math.prod(rows.shape) > BLOCK_CELLS else nullcontext():
        return _measure(indices, data, labelings, sampling)


def _measure(
    indices: Sequence[Index],
    data: Dataset,
    labelings: Sequence[Labeling],
    sampling: Sampling | None,
) -> list[list[Score]]:
    scores = [[Score(np.nan, find_obstacle(i, each)) for each in labelings] for i in indices]
    for numbers, needs in _sharing_groups(indices, data.rows, sampling):
        usable = [
            position
            for position in range(len(labelings))
            if any(scores[number][position].problem is None for number in numbers)
        ]
        chosen = [labelings[position] for position in usable]
        for position, partition in zip(usable, _partitions(data, chosen, needs, sampling)):
            for number in numbers:
                if scores[number][position].problem is None:
                    scores[number][position] = apply(indices[number], partition)
    return scores


def apply(index: Index, partition: Partition) -> Score:
    """One index of one partition, worsened by the share of penalized rows, such as noise."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        value = float(index.formula(partition))
    if value != value:
        return Score(value, f"{index.name} is undefined here: it is 0/0, as when rows coincide.")
    if left_out := partition.labeling.penalized_size:
        share = float(partition.size / (partition.size + left_out))
        value = worsen(value, share, index.greater_is_better)
    return Score(value)


def worsen(value: float, share: float, greater_is_better: bool) -> float:
    """Penalize left-out rows: multiply or divide by the share kept, whichever is worse."""
    return value * share if (value > 0) == greater_is_better else value / share


def find_obstacle(index: Index, labeling: Labeling) -> str | None:
    """Why an index cannot judge a labelling, if it cannot."""
    k = labeling.n_clusters
    if k < index.min_clusters:
        found = f"{index.name} needs at least {index.min_clusters} clusters, but labels has {k}"
        if labeling.noise_size:
            return (
                f"{found} besides noise. Negative labels count as noise; if they name clusters, "
                'pass noise="cluster".'
            )
        return f"{found}."
    if index.min_clusters > 1 and labeling.counts.max() == 1 and labeling.sizes.sum() <= k:
        return f"{index.name} needs fewer clusters than rows, but each of {k} rows is a cluster."
    return None


def check_inputs_suit(indices: Sequence[Index], rows: Rows, sampling: Sampling | None) -> None:
    """Raise where an index would give a plausible but wrong number for these rows."""
    check_metric_suits(indices, rows.metric)
    if not rows.metric.is_precomputed and looks_like_distances(rows.matrix):
        raise ValueError(
            "X looks like a precomputed distance matrix: square and symmetric, with a zero "
            f'diagonal. Pass metric="precomputed" to one of {_names_for_any_metric()}. If its '
            "columns are meant as features, centre them first: X - X.mean(axis=0)."
        )
    if sampling is None and not can_pair(rows):
        for index in indices:
            if index.for_metric(rows.metric).needs & Needs.PAIRS:
                raise ValueError(
                    f"{index.name} compares all pairs of rows, which a Dask array cannot offer. "
                    "Pass sample_size to estimate it, or ask for centroid indices only."
                )


def check_row_limits(
    indices: Sequence[Index], n_rows: int, metric: Metric, sampling: Sampling | None
) -> None:
    """Raise before any work is done if there are too many rows for one of the indices."""
    for index in indices:
        limit = index.for_metric(metric).max_rows
        if limit and sampling is None:
            check_all_pairs_limit(n_rows, limit)
        elif limit and sampling and min(sampling.size, n_rows) > limit:
            raise ValueError(
                f"{index.name} compares all pairs of at most {limit:,} rows, but sample_size is "
                f"{sampling.size:,}. Lower it."
            )


def check_metric_suits(indices: Sequence[Index], metric: Metric) -> None:
    for index in indices:
        if not index.suits(metric):
            raise ValueError(
                f"{index.name} measures from centroids, which need features and the euclidean or "
                f"cosine metric, not metric={metric.name!r}. These indices take any metric, and "
                f"precomputed distances: {_names_for_any_metric()}. Ask for one of them, in a "
                'search as scoring="silhouette", or score features with metric="euclidean".'
            )


def _names_for_any_metric() -> str:
    return ", ".join(n for n in get_index_names() if INDICES[n].suits(Metric("precomputed")))


def _sharing_groups(
    indices: Sequence[Index], rows: Rows, sampling: Sampling | None
) -> list[tuple[list[int], Needs]]:
    """Group the indices that use the same rows and distances, and combine each group's needs."""
    groups: dict[tuple[bool, bool], list[int]] = {}
    for number, index in enumerate(indices):
        is_sampled = bool(sampling and index.needs & Needs.PAIRS)
        is_chordal = rows.metric.name == "cosine" and bool(index.needs & ~Needs.PAIRS)
        groups.setdefault((is_sampled, is_chordal), []).append(number)
    return [(group, reduce(or_, (indices[n].needs for n in group))) for group in groups.values()]


def _partitions(
    data: Dataset, labelings: list[Labeling], needs: Needs, sampling: Sampling | None
) -> Iterator[Partition]:
    if not labelings:
        return
    rows = data.rows
    if sampling and needs & Needs.PAIRS and (sampling.size < len(rows) or not can_pair(rows)):
        data = replace(data, rows=rows.checked())
        for sample in sample_each(data, labelings, needs, sampling.size, sampling.seed):
            if len(sample.positions) > max(MAX_ALL_PAIRS_ROWS, sampling.size):
                raise ValueError(
                    "A sample holds two rows of every cluster, and with so many clusters that is "
                    f"past the limit of {MAX_ALL_PAIRS_ROWS:,} rows. Use davies_bouldin instead."
                )
            yield Partition(sample.batch)
    elif rows.metric.depends_on_rows:  # its variances differ with the rows that are left out
        for labeling in labelings:
            yield Partition(Batch(data, [labeling], needs))
    else:
        if rows.metric.name in ("euclidean", "sqeuclidean", "cosine") and not needs & Needs.PAIRS:
            data = _without_empty_columns(data)
        batch = Batch(data, labelings, needs)
        for position in range(len(labelings)):
            yield Partition(batch, position)


def _without_empty_columns(data: Dataset) -> Dataset:
    """Hashed features leave most columns empty, and each costs memory for every labelling."""
    rows = data.rows
    if rows.shape[1] < 2 * len(rows) * cells_per_row(rows.matrix):
        return data
    rows.require_finite()  # while its errors can name the right columns
    narrow, _ = without_empty_columns(rows.matrix)
    return replace(data, rows=replace(rows, matrix=narrow, names=None))
