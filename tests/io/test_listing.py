"""A folder or pattern gives exactly its table, and no output replaces or joins an input."""

import os
import sys
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake

import daskproto as dp
from daskproto.cli import main
from tests.tables import blobs

FRAME = blobs(300)


def folder(*names):
    """Share the rows out among files, by their names' formats."""
    for place, name in enumerate(names):
        (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
        part = FRAME[place :: len(names)]
        part.to_csv(path, index=False) if ".csv" in name or "text" in name else part.to_parquet(path)
    return "in"


def read(source, **options):
    return dp.ingest(source, "copy", overwrite=True, **options).to_dask_dataframe().compute()


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("suffix", "reader"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_labels_of_several_files_name_each_rows_file(suffix, reader, stored):
    source = folder(*(f"part.{number}.{suffix}" for number in (10, 2, 1)))
    model = dp.KPrototypes(4, chunk_rows=70).fit(source := dp.ingest(source, "store") if stored else source)
    model.write_labels(source, "labels.csv")
    labels = pd.read_csv("labels.csv")
    assert list(labels) == ["row", "file", "file_row", "cluster", "cost"] and labels["file"].nunique() == 3
    for file, own in labels.groupby("file"):
        assert own["cluster"].tolist() == model.predict(reader(file).iloc[own["file_row"]]).tolist()


@pytest.mark.parametrize("source", ["in", "in/*"])
def test_parquet_needs_no_suffix_and_notes_are_skipped(source, caplog):
    folder("a.parquet", "000000_0", "b.snappy")
    for name in ("README.txt", "schema.json", "_SUCCESS", ".a.parquet.crc"):
        Path("in", name).write_text("about the table")
    assert len(read(source)) == 300 and "README.txt" in caplog.text


@pytest.mark.parametrize("source", ["in", "in/*"])
@pytest.mark.parametrize(
    "names", [("a.parquet", "b.csv"), ("a.csv", "b"), ("a.csv", "b.csv.7z"), ("a.csv", "text")]
)
def test_files_that_would_be_dropped_are_named(names, source):
    folder(*names)
    with pytest.raises(ValueError, match=f"in/{names[1]}"):
        read(source)


def test_a_list_is_held_to_the_same_rules():
    folder("a.parquet", "b.csv")
    for paths, message in ((["in/a.parquet", "in/b.csv"], "mixes"), (["in/b.csv", "in/*.csv"], "twice")):
        with pytest.raises(ValueError, match=message):
            read(paths)


@pytest.mark.parametrize("source", ["in", "in/*/*/*.csv", ["in/year=9", "in/year=10"]])
def test_a_csv_folder_has_its_partition_columns(source):
    folder("year=9/zip=007/a.csv", "year=10/zip=a%2Fb/a.csv")
    expected = {"year": [9] * 150 + [10] * 150, "zip": ["007"] * 150 + ["a/b"] * 150}
    assert read(source)[["year", "zip"]].to_dict("list") == expected


def delta_table(path, **options):
    frame = FRAME.assign(shop=["a b", "c"] * 150)
    write_deltalake(path, frame[:200], partition_by=["shop"], **options)
    write_deltalake(path, frame[200:].assign(new=1.5), mode="append", schema_mode="merge", **options)
    DeltaTable(path, **options).delete("x0 > 0")
    return frame.assign(new=[None] * 200 + [1.5] * 100).query("x0 <= 0").sort_values("x0", ignore_index=True)


def test_a_delta_table_gives_its_present_rows(monkeypatch):
    expected = delta_table("lake/table")
    pd.testing.assert_frame_equal(
        read("lake/table").sort_values("x0", ignore_index=True), expected, check_dtype=False
    )
    for source in ("lake", "lake/table/*/*.parquet", "lake/table/shop=c"):
        with pytest.raises(ValueError, match="lake/table is a Delta table"):
            read(source)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(ValueError, match=r"pip install deltalake"):
        read("lake/table")


def test_a_delta_table_on_s3(s3):
    expected = delta_table("table")
    s3.fs.put("table", "bucket/table", recursive=True)
    assert sorted(read("s3://bucket/table", storage_options=s3.options)["x0"]) == expected["x0"].tolist()


@pytest.mark.parametrize(("part", "mark"), [("data", "metadata/v1.metadata.json"), ("a=1", ".hoodie/log")])
def test_other_tables_with_deleted_rows_are_refused(part, mark):
    folder(f"{part}/a.parquet", mark)
    for source in ("in", f"in/{part}"):
        with pytest.raises(ValueError, match="Iceberg|Hudi"):
            read(source)


@pytest.mark.parametrize(
    "words",
    [
        "cluster in -o in/results",
        "cluster in -o in",
        "cluster in/* -o in/results",
        "cluster in --checkpoint in/saved",
        "cluster store -o store/results",
        "ingest in in/store.zarr",
        "predict model.json in -o in/a.csv",
        "predict model.json in -o in/labels.parquet",
        "predict model.json in/*.csv -o in/labels.csv",
        "predict model.json in/a.csv -o link.csv",
    ],
)
def test_no_output_replaces_or_joins_an_input(words, capsys):
    dp.KPrototypes(2).fit(dp.ingest(folder("a.csv", "b.csv"), "store")).save("model.json")
    os.symlink("in/a.csv", "link.csv")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert main(words.split()) == 1 and " input" in capsys.readouterr().err
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize(("source", "output"), [("in/*.csv", "in/results"), ("in", "in/_results")])
def test_an_output_that_is_never_read_may_lie_among_the_inputs(source, output):
    folder("a.csv", "b.csv")
    for _ in range(2):
        assert main(["cluster", source, "-o", output]) == 0
        assert len(pd.read_parquet(f"{output}/labels.parquet")) == 300


@pytest.mark.parametrize(("name", "reader"), [("t.csv", dd.read_csv), ("t.parquet", pd.read_parquet)])
def test_the_library_keeps_its_inputs_too(name, reader):
    path = Path(folder(name), name)
    model, before = dp.KPrototypes(2).fit(path), path.read_bytes()
    for write in (
        lambda: model.write_labels(path, path),
        lambda: model.save(path),
        lambda: dp.KPrototypes(2).fit(FRAME).write_labels(reader(path), path),
    ):
        with pytest.raises(ValueError, match="would be overwritten"):
            write()
    with pytest.raises(ValueError, match="would be overwritten|A report is HTML"):
        model.report(path)
    assert path.read_bytes() == before
