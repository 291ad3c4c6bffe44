"""Columns as they really load give what the clean ones give, in the encoder and under Gower."""

import datetime as dt
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from skclusterval import (
    KMedoids,
    TableEncoder,
    cluster_drift,
    cluster_report,
    gower_distances,
)
from skclusterval._data.columns import read_columns
from skclusterval._data.reading import interpret

N = 200
RNG = np.random.default_rng(0)
AMOUNTS = (RNG.lognormal(7, 1.2, N) * RNG.choice([1, -1], N, p=[0.9, 0.1])).round(2)
AGES = RNG.integers(18, 80, N).astype(float)
MOMENTS = pd.Timestamp("2019-01-01") + pd.to_timedelta(RNG.integers(10**6, size=N), "min")
DAYS = MOMENTS.normalize()
CHANNELS = RNG.choice(["web", "shop", "call centre"], N)
OTHER = RNG.normal(size=N)
CONTINENTAL = str.maketrans(",.", ".,")


def table(cells):
    return pd.DataFrame({"value": cells, "other": OTHER})


def values_of(cells):
    return interpret(next(read_columns(pd.DataFrame({"value": cells})))).column.values


def assert_same(dirty, clean, warning=None):
    for measure in (TableEncoder().fit_transform, gower_distances):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = measure(table(dirty))
        assert [warning in str(each.message) for each in caught] == [True] * bool(warning)
        assert_allclose(found, measure(table(clean)), atol=1e-9)


@pytest.mark.parametrize(
    "spell",
    [
        "{}".format,
        " {:+.2f} ".format,
        "${:,.2f}".format,
        "USD {:,.2f}".format,
        "{:.10E}".format,
        "{:.2f}%".format,
        "{:.2f} kg".format,
        "{:.2f}km/h".format,
        "{:.2f} °C".format,
        lambda x: f"{x}".replace(".", ","),
        lambda x: f"{x:,.2f} €".translate(CONTINENTAL),
        lambda x: f"R$ {x:,.2f}".translate(CONTINENTAL),
        lambda x: f"{x:_.2f}".replace("_", "\N{NARROW NO-BREAK SPACE}").replace(".", ","),
        lambda x: f"CHF {x:_.2f}".replace("_", "'"),
        lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
        lambda x: f"{-x}-" if x < 0 else f"{x}",
        lambda x: f"{x}".replace("-", "\N{MINUS SIGN}"),
        lambda x: "".join(chr(ord(sign) + 0xFEE0) for sign in f"{x}"),  # full width
        lambda x: f"{x / 1000:.5f}K" if x > 1000 else f"{x}",
        lambda x: f"{x}".encode(),
        lambda x: x if x > 500 else f"{x}",
    ],
)
def test_spellings_of_numbers(spell):
    cells = [*map(spell, AMOUNTS)]
    assert_allclose(values_of(cells), AMOUNTS)
    assert_same(cells, AMOUNTS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["950", "3.200", "12.125"], [950, 3200, 12125]),
        (["950", "3,200"], [950, 3200]),
        (["1.234", "1.200.000"], [1234, 1_200_000]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["$45,000", "$51,250"], [45_000, 51_250]),
        (["12,34,567", "1,000"], [1_234_567, 1000]),
        (["12,-", "1.300,50"], [12, 1300.5]),
        (["1 day", "3 days"], [1, 3]),
        (["1", "2", "5"], [1, 2, 5]),
    ],
)
def test_other_cells_settle_the_decimal_mark(cells, expected):
    assert_allclose(values_of(cells), expected)


@pytest.mark.parametrize(
    "junk", ["#DIV/0!", ".", "--", "n.a.", "<5", "90+", "?", "refused", "Age in years", "(0-100)"]
)
@pytest.mark.parametrize("clean", [AGES, AGES % 5, AMOUNTS])
def test_a_cell_that_is_no_number_is_missing(junk, clean):
    assert_same([junk, *map(str, clean[1:])], [np.nan, *clean[1:]], repr(junk))


def test_many_cells_may_be_no_numbers():
    is_gap = AGES > 70
    assert_same(np.where(is_gap, "Unknown", AGES % 5), np.where(is_gap, np.nan, AGES % 5), "Unk")
    is_low = AGES < 40
    assert_same(np.where(is_low, "<40", AGES), np.where(is_low, np.nan, AGES), "'<40'")


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "2", "3+"],
        ["4G", "5G"],
        ["50-", "55-"],
        ["1", "2", "1OT"],
        ["1st", "2nd", "3rd"],
        ["01234", "90210", "10001"],
        ["18-24", "25-34"],
        ["6 months", "2 years"],
        ["May", "June"],
        ["NA", "EU", "APAC"],
        ["+", "-"],
        ["None", "Some"],
        ["AN", "NAN"],
    ],
)
def test_levels_that_only_look_like_something_else(levels):
    column = interpret(next(read_columns(pd.DataFrame({"value": levels * 30})))).column
    assert (column.kind, {*column.levels}) == ("category", {*levels})


@pytest.mark.parametrize(
    "day_format",
    [
        *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%m/%d/%y"],
        *["%B %d, %Y", "%A, %dth of %B %Y", "%Y年%m月%d日", "%Y-%m-%d", "%d. %m. %Y"],
        *["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%a %b %d %H:%M:%S UTC %Y"],
        *["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%a, %d %b %Y %H:%M:%S +0000"],
    ],
)
def test_spellings_of_dates(day_format):
    clean = MOMENTS if "%M" in day_format else DAYS
    cells = [moment.strftime(day_format) for moment in clean]
    assert_allclose(values_of(cells), values_of(clean), rtol=0)
    assert_same(cells, clean)


@pytest.mark.parametrize("junk", ["0000-00-00", "9999-12-31", "1900-01-01", "pending"])
def test_a_cell_that_is_no_date_is_missing(junk):
    assert_same([junk, *DAYS[1:].strftime("%d/%m/%Y")], [pd.NaT, *DAYS[1:]], junk)


@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q", "Y"])
def test_periods(frequency):
    periods = DAYS.append(DAYS - pd.Timedelta(days=2000))[::2].to_period(frequency)
    assert_same(periods, periods.start_time)
    assert TableEncoder().fit(table(periods)).columns_["value"]["kind"] == "date"
    if frequency in "MQ":
        assert_same(periods.astype(str), periods.start_time)


def test_short_years_are_not_put_in_the_future():
    assert_allclose(values_of(["15/03/65", "15/03/05"]), values_of(["1965-03-15", "2005-03-15"]))


@pytest.mark.parametrize(("start", "step"), [("2026-01-01", "9D"), ("2001-01-31", "ME")])
def test_short_years_that_could_be_days_are_still_years(start, step):
    days = pd.date_range(start, periods=N, freq=step)[:240]
    assert_allclose(values_of([*days.strftime("%d/%m/%y")]), values_of([*days.astype(str)]))


def test_times_of_day_and_durations():
    clean = MOMENTS - DAYS
    for cells in (MOMENTS.time, MOMENTS.strftime("%H:%M"), MOMENTS.strftime("%I:%M %p")):
        assert_same(cells, clean)
    for convert in (pl.DataFrame, pa.table):
        encoder = TableEncoder().fit(convert({"value": [*MOMENTS.time], "other": OTHER}))
        assert encoder.columns_["value"]["kind"] == "date"
    assert_same((MOMENTS - DAYS.min()).astype(str), MOMENTS - DAYS.min())
    assert_allclose(values_of([dt.time(0, 1), "36:00:01"]), [60, 129_601])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.234", "5.678"], r"'1\.234'.*decimal="),
        (["12,345", "45,000"], "'12,345'.*decimal="),
        (["01/02/2024", "03/04/2024"], "'01/02/2024'.*to_datetime"),
        (["13/02/2024", "02/13/2024", "03/04/2024", "14/02/2024"], "'03/04/2024'.*to_datetime"),
        ([f"{21 + n % 3}/03/{n % 30 + 1:02}" for n in range(50)], "year may come first"),
        ([f"{n} {'kg' if n % 2 else 'lb'}" for n in range(50)], "mixes units.*kg"),
    ],
)
def test_ambiguous_columns_are_refused(cells, message):
    frame = table(cells * (N // len(cells)))
    for read in (TableEncoder().fit, gower_distances):
        with pytest.raises(ValueError, match=f"'value'.*{message}"):
            read(frame)
    assert TableEncoder(kinds={"value": "category"}).fit_transform(frame).shape[1] > 1


@pytest.mark.parametrize(
    ("fitted", "batch", "meant"),
    [
        (DAYS.strftime("%m/%d/%Y"), "03/04/2020", pd.Timestamp("2020-03-04")),
        (DAYS.strftime("%d/%m/%Y"), "03/04/2020", pd.Timestamp("2020-04-03")),
        ([f"{x:,.2f}".translate(CONTINENTAL) for x in AMOUNTS], "1.234", 1234),
        (AMOUNTS, "$1,234.50", 1234.5),
    ],
)
def test_a_batch_is_read_as_the_fitted_table_was(fitted, batch, meant):
    one, same = (pd.DataFrame({"value": [cell], "other": 0.0}) for cell in (batch, meant))
    encoder = pickle.loads(pickle.dumps(TableEncoder().fit(table(fitted))))
    assert_allclose(encoder.transform(one), encoder.transform(same))
    medoids = KMedoids(3, metric="gower", random_state=0).fit(table(fitted))
    assert medoids.predict(one) == medoids.predict(same)


def test_a_batch_in_another_unit_is_refused():
    encoder = TableEncoder().fit(table([f"{age} kg" for age in AGES]))
    with pytest.raises(ValueError, match="'value'.* lb"):
        encoder.transform(table([f"{age} lb" for age in AGES]))


def test_spellings_of_a_level_are_one_level():
    styles = [str, str.upper, str.title, "{} ".format, lambda text: text.replace(" ", "\xa0 ")]
    cells = [styles[at % 5](level) for at, level in enumerate(CHANNELS)]
    assert_same(cells, CHANNELS)
    for blank, warning in [("", None), (" ", None), ("NA", None), ("NULL", None), ("?", "'?'")]:
        assert_same([blank] * 20 + cells[20:], [None] * 20 + [*CHANNELS[20:]], warning)


def test_drift_sees_through_spellings():
    then = table(CHANNELS).assign(paid=AMOUNTS, day=DAYS)
    now = then.assign(
        value=np.char.upper(CHANNELS),
        paid=[f"${x:,.2f}" for x in AMOUNTS],
        day=DAYS.strftime("%d.%m.%Y"),
    )
    medoids = KMedoids(3, metric="gower", random_state=0).fit(then)
    assert str(cluster_drift(medoids, then, now)) == str(cluster_drift(medoids, then, then.copy()))


def test_reports_read_features_and_outcomes_alike():
    labels = (AGES > 50).astype(int)
    clean = pd.DataFrame({"age": AGES, "channel": CHANNELS, "day": DAYS})
    dirty = clean.assign(
        age=[f"{age:.0f} years" for age in AGES],
        channel=[level.upper() if at % 9 == 0 else level for at, level in enumerate(CHANNELS)],
        day=DAYS.strftime("%d %b %Y"),
    )
    for argument in ("features", "outcomes"):
        ours, theirs = (
            str(cluster_report(AGES[:, None], labels, random_state=0, **{argument: each}))
            for each in (dirty, clean)
        )
        assert ours == theirs


@pytest.mark.parametrize(
    ("clean", "code"),
    [
        *[(AGES, code) for code in (-999, 999, 9999, -99, 998, 999.9)],
        *[(AGES % 5 + 1, code) for code in (99, 88, -9)],
        *[(AGES * 1000, code) for code in (-999, 999)],
        *[(AGES, code) for code in (-1, -200, 99, 1111)],
        (AMOUNTS, 9_999_999),
    ],
)
def test_a_far_code_is_missing(clean, code):
    is_gap = np.arange(N) % 20 == 0
    assert_same(np.where(is_gap, code, clean), np.where(is_gap, np.nan, clean), f"{code} lies far")


@pytest.mark.parametrize(
    "values",
    [[*AGES, 99, 99], [*AGES * 12, 999, 999], [-1, 0, 1, 0] * 9, [199, 499, 999] * 9, [0, 99] * 9],
)
def test_true_values_are_no_codes(values):
    assert_allclose(values_of(values), values)


def test_a_code_that_first_comes_in_a_batch_is_missing_too():
    encoder = TableEncoder().fit(table(AGES))
    with pytest.warns(UserWarning, match="-999"):
        encoded = encoder.transform(pd.DataFrame({"value": [-999, None], "other": 1}))
    assert_allclose(encoded[0], encoded[1])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.where(AGES > 40, "TRUE", "FALSE"), AGES > 40),
        (np.where(AGES > 40, "true", "False"), 1 * (AGES > 40)),
        (np.where(AGES > 40, "01234", "90210"), np.where(AGES > 40, 1234, 90210)),
        (np.where(AGES > 40, "01234", "90210"), np.where(AGES > 40, 1234.0, 90210)),
    ],
)
def test_a_reader_may_guess_other_types_later(one, other):
    for fitted, later in ((one, other), (other, one)):
        encoder = TableEncoder().fit(table(fitted))
        assert_allclose(encoder.transform(table(later)), encoder.transform(table(fitted)))
        medoids = KMedoids(3, metric="gower", random_state=0).fit(table(fitted))
        assert (medoids.predict(table(later)) == medoids.labels_).all()


def test_a_column_of_unseen_levels_is_named():
    later = table([level[0] for level in CHANNELS])
    with pytest.warns(UserWarning, match="'value': 100% .* unseen"):
        TableEncoder().fit(table(CHANNELS)).transform(later)
    with pytest.warns(UserWarning, match="'value': 100% .* unseen"):
        KMedoids(3, metric="gower").fit(table(CHANNELS)).predict(later)


def test_arrow_and_polars_types():
    clean = table(CHANNELS).assign(age=AGES)
    arrow = pa.table({"value": pa.array(CHANNELS, pa.string_view()), "other": OTHER, "age": AGES})
    frames = [arrow, arrow.to_batches()[0], pl.from_pandas(clean).cast({"age": pl.Int128})]
    for frame in [*frames, arrow.to_pandas(types_mapper=pd.ArrowDtype)]:
        assert_allclose(TableEncoder().fit_transform(frame), TableEncoder().fit_transform(clean))
        assert_allclose(gower_distances(frame), gower_distances(clean))


def test_names_that_repeat_or_collide():
    for frame in (pa.table([AGES, OTHER], ["a", "a"]), table(AGES).set_axis(["a", "a"], axis=1)):
        with pytest.raises(ValueError, match="same name: 'a'"):
            TableEncoder().fit(frame)
    frame = pl.DataFrame({"a": CHANNELS, "a_web": AGES})
    encoded = TableEncoder().set_output(transform="polars").fit_transform(frame)
    assert encoded.columns == ["a_call centre", "a_shop", "a_web_", "a_web"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_transform_takes_columns_by_name(convert):
    frame = table(CHANNELS).assign(row=range(N))
    encoder = TableEncoder().fit(convert(frame))
    later = frame.assign(extra="x")[["extra", "other", "value"]]
    assert_allclose(encoder.transform(convert(later)), encoder.transform(convert(frame)))
    with pytest.raises(ValueError, match="missing columns.*'value'"):
        encoder.transform(convert(later.drop(columns="value")))


def test_kinds_overrule_the_reading():
    frame = pd.DataFrame(
        {
            "region": AGES % 4,
            "store_id": AGES,
            "rank": range(N),
            "price": np.where(AGES > 75, 999, AGES),
            "day": DAYS.strftime("%Y%m%d").astype(int),
            "band": np.array(["<5", "5-9", "10-19", "20+"])[AGES.astype(int) % 4],
            "note": [f"note {at}" for at in range(N)],
        }
    )
    words = ["category", "quantity", "quantity", "quantity", "date", "ordered", "dropped"]
    encoder = TableEncoder(kinds=dict(zip(frame, words))).set_output(transform="pandas")
    encoded = encoder.fit_transform(frame)
    assert [column["kind"] for column in encoder.columns_.values()] == words
    assert encoded["price"][AGES > 75].min() > encoded["price"][AGES <= 75].max()
    assert_allclose(abs(np.corrcoef(encoded["day"], values_of(DAYS))), 1, atol=0.01)
    assert_allclose(abs(np.corrcoef(encoded["band"], AGES % 4)), 1, atol=0.01)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("same", {"weights": {"value": 1}}, "named in weights.*constant"),
        ([f"c{at}" for at in range(N)], {"kinds": {"value": "category"}}, "named in kinds.*an ID"),
        (CHANNELS, {"kinds": {"value": "quantity"}}, "cells such as 'call centre'"),
        (CHANNELS, {"kinds": {"value": "ordered"}}, "ordered=True"),
        (CHANNELS, {"kinds": {"value": "categry"}}, "Did you mean 'category'"),
        (CHANNELS, {"kinds": {"valeu": "category"}}, "Did you mean 'value'"),
    ],
)
def test_a_named_column_is_never_dropped_in_silence(cells, options, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**options).fit(table(cells))


@pytest.mark.parametrize(
    "cells",
    [
        [f"{at} Main St" for at in range(N)],
        [f"{at}'3\"" for at in range(N)],
        ["AA", "Aa"] * 100,
        ["x", None] * 100,
    ],
)
def test_a_dropped_column_that_may_matter_is_named(cells):
    with pytest.warns(UserWarning, match="'value' was dropped"):
        TableEncoder().fit(table(cells))


def test_years_that_count_off_the_rows_are_named():
    with pytest.warns(UserWarning, match="'year' was dropped"):
        TableEncoder().fit(table(AGES).assign(year=range(1800, 1800 + N)))


def test_a_much_wider_output_is_single_precision():
    cells = np.char.add("v", np.random.default_rng(0).integers(100, size=(20_000, 3)).astype(str))
    assert TableEncoder().fit_transform(cells).dtype == np.float32
    assert TableEncoder().fit_transform(cells[:, :2]).dtype == np.float64


def test_a_batch_that_has_grown_keeps_values_that_look_like_codes():
    encoder = TableEncoder().fit(pd.DataFrame({"orders": np.arange(300) % 56}))
    grown = pd.DataFrame({"orders": [*range(0, 168, 3), 9999]})
    with pytest.warns(UserWarning, match="'orders': 9999 lies far"):
        encoded = encoder.transform(grown)
    assert (np.diff(encoded[:-1, 0]) > 0).all()
