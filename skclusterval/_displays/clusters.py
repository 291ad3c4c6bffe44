"""The rows themselves, by cluster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.matrix import column_names
from .._data.types import (
    ColumnLike,
    Estimator,
    MetricLike,
    RandomStateLike,
    TableLike,
)
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .._report.clustering import SAMPLE_SIZE, Clustering
from .._report.wording import one_line
from .canvas import (
    LITERAL,
    MAX_NAMED_CLUSTERS,
    add_side_legend,
    axes_or_new,
    check_drawable,
    drop_frame,
    name_ticks,
    short_names,
)
from .palette import INK, NOISE_GREY, cluster_colours, ink_on
from .plane import as_features, choose_plane, map_clusters

_MAX_TAG_LENGTH = 3  # longer names go in the legend, and a number stands on the centroid
_MAX_TRUE_ASPECT = 6


class ClusterDisplay:
    """The rows by cluster, with centroids and circles of scatter, and noise in grey.

    Make it with `from_estimator` or `from_labels`. More than two columns are projected on their
    first two principal components. A circle's radius is the mean distance to the centroid as
    drawn, so in a projection it is smaller than the scatter in the report.

    Parameters
    ----------
    points : ndarray of shape (n_points, 2) or (n_points, 1)
    codes : ndarray of shape (n_points,)
        Each point's position in `clusters`, or -1 for noise.
    centroids : ndarray of shape (n_clusters, 2) or (n_clusters, 1)
    radii : ndarray of shape (n_clusters,)
    clusters : ndarray of shape (n_clusters,)
        The clusters' labels.
    axis_names : list of str
    n_rows : int, optional
        The number of rows, if the points are a sample of them.

    Attributes
    ----------
    scatter_ : PathCollection
        The points.
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> display = ClusterDisplay.from_labels([[0, 0], [0, 2], [6, 1], [6, 5]], [0, 0, 1, 1])
    >>> display.radii
    array([1., 2.])
    """

    def __init__(
        self,
        *,
        points: NDArray,
        codes: NDArray,
        centroids: NDArray,
        radii: NDArray,
        clusters: NDArray,
        axis_names: Sequence[str],
        n_rows: int | None = None,
    ) -> None:
        self.points = points
        self.codes = codes
        self.centroids = centroids
        self.radii = radii
        self.clusters = clusters
        self.axis_names = axis_names
        self.n_rows = n_rows

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted search, clusterer or Pipeline, in the space that its clusterer saw.

        Parameters
        ----------
        estimator, X
            As in `ClusterReport.from_estimator`.
        sample_weight, sample_size, random_state, ax
            As in `from_labels`.
        """
        fitted = trace(estimator, X)
        names = fitted.names_at(fitted.scored_stage)
        return cls._draw(
            Clustering.from_trace(fitted, sample_weight), names, sample_size, random_state, ax
        )

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labels: ColumnLike,
        *,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        metric: MetricLike = "euclidean",
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Any = None,
    ) -> Self:
        """Draw any labelling with up to 1,000 clusters.

        Parameters
        ----------
        X, labels, sample_weight, noise
            As in `evaluate`.
        metric : str, default="euclidean"
            With "cosine", rows are scaled to length 1. Any other metric draws them as they are.
        sample_size : int or None, default=10_000
            About the most rows to draw, taken from every cluster. Centroids and circles come from
            all rows.
        random_state : int, RandomState or None, default=0
            Fixes the sample.
        ax : Axes, optional
            By default those of a new figure.
        """
        clustering = Clustering.of(Dataset.of(X, sample_weight, metric), labels, noise)
        return cls._draw(clustering, column_names(X), sample_size, random_state, ax)

    @classmethod
    def _draw(
        cls,
        clustering: Clustering,
        names: Any,
        sample_size: Any,
        random_state: RandomStateLike,
        ax: Any,
    ) -> Self:
        check_drawable(clustering)
        if clustering.rows.metric.is_precomputed:
            raise ValueError(
                "ClusterDisplay needs features, not precomputed distances. Give from_labels the "
                "features, or coordinates from sklearn.manifold.MDS; or use SilhouetteDisplay."
            )
        clustering = replace(
            clustering, data=Dataset(as_features(clustering.rows), clustering.weights)
        )
        plane = choose_plane(clustering, names, n_axes=2)
        drawn = map_clusters(clustering, plane, Sampling.of(sample_size, random_state))
        clusters = clustering.labeling.names
        return cls(**drawn._asdict(), clusters=clusters, axis_names=plane.axis_names).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k, names = len(self.clusters), short_names(self.clusters)
        is_short = max(map(len, names)) <= _MAX_TAG_LENGTH
        legend_width = 0 if is_short else 2.2 * (1 + (22 < k <= MAX_NAMED_CLUSTERS))
        ax = axes_or_new(ax, 6.4 + legend_width, 4.8 if k <= 12 else 5.6)
        colours = np.append(cluster_colours(self.clusters), NOISE_GREY)
        if self.points.shape[1] == 1:
            self._draw_lanes(ax, colours, names)
        else:
            self._draw_plane(ax, colours)
            self._name_clusters(ax, colours, names, is_short)

        title = f"{k:,} cluster{'s' * (k > 1)}"
        if self.n_rows and self.n_rows > len(self.points):
            title += f", {len(self.points):,} of {self.n_rows:,} rows shown"
        ax.set_title(title)
        for set_label, name in zip((ax.set_xlabel, ax.set_ylabel), self.axis_names):
            set_label(one_line(name, 50), **LITERAL)
        drop_frame(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_points(self, ax: Any, x: NDArray, y: NDArray, colours: NDArray) -> None:
        from matplotlib.colors import to_rgba_array

        # Shuffled, so that no cluster hides another. Noise lies below, and tiny clusters above.
        counts = np.bincount(self.codes + 1)[self.codes + 1]
        layers = np.where(self.codes < 0, 0, 1 + (counts < 20))
        order = np.lexsort((np.random.default_rng(0).random(len(x)), layers))
        size = np.clip(1200 / len(x) ** 0.7, 2, 30)
        self.scatter_ = ax.scatter(
            x[order],
            y[order],
            s=np.where(layers[order] == 2, max(size, 16), size),
            c=to_rgba_array(colours, alpha=0.8)[self.codes[order]],
            linewidths=0,
            rasterized=len(x) > 2_000,
        )

    def _draw_plane(self, ax: Any, colours: NDArray) -> None:
        from matplotlib.patches import Circle

        self._draw_points(ax, self.points[:, 0], self.points[:, 1], colours)
        narrow, wide = sorted(np.ptp(self.points, axis=0))
        is_to_scale = wide <= _MAX_TRUE_ASPECT * narrow
        # Where one axis is stretched, circles must not set the limits: they would flatten the rows.
        add = ax.add_patch if is_to_scale else ax.add_artist
        for centroid, radius in zip(self.centroids, self.radii):
            add(Circle(centroid, radius, fill=False, edgecolor=INK, linewidth=0.8))
        if is_to_scale:
            ax.set_aspect("equal", adjustable="datalim")

    def _draw_lanes(self, ax: Any, colours: NDArray, names: list[str]) -> None:
        """With one column, each cluster gets a lane, and its circle becomes a bar."""
        k = len(names)
        lanes = self.codes % (k + 1) + np.random.default_rng(0).uniform(-0.3, 0.3, len(self.codes))
        self._draw_points(ax, self.points[:, 0], lanes, colours)
        ax.errorbar(self.centroids[:, 0], range(k), xerr=self.radii, fmt="o", color=INK, capsize=4)
        names = names + ["noise"] * bool((self.codes < 0).any())
        name_ticks(ax.yaxis, range(len(names)), names)
        ax.set(ylabel="cluster", ylim=(len(names) - 0.5, -0.5))

    def _name_clusters(self, ax: Any, colours: NDArray, names: list[str], is_short: bool) -> None:
        """Tag each centroid, so that no one has to tell clusters apart by colour alone."""
        from matplotlib.lines import Line2D

        entries = [("noise", NOISE_GREY)] if (self.codes < 0).any() else []
        if len(names) > MAX_NAMED_CLUSTERS:
            ax.scatter(*self.centroids.T, s=12, marker="+", color=INK, linewidths=0.8)
        else:
            tags = names if is_short else [str(number + 1) for number in range(len(names))]
            size = "small" if len(names) <= 12 else "x-small"
            for centroid, tag, colour in zip(self.centroids, tags, colours):
                box = {"boxstyle": "circle,pad=0.2", "fc": colour, "ec": "white"}
                style = {"size": size, "color": ink_on(colour), "bbox": box, **LITERAL}
                ax.text(*centroid, tag, ha="center", va="center", clip_on=True, **style)
            if not is_short:
                entries[:0] = [(f"{t}: {name}", c) for t, name, c in zip(tags, names, colours)]
        if entries:
            handles = [Line2D([], [], marker="o", linestyle="", color=c) for _, c in entries]
            add_side_legend(ax, handles, [name for name, _ in entries])
