"""Gower's distance, and other distances that take more than numbers."""

import json
import tracemalloc
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import PAIRWISE_NAMES, blobs, close
from scipy import sparse

import skclusterval as scv
from skclusterval import gower_distances
from skclusterval._data.dataset import Dataset
from skclusterval._geometry.pairs import distances_to

REFERENCE = Path(__file__).parents[1] / "reference"
SIZES = ["S", "M", "L", "XL"]
NAMES = [name for name in PAIRWISE_NAMES if name != "dbcv"]


def customers(n_rows, missing=0.1):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=n_rows)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(labels),
            "city": np.array(list("abcd"))[labels + rng.integers(2, size=n_rows)],
            "size": pd.Categorical(rng.choice(SIZES, n_rows), SIZES, ordered=True),
            "member": pd.array(rng.random(n_rows) < 0.3),
            "joined": pd.to_datetime(rng.integers(10**9, size=n_rows), unit="s"),
        }
    )
    return frame.mask(rng.random(frame.shape) < missing).assign(age=rng.random(n_rows)), labels


def by_definition(frame):
    differences = []
    for _, column in frame.items():
        is_category = column.name == "city"
        values = column.cat.codes if column.name == "size" else column
        values = values.factorize()[0] if is_category else values.dropna().map(_number)
        values = pd.Series(values, dtype=float).reindex(frame.index).mask(column.isna()).to_numpy()
        gaps = abs(values[:, None] - values)
        differences.append(np.sign(gaps) if is_category else gaps / np.nanmax(gaps))
    return np.nanmean(differences, axis=0)


def _number(cell):
    return cell.timestamp() if isinstance(cell, pd.Timestamp) else float(cell)


FRAME, LABELS = customers(300)
D = by_definition(FRAME)


def precomputed(distances, labels=LABELS, **options):
    return close(scv.evaluate(distances, labels, NAMES, metric="precomputed", **options))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("symmetric", {}),
        ("smoker_asymmetric", {"asymmetric": ["smoker"]}),
        ("weighted_2_1_1_3_1_half", {"asymmetric": [5], "weights": [2, 1, 1, 3, 1, 0.5]}),
        (
            "weighted_2_1_1_3_1_half",
            {"asymmetric": "smoker", "weights": {"age": 2, "size": 3, "smoker": 0.5}},
        ),
    ],
)
def test_values_of_daisy(library, case, options):
    table = pd.read_csv(REFERENCE / "gower_table.csv")
    table["size"] = pd.Categorical(table["size"], SIZES, ordered=True)
    if library == "polars":
        table = pl.from_pandas(table).cast({"size": pl.Enum(SIZES), "member": pl.Boolean})
    if library == "pyarrow":
        table = pa.Table.from_pandas(table)
    pairs, expected = pd.read_csv(REFERENCE / "gower_distances.csv"), np.zeros((10, 10))
    expected[pairs.i, pairs.j] = expected[pairs.j, pairs.i] = pairs[case]
    assert gower_distances(table, **options) == close(expected)
    labels = np.arange(10) % 3
    score = scv.silhouette_score(table, labels, metric="gower", metric_params=options)
    assert score == close(naive.silhouette(expected, labels))


def test_the_matrix_follows_the_definition_across_tiles():
    distances = gower_distances(FRAME)
    np.testing.assert_allclose(distances, D, atol=1e-14)
    assert np.array_equal(distances, distances.T)
    np.testing.assert_allclose(gower_distances(FRAME[:1], FRAME[1:]), D[:1, 1:], atol=1e-14)
    np.testing.assert_allclose(gower_distances(FRAME, FRAME.iloc[:7, ::-1]), D[:, :7], atol=1e-14)
    assert gower_distances(FRAME[:5], FRAME[5:9], ranges_from=FRAME) == close(D[:5, 5:9])


@pytest.mark.parametrize("options", [{}, {"sample_size": 60, "random_state": 0}])
def test_pairwise_indices_equal_those_of_the_matrix(options):
    scores = scv.evaluate(FRAME, LABELS - 1, NAMES, metric="gower", **options)
    assert scores == precomputed(D, LABELS - 1, **options)


def test_dbcv():
    expected = scv.dbcv_score(D, LABELS, metric="precomputed", n_features=6)
    assert scv.dbcv_score(FRAME, LABELS, metric="gower") == close(expected)


def test_rows_without_weight_have_no_part_in_the_ranges():
    frame = pd.concat([FRAME, FRAME[:2].assign(income=[1e9, np.inf])])
    weights = [1] * 300 + [0, 0]
    scores = scv.evaluate(frame, [*LABELS, 0, 0], NAMES, metric="gower", sample_weight=weights)
    assert scores == precomputed(D)


def test_new_rows_are_measured_with_the_ranges_and_levels_of_the_fit():
    fitted = Dataset.of([[0, "a", 7], [10, "b", 7]], metric="gower")
    saved = json.loads(json.dumps(fitted.metric.params))
    new = Dataset.of([[20, "b", 7], [5, "c", 8], [None, "a", None]], None, "gower", saved)
    expected = np.array([[1, 1 / 3], [2.5 / 3, 2.5 / 3], [0, 1]])
    assert distances_to(new.rows, fitted.rows.matrix) == close(expected)


def test_numbers_as_categories():
    assert gower_distances([[1], [2], [9]], categorical=[0]) == close(1 - np.eye(3))
    distances = gower_distances([["x"], ["y"]], [["y"], ["z"]], ranges_from=[["a"]])
    assert distances.tolist() == [[1, 1], [0, 1]]


def test_rows_with_no_column_to_compare():
    table = [[0, None], [None, 0], [None, 0], [1, 1]]
    with pytest.warns(RuntimeWarning, match="no column to compare"):
        distances = gower_distances(table, asymmetric=[1])
    assert np.isnan(distances[0, 1])
    assert np.isnan(distances[1, 2])
    rows = Dataset.of(table, None, "gower", {"asymmetric": [1]}).rows
    assert distances_to(rows, rows.matrix[1:2]).ravel().tolist() == [0.5, 0, 0, 1]


def test_memory_is_bounded():
    frame, labels = customers(4000)
    tracemalloc.start()
    scv.silhouette_score(frame, labels, metric="gower")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 5


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (FRAME, {"weight": [1]}, "Did you mean 'weights'"),
        (FRAME, {"weights": {"incom": 2}}, "Did you mean 'income'"),
        (FRAME, {"weights": [1, 2]}, "each of the 6 columns"),
        (FRAME, {"weights": {"age": -1}}, "negative"),
        (FRAME, {"asymmetric": ["city"]}, "'city' must hold True and False"),
        (FRAME.assign(age=np.inf), {}, "infinity in column 'age'"),
        (FRAME.assign(age=17 * 10**17 + LABELS), {}, "Subtract"),
        (sparse.csr_array(D), {}, "toarray"),
    ],
)
def test_errors(table, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        scv.silhouette_score(table, LABELS, metric="gower", metric_params=options)
    if set(options) != {"weight"}:
        with pytest.raises((ValueError, TypeError), match=message):
            gower_distances(table, **options)


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_hamming_takes_text(container):
    words = np.random.default_rng(0).choice(["yes", "no", "maybe"], (300, 5))
    expected = precomputed((words[:, None] != words).mean(axis=2))
    assert scv.evaluate(container(words), LABELS, NAMES, metric="hamming") == expected


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.from_pandas, np.asarray, lambda frame: frame.values.tolist()]
)
def test_a_callable_gets_the_users_own_cells(container):
    frame, labels = customers(50, missing=0)
    frame = frame[["income"]].assign(postcode=[f"0{label}" for label in labels[::-1]])

    def metric(a, b, gamma):
        assert a[1].startswith("0")
        return abs(a[0] - b[0]) + gamma * (a[1] != b[1])

    distances = np.array([[metric(a, b, 2) for a in frame.values] for b in frame.values])
    options = {"metric": metric, "metric_params": {"gamma": 2}}
    scores = scv.evaluate(container(frame), labels, [*NAMES, "dbcv"], **options)
    dbcv = scv.dbcv_score(distances, labels, metric="precomputed", n_features=2)
    assert scores.pop("dbcv") == close(dbcv)
    assert scores == precomputed(distances, labels)


def test_a_callable_takes_series():
    X, labels = blobs(40, 6)
    expected = close(scv.evaluate(X, labels - 1, NAMES))
    series = X.reshape(40, 3, 2)
    padded = np.pad(series, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    ragged = [each[: 3 + position % 2] for position, each in enumerate(padded)]

    def metric(a, b):
        return np.linalg.norm(a[:3] - b[:3], "fro")

    for table in (series, list(series), padded, ragged):
        assert scv.evaluate(table, labels - 1, NAMES, metric=metric) == expected
    with pytest.raises(ValueError, match=r"function of two samples.*reshape\(len\(X\), -1\)"):
        scv.silhouette_score(series, labels)
    with pytest.raises(ValueError, match="Unknown metric 'dtw'.*callable"):
        scv.silhouette_score(series, labels, metric="dtw")
