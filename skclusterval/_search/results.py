"""The table of a search's results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._criteria.base import Measurement
from .._criteria.trial import Fit
from .._data.labels import Labeling

RESULT_COLUMNS = (
    *("k", "params", "algorithm", "n_clusters", "smallest_cluster", "noise_fraction"),
    *("rank", "fit_time", "error"),
)


def tabulate(
    fits: Sequence[Fit],
    labelings: Mapping[int, Labeling],
    viable: NDArray,
    measurements: Mapping[str, Measurement],
    errors: list[str | None],
) -> dict[str, Any]:
    """The columns of `results_`. Ranks are filled in once there is a winner."""
    found, smallest = np.zeros(len(fits), int), np.zeros(len(fits))
    noise = np.full(len(fits), np.nan)
    for position, labeling in labelings.items():
        found[position], noise[position] = labeling.n_clusters, labeling.noise_fraction
        smallest[position] = labeling.sizes.min() if labeling.n_clusters else 0

    def for_all_candidates(values: NDArray) -> NDArray:
        is_numeric = values.dtype.kind in "biuf"
        column = np.full(len(fits), np.nan if is_numeric else None)
        column[viable] = values
        return column

    results = {
        "k": np.array([fit.k or n for fit, n in zip(fits, found)]),
        "params": [fit.params for fit in fits],
        "algorithm": [fit.algorithm for fit in fits],
        "n_clusters": found,
        "smallest_cluster": smallest if (smallest % 1).any() else smallest.astype(int),
        "noise_fraction": noise,
    }
    for name, measurement in measurements.items():
        results[name] = for_all_candidates(measurement.scores)
        for key, values in measurement.evidence.items():
            results[f"{name}_{key}"] = for_all_candidates(values)
    results["rank"] = np.zeros(len(fits), int)
    results["fit_time"] = np.array([fit.fit_time for fit in fits])
    results["error"] = errors
    return results


def rank(results: dict[str, Any], order: NDArray) -> None:
    """Rank the rows in `order`, and all others together after them."""
    results["rank"][:] = len(order) + 1
    results["rank"][order] = np.arange(1, len(order) + 1)
