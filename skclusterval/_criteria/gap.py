"""The gap statistic: how much tighter the clusters are than those cut from structureless data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from .._clusterers.refit import Resample
from .._data.blocks import to_dense
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.lazy import require_in_memory
from .._data.options import check_choice, check_count
from .._data.rows import Rows
from .._geometry.pairs import check_all_pairs_limit
from .._indices.measure import Score
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .base import Criterion, Measurement, Trial
from .curves import curve_points
from .references import REFERENCES, AlongAxes, Reference, UnimodalReference
from .resampling import Repeat, labelings_of, rows_to_resample, run_repeats

MAX_CELLS = 100_000_000
# The unimodal reference correlates all pairs of columns, so wide data is reduced to principal axes.
_MOST_COLUMNS, _AXES = 2_000, 50
_BY_CHANCE = 0.1  # a result that this share of the references also reach is no evidence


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
        ``"unimodal"`` draws each column from the nearest distribution with one peak. It keeps the
        data's correlations and total dispersion. With over 2,000 columns, it uses 50 principal
        axes. The other two are from the paper: ``"box"`` is uniform over the ranges of the columns,
        and ``"pca"`` over those of the principal components.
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
    >>> import numpy as np
    >>> from skclusterval import ClusterCountSearch
    >>> noise = np.random.default_rng(0).gamma(3, size=(200, 3))
    >>> search = ClusterCountSearch(k_values=range(1, 6), scoring=GapStatistic(), random_state=0)
    >>> search.fit(noise).best_k_
    1
    """

    name = "gap"
    refits = True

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
        require_in_memory(rows.matrix, f'scoring="{self.name}"')
        _check_can_be_simulated(rows)

    def measure(self, trial: Trial) -> Measurement:
        everything = rows_to_resample(trial, fraction=1)
        # The references have small clusters too, so those stay in.
        found = [candidate.found for candidate in trial.candidates]
        data, labelings = everything.data, labelings_of(everything, found)
        X = np.asarray(to_dense(data.rows.matrix), dtype=np.float64)
        weights = data.all_weights
        if self.reference == "unimodal" and X.shape[1] > _MOST_COLUMNS:
            reference: Any = AlongAxes(UnimodalReference, _AXES, X, weights, max(trial.k))
            data = Dataset(Rows.of(reference.flatten(X), data.metric), data.weights)
        else:
            reference = REFERENCES[self.reference](X, weights, max(trial.k))
        del X
        observed, total = _log_dispersions(data, labelings)
        # Filling in valleys narrows the columns, which says nothing about clusters.
        wanted_total = total if self.reference == "unimodal" else None
        simulated, problems = run_repeats(
            trial, self.n_references, _cluster_reference, reference, everything, wanted_total
        )

        with np.errstate(invalid="ignore"):
            gaps, errors = simulated.mean(axis=1) - observed, standard_errors(simulated)
        for position in np.flatnonzero(observed == -np.inf).tolist():
            gaps[position], problems[position] = _gap_without_dispersion(
                labelings[position], simulated[position]
            )
        problems = {position: why for position, why in problems.items() if np.isnan(gaps[position])}
        return Measurement(gaps, problems, {"se": errors}, np.column_stack([observed, simulated]))

    def pick(self, k: NDArray, measurement: Measurement) -> int:
        positions, losses = curve_points(k, measurement.scores, greater_is_better=True)
        if np.isinf(losses.min()):
            return int(positions[losses.argmin()])
        positions = positions[np.isfinite(losses)]
        curve = measurement.take(positions)
        if self.rule == "unbeaten":
            factor = 2 if self.se_factor is None else self.se_factor
            point = first_unbeaten(curve.details[:, 0], curve.details[:, 1:], factor)
        else:
            factor = 1 if self.se_factor is None else self.se_factor
            point = CLUSGAP_RULES[self.rule](curve.scores, factor * curve.evidence["se"])
        return int(positions[point])


def _check_can_be_simulated(rows: Rows) -> None:
    n_rows, n_columns = rows.shape
    resample = 'Use scoring="prediction_strength" or "stability"'
    reduce = "reduce the columns with PCA or TruncatedSVD in a Pipeline"
    if not rows.has_coordinates:
        raise ValueError(
            "gap simulates numeric features, which precomputed distances, mixed tables and series "
            f"lack. {resample}, or encode a table with TableEncoder."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"gap draws dense data of the shape of X, and {n_rows:,} x {n_columns:,} is past its "
            f"limit of {MAX_CELLS:,} cells. {resample}, sample the rows, or {reduce}."
        )
    if not rows.metric.has_centroids:
        check_all_pairs_limit(n_rows)
    if rows.metric.name == "nan_euclidean" and np.isnan(rows.matrix.sum()):
        raise ValueError(f"gap cannot simulate missing values. {resample}, or impute them.")


def _cluster_reference(
    repeat: Repeat, reference: Reference, everything: Resample, wanted_total: float | None
) -> list[Score]:
    """Each candidate's log dispersion on one draw, rescaled to `wanted_total` if that is given."""
    X, data = reference.draw(repeat.rng), everything.data
    simulated = replace(
        everything, data=Dataset(Rows.of(X, data.metric), data.weights), is_simulated=True
    )
    if data.metric.name == "cosine":  # a row of zeros has no direction
        simulated = simulated.take(np.flatnonzero(X.any(axis=1)))
    candidates = repeat.cluster(simulated)
    logs, total = _log_dispersions(simulated.data, [each.labeling for each in candidates])
    if wanted_total is not None and total > -np.inf:
        logs += wanted_total - total
    return [
        Score(np.nan, f"The fit to a reference failed. {each.error}") if each.error else Score(log)
        for each, log in zip(candidates, logs)
    ]


def _log_dispersions(data: Dataset, labelings: Sequence[Labeling | None]) -> tuple[NDArray, float]:
    """The log of the dispersion per row: for each labelling, and for all rows as one cluster.

    No cluster explains a penalised row, so it counts as much as the average row does in a single
    cluster. So do all rows of a labelling that has no cluster.
    """
    (whole,) = data.encode([np.zeros(len(data), np.int8)], "ignore")
    usable = [each if each is not None and each.n_clusters else whole for each in labelings]
    needs = Needs.CENTROIDS if data.metric.has_centroids else Needs.SUMS
    batch = Batch(data, [*usable, whole], needs)
    dispersions = np.array([_dispersion(Partition(batch, i)) for i in range(len(usable) + 1)])
    penalties = np.array([each.penalty for each in batch.labelings])
    dispersions += penalties * (dispersions[-1] - dispersions)
    with np.errstate(divide="ignore"):
        logs = np.log(dispersions) + 2 * np.log(data.rows.unit)
    return logs[:-1], logs[-1]


def _dispersion(partition: Partition) -> float:
    if partition.batch.rows.metric.has_centroids:
        return partition.sum_of_squares.sum() / partition.size
    sums = partition.sum_by_cluster(partition.pair_sums.own) / 2
    return (sums / partition.sizes).sum() / partition.size


def _gap_without_dispersion(labeling: Labeling, simulated: NDArray) -> tuple[float, str]:
    """The gap for clusters of identical rows: infinite, or NaN and a reason if that is trivial."""
    if labeling.n_clusters == 1:
        return 0.0, ""
    if labeling.sizes.sum() <= labeling.n_clusters:
        return np.nan, "gap is undefined where every row is a cluster of its own."
    if np.mean(simulated == -np.inf) >= _BY_CHANCE:
        return np.nan, "gap is undefined where the references, too, have so few distinct rows."
    return np.inf, ""


# No reference has exactly the shape of the data, and with enough rows any misfit is significant.
_SMALLEST_ADVANTAGE = 0.1


def first_unbeaten(observed: NDArray, simulated: NDArray, se_factor: float) -> int:
    """The first point from which no later one cuts the dispersion by more than chance would.

    Every later point is tried, not only the next: on a grid of blobs the first cut gains no
    more than it does in a uniform square. Differences are taken within each reference, which
    removes the noise that the two points share.

    Parameters
    ----------
    observed : ndarray of shape (n_points,)
        The data's log dispersions.
    simulated : ndarray of shape (n_points, n_references)
        Those of the references.
    se_factor : float
        The standard errors to exceed. It is widened by Student's t for few references.
    """
    factor = -stdtrit(simulated.shape[1] - 1, ndtr(-min(se_factor, 30)))
    for point in range(len(observed) - 1):
        by_chance = simulated[point] - simulated[point + 1 :]
        expected = by_chance.mean(axis=1)
        advantage = observed[point] - observed[point + 1 :] - expected
        needed = np.maximum(factor * standard_errors(by_chance), _SMALLEST_ADVANTAGE * expected)
        if (advantage <= needed).all():
            return point
    return len(observed) - 1


def standard_errors(simulated: NDArray) -> NDArray:
    """Per row, the standard deviation of one more value about the mean of those simulated."""
    return simulated.std(axis=1, ddof=1) * np.sqrt(1 + 1 / simulated.shape[1])


def _first_near_next(gaps: NDArray, margins: NDArray) -> int:
    return int(np.append(gaps[:-1] >= (gaps - margins)[1:], True).argmax())


def _first_peak(gaps: NDArray, margins: NDArray) -> int:
    return _first_near_next(gaps, np.zeros_like(margins))


def _highest(gaps: NDArray, margins: NDArray) -> int:
    return int(gaps.argmax())


def _first_near(point: int, gaps: NDArray, margins: NDArray) -> int:
    return int((gaps >= gaps[point] - margins[point]).argmax())


# By their names in R's clusGap. Each takes the gaps, and the margins that count as near.
CLUSGAP_RULES: dict[str, Callable[[NDArray, NDArray], int]] = {
    "Tibs2001SEmax": _first_near_next,
    "firstSEmax": lambda *curve: _first_near(_first_peak(*curve), *curve),
    "globalSEmax": lambda *curve: _first_near(_highest(*curve), *curve),
    "firstmax": _first_peak,
    "globalmax": _highest,
}
