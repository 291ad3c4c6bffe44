"""Three independent kinds of evidence that a labelling's clusters are real."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._clusterers.portfolio.gaussians import Gaussians, posteriors
from ..._clusterers.portfolio.landscape import Landscape

# Below these, a rate of escape says "hardly ever", and its exact value is chance.
_LEAK_FLOOR = 0.01
_MIXING_FLOOR, _MIXING_FLOOR_LINKS = 0.005, 10


class Findings(NamedTuple):
    """The evidence for one labelling, before it is weighed."""

    shares: NDArray  # per cluster, of the total weight
    prominences: NDArray
    isolation: float
    misfit: float  # the log-likelihood that its Gaussians lose against the best known mixture


def examine(landscape: Landscape, labelings: Sequence[NDArray]) -> list[Findings]:
    """Labels are 0..k-1 for the rows of the landscape, and each of them occurs."""
    witness = _Witness(landscape, max(int(labels.max()) + 1 for labels in labelings))
    likelihoods = [witness.gaussian_likelihood(labels) for labels in labelings]
    # With mixtures of its own to compare, the best of poor candidates gets no credit.
    rivals = [mixture.label(landscape.terms) for mixture in landscape.mixtures]
    best = max(*likelihoods, *map(witness.gaussian_likelihood, rivals))
    return [
        Findings(
            np.bincount(labels, landscape.weights) / len(labels),
            witness.prominences(labels),
            witness.isolation(labels),
            best - likelihood if likelihood > -np.inf else np.inf,
        )
        for labels, likelihood in zip(labelings, likelihoods)
    ]


class _Witness:
    """Holds what all labellings of a landscape share."""

    def __init__(self, landscape: Landscape, largest_k: int) -> None:
        self.landscape, self.weights = landscape, landscape.weights
        self._neighbours, lengths = landscape.neighbours
        everyone = np.arange(len(landscape))[:, None]
        self._step_densities = landscape.log_density_between(everyone, self._neighbours, lengths)
        self._densities = landscape.log_density()
        self._links = landscape.links.tocoo()
        self._rates = landscape.spectrum(largest_k + 1).rates

    def prominences(self, labels: NDArray) -> NDArray:
        """Per cluster, the share of its mass that stands above its highest pass to another."""
        sizes = np.bincount(labels, self.weights)
        rows, ranks = np.nonzero(labels[self._neighbours] != labels[:, None])
        passes = np.full(len(sizes), -np.inf)
        for ends in (rows, self._neighbours[rows, ranks]):
            np.maximum.at(passes, labels[ends], self._step_densities[rows, ranks])
        above = -np.expm1(np.minimum(passes[labels] - self._densities, 0))
        return np.bincount(labels, self.weights * above) / sizes

    def isolation(self, labels: NDArray) -> float:
        """The log of how much easier a random walk crosses one more cut than any of these.

        Eigenvalue k + 1 bounds the cost of any cut into k + 1 parts, so it is small whenever
        k clusters are too few.
        """
        links, sizes = self._links, np.bincount(labels, self.weights)
        leaves = labels[links.row] != labels[links.col]
        leaving = np.bincount(labels[links.row[leaves]], links.data[leaves], len(sizes))
        leak = ((leaving + 1) / sizes).max()  # a small cluster can be cut off by luck
        mixing = self._rates[min(len(sizes), len(self._rates) - 1)]
        mixing += max(_MIXING_FLOOR, _MIXING_FLOOR_LINKS / len(labels))
        return float(np.log(mixing / (leak + _LEAK_FLOOR)))

    def gaussian_likelihood(self, labels: NDArray) -> float:
        """Per row and axis, the log-likelihood of a Gaussian per cluster, less AIC's penalty."""
        (n_rows, n_axes), k = self.landscape.coordinates.shape, int(labels.max()) + 1
        spare_rows = n_rows - (n_axes + 2) * k
        if spare_rows <= 0:
            return -np.inf
        terms = self.landscape.terms
        joint = Gaussians.of_clusters(terms, labels, self.weights).log_joint(terms)
        # The mixture alone would hardly notice rows on the wrong side of a border.
        regrets = joint.max(axis=0) - joint[labels, np.arange(n_rows)]
        likelihood = np.average(posteriors(joint)[0] - regrets, weights=self.weights)
        return float(likelihood - k * len(terms) / spare_rows) / n_axes
