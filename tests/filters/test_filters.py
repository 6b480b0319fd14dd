"""A filter gives the result of the matching rows alone, from every source."""

import datetime
import operator
from collections import Counter
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import daskproto as dp
from daskproto.cli import main
from daskproto.io.row_groups import RowGroups
from daskproto.store.arrays import Arrays
from tests.tables import ROOT, assert_same_model, blobs

N_ROWS = 3000
RNG = np.random.default_rng(0)
FRAME = blobs(N_ROWS, missing=0.05).round(2)
FRAME["month"] = np.sort(RNG.integers(1, 13, N_ROWS))
FRAME["origin"] = pd.Series(RNG.choice(["EWR", "JFK", "LGA"], N_ROWS)).mask(RNG.random(N_ROWS) < 0.1)
FRAME["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 90, N_ROWS), "D")
FRAME[["x0", "x1", "x2"]] += 0.0  # a text file has no -0.0
VALUES = {
    "month": [2, 6, 6.5, 11],
    "x0": FRAME["x0"].dropna()[:4].tolist(),
    "origin": ["EWR", "JFK", "K", "LGA"],
    "day": [pd.Timestamp(day) for day in ("2024-01-20", "2024-02-01", "2024-02-01 12:00", "2024-03-10")],
}
COMPARE = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def naive(frame, alternatives):
    """Give the rows in which all the comparisons of any one list hold."""

    def holds(value, spelling, given):
        if spelling in ("in", "not in"):
            return (not pd.isna(value) and value in given) == (spelling == "in")
        return not pd.isna(value) and COMPARE[spelling](value, given)

    def matches(row):
        return any(all(holds(row[name], *rest) for name, *rest in each) for each in alternatives)

    return frame[[matches(row) for row in frame.to_dict("records")]]


def random_comparison(rng):
    name = str(rng.choice(list(VALUES)))
    spelling = str(rng.choice([*COMPARE, "in", "not in"]))
    values = [VALUES[name][place] for place in rng.permutation(4)[:2]]
    return name, spelling, values if "in" in spelling else values[0]


def random_filter(seed):
    rng = np.random.default_rng(seed)
    while True:
        lengths = rng.integers(1, 3, rng.integers(1, 3))
        alternatives = [[random_comparison(rng) for _ in range(length)] for length in lengths]
        if len(naive(FRAME, alternatives)) > 100:
            return alternatives


def as_source(kind, frame=FRAME):
    if kind == "store":
        return dp.ingest(frame, "store", chunk_rows=600)
    if kind == "ordered store":
        dp.build_index(dp.ingest(frame, "store", chunk_rows=600))
        return "store"
    if kind == "parquet":
        Path("lake").mkdir()
        for start in range(0, len(frame), 700):
            frame[start : start + 700].to_parquet(f"lake/{start}.parquet", index=False)
        return "lake"
    if kind == "csv":
        frame.to_csv("table.csv", index=False)
        return "table.csv"
    makers = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "dask": lambda rows: dd.from_pandas(rows, 4)}
    return makers[kind](frame)


KINDS = ["pandas", "polars", "dask", "csv", "parquet", "store", "ordered store"]


def new_model(**parameters):
    return dp.KPrototypes(3, n_init=1, chunk_rows=500, random_state=0, **parameters)


def rows_of(source, filters, model=None, **options):
    model = model or new_model(columns=["x1", "x2", "c0"]).fit(FRAME)
    model.write_labels(source, "labels.parquet", filters=filters, **options)
    return pd.read_parquet("labels.parquet")["row"].tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_a_filter_equals_fitting_the_filtered_frame(kind, seed):
    filters = random_filter(10 * KINDS.index(kind) + seed)
    subset = naive(FRAME, filters)
    source = as_source(kind)
    model = new_model().fit(source, filters=filters)
    expected = new_model().fit(subset)
    assert model.roles_ == expected.roles_
    assert model.cost_ == expected.cost_
    assert np.asarray(model.labels_).tolist() == expected.labels_.tolist()
    assert rows_of(source, filters, model) == subset.index.tolist()


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("month <= 3 and origin = 'JFK'", "month <= 3 and origin == 'JFK'"),
        ("3 > month or not (x0 >= -1.5)", "month < 3 or x0 < -1.5"),
        (
            "\"month\" between 2 and 4 AND origin in ('EWR', 'LGA')",
            "2 <= month <= 4 and origin in ('EWR', 'LGA')",
        ),
        ("origin is null or x0 is null", "origin.isna() or x0.isna()"),
        ("origin is not null and month not in (1, 2)", "origin.notna() and month > 2"),
        ("day >= date '2024-02-01' and day < '2024-03-01'", "'2024-02-01' <= day < '2024-03-01'"),
    ],
)
@pytest.mark.parametrize("kind", ["pandas", "store"])
def test_a_condition_as_in_sql(kind, where, query):
    assert rows_of(as_source(kind), where) == FRAME.query(query).index.tolist()


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ([("mont", "<", 3)], "no such column. Did you mean 'month'"),
        ([("month", "<", "3")], "holds numbers"),
        ([("origin", "==", 3)], "holds text"),
        ([("day", "<", "01/02/2024")], "holds dates"),
        ([("day", "<", "2024-02-01T00:00+01:00")], "has a zone"),
        ([("month", "=<", 3)], "the operator '=<'"),
        ([("month", "in", 3)], "a list of values"),
        ([("month", "<", None)], "no order"),
        ([("month", 3)], "takes comparisons"),
        ({"month": 3}, "takes a list"),
        ([("month", ">", 12)], "matches none of the table's 3,000 rows"),
        ("origin = JFK", "single quotes"),
        ("__import__('os').mkdir('made')", "cannot be read"),
        ("month = 1; month = 2", "cannot be read"),
        ("month + 1 < 3", "cannot be read"),
        ("", "cannot be read"),
    ],
)
def test_a_wrong_filter_is_a_clear_error(filters, message):
    with pytest.raises(ValueError, match=f"^filters .*{message}"):
        new_model().fit(FRAME, filters=filters)


@pytest.mark.parametrize(
    ("values", "spelling", "value", "expected"),
    [
        (pa.array([0.1, 0.2, None], pa.float32()), "==", 0.1, [0]),
        (pa.array([2**60, 2**60 + 1, 0]), "==", 2**60 + 1, [1]),
        (pa.array([1, 2, 3], pa.int8()), "<", 1000, [0, 1, 2]),
        (pa.array([-0.0, 1.0, np.nan]), "in", [0, None], [0, 2]),
        (pa.array([True, False, None]), "!=", True, [1]),
        (pa.array(["a", " ", None]), "==", None, [1, 2]),
        (pa.array([0, 1, 2], pa.date32()), ">", datetime.datetime(1970, 1, 2, 6), [2]),
        (pa.array([0, 3600, 7200], pa.timestamp("s", "Europe/Paris")), "==", "1970-01-01 02:00", [1]),
        (pa.array([0, 3600, 7200], pa.time32("s")), ">=", "01:00", [1, 2]),
        (pa.array([0, 3600, 7200], pa.duration("s")), "<", "90min", [0, 1]),
        (pa.array(pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True)), "<=", "M", [1, 2]),
    ],
)
@pytest.mark.parametrize("stored", [False, True])
def test_each_kind_of_column_is_compared_by_its_own_values(stored, values, spelling, value, expected):
    table = pa.table({"x": [1.0, 2.0, 4.0], "tested": values})
    model = dp.KPrototypes(2, columns=["x"]).fit(table)
    source = dp.ingest(table, "store") if stored else table
    assert rows_of(source, [("tested", spelling, value)], model) == expected


@pytest.mark.parametrize("filters", [[("month", "==", 6)], [("season", "in", ["summer"])]])
def test_the_index_skips_the_chunks_of_a_sorted_store(monkeypatch, filters):
    frame = FRAME.assign(season=np.where(FRAME["month"] == 6, "summer", "other"))
    store = dp.ingest(frame, "store", chunk_rows=100)
    read = set()
    fetch = Arrays.fetch

    def noted(self, name, number):
        if name in frame:
            read.add(number)
        return fetch(self, name, number)

    monkeypatch.setattr(Arrays, "fetch", noted)
    dp.KPrototypes(3).fit(store, filters=filters)
    assert read == set(frame.index[frame["month"] == 6] // 100)


def test_parquet_skips_partitions_and_row_groups(monkeypatch):
    rows = pd.DataFrame({"half": np.arange(200_000) // 100_000, "x": np.arange(200_000) % 97})
    for day in (8, 9, 10):
        Path(f"lake/day={day}").mkdir(parents=True)
        rows.to_parquet(f"lake/day={day}/part.parquet", row_group_size=100_000)
    decoded = Counter()
    decode = RowGroups.decode

    def counted(self, file, names, start, stop):
        if "x" in names:
            decoded[self.constants["day"]] += stop - start
        return decode(self, file, names, start, stop)

    monkeypatch.setattr(RowGroups, "decode", counted)
    model = dp.KPrototypes(2, n_init=1).fit_write("lake", "out", filters="day > 9 and half = 1 and x >= 0")
    labels = pd.read_parquet("out/labels.parquet")
    assert set(decoded) == {"10"} and decoded["10"] <= 3 * 100_000
    assert labels["row"].tolist() == list(range(500_000, 600_000))
    assert labels["file_row"].tolist() == list(range(100_000, 200_000))
    assert model.sizes_.sum() == 100_000


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_one_folder_of_a_lake_is_predicted_and_appended(suffix):
    frame = FRAME[["x0", "x1", "month"]].dropna()
    for month, rows in frame.groupby("month"):
        folder = Path("lake" if month < 12 else "new", f"month={month}")
        folder.mkdir(parents=True)
        getattr(rows.drop(columns="month"), f"to_{suffix}")(folder / f"part.{suffix}", index=False)
    store = dp.ingest("lake", "store")
    model = new_model().fit(store)
    expected = model.predict(frame[frame["month"] == 12]).tolist()
    assert model.predict("new/month=12").compute().tolist() == expected
    assert (
        store.append("new/month=12").to_dask_dataframe().compute()["month"].tolist()
        == frame["month"].tolist()
    )


def test_a_filtered_store_keeps_what_its_ingest_was_told():
    frame = FRAME.assign(id=np.arange(N_ROWS) * 7, hour=RNG.integers(0, 24, N_ROWS), w=RNG.random(N_ROWS))
    told = {"key": "id", "categorical": ["month"], "ignore": ["origin"], "cyclic": {"hour": 24}}
    store = dp.ingest(frame, "store", chunk_rows=600, **told)
    model = new_model().fit(store, sample_weight="w", filters="origin = 'JFK'")
    subset = frame[frame["origin"] == "JFK"]
    expected = new_model(**told).fit(subset, sample_weight="w")
    assert model.roles_ == expected.roles_
    assert model.cost_ == expected.cost_
    model.write_labels(store, "labels.csv", filters="origin = 'JFK'")
    assert pd.read_csv("labels.csv")["id"].tolist() == subset["id"].tolist()


def test_every_method_takes_a_filter():
    store = as_source("store")
    new_model(ignore=["month"]).fit(FRAME).save("model.json")
    model = dp.load_model("model.json")
    where = {"filters": [("month", "<=", 3), ("x0", ">", 0)]}
    subset = FRAME.query("month <= 3 and x0 > 0")
    assert model.predict(FRAME, **where).tolist() == model.predict(subset).tolist()
    assert model.predict(dd.from_pandas(FRAME, 4), **where).compute().index.tolist() == subset.index.tolist()
    pd.testing.assert_frame_equal(model.explain(FRAME, **where), model.explain(subset))
    assert model.score(store, **where) == model.score(subset)
    assert str(model.drift(store, **where)) == str(model.drift(subset))
    assert model.refit(store, **where).cost_ == model.refit(subset).cost_
    oddest = subset.index[model.outliers(subset)["row"]]
    assert model.outliers(store, **where)["row"].tolist() == oddest.tolist()
    some = dp.ingest(store, "some", **where)
    assert some.append(FRAME, filters="month = 12").n_rows == len(subset) + (FRAME["month"] == 12).sum()


def test_on_a_cluster_and_on_s3(s3):
    s3.fs.put(as_source("parquet"), "bucket/lake", recursive=True)
    expected = new_model().fit(FRAME.query("month > 6 and x0 > 0"))
    cluster = LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster.scheduler_address):
        assert_same_model(new_model().fit(as_source("store"), filters="month > 6 and x0 > 0"), expected)
    options = {"filters": "month > 6 and x0 > 0", "storage_options": s3.options}
    assert_same_model(new_model().fit_write("s3://bucket/lake", "out", **options), expected)


def test_where_on_the_command_line(capsys):
    source = as_source("csv")
    assert main(["cluster", source, "-k", "3", "--where", "month <= 3 and origin = 'JFK'", "-o", "out"]) == 0
    expected = FRAME.query("month <= 3 and origin == 'JFK'").index.tolist()
    assert pd.read_parquet("out/labels.parquet")["row"].tolist() == expected
    assert main(["cluster", source, "--where", "mont = 3"]) == 1
    assert "--where names 'mont'" in capsys.readouterr().err


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_an_older_format_is_filtered(version):
    store = dp.open_store(ROOT / f"tests/formats/{version}/store.zarr")
    rows = store.to_dask_dataframe().compute()
    subset = rows[(rows["body_mass_g"] > 3500).fillna(False) & (rows["island"] == "Biscoe")]
    model = dp.KPrototypes(2, random_state=0).fit(store, filters="body_mass_g > 3500 and island = 'Biscoe'")
    assert model.labels_.compute().tolist() == model.predict(subset).tolist()
    assert "island" not in model.prototypes_  # which is constant among these rows


def test_a_shuffled_dask_frame_is_filtered_and_written():
    frame = FRAME.assign(id=np.arange(N_ROWS))
    shuffled = dd.from_pandas(frame, 4).map_partitions(lambda rows: rows.sample(frac=1), meta=frame[:0])
    model = new_model(key="id").fit_write(shuffled, "out", filters="x0 > 0")
    written = pd.read_parquet("out/labels.parquet").sort_values("id")
    assert written["cluster"].tolist() == model.predict(frame[frame["x0"] > 0]).tolist()
