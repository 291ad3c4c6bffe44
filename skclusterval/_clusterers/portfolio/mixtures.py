"""Mixtures of Gaussians on a few standardised axes. Unlike scikit-learn's, they take weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..._geometry.copies import draw_by_weight

MAX_AXES = 10  # a Gaussian then has 65 parameters
_RIDGE = 1e-10  # of unit variance: clusters may be 100,000 times narrower than the data
_MAX_ROWS = 2_000  # 100 rows per component for the largest k
_MAX_STEPS = 40
_TOLERANCE = 2.5e-5  # log-likelihood per row and parameter

_upper_triangle = cache(np.triu_indices)  # computing these takes longer than a small fit


def monomials(coordinates: NDArray) -> NDArray:
    """One column per row: 1, its coordinates and their products. Log-densities are linear in it."""
    padded = np.vstack([np.ones(len(coordinates)), coordinates.T])
    i, j = _upper_triangle(len(padded))
    return padded[i] * padded[j]


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Each array has one entry per component."""

    sizes: NDArray
    means: NDArray
    covariances: NDArray

    @classmethod
    def fit(cls, terms: NDArray, memberships: NDArray) -> Gaussians:
        """From `monomials`, and the weight that each row gives to each component."""
        n_axes = int(np.sqrt(2 * len(terms))) - 1
        i, j = _upper_triangle(n_axes + 1)
        sums = np.empty((len(memberships), n_axes + 1, n_axes + 1))
        sums[:, i, j] = sums[:, j, i] = memberships @ terms.T
        sums = sums[sums[:, 0, 0] > 0]
        sizes = sums[:, :1, :1]
        means = sums[:, :1, 1:] / sizes
        scatters = sums[:, 1:, 1:] - sizes * means * means.mT
        # A few imagined rows with the pooled covariance keep small components from collapsing.
        imagined = (n_axes + 1) / 2
        pooled = scatters.sum(axis=0) / sizes.sum()
        covariances = (scatters + imagined * pooled) / (sizes + imagined) + _RIDGE * np.eye(n_axes)
        return cls(sizes.ravel(), means[:, 0], covariances)

    @classmethod
    def of_clusters(cls, terms: NDArray, labels: NDArray, weights: NDArray) -> Gaussians:
        return cls.fit(terms, (labels == np.arange(labels.max() + 1)[:, None]) * weights)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: NDArray) -> Gaussians:
        return Gaussians(self.sizes[index], self.means[index], self.covariances[index])

    def log_joint(self, terms: NDArray) -> NDArray:
        """Per component and row, the log of its share times its density, up to a constant."""
        n_axes = self.means.shape[1]
        centring = np.empty((len(self), n_axes, n_axes + 1))
        centring[:, :, 0], centring[:, :, 1:] = -self.means, np.eye(n_axes)
        forms = centring.mT @ np.linalg.solve(self.covariances, centring)
        forms[:, 0, 0] += np.linalg.slogdet(self.covariances)[1]
        forms[:, 0, 0] -= 2 * np.log(self.sizes / self.sizes.sum())
        i, j = _upper_triangle(n_axes + 1)
        return (forms[:, i, j] * np.where(i == j, -0.5, -1)) @ terms

    def label(self, terms: NDArray) -> NDArray:
        """Each row's likeliest component."""
        return self.log_joint(terms).argmax(axis=0)


def posteriors(log_joint: NDArray) -> tuple[NDArray, NDArray]:
    """Each row's log-likelihood, and the probability that it belongs to each component."""
    highest = log_joint.max(axis=0)
    shares = np.exp((log_joint - highest).clip(-50))  # subnormal numbers are slow
    totals = shares.sum(axis=0)
    return highest + np.log(totals), shares / totals


def fit_mixtures(terms: NDArray, weights: NDArray, starts: Sequence[NDArray]) -> list[Gaussians]:
    """One mixture for each labelling in `starts`, which have rising numbers of clusters.

    Each is also started from the next larger mixture, with components merged, and the better fit
    is kept. That finds elongated and crossing clusters, which a start from KMeans misses.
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
        if likelihood < previous + _TOLERANCE * len(terms) * len(mixture):
            break
        previous = likelihood
    return likelihood, mixture


def _merge_most_alike(mixture: Gaussians) -> Gaussians:
    """Merge the two components whose merger loses the least likelihood."""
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
