"""k-medoids: its loss beside exact and peer answers, its inputs, and the search that uses it."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks

from skclusterval import ClusterCountSearch, KMedoids, gower_distances
from skclusterval._clusterers.medoids import KMedoidsSweep
from skclusterval._data.dataset import Dataset
from skclusterval._pool import Pool


def make_customers(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    segment = rng.integers(3, size=n_rows)
    frame = pd.DataFrame(
        {
            "age": rng.normal(np.array([25, 45, 65])[segment], 4),
            "spend": rng.normal(np.array([900, 200, 500])[segment], 60),
            "channel": np.array(["app", "web", "shop"])[segment],
        }
    )
    frame["spend"] = frame["spend"].mask(rng.random(n_rows) < 0.05)
    return frame, segment


@pytest.mark.parametrize("seed", range(5))
def test_small_weighted_problems_are_solved_exactly(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(14, 2)), rng.integers(1, 6, 14)
    D = cdist(X, X)
    for fit in KMedoidsSweep([1, 2, 3, 4])(Dataset.of(X, weights), seed, Pool(1)):
        best = min(D[list(each)].min(axis=0) @ weights for each in combinations(range(14), fit.k))
        assert fit.estimator.inertia_ == pytest.approx(best)


@pytest.mark.parametrize("draw", ["uniform", "normal", "lognormal"])
def test_loss_is_within_a_percent_of_fasterpam(draw):
    kmedoids = pytest.importorskip("kmedoids")
    X = getattr(np.random.default_rng(0), draw)(size=(1500, 5))
    D = cdist(X, X, "cityblock")
    for fit in KMedoidsSweep([2, 3, 5, 8, 30])(Dataset.of(D, None, "precomputed"), 0, Pool(1)):
        peer = kmedoids.fasterpam(D.T, fit.k, random_state=0, n_cpu=1)
        assert D[fit.estimator.medoid_indices_].min(axis=0).sum() < 1.01 * peer.loss


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "cosine", "seuclidean", lambda a, b: abs(a - b).max()]
)
def test_labels_and_inertia_follow_the_metric(metric):
    X, _ = make_blobs(90, n_features=3, random_state=0)
    model = KMedoids(3, metric=metric, random_state=0).fit(X)
    distances = squareform(pdist(X, "cityblock" if metric == "manhattan" else metric))
    distances = distances[:, model.medoid_indices_]
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())
    assert model.score(X, sample_weight=np.full(90, 2)) == pytest.approx(-2 * model.inertia_)
    assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    assert [model.predict(row[None])[0] for row in X[:20]] == list(model.labels_[:20])


def test_layout_order_and_scale_do_not_matter():
    X = np.random.default_rng(0).random((300, 3))
    model = KMedoids(5, random_state=0)
    expected = model.fit(X).medoid_indices_
    for other in (sparse.csr_array(X), X * 1e-150, X * 1e150):
        assert_array_equal(model.fit(other).medoid_indices_, expected)
        assert_array_equal(model.predict(X if sparse.issparse(other) else other), model.labels_)
    assert set(299 - model.fit(X[::-1]).medoid_indices_) == set(expected)


def test_rows_without_weight_get_labels_and_have_no_say():
    X, y = make_blobs(200, centers=[[0, 0], [9, 0], [500, 0]], random_state=0)
    model = KMedoids(2, random_state=0).fit(X, sample_weight=y < 2)
    assert adjusted_rand_score(y > 0, model.labels_) == 1


def test_a_small_far_cluster_survives_sampling():
    X, y = make_blobs([30_000, 30_000, 30], centers=[[0, 0], [9, 0], [3000, 0]], random_state=0)
    assert adjusted_rand_score(y, KMedoids(3, random_state=0).fit_predict(X)) > 0.999


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_fewer_distinct_rows_than_clusters(metric):
    X = np.repeat([[0.0], [1.0]], 5, axis=0)
    model = KMedoids(3, metric=metric).fit(cdist(X, X) if metric == "precomputed" else X)
    assert (len(set(model.labels_)), model.inertia_) == (2, 0)


def test_gower_predicts_with_the_fitted_ranges():
    frame, _ = make_customers(200)
    model = pickle.loads(pickle.dumps(KMedoids(5, metric="gower", random_state=0).fit(frame)))
    new, _ = make_customers(100, seed=1)
    new.loc[0] = [40, 1e6, "phone"]
    distances = gower_distances(new, frame.iloc[model.medoid_indices_], ranges_from=frame)
    assert_array_equal(model.predict(new), distances.argmin(axis=1))
    assert not hasattr(model, "cluster_centers_")


def test_bad_input_is_named():
    X = np.random.default_rng(0).random((1200, 2))
    with pytest.raises(ValueError, match="at most 1,000"):
        KMedoids(1001).fit(X)
    with pytest.raises(ValueError, match="to every fitted row"):
        KMedoids(2, metric="precomputed").fit(cdist(X[:9], X[:9])).predict(X[:3])
    fits = KMedoidsSweep([9, 2])(Dataset.of(X[:5]), 0, Pool(1))
    assert [fit.error for fit in fits] == ["n_samples=5 should be >= n_clusters=9.", None]


def test_gower_search_from_frame_to_new_rows():
    frame, segment = make_customers(400)
    options = {"metric": "gower", "metric_params": {"weights": {"age": 2}}, "random_state": 0}
    search = pickle.loads(pickle.dumps(ClusterCountSearch(**options).fit(frame)))
    assert adjusted_rand_score(segment, search.labels_) == 1
    assert_array_equal(search.labels_[search.medoid_indices_], [0, 1, 2])
    assert_array_equal(search.predict(frame), search.labels_)
    assert search.score(frame) == pytest.approx(-search.best_score_)
    assert "channel" in str(search.report(frame))
    new, new_segment = make_customers(50, seed=1)
    assert adjusted_rand_score(new_segment, search.predict(new)) == 1
    refit = clone(search.best_estimator_).fit(frame[:200])
    assert refit.metric_params == {"weights": {"age": 2}}
    assert adjusted_rand_score(segment[:200], refit.labels_) == 1


def test_precomputed_search_predicts_from_distances_to_the_fitted_rows():
    X, y = make_blobs(300, centers=4, random_state=42)
    D = cdist(X, X[:200])
    search = ClusterCountSearch(metric="precomputed", random_state=0).fit(D[:200])
    assert sorted(y[search.medoid_indices_]) == [0, 1, 2, 3]
    assert_array_equal(search.predict(D), D[:, search.medoid_indices_].argmin(axis=1))
    assert search.score(D[:200]) == pytest.approx(-search.best_score_)
    assert len(pickle.dumps(search)) < D[:200].nbytes / 10
    assert not hasattr(search, "transform")


@pytest.mark.parametrize("scoring", ["silhouette", "stability", "prediction_strength"])
@pytest.mark.parametrize("metric", ["gower", "precomputed"])
def test_other_scorings(metric, scoring):
    frame, _ = make_customers(150)
    X = frame if metric == "gower" else gower_distances(frame)
    options = {"metric": metric, "scoring": scoring, "random_state": 0}
    assert ClusterCountSearch(k_values=range(2, 6), **options).fit(X).best_k_ == 3


@pytest.mark.filterwarnings("ignore:.*stray")
def test_a_stray_takes_no_medoid():
    X, _ = make_blobs(300, centers=4, random_state=42)
    X[0] = 1e4
    search = ClusterCountSearch(metric="precomputed", random_state=0).fit(cdist(X, X))
    assert (search.best_k_, len(search.medoid_indices_), list(search.strays_)) == (4, 4, [0])


def test_only_rows_that_cannot_be_averaged_get_medoids():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=120)
    codes = np.where(rng.random((120, 12)) < 0.9, group[:, None], 3)
    search = ClusterCountSearch(metric="hamming", k_values=[2, 3, 4], scoring="silhouette")
    assert not hasattr(search.fit(codes), "medoid_indices_")
    text = np.array(list("abcd"))[codes]
    assert adjusted_rand_score(group, search.fit(text).predict(text)) == 1
    assert len(search.medoid_indices_) == 3


CHECKS = estimator_checks.parametrize_with_checks([KMedoids(3), KMedoids(3, metric="gower")])


@pytest.mark.parametrize(CHECKS.args[0], list(CHECKS.args[1]), **CHECKS.kwargs)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_series_of_other_lengths_are_predicted():
    series = [np.full(3 + i % 4, i % 2 * 10.0 + i / 10) for i in range(20)]
    search = ClusterCountSearch(k_values=[2], metric=lambda a, b: abs(a.mean() - b.mean()))
    labels = search.fit(series).labels_
    assert search.predict(series[:1]).tolist() == [labels[0]]
    assert search.predict(np.array([[10.0] * 9, [0.0] * 9])).tolist() == [labels[1], labels[0]]


def test_a_row_of_gaps_is_no_medoid():
    rng = np.random.default_rng(0)
    rows = rng.normal(np.arange(200)[:, None] % 2 * 3, size=(200, 8))
    rows[:20, 1:] = np.nan
    search = ClusterCountSearch(k_values=[2], metric="gower", random_state=0).fit(rows)
    assert search.medoid_indices_.min() >= 20
