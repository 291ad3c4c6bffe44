"""The profile as a heat map."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data.labels import check_labelings
from .._data.options import check_count
from .._data.order import check_same_order
from .._data.types import ColumnLike, Estimator, RandomStateLike, TableLike
from .._data.variables import Source
from .._data.weights import check_weights
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .._report.clustering import SAMPLE_SIZE, Clustering, require_clusters
from .._report.profile import SHARE, Profile, ProfileColumn
from .._report.sources import (
    ClusteredTables,
    Outcomes,
    read_features,
    read_outcomes,
    source_of_trace,
)
from .._report.wording import Names, one_line, percent
from . import canvas
from .canvas import INK, LITERAL, Axes

_MAX_COLUMNS = 25
_DARKEST = 2  # standard deviations


@dataclass(kw_only=True, eq=False, repr=False)
class ProfileDisplay:
    """A heat map of the clusters' medians and shares, in original units, beside the whole table's.

    Make it with `from_estimator` or `from_labels`, or from a report. A cell is red where a cluster
    lies above the whole table, and blue where it lies below. Outcomes come last, below a line.
    Columns that carry the same information are shown once. Only the 20 largest clusters are shown.

    Parameters
    ----------
    profile : dict of columns
        A report's ``profile``.
    max_columns : int, default=25
        The maximum number of columns to show, apart from outcomes. The most distinctive are kept.
    names : dict, optional
        Maps cluster labels to names. By default, any names that were given to the report.

    Attributes
    ----------
    image_ : AxesImage
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> display = ProfileDisplay.from_labels([[20], [30], [60], [80]], [0, 0, 1, 1])
    >>> display.profile["x0"]
    array([25., 70., 45.])
    """

    profile: Profile
    max_columns: int = _MAX_COLUMNS
    names: Names = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
        names: Names = None,
        features: TableLike = None,
        outcomes: Outcomes = None,
        sample_weight: ColumnLike = None,
        max_columns: int = _MAX_COLUMNS,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw a fitted search, clusterer or Pipeline, in the columns of X.

        Parameters
        ----------
        estimator, X, features, outcomes, sample_weight, sample_size, random_state
            As in `ClusterReport.from_estimator`.
        max_columns, names, ax
            As in `from_labels`.
        """
        sampling = Sampling.of(sample_size, random_state)
        clustering = Clustering.from_trace(fitted := trace(estimator, X), sample_weight)
        labeling, weights = clustering.labeling, clustering.weights
        source = read_features(features, X) or source_of_trace(fitted, clustering.data)
        tables = ClusteredTables.of(source, labeling, weights, sampling) if source else None
        profile = Profile(labeling, weights, tables, read_outcomes(outcomes, X), sampling)
        return cls(profile=profile, max_columns=max_columns, names=names).plot(ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labels: ColumnLike,
        *,
        names: Names = None,
        outcomes: Outcomes = None,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        max_columns: int = _MAX_COLUMNS,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw any labelling.

        Parameters
        ----------
        X : array, data frame, sparse matrix, documents or Dask collection
            No distance is measured, so it may hold text, dates and missing cells.
        labels, outcomes, sample_weight, noise, sample_size, random_state
            As in `cluster_report`.
        max_columns : int, default=25
            The maximum number of columns to show, apart from outcomes.
        names : dict, optional
            Maps cluster labels to names, such as a report's ``names``.
        ax : Axes, optional
            The Axes to draw on. By default a new figure is created.
        """
        sampling = Sampling.of(sample_size, random_state)
        check_same_order(X, labels, "labels")
        check_same_order(X, sample_weight, "sample_weight")
        source = Source.of(X, "X").checked()
        rows = source.rows_to_sample.matrix
        weights = check_weights(sample_weight, rows)
        (labeling,) = check_labelings([labels], rows, weights, noise)
        require_clusters(labeling)
        tables = ClusteredTables.of(source, labeling, weights, sampling)
        profile = Profile(labeling, weights, tables, read_outcomes(outcomes, X), sampling)
        return cls(profile=profile, max_columns=max_columns, names=names).plot(ax)

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        profile, lines = self.profile, self.profile.shown
        features = self._choose_features()
        columns = [*features, *profile.outcomes]
        given = canvas.cluster_names(
            profile["cluster"], profile.names if self.names is None else self.names
        )
        clusters = [given[at] for at in lines]
        names = canvas.short_names([SHARE, *(column.name for column in columns)], 48)
        texts = [[*map(percent, profile[SHARE][lines])], *(each.texts(lines) for each in columns)]
        # Put the time below the date. On one line it would widen every cell.
        texts = [
            [text.replace(" ", "\n") if ":" in text else text for text in own] for own in texts
        ]
        longest = max(len(part) for own in texts for text in own for part in text.split("\n"))
        width = max(len(lines) * (0.075 * longest + 0.12), 3) + 0.07 * max(map(len, names)) + 1.6
        height = max(0.3 * len(names) + 1.2, 3) + 0.05 * max(map(len, clusters))
        ax = canvas.axes_or_new(ax, width, height)

        shades = np.array([np.full(len(lines), np.nan), *(c.deviations[lines] for c in columns)])
        style = {"cmap": "RdBu_r", "vmin": -_DARKEST, "vmax": _DARKEST, "interpolation": "nearest"}
        self.image_ = ax.imshow(shades, aspect="auto", **style)
        bar = ax.figure.colorbar(
            self.image_,
            ax=ax,
            extend="both",
            ticks=range(-_DARKEST, _DARKEST + 1),
            shrink=min(1, 12 / len(names)),
        )
        bar.set_label("standard deviations from all rows")
        for (row, at), shade in np.ndenumerate(shades):
            colour = "white" if abs(shade) > 0.6 * _DARKEST else INK
            ax.text(at, row, texts[row][at], color=colour, size="small", ha="center", va="center")

        ax.axvline(len(lines) - 1.5, color=INK, linewidth=0.8)
        for edge in {0, len(features)} - {len(columns)}:
            ax.axhline(edge + 0.5, color=INK, linewidth=0.8)
        canvas.name_columns(ax, clusters)
        ax.set_yticks(range(len(names)), names, fontsize="small", **LITERAL)
        title, k = "Medians and shares", profile.n_clusters
        if len(features) < len(profile.features):
            title += f", {len(features)} of {len(profile.features):,} columns"
        n_shown = sum(at < k for at in lines)
        ax.set(
            title=title,
            xlabel=f"the {n_shown} largest of {k:,} clusters" if n_shown < k else "cluster",
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _choose_features(self) -> list[ProfileColumn]:
        """The columns that stand out most, in the user's order and without redundant ones."""
        check_count("max_columns", self.max_columns, minimum=1)
        features, repeats = self.profile.features, self.profile.repeats
        if not (features or self.profile.outcomes):
            raise ValueError(
                "There are no columns to draw, as X holds distances or series. Pass a table that "
                "describes the rows, as features."
            )
        # A word that none of the shown clusters has would be an empty line.
        clusters = self.profile.shown[:-1]
        useful = [
            at
            for at in self.profile.ranking
            if at not in repeats
            and (features[at].variable.kind != "word" or features[at].values[clusters].any())
        ]
        chosen = []
        for at in sorted(useful[: self.max_columns]):
            alike = {features[each].variable.source for each in repeats if repeats[each] == at}
            name = one_line(features[at].name, 36) + f" (+{len(alike)} alike)" * bool(alike)
            chosen.append(features[at]._replace(name=name))
        return chosen
