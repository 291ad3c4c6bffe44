"""How a report is laid out: as sections to print, and as a page with plots."""

import textwrap
from base64 import b64encode
from contextlib import suppress
from copy import copy
from dataclasses import replace
from html import escape
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._displays.canvas import MAX_DRAWN_CLUSTERS, pyplot
from .._displays.clusters import ClusterDisplay
from .._displays.profile import ProfileDisplay
from .._displays.search import SearchDisplay
from .._estimators.record import SearchRecord
from .._indices.measure import Sampling
from .._indices.registry import DEFAULT_INDICES, INDICES
from .._threads import quiet
from .choice import Choice, Contender
from .clustering import Clustering
from .profile import SHARE, SHOWN_COLUMNS, largest
from .render import Grid, Prose, as_html, more_of
from .wording import NAME_WIDTH, count, direction, number, one_line, percent
lazy from .report import ClusterReport

Plots = dict[str, Any]  # by title, displays that are not yet drawn

_SHOWN_CLUSTERS = 50
_MAPPED_ROWS = 3_000
_EVIDENCE_WIDTH = 76
_NEGLIGIBLE = 1e-6  # of the score; smaller evidence is printed as 0
# Marks for sampled figures: each is an estimate of the figure for all rows, or a bound on it.
_SAMPLED = {
    "silhouette": "~",
    "diameter": ">=",
    "largest_diameter": ">=",
    "smallest_gap": "<=",
    "dunn": "<=",
}
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Cluster report</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body {{ font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff }}
body {{ max-width: 62em; margin: 2em auto; padding: 0 1em }}
h4 {{ font-size: 1.25em; margin: 1.6em 0 0.4em }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ border-bottom: 1px solid #ddd }}
img {{ max-width: 100% }}
</style></head><body><h1>Cluster report</h1>
{}
</body></html>
"""


def lay_out(report: ClusterReport) -> list[Grid | Prose]:
    """The findings, and then the figures behind them."""
    shown = np.sort(largest(report.clusters["size"], _SHOWN_CLUSTERS))
    return [
        Prose(f"Verdict: {report.verdict}", [report.reason]),
        _segment_grid(report, shown),
        *([_outcome_grid(report, shown)] if report.profile.outcomes else []),
        Prose("Remarks", report.remarks, is_list=True),
        *([_search_grid(report.search)] if report.search else []),
        _index_grid(report, shown),
        _overall_grid(report),
    ]


def prepare_plots(
    clustering: Clustering, search: SearchRecord | None, sampling: Sampling | None
) -> Plots:
    """Build the displays. They keep only what they draw, so that a report need not hold X."""
    plots: Plots = {}
    if clustering.labeling.n_clusters <= MAX_DRAWN_CLUSTERS:
        with suppress(ValueError):  # precomputed distances have no map, nor has noise with NaN
            sample = clustering.sample_with_noise(_MAPPED_ROWS, sampling.seed if sampling else 0)
            n_rows = len(clustering.rows) if len(sample.rows) >= _MAPPED_ROWS else None
            plots["Map of the rows"] = replace(ClusterDisplay._of(sample), n_rows=n_rows)
    if search and len(search.results["k"]) > 1:
        plots["Scores of the candidates"] = SearchDisplay._of(search, [search.scoring])
    return plots


def as_page(report: ClusterReport, plots: Plots) -> str:
    sections = lay_out(report)
    n_findings = 1 + [section.title for section in sections].index("Remarks")
    findings, figures = sections[:n_findings], sections[n_findings:]
    plots = {title: copy(display) for title, display in plots.items()}
    if report.profile.features:
        plots = {"What sets the clusters apart": ProfileDisplay(profile=report.profile), **plots}
    pictures = []
    with suppress(ImportError):  # without matplotlib, the page has no plots
        pictures = [_picture(title, display, report) for title, display in plots.items()]
    return _PAGE.format(
        "\n".join([as_html(findings), *pictures, as_html([report.profile.grid(), *figures])])
    )


def _picture(title: str, display: Any, report: ClusterReport) -> str:
    """As SVG that keeps its text, since a browser has fonts for more scripts than matplotlib."""
    plt, svg = pyplot(), BytesIO()
    is_crowded = isinstance(display, ClusterDisplay) and len(report.names) > _SHOWN_CLUSTERS
    if hasattr(display, "names") and not is_crowded:
        display.names = report.names
    with quiet(), plt.ioff(), plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": title}):
        figure = display.plot().figure_
        plt.close(figure)
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
    return f'<h4>{escape(title)}</h4><img alt="{escape(title)}" src="{source}">'


def _segment_grid(report: ClusterReport, shown: NDArray) -> Grid:
    labels, sizes = report.clusters["cluster"], report.clusters["size"]
    names = [one_line(report.names[label], 100) for label in labels[shown].tolist()]
    columns = {
        "name": ["\n".join(textwrap.wrap(name, NAME_WIDTH)) for name in names],
        "share": [*map(percent, report.profile[SHARE][shown])],
        "size": [*map(count, sizes[shown])],
    }
    if any(report.features):
        columns["features (here vs other clusters)"] = [
            "\n".join(one_line(each, 100) for each in report.features[at]) or "-" for at in shown
        ]
    hidden = len(labels) - len(shown)
    title = f"The {len(shown)} largest clusters" if hidden else "Clusters"
    footer = more_of("to_pandas() or to_polars()", cluster=hidden)
    return _by_cluster(title, labels[shown], columns, ("name", "features"))._replace(footer=footer)


def _outcome_grid(report: ClusterReport, shown: NDArray) -> Grid:
    profile = report.profile
    lines = [*shown, *range(profile.n_clusters, len(profile[SHARE]))]
    labels = profile["cluster"][lines]
    columns = {"name": [one_line(report.names.get(label, ""), NAME_WIDTH) for label in labels]}
    for each in profile.outcomes[:SHOWN_COLUMNS]:
        columns[f"{one_line(each.name)}\n({each.statistic})"] = each.texts(lines)
    footer = more_of("report.profile", column=len(profile.outcomes) - SHOWN_COLUMNS)
    grid = _by_cluster("Outcomes", labels, columns, ("name",))
    return grid._replace(footer=footer, n_name_columns=2)


def _index_grid(report: ClusterReport, shown: NDArray) -> Grid:
    clusters, columns = report.clusters, {}
    for name in ("scatter", "diameter", "silhouette", "stability", "rival_ratio"):
        if name not in clusters or np.isnan(clusters[name]).all():
            continue
        if name == "rival_ratio":
            columns["rival"] = [one_line(rival, NAME_WIDTH) for rival in clusters["rival"][shown]]
        cells = [_figure(report, name, value) for value in clusters[name][shown]]
        columns[name.removeprefix("rival_")] = cells
    columns["typical rows"] = [", ".join(report.profile.typical_rows[at]) for at in shown]
    return _by_cluster("By cluster", clusters["cluster"][shown], columns, ("rival", "typical"))


def _by_cluster(
    title: str, labels: NDArray, columns: dict[str, list[str]], texts: tuple[str, ...]
) -> Grid:
    """Columns whose names start with one of `texts` are aligned left."""
    alignments = "<" + "".join("<" if name.startswith(texts) else ">" for name in columns)
    rows = zip([one_line(label, NAME_WIDTH) for label in labels], *columns.values())
    return Grid(title, alignments, [*rows], ["cluster", *columns])


def _overall_grid(report: ClusterReport) -> Grid:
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


def _figure(report: ClusterReport, name: str, value: float) -> str:
    mark = _SAMPLED.get(name, "") if report.sample_size else ""
    return mark + (f"{value:z.3f}" if name in ("silhouette", "stability") else number(value))
