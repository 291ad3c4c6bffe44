"""Rows to their nearest centre: screened first, and measured again near a border."""

from collections.abc import Sequence

import numpy as np
import sklearn
from numpy.typing import NDArray

from ..._data.blocks import cells_per_row
from ..._data.labels import smallest_integer_type
from ..._data.rows import Rows
from ..._data.types import Column, RowBlock
from ..._threads import settings_kept, stop_if_interrupted
from .borders import KMEANS_CHUNK, Labeller
from .screening import DOUBTFUL, Screen

_MIN_BLOCK_PRODUCTS, _MAX_BLOCK_CELLS = 2**23, 2**22


def nearest_centre(rows: Rows, centres: RowBlock) -> Column:
    """The position of each row's nearest centre; lazy where the rows are.

    Centres are in the coordinates of X, and X must be finite.

    >>> stamps = Rows.of(1.7e9 + np.array([[0.0], [1.0], [4.0], [5.0]]))
    >>> nearest_centre(stamps, 1.7e9 + np.array([[0.5], [4.5]])).tolist()
    [0, 0, 1, 1]
    """
    return assign_rows(rows, [to_block_units(rows, centres)])[0]


def assign_rows(rows: Rows, centre_sets: Sequence[RowBlock]) -> list[Column]:
    """One labelling per set of centres, from one pass. Centres are in the units of blocks."""
    if rows.is_sparse and len(centre_sets) > 1:  # as dense tables, all sets could fill the memory
        return [assign_rows(rows, [centres])[0] for centres in centre_sets]
    dtype, is_sparse = working_dtype(rows), rows.is_sparse
    labellers = [Labeller(centres, dtype, is_sparse) for centres in centre_sets]
    screen = None if is_sparse else Screen(centre_sets)
    ks = [centres.shape[0] for centres in centre_sets]
    types = [*map(smallest_integer_type, ks)]
    like = np.empty((0, len(labellers)), np.result_type(*types))

    def label_block(block: RowBlock) -> NDArray:
        labels = np.full((block.shape[0], len(labellers)), DOUBTFUL, like.dtype, order="F")
        if screen:
            screen.fill(block, labels)
        with settings_kept(), sklearn.config_context(assume_finite=True):
            for column, labeller in zip(labels.T, labellers):
                stop_if_interrupted()
                labeller.settle(block, column)
        return labels

    min_rows, n_visits = _block_rows(rows, max(ks)), sum(ks) // 16 + 1
    labels = rows.map_rows(
        label_block, like=like, min_rows=min_rows, n_visits=n_visits, dtype=dtype
    )
    return [labels[:, i].astype(type_, copy=False) for i, type_ in enumerate(types)]


def _block_rows(rows: Rows, k: int) -> int:
    """Enough blocks to share among threads, but each worth the checks in `KMeans.predict`."""
    width = cells_per_row(rows.matrix)
    n_rows = max(len(rows) // 8, _MIN_BLOCK_PRODUCTS // (k * (width + 16)))
    return (min(n_rows, _MAX_BLOCK_CELLS // (width + 16)) // KMEANS_CHUNK + 1) * KMEANS_CHUNK


def working_dtype(rows: Rows) -> np.dtype:
    """The type that KMeans computes in for these rows."""
    return np.dtype(np.float32 if rows.matrix.dtype == np.float32 else np.float64)


def to_block_units(rows: Rows, centres: RowBlock) -> RowBlock:
    """Centres moved and scaled as the blocks of `rows` are."""
    centres = centres if rows.origin is None else centres.astype(np.float64) - rows.origin
    return centres if rows.unit == 1 else centres / np.float64(rows.unit)


def from_block_units(rows: Rows, centres: RowBlock) -> RowBlock:
    """The inverse of `to_block_units`."""
    return centres * rows.unit if rows.origin is None else centres * rows.unit + rows.origin
