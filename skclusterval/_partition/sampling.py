"""Samples drawn within each cluster and reweighted, for all-pairs indices on large data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.types import (
    Weights,
)
from .batch import Batch, Needs

_EVEN_SHARE = 0.25  # of the sample is split evenly among clusters, so that small ones are seen


class Sample(NamedTuple):
    positions: NDArray  # among all rows
    batch: Batch


def sample_each(
    data: Dataset, labelings: Sequence[Labeling], needs: Needs, sample_size: int, seed: int
) -> list[Sample]:
    """For each labelling, about `sample_size` rows that stand for all clustered rows.

    Each row has a lot, which its position, its weight and the seed decide, and each cluster takes
    its lowest lots. Labellings therefore share rows as far as possible, wherever X is stored.
    """
    rows, weights = data.rows, data.weights
    quotas = [_quotas(labeling.counts, sample_size) for labeling in labelings]
    # Lots above these cut-offs all but never make the quota, and need not be collected.
    cutoffs = [
        np.append(2 * (quota + 6 * np.sqrt(quota) + 30) / labeling.counts, 0)
        for quota, labeling in zip(quotas, labelings)
    ]
    mean_weights = [np.append(labeling.sizes / labeling.counts, 1) for labeling in labelings]

    def shortlist(positions: NDArray, weights: Weights, *all_codes: NDArray) -> list[NDArray]:
        uniform = _uniform(positions[:, 0], seed)
        weights = np.ones(len(uniform)) if weights is None else weights
        shortlists = []
        for codes, cutoff, mean_weight in zip(all_codes, cutoffs, mean_weights):
            odds = (1 + weights / mean_weight[codes]) / 2  # heavy rows must not be missed
            i = np.flatnonzero(uniform < odds * cutoff[codes])
            entries = codes[i], uniform[i] / odds[i], positions[i, 0], weights[i], odds[i]
            shortlists.append(np.stack(entries))
        return shortlists

    columns = [labeling.codes for labeling in labelings]
    shortlists = rows.positions().reduce(shortlist, weights, *columns, merge=_side_by_side)
    drawn = [_draw(entries, quota) for entries, quota in zip(shortlists, quotas)]
    union = np.unique(np.concatenate([positions for positions, *_ in drawn]))
    gathered = rows.subset(union)

    samples = []
    for labeling, (positions, codes, own, chances) in zip(labelings, drawn):
        scaled = own / chances * (labeling.sizes / np.bincount(codes, own / chances))[codes]
        sampled = replace(labeling, codes=codes, counts=np.bincount(codes))
        subset = gathered.subset(np.searchsorted(union, positions))
        batch = Batch(Dataset(subset, scaled), [sampled], needs, twins=np.maximum(own - 1, 0))
        samples.append(Sample(positions, batch))
    return samples


def _quotas(counts: NDArray, sample_size: int) -> NDArray:
    """Rows per cluster: an even share, but at least two, and the rest in proportion."""
    even = np.minimum(counts, max(2, int(_EVEN_SHARE * sample_size / len(counts))))
    spare = counts - even
    fraction = np.clip((sample_size - even.sum()) / max(spare.sum(), 1), 0, 1)
    return even + np.diff(np.floor(spare.cumsum() * fraction + 0.5), prepend=0).astype(int)


def _uniform(positions: NDArray, seed: int) -> NDArray:
    """Uniform numbers in [0, 1) from the SplitMix64 generator, which can jump to any position."""
    state = (positions.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return (state >> np.uint64(11)) / 2.0**53


def _side_by_side(first: NDArray, second: NDArray) -> NDArray:
    return np.concatenate([first, second], axis=1)


def _draw(shortlist: NDArray, quotas: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Each cluster's lowest lots: their positions, codes, weights and chances of being drawn."""
    codes, lots, positions, weights, odds = shortlist[:, np.lexsort(shortlist[1::-1])]
    codes = codes.astype(np.intp)
    places = np.arange(len(codes)) - np.searchsorted(codes, codes) - quotas[codes]
    lots_to_beat = np.full(len(quotas), np.inf)
    lots_to_beat[codes[places == 0]] = lots[places == 0]
    chances, wins = np.minimum(1, odds * lots_to_beat[codes]), places < 0
    return positions[wins].astype(np.intp), codes[wins], weights[wins], chances[wins]
