"""Prediction strength and stability, and what they share with the gap statistic."""

import pickle
from itertools import combinations

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterSearch,
    GapStatistic,
    PredictionStrength,
    Stability,
)
from skclusterval._criteria.resampling import pairs_kept_together, worst_overlap
from skclusterval._data.labels import check_labelings

# Two of the blobs are neighbours, so that k = 2 is just as reproducible as k = 3.
CENTRES = np.array([[20.0, 0], [20, 12], [0, 40]])
BLOBS = CENTRES[np.arange(120) % 3] + np.random.default_rng(0).normal(size=(120, 2))

RESAMPLERS = [PredictionStrength(3), Stability(6)]
resamplers = pytest.mark.parametrize("scoring", RESAMPLERS, ids=["strength", "stability"])
all_three = pytest.mark.parametrize(
    "scoring", [*RESAMPLERS, GapStatistic(5)], ids=["strength", "stability", "gap"]
)


def fit(scoring, X=BLOBS, estimator=None, weights=None, **options):
    options = {"k_values": range(1, 6), "random_state": 0, **options}
    return ClusterCountSearch(estimator, scoring=scoring, **options).fit(X, sample_weight=weights)


def naive_pairs_kept(found, predicted, weights):
    shares = []
    for cluster in set(found) - {-1}:
        pairs = list(combinations(np.flatnonzero(found == cluster), 2))
        if not pairs:
            return 0
        kept = [predicted[i] == predicted[j] != -1 for i, j in pairs]
        shares.append(np.average(kept, weights=[weights[i] * weights[j] for i, j in pairs]))
    return min(shares)


def naive_overlap(original, refound, weights):
    def jaccard(first, second):
        return weights[first & second].sum() / weights[first | second].sum()

    return min(
        max(jaccard(original == a, refound == b) for b in set(refound) - {-1})
        for a in set(original) - {-1}
    )


def recording(log):
    class Recorder(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            log.append((X, super().fit(X)))
            return self

    return Recorder()


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_agreements_match_their_definitions(seed, is_weighted):
    rng = np.random.default_rng(seed)
    first = rng.integers(-1, 4, 60)
    second = np.where(rng.random(60) < 0.7, first + 2, rng.integers(-1, 5, 60))
    weights = rng.uniform(0.2, 3, 60) if is_weighted else np.ones(60)
    given = weights if is_weighted else None
    pair = check_labelings([first, second], np.empty((60, 1)), given, "ignore")
    assert pairs_kept_together(*pair, given) == pytest.approx(
        naive_pairs_kept(first, second, weights)
    )
    assert worst_overlap(*pair, given) == pytest.approx(naive_overlap(first, second, weights))


def test_prediction_strength_follows_the_definition():
    log = []
    results = fit(PredictionStrength(4, threshold=0), BLOBS, recording(log), k_values=[5]).results_
    splits = []
    for halves in zip(log[1::2], log[2::2]):
        assert sorted(np.r_[halves[0][0], halves[1][0]].tolist()) == sorted(BLOBS.tolist())
        both_ways = [
            naive_pairs_kept(own.labels_, other.predict(rows), np.ones(60))
            for (rows, own), (_, other) in (halves, halves[::-1])
        ]
        splits.append(np.mean(both_ways))
    assert results["prediction_strength"] == pytest.approx([np.mean(splits)])
    assert results["prediction_strength_se"] == pytest.approx([np.std(splits, ddof=1) / 2])


def test_stability_follows_the_definition():
    log = []
    search = fit(Stability(4, fraction=0.75), BLOBS, recording(log), k_values=[5])
    overlaps = [
        naive_overlap(search.labels_[cdist(rows, BLOBS).argmin(axis=1)], own.labels_, np.ones(90))
        for rows, own in log[1:]
    ]
    assert search.results_["stability"] == pytest.approx([np.mean(overlaps)])
    assert search.results_["stability_se"] == pytest.approx([np.std(overlaps, ddof=1) / 2])


@all_three
@pytest.mark.parametrize(
    "estimator",
    [None, AgglomerativeClustering(), GaussianMixture(covariance_type="spherical")],
    ids=["default", "no predict", "mixture"],
)
def test_any_clusterer(scoring, estimator):
    assert fit(scoring, BLOBS, estimator).best_k_ == 3


@all_three
def test_pipeline_on_a_frame_with_text(scoring):
    frame = pd.DataFrame(BLOBS, columns=["a", "b"]).assign(note="text")
    columns = make_column_transformer((StandardScaler(), ["a", "b"]))
    pipeline = make_pipeline(columns, KMeans(n_init=2)).set_output(transform="pandas")
    assert fit(scoring, frame, pipeline).best_k_ == 3


@resamplers
@pytest.mark.parametrize("metric", ["cityblock", "cosine"])
def test_precomputed_distances_equal_their_metric(scoring, metric):
    named, precomputed = (
        fit(scoring, X, AgglomerativeClustering(metric=name, linkage="complete")).results_
        for name, X in ((metric, BLOBS), ("precomputed", cdist(BLOBS, BLOBS, metric)))
    )
    np.testing.assert_allclose(precomputed[scoring.name], named[scoring.name])


@resamplers
def test_sparse_rows_and_absent_rows_change_nothing(scoring):
    expected = fit(scoring, BLOBS, KMeans(init="random")).results_[scoring.name]
    found = fit(scoring, sparse.csr_array(BLOBS), KMeans(init="random")).results_[scoring.name]
    np.testing.assert_allclose(found, expected)

    padded, weights = np.r_[BLOBS + 99, BLOBS], np.repeat([0, 1], 120)
    search = fit(scoring, padded, weights=weights)
    assert search.best_k_ == 3
    np.testing.assert_allclose(search.results_[scoring.name], fit(scoring).results_[scoring.name])


@resamplers
def test_weights_reach_the_refits(scoring):
    X = np.r_[BLOBS, np.random.default_rng(1).uniform(-200, 200, (30, 2))]
    weights = np.r_[np.ones(120), np.full(30, 1e-7)]
    assert fit(scoring, X, weights=weights).best_k_ == 3


@pytest.mark.parametrize("scoring", [PredictionStrength(3, threshold=0.5), Stability(6)])
def test_noise_policies(scoring):
    X = np.r_[BLOBS, np.c_[100 + 10 * np.arange(40), np.zeros(40)]]
    searches = {
        noise: ClusterSearch(DBSCAN(), {"eps": [4]}, scoring=scoring, noise=noise, random_state=0)
        for noise in ("penalize", "ignore", "cluster")
    }
    scores = {noise: search.fit(X).best_score_ for noise, search in searches.items()}
    assert scores == pytest.approx({"penalize": 0.75, "ignore": 1, "cluster": 1}, abs=0.02)


@all_three
def test_one_result_for_any_pool(scoring):
    expected = fit(scoring).results_
    for backend in ("threading", "loky"):
        with joblib.parallel_config(backend=backend):
            found = fit(scoring, n_jobs=2).results_
        for column in (scoring.name, f"{scoring.name}_se"):
            np.testing.assert_array_equal(found[column], expected[column])
    assert fit(scoring, random_state=1).results_[scoring.name][-1] != expected[scoring.name][-1]


@pytest.mark.parametrize("kind", [GapStatistic, PredictionStrength, Stability])
def test_names_stand_for_the_default_options(kind):
    copy = pickle.loads(pickle.dumps(clone(kind())))
    by_name, by_object = (fit(each, k_values=[3, 4]) for each in (kind.name, copy))
    np.testing.assert_array_equal(by_name.results_[kind.name], by_object.results_[kind.name])


def test_peeled_off_rows_are_not_predicted_clusters():
    single_linkage = AgglomerativeClustering(linkage="single")
    assert fit(PredictionStrength(5), BLOBS, single_linkage).best_k_ == 3


def test_one_cluster():
    cloud = np.random.default_rng(0).normal(size=(150, 5))
    search = fit([PredictionStrength(3), Stability(3)], cloud)
    assert (search.best_k_, search.best_score_) == (1, 1)
    assert np.isnan(search.results_["stability"][0])
    with pytest.warns(UserWarning, match="add 1 to k_values"):
        assert fit(PredictionStrength(3), cloud, k_values=[2, 5]).best_k_ == 2


def test_a_k_that_a_resample_cannot_hold_is_recorded():
    strength = fit(PredictionStrength(2), BLOBS[:8], min_cluster_size=1).results_["error"]
    assert "half of the rows failed" in strength[4]
    stability = fit(Stability(2, tolerance=0), BLOBS[:8], min_cluster_size=1).results_["error"]
    assert "undefined for one cluster" in stability[0]
    assert "subsample failed" in stability[4]


@all_three
def test_dask_input_is_refused(scoring):
    with pytest.raises(ValueError, match="needs X in memory"):
        fit(scoring, da.from_array(BLOBS))


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        (PredictionStrength(1), "n_splits"),
        (PredictionStrength(threshold=80), "threshold"),
        (Stability(2.5), "n_resamples"),
        (Stability(fraction=1), "fraction"),
        (Stability(tolerance="0.1"), "tolerance"),
    ],
)
def test_bad_options(scoring, message):
    with pytest.raises(ValueError, match=f"{message} must be"):
        fit(scoring)


def test_copied_rows_are_no_evidence_of_clusters():
    cloud = np.random.default_rng(0).normal(size=(60, 3))
    search = ClusterCountSearch(k_values=range(1, 7), scoring="prediction_strength", random_state=0)
    assert search.fit(cloud.repeat(30, axis=0)).best_k_ == 1
