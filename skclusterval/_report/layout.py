"""The report's content as a few titled grids of text, which both renderings show."""

import textwrap

import numpy as np

from .._indices.registry import DEFAULT_INDICES, INDICES
from .choice import Choice, Contender
from .findings import Findings
from .render import Grid, Opening
from .wording import NAME_WIDTH, count, number, one_line

MAX_SHOWN_CLUSTERS = 50
_EVIDENCE_WIDTH = 76
_NEGLIGIBLE = 1e-6  # of the score; smaller evidence is printed as 0
# What a sample tells about the figure for all rows.
_SAMPLED = {
    "silhouette": "~",
    "diameter": ">=",
    "largest_diameter": ">=",
    "smallest_gap": "<=",
    "dunn": "<=",
}


def direction(greater_is_better: bool) -> str:
    return f"{'higher' if greater_is_better else 'lower'} is better"


def opening(report: Findings) -> Opening:
    return Opening(f"Verdict: {report.verdict}", report.reason)


def lay_out(report: Findings) -> list[Grid]:
    grids = [_cluster_grid(report), _overall_grid(report)]
    if any(column.is_outcome for column in report.profile.details):
        grids.insert(1, report.profile.grid(only_outcomes=True))
    return grids if report.search is None else [_search_grid(report.search), *grids]


def _cluster_grid(report: Findings) -> Grid:
    clusters, shown = report.clusters, slice(MAX_SHOWN_CLUSTERS)
    columns = {
        "cluster": [one_line(name, NAME_WIDTH) for name in clusters["cluster"][shown]],
        "size": [count(size) for size in clusters["size"][shown]],
    }
    for name in ("scatter", "diameter", "silhouette", "stability", "rival_ratio"):
        if name not in clusters or np.isnan(clusters[name]).all():
            continue
        if name == "rival_ratio":
            columns["rival"] = [one_line(rival, NAME_WIDTH) for rival in clusters["rival"][shown]]
        cells = [_figure(report, name, value) for value in clusters[name][shown]]
        columns[name.removeprefix("rival_")] = cells
    if any(report.features):
        columns["features (here vs other clusters)"] = [
            "\n".join(one_line(feature, 100) for feature in each) or "-"
            for each in report.features[shown]
        ]
    alignments = "".join(
        "<" if name.startswith(("cluster", "rival", "features")) else ">" for name in columns
    )
    hidden = len(clusters["cluster"]) - MAX_SHOWN_CLUSTERS
    footer = f"... and {hidden:,} more, in to_pandas() or to_polars()" if hidden > 0 else ""
    return Grid("Clusters", alignments, list(zip(*columns.values())), list(columns), footer)


def _overall_grid(report: Findings) -> Grid:
    rows = [
        (
            name if name in DEFAULT_INDICES else name.replace("_", " "),
            f"{value:.1%}" if name == "noise_fraction" else _figure(report, name, value),
            direction(INDICES[name].greater_is_better) if name in DEFAULT_INDICES else "",
        )
        for name, value in report.overall.items()
        if not np.isnan(value)
    ]
    return Grid("Overall", "<><", rows)


def _search_grid(choice: Choice) -> Grid:
    second = "best score" if choice.margin < 0 else "runner-up"
    rows = [
        (role, _describe(contender))
        for role, contender in (("winner", choice.winner), (second, choice.runner_up))
        if contender is not None
    ]
    if choice.margin >= 0:
        rows.append(("margin", number(choice.margin)))
    elif choice.margin < 0 and choice.by_own_rule:
        rows.append(("rule", f"{one_line(choice.scoring)} does not simply take the best score"))
    rows += [(one_line(name), f"prefers k = {k}") for name, k in choice.preferred_k.items()]
    rows += [
        ("alternative", f"{each.description}, score {number(each.score, 4)}")
        for each in choice.alternatives
    ]
    if choice.scored_on is not None:
        space = (
            "X as given"
            if choice.scored_on == "input"
            else f"the output of {one_line(choice.scored_on)}"
        )
        rows.append(("scored on", space))
    title = f"Search by {one_line(choice.scoring)} ({direction(choice.greater_is_better)})"
    return Grid(title, "<<", rows)


def _describe(contender: Contender) -> str:
    def spell(value: object) -> str:
        if not isinstance(value, float):
            return one_line(value)
        return number(0 if abs(value) < _NEGLIGIBLE * abs(contender.score) < np.inf else value)

    evidence = ", ".join(f"{name} {spell(value)}" for name, value in contender.evidence.items())
    summary = f"{contender.description}, score {number(contender.score, 4)}"
    return "\n".join([summary, *textwrap.wrap(evidence and f"({evidence})", _EVIDENCE_WIDTH)])


def _figure(report: Findings, name: str, value: float) -> str:
    mark = _SAMPLED.get(name, "") if report.sample_size else ""
    return mark + (f"{value:z.3f}" if name in ("silhouette", "stability") else number(value))
