"""Dask frames whose rows come in another order at each computation, and masked chunks."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from cases import blobs, close
from distributed import Client, LocalCluster
from pyarrow.parquet import ParquetFile

import skclusterval as scv
from skclusterval._data.dataset import Dataset
from skclusterval._data.lazy import like_input, shuffles

# Some tests ask for a local scheduler while the module's client is open.
pytestmark = [
    pytest.mark.xdist_group("dask"),
    pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler"),
]
X, LABELS = blobs(3000, 3, 4, spread=9)
COLUMNS, NAMES = ["a", "b", "c"], ["davies_bouldin", "calinski_harabasz"]
TABLE = pd.DataFrame(X, columns=COLUMNS).assign(
    label=LABELS, weight=1.0 + (X[:, 0] > 0), key=np.arange(3000) * 7 % 200, note="unused"
)
SHUFFLES = {
    "merge": lambda frame: frame.merge(
        dd.from_pandas(pd.DataFrame({"key": range(200), "region": 1}), 3), broadcast=False
    ),
    "set_index": lambda frame: frame.set_index("key"),
}


@pytest.fixture(scope="module", params=["threads", "distributed"])
def scheduler(request):
    if request.param == "threads":
        with dask.config.set(scheduler="threads", num_workers=4):
            yield
        return
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("table")
    dd.from_pandas(TABLE, 4).to_parquet(path, write_index=False)
    return path


@pytest.fixture(params=SHUFFLES)
def shuffled(request, scheduler, folder):
    return SHUFFLES[request.param](dd.read_parquet(folder))


def test_rows_labels_and_weights_meet(shuffled):
    expected = close(scv.evaluate(X, LABELS, NAMES, sample_weight=TABLE.weight))
    rows, labels, weights = shuffled[COLUMNS], shuffled.label, shuffled.weight
    assert scv.evaluate(rows, labels, NAMES, sample_weight=weights) == expected
    sample = Dataset.of(rows, weights).subset(np.arange(3000)[::-7])
    assert np.array_equal(sample.weights, 1 + (sample.rows.matrix[:, 0] > 0))


def test_columns_of_one_array_meet(shuffled):
    array = shuffled[[*COLUMNS, "label"]].to_dask_array()
    assert scv.evaluate(array[:, :3], array[:, 3], NAMES) == close(scv.evaluate(X, LABELS, NAMES))


def test_what_cannot_meet_is_refused(shuffled):
    rows, labels = shuffled[COLUMNS], shuffled.label
    for pair in [
        (rows, labels.compute().to_numpy()),
        (rows.compute(), labels),
        (rows.to_dask_array(), labels.to_dask_array()),
        (rows.to_dask_array(), labels),
    ]:
        with pytest.raises(ValueError, match="X and labels cannot be paired.*persist"):
            scv.evaluate(*pair, NAMES)
    with pytest.raises(ValueError, match="X and sample_weight cannot be paired"):
        scv.evaluate(rows, labels, NAMES, sample_weight=TABLE.weight)
    fixed = shuffled.persist()
    scores = scv.evaluate(fixed[COLUMNS], fixed.label.compute().to_numpy(), NAMES)
    assert scores == close(scv.evaluate(X, LABELS, NAMES))


def test_labels_can_be_assigned_to_their_frame(shuffled, folder):
    for frame in (shuffled, dd.read_parquet(folder)):
        labels = like_input(lambda part: part.to_numpy()[:, 0] > 0, frame[COLUMNS])
        for columns in (["weight", "cluster"], [*frame.columns, "cluster"]):
            table = frame.assign(cluster=labels)[columns].compute()
            assert len(table) == 3000
            assert (table.cluster == table.weight - 1).all()
        scores = scv.evaluate(frame[COLUMNS], labels, NAMES)
        assert scores == close(scv.evaluate(X, X[:, 0] > 0, NAMES))


def test_empty_partitions_and_labels_in_a_frame():
    frame = dd.from_pandas(TABLE.assign(row=range(3000)), 3).query("row >= 1500")
    expected = close(scv.evaluate(X[1500:], LABELS[1500:], NAMES))
    assert scv.evaluate(frame[COLUMNS], frame[["label"]], NAMES) == expected
    assert scv.evaluate(frame[COLUMNS], frame.label.astype(str), NAMES) == expected


def test_rechunking_keeps_the_order():
    assert not shuffles(da.from_array(X, chunks=(3000, 1)).rechunk((500, 3), method="p2p"))


def test_from_pandas_sorts_the_rows():
    table = TABLE.sample(frac=1, random_state=0)
    rows = dd.from_pandas(table[COLUMNS], 3)
    with pytest.raises(ValueError, match=r"labels.loc\[X.index.compute\(\)\]"):
        scv.evaluate(rows, table.label, NAMES)
    scores = scv.evaluate(rows, table.label.loc[rows.index.compute()], NAMES)
    assert scores == close(scv.evaluate(X, LABELS, NAMES))


def test_counting_rows_reads_no_columns(folder, monkeypatch):
    frame, read, requests = dd.read_parquet(folder), ParquetFile.read, []

    def record(self, columns, **options):
        requests.append(columns)
        return read(self, columns, **options)

    monkeypatch.setattr(ParquetFile, "read", record)
    with dask.config.set(scheduler="synchronous"):
        assert len(Dataset.of(frame[COLUMNS])) == 3000
    assert requests == [[]] * 4


@pytest.mark.parametrize("dtype", [float, int])
def test_masked_chunks_are_missing_values(dtype):
    def masked(values):
        values = np.ma.masked_array(values.astype(dtype), mask=False)
        values[2900] = np.ma.masked
        return da.from_array(values, chunks=700)

    rows = da.from_array(X, chunks=1000)
    with pytest.raises(ValueError, match="NaN"):
        scv.davies_bouldin_score(masked(X), LABELS)
    with pytest.raises(ValueError, match="labels has missing"):
        scv.davies_bouldin_score(rows, masked(LABELS))
    with pytest.raises(ValueError, match="sample_weight.*NaN"):
        scv.davies_bouldin_score(rows, LABELS, sample_weight=masked(LABELS + 1))
    whole = da.ma.masked_greater(rows, 1e9)
    assert scv.evaluate(whole, LABELS, NAMES) == close(scv.evaluate(X, LABELS, NAMES))


def test_errors_name_the_columns():
    frame = dd.from_pandas(TABLE[COLUMNS].astype({"b": "Float64"}).shift(), 3)
    with pytest.raises(ValueError, match="NaN.* in column 'b'"):
        scv.davies_bouldin_score(frame.fillna({"a": 0, "c": 0}), LABELS)


def test_the_tally_of_lazy_labels_sums_the_rows():
    data = Dataset.of(da.from_array(X, chunks=700), TABLE.weight)
    (labeling,) = data.encode([LABELS * 5 - 5], "ignore")
    terms = np.column_stack([X, (X**2).sum(axis=1)]) * TABLE[["weight"]].to_numpy()
    assert labeling.sums == close(np.array([terms[k == LABELS].sum(axis=0) for k in (1, 2, 3)]))


def in_memory_score():
    return scv.ClusterCountSearch(k_values=[4], random_state=0).fit(X).best_score_


def test_a_searchs_labels_can_be_assigned_to_the_frame(shuffled):
    search = scv.ClusterCountSearch(k_values=[4], random_state=0).fit(shuffled[COLUMNS])
    assert search.best_score_ == close(in_memory_score())
    table = shuffled.assign(
        cluster=search.labels_, again=search.predict(shuffled[COLUMNS])
    ).compute()
    expected = search.best_estimator_.predict(table[COLUMNS])
    assert (table.cluster == expected).all()
    assert (table.again == expected).all()
    report = search.report(shuffled[COLUMNS], sample_size=200)
    assert report.overall["davies_bouldin"] == close(search.best_score_)


def test_a_search_keeps_weights_with_their_rows(shuffled):
    search = scv.ClusterCountSearch(k_values=[4], random_state=0)
    expected = search.fit(X, sample_weight=TABLE.weight).best_score_
    assert search.fit(shuffled[COLUMNS], sample_weight=shuffled.weight).best_score_ == close(
        expected
    )
    with pytest.raises(ValueError, match="X and sample_weight cannot be paired"):
        search.fit(shuffled[COLUMNS], sample_weight=TABLE.weight.to_numpy())


def test_a_stray_in_a_shuffled_frame_is_set_aside(scheduler):
    table = pd.concat([TABLE, TABLE[:1].assign(a=1e6)], ignore_index=True)
    frame = SHUFFLES["merge"](dd.from_pandas(table, 4))
    with pytest.warns(UserWarning, match="1 row is a stray"):
        search = scv.ClusterCountSearch(k_values=[4], random_state=0).fit(frame[COLUMNS])
    assert search.best_score_ == close(in_memory_score() * 3001 / 3000)


def test_a_running_number_in_a_dask_frame_is_named():
    frame = dd.from_pandas(TABLE[COLUMNS].assign(customer=range(3000)), 3)
    with pytest.warns(UserWarning, match="running numbers or IDs, 'customer'"):
        scv.ClusterCountSearch(k_values=[3]).fit(frame)


def test_strays_and_saved_labels_are_not_taken_by_position(scheduler):
    table = pd.concat([TABLE, TABLE[:1].assign(a=1e4)], ignore_index=True)
    rows = SHUFFLES["merge"](dd.from_pandas(table, 4))[COLUMNS]
    with pytest.warns(UserWarning, match="1 row is a stray.*call persist"):
        search = scv.ClusterCountSearch(k_values=[3, 4, 5], random_state=0).fit(rows)
    with pytest.warns(UserWarning, match="1 row is a stray"):
        assert abs(search.choose(rows, k=3).cluster_centers_).max() < 100
    assert len(pickle.loads(pickle.dumps(search)).report(rows).clusters) > 0
    with pytest.raises(ValueError, match="compare_labelings pairs rows by position"):
        scv.compare_labelings(rows, {"a": rows.a > 0})
