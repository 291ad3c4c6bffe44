"""Searches and scorers treat estimators as scikit-learn's own meta-estimators do."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from cases import close
from kmodes.kprototypes import KPrototypes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import TSNE, SpectralEmbedding
from sklearn.metrics import adjusted_rand_score, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter

import skclusterval as scv
from skclusterval import ClusterCountSearch, ClusterReport, ClusterSearch

X, Y = make_blobs(120, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
STRETCHED, SCALED = X * [1, 1000], StandardScaler().fit_transform(X)
WEIGHTS = 1.0 + np.arange(120) % 3 * (X[:, 0] > 0)
KMEANS = KMeans(4, n_init=3, random_state=0)
SILHOUETTE = scv.get_scorer("silhouette")
REFITTING = [scv.GapStatistic(2), scv.Stability(2), scv.PredictionStrength(2, threshold=0)]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


# Frozen steps


def test_a_frozen_pipeline_is_scored_as_it_was_before():
    frozen = FrozenEstimator(make_pipeline(StandardScaler(), clone(KMEANS)).fit(STRETCHED))
    expected = close(scv.silhouette_score(SCALED, Y))
    assert ClusterReport.from_estimator(frozen, STRETCHED).overall["silhouette"] == expected
    assert SILHOUETTE(make_pipeline("passthrough", frozen), STRETCHED) == expected


def test_frozen_steps_are_neither_seeded_nor_weighted_nor_confused():
    frozen = [FrozenEstimator(PCA(1).fit(X * stretch)) for stretch in ([9, 1], [1, 9])]
    pipelines = [make_pipeline(each, KMeans(2, n_init=3)) for each in frozen]
    search = ClusterSearch(pipelines, scoring="dunn", random_state=0).fit(X, sample_weight=WEIGHTS)
    for pipeline, labels in zip(pipelines, search.candidate_labels_):
        assert adjusted_rand_score(clone(pipeline).fit_predict(X), labels) == 1
    assert adjusted_rand_score(*search.candidate_labels_) < 0.1
    assert frozen[0].estimator.random_state is None


# The space that is scored

WINE = load_wine().data
REDUCING = Pipeline([("scale", StandardScaler()), ("pca", PCA()), ("kmeans", KMEANS)])
GRID = {"pca__n_components": [1, 2, 5], "kmeans__n_clusters": [2, 3, 4]}


@pytest.mark.parametrize("options", [{}, {"metric": "euclidean"}, {"score_on": "scale"}])
def test_candidates_are_scored_on_the_steps_that_they_share(options):
    search = ClusterSearch(REDUCING, GRID, scoring="silhouette", **options).fit(WINE)
    expected = close(scv.silhouette_score(StandardScaler().fit_transform(WINE), search.labels_))
    assert (search.best_k_, search.best_score_, search.score(WINE)) == (3, expected, expected)
    assert_array_equal(clone(search.best_estimator_).fit_predict(WINE), search.labels_)
    report = search.report(WINE)
    assert (report.overall["silhouette"], report.search.scored_on) == (expected, "scale")
    assert "KMeans(n_clusters=3), pca__n_components=" in str(report)


@pytest.mark.parametrize("scoring", REFITTING, ids=str)
def test_refits_start_from_the_scored_step(scoring):
    grid = {"pca__n_components": [1, 2], "kmeans__n_clusters": [4]}
    search = ClusterSearch(REDUCING, grid, scoring=scoring, random_state=0).fit(STRETCHED)
    assert search.best_params_["pca__n_components"] == 2


def test_score_on_in_scorers():
    scorer = scv.make_cluster_scorer(scv.silhouette_score, score_on="scale")
    search = GridSearchCV(REDUCING, GRID, scoring=scorer, cv=scv.FullDataSplit()).fit(WINE)
    assert search.best_params_["pca__n_components"] > 1
    ours = ClusterCountSearch(clone(REDUCING).set_params(pca__n_components=2), scoring=scorer)
    assert ours.fit(WINE).best_score_ == close(scorer(ours.best_estimator_, WINE))
    on_input = scv.get_scorer("silhouette", score_on="input")
    assert on_input(ours, WINE) == scv.silhouette_score(WINE, ours.labels_)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (REDUCING, {"score_on": "pca"}, "differ at or before"),
        (REDUCING, {"score_on": "scaler"}, "Did you mean 'scale'"),
        (clone(REDUCING).set_params(kmeans=GaussianMixture()), {"scoring": "bic"}, "likelihood"),
    ],
)
def test_spaces_that_cannot_be_compared(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        ClusterSearch(estimator, {"pca__n_components": [1, 2]}, **options).fit(WINE)


# Metadata routing


def centres(search):
    return search.best_estimator_.cluster_centers_


@pytest.mark.usefixtures("routing")
def test_requests_are_obeyed():
    plain, weighted = (clone(KMEANS).fit(X, sample_weight=w) for w in (None, WEIGHTS))

    def search(request, **params):
        kmeans = clone(KMEANS).set_fit_request(sample_weight=request)
        return ClusterCountSearch(kmeans, k_values=[4]).fit(X, **params)

    declined, aliased = search(False, sample_weight=WEIGHTS), search("mass", mass=WEIGHTS)
    assert_allclose(centres(declined), plain.cluster_centers_)
    assert_allclose(centres(aliased), weighted.cluster_centers_)
    assert declined.best_score_ == close(scv.davies_bouldin_score(X, Y, sample_weight=WEIGHTS))
    assert aliased.best_score_ == close(scv.davies_bouldin_score(X, Y))
    assert isinstance(aliased.get_metadata_routing(), MetadataRouter)
    with pytest.raises(TypeError, match="masses"):
        search("mass", masses=WEIGHTS)


@pytest.mark.usefixtures("routing")
def test_aliases_pass_through_pipelines_on_both_sides():
    scaler = StandardScaler().set_fit_request(sample_weight="for_scaler")
    kmeans = clone(KMEANS).set_fit_request(sample_weight="for_kmeans")
    scorer = scv.get_scorer("silhouette").set_score_request(sample_weight="for_scores")
    search = ClusterCountSearch(make_pipeline(scaler, kmeans), k_values=[4], scoring=scorer)
    weights = {"for_scaler": WEIGHTS, "for_kmeans": WEIGHTS**2, "for_scores": WEIGHTS**3}
    make_pipeline(search).fit(X, **weights)
    scaled = StandardScaler().fit(X, sample_weight=WEIGHTS).transform(X)
    expected = clone(KMEANS).fit(scaled, sample_weight=WEIGHTS**2).cluster_centers_
    assert_allclose(search.cluster_centers_, expected)
    assert search.best_score_ == close(scv.silhouette_score(scaled, Y, sample_weight=WEIGHTS**3))


@pytest.mark.usefixtures("routing")
def test_the_search_may_decline_weights_for_its_scores():
    search = ClusterCountSearch(KMEANS, k_values=[4]).set_fit_request(sample_weight=False)
    assert search.fit(X, sample_weight=WEIGHTS).best_score_ == close(scv.davies_bouldin_score(X, Y))


# Pipelines fit themselves


class Counting(TransformerMixin, BaseEstimator):
    n_fits = 0

    def fit(self, X, y=None):
        Counting.n_fits += 1
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


def test_a_pipelines_memory_is_used(tmp_path):
    Counting.n_fits = 0
    pipeline = make_pipeline(Counting(), KMEANS, memory=str(tmp_path))
    searches = [ClusterCountSearch(pipeline).fit(X) for _ in range(2)]
    assert Counting.n_fits == 1
    assert_array_equal(searches[1].predict(X), searches[0].labels_)


class Stamped(Pipeline):
    def fit(self, X, y=None, **params):
        self.n_rows_ = len(X)
        return super().fit(X, y, **params)


def test_a_pipeline_subclass_runs_its_own_fit():
    search = ClusterCountSearch(Stamped([("scale", StandardScaler()), ("kmeans", KMEANS)])).fit(X)
    assert (type(search.best_estimator_), search.best_estimator_.n_rows_) == (Stamped, 120)


def test_a_sampler_chooses_the_rows_of_the_fit():
    imblearn = pytest.importorskip("imblearn")
    make_sampling_pipeline = imblearn.pipeline.make_pipeline
    sampler = imblearn.FunctionSampler(func=lambda X, y: (X[::2], y[::2]), validate=False)
    pipeline = make_sampling_pipeline(sampler, StandardScaler(), KMEANS)
    search = ClusterCountSearch(pipeline, scoring=["silhouette", scv.Stability(2)])
    search, loop = search.fit(STRETCHED, Y), clone(pipeline).fit(STRETCHED, Y)
    assert_allclose(search.cluster_centers_, loop[-1].cluster_centers_)
    assert_array_equal(search.labels_, loop.predict(STRETCHED))
    assert search.best_score_ == close(SILHOUETTE(loop, STRETCHED))
    assert search.report(STRETCHED).overall["silhouette"] == close(search.best_score_)
    with pytest.raises(ValueError, match="sampler changes the rows"):
        ClusterCountSearch(make_sampling_pipeline(sampler, AgglomerativeClustering())).fit(X, Y)


# Arguments of fit


@pytest.mark.parametrize("scoring", REFITTING, ids=str)
def test_arguments_reach_refits_and_follow_their_rows(scoring):
    calls = []

    class Picky(KMeans):
        def fit(self, X, y=None, *, columns, first_column):
            calls.append(len(X) == len(first_column) and columns == [0, 1])
            if scoring.name != "gap":
                assert_array_equal(X[:, 0], first_column)
            return super().fit(X)

        def fit_predict(self, X, y=None, **params):
            return self.fit(X, **params).labels_

    search = ClusterCountSearch(Picky(n_init=1), k_values=[4], scoring=scoring)
    assert search.fit(X, columns=[0, 1], first_column=X[:, 0]).results_["error"] == [None]
    assert len(calls) > 2
    assert all(calls)


def test_kprototypes_gets_its_categorical_columns_everywhere():
    frame = pd.DataFrame({"a": X[:, 0], "plan": np.array(["x", "y"])[Y % 2]})
    estimator = KPrototypes(n_init=2, gamma=30, random_state=0)
    options = {"k_values": [4], "scoring": ["silhouette", *REFITTING[1:]], "metric": "gower"}
    search = ClusterCountSearch(estimator, **options).fit(frame, categorical=[1])
    assert np.isfinite([search.results_[name] for name in search.greater_is_better_]).all()
    assert_array_equal(search.predict(frame, categorical=[1]), search.labels_)
    assert_array_equal(search.predict(frame), search.labels_)
    assert search.report(frame[:50]).clusters["size"].sum() == 50


# Other kinds of step


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize("step", [TSNE(max_iter=300, perplexity=10), SpectralEmbedding(3)])
def test_steps_that_cannot_transform(step):
    search = ClusterCountSearch(make_pipeline(step, KMEANS), k_values=[4], random_state=0).fit(X)
    for fitted in (search, search.best_estimator_):
        overall = ClusterReport.from_estimator(fitted, X).overall
        assert overall["davies_bouldin"] == close(search.best_score_)
        with pytest.raises(ValueError, match="same rows in the same order"):
            ClusterReport.from_estimator(fitted, X[::-1])
    assert not hasattr(search, "predict")


class WithoutTags:
    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def get_params(self, deep=True):
        return {"n_clusters": self.n_clusters}

    def set_params(self, **params):
        vars(self).update(params)
        return self

    def fit(self, X, y=None):
        self.labels_ = KMeans(self.n_clusters, n_init=3, random_state=0).fit_predict(X)
        return self

    def fit_predict(self, X, y=None):
        return self.fit(X).labels_


@pytest.mark.parametrize(
    "estimator", [WithoutTags(), make_pipeline(StandardScaler(), WithoutTags())]
)
def test_a_clusterer_without_tags(estimator):
    search = ClusterCountSearch(estimator).fit(X)
    assert search.report(X).search.winner.k == 4
    assert SILHOUETTE(search.best_estimator_, X) > 0.7


def test_the_allow_nan_tag_follows_the_clusterer():
    assert get_tags(ClusterSearch(HDBSCAN())).input_tags.allow_nan
    assert not get_tags(ClusterCountSearch(KMeans())).input_tags.allow_nan
    assert not get_tags(ClusterCountSearch()).input_tags.allow_nan


# Scorers of other makers


def test_a_function_without_weights_gets_none():
    search = ClusterCountSearch(KMEANS, scoring=make_scorer(adjusted_rand_score))
    assert (search.fit(X, Y, sample_weight=WEIGHTS).best_k_, search.best_score_) == (4, 1)


@pytest.mark.parametrize("y", [None, Y])
def test_y_is_not_passed_as_a_scorers_option(y):
    search = ClusterCountSearch(
        scoring=lambda model, X, power=2: -((model.n_clusters - 5) ** power)
    )
    assert search.fit(X, y).results_["score"][:3].tolist() == [-9, -4, -1]


# Frames


@pytest.mark.parametrize("estimator", [None, KMEANS, make_pipeline(StandardScaler(), KMEANS)])
def test_errors_name_the_columns_with_missing_values(estimator):
    frame = pd.DataFrame(X, columns=["age", "income"])
    gappy, search = frame.assign(income=frame.income.mask(Y == 0)), ClusterCountSearch(estimator)
    for call in (search.fit(frame).predict, search.fit):
        with pytest.raises(ValueError, match="NaN.*'income'"):
            call(gappy)


def test_weights_in_another_order_are_refused_before_a_pipeline_drops_the_index():
    search = ClusterCountSearch(make_pipeline(StandardScaler(), KMEANS))
    with pytest.raises(ValueError, match="another order"):
        search.fit(pd.DataFrame(X).sort_values(0), sample_weight=pd.Series(WEIGHTS))


@pytest.mark.parametrize("estimator", [None, KMEANS])
def test_a_running_number_is_named(estimator):
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(customer=np.arange(1000, 1120))
    with pytest.warns(UserWarning, match="running numbers or IDs, 'customer'"):
        ClusterCountSearch(estimator, k_values=[4]).fit(frame)


# Whose rows


@pytest.mark.parametrize("change", [lambda X: X + 1000, lambda X: X * 2, lambda X: X[:, ::-1]])
def test_other_values_are_other_rows(change):
    search = ClusterCountSearch(AgglomerativeClustering()).fit(X)
    with pytest.raises(ValueError, match="same rows in the same order"):
        search.report(change(X))


def test_one_changed_cell_among_many_rows_shows():
    rows = make_blobs(50_000, random_state=0)[0]
    search = ClusterCountSearch(k_values=[3], random_state=0).fit(rows)
    rows[12_345, 1] += 0.01
    assert "not the rows" in str(search.report(rows, sample_size=100))


def test_a_randomised_transformer_gives_the_same_rows_again():
    rows = make_blobs(300, 400, centers=4, random_state=0)[0]
    pca = PCA(4, svd_solver="randomized", random_state=0)
    pipeline = make_pipeline(pca, ClusterCountSearch(AgglomerativeClustering())).fit(rows)
    assert ClusterReport.from_estimator(pipeline, rows).search.winner.k == 4
