"""Type aliases for user input and for checked data.

Most are duck-typed across libraries that share no base class, so a type checker sees `Any`.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

# As users pass them.
TableLike: TypeAlias = Any  # an array, a list, a frame, a sparse matrix or a Dask collection
ColumnLike: TypeAlias = Any  # one value per row: an array, a list, a series or a Dask collection
Estimator: TypeAlias = Any  # follows scikit-learn's API, but need not inherit from it
MetricLike: TypeAlias = str | Callable[..., float]
MetricParams: TypeAlias = Mapping[str, Any] | None
RandomStateLike: TypeAlias = int | np.random.RandomState | np.random.Generator | None

# Once checked.
Matrix: TypeAlias = Any  # a 2D NumPy array, memory map, CSR array or Dask array
RowBlock: TypeAlias = Any  # some rows in memory: a 2D NumPy array or a CSR array of floats
Column: TypeAlias = Any  # a 1D array: in Dask if the rows are, and otherwise in NumPy
Weights: TypeAlias = Any  # a `Column` of float64 row counts, or None where each row counts once
DaskArray: TypeAlias = Any  # Dask is imported only when a user passes a Dask collection
