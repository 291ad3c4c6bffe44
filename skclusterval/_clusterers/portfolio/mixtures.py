"""Gaussian mixtures for every k, each the better of two starts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._geometry.copies import draw_by_weight
from .gaussians import Gaussians, posteriors

_MAX_ROWS = 2_000  # a hundred for each of the most components
_MAX_STEPS = 40
_TOLERANCE = 3e-4  # log-likelihood per row


def fit_mixtures(terms: NDArray, weights: NDArray, starts: Sequence[NDArray]) -> list[Gaussians]:
    """One mixture for each labelling in `starts`, which have rising numbers of clusters.

    The second start is the next larger mixture with components merged. It finds the long and
    the crossing clusters that a start from KMeans misses.
    """
    rows, weights = draw_by_weight(weights, _MAX_ROWS)
    all_terms, terms = terms, terms.take(rows, axis=1)
    mixtures: list[Gaussians] = []
    for labels in reversed(starts):
        tries = [Gaussians.of_clusters(terms, labels[rows], weights)]
        if mixtures:
            tries.append(mixtures[-1])
            while len(tries[1]) > len(tries[0]):
                tries[1] = _merge_most_alike(tries[1])
        fits = [_maximise_likelihood(start, terms, weights) for start in tries]
        mixtures.append(max(fits, key=lambda fit: fit[0])[1])
    # A component that wins no row would leave a hole in the labels.
    return [each[np.unique(each.label(all_terms))] for each in reversed(mixtures)]


def _maximise_likelihood(
    mixture: Gaussians, terms: NDArray, weights: NDArray
) -> tuple[float, Gaussians]:
    previous = -np.inf
    for _ in range(_MAX_STEPS):
        likelihoods, memberships = posteriors(mixture.log_joint(terms))
        likelihood = float(likelihoods @ weights / weights.sum())
        mixture = Gaussians.fit(terms, memberships * weights)
        if likelihood < previous + _TOLERANCE:
            break
        previous = likelihood
    return likelihood, mixture


def _merge_most_alike(mixture: Gaussians) -> Gaussians:
    """Replace by one Gaussian the pair of components for which that loses the least likelihood."""
    i, j = np.triu_indices(len(mixture), 1)
    first, second = mixture[i], mixture[j]
    sizes = first.sizes + second.sizes
    share = (first.sizes / sizes)[:, None, None]
    gap = (first.means - second.means)[:, None]
    covariances = share * first.covariances + (1 - share) * (
        second.covariances + share * gap * gap.mT
    )
    merged = Gaussians(sizes, second.means + (share * gap)[:, 0], covariances)

    best = (_cost(merged) - _cost(first) - _cost(second)).argmin()
    result = mixture[np.delete(np.arange(len(mixture)), j[best])]
    result.sizes[i[best]] = merged.sizes[best]
    result.means[i[best]] = merged.means[best]
    result.covariances[i[best]] = merged.covariances[best]
    return result


def _cost(components: Gaussians) -> NDArray:
    return components.sizes * np.linalg.slogdet(components.covariances)[1]
