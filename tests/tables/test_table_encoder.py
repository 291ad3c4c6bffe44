"""TableEncoder: what it makes of each kind of column, and the segments that follow."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial.distance import pdist
from sklearn import config_context
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from skclusterval import ClusterCountSearch, TableEncoder

N = 1200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def segment(rng):
    return rng.choice(3, N, p=[0.5, 0.3, 0.2])


@pytest.fixture
def customers(rng, segment):
    days = rng.normal(np.array([0, 1500, 700])[segment], 120).astype("timedelta64[D]")
    frame = pd.DataFrame(
        {
            "number": np.arange(N) + 10_000,
            "email": [f"c{i}@example.com" for i in range(N)],
            "country": "NL",
            "age": rng.normal(np.array([25, 45, 65])[segment], 4).round(),
            "spend": rng.lognormal(np.array([4, 8, 6])[segment], 0.4),
            "channel": np.array(["app", "web", "shop"])[
                np.where(rng.random(N) < 0.9, segment, rng.integers(3, size=N))
            ],
            "tier": pd.Categorical.from_codes(
                np.array([0, 2, 1])[segment], ["low", "mid", "high"], ordered=True
            ),
            "joined": np.datetime64("2019-01-01") + days,
            "newsletter": rng.random(N) < 0.5,
            "fraud": rng.random(N) < 0.005,
        }
    )
    for name in ("age", "spend", "channel", "tier", "joined"):
        frame[name] = frame[name].mask(rng.random(N) < 0.03)
    return frame


def encode(values, name="value"):
    """One column's output, at its full weight."""
    return TableEncoder(weights={name: 1}).fit_transform(pd.DataFrame({name: values}))


def kinds(encoder):
    return {name: column["kind"] for name, column in encoder.columns_.items()}


def test_pipeline_finds_the_segments_of_a_raw_table(customers, segment):
    customers.loc[7, "spend"] = 1e12
    model = make_pipeline(TableEncoder(), ClusterCountSearch(random_state=0)).fit(customers)
    assert adjusted_rand_score(segment, model[-1].labels_) > 0.97
    assert (pickle.loads(pickle.dumps(model)).predict(customers) == model[-1].labels_).all()


def test_says_what_was_done_with_each_column(customers):
    encoder = TableEncoder().fit(customers)
    assert list(kinds(encoder).values()) == [
        *["dropped"] * 3,
        *["quantity", "quantity", "category", "ordered", "date", "category", "category"],
    ]
    columns = encoder.columns_
    assert "ID" in columns["number"]["reason"]
    assert columns["country"]["reason"] == "constant"
    assert "tail" in columns["spend"]["reason"]
    assert columns["channel"]["outputs"] == ["channel_app", "channel_shop", "channel_web"]
    assert (columns["age"]["weight"], columns["newsletter"]["weight"]) == pytest.approx(
        (1, 0.02), 0.1
    )
    outputs = [name for column in columns.values() for name in column["outputs"]]
    assert list(encoder.get_feature_names_out()) == outputs
    assert b"example.com" not in pickle.dumps(encoder)


@pytest.mark.parametrize("convert", [pa.table, pd.DataFrame.convert_dtypes, "polars", "arrow"])
def test_every_kind_of_frame_gives_the_same_values(customers, convert):
    if convert == "polars":
        other = pl.from_pandas(customers).cast({"tier": pl.Enum(["low", "mid", "high"])})
    elif convert == "arrow":
        other = pa.table(customers).to_pandas(types_mapper=pd.ArrowDtype)
    else:
        other = convert(customers)
    assert_allclose(TableEncoder().fit_transform(other), TableEncoder().fit_transform(customers))


def test_objects_are_read_as_what_they_hold(customers):
    frame = customers.drop(columns="tier").convert_dtypes()
    expected = TableEncoder().fit_transform(frame)
    for table in (frame.astype(object), frame.to_numpy(), frame.to_numpy().tolist()):
        assert_allclose(TableEncoder().fit_transform(table), expected)
    odd = pd.DataFrame(
        {
            "price": [Decimal("1.5"), None, Decimal(9)],
            "day": [date(2020, 1, 1), date(2021, 1, 1), None],
            "wait": pd.to_timedelta([1, 5, None], "D"),
            "tags": [[1], [2, 3], None],
            "empty": None,
        }
    )
    for table in (odd, pl.from_pandas(odd)):
        with pytest.warns(UserWarning, match="'tags' was dropped"):
            encoder = TableEncoder().fit(table)
        assert list(kinds(encoder).values()) == ["quantity", "date", "quantity", *["dropped"] * 2]


def test_numbers_and_dates_held_as_text(customers):
    frame = customers[["spend", "joined"]]
    text = frame.astype(str).mask(frame.isna(), " ")
    encoder = TableEncoder().fit(text)
    expected = TableEncoder().fit_transform(frame)
    assert_allclose(encoder.transform(text), expected)
    assert_allclose(encoder.transform(frame), expected)


def test_codes_that_were_made_categories_stay_so(rng):
    codes = pd.Series(rng.integers(150, size=5000))
    frame = pd.DataFrame(
        {"a": codes.astype("category"), "b": (codes % 40).astype(str).astype("category")}
    )
    assert kinds(TableEncoder().fit(frame)) == {"a": "category", "b": "category"}


def test_columns_count_about_equally(rng):
    blocks = [
        encode(rng.integers(n, size=5000).astype(str).astype(object) + "x") for n in (2, 5, 80)
    ]
    blocks += [encode(draw(size=5000)) for draw in (rng.normal, rng.lognormal, rng.poisson)]
    assert_allclose([block.var(axis=0).sum() for block in blocks], 0.86, atol=0.15)


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (3, 1e6), (-1, 0)])
def test_units_do_not_matter(rng, unit, offset):
    values = rng.lognormal(size=2001)
    assert_allclose(np.sign(unit) * encode(values * unit + offset), encode(values), atol=0.01)


def test_weights_multiply_squared_distances(customers):
    plain = TableEncoder().set_output(transform="pandas").fit_transform(customers)
    encoder = TableEncoder(weights={"age": 4, "channel": 0, "number": 1})
    weighted = encoder.set_output(transform="pandas").fit_transform(customers)
    is_known = customers["age"].notna()
    assert_allclose(weighted["age"][is_known], 2 * plain["age"][is_known])
    assert (kinds(encoder)["channel"], kinds(encoder)["number"]) == ("dropped", "quantity")


def test_long_tails_are_shortened_and_keep_their_order(rng):
    values = np.sort(rng.lognormal(0, 2, 3000))
    encoded = encode(values)[:, 0]
    assert abs(stats.skew(encoded)) < 0.5
    assert (np.diff(encoded) > 0).all()


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.93, 0.07], [0.2, 0.8], [0.75, 0.15, 0.1]])
def test_valleys_stay_open(rng, shares):
    group = rng.choice(len(shares), 3000, p=shares)
    encoded = encode(rng.normal(10 * group))[:, 0]
    assert encoded[group == 1].min() - encoded[group == 0].max() > 2 * encoded[group == 0].std()


def test_placeholders_do_not_flatten_the_other_rows(rng):
    values = np.r_[rng.normal(size=1000), [1e12] * 10, np.inf]
    encoded = encode(values)[:, 0]
    assert encoded[:1000].std() > 0.85
    assert encoded.max() < 4


def test_rare_values_are_no_outliers(rng):
    is_rare = np.arange(1000) < 4
    for values in (is_rare, 1 * is_rare, np.where(is_rare, "z", rng.choice(["a", "b"], 1000))):
        assert 1 < pdist(encode(values)).max() < 1.71
    assert pdist(encode(is_rare * rng.lognormal(8, 2, 1000))).max() < 3.6


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_ordered_categories_keep_their_order(rng, convert):
    sizes = pd.Categorical.from_codes(
        rng.integers(4, size=200), ["S", "M", "L", "XL"], ordered=True
    )
    encoder = TableEncoder().fit(convert(pd.DataFrame({"size": sizes})))
    encoded = encoder.transform(pd.DataFrame({"size": ["S", "M", "L", "XL", "new"]}))[:, 0]
    assert (np.diff(encoded[:4]) > 0).all()
    assert encoded[4] == 0


def test_new_categories_and_missing_cells(customers):
    encoder = TableEncoder().fit(customers)
    blank = pd.DataFrame([dict.fromkeys(customers)])
    assert not encoder.transform(blank).any()
    row = customers.dropna()[:1]
    encoded = encoder.transform(
        pd.concat([row.assign(channel=c) for c in ("app", "web", "shop", "fax")])
    )
    known, new = encoded[:3], encoded[3]
    assert_allclose(np.linalg.norm(known - new, axis=1), pdist(known)[0] / np.sqrt(2))


def test_a_batch_may_have_other_dtypes():
    frame = pd.DataFrame({"rooms": ["1", "2", "3+"] * 9, "member": [True, False, True] * 9})
    encoder = TableEncoder().fit(frame)
    batch = pd.DataFrame({"rooms": [1.0, 2.0], "member": [1, 0]})
    assert_allclose(encoder.transform(batch), encoder.transform(frame[:2]))


def test_ids_are_told_from_measurements(rng):
    ids = {
        "shuffled": rng.permutation(N).astype(float),
        "with_gaps": rng.choice(20 * N, N, replace=False),
        "with_repeats": np.r_[np.arange(N - 10), np.arange(10)],
        "steps": np.arange(N) * 1000,
        "CustomerID": rng.integers(10**9, size=N),
        "account": rng.integers(10**9, 10**10, size=N).astype(str),
        "account_number": rng.integers(10**9, 10**10, size=N),
        "phone": rng.choice([20, 44, 71], N) * 10**8 + rng.integers(10**7, size=N),
        "order_no": rng.choice(10**6, N, replace=False),
        "code": [f"C-{number:05}" for number in range(N)],
    }
    measurements = {
        "income": rng.lognormal(11, 1, N).round(),
        "cents": rng.integers(10**7, size=N),
        "days": rng.integers(N, size=N),
        "minutes_on_phone": rng.poisson(40, N),
        "people_per_zip": rng.integers(5000, size=N),
        "order_number": rng.integers(1, 40, size=N),
        "stamp": rng.integers(16 * 10**8, 17 * 10**8, size=N),
        "revenue": rng.lognormal(21, 0.3, N).round(),
        "paid": rng.integers(500, size=N),
        "sorted": np.sort(rng.normal(size=N)),
    }
    frame = pd.DataFrame({**ids, **measurements, "store_id": rng.integers(5, size=N)})
    assert kinds(TableEncoder().fit(frame)) == {
        **dict.fromkeys(ids, "dropped"),
        **dict.fromkeys(measurements, "quantity"),
        "store_id": "category",
    }


def test_long_tables_are_fitted_on_a_sample_that_ignores_their_period():
    frame = pd.DataFrame({"row": np.arange(400_000), "quarter": np.arange(400_000) % 4})
    encoded = TableEncoder(weights={"quarter": 1}).fit_transform(frame)
    assert encoded.shape == (400_000, 1)
    assert (encoded.mean(), encoded.std()) == pytest.approx((0, 1), abs=0.02)


def test_output_containers(customers):
    frame = customers.set_index("email")
    with config_context(transform_output="pandas"):
        assert TableEncoder().fit_transform(frame).index.equals(frame.index)
    encoded = TableEncoder().set_output(transform="polars").fit_transform(pl.from_pandas(frame))
    assert encoded.columns[:2] == ["age", "spend"]


def test_bad_input_is_named(customers):
    with pytest.raises(ValueError, match="Did you mean 'spend'"):
        TableEncoder(weights={"spent": 2}).fit(customers)
    with pytest.raises(ValueError, match="weight of 'age'"):
        TableEncoder(weights={"age": -1}).fit(customers)
    with pytest.raises(ValueError, match="'country' \\(constant\\)"):
        TableEncoder().fit(customers[["number", "country"]])
    with pytest.raises(ValueError, match="'age' was fitted as a quantity"):
        TableEncoder().fit(customers).transform(customers.assign(age="old"))
    with pytest.raises(TypeError, match="collect"):
        TableEncoder().fit(pl.from_pandas(customers).lazy())
    with pytest.raises(TypeError, match="toarray"):
        TableEncoder().fit(sparse.eye_array(3))


CHECKS = estimator_checks.parametrize_with_checks([TableEncoder()])


@pytest.mark.parametrize(CHECKS.args[0], list(CHECKS.args[1]), **CHECKS.kwargs)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X does not have valid feature", "ignore:X has feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_data_frame_checks(check):
    check("TableEncoder", TableEncoder())
