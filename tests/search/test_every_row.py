"""score_samples and predict_proba of the default clusterers."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import confusion_matrix, pairwise_distances, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize

from skclusterval import ClusterCountSearch, ClusterSearch, TableEncoder

CENTRES = [[0, 0, 9], [9, 0, 0], [0, 9, 0]]
X, NEW = (make_blobs(n, centers=CENTRES, random_state=n)[0] for n in (900, 3000))


@pytest.mark.parametrize("kind", [ClusterCountSearch, ClusterSearch])
@pytest.mark.parametrize("metric", [None, "cosine", "manhattan", "gower", "precomputed"])
def test_any_metric(kind, metric):
    def given(rows):
        return pairwise_distances(rows, X) if metric == "precomputed" else rows

    search = kind(k_values=[2, 3, 4], metric=metric, random_state=0).fit(given(X))
    search = pickle.loads(pickle.dumps(search))
    assert 0.003 < np.mean(search.score_samples(given(NEW)) < 0) < 0.025
    assert search.score_samples(given([[5, 5, 5], [-40, -9, 0]])).max() < 0
    probabilities = search.predict_proba(given(NEW))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), search.predict(given(NEW)))
    assert probabilities.max(axis=1).mean() > 0.99


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_array, pd.DataFrame, np.float32, lambda X: X + 1.7e9, lambda X: X * 1e-90],
)
def test_any_container_offset_and_scale(convert):
    plain, other = (ClusterCountSearch(random_state=0).fit(rows) for rows in (X, convert(X)))
    assert_allclose(other.score_samples(convert(NEW)), plain.score_samples(NEW), atol=1e-3)
    new = NEW if convert is sparse.csr_array else convert(NEW)
    assert_allclose(
        other.predict_proba(new).max(axis=1), plain.predict_proba(NEW).max(axis=1), atol=1e-3
    )


def test_after_a_dask_fit_a_preprocessor_and_a_choice():
    expected = ClusterCountSearch(random_state=0).fit(X).score_samples(NEW)
    search = ClusterCountSearch(random_state=0).fit(da.from_array(X, 300))
    assert_allclose(search.score_samples(NEW), expected, atol=1e-6)
    table = pd.DataFrame(X, columns=list("abc"))
    search = ClusterCountSearch(preprocessor=TableEncoder(), random_state=0).fit(table)
    assert search.choose(table, k=5).predict_proba(table).shape == (900, 5)
    assert np.mean(search.score_samples(table) < 0) < 0.02


@pytest.mark.parametrize("centres", [[[0, 0], [2.5, 0]], np.eye(3, 6) * 2.2, [[0], [3], [6]]])
def test_probabilities_are_calibrated_on_overlapping_gaussians(centres):
    search = ClusterCountSearch(k_values=[len(centres)], random_state=0)
    search.fit(make_blobs(3000, centers=centres, random_state=5)[0])
    rows, truth = make_blobs(40_000, centers=centres, random_state=6)
    labels, sure = search.predict(rows), search.predict_proba(rows).max(axis=1)
    is_right = linear_sum_assignment(-confusion_matrix(labels, truth))[1][labels] == truth
    for low in (0.5, 0.6, 0.7, 0.8, 0.9):
        among = (low < sure) & (sure <= low + 0.1)
        assert is_right[among].mean() == pytest.approx(sure[among].mean(), abs=0.05)


def test_off_topic_rows_rank_last_though_they_were_fitted():
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(6, 100))

    def documents(n_rows):
        is_on_topic = np.arange(n_rows) % 10 > 0
        means = topics[rng.integers(6, size=n_rows)] * is_on_topic[:, None]
        return normalize(means + rng.normal(size=(n_rows, 100))), is_on_topic

    fitted, new = documents(1000), documents(1000)
    search = ClusterCountSearch(k_values=[8], random_state=0).fit(fitted[0])
    for rows, is_on_topic in (fitted, new):
        assert roc_auc_score(is_on_topic, search.score_samples(rows)) > 0.99


def test_the_hole_of_a_ring_belongs_to_no_cluster():
    rows = make_circles(1000, factor=0.5, noise=0.03, random_state=0)[0]
    search = ClusterSearch(random_state=0).fit(rows)
    assert search.score_samples([[0, 0], [0.75, 0]]).max() < 0 < search.score_samples([[1, 0]])[0]
    assert search.predict_proba(rows).max(axis=1).mean() > 0.99


def test_a_far_group_that_the_sample_lacks_is_sure_of_itself():
    rows = np.vstack([np.tile(X, (300, 1)), 1e6 + X[:30] / 9])
    search = ClusterCountSearch(k_values=[4], random_state=0).fit(rows)
    assert search.predict_proba(rows[-60:]).max(axis=1).min() > 0.99


def test_a_users_estimator_has_only_its_own():
    assert not hasattr(ClusterCountSearch(KMeans()), "score_samples")
    search = ClusterCountSearch(GaussianMixture(), k_values=[3]).fit(X)
    assert_array_equal(search.score_samples(NEW), search.best_estimator_.score_samples(NEW))


@pytest.mark.parametrize("metric", [None, "cosine"])
def test_a_document_without_a_known_word_belongs_nowhere(metric):
    rng = np.random.default_rng(0)
    documents = [" ".join(f"t{i % 3}w{j}" for j in rng.integers(30, size=6)) for i in range(300)]
    search = ClusterCountSearch(preprocessor=TfidfVectorizer(), k_values=[3], metric=metric)
    assert search.fit(documents).score_samples(["buy cheap pills"])[0] < 0
    assert_array_equal(search.predict_proba(documents).argmax(axis=1), search.labels_)


def test_probabilities_of_a_sparse_matrix_name_the_way_out():
    with pytest.raises(TypeError, match=r"toarray\(\).*preprocessor="):
        ClusterCountSearch().fit(X).predict_proba(sparse.csr_array(X))


def test_sparse_rows_with_long_indices_are_transformed():
    rows = sparse.csr_array(X)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    search = ClusterCountSearch(k_values=[3]).fit(rows)
    assert_allclose(search.transform(rows), search.transform(X))
