"""Each score of a search against k."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._criteria.curves import curve_points
from .._data.options import check_choice
from .._data.types import Estimator
from .._estimators.record import find_record
from .._report.layout import direction
from .._report.wording import one_line
from .canvas import LITERAL, add_legend, drop_frame, pyplot, short_names
from .palette import COLOURS, INK

_MARKERS = "osDPh*p"
_PANELS_PER_ROW = 2


class SearchDisplay:
    """Each score of a search against k, with the winner ringed. Make it with `from_estimator`.

    There is one panel per score and one line per algorithm, through its best candidate for each
    k. Bars are standard errors. An infinite score is a triangle on the top or bottom edge, and a
    candidate without a score is a cross on the k axis.

    Parameters
    ----------
    results : dict of columns
        A search's ``results_``.
    greater_is_better : dict
        The columns to draw, each with its direction.
    best_index : int
        The winner's row.
    k : ndarray, optional
        Each candidate's number of clusters; by default ``results["k"]``.

    Attributes
    ----------
    axes_ : ndarray of Axes
        One panel per score.
    ax_ : Axes
        The first of them.
    figure_ : Figure

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skclusterval import ClusterCountSearch
    >>> X, _ = make_blobs(300, centers=4, random_state=42)
    >>> display = SearchDisplay.from_estimator(ClusterCountSearch(random_state=0).fit(X))
    >>> display.ax_.get_title()
    'davies_bouldin (lower is better)'
    """

    def __init__(
        self,
        *,
        results: Mapping[str, Any],
        greater_is_better: Mapping[str, bool],
        best_index: int,
        k: NDArray | None = None,
    ) -> None:
        self.results = results
        self.greater_is_better = greater_is_better
        self.best_index = best_index
        self.k = np.asarray(results["k"] if k is None else k)

    @classmethod
    def from_estimator(
        cls, estimator: Estimator, *, scoring: str | Sequence[str] | None = None, ax: Any = None
    ) -> Self:
        """Draw a fitted search's scores.

        Parameters
        ----------
        estimator : fitted search, or Pipeline that ends in one
        scoring : str or list of str, optional
            Which of the search's scores to draw. By default all.
        ax : Axes or array of Axes, optional
            As in `plot`.
        """
        search = find_record(estimator)
        results, directions = search.results, search.greater_is_better
        names = [scoring] if isinstance(scoring, str) else scoring or directions
        for name in names:
            check_choice("scoring", name, directions)
        found = results["n_clusters"]
        return cls(
            results=results,
            greater_is_better={name: directions[name] for name in names},
            best_index=search.best_index,
            k=results["k"] if search.varies_k else np.where(found > 0, found, results["k"]),
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on a new figure, on one Axes per score, or the first score alone on one Axes."""
        self.axes_ = self._new_panels() if ax is None else np.ravel(np.array(ax, dtype=object))
        if len(self.axes_) not in (1, len(self.greater_is_better)):
            raise ValueError(
                f"ax holds {len(self.axes_)} Axes, but there are {len(self.greater_is_better)} "
                "scores. Pass one Axes for each, or choose the scores with scoring."
            )
        legend: dict[str, Any] = {}
        for panel, name in zip(self.axes_, self.greater_is_better):
            legend.update(self._draw_panel(panel, name))
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        add_legend(self.ax_, [*legend.values()], short_names([*legend], 30), loc="best")
        return self

    def _new_panels(self) -> NDArray:
        n_panels = len(self.greater_is_better)
        n_rows, n_columns = ceil(n_panels / _PANELS_PER_ROW), min(n_panels, _PANELS_PER_ROW)
        size = (6.4, 4.2) if n_panels == 1 else (4.8 * n_columns, 3.3 * n_rows)
        figure = pyplot().figure(figsize=size, layout="constrained")
        return np.array([figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)])

    def _draw_panel(self, ax: Any, name: str) -> dict[str, Any]:
        """Draw one score, and return the legend's entries."""
        scores = np.asarray(self.results[name], dtype=np.float64)
        algorithms = np.asarray(self.results["algorithm"])
        scored = dict.fromkeys(algorithms[~np.isnan(scores)].tolist())
        legend = {}
        styles = zip(dict.fromkeys(algorithms.tolist()), cycle(COLOURS), cycle(_MARKERS))
        for algorithm, colour, marker in styles:
            if algorithm in scored:
                own = np.flatnonzero(algorithms == algorithm)
                line = self._draw_algorithm(ax, name, own, colour, marker)
                legend.update({algorithm: line} if len(set(algorithms)) > 1 else {})

        best_k = self.k[self.best_index]
        ring = ax.axvline(best_k, color=INK, linewidth=0.8, linestyle=":", zorder=1)
        if np.isfinite(best_score := scores[self.best_index]):
            (ring,) = ax.plot(best_k, best_score, "o", color=INK, ms=13, mfc="none", mew=1.5)
        legend[f"winner: k = {best_k}"] = ring

        for words, is_marked, edge, marker in (
            ("infinite", scores == np.inf, 1, "^"),
            ("minus infinite", scores == -np.inf, 0, "v"),
            ("no score", np.isnan(scores) & (self.k > 0), 0, "x"),
        ):
            if len(k := self.k[is_marked]):
                on_edge = {"transform": ax.get_xaxis_transform(), "clip_on": False}
                (legend[words],) = ax.plot(k, [edge] * len(k), marker, color=INK, **on_edge)

        self._label(ax, name)
        return legend

    def _draw_algorithm(self, ax: Any, name: str, own: NDArray, colour: str, marker: str) -> Any:
        k, scores = self.k[own], np.asarray(self.results[name], dtype=np.float64)[own]
        best, _ = curve_points(k, scores, self.greater_is_better[name])
        scores = np.where(np.isfinite(scores), scores, np.nan)
        size = 5 if len(best) <= 40 else 2
        (line,) = ax.plot(k[best], scores[best], color=colour, marker=marker, markersize=size)
        if (errors := self.results.get(f"{name}_se")) is not None:
            bars = np.asarray(errors, dtype=np.float64)[own][best]
            bars[~np.isfinite(bars)] = np.nan
            ax.errorbar(k[best], scores[best], bars, fmt="none", color=colour, capsize=3)
        others = np.setdiff1d(np.flatnonzero(~np.isnan(scores)), best)
        ax.scatter(k[others], scores[others], s=12, color=colour, marker=marker, alpha=0.4)
        return line

    def _label(self, ax: Any, name: str) -> None:
        ax.set_title(f"{one_line(name, 30)} ({direction(self.greater_is_better[name])})", **LITERAL)
        ax.set_xlabel("number of clusters, k")
        ax.margins(y=0.1)
        k = np.unique(self.k[self.k > 0])
        if k[-1] > 10 * np.median(k):  # a few huge counts, as from DBSCAN, would crowd the rest
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
        elif k[-1] - k[0] < 12:
            ax.set_xticks(np.arange(k[0], k[-1] + 1))
            ax.set_xlim(k[0] - 0.5, k[-1] + 0.5)
        else:
            ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
        drop_frame(ax)
