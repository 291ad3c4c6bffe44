"""How evidence becomes belief. `examples/benchmarks/battery.py` cross-validates the constants."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from .evidence import Evidence

_FLOOR = 0.02  # below this, agreement and modularity differ only by chance
_OUTDONE = 4  # splitting half of the rows at a clear valley leaves a quarter of the isolation
_HANDOVER = 8  # a dimension 30% above or below the border gives one view nine tenths of the say


class Rule(NamedTuple):
    """The weight of each kind of evidence in two views of what a cluster is."""

    # Shapes are parted by valleys in the density, or overlap as Gaussians. In few dimensions
    # algorithms also agree on arbitrary tiles, so agreement counts for less.
    shape_agreement: float = 4.0
    shape_valleys: float = 7.0
    shape_gaussian: float = 12.0
    # Communities are what algorithms agree on, with few links between them and no splinters.
    community_agreement: float = 14.0
    community_links: float = 6.0  # for modularity, and twice that for balance
    community_gaussian: float = 2.5
    isolation: float = 8.0  # in both
    # In more intrinsic dimensions than this, a few thousand rows cannot show their density.
    border: float = 3.75


RULE = Rule()


def beliefs(evidence: Evidence, dimension: float, prior: NDArray, rule: Rule = RULE) -> NDArray:
    """Each labelling's probability of being the right one. `prior` is in any unit."""
    agreement = np.log(evidence.agreement + _FLOOR)
    links = np.log((evidence.modularity.clip(0) + _FLOOR) * evidence.balance**2)
    # Standing apart earns nothing where a finer labelling finds more valleys.
    isolation = evidence.isolation * np.exp(_OUTDONE * (evidence.valleys - evidence.valleys.max()))
    as_shapes = (
        rule.shape_agreement * agreement
        + rule.shape_valleys * evidence.valleys
        + rule.shape_gaussian * evidence.gaussian
    )
    as_communities = (
        rule.community_agreement * agreement
        + rule.community_links * links
        + rule.community_gaussian * evidence.gaussian
    )
    share_of_shapes = expit(_HANDOVER * np.log(rule.border / dimension))
    views = softmax(
        np.log(prior) + rule.isolation * isolation + np.array([as_shapes, as_communities]), axis=1
    )
    return np.array([share_of_shapes, 1 - share_of_shapes]) @ views


def has_support(evidence: Evidence, dimension: float, winner: int) -> bool:
    """Whether the evidence goes beyond what a single Gaussian or a filled box would give."""
    agreement = evidence.agreement
    # It falls as dimensions offer more cuts.
    by_chance = np.clip(1.3 / np.sqrt(dimension), 0.4, 0.9)
    is_mixture = evidence.gaussian[winner] > 0.9 and agreement[winner] > 0.7
    has_valleys = (evidence.valleys > 0) & (agreement > 0.45)
    return bool(agreement[winner] > by_chance or is_mixture or has_valleys.any())
