"""Strays: far rows without a cluster of their own, and the rows of a cluster that is too small."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import Candidate
from .._data.dataset import SMALL_TABLE, Dataset
from .._data.labels import Labeling, smallest_integer_type
from .._data.lazy import computed, look_up
from .._data.types import Column, Weights
from .._geometry.cross_table import cross_table
from .._indices.measure import Sampling, measure
from .._indices.registry import INDICES

_AUTO_ROWS = 3
# Where the mean cluster is not this many times the minimum, small clusters are normal.
_ROOMY = 2
_SAME_CLUSTERS = 0.98  # the share of rows that must agree; those on a border may go either way
_BLURRED = 3  # rows from a cluster's rim do not make the Davies-Bouldin index this much worse


def check_min_cluster_size(value: object) -> None:
    if value != "auto" and not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(
            f'min_cluster_size must be "auto", a number of rows, or a share below 1, not {value!r}.'
        )


def given_size(min_cluster_size: float | str, data: Dataset) -> float | None:
    """`min_cluster_size` as a total weight, or None for "auto"."""
    if isinstance(min_cluster_size, str):
        return None
    return float(min_cluster_size * data.size if min_cluster_size < 1 else min_cluster_size)


def auto_sizes(data: Dataset, candidates: Sequence[Candidate]) -> list[float]:
    """The minimum sizes to try, largest first. A small table may have no cluster above a pair."""
    smallest_k = min(candidate.k or 0 for candidate in candidates)
    n_rows = int(np.clip(data.size / data.row_weight // max(smallest_k, 2), 1, _AUTO_ROWS))
    counts = range(n_rows, 0, -1) if data.size <= SMALL_TABLE else [n_rows]
    return [count * data.row_weight if count > 1 else 1.0 for count in counts]


def review(
    candidates: Sequence[Candidate],
    fitted: Dataset,
    scored: Dataset,
    size: float,
    noise: str,
    min_sizes: Sequence[float],
    varies_k: bool,
) -> tuple[list[Candidate], float]:
    """Copies of the candidates with the labelling to score, or the reason why they cannot win.

    `fitted` gives no weight to the rows that were set aside, and `scored` none to any far row.
    `size` is the total weight of all rows. The first of `min_sizes` that leaves a viable candidate
    is used, and is returned too.
    """
    labelled = [candidate for candidate in candidates if candidate.labels is not None]
    all_found = fitted.encode([each.labels for each in labelled], noise)
    all_near = all_found if scored is fitted else scored.encode([c.labels for c in labelled], noise)
    reached = {c.k for c, found in zip(labelled, all_found) if varies_k and found.n_clusters == c.k}
    labelings, aside_size = [*zip(labelled, all_found, all_near)], size - fitted.size

    def review_one(candidate: Candidate, found: Labeling, near: Labeling, min_size: float) -> Any:
        is_far_cluster, far_size = np.zeros(found.n_clusters, bool), 0.0
        if near is not found:
            is_far_cluster = ~np.isin(found.names, near.names) & ~is_small(found, min_size)
            if found.counts[~is_far_cluster].sum() > near.counts.sum():
                far_size = found.sizes[~is_far_cluster].sum() - near.sizes.sum()
        labeling = without_strays(near, min_size, aside_size + far_size)
        n_left = labeling.n_clusters and labeling.n_clusters + int(is_far_cluster.sum())
        is_short = found.n_clusters in reached and found.n_clusters < (candidate.k or 0)
        return replace(
            candidate,
            found=found,
            labeling=labeling,
            is_far_cluster=is_far_cluster,
            stray_fraction=(labeling.penalized_size - near.penalized_size) / size,
            error=_obstacle(found, n_left, candidate.k if is_short else None, min_size),
        )

    for min_size in min_sizes:
        reviewed = {c: review_one(c, found, near, min_size) for c, found, near in labelings}
        if any(candidate.error is None for candidate in reviewed.values()):
            break
    return [reviewed.get(candidate, candidate) for candidate in candidates], min_size


def _obstacle(found: Labeling, n_left: int, missed_k: int | None, min_size: float) -> str | None:
    n_found = found.n_clusters
    if n_found == 0:
        return "Every row is noise."
    if missed_k:
        return f"It found only {n_found} of the {missed_k} clusters asked for."
    if n_left >= min(n_found, 2):
        return None
    return (
        f"{'Only one' if n_left else 'None'} of its {n_found} clusters has the {min_size:g} rows "
        "that min_cluster_size asks for. Try other k, or pass min_cluster_size=1."
    )


def is_small(labeling: Labeling, min_size: float) -> NDArray:
    """Which clusters are too small. With a minimum of 1 none is, even if its weight is below 1."""
    return (labeling.sizes < min_size * (1 - 1e-12)) & (min_size > 1)


def parts_far_rows(candidate: Candidate) -> bool:
    """Whether it has a cluster, of any size, in which no row is scored."""
    return candidate.labels is not None and (
        candidate.labeling.n_clusters < candidate.found.n_clusters
    )


def has_cluster_of(candidate: Candidate, data: Dataset, positions: NDArray) -> bool:
    """Whether one of the clusters that it is scored on holds only rows at these positions."""
    if not len(positions):
        return False
    (rest,) = data.without(positions).encode([candidate.labeling.codes], "cluster")
    return not np.isin(np.arange(candidate.labeling.n_clusters), rest.names).all()


def is_mostly_pairs(candidate: Candidate) -> bool:
    """Whether it puts most rows in pairs and none alone, which chance seldom does."""
    found = candidate.found
    return candidate.stray_fraction > 0.5 and found.counts.min() > 1 and not found.noise_size


def is_left_out(candidate: Candidate) -> Column:
    """Per row, whether it is in one of the candidate's clusters but left out of the score."""
    found, labeling = candidate.found, candidate.labeling
    return (found.codes < found.n_clusters) & (labeling.codes == labeling.n_clusters)


def find_strays(candidate: Candidate, set_aside: NDArray) -> NDArray:
    """The positions of the candidate's strays, with those that were set aside before its fit."""
    if not candidate.stray_fraction:
        return set_aside
    in_far_cluster = look_up(np.append(candidate.is_far_cluster, False), candidate.found.codes)
    return np.union1d(computed(np.flatnonzero(is_left_out(candidate) & ~in_far_cluster)), set_aside)


def without_strays(labeling: Labeling, min_size: float, set_aside_size: float = 0.0) -> Labeling:
    """The labelling to score: small clusters are left out and penalised, with earlier strays."""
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


def with_fewest_strays(
    data: Dataset, ranked: Mapping[int, Candidate], best: int, min_size: float
) -> int:
    """Of the candidates that have the best one's clusters, the first with the fewest strays.

    Dropping rows from a cluster's edge can improve a score, but finds no new structure. The same
    goes for a k so large that whole clusters break into pieces below the minimum size.
    """
    own = ranked[best].labeling
    has_crumbs = ranked[best].found.sizes.mean() < _ROOMY * min_size
    for row, rival in sorted(ranked.items(), key=lambda item: item[1].stray_fraction):
        if rival.stray_fraction >= ranked[best].stray_fraction * (1 - 1e-9):
            break
        n_more = rival.labeling.n_clusters - own.n_clusters
        is_same_level = n_more == 0 or (n_more > 0 and has_crumbs)
        is_same = is_same_level and _share_clusters(data, own, rival.labeling)
        if is_same and (n_more or not _is_blurred(data, rival.labeling, own)):
            return row
    return best


def _share_clusters(data: Dataset, own: Labeling, other: Labeling) -> bool:
    def tabulate(positions: NDArray, weights: Weights, a: NDArray, b: NDArray) -> list[Any]:
        return [cross_table(a, b, weights, (own.n_clusters + 1, other.n_clusters + 1))]

    table = data.rows.positions().reduce(tabulate, data.weights, own.codes, other.codes)[0][
        :-1, :-1
    ]
    matched = min(table.max(axis=0).sum(), table.max(axis=1).sum())
    return matched >= _SAME_CLUSTERS * own.sizes.sum()


def _is_blurred(data: Dataset, with_strays: Labeling, without: Labeling) -> bool:
    """Whether the strays lie too far from the clusters that take them in."""
    if not data.is_read or without.n_clusters < 2:
        return False
    labelings = [replace(each, penalized_size=0.0) for each in (with_strays, without)]
    ((blurred, sharp),) = measure([INDICES["davies_bouldin"]], data, labelings, Sampling(2_000, 0))
    return blurred.value > _BLURRED * sharp.value
