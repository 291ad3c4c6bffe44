"""Run work in threads, without disturbing process-wide settings.

The warning filters, and the thread limit of most BLAS builds, belong to the whole process. If two
threads each save and restore them, the later one may restore what the earlier one had set.
"""

import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

_MAX_THREADS = 8  # beyond this, threads mostly queue for the interpreter lock
# OpenMP's limit belongs to the calling thread, except on Windows.
_PROCESS_WIDE = ["blas", "openmp"] if sys.platform == "win32" else ["blas"]


class _ThisThread(threading.local):
    is_quiet = False
    allowed = 0  # the threads that BLAS had before this thread held it to one
    interrupted: threading.Event | None = None  # only our own worker threads have one


_this_thread = _ThisThread()


class _SharedContext:
    """A context shared by threads. The first to arrive enters it, and the last to go exits it."""

    def __init__(self, make_context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make_context = make_context
        self._reset()
        if sys.platform != "win32":  # a forked child has none of the threads that held it
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock, self._stack, self._n_users = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_users:
                self._stack.enter_context(self._make_context())
            self._n_users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_users = max(self._n_users - 1, 0)
            if not self._n_users:
                self._stack.close()


_all_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def _libraries(*apis: str) -> ThreadpoolController:
    return _all_libraries().select(user_api=list(apis))


def _limits(*apis: str) -> list[int]:
    return [each.num_threads for each in _libraries(*apis).lib_controllers]


@cache
def usable_cores() -> int:
    """The cores that this process may use."""
    return joblib.cpu_count()


def _allowed_threads() -> int:
    """BLAS's limit. threadpoolctl cannot see Apple's BLAS, and then OpenMP's limit stands in."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    limits = _limits("blas") or _limits("openmp") or [asked.isdecimal() and int(asked)]
    return min([usable_cores(), *filter(None, limits)])


@contextmanager
def _raising_limits_again() -> Iterator[None]:
    """Restore lowered limits on exit. If one has risen, we saved another thread's temporary one."""
    libraries, before = _libraries(*_PROCESS_WIDE), _limits(*_PROCESS_WIDE)
    try:
        yield
    finally:
        # A thread that changes OpenBLAS locks out the others, until it leaves such a block.
        with _libraries().limit():  # with no libraries, it changes nothing else
            for library, limit in zip(libraries.lib_controllers, before):
                if library.num_threads < limit:
                    library.set_num_threads(limit)


_limits_kept = _SharedContext(_raising_limits_again)


@contextmanager
def at_most(n_threads: int, *apis: str) -> Iterator[None]:
    """Lower the limits of "blas" or "openmp". Each thread must ask, since some are per thread.

    A limit that is already low enough is left alone: another thread may have set it temporarily.
    """
    libraries = _libraries(*apis)
    with _limits_kept:
        above = [lib.filepath for lib in libraries.lib_controllers if lib.num_threads > n_threads]
        with libraries.select(filepath=above).limit(limits=n_threads):
            yield


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Hold BLAS to one thread, since how it splits a product changes the rounding.

    Yields the number of threads that BLAS had before. `run_in_threads` still uses that many.
    """
    if _this_thread.allowed:
        yield _this_thread.allowed
        return
    try:
        _this_thread.allowed = _allowed_threads()
        with at_most(1, "blas"):
            yield _this_thread.allowed
    finally:
        _this_thread.allowed = 0


class _MatchesInQuietThreads(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _this_thread.is_quiet or category is cls


class _InQuietThread(Warning, metaclass=_MatchesInQuietThreads):
    """A filter for this category matches any warning, but only in a thread that is `quiet`."""


_filters_kept = _SharedContext(warnings.catch_warnings)


@contextmanager
def settings_kept() -> Iterator[None]:
    """Restore thread limits and warning filters on exit, as estimators may change them."""
    with _limits_kept, _filters_kept:
        yield


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore the warnings of this thread, and of the threads that it runs, but of no other."""
    was_quiet = _this_thread.is_quiet
    with _filters_kept:
        if not warnings.filters or warnings.filters[0][2] is not _InQuietThread:
            warnings.simplefilter("ignore", _InQuietThread)
        _this_thread.is_quiet = True
        try:
            yield
        finally:
            _this_thread.is_quiet = was_quiet


def stop_if_interrupted() -> None:
    """Call this between the steps of a long task: Ctrl-C itself reaches only the main thread."""
    if _this_thread.interrupted and _this_thread.interrupted.is_set():
        raise CancelledError


def run_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], consume: Callable[[Result], object]
) -> None:
    """Call `consume(work(item))` for each item, with `work` in threads and `consume` in order.

    The threads take the place of BLAS's own: there are as many as BLAS is allowed. The fixed
    order keeps sums the same, to the last bit, for any number of them.
    """
    with single_threaded_blas() as allowed:
        n_threads = min(len(items), allowed, _MAX_THREADS)
        if n_threads > 1:
            return _run_pooled(work, items, consume, n_threads)
        for item in items:
            stop_if_interrupted()
            consume(work(item))


def map_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], threads_pay: bool = True
) -> list[Result]:
    """`[work(item) for item in items]`, run in threads unless `threads_pay` is False."""
    if not threads_pay:
        return [*map(work, items)]
    results: list[Result] = []
    run_in_threads(work, items, results.append)
    return results


def _run_pooled[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    consume: Callable[[Result], object],
    n_threads: int,
) -> None:
    """The calling thread works too. If it only waited, its helpers would often share one core."""
    interrupted, is_quiet, allowed = threading.Event(), _this_thread.is_quiet, _this_thread.allowed

    def start_helper() -> None:
        _this_thread.interrupted, _this_thread.is_quiet = interrupted, is_quiet
        _this_thread.allowed = 1

    def help_with(item: Item) -> Result:
        with at_most(1, "blas"):
            return work(item)

    def finish_first() -> None:
        for place, (item, future) in enumerate(list(pending)):
            if not pending[0][1].done() and future.cancel():  # no helper has begun it
                pending[place] = item, Future()
                pending[place][1].set_result(work(item))
        consume(pending.popleft()[1].result())

    # Few items are in flight, so that results which wait for their turn take little memory.
    pending: deque[tuple[Item, Future[Result]]] = deque()
    pool = ThreadPoolExecutor(n_threads - 1, initializer=start_helper)
    try:
        _this_thread.allowed = 1
        for item in items:
            pending.append((item, pool.submit(help_with, item)))
            if len(pending) > 2 * n_threads:
                finish_first()
        while pending:
            finish_first()
    finally:
        _this_thread.allowed = allowed
        interrupted.set()
        pool.shutdown(cancel_futures=True)
