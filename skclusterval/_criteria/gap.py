"""The gap statistic: how much tighter the clusters are than those cut from structureless data."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import to_dense
from .._data.dataset import Dataset
from .._data.labels import Labeling, check_labelings
from .._data.options import check_choice, check_count
from .._data.rows import Rows
from .._geometry.pairs import check_all_pairs_limit
from .._indices.measure import Score
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .base import Criterion, Measurement
from .curves import curve_points
from .gap_rules import CLUSGAP_RULES, first_unbeaten, standard_errors
from .references import REFERENCES, Reference
from .repeats import Repeat, present_rows, require_in_memory, run_repeats
from .trial import Trial

MAX_CELLS = 100_000_000
MAX_UNIMODAL_COLUMNS = 2_000


class GapStatistic(Criterion):
    """Choose k by comparison with data that has no clusters. It can answer 1.

    The gap is the mean log dispersion of clustered reference data, less that of the data. The
    dispersion is the within-cluster sum of squares; in a metric without centroids, it is the
    sum of each cluster's pairwise distances divided by its size.

    ``results_`` gains ``gap`` and ``gap_se``.

    Parameters
    ----------
    n_references : int, default=20
        The number of reference data sets. Every candidate is fitted to each.
    reference : {"unimodal", "box", "pca"}, default="unimodal"
        ``"unimodal"`` is the nearest one-peaked distribution per column, with the data's
        correlations and total dispersion. The others are the paper's: uniform over the ranges
        of the columns, or of the principal components.
    rule : str, default="unbeaten"
        ``"unbeaten"`` takes the smallest k whose gap no larger k clearly exceeds. The others
        are those of R's ``clusGap``: ``"Tibs2001SEmax"`` (the paper's), ``"firstSEmax"``,
        ``"globalSEmax"``, ``"firstmax"`` and ``"globalmax"``.
    se_factor : float, optional
        The number of standard errors in the rule: by default 2 for ``"unbeaten"``, else 1.

    References
    ----------
    Tibshirani, Walther and Hastie (2001), "Estimating the number of clusters in a data set via
    the gap statistic", Journal of the Royal Statistical Society B 63, 411-423.

    Examples
    --------
    >>> from skclusterval import ClusterCountSearch
    >>> noise = np.random.default_rng(0).lognormal(size=(200, 3))
    >>> search = ClusterCountSearch(k_values=range(1, 6), scoring=GapStatistic(), random_state=0)
    >>> search.fit(noise).best_k_
    1
    """

    name = "gap"

    def __init__(
        self,
        n_references: int = 20,
        *,
        reference: str = "unimodal",
        rule: str = "unbeaten",
        se_factor: float | None = None,
    ) -> None:
        self.n_references = n_references
        self.reference = reference
        self.rule = rule
        self.se_factor = se_factor

    def check(self, rows: Rows) -> None:
        check_count("n_references", self.n_references, minimum=2)
        check_choice("reference", self.reference, REFERENCES)
        check_choice("rule", self.rule, ["unbeaten", *CLUSGAP_RULES])
        factor = 1 if self.se_factor is None else self.se_factor
        if not isinstance(factor, (int, float, Real)) or not 0 <= float(factor) < np.inf:
            raise ValueError(f"se_factor must be a finite number of at least 0, not {factor!r}.")
        require_in_memory(self.name, rows)
        _check_can_be_simulated(rows, self.reference)

    def measure(self, trial: Trial) -> Measurement:
        _, rows, weights = present_rows(trial)
        X = np.asarray(to_dense(rows.matrix), dtype=np.float64)
        reference = REFERENCES[self.reference](X, np.ones(len(X)) if weights is None else weights)
        del X
        observed, total = _log_dispersions(trial.rows, trial.labelings, trial.weights, trial.noise)
        # Filling in valleys narrows the columns, which says nothing about clusters.
        wanted_total = total if self.reference == "unimodal" else None
        simulated, problems = run_repeats(
            trial, self.n_references, _cluster_reference, reference, weights, wanted_total
        )

        with np.errstate(invalid="ignore"):
            gaps, errors = simulated.mean(axis=1) - observed, standard_errors(simulated)
        for position in np.flatnonzero(observed == -np.inf).tolist():
            gaps[position] = _gap_without_dispersion(trial.labelings[position])
            problems[position] = "gap is undefined where every row is a cluster of its own."
        problems = {position: why for position, why in problems.items() if np.isnan(gaps[position])}
        return Measurement(gaps, problems, {"se": errors}, np.column_stack([observed, simulated]))

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        positions, losses = curve_points(k, measurement.scores, greater_is_better=True)
        if np.isinf(losses.min()):
            return int(positions[losses.argmin()])
        positions = positions[np.isfinite(losses)]
        curve = measurement.take(positions)
        if self.rule == "unbeaten":
            factor = 2 if self.se_factor is None else self.se_factor
            point = first_unbeaten(curve.workings[:, 0], curve.workings[:, 1:], factor)
        else:
            factor = 1 if self.se_factor is None else self.se_factor
            point = CLUSGAP_RULES[self.rule](curve.scores, factor * curve.evidence["se"])
        return int(positions[point])


def _check_can_be_simulated(rows: Rows, reference: str) -> None:
    n_rows, n_columns = rows.shape
    resample = 'Use scoring="prediction_strength" or "stability"'
    reduce = "reduce the columns with PCA or TruncatedSVD in a Pipeline"
    if rows.metric.is_precomputed:
        raise ValueError(f"gap simulates features, which precomputed distances lack. {resample}.")
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"gap draws dense data of the shape of X, and {n_rows:,} x {n_columns:,} is past its "
            f"limit of {MAX_CELLS:,} cells. {resample}, sample the rows, or {reduce}."
        )
    if reference == "unimodal" and n_columns > MAX_UNIMODAL_COLUMNS:
        raise ValueError(
            f"The unimodal reference relates all pairs of columns, and {n_columns:,} are past its "
            f'limit of {MAX_UNIMODAL_COLUMNS:,}. Pass GapStatistic(reference="box"), or {reduce}.'
        )
    if not rows.metric.has_centroids:
        check_all_pairs_limit(n_rows)
    if rows.metric.name == "nan_euclidean" and np.isnan(rows.matrix.sum()):
        raise ValueError(f"gap cannot simulate missing values. {resample}, or impute them.")


def _cluster_reference(
    repeat: Repeat, reference: Reference, weights: Any, wanted_total: float | None
) -> list[Score]:
    """Each candidate's log dispersion on one draw, scaled to a log total if one is wanted."""
    X = reference.draw(repeat.rng)
    if repeat.metric.name == "cosine":  # a row of zeros has no direction
        kept = X.any(axis=1)
        X, weights = X[kept], None if weights is None else weights[kept]
    rows = Rows.of(X, repeat.metric)
    fits, labelings = zip(*repeat.cluster(rows, weights))
    logs, total = _log_dispersions(rows, labelings, weights, repeat.noise)
    if wanted_total is not None and total > -np.inf:
        logs += wanted_total - total
    return [
        Score(np.nan, f"The fit to a reference failed. {fit.error}") if fit.error else Score(log)
        for fit, log in zip(fits, logs)
    ]


def _log_dispersions(
    rows: Rows, labelings: Sequence[Labeling | None], weights: Any, noise: str
) -> tuple[NDArray, float]:
    """The log of the dispersion per row: for each labelling, and for all rows as one cluster.

    Nothing about a noise row is explained, so its penalty is to keep the latter. So does a
    labelling with no cluster at all.
    """
    (whole,) = check_labelings([np.zeros(len(rows), np.int8)], rows.matrix, weights, noise)
    usable = [each if each is not None and each.n_clusters else whole for each in labelings]
    needs = Needs.CENTROIDS if rows.metric.has_centroids else Needs.SUMS
    batch = Batch(Dataset(rows, weights), [*usable, whole], needs)
    dispersions = np.array([_dispersion(Partition(batch, i)) for i in range(len(usable) + 1)])
    if noise == "penalize":
        shares = np.array([each.noise_fraction for each in batch.labelings])
        dispersions += shares * (dispersions[-1] - dispersions)
    with np.errstate(divide="ignore"):
        logs = np.log(dispersions) + 2 * np.log(rows.unit)
    return logs[:-1], logs[-1]


def _dispersion(partition: Partition) -> float:
    if partition.batch.rows.metric.has_centroids:
        return partition.sum_of_squares.sum() / partition.size
    sums = partition.sum_by_cluster(partition.pair_sums.own) / 2
    return (sums / partition.sizes).sum() / partition.size


def _gap_without_dispersion(labeling: Labeling) -> float:
    """Clusters of identical rows are perfect, unless there was no other way to form them."""
    if labeling.n_clusters == 1:
        return 0.0
    return np.inf if labeling.sizes.sum() > labeling.n_clusters else np.nan
