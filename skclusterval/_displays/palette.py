"""One colour per cluster, the same in every display."""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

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
