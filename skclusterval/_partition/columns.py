"""Each cluster's column means beside those of the other clusters. Missing values are skipped."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, is_dense, to_dense
from .._data.labels import Labeling
from .._data.lazy import align_column
from .._data.rows import Rows
from .._data.types import RowBlock, Weights

_REFERENCE_ROWS = 65


class Contrast(NamedTuple):
    """One cluster against the other clustered rows, per column."""

    inside: NDArray
    outside: NDArray
    effect: NDArray  # their difference in standard deviations of the column; 0 if unknown


def contrast_columns(rows: Rows, labeling: Labeling, weights: Weights) -> Iterator[Contrast]:
    """Cluster by cluster, so that wide sparse rows need no dense table."""
    k = labeling.n_clusters
    reference = 0.0 if rows.is_sparse else _typical_values(rows)

    def kernel(block: RowBlock, codes: NDArray, weights: Weights) -> list[RowBlock]:
        missing = np.zeros((k, 1))
        if is_dense(block):
            block = block - reference
            if (is_missing := ~np.isfinite(block)).any():
                block[is_missing] = 0
                missing = cluster_sums(is_missing.astype(np.float64), codes, weights, k)[:-1]
        clustered = (codes < k) * (1.0 if weights is None else weights)
        return [cluster_sums(block, codes, weights, k)[:-1], missing, clustered @ block**2]

    columns = [c if c is None else align_column(c, rows.matrix) for c in (labeling.codes, weights)]
    sums, missing, squares = rows.reduce(kernel, *columns, min_rows=8 * k)
    known = labeling.sizes[:, None] - missing
    known[known < 1e-9 * labeling.sizes[:, None]] = 0  # all that rounding left of the weights
    total, all_known = sums.sum(axis=0), known.sum(axis=0)
    origin = 0 if rows.origin is None else rows.origin

    with np.errstate(divide="ignore", invalid="ignore"):
        variance = squares / all_known - np.square(total / all_known)
        deviation = np.sqrt(np.where(variance > 1e-12 * squares / all_known, variance, np.nan))
    for cluster in range(k):
        own = to_dense(sums[cluster : cluster + 1])[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            inside, outside = own / known[cluster], (total - own) / (all_known - known[cluster])
            effect = (inside - outside) / deviation
        yield Contrast(
            (inside + reference) * rows.unit + origin,
            (outside + reference) * rows.unit + origin,
            np.where(np.isfinite(effect), effect, 0),
        )


def _typical_values(rows: Rows) -> NDArray:
    """A value from amid each column. Sums measured from it lose no digits to an offset."""
    first = np.ma.masked_invalid(rows.take(slice(_REFERENCE_ROWS)))
    return np.ma.filled(np.ma.median(first, axis=0), 0)
