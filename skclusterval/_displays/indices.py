"""The parts of two indices: every row's silhouette, and the Davies-Bouldin ratios."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.collections import PatchCollection
lazy from matplotlib.patches import Circle, Rectangle

from .._data.dataset import Dataset
from .._data.types import (
    ColumnLike,
    Estimator,
    MetricLike,
    MetricParams,
    RandomStateLike,
    TableLike,
)
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .._indices.registry import INDICES
from .._partition.batch import Needs
from .._partition.partition import Partition
from .._report.clustering import SAMPLE_SIZE, Clustering
from .._report.wording import Names, number
from . import canvas
from .canvas import INK, Axes

_MAX_STEPS = 300  # per cluster; finer ones would be thinner than a pixel
_MAX_ANNOTATED_CLUSTERS = 12


class _IndexDisplay(ABC):
    """A display of the parts that an index is made of."""

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        names: Names = None,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw a fitted search, clusterer or Pipeline, in the same space and metric as its report.

        Parameters
        ----------
        estimator, X
            As in `ClusterReport.from_estimator`.
        sample_weight, sample_size, random_state, names, ax
            As in `from_labels`.
        """
        clustering = Clustering.from_trace(trace(estimator, X), sample_weight)
        return cls._of(clustering, Sampling.of(sample_size, random_state), names).plot(ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labels: ColumnLike,
        *,
        names: Names = None,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw any labelling with 2 to 1,000 clusters.

        Parameters
        ----------
        X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
            As in `cluster_report`.
        names : dict, optional
            Maps cluster labels to names, such as a report's ``names``.
        ax : Axes, optional
            The Axes to draw on. By default a new figure is created.
        """
        data = Dataset.of(X, sample_weight, metric, metric_params)
        sampling = Sampling.of(sample_size, random_state)
        return cls._of(Clustering.of(data, labels, noise), sampling, names).plot(ax)

    @classmethod
    @abstractmethod
    def _of(cls, clustering: Clustering, sampling: Sampling | None, names: Names) -> Self: ...

    @abstractmethod
    def plot(self, ax: Axes = None) -> Self: ...


@dataclass(kw_only=True, eq=False, repr=False)
class SilhouetteDisplay(_IndexDisplay):
    """A silhouette plot: one band of sorted values per cluster, as thick as the cluster is large.

    Make it with `from_estimator` or `from_labels`. Rows left of zero lie closer to another
    cluster than to their own. Noise has no silhouette, and the mean carries no penalty for it.

    Parameters
    ----------
    silhouettes : list of ndarray
        Per cluster, the silhouettes of its rows.
    weights : list of ndarray
        Per cluster, the weight of each row. A sampled row represents several.
    clusters : ndarray
        The clusters' labels.
    sample_size : int, optional
        The number of rows used, if they are a sample.
    names : dict, optional
        Maps cluster labels to names.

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
    """A band's outline: cumulative shares of the cluster, and the silhouettes in falling order."""
    order = np.argsort(-values)
    edges = np.append(0, weights[order].cumsum()) / weights.sum()
    if len(values) <= _MAX_STEPS:
        return edges, values[np.append(order, order[-1])]
    shares = np.linspace(0, 1, _MAX_STEPS + 1)
    # The last step shows the very worst row, which is what a reader looks for.
    rows = np.searchsorted(edges, shares[:-2], side="right") - 1
    return shares, values[order[np.append(rows, [-1, -1])]]


@dataclass(kw_only=True, eq=False, repr=False)
class RivalDisplay(_IndexDisplay):
    """A heat map of Davies-Bouldin ratios between clusters, with each one's worst rival framed.

    Make it with `from_estimator` or `from_labels`. A ratio is the sum of two clusters' scatters,
    divided by the distance between their centroids. The index is the mean of the framed ratios,
    before any penalty for noise. If the metric has no centroids, medoids are used. As in the
    report, they come from a sample if there are more rows than `sample_size`.

    Parameters
    ----------
    ratios : ndarray of shape (n_clusters, n_clusters)
        NaN on the diagonal.
    rivals : ndarray of shape (n_clusters,)
        For each cluster, the position of the cluster with which it has the largest ratio.
    clusters : ndarray of shape (n_clusters,)
        The clusters' labels.
    names : dict, optional
        Maps cluster labels to names.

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
            for row, column in np.argwhere(~np.eye(k, dtype=bool)).tolist():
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
