"""Limits that keep the result the same for any number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import sklearn

from ..._threads import at_most


@contextmanager
def bare_kmeans() -> Iterator[None]:
    """Spare KMeans its checks, and hold it to one thread: its sums depend on their number."""
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        at_most(1, "openmp"),
    ):
        yield
