"""Type aliases for user input and for checked data.

Most are duck-typed across libraries that share no base class, so a type checker sees `Any`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# As users pass them.
type TableLike = Any  # an array, a list, a frame, a sparse matrix or a Dask collection
type ColumnLike = Any  # one value per row: an array, a list, a series or a Dask collection
type Estimator = Any  # follows scikit-learn's API, but need not inherit from it
type MetricLike = str | Callable[..., float]
type MetricParams = Mapping[str, Any] | None
type RandomStateLike = int | np.random.RandomState | np.random.Generator | None

# Once checked.
type Matrix = Any  # a 2D NumPy array, memory map, CSR array or Dask array
type RowBlock = Any  # some rows in memory: a 2D NumPy array or a CSR array of floats
type Column = Any  # a 1D array: in Dask if the rows are, and otherwise in NumPy
type Weights = Any  # a `Column` of float64 row counts, or None where each row counts once
type DaskArray = Any  # Dask is imported only when a user passes a Dask collection
