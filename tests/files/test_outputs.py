"""Outputs go where they were sent, and keep the permissions and attributes of what they replace."""

import os
import stat
from pathlib import Path

import pandas as pd
import pytest
import zarr

import daskproto as dp
from daskproto.cli import main
from daskproto.files.paths import local_output
from daskproto.files.staging import replacing, staging_in
from tests.tables import blobs

COMMANDS = {
    "append": ("store", "ingest more.csv store --append"),
    "overwrite": ("store", "ingest more.csv store --overwrite --chunk-rows 7"),
    "index": ("store", "index store"),
    "rename": ("results/model.json", "rename results/model.json 0=first"),
    "results": ("results", "cluster rows.csv -k 2 -o results"),
    "labels": ("results/labels.parquet", "predict results/model.json more.csv -o results/labels.parquet"),
    "parts": ("parts", "predict results/model.json more.csv -o parts/ --chunk-rows 20"),
    "report": ("results/report.html", "report results/model.json -o results/report.html"),
}


@pytest.fixture
def outputs():
    blobs(100).to_csv("rows.csv", index=False)
    blobs(90, seed=1, missing=0.1).to_csv("more.csv", index=False)
    dp.ingest("rows.csv", "store", chunk_rows=30)
    model = dp.KPrototypes(2, random_state=0).fit_write("rows.csv", "results")
    model.write_labels("rows.csv", "parts/")
    return model


def with_contents(name):
    return [Path(name), *Path(name).rglob("*")]


@pytest.mark.parametrize("command", COMMANDS)
def test_permissions_survive(outputs, command):
    name, words = COMMANDS[command]
    group = 4321 if os.getuid() == 0 else os.getgroups()[-1]
    for path in with_contents(name):
        os.chown(path, -1, group)
        path.chmod(0o2770 if path.is_dir() else 0o660)
    assert main(words.split()) == 0
    for path in with_contents(name):
        assert stat.S_IMODE(path.stat().st_mode) == (0o2770 if path.is_dir() else 0o660), path
        assert path.stat().st_gid == group, path


def test_extended_attributes_survive():
    Path("file").touch()
    try:
        os.setxattr("file", "user.project", b"churn")
    except (AttributeError, OSError):
        pytest.skip("This file system has no extended attributes.")
    with replacing("file") as new:
        new.touch()
    assert os.getxattr("file", "user.project") == b"churn"


def test_a_private_file_is_private_while_it_is_written():
    Path("file").touch(0o600)
    for writing in replacing("file"), staging_in(".", ["file"]):
        with writing as new:
            (new / "file" if new.is_dir() else new).touch()
            (scratch,) = Path().glob(".*.partial")
            assert stat.S_IMODE(scratch.stat().st_mode) == 0o700


@pytest.mark.parametrize("command", ["append", "overwrite", "index"])
def test_zarr_attributes_survive(outputs, command):
    nodes = ["store", "store/x0", "store/index", "store/index/boxes"]
    for node in nodes:
        zarr.open(node, mode="r+").attrs["note"] = node
    assert main(COMMANDS[command][1].split()) == 0
    assert [zarr.open(node, mode="r").attrs.get("note") for node in nodes] == nodes


def test_attributes_follow_a_column_whose_array_is_named_for_its_position():
    frame = blobs(50).rename(columns={"x0": "km/h", "x1": "m/s"})
    dp.ingest(frame[["km/h", "m/s"]], "store")
    zarr.open("store/_column_0", mode="r+").attrs["about"] = "km/h"
    dp.ingest(frame[["m/s", "km/h"]], "store", overwrite=True)
    assert [zarr.open(f"store/_column_{place}").attrs.get("about") for place in (0, 1)] == [None, "km/h"]


@pytest.mark.parametrize("command", ["append", "overwrite", "index", "parts"])
def test_the_files_that_macos_adds_are_no_obstacle(outputs, command):
    name, words = COMMANDS[command]
    for path in with_contents(name)[1:]:
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    assert main(words.split()) == 0
    assert dp.KPrototypes(2).fit("store").sizes_.sum() == {"append": 190, "overwrite": 90}.get(command, 100)


def test_an_address_that_lost_a_slash_makes_no_local_folder(outputs):
    before = sorted(os.listdir())
    with pytest.raises(ValueError, match="Give it as text"):
        outputs.save(Path("memory://lake/model.json"))
    with pytest.raises(ValueError, match="Give it as text"):
        dp.ingest("rows.csv", Path("memory://lake/store"))
    assert sorted(os.listdir()) == before


def test_local_addresses_and_the_home_folder_work(outputs, monkeypatch):
    here = Path().resolve()
    monkeypatch.setenv("HOME", str(here))
    assert local_output("12:30.csv") == here / "12:30.csv"
    outputs.write_labels("rows.csv", f"file://{here}/a/")
    outputs.fit_write("rows.csv", f"file://{here}/b")
    assert main(["plot", "results/model.json", "-o", "~/c.svg"]) == 0
    assert len(pd.read_parquet("a")) == len(pd.read_parquet("b/labels.parquet")) == 100
    assert "<svg" in Path("c.svg").read_text()


@pytest.mark.parametrize("cache", ["filecache", "simplecache"])
def test_a_path_may_go_through_a_cache(s3, cache):
    options = {"storage_options": {"s3": s3.options}}
    for n_rows in 100, 60:  # the second time, the files have changed
        frame = blobs(n_rows)
        frame.to_csv("rows.csv", index=False)
        frame.to_parquet("rows.parquet")
        frame.to_feather("rows.feather")
        for name in "rows.csv", "rows.parquet", "rows.feather":
            s3.fs.put(name, f"bucket/{name}")
            for path in f"s3://bucket/{name}", f"file://{Path(name).resolve()}", name:
                store = dp.ingest(f"{cache}::{path}", "store", overwrite=True, **options)
                assert store.to_dask_arrays()["x0"].compute() == pytest.approx(frame["x0"].to_numpy())
    dp.ingest(frame, f"{cache}::s3://bucket/store", **options)
    assert dp.KPrototypes(2).fit(f"{cache}::s3://bucket/store", **options).sizes_.sum() == 60
