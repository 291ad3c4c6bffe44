"""The rows of X, visited block by block wherever they are stored."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from .._threads import map_in_threads, run_in_threads
from . import chunks
from .blocks import (
    BLOCK_CELLS,
    cells_per_row,
    divide_rows,
    is_dense,
    largest_magnitudes,
    norms,
    spans,
    sum_of_squares,
    take_rows,
)
from .distances import check_distance_matrix
from .labels import Labeling
from .lazy import is_lazy
from .matrix import (
    check_matrix,
    check_not_empty,
    column_names,
    has_long_integers,
    listed,
    own_cells,
    reject_query,
)
from .metrics import EUCLIDEAN, Metric
from .mixed import encode_table, with_ranges
from .tasks import plan_tasks
from .types import (
    Column,
    Matrix,
    RowBlock,
    TableLike,
)

Kernel = Callable[..., list[Any]]
Merge = Callable[[Any, Any], Any]

SHIFT_INVARIANT = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski")
_SQUARES_SAFELY = (1e-60, 1e60)


@dataclass(frozen=True, eq=False)
class Rows:
    """A NumPy array, memory map, CSR array or Dask array, read as float64 blocks.

    Blocks hold `(X - origin) / unit`. An origin or a unit is set only if float64 could not safely
    subtract or square the data. For the cosine metric, rows are scaled to length 1 instead.
    A mixed table is stored as codes, or as the user's original cells if the metric is a callable.
    """

    matrix: Matrix
    metric: Metric = EUCLIDEAN
    unit: float = 1.0
    origin: NDArray | None = None
    names: list[str] | None = None  # of the columns, for error messages
    has_negatives: bool = True  # False for a distance matrix that is known to have none

    @classmethod
    def of(cls, X: TableLike, metric: Metric = EUCLIDEAN) -> Rows:
        """The rows of what a user passed. `require_finite` checks their values."""
        reject_query(X)
        rows, names = cls._read(X, metric), column_names(X)
        return replace(rows, names=names) if names else rows

    @classmethod
    def _read(cls, X: TableLike, metric: Metric) -> Rows:
        cells = own_cells(X) if callable(metric.name) or metric.name == "hamming" else None
        if callable(metric.name) and cells is not None:
            check_not_empty(cells.shape)
            return cls(cells, metric)
        if metric.name == "gower" or metric.reads_codes or (cells is not None and cells.ndim == 2):
            return cls(*encode_table(X, metric))
        matrix = check_matrix(X)
        if metric.is_precomputed:
            return cls(matrix, metric, has_negatives=check_distance_matrix(matrix) < 0)
        if is_dense(matrix) and metric.name in SHIFT_INVARIANT and has_long_integers(matrix):
            return cls(matrix, metric, origin=matrix.min(axis=0))
        if metric.name != "euclidean" or is_lazy(matrix):
            return cls(matrix, metric)
        return cls(matrix, metric, _safe_unit(matrix if is_dense(matrix) else matrix.data))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), math.prod(self.matrix.shape[1:])

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.matrix, sparse.csr_array)

    @property
    def is_lazy(self) -> bool:
        return is_lazy(self.matrix)

    @property
    def holds_cells(self) -> bool:
        """Whether the rows are text, series or other objects, which only their metric can read."""
        return self.matrix.ndim != 2 or self.matrix.dtype.kind not in "biuf"

    @property
    def has_coordinates(self) -> bool:
        """Whether the columns are quantities, which can be averaged and projected."""
        return not (self.holds_cells or self.metric.reads_codes or self.metric.is_precomputed)

    def take(self, index: slice | NDArray, dtype: DTypeLike = np.float64) -> Any:
        """Some rows, in memory. The block may be a view of X: never write to it."""
        if self.is_lazy:
            positions = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
            return self.subset(positions).take(slice(None), dtype)
        block = take_rows(self.matrix, index)
        if self.holds_cells:
            return block
        if self.origin is not None:
            block = (block - self.origin).view(np.uint64)
        if is_dense(block):
            block = np.ascontiguousarray(block, dtype)
        else:
            block = block.astype(dtype, copy=False)
        if self.metric.name == "cosine":
            return _to_unit_length(block)
        return block if self.unit == 1 else block / self.unit

    def subset(self, positions: NDArray) -> Rows:
        """The same kind of rows, for some positions only, in memory."""
        if self.is_lazy:
            return replace(self, matrix=chunks.gather([self.matrix], positions)[0][0])
        if self.metric.is_precomputed:
            return replace(self, matrix=self.matrix[np.ix_(positions, positions)])
        return replace(self, matrix=take_rows(self.matrix, positions))

    def with_ranges_of(self, weights: NDArray) -> Rows:
        """For Gower's distance, take the column ranges from the rows of positive weight only."""
        if self.metric.name != "gower":
            return self
        scales = with_ranges(self.metric.params["columns"], self.matrix, weights)
        return replace(self, metric=Metric("gower", {"columns": scales}))

    def as_numbers(self) -> Rows:
        """Numeric rows for finding duplicates. Rows of text or objects are replaced by a hash."""
        if not self.holds_cells:
            return self
        # 13 hexadecimal digits fit a float64.
        return Rows(np.array([[int(joblib.hash(row)[:13], 16)] for row in self.matrix], float))

    def without_left_out(self, labelings: Sequence[Labeling]) -> Rows:
        """Overwrite NaN and huge values in the rows that belong to no cluster in any labelling.

        HDBSCAN labels such rows as noise, and a row of zero weight is absent whatever it holds.
        """
        if self.is_lazy or self.holds_cells or self.metric.is_precomputed:
            return self
        if not all(labeling.leaves_out_rows for labeling in labelings):
            return self
        is_kept = np.logical_or.reduce([each.codes < each.n_clusters for each in labelings])
        left_out = np.flatnonzero(~is_kept)
        blocks = spans(len(left_out), BLOCK_CELLS // cells_per_row(self.matrix) + 1)
        if self.unit == 1 and all(sum_of_squares(self.take(left_out[b])) < np.inf for b in blocks):
            return self
        stand_ins = np.where(is_kept, np.arange(len(self)), is_kept.argmax())
        if self.metric.reads_codes:
            return replace(self, matrix=self.matrix[stand_ins])
        return replace(Rows.of(self.matrix[stand_ins], self.metric), names=self.names)

    def reduce(
        self,
        kernel: Kernel,
        *columns: Any,
        merge: Merge = operator.add,
        min_rows: int = 1,
        n_visits: int = 1,
        dtype: DTypeLike = np.float64,
    ) -> list[Any]:
        """Call `kernel(block, *column_parts)` on each block, and merge its lists item by item.

        A column holds one value per row, or is None. Blocks have a multiple of `min_rows` rows.
        `n_visits` is the kernel's cost, in sums over the block. It decides whether to use threads.
        """

        def merge_lists(first: list[Any], second: list[Any]) -> list[Any]:
            return list(map(merge, first, second))

        if is_dense(self.matrix) and self.matrix.size <= BLOCK_CELLS:
            return kernel(self.take(slice(None), dtype), *columns)
        if self.is_lazy:
            settings = replace(self, matrix=None)

            def reduce_chunk(chunk: NDArray, *parts: Column) -> list[Any]:
                rows = replace(settings, matrix=chunk)
                return rows.reduce(
                    kernel, *parts, merge=merge, min_rows=min_rows, n_visits=n_visits, dtype=dtype
                )

            return chunks.reduce_chunks(reduce_chunk, merge_lists, self.matrix, columns)

        def reduce_blocks(blocks: Sequence[slice]) -> list[Any]:
            total = self._apply(kernel, blocks[0], columns, dtype)
            for block in blocks[1:]:
                total = merge_lists(total, self._apply(kernel, block, columns, dtype))
            return total

        def absorb(part: list[Any]) -> None:
            result[:] = merge_lists(result, part) if result else part

        tasks = plan_tasks(self.matrix, min_rows, n_visits)
        if len(tasks) == 1:
            return reduce_blocks(tasks[0])
        result: list[Any] = []
        run_in_threads(reduce_blocks, tasks, absorb)
        return result

    def map_rows(
        self,
        kernel: Callable[..., NDArray],
        *columns: Any,
        like: NDArray,
        min_rows: int = 1,
        n_visits: int = 1,
        dtype: DTypeLike = np.float64,
    ) -> Any:
        """One output per row from `kernel(block, *column_parts)`; lazy where the rows are.

        The result has the type of `like`, and its shape after the first axis.
        """
        if self.is_lazy:
            settings = replace(self, matrix=None)

            def map_chunk(chunk: NDArray, *parts: Column) -> NDArray:
                rows = replace(settings, matrix=chunk)
                return rows.map_rows(
                    kernel, *parts, like=like, min_rows=min_rows, n_visits=n_visits, dtype=dtype
                )

            return chunks.map_chunks(map_chunk, self.matrix, columns, like)

        def fill(blocks: Sequence[slice]) -> None:
            for block in blocks:
                result[block] = self._apply(kernel, block, columns, dtype)

        result = np.empty((len(self), *like.shape[1:]), like.dtype, order="F")
        map_in_threads(fill, plan_tasks(self.matrix, min_rows, n_visits))
        return result

    def positions(self) -> Rows:
        """One column of row numbers, blocked like these rows: for passes that need no values."""
        if self.is_lazy:
            return Rows(chunks.row_numbers(self.matrix))
        return Rows(np.arange(len(self))[:, None])

    def require_finite(self) -> None:
        """Raise if X holds NaN or infinity, or values whose squares overflow."""
        if self.metric.is_precomputed or self.holds_cells:
            return
        allows_nan = self.metric.name in ("nan_euclidean", "gower")

        def inspect(block: RowBlock) -> list[set[int]]:
            if np.isfinite(sum_of_squares(block)):
                return [set(), set(), set()]
            return [_columns_where(test, block) for test in (np.isnan, np.isinf, _overflows)]

        # Check the raw rows, since normalising spreads a NaN to all columns. Normalised rows
        # cannot overflow.
        is_scaled = self.metric.name == "cosine"
        raw = replace(self, metric=EUCLIDEAN) if is_scaled else self
        nan, infinite, overflows = raw.reduce(inspect, merge=operator.or_)
        if nan and not allows_nan:
            raise ValueError(
                f"X contains NaN (missing values) in {self._name_columns(nan)}. Impute them or "
                'drop their rows. TableEncoder and metric="gower" take missing values.'
            )
        if infinite:
            raise ValueError(
                f"X contains infinity in {self._name_columns(infinite)}. Replace it or drop its "
                "rows."
            )
        if overflows and not is_scaled:
            raise ValueError(
                f"X contains values too large to square in float64, in "
                f"{self._name_columns(overflows)}. Rescale it."
            )

    def checked(self) -> Rows:
        """Apply `require_finite`: at once in memory, or to each Dask chunk when it is read."""
        if not self.is_lazy:
            self.require_finite()
            return self
        settings = replace(self, matrix=None)

        def check_chunk(chunk: NDArray) -> NDArray:
            return replace(settings, matrix=chunk).checked().matrix

        like = np.empty((0, 0), self.matrix.dtype)
        return replace(self, matrix=self.matrix.map_blocks(check_chunk, meta=like))

    def _name_columns(self, positions: set[int]) -> str:
        names = [self.names[i] if self.names else i for i in sorted(positions)]
        return f"column{'s' * (len(names) > 1)} {listed(names)}"

    def _apply(self, kernel: Any, block: slice, columns: Sequence[Any], dtype: DTypeLike) -> Any:
        parts = [None if column is None else column[block] for column in columns]
        return kernel(self.take(block, dtype), *parts)


def _columns_where(test: Callable[[NDArray], NDArray], block: RowBlock) -> set[int]:
    if is_dense(block):
        return set(np.flatnonzero(test(block).any(axis=0)).tolist())
    return set(block.indices[test(block.data)].tolist())


def _overflows(values: NDArray) -> NDArray:
    """Which values are so large that an array full of them would overflow its sum of squares."""
    return abs(values) > (np.finfo(np.float64).max / values.size) ** 0.5


def _safe_unit(values: NDArray) -> float:
    """1, or a power of two that brings very large or small values near 1 without rounding."""
    if values.dtype.kind != "f" or values.itemsize < 8 or not values.size:
        return 1.0
    low, high = _SQUARES_SAFELY
    probes = values[:: len(values) // 8 + 1]
    if low**2 < np.vdot(probes, probes) < high**2:
        return 1.0
    largest = float(max(values.max(), -values.min()))
    if low < largest < high or not 0 < largest < np.inf:
        return 1.0
    return float(2.0 ** np.floor(np.log2(largest)))


@np.errstate(over="ignore", invalid="ignore")
def _to_unit_length(block: RowBlock) -> Any:
    lengths = norms(block)
    low, high = _SQUARES_SAFELY
    if len(lengths) and not low < lengths.min() <= lengths.max() < high:
        block = divide_rows(block, largest_magnitudes(block))
        lengths = norms(block)
    return divide_rows(block, lengths)
