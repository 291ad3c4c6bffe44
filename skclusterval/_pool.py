"""A search's joblib pool, with its progress bar."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import joblib
from sklearn.utils.parallel import Parallel, delayed
lazy from tqdm.auto import tqdm  # importing it can warn in a notebook

from ._threads import at_most, settings_kept, usable_cores


@dataclass(frozen=True)
class Pool:
    """Runs fits on the active joblib backend. `Pool(1)` runs them in the calling thread."""

    n_jobs: int | None = None
    bar: Any = None  # a tqdm bar, whose total grows with the fits that are announced

    @property
    def n_workers(self) -> int:
        return joblib.effective_n_jobs(self.n_jobs)

    @property
    def serial(self) -> Pool:
        return replace(self, n_jobs=1)

    @property
    def silent(self) -> Pool:
        """For work that is only part of a fit, and so should not be counted as one."""
        return replace(self, bar=None)

    def map[Result](
        self, function: Callable[..., Result], tasks: Iterable[tuple], prefer: str | None = None
    ) -> list[Result]:
        """`[function(*task) for task in tasks]`, each counted as one fit.

        Pass large arrays as direct members of a task: joblib then sends them once per worker.
        `prefer` is joblib's backend hint. A backend that the user has set takes priority.
        """
        tasks = list(tasks)
        self.announce(len(tasks))
        n_workers = min(self.n_workers, len(tasks))
        if n_workers <= 1:
            return [self._counted(function(*task)) for task in tasks]
        share = max(1, usable_cores() // n_workers)
        parallel = _CountingParallel(n_jobs=self.n_jobs, batch_size=1, prefer=prefer)
        parallel.pool = self
        # Only joblib's default backend limits its workers' threads by itself.
        with settings_kept(), at_most(share, "blas"):
            return parallel(delayed(_run)(share, function, *task) for task in tasks)

    def announce(self, n_fits: int) -> None:
        if self.bar is not None:
            self.bar.total += n_fits
            self.bar.refresh()

    def count(self, n_fits: int) -> None:
        if self.bar is not None:
            self.bar.update(n_fits)

    def _counted[Result](self, result: Result) -> Result:
        self.count(1)
        return result


def progress_bar(title: str) -> Any:
    """An empty bar, for a terminal or a notebook."""
    return tqdm(total=0, unit="fit", desc=title)


class _CountingParallel(Parallel):
    pool: Pool
    _n_counted = 0

    def print_progress(self) -> None:
        """joblib calls this as each task finishes, on every backend."""
        newly_finished = self.n_completed_tasks - self._n_counted
        self._n_counted += newly_finished
        self.pool.count(newly_finished)


def _run(n_threads: int, function: Callable[..., Any], *arguments: Any) -> Any:
    # No type parameters: `delayed` copies `__annotate__`, which pickle then could not find.
    with at_most(n_threads, "blas", "openmp"):
        return function(*arguments)
