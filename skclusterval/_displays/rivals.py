"""The matrix of Davies-Bouldin ratios."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._indices.measure import Sampling
from .._indices.registry import INDICES
from .._partition.batch import Needs
from .._partition.partition import Partition
from .._report.clustering import Clustering
from .._report.wording import Names, number
from . import canvas
from .canvas import INK, Axes, IndexDisplay

_MAX_ANNOTATED_CLUSTERS = 12


@dataclass(kw_only=True, eq=False, repr=False)
class RivalDisplay(IndexDisplay):
    """The Davies-Bouldin ratio of each pair of clusters, with each row's worst rival framed.

    Make it with `from_estimator` or `from_labels`. A ratio is the two clusters' scatters, added,
    over the distance between their centroids, or their medoids where the metric has no centroids.
    The index is the mean of the framed ratios, before any penalty for noise. As in the report,
    medoids come from a sample if there are more rows than `sample_size`.

    Parameters
    ----------
    ratios : ndarray of shape (n_clusters, n_clusters)
        NaN on the diagonal.
    rivals : ndarray of shape (n_clusters,)
        The column of each row's worst rival.
    clusters : ndarray of shape (n_clusters,)
        The clusters' labels.
    names : dict, optional
        From label to name.

    Attributes
    ----------
    image_ : AxesImage
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> RivalDisplay.from_labels([[0], [1], [4], [5]], [0, 0, 1, 1]).ratios
    array([[ nan, 0.25],
           [0.25,  nan]])
    """

    ratios: NDArray
    rivals: NDArray
    clusters: NDArray
    names: Names = None

    @classmethod
    def _of(cls, clustering: Clustering, sampling: Sampling | None, names: Names) -> Self:
        canvas.check_drawable(clustering, INDICES["davies_bouldin"])
        partition = clustering.partition
        if not clustering.rows.metric.has_centroids:  # medoids are found among pairs of rows
            partition = Partition(clustering.sample(Needs.SUMS, sampling).batch)
        rivals, labels = partition.rivals(), clustering.labeling.names
        return cls(ratios=rivals.all_ratios(), rivals=rivals.worst, clusters=labels, names=names)

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k, names = len(self.clusters), canvas.cluster_names(self.clusters, self.names)
        longest = max(map(len, names))
        side = np.clip(0.25 * k + 3, 4.4, 8) + 0.06 * longest
        ax = canvas.axes_or_new(ax, side + 1, side)

        finite = self.ratios[np.isfinite(self.ratios)]
        darkest = finite.max(initial=0) or 1.0
        lightest = 0.8 * finite.min() if finite.size else 0.0
        has_infinite = np.isinf(self.ratios).any()
        shades = np.minimum(self.ratios, darkest)
        style = {"cmap": "Purples", "vmin": lightest, "vmax": darkest}
        self.image_ = ax.imshow(shades, interpolation="nearest", **style)
        extend = "max" if has_infinite else "neither"
        bar = ax.figure.colorbar(self.image_, ax=ax, shrink=0.8, extend=extend)
        bar.set_label("Davies-Bouldin ratio (lower is better)")
        self._mark_cells(ax)
        if k <= _MAX_ANNOTATED_CLUSTERS:
            for row, column in np.argwhere(~np.eye(k, dtype=bool)):
                self._annotate(ax, row, column, self.image_.norm(shades[row, column]) > 0.6)

        canvas.name_columns(ax, names)
        canvas.name_ticks(ax.yaxis, range(k), names)
        mean = self.ratios[np.arange(k), self.rivals].mean()
        title = f"Worst rivals, framed: mean ratio {'undefined' if mean != mean else number(mean)}"
        ax.set(title=title, xlabel="rival", ylabel="cluster")
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _mark_cells(self, ax: Axes) -> None:
        """Frame the worst rivals, and put each cluster's colour on the diagonal."""
        from matplotlib.collections import PatchCollection
        from matplotlib.patches import Circle, Rectangle

        k = len(self.clusters)
        dots = [Circle((i, i), 0.15 if k <= 6 else 0.3) for i in range(k)]
        frames = [Rectangle((j - 0.46, i - 0.46), 0.92, 0.92) for i, j in enumerate(self.rivals)]
        ax.add_collection(
            PatchCollection(dots, color=canvas.cluster_colours(self.clusters), linewidth=0)
        )
        ax.add_collection(
            PatchCollection(
                frames, facecolor="none", edgecolor="#ff8c00", lw=2.5 if k <= 20 else 1.5
            )
        )

    def _annotate(self, ax: Axes, row: int, column: int, is_dark: bool) -> None:
        ratio = self.ratios[row, column]
        ax.text(
            column,
            row,
            f"{ratio:.2f}" if 0.1 <= ratio < 10 else f"{ratio:.2g}",
            color="white" if is_dark else INK,
            fontsize="medium" if len(self.clusters) <= 6 else "x-small",
            ha="center",
            va="center",
        )
