"""The verdict: whether the clusters are clear, overlap, or are mere cuts through one cloud."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from .._data.blocks import spans
from .._data.labels import Labeling
from .._data.rows import Rows
from .._geometry.pairs import Pairs
from .._geometry.separation import Axes, NeighborLinks
from .._indices.measure import Sampling
from .clustering import Clustering
from .coordinates import Coordinates
from .wording import NAME_WIDTH, listing, one_line, percent

_SAMPLE_SIZE, _SAMPLED_PER_CLUSTER = 3_000, 20
_MIN_ROWS = 5  # smaller clusters are "tiny", and are not judged
_MOST_UNJUDGED = 0.25  # the largest share of noise and tiny clusters that "clear" allows
_NEARLY_ALL, _RARE = 0.85, 0.01  # the verdict is "none" for one dominant cluster among rare ones
# Gaps are in standard deviations. The halves of a normal cloud have 2.6, and of a uniform one 3.5.
_CLEAR_GAP, _REAL_GAP, _CUT_GAP = 4.5, 4.0, 3.5
# A group this small beside a large cluster may be its tail, so it needs twice the gap. The first
# size applies when testing for any clusters, the second when testing whether a border is clear.
_TAIL_ROWS, _TAIL_ROWS_AMONG_CLUSTERS = 12, 3
# Links between two clusters, as a share of those across one. An arbitrary cut has about as many.
_CLEAR_CONTACT, _REAL_CONTACT = 0.15, 0.4
_ODD_LINKS = 3  # extra links allowed, since an outlier or two can add them
# Z-score thresholds. About 1% of clusterings that merely cut one cloud reach them.
_REAL_DIP, _REAL_DIPS_TOGETHER, _REAL_THINNING = 3.2, 2.3, 6.0

Word = Literal["clear", "overlapping", "none", "unknown"]


class Verdict(NamedTuple):
    word: Word
    reason: str  # one sentence
    suits_gap: bool = False  # the rows are a cloud of quantities, which the gap statistic can test


def reach_verdict(
    clustering: Clustering, sampling: Sampling | None, doubt: str | None = None
) -> Verdict:
    """Judge the clusters. `doubt` is a search's reason to distrust its own choice, if any."""
    labeling = clustering.labeling
    verdict = _judge_sizes(labeling) or _judge_borders(clustering, sampling)
    if verdict.word != "clear":
        return verdict
    if (unjudged := 1 - _shares(labeling)[labeling.counts >= _MIN_ROWS].sum()) > _MOST_UNJUDGED:
        return Verdict(
            "overlapping",
            f"Gaps part the clusters, but only because {unjudged:.0%} of the rows are noise or "
            "in tiny clusters.",
        )
    if doubt:
        return Verdict(
            "unknown", "Gaps part the clusters, but the search doubts its choice: see the remarks."
        )
    return verdict


def _shares(labeling: Labeling) -> NDArray:
    return labeling.sizes / (labeling.sizes.sum() + labeling.noise_size)


def _judge_sizes(labeling: Labeling) -> Verdict | None:
    """The verdict if the cluster sizes alone settle it, or else None."""
    if labeling.n_clusters == 1:
        return Verdict("none", "There is only one cluster.")
    shares, is_tiny = labeling.sizes / labeling.sizes.sum(), labeling.counts < _MIN_ROWS
    if shares.max() > _NEARLY_ALL and (~is_tiny & (shares >= _RARE)).sum() == 1:
        return Verdict(
            "none",
            f"Cluster {listing(labeling.names[[shares.argmax()]])} holds {percent(shares.max())} "
            "of the clustered rows. The rest are outliers or a rare kind, and divide nothing.",
        )
    if (~is_tiny).sum() < 2 or shares[is_tiny].sum() > _MOST_UNJUDGED:
        return Verdict(
            "unknown",
            f"Clusters of fewer than {_MIN_ROWS} rows are too small to judge, and they hold "
            f"{percent(shares[is_tiny].sum())} of the clustered rows.",
        )
    return None


def _judge_borders(clustering: Clustering, sampling: Sampling | None) -> Verdict:
    """Judge the gaps between clusters, except those that the method itself creates.

    The rows are judged twice: as the clusterer left them, and with the noise put back and discrete
    columns smoothed. Clear clusters are separated both times.
    """
    k, seed = clustering.labeling.n_clusters, sampling.seed if sampling else 0
    size = min(_SAMPLE_SIZE, sampling.size) if sampling else _SAMPLE_SIZE
    sample = _draw(clustering, max(size, _SAMPLED_PER_CLUSTER * k), seed)
    is_judged = np.append(np.bincount(sample.codes, minlength=k)[:k] >= _MIN_ROWS, False)
    if is_judged.sum() < 2:
        return Verdict("unknown", "The sample has too few rows of each cluster to judge by.")
    is_member, names = is_judged[sample.codes], clustering.labeling.names[is_judged[:k]]
    sample = sample._replace(codes=(is_judged.cumsum() - 1)[sample.codes])
    joined, rng = sample.with_others_joined(is_member), np.random.default_rng(seed)
    given = _Evidence(sample.where(is_member), rng)
    coordinates = Coordinates(*joined[:3], (clustering.unprojected or clustering).column_names)
    smoothed = coordinates.smoothed(rng)

    def evidence_of(rows: Rows) -> _Evidence:
        return _Evidence(_DistanceSample.of(rows, joined.codes, joined.weights), rng)

    if not smoothed:
        whole = given if is_member.all() else _Evidence(joined, rng)
    else:
        whole = evidence_of(smoothed)
        # The smoothing may blur gaps that owe nothing to the discrete columns.
        if given.is_clear and not whole.is_clear and (rest := coordinates.continuous()):
            whole = max(whole, evidence_of(rest), key=lambda each: each.is_clear)

    def steps_between(pair: list[int] | slice) -> str:
        column = one_line(coordinates.dividing_column(pair), NAME_WIDTH)
        return f"the steps between the values of column {column}"

    if not whole.shows_structure():
        aside = f"Apart from {steps_between(slice(None))}, the" if smoothed else "The"
        return Verdict(
            "none",
            f"{aside} rows are not measurably sparser between the clusters than within them, as "
            "when one cloud is cut into pieces.",
            suits_gap=coordinates.are_continuous,
        )
    # Putting noise back blurs even a clear border, so then the border need only beat chance.
    is_made = given.are_clear & ~(whole.are_clear | whole.are_apart & (smoothed is None))
    # Where other clusters overlap outright, a border that is merely blurred is not the reason.
    if pair := _closest(is_made & (given.is_clear | (whole.gaps < _CUT_GAP)), whole.gaps):
        cause = f"{steps_between(pair)} part" if smoothed else "the rows left out as noise part"
        finding = f"only {cause} clusters {listing(names[pair])}"
    elif pair := _closest(~given.are_clear, given.gaps):
        finding = (
            f"clusters {listing(names[pair])} run into each other: their centres are "
            f"{given.gaps[*pair]:.1f} standard deviations apart"
        )
        if given.gaps[*pair] >= _CLEAR_GAP:
            finding = f"too few of them back the gap between clusters {listing(names[pair])}"
    else:
        which = "all but the tiny" if (clustering.labeling.counts < _MIN_ROWS).any() else "the"
        return Verdict(
            "clear", f"Gaps with few or no rows in them part {which} clusters from one another."
        )
    return Verdict("overlapping", f"The rows thin out in places, but {finding}.")


def _closest(is_eligible: NDArray, gaps: NDArray) -> list[int]:
    """Of some pairs of clusters, the one with the smallest gap. Empty if there is none."""
    pairs = np.argwhere(np.triu(is_eligible, 1))
    return pairs[gaps[*pairs.T].argmin()].tolist() if len(pairs) else []


class _DistanceSample(NamedTuple):
    """Some rows, with all their squared distances."""

    rows: Rows
    codes: NDArray
    weights: NDArray
    squared: NDArray  # scaled to at most 1

    @classmethod
    def of(cls, rows: Rows, codes: NDArray, weights: NDArray) -> _DistanceSample:
        pairs, positions = Pairs(rows, weights), np.arange(len(rows))
        distances = np.empty((len(rows), len(rows)))
        for span in spans(len(rows), pairs.tile_rows):
            distances[span.start :, span] = pairs.to(positions[span])(positions[span.start :])
            distances[span, span.stop :] = distances[span.stop :, span].T
        np.fill_diagonal(distances, 0)
        distances /= distances.max() or 1
        # The cosine distance is already a square: half that of the chord between unit vectors.
        if rows.metric.name not in ("cosine", "correlation", "sqeuclidean"):
            np.square(distances, out=distances)
        return cls(rows, codes, weights, distances)

    def where(self, is_kept: NDArray) -> _DistanceSample:
        if is_kept.all():
            return self
        at = np.flatnonzero(is_kept)
        squared = self.squared[np.ix_(at, at)]
        return _DistanceSample(self.rows.subset(at), self.codes[at], self.weights[at], squared)

    def with_others_joined(self, is_member: NDArray) -> _DistanceSample:
        """Other rows take the nearest member's cluster, unless they lie far from all members."""
        to_members = self.squared[np.ix_(~is_member, is_member)]
        codes, is_near = self.codes.copy(), is_member.copy()
        codes[~is_member] = codes[is_member][to_members.argmin(axis=1)]
        mean = is_member @ self.squared @ is_member / is_member.sum() ** 2
        is_near[~is_member] = to_members.min(axis=1) <= mean
        return self._replace(codes=codes).where(is_near)


def _draw(clustering: Clustering, size: int, seed: int) -> _DistanceSample:
    """Rows from every cluster, and from the noise."""
    k, sample = clustering.labeling.n_clusters, clustering.sample_with_noise(size, seed)
    rows, codes, weights = sample.rows, sample.labeling.codes, np.asarray(sample.weights)
    # Rounding would take over if one row outweighed the rest of its cluster by more than this.
    heaviest = np.zeros(codes.max() + 1)
    np.maximum.at(heaviest, codes, weights)
    weights = np.maximum(weights, 1e-4 * heaviest[codes]) / weights.max()
    kept = np.arange(len(rows))
    if len(rows) > _SAMPLE_SIZE:
        # With very many clusters, keep the largest and its neighbours. A random pick leaves holes.
        counts = np.bincount(codes)
        start = np.array([(codes == counts[:k].argmax()).argmax()])
        distances = Pairs(rows, weights).to(start)(kept)[:, 0]
        places = np.where(codes < k, (np.bincount(codes, distances) / counts)[codes], distances)
        # A few large clusters must not crowd out the others.
        places[(kept - np.searchsorted(codes, codes) >= _SAMPLE_SIZE // 10) & (codes < k)] = np.inf
        kept = np.argsort(places, kind="stable")[:_SAMPLE_SIZE]
    try:
        drawn = _DistanceSample.of(rows.subset(kept), codes[kept], weights[kept])
    except ValueError:  # the metric is undefined for some noise, as correlation is for a flat row
        kept = kept[codes[kept] < k]
        drawn = _DistanceSample.of(rows.subset(kept), codes[kept], weights[kept])
    # A step such as PCA mixes the columns, so discrete ones are looked for in its input.
    return drawn._replace(rows=(sample.unprojected or sample).rows.subset(kept))


class _Evidence:
    """What the distances among some rows say about each pair of their clusters."""

    def __init__(self, sample: _DistanceSample, rng: np.random.Generator) -> None:
        _, codes, weights, squared = self.sample = sample
        self.axes, self.counts = Axes(squared, codes, weights), np.bincount(codes)
        self.gaps = self.axes.gaps()
        # Counts and neighbours need rows of equal weight, and no copies.
        middle = np.quantile(weights, 0.5, weights=weights, method="inverted_cdf")
        is_first = (squared == 0).argmax(axis=1) == np.arange(len(codes))
        self.is_counted = counted = is_first & (rng.random(len(codes)) * middle <= weights)
        if not counted.all():
            squared, codes = squared[np.ix_(counted, counted)], codes[counted]
        self.links = NeighborLinks(squared, codes, len(self.counts))

    @cached_property
    def are_apart(self) -> NDArray:
        """Whether the border is real: more than a cut through a cloud, or its tail, would give."""
        return self._exceed_chance(self.gaps, _TAIL_ROWS) | self._have_little_contact

    @cached_property
    def are_clear(self) -> NDArray:
        between, across = self.links.contact
        barely_touch = self._have_little_contact & (between <= _CLEAR_CONTACT * across + _ODD_LINKS)
        clear = barely_touch | self._are_wide(self.gaps)
        rows, codes, weights, _ = self.sample
        if np.triu(~clear, 1).any() and (sphered := Coordinates(rows, codes, weights).sphered()):
            gaps = Axes(_DistanceSample.of(sphered, codes, weights).squared, codes, weights).gaps()
            clear |= self._are_wide(gaps)
        return clear

    @property
    def is_clear(self) -> bool:
        return not np.triu(~self.are_clear, 1).any()

    def shows_structure(self) -> bool:
        """Whether the rows thin out anywhere between the clusters."""
        dip, dips_together = self.axes.dips(self.is_counted)
        return bool(
            connected_components(~self.are_apart, directed=False)[0] > 1
            or dip >= _REAL_DIP
            or dips_together >= _REAL_DIPS_TOGETHER
            or self.links.thinning() >= _REAL_THINNING
        )

    @cached_property
    def _have_little_contact(self) -> NDArray:
        between, across = self.links.contact
        return between + 1 <= _REAL_CONTACT * (across + 1)

    def _are_wide(self, gaps: NDArray) -> NDArray:
        return (gaps >= _CLEAR_GAP) & self._exceed_chance(gaps, _TAIL_ROWS_AMONG_CLUSTERS)

    def _exceed_chance(self, gaps: NDArray, tail_rows: int) -> NDArray:
        error = np.sqrt(1 / self.counts + 1 / self.counts[:, None]) / 2  # relative, of a gap
        imbalance = tail_rows * abs(1 / self.counts - 1 / self.counts[:, None])
        return gaps * (1 - error) >= _REAL_GAP * (1 + imbalance)
