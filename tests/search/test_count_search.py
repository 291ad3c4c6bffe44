"""ClusterCountSearch: which k wins, and what is recorded."""

import pickle

import kmedoids
import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import NAMES, close
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler

import skclusterval as scv
from skclusterval import ClusterCountSearch

X, Y = make_blobs(200, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
WARD = AgglomerativeClustering()
at_range_end = pytest.mark.filterwarnings("ignore:The best k")


class Stripes(cluster.KMeans):
    """Equal stripes along the first column. It fails for k = 3."""

    n_fits = 0

    def fit_predict(self, X, y=None):
        Stripes.n_fits += 1
        if self.n_clusters == 3:
            raise RuntimeError("three is unlucky")
        return X[:, 0].argsort().argsort() * self.n_clusters // len(X)


@pytest.mark.parametrize("seed", range(5))
def test_standardised_wine_has_three_clusters(seed):
    wine = StandardScaler().fit_transform(load_wine().data)
    assert ClusterCountSearch(random_state=seed).fit(wine).best_k_ == 3


def test_published_iris_figures():
    iris = load_iris().data[:, :2]
    search = ClusterCountSearch(KMeans(random_state=30)).fit(iris)
    assert (search.best_k_, search.best_score_) == (3, close(0.76615946, rel=1e-8))
    with pytest.warns(UserWarning, match="largest of those tried"):
        search = ClusterCountSearch(KMeans(n_init=10, random_state=30)).fit(iris)
    assert (search.best_k_, round(search.best_score_, 4)) == (10, 0.7632)


def test_fitted_attributes():
    search = pickle.loads(pickle.dumps(ClusterCountSearch(random_state=0).fit(X)))
    table = pd.DataFrame(search.results_)
    assert table["k"].tolist() == table["n_clusters"].tolist() == list(range(2, 11))
    expected = [naive.davies_bouldin(X, labels) for labels in search.candidate_labels_]
    assert table["davies_bouldin"].tolist() == close(expected)
    assert table["rank"].tolist() == table["davies_bouldin"].rank().tolist()
    assert table["error"].isna().all()
    assert table.loc[2, ["smallest_cluster", "noise_fraction"]].tolist() == [50, 0]
    assert (table["fit_time"] > 0).all()
    assert (search.best_k_, search.best_index_, search.best_params_) == (4, 2, {"n_clusters": 4})
    assert search.best_score_ == close(min(expected)) == -search.score(X)
    assert search.candidate_labels_.dtype == np.int8
    assert type(search.best_estimator_) is KMeans
    assert search.cluster_centers_.shape == (4, 2)
    for labels in (
        search.candidate_labels_[2],
        search.predict(X),
        search.best_estimator_.predict(X),
    ):
        assert np.array_equal(labels, search.labels_)


@pytest.mark.parametrize(
    "table",
    [
        X.tolist(),
        (X * 100).astype(np.int16),
        (X * 10 + 5e6).astype(np.float32),
        X + 1.7e9,
        X * 1e-200,
        pd.DataFrame(X, columns=["a", "b"]).convert_dtypes(),
        pl.DataFrame(X),
        sparse.coo_array(X),
    ],
)
def test_the_default_takes_data_as_users_hold_it(table):
    search = ClusterCountSearch(random_state=0).fit(table)
    assert adjusted_rand_score(Y, search.labels_) == 1
    assert np.array_equal(search.predict(table), search.labels_)
    assert np.array_equal(search.best_estimator_.predict(table), search.labels_)
    assert np.array_equal(search.transform(table).argmin(axis=1), search.labels_)
    assert search.score(table) == close(-search.best_score_)
    assert search.get_feature_names_out().tolist() == [f"kmeans{i}" for i in range(4)]


@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(random_state=1),
        cluster.MiniBatchKMeans(n_init=3, random_state=1),
        cluster.BisectingKMeans(random_state=1),
        cluster.SpectralClustering(gamma=0.1, random_state=1),
        cluster.Birch(),
        GaussianMixture(random_state=1),
        kmedoids.KMedoids(2, metric="euclidean", random_state=1),
        WARD,
        AgglomerativeClustering(linkage="average", compute_distances=True),
        AgglomerativeClustering(connectivity=kneighbors_graph(X, 60), compute_full_tree=False),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_clusterer_gives_what_the_manual_loop_gives(estimator):
    settings = repr(estimator)
    search = ClusterCountSearch(estimator, k_values=range(2, 7), random_state=5).fit(X)
    assert search.best_k_ == 4
    for params, labels in zip(search.results_["params"], search.candidate_labels_):
        assert np.array_equal(labels, clone(estimator).set_params(**params).fit_predict(X))
    assert repr(search.best_estimator_) == repr(clone(estimator).set_params(**search.best_params_))
    assert repr(estimator) == settings
    assert not hasattr(estimator, "n_features_in_")


def test_agglomerative_builds_one_tree(monkeypatch):
    from scipy.cluster import hierarchy

    calls, ward = [], hierarchy.ward
    monkeypatch.setattr(hierarchy, "ward", lambda X: calls.append(None) or ward(X))
    assert ClusterCountSearch(WARD).fit(X).best_k_ == 4
    assert len(calls) == 1


def test_k_param():
    search = ClusterCountSearch(GaussianMixture(), k_param="n_components", random_state=0).fit(X)
    assert search.best_params_ == {"n_components": 4}
    with pytest.raises(ValueError, match="Did you mean 'n_clusters'"):
        ClusterCountSearch(KMeans(), k_param="n_cluster").fit(X)
    with pytest.raises(ValueError, match="k_param.*ClusterSearch"):
        ClusterCountSearch(cluster.DBSCAN()).fit(X)


def test_failures_are_recorded_and_nothing_is_fitted_twice():
    Stripes.n_fits = 0
    search = ClusterCountSearch(Stripes(), k_values=[1, 2, 3, 4, 200, 201]).fit(X)
    errors = search.results_["error"]
    assert (search.best_k_, Stripes.n_fits) == (2, 5)
    assert "at least 2 clusters" in errors[0]
    assert errors[2] == "RuntimeError: three is unlucky"
    assert "None of its 200 clusters has the 3 rows" in errors[4]
    assert "200 rows cannot hold 201" in errors[5]
    assert np.isnan(search.results_["davies_bouldin"]).tolist() == [e is not None for e in errors]
    assert search.results_["rank"].tolist() == [3, 1, 3, 2, 3, 3]
    assert (search.candidate_labels_[2] == -1).all()
    with pytest.raises(ValueError, match="(?s)All 1 candidates failed.*unlucky"):
        ClusterCountSearch(Stripes(), k_values=[3]).fit(X)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("estimator", [None, KMeans()])
def test_duplicate_rows_do_not_win_under_a_larger_k(estimator):
    search = ClusterCountSearch(estimator, k_values=[6, 5, 3, 2]).fit(X[:3].repeat(10, axis=0))
    assert (search.best_k_, search.best_score_) == (3, 0)
    assert "only 3 of the 6" in search.results_["error"][0]


def test_a_failed_fit_leaves_the_search_unfitted():
    search = ClusterCountSearch().fit(X)
    with pytest.raises(ValueError, match="NaN"):
        search.fit(np.full((20, 5), np.nan))
    with pytest.raises(NotFittedError):
        search.predict(X)


def test_ties_go_to_the_smaller_k():
    search = ClusterCountSearch(k_values=[5, 3, 4], scoring=lambda estimator, X: 1.0).fit(X)
    assert search.best_k_ == 3


@at_range_end
@pytest.mark.parametrize("name", NAMES)
def test_every_index_can_decide(name):
    search = ClusterCountSearch(WARD, k_values=range(1, 8), scoring=name).fit(X)
    assert search.best_score_ == close(scv.evaluate(X, search.labels_, name)[name])
    if name in ("wcss", "ball_hall"):
        assert search.best_k_ == 4
    else:
        best = np.nanmax if name in scv.get_scorer_names() else np.nanmin
        assert search.best_score_ == best(search.results_[name])


@pytest.mark.parametrize("estimator", [None, WARD])
@pytest.mark.parametrize("y", [None, Y])
@pytest.mark.parametrize(
    "scoring",
    [
        "neg_davies_bouldin",
        scv.get_scorer("neg_davies_bouldin"),
        scv.make_cluster_scorer(scv.davies_bouldin_score, q=1),
        scv.make_cluster_scorer(metrics.davies_bouldin_score),
        make_scorer(scv.davies_bouldin_score, greater_is_better=False),
        make_scorer(metrics.davies_bouldin_score, greater_is_better=False),
        lambda estimator, X, y=None: -scv.davies_bouldin_score(X, estimator.labels_),
    ],
)
def test_a_scorer_gives_the_scorers_value(scoring, y, estimator):
    search = ClusterCountSearch(estimator, scoring=scoring).fit(X, y)
    expected = close(-scv.davies_bouldin_score(X, Y))
    assert (search.best_k_, search.best_score_) == (4, expected)
    assert estimator is WARD or search.score(X, y) == expected


def test_a_supervised_scorer_gets_y():
    search = ClusterCountSearch(WARD, scoring=make_scorer(adjusted_rand_score)).fit(X, Y)
    assert (search.best_k_, search.best_score_) == (4, 1)


def test_the_first_scoring_decides_and_the_rest_are_reported():
    prefers_two = {"fewest": lambda estimator, X: -estimator.n_clusters, "dbi": "davies_bouldin"}
    search = ClusterCountSearch(scoring=prefers_two).fit(X)
    assert (search.best_k_, search.results_["dbi"].argmin()) == (2, 2)
    search = ClusterCountSearch(scoring=["dunn", scv.get_scorer("neg_wcss")]).fit(X)
    assert search.greater_is_better_ == {"dunn": True, "neg_wcss": True}
    assert search.results_["neg_wcss"][2] == close(-search.best_estimator_.inertia_)


def test_a_reported_scoring_that_always_fails_warns():
    with pytest.warns(UserWarning, match="No candidate has a bic score.*KMeans has no bic"):
        assert ClusterCountSearch(scoring=["dunn", "bic"]).fit(X).best_k_ == 4


@pytest.mark.parametrize("name", ["bic", "aic"])
def test_information_criteria(name):
    search = ClusterCountSearch(GaussianMixture(random_state=0), k_values=range(1, 7), scoring=name)
    assert search.fit(X).best_k_ == 4
    assert search.best_score_ == getattr(search.best_estimator_, name)(X) == -search.score(X)
    with pytest.raises(ValueError, match=f"KMeans has no {name}"):
        ClusterCountSearch(scoring=name).fit(X)


@at_range_end
@pytest.mark.parametrize(
    ("scoring", "select", "k"),
    [
        ("wcss", "best", 10),
        ("neg_wcss", None, 4),
        (scv.make_cluster_scorer(scv.wcss_score, noise="ignore"), None, 4),
        ("banfeld_raftery", "knee", 4),
        ("neighbor_agreement", "parsimonious", 2),
        ("dunn", lambda results: int(np.flatnonzero(results["k"] == 7)[0]), 7),
    ],
)
def test_select(scoring, select, k):
    search = ClusterCountSearch(WARD, scoring=scoring, select=select).fit(X)
    assert search.best_k_ == k
    assert search.results_["rank"][search.best_index_] == 1


def test_a_sampling_scorer_uses_the_searchs_seed():
    scorer = scv.make_cluster_scorer(scv.silhouette_score, sample_size=50)
    search = ClusterCountSearch(WARD, scoring=scorer, random_state=3).fit(X)
    assert search.results_["silhouette"].tolist() == close(
        [
            scv.silhouette_score(X, each, sample_size=50, random_state=3)
            for each in search.candidate_labels_
        ]
    )


def test_metrics():
    average = AgglomerativeClustering(metric="manhattan", linkage="average")
    search = ClusterCountSearch(average, scoring="silhouette").fit(X)
    assert search.best_score_ == close(scv.silhouette_score(X, Y, metric="manhattan"))
    search = ClusterCountSearch(average, metric="euclidean").fit(X)
    assert search.best_score_ == close(scv.davies_bouldin_score(X, Y))

    precomputed = clone(average).set_params(metric="precomputed")
    search = ClusterCountSearch(precomputed, scoring="dunn").fit(cdist(X, X))
    assert search.best_score_ == close(scv.dunn_score(X, Y))
    with pytest.raises(ValueError, match="silhouette, dunn"):
        ClusterCountSearch(precomputed, scoring="calinski_harabasz").fit(cdist(X, X))
    with pytest.raises(ValueError, match="similarity"):
        ClusterCountSearch(cluster.SpectralClustering(affinity="precomputed")).fit(cdist(X, X))


@pytest.mark.parametrize("estimator", [None, KMeans(n_init=5)])
def test_weights_reach_the_fits_and_the_scores(estimator):
    weights = (Y > 0) * (1 + np.arange(200) % 3)
    search = ClusterCountSearch(estimator, random_state=0).fit(X, sample_weight=weights)
    assert search.best_k_ == 3
    assert search.best_score_ == close(
        naive.davies_bouldin(X.repeat(weights, 0), Y.repeat(weights))
    )
    assert search.score(X, sample_weight=weights) == close(-search.best_score_)


def test_a_clusterer_that_cannot_take_weights_raises():
    with pytest.raises(ValueError, match="AgglomerativeClustering.fit takes no sample_weight"):
        ClusterCountSearch(WARD).fit(X, sample_weight=np.ones(200))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k_values": range(2, 10**9)}, "between 1 and 10,000"),
        ({"k_values": []}, "between 1 and 10,000"),
        ({"k_values": [2.5]}, "integer"),
        ({"k_values": [0, 2]}, "at least 1"),
        ({"k_values": 5}, "must list"),
        ({"scoring": "silhuette"}, "Did you mean 'silhouette'"),
        ({"scoring": []}, "empty"),
        ({"scoring": {"rank": "dunn"}}, "other uses"),
        ({"scoring": 3}, "scoring must be"),
        ({"select": "elbow"}, "knee"),
        ({"select": lambda results: 99}, "select returned 99"),
        ({"noise": "drop"}, "penalize"),
        ({"min_cluster_size": 0}, "number of rows"),
        ({"metric": "precomputed"}, "square distance matrix"),
        ({"estimator": KMeans}, "such as KMeans"),
    ],
)
def test_invalid_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ClusterCountSearch(**options).fit(X)


def test_too_many_rows_for_all_pairs_are_refused_before_any_fit():
    Stripes.n_fits = 0
    with pytest.raises(ValueError, match="sample_size"):
        ClusterCountSearch(Stripes(), scoring="silhouette").fit(np.zeros((600_000, 1)))
    assert Stripes.n_fits == 0


def test_a_callable_metric_decides_the_clusters_too():
    def on_the_clock(first, second):
        return 12 - abs(abs(first[0] - second[0]) - 12)

    peak = np.arange(120) % 2
    hours = np.random.default_rng(0).normal(12 * peak, 1)[:, None] % 24
    search = ClusterCountSearch(metric=on_the_clock, k_values=[2, 3, 4], random_state=0).fit(hours)
    assert metrics.adjusted_rand_score(peak, search.labels_) == 1
    assert len(set(search.predict([[23.5], [0.5]]))) == 1
