"""Every output goes to an object store whole, or not at all, and takes no credential along."""

import copy
import itertools
import json
import os
import pickle
import re
import subprocess
import sys
import traceback
import uuid
from io import BytesIO
from pathlib import Path

import dask
import duckdb
import fsspec
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster
from moto import settings as moto_settings

import daskproto as dp
from daskproto.cli import main
from daskproto.credentials import without_credentials
from daskproto.files.outputs import output_at
from daskproto.model.writing import LABEL_PARTS
from tests.buckets import keys_under, left_by_a_kill, states_during
from tests.tables import assert_same_model, blobs

FRAME = blobs(300, missing=0.05)


def estimator(k=3, **parameters):
    """Give an estimator that cuts FRAME into three chunks."""
    return dp.KPrototypes(k, chunk_rows=100, random_state=0, **parameters)


@pytest.fixture(scope="module")
def model():
    return estimator().fit(FRAME)


@pytest.fixture
def remote(s3):
    return {"storage_options": s3.options}


def objects(s3):
    """Give all that the bucket holds, by key."""
    s3.fs.invalidate_cache()
    return {path.removeprefix("bucket/"): s3.fs.cat_file(path) for path in s3.fs.find("bucket")}


def fail_uploads(s3, name, allowed=0):
    """Refuse all but the first few uploads that have `name` in their key."""
    earlier = itertools.count()

    def is_refused(request):
        matches = request["REQUEST_METHOD"] == "PUT" and name in request["PATH_INFO"]
        return matches and next(earlier) >= allowed

    s3.throttle = is_refused


# Models


def test_a_model_is_saved_replaced_and_loaded(s3, remote, model):
    for fitted in (estimator(2).fit(FRAME), model):
        fitted.save("s3://bucket/models/m.json", **remote)
        assert_same_model(dp.load_model("s3://bucket/models/m.json", **remote), fitted)
    model.save("m.json", **remote)
    assert objects(s3) == {"models/m.json": Path("m.json").read_bytes()}
    with pytest.raises(IsADirectoryError, match="s3://bucket/models is a folder"):
        model.save("s3://bucket/models", **remote)
    with pytest.raises(FileNotFoundError, match="s3://bucket/absent.json"):
        dp.load_model("s3://bucket/absent.json", **remote)


@pytest.mark.parametrize("cache", ["", "simplecache::"])
@pytest.mark.parametrize("grouped", [False, True])
def test_options_may_be_grouped_by_protocol(s3, model, cache, grouped):
    options = {"s3": s3.options, "simplecache": {"same_names": True}} if grouped else s3.options
    model.save(f"{cache}s3://bucket/m.json", options)
    assert list(objects(s3)) == ["m.json"]
    assert_same_model(dp.load_model(f"{cache}s3://bucket/m.json", options), model)


def test_the_table_of_the_fit_is_kept_even_by_a_pickle(s3, remote):
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    before = objects(s3)
    fitted = estimator().fit("s3://bucket/t.parquet", **remote)
    with pytest.raises(ValueError, match="would be overwritten"):
        pickle.loads(pickle.dumps(fitted)).save("s3a://bucket/t.parquet", **remote)
    assert objects(s3) == before


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("sftp://ann:p@ss@host:22/m.json", "sftp://host:22/m.json"),
        ("403, url='https://host/m.json?sig=a/b&t=1'", "403, url='https://host/m.json'"),
        ("abfs://box@account/part?/year=1/", "abfs://box@account/part?/year=1/"),
        ("no such key: hush-hush", "no such key: ***"),
    ],
)
def test_credentials_are_taken_out_of_a_text(text, shown):
    assert without_credentials(text, ["hush", "hush-hush"]) == shown


# Reports and pictures


def test_a_report_and_a_picture_need_no_table(s3, remote, model):
    model.report("s3://bucket/r.html", title="Blobs", **remote)
    model.plot(path="s3://bucket/p.svg", **remote)
    found = objects(s3)
    assert sorted(found) == ["p.svg", "r.html"]
    assert b"<svg" in found["p.svg"] and b"Blobs" in found["r.html"]
    assert s3.fs.info("bucket/r.html", refresh=True)["ContentType"] == "text/html"
    with pytest.raises(TypeError, match="sep says how to read a table"):
        model.report("s3://bucket/r.html", sep=";", **remote)


# Labels


def clusters_at(address, remote):
    return pd.read_parquet(address, **remote)["cluster"].tolist()


@pytest.mark.parametrize("rows", [FRAME, FRAME[:0]], ids=["rows", "empty"])
@pytest.mark.parametrize("name", ["l.csv", "l.parquet", "parts/"])
def test_labels_are_the_same_as_on_disk(s3, remote, model, name, rows):
    rows.to_parquet("t.parquet")
    model.write_labels("t.parquet", f"out/{name}", keep="all", explain=True)
    model.write_labels("t.parquet", f"s3://bucket/out/{name}", keep="all", explain=True, **remote)
    on_disk = {path.as_posix(): path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    assert on_disk and objects(s3) == on_disk


def test_a_remote_table_has_local_labels(remote, model):
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    model.write_labels("s3://bucket/t.parquet", "l.parquet", **remote)
    assert clusters_at("l.parquet", {}) == model.labels_.tolist()


def test_a_failed_upload_leaves_the_old_file(s3, remote, model):
    model.write_labels(FRAME[:5], "s3://bucket/l.csv", **remote)
    model.write_labels(FRAME[:9], "s3://bucket/l.csv", **remote)
    before = objects(s3)
    assert len(pd.read_csv(BytesIO(before["l.csv"]))) == 9
    fail_uploads(s3, "l.csv")
    with pytest.raises(OSError, match="Could not write s3://bucket/l.csv"):
        model.write_labels(FRAME, "s3://bucket/l.csv", **remote)
    assert objects(s3) == before


def test_workers_need_no_shared_disk(s3, remote, model, monkeypatch):
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    uploads = []

    def note(request):
        if request["REQUEST_METHOD"] == "PUT":
            uploads.append(request["PATH_INFO"])

    def no_local_file(*arguments):
        raise AssertionError("A chunk's rows went to a disk.")

    s3.throttle = note
    monkeypatch.setattr(pa, "OSFile", no_local_file)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=2, processes=False, **loopback) as cluster, Client(cluster):
        for name in ("l.parquet", "parts/"):
            model.write_labels("s3://bucket/t.parquet", f"s3://bucket/{name}", **remote)
    parts = [f"parts/labels-0000000{number}.parquet" for number in range(3)]
    assert sorted(objects(s3)) == ["l.parquet", *parts, "t.parquet"]
    assert any(re.fullmatch(r"/bucket/\.l\.parquet\.partial/\w+/2", path) for path in uploads)
    for name in ("l.parquet", "parts/"):
        assert clusters_at(f"s3://bucket/{name}", remote) == model.labels_.tolist()


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("parts/notes.txt", "something other than labels"),
        ("parts", "something other than labels"),
    ],
)
def test_parts_replace_nothing_but_parts(s3, remote, model, key, message):
    s3.fs.pipe_file(f"bucket/{key}", b"old")
    with pytest.raises(FileExistsError, match=message):
        model.write_labels("never-opened.csv", "s3://bucket/parts/", **remote)
    assert objects(s3) == {key: b"old"}


def test_some_parts_never_read_as_all(s3, remote, model):
    fail_uploads(s3, "labels-000", allowed=2)
    with dask.config.set(scheduler="synchronous"), pytest.raises(OSError, match="Could not write"):
        model.write_labels(FRAME, "s3://bucket/parts/", **remote)
    assert len(objects(s3)) == 3  # two parts, and the marker
    s3.fs.get("bucket/parts", "copy", recursive=True)
    with pytest.raises(pa.ArrowInvalid, match="unfinished"):
        clusters_at("s3://bucket/parts/", remote)
    with pytest.raises(duckdb.Error, match="unfinished"):
        duckdb.sql("SELECT count(*) FROM 'copy/labels-*.parquet'").fetchall()

    s3.throttle = lambda request: False
    model.write_labels(FRAME[:50], "s3://bucket/parts/", **remote)  # which has fewer parts
    assert list(objects(s3)) == ["parts/labels-00000000.parquet"]
    assert clusters_at("s3://bucket/parts/", remote) == model.labels_[:50].tolist()


def test_a_writer_that_lost_its_lock_adds_nothing(s3):
    folder = output_at("s3://bucket/parts/", s3.options)
    with pytest.raises(OSError, match="is gone"), folder.replacing_parts(LABEL_PARTS) as first:
        (lock,) = [key for key in objects(s3) if "/lock-" in key]
        s3.fs.rm_file(f"bucket/{lock}")
        (first / "labels-00000000.parquet").write_bytes(b"late")
    assert list(objects(s3)) == [f"parts/{LABEL_PARTS.marker}"]


def parts_at(address):
    """Give the clusters that a reader of the folder gets, or None if it fails."""
    try:
        return clusters_at(address, {})
    except pa.ArrowInvalid:
        return None


def test_parts_are_replaced_and_no_kill_leaves_a_mix(s3, remote, model):
    def write(rows):
        model.write_labels(rows, "s3://bucket/parts/", **remote)

    old = model.labels_.tolist()
    new = old[:99:-1]
    write(FRAME)
    old_keys = set(objects(s3))
    states = states_during(s3, lambda: write(FRAME[:99:-1]))
    assert old_keys.isdisjoint(states[-1])  # so a reader that listed the old parts finds no new one

    seen = []
    for state in states:
        with left_by_a_kill(state) as bucket:
            seen.append(parts_at(f"{bucket}/parts/"))
            # Not even a pattern that enters hidden folders finds parts of both versions.
            assert not [key for key in state if "/." in key and key.endswith(".parquet")]
            model.write_labels(FRAME[:50], f"{bucket}/parts/")
            assert parts_at(f"{bucket}/parts/") == old[:50]
            (only_key,) = keys_under(bucket)
            assert only_key not in old_keys
    assert [clusters for clusters, _ in itertools.groupby(seen)] == [old, None, new]

    s3.fs.get("bucket/parts", "copy", recursive=True)
    model.write_labels(FRAME, "copy/")
    assert clusters_at("copy", {}) == old


def test_a_failed_run_leaves_the_old_parts(s3, remote, model):
    model.write_labels(FRAME, "s3://bucket/parts/", **remote)
    before = objects(s3)
    fail_uploads(s3, "labels-000", allowed=2)
    with dask.config.set(scheduler="synchronous"), pytest.raises(OSError, match="Could not write"):
        model.write_labels(FRAME[::-1], "s3://bucket/parts/", **remote)
    assert objects(s3) == before


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in/a.parquet", "in/a.parquet"),
        ("in", "in/l.parquet"),
        ("in/", "in/parts/"),
        ("in", "in/"),
        ("in/*.parquet", "in/l.parquet"),
        ("*/*.parquet", "parts/"),
        ("store", "store/_l.csv"),
    ],
)
def test_labels_never_replace_or_join_an_input(s3, model, source, output):
    s3.fs.pipe({"bucket/in/a.parquet": b"rows", "bucket/store/zarr.json": b"{}"})
    before = objects(s3)
    grouped = {"storage_options": {"s3": s3.options}}
    with pytest.raises(ValueError, match="is an input|part of the input"):
        model.write_labels(f"simplecache::s3://bucket/{source}", f"s3://bucket/{output}", **grouped)
    assert objects(s3) == before


def test_local_parts_never_join_a_pattern(model):
    Path("in/a").mkdir(parents=True)
    FRAME.to_parquet("in/a/t.parquet")
    with pytest.raises(ValueError, match="part of the input"):
        model.write_labels("in/*/*.parquet", "in/parts/")


@pytest.mark.parametrize(
    ("source", "output"), [("in", "in/_l.csv"), ("in/*.parquet", "in/l.csv"), ("in", "in2/l.csv")]
)
def test_labels_that_are_never_read_may_lie_near_the_inputs(s3, remote, model, source, output):
    FRAME.to_parquet("s3://bucket/in/a.parquet", **remote)
    model.write_labels(f"s3://bucket/{source}", f"s3://bucket/{output}", **remote)
    assert pd.read_csv(BytesIO(objects(s3)[output]))["cluster"].tolist() == model.labels_.tolist()


def test_labels_never_replace_the_file_behind_a_frame(remote, model):
    FRAME.to_csv("s3://bucket/t.csv", **remote)
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    for name in ("t.csv", "t.parquet"):
        with pytest.raises(ValueError, match="holds the table's columns"):
            model.write_labels(FRAME, f"s3://bucket/{name}", **remote)


# All the results of a fit

RESULTS = ["labels.parquet", "model.json", "prototypes.csv", "report.html"]
# Begins parts and results, says so, and waits to be killed.
WRITER = """
import json, sys
from daskproto.files.outputs import Parts, output_at

bucket = output_at("s3://bucket", json.loads(sys.argv[1]))
kind = Parts(contents="labels", pattern="", marker=sys.argv[2])
with (bucket / "parts").replacing_parts(kind) as parts, (bucket / "out").replacing_files(["a"]) as results:
    (parts / "labels-00000007.parquet").write_bytes(b"left over")
    (results / "labels.parquet").write_bytes(b"left over")
    print("writing", flush=True)
    sys.stdin.read()
"""


def test_a_failed_run_leaves_the_results_as_they_were(s3, remote, model):
    s3.fs.pipe_file("bucket/out/notes.txt", b"mine")
    fail_uploads(s3, "model.json")
    with pytest.raises(OSError, match="Could not write s3://bucket/out/model.json"):
        estimator().fit_write(FRAME, "s3://bucket/out", **remote)
    assert objects(s3) == {"out/notes.txt": b"mine"}

    s3.throttle = lambda request: False
    estimator().fit_write(FRAME, "s3://bucket/out/", **remote)
    before = objects(s3)
    assert sorted(before) == sorted(f"out/{name}" for name in [*RESULTS, "notes.txt"])
    assert not any(b"dummy" in data for data in before.values())
    assert_same_model(dp.load_model("s3://bucket/out/model.json", **remote), model)
    assert clusters_at("s3://bucket/out/labels.parquet", remote) == model.labels_.tolist()

    fail_uploads(s3, "model.json")
    with pytest.raises(OSError, match="Could not write s3://bucket/out/model.json"):
        estimator(2).fit_write(FRAME, "s3://bucket/out", **remote)
    with pytest.raises(ValueError, match="part of the input"):
        estimator().fit_write("s3://bucket/in", "s3://bucket/in/out", **remote)
    assert objects(s3) == before


def test_results_are_replaced_and_no_kill_leaves_a_mix(s3, remote):
    def results_in(state):
        return {name: state[f"out/{name}"] for name in RESULTS if f"out/{name}" in state}

    s3.fs.pipe_file("bucket/out/notes.txt", b"mine")
    estimator(2).fit_write(FRAME, "s3://bucket/out", **remote)
    states = states_during(s3, lambda: estimator(3).fit_write(FRAME, "s3://bucket/out", **remote))
    old = results_in(states[0])
    new = results_in(states[-1])
    assert len(dp.load_model("s3://bucket/out/model.json", **remote).sizes_) == 3
    assert sorted(new) == RESULTS

    for state in states:
        found = results_in(state)
        assert found.items() <= old.items() or found.items() <= new.items()
        assert "model.json" not in found or found in (old, new)
        if found != old:  # the old ones go only once all the new ones are written
            assert set(new.values()) <= set(state.values())
        with left_by_a_kill(state) as bucket:
            with output_at(f"{bucket}/out").replacing_files(RESULTS) as folder:
                for name in RESULTS:
                    (folder / name).write_bytes(b"next")
            assert keys_under(f"{bucket}/out") == sorted([*RESULTS, "notes.txt"])


def test_a_live_writer_keeps_others_out_and_a_killed_one_does_not(s3, remote, model):
    writes = [
        lambda: model.write_labels(FRAME, "s3://bucket/parts/", **remote),
        lambda: estimator().fit_write(FRAME, "s3://bucket/out", **remote),
    ]
    command = [sys.executable, "-c", WRITER, json.dumps(s3.options), LABEL_PARTS.marker]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "writing\n"
        for write in writes:
            with pytest.raises(FileExistsError, match=f"Another process is writing .*: {writer.pid} on"):
                write()
        writer.kill()
    for write in writes:
        write()
    assert len(objects(s3)) == 3 + len(RESULTS)
    for name in ("parts/", "out/labels.parquet"):
        assert clusters_at(f"s3://bucket/{name}", remote) == model.labels_.tolist()


# Checkpoints


def test_a_fit_resumes_from_a_remote_checkpoint(s3, remote, model):
    resumable = estimator(checkpoint="s3://bucket/saved")
    fail_uploads(s3, "chunk-", allowed=2)
    with dask.config.set(scheduler="synchronous"), pytest.raises(OSError, match="Could not write"):
        resumable.fit(FRAME, **remote)

    fail_uploads(s3, "chunk-", allowed=1)  # the other two are not worked out again
    assert_same_model(resumable.fit(FRAME, **remote), model)
    assert not any(b"dummy" in data for data in [*objects(s3).values(), pickle.dumps(resumable)])
    with pytest.raises(ValueError, match="s3://bucket/saved is from other data"):
        resumable.fit(FRAME[1:], **remote)
    with pytest.raises(ValueError, match="holds other files"):
        estimator(checkpoint="s3://bucket").fit(FRAME, **remote)
    with pytest.raises(ValueError, match="part of the input"):
        resumable.fit("s3://bucket", **remote)


def test_a_pickle_keeps_no_login_of_a_checkpoint(model):
    fitted = copy.copy(model).set_params(checkpoint="sftp://ann:hush@127.0.0.1/saved")
    assert pickle.loads(pickle.dumps(fitted)).checkpoint == "sftp://127.0.0.1/saved"


# Every output


def early_writes(model, folder, remote):
    """Give a call for each kind of output. The table is absent, so any long work fails in its own way."""
    table = "never-opened.csv"
    return [
        lambda: model.save(f"{folder}/m.json", **remote),
        lambda: model.report(f"{folder}/r.html", table, **remote),
        lambda: model.plot(table, path=f"{folder}/p.png", **remote),
        lambda: model.write_labels(table, f"{folder}/l.csv", **remote),
        lambda: model.write_labels(table, f"{folder}/parts/", **remote),
        lambda: estimator().fit_write(table, f"{folder}/out", **remote),
        lambda: estimator(checkpoint=f"{folder}/saved").fit(table, **remote),
    ]


def test_a_missing_bucket_is_named_at_once_and_never_made(s3, remote, model):
    for write in early_writes(model, "s3://misspelt", remote):
        with pytest.raises(FileNotFoundError, match="s3://misspelt/.*bucket does not exist"):
            write()
    assert s3.fs.ls("", refresh=True) == ["bucket"]


def test_bad_credentials_are_refused_at_once_and_never_shown(s3, remote, model, monkeypatch):
    monkeypatch.setattr(moto_settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)  # so moto checks the key
    for write in early_writes(model, "s3://bucket", remote):
        with pytest.raises(PermissionError, match="s3://bucket/.*storage_options") as caught:
            write()
        assert "dummy" not in "".join(traceback.format_exception(caught.value))


def test_a_file_system_that_renames_works_too(model):
    folder = f"memory://{uuid.uuid4().hex}"
    estimator(checkpoint=f"{folder}/saved").fit_write(FRAME, f"{folder}/out")
    model.write_labels(FRAME, f"{folder}/parts/")
    assert_same_model(dp.load_model(f"{folder}/out/model.json"), model)
    assert clusters_at(f"{folder}/parts/", {}) == model.labels_.tolist()
    memory = fsspec.filesystem("memory")
    assert [path for path in memory.find(folder) if "/." in path] == []
    memory.rm(folder, recursive=True)


# The command line


def test_the_commands_take_addresses(s3):
    FRAME.to_parquet("t.parquet")
    saved = "s3://bucket/out/model.json"
    for words in (
        "cluster t.parquet -k 2 --checkpoint s3://bucket/saved -o s3://bucket/out",
        f"rename {saved} 0=Regulars",
        f"predict {saved} t.parquet -o s3://bucket/l.csv",
        f"explain {saved} t.parquet -o s3://bucket/parts/",
        f"report {saved} -o s3://bucket/r.html",
        f"plot {saved} -o s3://bucket/p.svg",
        f"cluster t.parquet --init {saved}",
        f"refit {saved} t.parquet",
        f"stability {saved}",
        f"info {saved}",
        f"sql {saved} rows",
    ):
        assert main([*words.split(), "--storage-options", json.dumps(s3.options)]) == 0, words
    found = objects(s3)
    assert {"saved/checkpoint.json", "parts/labels-00000000.parquet", "p.svg"} < found.keys()
    assert b"Regulars" in found["l.csv"] and b"Regulars" in found["r.html"]
    assert os.listdir() == ["t.parquet"]


@pytest.mark.parametrize("text", ["{'secret': 'hush'}", '"hush"'])
def test_mistyped_storage_options_are_not_repeated(capsys, text):
    with pytest.raises(SystemExit):
        main(["info", "m.json", "--storage-options", text])
    error = capsys.readouterr().err
    assert "--storage-options: expected" in error and "hush" not in error
