"""Limits that keep the result the same for any number of threads."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import sklearn

from .._geometry.threads import thread_controller


def single_threaded_blas() -> AbstractContextManager[object]:
    """Hold BLAS to one thread: how it splits a product changes the rounding."""
    return thread_controller().limit(limits=1, user_api="blas")


@contextmanager
def bare_kmeans() -> Iterator[None]:
    """Spare KMeans its checks, and hold it to one thread: its sums depend on their number."""
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        thread_controller().limit(limits=1, user_api="openmp"),
    ):
        yield
