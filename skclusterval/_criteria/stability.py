"""Whether clusters are found again in subsamples: `Stability` and `cluster_stability`."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from .._clusterers.kmeans import KMeansSweep
from .._clusterers.refit import OwnRefit, Refit, Resample
from .._data.blocks import group_rows
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.lazy import require_in_memory
from .._data.options import check_count, draw_seed
from .._data.order import check_same_orders
from .._data.rows import Rows
from .._data.types import ColumnLike, Estimator, RandomStateLike, TableLike
from .._data.weights import weight_unit
from .._estimators.clusterer import clusterer_metric, is_fitted, seeded_clone, shielded
from .._estimators.labels import known_labels
from .._estimators.pipelines import last_step
from .._estimators.preprocessing import Preprocessed
from .._estimators.routing import Arguments, fit_arguments, takes_weights
from .._estimators.sweep import EstimatorSweep, Setting
from .._estimators.trace import trace
from .._geometry.copies import draw_units, resampling_units
from .._geometry.neighbors import NeighborSearch
from .._geometry.pairs import Pairs
from .._indices.measure import Score
from .._pool import Pool
from .._threads import quiet, settings_kept
from .base import Criterion, Measurement, Trial
from .curves import curve_points
from .resampling import (
    Repeat,
    best_matches,
    check_share,
    labelings_of,
    present_rows,
    representative_rows,
    rows_to_resample,
    run_repeats,
    worst_overlap,
)


class Stability(Criterion):
    """Choose the finest clustering whose every cluster is found again in subsamples.

    Each candidate is fitted again to random subsamples. Each of its clusters is matched with
    the most similar one found there, and the lowest of these Jaccard similarities is averaged
    over the subsamples. It runs from 0 to 1, and is undefined for a single cluster.

    Unions of true clusters are stable too. So the winner is the largest k whose stability is
    within `tolerance` of the best. ``results_`` gains ``stability`` and ``stability_se``.

    Parameters
    ----------
    n_resamples : int, default=20
        The number of subsamples.
    fraction : float, default=0.5
        The share of the rows in each, drawn without replacement.
    tolerance : float, default=0.05
        How far below the best stability the winner's may lie.

    References
    ----------
    Hennig (2007), "Cluster-wise assessment of cluster stability", Computational Statistics and
    Data Analysis 52, 258-271.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skclusterval import ClusterCountSearch
    >>> X, _ = make_blobs(200, centers=[[0, 0], [0, 8], [30, 0]], random_state=0)
    >>> ClusterCountSearch(scoring=Stability(n_resamples=10), random_state=0).fit(X).best_k_
    3
    """

    name = "stability"
    refits = True

    def __init__(
        self, n_resamples: int = 20, *, fraction: float = 0.5, tolerance: float = 0.05
    ) -> None:
        self.n_resamples = n_resamples
        self.fraction = fraction
        self.tolerance = tolerance

    def check(self, rows: Rows) -> None:
        check_count("n_resamples", self.n_resamples, minimum=2)
        check_share("tolerance", self.tolerance)
        if not isinstance(self.fraction, (float, Real)) or not 0 < float(self.fraction) < 1:
            raise ValueError(f"fraction must be above 0 and below 1, not {self.fraction!r}.")
        require_in_memory(rows.matrix, f'scoring="{self.name}"')

    def measure(self, trial: Trial) -> Measurement:
        everything = rows_to_resample(trial, self.fraction)
        units = resampling_units(everything.data.rows, max(trial.k))
        arguments = everything, trial.labelings, units, self.fraction
        repeated = run_repeats(trial, self.n_resamples, _recover_clusters, *arguments)
        for position, labeling in enumerate(trial.labelings):
            if labeling.n_clusters == 1 or labeling.counts.max() == 1:
                repeated.values[position] = np.nan
                repeated.problems[position] = (
                    "stability is undefined for one cluster, and for one per row: "
                    "these cannot come out any other way."
                )
        return repeated.averaged()

    def choose(self, k: NDArray, scores: NDArray) -> int:
        positions, losses = curve_points(k, scores, greater_is_better=True)
        return int(positions[losses <= losses.min() + self.tolerance][-1])


def _recover_clusters(
    repeat: Repeat, everything: Resample, labelings: list[Labeling], units: NDArray, fraction: float
) -> list[Score]:
    subsample = everything.take(np.flatnonzero(draw_units(units, fraction, repeat.rng)))
    scores = []
    originals = labelings_of(subsample, labelings)
    for whole, original, refound in zip(labelings, originals, repeat.cluster(subsample)):
        if refound.error:
            scores.append(Score(np.nan, f"The fit to a subsample failed. {refound.error}"))
        elif original.n_clusters < whole.n_clusters:
            scores.append(Score(0.0))  # a cluster that the subsample lacks is not found again
        else:
            overlap = worst_overlap(original, refound.labeling, subsample.data.weights)
            scores.append(Score(overlap * (1 - original.penalty)))
    return scores


_STAND_INS = 500  # per cluster: resampled rows that lend their confidence; more would be slow


@dataclass(frozen=True, eq=False, repr=False)
class ClusterStability:
    """What `cluster_stability` returns.

    Attributes
    ----------
    clusters : ndarray of shape (n_clusters,)
        The clusters' labels, sorted, without noise.
    jaccard : ndarray of shape (n_clusters,)
        Each cluster's mean Jaccard similarity with its best match in a resample. Above 0.85 a
        cluster is very stable, and below 0.5 it dissolves. A resample that has none of its rows
        counts as 0.
    confidence : ndarray of shape (n_samples,)
        For each row, how often it was assigned to the best match of its own cluster, as a share
        of the resamples that hold it. It is NaN for noise, strays and rows of zero weight.
    """

    clusters: NDArray
    jaccard: NDArray
    confidence: NDArray

    def __repr__(self) -> str:
        names = ["cluster", *(repr(name).strip("'") for name in self.clusters.tolist())]
        figures = ["jaccard", *(f"{value:7.3f}" for value in self.jaccard)]
        width = max(map(len, names))
        doubtful = np.mean(self.confidence[~np.isnan(self.confidence)] < 0.5)
        lines = [f"{name:{width}}  {figure}" for name, figure in zip(names, figures)]
        return "\n".join([*lines, f"{doubtful:.1%} of the rows have a confidence below 0.5."])


def cluster_stability(
    estimator: Estimator,
    X: TableLike,
    *,
    n_resamples: int = 20,
    sample_weight: ColumnLike = None,
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
) -> ClusterStability:
    """Fit the clusterer again to random halves of the rows, and see which clusters come back.

    This is the "subset" method of ``clusterboot`` in R's fpc package. A Pipeline's preprocessing
    is not refitted. For a search, only the winner is refitted, in the way that the search did it.
    If the clusterer has ``predict``, large data is first reduced to a sample of 20,000 rows (or 500
    per cluster, if that is more).

    Parameters
    ----------
    estimator : clusterer, Pipeline or search
        If it is fitted, X must be the data it was fitted on. If not, a clone is fitted to X first.
    X : array, data frame or sparse matrix
    n_resamples : int, default=20
    sample_weight : array-like of shape (n_samples,), optional
    random_state : int, RandomState or None
        Fixes the resamples, and each ``random_state`` of the estimator that is None.
    n_jobs : int, optional
        The number of joblib workers.

    Returns
    -------
    ClusterStability

    References
    ----------
    Hennig (2007), "Cluster-wise assessment of cluster stability", Computational Statistics and
    Data Analysis 52, 258-271.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import load_iris
    >>> kmeans = KMeans(3, n_init=10, random_state=0)
    >>> cluster_stability(kmeans, load_iris().data, random_state=0).jaccard.max().item()
    1.0
    """
    check_count("n_resamples", n_resamples, minimum=2)
    seed = draw_seed(random_state)
    params = {} if sample_weight is None else {"sample_weight": sample_weight}
    check_same_orders(X, **params)
    with settings_kept():
        fitted = trace(_fitted(estimator, X, params, seed), X)
        clusterer, table = fitted.clusterer, fitted.stages[-1]
        if params and not takes_weights(clusterer):
            raise ValueError(f"{type(clusterer).__name__}.fit takes no sample_weight.")
        is_scored = fitted.scored_stage == len(fitted.transformers)
        data = Dataset.of(
            table, sample_weight, fitted.metric if is_scored else clusterer_metric(clusterer)
        )
        require_in_memory(table, "cluster_stability")
        labels, kept_strays = known_labels(fitted), np.empty(0, np.intp)
        if fitted.search and fitted.has_strays:
            data = data.without(fitted.search.strays)
            kept_strays = np.setdiff1d(fitted.search.strays, fitted.search.set_aside)
        (labeling,) = data.encode([labels], "ignore")
        if labeling.n_clusters == 0:
            raise ValueError("Every row is noise, so there are no clusters to find again.")

        rows = present_rows(data.without_left_out([labeling]))
        if hasattr(clusterer, "predict"):  # others, such as DBSCAN, need the rows' full density
            rows = representative_rows(rows, labeling, 0.5, seed, takes_weights(clusterer))
        is_ours = fitted.search and getattr(last_step(estimator), "estimator", True) is None
        if is_ours and isinstance(clusterer, KMeans):  # as the search fitted it, and far faster
            refit: Refit = OwnRefit(KMeansSweep([k := clusterer.n_clusters]), [("KMeans", k)])
        else:
            if rows.data.weights is not None and takes_weights(clusterer):
                params["sample_weight"] = weights = np.ones(len(data))
                weights[rows.positions] = rows.data.weights * weight_unit(sample_weight)
            params |= fitted.search.predict_arguments if fitted.search else {}
            settings = [Setting(clusterer, {}, None)]
            refit = EstimatorSweep(settings, Preprocessed(table), params, seed, kept_strays)
        jaccard, confidence = _resample(refit, rows, labeling, n_resamples, seed, Pool(n_jobs))
        return ClusterStability(
            labeling.names, jaccard, _for_all_rows(confidence, rows, data, labeling)
        )


def _fitted(estimator: Estimator, X: TableLike, params: Arguments, seed: int) -> Estimator:
    if is_fitted(last_step(estimator)):
        return estimator
    estimator = seeded_clone(estimator, seed)
    return estimator.fit(shielded(X, estimator), **fit_arguments(estimator, params))


def _resample(
    refit: Refit,
    rows: Resample,
    labeling: Labeling,
    n_resamples: int,
    seed: int,
    pool: Pool,
) -> tuple[NDArray, NDArray]:
    """The mean Jaccard similarity of each cluster, and the confidence of each of `rows`."""
    units, rng = resampling_units(rows.data.rows, labeling.n_clusters), np.random.default_rng(seed)
    # Halves come in pairs that make up the whole, so every row is drawn equally often.
    splits = [draw_units(units, 0.5, rng) for _ in range(-(-n_resamples // 2))]
    halves = [np.flatnonzero(half) for split in splits for half in (split, ~split)][:n_resamples]
    rounds = pool.map(
        _find_again, [(refit, rows, half, labeling, draw_seed(rng)) for half in halves]
    )
    drawn, is_kept = np.concatenate(halves), np.concatenate([kept for _, kept in rounds])
    confidence = np.bincount(drawn, is_kept) / np.bincount(drawn)
    return np.mean([jaccard for jaccard, _ in rounds], axis=0), confidence


def _find_again(
    refit: Refit, rows: Resample, half: NDArray, labeling: Labeling, seed: int
) -> tuple[NDArray, NDArray]:
    """Each cluster's similarity (0 if absent), and whether each row is in its cluster's match."""
    half_rows = rows.take(half)
    with quiet():
        (candidate,) = refit.fit(half_rows, seed)
    if candidate.error:
        raise ValueError(f"The fit to half of the rows failed. {candidate.error}")
    (original,) = labelings_of(half_rows, [labeling])
    (refound,) = half_rows.data.encode([candidate.labels], "ignore")
    similarities, matches = best_matches(original, refound, half_rows.data.weights)
    jaccard = np.zeros(labeling.n_clusters)
    jaccard[original.names] = similarities
    return jaccard, np.append(matches, -1)[original.codes] == refound.codes


def _for_all_rows(
    confidence: NDArray, rows: Resample, data: Dataset, labeling: Labeling
) -> NDArray:
    """Give each row that was not resampled the confidence of a nearby row of its cluster."""
    result = np.full(len(data), np.nan)
    result[rows.positions] = confidence
    result[labeling.codes == labeling.n_clusters] = np.nan
    if np.isfinite(result).sum() == labeling.counts.sum():
        return result
    pairs = Pairs(data.rows, np.ones(len(data)))
    for members in group_rows(labeling.codes, labeling.n_clusters):
        known, others = members[np.isfinite(result[members])], members[np.isnan(result[members])]
        if len(others) and len(known):
            if np.ptp(result[known]) == 0:
                result[others] = result[known[0]]
            else:
                stand_ins = known[:: len(known) // _STAND_INS + 1]
                result[others] = result[
                    NeighborSearch(pairs, stand_ins).nearest(others, 1)[1][:, 0]
                ]
    return result
