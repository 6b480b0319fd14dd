import datetime
import json
import os
import resource
import shutil
import subprocess
import zlib
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr
from sklearn.base import clone

import daskproto as dp
from daskproto.cli import main
from tests.tables import COMMAND, FLIGHTS, ROOT, assert_same_model, blobs, run, wait_for

ODD = pd.DataFrame(
    {
        "a/b": np.array([2**63 - 1, -(2**63), 2**53 + 1, 0, 5]),
        "..": pd.array([2**64 - 1, None, 0, 1, 2], "UInt64"),
        "": np.array([0.1, np.nan, -0.0, 1e30, 3], np.float32),
        "index": pd.array([True, None, False, True, True], "boolean"),
        "Index": ["NA", None, "", " é ", "NA"],
        "zarr.json": pd.Categorical(["x", None, "y", "x", "x"]),
        "row": pd.Categorical(["low", "high", None, "low", "low"], ["low", "unused", "high"], ordered=True),
        "when": pd.to_datetime([1_700_000_000_123_456_789, None, 0, 1, 2])
        .tz_localize("UTC")
        .tz_convert("Europe/Oslo"),
        "wait": pd.to_timedelta([1, None, 3, 4, 5], "s"),
        "day": [datetime.date(2024, 2, 29), None, *[datetime.date(1900, 1, 1)] * 3],
        "clock": [datetime.time(1, 2, 3), None, *[datetime.time(9)] * 3],
        "price": [Decimal("12345678901234567.89"), None, *[Decimal("0.10")] * 3],
        "zeros": np.zeros(5, np.int8),
        "key": ["007", "7", None, "", "k"],
        "big_id": np.array([2**62 + 1, 2**62 + 2] * 2 + [1]),
        7: [1.5, 2, 3, 4, 5],
    }
)


@pytest.mark.parametrize("chunk_rows", [1, 2, None])
def test_a_store_gives_back_what_went_in(chunk_rows):
    store = dp.ingest(ODD, "deep/store", key="key", chunk_rows=chunk_rows)
    pd.testing.assert_frame_equal(store.to_dask_dataframe().compute(), ODD, check_exact=True)
    assert os.listdir("deep") == ["store"]
    model = dp.KPrototypes(2, random_state=0).fit(store)
    model.write_labels(store, "labels.parquet")
    labels = pd.read_parquet("labels.parquet")
    pd.testing.assert_series_equal(labels["key"], ODD["key"])
    assert labels["cluster"].tolist() == model.predict(ODD).tolist()


def test_xarray_reads_a_store():
    dp.ingest(ODD, "odd", key="key", chunk_rows=2)
    assert xr.open_zarr("odd", consolidated=False).load()["wait"].values[0] == np.timedelta64(1, "s")
    frame = blobs()
    dp.ingest(frame, "store", chunk_rows=300)
    dataset = xr.open_zarr("store", consolidated=False)
    assert (dataset["x0"].values == frame["x0"]).all()
    assert dataset["c0"].dtype == np.uint8 and (dataset["c0"].values == frame["c0"].str[-1].astype(int)).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: None,
        lambda data: data[:-9],
        lambda data: b"",
        lambda data: bytes([data[0] ^ 1]) + data[1:],
    ],
)
@pytest.mark.parametrize("column", ["x1", "c0"])
def test_a_bad_chunk_is_an_error_that_names_it(damage, column):
    store, chunk = dp.ingest(blobs(), "store", chunk_rows=300), Path(f"store/{column}/c/3")
    data = damage(chunk.read_bytes())
    chunk.unlink() if data is None else chunk.write_bytes(data)
    with pytest.raises(OSError, match=f"Chunk 3 of '{column}'"):
        dp.KPrototypes(3).fit(store)


def test_overwrite_replaces_only_stores_and_only_when_complete():
    old = dp.ingest(blobs(100), "store")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        dp.ingest(blobs(), "store")
    with pytest.raises(ValueError, match="infinity"):
        dp.ingest(blobs().assign(x0=np.inf), "store", overwrite=True)
    with pytest.raises(ValueError, match="would delete it"):
        dp.ingest(old, "store", overwrite=True)
    assert dp.open_store("store").n_rows == 100
    assert dp.ingest(blobs(200), "store", overwrite=True).n_rows == 200
    with pytest.raises(OSError, match="changed"):
        dp.KPrototypes().fit(old)

    blobs().to_csv("store/source.csv", index=False)
    Path("photos").mkdir()
    Path("photos/cat.jpg").touch()
    for source, target in (("store/source.csv", "store"), (blobs(), "photos"), (blobs(), "photos/cat.jpg")):
        with pytest.raises(FileExistsError):
            dp.ingest(source, target, overwrite=True)
    assert sorted(os.listdir()) == ["photos", "store"] and Path("store/source.csv").exists()


def test_a_killed_ingest_leaves_the_old_store_and_a_rerun_succeeds():
    dp.ingest(blobs(100), "store")
    command = [*COMMAND, "ingest", FLIGHTS, "store", "--overwrite", "--chunk-rows", "8000"]
    with subprocess.Popen(command) as writer:
        wait_for(lambda: list(Path().glob(".store.*/new/store/month/c/2")))
        writer.kill()
    assert dp.open_store("store").n_rows == 100
    run(*command)
    assert (dp.open_store("store").n_rows, os.listdir()) == (336_776, ["store"])


def test_a_write_that_fails_leaves_nothing():
    dp.ingest(blobs(100), "warm")
    limited = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))  # noqa: E731
    done = subprocess.run(
        [*COMMAND, "ingest", FLIGHTS, "store"], preexec_fn=limited, capture_output=True, text=True
    )
    assert (done.returncode, os.listdir()) == (1, ["warm"])
    assert "store was not written" in done.stderr


def test_what_cannot_be_opened():
    with pytest.raises(FileNotFoundError):
        dp.open_store("nothing")
    with pytest.raises(ValueError, match="not a daskproto store"):
        dp.open_store(".")
    dp.ingest(blobs(), "store")
    saved = json.loads(Path("store/zarr.json").read_text())
    saved["attributes"]["daskproto"]["format_version"] += 1
    Path("store/zarr.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="needs a newer daskproto"):
        dp.open_store("store")


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_still_opens(penguins, version):
    shutil.copytree(ROOT / f"tests/formats/{version}", "old")
    store, model = dp.open_store("old/store.zarr"), dp.load_model("old/model.json")
    assert zlib.crc32(model.predict(store).compute().tobytes()) == 1728048078
    pd.testing.assert_frame_equal(
        store.to_dask_dataframe().compute()[penguins.columns], penguins, check_dtype=False
    )
    assert (
        np.bincount(model.set_params(pruning="bitmap").predict(store).compute()).tolist()
        == model.sizes_.tolist()
    )
    assert model.prototypes_["species"].tolist() == ["Adelie", "Gentoo", "Chinstrap"]
    assert model.score(store) == pytest.approx(-model.cost_)
    assert model.profile()["column"].nunique() == 11
    means = model.profile().query("column == 'body_mass_g'")["mean"].astype(float)
    np.testing.assert_allclose(means, penguins["body_mass_g"].groupby(model.predict(store).compute()).mean())
    model.report("report.html", store)
    before = dp.KPrototypes(range(2, 5), random_state=0).fit(store)
    dp.build_index(store)
    assert_same_model(dp.KPrototypes(range(2, 5), random_state=0).fit("old/store.zarr"), before)


def test_a_level_may_take_any_free_code():
    """As when rows with a new level are appended: `level0` sorts first, and yet has the last code."""
    frame = blobs(missing=0.1)
    dp.ingest(frame, "store", chunk_rows=700, index=False)
    codes, saved = [5, 0, 1, 2, 3, 4], json.loads(Path("store/zarr.json").read_text())
    array = zarr.open_array("store/c0").with_config({"write_empty_chunks": True})
    array[:] = np.array(codes)[array[:]]
    saved["attributes"]["daskproto"]["codes"]["c0"] = codes
    Path("store/zarr.json").write_text(json.dumps(saved))
    dp.build_index(store := dp.open_store("store"))
    pd.testing.assert_frame_equal(store.to_dask_dataframe().compute(), frame)
    model = dp.KPrototypes(4, chunk_rows=700, pruning="bitmap", random_state=0)
    assert_same_model(clone(model).fit(store), model.fit(frame))


def test_a_damaged_sample_is_an_error_until_it_is_rebuilt():
    store = dp.ingest(blobs(), "store")
    next(Path("store/_sample").glob("*.arrow")).write_bytes(b"rubbish")
    with pytest.raises(OSError, match="_sample.* damaged"):
        dp.KPrototypes(3).fit(store)
    dp.build_index(store)
    assert dp.KPrototypes(3).fit(store).sizes_.sum() == 2000


def test_columns_come_as_dask_arrays():
    store = dp.ingest(ODD, "store", key="key", chunk_rows=2)
    arrays = store.to_dask_arrays()
    assert list(arrays) == list(ODD) and {array.chunks for array in arrays.values()} == {((2, 2, 1),)}
    values = {name: array.compute() for name, array in arrays.items()}
    assert [each.dtype for each in values.values()] == [array.dtype for array in arrays.values()]
    assert values["a/b"].tolist() == ODD["a/b"].tolist() and values["row"].tolist() == [
        "low",
        "high",
        None,
        "low",
        "low",
    ]
    assert values["when"][0] == np.datetime64(1_700_000_000_123_456_789, "ns") and np.isnan(values[".."][1])


def test_s3(s3):
    fs, frame, remote = s3.fs, blobs(), {"storage_options": s3.options}
    frame.to_parquet("s3://bucket/table/part.parquet", **remote)
    fs.pipe({"bucket/store/.unfinished": b"", "bucket/store/x0/c/0": b"from a killed run"})
    store = dp.ingest("s3://bucket/table", "s3://bucket/store", chunk_rows=700, **remote)
    fit = dp.KPrototypes(3, chunk_rows=700, pruning="bitmap", random_state=0)
    local = dp.KPrototypes(**fit.get_params()).fit(frame)
    assert_same_model(fit.fit("s3://bucket/store", **remote), local)
    assert (
        fit.labels_.compute().tolist()
        == local.predict("s3://bucket/table/*.parquet", **remote).compute().tolist()
    )
    for target, overwrite in [("store", False), ("table", True)]:
        with pytest.raises(FileExistsError):
            dp.ingest(frame, f"s3://bucket/{target}", overwrite=overwrite, **remote)
    fs.rm("bucket/store/x0/c/1")
    with pytest.raises(OSError, match="Chunk 1 of 'x0'"):
        fit.fit(store)


@pytest.mark.parametrize(
    ("column", "change"),
    [("x1", lambda values: values + 100), ("x1", lambda values: values * 1.001), ("c0", np.ones_like)],
)
@pytest.mark.parametrize("params", [{}, {"log": ["x1"]}, {"ignore": ["x1", "c0"]}])
def test_an_edited_store_is_refused_until_it_is_measured_again(column, change, params):
    dp.ingest(blobs(), "store", chunk_rows=700, index=False)
    array = zarr.open_array(f"store/{column}").with_config({"write_empty_chunks": True})
    array[:] = change(array[:])
    model = dp.KPrototypes(3, chunk_rows=700, categorical=["c1"], random_state=0, **params)
    with pytest.raises(OSError, match=f"'{column}' .* was edited .*daskproto index"):
        model.fit("store")
    assert main(["index", "store"]) == 0
    frame = dp.open_store("store").to_dask_dataframe().compute()
    assert model.fit("store").labels_.compute().tolist() == clone(model).fit(frame).labels_.tolist()


def test_a_resized_array_is_refused():
    dp.ingest(blobs(), "store")
    zarr.open_array("store/x0").append(np.ones(5))
    with pytest.raises(OSError, match="'x0' .* was resized"):
        dp.KPrototypes(3).fit("store")


def test_what_a_store_cannot_keep_is_left_out_with_a_notice(caplog):
    odd = {
        "tags": pa.array([["a"]] * 2000),
        "shape": pa.array([{"w": 1}] * 2000),
        "blob": pa.array([b"\xff"] * 2000),
        "uuid": pa.array([bytes(16)] * 2000, pa.binary(16)).cast(pa.uuid()),
    }
    pq.write_table(pa.table(blobs().to_dict("list") | odd), "table.parquet")
    assert list(dp.ingest("table.parquet", "store").roles) == list(blobs())
    assert all(f"{name!r} holds" in caplog.text for name in odd)
    with pytest.raises(ValueError, match="The key 'uuid'"):
        dp.ingest("table.parquet", "keyed", key="uuid")
    with pytest.raises(ValueError, match="no usable column"):
        dp.ingest(pa.table(odd), "none", ignore=["tags"])


def test_windows_can_hold_every_name():
    names = ["aux.1", "CON", "nul .txt", "com1", "LPT9.x", "auxiliary"]
    frame = blobs(numbers=4).set_axis(names, axis=1)
    pd.testing.assert_frame_equal(dp.ingest(frame, "store").to_dask_dataframe().compute(), frame)
    assert set(os.listdir("store")) & set(names) == {"auxiliary"}


def test_a_rebuild_that_fails_leaves_the_open_store_as_it_was():
    store = dp.ingest(blobs(), "store", chunk_rows=300)
    manifest = store.manifest
    Path("store/x0/c/3").unlink()
    with pytest.raises(OSError, match="Chunk 3 of 'x0'"):
        dp.build_index(store)
    assert store.manifest == manifest
