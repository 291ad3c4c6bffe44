"""Impute missing cells from the known cells of the same row.

Mean imputation would put all incomplete rows in one place, where they look like a cluster. So a
small Gaussian mixture is fitted to the table, and each missing cell gets its expected value. This
works like nearest-neighbour imputation, but stores no rows.
"""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

_MAX_COMPONENTS = 24
_ROWS_PER_COMPONENT = 20
_MIN_ROWS = 5  # the mean of fewer rows could disclose one of them
_MIN_VARIANCE = 0.05  # of a column with full weight, so that no level of a category is certain
_N_STEPS = 12


class Mixture(TypedDict):
    """Components that share one variance for each column."""

    shares: NDArray
    means: NDArray
    variances: NDArray


def fit_mixture(rows: NDArray, weights: NDArray) -> Mixture:
    """Fit by expectation-maximisation. `rows` is centred and may hold NaN. Columns are weighted."""
    is_known, cells = 1.0 * ~np.isnan(rows), np.nan_to_num(rows)
    n_components = np.clip(len(rows) // _ROWS_PER_COMPONENT, 2, _MAX_COMPONENTS)
    # Starts that are spread along one direction do not depend on the order of the rows.
    order = np.argsort(cells @ (weights * np.log(np.arange(len(weights)) + np.pi)))
    starts = order[((np.arange(n_components) + 0.5) * len(rows) / n_components).astype(int)]
    floor, squares = _MIN_VARIANCE / weights, np.square(cells).sum(axis=0)
    mixture = Mixture(shares=np.ones(n_components), means=cells[starts], variances=5 * floor)
    for _ in range(_N_STEPS):
        memberships = _memberships(cells, is_known, mixture)
        memberships = memberships[:, memberships.sum(axis=0) >= _MIN_ROWS]
        if not memberships.size:
            return mean_only(rows.shape[1])
        counts = memberships.T @ is_known
        means = memberships.T @ cells / np.maximum(counts, _MIN_ROWS)
        left = (squares - (counts * means**2).sum(axis=0)) / np.maximum(counts.sum(axis=0), 1)
        mixture = Mixture(shares=memberships.sum(axis=0), means=means, variances=left + floor)
    return mixture


def mean_only(width: int) -> Mixture:
    """The mixture that fills each gap of a centred column with its mean."""
    return Mixture(shares=np.ones(1), means=np.zeros((1, width)), variances=np.ones(width))


def fill_gaps(rows: NDArray, mixture: Mixture) -> None:
    """Replace each NaN, in place. A row with no known cell gets the mean, 0."""
    at = np.flatnonzero(np.isnan(rows.sum(axis=1)))
    cells = rows[at]
    is_gap = np.isnan(cells)
    cells[is_gap] = 0
    memberships = _memberships(cells, 1.0 * ~is_gap, mixture) * ~is_gap.all(axis=1, keepdims=True)
    rows[at] = cells + is_gap * (memberships @ mixture["means"])


def _memberships(cells: NDArray, is_known: NDArray, mixture: Mixture) -> NDArray:
    """How likely each component is, given each row's known cells. Missing cells must hold 0."""
    pulls = mixture["means"] / mixture["variances"]
    scores = pulls @ cells.T - (pulls * mixture["means"] / 2) @ is_known.T
    return softmax(scores + np.log(mixture["shares"])[:, None], axis=0).T
