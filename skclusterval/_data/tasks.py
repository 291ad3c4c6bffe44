"""Split a pass over in-memory rows into blocks, and group the blocks into tasks for threads."""

from .blocks import BLOCK_CELLS, cells_per_row, is_dense, spans
from .types import RowBlock

_CELLS_PER_ROW = 8  # NumPy's fixed cost for a row is about that of this many values
_THREADED_CELLS, _THREADED_VISITS = 2**22, 2**23  # either is a few milliseconds of work
# Threads gain only on long calls, and SciPy's sparse operations have a high fixed cost.
_LARGE_BLOCK_CELLS = 2**19
_UNLOCKED_ROWS = 512  # NumPy lets other threads run only during a loop of more than 500 steps
_MAX_TASKS = 32


def plan_tasks(matrix: RowBlock, min_rows: int, n_visits: int) -> list[list[slice]]:
    """Blocks of a multiple of `min_rows`, grouped the same way for any number of threads."""
    n_rows, width = matrix.shape[0], cells_per_row(matrix)

    def blocks_of(step: int) -> list[slice]:
        return spans(n_rows, max(step // min_rows, 1) * min_rows)

    visits = n_rows * (width + _CELLS_PER_ROW) * n_visits
    if is_dense(matrix) and n_rows * width <= _THREADED_CELLS and visits <= _THREADED_VISITS:
        return [blocks_of(2 * BLOCK_CELLS // (width + 2))]
    step = _LARGE_BLOCK_CELLS // (width + 4)  # a kernel keeps a few values of its own per row
    blocks = blocks_of(max(step, min(_UNLOCKED_ROWS, 8 * step)))
    return [blocks[task] for task in spans(len(blocks), len(blocks) // _MAX_TASKS + 1)]
