"""Samples drawn within each cluster and reweighted, for all-pairs indices on large data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import group_rows
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.types import RowBlock, Weights
from .._geometry.copies import priority_sample, scramble
from .._geometry.pairs import can_pair
from .batch import Batch, Needs, SampleInfo

_EVEN_SHARE = 0.25  # of the sample is split evenly among clusters, so that small ones are seen


class Sample(NamedTuple):
    positions: NDArray  # among all rows
    batch: Batch


def sample_each(
    data: Dataset, labelings: Sequence[Labeling], needs: Needs, sample_size: int, seed: int
) -> list[Sample]:
    """For each labelling, about `sample_size` rows that stand for all clustered rows.

    Each cluster has its own priority sample. A row's random number comes from its position and the
    seed, so labellings share rows as far as possible, wherever X is stored.
    """
    rows, must_collect = data.rows, not can_pair(data.rows)
    quotas = [_quotas(labeling.counts, sample_size) for labeling in labelings]
    # Rows with random numbers above these cut-offs are almost never drawn, so are not collected.
    cutoffs = [
        np.append(2 * (quota + 6 * np.sqrt(quota) + 30) / labeling.counts, 0)
        for quota, labeling in zip(quotas, labelings)
    ]
    mean_weights = [np.append(labeling.sizes / labeling.counts, 1) for labeling in labelings]

    def shortlist(
        block: RowBlock, positions: NDArray, weights: Weights, *all_codes: NDArray
    ) -> list[NDArray]:
        """One table of candidate rows per labelling, followed by their positions and values."""
        uniform = _uniform(positions, seed)
        weights = np.ones(len(uniform)) if weights is None else weights
        shortlists, is_listed = [], np.zeros(len(uniform), bool)
        for codes, cutoff, mean_weight in zip(all_codes, cutoffs, mean_weights):
            odds = (1 + weights / mean_weight[codes]) / 2  # heavy rows must not be missed
            i = np.flatnonzero(uniform < odds * cutoff[codes])
            entries = codes[i], uniform[i], positions[i], weights[i], odds[i]
            shortlists.append(np.column_stack(entries))
            is_listed[i] = True
        return [*shortlists, positions[is_listed], block[is_listed]]

    # A second read may bring Dask rows in another order, so they are collected with their codes.
    numbers = rows.positions()
    columns = [numbers.matrix[:, 0], data.weights, *[labeling.codes for labeling in labelings]]
    source = rows.checked() if must_collect else numbers
    *shortlists, listed, values = source.reduce(shortlist, *columns, merge=_one_below_the_other)
    pool = replace(rows, matrix=values) if must_collect else rows

    samples = []
    for labeling, entries, quota in zip(labelings, shortlists, quotas):
        positions, codes, own, chances = _draw(entries, quota)
        scaled = own / chances * (labeling.sizes / np.bincount(codes, own / chances))[codes]
        sampled = replace(labeling, codes=codes, counts=np.bincount(codes), sums=None)
        subset = pool.subset(np.searchsorted(listed, positions) if must_collect else positions)
        batch = Batch(Dataset(subset, scaled), [sampled], needs, SampleInfo(sample_size, own))
        samples.append(Sample(positions, batch))
    return samples


def _quotas(counts: NDArray, sample_size: int) -> NDArray:
    """Rows per cluster: an even share, but at least two, and the rest in proportion."""
    even = np.minimum(counts, max(2, int(_EVEN_SHARE * sample_size / len(counts))))
    spare = counts - even
    # Very many small clusters must not leave a large one with only two rows.
    fraction = min(max(sample_size - even.sum(), sample_size // 4) / max(spare.sum(), 1), 1)
    return even + np.diff(np.floor(spare.cumsum() * fraction + 0.5), prepend=0).astype(int)


def _uniform(positions: NDArray, seed: int) -> NDArray:
    """Uniform numbers in (0, 1] from the SplitMix64 generator, which can jump to any position."""
    state = (positions.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    return ((scramble(state) >> np.uint64(11)) + 1) / 2.0**53


def _one_below_the_other(first: NDArray, second: NDArray) -> NDArray:
    return np.concatenate([first, second])


def _draw(shortlist: NDArray, quotas: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """A priority sample of each cluster: positions, codes, weights and the chances of the draw."""
    codes, uniform, positions, weights, odds = shortlist.T
    codes, drawn, chances = codes.astype(np.intp), [], np.ones(len(codes))
    for members, quota in zip(group_rows(codes, len(quotas)), quotas):
        order, thresholds = priority_sample(odds[members], quota, 1 - uniform[members])
        chances[members] = odds[members] / np.maximum(odds[members], thresholds[len(order)])
        drawn.append(members[order])
    wins = np.concatenate(drawn)
    return positions[wins].astype(np.intp), codes[wins], weights[wins], chances[wins]
