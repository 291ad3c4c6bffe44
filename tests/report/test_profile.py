"""The profile and the distinguishing features, against pandas, for tables as users hold them."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from skclusterval import (
    ClusterCountSearch,
    ClusterReport,
    KMedoids,
    ProfileDisplay,
    TableEncoder,
    cluster_report,
)
from skclusterval._report import sources

RNG = np.random.default_rng(0)
LABELS = RNG.permutation(np.repeat([0, 1, 2], [150, 90, 60]))
X = RNG.normal(size=(300, 3)) + 8 * np.eye(3)[LABELS]
TABLE = pd.DataFrame(
    {
        "customer_id": 10_000 + np.arange(300),
        "name": [f"customer {i}" for i in range(300)],
        "income": np.where(LABELS == 2, np.nan, RNG.lognormal(10 + LABELS, 0.2)),
        "plan": np.array(["basic", "gold", "none"])[np.where(RNG.random(300) < 0.1, 0, LABELS)],
        "joined": pd.Timestamp("2020-01-01")
        + pd.to_timedelta(400 * LABELS + RNG.integers(0, 90, 300), "D"),
        "has_car": RNG.random(300) < 0.2 + 0.3 * LABELS,
    }
)
CHURN = pd.Series(RNG.random(300) < 0.1 + 0.3 * LABELS, name="churn")


def profile_frame(*arguments, **options):
    return pd.DataFrame(cluster_report(*arguments, **options).profile).set_index("cluster")


def drawn(draw, *arguments, **options):
    return draw(*arguments, **options, ax=Figure().subplots()).profile


def assert_same_profile(actual, expected):
    pd.testing.assert_frame_equal(pd.DataFrame(actual), pd.DataFrame(expected), rtol=1e-9)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_profile_is_what_groupby_gives(convert):
    labels = np.where(np.arange(300) % 10, LABELS, -1)
    found = profile_frame(X, labels, features=convert(TABLE), outcomes=CHURN)
    assert found.index.tolist() == [0, 1, 2, "noise", "all"]
    for line, rows in zip(found.index, [*(labels == k for k in (0, 1, 2, -1)), labels > -2]):
        part, own = TABLE[rows], found.loc[line]
        expected = {
            "share of rows": rows.mean(),
            "customer_id": part.customer_id.median(),
            "income": part.income.dropna().quantile(0.5),
            "income missing": part.income.isna().mean(),
            **{f"plan = {plan}": (part.plan == plan).mean() for plan in ("basic", "gold", "none")},
            "has_car": part.has_car.mean(),
            "churn": CHURN[rows].mean(),
        }
        assert own.drop("joined").to_dict() == pytest.approx(expected, nan_ok=True)
        assert own["joined"] == part.joined.median()


def test_weights_equal_repeated_rows():
    weights = np.random.default_rng(1).integers(0, 4, 300)
    rows, table = np.arange(300).repeat(weights), TABLE.drop(columns="name")
    weighted = cluster_report(X, LABELS, features=table, outcomes=CHURN, sample_weight=weights)
    repeated = cluster_report(
        X[rows], LABELS[rows], features=table.iloc[rows], outcomes=CHURN.iloc[rows]
    )
    assert_same_profile(weighted.profile, repeated.profile)


@pytest.mark.parametrize("convert", [sparse.coo_matrix, np.ndarray.tolist, da.from_array])
def test_containers_agree(convert):
    expected = cluster_report(X, LABELS, outcomes=X[:, 0]).profile
    assert_same_profile(cluster_report(convert(X), LABELS, outcomes=X[:, 0]).profile, expected)
    assert_same_profile(
        cluster_report(X, LABELS, features=convert(X), outcomes=X[:, 0]).profile, expected
    )
    assert_same_profile(
        drawn(ProfileDisplay.from_labels, convert(X), LABELS, outcomes=X[:, 0]), expected
    )


@pytest.mark.parametrize(
    "outcomes",
    [
        CHURN,
        CHURN.astype(int).to_frame(),
        pl.from_pandas(CHURN),
        {"churn": CHURN.tolist()},
        dd.from_pandas(CHURN, 2),
    ],
)
def test_outcomes_in_any_form(outcomes):
    found = profile_frame(X, LABELS, outcomes=outcomes)
    assert_allclose(found["churn"], [*CHURN.groupby(LABELS).mean(), CHURN.mean()])


def test_outcomes_are_means_and_never_features():
    spend = np.exp(X[:, 0] / 2)
    report = cluster_report(X, LABELS, outcomes={"x0": spend, "plan": TABLE.plan}, n_features=9)
    assert report.profile["x0"][0] == np.median(X[LABELS == 0, 0])
    assert report.profile["x0 (2)"][0] == pytest.approx(spend[LABELS == 0].mean())
    assert report.profile["plan = gold"][0] == 0
    assert {feature.name for each in report.features for feature in each} == {"x0", "x1", "x2"}


@pytest.mark.parametrize("argument", ["features", "outcomes"])
def test_rows_in_another_order_are_refused(argument):
    frame, shuffled = pd.DataFrame(X), {argument: TABLE.sample(frac=1, random_state=0)}
    model = KMeans(3, random_state=0).fit(frame)
    for describe in (
        lambda: cluster_report(frame, LABELS, **shuffled),
        lambda: cluster_report(X, pd.Series(LABELS), **shuffled),
        lambda: ClusterReport.from_estimator(model, frame, **shuffled),
    ):
        with pytest.raises(ValueError, match=f"{argument} have the same index values"):
            describe()


def test_mistaken_outcomes_name_the_way_out():
    with pytest.raises(TypeError, match=r"outcomes=frame\[\['plan'\]\]"):
        cluster_report(TABLE[["plan", "income"]], LABELS, metric="gower", outcomes=["plan"])
    with pytest.raises(ValueError, match="outcomes has 299"):
        cluster_report(X, LABELS, outcomes=CHURN[1:])


def test_a_sample_stands_for_all_rows(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.choice([-1, 0, 1, 2], 30_000, p=[0.1, 0.6, 0.299, 0.001])
    rows = rng.normal(3 * labels[:, None], size=(30_000, 2))
    options = {"features": np.column_stack([rows, rng.random(30_000) < 0.3]), "sample_size": 500}
    exact = profile_frame(rows, labels, **options)
    monkeypatch.setattr(sources, "_MAX_CELLS", 0)
    monkeypatch.setattr(sources, "_MIN_ROWS", 5_000)
    report = cluster_report(rows, labels, **options)
    found = pd.DataFrame(report.profile).set_index("cluster")
    assert "5,000 sampled rows" in str(report.profile)
    assert_allclose(found, exact, atol=0.12)
    assert_allclose(found.loc[2], exact.loc[2])  # a small cluster is taken whole
    assert_allclose(found["share of rows"], exact["share of rows"])


def test_typical_rows_lie_amid_their_cluster():
    report = cluster_report(X, LABELS, metric="manhattan")
    for label, typical in enumerate(report.typical_rows):
        rows = np.flatnonzero(label == LABELS)
        assert typical == rows[cdist(X[rows], X[rows], "cityblock").sum(0).argsort()[:3]].tolist()
    for label, typical in enumerate(cluster_report(X, LABELS, sample_size=150).typical_rows):
        assert (np.linalg.norm(X[typical] - 8 * np.eye(3)[label], axis=1) < 1.2).all()


@pytest.mark.parametrize(
    "model",
    [
        ClusterCountSearch(make_pipeline(TableEncoder(), KMeans(random_state=0)), k_values=[3]),
        make_pipeline(TableEncoder(), ClusterCountSearch(k_values=[3], random_state=0)),
        make_pipeline(
            make_column_transformer((TableEncoder(), list(TABLE))), KMeans(3, random_state=0)
        ),
        KMedoids(3, metric="gower", metric_params={"weights": {"customer_id": 0, "name": 0}}),
    ],
)
def test_a_mixed_table_is_described_in_its_own_columns(model):
    labels = model.fit_predict(TABLE)
    report = ClusterReport.from_estimator(model, TABLE, n_features=9)
    names = {feature.name for each in report.features for feature in each}
    assert names == {"income", "plan", "joined", "has_car"}
    assert "customer_id" not in report.profile
    assert (report.profile["joined"][:3] == TABLE.joined.groupby(labels).median()).all()
    assert "joined 2020-0" in str(report)
    assert_same_profile(drawn(ProfileDisplay.from_estimator, model, TABLE), report.profile)


def test_wide_tables_keep_their_telling_columns():
    wide = sparse.random_array((300, 3_000), density=0.01, rng=0).tolil()
    wide[np.flatnonzero(LABELS == 1), 2_500] = 2
    profile = cluster_report(X, LABELS, features=wide).profile
    assert len(profile) == 52
    assert profile["x2500"][1] == 2
    dense = cluster_report(X, LABELS, features=wide.toarray()).profile
    assert len(dense) == 502
    assert "x2500" in str(dense)
    assert "440 more columns" in str(dense)


def test_a_report_can_be_saved():
    report = cluster_report(X, LABELS, features=TABLE)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


# Distinguishing features


def test_one_thing_is_said_once():
    rng, is_offline = np.random.default_rng(0), LABELS == 1
    height = rng.normal(170 + 12 * is_offline, 8)
    frame = pd.DataFrame({"internet": np.where(is_offline, "no", "fibre")})
    for service in ("backup", "security", "streaming"):
        frame[service] = np.where(is_offline, "no internet", rng.choice(["yes", "no"], 300))
    frame = frame.assign(cm=height, inches=height / 2.54, age=rng.normal(40 + 8 * is_offline, 10))
    first, second, third = cluster_report(X, LABELS, features=frame).features[1]
    assert str(first) == "internet = no 100% vs 0% (+3 alike)"
    assert first.alike == ("backup", "security", "streaming")
    assert (second.name, second.alike, third.name) == ("cm", ("inches",), "age")


def test_columns_that_only_the_clusters_tie_together_are_all_named():
    rows = np.random.default_rng(0).normal(50 * (LABELS == 0), size=(3, 300)).T
    assert len(cluster_report(rows, LABELS == 0).features[0]) == 3


def test_missing_cells_and_dates_are_features():
    texts = [*map(str, cluster_report(X, LABELS, features=TABLE).features[2])]
    assert texts[0] == "income missing 100% vs 0%"
    here, there = (TABLE.joined[rows].median().date() for rows in (LABELS == 2, LABELS != 2))
    assert f"joined {here} vs {there}" in texts


@pytest.mark.parametrize("convert", [list, np.array, pd.Series, pl.Series])
def test_documents_describe_embeddings(convert):
    topics = ["the wine was corked", "a late goal", "the rate of interest"]
    documents = [f"{topics[label]} today, item {i}" for i, label in enumerate(LABELS)]
    for row in np.flatnonzero(LABELS == 2)[:4]:
        documents[row] += " by chance"
    report = cluster_report(X, LABELS, features=convert(documents))
    assert [feature.name for feature in report.features[0]] == ["corked", "wine"]
    assert [feature.name for feature in report.features[2]] == ["rate"]
    assert str(report.features[1][0]) == "goal 100% vs 0%"
    assert report.profile["wine"].tolist() == [1, 0, 0, 0.5]


@pytest.mark.parametrize("wild", [4_000, -3.2e12])
@pytest.mark.parametrize("is_alone", [False, True])
def test_one_wild_value_hides_no_feature(wild, is_alone):
    rng, labels = np.random.default_rng(0), np.arange(2_000) % 2
    frame = pd.DataFrame(rng.normal(labels, size=(4, 2_000)).T).assign(price=20.0 + 10 * labels)
    frame["price"] += rng.normal(size=2_000)
    frame.loc[0, "price"], labels[0] = wild, 2 * is_alone
    report = cluster_report(frame[[0]], labels, features=frame, sample_size=300)
    assert {each[0].name for each in report.features} == {"price"}


def test_features_have_the_statistic_of_the_profile():
    frame = TABLE.assign(claims=(LABELS == 1) * (np.arange(300) % 3 == 0) * 7.0, x=X[:, 0].round())
    weights = np.arange(300) % 4
    report = cluster_report(X, LABELS, features=frame, n_features=9, sample_weight=weights)
    rows = np.arange(300).repeat(weights)
    checked = set()
    for label, features in enumerate(report.features):
        for each in (each for each in features if each.kind == "quantity"):
            others = frame[each.name].iloc[rows[LABELS[rows] != label]]
            assert each.inside == pytest.approx(report.profile[each.name][label])
            statistic = "mean" if each.name == "claims" else "median"  # its medians are all 0
            assert each.outside == pytest.approx(others.agg(statistic))
            checked.add(each.name)
    assert checked >= {"income", "claims", "x"}


@pytest.mark.parametrize("has_vectorizer", [False, True])
@pytest.mark.parametrize(
    ("topics", "words"),
    [
        (["आज क्रिकेट है", "आज राजनीति है"], ["क्रिकेट", "राजनीति"]),
        (["今天的足球很好", "今天的股票很好"], ["足球", "股票"]),
    ],
)
def test_words_of_any_script(topics, words, has_vectorizer):
    labels = np.arange(300) % 2
    documents = [topics[label] for label in labels]
    report = cluster_report(X, labels, features=documents)
    if has_vectorizer:
        model = make_pipeline(TfidfVectorizer(), KMeans(2, random_state=0)).fit(documents)
        report = ClusterReport.from_estimator(model, documents)
    assert set(words) <= {feature.name for each in report.features for feature in each}


def test_times_hours_apart_print_apart():
    times = pd.Timestamp("2024-03-01 08:00") + pd.to_timedelta(5 * LABELS, "h")
    report = cluster_report(X, LABELS, features=pd.DataFrame({"seen": times}))
    assert str(report.features[0][0]) == "seen 2024-03-01 08:00 vs 2024-03-01 13:00"
    assert "2024-03-01 18:00" in str(report.profile)


def test_typical_rows_print_by_their_index():
    frame = pd.DataFrame(X, index=[f"C{i:03}" for i in range(300)])
    for report in (cluster_report(frame, LABELS), cluster_report(X, LABELS, features=frame)):
        for name in frame.index[np.ravel(report.typical_rows)]:
            assert name in str(report)
            assert name in str(report.profile)


def test_names_come_from_the_features_or_from_the_user():
    report = cluster_report(X, LABELS, features=TABLE, names={1: "Gold"})
    assert report.names == {
        0: "low income, plan = basic",
        1: "Gold",
        2: "income missing, plan = none",
    }
    assert report.to_pandas()["name"].tolist() == [*report.names.values()]
    assert "Gold" in str(report)
    assert "Gold" in str(report.profile)
    with pytest.raises(ValueError, match="names has '1', but the clusters' labels are 0, 1 and 2"):
        cluster_report(X, LABELS, names={"1": "Gold"})
    with pytest.warns(UserWarning, match="names has 7"):
        cluster_report(X, LABELS, names={1: "Gold", 7: "Lead"})
    with pytest.raises(TypeError, match="dict from label to name"):
        cluster_report(X, LABELS, names=["a", "b", "c"])


def test_no_two_clusters_have_one_name():
    assert (
        len(set(cluster_report(X[:, :1], X[:, 0].argsort().argsort() // 30).names.values())) == 10
    )


@pytest.mark.parametrize("is_nested", [False, True])
def test_every_dropped_column_is_listed_with_its_reason(is_nested):
    table, encoder = TABLE.assign(**{f"same{i}": 1 for i in range(8)}), TableEncoder()
    step = make_column_transformer((make_pipeline(encoder), list(table))) if is_nested else encoder
    model = make_pipeline(step, KMeans(3, random_state=0)).fit(table)
    remarks = ClusterReport.from_estimator(model, table).remarks
    dropped = {n: c for n, c in encoder.fit(table).columns_.items() if c["kind"] == "dropped"}
    assert len(dropped) == 10
    for name, column in dropped.items():
        assert any(name in each and column["reason"].rstrip(".") in each for each in remarks)
