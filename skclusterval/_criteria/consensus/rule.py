"""How evidence becomes a probability: a linear model that examples/benchmarks/fit_rule.py fits."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from ..._clusterers.portfolio.algorithms import PortfolioFit
from ..._geometry.cross_table import adjusted_rand_indices
from .evidence import Columns, Evidence, compared_rows, from_algorithms, from_graph

VIEWS = ("shapes", "embeddings", "tables")
_FLOOR = 0.02  # below this, agreement and modularity differ only by chance
_NEGLIGIBLE = 1e-3  # a probability, relative to the greatest
_ALIKE = 0.7  # an adjusted Rand index
_MOST_PLAUSIBLE = 300  # labellings that a score is averaged over


def terms_of(evidence: Evidence) -> Evidence:
    """What the model weighs. Some terms measure a labelling against the best of those given."""
    e = evidence
    # One cluster with a few far rows beside it has a high silhouette, whatever the data.
    silhouette = e["silhouette"] * (e["largest"] < 0.9)
    # Isolation counts little if another labelling finds more valleys, or if columns are categories.
    isolation = e["isolation"] * np.exp(4 * (e["valleys"] - e["valleys"].max()))
    return {
        "log_agreement": np.log(e["agreement"] + _FLOOR),
        "log_repeats": np.log(e["repeats"]),
        "match_gaussian_mixture": e["match_gaussian_mixture"],
        "match_spectral": e["match_spectral"],
        "match_deepest_valleys": e["match_deepest_valleys"],
        "log_modularity": np.log(e["modularity"].clip(0) + _FLOOR),
        "leakage": e["leakage"],
        "isolation": isolation * _continuity(np.ptp(e["discreteness"])),
        "valleys": e["valleys"],
        "log_balance": np.log(e["balance"]),
        "log_smallest": np.log(e["smallest"] + 0.01),
        "gaussian": e["gaussian"],
        "silhouette": e["silhouette"],
        "relative_silhouette": (silhouette / max(silhouette.max(), _FLOOR)).clip(-1),
        "gap": e["gap"],
        "relative_gap": np.exp((e["gap"] - e["gap"].max()) / 0.05),
        "relative_information": -np.log1p((e["information"].max() - e["information"]) / 0.1),
        "explained": e["explained"],
        "discreteness": e["discreteness"],
        "ties": e["ties"],
    }


def view_shares(dimension: float, width: int, discrete_share: float) -> NDArray:
    """The weight of each of `VIEWS`, from the intrinsic dimension and the columns.

    A few thousand rows show the density of shapes only in few dimensions. Many columns are an
    embedding or a signal, unless some are categories.
    """
    continuous = _continuity(discrete_share)
    flatness = 8 * np.log(3.75 / dimension) - 2 * np.log(np.clip(width, 3, 12) / 3)
    shapes = expit(flatness) * continuous
    wide = expit(3 * np.log(width / 30)) * (1 if width > 64 else continuous)
    return np.array([shapes, (1 - shapes) * wide, (1 - shapes) * (1 - wide)])


def _continuity(discrete_share: float) -> float:
    """1 without columns of few values, and near 0 once they hold a tenth of the variance."""
    return 1 / (1 + (discrete_share / 0.04) ** 2)


@cache
def fitted_weights() -> dict[str, NDArray]:
    """For each term, its weight in each of `VIEWS`."""
    lines = (files(__package__) / "weights.txt").read_text().splitlines()
    cells = [line.split() for line in lines if not line.startswith("#")]
    return {name: np.array(weights, float) for name, *weights in cells}


class Comparison:
    """The portfolio's clusterings and some candidates, each with its evidence and probability.

    Attributes
    ----------
    labelings : list of ndarray
        The distinct labellings of the sampled rows, first those of the portfolio.
    places : ndarray
        Where each candidate is among them.
    similarities : ndarray
        The adjusted Rand index of each labelling with each of the portfolio's.
    probabilities : ndarray
        The probability that each labelling is the right one. It is 0 outside the candidates' range
        of k, because that range says how fine the user wants the clusters to be.
    """

    def __init__(self, fit: PortfolioFit, candidates: Sequence[NDArray] = ()) -> None:
        graph, opinions = fit.graph, [each for each in fit.clusterings if each.labels.any()]
        own_keys, keys = [_canonical(c.labels) for c in opinions], [*map(_canonical, candidates)]
        repeats = Counter(own_keys)
        n_own = len(repeats)
        repeats |= Counter(set(keys))
        places = {key: place for place, key in enumerate(dict.fromkeys(own_keys + keys))}
        self.labelings = [np.frombuffer(key, np.int16) for key in places]
        self.places = np.array([places[key] for key in keys], np.intp)
        ks = np.array([int(labels.max()) + 1 for labels in self.labelings])

        self.rows, self.weights = compared_rows(graph)
        self.similarities = self._compare(np.arange(len(ks)), n_own)
        closest = {each.algorithm: np.zeros(len(ks)) for each in fit.clusterings}
        for each, key in zip(opinions, own_keys):
            closest[each.algorithm] = closest[each.algorithm].clip(
                self.similarities[:, places[key]]
            )
        columns = Columns(graph)
        self.evidence = {
            **from_algorithms(closest, ks),
            "repeats": np.array([repeats[key] for key in places]),
            **from_graph(graph, self.labelings),
            **columns.examine(self.labelings),
        }
        self.views = view_shares(graph.dimension, columns.width, columns.discrete_share)

        asked = ks[self.places] if keys else ks
        is_eligible = (asked.min() <= ks) & (ks <= asked.max())
        terms = terms_of({name: values[is_eligible] for name, values in self.evidence.items()})
        merits = sum(terms[name] * (each @ self.views) for name, each in fitted_weights().items())
        self.probabilities = np.zeros(len(ks))
        self.probabilities[is_eligible] = softmax(merits)

    def peaks(self) -> NDArray:
        """Whether each labelling is more probable than all of the portfolio's that resemble it."""
        own = self.probabilities[: self.similarities.shape[1]]
        return self.probabilities >= (own * (self.similarities > _ALIKE)).max(axis=1, initial=0)

    def plausible(self) -> tuple[NDArray, NDArray]:
        """The places of the labellings whose probability counts, and those probabilities."""
        order = np.argsort(-self.probabilities, kind="stable")[:_MOST_PLAUSIBLE]
        order = np.sort(order[self.probabilities[order] > _NEGLIGIBLE * self.probabilities.max()])
        return order, self.probabilities[order] / self.probabilities[order].sum()

    def expected_rand_indices(self) -> NDArray:
        """Each candidate's expected adjusted Rand index with the right labelling."""
        plausible, probabilities = self.plausible()
        distinct, copies = np.unique(self.places, return_inverse=True)
        is_own = plausible < self.similarities.shape[1]
        indices = self.similarities[distinct][:, plausible[is_own]]
        if n_others := int(np.sum(~is_own)):
            others = self._compare(np.append(plausible[~is_own], distinct), n_others)[n_others:]
            indices = np.hstack([indices, others])
        return (indices @ probabilities)[copies]

    def expected_rand_index(self, labels: NDArray) -> float:
        """The expected index of a new labelling, which is not itself counted as possibly right."""
        plausible, probabilities = self.plausible()
        compared = [labels[self.rows], *(self.labelings[place][self.rows] for place in plausible)]
        return float(adjusted_rand_indices(compared, self.weights, 1)[1:, 0] @ probabilities)

    def _compare(self, places: NDArray, count: int) -> NDArray:
        labelings = [self.labelings[place][self.rows] for place in places]
        return adjusted_rand_indices(labelings, self.weights, count)


def _canonical(labels: NDArray) -> bytes:
    """A key that is equal for labellings that differ only in the names of their clusters."""
    firsts = np.full(labels.max() + 1, len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    return firsts.argsort().argsort().astype(np.int16)[labels].tobytes()


def has_support(evidence: Evidence, dimension: float, winner: int) -> bool:
    """Whether the evidence goes beyond what a single Gaussian or a filled box would give."""
    agreement = evidence["agreement"]
    # Chance agreement is lower in more dimensions, where there are more ways to cut the data.
    by_chance = np.clip(1.3 / np.sqrt(dimension), 0.4, 0.9)
    is_mixture = evidence["gaussian"][winner] > 0.9 and agreement[winner] > 0.7
    has_valleys = (evidence["valleys"] > 0) & (agreement > 0.45)
    return bool(agreement[winner] > by_chance or is_mixture or has_valleys.any())
