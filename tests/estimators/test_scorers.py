"""Scorers inside scikit-learn's model selection."""

import pickle
from functools import partial

import numpy as np
import pytest
import sklearn
from cases import FOUR, close
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.base import clone
from sklearn.cluster import (
    DBSCAN,
    HDBSCAN,
    OPTICS,
    AgglomerativeClustering,
    KMeans,
    SpectralClustering,
)
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    cross_validate,
    validation_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skclusterval as scv
from skclusterval import FullDataSplit, get_scorer, make_cluster_scorer
from skclusterval._clusterers.portfolio.algorithms import PortfolioFit

CORNERS = [[0, 0], [0, 10], [10, 0], [10, 10]]
X, Y = make_blobs(200, centers=CORNERS, random_state=0)
GRID = {"n_clusters": [2, 3, 4, 5]}
KMEANS = KMeans(4, n_init=3, random_state=0)
WEIGHTS = np.arange(200) % 4


@pytest.mark.parametrize("name", [*scv.get_scorer_names()[:-1], "gdi32", "silhouette_cluster_mean"])
def test_named_scorers_pickle_and_flip_the_sign(name):
    model, index = clone(KMEANS).fit(X), name.removeprefix("neg_")
    value = scv.evaluate(X, model.labels_, index)[index]
    scorer = pickle.loads(pickle.dumps(get_scorer(name)))
    assert scorer(model, X) == (value if name == index else -value)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_consensus_tunes_dbscan_and_fits_the_portfolio_once(n_jobs, monkeypatch):
    rows, moon = make_moons(300, noise=0.05, random_state=n_jobs)
    built, build = [], PortfolioFit.__init__
    monkeypatch.setattr(PortfolioFit, "__init__", lambda *a, **k: built.append(build(*a, **k)))
    scorer, grid = pickle.loads(pickle.dumps(get_scorer("consensus"))), {"eps": [0.06, 0.09, 0.2]}
    search = GridSearchCV(DBSCAN(), grid, scoring=scorer, cv=FullDataSplit(), n_jobs=n_jobs)
    assert adjusted_rand_score(moon, search.fit(rows).best_estimator_.labels_) == 1
    assert len(built) == (n_jobs == 1)  # workers fit their own
    halves = KMeans(2, random_state=0).fit(rows)
    assert scorer(halves, rows) == pytest.approx(
        adjusted_rand_score(moon, halves.labels_), abs=0.05
    )
    assert scv.ClusterSearch(DBSCAN(), grid, scoring=scorer).fit(rows).best_params_ == {"eps": 0.2}


def test_the_consensus_scorer_reads_changed_rows_weights_and_few_rows():
    rows, blob = make_blobs(200, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    scorer, model = get_scorer("consensus"), KMeans(2, random_state=0).fit(rows[blob < 2])
    assert scorer(model, rows) < 0.7
    assert scorer(model, rows, sample_weight=blob < 2) > 0.95
    rows[blob == 2] -= [0, 9]
    assert scorer(model, rows) > 0.95
    expected = scv.silhouette_score(rows[:30], model.predict(rows[:30]))
    assert scorer(model, rows[:30]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="at least 2 clusters"):
        scorer(DBSCAN(eps=99).fit(rows), rows)


@pytest.mark.parametrize("method", ["bic", "aic"])
def test_information_scorers_negate_the_method_of_the_model(method):
    scorer = pickle.loads(pickle.dumps(get_scorer(f"neg_{method}")))
    model = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    grid, scaled = {"gaussianmixture__n_components": [2, 3]}, StandardScaler().fit_transform(X)
    fits = [GaussianMixture(k, random_state=0).fit(scaled) for k in (2, 3)]
    expected = pytest.approx([-getattr(fit, method)(scaled) for fit in fits])
    tuner = GridSearchCV(model, grid, scoring={"a": scorer}, refit="a", cv=FullDataSplit()).fit(X)
    assert tuner.cv_results_["mean_test_a"] == expected
    search = scv.ClusterSearch(model, grid, scoring=scorer).fit(X)
    assert search.results_[f"neg_{method}"] == expected
    assert search.best_params_ == tuner.best_params_
    assert scorer(search, X) == pytest.approx(search.best_score_)
    with pytest.raises(ValueError, match=f"KMeans has no {method}"):
        scorer(clone(KMEANS).fit(X), X)


def test_unknown_names_and_options():
    with pytest.raises(ValueError, match="Did you mean 'neg_davies_bouldin'"):
        get_scorer("davies_bouldin")
    with pytest.raises(TypeError, match="sample_sise"):
        make_cluster_scorer(scv.silhouette_score, sample_sise=10)
    with pytest.raises(TypeError, match="get_scorer"):
        make_cluster_scorer("silhouette")


@pytest.mark.parametrize(
    ("function", "options", "sign"),
    [
        (metrics.davies_bouldin_score, {}, -1),
        (metrics.silhouette_score, {}, 1),
        (metrics.calinski_harabasz_score, {}, 1),
        (partial(scv.davies_bouldin_score, q=2), {}, -1),
        (lambda X, labels: 2.0, {}, 1),
        (lambda X, labels: 2.0, {"greater_is_better": False}, -1),
    ],
)
def test_directions(function, options, sign):
    model = clone(KMEANS).fit(X)
    assert make_cluster_scorer(function, **options)(model, X) == sign * function(X, model.labels_)


@pytest.mark.parametrize("cv", [FullDataSplit(), 2])
def test_model_selection_without_y(cv):
    one = get_scorer("neg_davies_bouldin")
    both = {"dbi": one, "silhouette": get_scorer("silhouette")}
    for search in (
        GridSearchCV(KMEANS, GRID, scoring=one, cv=cv),
        GridSearchCV(KMEANS, GRID, scoring=both, refit="silhouette", cv=cv, n_jobs=2),
        RandomizedSearchCV(KMEANS, GRID, n_iter=4, scoring=one, cv=cv),
    ):
        assert search.fit(X).best_params_ == {"n_clusters": 4}
    scores = cross_validate(KMEANS, X, scoring=both, cv=cv)
    assert scores["test_dbi"].max() < 0 < scores["test_silhouette"].min()
    _, curve = validation_curve(
        KMEANS, X, None, param_name="n_clusters", param_range=[3, 4, 5], scoring=one, cv=cv
    )
    assert curve.mean(axis=1).argmax() == 1


def test_make_scorer_of_scikit_learn_works_with_x_as_y():
    scorer = make_scorer(scv.davies_bouldin_score, greater_is_better=False)
    search = GridSearchCV(KMEANS, GRID, scoring=scorer, cv=FullDataSplit()).fit(X, X)
    assert search.best_score_ == close(-scv.davies_bouldin_score(X, Y))


@pytest.mark.parametrize("n_training_rows", [100, 150])
def test_training_labels_are_never_scored_against_other_rows(n_training_rows):
    model = AgglomerativeClustering(4).fit(X[:n_training_rows])
    with pytest.warns(UserWarning, match="FullDataSplit"):
        score = get_scorer("silhouette")(model, X[100:])
    assert score == close(scv.silhouette_score(X[100:], Y[100:]))
    assert len(model.labels_) == n_training_rows


@pytest.mark.parametrize("rows", [X + 1.7e9, (X * 100 + 5e6).astype(np.float32)])
def test_kmeans_far_from_zero(rows):
    model = clone(KMEANS).fit(rows)
    expected = close(scv.davies_bouldin_score(rows, Y))
    assert -get_scorer("neg_davies_bouldin")(model, rows) == expected
    assert scv.ClusterReport.from_estimator(model, rows).overall["davies_bouldin"] == expected


def test_dbscan_knows_its_training_rows():
    model = DBSCAN(2, min_samples=100).fit(X, sample_weight=np.full(200, 20))
    assert get_scorer("silhouette")(model, X) == scv.silhouette_score(X, model.labels_)
    with pytest.warns(UserWarning, match="FullDataSplit"):
        get_scorer("silhouette")(DBSCAN(2).fit(X), X[::-1])


def test_options_of_a_partial_count_as_given():
    model = AgglomerativeClustering(4, metric="cosine", linkage="average").fit(X)
    scorer = make_cluster_scorer(partial(scv.silhouette_score, metric="euclidean"))
    assert scorer(model, X) == scv.silhouette_score(X, model.labels_)


def test_training_rows_raise_no_warning():
    scorer = get_scorer("silhouette")
    search = GridSearchCV(AgglomerativeClustering(), GRID, scoring=scorer, cv=FullDataSplit())
    assert search.fit(X).best_score_ == close(scv.silhouette_score(X, Y))


@pytest.mark.parametrize("clusterer", [KMEANS, AgglomerativeClustering(4)])
def test_a_pipeline_is_scored_on_what_its_last_step_saw(clusterer):
    stretched, pipeline = X * [1, 1000], make_pipeline(StandardScaler(), clone(clusterer))
    expected = close(scv.silhouette_score(StandardScaler().fit_transform(X), Y))
    assert get_scorer("silhouette")(pipeline.fit(stretched), stretched) == expected
    assert (
        get_scorer("silhouette")(scv.ClusterCountSearch(pipeline).fit(stretched), stretched)
        == expected
    )


@pytest.mark.parametrize(
    ("clusterer", "options"),
    [
        (AgglomerativeClustering(4, metric="cosine", linkage="average"), {"metric": "cosine"}),
        (DBSCAN(2, metric="manhattan"), {"metric": "manhattan"}),
        (DBSCAN(2, metric="minkowski", p=3), {"metric": "minkowski", "metric_params": {"p": 3}}),
        (OPTICS(min_samples=20), {}),
    ],
)
def test_scorers_follow_the_clusterers_metric(clusterer, options):
    expected = scv.silhouette_score(X, clusterer.fit_predict(X), **options)
    assert get_scorer("silhouette")(clusterer, X) == expected
    overruled = make_cluster_scorer(scv.silhouette_score, metric="chebyshev")
    assert overruled(clusterer, X) == scv.silhouette_score(X, clusterer.labels_, metric="chebyshev")


@pytest.mark.parametrize(
    "clusterer",
    [
        AgglomerativeClustering(4, metric="precomputed", linkage="average"),
        HDBSCAN(20, metric="precomputed", copy=False),
        OPTICS(min_samples=20, metric="precomputed"),
    ],
)
def test_precomputed_distances(clusterer):
    D = cdist(X, X)
    labels = clusterer.fit_predict(D.copy())
    assert get_scorer("silhouette")(clusterer, D) == close(scv.silhouette_score(X, labels))
    assert np.array_equal(D, cdist(X, X))
    for function in (scv.calinski_harabasz_score, metrics.davies_bouldin_score):
        with pytest.raises(ValueError, match="silhouette"):
            make_cluster_scorer(function)(clusterer, D)


def test_similarities_are_refused():
    similarities = rbf_kernel(X, gamma=0.1) * (1 - np.eye(200))
    model = SpectralClustering(4, affinity="precomputed").fit(similarities)
    with pytest.raises(ValueError, match="similarity"):
        get_scorer("silhouette")(model, similarities)


def weighted_grid_search(scoring, estimator=KMEANS):
    refit = "a" if isinstance(scoring, dict) else True
    search = GridSearchCV(estimator, GRID, scoring=scoring, refit=refit, cv=FullDataSplit())
    return search.fit(X, sample_weight=WEIGHTS).best_score_


@pytest.mark.parametrize("wrap", [lambda scorer: scorer, lambda scorer: {"a": scorer, "b": scorer}])
class TestWeightsReachScorers:
    expected = close(scv.silhouette_score(X, Y, sample_weight=WEIGHTS))

    def test_with_routing(self, wrap):
        with sklearn.config_context(enable_metadata_routing=True):
            model = clone(KMEANS).set_fit_request(sample_weight=True)
            scorer = get_scorer("silhouette").set_score_request(sample_weight=True)
            assert weighted_grid_search(wrap(scorer), model) == self.expected
            with pytest.raises(ValueError, match="sample_weight"):
                weighted_grid_search(wrap(get_scorer("silhouette")), model)

    def test_without_routing(self, wrap):
        assert weighted_grid_search(wrap(get_scorer("silhouette"))) == self.expected


@pytest.mark.filterwarnings("ignore:Scoring failed", "ignore:One or more of the test scores")
@pytest.mark.parametrize("name", FOUR)
@pytest.mark.parametrize(
    ("clusterer", "grid"),
    [
        (DBSCAN(), {"eps": np.geomspace(0.1, 3, 12)}),
        (HDBSCAN(copy=True), {"min_cluster_size": [2, 3, 5, 10, 20, 40]}),
    ],
)
def test_the_noise_penalty_finds_blobs_among_noise(name, clusterer, grid):
    blobs, truth = make_blobs(600, centers=CORNERS, cluster_std=0.8, random_state=0)
    noisy = np.vstack([blobs, np.random.default_rng(0).uniform(-5, 15, (60, 2))])
    scorer = get_scorer("neg_davies_bouldin" if name == "davies_bouldin" else name)
    grid_search = GridSearchCV(clusterer, grid, scoring=scorer, cv=FullDataSplit()).fit(noisy)
    assert adjusted_rand_score(truth, grid_search.best_estimator_.labels_[:600]) >= 0.85
    search = scv.ClusterSearch(clusterer, grid, scoring=name).fit(noisy)
    assert search.best_params_ == grid_search.best_params_
