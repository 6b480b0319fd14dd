"""Narrow columns and shards give back every value to the bit, through each reader."""

import json
import shutil
from pathlib import Path

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import xarray
import zarr
from distributed import Client, LocalCluster

import daskproto as dp
from daskproto.store.shards import default_shard_chunks
from daskproto.table.narrowing import decimals_of, narrowest
from daskproto.table.sample import sample_rows
from tests.tables import ROOT, assert_same_model, blobs, places

pytestmark = pytest.mark.filterwarnings("ignore:Numcodecs codecs are not in the Zarr")

N_ROWS = 13_000
CHUNK_ROWS = 200  # which makes 65 chunks: shards of two, and a last one that lacks a chunk
RNG = np.random.default_rng(0)
GAPS = RNG.random(N_ROWS) < 0.1
# Each column's values, and the dtype in which they should be kept.
COLUMNS = {
    "age": (RNG.integers(0, 100, N_ROWS), "uint8"),
    "year": (RNG.integers(1990, 2030, N_ROWS).astype(np.int16), "uint8"),
    "balance": (RNG.integers(-(10**6), 10**6, N_ROWS), "uint32"),
    "huge": (2**60 + RNG.integers(0, 2000, N_ROWS), None),
    "delay": (np.where(GAPS, np.nan, RNG.integers(-40, 1300, N_ROWS)), "uint16"),
    "byte": (np.where(GAPS, np.nan, RNG.integers(0, 256, N_ROWS)), "uint16"),  # a gap needs an integer too
    "price": (np.where(GAPS, np.nan, RNG.integers(0, 50_000, N_ROWS) / 100), "uint16"),
    "longitude": (RNG.integers(-180 * 10**6, 180 * 10**6, N_ROWS) / 10**6, "int32"),
    "rate": (np.where(GAPS, np.nan, RNG.integers(0, 101, N_ROWS) / 100).astype(np.float32), "uint8"),
    "measured": (RNG.normal(size=N_ROWS), None),
    "signed zero": (RNG.choice([-0.0, 0.0, 1.0, 5.0], N_ROWS), None),
}
FRAME = pd.DataFrame({name: values for name, (values, _) in COLUMNS.items()})
UNSAMPLED = int(np.setdiff1d(np.arange(9000, N_ROWS), sample_rows(N_ROWS))[0])


def narrow_dtype(path):
    filters = zarr.open_array(path).filters
    return np.dtype(filters[0].codec_config["astype"]).name if filters else None


def assert_same_bits(found, expected):
    expected = np.asarray(expected)
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found, expected)
    known = ~np.isnan(expected)
    assert (np.signbit(found[known]) == np.signbit(expected[known])).all()


def assert_holds(store, frame):
    rows = store.to_dask_dataframe().compute()
    arrays = store.to_dask_arrays()
    dataset = xarray.open_zarr(store.path, consolidated=False, chunks=None)
    for name in frame:
        assert_same_bits(rows[name].to_numpy(), frame[name])
        assert_same_bits(arrays[name].compute(), frame[name])
        assert_same_bits(dataset[name].to_numpy(), frame[name])


def fit(table, **parameters):
    return dp.KPrototypes(4, random_state=0, **parameters).fit(table)


def test_each_column_is_as_narrow_as_it_can_be_and_gives_its_values():
    store = dp.ingest(FRAME, "store", chunk_rows=CHUNK_ROWS)
    assert {name: narrow_dtype(f"store/{name}") for name in FRAME} == {
        name: dtype for name, (_, dtype) in COLUMNS.items()
    }
    assert len(list(Path("store/age/c").iterdir())) == 33
    assert_holds(store, FRAME)
    assert_same_model(fit(store), fit(FRAME, chunk_rows=CHUNK_ROWS))


@pytest.mark.parametrize("seed", range(200))
def test_a_chosen_narrowing_holds_its_values(seed):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(rng.choice(["i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]))
    centre = int(rng.choice([0, 100, -100, 2000, -(10**7), 10**12]))
    whole = centre + rng.integers(0, rng.choice([2, 255, 256, 257, 2**16, 2**31]), 2000)
    with np.errstate(over="ignore"):
        values = (whole / 10 ** rng.integers(0, 4) if dtype.kind == "f" else whole).astype(dtype)
    values = np.nan_to_num(values)
    narrowing = narrowest(dtype, float(values.min()), float(values.max()), decimals_of(values))
    if narrowing is None:
        assert dtype.itemsize < 8 or np.ptp(values) > 2**20 or abs(values).max() > 2**20
        return
    narrowed = narrowing.encode(values)
    assert narrowed.itemsize < values.itemsize
    assert_same_bits(narrowing.decode(narrowed), values)
    assert narrowing.missing_value not in values


@pytest.mark.parametrize(("value", "dtype"), [(1.2345, "uint32"), (np.pi, None), (-0.0, None)])
def test_a_value_that_the_sample_missed_widens_its_column(value, dtype):
    frame = FRAME[["age", "price"]].copy()
    frame.loc[UNSAMPLED, "price"] = value
    assert_holds(dp.ingest(frame, "store", chunk_rows=5000), frame)
    assert narrow_dtype("store/price") == dtype


def test_rows_stay_whole_when_a_source_changes_its_order():
    frame = FRAME[["balance", "price"]].copy()
    frame.loc[0, "price"] = 1.2345
    shuffled = dask.dataframe.from_pandas(pd.concat([frame, *[FRAME[list(frame)]] * 9]), 2, sort=False)
    shuffled = shuffled.map_partitions(lambda rows: rows.sample(frac=1))
    stored = dp.ingest(shuffled, "store").to_dask_dataframe().compute()
    in_order = [rows.sort_values(list(frame), ignore_index=True) for rows in (stored, shuffled.compute())]
    pd.testing.assert_frame_equal(*in_order, check_exact=True)


@pytest.mark.parametrize(
    ("name", "value"), [("age", 300), ("year", 1900), ("price", 0.125), ("price", 655.35), ("delay", -1e15)]
)
def test_an_append_writes_again_only_the_column_that_it_outgrows(name, value):
    frame = FRAME[["age", "year", "price", "delay"]].copy()
    frame.loc[N_ROWS - 1, name] = value
    store = dp.ingest(frame[:12_900], "store", chunk_rows=CHUNK_ROWS)
    shutil.copytree("store", "links", copy_function=lambda old, new: Path(new).hardlink_to(old))
    store.append(frame[12_900:])
    kept = {column for column in frame if Path(f"store/{column}/c/0").samefile(f"links/{column}/c/0")}
    assert kept == set(frame) - {name}
    assert_holds(store, frame)


def test_shards_grow_with_the_store():
    frame = blobs(N_ROWS, missing=0.1).assign(visits=pd.array(np.arange(N_ROWS) % 9, "Int64"))
    frame.loc[N_ROWS - 1, "visits"] = None  # a first gap, which needs a mask for the earlier shards
    store = dp.ingest(frame[:3000], "store", chunk_rows=100)
    assert zarr.open_array("store/x0").shards is None
    store.append(frame[3000:12_550]).append(frame[12_550:])
    assert zarr.open_array("store/x0").shards == (200,)
    pd.testing.assert_frame_equal(store.to_dask_dataframe().compute(), frame)
    assert [default_shard_chunks(n_chunks) for n_chunks in (63, 64, 256, 10**5, 10**9)] == [1, 2, 4, 64, 64]


def test_a_store_of_format_2_is_appended_to_as_it_is():
    shutil.copytree(ROOT / "tests/formats/2/store.zarr", "store")
    store = dp.open_store("store")
    old = store.to_dask_dataframe().compute()
    first_chunk = Path("store/body_mass_g/c/0").read_bytes()
    store.append(old[:50])
    assert Path("store/body_mass_g/c/0").read_bytes() == first_chunk
    expected = pd.concat([old, old[:50]], ignore_index=True)
    pd.testing.assert_frame_equal(store.to_dask_dataframe().compute(), expected)


@pytest.mark.parametrize("place", [0, -30, -1])
def test_a_damaged_shard_is_an_error_that_names_a_chunk(place):
    dp.ingest(FRAME[["age", "price"]], "store", chunk_rows=CHUNK_ROWS)
    shard = Path("store/price/c/3")
    data = bytearray(shard.read_bytes())
    data[place] ^= 1
    shard.write_bytes(data)
    with pytest.raises(OSError, match="Chunk [67] of 'price' .* checksum"):
        fit("store")


def test_a_replaced_store_forgets_what_stood_for_a_gap():
    dp.ingest(FRAME[["age", "rate"]], "store")
    stood_for_gap = json.loads(Path("store/rate/zarr.json").read_text())["attributes"]["missing_value"]
    frame = FRAME[["age"]].assign(rate=np.r_[stood_for_gap, FRAME["measured"][1:]])
    assert_holds(dp.ingest(frame, "store", overwrite=True), frame)


def test_shards_from_parquet_on_a_cluster_and_on_s3(s3):
    frame = FRAME[["age", "price"]].copy()
    frame.loc[UNSAMPLED, "price"] = 1.2345
    frame.to_parquet("table.parquet", row_group_size=1500)
    expected = fit(frame, chunk_rows=CHUNK_ROWS)
    cluster = LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        store = dp.ingest("table.parquet", "store", chunk_rows=CHUNK_ROWS)
        assert_same_model(fit(store), expected)
    options = {"chunk_rows": CHUNK_ROWS, "index": False, "storage_options": s3.options}
    assert_same_model(fit(dp.ingest("table.parquet", "s3://bucket/store", **options)), expected)


def test_the_index_has_an_order_only_where_it_prunes_or_is_asked_for():
    assert "order" in dp.ingest(places(), "places", chunk_rows=250).index["arrays"]
    assert_same_model(fit("places", pruning="bitmap"), fit("places", pruning=None))

    frame = FRAME[["age", "year", "delay", "price", "measured"]]
    store = dp.ingest(frame, "store", chunk_rows=1024)
    assert not Path("store/index/order").exists()
    first_cell = frame[:256]
    assert (
        zarr.open_array("store/index/boxes")[0, :, 0].tolist()
        == first_cell.agg(["min", "max"]).T.values.tolist()
    )
    assert zarr.open_array("store/index/gaps")[0, :, 0].tolist() == first_cell.isna().any().tolist()
    assert_same_model(fit(store, pruning="bitmap"), fit(store, pruning=None))
    assert "order" not in store.append(frame[:99]).index["arrays"]
    dp.build_index(store)
    assert "order" in store.append(frame[:99].assign(age=0.5)).index["arrays"]


@pytest.mark.parametrize(("fewest_bytes", "shard_rows"), [(0, 200), (10**9, 100)])
def test_a_remote_lake_gets_long_shards_unless_its_files_are_small(s3, monkeypatch, fewest_bytes, shard_rows):
    monkeypatch.setattr("daskproto.table.spooling.runs_on_this_machine", lambda: False)
    monkeypatch.setattr("daskproto.store.writing.MOST_HELD_CHUNKS", 1)
    monkeypatch.setattr("daskproto.table.source.FEWEST_BYTES_ALONE", fewest_bytes)
    frame = FRAME[["age", "price"]][:7000]
    for start in range(0, 7000, 2450):
        s3.fs.pipe(f"bucket/lake/{start:05}.parquet", frame[start : start + 2450].to_parquet(index=False))
    store = dp.ingest("s3://bucket/lake", "store", chunk_rows=100, storage_options=s3.options)
    age = zarr.open_array("store/age")
    assert (age.shards or age.chunks) == (shard_rows,)
    assert_holds(store, frame)
