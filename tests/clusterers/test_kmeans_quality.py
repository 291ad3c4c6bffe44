"""The default sweep reaches the inertia of ten restarts."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize, scale

from skclusterval._clusterers.kmeans import sweep_kmeans
from skclusterval._data.rows import Rows


def blobs(n_rows, n_columns, n_blobs, spread=1.0):
    return make_blobs(n_rows, n_columns, centers=n_blobs, cluster_std=spread, random_state=7)[0]


def documents():
    rng = np.random.default_rng(0)
    words = rng.zipf(1.3, (600, 20)) + 100 * rng.integers(6, size=(600, 1)) * (np.arange(20) % 2)
    entries = (np.arange(600, dtype=np.int32).repeat(20), (words.ravel() % 900).astype(np.int32))
    return normalize(sparse.csr_array((np.ones(words.size), entries)))


DATA = {
    "iris": lambda: load_iris().data,
    "wine": lambda: scale(load_wine().data),
    "digits": lambda: load_digits().data,
    "few blobs": lambda: blobs(3000, 2, 4),
    "more blobs than clusters": lambda: blobs(1500, 50, 20, 3).astype(np.float32),
    "uniform": lambda: np.random.default_rng(0).random((2000, 3)),
    "heavy tails": lambda: np.random.default_rng(0).lognormal(size=(2000, 4)),
    "sparse": documents,
}


def excess_inertia(X, k_values, weights=None):
    fits = sweep_kmeans(Rows.of(X), k_values, sample_weight=weights, seed=0)
    references = [KMeans(k, n_init=10, random_state=0) for k in k_values]
    theirs = [model.fit(X, sample_weight=weights).inertia_ for model in references]
    return np.array([fit.estimator.inertia_ for fit in fits]) / theirs - 1


@pytest.mark.parametrize("name", DATA)
def test_inertia_is_that_of_ten_restarts(name):
    excess = excess_inertia(DATA[name](), range(2, 11))
    assert excess.mean() <= 0.002
    assert excess.max() <= 0.01


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_of_the_rows_loses_little(weighted):
    X = blobs(80_000, 3, 7, 2)
    weights = np.exp(X[:, 0] / 3) * (X[:, 1] > -5) if weighted else None
    assert excess_inertia(X, [3, 8], weights).max() <= 0.002


@pytest.mark.parametrize("name", ["few blobs", "heavy tails", "more blobs than clusters"])
def test_many_clusters_reach_the_inertia_of_ten_restarts(name):
    excess = excess_inertia(DATA[name](), [14, 23, 32, 33, 48, 90])
    assert excess.mean() <= 0.002
    assert excess.max() <= 0.01


@pytest.mark.parametrize("k_values", [[80], range(20, 161, 20)])
def test_eighty_planted_clusters_are_found_in_many_columns(k_values):
    rng = np.random.default_rng(1)
    truth = rng.integers(80, size=6_000)
    X = normalize(rng.normal(size=(80, 256))[truth] + 1.2 * rng.normal(size=(6_000, 256)))
    fits = sweep_kmeans(Rows.of(X.astype(np.float32)), k_values, seed=0)
    assert adjusted_rand_score(truth, fits[k_values.index(80)].labels) == 1


@pytest.mark.parametrize("far", [1e3, 1e12, 1e30])
def test_one_far_row_among_300_000_is_isolated(far):
    X = blobs(300_000, 4, 3).astype(np.float32)
    X[123_456] = far
    for fit in sweep_kmeans(Rows.of(X), [4, 40], seed=0):
        assert np.flatnonzero(fit.labels == fit.labels[123_456]).tolist() == [123_456]


def test_large_and_gapped_k():
    assert excess_inertia(blobs(2000, 4, 60, 0.5), [70, 3, 25, 40]).max() <= 0.01


@pytest.mark.parametrize("seed", range(3))
def test_forty_far_rows_among_300_000_are_found(seed):
    rng = np.random.default_rng(seed)
    X = blobs(300_040, 4, 3)
    far = rng.choice(len(X), 40, replace=False)
    X[far] = 150 + rng.normal(size=(40, 4))
    (fit,) = sweep_kmeans(Rows.of(X), [4], seed=seed)
    assert np.flatnonzero(fit.labels == fit.labels[far[0]]).tolist() == sorted(far)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [900, 60_000])
def test_one_wild_value_does_not_hide_the_clusters(n_rows, dtype):
    X, truth = make_blobs(n_rows, centers=[[0, 0], [15, 0], [0, 15]], random_state=0)
    X[5, 1], truth[5] = 999_999_999, 3
    (fit,) = sweep_kmeans(Rows.of(X.astype(dtype)), [4], seed=0)
    assert adjusted_rand_score(truth, fit.labels) == 1


def test_centres_of_separate_clusters_are_the_means_of_all_their_rows():
    X, truth = make_blobs(120_000, centers=30 * np.eye(3), random_state=0)
    (fit,) = sweep_kmeans(Rows.of(X), [3], seed=0)
    means = [X[truth == blob].mean(axis=0) for blob in fit.centres.argmax(axis=1)]
    np.testing.assert_allclose(fit.centres, means, atol=1e-9)


@pytest.mark.parametrize("name", ["iris", "few blobs"])
def test_a_quick_sweep_stays_close(name):
    rows = Rows.of(DATA[name]())
    quick, full = (sweep_kmeans(rows, range(1, 9), seed=0, quick=q) for q in (True, False))
    for fit, other in zip(quick, full):
        assert fit.estimator.inertia_ <= 1.02 * other.estimator.inertia_


def test_rows_without_structure_get_a_larger_sample():
    X = np.random.default_rng(0).normal(size=(100_000, 10))
    (fit,) = sweep_kmeans(Rows.of(X), [10], seed=0)
    converged = KMeans(10, init=fit.centres, n_init=1).fit(X)
    assert fit.estimator.inertia_ <= 1.001 * converged.inertia_


@pytest.mark.parametrize(("n_rows", "n_columns"), [(6_000, 3), (40_000, 12), (30_000, 70)])
def test_a_brief_sweep_finds_every_planted_cluster(n_rows, n_columns):
    centres = np.random.default_rng(0).uniform(-300, 300, (60, n_columns))
    X, truth = make_blobs(n_rows, centers=centres, random_state=0)
    fits = sweep_kmeans(Rows.of(X), range(10, 101, 10), seed=0)
    assert adjusted_rand_score(truth, fits[5].labels) == 1


def test_a_brief_sweep_stays_close_to_ten_restarts():
    excess = excess_inertia(blobs(8_000, 6, 25, 2.5), [4, 8, 16, 40])
    assert excess[:2].max() <= 0.005
    assert excess.max() <= 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_brief_sweep_finds_unequal_clusters_in_many_columns(seed):
    rng = np.random.default_rng(seed)
    shares = rng.uniform(1, 5, 80)
    truth = rng.choice(80, 8_000, p=shares / shares.sum())
    X = rng.normal(size=(80, 256))[truth] + 1.2 * rng.normal(size=(8_000, 256))
    (fit,) = sweep_kmeans(Rows.of(X), [80], seed=seed)
    assert adjusted_rand_score(truth, fit.labels) == 1


def test_a_brief_sweep_finds_faint_clusters_in_many_columns():
    rng = np.random.default_rng(0)
    centres, truth = 0.15 * rng.normal(size=(30, 400)), np.arange(12_000) % 30
    X = centres[truth] + rng.normal(size=(12_000, 400))
    fit, _ = sweep_kmeans(Rows.of(X), [30, 40], seed=0)
    best = KMeans(30, init=centres, n_init=1).fit_predict(X)
    assert adjusted_rand_score(truth, fit.labels) > 0.6 * adjusted_rand_score(truth, best)


@pytest.mark.parametrize("n_columns", [6, 130])
def test_the_k_of_a_brief_sweep_share_centres_and_keep_their_own_labels(n_columns):
    X = blobs(8_000, n_columns, 40, 2.5)
    fits = sweep_kmeans(Rows.of(X), range(15, 61, 5), seed=0)
    centres = np.vstack([fit.centres for fit in fits])
    assert len(np.unique(centres, axis=0)) < 0.7 * len(centres)
    for fit in fits:
        assert np.array_equal(fit.labels, fit.estimator.predict(X))
        assert len(set(fit.labels)) == fit.k
