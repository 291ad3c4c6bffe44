"""Drift beside columns that are expected to move, and drift by a few wild values."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from skclusterval import TableEncoder, cluster_drift


def customers(month, n_rows=1_000):
    rng = np.random.default_rng(month)
    segment = rng.integers(0, 3, n_rows)
    days = 30 * month + 10 * segment + rng.integers(0, 10, n_rows)
    return pd.DataFrame(
        {
            "age": rng.normal(25 + 15 * segment, 4),
            "income": rng.lognormal(10 + segment / 2, 0.3),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        },
        index=rng.permutation(n_rows) // 2,
    )


@pytest.fixture(scope="module")
def model():
    return make_pipeline(TableEncoder(), KMeans(3, random_state=0)).fit(customers(0))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_date_can_be_ignored_and_then_hides_nothing(model, convert):
    then, now = convert(customers(0)), customers(3, 700)
    drift = cluster_drift(model, then, convert(now))
    assert drift.drifted
    assert "pass ignore=['joined']" in drift.remarks[0]
    drift = cluster_drift(model, then, convert(now), ignore="joined")
    assert not drift.drifted
    assert drift.far_share < 0.03
    assert drift.clusters["share_new"] == pytest.approx([1 / 3] * 3, abs=0.06)
    drift = cluster_drift(model, then, convert(now[now.age < 45]), ignore=["joined"])
    assert drift.clusters["changed"].any()
    assert set(drift.columns) == {"age", "income"}


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, sparse.csr_matrix])
def test_columns_of_an_array_are_ignored_by_position(convert):
    then, now = np.random.default_rng(0).normal(size=(2, 500, 3))
    then, now = convert(then), convert(now + np.array([0, 9, 0]))
    model = KMeans(3, random_state=0).fit(then)
    assert not cluster_drift(model, then, now, ignore=[1]).drifted
    assert cluster_drift(model, then, now, ignore=[0, 2]).drifted
    with pytest.raises(ValueError, match="ignore names 'day', which X_reference lacks"):
        cluster_drift(model, then, now, ignore="day")


@pytest.mark.parametrize(
    ("n_rows", "wild"), [(150, 1e9), (1_000, -3.2e9), (30_000, 1e9), (2_000, -500)]
)
def test_a_few_wild_values_are_drift(model, n_rows, wild):
    then, now = customers(0, 2 * n_rows).iloc[::2], customers(0, 2 * n_rows).iloc[1::2]
    assert not cluster_drift(model, then, now).drifted
    now = now.assign(age=np.where(np.arange(n_rows) % 50, now.age, wild))
    assert list(cluster_drift(model, then, now).columns) == ["age"]
