"""Find the centres for every k, by merging or by trial partitions, then run Lloyd's iteration.

For a large k, merging clusters beats the best of ten restarts. For a small k, ten restarts nearly
always find the optimum, so matching them takes many trials. A sweep with many clusters and many
rows is "brief": it uses fewer rows and fewer steps, since one poor centre matters less there.
"""

import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..._data.blocks import cells_per_row
from ..._data.dataset import Dataset
from ..._data.types import RowBlock
from ..._pool import Pool
from ..._threads import map_in_threads, single_threaded_blas
from .hartigan import searched_centres
from .lloyd import MAX_ITERATIONS, lloyd
from .sample import TrainingRows, draw_samples, prepare, read_rows
from .ward import final_centres, merged_clusters

_SMALL_K, _MANY_CLUSTERS, _MAX_K_FOR_TRIALS = 10, 20, 32
_FEW_ROWS, _BRIEF_SAMPLE, _USUAL_SAMPLE = 4_096, 10_000, 25_000
_TINY_SAMPLE = 64  # merging so few distinct rows, such as flags, can end far from the optimum
# Centres fitted on m rows each have about 1 / m more inertia, and more where clusters overlap.
# Many columns blur a centre more, so they get more rows, unless that would take much memory.
_ROWS_PER_CENTRE, _ROWS_PER_COLUMN = (128, 256), 3
# Lloyd's iteration takes many steps when clusters overlap. A larger sample then helps, unless there
# are too few columns to overfit the small one. The extra work is limited to about a second.
_MANY_STEPS, _GROWTH, _FEW_COLUMNS = 10, 4, 4
_MAX_SAMPLE_CELLS, _MAX_PRODUCTS = 2**25, 2**35
_MIN_THREADED_CELLS = 100_000  # smaller fits spend their time in Python, where threads only queue


class Fit(NamedTuple):
    centres: RowBlock  # in the units of the rows' blocks
    n_iter: int = 1


def find_centres(
    data: Dataset, ks: Sequence[int], rng: Generator, pool: Pool, quick: bool
) -> dict[int, Fit]:
    """A fit for each of the rising `ks`."""
    is_brief = ks[-1] > _MANY_CLUSTERS and len(data) > _FEW_ROWS
    is_thorough = not (quick or is_brief)
    width = cells_per_row(data.rows.matrix)
    affordable = 2 * _MAX_SAMPLE_CELLS // (width * ks[-1])
    per_centre = np.clip(min(_ROWS_PER_COLUMN * width, affordable), *_ROWS_PER_CENTRE)
    size = max(_BRIEF_SAMPLE if is_brief else _USUAL_SAMPLE, per_centre * ks[-1])
    is_sampled = len(data) > max(size, _USUAL_SAMPLE)
    may_grow = is_sampled and is_thorough and data.rows.shape[1] > _FEW_COLUMNS
    growth = np.clip(_MAX_SAMPLE_CELLS / width / size, 1, _GROWTH if may_grow else 1)
    draw = draw_samples(data, size, growth, rng) if is_sampled else lambda _: read_rows(data)
    sample = prepare(*draw(1), ks[-1], rng)
    restore = sample.coordinates.restore

    # With at most k distinct rows, each is a centre, and some are repeated.
    n_rows = len(sample)
    fits = {k: Fit(restore(sample.X[np.arange(k) % n_rows])) for k in ks if k >= n_rows}
    ks = [k for k in ks if k < n_rows]
    small = [k for k in ks if k <= (_SMALL_K if is_brief else _MAX_K_FOR_TRIALS)]
    if not quick or n_rows <= _TINY_SAMPLE:
        searched = searched_centres(sample, small, rng, is_thorough)
        fits |= {k: Fit(restore(centres)) for k, centres in searched}
    if (others := [k for k in ks if k not in fits]) and is_brief and not quick:
        fits |= {k: Fit(restore(centres)) for k, centres in final_centres(sample, others, rng)}
    elif others:
        merged = merged_clusters(sample, others, rng, is_thorough)
        fits |= {k: Fit(restore(clusters.centres), clusters.n_iter) for k, clusters in merged}
    starts = {k: fits[k] for k in (small if is_brief else ks)}
    fits |= _finish_all(sample, starts, pool, quick, MAX_ITERATIONS)

    starts = {k: fits[k] for k in ks if fits[k].n_iter >= _MANY_STEPS}
    if starts and growth > 1:
        sample = TrainingRows.of(*draw(growth), sample.dtype)
        del draw  # and the rows that it holds
        n_steps = _MAX_PRODUCTS // (len(sample) * width * sum(starts)) + 1
        fits |= _finish_all(sample, starts, pool, quick, min(n_steps, MAX_ITERATIONS))
    return fits


def _finish_all(
    sample: TrainingRows, starts: dict[int, Fit], pool: Pool, quick: bool, n_steps: int
) -> dict[int, Fit]:
    ks = sorted(starts, reverse=True)  # the longest first
    fits = [partial(_finish, starts[k].centres, quick, n_steps) for k in ks]
    if pool.n_workers == 1 and len(sample) * (cells_per_row(sample.X) + 8) >= _MIN_THREADED_CELLS:
        return dict(zip(ks, map_in_threads(lambda fit: fit(sample), fits)))
    # Starting processes and sending them the sample would take longer than the fits.
    return dict(zip(ks, pool.map(operator.call, [(fit, sample) for fit in fits], "threads")))


def _finish(centres: RowBlock, quick: bool, n_steps: int, sample: TrainingRows) -> Fit:
    start = sample.coordinates.embed(centres)
    # Stop sooner when steps are costly. Do so too when clusters have few rows, because the start
    # is then already much better than ten restarts.
    step_cost, rows_per_cluster = len(start) * cells_per_row(sample.X), len(sample) / len(start)
    tolerance = np.clip(1e-5 * step_cost / rows_per_cluster, 1e-4 if quick else 5e-6, 1e-3)
    with single_threaded_blas():
        clusters = lloyd(sample, start, tolerance, n_steps)
    return Fit(sample.coordinates.restore(clusters.centres), clusters.n_iter)
