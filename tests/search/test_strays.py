"""Rows of clusters that are too small must not decide a search."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from cases import close
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, make_scorer
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skclusterval as scv
from skclusterval import ClusterCountSearch, ClusterSearch

X, Y = make_blobs(1000, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
ONE_FAR = np.vstack([X, [[150, 150]]])


def fit(search, rows, strays, **params):
    with pytest.warns(UserWarning, match="strays?, at position") as caught:
        search.fit(rows, **params)
    assert len(caught) == 1
    assert search.strays_.tolist() == strays
    assert adjusted_rand_score(Y, np.asarray(search.labels_)[:1000]) == 1
    return search


@pytest.mark.parametrize("value", [150, 1e12])
@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.float32, pd.DataFrame, sparse.csr_array, lambda X: da.from_array(X, 300)],
)
def test_a_far_row_uses_up_no_k_and_blurs_no_centre(convert, value):
    rows = convert(np.vstack([X, [[value, value]]]))
    search = fit(ClusterCountSearch(random_state=0), rows, [1000])
    labels = np.asarray(search.labels_)
    assert search.best_k_ == 4
    means = [X[labels[:-1] == label].mean(axis=0) for label in range(4)]
    assert_allclose(search.cluster_centers_, means, atol=1e-4)
    assert labels[-1] == labels[:-1][Y == 3][0]
    expected = scv.davies_bouldin_score(X, Y) * 1001 / 1000
    assert search.best_score_ == close(expected, rel=1e-6) == -search.score(rows)
    report = search.report(rows)
    assert report.overall["davies_bouldin"] == close(expected, rel=1e-6)
    assert "position 1000" in " ".join(report.remarks)


@pytest.mark.parametrize("n_far", [2, 5, 8, 12])
def test_scattered_far_rows(n_far):
    rng = np.random.default_rng(n_far)
    far = rng.uniform(100, 400, n_far) * np.exp(2j * np.pi * np.arange(n_far) / n_far)
    rows = np.vstack([X, np.c_[far.real, far.imag]])
    search = fit(ClusterCountSearch(random_state=0), rows, list(range(1000, 1000 + n_far)))
    assert search.best_k_ == 4


@pytest.mark.parametrize("estimator", [None, KMeans(n_init=3)])
@pytest.mark.parametrize(
    "scoring",
    [
        *("silhouette", "calinski_harabasz", "dunn", "wcss", "dbcv", "consensus"),
        *(scv.GapStatistic(5), scv.Stability(4), scv.PredictionStrength(2)),
        metrics.davies_bouldin_score,
        make_scorer(metrics.silhouette_score),
        scv.make_cluster_scorer(scv.davies_bouldin_score, q=2),
    ],
)
def test_every_scoring_sees_past_a_far_row(scoring, estimator):
    search = ClusterCountSearch(estimator, k_values=range(1, 8), scoring=scoring, random_state=0)
    fit(search, np.vstack([X, [[999, 999]]]), [1000])
    assert search.best_k_ == (4 if estimator is None else 5)


@pytest.mark.parametrize(
    "estimator", [KMeans(n_init=3), AgglomerativeClustering(), GaussianMixture()]
)
def test_a_users_estimator_keeps_its_labels(estimator):
    search = fit(ClusterCountSearch(estimator, random_state=0), ONE_FAR, [1000])
    assert_array_equal(search.labels_, search.best_estimator_.fit_predict(ONE_FAR))
    assert search.best_score_ == close(scv.davies_bouldin_score(ONE_FAR, np.append(Y, -1)))
    assert search.results_["stray_fraction"][search.best_index_] == close(1 / 1001)


def test_the_default_portfolio():
    assert fit(ClusterSearch(random_state=0), ONE_FAR, [1000]).best_k_ == 4


@pytest.mark.parametrize("metric", ["manhattan", "gower", "precomputed"])
def test_the_portfolio_finds_far_strays_without_centroids(metric):
    rows = scattered(0)
    rows = metrics.pairwise_distances(rows) if metric == "precomputed" else rows
    search = ClusterSearch(metric=metric, random_state=0)
    assert fit(search, rows, list(range(1000, 1008))).best_k_ == 4


def test_one_big_spender():
    rng = np.random.default_rng(0)
    segment = np.arange(1200) % 3
    rows = rng.normal(np.array([[30, 200], [45, 900], [65, 400]])[segment], [3, 50])
    rows[7, 1] = 60_000
    with pytest.warns(UserWarning, match="position 7"):
        labels = make_pipeline(StandardScaler(), ClusterCountSearch(random_state=0)).fit_predict(
            rows
        )
    assert adjusted_rand_score(segment, labels) > 0.95


def test_sizes_shares_weights_and_the_plain_rule():
    rows = np.vstack([X, 150 + np.eye(4, 2)])
    for size in ("auto", 5, 0.01):
        search = ClusterCountSearch(min_cluster_size=size, random_state=0)
        assert fit(search, rows, [1000, 1001, 1002, 1003]).best_k_ == 4
    search = ClusterCountSearch(min_cluster_size=4, random_state=0).fit(rows)
    assert (search.best_k_, search.strays_.tolist()) == (5, [])
    assert ClusterCountSearch(min_cluster_size=1, random_state=0).fit(ONE_FAR).best_k_ == 2
    heavy = ClusterCountSearch(random_state=0).fit(ONE_FAR, sample_weight=np.r_[np.ones(1000), 10])
    assert (heavy.best_k_, heavy.strays_.tolist()) == (5, [])


def test_strays_are_penalised_whatever_becomes_of_noise():
    search = fit(ClusterCountSearch(KMeans(n_init=3), noise="ignore"), ONE_FAR, [1000])
    assert search.best_score_ == close(scv.davies_bouldin_score(X, Y) * 1001 / 1000)


def test_without_strays_nothing_changes():
    plain, default = (ClusterCountSearch(min_cluster_size=m, random_state=0) for m in (1, "auto"))
    assert_array_equal(plain.fit(X).candidate_labels_, default.fit(X).candidate_labels_)
    assert_array_equal(plain.results_["davies_bouldin"], default.results_["davies_bouldin"])


def test_forty_far_rows_among_300_000_are_a_cluster():
    rows, _ = make_blobs([300_000, 40], centers=[[0, 0], [150, 150]], random_state=0)
    search = ClusterCountSearch(random_state=0).fit(rows)
    assert (sorted(np.bincount(search.labels_)), search.strays_.size) == ([40, 300_000], 0)


@pytest.mark.filterwarnings("ignore:.* strays?, at position")
@pytest.mark.parametrize("n_rows", [9, 12, 20])
def test_three_groups_in_a_small_table(n_rows):
    tables = (make_blobs(n_rows, centers=10 * np.eye(3, 2), random_state=s)[0] for s in range(10))
    assert sum(ClusterCountSearch(random_state=0).fit(rows).best_k_ == 3 for rows in tables) >= 9


@pytest.mark.parametrize("rows", [[0, 1, 8, 9], [0, 1, 8, 9, 20, 21]])
def test_a_tiny_table_may_have_tiny_clusters(rows):
    assert ClusterCountSearch().fit(np.c_[rows]).best_k_ == len(rows) // 2


def test_one_cluster_and_strays_is_no_answer():
    with pytest.raises(ValueError, match="Only one of its 2 clusters.*min_cluster_size=1"):
        ClusterCountSearch(KMeans(n_init=10, random_state=0), k_values=[2]).fit(ONE_FAR)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("k_values", [[10, 15, 20], [2, 10, 15]])
def test_candidates_that_find_fewer_than_asked_are_judged_on_what_they_found(k_values):
    search = ClusterCountSearch(
        BayesianGaussianMixture(max_iter=300), k_values=k_values, random_state=0
    )
    assert search.fit(X[:300]).best_k_ == 4
    assert search.best_params_ == {"n_components": 10}


def test_weights_that_are_no_counts_do_not_make_a_cluster_of_one_row():
    survey = np.random.default_rng(0).uniform(100, 500, 1001)
    assert fit(ClusterCountSearch(), ONE_FAR, [1000], sample_weight=survey).best_k_ == 4


def test_a_far_pair_is_not_swallowed_in_a_small_table():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12, 2)) + np.repeat([0, 40, -20], [5, 2, 5])[:, None]
    with pytest.warns(UserWarning, match="2 rows are strays"):
        assert ClusterCountSearch(random_state=0).fit(rows).strays_.tolist() == [5, 6]


def test_a_failure_names_the_way_to_keep_a_stray():
    rows = np.vstack([np.zeros((100, 2)), [[5, 5]]])
    with pytest.raises(ValueError, match="Only one of its 2 clusters.*min_cluster_size=1"):
        ClusterCountSearch().fit(rows)
    assert ClusterCountSearch(min_cluster_size=1).fit(rows).best_k_ == 2


@pytest.mark.parametrize("weights", [None, np.arange(1001) % 2 + 1])
def test_a_scorer_leaves_out_the_strays_of_a_search(weights):
    rows = np.vstack([X, [[1e12, 1e12]]])
    search = fit(ClusterCountSearch(random_state=0), rows, [1000], sample_weight=weights)
    score = scv.get_scorer("neg_davies_bouldin")(search, rows, sample_weight=weights)
    assert score == close(-search.best_score_)


def test_a_labelling_of_pairs_is_not_passed_over_in_silence():
    rows, pairs = make_blobs(200, centers=100, cluster_std=0.001, random_state=0)
    labelings = {"pairs": pairs, "halves": rows[:, 0] > 0}
    with pytest.warns(UserWarning, match="pass min_cluster_size=2"):
        scv.compare_labelings(rows, labelings, scoring="silhouette")
    search = scv.compare_labelings(rows, labelings, scoring="silhouette", min_cluster_size=2)
    assert search.best_params_ == {"labeling": "pairs"}


def scattered(seed):
    return np.vstack([X, np.random.default_rng(seed).normal(size=(8, 2)) * 1e4])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_scattered_far_rows_under_a_metric_without_centroids(metric, seed):
    rows = metrics.pairwise_distances(scattered(seed)) if metric[0] == "p" else scattered(seed)
    search = ClusterCountSearch(metric=metric, random_state=0)
    assert fit(search, rows, list(range(1000, 1008))).best_k_ == 4


def test_a_cluster_of_scattered_far_rows_from_the_users_estimator():
    rows = np.vstack([X, [[1e4, 0], [1e4, 500], [1e4, 1000]]])
    search = ClusterCountSearch(KMeans(), k_values=[2], random_state=0)
    with pytest.warns(UserWarning, match="nothing but scattered far rows"):
        search.fit(rows)
    fit(search.set_params(k_values=[2, 7, 8]), rows, [1000, 1001, 1002])
    assert "only parts far rows" in search.results_["error"][0]


def test_a_failed_fit_leaves_nothing_of_the_one_before():
    search = ClusterCountSearch().fit(X)
    with pytest.raises(ValueError, match="NaN"):
        search.fit(X * np.nan)
    assert not hasattr(search, "best_k_")
