"""Pipelines inside a search, and a search inside a Pipeline."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from cases import close
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import skclusterval as scv
from skclusterval import ClusterCountSearch

X, Y = make_blobs(200, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
X *= [1, 1000]
KMEANS = KMeans(n_init=3, random_state=0)
WEIGHTS = 1 + np.arange(200) % 3 * Y
METHODS = (
    *("predict", "fit_predict", "transform", "fit_transform", "predict_proba", "score"),
    *("get_feature_names_out", "set_output"),
)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_preprocessing_is_fitted_once_and_scored_on(n_jobs):
    calls = []
    counter = FunctionTransformer(lambda X: calls.append(None) or X)
    inner = make_pipeline(PCA(n_components=2), KMEANS)
    steps = [
        ("count", counter),
        ("skip", "passthrough"),
        ("scale", StandardScaler()),
        ("rest", inner),
    ]
    search = ClusterCountSearch(Pipeline(steps), n_jobs=n_jobs).fit(X)
    assert len(calls) == 1
    assert search.best_params_ == {"rest__kmeans__n_clusters": 4}
    assert search.best_score_ == close(
        scv.davies_bouldin_score(StandardScaler().fit_transform(X), Y)
    )
    assert search.score(X) == close(-search.best_score_)
    assert np.array_equal(search.best_estimator_.predict(X), search.labels_)
    assert not hasattr(steps[2][1], "mean_")


def test_text_columns_reach_a_column_transformer():
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(region=np.array(list("NESW"))[Y])
    columns = make_column_transformer((OneHotEncoder(), ["region"]), (StandardScaler(), ["a", "b"]))
    search = ClusterCountSearch(make_pipeline(columns, KMEANS)).fit(frame)
    assert search.best_k_ == 4
    assert search.feature_names_in_.tolist() == ["a", "b", "region"]
    assert np.array_equal(search.predict(frame), search.labels_)


def test_documents_reach_a_vectorizer():
    rng = np.random.default_rng(0)
    documents = [" ".join(f"w{topic}{i}" for i in rng.integers(5, size=30)) for topic in Y % 3]
    search = ClusterCountSearch(make_pipeline(TfidfVectorizer(), KMEANS), metric="cosine")
    assert search.fit(documents).best_k_ == 3
    assert search.score(documents) == close(-search.best_score_)


def test_steps_that_work_in_place_leave_the_data_alone():
    rows = X.copy()
    search = ClusterCountSearch(make_pipeline(StandardScaler(copy=False), KMeans(copy_x=False)))
    search.fit(rows).score(rows)
    assert np.array_equal(rows, X)


@pytest.mark.parametrize("clusterer", [KMEANS, AgglomerativeClustering(), GaussianMixture()])
def test_methods_exist_exactly_when_the_clusterers_do(clusterer):
    expected = [hasattr(clusterer, method) for method in METHODS]
    for estimator in (clusterer, make_pipeline(StandardScaler(), clusterer)):
        search = ClusterCountSearch(estimator, k_values=[2])
        assert [hasattr(search, method) for method in METHODS] == expected
        assert [hasattr(search.fit(X), method) for method in METHODS] == expected
        assert hasattr(search, "cluster_centers_") == (clusterer is KMEANS)


def test_as_the_last_step():
    pipeline = make_pipeline(
        StandardScaler(), ClusterCountSearch(GaussianMixture(), random_state=0)
    )
    labels = pipeline.fit_predict(X)
    assert np.array_equal(pipeline.predict_proba(X).argmax(axis=1), labels)
    assert pipeline.score(X) == close(-pipeline[-1].best_score_)


@pytest.mark.parametrize("estimator", [None, KMEANS])
@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_in_the_middle(estimator, output):
    search = ClusterCountSearch(estimator)
    pipeline = make_pipeline(StandardScaler(), search, DecisionTreeClassifier()).set_output(
        transform=output
    )
    pipeline = clone(pipeline).fit(X, Y)
    assert pipeline.score(X, Y) == 1
    names = [f"kmeans{i}" for i in range(4)]
    assert (
        list(pipeline[:-1].transform(X).columns)
        == list(pipeline[:-1].get_feature_names_out())
        == names
    )


def test_weights_pass_through_a_pipeline_in_a_search():
    search = ClusterCountSearch(make_pipeline(StandardScaler(), KMEANS))
    repeated = search.fit(X.repeat(WEIGHTS, axis=0)).best_score_
    assert search.fit(X, sample_weight=WEIGHTS).best_score_ == close(repeated)

    last_step_only = scv.davies_bouldin_score(
        StandardScaler().fit_transform(X), Y, sample_weight=WEIGHTS
    )
    assert search.fit(X, kmeans__sample_weight=WEIGHTS).best_score_ == close(last_step_only)
    with pytest.raises(TypeError, match="weights"):
        search.fit(X, weights=WEIGHTS)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "step",
    [
        MinMaxScaler(),
        make_column_transformer((StandardScaler(), [0]), (make_pipeline(MinMaxScaler()), [1])),
    ],
)
def test_preprocessing_follows_the_weights(step, routing):
    rows, weights = np.vstack([X, [1e4, 0]]), np.append(WEIGHTS, 0)
    search = ClusterCountSearch(make_pipeline(step, KMEANS))
    repeated = search.fit(rows.repeat(weights, axis=0)).best_score_
    with sklearn.config_context(enable_metadata_routing=routing):
        assert search.fit(rows, sample_weight=weights).best_score_ == close(repeated)


def test_a_step_may_decline_the_weights():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), KMEANS)
        search = ClusterCountSearch(pipeline).fit(X, sample_weight=WEIGHTS)
    assert search.best_estimator_[0].mean_ == close(X.mean(axis=0))


def test_weights_pass_through_a_pipeline_to_a_search():
    scaled = StandardScaler().fit_transform(X)
    expected = close(scv.davies_bouldin_score(scaled, Y, sample_weight=WEIGHTS))
    pipeline = make_pipeline(StandardScaler(), ClusterCountSearch())
    assert pipeline.fit(X, clustercountsearch__sample_weight=WEIGHTS)[-1].best_score_ == expected
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline[0].set_fit_request(sample_weight=False)
        pipeline[1].set_fit_request(sample_weight=True)
        assert pipeline.fit(X, sample_weight=WEIGHTS)[-1].best_score_ == expected
        pipeline[1].best_score_ = None
        pipeline.fit_predict(X, sample_weight=WEIGHTS)
        assert pipeline[-1].best_score_ == expected
