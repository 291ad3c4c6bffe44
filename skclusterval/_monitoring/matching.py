"""Give a refit's clusters the names of the old ones."""

from collections.abc import Sequence
from itertools import count, islice
from math import floor
from numbers import Real

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from .._data.labels import check_labelings
from .._data.lazy import require_in_memory
from .._data.order import check_same_order
from .._data.types import ColumnLike
from .._data.weights import check_weights
from .._geometry.cross_table import cluster_overlaps


def match_clusters(
    reference: ColumnLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "ignore",
) -> ColumnLike:
    """Rename the clusters of `labels` after those of `reference`, by best overlap.

    Clusters are paired one to one, so that as many rows as possible keep their name. None are
    merged or split. Clusters without a partner get names that `reference` does not use, largest
    first. These are the next free numbers, or "new 1", "new 2" and so on if the names are words.

    Parameters
    ----------
    reference, labels : array-like of shape (n_samples,)
        Two labellings of the same rows. For a refit on other rows, take the old model's
        ``predict`` of those rows as the reference.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts in an overlap.
    noise : {"ignore", "cluster"}, default="ignore"
        By default negative labels are noise: they match nothing, and stay as they are.

    Returns
    -------
    ndarray or Series
        The renamed labels. They are a pandas or polars Series if `labels` is one.

    Examples
    --------
    >>> match_clusters([0, 0, 1, 1, 1, 1], [2, 2, 0, 0, 1, -1])
    array([ 0,  0,  1,  1,  2, -1])
    >>> match_clusters(["young", "young", "old", "old", "old"], [1, 1, 0, 0, 2]).tolist()
    ['young', 'young', 'old', 'old', 'new 1']
    """
    for column in (reference, labels):
        way_out = "Compute both at once, to keep rows paired: *dask.compute(reference, labels)"
        require_in_memory(column, "match_clusters", way_out)
    if len(reference) != len(labels) or not len(labels):
        raise ValueError(
            f"reference and labels must label the same rows, but hold {len(reference):,} and "
            f"{len(labels):,}. After a refit on other rows, pass the old model's predict of those "
            "rows as the reference."
        )
    check_same_order(reference, labels, "labels", "reference")
    for name, column in (("labels", labels), ("reference", reference)):
        check_same_order(column, sample_weight, "sample_weight", name)
    rows = np.empty((len(labels), 0))
    # Encoded without the weights, since a cluster that weighs nothing needs a name too.
    old, new = check_labelings([reference, labels], rows, None, noise)
    partners = _best_partners(cluster_overlaps(new, old, check_weights(sample_weight, rows)))
    unmatched = np.flatnonzero(partners < 0)
    largest_first = unmatched[np.argsort(-new.sizes[unmatched], kind="stable")]
    partners[largest_first] = old.n_clusters + np.arange(len(unmatched))

    names = [*old.names.tolist(), *_new_names(old.names.tolist(), len(unmatched))]
    is_noise = new.codes == new.n_clusters
    noise_labels = np.asarray(labels, object).ravel()[is_noise] if is_noise.any() else []
    is_numbered = all(isinstance(name, Real) for name in names)
    lookup = np.array(names) if is_numbered else np.fromiter(names, object)
    renamed = np.empty(len(rows), np.result_type(lookup, np.int64 if len(noise_labels) else bool))
    renamed[~is_noise] = lookup[partners][new.codes[~is_noise]]
    renamed[is_noise] = noise_labels
    return _held_like(labels, renamed)


def _best_partners(overlaps: sparse.csr_array) -> NDArray:
    """Per row, its column in the pairing with the largest total overlap; -1 if it has none."""
    height, width = overlaps.shape
    if not overlaps.nnz:
        return np.full(height, -1)
    # The solver pairs every row, so each gets a spare column. It reads zero as "no edge", so all
    # gains are raised by the same amount.
    gains = overlaps.copy()
    gains.data += 1
    edges = sparse.hstack([gains, sparse.eye_array(height)], format="csr")
    _, partners = min_weight_full_bipartite_matching(edges, maximize=True)
    return np.where(partners < width, partners, -1)


def _new_names(taken: Sequence[object], n_names: int) -> list[object]:
    numbers = [floor(float(name)) for name in taken if isinstance(name, Real)]
    digits = [name for name in taken if isinstance(name, str) and name.isdecimal()]
    if len(numbers) == len(taken):
        return [*islice(count(max([-1, *numbers]) + 1), n_names)]
    if len(digits) == len(taken):  # as scanpy names its clusters
        return [*map(str, islice(count(max(map(int, digits)) + 1), n_names))]
    used = set(taken)
    return [*islice((name for n in count(1) if (name := f"new {n}") not in used), n_names)]


def _held_like(given: ColumnLike, values: NDArray) -> ColumnLike:
    if nw.dependencies.is_pandas_like_series(given):
        return type(given)(values, index=given.index, name=given.name)
    if nw.dependencies.is_polars_series(given):
        # A polars column has one type, so noise becomes "-1" if the names are strings.
        cells = values.tolist() if values.dtype == object else values
        return type(given)(given.name, cells, strict=False)
    return values
