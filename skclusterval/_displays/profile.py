"""The profile as a heat map."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._data.options import check_count
from .._data.types import ColumnLike, Estimator, RandomStateLike, TableLike
from .._indices.measure import Sampling
from .._report.clustering import SAMPLE_SIZE
from .._report.profile import SHARE, Profile, profile_of_estimator, profile_of_labels
from .._report.sources import Outcomes
from .._report.summaries import ProfileColumn
from .._report.wording import percent
from .canvas import (
    LITERAL,
    Axes,
    axes_or_new,
    check_cluster_count,
    name_columns,
    short_names,
)
from .palette import INK, NOISE_GREY, cluster_colours

_MAX_COLUMNS = 25
_MAX_ANNOTATED_CLUSTERS = 16
_DARKEST = 2  # standard deviations


class ProfileDisplay:
    """A heat map of the clusters' medians and shares, in original units, beside the whole table's.

    Make it with `from_estimator` or `from_labels`, or from a report. A cell is red where a cluster
    lies above the whole table, and blue where it lies below. Outcomes stand under a rule.

    Parameters
    ----------
    profile : dict of columns
        A report's ``profile``.
    max_columns : int, default=25
        Of more columns, the outcomes are shown and those in which the clusters differ most.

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

    def __init__(self, *, profile: Profile, max_columns: int = _MAX_COLUMNS) -> None:
        self.profile = profile
        self.max_columns = max_columns

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: TableLike,
        *,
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
        max_columns, ax
            As in `from_labels`.
        """
        sampling = Sampling.of(sample_size, random_state)
        profile = profile_of_estimator(estimator, X, features, outcomes, sample_weight, sampling)
        return cls(profile=profile, max_columns=max_columns).plot(ax)

    @classmethod
    def from_labels(
        cls,
        X: TableLike,
        labels: ColumnLike,
        *,
        outcomes: Outcomes = None,
        sample_weight: ColumnLike = None,
        noise: str = "penalize",
        max_columns: int = _MAX_COLUMNS,
        sample_size: int | None = SAMPLE_SIZE,
        random_state: RandomStateLike = 0,
        ax: Axes = None,
    ) -> Self:
        """Draw any labelling with up to 1,000 clusters.

        Parameters
        ----------
        X : array, data frame, sparse matrix, documents or Dask collection
            No distance is measured, so it may hold text, dates and missing cells.
        labels, outcomes, sample_weight, noise, sample_size, random_state
            As in `cluster_report`.
        max_columns : int, default=25
            The most columns to show, apart from outcomes.
        ax : Axes, optional
            By default those of a new figure.
        """
        sampling = Sampling.of(sample_size, random_state)
        profile = profile_of_labels(X, labels, outcomes, sample_weight, noise, sampling)
        return cls(profile=profile, max_columns=max_columns).plot(ax)

    def plot(self, ax: Axes = None) -> Self:
        """Draw on the given Axes, or on a new figure."""
        k, columns = self.profile.n_clusters, self._choose_columns()
        check_cluster_count(k)
        clusters = short_names(self.profile["cluster"])
        names = short_names([SHARE, *(column.name for column in columns)], 36)
        texts = [[*map(percent, self.profile[SHARE])], *(column.texts() for column in columns)]
        is_annotated = k <= _MAX_ANNOTATED_CLUSTERS
        longest = max(len(text) for line in texts for text in line)
        width = len(clusters) * (0.08 * longest + 0.2) if is_annotated else min(0.22 * k, 10)
        ax = axes_or_new(
            ax, max(width, 3) + 0.08 * max(map(len, names)) + 1.6, max(0.3 * len(names) + 1.4, 3.2)
        )

        shades = np.array([np.full(len(clusters), np.nan), *(c.deviations for c in columns)])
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
        if is_annotated:
            self._annotate(ax, texts, shades)
        else:
            self._draw_shares_as_bars(ax)

        ax.axvline(len(clusters) - 1.5, color=INK, linewidth=0.8)
        n_features = sum(not column.is_outcome for column in columns)
        for edge in {0, n_features} - {len(columns)}:
            ax.axhline(edge + 0.5, color=INK, linewidth=0.8)
        name_columns(ax, clusters)
        ax.set_yticks(range(len(names)), names, fontsize="small", **LITERAL)
        n_all = len(self.profile.details)
        shown = f", {len(columns)} of {n_all:,} columns" if len(columns) < n_all else ""
        ax.set(title=f"Medians and shares{shown}", xlabel="cluster")
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _choose_columns(self) -> list[ProfileColumn]:
        check_count("max_columns", self.max_columns, minimum=1)
        details, k = self.profile.details, self.profile.n_clusters
        if not details:
            raise ValueError(
                "There are no columns to draw, as X holds distances or series. Pass a table that "
                "describes the rows, as features."
            )
        features = [column for column in details if not column.is_outcome]
        # Weighted by size, so that one tiny cluster does not choose all the columns.
        weights = np.sqrt(self.profile[SHARE][:k])
        strengths = [
            (weights * np.minimum(np.nan_to_num(abs(c.deviations[:k])), _DARKEST)).sum()
            for c in features
        ]
        kept = np.sort(np.argsort(np.negative(strengths), kind="stable")[: self.max_columns])
        return [*(features[at] for at in kept), *details[len(features) :]]

    def _annotate(self, ax: Axes, texts: list[list[str]], shades: NDArray) -> None:
        for (row, column), shade in np.ndenumerate(shades):
            colour = "white" if abs(shade) > 0.6 * _DARKEST else INK
            ax.text(
                column,
                row,
                texts[row][column],
                color=colour,
                size="small",
                ha="center",
                va="center",
            )

    def _draw_shares_as_bars(self, ax: Axes) -> None:
        shares, k = self.profile[SHARE][:-1], self.profile.n_clusters
        colours = [*cluster_colours(self.profile["cluster"][:k]), NOISE_GREY]
        ax.set_autoscale_on(False)
        ax.bar(range(len(shares)), -0.9 * shares / shares.max(), bottom=0.5, color=colours)
