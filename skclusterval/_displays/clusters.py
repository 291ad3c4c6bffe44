"""A scatter plot of the rows, coloured by cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.colors import to_rgba_array
lazy from matplotlib.patches import Circle
lazy from matplotlib.patheffects import withStroke

from .._data.dataset import Dataset
from .._data.order import check_same_order
from .._data.rows import Rows
from .._data.types import (
    ColumnLike,
    Estimator,
    MetricLike,
    MetricParams,
    RandomStateLike,
    TableLike,
)
from .._estimators.trace import trace
from .._geometry.euclidean import Points
from .._indices.measure import Sampling
from .._report.clustering import SAMPLE_SIZE, Clustering
from .._report.wording import Names, one_line
from . import canvas
from .canvas import INK, LITERAL, MAX_NAMED_CLUSTERS, NOISE_GREY, Axes
from .plane import as_features, at_coordinates, choose_plane

_MAX_TAG_LENGTH = 3  # longer names go in the legend, and a number stands on the centroid
_MAX_TRUE_ASPECT = 6
_MAX_CIRCLES = 20  # more would be a tangle
_FAR_NOISE = 3  # times the clusters' extent. Noise beyond that would squash them into a corner
_CENTRED = {"ha": "center", "va": "center", "clip_on": True, **LITERAL}
_SMALL_TAG_POINTS, _SMALL_TAG_LETTERS = 7, 14


@dataclass(kw_only=True, eq=False, repr=False)
class ClusterDisplay:
    """A scatter plot of the rows by cluster, with centroids, circles of scatter and grey noise.

    Make it with `from_estimator` or `from_labels`. Unless you pass `coordinates`, data with more
    than two columns is projected on its first two principal components, and a mixed table on its
    principal coordinates. A circle's radius is the mean distance to the centroid in the plot. In a
    projection this is less than the report's scatter. With over 20 clusters there are no circles.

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
    names : dict, optional
        Maps cluster labels to names.
    is_globe : bool, default=False
        Whether the points are longitudes and latitudes.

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

    points: NDArray
    codes: NDArray
    centroids: NDArray
    radii: NDArray
    clusters: NDArray
    axis_names: Sequence[str]
    n_rows: int | None = None
    show_circles: bool = True
    n_strays: int = 0
    names: Names = None
    is_globe: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        names: Names = None,
        coordinates: TableLike = None,
        sample_weight: ColumnLike = None,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw a fitted search, clusterer or Pipeline, in the same space as its report.

        Parameters
        ----------
        estimator, X
            As in `ClusterReport.from_estimator`.
        coordinates, sample_weight, sample_size, random_state, names, ax
            As in `from_labels`.
        """
        fitted = trace(estimator, X)
        clustering = Clustering.from_trace(fitted, sample_weight)
        check_same_order(X, coordinates, "coordinates")
        canvas.check_drawable(clustering)
        display = cls._of(clustering, coordinates, Sampling.of(sample_size, random_state))
        n_strays = len(fitted.search.strays) if fitted.search and fitted.has_strays else 0
        return replace(display, n_strays=n_strays, names=names).plot(ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labels: ColumnLike,
        *,
        names: Names = None,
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
            With "cosine", rows are scaled to length 1, and "haversine" gives a map in degrees.
            Other rows of numbers are drawn as they are. "precomputed" needs `coordinates`.
        metric_params : dict, optional
        sample_size : int or None, default=10_000
            The approximate maximum number of rows to draw, sampled from every cluster. Centroids
            and circles are computed from all rows.
        random_state : int, RandomState or None, default=0
            Controls which rows are sampled.
        names : dict, optional
            Maps cluster labels to names, such as a report's ``names``.
        ax : Axes, optional
            The Axes to draw on. By default a new figure is created.
        """
        data = Dataset.of(X, sample_weight, metric, metric_params)
        check_same_order(X, coordinates, "coordinates")
        clustering = Clustering.of(data, labels, noise)
        canvas.check_drawable(clustering)
        display = cls._of(clustering, coordinates, Sampling.of(sample_size, random_state))
        return replace(display, names=names).plot(ax)

    @classmethod
    def _of(
        cls, clustering: Clustering, coordinates: TableLike = None, sampling: Sampling | None = None
    ) -> Self:
        """Sample the points from each cluster and the noise. Centroids and radii use all rows."""
        labeling, metric = clustering.labeling, clustering.rows.metric
        if coordinates is not None:
            data, columns = at_coordinates(clustering.data, coordinates)
        elif metric.is_precomputed:
            raise ValueError(
                "ClusterDisplay needs features, not precomputed distances. Pass coordinates, two "
                "columns such as those of sklearn.manifold.TSNE or MDS; or use SilhouetteDisplay."
            )
        else:
            data, columns = as_features(clustering.data, clustering.column_names, n_axes=2)
        place, axis_names = choose_plane(replace(clustering, data=data), columns, n_axes=2)
        like = np.empty((0, len(axis_names)))
        places = Rows.of(data.rows.map_rows(lambda block: place(Points(block)), like=like))
        flat = replace(clustering, data=Dataset(places, data.weights))
        sampling = sampling or Sampling(len(places), seed=0)
        sample = flat.sample_with_noise(sampling.size, sampling.seed)
        codes, is_globe = sample.labeling.codes, coordinates is None and metric.name == "haversine"
        return cls(
            points=sample.rows.matrix,
            codes=np.where(codes < labeling.n_clusters, codes, -1),
            centroids=flat.partition.centroids.rounded() * places.unit,
            radii=flat.partition.scatter() * places.unit,
            clusters=labeling.names,
            axis_names=axis_names,
            n_rows=len(places) if len(codes) >= sampling.size else None,
            show_circles=coordinates is None and not is_globe,
            is_globe=is_globe,
        )

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k, names = len(self.clusters), canvas.cluster_names(self.clusters, self.names, 48)
        longest = max(map(len, names))
        is_short = longest <= _MAX_TAG_LENGTH
        if k > MAX_NAMED_CLUSTERS:
            ax = canvas.axes_or_new(ax, 10, 8.5)
        else:
            legend_width = 0 if is_short else (0.7 + 0.065 * longest) * (1 + (k > 22))
            ax = canvas.axes_or_new(ax, 6.4 + legend_width, 4.8 if k <= 12 else 5.6)
        colours = np.append(canvas.cluster_colours(self.clusters), NOISE_GREY)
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
        canvas.drop_frame(ax)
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
        self._draw_points(ax, points[:, 0], points[:, 1], codes, colours)
        narrow, wide = sorted(np.ptp(points, axis=0))
        is_to_scale = wide <= _MAX_TRUE_ASPECT * narrow
        # Where one axis is stretched, circles must not set the limits: they would flatten the rows.
        add = ax.add_patch if is_to_scale else ax.add_artist
        has_circles = self.show_circles and len(self.radii) <= _MAX_CIRCLES
        for centroid, radius in zip(self.centroids, self.radii) if has_circles else ():
            add(Circle(centroid, radius, fill=False, edgecolor=INK, linewidth=0.8))
        if is_to_scale:
            # Towards the poles, a degree of longitude is shorter.
            latitude = np.radians(np.median(points[:, 1]).clip(-75, 75)) if self.is_globe else 0
            ax.set_aspect(1 / np.cos(latitude), adjustable="datalim")

    def _draw_lanes(
        self, ax: Axes, x: NDArray, codes: NDArray, colours: NDArray, names: list[str]
    ) -> None:
        """With one column, each cluster gets a lane, and its circle becomes a bar."""
        k = len(names)
        lanes = codes % (k + 1) + np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))
        self._draw_points(ax, x, lanes, codes, colours)
        ax.errorbar(self.centroids[:, 0], range(k), xerr=self.radii, fmt="o", color=INK, capsize=4)
        names = names + ["noise"] * bool((self.codes < 0).any())
        canvas.name_ticks(ax.yaxis, range(len(names)), names)
        ax.set(ylabel="cluster", ylim=(len(names) - 0.5, -0.5))

    def _name_clusters(self, ax: Axes, colours: NDArray, names: list[str], is_short: bool) -> None:
        """Tag each centroid, so that no one has to tell clusters apart by colour alone."""
        entries = [("noise", NOISE_GREY)] if (self.codes < 0).any() else []
        groups = [self.points[self.codes == code] for code in range(len(names))]
        # In a layout such as UMAP's, a few far rows pull the centroid off its cluster.
        places = (
            self.centroids
            if self.show_circles
            else np.array([np.median(each, axis=0) for each in groups])
        )
        if len(names) > MAX_NAMED_CLUSTERS:
            _tag_many_clusters(ax, groups, names)
        else:
            tags = names if is_short else canvas.short_names(self.clusters)
            if max(map(len, tags)) > _MAX_TAG_LENGTH:
                tags = [str(number + 1) for number in range(len(names))]
            _tag_clusters(ax, places, tags, colours)
            if not is_short:
                entries[:0] = [(f"{t}: {name}", c) for t, name, c in zip(tags, names, colours)]
        if entries:
            canvas.add_colour_legend(ax, entries)


def _tag_clusters(ax: Axes, places: NDArray, tags: Sequence[str], colours: NDArray) -> None:
    """Each tag in a disc of its cluster's colour."""
    size = "small" if len(tags) <= 12 else "x-small"
    for place, tag, colour in zip(places, tags, colours):
        disc = {"boxstyle": "circle,pad=0.2", "fc": colour, "ec": "white"}
        ax.text(*place, tag, size=size, color=canvas.ink_on(colour), bbox=disc, **_CENTRED)


def _tag_many_clusters(ax: Axes, groups: Sequence[NDArray], names: Sequence[str]) -> None:
    """Bare names, largest group of points first. One that would cover another is left out."""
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
    for at in np.argsort([-len(each) for each in groups], kind="stable").tolist():
        if (abs(pixels[placed] - pixels[at]) >= halves[placed] + halves[at]).any(axis=1).all():
            placed.append(at)
            ax.text(*places[at], tags[at], **style)


def _place_tag(pixels: NDArray, letter_height: float) -> NDArray:
    """Put a tag at the median of the points, or just above them if it would hide them."""
    middle = np.median(pixels, axis=0)
    low, high = np.quantile(pixels[:, 1], [0.1, 0.9])
    if high - low < 2 * letter_height:
        middle[1] = high + 0.9 * letter_height
    return middle
