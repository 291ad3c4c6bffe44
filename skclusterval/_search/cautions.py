"""The warnings of a search's `fit`."""

from collections.abc import Iterator

from .._data.identifiers import has_one_wide_column, running_number_columns
from .._data.lazy import shuffles
from .._estimators.record import SearchRecord
from .._report.remarks import describe_strays
from .._report.wording import listing
from .engine import Outcome
from .plan import Plan
from .request import Request
from .rules import Rules

_UNSTABLE_POSITIONS = " Dask shuffles these rows, so to find them, call persist() before fit."


def cautions(
    record: SearchRecord, outcome: Outcome, plan: Plan, request: Request, rules: Rules
) -> Iterator[str]:
    if names := running_number_columns(plan.data, request.X):
        yield (
            f"X has running numbers or IDs, {listing([*map(repr, names)])}, which decide the "
            "clusters. Drop such columns, or put a TableEncoder before the search."
        )
    if plan.shares_no_step and plan.has_metric and has_one_wide_column(plan.data):
        yield (
            "The candidates differ in their first step, so they were scored on X as it is given, "
            "where one column has nearly all the variance. Begin the Pipeline with a scaler that "
            'they share, or pass score_on="input" if these are the distances that you mean.'
        )
    if len(record.strays):
        yield describe_strays(record) + _UNSTABLE_POSITIONS * bool(shuffles(request.X))
    field = outcome.field
    winner = field.candidates[outcome.winner]
    if not plan.sets_strays_aside and field.has_cluster_of_far_strays(winner):
        yield (
            "One of the winner's clusters is nothing but scattered far rows, which hide the "
            "others. Drop them first: ClusterCountSearch().fit(X).strays_ lists them."
        )
    if rules.min_cluster_size == "auto" and field.has_candidate_of_pairs:
        yield (
            "A candidate's clusters are mostly pairs of rows, which count as strays. If pairs are "
            "what you look for, pass min_cluster_size=2."
        )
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
