"""Inputs that cross blocks, tiles, panels and threads; bounded memory; samples and limits."""

import tracemalloc

import naive
import numpy as np
import pytest
from cases import (
    CENTROID_NAMES,
    FOUR,
    NAMES,
    NAMES_AND_VARIANTS,
    PAIRWISE_NAMES,
    blobs,
    close,
    function,
)
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from threadpoolctl import threadpool_limits

import skclusterval as scv
from skclusterval import _threads as threads
from skclusterval._data import rows, tasks
from skclusterval._geometry import pair_pass, pairs


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("k", [3, 30])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_tiny_blocks_give_the_same_values(monkeypatch, k, container):
    X, labels = blobs(200, 12, k)
    weights = np.arange(200) % 3
    labelings = [labels, labels - 1, labels % 2]
    expected = scv.evaluate_many(X, labelings, NAMES_AND_VARIANTS, sample_weight=weights)
    monkeypatch.setattr(pairs.Pairs, "_choose_tile_rows", lambda _: 32)
    monkeypatch.setattr(pair_pass, "_PANEL_CELLS", 200 * k)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 120)
    monkeypatch.setattr(tasks, "BLOCK_CELLS", 120)
    monkeypatch.setattr(tasks, "_LARGE_BLOCK_CELLS", 120)
    found = scv.evaluate_many(container(X), labelings, NAMES_AND_VARIANTS, sample_weight=weights)
    for name, values in found.items():
        assert values == close(expected[name]), name


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(30_000, 2), (450_000, 3), (3_000, 40)])
def test_one_labelling_and_many_give_the_definition(n_rows, n_columns, offset):
    """Alone, a labelling is measured cluster by cluster. Together they share their sums."""
    rng = np.random.default_rng(0)
    labelings = [rng.integers(-1, k, n_rows) for k in (2, 3, 4, 9)]
    X = np.round(64 * (rng.normal(size=(n_rows, n_columns)) + sum(labelings)[:, None])) / 64
    weights, names = rng.integers(3, size=n_rows), ["davies_bouldin", "calinski_harabasz"]
    options = {"sample_weight": weights, "noise": "ignore"}
    together = scv.evaluate_many(X + offset, labelings, names, **options)
    for position, labels in enumerate(labelings):
        kept = np.arange(n_rows).repeat(weights * (labels >= 0))
        for name in names:
            expected = close(getattr(naive, name)(X[kept], labels[kept]))
            assert function(name)(X + offset, labels, **options) == expected
            assert together[name][position] == expected


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_value_is_found_cluster_by_cluster(value, cause):
    X, labels = blobs(20_000, 3, 4)
    X[12_345, 1] = value
    with pytest.raises(ValueError, match=f"{cause}.* in column 1"):
        scv.davies_bouldin_score(X, labels)


@pytest.mark.parametrize("name", [*FOUR, "dbcv", "point_biserial", "neighbor_agreement"])
@pytest.mark.parametrize(("n", "k"), [(700, 2), (1000, 120)])
def test_definitions_across_tiles(name, n, k):
    X, labels = blobs(n, 2, k)
    assert function(name)(X, labels) == close(naive.index(name, X, labels))


def dunn_cases():
    rng = np.random.default_rng(0)
    uniform = rng.random((4000, 2))
    yield blobs(4000, 2, 3, spread=20)
    yield blobs(4000, 16, 5, spread=1)
    yield blobs(2000, 300, 6, spread=0.2)
    yield uniform + 1e9, KMeans(7, random_state=0).fit_predict(uniform)
    yield uniform, rng.integers(-1, 2, 4000)
    yield uniform, rng.integers(-1, 200, 4000)
    yield uniform, (uniform * 12).astype(int) @ [1, 12]
    yield np.vstack([uniform, uniform[:9]]), np.arange(4009) % 150
    yield make_circles(9000, noise=0.005, random_state=0)
    yield np.round(uniform * 9), (uniform[:, 0] * 2).astype(int)


@pytest.mark.parametrize(("X", "labels"), list(dunn_cases()))
def test_pruning_finds_the_exact_dunn_index(X, labels):
    clusters = [X[labels == label] for label in range(labels.max() + 1)]
    gap = min(cdist(a, b).min() for i, a in enumerate(clusters) for b in clusters[:i])
    diameter = max(cdist(cluster, cluster).max() for cluster in clusters)
    assert scv.dunn_score(X, labels, noise="ignore") == close(gap / diameter)


def test_exact_dunn_goes_past_the_all_pairs_limit():
    X = np.random.default_rng(0).random((600_000, 2))
    X[:4] = [[0, 0], [0.5, 1], [1, 0], [1, 1]]
    labels = X[:, 0] > 0.5
    near = abs(X[:, 0] - 0.5) < 0.01
    gap = KDTree(X[near & labels]).query(X[near & ~labels])[0].min()
    assert scv.dunn_score(X, labels) == close(gap / np.hypot(0.5, 1))


def test_threads_obey_limits_and_do_not_change_results(monkeypatch):
    (X, labels), (wide, wide_labels) = blobs(1500, 3), blobs(70_000, 64)

    def scores():
        return scv.evaluate(X, labels, NAMES), scv.evaluate(wide, wide_labels, CENTROID_NAMES)

    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    with threadpool_limits(3):
        threaded = scores()
    monkeypatch.setattr(threads, "ThreadPoolExecutor", None)
    with threadpool_limits(1):
        assert scores() == threaded


@pytest.mark.parametrize("k", [6, 6000])
def test_memory_is_bounded(k):
    X, labels = blobs(14_000, 4, k)  # n x n would take 1,570 MB, n x k 670 MB, k x k 290 MB
    assert peak_megabytes(lambda: scv.evaluate(X, labels)) < 250


def test_sparse_rows_are_not_densified():
    X = sparse.random_array((100_000, 200_000), density=30 / 200_000, rng=0, format="csr")
    for k in (10, 1000):
        labels = np.arange(100_000) % k
        assert peak_megabytes(lambda: scv.davies_bouldin_score(X, labels)) < 400  # noqa: B023


def test_memory_maps_are_not_copied(tmp_path):
    X, labels = blobs(1_000_000, 24)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert (
        peak_megabytes(lambda: scv.evaluate(mapped, labels, CENTROID_NAMES)) < mapped.nbytes / 2e6
    )


def test_a_sample_keeps_small_clusters():
    X, labels = blobs(12_000, 2, 2, seed=3)
    X, labels = np.vstack([X, X[:4] + 40]), np.append(labels, [2] * 4)
    for average in ("samples", "clusters"):
        exact = scv.silhouette_score(X, labels, average=average)
        estimates = [
            scv.silhouette_score(X, labels, average=average, sample_size=300, random_state=seed)
            for seed in range(10)
        ]
        assert estimates == pytest.approx([exact] * 10, rel=0.03)
        assert len(set(estimates)) == 10


def test_a_sample_does_not_miss_heavy_rows():
    X, labels = blobs(3000, 2, 4, spread=1)
    weights = np.where(np.arange(3000) < 10, 2000, 1)
    exact = scv.silhouette_score(X, labels, sample_weight=weights)
    for seed in range(5):
        estimate = scv.silhouette_score(
            X, labels, sample_weight=weights, sample_size=500, random_state=seed
        )
        assert estimate == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("name", sorted(set(PAIRWISE_NAMES) - {"dunn", "dbcv"}))
def test_samples_estimate_the_exact_value(name):
    X, labels = blobs(2000, 3, 4, spread=1.5)
    options = {"sample_weight": np.arange(2000) % 4}
    exact = function(name)(X, labels - 1, **options)
    estimate = function(name)(X, labels - 1, sample_size=900, random_state=0, **options)
    assert estimate == pytest.approx(exact, abs=0.03)
    assert function(name)(X, labels - 1, sample_size=1999, **options) == close(exact)


@pytest.mark.parametrize("name", ["c_index", "baker_hubert_gamma"])
def test_a_sample_of_more_clusters_than_rows(name):
    X, labels = blobs(1800, 2, 800, spread=2)
    labels[:60], X[:60] = 800, X[:60] / 9
    estimate = function(name)(X, labels, sample_size=400, random_state=0)
    assert estimate == pytest.approx(function(name)(X, labels), abs=0.03)
    X, labels = blobs(36_000, 2, 12_000, spread=1e3)
    estimate = function(name)(X, labels, sample_size=1000, random_state=0)
    assert estimate == pytest.approx(0 if name == "c_index" else 1, abs=1e-3)
    with pytest.raises(ValueError, match="at most 20,000 rows, but sample_size is 30,000"):
        function(name)(X, labels, sample_size=30_000)


def test_many_labelings_of_hashed_documents():
    X = sparse.random_array((2000, 2**20), density=30 / 2**20, rng=0, format="csr")
    labelings = [np.arange(2000) % k for k in range(2, 31)]
    assert peak_megabytes(lambda: scv.evaluate_many(X, labelings, "davies_bouldin")) < 100


def test_neighbors_among_few_distinct_rows_are_not_all_compared():
    rng = np.random.default_rng(0)
    X, labels = rng.integers(2, size=(600_000, 3)), rng.integers(3, size=600_000)
    cells = np.bincount(X @ [3, 6, 12] + labels).reshape(8, 3)
    expected = (cells * (cells - 1) / (cells.sum(axis=1, keepdims=True) - 1)).sum() / len(X)
    assert scv.neighbor_agreement_score(X, labels, metric="hamming") == close(expected)


@pytest.mark.parametrize("name", PAIRWISE_NAMES)
def test_all_pairs_are_refused_past_the_limit(name):
    X, labels = np.arange(600_000.0)[:, None], np.arange(600_000) % 2
    with pytest.raises(ValueError, match="600,000 rows are past its limit.*sample_size"):
        function(name)(X, labels, metric="manhattan")
    assert np.isfinite(
        function(name)(X, labels, metric="manhattan", sample_size=100, random_state=0)
    )


def test_dunn_is_refused_where_bounds_leave_too_many_pairs():
    X = np.random.default_rng(0).normal(size=(1_000_000, 12)).astype(np.float32)
    with pytest.raises(ValueError, match="sample_size"):
        scv.dunn_score(X, np.arange(1_000_000) % 3)


@pytest.mark.parametrize("name", ["s_dbw", "gdi53"])
def test_tables_of_all_cluster_pairs_have_a_limit(name):
    with pytest.raises(ValueError, match="2,001 clusters are past its limit"):
        scv.evaluate(*blobs(4100, 2, 2001), name)


def reshuffled_at_each_read(X, labels):
    """Dask rows and labels that share a graph, and a list with one entry per read of a chunk."""
    da, reads = pytest.importorskip("dask.array"), []

    def shuffle(chunk):
        reads.append(len(chunk))
        return np.random.default_rng(len(reads)).permutation(chunk)

    table = da.from_array(np.column_stack([X, labels]), chunks=(len(X) // 4, -1))
    table = table.map_blocks(shuffle, meta=np.empty((0, 0)))
    return table[:, :-1], table[:, -1].astype(int), reads


@pytest.mark.parametrize("offset", [0, 1e12])
def test_dask_rows_may_change_their_order_between_reads(offset):
    X, labels = blobs(400)
    X = np.round(X * 1024) / 1024 + offset * (labels[:, None] % 2)
    rows, lazy_labels, _ = reshuffled_at_each_read(X, labels)
    names = [*CENTROID_NAMES, "silhouette", "dunn"]
    found = scv.evaluate(rows, lazy_labels, names, sample_size=400)
    assert found == close(scv.evaluate(X, labels, names))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("davies_bouldin", {}),
        ("davies_bouldin", {"metric": "cosine"}),
        ("davies_bouldin", {"metric": "manhattan"}),
        ("silhouette", {"metric": "cosine"}),
        ("silhouette", {"sample_size": 400}),
    ],
)
def test_dask_rows_are_read_twice(name, options):
    X, labels = blobs(400)
    rows, lazy_labels, reads = reshuffled_at_each_read(X, labels)
    found = scv.evaluate_many(rows, [lazy_labels, lazy_labels // 2], name, **options)
    assert found[name] == close(scv.evaluate_many(X, [labels, labels // 2], name, **options)[name])
    assert sum(reads) == 2 * len(X)
