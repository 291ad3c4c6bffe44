"""Threads for NumPy work, within the limits that joblib and threadpoolctl set."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8  # beyond this, threads mostly queue for the interpreter lock
_cores_in_use = Lock()


@cache
def thread_controller() -> ThreadpoolController:
    """The loaded BLAS and OpenMP libraries. Finding them takes milliseconds, so it is done once."""
    return ThreadpoolController()


@cache
def _blas() -> ThreadpoolController:
    return thread_controller().select(user_api="blas")


@cache
def usable_cores() -> int:
    """The cores that this process may use."""
    return joblib.cpu_count()


def run_in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], consume: Callable[[Result], object]
) -> None:
    """Call `consume(work(item))` for each item, with `work` in threads and `consume` in order.

    The threads take the place of BLAS's own: there are as many as BLAS is allowed. The fixed
    order keeps sums the same, to the last bit, for any number of them.
    """
    if not _cores_in_use.acquire(blocking=False):
        return _run_serially(work, items, consume)
    try:
        allowed = [library.num_threads for library in _blas().lib_controllers]
        n_threads = min(len(items), usable_cores(), _MAX_THREADS, *allowed)
        with _blas().limit(limits=1):
            if n_threads <= 1:
                _run_serially(work, items, consume)
            else:
                _run_pooled(work, items, consume, n_threads)
    finally:
        _cores_in_use.release()


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, in threads."""
    results: list[Result] = []
    run_in_threads(work, items, results.append)
    return results


def _run_serially(
    work: Callable[[Item], Result], items: Sequence[Item], consume: Callable[[Result], object]
) -> None:
    for item in items:
        consume(work(item))


def _run_pooled(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    consume: Callable[[Result], object],
    n_threads: int,
) -> None:
    # Few items are in flight, so unconsumed results stay small and Ctrl-C has little to wait for.
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > n_threads + 1:
                consume(pending.popleft().result())
        while pending:
            consume(pending.popleft().result())
