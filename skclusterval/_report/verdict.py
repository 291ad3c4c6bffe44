"""The verdict: whether the clusters are clear, overlap, or are mere cuts through one cloud."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from .._geometry.separation import Axes, NeighborLinks
from .._indices.measure import Sampling
from .clustering import Clustering
from .coordinates import sphered, with_steps_filled
from .judged import Judged
from .wording import listing

_MIN_ROWS = 5  # of a cluster that is judged
_MOST_NOISE = 0.25  # around clusters that are clear
# Gaps are in standard deviations. The halves of a normal cloud have 2.6, and of a uniform one 3.5.
_CLEAR_GAP, _REAL_GAP = 4.5, 4.0
_OUTLIER_ROWS = 12  # so few, beside a large cluster, may be its tail, and need twice the gap
# Links between two clusters, as a share of those across one. An arbitrary cut has about as many.
_CLEAR_CONTACT, _REAL_CONTACT = 0.15, 0.4
_ODD_LINKS = 3  # from a row or two that lie off on their own
# Z-scores that about one cut cloud in a hundred reaches.
_REAL_DIP, _REAL_DIPS_TOGETHER, _REAL_THINNING = 3.2, 2.3, 6.0

Word = Literal["clear", "overlapping", "none"]


class Verdict(NamedTuple):
    word: Word
    reason: str  # one sentence


class _Evidence:
    """What the distances among some rows say about their clusters."""

    def __init__(self, judged: Judged, rng: np.random.Generator) -> None:
        _, codes, weights, squared = judged
        self.axes, self.counts = Axes(squared, codes, weights), np.bincount(codes)
        self.gaps = self.axes.gaps()
        # Counts and neighbours need rows of equal weight, and no copies.
        order = np.argsort(weights)
        middle = weights[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
        is_first = (squared == 0).argmax(axis=1) == np.arange(len(codes))
        self.is_counted = counted = is_first & (rng.random(len(codes)) * middle <= weights)
        if not counted.all():
            squared, codes = squared[np.ix_(counted, counted)], codes[counted]
        self.links = NeighborLinks(squared, codes, len(self.counts))

    @cached_property
    def have_little_contact(self) -> NDArray:
        between, across = self.links.contact
        return between + 1 <= _REAL_CONTACT * (across + 1)

    def closest_overlap(self) -> tuple[int, int] | None:
        """Of the pairs of clusters that no clear gap parts, the closest."""
        between, across = self.links.contact
        barely_touch = self.have_little_contact & (between <= _CLEAR_CONTACT * across + _ODD_LINKS)
        overlaps = ~((self.gaps >= _CLEAR_GAP) | barely_touch)
        first, second = np.nonzero(np.triu(overlaps, 1))
        at = self.gaps[first, second].argmin() if len(first) else None
        return None if at is None else (first[at], second[at])

    def shows_structure(self) -> bool:
        """Whether the rows thin out anywhere between the clusters."""
        error = np.sqrt(1 / self.counts + 1 / self.counts[:, None]) / 2  # relative, of a gap
        imbalance = _OUTLIER_ROWS * abs(1 / self.counts - 1 / self.counts[:, None])
        are_apart = (
            self.gaps * (1 - error) >= _REAL_GAP * (1 + imbalance)
        ) | self.have_little_contact
        dip, dips_together = self.axes.dips(self.is_counted)
        return bool(
            connected_components(~are_apart, directed=False)[0] > 1
            or dip >= _REAL_DIP
            or dips_together >= _REAL_DIPS_TOGETHER
            or self.links.thinning() >= _REAL_THINNING
        )


def reach_verdict(clustering: Clustering, sampling: Sampling | None) -> Verdict:
    """Structure must show with the noise put back and the steps of discrete columns filled in.

    It is clear if, as the clusterer left them, every two clusters are parted by a gap too.
    """
    labeling, k = clustering.labeling, clustering.labeling.n_clusters
    if k == 1:
        return Verdict("none", "There is only one cluster.")
    sample = Judged.draw(clustering, sampling)
    is_judged = np.append(np.bincount(sample.codes, minlength=k)[:k] >= _MIN_ROWS, False)
    if is_judged.sum() < 2:
        return Verdict("none", f"Fewer than two clusters have the {_MIN_ROWS} rows to judge by.")
    is_member = is_judged[sample.codes]
    sample = sample._replace(codes=(is_judged.cumsum() - 1)[sample.codes])
    members, joined = sample.where(is_member), sample.with_others_joined(is_member)

    rng = np.random.default_rng(sampling.seed if sampling else 0)
    given = _Evidence(members, rng)
    if filled := with_steps_filled(joined.rows, joined.codes, joined.weights, rng):
        joined = Judged.of(filled, joined.codes, joined.weights)
    whole = _Evidence(joined, rng) if filled or not is_member.all() else given
    if not whole.shows_structure():
        aside = "Steps between a column's few values aside, the" if filled else "The"
        return Verdict(
            "none",
            f"{aside} rows are not measurably sparser between the clusters than within them, as "
            "when one cloud is cut into pieces.",
        )
    rows, codes, weights, _ = members
    if not filled and given.closest_overlap() and (rounded := sphered(rows, codes, weights)):
        squared = Judged.of(rounded, codes, weights).squared
        given.gaps = np.maximum(given.gaps, Axes(squared, codes, weights).gaps())
    if pair := given.closest_overlap():
        names = labeling.names[is_judged[:k]][list(pair)]
        return Verdict(
            "overlapping",
            f"The rows thin out in places, but clusters {listing(names)} run into each other: "
            f"their centres are {given.gaps[pair]:.1f} standard deviations apart.",
        )
    is_tiny = labeling.counts < _MIN_ROWS
    unjudged = 1 - labeling.sizes[~is_tiny].sum() / (labeling.sizes.sum() + labeling.noise_size)
    if unjudged > _MOST_NOISE:
        return Verdict(
            "overlapping",
            f"Gaps part the clusters, but only because {unjudged:.0%} of the rows are noise or "
            "in tiny clusters.",
        )
    which = "all but the tiny clusters" if is_tiny.any() else "the clusters"
    return Verdict("clear", f"Gaps with few or no rows in them part {which} from one another.")
