"""Distances between rows in any metric, one tile at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from .._data.blocks import (
    BLOCK_CELLS,
    cells_per_row,
    spans,
    squared_norms,
    stack_rows,
    to_dense,
    unbuffered,
    with_short_indices,
)
from .._data.metrics import BOOLEAN_METRICS
from .._data.rows import Rows
from .._data.types import RowBlock
from .._threads import map_in_threads
from .euclidean import Points, SquaredDistancesTo
from .gower import TILE_ROWS, Gower

MAX_ALL_PAIRS_ROWS = 500_000
_NARROW = 256  # up to here, subtracting rows costs little more than multiplying them
_DENSIFIED_CELLS = 2**21

TileMaker = Callable[[NDArray], NDArray]


def can_pair(rows: Rows) -> bool:
    """Whether any two rows can be compared. Dask rows are read only chunk by chunk."""
    return not rows.is_lazy


def check_all_pairs_limit(
    n_rows: int, limit: int = MAX_ALL_PAIRS_ROWS, n_pairs: float = np.inf
) -> None:
    """Refuse work on more pairs of rows than anyone would wait for.

    `n_pairs` is the number of pairs to compare, where bounds have ruled out the others.
    """
    if n_rows > limit and n_pairs > limit**2 / 2:
        raise ValueError(
            f"This index compares all pairs of rows, and {n_rows:,} rows are past its limit of "
            f"{limit:,}. Pass sample_size to estimate it, or use an index that takes linear "
            "time, such as davies_bouldin or simplified_silhouette."
        )


def distances_to(rows: Rows, points: RowBlock) -> NDArray:
    """Distances from in-memory rows to a few points, which are stored like `rows.matrix`."""
    n_points = points.shape[0]
    if rows.origin is not None:  # the points may lie below it
        rows = replace(rows, origin=np.minimum(rows.origin, points.min(axis=0)))

    def measure(block: slice) -> NDArray:
        parts = [points, rows.matrix[block]]
        if any(replace(rows, matrix=part).holds_cells for part in parts):
            # Series may differ in length, so each is kept as one object.
            parts = [np.fromiter(part, object, len(part)) for part in parts]
        both = replace(rows, matrix=stack_rows(parts))
        distances = Pairs(both, np.ones(len(both))).to(np.arange(n_points))
        return distances(np.arange(n_points, len(both))) * rows.unit

    step = 4 * BLOCK_CELLS // max(n_points, cells_per_row(rows.matrix)) + 1
    return np.concatenate(map_in_threads(measure, spans(len(rows), step)))


class Pairs:
    """Tiles of the distance matrix of in-memory rows.

    Parameters
    ----------
    rows : Rows
        The rows, with their metric.
    weights : ndarray
        Each row's weight; zero for rows that are left out.
    chordal : bool
        Measure cosine rows by Euclidean distance, as their centroids are.
    exact_ties : bool
        Subtract narrow rows, so that equal differences give equal distances.
    """

    def __init__(
        self, rows: Rows, weights: NDArray, chordal: bool = False, exact_ties: bool = False
    ) -> None:
        self.rows = rows
        self.name = "euclidean" if chordal else rows.metric.name
        self.params = dict(rows.metric.params)
        if rows.metric.depends_on_rows:
            self.params = _variance_params(rows, weights)
        if self.name == "nan_euclidean":  # its first call imports pandas, which can fail in threads
            pairwise_distances([[0.0]], metric=self.name)
        subtracts = exact_ties and self.name == "euclidean" and rows.shape[1] <= _NARROW
        self.uses_products = self.name in ("euclidean", "sqeuclidean", "cosine") and not (
            subtracts or self.params
        )
        self._gower = Gower(self.params["columns"]) if self.name == "gower" else None
        self.tile_rows = self._choose_tile_rows()

    def to(self, targets: NDArray) -> TileMaker:
        """A function from row positions to their distances, with one column per target."""
        ranking = self.ranking_to(targets)
        return lambda sources: self.to_distance(ranking(sources))

    def ranking_to(self, targets: NDArray) -> TileMaker:
        """Like `to`, but gives rankings: cheaper values in the same order as the distances."""
        if self.uses_products:
            own = Points(self.rows.take(targets))
            squared = SquaredDistancesTo(own)
            return lambda rows: squared(own if rows is targets else Points(self.rows.take(rows)))
        return lambda sources: self._direct_tile(sources, targets)

    def held_tile(self, sources: NDArray, targets: slice) -> NDArray:
        """A tile of a precomputed matrix. A slice of columns is far faster than an index array."""
        matrix = self.rows.matrix
        tile = (matrix.T if matrix.flags.f_contiguous else matrix)[sources, targets]
        tile = tile.astype(np.float64, copy=False)
        own = np.flatnonzero((targets.start <= sources) & (sources < targets.stop))
        tile[own, sources[own] - targets.start] = 0
        return np.maximum(tile, 0, out=tile) if self.rows.has_negatives else tile

    def to_distance(self, ranking: NDArray) -> NDArray:
        """Turn values from `ranking_to` into distances, in place."""
        if self.uses_products and self.name == "euclidean":
            return np.sqrt(ranking, out=ranking)
        if self.name == "cosine":  # between unit rows, 1 - cos = |a - b|^2 / 2
            return np.multiply(ranking, 0.5, out=ranking)
        return ranking

    def refine(self, ranking: float, first: int, second: int) -> float:
        """The distance of one pair, to the last digit, whichever tile its ranking came from."""
        if self.uses_products:
            ends = self.rows.take(np.array([first, second]))
            ranking = squared_norms(ends[:1] - ends[1:])[0]
        return float(self.to_distance(np.array([ranking]))[0])

    @property
    def ranking_power(self) -> int:
        """The power of the distance to which a ranking is proportional."""
        return 2 if self.uses_products and self.name == "euclidean" else 1

    @property
    def tie_tolerance(self) -> float:
        """The relative difference that rounding may leave between equal distances."""
        return 1e-12 if self.uses_products or self._gower else 0.0

    def strips(self, n_sources: int, n_targets: int) -> list[slice]:
        """Spans of sources whose tiles against all the targets stay small."""
        height = max(self.tile_rows**2 // n_targets, min(self.tile_rows, 2**21 // n_targets), 1)
        return spans(n_sources, min(height, 16 * self.tile_rows))

    def _choose_tile_rows(self) -> int:
        if self.rows.is_sparse:
            return 1024
        if callable(self.name):
            return 64  # a call per pair is slow, and Ctrl-C waits for the tile
        if self._gower:
            return 2 * TILE_ROWS  # on smaller tiles, threads queue for the interpreter lock
        # Not a power of two, whose rows would collide in the cache; and enough tiles to share out.
        largest = 792 if self.rows.shape[1] > 200 else 408
        return int(np.clip(len(self.rows) // 192 * 24, 216, largest))

    def _direct_tile(self, sources: NDArray, targets: NDArray) -> NDArray:
        if self.name == "precomputed":
            tile = np.maximum(self.rows.matrix[np.ix_(sources, targets)], 0, dtype=np.float64)
        elif self._gower:
            few, many = map(self.rows.take, sorted([sources, targets], key=len))
            with unbuffered():  # NumPy is quick only along the longer side
                tile = self._gower.complete_distances(few, many)
            tile = tile if len(sources) <= len(targets) else tile.T
        else:
            tile = self._compare(self.rows.take(sources), self.rows.take(targets))
            if not tile.min() > -1e-9 * tile.max() - 1e-12 or tile.max() == np.inf:
                raise ValueError(
                    f"metric={self.name!r} gives NaN, infinite or negative distances for some "
                    "rows. Drop the rows for which it is undefined, or choose another metric."
                )
            np.maximum(tile, 0, out=tile)
        _, i, j = np.intersect1d(sources, targets, assume_unique=True, return_indices=True)
        tile[i, j] = 0
        return tile

    def _compare(self, first: RowBlock, second: RowBlock) -> NDArray:
        if callable(self.name) and self.rows.holds_cells:
            return np.array(
                [[self.name(a, b, **self.params) for b in second] for a in first], float
            )
        if self.name == "manhattan" and self.rows.is_sparse and self.rows.shape[1] > _NARROW:
            return pairwise_distances(with_short_indices(first), with_short_indices(second), "l1")
        tile = np.empty((first.shape[0], second.shape[0]))
        step = _DENSIFIED_CELLS // first.shape[1] + 1 if self.rows.is_sparse else BLOCK_CELLS
        for i in spans(first.shape[0], step):
            for j in spans(second.shape[0], step):
                tile[i, j] = self._compare_dense(to_dense(first[i]), to_dense(second[j]))
        return tile

    def _compare_dense(self, first: NDArray, second: NDArray) -> NDArray:
        if self.name == "correlation" and not self.params:
            return 1 - _standardize(first) @ _standardize(second).T
        if self.name == "hamming":  # its other parameter says how text was coded
            return cdist(first, second, "hamming", w=self.params.get("w"))
        if self.name == "nan_euclidean":  # scikit-learn's formula cancels far from zero
            known = np.where(np.isnan(second), 0, second).sum(axis=0)
            centre = known / np.maximum((~np.isnan(second)).sum(axis=0), 1)
            first, second = first - centre, second - centre
        if self.name in BOOLEAN_METRICS:
            first, second = first != 0, second != 0
        if callable(self.name) or self.name in ("haversine", "nan_euclidean"):
            return pairwise_distances(first, second, self.name, **self.params)
        # scikit-learn would pass these on to SciPy, after checks that cost more than a tile.
        name = "cityblock" if self.name == "manhattan" else self.name
        return cdist(first, second, name, **self.params)


@np.errstate(invalid="ignore")
def _standardize(block: NDArray) -> NDArray:
    """Rows of mean 0 and length 1, whose products are correlations. A constant row is NaN."""
    centred = block - block[:, :1]  # exactly zero for a constant row, as its mean may not be
    centred -= centred.mean(axis=1, keepdims=True)
    return centred / np.sqrt(squared_norms(centred))[:, None]


def _variance_params(rows: Rows, weights: NDArray) -> dict[str, NDArray]:
    """Variances from all rows. Otherwise SciPy would estimate them anew for each tile."""
    origin = to_dense(rows.take(np.flatnonzero(weights)[:1]))
    total = weights.sum()
    full = rows.metric.name == "mahalanobis"

    def sums(block: RowBlock, weights: NDArray) -> list[NDArray]:
        return [weights @ (to_dense(block) - origin)]

    def products(block: RowBlock, weights: NDArray) -> list[NDArray]:
        centred = to_dense(block) - origin - mean
        return [(centred.T * weights) @ centred if full else weights @ np.square(centred)]

    mean = rows.reduce(sums, weights)[0] / total
    spread = rows.reduce(products, weights)[0] / (total - 1)
    return {"VI": np.linalg.inv(spread)} if full else {"V": spread}
