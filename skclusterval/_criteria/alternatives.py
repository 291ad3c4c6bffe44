"""Good clusterings that differ from the winner: real data has groups within groups."""

import numpy as np

from .._estimators.record import SearchRecord
from .._geometry.cross_table import adjusted_rand_index, cross_table

_MOST = 3
_SAME_ABOVE = 0.8  # an adjusted Rand index
_COMPARED_ROWS = 5_000


def find_alternatives(record: SearchRecord) -> list[int]:
    """Rows of the results: the winner, then the best-ranked that differ from all before them."""
    results, all_labels = record.results, record.candidate_labels
    labels = np.asarray(all_labels[:, :: all_labels.shape[1] // _COMPARED_ROWS + 1])
    codes = labels.clip(min=-1).astype(np.intp) + 1
    chosen = [record.best_index]
    for position in np.argsort(results["rank"], kind="stable").tolist():
        if len(chosen) == _MOST or results["error"][position] is not None:
            break
        tables = (cross_table(codes[position], codes[other]) for other in chosen)
        if all(adjusted_rand_index(table) <= _SAME_ABOVE for table in tables):
            chosen.append(position)
    return chosen
