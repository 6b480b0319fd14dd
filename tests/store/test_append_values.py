"""An append equals one ingest of all the rows, or is refused and leaves the store whole."""

import json
import os
import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import daskproto as dp
from tests.tables import ROOT

BIG = 2**62 + 1  # which no float holds
NOON = pd.Timestamp("2024-03-01 12:00")
TICK = pd.Timedelta(1, "ns")


def ordered(levels, values=None):
    return pd.Categorical(values or levels, levels, ordered=True)


def times(values, unit, zone=None):
    return pd.DatetimeIndex(values).as_unit(unit).tz_localize(zone)


# Columns that are alike enough to be appended to each other, some with values that another type would change.
FAMILIES = [
    [
        np.array([1, 2, 100], np.int8),
        np.array([BIG, BIG + 1, -5]),
        np.array([2**63 + 1, 7], np.uint64),
        np.array([5, np.nan, 7]),
        np.array([0.1, 2**24, np.nan], np.float32),
        np.array([0.1, 1e30, 3]),
        np.array([2**24 + 1, 3], np.int32),
        pd.array([BIG + 2, None], "Int64"),
        np.array([np.nan]),
        np.array([True, False]),
    ],
    [
        times([NOON, None], "s"),
        times([NOON + 1000 * TICK, NOON], "us"),
        times([NOON + TICK, NOON], "ns"),
        times(np.array(["9999-12-31"], "datetime64[us]"), "us"),
        times([NOON], "ms", "Europe/Paris"),
        times([NOON + TICK], "ns", "UTC"),
        np.array([np.nan]),
    ],
    [pd.to_timedelta([1, 2], "s").as_unit("s"), pd.to_timedelta([1, None], "ns"), np.array([1, 2])],
    [
        np.array(["red", "green", None], object),
        pd.Categorical(["blue", "red"]),
        np.array([None], object),
        np.array([True, False]),
    ],
]


def frame_with(values, n_rows=12, seed=0):
    rng = np.random.default_rng(seed)
    column = pd.Series(values)
    return pd.DataFrame(
        {"x": rng.normal(size=n_rows), "v": column.array.take(np.arange(n_rows) % len(column))}
    )


def exact(values):
    """Give Python's own values, which compare without rounding."""
    return [None if pd.isna(value) else value for value in pd.Series(values).astype(object).tolist()]


def stored(store, name="v"):
    return store.to_dask_dataframe().compute()[name]


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_refused(store, rows, message, **options):
    before = files_of(store.path)
    with pytest.raises(ValueError, match=message):
        store.append(rows, **options)
    assert files_of(store.path) == before


@pytest.mark.parametrize("seed", range(60))
def test_random_appends_equal_one_ingest_or_leave_the_store_whole(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[rng.choice(len(FAMILIES), p=[0.5, 0.3, 0.1, 0.1])]
    options = {"chunk_rows": int(rng.choice([8, 100])), "index": False}
    first, *later = (
        frame_with(family[rng.integers(len(family))], int(rng.integers(6, 20)), seed=[seed, part])
        for part in range(4)
    )
    store = dp.ingest(first, "store", **options)
    expected = exact(first["v"])
    for part in later:
        before = files_of("store")
        try:
            store.append(part)
        except ValueError as error:
            assert "'v'" in str(error)
            assert files_of("store") == before
        else:
            expected += exact(part["v"])
        assert exact(stored(store)) == expected
    whole = dp.ingest(store.to_dask_dataframe().compute(), "whole", **options)
    pd.testing.assert_frame_equal(store.describe(), whole.describe())
    assert sorted(os.listdir()) == ["store", "whole"]


@pytest.mark.parametrize("key", [None, "v"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([BIG, BIG + 1], [5, np.nan, 7]),
        ([1, 2], [0.5]),
        ([1.0, 2.0], [BIG]),
        (np.array([0.1], np.float32), [0.1]),
        (np.array([1, 2], np.uint64), [-1]),
        ([Decimal("1.15")], [Decimal("1234.125")]),
        ([Decimal("1.15")], [Decimal("2.35")]),
        (times([NOON + TICK], "ns"), times([NOON], "s")),
        (times([NOON], "us"), times([NOON + TICK], "ns")),
        (times([NOON], "s", "Europe/Paris"), times([NOON + TICK], "ns", "UTC")),
        ([np.nan], ["red", "green"]),
        (["red", "green"], [np.nan]),
    ],
)
def test_values_that_one_type_holds_are_appended(old, new, key):
    parts = [frame_with(old), frame_with(new, seed=1)]
    store = dp.ingest(parts[0], "store", key=key, chunk_rows=5).append(parts[1])
    assert exact(stored(store)) == exact(parts[0]["v"]) + exact(parts[1]["v"])


def test_dates_become_times_and_decimals_take_a_text_file():
    store = dp.ingest(frame_with([date(2024, 3, 1)]), "dates").append(frame_with([NOON]))
    assert exact(stored(store)) == [NOON.normalize()] * 12 + [NOON] * 12
    Path("new.csv").write_text("x,v\n1,2.35\n2,1.15\n")
    store = dp.ingest(frame_with([Decimal("1.10")]), "decimals").append("new.csv")
    assert exact(stored(store))[-3:] == [Decimal("1.10"), Decimal("2.35"), Decimal("1.15")]


@pytest.mark.parametrize("key", [None, "v"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ([BIG], [0.5], f"{BIG}.*0.5"),
        ([BIG], [float(BIG), np.nan], str(BIG)),
        ([0.5], [BIG], str(BIG)),
        (times([NOON + TICK], "ns"), times(np.array(["9999-12-31"], "datetime64[us]"), "us"), "9999"),
        (times([NOON], "us"), times([NOON], "us", "UTC"), "UTC"),
        (["00501", "10001"], [501], "00501"),
        ([10001, 10002], ["00501"], "00501"),
    ],
)
def test_values_that_no_type_holds_are_refused(old, new, message, key):
    assert_refused(dp.ingest(frame_with(old), "store", key=key), frame_with(new), message)


@pytest.mark.parametrize("key", [None, "v"])
def test_a_text_file_keeps_its_digits(key):
    for name, values in ("plain", ["10001", "10002"]), ("padded", ["00501"]), ("long", ["9" * 22]):
        frame_with(values).to_csv(f"{name}.csv", index=False)
    store = dp.ingest("plain.csv", "numbers", key=key)
    assert_refused(store, "padded.csv", "00501")
    assert_refused(store, "long.csv", "9" * 22)
    codes = dp.ingest("padded.csv", "codes", key=key).append("plain.csv")
    assert set(stored(codes)) == {"00501", "10001", "10002"}


def test_text_is_read_as_the_stored_numbers():
    Path("padded.csv").write_text("x,v\n1,07\n")
    Path("gaps.csv").write_text("x,v\n1,NA\n2,NA\n")
    store = dp.ingest(frame_with([10, 11]), "store", numeric=["v"]).append("padded.csv")
    assert exact(stored(store))[-1] == 7
    store = dp.ingest(frame_with([10, 11]), "inferred").append("gaps.csv")
    assert exact(stored(store))[-3:] == [11, None, None]


def test_numbers_do_not_become_categories_after_a_file_without_values():
    Path("gaps.csv").write_text("x,v\n1,NA\n2,NA\n")
    frame_with([1.5, 2.5]).to_csv("numbers.csv", index=False)
    assert_refused(dp.ingest("gaps.csv", "store"), "numbers.csv", "'NA'")


def test_an_extra_column_is_refused():
    store = dp.ingest(frame_with([1, 2]), "store")
    wider = frame_with([3]).assign(extra=1)
    wider.to_csv("wider.csv", index=False)
    wider.to_parquet("wider.parquet")
    wider.to_excel("wider.xlsx", index=False)
    for rows in wider, pa.table(wider), dask.dataframe.from_pandas(wider, 2), *Path().glob("wider.*"):
        assert_refused(store, rows, "'extra'")


def test_a_new_marker_holds_for_all_rows_or_is_refused():
    store = dp.ingest(frame_with([1, 2, 999]), "store")
    for missing in {"v": [999]}, 999:
        assert_refused(store, frame_with([999]), "already holds 999", missing=missing)
    store.append(frame_with([-1, 4], 2), missing={"v": [-1]}).append(frame_with([-1], 1))
    assert exact(stored(store))[-4:] == [999, None, 4, None]


ORDERS = [
    ([["S", "M"], ["XS", "S", "M"]], ["XS", "S", "M"]),
    ([["mid", "high"], ["low", "mid"]], ["low", "mid", "high"]),
    ([["S", "L"], ["S", "M", "L"], ["L", "XL"]], ["S", "M", "L", "XL"]),
    ([["S", "M"], ["M", "S"]], "different orders"),
    ([["S", "L"], ["M", "L"]], "whether 'S' comes before or after 'M'"),
]


def assert_order(store, parts, levels):
    assert list(stored(store).cat.categories) == levels
    assert exact(stored(store)) == [value for part in parts for value in exact(part["v"])]
    assert store.manifest.schema.columns["v"].moments.mean == pytest.approx(stored(store).cat.codes.mean())


@pytest.mark.parametrize(("orders", "outcome"), [*ORDERS, ([[30, 10], [30, 20, 10]], [30, 20, 10])])
def test_orders_merge_across_appends(orders, outcome):
    parts = [frame_with(ordered(order)) for order in orders]
    store = dp.ingest(parts[0], "store", chunk_rows=5)
    if isinstance(outcome, str):
        assert_refused(store, parts[1], outcome)
        return
    for part in parts[1:]:
        store.append(part)
    assert_order(store, parts, outcome)


@pytest.mark.parametrize("form", ["parquet", "feather", "partitions", "batches"])
@pytest.mark.parametrize(
    ("orders", "outcome"), [*ORDERS, ([["S", "L"], ["M", "L"], ["S", "M"]], ["S", "M", "L"])]
)
def test_orders_merge_across_parts(orders, outcome, form):
    parts = [frame_with(ordered(order)) for order in orders]
    if form == "partitions":
        source = dask.dataframe.from_map(
            lambda place: parts[place], range(len(parts)), enforce_metadata=False
        )
    elif form == "batches":
        source = pa.concat_tables(pa.table(part) for part in parts)
    else:
        source = [f"{number}.{form}" for number in range(len(parts))]
        for part, path in zip(parts, source, strict=True):
            getattr(part, f"to_{form}")(path)
    if isinstance(outcome, str):
        with pytest.raises(ValueError, match=outcome):
            dp.ingest(source, "store")
        assert dp.ingest(source, "plain", categorical=["v"]).roles["v"] == "categorical"
        outcome = ["S", "M", "L"]
        assert_order(dp.ingest(source, "named", ordered={"v": outcome}), parts, outcome)
        return
    for chunk_rows in 5, 100:
        assert_order(dp.ingest(source, f"store{chunk_rows}", chunk_rows=chunk_rows), parts, outcome)


@pytest.mark.parametrize("levels", [[2.5, 0.5, 1.5], list(pd.to_datetime(["2024-02-01", "2023-01-01"]))])
def test_an_order_of_floats_or_dates_outlasts_a_rewrite(levels):
    store = dp.ingest(frame_with(ordered(levels)), "store")
    before = store.manifest.schema.columns["v"].levels
    store.append(frame_with(ordered(levels, levels[-1:])))
    assert store.manifest.schema.columns["v"].levels == before


def test_a_file_of_plain_text_takes_the_order_of_the_others():
    parts = [frame_with(["L", "S"]), frame_with(ordered(["S", "M", "L"]))]
    for number, part in enumerate(parts):
        part.to_parquet(f"{number}.parquet")
    assert_order(dp.ingest("*.parquet", "store"), parts, ["S", "M", "L"])


def test_ordered_integers_from_parquet_take_their_own_order():
    parts = [frame_with(ordered([1, 3])), frame_with(ordered([2, 4], [4, 2]))]
    for number, part in enumerate(parts):
        part.to_parquet(f"{number}.parquet")
    assert_order(dp.ingest("0.parquet", "store").append("1.parquet"), parts, [1, 2, 3, 4])


def test_a_circle_takes_no_new_level():
    store = dp.ingest(frame_with(["N", "E", "S"]), "store", cyclic={"v": ["N", "E", "S"]})
    assert_refused(store, frame_with(ordered(["N", "E", "S", "W"])), "period")


@pytest.mark.parametrize(("first", "second"), [([BIG], [0.5]), (np.array([2**63 + 1], np.uint64), [-1])])
def test_files_whose_values_no_type_holds_are_refused(first, second):
    frame_with(first).to_parquet("0.parquet")
    frame_with(second).to_parquet("1.parquet")
    with pytest.raises(ValueError, match=f"'v' from all parts.*{first[0]}"):
        dp.ingest("*.parquet", "store")


def test_files_keep_their_finest_times():
    parts = [frame_with(times([NOON], "us")), frame_with(times([NOON + TICK], "ns"))]
    for number, part in enumerate(parts):
        part.to_parquet(f"{number}.parquet")
    assert exact(stored(dp.ingest("*.parquet", "store"))) == [NOON] * 12 + [NOON + TICK] * 12


def test_a_file_is_known_by_its_rows_and_not_by_its_name():
    days = [frame_with([1.5, np.nan, 3], 30, seed=day).assign(c=["red", "green"] * 15) for day in range(4)]
    days[0].to_parquet("a.parquet")
    days[1].to_parquet("b.parquet")
    store = dp.ingest(["a.parquet", "b.parquet"], "store", chunk_rows=16)
    for day in days[2:]:
        day.to_csv("today.csv", index=False)
        store.append("today.csv")
    for number, day in enumerate(days):
        day.to_csv("copy.csv.gz", index=False)
        assert_refused(store, "copy.csv.gz", f"30 rows of copy.csv.gz, from row {30 * number} on")
    frame_with([1.5], 30, seed=9).assign(c="red").to_parquet("fresh.parquet")
    assert_refused(store, ["fresh.parquet", "b.parquet"], "b.parquet")
    assert_refused(store, dp.ingest("a.parquet", "other"), "rows of .*other")

    days[3].loc[7, "c"] = "red"
    days[3].to_csv("today.csv", index=False)
    assert store.append("today.csv").append(days[0]).n_rows == 180


def test_a_store_that_lists_no_batches_knows_its_last_file():
    shutil.copytree(ROOT / "tests/formats/2/store.zarr", "store")
    store = dp.open_store("store")
    assert "batches" not in json.loads(Path("store/zarr.json").read_text())["attributes"]["daskproto"]
    store.to_dask_dataframe().compute()[-20:].to_parquet("last.parquet")
    assert_refused(store, "last.parquet", "already holds the 20 rows")
