"""Davies-Bouldin from medoids, where the metric has no centroids."""

import naive
import numpy as np
import pytest
from cases import blobs, close
from scipy import sparse
from scipy.spatial.distance import cdist

import skclusterval as scv
from skclusterval._geometry import medoids


def test_by_hand():
    X, labels = [[0], [1], [5], [10], [12], [20]], [0, 0, 0, 1, 1, 1]
    assert scv.davies_bouldin_score(X, labels, metric="manhattan") == close((5 / 3 + 10 / 3) / 11)


@pytest.mark.parametrize("q", [1, 2, np.inf])
@pytest.mark.parametrize(("n", "k"), [(60, 4), (60, 25), (900, 2)])
@pytest.mark.parametrize(
    ("metric", "params"), [("cityblock", {}), ("sqeuclidean", {}), ("minkowski", {"p": 3})]
)
def test_equals_the_definition(metric, params, n, k, q):
    X, labels = blobs(n, 3, k)
    labels[0] = k
    D = cdist(X, X, metric, **params)
    expected = close(naive.medoid_davies_bouldin(D, labels, q))
    assert scv.davies_bouldin_score(D, labels, q=q, metric="precomputed") == expected
    for rows in (X, sparse.csr_array(X)):
        value = scv.davies_bouldin_score(rows, labels, q=q, metric=metric, metric_params=params)
        assert value == expected


def test_callables_weights_and_noise():
    X, labels = blobs()
    weights, labels = np.arange(60) % 4, labels - 1
    kept = np.arange(60).repeat(weights * (labels >= 0))
    expected = naive.medoid_davies_bouldin(cdist(X[kept], X[kept], "chebyshev"), labels[kept])
    options = {"sample_weight": weights, "noise": "ignore", "metric": lambda a, b: abs(a - b).max()}
    assert scv.evaluate(X, labels, **options, indices="davies_bouldin") == close(
        {"davies_bouldin": expected}
    )


def test_tied_medoids_do_not_depend_on_row_order():
    rng = np.random.default_rng(0)
    X = np.indices((4, 8)).reshape(2, -1).T
    labels = X[:, 1] // 2
    orders = [rng.permutation(32) for _ in range(8)]
    values = [scv.davies_bouldin_score(X[o], labels[o], metric="l1") for o in orders]
    assert values == close(values[:1] * 8)


@pytest.mark.parametrize("d", [1, 2, 20])
def test_the_search_in_large_clusters(monkeypatch, d):
    X, labels = blobs(3001, d, 2)
    X, order = np.exp(X / 4), np.random.default_rng(0).permutation(3001)
    expected = naive.medoid_davies_bouldin(cdist(X, X, "cityblock"), labels)
    monkeypatch.setattr(medoids, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr(medoids, "_sums_within", None)
    value = scv.davies_bouldin_score(X, labels, metric="manhattan")
    assert value == close(expected, rel=1e-3)
    assert scv.davies_bouldin_score(X[order], labels[order], metric="manhattan") == close(value)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_in_clusters_with_two_modes(monkeypatch, seed):
    X, modes = blobs(2400, 6, 4, spread=6, seed=seed)
    expected = scv.davies_bouldin_score(X, modes // 2, metric="manhattan")
    monkeypatch.setattr(medoids, "MAX_EXACT_ROWS", 0)
    assert scv.davies_bouldin_score(X, modes // 2, metric="manhattan") == close(expected)


def test_dask_rows():
    da = pytest.importorskip("dask.array")
    X, labels = blobs(500)
    expected = naive.medoid_davies_bouldin(cdist(X, X, "cityblock"), labels)
    lazy = da.from_array(X, chunks=(120, 3))
    assert scv.davies_bouldin_score(lazy, labels, metric="manhattan") == close(expected)


def test_p_is_for_centroids():
    with pytest.raises(ValueError, match="Leave p out"):
        scv.davies_bouldin_score(*blobs(), p=1, metric="manhattan")
