"""Square matrices of distances, and the neighbour graphs and similarities that look like them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._threads import map_in_threads
from .blocks import BLOCK_CELLS, spans
from .types import Matrix

# Relative to the largest entry. Distances computed from float32 dot products are this far off.
_ROUNDING = 1e-3
_N_PROBES = 32  # a few rows are enough to detect a graph, since every row has absent entries

_GRAPH = (
    "is a neighbour graph, whose absent entries would count as distance 0. Pass the features and "
    "their metric, or the full matrix from sklearn.metrics.pairwise_distances."
)


def check_distance_matrix(D: Matrix) -> float:
    """Raise unless D holds the distances between all pairs of rows. Returns its lowest entry."""
    if sparse.issparse(D):
        raise ValueError(f'metric="precomputed" needs a dense distance matrix, but X {_GRAPH}')
    if not isinstance(D, np.ndarray):
        raise ValueError('metric="precomputed" needs a matrix in memory. Pass the features.')
    if D.shape[0] != D.shape[1]:
        raise ValueError(
            f'metric="precomputed" needs a square distance matrix, but X has shape {D.shape}. '
            "In cross-validation, use cv=FullDataSplit()."
        )
    if _has_absent_entries(D):
        raise ValueError(
            f'metric="precomputed" needs a distance matrix, but X {_GRAPH} Only if all its zeros '
            "are measured distances, pass X + 1e-9."
        )
    lowest, skews = _scan(D)
    if fault := _distance_fault(D, lowest, skews):
        raise ValueError(f'metric="precomputed" needs a distance matrix, but X {fault}')
    return lowest


def looks_like_distances(X: Matrix) -> bool:
    """Whether X, given as features, is almost certainly a distance matrix."""
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "biuf":
        return False
    if X.shape != (len(X), len(X)) or len(X) < 4:
        return False
    first = X[0].astype(np.float64)
    return bool(
        abs(first[0]) <= _ROUNDING * first.max()
        and np.count_nonzero(X) >= X.size / 2
        and X.max() > X[X != 0].min(initial=X.max())  # 0/1 features are not distances
        and _distance_fault(X, *_scan(X)) is None
    )


def reject_graph_as_features(X: Matrix) -> None:
    """Raise if X, given as features, is almost certainly a neighbour graph."""
    if X.shape[0] != X.shape[1]:
        return
    if isinstance(X, np.ndarray) and not X.diagonal().any() and _has_absent_entries(X):
        X = sparse.csr_array(X, dtype=np.float64)
    if sparse.issparse(X) and _has_mutual_edges(X):
        raise ValueError(
            "X looks like a neighbour graph, not like features: it is square and sparse, and its "
            "entries mirror each other. Pass the features that the graph was made from. If its "
            "columns are meant as features, append a column of zeros."
        )


def _has_mutual_edges(X: sparse.csr_array) -> bool:
    """Whether X[i, j] equals X[j, i] far more often than it would by chance."""
    n_rows, n_loops = X.shape[0], np.count_nonzero(X.diagonal())
    if n_loops not in (0, n_rows) or X.min() < 0:
        return False
    rows, columns, values = sparse.find(X)
    is_edge = rows != columns
    if not (n_edges := is_edge.sum()):
        return False
    is_mutual = np.isclose(X[columns, rows], values, rtol=_ROUNDING, atol=0)
    chance = n_edges / (n_rows * (n_rows - 1))
    # Even in hundreds of dimensions, a tenth of a row's nearest neighbours are mutual.
    # The last term is four standard deviations of chance, for small matrices.
    bound = chance + 0.1 * (1 - chance) + 4 * np.sqrt(2 * chance * (1 - chance) / n_edges)
    return is_mutual[is_edge].mean() > bound


def _has_absent_entries(D: NDArray) -> bool:
    """Whether zeros stand for missing edges.

    A true zero marks a duplicate, which is far from every row that its original is far from. In a
    neighbour graph, zeros are as common between such rows as anywhere else.
    """
    probes = np.arange(0, len(D), len(D) // _N_PROBES + 1)
    is_zero = D[probes] == 0
    is_zero[np.arange(len(probes)), probes] = False
    # Rounding and missing cells make some true distances zero, but not this many.
    if is_zero.sum() <= max(0.1 * len(D), 2) * len(probes):
        return False
    n_pairs = n_zeros = 0
    for row, zeros in zip(D[probes], is_zero):
        if (row > 0).any():
            far = np.flatnonzero(row >= np.median(row[row > 0]))
            between = D[far[:: len(far) // _N_PROBES + 1]][:, zeros]
            n_pairs, n_zeros = n_pairs + between.size, n_zeros + np.sum(between == 0)
    return n_zeros > 0.75 * is_zero.mean() * n_pairs


def _distance_fault(D: NDArray, lowest: float, skews: NDArray) -> str | None:
    if not np.isfinite(skews).all() and not np.isfinite([D.min(), D.max()]).all():
        return "contains NaN or infinity."
    # The first row's maximum is a lower bound on that of D, and usually saves a full pass.
    offset = max(-lowest, float(D.diagonal().max()))
    if np.maximum(offset, 2 * skews.max()) <= _ROUNDING * float(D[0].max()):
        return None
    tolerance = _ROUNDING * float(D.max())
    if offset > tolerance:
        return (
            "has negative entries or a non-zero diagonal, as a similarity matrix does. Convert "
            "similarities to distances first, or pass the features."
        )
    suspects = np.flatnonzero(~(2 * skews <= tolerance))
    for span in spans(len(suspects), 4 * BLOCK_CELLS // len(D) + 8):
        rows = suspects[span]
        if abs(np.subtract(D[rows], D[:, rows].T, dtype=np.float64)).max() > tolerance:
            return (
                "is not symmetric. If every entry is a measured distance, average the two "
                "directions. If it is a neighbour graph, pass the features instead."
            )
    return None


def _scan(D: NDArray) -> tuple[float, NDArray]:
    """In one pass, find the lowest entry and estimate how much each row differs from its column.

    Reading columns is slow. So rows and columns are compared by their products with one random
    vector (Freivalds' check), whose entries are at least 1 in size so as to shrink no difference.
    """
    D = D.T if D.flags.f_contiguous else D
    rng = np.random.default_rng(0)
    dtype = np.float32 if D.dtype == np.float32 else np.float64
    vector = (rng.uniform(1, 2, len(D)) * rng.choice([-1, 1], len(D))).astype(dtype)

    @np.errstate(over="ignore", invalid="ignore")
    def scan(strips: list[slice]) -> tuple[float, NDArray]:
        lowest, skews = np.inf, np.zeros(len(D))
        for rows in strips:
            strip = D[rows].astype(dtype, copy=False)
            skews[rows] += strip @ vector
            skews -= vector[rows] @ strip
            lowest = min(lowest, float(strip.min()))
        return lowest, skews

    strips = spans(len(D), BLOCK_CELLS // len(D) + 4)
    lows, skews = zip(
        *map_in_threads(scan, [strips[s] for s in spans(len(strips), len(strips) // 16 + 8)])
    )
    with np.errstate(over="ignore", invalid="ignore"):
        return min(lows), abs(np.add.reduce(skews))
