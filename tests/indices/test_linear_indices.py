"""Indices that follow from the clusters' moments under the cosine and the squared distance."""

import naive
import numpy as np
import pytest
from cases import blobs, close
from scipy import sparse
from scipy.spatial.distance import cdist

import skclusterval as scv

LINEAR = ["silhouette", "silhouette_cluster_mean", "mcclain_rao", "gdi32"]
both_metrics = pytest.mark.parametrize("metric", ["cosine", "sqeuclidean"])


def in_chunks(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(70, -1))


@both_metrics
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, in_chunks])
@pytest.mark.parametrize("weights", [None, np.arange(1, 201) % 4, np.linspace(0.3, 2, 200)])
def test_equal_the_values_from_all_pairs(metric, container, weights):
    X, labels = blobs(200, 5, 6)
    X[abs(X) < 0.3], labels[:2], labels[2:20] = 0, [7, 8], -1
    D, options = cdist(X, X, metric), {"sample_weight": weights}
    expected = scv.evaluate(D, labels, LINEAR, metric="precomputed", **options)
    assert scv.evaluate(container(X), labels, LINEAR, metric=metric, **options) == close(expected)
    expected = scv.silhouette_samples(D, labels, metric="precomputed", **options)
    found = scv.silhouette_samples(container(X), labels, metric=metric, **options)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_tight_clusters_far_apart_keep_their_digits(container):
    X, labels = blobs(300, 3, 4, spread=1)
    X = np.round(X * 1024) / 1024 + 1e12 * np.where(labels[:, None] < 2, [1, 0, 0], [0, -1, 0])
    expected = naive.silhouette_samples(cdist(X, X, "sqeuclidean"), labels)
    assert scv.silhouette_samples(container(X), labels, metric="sqeuclidean") == close(expected)


def test_nearly_parallel_rows_keep_their_digits():
    X, labels = blobs(300, 3, 4)
    X += 1e5
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    expected = naive.silhouette(cdist(unit, unit, "sqeuclidean"), labels)
    assert scv.silhouette_score(X, labels, metric="cosine") == close(expected)


@both_metrics
def test_no_row_limit_and_no_sample(metric):
    X, labels = blobs(60)
    expected = scv.evaluate(X, labels, LINEAR, metric=metric, sample_weight=np.full(60, 10_000))
    X, labels = np.tile(X, (10_000, 1)), np.tile(labels, 10_000)
    assert scv.evaluate(X, labels, LINEAR, metric=metric) == close(expected)
    assert scv.evaluate(X, labels, LINEAR, metric=metric, sample_size=9) == close(expected)


def test_rows_of_zeros_have_no_cosine():
    X, labels = blobs()
    X[5] = 0
    with pytest.raises(ValueError, match="1 rows of all zeros"):
        scv.silhouette_score(X, labels, metric="cosine")
