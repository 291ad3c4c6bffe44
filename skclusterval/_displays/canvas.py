"""What all displays share: axes, names, legends, and one colour per cluster."""

from collections.abc import Iterable, Sequence
from math import ceil
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.lines import Line2D

from .._indices.measure import check_metric_suits, find_obstacle
from .._indices.registry import Index
from .._report.clustering import Clustering
from .._report.wording import Names, check_names, one_line

# matplotlib is optional, so its classes cannot be named here.
type Axes = Any
type Axis = Any
type Artist = Any

# Names from the user are shown literally, never as mathtext or TeX.
LITERAL = {"parse_math": False, "usetex": False}
LABEL_WIDTH = 32
K_AXIS = "number of clusters, k"
MAX_NAMED_CLUSTERS = 50
MAX_DRAWN_CLUSTERS = 1_000
_LETTERS_PER_INCH = 13
NOISE_GREY = "#bbbbbb"
INK = "#222222"

# Okabe and Ito's seven hues come first. Each later colour is the farthest in CIELAB from those
# before it and from the noise grey, in the worst of normal, protan, deutan and tritan vision.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#662200"),
    *("#553355", "#222299", "#dd0044", "#99dd77", "#9977ff", "#55eeaa", "#990088", "#446633"),
    *("#995577", "#bb9944", "#99ddff", "#994400", "#6655cc", "#88aa66", "#9999ff", "#bbdd55"),
    *("#ff7799", "#663344", "#004477", "#886699", "#770022", "#ccaacc", "#bb44bb", "#007755"),
)


def ink_on(background: str) -> str:
    """The colour of text that is legible on a background given as #rrggbb."""
    brightness = np.dot(list(bytes.fromhex(background[1:])), [0.3, 0.59, 0.11])
    return INK if brightness > 140 else "white"


def cluster_colours(names: NDArray) -> NDArray:
    """A numbered cluster keeps its colour when others are absent. Named ones go in order."""
    labels = names.tolist()
    is_numbered = all(isinstance(each, Real) and each in range(len(COLOURS)) for each in labels)
    slots = np.array(labels, int) if is_numbered else np.arange(len(labels))
    return np.take(COLOURS, slots, mode="wrap")


def check_drawable(clustering: Clustering, index: Index | None = None) -> None:
    """Raise early if the plot cannot be drawn, or if the index that it shows is undefined."""
    check_cluster_count(clustering.labeling.n_clusters)
    if index is not None:
        check_metric_suits([index], clustering.rows.metric)
        if obstacle := find_obstacle(index, clustering.labeling):
            raise ValueError(f"{obstacle} ClusterDisplay and cluster_report can show it.")


def check_cluster_count(k: int) -> None:
    pyplot()
    if k > MAX_DRAWN_CLUSTERS:
        raise ValueError(
            f"{k:,} clusters are past the limit of {MAX_DRAWN_CLUSTERS:,} for a display. Draw the "
            "rows of some of them, or use cluster_report."
        )


def pyplot() -> ModuleType:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            "Drawing needs matplotlib. Install it with: pip install matplotlib"
        ) from error
    return matplotlib.pyplot


def axes_or_new(ax: Axes, width: float, height: float) -> Axes:
    """The given Axes, or those of a new figure of this size in inches."""
    return pyplot().subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax


def drop_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)


def short_names(names: Iterable[object], width: int = LABEL_WIDTH) -> list[str]:
    """Names cut to fit a plot. Those that would then look alike are numbered."""
    short = [one_line(name, width) for name in names]
    if len(set(short)) == len(short):
        return short
    return [f"{name} ({position + 1})" for position, name in enumerate(short)]


def cluster_names(labels: NDArray, names: Names, width: int = LABEL_WIDTH) -> list[str]:
    """The user's name for each cluster, or else its label."""
    given = check_names(names, labels)
    return short_names((given.get(label, label) for label in labels.tolist()), width)


def name_ticks(
    axis: Axis, positions: NDArray | range, names: Sequence[str], **style: object
) -> None:
    """Label each position, or every few where there are too many to read."""
    shown = slice(None, None, ceil(len(names) / MAX_NAMED_CLUSTERS))
    size = "medium" if len(names) <= 12 else "small" if len(names) <= 30 else "x-small"
    axis.set_ticks(positions[shown], names[shown], fontsize=size, **LITERAL, **style)


def name_columns(ax: Axes, names: Sequence[str]) -> None:
    """Label the places 0, 1, 2... along the bottom, slanted if the names would touch."""
    longest = max(len(line) for name in names for line in name.split("\n"))
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    is_crowded = min(len(names), MAX_NAMED_CLUSTERS) * (longest + 1) > _LETTERS_PER_INCH * inches
    slant = {"rotation": 45 if len(names) <= 20 else 90, "ha": "right", "va": "center"}
    style = {**slant, "rotation_mode": "anchor"} if is_crowded else {}
    name_ticks(ax.xaxis, range(len(names)), names, **style)


def add_side_legend(
    ax: Axes, handles: Sequence[Artist], names: Sequence[str], gap: float = 0.01
) -> None:
    place = {"loc": "upper left", "bbox_to_anchor": (1 + gap, 1), "borderaxespad": 0}
    _add_legend(ax, handles, names, ncols=ceil(len(names) / 22), **place)


def add_colour_legend(ax: Axes, entries: Sequence[tuple[str, str]]) -> None:
    """Each entry is a name and its colour."""
    handles = [Line2D([], [], marker="o", linestyle="", color=colour) for _, colour in entries]
    add_side_legend(ax, handles, [name for name, _ in entries])


def add_top_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> float:
    """A legend inside the Axes. Returns the share of their height to keep clear of data."""
    legend = _add_legend(ax, handles, names, loc="upper right", ncols=2)
    share = (ax.bbox.y1 - legend.get_window_extent().y0) / ax.bbox.height
    return min(1.3 * share, 0.6)  # with room to spare, since the layout may yet shrink the Axes


def _add_legend(
    ax: Axes, handles: Sequence[Artist], names: Sequence[str], **style: object
) -> Artist:
    # Names are filled in afterwards, since a legend skips those that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), fontsize="small", edgecolor="none", **style)
    for text, name in zip(legend.get_texts(), names):
        text.set(text=name, **LITERAL)
    return legend
