"""Data as users hold it gives the clean result, or an error that names the cause."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import NAMES, blobs, close, function
from scipy import sparse

import skclusterval as scv
from skclusterval._data.dataset import Dataset
from skclusterval._data.identifiers import running_number_columns

X, LABELS = blobs()
X = np.round(X * 4) + 60
EXPECTED = close(scv.evaluate(X, LABELS))
WORDS = np.array(["pear", "apple", "fig", "plum"])[LABELS]


def with_duplicate_entries(X):
    halves = sparse.csr_array(X / 2)
    entries = halves.data.repeat(2), halves.indices.repeat(2), halves.indptr * 2
    return sparse.csr_array(entries, shape=X.shape)


@pytest.mark.parametrize(
    "table",
    [
        X.tolist(),
        *(
            X.astype(t)
            for t in (np.uint8, np.int64, np.uint64, np.float16, np.longdouble, ">f8", object)
        ),
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        np.ma.masked_invalid(X),
        [[Decimal(value) for value in row] for row in X.tolist()],
        pd.DataFrame(X, index=np.arange(60)[::-1]),
        pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: "uint8"}),
        pd.DataFrame(X).astype("float64[pyarrow]"),
        pd.DataFrame(X).astype(object),
        pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        pd.DataFrame(X, columns=["a", "a", "collect"]).astype({"collect": int}),
        pa.table(dict(zip("abc", X.T))),
        pl.DataFrame(X),
        pl.DataFrame(X).cast({"column_0": pl.Int16, "column_1": pl.Float32}),
        *(sparse.csr_matrix(X).asformat(f) for f in ("csr", "csc", "coo", "lil", "dok", "bsr")),
        sparse.csr_array(X.astype(np.uint8)),
        with_duplicate_entries(X),
    ],
)
def test_tables(table):
    assert scv.evaluate(table, LABELS) == EXPECTED


def test_boolean_columns():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 60})
    expected = close(scv.evaluate(frame.to_numpy(float), LABELS))
    assert scv.evaluate(frame, LABELS) == expected
    assert scv.evaluate(pl.from_pandas(frame), LABELS) == expected


@pytest.mark.parametrize(
    "labels",
    [
        *(LABELS.tolist(), LABELS[:, None], LABELS / 4, LABELS * 7 + 3, LABELS * 10**15),
        *(LABELS.astype(np.uint8) * 85, LABELS.astype(np.uint64) + 2**63, LABELS.astype(np.uint64)),
        *(WORDS, WORDS.tolist(), WORDS.astype(bytes), LABELS.astype("datetime64[D]")),
        [[0, "0", 1.5, "b"][label] for label in LABELS],
        pd.Series(LABELS, dtype="Int64"),
        pd.Series(WORDS, dtype="string"),
        pd.Categorical(WORDS, categories=["unused", *set(WORDS)]),
        pl.Series(WORDS).cast(pl.Categorical),
        pl.Series(LABELS),
    ],
)
def test_labels(labels):
    assert scv.evaluate(X, labels) == EXPECTED


@pytest.mark.parametrize(
    "convert", [np.float32, np.int8, list, pd.Categorical, lambda a: a.astype(object)]
)
def test_negative_labels_of_any_type_are_noise(convert):
    expected = scv.evaluate(X[LABELS > 0], LABELS[LABELS > 0])
    assert scv.evaluate(X, convert(LABELS - 1), noise="ignore") == close(expected)


def test_labelings_in_a_frame_or_dict():
    columns = {"a": LABELS, "b": LABELS // 2}
    expected = [scv.dunn_score(X, labels) for labels in columns.values()]
    for labelings in (columns, pd.DataFrame(columns), pl.DataFrame(columns)):
        assert scv.evaluate_many(X, labelings, "dunn")["dunn"].tolist() == expected


@pytest.mark.parametrize(
    "labels",
    [
        *([0, 0, 1, None], [0, 0, 1, np.nan], [0, 0, 1, np.inf], ["a", "a", "b", np.nan]),
        pd.array([0, 0, 1, None]),
        pd.array(["a", "a", "b", None]),
        pd.Categorical(["a", "a", "b", None]),
        pl.Series([0, 0, 1, None]),
        np.ma.masked_equal([0, 0, 1, 2], 2),
    ],
)
def test_missing_labels(labels):
    with pytest.raises(ValueError, match="labels has missing values"):
        scv.davies_bouldin_score(X[:4], labels)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("fault", "message"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_values_that_are_not_finite(name, fault, message, container):
    broken = X.copy()
    broken[5, 1] = fault
    for labels in (LABELS, np.where(np.arange(60) == 6, -1, LABELS)):
        with pytest.raises(ValueError, match=message):
            function(name)(container(broken), labels)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_rows_that_are_left_out_may_hold_anything(value, container):
    rows, expected = container(np.vstack([[value, 0, 0], X])), close(scv.evaluate(X, LABELS, NAMES))
    assert scv.evaluate(rows, [-3, *LABELS], NAMES, noise="ignore") == expected
    assert scv.evaluate(rows, [0, *LABELS], NAMES, sample_weight=[0] + [1] * 60) == expected


def test_integers_too_long_for_floats_are_kept_or_refused():
    stamps = X.astype(np.int64) + 17 * 10**17
    for table in (stamps, pd.DataFrame(stamps)):
        value = scv.silhouette_score(table, LABELS, metric="manhattan")
        assert value == close(scv.silhouette_score(X, LABELS, metric="manhattan"))
    for table in (
        pd.DataFrame(stamps).assign(x=0.5),
        pd.DataFrame(stamps, dtype="Int64"),
        pl.DataFrame(stamps),
    ):
        with pytest.raises(ValueError, match="Subtract"):
            scv.evaluate(table, LABELS)
    with pytest.raises(ValueError, match="Subtract"):
        scv.ClusterCountSearch().fit(stamps)
    assert scv.evaluate(pl.DataFrame(X.astype(np.int64) * 10**13 + 17 * 10**17), LABELS) == EXPECTED


@pytest.mark.parametrize(
    ("table", "labels", "options", "message"),
    [
        (X, LABELS[1:], {}, "X has 60 rows, but labels has 59"),
        (LABELS, X, {}, "must be 2D"),
        (X, X, {}, "labels must be 1D"),
        (X[:0], [], {}, "0 sample"),
        (X, LABELS * 0, {}, "at least 2 clusters"),
        (X, np.arange(60), {}, "fewer clusters than rows"),
        (X, LABELS % 2 * 2 - 1, {}, 'noise="cluster"'),
        (X, (LABELS - 1).astype(str), {}, "the text '-1'"),
        (X + 1j, LABELS, {}, "Complex"),
        (X.astype(str), LABELS, {}, "must be numeric"),
        (np.ma.masked_greater(X, 70), LABELS, {}, "masked"),
        (pd.DataFrame(X).assign(city=WORDS), LABELS, {}, "not numeric: 'city'"),
        (pd.DataFrame(X).assign(postcode="10115"), LABELS, {}, "not numeric: 'postcode'"),
        (pd.DataFrame(X).assign(day=pd.Timestamp(0)), LABELS, {}, "not numeric: 'day'"),
        (pd.DataFrame({"zip": ["10115"] * 60}, dtype=object), LABELS, {}, "not numeric: 'zip'"),
        (pd.DataFrame({"city": WORDS}), LABELS, {}, 'TableEncoder.*metric="gower"'),
        (np.column_stack([X.astype(object), WORDS]), LABELS, {}, 'TableEncoder.*metric="gower"'),
        (X, LABELS, {"sample_weight": np.ma.masked_equal(LABELS, 2)}, "NaN"),
        (pl.DataFrame({"city": WORDS}), LABELS, {}, "not numeric: 'city'"),
        (pd.DataFrame({"a": pd.array([None, *range(59)])}), LABELS, {}, "NaN"),
        (pl.DataFrame({"a": [None, *range(59)]}), LABELS, {}, "NaN"),
        (X, LABELS, {"indices": "silhuette"}, "Did you mean 'silhouette'.*davies_bouldin"),
        (X, LABELS, {"noise": "drop"}, "penalize, ignore, cluster"),
        (X, LABELS, {"metric": "euclid"}, "Did you mean 'euclidean'"),
        (X, LABELS, {"sample_size": 0.1}, "sample_size must be an integer"),
        (X, LABELS, {"sample_weight": -np.ones(60)}, "negative"),
        (X, LABELS, {"sample_weight": [np.nan] + [1] * 59}, "NaN"),
        (X, LABELS, {"sample_weight": np.zeros(60)}, "zero for all rows"),
        (X, LABELS, {"sample_weight": np.ones(59)}, "sample_weight has 59"),
    ],
)
def test_errors_name_the_cause(table, labels, options, message):
    with pytest.raises(ValueError, match=message):
        scv.evaluate(table, labels, **options)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("davies_bouldin", "p", 0.5),
        ("davies_bouldin", "q", "2"),
        ("silhouette", "average", "macro"),
        ("dunn", "separation", "nearest"),
        ("dunn", "diameter", "single"),
        ("neighbor_agreement", "n_neighbors", 0),
    ],
)
def test_invalid_options(name, option, value):
    with pytest.raises(ValueError, match=option):
        function(name)(X, LABELS, **{option: value})


def test_noise_rows_have_no_silhouette():
    widths = scv.silhouette_samples(X, LABELS - 1)
    assert np.isnan(widths[LABELS == 0]).all()
    assert widths[LABELS > 0] == close(scv.silhouette_samples(X[LABELS > 0], LABELS[LABELS > 0]))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_errors_name_the_columns(library, fault):
    broken = X.copy()
    broken[[5, 9], [0, 2]] = fault
    table = library(dict(zip("abc", broken.T)))
    assert Dataset.of(table).column_names == ["a", "b", "c"]
    for name in NAMES:
        with pytest.raises(ValueError, match="in columns 'a', 'c'"):
            function(name)(table, LABELS)
    for metric in ("euclidean", "cosine"):
        with pytest.raises(ValueError, match="in columns 0, 2"):
            scv.evaluate(sparse.csr_array(broken), LABELS, metric=metric)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(60),
        pd.Index([*range(59), "last"]),
        pd.MultiIndex.from_product([range(6), range(10)]),
    ],
)
def test_indexes_in_another_order(index):
    frame, labels = pd.DataFrame(X, index).sort_values(0), pd.Series(LABELS, index)
    ways_out = r"another order.*labels.loc\[X.index\].*labels.to_numpy"
    with pytest.raises(ValueError, match=ways_out):
        scv.evaluate(frame, labels)
    matched = labels.loc[frame.index]
    assert scv.evaluate(frame, matched) == EXPECTED
    with pytest.raises(ValueError, match="X and sample_weight have the same index"):
        scv.evaluate(frame, matched, sample_weight=labels + 1)
    with pytest.raises(ValueError, match="sample_weight and labels have the same index"):
        scv.evaluate(X, labels, sample_weight=matched + 1)


def test_unrelated_indexes_are_paired_by_position():
    assert scv.evaluate(pd.DataFrame(X, np.arange(60)[::-1] * 2), pd.Series(LABELS)) == EXPECTED
    with pytest.raises(ValueError, match="repeated values"):
        scv.evaluate(pd.DataFrame(X, LABELS), pd.Series(LABELS, LABELS[::-1]))


def suspects(name, values, scale=1):
    others = np.random.default_rng(0).normal(size=(len(values), 2)) * scale
    frame = pd.DataFrame(others, columns=["a", "b"]).assign(**{name: values})
    return running_number_columns(Dataset.of(frame))


@pytest.mark.parametrize("n_rows", [200, 5000])
def test_running_numbers_are_found(n_rows):
    rng, numbers = np.random.default_rng(1), np.arange(n_rows)
    for values in (
        numbers[:12],
        rng.permutation(numbers) + 10**6,
        numbers * 10.0,
        rng.choice(4 * n_rows, n_rows, replace=False),
        np.cumsum(rng.integers(1, 500, n_rows)),
        rng.permutation(numbers + numbers % 2 * 10**7),
        np.append(numbers, [3, 4]),
    ):
        assert suspects("customer", values) == ["customer"]
    assert suspects("CustomerID", rng.integers(10**8, size=n_rows)) == ["CustomerID"]
    assert suspects("id", numbers, scale=1e6) == []  # it decides nothing


@pytest.mark.parametrize("n_rows", [10, 40, 200, 5000])
@pytest.mark.parametrize("seed", range(10))
def test_ordinary_columns_are_no_running_numbers(n_rows, seed):
    rng = np.random.default_rng(seed)
    for values in (
        rng.integers(18, 90, n_rows),
        rng.integers(20_000, 120_000, n_rows),
        rng.integers(5 * n_rows, size=n_rows),
        np.sort(rng.lognormal(10, 1, n_rows).round()),
        np.sort(rng.normal(5e6, 1e6, n_rows).round()),
        rng.normal(50_000, 9000, n_rows).round(-2),
        rng.uniform(0, 1000, n_rows),
    ):
        assert suspects("paid", values) == []
