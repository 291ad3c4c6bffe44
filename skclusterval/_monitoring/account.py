"""The result of a drift check, and its account in words."""

from dataclasses import dataclass
from textwrap import fill

import numpy as np
from numpy.typing import NDArray

from .._report.render import Grid, Prose, as_html, as_text, more_of
from .._report.wording import NAME_WIDTH, listing, one_line, percent

_SHOWN_CLUSTERS, _SHOWN_COLUMNS = 30, 15


@dataclass(frozen=True, eq=False, repr=False)
class ClusterDrift:
    """What `cluster_drift` found. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    drifted : bool
        Whether a cluster's share, the share of far rows or a column that the model reads has
        changed, by more than chance and by enough to matter.
    clusters : dict of columns
        Ready for ``pandas.DataFrame``: ``cluster``, ``share_reference``, ``share_new``,
        ``changed``, and ``far_share``, the share of the cluster's new rows that are far. Noise
        comes last, as -1.
    far_share, far_share_reference : float
        The share of the new rows, and of the reference's, that are far from every cluster.
    far_share_rose : bool
    columns : dict
        The columns that moved, most first, each with a few words on how.
    summary : str
        The verdict and its reasons, in a sentence.
    remarks : list of str
    """

    clusters: dict[str, NDArray]
    far_share: float
    far_share_reference: float
    far_share_rose: bool
    columns: dict[str, str]
    remarks: list[str]

    @property
    def drifted(self) -> bool:
        return bool(self.clusters["changed"].any() or self.far_share_rose or self.columns)

    @property
    def summary(self) -> str:
        if not self.drifted:
            return "No drift: nothing has changed by more than chance and by enough to matter."
        names, then, now, changed, _ = self.clusters.values()
        reasons = []
        if changed.any():
            at = np.argmax(changed * abs(now - then))
            shares = f"from {percent(then[at])} to {percent(now[at])} of the rows"
            reasons.append(f"cluster {one_line(names[at], NAME_WIDTH)} went {shares}")
        if self.far_share_rose:
            reasons.append(f"{percent(self.far_share)} of the new rows are far from every cluster")
        if self.columns:
            reasons.append(f"{listing([*self.columns])} moved")
        return f"Drifted: {'; '.join(reasons)}."

    def __repr__(self) -> str:
        return f"{fill(self.summary, 96)}\n\n{as_text(self._sections())}"

    def _repr_html_(self) -> str:
        return as_html([Prose("Drift", [self.summary]), *self._sections()])

    def _sections(self) -> list[Grid | Prose]:
        far = [["then", percent(self.far_share_reference)], ["now", percent(self.far_share)]]
        grids = [self._cluster_grid(), Grid("Rows far from every cluster", "<>", far)]
        moved = [[one_line(name, NAME_WIDTH), how] for name, how in self.columns.items()]
        more = more_of(".columns", column=len(moved) - _SHOWN_COLUMNS)
        columns = Grid("Columns that moved", "<<", moved[:_SHOWN_COLUMNS], footer=more)
        return [*grids, *[columns] * bool(moved), Prose("Remarks", self.remarks, is_list=True)]

    def _cluster_grid(self) -> Grid:
        """Of very many clusters, those that changed most."""
        names, then, now, changed, far = self.clusters.values()
        trends = np.where(changed, np.where(now > then, "grew", "shrank"), "")
        rows = [
            [
                one_line(names[at], NAME_WIDTH),
                *map(percent, (then[at], now[at], far[at])),
                trends[at],
            ]
            for at in np.sort(np.lexsort((-abs(now - then), ~changed))[:_SHOWN_CLUSTERS])
        ]
        more = more_of(".clusters", cluster=len(names) - len(rows))
        return Grid(
            "Shares of the rows", "<>>><", rows, ["cluster", "then", "now", "far now", ""], more
        )
