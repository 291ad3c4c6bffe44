"""The rows themselves, by cluster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.matrix import column_names
from .._data.order import check_same_order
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
from .._report.clustering import SAMPLE_SIZE, Clustering
from .._report.wording import one_line
from .canvas import (
    LITERAL,
    MAX_NAMED_CLUSTERS,
    Axes,
    add_side_legend,
    axes_or_new,
    check_drawable,
    drop_frame,
    name_ticks,
    short_names,
)
from .palette import INK, NOISE_GREY, cluster_colours
from .plane import as_features, at_coordinates, choose_plane, map_clusters
from .tags import tag_clusters, tag_many_clusters

_MAX_TAG_LENGTH = 3  # longer names go in the legend, and a number stands on the centroid
_MAX_TRUE_ASPECT = 6
_MAX_CIRCLES = 20  # more would be a tangle
_FAR_NOISE = 3  # times the clusters' extent. Noise beyond that would squash them into a corner


class ClusterDisplay:
    """The rows by cluster, with centroids and circles of scatter, and noise in grey.

    Make it with `from_estimator` or `from_labels`. More than two columns are projected on their
    first two principal components, and a mixed table on its principal coordinates, unless you
    bring `coordinates`. A circle's radius is the mean distance to the centroid as drawn, so in a
    projection it is smaller than the scatter in the report. Past 20 clusters there are no circles.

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
    show_circles : bool, default=True
    n_strays : int, default=0
        The number of a search's strays, which are not among the points.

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
        show_circles: bool = True,
        n_strays: int = 0,
    ) -> None:
        self.points = points
        self.codes = codes
        self.centroids = centroids
        self.radii = radii
        self.clusters = clusters
        self.axis_names = axis_names
        self.n_rows = n_rows
        self.show_circles = show_circles
        self.n_strays = n_strays

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        coordinates: TableLike = None,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw a fitted search, clusterer or Pipeline, in the space that its clusterer saw.

        Parameters
        ----------
        estimator, X
            As in `ClusterReport.from_estimator`.
        coordinates, sample_weight, sample_size, random_state, ax
            As in `from_labels`.
        """
        fitted = trace(estimator, X)
        clustering = Clustering.from_trace(fitted, sample_weight)
        check_same_order(X, coordinates, "coordinates")
        names, sampling = (
            fitted.names_at(fitted.scored_stage),
            Sampling.of(sample_size, random_state),
        )
        n_strays = len(fitted.search.strays) if fitted.search and fitted.has_strays else 0
        return cls._of(clustering, names, coordinates, sampling, n_strays).plot(ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labels: ColumnLike,
        *,
        coordinates: TableLike = None,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw any labelling with up to 1,000 clusters.

        Parameters
        ----------
        X, labels, sample_weight, noise
            As in `evaluate`.
        coordinates : array or data frame of shape (n_samples, 2), optional
            Where to draw each row, such as a UMAP layout. No circles are drawn then.
        metric : str or callable, default="euclidean"
            With "cosine", rows are scaled to length 1. Other rows of numbers are drawn as they
            are. "precomputed" needs `coordinates`.
        metric_params : dict, optional
        sample_size : int or None, default=10_000
            About the most rows to draw, taken from every cluster. Centroids and circles come from
            all rows.
        random_state : int, RandomState or None, default=0
            Fixes the sample.
        ax : Axes, optional
            By default those of a new figure.
        """
        data = Dataset.of(X, sample_weight, metric, metric_params)
        check_same_order(X, coordinates, "coordinates")
        clustering, sampling = (
            Clustering.of(data, labels, noise),
            Sampling.of(sample_size, random_state),
        )
        return cls._of(clustering, column_names(X), coordinates, sampling).plot(ax)

    @classmethod
    def _of(
        cls,
        clustering: Clustering,
        names: Sequence[str] | None,
        coordinates: TableLike,
        sampling: Sampling | None,
        n_strays: int = 0,
    ) -> Self:
        check_drawable(clustering)
        if coordinates is not None:
            data, names = at_coordinates(clustering.data, coordinates)
        elif clustering.rows.metric.is_precomputed:
            raise ValueError(
                "ClusterDisplay needs features, not precomputed distances. Pass coordinates, two "
                "columns such as those of sklearn.manifold.TSNE or MDS; or use SilhouetteDisplay."
            )
        else:
            data, names = as_features(clustering.data, names, n_axes=2)
        clustering = replace(clustering, data=data)
        plane = choose_plane(clustering, names, n_axes=2)
        return cls(
            **map_clusters(clustering, plane, sampling)._asdict(),
            clusters=clustering.labeling.names,
            axis_names=plane.axis_names,
            show_circles=coordinates is None,
            n_strays=n_strays,
        )

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k, names = len(self.clusters), short_names(self.clusters)
        is_short = max(map(len, names)) <= _MAX_TAG_LENGTH
        if k > MAX_NAMED_CLUSTERS:
            ax = axes_or_new(ax, 10, 8.5)
        else:
            legend_width = 0 if is_short else 2.2 * (1 + (k > 22))
            ax = axes_or_new(ax, 6.4 + legend_width, 4.8 if k <= 12 else 5.6)
        colours = np.append(cluster_colours(self.clusters), NOISE_GREY)
        is_shown = self._are_in_view()
        points, codes = self.points[is_shown], self.codes[is_shown]
        if points.shape[1] == 1:
            self._draw_lanes(ax, points[:, 0], codes, colours, names)
        else:
            self._draw_plane(ax, points, codes, colours)
            self._name_clusters(ax, colours, names, is_short)

        title = f"{k:,} cluster{'s' * (k > 1)}"
        if self.n_rows and self.n_rows > len(self.points):
            title += f", {len(self.points):,} of {self.n_rows:,} rows shown"
        if n_out := self.n_strays + int((~is_shown).sum()):
            title += f", {n_out:,} outlying row{'s' * (n_out > 1)} left out"
        ax.set_title(title, wrap=True)
        for set_label, name in zip((ax.set_xlabel, ax.set_ylabel), self.axis_names):
            set_label(one_line(name, 50), **LITERAL)
        drop_frame(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _are_in_view(self) -> NDArray:
        clustered = self.points[self.codes >= 0]
        low, high = clustered.min(axis=0), clustered.max(axis=0)
        margin = _FAR_NOISE * np.where(high > low, high - low, np.inf)
        return ((low - margin <= self.points) & (self.points <= high + margin)).all(axis=1)

    def _draw_points(
        self, ax: Axes, x: NDArray, y: NDArray, codes: NDArray, colours: NDArray
    ) -> None:
        from matplotlib.colors import to_rgba_array

        # Shuffled, so that no cluster hides another. Noise lies below, and tiny clusters above.
        counts = np.bincount(codes + 1)[codes + 1]
        layers = np.where(codes < 0, 0, 1 + (counts < min(20, np.median(counts) / 4)))
        order = np.lexsort((np.random.default_rng(0).random(len(x)), layers))
        size = np.clip(1200 / len(x) ** 0.7, 2 if len(colours) <= MAX_NAMED_CLUSTERS else 8, 30)
        self.scatter_ = ax.scatter(
            x[order],
            y[order],
            s=np.where(layers[order] == 2, max(size, 16), size),
            c=to_rgba_array(colours, alpha=0.8)[codes[order]],
            linewidths=0,
            rasterized=len(x) > 2_000,
        )

    def _draw_plane(self, ax: Axes, points: NDArray, codes: NDArray, colours: NDArray) -> None:
        from matplotlib.patches import Circle

        self._draw_points(ax, points[:, 0], points[:, 1], codes, colours)
        narrow, wide = sorted(np.ptp(points, axis=0))
        is_to_scale = wide <= _MAX_TRUE_ASPECT * narrow
        # Where one axis is stretched, circles must not set the limits: they would flatten the rows.
        add = ax.add_patch if is_to_scale else ax.add_artist
        has_circles = self.show_circles and len(self.radii) <= _MAX_CIRCLES
        for centroid, radius in zip(self.centroids, self.radii) if has_circles else ():
            add(Circle(centroid, radius, fill=False, edgecolor=INK, linewidth=0.8))
        if is_to_scale:
            ax.set_aspect("equal", adjustable="datalim")

    def _draw_lanes(
        self, ax: Axes, x: NDArray, codes: NDArray, colours: NDArray, names: list[str]
    ) -> None:
        """With one column, each cluster gets a lane, and its circle becomes a bar."""
        k = len(names)
        lanes = codes % (k + 1) + np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))
        self._draw_points(ax, x, lanes, codes, colours)
        ax.errorbar(self.centroids[:, 0], range(k), xerr=self.radii, fmt="o", color=INK, capsize=4)
        names = names + ["noise"] * bool((self.codes < 0).any())
        name_ticks(ax.yaxis, range(len(names)), names)
        ax.set(ylabel="cluster", ylim=(len(names) - 0.5, -0.5))

    def _name_clusters(self, ax: Axes, colours: NDArray, names: list[str], is_short: bool) -> None:
        """Tag each centroid, so that no one has to tell clusters apart by colour alone."""
        from matplotlib.lines import Line2D

        entries = [("noise", NOISE_GREY)] if (self.codes < 0).any() else []
        groups = [self.points[self.codes == code] for code in range(len(names))]
        # In a layout such as UMAP's, a few far rows pull the centroid off its cluster.
        places = (
            self.centroids
            if self.show_circles
            else np.array([np.median(each, axis=0) for each in groups])
        )
        if len(names) > MAX_NAMED_CLUSTERS:
            tag_many_clusters(ax, groups, names)
        else:
            tags = names if is_short else [str(number + 1) for number in range(len(names))]
            tag_clusters(ax, places, tags, colours)
            if not is_short:
                entries[:0] = [(f"{t}: {name}", c) for t, name, c in zip(tags, names, colours)]
        if entries:
            handles = [Line2D([], [], marker="o", linestyle="", color=c) for _, c in entries]
            add_side_legend(ax, handles, [name for name, _ in entries])
