"""match_clusters and cluster_drift."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterSearch,
    KMedoids,
    TableEncoder,
    cluster_drift,
    match_clusters,
)

BLOBS, _ = make_blobs(1200, n_features=3, centers=3, random_state=1)
THEN, NOW = BLOBS[:600], BLOBS[600:]
KMEANS = KMeans(3, random_state=0).fit(THEN)


def customers(n_rows, month):
    rng = np.random.default_rng(month)
    segment = rng.choice(3, n_rows, p=[0.5, 0.4, 0.1])
    income = np.exp(np.take([10, 10.7, 11.5], segment) + rng.normal(0, 0.3, n_rows))
    return pd.DataFrame(
        {
            "id": np.arange(n_rows) + month * n_rows,
            "month": month,
            "age": (25 + 20 * segment + rng.normal(0, 5, n_rows)).round(),
            "income": np.where(rng.random(n_rows) < 0.02, np.nan, income),
            "plan": np.where(rng.random(n_rows) < 0.7, np.take([*"abc"], segment), "a"),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
        }
    )


JANUARY, FEBRUARY = customers(800, 1), customers(800, 2)
SEGMENTS = make_pipeline(TableEncoder(), KMeans(3, random_state=0)).fit(JANUARY)


# match_clusters


@pytest.mark.parametrize("seed", range(20))
def test_as_many_rows_as_possible_keep_their_name(seed):
    rng = np.random.default_rng(seed)
    old, new = (rng.integers(0, k, 40) for k in rng.integers(1, 12, 2))
    table, renamed = contingency_matrix(old, new), match_clusters(old, new)
    assert (renamed == old).sum() == table[linear_sum_assignment(table, maximize=True)].sum()
    assert adjusted_rand_score(renamed, new) == 1


@pytest.mark.parametrize(
    ("reference", "labels", "expected"),
    [
        ([5, 5, 9, 9, 9, 9, 9, 9], [0, 0, 1, 1, 1, 2, 3, 3], [5, 5, 9, 9, 9, 11, 10, 10]),
        ([0, 0, 1, 2, 2], [7, 7, 7, 3, 3], [0, 0, 0, 2, 2]),
        ([0, 0, -1, -1, 1], [1, 1, 0, 0, -2], [0, 0, 2, 2, -2]),
        ([-1, -1], ["a", "b"], [0, 1]),
        ([0, 1], [-1, -1], [-1, -1]),
        (
            ["a", "new 1", "new 1", "new 1", "a"],
            [0, 1, 1, 2, -1],
            ["a", "new 1", "new 1", "new 2", -1],
        ),
        (["0", "9", "9", "9"], ["x", "y", "y", "z"], ["0", "9", "9", "10"]),
        (np.array([255, 255, 255], np.uint8), [0, 0, 1], [255, 255, 256]),
    ],
)
def test_new_clusters_get_new_names_and_noise_stays(reference, labels, expected):
    assert match_clusters(reference, labels).tolist() == expected


def test_matching_with_weights_and_negative_names():
    assert match_clusters([0, 0, 1, 1], [5, 5, 5, 6], sample_weight=[1, 1, 9, 0]).tolist() == [
        1,
        1,
        1,
        2,
    ]
    assert match_clusters([-1, -1, 0], [0, 0, -1], noise="cluster").tolist() == [-1, -1, 0]


def test_series_come_back_as_series():
    reference = pd.Series(["old", "old", "young"], index=[7, 3, 5], dtype="category")
    labels = pd.Series([1, 1, 0], index=[7, 3, 5], name="segment")
    renamed = match_clusters(reference, labels)
    assert (renamed.name, renamed.to_dict()) == ("segment", reference.to_dict())
    in_polars = match_clusters(reference, pl.Series("segment", [1, 1, 0]))
    assert (in_polars.name, in_polars.to_list()) == ("segment", reference.tolist())
    with pytest.raises(ValueError, match="another order"):
        match_clusters(reference, labels.sort_index())
    with pytest.raises(ValueError, match="old model's predict"):
        match_clusters(reference, [0, 1])


def test_matching_thousands_of_clusters():
    rng = np.random.default_rng(0)
    old = np.arange(200_000) % 20_000
    assert (match_clusters(old, rng.permutation(20_000)[old]) == old).all()


# cluster_drift: alarms


@pytest.mark.parametrize(
    ("n_then", "n_now", "n_columns", "k"),
    [(15, 15, 2, 3), (2000, 8, 3, 4), (30, 1000, 3, 4), (60, 400, 40, 15), (400, 400, 4, 100)],
)
def test_fresh_rows_raise_few_alarms(n_then, n_now, n_columns, k):
    rng, alarms = np.random.default_rng(n_then), 0
    for _ in range(20):
        then, now = (rng.lognormal(size=(n, n_columns)) for n in (n_then, n_now))
        alarms += cluster_drift(KMeans(k, random_state=0).fit(then), then, now).drifted
    assert alarms <= 1


def test_a_model_that_overfits_is_not_drift():
    then, now = np.random.default_rng(0).normal(size=(2, 300, 600))
    model = KMeans(30, random_state=0).fit(then)
    drift = cluster_drift(model, then, now)
    assert abs(drift.clusters["share_new"] - drift.clusters["share_reference"]).sum() > 0.5
    assert not drift.drifted
    assert "fits its own rows" in drift.remarks[0]


def test_uneven_weights_raise_few_alarms():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(20):
        then, now = rng.lognormal(0, 2, (2, 600))
        options = {"sample_weight_reference": then, "sample_weight_new": now}
        alarms += cluster_drift(KMEANS, THEN, NOW, **options).drifted
    assert alarms <= 1


@pytest.mark.parametrize("sample_size", [20_000, None])
def test_a_trivial_shift_on_many_rows_is_not_drift(sample_size):
    rng = np.random.default_rng(0)
    then, now = (np.c_[rng.normal(size=100_000), rng.poisson(0.5, 100_000)] for _ in range(2))
    model = KMeans(4, random_state=0).fit(then[:2000])
    assert not cluster_drift(
        model, then, np.add(now, [0.03, 0.001]), sample_size=sample_size
    ).drifted
    assert list(cluster_drift(model, then, np.add(now, [0.3, 0])).columns) == ["x0"]


def test_shares_are_those_of_predict():
    weights = 1 + 4 * (KMEANS.predict(NOW) == 0)
    drift = cluster_drift(KMEANS, THEN, NOW, sample_weight_new=weights)
    table = pd.DataFrame(drift.clusters)
    assert_allclose(table.share_reference, np.bincount(KMEANS.labels_) / 600)
    assert_allclose(table.share_new, np.bincount(KMEANS.predict(NOW), weights) / weights.sum())
    assert table.changed.all()
    assert drift.drifted is True
    spoilt = np.r_[NOW, np.full((300, 3), np.nan)]
    assert not cluster_drift(KMEANS, THEN, spoilt, sample_weight_new=np.arange(900) < 600).drifted


def test_new_groups_are_far_though_no_column_moved():
    rng = np.random.default_rng(0)
    then, now = rng.normal(size=(2, 500, 2)) + 10 * (np.arange(500) % 2)[:, None]
    now[:100, 0] = 10 - now[:100, 0]
    drift = cluster_drift(KMeans(2, random_state=0).fit(then), then, now)
    assert (drift.drifted, drift.columns) == (True, {})
    assert drift.far_share == pytest.approx(0.2, abs=0.03)
    assert drift.far_share_reference <= 0.01


# cluster_drift: columns


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("income", lambda x: x * 3, "median 3"),
        ("income", lambda x: x.where(np.arange(800) % 5 > 0), "missing: 2.1% -> 21.5%"),
        ("income", lambda x: x * np.nan, "-> 100.0%"),
        ("plan", lambda x: x.replace("b", "<gold>"), "<gold>: 0.0% -> 2"),
        ("joined", lambda x: x + pd.Timedelta(days=400), "-> 2022-"),
        ("age", lambda x: x.where(np.arange(800) % 10 > 0, 99), "above "),
    ],
)
def test_moved_columns_are_named_in_the_users_terms(convert, column, change, words):
    new = FEBRUARY.assign(**{column: change(FEBRUARY[column])})
    drift = cluster_drift(SEGMENTS, convert(JANUARY), convert(new))
    assert list(drift.columns) == [column]
    assert words in drift.columns[column]
    assert drift.columns[column] in str(drift)
    assert "<gold>" not in drift._repr_html_()
    assert str(pickle.loads(pickle.dumps(drift))) == str(drift)


@pytest.mark.parametrize(
    "model",
    [
        SEGMENTS,
        make_pipeline(
            make_column_transformer((StandardScaler(), ["age"])), KMeans(3, random_state=0)
        ),
        make_pipeline(FunctionTransformer(lambda X: X[["age"]]), KMeans(3, random_state=0)),
        KMedoids(
            3, metric="gower", metric_params={"weights": {"id": 0, "month": 0}}, random_state=0
        ),
    ],
)
def test_columns_that_the_model_ignores_do_not_count(model):
    drift = cluster_drift(FrozenEstimator(model.fit(JANUARY)), JANUARY, FEBRUARY)
    assert not drift.drifted
    assert drift.remarks == ["Moved, but not read by the model: month and id."]
    assert list(cluster_drift(model, JANUARY, FEBRUARY.assign(age=FEBRUARY.age + 15)).columns) == [
        "age"
    ]


def test_columns_in_another_order_or_type():
    new = FEBRUARY.astype({"plan": "category", "age": "Int64"}).iloc[:, ::-1]
    model = make_pipeline(make_column_transformer((TableEncoder(), ["age", "plan"])), KMeans(3))
    assert not cluster_drift(model.fit(JANUARY), JANUARY, new).drifted
    assert list(cluster_drift(model, JANUARY, new.assign(plan="b")).columns) == ["plan"]


def test_frames_of_two_libraries():
    new = pl.from_pandas(FEBRUARY.assign(age=FEBRUARY.age + 15))
    assert list(cluster_drift(SEGMENTS, JANUARY, new).columns) == ["age"]


@pytest.mark.parametrize("n_levels", [300, 10**9])
def test_a_category_of_many_rare_levels_is_not_drift(n_levels):
    rng = np.random.default_rng(0)
    then, now = (
        pd.DataFrame({"age": rng.normal(size=300), "town": rng.integers(0, n_levels, 300)})
        for _ in range(2)
    )
    then, now = (each.assign(town="t" + each.town.astype(str)) for each in (then, now))
    assert not cluster_drift(KMedoids(3, metric="gower").fit(then), then, now).drifted


def test_documents():
    rng = np.random.default_rng(0)
    topics = [[f"{topic}{i}" for i in range(30)] for topic in ("sport", "money", "vote")]

    def write(shares):
        return [" ".join(rng.choice(topics[t], 8)) for t in rng.choice(3, 300, p=shares)]

    then = write([0.5, 0.5, 0])
    model = make_pipeline(TfidfVectorizer(), KMeans(2, random_state=0)).fit(then)
    assert not cluster_drift(model, then, write([0.5, 0.5, 0])).drifted
    assert "with 'vote" in cluster_drift(model, then, write([0.3, 0.3, 0.4])).columns["x0"]


# cluster_drift: estimators and inputs


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        sparse.coo_array,
        lambda X: X.astype(np.float32),
        lambda X: da.from_array(X, chunks=200),
        lambda X: dd.from_pandas(pd.DataFrame(X), 3),
    ],
)
def test_inputs_agree(convert):
    search = ClusterCountSearch(k_values=[2, 3, 4], random_state=0).fit(THEN)
    new, weights = NOW * [1, 2, 1], np.arange(600) % 3
    expected = cluster_drift(search, THEN, new, sample_weight_new=weights)
    drift = cluster_drift(search, convert(THEN), convert(new), sample_weight_new=weights)
    assert_allclose(drift.clusters["share_new"], expected.clusters["share_new"])
    assert drift.far_share == pytest.approx(expected.far_share)
    assert [*drift.columns.values()] == [*expected.columns.values()]


@pytest.mark.parametrize(
    "metric", ["manhattan", "cosine", "seuclidean", "gower", lambda a, b: abs(a - b).max()]
)
def test_any_metric(metric):
    then, now = THEN[:150], NOW[:150]
    model = KMedoids(3, metric=metric, random_state=0).fit(then)
    assert not cluster_drift(model, then, now).drifted
    assert cluster_drift(model, then, now * [-1, 1, 1]).far_share > 0.5


def test_precomputed_distances():
    distances = cdist(THEN, THEN)
    model = KMedoids(3, metric="precomputed", random_state=0).fit(distances)
    assert not cluster_drift(model, distances, cdist(NOW, THEN)).drifted
    drift = cluster_drift(model, distances, cdist(NOW + 3, THEN))
    assert drift.drifted
    assert drift.far_share == cluster_drift(KMEANS, THEN, NOW + 3).far_share
    with pytest.raises(ValueError, match="square matrix of the fit"):
        cluster_drift(model, cdist(NOW, THEN), distances)


def test_series_of_unequal_lengths():
    rng = np.random.default_rng(0)

    def series(levels):
        return [rng.normal(level, 1, rng.integers(3, 6)) for level in rng.choice(levels, 80)]

    then = series([0, 10])
    model = KMedoids(2, metric=lambda a, b: abs(a[0] - b[0]), random_state=0).fit(then)
    assert not cluster_drift(model, then, series([0, 10])).drifted
    assert cluster_drift(model, then, series([0, 10, 30])).drifted


def test_shapes_that_are_not_round():
    X, _ = make_moons(800, noise=0.05, random_state=0)
    search = ClusterSearch(random_state=0).fit(X[:400])
    assert not cluster_drift(search, X[:400], X[400:]).drifted
    between = np.tile([0.5, 0.25], (100, 1))
    assert cluster_drift(search, X[:400], np.r_[X[400:], between]).far_share >= 0.2


def test_a_clusterer_that_cannot_predict_gets_advice_that_works():
    dbscan = DBSCAN(0.7).fit(THEN)
    embedded = make_pipeline(SpectralEmbedding(affinity="rbf", gamma=0.01), KMeans(3))
    embedded = ClusterCountSearch(embedded, k_values=[3]).fit(THEN)
    search = ClusterSearch(DBSCAN(), {"eps": [0.7, 1]}, scoring="silhouette").fit(THEN)
    for model, name in ((dbscan, "DBSCAN"), (embedded, "SpectralEmbedding"), (search, "DBSCAN")):
        with pytest.raises(TypeError, match=f"{name} cannot take new rows.*KNeighborsClassifier"):
            cluster_drift(model, THEN, NOW)
    classifier = KNeighborsClassifier().fit(THEN, dbscan.labels_)
    drift = cluster_drift(classifier, THEN, NOW)
    assert (drift.drifted, drift.clusters["cluster"][-1]) == (False, -1)
    assert cluster_drift(classifier, THEN, NOW + 2).drifted


def test_drift_refusals():
    with pytest.raises(NotFittedError):
        cluster_drift(ClusterCountSearch(), THEN, NOW)
    with pytest.raises(ValueError, match="X_new has no rows"):
        cluster_drift(KMEANS, THEN, NOW[:0])
    with pytest.raises(ValueError, match="Inconsistent lengths"):
        cluster_drift(KMEANS, THEN, NOW, sample_weight_new=[1, 2])
    with pytest.raises(ValueError, match="another order"):
        cluster_drift(SEGMENTS, JANUARY, FEBRUARY, sample_weight_new=FEBRUARY.age[::-1])
    assert "only 1 new rows" in str(cluster_drift(KMEANS, THEN, NOW[:1]))
