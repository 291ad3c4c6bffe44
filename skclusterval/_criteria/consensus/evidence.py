"""The evidence that a labelling's clusters are real. `Consensus` describes each kind."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from ..._clusterers.portfolio.algorithms import SMALL_K, takes
from ..._clusterers.portfolio.graph import SampleGraph
from ..._clusterers.portfolio.mixtures import Gaussians, posteriors
from ..._data.blocks import pack
from ..._geometry.copies import draw_by_weight
from ..._geometry.projection import gaussian_distortion
from ..._threads import map_in_threads

Evidence = dict[str, NDArray]  # by name, one value per labelling

_COMPARED_ROWS = 1_500  # a million pairs, which fix a Rand index to about 0.01
_SILHOUETTE_ROWS = 400
_BATCH_CLUSTERS = 1_000  # of the labellings that are examined together
_THREADED_ROWS = 2_000  # with fewer, threads mostly wait for each other
_FEW_VALUES = 7
_BINNED_AXES = 32  # further principal axes say little about the labels
_PROMINENCE_BY_CHANCE = 0.38
_STEEPNESS = 4.0  # how sharply a cluster's vote goes from -1 to 1 around that prominence
_LEAK = 0.001  # "isolation" falls by a factor of e when this share of a cluster's links leave it
_MISFIT = 0.015  # "gaussian" falls by a factor of e at this loss of log-likelihood per row and axis


def compared_rows(graph: SampleGraph) -> tuple[NDArray, NDArray]:
    """Enough of the sampled rows to compare labellings on, with weights that average 1."""
    rows, weights = draw_by_weight(graph.weights, _COMPARED_ROWS)
    return rows, weights / weights.mean()


def from_algorithms(closest: dict[str, NDArray], ks: NDArray) -> Evidence:
    """Evidence from each algorithm's best Rand index with each labelling, which has `ks` clusters.

    The agreement leaves out the closest algorithm, since that may have made the labelling. It also
    leaves out algorithms that cannot make that many clusters.
    """
    votes = {name: np.array([takes(name, k) for k in ks]) for name in closest}
    indices = np.array([closest[name] * votes[name] for name in closest])
    agreement = (indices.sum(axis=0) - indices.max(axis=0)) / (sum(votes.values()) - 1)
    matches = {f"match_{name}": np.where(votes[name], closest[name], agreement) for name in closest}
    return {"agreement": agreement, **matches}


def from_graph(graph: SampleGraph, labelings: Sequence[NDArray]) -> Evidence:
    """Evidence from the neighbour graph. Each labelling must use all of the labels 0..k-1."""
    degrees, links = graph.links.sum(axis=1), sparse.triu(graph.links, 1).tocoo()
    strengths, degrees = links.data / degrees.sum(), degrees / degrees.sum()
    starts, ends = links.row.astype(np.intp), links.col.astype(np.intp)

    def measure(labels: NDArray) -> dict[str, Any]:
        shares, volumes = (
            np.bincount(labels, graph.weights) / len(labels),
            np.bincount(labels, degrees),
        )
        first, second = labels.take(starts), labels.take(ends)
        cut = np.flatnonzero(first != second)
        sides = np.append(first[cut], second[cut])
        leaving = np.bincount(sides, np.tile(strengths[cut], 2), len(shares))
        by_chance, isolation = 1 - volumes @ volumes, np.exp(-np.max(leaving / volumes) / _LEAK)
        beliefs = np.tanh(_STEEPNESS * (prominences(graph, labels) - _PROMINENCE_BY_CHANCE))
        return {
            "modularity": by_chance - np.sum(leaving),
            "leakage": np.sum(leaving) / np.maximum(by_chance, 1e-12),
            "isolation": isolation,
            # A small cluster is not penalised if the clusters are fully isolated.
            "balance": max(np.exp(entr(shares).sum()) / len(shares), isolation),
            "smallest": shares.min() * len(shares),
            "largest": shares.max(),
            "valleys": entr(shares) @ beliefs,
        }

    measured = map_in_threads(measure, labelings, threads_pay=len(graph) > _THREADED_ROWS)
    evidence = {name: np.array([each[name] for each in measured]) for name in measured[0]}
    return evidence | {"gaussian": _gaussian_fit(graph, labelings)}


def prominences(graph: SampleGraph, labels: NDArray) -> NDArray:
    """Per cluster, the share of its mass above the highest density saddle to another cluster."""
    neighbours, weights = graph.neighbours.positions, graph.weights
    ends = labels.take(neighbours)
    steps = np.flatnonzero(ends != labels[:, None])
    heights, passes = graph.log_density_on_steps.take(steps), np.full(labels.max() + 1, -np.inf)
    np.maximum.at(passes, labels.take(steps // neighbours.shape[1]), heights)
    np.maximum.at(passes, ends.take(steps), heights)
    above = -np.expm1(np.minimum(passes[labels] - graph.log_density, 0))
    return np.bincount(labels, weights * above) / np.bincount(labels, weights)


def _gaussian_fit(graph: SampleGraph, labelings: Sequence[NDArray]) -> NDArray:
    """From 0 to 1: how close one Gaussian per cluster comes to the best labelling's fit."""
    ks = np.array([labels.max() + 1 for labels in labelings])
    likelihoods, done, largest = np.full(len(ks), -np.inf), 0, SMALL_K
    # Many Gaussians take long, so they are tried only while more of them fit better.
    while len(due := np.flatnonzero((done < ks) & (ks <= largest))) or done == 0:
        likelihoods[due] = map_in_threads(
            lambda i: _gaussian_likelihood(graph, labelings[i]),
            due.tolist(),
            len(graph) > _THREADED_ROWS,
        )
        done, largest = largest, 1.5 * ks[likelihoods.argmax()]
    one_cluster = _gaussian_likelihood(graph, np.zeros(len(graph), np.intp))
    best = max(likelihoods.max(), one_cluster)
    return np.exp((likelihoods - best) / _MISFIT) if best > -np.inf else np.zeros(len(ks))


def _gaussian_likelihood(graph: SampleGraph, labels: NDArray) -> float:
    """Per row and axis, the log-likelihood of a Gaussian per cluster, less AIC's penalty."""
    # The copies of a remote row would outweigh all else, since a narrower Gaussian always fits.
    terms, weights = graph.gaussian_terms, graph.weights - graph.links.diagonal()
    n_axes, k = graph.gaussian_axes["directions"].shape[1], int(labels.max()) + 1
    spare_rows = len(labels) - (n_axes + 2) * k
    if spare_rows <= 0:
        return -np.inf
    joint = Gaussians.of_clusters(terms, labels, weights).log_joint(terms)
    # The mixture alone would hardly notice rows on the wrong side of a border.
    regrets = joint.max(axis=0) - joint[labels, np.arange(len(labels))]
    likelihood = np.average(posteriors(joint)[0] - regrets, weights=weights)
    return float(likelihood - k * len(terms) / spare_rows) / n_axes


class Columns:
    """The coordinates of the compared rows, centred and with a total variance of 1."""

    def __init__(self, graph: SampleGraph) -> None:
        self._rows, self._weights = compared_rows(graph)
        points = graph.points[self._rows]
        points = points[:, np.ptp(points, axis=0) > 0]
        self._is_reduced = graph.reduction is not None
        self.width = graph.rows.shape[1] if self._is_reduced else points.shape[1]

        repeats = [np.unique(column, return_counts=True)[1] for column in points.T]
        self._has_few_values = np.array([len(counts) <= _FEW_VALUES for counts in repeats])
        self._ties = np.array([counts.max() / len(points) for counts in repeats])
        self._values = points
        points = points - np.average(points, axis=0, weights=self._weights)
        variances = np.average(np.square(points), axis=0, weights=self._weights)
        self._points, self._variances = (
            points / np.sqrt(variances.sum()),
            variances / variances.sum(),
        )
        self.discrete_share = float(self._variances @ self._has_few_values)

    def examine(self, labelings: Sequence[NDArray]) -> Evidence:
        codes = [np.unique(labels[self._rows], return_inverse=True)[1] for labels in labelings]
        batches = pack([each.max() + 1 for each in codes], sum, _BATCH_CLUSTERS)
        found = map_in_threads(lambda batch: self._examine(np.array(codes[batch])), batches)
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    def _examine(self, codes: NDArray) -> Evidence:
        """Number all labellings' clusters consecutively, so one matrix product sums them all."""
        (n_labelings, n_rows), ks = codes.shape, codes.max(axis=1) + 1
        starts = ks.cumsum() - ks
        clusters = codes + starts[:, None]
        steps = n_labelings * np.arange(n_rows + 1)
        members = sparse.csc_array((self._weights.repeat(n_labelings), clusters.T.ravel(), steps))
        sizes = members @ np.ones(n_rows)
        centroids = members @ self._points / sizes[:, None]

        def mean_over_rows(by_cluster: NDArray) -> NDArray:
            return np.add.reduceat(by_cluster * sizes[:, None], starts) / n_rows

        between = mean_over_rows(np.square(centroids))  # the variance between clusters, per column
        explained = between.sum(axis=1).clip(1e-12)
        excess = between / explained[:, None] - self._variances
        entropy = mean_over_rows(-np.log(sizes / n_rows)[:, None])[:, 0]
        within = (1 - explained) * n_rows / np.maximum(n_rows - ks, 1)

        bins, n_binned = self._bins
        unexplained = mean_over_rows(entr(members @ bins / sizes[:, None])).sum(axis=1)
        information = entr(self._weights @ bins / n_rows).sum() - unexplained
        # Three times what chance would give, much as in the BIC.
        penalty = 3 * (ks - 1) * (bins.shape[1] - n_binned) / (2 * n_rows)
        squares = members @ np.square(self._points).sum(axis=1) / sizes
        return {
            "silhouette": self._silhouettes(clusters, starts, sizes, centroids, squares),
            "gap": np.interp(entropy, *self._gaussian_distortion) - within,
            "information": information - penalty - entropy,
            "explained": (between / self._variances.clip(1e-12)).mean(axis=1),
            "discreteness": excess @ self._has_few_values,
            "ties": excess @ self._ties,
        }

    def _silhouettes(
        self,
        clusters: NDArray,
        starts: NDArray,
        sizes: NDArray,
        centroids: NDArray,
        squares: NDArray,
    ) -> NDArray:
        """With root mean square distances, which follow from each cluster's first two moments."""
        some = slice(None, None, len(self._rows) // _SILHOUETTE_ROWS + 1)
        points, own = self._points[some], clusters[:, some]
        squared = squares[:, None] - 2 * centroids @ points.T + np.square(points).sum(axis=1)
        cells, others = (own, np.arange(len(points))), sizes[own] - 1
        inside = np.sqrt(squared[cells].clip(1e-18) * sizes[own] / others.clip(0.5))
        squared[cells] = np.inf
        nearest = np.sqrt(np.minimum.reduceat(squared, starts).clip(1e-18, 1e18))
        widths = (others > 0) * (nearest - inside) / np.maximum(nearest, inside)
        return np.average(widths, axis=1, weights=self._weights[some])

    @cached_property
    def _bins(self) -> tuple[NDArray, int]:
        """One-hot quantile bins of the columns, and the number of columns that were binned."""
        columns = self._values[:, :_BINNED_AXES] if self._is_reduced else self._values
        count, flags = int(np.clip(np.sqrt(len(columns) / 12), 3, 8)), []
        for column in columns.T:
            edges = np.unique(column)
            if len(edges) > count:
                edges = np.quantile(column, np.arange(1, count) / count, method="lower")
            bins = edges.searchsorted(column)
            flags.append(bins[:, None] == np.unique(bins))
        return np.hstack(flags).astype(float), len(flags)

    @cached_property
    def _gaussian_distortion(self) -> tuple[NDArray, NDArray]:
        """It stands in for KMeans on data without clusters."""
        covariance = (self._points.T * self._weights) @ self._points / len(self._points)
        return gaussian_distortion(np.linalg.eigvalsh(covariance).clip(1e-12))
