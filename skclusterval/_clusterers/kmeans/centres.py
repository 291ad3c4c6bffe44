"""The centres for every k, fitted on a sample and, where that is not enough, on a larger one."""

import operator
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.blocks import cells_per_row, to_dense
from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._data.types import RowBlock
from ..._pool import Pool
from ..._threads import map_in_threads, single_threaded_blas
from .lloyd import MAX_ITERATIONS, lloyd, spread_seeds
from .sample import Sample
from .sampling import draw_samples, read_rows
from .starts import find_starts

Fits = dict[int, tuple[RowBlock, int]]  # by k: the centres, and the iterations that they took

_MIN_SAMPLE_SIZE, _MAX_SAMPLE_CELLS = 25_000, 2**25
# Centres fitted on m rows each have about 1 / m more inertia where clusters are distinct.
_ROWS_TO_FIND_A_CLUSTER, _ROWS_TO_PLACE_A_CENTRE = 100, 2_500
# Where they are not, the loss is several times that, and Lloyd's iteration takes many steps.
_MANY_STEPS, _GROWTH = 10, 4
_FEW_COLUMNS = 4  # up to here, centres have little room to fit the sample's noise
# With many columns the larger sample gains under 0.5%, which is worth about a second.
_MANY_COLUMNS, _MAX_PRODUCTS = 128, 2**35
_FLOAT32_RESOLUTION = 2e-4  # the least inertia that it can rank, as a share of the squared norms
_MIN_THREADED_CELLS = 100_000  # smaller fits spend their time in Python, where threads only queue


def find_centres(data: Dataset, ks: Sequence[int], rng: Generator, pool: Pool, quick: bool) -> Fits:
    """A fit for each of the rising `ks`, in the units of the rows' blocks."""
    size = max(_MIN_SAMPLE_SIZE, _ROWS_TO_FIND_A_CLUSTER * ks[-1])
    growth, n_steps = (1, 0) if quick or len(data) <= size else _larger_sample(data.rows, size, ks)
    if len(data) <= size:
        sample = _prepare(*read_rows(data, np.arange(len(data))), ks[-1], rng)
    else:
        draw = draw_samples(data, size, growth, ks[-1], rng)
        sample = _prepare(*draw(1), ks[-1], rng)

    # With too few distinct rows, they are the centres, some of them repeatedly.
    repeated = {k: np.arange(k) % len(sample) for k in ks if k >= len(sample)}
    fits = {k: (sample.restore(to_dense(sample.X[index])), 1) for k, index in repeated.items()}
    starts = find_starts(sample, [k for k in ks if k not in fits], rng, quick)
    fits |= _fit_all(sample, starts, pool, quick)

    rough = [k for k in starts if size < _ROWS_TO_PLACE_A_CENTRE * k or fits[k][1] >= _MANY_STEPS]
    if rough and growth > 1:
        sample = Sample.of(*draw(growth), sample.dtype)
        del draw  # and the rows that it holds
        fits |= _fit_all(sample, {k: fits[k][0] for k in rough}, pool, quick, n_steps)
    return fits


def _larger_sample(rows: Rows, size: int, ks: Sequence[int]) -> tuple[float, int]:
    """How many times as large the second sample is, and the most steps to take on it."""
    width, n_steps = cells_per_row(rows.matrix), MAX_ITERATIONS
    unsettled = _GROWTH * size if rows.shape[1] > _FEW_COLUMNS else 0
    larger = min(max(_ROWS_TO_PLACE_A_CENTRE * ks[-1], unsettled), _MAX_SAMPLE_CELLS // width)
    if width > _MANY_COLUMNS:
        n_steps = _MAX_PRODUCTS // (min(larger, len(rows)) * width * sum(ks))
    return max(larger / size, 1) if n_steps else 1, n_steps


def _prepare(X: RowBlock, weights: NDArray, max_k: int, rng: Generator) -> Sample:
    """The sample in float32, which is twice as fast, unless that would blur its clusters."""
    sample = Sample.of(X, weights, np.float32)
    inertia = spread_seeds(sample, max_k, rng)[2].sum()
    resolution = min(
        inertia / max(sample.weights @ sample.squared_norms, 1e-30),
        sample.weights.min() / sample.weights.max(),
    )
    return sample if resolution > _FLOAT32_RESOLUTION else Sample.of(X, weights, np.float64)


def _fit_all(
    sample: Sample,
    starts: dict[int, RowBlock],
    pool: Pool,
    quick: bool,
    n_steps: int = MAX_ITERATIONS,
) -> Fits:
    ks = sorted(starts, reverse=True)  # the longest first
    fits = [partial(_fit, k, starts[k], quick, n_steps) for k in ks]
    if pool.n_workers == 1 and len(sample) * (cells_per_row(sample.X) + 8) >= _MIN_THREADED_CELLS:
        return dict(zip(ks, map_in_threads(lambda fit: fit(sample), fits)))
    # Starting processes and sending them the sample would take longer than the fits.
    return dict(zip(ks, pool.map(operator.call, [(fit, sample) for fit in fits], "threads")))


def _fit(
    k: int, start: RowBlock, quick: bool, n_steps: int, sample: Sample
) -> tuple[RowBlock, int]:
    """Lloyd's iteration from the sample's labels, or from centres in the coordinates of X."""
    # Stop sooner where a step costs much, and where few rows per cluster put the start well ahead
    # of ten restarts.
    step_cost, rows_per_cluster = k * cells_per_row(sample.X), len(sample) / k
    tolerance = np.clip(1e-5 * step_cost / rows_per_cluster, 1e-4 if quick else 5e-6, 1e-3)
    start = start if start.ndim == 1 else sample.embed(start)
    with single_threaded_blas():
        clusters = lloyd(sample, start, k, tolerance, n_steps)
    return sample.restore(clusters.centres), clusters.n_iter
