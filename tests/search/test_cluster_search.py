"""ClusterSearch over users' grids and estimators."""

import numpy as np
import pytest
from cases import close
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import skclusterval as scv
from skclusterval import ClusterSearch

X, Y = make_circles(300, factor=0.4, noise=0.03, random_state=0)
ESTIMATORS = [KMeans(random_state=0), DBSCAN()]
GRIDS = [{"n_clusters": [2, 3]}, {"eps": [0.001, 0.2, 5]}]


@pytest.mark.parametrize("arguments", [(ESTIMATORS, GRIDS), (list(zip(ESTIMATORS, GRIDS)),)])
def test_a_list_of_estimators_each_with_its_grid(arguments):
    search = ClusterSearch(*arguments, scoring="dbcv").fit(X)
    assert (search.best_params_, search.best_k_) == ({"eps": 0.2}, 2)
    assert adjusted_rand_score(Y, search.labels_) == 1
    assert search.results_["algorithm"] == ["KMeans"] * 2 + ["DBSCAN"] * 3
    assert search.results_["k"].tolist() == [2, 3, 0, 2, 1]
    assert search.results_["noise_fraction"].tolist() == [0, 0, 1, 0, 0]
    assert search.results_["error"][2] == "Every row is noise."
    assert not hasattr(search, "predict")


def test_trees_are_shared_only_within_a_linkage():
    grid = {"linkage": ["ward", "single"], "n_clusters": [2, 3]}
    search = ClusterSearch(AgglomerativeClustering(), grid, scoring="dunn").fit(X)
    assert search.best_params_ == {"linkage": "single", "n_clusters": 2}
    for params, labels in zip(search.results_["params"], search.candidate_labels_):
        assert np.array_equal(labels, AgglomerativeClustering(**params).fit_predict(X))


def test_a_grid_may_swap_the_last_step():
    pipeline = Pipeline([("scale", StandardScaler()), ("cluster", KMeans())])
    search = ClusterSearch(pipeline, {"cluster": [KMeans(2), DBSCAN(0.4)]}, scoring="dbcv").fit(X)
    assert search.best_score_ == close(scv.dbcv_score(StandardScaler().fit_transform(X), Y))
    assert not hasattr(search.best_params_["cluster"], "labels_")


def test_different_metrics_are_refused_or_scored_in_a_stated_one():
    arguments = DBSCAN(0.2), {"metric": ["euclidean", "manhattan"]}
    with pytest.raises(ValueError, match="different spaces"):
        ClusterSearch(*arguments, scoring="dunn").fit(X)
    search = ClusterSearch(*arguments, scoring="dunn", metric="euclidean").fit(X)
    assert search.best_score_ == close(scv.dunn_score(X, Y))


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (
            make_pipeline(MinMaxScaler(), DBSCAN(0.1)),
            {"minmaxscaler__feature_range": [(0, 1), (0, 9)]},
        ),
        ([make_pipeline(StandardScaler(), DBSCAN(0.4)), KMeans(2)], None),
    ],
)
def test_candidates_that_share_no_step_are_scored_on_x(estimator, grid):
    search = ClusterSearch(estimator, grid, scoring="dunn").fit(X)
    assert search.best_score_ == close(scv.dunn_score(X, Y))


def test_rows_that_hdbscan_sets_aside_as_missing_or_infinite():
    rows = np.vstack([X, [np.nan, 0], [np.inf, 0]])
    search = ClusterSearch(HDBSCAN(copy=True), {"min_cluster_size": [10]}, scoring="dunn").fit(rows)
    assert search.labels_[-2:].tolist() == [-3, -2]
    assert search.best_score_ == close(scv.dunn_score(X, Y) * 300 / 302)


def test_refits_get_the_users_own_weights():
    def stability(min_samples, weight):
        search = ClusterSearch(
            DBSCAN(0.25, min_samples=min_samples), scoring="stability", random_state=0
        )
        return search.fit(X, sample_weight=np.full(300, weight)).best_score_

    assert stability(4, 0.5) == stability(8, 1)


def test_score_stays_in_the_stated_space():
    pipelines = [make_pipeline(scaler, KMeans(2)) for scaler in (StandardScaler(), MinMaxScaler())]
    search = ClusterSearch(pipelines, scoring="dunn", metric="euclidean").fit(X * [1, 9])
    assert search.score(X * [1, 9]) == close(search.best_score_)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, {"eps": [1]}), "needs an estimator"),
        ((ESTIMATORS, GRIDS[:1]), "one grid for each"),
        ((DBSCAN(), {"eps": range(1, 10**5), "min_samples": range(1, 10**5)}), "10,000"),
        ((DBSCAN(), {"epsilon": [1]}), "epsilon"),
    ],
)
def test_invalid_grids(arguments, message):
    with pytest.raises(ValueError, match=message):
        ClusterSearch(*arguments, scoring="dunn").fit(X)
