"""The geometry that indices, clusterers and criteria share, against brute force."""

import numpy as np
import pytest
from cases import blobs, close
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from skclusterval._data.dataset import Dataset
from skclusterval._geometry import neighbors
from skclusterval._geometry.centroids import Centroids
from skclusterval._geometry.copies import find_copies
from skclusterval._geometry.cross_table import adjusted_rand_index, cross_table
from skclusterval._geometry.neighbors import NeighborSearch
from skclusterval._geometry.pairs import Pairs
from skclusterval._geometry.spanning_tree import spanning_tree

CONTAINERS = [np.asarray, sparse.csr_array]


def rows_of(X, metric="euclidean"):
    return Dataset.of(X, metric=metric).rows


def pairs_of(X, metric="euclidean"):
    return Pairs(rows_of(X, metric), np.ones(X.shape[0]))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("scale", [1, 1e30])
def test_copies_are_exact_and_ordered_by_value(container, scale):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 2, (500, 4)) * [scale, 1.0, -1.0, 1.0]
    originals, sets = find_copies(rows_of(container(X)))
    assert sorted(originals) == sorted(np.unique(X + 0.0, axis=0, return_index=True)[1])
    assert np.array_equal(X[originals[sets]], X)
    other = np.tile(X, (2, 1))[rng.permutation(1000)]
    assert np.array_equal(other[find_copies(rows_of(container(other))).originals], X[originals])


def test_copies_with_missing_values_and_among_some_rows():
    X = np.array([[np.nan, 1], [0, 1], [-np.nan, 1], [np.nan, 2], [0, 1], [0, 1]])
    originals, sets = find_copies(rows_of(X, "nan_euclidean"), np.array([0, 2, 3, 4, 5]))
    assert originals[sets].tolist() == [0, 0, 3, 4, 4]


def test_copies_in_a_distance_matrix():
    rng = np.random.default_rng(0)
    X = blobs(40)[0]
    found = []
    for picks in (np.arange(40), rng.permutation(np.append(np.arange(40), [3, 3, 7]))):
        originals, sets = find_copies(rows_of(cdist(X[picks], X[picks]), "precomputed"))
        assert np.array_equal(picks[originals[sets]], picks)
        found.append(picks[originals].tolist())
    assert found[0] == found[1]


@pytest.mark.parametrize("k", [1, 4, 900])
def test_adjusted_rand_index(k):
    rng = np.random.default_rng(0)
    first, weights = rng.integers(k, size=2000), rng.integers(3, size=2000)
    second = np.where(rng.random(2000) < 0.7, first, rng.integers(k, size=2000))
    expected = adjusted_rand_score(first.repeat(weights), second.repeat(weights))
    assert adjusted_rand_index(cross_table(first, second, weights)) == close(expected)
    assert adjusted_rand_index(cross_table(first, first)) == close(1)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("d", [3, 14])
def test_neighbors_of_own_and_new_rows(monkeypatch, container, metric, d):
    monkeypatch.setattr(neighbors, "_PART_ROWS", 49)
    X, new = np.split(blobs(340, d)[0], [300])
    pairs, pool = pairs_of(container(X), metric), np.arange(0, 300, 2)
    search = NeighborSearch(pairs, pool)
    D = cdist(new, X[pool], metric)
    values, found = search.nearest_to_new(rows_of(new, metric).take(slice(None)), 5)
    assert np.array_equal(found, pool[D.argsort()[:, :5]])
    assert pairs.to_distance(values) == close(np.sort(D)[:, :5])
    D = cdist(X, X, metric) + np.diag(np.full(300, np.inf))
    assert np.array_equal(
        search.nearest_others(np.arange(300))[1][:, 0], pool[D[:, pool].argmin(1)]
    )


def test_neighbors_by_precomputed_distances_and_with_ordered_ties():
    grid = np.indices((9, 9)).reshape(2, -1).T
    D = cdist(grid, grid)
    expected = D.argsort(kind="stable")[:, 1:7]
    search = NeighborSearch(pairs_of(grid * 0.1 + 7), ordered_ties=True)
    assert np.array_equal(search.nearest_others(np.arange(81), 6)[1], expected)
    search = NeighborSearch(pairs_of(D, "precomputed"), np.array([0, 80]))
    assert search.nearest_to_new(D[[1, 79]])[1].tolist() == [[0], [80]]


def test_spanning_tree_is_minimal():
    X = blobs(300)[0]
    D = cdist(X, X)
    cores = np.sort(D)[:, 4]
    reach = np.maximum(D, np.maximum.outer(cores, cores))
    edges, lengths = spanning_tree(D.__getitem__, cores)
    assert lengths == close(np.sort(minimum_spanning_tree(np.triu(reach, 1)).data))
    assert lengths == close(reach[tuple(edges.T)])


@pytest.mark.parametrize("container", CONTAINERS)
def test_sparse_rows_to_centres_beside_an_offset_column(container):
    X = sparse.random_array((50, 30), density=0.2, rng=0).toarray()
    X[:, 3] += 1e9
    centres, labels = (X[:4] + X[4:8]) / 2, np.arange(50) % 4
    found = Centroids(container(centres)).squared_distances(sparse.csr_array(X), labels)
    assert found == close(np.square(X - centres[labels]).sum(axis=1))
