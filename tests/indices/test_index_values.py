"""Values against hand calculation, other software and the naive definitions."""

import csv
from pathlib import Path

import naive
import numpy as np
import pytest
from cases import FOUR, NAMES, NAMES_AND_VARIANTS, blobs, close, function
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs, make_circles
from sklearn.exceptions import UndefinedMetricWarning

import skclusterval as scv

REFERENCE = Path(__file__).parents[1] / "reference"
with (REFERENCE / "expected.csv").open() as file:
    EXPECTED = [(row["case"], row["index"], float(row["value"])) for row in csv.DictReader(file)]

B = np.array([[0.0], [1], [4], [5]])
PAIRS = [0, 0, 1, 1]
OF_B = {"davies_bouldin": 0.25, "calinski_harabasz": 32, "silhouette": 47 / 63, "dunn": 3}


@pytest.mark.parametrize(("case", "name", "value"), EXPECTED)
def test_other_software(case, name, value):
    table = np.loadtxt(REFERENCE / f"{case}.csv", delimiter=",", skiprows=1)
    assert scv.evaluate(table[:, :-1], table[:, -1], name)[name] == close(value)


def test_published_figures():
    X = load_iris().data[:, :2]
    labels = KMeans(3, n_init=10, random_state=30).fit_predict(X)
    assert scv.davies_bouldin_score(X, labels) == close(0.7675522686571647)
    X, labels = make_blobs(1000, centers=3, random_state=23)
    assert scv.calinski_harabasz_score(X, labels) == close(12403.892218876248)
    assert scv.dunn_score(X, labels) == close(0.46195265392964424)
    X, labels = make_blobs(1000, centers=3, cluster_std=10.0, random_state=24)
    assert scv.calinski_harabasz_score(X, labels) == close(135.29288069299935)


@pytest.mark.parametrize("name", ["davies_bouldin", "calinski_harabasz", "silhouette"])
def test_scikit_learn_on_ordinary_input(name):
    X, labels = blobs(900, 20, 7)
    value = function(name)(X, labels)
    assert type(value) is float
    assert value == close(getattr(metrics, f"{name}_score")(X, labels), rel=1e-7)


@pytest.mark.parametrize("p", [1, 2, 3.5, 400, np.inf])
@pytest.mark.parametrize("q", [1, 2, 3.5, np.inf])
def test_davies_bouldin_orders(p, q):
    X, labels = blobs(spread=0.3)
    expected = naive.davies_bouldin(X, labels, p, q)
    assert scv.davies_bouldin_score(X * 2.0**40, labels, p=p, q=q) == close(expected)
    assert scv.davies_bouldin_score(sparse.csr_array(X), labels, p=p, q=q) == close(expected)


def test_options_choose_the_variants():
    X, labels = blobs()
    for s, separation in enumerate(["single", "complete", "average", "centroid", "to_centroid"], 1):
        for d, diameter in enumerate(["complete", "average", "centroid"], 1):
            value = scv.dunn_score(X, labels, separation=separation, diameter=diameter)
            assert value == close(naive.generalised_dunn(X, labels, s, d))
    value = scv.silhouette_score(X, labels, average="clusters")
    assert value == close(naive.index("silhouette_cluster_mean", X, labels))
    value = scv.neighbor_agreement_score(X, labels, n_neighbors=3)
    assert value == close(naive.neighbor_agreement(cdist(X, X), labels, 3))


def test_silhouette_samples():
    X, labels = blobs(900)
    labels[0] = 9
    assert scv.silhouette_samples(X, labels) == close(naive.silhouette_samples(cdist(X, X), labels))


@pytest.mark.parametrize(
    "X",
    [
        *(B, B + 1.7e9, B * 1e-9, B * 2.0**-900, B * 2.0**900, (B + 5e6).astype(np.float32)),
        B.astype(np.int64) + 1_700_000_000_000_000_000,
        (B * 50 - 125).astype(np.int8),
        (B * 50).astype(np.uint8),
        sparse.csr_array(B + 1.7e9),
    ],
)
def test_offsets_and_scales(X):
    assert scv.evaluate(X, PAIRS) == close(OF_B)


def test_float32_map_coordinates():
    X, labels = blobs(20_000, 2)
    stored = (X * 20 + 5e6).astype(np.float32)
    for name in ["davies_bouldin", "calinski_harabasz"]:
        assert function(name)(stored, labels) == close(naive.index(name, stored - 5e6, labels))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["davies_bouldin", "silhouette", "dunn", "wcss", "xie_beni"])
def test_tight_clusters_far_apart(name, container):
    """Moving pairs of clusters from 1e4 to 1e12 apart leaves each one's rival where it is."""
    X, labels = blobs(1000, 3, 4, spread=1)
    X, far = np.round(X * 1024) / 1024, np.where(labels[:, None] < 2, [1, 0, 0], [0, -1, 0])
    expected = naive.index(name, X + 1e4 * far, labels)
    assert function(name)(container(X + 1e12 * far), labels) == close(expected)


def test_close_centroids_far_from_zero():
    X = np.array([[-1000], [1000], [0], [-1000], [1000], [2.0**-20]])
    for name in ["davies_bouldin", "calinski_harabasz"]:
        labels = [0, 0, 0, 1, 1, 1]
        assert function(name)(X + 1e6, labels) == close(naive.index(name, X, labels), rel=1e-6)


def test_one_centroid_is_the_worst_score():
    assert scv.davies_bouldin_score([[-1], [1], [-2], [2]], PAIRS) == np.inf
    assert scv.davies_bouldin_score(*make_circles(200, random_state=0)) == np.inf


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "values", [[0, 0, 1, 1], [0.1] * 3 + [0.7] * 3, [0.1] * 4999 + [1e9 / 3] * 7]
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_clusters_without_spread(values, container, is_weighted):
    X = np.outer(values, [1, 0.3])
    weights = np.linspace(1.1, 3, len(X)) if is_weighted else None
    scores = scv.evaluate(container(X), values, sample_weight=weights)
    assert scores == dict(zip(FOUR, [0, np.inf, pytest.approx(1), np.inf]))


def test_one_undefined_index_does_not_stop_the_others():
    with pytest.warns(UndefinedMetricWarning, match="0/0"):
        scores = scv.evaluate(np.full((4, 2), 0.1), PAIRS, NAMES)
    assert np.isnan([scores["davies_bouldin"], scores["calinski_harabasz"], scores["dunn"]]).all()
    assert scores["silhouette"] == scores["wcss"] == 0
    with pytest.warns(UndefinedMetricWarning, match="at least 2 clusters"):
        scores = scv.evaluate(B, [0, 0, 0, 0], ["silhouette", "wcss"])
    assert np.isnan(scores["silhouette"])
    assert scores["wcss"] == 17


def test_s_dbw_counts_empty_surroundings_as_separation():
    X, labels = blobs(60, 200)
    spreads = [np.linalg.norm(X[labels == label].var(axis=0)) for label in range(4)]
    assert scv.s_dbw_score(X, labels) == close(np.mean(spreads) / np.linalg.norm(X.var(axis=0)))


def test_dbcv_prefers_rings_to_halves():
    X, rings = make_circles(400, factor=0.4, noise=0.03, random_state=0)
    assert scv.dbcv_score(X, rings) > 0.3 > -0.3 > scv.dbcv_score(X, X[:, 0] > 0)


@pytest.mark.parametrize("name", ["dbcv", "neighbor_agreement"])
def test_ties_do_not_depend_on_row_order_or_scale(name):
    rng = np.random.default_rng(0)
    grid = np.indices((12, 6)).reshape(2, -1).T
    for X in (grid, rng.integers(12, size=(300, 2)), load_iris().data * 2):
        labels = np.digitize(X[:, 0], [5.5, 10.5])
        expected = function(name)(X, labels)
        for _ in range(5):
            order = rng.permutation(len(X))
            assert function(name)(X[order] * 0.1 + 3, labels[order]) == close(expected)


def test_evaluate_many_equals_one_by_one():
    X, labels = blobs(900, 3, 5)
    rng = np.random.default_rng(1)
    labelings = [labels, labels // 2, rng.integers(-1, 90, 900), np.where(X[:, 0] > 1, -1, labels)]
    together = scv.evaluate_many(X, labelings, NAMES_AND_VARIANTS)
    for position, each in enumerate(labelings):
        alone = scv.evaluate(X, each, NAMES_AND_VARIANTS)
        assert {name: values[position] for name, values in together.items()} == close(alone)
