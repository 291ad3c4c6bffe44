"""Evidence, from squared distances, that clusters are separated and not just cut apart.

Any metric will do: centres and projections follow from the distances as if they were Euclidean.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from .._data.blocks import cluster_sums, group_rows
from .cross_table import cross_table

_WINDOWS_BETWEEN_CENTRES = 3  # rows are counted in windows a third as wide as the centres' distance
_STEPS_BETWEEN_CENTRES = 12
_TUBE_SHARE = 0.8  # the share of two clusters' rows in the tube around the line between centres
_NEIGHBORS = (5, 25)  # bounds on the number of neighbours, which is otherwise sqrt(n_rows) / 2
_CHANCE_CORRELATION = 0.1  # sparse rows reach further, and so find more foreign neighbours anyway


class Axes:
    """The rows' places on the lines between cluster centres. Each cluster needs three rows.

    A row is measured from the centre of the other rows in its cluster, and the centres' sampling
    error is subtracted. Otherwise small clusters in many columns would always seem far apart.
    """

    def __init__(self, squared: NDArray, codes: NDArray, weights: NDArray) -> None:
        self.codes, self.k = codes, int(codes.max()) + 1
        self.shares = shares = weights / np.bincount(codes, weights)[codes]
        to_rows, own = self._means(squared).T, (np.arange(len(codes)), codes)
        # Half the mean squared distance between distinct rows is their variance.
        pair_sums, pair_shares = self._means(to_rows[own]), self._means(1 - shares)
        self.to_centres = to_rows - pair_sums / pair_shares / 2  # squared
        sums_without = pair_sums[codes] - 2 * shares * to_rows[own]
        shares_without = pair_shares[codes] - 2 * shares * (1 - shares)
        self.to_centres[own] = to_rows[own] / (1 - shares) - sums_without / shares_without / 2
        self.margins = self.to_centres - self.to_centres[own][:, None]
        self.mean_margins = self._means(self.margins)
        self.between = (self.mean_margins + self.mean_margins.T).clip(min=0) / 2  # squared

    @np.errstate(divide="ignore", invalid="ignore")
    def gaps(self) -> NDArray:
        """How far apart each two centres lie, in standard deviations of their rows on that line."""
        variances = self._means(np.square(self.margins - self.mean_margins[self.codes]))
        gaps = 2 * self.between / np.sqrt((variances + variances.T) / 2)
        return np.where(np.isnan(gaps), 0, gaps)

    def dips(self, is_counted: NDArray) -> tuple[float, float]:
        """Two z-scores for the dip in density on the way from each cluster to the others.

        The first is for the clearest dip on any one line, the second for all midpoints together.
        Rows of all clusters are counted. Counting only two clusters would show a dip even in a
        single cloud, because other clusters take the rows between them.
        """
        nearest = np.where(np.eye(self.k, dtype=bool), np.inf, self.between).argmin(axis=1)
        pairs = {(min(pair), max(pair)) for pair in enumerate(nearest.tolist())}
        families = [[self._towards_rival(*pair, is_counted) for pair in pairs]]
        if self.k > 2:  # in many columns, the others lie halfway on the line between any two
            families.append([self._towards_rest(each)[is_counted] for each in range(self.k)])
        one, together = np.max([_dips(lines) for lines in families], axis=0)
        return one, together

    def _towards_rival(self, first: int, second: int, is_counted: NDArray) -> NDArray:
        """The places of the rows near a line, from 0 at one centre to 1 at the other."""
        length = self.between[first, second] or np.inf
        start, end = self.to_centres[:, first], self.to_centres[:, second]
        along = (start - end) / (2 * length) + 0.5
        aside = start - self.between[first, second] * along**2
        radius = np.quantile(aside[np.isin(self.codes, (first, second))], _TUBE_SHARE)
        return along[is_counted & (aside <= radius + 1e-9 * length)]

    def _towards_rest(self, cluster: int) -> NDArray:
        """The places of all rows, from 0 at one centre to 1 at the mean of the other centres."""
        along = self.to_centres[:, cluster] - self.to_centres.mean(axis=1)
        centres = self._means(along)
        length = np.delete(centres, cluster).mean() - centres[cluster]
        return (along - centres[cluster]) / (length if length > 0 else np.inf)

    def _means(self, values: NDArray) -> NDArray:
        return cluster_sums(values, self.codes, self.shares, self.k)[:-1]


class NeighborLinks:
    """Links from each of some distinct rows to its nearest. They follow clusters of any shape."""

    def __init__(self, squared: NDArray, codes: NDArray, k: int) -> None:
        self.squared, self.codes, self.k = squared, codes, k
        self.n_neighbors = min(int(np.clip(len(codes) ** 0.5 / 2, *_NEIGHBORS)), len(codes) - 1)
        groups = group_rows(codes, k)
        # The neighbours of a smaller cluster's rows would lie outside it, however far away.
        self.groups = {c: rows for c, rows in enumerate(groups) if len(rows) > 2 * self.n_neighbors}

    @cached_property
    def neighbors(self) -> NDArray:
        nearest = np.argpartition(self.squared, self.n_neighbors, axis=1)
        return nearest[:, : self.n_neighbors + 1].copy()

    @cached_property
    def contact(self) -> tuple[NDArray, NDArray]:
        """Count the links between each two clusters, and across the narrower one's middle."""
        k, halves = self.k, 2 * self.codes.astype(np.intp)
        for rows in self.groups.values():
            one_end = rows[self.squared[rows[0], rows].argmax()]
            other_end = rows[self.squared[one_end, rows].argmax()]
            along = self.squared[one_end, rows] - self.squared[other_end, rows]
            halves[rows] += along > np.median(along)
        starts, ends = halves.repeat(self.neighbors.shape[1]), halves[self.neighbors].ravel()
        links = cross_table(starts, ends, shape=(2 * k, 2 * k)).toarray()
        links = links + links.T
        across = np.diagonal(links[::2, 1::2])
        between = links.reshape(k, 2, k, 2).sum(axis=(1, 3))
        return between, np.minimum(across, across[:, None])

    def thinning(self) -> float:
        """A z-score for how much sparser the rows are where their neighbours are in other clusters.

        The strongest cluster does not count, since even one cloud has one densest part.
        """
        reach = np.take_along_axis(self.squared, self.neighbors, axis=1).mean(axis=1)
        foreign = (self.codes[self.neighbors] != self.codes[:, None]).mean(axis=1)
        scores = [
            (_rank_correlation(reach[rows], foreign[rows]) - _CHANCE_CORRELATION) * len(rows) ** 0.5
            for rows in self.groups.values()
        ]
        rest = np.sort(scores)[::-1][1:]
        return float((rest.cumsum() / np.sqrt(np.arange(len(rest)) + 1)).max(initial=0))


def _rank_correlation(first: NDArray, second: NDArray) -> float:
    a, b = (rankdata(values) - (len(values) + 1) / 2 for values in (first, second))
    return a @ b / max(np.sqrt((a @ a) * (b @ b)), 1)


def _dips(lines: list[NDArray]) -> tuple[float, float]:
    steps, half = np.linspace(0, 1, _STEPS_BETWEEN_CENTRES + 1), 0.5 / _WINDOWS_BETWEEN_CENTRES
    counts = np.array([(abs(places[:, None] - steps) < half).sum(axis=0) for places in lines])
    before = np.maximum.accumulate(counts, axis=1)
    peaks = np.minimum(before, np.maximum.accumulate(counts[:, ::-1], axis=1)[:, ::-1])
    ends, middles = counts[:, [0, -1]].min(axis=1), counts[:, _STEPS_BETWEEN_CENTRES // 2]
    return _excess(peaks, counts).max(), _excess(ends.sum(), middles.sum()).item()


def _excess(first: NDArray, second: NDArray) -> NDArray:
    """The z-score of the difference of two counts."""
    return (first - second) / np.sqrt(first + second + 1)
