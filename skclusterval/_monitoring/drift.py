"""Do the clusters still hold on new rows?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from textwrap import fill

import numpy as np
from numpy.typing import NDArray

from .._data.labels import check_labelings
from .._data.matrix import column_names
from .._data.options import check_count, draw_seed
from .._data.types import ColumnLike, Estimator, RandomStateLike, TableLike
from .._data.variables import is_table
from .._report.render import Grid, Prose, as_html, as_text, more_of
from .._report.wording import NAME_WIDTH, listing, one_line, percent
from .columns import Movement, find_movement, find_unread, hold_still, pair_columns
from .rows import compare_far_rows, samples_differ
from .samples import LEVEL, Both, Sample, check_predicts, compare_codes, draw_sample

_SHOWN_CLUSTERS, _SHOWN_COLUMNS = 30, 15
_FEW_ROWS = 100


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
        Whether clearly more rows than before lie far from every cluster.
    columns : dict
        Maps each column that drifted to a short description of the change, largest change first.
    summary : str
        The verdict and its reasons, in a sentence.
    remarks : list of str
        What else to know when reading the figures.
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
        """The table of shares. With many clusters, it shows those that changed most."""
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


def cluster_drift(
    estimator: Estimator,
    X_reference: TableLike,
    X_new: TableLike,
    *,
    ignore: str | int | Iterable[str | int] = (),
    sample_weight_reference: ColumnLike = None,
    sample_weight_new: ColumnLike = None,
    sample_size: int | None = 20_000,
    random_state: RandomStateLike = 0,
) -> ClusterDrift:
    """Check whether a fitted clustering still describes new rows. Nothing is refitted.

    Parameters
    ----------
    estimator : fitted search, clusterer or Pipeline
        It must have ``predict``. If the clusterer has none, pass a classifier that was trained on
        its labels.
    X_reference, X_new : array, data frame, sparse matrix, documents or Dask collection
        The reference rows (usually the training data) and the new rows, as ``predict`` takes them.
        With a "precomputed" metric, pass their distances to the training rows.
    ignore : column name or list of them, optional
        Columns that are expected to move, such as a sign-up date; for an array, their positions.
        Their effect on the clusters' shares and on the share of far rows is ignored too.
    sample_weight_reference, sample_weight_new : array-like, optional
        How much each row counts in a share. In the tests, a heavy row is still one observation.
    sample_size : int or None, default=20_000
        The maximum number of rows to use from each table. None uses all rows.
    random_state : int, RandomState or None, default=0
        Controls which rows are sampled.

    Returns
    -------
    ClusterDrift

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(2000, centers=3, random_state=0)
    >>> model = KMeans(3, random_state=0).fit(X[:1000])
    >>> cluster_drift(model, X[:1000], X[1000:]).drifted
    False
    >>> drift = cluster_drift(model, X[:1000], X[1000:] * [1, 3])
    >>> drift.drifted, list(drift.columns)
    (True, ['x1'])
    """
    check_predicts(estimator)
    if sample_size is not None:
        check_count("sample_size", sample_size, minimum=2)
    seed = draw_seed(random_state)
    rng = np.random.default_rng(seed)
    samples = Both(
        draw_sample(
            estimator, X_reference, sample_weight_reference, sample_size, rng, "X_reference"
        ),
        draw_sample(estimator, X_new, sample_weight_new, sample_size, rng, "X_new"),
    )
    weights = Both(samples.then.weights, samples.now.weights)
    metric, table = samples.then.trace.metric, samples.then.table
    # A callable metric may read text in any way, such as letter by letter.
    is_opaque = metric.is_precomputed or (callable(metric.name) and not is_table(table))
    columns = [] if is_opaque else pair_columns(Both(table, samples.now.table), samples.then.trace)
    if expected := _locate(ignore, table):
        held = [column for column in columns if column.position in expected]
        columns = [column for column in columns if column.position not in expected]
        samples = samples._replace(now=samples.now.relabel(estimator, hold_still(samples, held)))
    names, n_clusters, codes = _encode_together(samples)
    shares = compare_codes(codes, weights, len(names))
    far, far_by_cluster = compare_far_rows(samples, codes, n_clusters)
    found = [find_movement(column, weights, LEVEL / len(columns)) for column in columns]
    unread = find_unread(samples, {each.column.position for each in found if each.is_significant})
    movements = [each for each in found if each.column.position not in unread]

    changed = shares.are_notable_parts(LEVEL)
    far_share_rose = bool(far.are_notable(LEVEL)[0] and far.now[0] > far.then[0])
    # Changed shares count only if the rows themselves differ. See `samples_differ` for why.
    is_unconfirmed = bool(changed.any() or far_share_rose) and not (
        any(each.is_significant for each in movements)
        or samples_differ(samples, [each.column for each in movements], n_clusters, seed)
    )
    return ClusterDrift(
        clusters={
            "cluster": names,
            "share_reference": shares.then,
            "share_new": shares.now,
            "changed": changed & (not is_unconfirmed),
            "far_share": far_by_cluster[: len(names)],
        },
        far_share=float(far.now[0]),
        far_share_reference=float(far.then[0]),
        far_share_rose=far_share_rose and not is_unconfirmed,
        columns=_describe(movements),
        remarks=[*_remarks(samples, found, unread, is_unconfirmed)],
    )


def _encode_together(samples: Both[Sample]) -> tuple[NDArray, int, Both[NDArray]]:
    """The clusters' names with any noise last, their number, and each row's place among them."""
    labels, search = np.concatenate([each.labels for each in samples]), samples.then.trace.search
    (labeling,) = check_labelings([labels], labels, None, search.noise if search else "ignore")
    names = np.append(labeling.names, -1) if labeling.noise_size else labeling.names
    codes = np.split(labeling.codes.astype(np.intp), [len(samples.then.labels)])
    return names, labeling.n_clusters, Both(*codes)


def _locate(ignore: str | int | Iterable[str | int], table: TableLike) -> set[int]:
    """The positions of columns that are given by name or by position."""
    keys = [*ignore] if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    n_columns = np.shape(table)[1] if keys and is_table(table) else 0
    names = column_names(table) or [f"x{at}" for at in range(n_columns)]
    position_of: dict[object, int] = {at: at for at in range(n_columns)}
    position_of |= {name: at for at, name in enumerate(names)}
    if unknown := [repr(key) for key in keys if key not in position_of]:
        known = f"Its columns are {listing(names)}" if names else "It has no columns"
        raise ValueError(f"ignore names {listing(unknown)}, which X_reference lacks. {known}.")
    return {position_of[key] for key in keys}


def _describe(movements: list[Movement]) -> dict[str, str]:
    described: dict[str, str] = {}
    for each in sorted(movements, key=lambda each: -each.effect):
        if each.effect:
            described.setdefault(each.column.name, each.description)
    return described


def _remarks(
    samples: Both[Sample], movements: list[Movement], unread: set[int], is_unconfirmed: bool
) -> Iterator[str]:
    if names := _describe([each for each in movements if each.column.position in unread]):
        yield f"Moved, but not read by the model: {listing([*names])}."
    timely = [
        each for each in movements if each.is_like_time and each.column.position not in unread
    ]
    if names := _describe(timely):
        yield f"If it is expected that {listing([*names])} moved, pass ignore={[*names]}."
    if is_unconfirmed:
        yield (
            "The clusters take the new rows differently, but the rows themselves show no "
            "difference. Either the change is too slight to confirm, or the model fits its own "
            "rows more closely than it does others, as with few rows for many columns."
        )
    for name, sample in zip(("reference", "new"), samples):
        if len(sample.labels) < sample.n_rows:
            yield f"Figures come from {len(sample.labels):,} of the {sample.n_rows:,} {name} rows."
        elif sample.n_rows < _FEW_ROWS:
            yield f"With only {sample.n_rows:,} {name} rows, a change must be large to show."
