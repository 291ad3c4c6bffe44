"""The labellings that are weighed against each other: the candidates, and the portfolio's own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._clusterers.portfolio.algorithms import SMALL_K, cluster_sample, default_ks
from ..._clusterers.portfolio.landscape import Landscape
from ..._data.dataset import Dataset
from .evidence import Evidence, examine
from .rand import rand_indices
from .rule import RULE, Rule, beliefs

_NEGLIGIBLE_BELIEF = 1e-3  # relative to the strongest


class Panel:
    """The evidence for some candidates, which are labellings of the landscape's rows.

    The portfolio's clusterings join them, so that candidates of one algorithm get other opinions.
    """

    def __init__(self, data: Dataset, candidates: Sequence[NDArray], seed: int) -> None:
        self._landscape = data.compute(Landscape)
        found = [int(labels.max()) + 1 for labels in candidates]
        ks = tuple(k for k in default_ks(data) if k <= max(SMALL_K, 2 * max(found)))
        opinions = data.compute(cluster_sample, ks, seed)

        # Equal labellings are examined once, and count once for each time that the portfolio
        # found them.
        votes = Counter(_canonical(each.labels) for each in opinions if each.labels.any())
        keys = [_canonical(labels) for labels in candidates]
        votes |= Counter(set(keys))
        places = {key: place for place, key in enumerate(sorted(votes))}
        self._places = np.array([places[key] for key in keys])
        self._labelings = [np.frombuffer(key, np.int16) for key in places]
        self._evidence = examine(self._landscape, self._labelings, opinions)

        # The range of the candidates says at which level the user wants clusters.
        sizes = np.array([labels.max() + 1 for labels in self._labelings])
        self._eligible = np.flatnonzero((min(found) <= sizes) & (sizes <= max(found)))
        self._prior = np.array([votes[key] for key in places])[self._eligible]

    @property
    def evidence(self) -> Evidence:
        """For each candidate."""
        return Evidence(*(column[self._places] for column in self._evidence))

    def beliefs(self, rule: Rule = RULE) -> NDArray:
        """For each labelling that may be the right one, the probability that it is."""
        evidence = Evidence(*(column[self._eligible] for column in self._evidence))
        return beliefs(evidence, self._landscape.dimension, self._prior, rule)

    def similarities(self, among: NDArray | slice = slice(None)) -> NDArray:
        """The adjusted Rand index of each of those labellings with each candidate."""
        distinct, copies = np.unique(self._places, return_inverse=True)
        firsts = [self._labelings[place] for place in self._eligible[among]]
        seconds = [self._labelings[place] for place in distinct]
        return rand_indices(firsts, seconds, self._landscape.weights)[:, copies]

    def expected_rand_indices(self) -> NDArray:
        """Each candidate's expected adjusted Rand index with the right labelling."""
        belief = self.beliefs()
        credible = np.flatnonzero(belief > _NEGLIGIBLE_BELIEF * belief.max())
        terms = belief[credible, None] * self.similarities(credible)
        return terms.sum(axis=0) / belief[credible].sum()  # BLAS might round equal columns apart


def _canonical(labels: NDArray) -> bytes:
    """The same for labellings that differ only in their names."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort().astype(np.int16)[codes].tobytes()
