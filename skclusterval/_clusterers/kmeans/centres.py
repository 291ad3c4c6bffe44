"""The centres for every k, fitted on a small sample and, where that is not enough, a larger one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._data.blocks import cells_per_row
from ..._data.rows import Rows
from ..._threads import map_in_threads, quiet, single_threaded_blas
from .assignment import working_dtype
from .lloyd import Plan, Solution, solve
from .plan import plan_fits
from .sample import Sample
from .sampling import Sampler

# Centres fitted on m rows lose up to k / m in relative inertia where clusters are distinct. Where
# they are not, the loss is several times that, and Lloyd's iteration takes many steps.
_ROWS_PER_CLUSTER = 2_500
_MANY_STEPS = 15
_GROWTH = (3, 5)  # the second sample is a third of the rows, within these multiples of the first
_FEW_COLUMNS = 4
_TIGHTER = 2  # the tolerance on the second sample
_MAX_SAMPLE_CELLS = 2**25
_MIN_ROWS_PER_CLUSTER = 500
_MIN_SAMPLE_SIZE = 25_000

# Smaller fits spend their time in Python, where threads only wait for each other.
_MIN_THREADED_CELLS = 50_000
_CELLS_PER_LABEL = 8  # the fixed cost of a row, in columns


def find_centres(
    rows: Rows, weights: Any, ks: Sequence[int], seed: int, pool: Any, quick: bool = False
) -> list[Solution]:
    """A solution for each of the sorted `ks`, in the units of the rows' blocks."""
    rng = np.random.default_rng(seed)
    sampler = Sampler(rows, weights, ks[-1], rng)
    size, larger_size = _sample_sizes(rows, ks[-1])
    sample, plans = plan_fits(*sampler.sample(size), ks, working_dtype(rows), rng, quick)
    solutions = _solve_all(sample, plans, seed, pool)

    unsettled = {k: first for k, first in solutions.items() if first.n_iter >= _MANY_STEPS}
    if unsettled and size < min(len(rows), larger_size):
        sample = Sample.of(*sampler.sample(larger_size), sample.X.dtype)
        plans = [
            Plan(plan.k, [sample.embed(unsettled[plan.k].centres)], plan.tol / _TIGHTER)
            for plan in plans
            if plan.k in unsettled
        ]
        for k, second in _solve_all(sample, plans, seed, pool).items():
            solutions[k] = second._replace(seconds=unsettled[k].seconds + second.seconds)
    return [solutions[k] for k in ks]


def _sample_sizes(rows: Rows, max_k: int) -> tuple[int, int]:
    """The number of rows in the first sample and in the second."""
    affordable = _MAX_SAMPLE_CELLS // cells_per_row(rows.matrix)
    largest = max(affordable, _MIN_ROWS_PER_CLUSTER * max_k, _MIN_SAMPLE_SIZE)
    size = max(_ROWS_PER_CLUSTER * max_k, _MIN_SAMPLE_SIZE)
    # With so few columns, centres have little room to fit the sample's noise.
    growth = 1 if rows.shape[1] <= _FEW_COLUMNS else np.clip(len(rows) / size / 3, *_GROWTH)
    return min(size, largest), min(int(growth * size), largest)


def _solve_all(sample: Sample, plans: list[Plan], seed: int, pool: Any) -> dict[int, Solution]:
    plans = plans[::-1]  # the longest first
    tasks = [(sample, plan, seed) for plan in plans]
    with quiet():  # KMeans warns of too few distinct rows, which the search reports itself
        if pool is not None:
            solutions = pool.map(solve, tasks)
        elif len(sample) * (cells_per_row(sample.X) + _CELLS_PER_LABEL) >= _MIN_THREADED_CELLS:
            solutions = map_in_threads(lambda task: solve(*task), tasks)
        else:
            with single_threaded_blas():
                solutions = [solve(*task) for task in tasks]
        return {
            plan.k: solution._replace(centres=sample.restore(solution.centres))
            for plan, solution in zip(plans, solutions)
        }
