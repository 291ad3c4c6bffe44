"""Each score of a search, against what the search varied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import ceil
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from .._criteria.curves import curve_points
from .._data.options import check_choice
from .._data.types import ColumnLike, Estimator
from .._estimators.record import SearchRecord, find_record
from .._report.wording import direction, one_line
from . import canvas
from .canvas import COLOURS, INK, K_AXIS, LITERAL, Artist, Axes

_MARKERS = "osDPh*p"
_MAX_STACKED = 4  # panels; more are set in two columns
_MAX_TOP_ENTRIES = 6  # of a legend inside the Axes
_LEGEND_NAME_WIDTH = 36
_NOISE = "noise share"

_MAX_LINES = 16  # more settings than this share one line, through the best of them

Legend = dict[str, Artist]
Params = Mapping[str, object]


@dataclass(kw_only=True, eq=False, repr=False)
class SearchDisplay:
    """Each score of a search against the parameter that it varied, with the winner ringed.

    Make it with `from_estimator`. There is one panel per score, and one line for each setting of
    the other parameters. Several algorithms are drawn against k, each through its best candidate
    for that k. Bars are standard errors. An infinite score is a triangle on the top or bottom
    edge, and a candidate without a score is a cross on the bottom edge. Smaller panels give the
    number of clusters found and the share of noise.

    Parameters
    ----------
    results : dict of columns
        A search's ``results_``.
    greater_is_better : dict
        Maps each score column to draw to whether higher values are better.
    best_index : int
        The winner's row.
    k : ndarray, optional
        Each candidate's number of clusters; by default ``results["k"]``.
    param_name : str, optional
        As in `from_estimator`.

    Attributes
    ----------
    axes_ : ndarray of Axes
        One panel per score.
    ax_ : Axes
        The first of them.
    noise_ax_ : Axes or None
        Where the share of noise is drawn, if any candidate has noise.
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

    results: Mapping[str, ColumnLike]
    greater_is_better: Mapping[str, bool]
    best_index: int
    k: Any = None
    param_name: str | None = None

    def __post_init__(self) -> None:
        self.k = np.asarray(self.results["k"] if self.k is None else self.k)

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        *,
        scoring: str | Sequence[str] | None = None,
        param_name: str | None = None,
        ax: Axes = None,
    ) -> Self:
        """Draw a fitted search's scores.

        Parameters
        ----------
        estimator : fitted search, or Pipeline that ends in one
        scoring : str or list of str, optional
            Which of the search's scores to draw. By default all.
        param_name : str, optional
            The parameter on the horizontal axis, or "k" for the number of clusters. By default
            it is the one with the most values. Numeric parameters are preferred.
        ax : Axes or array of Axes, optional
            As in `plot`.
        """
        search = find_record(estimator)
        names = [scoring] if isinstance(scoring, str) else scoring or [*search.greater_is_better]
        for name in names:
            check_choice("scoring", name, search.greater_is_better)
        return cls._of(search, names, param_name).plot(ax)

    @classmethod
    def _of(cls, search: SearchRecord, names: Sequence[str], param_name: str | None = None) -> Self:
        results, found = search.results, search.results["n_clusters"]
        return cls(
            results=results,
            greater_is_better={name: search.greater_is_better[name] for name in names},
            best_index=search.best_index,
            k=results["k"] if search.varies_k else np.where(found > 0, found, results["k"]),
            param_name=param_name,
        )

    def plot(self, ax: Axes = None) -> Self:
        """Draw on a new figure, or on one Axes per score. A single Axes gets the first score only.

        If you pass `ax`, the share of noise is a dotted line on a secondary vertical axis.
        """
        results = self.results
        self._curves = _arrange(results["params"], results["algorithm"], self.k, self.param_name)
        names = dict.fromkeys(self._curves.lines)
        self._styles = dict(zip(names, zip(cycle(COLOURS), cycle(_MARKERS))))
        noise = np.asarray(results["noise_fraction"], dtype=np.float64)
        found = np.where(np.isnan(noise), np.nan, results["n_clusters"])
        extras = {"clusters": found} if self._curves.name != K_AXIS and np.nanstd(found) else {}
        extras |= {_NOISE: noise} if (noise > 0).any() else {}

        if ax is None:
            self.axes_, strips = self._new_panels([*extras])
        else:
            self.axes_ = self._check_panels(ax)
            strips = {_NOISE: self.axes_[0].twinx()} if _NOISE in extras else {}
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        self.noise_ax_ = strips.get(_NOISE)

        legend: Legend = {}
        for panel, name in zip(self.axes_, self.greater_is_better):
            legend |= self._draw_panel(panel, name)
        for name, strip in strips.items():
            line = self._draw_strip(strip, name, extras[name], is_overlaid=ax is not None)
            legend |= {} if ax is None else {name: line}
        panels = [*self.axes_, *strips.values()] if ax is None else [*self.axes_]
        for panel in panels:
            self._label_x(panel)
            canvas.drop_frame(panel)
        for panel in panels[: -self._count_columns(len(panels))] if ax is None else ():
            panel.set_xlabel("")
            panel.tick_params(labelbottom=False)
        self._add_legend(legend, panels, is_own_figure=ax is None)
        return self

    def _check_panels(self, ax: Axes) -> NDArray:
        panels = np.ravel(np.array(ax, dtype=object))
        if len(panels) not in (1, len(self.greater_is_better)):
            raise ValueError(
                f"ax holds {len(panels)} Axes, but there are {len(self.greater_is_better)} "
                "scores. Pass one Axes for each, or choose the scores with scoring."
            )
        return panels

    @staticmethod
    def _count_columns(n_panels: int) -> int:
        return 1 + (n_panels > _MAX_STACKED)

    def _new_panels(self, extras: list[str]) -> tuple[NDArray, dict[str, Axes]]:
        n_scores, n_panels = len(self.greater_is_better), len(self.greater_is_better) + len(extras)
        n_columns = self._count_columns(n_panels)
        heights = [3.4 if n_scores == 1 else 2.4] * ceil(n_scores / n_columns)
        heights += [1.2] * (ceil(n_panels / n_columns) - len(heights))
        width = 1.6 + 4.8 * n_columns + 2 * (len(self._styles) > 1)
        figure = canvas.pyplot().figure(figsize=(width, sum(heights) + 0.8), layout="constrained")
        grid = figure.add_gridspec(len(heights), n_columns, height_ratios=heights)
        panels = [figure.add_subplot(grid[0])]
        panels += [figure.add_subplot(grid[i], sharex=panels[0]) for i in range(1, n_panels)]
        return np.array(panels[:n_scores]), dict(zip(extras, panels[n_scores:]))

    def _draw_panel(self, ax: Axes, name: str) -> Legend:
        """Draw one score, and return the legend's entries."""
        scores, x = np.asarray(self.results[name], dtype=np.float64), self._curves.x
        legend: Legend = {}
        for line, (colour, marker) in self._styles.items():
            own = self._rows_of(line)
            if not np.isnan(scores[own]).all():
                drawn = self._draw_scores(ax, name, own, colour, marker)
                legend |= {line: drawn} if len(self._styles) > 1 else {}

        best_x = x[self.best_index]
        ring = ax.axvline(best_x, color=INK, linewidth=0.8, linestyle=":", zorder=1)
        if np.isfinite(best_score := scores[self.best_index]):
            (ring,) = ax.plot(best_x, best_score, "o", color=INK, ms=13, mfc="none", mew=1.5)
        legend[f"winner: k = {self.k[self.best_index]}"] = ring

        for words, is_marked, edge, marker in (
            ("infinite", scores == np.inf, 1, "^"),
            ("minus infinite", scores == -np.inf, 0, "v"),
            ("no score", np.isnan(scores), 0, "x"),
        ):
            if len(places := x[is_marked & ~np.isnan(x)]):
                style = {"transform": ax.get_xaxis_transform(), "clip_on": False, "color": INK}
                (legend[words],) = ax.plot(places, [edge] * len(places), marker, **style)

        ax.set_title(f"{one_line(name, 30)} ({direction(self.greater_is_better[name])})", **LITERAL)
        ax.margins(y=0.1)
        return legend

    def _rows_of(self, line: str) -> NDArray:
        return np.flatnonzero((np.array(self._curves.lines) == line) & ~np.isnan(self._curves.x))

    def _draw_scores(self, ax: Axes, name: str, own: NDArray, colour: str, marker: str) -> Artist:
        x, scores = self._curves.x[own], np.asarray(self.results[name], dtype=np.float64)[own]
        best, _ = curve_points(x, scores, self.greater_is_better[name])
        scores = np.where(np.isfinite(scores), scores, np.nan)
        (line,) = ax.plot(x[best], scores[best], color=colour, marker=marker, **self._weight)
        if (errors := self.results.get(f"{name}_se")) is not None:
            bars = np.asarray(errors, dtype=np.float64)[own][best]
            bars[~np.isfinite(bars)] = np.nan
            ax.errorbar(x[best], scores[best], bars, fmt="none", color=colour, capsize=3)
        others = np.setdiff1d(np.flatnonzero(~np.isnan(scores)), best)
        ax.scatter(x[others], scores[others], s=12, color=colour, marker=marker, alpha=0.4)
        return line

    @property
    def _weight(self) -> dict[str, float]:
        """Lines and markers are finer where the candidates are many."""
        return {"ms": 5, "lw": 1.5} if len(self.k) <= 60 else {"ms": 2.5, "lw": 1}

    def _draw_strip(self, ax: Axes, name: str, values: NDArray, is_overlaid: bool) -> Artist:
        """Draw the cluster count or the noise share of each line's best candidate at each x."""
        for line, (colour, marker) in self._styles.items():
            own = self._rows_of(line)
            own = own[np.lexsort((np.asarray(self.results["rank"])[own], self._curves.x[own]))]
            x, first = np.unique(self._curves.x[own], return_index=True)
            style = {"linestyle": ":"} if is_overlaid else {"marker": marker}
            (drawn,) = ax.plot(x, values[own[first]], color=colour, **style, **self._weight)
        ax.axvline(self._curves.x[self.best_index], color=INK, lw=0.8, linestyle=":", zorder=1)
        ax.set_ylabel(name)
        ax.spines["top"].set_visible(False)
        if name == _NOISE:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        elif np.nanmax(values) > 10 * max(self.k[self.best_index], 3):
            ax.set_yscale("symlog", linthresh=1, linscale=0.3)
            ax.yaxis.set_major_formatter("{x:g}")
            ax.set_ylim(bottom=0)
        else:
            ax.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        return drawn

    def _label_x(self, ax: Axes) -> None:
        ax.set_xlabel(one_line(self._curves.name, 50), **LITERAL)
        x = np.unique(self._curves.x[~np.isnan(self._curves.x)])
        is_whole = not (x % 1).any()
        if self._curves.ticks:
            canvas.name_columns(ax, canvas.short_names(self._curves.ticks))
            ax.set_xlim(-0.5, len(x) - 0.5)
        elif x[0] > 0 and x[-1] > 10 * x[0] and x[-1] > 3 * np.median(x):  # steps that widen
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if x[-1] < 500 * x[0] else (1,)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter(NullFormatter())
        elif is_whole and x[-1] - x[0] < 12:
            ax.set_xticks(np.arange(x[0], x[-1] + 1))
            ax.set_xlim(x[0] - 0.5, x[-1] + 0.5)
        else:
            ax.locator_params(axis="x", integer=is_whole, steps=[1, 2, 5, 10])

    def _add_legend(self, legend: Legend, panels: Sequence[Axes], is_own_figure: bool) -> None:
        entries = [*legend.values()], canvas.short_names(legend, _LEGEND_NAME_WIDTH)
        if is_own_figure and len(self._styles) > 1:
            canvas.add_side_legend(panels[self._count_columns(len(panels)) - 1], *entries)
        elif len(legend) > _MAX_TOP_ENTRIES:
            canvas.add_side_legend(self.ax_, *entries, gap=0.01 if self.noise_ax_ is None else 0.2)
        else:
            clear = canvas.add_top_legend(self.ax_, *entries)
            _make_headroom(self.ax_, clear)
            if self.noise_ax_ is not None and not is_own_figure:
                top = min(self.noise_ax_.get_ylim()[1], 1 + 1e-9)
                self.noise_ax_.set_yticks([t for t in self.noise_ax_.get_yticks() if 0 <= t <= top])
                _make_headroom(self.noise_ax_, clear)


def _make_headroom(ax: Axes, share: float) -> None:
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - share))


class _Curves(NamedTuple):
    """How the candidates are laid out: along which parameter, and on which lines."""

    name: str  # of the horizontal axis
    x: NDArray  # per candidate; NaN if it has no place
    ticks: list[str] | None  # the values at 0, 1, 2..., where they are not numbers
    lines: list[str]  # per candidate, the name of its line


def _arrange(
    params: Sequence[Params], algorithms: Sequence[str], k: NDArray, param_name: str | None
) -> _Curves:
    """Lay out the candidates along `param_name`, with the default that `from_estimator` describes.

    Several algorithms have only k in common, unless they all vary the same parameter.
    """
    texts = {
        name: [_spell(each[name]) if name in each else None for each in params]
        for name in dict.fromkeys(*each for each in params)
    }
    varied = [name for name, values in texts.items() if len(set(values)) > 1]
    shared = [name for name in varied if None not in texts[name]]
    has_rivals = len(set(algorithms)) > 1

    def is_numeric(name: str) -> bool:
        return all(_is_number(each[name]) for each in params if name in each)

    if param_name is not None:
        check_choice("param_name", param_name, ["k", *texts])
    else:
        options = [name for name in shared if is_numeric(name) or not has_rivals]
        param_name = max(options, key=lambda n: (is_numeric(n), len(set(texts[n]))), default="k")
    k_names = [n for n in shared if is_numeric(n) and _counts_clusters(n, params, k)]

    if param_name in k_names or param_name not in texts:
        axis = _Curves(K_AXIS, np.where(k > 0, k, np.nan), None, [])
        # Where k is an outcome, as for DBSCAN, it stands in for all the parameters.
        others = [name for name in varied if name not in k_names] if k_names else []
    else:
        axis = _along(param_name, params, texts[param_name], is_numeric(param_name))
        others = [name for name in varied if name != param_name]

    def line(row: int) -> str:
        settings = {_short(name, texts): texts[name][row] for name in others}
        own = [f"{n}={v}" for n, v in settings.items() if v not in (None, algorithms[row])]
        return ", ".join([algorithms[row]] * has_rivals + own)

    lines = [*map(line, range(len(params)))]
    return axis._replace(lines=lines if len(set(lines)) <= _MAX_LINES else [*algorithms])


def _along(
    name: str, params: Sequence[Params], texts: list[str | None], is_numeric: bool
) -> _Curves:
    if is_numeric:
        return _Curves(name, np.array([each.get(name) for each in params], float), None, [])
    ticks = [text for text in dict.fromkeys(texts) if text is not None]
    place_of = {text: place for place, text in enumerate(ticks)}
    return _Curves(name, np.array([place_of.get(text or "", np.nan) for text in texts]), ticks, [])


def _counts_clusters(name: str, params: Sequence[Params], k: NDArray) -> bool:
    """Whether a parameter is k itself, as for most candidates it then equals their k."""
    is_k = np.array([each[name] for each in params]) == k
    return name != "labeling" and is_k.mean() > 0.5


def _is_number(value: object) -> bool:
    return (
        isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))
    )


def _spell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else one_line(" ".join(str(value).split()))


def _short(name: str, all_names: Mapping[str, object]) -> str:
    """A parameter's name without its step prefix, unless that would be ambiguous."""
    last = name.rpartition("__")[2]
    return name if sum(each.rpartition("__")[2] == last for each in all_names) > 1 else last
