"""How rows move between clusters as k grows."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.labels import check_labelings
from .._data.matrix import column_names
from .._data.metrics import check_metric
from .._data.rows import Rows
from .._data.types import (
    ColumnLike,
    Estimator,
    TableLike,
)
from .._data.weights import check_weights
from .._estimators.record import SearchRecord, find_record
from .._estimators.trace import trace
from .._indices.evaluate import list_labelings
from .._indices.measure import check_inputs_suit
from .._partition.batch import Batch
from .._partition.overlaps import overlaps
from .._partition.partition import Partition
from .._report.clustering import Clustering
from .._report.wording import one_line
from .canvas import LITERAL, axes_or_new, check_drawable, drop_frame
from .palette import COLOURS, INK, NOISE_GREY, cluster_colours
from .plane import as_features, choose_plane

_MAX_LABELINGS = 100
_WIDEST_LINE = 30  # points, for a line that carries every row


class ClustergramDisplay:
    """How rows move between clusters as k grows: Schonlau's clustergram.

    Make it with `from_estimator` or `from_labels`. Each cluster is a dot at its mean along the
    first principal component, and each line is as wide as the share of rows that it carries.
    A real cluster runs on as one line; arbitrary cuts trade rows at every step. Clusters take
    the colour of the winner's cluster that holds most of their rows. Noise is left out.

    Parameters
    ----------
    means : list of ndarray
        Per labelling, by rising k: each cluster's place on the vertical axis.
    sizes : list of ndarray
        Per labelling, each cluster's size.
    flows : list of sparse arrays
        Entry (i, j) is the number of rows in cluster i of one labelling and j of the next.
    colours : list of ndarray
        Per labelling, each cluster's colour.
    axis_name : str
    best_k : int, optional
        The winner's number of clusters.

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

    def __init__(
        self,
        *,
        means: Sequence[NDArray],
        sizes: Sequence[NDArray],
        flows: Sequence[Any],
        colours: Sequence[NDArray],
        axis_name: str,
        best_k: int | None = None,
    ) -> None:
        self.means = means
        self.sizes = sizes
        self.flows = flows
        self.colours = colours
        self.axis_name = axis_name
        self.best_k = best_k

    @classmethod
    def from_estimator(
        cls, estimator: Estimator, X: TableLike, *, sample_weight: ColumnLike = None, ax: Any = None
    ) -> Self:
        """Draw a fitted search: for each k, the best candidate of the winning algorithm.

        Parameters
        ----------
        estimator : fitted search, or Pipeline that ends in one
        X : array, data frame, sparse matrix or Dask collection
            The rows that it was fitted on, in the same order.
        sample_weight, ax
            As in `from_labels`.
        """
        search, fitted = find_record(estimator), trace(estimator, X)
        if not fitted.is_searched:
            raise ValueError(
                "The candidates' labels belong to the rows that the search was fitted on, and X "
                "holds others. Pass the same rows in the same order."
            )
        labelings = [search.candidate_labels[position] for position in _one_per_k(search)]
        names = fitted.names_at(fitted.scored_stage)
        rows = Rows.of(fitted.scored, fitted.metric)
        return cls._draw(rows, labelings, sample_weight, fitted.noise, names, search.best_k, ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labelings: Iterable[Any],
        *,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        metric: str = "euclidean",
        best_k: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw up to 100 labellings of the same rows, each with another number of clusters.

        Parameters
        ----------
        X, labelings, sample_weight, noise
            As in `evaluate_many`.
        metric : str, default="euclidean"
            With "cosine", rows are scaled to length 1. With "precomputed", a row's distances
            serve as its features.
        best_k : int, optional
            The labelling to mark, and to take the colours from.
        ax : Axes, optional
            By default those of a new figure.
        """
        rows, columns = Rows.of(X, check_metric(metric)), list_labelings(labelings)
        check_inputs_suit([], rows, sampling=None)
        return cls._draw(rows, columns, sample_weight, noise, column_names(X), best_k, ax)

    @classmethod
    def _draw(
        cls,
        rows: Rows,
        columns: list[Any],
        sample_weight: ColumnLike,
        noise: str,
        names: list[str] | None,
        best_k: int | None,
        ax: Any,
    ) -> Self:
        if len(columns) > _MAX_LABELINGS:
            raise ValueError(
                f"A clustergram holds at most {_MAX_LABELINGS} labellings, not {len(columns):,}. "
                "Give some of them to from_labels."
            )
        rows = as_features(rows)
        weights = check_weights(sample_weight, rows.matrix)
        labelings = check_labelings(columns, rows.matrix, weights, noise)
        labelings.sort(key=lambda labeling: labeling.n_clusters)
        counts = [labeling.n_clusters for labeling in labelings]
        if 0 in counts or len(set(counts)) < len(counts) or best_k not in (None, *counts):
            raise ValueError(
                "Each labelling must have another number of clusters, at least 1, and best_k "
                f"must be one of them. They have {counts}."
            )
        check_drawable(Clustering(Dataset(rows, weights), labelings[-1], noise))

        best = counts.index(best_k) if best_k else 0
        plane = choose_plane(
            Clustering(Dataset(rows, weights), labelings[best], noise), names, n_axes=1
        )
        batch, steps = Batch(Dataset(rows, weights), labelings), range(len(labelings))
        tables = overlaps(batch, [*((step, best) for step in steps), *pairwise(steps)])
        palette = cluster_colours(labelings[best].names) if best_k else [COLOURS[0]] * counts[0]
        return cls(
            means=[plane.place(Partition(batch, step).centroids)[:, 0] for step in steps],
            sizes=[labeling.sizes for labeling in labelings],
            flows=tables[len(steps) :],
            colours=[_inherit(palette, table) for table in tables[: len(steps)]],
            axis_name=plane.axis_names[0],
            best_k=best_k,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k = [len(means) for means in self.means]
        ax = axes_or_new(ax, np.clip(0.35 * len(k), 6.4, 11), 4.8)
        total = max(sizes.sum() for sizes in self.sizes)
        for step in range(len(self.flows)):
            self._draw_flows(ax, step, total)
        for step, (means, sizes, colours) in enumerate(zip(self.means, self.sizes, self.colours)):
            areas = np.square(3.5 + _WIDEST_LINE * sizes / total)
            edges = {"edgecolors": "white", "linewidths": 0.6}
            ax.scatter([step] * k[step], means, areas, colours, zorder=3, **edges)
        title = "Clustergram"
        if self.best_k is not None:
            ax.axvline(k.index(self.best_k), color=INK, linewidth=0.8, linestyle=":")
            title += f", coloured by the winner: k = {self.best_k}"

        shown = slice(None, None, len(k) // 31 + 1)
        ax.set_xticks(range(len(k))[shown], k[shown])
        ax.set(title=title, xlabel="number of clusters, k", xlim=(-0.6, len(k) - 0.6))
        ax.set_ylabel(f"mean of {one_line(self.axis_name, 50)}", **LITERAL)
        ax.margins(y=0.08)
        drop_frame(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_flows(self, ax: Any, step: int, total: float) -> None:
        from matplotlib.collections import LineCollection

        flows = self.flows[step].tocoo()
        ends = np.stack([self.means[step][flows.row], self.means[step + 1][flows.col]], axis=1)
        segments = np.stack(np.broadcast_arrays([step, step + 1], ends), axis=2)
        # Lines take the colour of their end that is nearer to the winner.
        is_before = self.best_k is not None and len(self.means[step]) < self.best_k
        colours = self.colours[step + 1][flows.col] if is_before else self.colours[step][flows.row]
        widths = np.maximum(_WIDEST_LINE * flows.data / total, 0.2)
        ax.add_collection(LineCollection([*segments], linewidths=widths, colors=colours, alpha=0.6))


def _inherit(palette: Any, overlap: Any) -> NDArray:
    """Per cluster, the colour of the winner's cluster that holds most of it; grey if none does."""
    return np.where(overlap.sum(axis=1) > 0, np.take(palette, overlap.argmax(axis=1)), NOISE_GREY)


def _one_per_k(search: SearchRecord) -> list[int]:
    """For each number of clusters, the best-ranked candidate of the winning algorithm."""
    results, chosen = search.results, dict[int, int]()
    algorithm = results["algorithm"][search.best_index]
    for position in np.argsort(results["rank"], kind="stable").tolist():
        if results["n_clusters"][position] and results["algorithm"][position] == algorithm:
            chosen.setdefault(results["n_clusters"][position], position)
    return list(chosen.values())
