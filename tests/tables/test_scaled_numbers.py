"""A running number is found behind a scaler too, and ordinary columns are not taken for one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from skclusterval import TableEncoder
from skclusterval._data.dataset import Dataset
from skclusterval._data.identifiers import running_number_columns

SCALERS = [StandardScaler, MinMaxScaler, RobustScaler]


def customers(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows),
            "customer": rng.permutation(2 * n_rows)[:n_rows] + 10_000,
            "income": rng.normal(50_000, 9000, n_rows).round(),
            "paid": rng.uniform(0, 500, n_rows).round(2),
        }
    )


@pytest.mark.parametrize("n_rows", [200, 20_000])
@pytest.mark.parametrize("scaler", SCALERS)
def test_behind_a_scaler(scaler, n_rows):
    frame = customers(n_rows)
    scaled = scaler().set_output(transform="pandas").fit_transform(frame)
    assert running_number_columns(Dataset.of(scaled)) == ["customer"]
    for array in (scaled.to_numpy(), scaled.to_numpy(np.float32)):
        assert running_number_columns(Dataset.of(array), array) == ["x1"]
        assert running_number_columns(Dataset.of(array), frame.assign(city="Oslo")) == ["customer"]


def test_in_an_array():
    assert running_number_columns(Dataset.of(customers(200).to_numpy()[:, :2])) == ["x1"]


def test_a_dropped_number_is_not_named_for_the_date_that_rises_with_it():
    days = np.datetime64("2020-01-01") + np.arange(300).astype("m8[D]")
    frame = customers(300).assign(customer=range(300), joined=days.astype(str))
    assert running_number_columns(Dataset.of(TableEncoder().fit_transform(frame)), frame) == []


@pytest.mark.parametrize("n_rows", [12, 50, 400, 5000])
@pytest.mark.parametrize("scaler", SCALERS)
def test_quantities_and_grids_are_no_running_numbers(scaler, n_rows):
    line, rng = np.linspace(0, 1, n_rows), np.random.default_rng(0)
    tables = [customers(n_rows, seed).drop(columns="customer").to_numpy() for seed in range(5)]
    tables += [
        line[:, None],
        np.c_[line, np.sin(3 * line)],
        np.arange(2 * n_rows).reshape(-1, 2),
        np.indices((n_rows // 4, 4)).reshape(2, -1).T,
    ]
    tables += [scaler().fit_transform(each) for each in tables]
    for each in [*tables, np.c_[line, rng.normal(0, 0.1, n_rows)]]:
        assert running_number_columns(Dataset.of(each)) == []
