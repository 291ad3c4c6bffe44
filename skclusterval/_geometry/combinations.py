"""Labellings with few clusters share one sum over the rows, by each combination of their codes.

A `shape` holds each labelling's number of codes.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, cluster_sums, pack
from .._data.rows import Rows
from .._data.types import RowBlock

_ROWS_PER_COMBINATION = 12  # so that a table of sums stays small beside the block that it sums


def find_sharers(rows: Rows, shape: Sequence[int]) -> list[slice]:
    """Runs of labellings that can share a sum."""
    block_rows = min(len(rows), 8 * BLOCK_CELLS // (rows.shape[1] + 16))
    return pack(shape, math.prod, 0 if rows.is_sparse else block_rows // _ROWS_PER_COMBINATION)


def combine_codes(all_codes: Sequence[NDArray], shape: Sequence[int]) -> NDArray:
    """`np.ravel_multi_index`, several times as fast."""
    combined = all_codes[0]
    for codes, size in zip(all_codes[1:], shape[1:]):
        combined = np.add(combined * np.int16(size), codes, dtype=np.int16)
    return combined


def separate_sums(table: RowBlock, shape: Sequence[int]) -> list[RowBlock]:
    """From the sums by combination of codes, those of each labelling."""
    if len(shape) == 1:
        return [table]
    all_codes = np.unravel_index(np.arange(len(table)), shape)
    return [cluster_sums(table, codes, None, size - 1) for codes, size in zip(all_codes, shape)]
