import gzip
import os
from datetime import datetime
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr

import daskproto as dp
from tests.tables import assert_same_model, blobs

FRAME = blobs(1000, missing=0.05).assign(count=np.arange(1000) % 17, flag=np.arange(1000) % 3 == 0)
CUTS = [(0, 0), (0, 1), (1, 130), (130, 130), (130, 900), (900, 1000)]


def written(path, write):
    write(path)
    return path


def parts():
    """Uneven parts, each with categories of its own."""
    return [FRAME[start:stop].astype({"c0": "category"}) for start, stop in CUTS]


def parquet_folder():
    os.mkdir("folder")
    Path("folder/_SUCCESS").touch()
    for number, part in enumerate(parts()):
        part.to_parquet(f"folder/part.{number * 3}.parquet", row_group_size=333)
    return "folder"


def zarr_group():
    xr.Dataset(
        {name: ("row", np.asarray(column)) for name, column in FRAME.fillna({"c0": "", "c1": ""}).items()}
    ).to_zarr("own.zarr", consolidated=False)
    return "own.zarr"


SOURCES = {
    "csv": lambda: written("t.csv", lambda path: FRAME.to_csv(path, index=False)),
    "tsv.gz": lambda: written(
        Path("t.TSV.gz"),
        lambda path: path.write_bytes(gzip.compress(FRAME.to_csv(sep="\t", index=False).encode())),
    ),
    "parquet": lambda: written("t [1].parquet", lambda path: FRAME.to_parquet(path, row_group_size=77)),
    "one row group": lambda: written("t", FRAME.to_parquet),
    "folder": parquet_folder,
    "glob": lambda: parquet_folder() + "/*.parquet",
    "records": lambda: FRAME.to_records(index=False),
    "objects": lambda: FRAME.astype(object),
    "nullable": lambda: FRAME.convert_dtypes(),
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda: pl.from_pandas(FRAME).with_columns(pl.col("c0").cast(pl.Categorical)),
    "arrow": lambda: pa.concat_tables([pa.table(FRAME[:300]), pa.table(FRAME[300:])]),
    "dask": lambda: dd.from_map(
        lambda part: part, parts(), meta=dd.utils.clear_known_categories(parts()[0]), enforce_metadata=False
    ),
    "xarray": lambda: xr.Dataset({name: ("row", np.asarray(column)) for name, column in FRAME.items()}),
    "lazy xarray": lambda: xr.Dataset(
        {name: ("row", np.asarray(column)) for name, column in FRAME.items()}
    ).chunk(row=190),
    "store": lambda: dp.ingest(FRAME, "first", chunk_rows=170),
}


@pytest.mark.parametrize("chunk_rows", [None, 96])
@pytest.mark.parametrize("kind", SOURCES)
def test_the_same_rows_give_the_same_model(kind, chunk_rows):
    source, chunk_rows = SOURCES[kind](), chunk_rows or (1000 if kind == "store" else None)
    expected, model = (
        dp.KPrototypes(4, chunk_rows=chunk_rows, random_state=0).fit(table) for table in (FRAME, source)
    )
    assert model.roles_ == expected.roles_ == dp.ingest(source, "store", chunk_rows=chunk_rows).roles
    pd.testing.assert_frame_equal(model.prototypes_, expected.prototypes_)
    assert model.cost_ == pytest.approx(expected.cost_)
    assert (
        np.asarray(model.labels_).tolist()
        == np.asarray(expected.predict(source)).tolist()
        == expected.labels_.tolist()
    )
    assert (np.asarray(expected.transform(source)) == expected.transform(FRAME)).all()
    assert_same_model(
        dp.KPrototypes(4, random_state=0).fit("store"),
        dp.KPrototypes(4, random_state=0).fit(dp.open_store("store")),
    )


@pytest.mark.parametrize(
    "opener", [str, zarr.open_group, lambda path: xr.open_zarr(path, consolidated=False)]
)
def test_a_users_zarr_group_is_read_in_place(opener):
    source, frame = opener(zarr_group()), FRAME.fillna({"c0": "", "c1": ""})
    model = dp.KPrototypes(4, chunk_rows=300, random_state=0).fit(source)
    assert model.labels_.compute().tolist() == model.predict(frame).tolist()
    assert model.roles_ == dp.KPrototypes(4).fit(frame).roles_


def test_partition_folders_are_columns():
    frame = blobs(300).assign(zip=np.repeat(["00501", "10001", "a/b"], 100), year=np.repeat([9, 10], 150))
    frame.to_parquet("folder", partition_cols=["zip", "year"])
    back = dp.ingest("folder", "store", chunk_rows=70).to_dask_dataframe().compute()
    pd.testing.assert_frame_equal(back, frame)


@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, lambda rows: da.from_array(rows, (170, 2))])
@pytest.mark.parametrize("text", [False, True])
def test_arrays_take_categorical_positions(wrap, text):
    frame = blobs(500).assign(bit=np.arange(500) % 2.0, row=np.arange(500.0))
    frame = (
        frame
        if text
        else frame.assign(c0=frame["c0"].str[-1].astype(float), c1=frame["c1"].str[-1].astype(float))
    )
    model = dp.KPrototypes(3, categorical=[3, 4], chunk_rows=200, random_state=0).fit(wrap(frame.to_numpy()))
    expected = dp.KPrototypes(
        3, categorical=["c0", "c1"], numeric=["bit", "row"], chunk_rows=200, random_state=0
    ).fit(frame)
    pd.testing.assert_frame_equal(model.prototypes_, expected.prototypes_.set_axis(range(7), axis=1))
    assert np.asarray(model.labels_).tolist() == model.predict(frame).tolist() == expected.labels_.tolist()


def test_dask_results_carry_the_index():
    frame = blobs().set_axis(np.arange(2000) * 7)
    lazy = dd.from_pandas(frame, 5).shuffle("c0").query("x0 > -3")
    model = dp.KPrototypes(3, chunk_rows=256, random_state=0).fit(lazy)
    labels = model.labels_.compute()
    assert labels.tolist() == model.predict(frame.loc[labels.index]).tolist()
    assert model.sizes_.tolist() == np.bincount(labels).tolist()


@pytest.mark.parametrize("kind", ["parquet", "csv", "store"])
def test_a_lazy_result_notices_changed_files(kind):
    write = {
        "parquet": lambda frame: frame.to_parquet("t.parquet"),
        "csv": lambda frame: frame.to_csv("t.csv", index=False),
        "store": lambda frame: dp.ingest(frame, "t.store", overwrite=True),
    }[kind]
    write(blobs())
    labels = dp.KPrototypes(3).fit(f"t.{kind}").labels_
    assert labels.compute().shape == (2000,)
    write(blobs(seed=1))
    with pytest.raises(OSError, match="changed"):
        labels.compute()


def test_bad_paths_and_files():
    with pytest.raises(FileNotFoundError, match="nothing"):
        dp.KPrototypes().fit("nothing/*.parquet")
    pq.write_table(pa.table({"a": [1.5, 2]}), "1.parquet")
    pq.write_table(pa.table({"a": ["x", "y"]}), "2.parquet")
    with pytest.raises(ValueError, match="'a' holds string in .*2.parquet"):
        dp.KPrototypes().fit("?.parquet")
    Path("1.parquet").write_bytes(Path("1.parquet").read_bytes()[:-20])
    with pytest.raises(OSError, match="1.parquet is damaged"):
        dp.KPrototypes().fit("1.parquet")


def test_predict_reads_a_file_by_the_models_schema():
    Path("fit.csv").write_text("zip;price;day\n00501;1,5;13/01/2024\n10001;900,5;02/11/2024\n")
    Path("one.csv").write_text("zip;price;day\n10001;900,500;02/11/2024\n")
    Path("none.csv").write_text("zip;price;day\n")
    model = dp.KPrototypes(2, random_state=0).fit("fit.csv")
    assert model.transform("one.csv").compute().min() < 1e-9
    assert model.predict("none.csv").compute().tolist() == []


def test_a_partition_of_nan_alone_is_missing_text():
    frame = blobs(200).assign(empty=np.nan)
    halves = [frame[:100], frame[100:].assign(c0=np.nan)]
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_map(lambda half: half, halves, meta=frame[:0], enforce_metadata=False)
    back = dp.ingest(lazy, "store", chunk_rows=70).to_dask_dataframe().compute()
    assert back["c0"].isna().tolist() == [False] * 100 + [True] * 100


def stored(source, **options):
    return dp.ingest(source, "copy", overwrite=True, **options).to_dask_dataframe().compute()


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_zarr_group_is_decoded_as_xarray_would(zarr_format):
    frame = pd.DataFrame(
        {"price": [1.25, np.nan, 30.5], "when": pd.to_datetime(["2024-01-01", "2024-03-01", "2025-01-01"])}
    )
    packing = {"price": {"dtype": "int16", "scale_factor": 0.25, "add_offset": 10, "_FillValue": -999}}
    xr.Dataset.from_dataframe(frame).to_zarr(
        "own", encoding=packing, consolidated=False, zarr_format=zarr_format
    )
    for source in ("own", zarr.open_group("own")):
        pd.testing.assert_frame_equal(stored(source), frame, check_dtype=False)


def test_packed_arrays_need_no_named_dimensions():
    attributes = {"scale_factor": 0.5, "missing_value": -1}
    zarr.open_group("own").create_array("x", data=np.array([3, -1, 8]), attributes=attributes)
    matrix = zarr.create_array("matrix", data=np.array([[3], [-1], [8]]), attributes=attributes)
    for source in ("own", matrix):
        np.testing.assert_array_equal(stored(source).iloc[:, 0], [1.5, np.nan, 4])


def test_far_dates_do_not_wrap_round():
    far, near = datetime(9999, 12, 31), datetime(2024, 1, 1)
    table = pa.table({"end": [far, near]})
    pq.write_table(table, "old.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert stored("old.parquet")["end"].tolist() == [far, near]
    assert set(dp.KPrototypes(2).fit("old.parquet").prototypes_["end"]) == {far, near}
    pq.write_table(table, "1.parquet")
    pq.write_table(pa.table({"end": pa.array([near], pa.timestamp("ns"))}), "2.parquet")
    assert stored("?.parquet")["end"].tolist() == [far, near, near]

    model = dp.KPrototypes(2).fit(pd.DataFrame({"end": pd.to_datetime(["1900", "2200"]).as_unit("ns")}))
    Path("far.csv").write_text("end\n9999-12-31\n")
    assert model.prototypes_["end"][model.predict("far.csv").compute()[0]].year > 2100


def test_integers_that_share_no_type_are_refused():
    pq.write_table(pa.table({"n": pa.array([2**64 - 1, 5], pa.uint64())}), "1.parquet")
    pq.write_table(pa.table({"n": [-1]}), "2.parquet")
    with pytest.raises(ValueError, match="No one type"):
        dp.KPrototypes(2).fit("?.parquet")


@pytest.mark.parametrize("chunk_rows", [None, 7])
@pytest.mark.parametrize("save", [lambda frame: written("t.parquet", frame.to_parquet), pa.table])
def test_what_pandas_saved_keeps_its_index_and_categoricals(save, chunk_rows):
    draws = np.random.default_rng(0).choice([30, 1, 2], (2, 300))
    frame = blobs(300).assign(shop=pd.Categorical(draws[0]), band=pd.Categorical(draws[1], ordered=True))
    source = save(frame := frame.set_axis(pd.Index(np.arange(300) * 7, name="customer")))
    expected, model = (
        dp.KPrototypes(3, chunk_rows=chunk_rows, random_state=0).fit(t) for t in (frame, source)
    )
    assert model.roles_ == expected.roles_
    assert_same_model(model, expected)
    model.write_labels(source, "labels.parquet", key="customer")
    assert pd.read_parquet("labels.parquet")["customer"].tolist() == frame.index.tolist()


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(encoding):
    table = pa.table({"plan": ["a", "b"] * 400})
    pq.write_table(table, "t.parquet", use_dictionary=False, column_encoding=encoding)
    assert dp.KPrototypes(2).fit("t.parquet").sizes_.tolist() == [400, 400]


def test_a_part_without_a_value_has_no_say_in_the_type():
    pd.DataFrame({"plan": [np.nan] * 2, "x": [1.5, 2]}).to_parquet("1.parquet")
    pd.DataFrame({"plan": ["a", "b"], "x": [3.5, 4]}).to_parquet("2.parquet")
    assert stored("?.parquet")["plan"].fillna("none").tolist() == ["none", "none", "a", "b"]


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_throttled_read_is_not_called_damage(s3, method, monkeypatch):
    FRAME.to_parquet("s3://bucket/t.parquet", storage_options=s3.options)
    monkeypatch.setattr(type(s3.fs), "retries", 1)
    s3.throttle = lambda request: request["REQUEST_METHOD"] == method
    with pytest.raises(OSError, match="reduce your request rate|Unavailable") as caught:
        dp.KPrototypes(2).fit("s3://bucket/t.parquet", storage_options=s3.options)
    assert "damaged" not in str(caught.value)


def test_a_model_of_an_array_labels_a_dask_frame():
    frame = blobs(categories=0)
    model = dp.KPrototypes(3, random_state=0).fit(frame.to_numpy())
    assert model.predict(dd.from_pandas(frame, 3)).compute().tolist() == model.labels_.tolist()


def test_options_that_do_not_apply_get_a_notice(caplog):
    dp.KPrototypes(2).fit(FRAME, sep=";")
    assert "this kind of table: sep" in caplog.text


def test_a_stream_that_was_already_read_is_refused():
    stream = pa.table(FRAME).to_reader()
    model = dp.KPrototypes(3, random_state=0).fit(stream)
    assert len(model.labels_) == len(FRAME)
    with pytest.raises(ValueError, match="RecordBatchReader gave no rows.*read only once"):
        model.predict(stream)
    for empty in (pa.table(FRAME)[:0], pl.from_pandas(FRAME)[:0], FRAME[:0]):
        assert len(model.predict(empty)) == 0
