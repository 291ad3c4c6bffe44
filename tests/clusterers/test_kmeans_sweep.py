"""What the default sweep returns, for every kind of input."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import CancelledError

import dask.array as da
import joblib
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

from skclusterval._clusterers.kmeans import KMeansSweep, predict_kmeans, sweep_kmeans
from skclusterval._clusterers.kmeans.lloyd import WeightedRows, lloyd
from skclusterval._clusterers.kmeans.sample import draw_samples
from skclusterval._data.blocks import with_short_indices
from skclusterval._data.dataset import Dataset
from skclusterval._data.rows import Rows
from skclusterval._geometry.assignment import assign_rows, nearest_centre
from skclusterval._pool import Pool
from skclusterval._threads import map_in_threads, usable_cores

# Below and above the size from which rows are sampled.
SIZES = [400, 60_000]


def sweep(X, k_values=(2, 5), seed=0, **options):
    return sweep_kmeans(Rows.of(X), k_values, seed=seed, **options)


def noise(n_rows, n_columns=3):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def assert_same_labels(fits, others):
    for fit, other in zip(fits, others, strict=True):
        np.testing.assert_array_equal(fit.labels, other.labels)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("n_rows", SIZES)
def test_the_estimator_is_a_fitted_kmeans(n_rows, dtype):
    X = (100 * noise(n_rows, 5)).astype(dtype)
    X.flags.writeable = False
    for fit in sweep(X, [1, 7]):
        model = pickle.loads(pickle.dumps(fit.estimator))
        squared = cdist(X, model.cluster_centers_, "sqeuclidean")
        assert type(model) is KMeans
        assert fit.labels.dtype == np.int8
        np.testing.assert_array_equal(model.predict(X), fit.labels)
        np.testing.assert_array_equal(model.labels_, fit.labels)
        np.testing.assert_array_equal(nearest_centre(Rows.of(X), fit.centres), fit.labels)
        assert model.inertia_ == pytest.approx(squared.min(axis=1).sum(), rel=1e-9)
        assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-3)
        assert model.transform(X).shape == (n_rows, len(model.get_feature_names_out()))
        assert clone(model).fit(X[:50]).cluster_centers_.shape == (fit.k, 5)


def test_fits_come_in_the_order_asked_and_too_large_k_is_an_error():
    fits = sweep(noise(200), [200, 3, 201, 3, 130])
    assert [fit.error is None for fit in fits] == [True, True, False, True, True]
    assert [len(set(fit.labels)) for fit in fits if not fit.error] == [200, 3, 3, 130]
    assert [fit.labels.dtype for fit in fits[:2]] == [np.int16, np.int8]
    assert "n_samples=200" in fits[2].error


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_distinct", [1, 3])
@pytest.mark.parametrize("n_rows", SIZES)
def test_duplicate_rows_give_fewer_clusters(n_rows, n_distinct, container):
    truth = np.arange(n_rows) % n_distinct
    X = container(0.1 * np.outer(truth, [1, 7]))
    for fit in sweep(X, [3, 6, 40]):
        assert adjusted_rand_score(truth, fit.labels) == 1
        np.testing.assert_array_equal(fit.estimator.predict(X), fit.labels)


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [
        (1, 1.7e9, np.float64),
        (1, 5e6, np.float32),
        (1e-200, 0, np.float64),
        (1e200, 0, np.float64),
        (1e-30, 0, np.float32),
        (1e30, 0, np.float32),
    ],
)
@pytest.mark.parametrize("n_rows", SIZES)
def test_offset_and_scale_do_not_matter(n_rows, scale, offset, dtype):
    X, truth = make_blobs(n_rows, centers=[[0, 0], [15, 0], [0, 15]], random_state=0)
    X = (X * scale + offset).astype(dtype)
    (fit,) = sweep(X, [3])
    model = fit.estimator
    distances = cdist((np.float64(X) - offset) / scale, (fit.centres - offset) / scale)
    assert adjusted_rand_score(truth, fit.labels) == 1
    np.testing.assert_array_equal(model.predict(X), fit.labels)
    np.testing.assert_allclose(model.transform(X) / scale, distances, rtol=1e-6)
    assert model.score(X) == pytest.approx(-model.inertia_)


def test_nearest_centre_tells_close_centres_apart_beside_a_far_one():
    centres = np.array([[0.0], [1.0], [1e9], [1e9 + 1]])
    X = np.array([[0.49], [0.51], [1e9 + 0.49], [1e9 + 0.51]])
    assert nearest_centre(Rows.of(X), centres).tolist() == [0, 1, 2, 3]


def rows_near_a_border(n_columns, offset):
    """Two centres, rows from 1e-9 to 1 off the border between them, and the side of each."""
    rng = np.random.default_rng(n_columns)
    middle, step = offset + rng.normal(size=n_columns), rng.normal(size=n_columns)
    along = rng.normal(size=(20_000, n_columns))
    along -= np.outer(along @ step / (step @ step), step)
    across = rng.choice([-1, 1], 20_000) * np.where(
        rng.random(20_000) < 0.002, 10 ** rng.uniform(-9, -4, 20_000), rng.uniform(0.1, 1, 20_000)
    )
    return np.array([middle - step, middle + step]), middle + along + np.outer(across, step), across


@pytest.mark.parametrize("offset", [0, 5, 1e3])
@pytest.mark.parametrize("n_columns", [1, 3, 40, 300])
def test_float32_screening_mislabels_no_row_near_a_border(n_columns, offset):
    centres, X, across = rows_near_a_border(n_columns, offset)
    in_order, flipped = assign_rows(Rows.of(X), [centres, centres[::-1]])
    np.testing.assert_array_equal(in_order, across > 0)
    np.testing.assert_array_equal(flipped, across < 0)


@pytest.mark.parametrize("n_columns", [3, 40, 300])
def test_float32_rows_on_a_border_get_the_label_that_kmeans_predicts(n_columns):
    centres, X, _ = rows_near_a_border(n_columns, 5)
    X, model = X.astype(np.float32), KMeans(2, random_state=0).fit(centres.astype(np.float32))
    model.cluster_centers_ = centres.astype(np.float32)
    np.testing.assert_array_equal(nearest_centre(Rows.of(X), centres), model.predict(X))


def test_integer_weights_are_repeated_rows_in_any_order():
    X, rng = noise(500), np.random.default_rng(1)
    counts = rng.integers(4, size=len(X))
    repeated = rng.permutation(X.repeat(counts, axis=0))
    for fit, other in zip(sweep(X, sample_weight=counts.astype(float)), sweep(repeated)):
        np.testing.assert_array_equal(fit.centres, other.centres)
        assert fit.estimator.inertia_ == pytest.approx(other.estimator.inertia_)


def test_a_few_weighted_rows_among_many_of_zero_weight():
    X, weights = noise(70_000), np.zeros(70_000)
    weights[[5, 40_000, 69_999]] = 1, 1000, 3
    (fit,) = sweep(X, [3], sample_weight=weights)
    np.testing.assert_allclose(fit.centres[fit.labels[weights > 0]], X[weights > 0])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_far_rows_are_drawn_even_if_they_fall_in_the_pilot(container):
    X = noise(30_000, 2)
    X[np.arange(40) * 700] *= 1e6
    data = Dataset.of(container(X))
    assert abs(data.pilot.rows.matrix).max() > 1_000
    drawn, weights = draw_samples(data, 5_000, 1, np.random.default_rng(0))(1)
    assert (abs(sparse.csr_array(drawn)).max(axis=1).toarray() > 1_000).sum() == 40
    assert weights.sum() == pytest.approx(30_000)


@pytest.mark.parametrize("n_columns", [6, 80])
def test_sparse_rows_give_the_dense_result(n_columns):
    X = noise(500, n_columns) * (np.random.default_rng(1).random((500, n_columns)) < 0.3)
    for fit, other in zip(sweep(sparse.coo_matrix(X)), sweep(X)):
        assert adjusted_rand_score(fit.labels, other.labels) == 1
        assert fit.estimator.inertia_ == pytest.approx(other.estimator.inertia_)


def test_time_stamps_beside_one_hot_columns():
    stamps, truth = make_blobs(300, centers=1.7e9 + np.array([[0], [20], [40]]), random_state=0)
    X = np.column_stack([stamps, np.eye(100)[np.arange(300) % 100]])
    (fit,) = sweep(sparse.csr_array(X), [3])
    assert adjusted_rand_score(truth, fit.labels) == 1
    assert fit.estimator.inertia_ == pytest.approx(((X - fit.centres[fit.labels]) ** 2).sum())


def test_wide_sparse_rows_are_sampled_and_stay_sparse():
    n_rows, rng = 60_000, np.random.default_rng(0)
    topic = rng.integers(3, size=n_rows)
    columns = np.column_stack([topic, rng.integers(3, 20_000, size=n_rows)]).ravel()
    X = sparse.csr_array((np.tile([2.0, 1.0], n_rows), columns, 2 * np.arange(n_rows + 1)))
    (fit,), peak = with_peak_memory(lambda: sweep(X, [3]))
    assert adjusted_rand_score(topic, fit.labels) == 1
    assert peak < 100e6


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("n_rows", SIZES)
def test_a_value_that_is_not_finite_is_refused(n_rows, value):
    X = noise(n_rows)
    X[123, 1] = value
    with pytest.raises(ValueError, match="NaN" if np.isnan(value) else "infinity"):
        sweep(X)


def test_the_seed_alone_fixes_the_result():
    X = noise(60_000).astype(np.float32)
    limits = threadpool_info()
    expected = sweep(X)
    others = []
    for backend in ("threading", "loky"):
        with joblib.parallel_config(backend):
            others.append(KMeansSweep([2, 5])(Dataset.of(X), 0, Pool(2)))
    assert threadpool_info()[: len(limits)] == limits
    with threadpool_limits(1):
        others.append(sweep(X))
    for fits in others:
        np.testing.assert_array_equal(fits[1].centres, expected[1].centres)
        assert_same_labels(fits, expected)
    assert not np.array_equal(sweep(X, seed=1)[1].centres, expected[1].centres)


@pytest.mark.parametrize("n_rows", SIZES)
def test_dask_rows_give_lazy_labels_equal_to_those_in_memory(n_rows):
    X, weights = noise(n_rows), np.random.default_rng(1).random(n_rows)
    chunks = (n_rows - 301, 0, 1, 300)
    fits = sweep(da.from_array(X, (chunks, 2)), sample_weight=da.from_array(weights, (chunks,)))
    expected = sweep(X, sample_weight=weights)
    assert isinstance(fits[0].labels, da.Array)
    assert_same_labels(fits, expected)
    assert fits[1].estimator.inertia_ == pytest.approx(expected[1].estimator.inertia_)


def with_peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_memory_map_is_not_copied(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (1_200_000, 24))
    np.random.default_rng(0).random(dtype=np.float32, out=X)
    X[::2] += 3
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    labels, peak = with_peak_memory(lambda: sweep(X, [2, 3])[0].estimator.labels_)
    assert (labels[::2] == labels[0]).all()
    assert (labels[1::2] != labels[0]).all()
    assert peak < X.nbytes / 2


def test_hashed_columns_cost_memory_only_in_the_winner():
    rng = np.random.default_rng(0)
    entries = np.arange(2_000).repeat(30), rng.integers(2**20, size=60_000)
    X = sparse.csr_array((np.ones(60_000), entries), (2_000, 2**20))
    fits, peak = with_peak_memory(lambda: sweep(X, range(2, 31)))
    assert peak < 200e6
    np.testing.assert_array_equal(fits[3].estimator.predict(with_short_indices(X)), fits[3].labels)


@pytest.mark.parametrize("offset", [0, 1e5])
@pytest.mark.parametrize("far", [1e12, -1e30])
@pytest.mark.parametrize("n_rows", SIZES)
def test_far_rows_of_zero_weight_disturb_nothing(n_rows, far, offset):
    X = make_blobs(n_rows, centers=[[-15, 0], [15, 0], [0, 15]], random_state=0)[0] + offset
    X, weights = X.astype(np.float32), np.arange(n_rows) % 10 * 1.0
    (clean,) = sweep(X, [3], sample_weight=weights)
    X[::10, 0] = far
    (fit,) = sweep(X, [3], sample_weight=weights)
    np.testing.assert_array_equal(fit.centres, clean.centres)
    assert fit.estimator.inertia_ == pytest.approx(clean.estimator.inertia_)
    assert set(fit.labels[::10]) == {np.argmax(far * fit.centres[:, 0])}
    assert predict_kmeans(fit.estimator, X[:1]) == fit.labels[0]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, da.from_array])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_predict_gives_the_labels_for_one_row_or_many(offset, container):
    X = noise(30_000) + offset
    (fit,) = sweep(X, [5])
    for part in (slice(7, 8), slice(50), slice(None)):
        labels = predict_kmeans(fit.estimator, container(X[part]))
        assert isinstance(labels, da.Array) == (container is da.from_array)
        assert labels.dtype == np.int32
        np.testing.assert_array_equal(labels, fit.labels[part])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([[0, np.nan, 0]], "NaN"),
        ([[0, np.inf, 0]], "infinity"),
        ([[0, 0]], "2 features"),
        ([0, 0, 0], "2D"),
    ],
)
def test_predict_checks_a_single_row(row, message):
    with pytest.raises(ValueError, match=message):
        predict_kmeans(sweep(noise(50))[0].estimator, np.array(row))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_rows", SIZES)
def test_dask_chunks_are_read_twice_and_in_any_order(n_rows, is_weighted):
    X = make_blobs(n_rows, centers=30 * np.eye(3), random_state=0)[0]
    weights = np.exp(X[:, 2] - X[:, 2].round()) if is_weighted else None
    table, reads = np.column_stack([X, np.exp(X[:, 2] - X[:, 2].round())]), []

    def read_shuffled(chunk):
        reads.append(len(chunk))
        return np.random.default_rng(len(reads)).permutation(chunk)

    lazy = da.from_array(table, (n_rows // 4, -1)).map_blocks(read_shuffled, meta=table[:0])
    data = Dataset(Rows.of(lazy[:, :3]), lazy[:, 3] if is_weighted else None)
    (fit,) = KMeansSweep([3])(data, 0, Pool(1))
    assert sum(reads) <= 2 * n_rows
    (found,) = data.encode([fit.labels], "penalize")
    reads.clear()
    (expected,) = sweep(X, [3], sample_weight=weights)
    model = fit.build(found)
    assert model.inertia_ == pytest.approx(expected.estimator.inertia_, rel=1e-9)
    assert not reads
    assert len(pickle.dumps(model)) < 2_000


def test_a_search_starts_no_openmp_threads_that_would_hang_a_fork():
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("This system cannot fork.")
    program = """
import multiprocessing, numpy, skclusterval
X = numpy.random.default_rng(0).normal(size=(30_000, 3))
def search(_):
    return len(skclusterval.ClusterCountSearch().fit(X).predict(X))
search(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(search, [0]).get(60) == [30_000]
"""
    environment = {**os.environ, "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment)


def test_an_interrupted_sweep_stops_at_the_next_iteration():
    begun, outcomes = threading.Event(), []

    def iterate_for_long():
        begun.set()
        for _ in range(20_000):
            lloyd(WeightedRows(noise(500), np.ones(500), np.float64), noise(9), 0)

    def work(_):
        if threading.current_thread() is threading.main_thread():  # where Ctrl-C arrives
            begun.wait(10)
            raise KeyboardInterrupt
        with pytest.raises(CancelledError):
            iterate_for_long()
        outcomes.append("stopped")

    if usable_cores() < 2:
        pytest.skip("It needs two threads.")
    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        map_in_threads(work, range(2))
    assert outcomes == ["stopped"]
