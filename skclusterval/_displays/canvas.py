"""The few things that every display asks of matplotlib."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

from .._indices.measure import check_metric_suits, find_obstacle
from .._indices.registry import Index
from .._report.clustering import Clustering
from .._report.wording import one_line

# Users' names are shown letter for letter, never as mathtext or TeX.
LITERAL = {"parse_math": False, "usetex": False}
LABEL_WIDTH = 24
MAX_NAMED_CLUSTERS = 50
MAX_DRAWN_CLUSTERS = 1_000


def check_drawable(clustering: Clustering, index: Index | None = None) -> None:
    """Raise before any work if the picture, or the index that it shows, cannot be had."""
    pyplot()
    if (k := clustering.labeling.n_clusters) > MAX_DRAWN_CLUSTERS:
        raise ValueError(
            f"{k:,} clusters are past the limit of {MAX_DRAWN_CLUSTERS:,} for a display. Draw the "
            "rows of some of them, or use cluster_report."
        )
    if index is not None:
        check_metric_suits([index], clustering.rows.metric)
        if obstacle := find_obstacle(index, clustering.labeling):
            raise ValueError(f"{obstacle} ClusterDisplay and cluster_report can show it.")


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            'Drawing needs matplotlib. Install it with: pip install "skclusterval[plot]"'
        ) from error
    return matplotlib.pyplot


def axes_or_new(ax: Any, width: float, height: float) -> Any:
    """The given Axes, or those of a new figure of this size in inches."""
    return pyplot().subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax


def drop_frame(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)


def short_names(names: Iterable[Any], width: int = LABEL_WIDTH) -> list[str]:
    """Names cut to fit a plot. Those that would then look alike are numbered."""
    short = [one_line(name, width) for name in names]
    if len(set(short)) == len(short):
        return short
    return [f"{name} ({position + 1})" for position, name in enumerate(short)]


def name_ticks(axis: Any, positions: Any, names: Sequence[str], **style: Any) -> None:
    """Label each position, or every few where there are too many to read."""
    shown = slice(None, None, ceil(len(names) / MAX_NAMED_CLUSTERS))
    size = "medium" if len(names) <= 12 else "small" if len(names) <= 30 else "x-small"
    axis.set_ticks(positions[shown], names[shown], fontsize=size, **LITERAL, **style)


def add_legend(ax: Any, handles: Sequence[Any], names: Sequence[str], **style: Any) -> None:
    # Names are filled in afterwards, since a legend skips those that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), **{"fontsize": "small", **style})
    for text, name in zip(legend.get_texts(), names):
        text.set(text=name, **LITERAL)


def add_side_legend(ax: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    add_legend(ax, handles, names, frameon=False, ncols=ceil(len(names) / 22), **place)
