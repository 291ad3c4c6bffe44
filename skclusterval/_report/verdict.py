"""The verdict: whether the clusters are clear, overlap, or are mere cuts through one cloud."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from .._data.blocks import spans
from .._data.labels import check_labelings
from .._data.rows import Rows
from .._geometry.pairs import Pairs
from .._geometry.separation import Axes, NeighborLinks
from .._indices.measure import Sampling
from .._partition.batch import Needs
from .._partition.sampling import sample_each
from .clustering import Clustering
from .steps import with_steps_filled
from .wording import listing

_SAMPLE_SIZE = 3_000  # all their distances are held at once
_SAMPLED_PER_CLUSTER = 20
_MIN_ROWS = 5  # of a cluster that is judged
_LIGHTEST_SHARE = 1e-4
_MOST_NOISE = 0.25  # around clusters that are clear
# Gaps are in standard deviations. The halves of a normal cloud have 2.6, and of a uniform one 3.5.
_CLEAR_GAP, _REAL_GAP = 4.5, 4.0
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

    def __init__(self, squared: NDArray, codes: NDArray, weights: NDArray, draws: NDArray) -> None:
        self.axes, self.counts = Axes(squared, codes, weights), np.bincount(codes)
        self.gaps = self.axes.gaps()
        # Counts and neighbours need rows of equal weight, and no copies.
        order = np.argsort(weights)
        middle = weights[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
        is_first = (squared == 0).argmax(axis=1) == np.arange(len(codes))
        self.is_counted = counted = is_first & (draws * middle <= weights)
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
        are_apart = (self.gaps * (1 - error) >= _REAL_GAP) | self.have_little_contact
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
    rows, all_codes, weights = _draw(clustering, sampling)
    is_judged = np.append(np.bincount(all_codes, minlength=k)[:k] >= _MIN_ROWS, False)
    if is_judged.sum() < 2:
        return Verdict("none", f"Fewer than two clusters have the {_MIN_ROWS} rows to judge by.")

    try:
        squared = _squared_distances(rows, weights)
    except ValueError:  # the metric is undefined for some noise, as correlation is for flat rows
        kept = np.flatnonzero(all_codes < k)
        rows, all_codes, weights = rows.subset(kept), all_codes[kept], weights[kept]
        squared = _squared_distances(rows, weights)
    rng = np.random.default_rng(sampling.seed if sampling else 0)
    draws = rng.random(len(rows))
    is_member, codes = is_judged[all_codes], (is_judged.cumsum() - 1)[all_codes]

    def examine(is_taken: NDArray) -> _Evidence:
        own = squared if is_taken.all() else squared[np.ix_(is_taken, is_taken)]
        return _Evidence(own, codes[is_taken], weights[is_taken], draws[is_taken])

    given = examine(is_member)
    codes, is_near = _join_nearest(squared, codes, is_member)
    near = np.flatnonzero(is_near)
    if filled := with_steps_filled(rows.subset(near), codes[near], weights[near], rng):
        among_filled = _squared_distances(filled, weights[near])
        whole = _Evidence(among_filled, codes[near], weights[near], draws[near])
    else:
        whole = given if (is_near == is_member).all() else examine(is_near)

    if not whole.shows_structure():
        aside = "Steps between a column's few values aside, the" if filled else "The"
        return Verdict(
            "none",
            f"{aside} rows are not measurably sparser between the clusters than within them, as "
            "when one cloud is cut into pieces.",
        )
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


def _draw(clustering: Clustering, sampling: Sampling | None) -> tuple[Rows, NDArray, NDArray]:
    """A sample with noise in it: its rows, codes and weights."""
    data, k = clustering.data, clustering.labeling.n_clusters
    size = min(_SAMPLE_SIZE, sampling.size) if sampling else _SAMPLE_SIZE
    (groups,) = check_labelings(
        [clustering.labeling.codes], data.rows.matrix, data.weights, "cluster"
    )
    enough, seed = max(size, _SAMPLED_PER_CLUSTER * k), sampling.seed if sampling else 0
    batch = sample_each(data, [groups], Needs.SUMS, enough, seed)[0].batch
    rows, codes, weights = batch.rows, batch.labelings[0].codes, batch.row_weights
    # Rounding would take over if one row outweighed the rest of its cluster by more than this.
    heaviest = np.zeros(codes.max() + 1)
    np.maximum.at(heaviest, codes, weights)
    weights = np.maximum(weights, _LIGHTEST_SHARE * heaviest[codes]) / weights.max()
    if len(rows) <= _SAMPLE_SIZE:
        return rows, codes, weights
    # Of very many clusters, those around the largest: the ones left out must leave no gaps.
    counts = np.bincount(codes)
    start = np.array([(codes == counts[:k].argmax()).argmax()])
    distances = Pairs(rows, weights).to(start)(np.arange(len(rows)))[:, 0]
    places = np.where(codes < k, (np.bincount(codes, distances) / counts)[codes], distances)
    # A few large clusters must not crowd out the others.
    ranks = np.arange(len(codes)) - np.searchsorted(codes, codes)
    places[(ranks >= _SAMPLE_SIZE // 10) & (codes < k)] = np.inf
    kept = np.argsort(places, kind="stable")[:_SAMPLE_SIZE]
    return rows.subset(kept), codes[kept], weights[kept]


def _squared_distances(rows: Rows, weights: NDArray) -> NDArray:
    """Scaled to at most 1. Cosine distances are squares already, of chords."""
    pairs, positions = Pairs(rows, weights), np.arange(len(rows))
    distances = np.empty((len(rows), len(rows)))
    for span in spans(len(rows), pairs.tile_rows):
        distances[span.start :, span] = pairs.to(positions[span])(positions[span.start :])
        distances[span, span.stop :] = distances[span.stop :, span].T
    np.fill_diagonal(distances, 0)
    distances /= distances.max() or 1
    is_squared = rows.metric.name in ("cosine", "correlation", "sqeuclidean")
    return distances if is_squared else np.square(distances, out=distances)


def _join_nearest(squared: NDArray, codes: NDArray, is_member: NDArray) -> tuple[NDArray, NDArray]:
    """Give other rows the nearest member's cluster. Also, which rows are not far from them all."""
    to_members = squared[np.ix_(~is_member, is_member)]
    codes, is_near = codes.copy(), is_member.copy()
    codes[~is_member] = codes[is_member][to_members.argmin(axis=1)]
    mean = is_member @ squared @ is_member / is_member.sum() ** 2
    is_near[~is_member] = to_members.min(axis=1) <= mean
    return codes, is_near
