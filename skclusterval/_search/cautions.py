"""The warnings of a search's `fit`."""

from collections.abc import Iterator

from .._data.dataset import Dataset
from .._data.identifiers import running_number_columns
from .._estimators.record import SearchRecord
from .._report.remarks import describe_strays
from .._report.wording import listing
from .engine import Outcome
from .rules import Rules


def cautions(record: SearchRecord, outcome: Outcome, data: Dataset, rules: Rules) -> Iterator[str]:
    if names := running_number_columns(data):
        yield (
            f"X has running numbers or IDs, {listing([*map(repr, names)])}, which decide the "
            "clusters. Drop such columns, or put a TableEncoder before the search."
        )
    if len(record.strays):
        yield describe_strays(record)
    for name, reason in outcome.unscored.items():
        yield f"No candidate has a {name} score. {reason}"
    tried = record.results["k"]
    if record.doubt and rules.deciding.warns_of_doubt:
        yield record.doubt
    elif rules.varies_k and len(tried) > 1 and record.best_k == tried.max():
        yield (
            f"The best k, {record.best_k}, is the largest of those tried, so a better one may lie "
            "beyond it. Consider extending k_values."
        )
