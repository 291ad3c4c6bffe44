"""Dask collections and the joblib Dask backend, on a real local cluster."""

import os
import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from cases import CENTROID_NAMES, NAMES, blobs, close
from dask.core import get_dependencies
from distributed import Client, LocalCluster
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import skclusterval as scv
from skclusterval import ClusterCountSearch

# Some tests ask for a local scheduler while the module's client is open.
pytestmark = [
    pytest.mark.xdist_group("dask"),
    pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler"),
]
X, LABELS = blobs(3000, 4, 4, spread=9)
WEIGHTS = np.arange(3000) % 3 * 0.25


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Even without a dashboard the scheduler serves HTTP, by default on a port that may be taken.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def with_unknown_chunks(array):
    padded = da.from_array(np.concatenate([array[:700], array]), chunks=500)
    return padded[da.arange(len(padded), chunks=500) >= 700]  # the first chunk is empty


def frame():
    table = pd.DataFrame(X, columns=list("abcd")).astype({"a": "Float64"})
    return dd.from_pandas(table.assign(label=[f"c{label}" for label in LABELS]), npartitions=3)


LAYOUTS = {
    "other chunks": lambda: (da.from_array(X, chunks=(700, 3)), da.from_array(LABELS, chunks=1100)),
    "unknown chunks": lambda: (with_unknown_chunks(X), with_unknown_chunks(LABELS)),
    "labels in memory": lambda: (da.from_array(X + 2.0**30, chunks=900), LABELS.tolist()),
    "rows in memory": lambda: (X, da.from_array(LABELS, chunks=900)),
    "categories": lambda: (frame()[list("abcd")], frame()["label"].astype("category")),
    "frame": lambda: (frame()[list("abcd")], frame()["label"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_indices_equal_those_in_memory(client, layout):
    rows, labels = LAYOUTS[layout]()
    expected = scv.evaluate(X + 2.0**30 * (layout == "labels in memory"), LABELS, CENTROID_NAMES)
    assert scv.evaluate(rows, labels, CENTROID_NAMES) == close(expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_weights_noise_and_samples(client, metric):
    options = {"indices": NAMES, "metric": metric, "sample_size": 200, "random_state": 0}
    expected = scv.evaluate(X, LABELS - 1, sample_weight=WEIGHTS, **options)
    rows, labels, weights = (
        da.from_array(a, chunks=n) for a, n in [(X, 900), (LABELS, 800), (WEIGHTS, 700)]
    )
    assert scv.evaluate(rows, labels - 1, sample_weight=weights, **options) == close(expected)


def test_a_key_has_the_same_task_in_every_pass():
    """A distributed scheduler warns of deadlocks otherwise."""
    inputs_of = {}

    def scheduler(graph, keys, **_):
        graph = dict(graph.__dask_graph__() if hasattr(graph, "__dask_graph__") else graph)
        for key in graph:
            inputs = get_dependencies(graph, key)
            assert inputs_of.setdefault(key, inputs) == inputs, key
        return dask.get(graph, keys)

    rows = da.from_array(np.vstack([X, np.full(4, 1e6)]), chunks=(900, -1))
    weights = da.from_array(np.append(WEIGHTS, 1), chunks=700)
    with dask.config.set(scheduler=scheduler), pytest.warns(UserWarning, match="stray"):
        search = ClusterCountSearch(random_state=0).fit(rows, sample_weight=weights)
    with dask.config.set(scheduler=scheduler):
        search.report(rows, sample_weight=weights, sample_size=200)
        pickle.dumps(search)
    assert inputs_of


def test_errors(client):
    rows = da.from_array(X, chunks=900)
    with pytest.raises(ValueError, match="sample_size"):
        scv.evaluate(rows, LABELS)
    with pytest.raises(ValueError, match="NaN"):
        scv.davies_bouldin_score(da.where(rows > 9, np.nan, rows), LABELS)
    predicted = ClusterCountSearch(random_state=0).fit(X).predict(da.where(rows > 9, np.nan, rows))
    with pytest.raises(ValueError, match="NaN"):
        predicted.compute()
    with pytest.raises(ValueError, match="not numeric: 'label'"):
        scv.davies_bouldin_score(frame(), LABELS)
    with pytest.raises(ValueError, match="whole Dask collection.*dask-ml"):
        ClusterCountSearch(KMeans()).fit(rows)


@pytest.mark.parametrize("layout", ["other chunks", "unknown chunks", "frame"])
def test_the_default_search_stays_lazy(client, layout):
    rows, _ = LAYOUTS[layout]()
    search = ClusterCountSearch(random_state=0).fit(rows)
    lazy = search.labels_, search.predict(rows), search.candidate_labels_
    kind = dd.Series if layout == "frame" else da.Array
    assert [*map(type, lazy)] == [kind, kind, da.Array]
    labels, predicted, candidates = (each.compute() for each in lazy)
    assert adjusted_rand_score(LABELS, labels) == 1
    assert np.array_equal(labels, predicted)
    exact = scv.evaluate_many(X, candidates, "davies_bouldin")["davies_bouldin"]
    assert search.results_["davies_bouldin"] == close(exact)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(da.Array, "__array__", None)  # nothing may gather the rows
        assert search.score(rows) == close(-search.best_score_)


def test_a_lazy_search_pickles(client):
    search = ClusterCountSearch(random_state=0).fit(da.from_array(X, chunks=900))
    restored = pickle.loads(pickle.dumps(search))
    assert np.array_equal(restored.labels_.compute(), search.predict(X))


def test_all_k_share_each_pass():
    reads = []

    def count_reads(**options):
        reads.clear()
        rows = da.from_array(X, chunks=1000).map_blocks(lambda b: reads.append(1) or b, meta=X[:0])
        with dask.config.set(scheduler="synchronous"):
            ClusterCountSearch(random_state=0, **options).fit(rows)
        return len(reads) / 3

    assert count_reads(k_values=[4]) == count_reads() <= 4


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_kmeans_of_dask_ml(client):
    estimator = pytest.importorskip("dask_ml.cluster").KMeans(init_max_iter=3, random_state=0)
    search = ClusterCountSearch(estimator, k_values=[3, 4, 5]).fit(da.from_array(X, chunks=1000))
    assert isinstance(search.labels_, da.Array)
    assert search.best_score_ == close(scv.davies_bouldin_score(X, LABELS))


@pytest.mark.parametrize("estimator", [None, KMeans(n_init=1)])
def test_candidates_across_machines(client, estimator):
    local = ClusterCountSearch(estimator, random_state=0).fit(X)
    with joblib.parallel_config(backend="dask"):
        spread = ClusterCountSearch(estimator, random_state=0).fit(X)
    assert np.array_equal(spread.candidate_labels_, local.candidate_labels_)


def test_each_worker_gets_the_rows_once(client, tmp_path):
    class Reporter(KMeans):
        def fit_predict(self, X):
            import time

            time.sleep(0.1)
            sys.__dict__.setdefault("rows_seen", []).append(X)  # kept, so addresses stay unique
            (tmp_path / f"{os.getpid()}-{X.ctypes.data}").touch()
            return super().fit_predict(X)

    with joblib.parallel_config(backend="dask"):
        ClusterCountSearch(Reporter(random_state=0)).fit(X)
    processes = [path.name.split("-")[0] for path in tmp_path.iterdir()]
    assert sorted(processes) == sorted(map(str, client.run(os.getpid).values()))


def test_the_default_searchs_sample_is_sent_once(client, monkeypatch):
    sent, scatter = [], Client.scatter

    def record(self, data, **options):
        sent.append(type(data).__name__)
        return scatter(self, data, **options)

    monkeypatch.setattr(Client, "scatter", record)
    with joblib.parallel_config(backend="dask"):
        ClusterCountSearch(random_state=0).fit(X)
    assert sent == ["TrainingRows"]


def test_a_worker_dies_in_mid_search(client, tmp_path):
    def read(block, fatal_read=None):
        with (tmp_path / "reads").open("ab") as log:
            log.write(b".")
            log.flush()
            if log.tell() == fatal_read:
                (tmp_path / "died").touch()
                os._exit(1)
        return block

    def search(**options):
        rows = da.from_array(X, chunks=500).map_blocks(read, meta=X[:0], **options)
        return ClusterCountSearch(random_state=0).fit(rows)

    undisturbed = search()
    n_reads = (tmp_path / "reads").stat().st_size
    disturbed = search(fatal_read=n_reads + n_reads * 2 // 3)
    assert (tmp_path / "died").exists()
    assert np.array_equal(
        disturbed.results_["davies_bouldin"], undisturbed.results_["davies_bouldin"]
    )
    client.wait_for_workers(2)


def test_optional_packages_are_imported_only_when_needed():
    script = (
        "import sys, numpy, skclusterval;"
        "skclusterval.ClusterCountSearch(k_values=[2]).fit(numpy.eye(9)[:, :3]);"
        "sys.exit(any(name in sys.modules for name in ('dask', 'matplotlib')))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_sampled_search_with_a_stray_and_its_report_on_workers(client, offset):
    rows = np.vstack([np.tile(X, (10, 1)), np.full(4, 1e6)]) + offset
    lazy = da.from_array(rows, chunks=(10_001, -1))
    with pytest.warns(UserWarning, match="1 row is a stray"):
        local, remote = (ClusterCountSearch(random_state=0).fit(each) for each in (rows, lazy))
    assert (remote.best_k_, remote.strays_.tolist()) == (local.best_k_, [30_000])
    assert remote.report(lazy, sample_size=500).verdict == "clear"
    assert not scv.cluster_drift(remote, lazy, lazy[::2]).drifted
