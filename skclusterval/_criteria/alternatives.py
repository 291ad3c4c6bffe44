"""Good clusterings that differ from the winner: real data has groups within groups."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from .._data.lazy import computed
from .._estimators.record import SearchRecord
from .._geometry.cross_table import adjusted_rand_index, cross_table

_SAME_ABOVE = 0.85  # an adjusted Rand index
_IMPLAUSIBLE = 1e-12  # beside a clear winner, other true levels get about 1e-6
_COMPARED_ROWS = 5_000


def find_alternatives(record: SearchRecord) -> list[int]:
    """Rows of the results: the winner, the best clearly coarser and the best clearly finer."""
    all_labels, k = record.candidate_labels, record.results["n_clusters"]
    labels = computed(all_labels[:, :: all_labels.shape[1] // _COMPARED_ROWS + 1])
    codes = labels.clip(min=-1).astype(np.intp) + 1
    chosen, order = [record.best_index], _by_promise(record)

    def is_new(position: int) -> bool:
        tables = (cross_table(codes[position], codes[other]) for other in chosen)
        return all(adjusted_rand_index(table) <= _SAME_ABOVE for table in tables)

    for is_on_side in (k < k[record.best_index], k > k[record.best_index]):
        chosen += islice(filter(is_new, order[is_on_side[order]].tolist()), 1)
    return chosen


def _by_promise(record: SearchRecord) -> NDArray:
    """The candidates that have a score, best first. Local peaks come before their neighbours."""
    results, deciding = record.results, record.scoring
    scored = np.flatnonzero([error is None for error in results["error"]])
    order = scored[np.argsort(results["rank"][scored])]
    # The consensus score only falls with the distance from the winner, so its evidence decides.
    if f"{deciding}_peak" in results:
        order = order[results[f"{deciding}_probability"][order] > _IMPLAUSIBLE]
        keys = [-results[f"{deciding}_{name}"][order] for name in ("probability", "peak")]
        return order[np.lexsort(keys)]
    if f"{deciding}_balance" in results:  # saved by an earlier release
        merits = results[f"{deciding}_agreement"] * results[f"{deciding}_balance"]
        return order[np.argsort(-merits[order], kind="stable")]
    if not record.varies_k:
        return order
    by_k = scored[np.argsort(results["n_clusters"][scored], kind="stable")]
    ranks = results["rank"][by_k]
    is_peak = (ranks == minimum_filter1d(ranks, 3)) & (ranks <= np.median(ranks))
    return by_k[np.lexsort((ranks, ~is_peak))]
