"""Clusters' names on a map of their rows, so that no one has to tell them apart by colour alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._report.wording import one_line
from .canvas import LITERAL, Axes
from .palette import INK, ink_on

_CENTRED = {"ha": "center", "va": "center", "clip_on": True, **LITERAL}
_SMALL_TAG_POINTS, _SMALL_TAG_LETTERS = 7, 14


def tag_clusters(ax: Axes, places: NDArray, tags: Sequence[str], colours: NDArray) -> None:
    """Each tag in a disc of its cluster's colour."""
    size = "small" if len(tags) <= 12 else "x-small"
    for place, tag, colour in zip(places, tags, colours):
        disc = {"boxstyle": "circle,pad=0.2", "fc": colour, "ec": "white"}
        ax.text(*place, tag, size=size, color=ink_on(colour), bbox=disc, **_CENTRED)


def tag_many_clusters(ax: Axes, groups: Sequence[NDArray], names: Sequence[str]) -> None:
    """Bare names, largest group of points first. One that would cover another is left out."""
    from matplotlib.patheffects import withStroke

    ax.autoscale_view()
    ax.apply_aspect()
    tags = [one_line(name, _SMALL_TAG_LETTERS) for name in names]
    letter = _SMALL_TAG_POINTS * ax.figure.dpi / 72
    halves = np.array([[0.33 * len(tag) + 0.15, 0.55] for tag in tags]) * letter
    pixels = np.array([_place_tag(ax.transData.transform(each), letter) for each in groups])
    places = ax.transData.inverted().transform(pixels)
    halo = [withStroke(linewidth=2, foreground="white")]
    style = {"size": _SMALL_TAG_POINTS, "color": INK, "path_effects": halo, **_CENTRED}
    placed: list[int] = []
    for at in np.argsort([-len(each) for each in groups], kind="stable"):
        if (abs(pixels[placed] - pixels[at]) >= halves[placed] + halves[at]).any(axis=1).all():
            placed.append(at)
            ax.text(*places[at], tags[at], **style)


def _place_tag(pixels: NDArray, letter_height: float) -> NDArray:
    """Amid the points, or just above them if it would hide them."""
    middle = np.median(pixels, axis=0)
    low, high = np.quantile(pixels[:, 1], [0.1, 0.9])
    if high - low < 2 * letter_height:
        middle[1] = high + 0.9 * letter_height
    return middle
