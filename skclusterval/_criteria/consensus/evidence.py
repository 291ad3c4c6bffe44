"""Six kinds of evidence that a labelling's clusters are real."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from ..._clusterers.portfolio.algorithms import SMALL_K, Clustering, takes
from ..._clusterers.portfolio.gaussians import Gaussians, posteriors
from ..._clusterers.portfolio.landscape import Landscape
from .rand import rand_indices

_PROMINENCE_BY_CHANCE = 0.38
_STEEPNESS = 4.0  # how fast doubt turns into belief around that prominence
_LEAK = 0.001  # the share of a cluster's links that, by leaving it, divides "isolation" by e
_MISFIT = 0.015  # the log-likelihood, per row and axis, whose loss divides "gaussian" by e


class Evidence(NamedTuple):
    """One value per labelling; greater is better. `Consensus` describes them."""

    agreement: NDArray
    modularity: NDArray
    balance: NDArray
    isolation: NDArray
    valleys: NDArray
    gaussian: NDArray


def examine(
    landscape: Landscape, labelings: Sequence[NDArray], opinions: Sequence[Clustering]
) -> Evidence:
    """Labels are 0..k-1 for the rows of the landscape, and each of them occurs."""
    links = landscape.links.tocoo()
    strengths = links.data / links.data.sum()
    degrees = np.bincount(links.row, strengths)

    def measure(labels: NDArray) -> tuple[float, ...]:
        entropies = entr(np.bincount(labels, landscape.weights) / len(labels))
        volumes, owners = np.bincount(labels, degrees), labels.take(links.row)
        leaving = np.bincount(owners, strengths * (owners != labels.take(links.col)))
        modularity = 1 - leaving.sum() - volumes @ volumes
        isolation = np.exp(-(leaving / volumes).max() / _LEAK)
        # A small cluster that stands wholly apart is no splinter.
        balance = max(np.exp(entropies.sum()) / len(entropies), isolation)
        beliefs = np.tanh(_STEEPNESS * (prominences(landscape, labels) - _PROMINENCE_BY_CHANCE))
        return modularity, balance, isolation, entropies @ beliefs

    agreement = _agreement(labelings, opinions, landscape.weights)
    modularity, balance, isolation, valleys = np.transpose([*map(measure, labelings)])
    gaussian = _gaussian_fit(landscape, labelings)
    return Evidence(agreement, modularity, balance, isolation, valleys, gaussian)


def _agreement(
    labelings: Sequence[NDArray], opinions: Sequence[Clustering], weights: NDArray
) -> NDArray:
    """The mean, over algorithms, of the adjusted Rand index with their most similar clustering.

    The closest algorithm is left out, since it may be the labelling's own. So are those that
    cannot make as many clusters.
    """
    indices = rand_indices(labelings, [each.labels for each in opinions], weights)
    algorithms = np.array([each.algorithm for each in opinions])
    names = np.unique(algorithms)
    closest = np.array([indices[:, algorithms == name].max(axis=1) for name in names]).clip(0)
    votes = np.array([[takes(name, each.max() + 1) for each in labelings] for name in names])
    closest *= votes
    return (closest.sum(axis=0) - closest.max(axis=0)) / (votes.sum(axis=0) - 1)


def prominences(landscape: Landscape, labels: NDArray) -> NDArray:
    """Per cluster, the share of its mass that stands above its highest pass to another."""
    neighbours, weights = landscape.neighbours.positions, landscape.weights
    ends = labels.take(neighbours)
    steps = np.flatnonzero(ends != labels[:, None])
    heights, passes = landscape.log_density_on_steps.take(steps), np.full(labels.max() + 1, -np.inf)
    np.maximum.at(passes, labels.take(steps // neighbours.shape[1]), heights)
    np.maximum.at(passes, ends.take(steps), heights)
    above = -np.expm1(np.minimum(passes[labels] - landscape.log_density, 0))
    return np.bincount(labels, weights * above) / np.bincount(labels, weights)


def _gaussian_fit(landscape: Landscape, labelings: Sequence[NDArray]) -> NDArray:
    """From 0 to 1: how close one Gaussian per cluster comes to the best labelling's fit."""
    ks = np.array([labels.max() + 1 for labels in labelings])
    likelihoods, done, largest = np.full(len(ks), -np.inf), 0, SMALL_K
    # Many Gaussians take long, so they are tried only while more of them fit better.
    while len(due := np.flatnonzero((done < ks) & (ks <= largest))) or done == 0:
        likelihoods[due] = [_gaussian_likelihood(landscape, labelings[i]) for i in due.tolist()]
        done, largest = largest, 1.5 * ks[likelihoods.argmax()]
    one_cluster = _gaussian_likelihood(landscape, np.zeros(len(landscape), np.intp))
    best = max(likelihoods.max(), one_cluster)
    return np.exp((likelihoods - best) / _MISFIT) if best > -np.inf else np.zeros(len(ks))


def _gaussian_likelihood(landscape: Landscape, labels: NDArray) -> float:
    """Per row and axis, the log-likelihood of a Gaussian per cluster, less AIC's penalty."""
    # The copies of a remote row would outweigh all else, since a narrower Gaussian always fits.
    terms, weights = landscape.gaussian_terms, landscape.weights - landscape.links.diagonal()
    n_axes, k = landscape.gaussian_axes["directions"].shape[1], int(labels.max()) + 1
    spare_rows = len(labels) - (n_axes + 2) * k
    if spare_rows <= 0:
        return -np.inf
    joint = Gaussians.of_clusters(terms, labels, weights).log_joint(terms)
    # The mixture alone would hardly notice rows on the wrong side of a border.
    regrets = joint.max(axis=0) - joint[labels, np.arange(len(labels))]
    likelihood = np.average(posteriors(joint)[0] - regrets, weights=weights)
    return float(likelihood - k * len(terms) / spare_rows) / n_axes
