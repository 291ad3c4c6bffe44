"""The rows of a user's table beside their clusters: all of them, or a sample if they are many."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.lazy import align_column
from .._data.matrix import count_rows
from .._data.rows import Rows
from .._data.types import Weights
from .._data.variables import Source, Table
from .._indices.measure import Sampling
from .._partition.batch import Needs
from .._partition.columns import Contrast, contrast_columns
from .._partition.sampling import sample_each

_MAX_CELLS = 10_000_000  # reading and sorting these takes a second or two
_MIN_ROWS = 20_000  # however wide they are


@dataclass(frozen=True, eq=False)
class Described:
    tables: list[Table]
    labeling: Labeling  # of the tables' rows
    weights: NDArray
    sample_size: int | None

    @classmethod
    def of(
        cls, source: Source, labeling: Labeling, weights: Weights, sampling: Sampling | None
    ) -> "Described":
        source = source.checked()
        X, n_rows = source.X, count_rows(source.X)
        if n_rows != len(labeling.codes):
            raise ValueError(
                f"Inconsistent lengths: X has {len(labeling.codes)} rows, but {source.argument} "
                f"has {n_rows}."
            )
        codes, weights = (c if c is None else align_column(c, X) for c in (labeling.codes, weights))
        size = max(_MAX_CELLS // source.cells_per_row, _MIN_ROWS, sampling.size if sampling else 0)
        if source.can_read_all(size if sampling else np.inf):
            weights = np.ones(n_rows) if weights is None else weights
            return cls(source.read(), replace(labeling, codes=codes), weights, None)

        # Noise is sampled as one more cluster, for it is part of the whole table.
        rows = source.rows_to_sample
        (groups,) = check_labelings([codes], rows.matrix, weights, "cluster")
        seed = sampling.seed if sampling else 0
        (sample,) = sample_each(Dataset(rows, weights), [groups], Needs.CENTROIDS, size, seed)
        n_sampled = len(sample.positions)
        return cls(
            source.read_sample(sample.batch.rows),
            replace(labeling, codes=sample.batch.labelings[0].codes),
            sample.batch.row_weights,
            n_sampled if n_sampled < groups.counts.sum() else None,
        )

    def contrasts(self, table: Table) -> Iterator[Contrast]:
        """Cluster by cluster, its means beside those of the other clusters."""
        return contrast_columns(Rows.of(table.matrix), self.labeling, self.weights)
