"""The centres for every k, fitted on a sample and, where that is not enough, on a larger one."""

import operator
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.blocks import cells_per_row, take_rows, to_dense
from ..._data.rows import Rows
from ..._data.types import RowBlock, Weights
from ..._pool import Pool
from ..._threads import map_in_threads, single_threaded_blas
from .lloyd import MAX_ITERATIONS, lloyd, spread_seeds
from .sample import Sample
from .sampling import draw_samples, read_rows
from .starts import find_starts

Fitted = tuple[RowBlock, int]  # the centres, and the iterations that they took

_MIN_SAMPLE_SIZE = 25_000
# Centres fitted on m rows each have about 1 / m more inertia where clusters are distinct. Where
# they are not, it is several times that, and Lloyd's iteration takes many steps.
_ROWS_TO_FIND_A_CLUSTER, _ROWS_TO_PLACE_A_CENTRE = 100, 2_500
_MANY_STEPS, _GROWTH = 10, 4
_FEW_COLUMNS, _MANY_COLUMNS = 4, 128
_MAX_SAMPLE_CELLS = 2**25
# With many columns the larger sample gains under 0.5%, which is worth about a second.
_MAX_PRODUCTS = 2**35
# Float32 cannot rank partitions whose inertia is less than this share of the squared norms.
_FLOAT32_RESOLUTION = 2e-4
_MIN_THREADED_CELLS = 100_000  # smaller fits spend their time in Python, where threads only queue


def find_centres(
    rows: Rows, weights: Weights, ks: Sequence[int], seed: int, pool: Pool, quick: bool
) -> dict[int, Fitted]:
    """A fit for each of the rising `ks`, in the units of the rows' blocks."""
    rng = np.random.default_rng(seed)
    size, growth, n_steps = _sample_sizes(rows, ks)
    if len(rows) <= size:
        sample = _prepare(*read_rows(rows, weights, np.arange(len(rows)))[:2], ks[-1], rng)
    else:
        sample_of_size = draw_samples(rows, weights, size, growth, ks[-1], rng)
        sample = _prepare(*sample_of_size(1), ks[-1], rng)

    # With too few distinct rows, they are the centres, some of them repeatedly.
    repeated = {k: np.arange(k) % len(sample) for k in ks if k >= len(sample)}
    fits = {k: (sample.restore(to_dense(take_rows(sample.X, i))), 1) for k, i in repeated.items()}
    ks = [k for k in ks if k < len(sample)]
    starts = find_starts(sample, ks, rng, quick)
    fits |= _fit_all(sample, {k: starts[k] for k in ks}, MAX_ITERATIONS, pool)

    rough = [k for k in ks if size < _ROWS_TO_PLACE_A_CENTRE * k or fits[k][1] >= _MANY_STEPS]
    if rough and len(rows) > size and growth > 1:
        larger = sample_of_size(growth)
        del sample_of_size  # and the rows that it holds
        sample = Sample.of(*larger, sample.dtype)
        del larger
        fits |= _fit_all(sample, {k: fits[k][0] for k in rough}, n_steps, pool)
    return fits


def _sample_sizes(rows: Rows, ks: Sequence[int]) -> tuple[int, float, int]:
    """The first sample's rows, how many times as many the second has, and the steps on that."""
    size, width = (
        max(_MIN_SAMPLE_SIZE, _ROWS_TO_FIND_A_CLUSTER * ks[-1]),
        cells_per_row(rows.matrix),
    )
    # With few columns, centres have little room to fit the sample's noise.
    unsettled = 0 if rows.shape[1] <= _FEW_COLUMNS else _GROWTH * size
    larger = min(max(_ROWS_TO_PLACE_A_CENTRE * ks[-1], unsettled), _MAX_SAMPLE_CELLS // width)
    n_steps = MAX_ITERATIONS
    if width > _MANY_COLUMNS:
        n_steps = int(_MAX_PRODUCTS // (min(larger, len(rows)) * width * sum(ks)))
    return size, max(larger / size, 1) if n_steps else 1, n_steps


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
    sample: Sample, starts: dict[int, RowBlock], max_iter: int, pool: Pool
) -> dict[int, Fitted]:
    ks = sorted(starts, reverse=True)  # the longest first
    fits = [partial(_fit, k, starts[k], max_iter) for k in ks]
    if pool.n_workers == 1 and len(sample) * (cells_per_row(sample.X) + 8) >= _MIN_THREADED_CELLS:
        return dict(zip(ks, map_in_threads(lambda fit: fit(sample), fits)))
    return dict(zip(ks, pool.map(operator.call, [(fit, sample) for fit in fits])))


def _fit(k: int, start: RowBlock, max_iter: int, sample: Sample) -> Fitted:
    """Lloyd's iteration from the sample's labels, or from centres in the coordinates of X."""
    # Stop sooner where a step costs much (k times the columns), and where the start is well ahead
    # of ten restarts (few rows per cluster).
    tolerance = 1e-5 * np.clip(k * cells_per_row(sample.X) * k / len(sample), 0.5, 100)
    start = start if start.ndim == 1 else sample.embed(start)
    with single_threaded_blas():
        clusters = lloyd(sample, start, k, tolerance, max_iter)
    return sample.restore(clusters.centres), clusters.n_iter
