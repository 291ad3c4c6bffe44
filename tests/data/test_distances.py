"""Other metrics than the Euclidean, and precomputed distances."""

import naive
import numpy as np
import pytest
from cases import CENTROID_NAMES, PAIRWISE_NAMES, blobs, close, function
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph
from sklearn.preprocessing import normalize

import skclusterval as scv

X, LABELS = blobs(70, 5)
D = cdist(X, X)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *((name, {}) for name in ("cityblock", "cosine", "sqeuclidean", "chebyshev", "canberra")),
        ("correlation", {}),
        ("minkowski", {"p": 3}),
        (lambda a, b: abs(a - b).sum() ** 0.5, {}),
    ],
)
def test_pairwise_indices_take_any_metric(metric, params, container):
    scores = scv.evaluate(container(X), LABELS, PAIRWISE_NAMES, metric=metric, metric_params=params)
    assert scores == close({n: naive.index(n, X, LABELS, metric, **params) for n in PAIRWISE_NAMES})


@pytest.mark.parametrize(
    "metric",
    ["seuclidean", "mahalanobis", "haversine", "jaccard", "hamming", "nan_euclidean", "l1"],
)
def test_metrics_of_scikit_learn_across_tiles(metric):
    X, labels = blobs(900, 2 if metric == "haversine" else 12)
    if metric in ("jaccard", "hamming"):
        X = X > 0
    if metric == "haversine":
        X /= 10
    if metric == "nan_euclidean":
        X[::3, 0] = np.nan
    labels[:50] = -1
    expected = naive.silhouette(pairwise_distances(X[50:], metric=metric), labels[50:])
    assert scv.silhouette_score(X, labels, metric=metric, noise="ignore") == close(expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_wide_sparse_rows_give_the_dense_result(metric):
    rows = normalize(sparse.random_array((150, 600), density=0.02, rng=0, format="csr"))
    labels = np.arange(150) % 4
    names = PAIRWISE_NAMES + (CENTROID_NAMES if metric != "manhattan" else [])
    dense = scv.evaluate(rows.toarray(), labels, names, metric=metric)
    assert scv.evaluate(rows, labels, names, metric=metric) == close(dense)


def test_centroid_indices_take_cosine_as_unit_rows():
    lengths = np.logspace(-200, 200, 70)[:, None]
    names = [*CENTROID_NAMES, "gdi41", "gdi13"]
    scores = scv.evaluate(X * lengths, LABELS, [*names, "dunn"], metric="cosine")
    assert scores.pop("dunn") == close(naive.index("dunn", X, LABELS, "cosine"))
    assert scores == close({name: naive.index(name, normalize(X), LABELS) for name in names})


def test_rows_of_zeros_have_no_direction():
    rows = np.vstack([X, np.zeros(5)])
    with pytest.raises(ValueError, match="1 rows of all zeros"):
        scv.silhouette_score(rows, [*LABELS, 0], metric="cosine")
    scores = scv.evaluate(rows, [*LABELS, 0], metric="cosine", sample_weight=[1] * 70 + [0])
    assert scores == close(scv.evaluate(X, LABELS, metric="cosine"))


@pytest.mark.parametrize("name", PAIRWISE_NAMES)
def test_precomputed(name):
    options = {"metric": "precomputed"} | ({"n_features": 5} if name == "dbcv" else {})
    expected = close(function(name)(X, LABELS))
    assert function(name)(D + 1e-7 * np.eye(70), LABELS, **options) == expected
    assert function(name)((D * 1e12).astype(np.uint64), LABELS, **options) == expected
    sample = {"sample_size": 40, "random_state": 0}
    assert function(name)(D, LABELS, **options, **sample) == close(
        function(name)(X, LABELS, **sample)
    )


@pytest.mark.parametrize("name", [n for n in CENTROID_NAMES if n != "davies_bouldin"])
@pytest.mark.parametrize("metric", ["precomputed", "euclidean", "manhattan"])
def test_centroid_indices_refuse_distances(name, metric):
    with pytest.raises(ValueError, match="silhouette, dunn"):
        function(name)(D, LABELS, metric=metric)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (kneighbors_graph(X, 5, mode="distance"), "absent entries would count as distance 0"),
        (kneighbors_graph(X, 5, mode="distance").toarray(), "neighbour graph"),
        (D * np.where(np.arange(70) == 3, 1.1, 1), "not symmetric"),
        (rbf_kernel(X), "similarity"),
        (-D, "similarity"),
        (X, "square"),
        (np.where(D > 9, np.nan, D), "NaN"),
    ],
)
def test_matrices_that_are_no_distances(matrix, message):
    with pytest.raises(ValueError, match=message):
        scv.silhouette_score(matrix, LABELS, metric="precomputed")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint16])
@pytest.mark.parametrize("order", "CF")
def test_one_wrong_entry_in_a_large_matrix(dtype, order):
    X, labels = blobs(1500)
    distances = np.array(cdist(X, X) * 1000, dtype, order=order)
    score = scv.silhouette_score(distances, labels - 1, metric="precomputed", noise="ignore")
    kept = np.flatnonzero(labels)
    assert score == close(naive.silhouette(distances[kept][:, kept].astype(float), labels[kept]))
    distances[1400, 7] += dtype(distances.max() * 0.0005)
    scv.silhouette_score(distances, labels, metric="precomputed")
    distances[1400, 7] += dtype(distances.max() * 0.001)
    with pytest.raises(ValueError, match="not symmetric"):
        scv.silhouette_score(distances, labels, metric="precomputed")


def graphs(X):
    for n_neighbors in (3, 15, len(X) // 2):
        for mode in ("distance", "connectivity"):
            graph = kneighbors_graph(X, n_neighbors, mode=mode)
            yield from (graph, graph.maximum(graph.T), (graph + graph.T) / 2)
    yield radius_neighbors_graph(X, np.quantile(cdist(X, X), 0.2), mode="distance")


@pytest.mark.parametrize("shape", [(70, 2), (400, 2), (400, 50)])
def test_neighbour_graphs_are_refused_in_any_form(shape):
    X, labels = blobs(*shape)
    for graph in graphs(X):
        for matrix in (graph, graph.toarray()):
            for metric in ("precomputed", "euclidean"):
                with pytest.raises(ValueError, match="neighbour graph"):
                    scv.silhouette_score(matrix, labels, metric=metric)
    with pytest.raises(ValueError, match="neighbour graph"):
        scv.davies_bouldin_score(kneighbors_graph(X, 10, include_self=True), labels)
    assert scv.silhouette_score(sparse.hstack([graph, np.zeros((len(X), 1))]), labels) > -1


@pytest.mark.filterwarnings("ignore:Some pairs")
@pytest.mark.parametrize("seed", range(5))
def test_true_zeros_and_square_features_are_no_graphs(seed):
    rng, labels = np.random.default_rng(seed), np.arange(200) % 3
    copies = X[rng.choice(4, 200, p=[0.85, 0.05, 0.05, 0.05])]
    line = rng.normal(size=(200, 1))
    flags = np.where(rng.random((200, 3)) < 0.2, np.nan, rng.random((200, 3)) < 0.3)
    gaps = np.nan_to_num(scv.gower_distances(flags), nan=0.5)
    for distances in (cdist(copies, copies), cdist(line, line).round(), gaps):
        score = scv.silhouette_score(distances, labels, metric="precomputed")
        assert score == close(naive.silhouette(distances, labels))
    for n_rows in (12, 200):
        counts = rng.poisson(0.1, (n_rows, n_rows)) * (1 - np.eye(n_rows))
        for table in (counts, sparse.csr_array(counts)):
            score = scv.silhouette_score(table, labels[:n_rows])
            assert score == close(naive.silhouette(cdist(counts, counts), labels[:n_rows]))


def test_haversine_refuses_what_cannot_be_radians():
    degrees, labels = np.array([[48.1, 11.6], [48.2, 11.5], [-90, 151], [-34, 150]]), [0, 0, 1, 1]
    for table in (degrees, np.radians(degrees[:, ::-1])):
        with pytest.raises(ValueError, match=r"radians\(X\)"):
            scv.silhouette_score(table, labels, metric="haversine")
    radians = np.radians(degrees).astype(np.float32)
    assert scv.silhouette_score(radians, labels, metric="haversine") > 0.5


def test_dbcv_asks_for_the_dimension_of_precomputed_data():
    with pytest.raises(ValueError, match="n_features"):
        scv.dbcv_score(D, LABELS, metric="precomputed")


def test_undefined_distances_are_an_error():
    with pytest.raises(ValueError, match="gives NaN"):
        scv.silhouette_score(np.vstack([X, np.ones(5)]), [*LABELS, 0], metric="correlation")


def test_many_indices_and_labelings_share_one_pass():
    X, labels = blobs(256, 2)
    calls = []

    def metric(a, b):
        calls.append(None)
        return abs(a[0] - b[0])

    names = ["silhouette", "dunn", "mcclain_rao", "point_biserial", "gdi12"]
    scv.evaluate_many(X, [labels, labels // 2], names, metric=metric)
    assert len(calls) < 0.7 * 256**2
