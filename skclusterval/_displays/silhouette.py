"""The silhouette of every row, cluster by cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._indices.measure import Sampling
from .._indices.registry import INDICES
from .._partition.batch import Needs
from .._partition.partition import Partition
from .._report.clustering import Clustering
from .._report.wording import Names
from . import canvas
from .canvas import INK, Axes, IndexDisplay

_MAX_STEPS = 300  # per cluster; finer ones would be thinner than a pixel


@dataclass(kw_only=True, eq=False, repr=False)
class SilhouetteDisplay(IndexDisplay):
    """Each cluster's silhouettes as a band, sorted, and as thick as the cluster is large.

    Make it with `from_estimator` or `from_labels`. Rows left of zero lie closer to another
    cluster than to their own. Noise has no silhouette, and the mean carries no penalty for it.

    Parameters
    ----------
    silhouettes : list of ndarray
        Per cluster, the silhouettes of its rows.
    weights : list of ndarray
        How many rows each of those stands for.
    clusters : ndarray
        The clusters' labels.
    sample_size : int, optional
        The number of rows used, if they are a sample.
    names : dict, optional
        From label to name.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> display = SilhouetteDisplay.from_labels([[0], [1], [4], [5]], [0, 0, 1, 1])
    >>> display.ax_.get_title()
    'Mean silhouette 0.746'
    """

    silhouettes: Sequence[NDArray]
    weights: Sequence[NDArray]
    clusters: NDArray
    sample_size: int | None = None
    names: Names = None

    @classmethod
    def _of(cls, clustering: Clustering, sampling: Sampling | None, names: Names) -> Self:
        canvas.check_drawable(clustering, INDICES["silhouette"])
        partition = Partition(clustering.sample(Needs.SUMS, sampling).batch)
        return cls(
            silhouettes=[partition.silhouettes[group] for group in partition.groups],
            weights=[partition.row_weights[group] for group in partition.groups],
            clusters=clustering.labeling.names,
            sample_size=clustering.sample_size_of(partition),
            names=names,
        )

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k = len(self.clusters)
        ax = canvas.axes_or_new(ax, 6.4, np.clip(0.27 * k, 4.2, 10))
        sizes = np.array([weights.sum() for weights in self.weights])
        # A tiny cluster still gets a visible band, and room for its name.
        heights = np.maximum(sizes / sizes.sum(), 0.03 / k)
        lanes = np.maximum(heights, 0.7 / max(k, 12)) + 0.1 / k
        middles = lanes.cumsum() - lanes / 2
        bands = zip(
            self.silhouettes, self.weights, middles, heights, canvas.cluster_colours(self.clusters)
        )
        for values, weights, middle, height, colour in bands:
            shares, widths = _profile(values, weights)
            y = middle + (shares - 0.5) * height
            ax.fill_betweenx(y, 0, widths, step="post", color=colour, linewidth=0)

        values = np.concatenate(self.silhouettes)
        mean = np.average(values, weights=np.concatenate(self.weights))
        ax.axvline(0, color=INK, linewidth=0.8)
        ax.axvline(mean, color=INK, linewidth=1, linestyle="--")
        sampled = f", from a sample of {self.sample_size:,} rows" if self.sample_size else ""
        ax.set(title=f"Mean silhouette {mean:z.3f}{sampled}", xlabel="silhouette", ylabel="cluster")
        ax.set(xlim=(min(values.min(), -0.05) - 0.05, 1), ylim=(lanes.sum(), 0))
        canvas.name_ticks(ax.yaxis, middles, canvas.cluster_names(self.clusters, self.names))
        canvas.drop_frame(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _profile(values: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Shares of a cluster from 0 to 1, and the falling silhouette that starts at each."""
    order = np.argsort(-values)
    edges = np.append(0, weights[order].cumsum()) / weights.sum()
    if len(values) <= _MAX_STEPS:
        return edges, values[np.append(order, order[-1])]
    shares = np.linspace(0, 1, _MAX_STEPS + 1)
    # The last step shows the very worst row, which is what a reader looks for.
    rows = np.searchsorted(edges, shares[:-2], side="right") - 1
    return shares, values[order[np.append(rows, [-1, -1])]]
