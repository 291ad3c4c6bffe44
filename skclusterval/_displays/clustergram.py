"""How rows move between clusters as k grows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from matplotlib.collections import LineCollection

from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.matrix import column_names
from .._data.types import ColumnLike, Estimator, MetricLike, MetricParams, TableLike
from .._estimators.record import SearchRecord, find_record
from .._estimators.trace import trace
from .._indices.evaluate import list_labelings
from .._indices.measure import check_inputs_suit
from .._partition.batch import Batch
from .._partition.partition import Partition
from .._report.choice import compares_labelings
from .._report.clustering import Clustering
from .._report.wording import Names, one_line
from . import canvas
from .canvas import COLOURS, INK, K_AXIS, LITERAL, MAX_NAMED_CLUSTERS, NOISE_GREY, Axes
from .plane import as_features, choose_plane

_MAX_LABELINGS = 100
_WIDEST_LINE = 30  # points, for a line that carries every row


@dataclass(kw_only=True, eq=False, repr=False)
class ClustergramDisplay:
    """How rows move between clusters as k grows: Schonlau's clustergram.

    Make it with `from_estimator` or `from_labels`. Each cluster is a dot at its mean along the
    first principal component, and each line is as wide as the share of rows that it carries.
    A real cluster continues as one line, while arbitrary cuts exchange rows at every step. Each
    cluster takes the colour of the winner's cluster that holds most of its rows. Noise is left out.

    Parameters
    ----------
    means : list of ndarray
        Each cluster's position on the vertical axis, per labelling in order of increasing k.
    sizes : list of ndarray
        Per labelling, each cluster's size.
    flows : list of sparse arrays
        Entry (i, j) is the number of rows in cluster i of one labelling and j of the next.
    colours : list of ndarray
        Per labelling, each cluster's colour.
    axis_name : str
        What the vertical axis measures.
    best_k : int, optional
        The winner's number of clusters.
    best_step : int, optional
        The winner's position among the labellings; by default the first with `best_k` clusters.
    names : list of str, optional
        The labellings' names.
    legend : list of (name, colour), optional
        The legend entries of the winner's clusters.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure

    References
    ----------
    Schonlau (2002), "The clustergram: a graph for visualizing hierarchical and nonhierarchical
    cluster analyses", The Stata Journal 2(4), 391-402.

    Examples
    --------
    >>> labelings = [[0, 0, 1, 1], [0, 0, 1, 2]]
    >>> ClustergramDisplay.from_labels([[0], [1], [4], [5]], labelings).flows[0].toarray()
    array([[2., 0., 0.],
           [0., 1., 1.]])
    """

    means: Sequence[NDArray]
    sizes: Sequence[NDArray]
    flows: Sequence[sparse.csr_array]
    colours: Sequence[NDArray]
    axis_name: str
    best_k: int | None = None
    best_step: int | None = None
    names: Sequence[str] | None = None
    legend: Sequence[tuple[str, str]] = ()

    def __post_init__(self) -> None:
        if self.best_step is None and self.best_k is not None:
            self.best_step = [*map(len, self.means)].index(self.best_k)

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        names: Names = None,
        sample_weight: ColumnLike = None,
        ax: Axes = None,
    ) -> Self:
        """Draw a fitted search: for each k, the best candidate of the winning algorithm.

        For the result of `compare_labelings`, every labelling is drawn under its name.

        Parameters
        ----------
        estimator : fitted search, or Pipeline that ends in one
        X : array, data frame, sparse matrix or Dask collection
            The rows that it was fitted on, in the same order.
        sample_weight, names, ax
            As in `from_labels`.
        """
        search, fitted = find_record(estimator), trace(estimator, X)
        if not fitted.is_searched:
            raise ValueError(
                "The candidates' labels belong to the rows that the search was fitted on, and X "
                "holds others. Pass the same rows in the same order."
            )
        data = Dataset.of(fitted.scored, sample_weight, fitted.metric)
        # Strays lie far out, and as clusters of their own they would flatten all the other lines.
        if fitted.has_strays:
            data = data.without(search.strays)
        rows, titles = _choose_candidates(search)
        labelings = [
            search.labels if row == search.best_index else search.candidate_labels[row]
            for row in rows
        ]
        encoded, best = data.encode(labelings, fitted.noise), rows.index(search.best_index)
        columns = fitted.names_at(fitted.scored_stage)
        return cls._of(data, columns, encoded, titles, best, names).plot(ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labelings: TableLike,
        *,
        names: Names = None,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        best_k: int | None = None,
        ax: Axes = None,
    ) -> Self:
        """Draw up to 100 labellings of the same rows, in order of increasing number of clusters.

        Parameters
        ----------
        X, labelings, sample_weight, noise
            As in `evaluate_many`. Labellings in a dict or a data frame keep their names.
        metric : str or callable, default="euclidean"
            With "cosine", rows are scaled to length 1. With "precomputed", a row's distances
            serve as its features.
        metric_params : dict, optional
        best_k : int, optional
            The first labelling with this many clusters is the winner, and sets the colours.
        names : dict, optional
            Maps the winner's cluster labels to names, for a legend. It requires `best_k`.
        ax : Axes, optional
            The Axes to draw on. By default a new figure is created.
        """
        data = Dataset.of(X, sample_weight, metric, metric_params)
        columns = list_labelings(labelings)
        check_inputs_suit([], data.rows, sampling=None)
        if len(columns) > _MAX_LABELINGS:
            raise ValueError(
                f"A clustergram holds at most {_MAX_LABELINGS} labellings, not {len(columns):,}. "
                "Give some of them to from_labels."
            )
        encoded = data.encode(columns, noise)
        counts = [labeling.n_clusters for labeling in encoded]
        if 0 in counts or best_k not in (None, *counts):
            raise ValueError(
                "Each labelling must have at least one cluster, and best_k must be the number of "
                f"clusters of one of them. They have {counts}."
            )
        titles = (
            [*map(str, labelings)] if isinstance(labelings, Mapping) else column_names(labelings)
        )
        best = counts.index(best_k) if best_k else None
        return cls._of(data, column_names(X), encoded, titles, best, names).plot(ax)

    @classmethod
    def _of(
        cls,
        data: Dataset,
        columns: Sequence[str] | None,
        labelings: list[Labeling],
        titles: list[str] | None,
        best: int | None,
        names: Names,
    ) -> Self:
        # Sort by k. Skip labellings that are all noise, since they have nothing to draw.
        counts = [labeling.n_clusters for labeling in labelings]
        order = [at for at in np.argsort(counts, kind="stable").tolist() if counts[at]]
        labelings, titles = [labelings[at] for at in order], titles and [titles[at] for at in order]
        best = None if best is None else order.index(best)
        canvas.check_cluster_count(labelings[-1].n_clusters)
        data, columns = as_features(data.without_left_out(labelings), columns, n_axes=1)
        guide = best or 0
        plane = choose_plane(Clustering(data, labelings[guide], "ignore"), columns, n_axes=1)
        batch, places = Batch(data, labelings), range(len(labelings))
        tables = batch.overlaps([*((place, guide) for place in places), *pairwise(places)])
        palette = canvas.cluster_colours(labelings[guide].names)
        if best is None:
            if names:
                raise ValueError("names needs best_k, to say whose clusters they are.")
            palette[:] = COLOURS[0]
        return cls(
            means=[plane.place(Partition(batch, place).centroids)[:, 0] for place in places],
            sizes=[labeling.sizes for labeling in labelings],
            flows=tables[len(places) :],
            colours=[_inherit(palette, table) for table in tables[: len(places)]],
            axis_name=plane.axis_names[0],
            best_k=None if best is None else labelings[best].n_clusters,
            best_step=best,
            names=titles,
            legend=[*zip(canvas.cluster_names(labelings[guide].names, names), palette)]
            if names
            else (),
        )

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k = [len(means) for means in self.means]
        ax = canvas.axes_or_new(ax, np.clip(0.35 * len(k), 6.4, 11) + 2 * bool(self.legend), 4.8)
        total = max(sizes.sum() for sizes in self.sizes)
        for step in range(len(self.flows)):
            self._draw_flows(ax, step, total)
        for step, (means, sizes, colours) in enumerate(zip(self.means, self.sizes, self.colours)):
            areas = np.square(3.5 + _WIDEST_LINE * sizes / total)
            edges = {"edgecolors": "white", "linewidths": 0.6}
            ax.scatter([step] * k[step], means, areas, colours, zorder=3, **edges)
        title = "Clustergram"
        if self.best_step is not None:
            ax.axvline(self.best_step, color=INK, linewidth=0.8, linestyle=":")
            title += f", coloured by the winner: k = {k[self.best_step]}"

        if self.names is None:
            shown = slice(None, None, len(k) // 31 + 1)
            ax.set_xticks(range(len(k))[shown], k[shown])
        else:
            canvas.name_columns(
                ax, [f"{name} ({n})" for name, n in zip(canvas.short_names(self.names), k)]
            )
        x_name = K_AXIS if self.names is None else "labelling (number of clusters)"
        ax.set(title=title, xlabel=x_name, xlim=(-0.6, len(k) - 0.6))
        y_name = one_line(self.axis_name, 50).replace(" (", "\n(", 1)
        ax.set_ylabel(f"mean of {y_name}", **LITERAL)
        ax.margins(y=0.08)
        if self.legend:
            canvas.add_colour_legend(ax, self.legend[:MAX_NAMED_CLUSTERS])
        canvas.drop_frame(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_flows(self, ax: Axes, step: int, total: float) -> None:
        flows = self.flows[step].tocoo()
        ends = np.stack([self.means[step][flows.row], self.means[step + 1][flows.col]], axis=1)
        segments = np.stack(np.broadcast_arrays([step, step + 1], ends), axis=2)
        # Lines take the colour of their end that is nearer to the winner.
        is_before = step < (self.best_step or 0)
        colours = self.colours[step + 1][flows.col] if is_before else self.colours[step][flows.row]
        widths = np.maximum(_WIDEST_LINE * flows.data / total, 0.2)
        ax.add_collection(LineCollection([*segments], linewidths=widths, colors=colours, alpha=0.6))


def _inherit(palette: NDArray, overlap: sparse.csr_array) -> NDArray:
    """Per cluster, the colour of the winner's cluster that holds most of it; grey if none does."""
    return np.where(overlap.sum(axis=1) > 0, np.take(palette, overlap.argmax(axis=1)), NOISE_GREY)


def _choose_candidates(search: SearchRecord) -> tuple[list[int], list[str] | None]:
    """The rows of `results` to draw, and their names if they are a user's labellings."""
    results = search.results
    are_given = compares_labelings(search)
    algorithm, chosen = results["algorithm"][search.best_index], dict[int, int]()
    for row in np.argsort(results["rank"], kind="stable").tolist():
        if results["n_clusters"][row] and results["algorithm"][row] == algorithm:
            chosen.setdefault(row if are_given else results["n_clusters"][row], row)
    rows = sorted([*chosen.values()][:_MAX_LABELINGS])
    return rows, [str(results["params"][row]["labeling"]) for row in rows] if are_given else None
