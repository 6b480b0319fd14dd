"""Failed, killed and rival writers lose nothing, and leave nothing."""

import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr

import daskproto as dp
from daskproto.cli import main
from daskproto.store.target import building
from tests.tables import COMMAND, FLIGHTS, PENGUINS, blobs, run, wait_for


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refuse_renames(monkeypatch, refused):
    """Fail as Windows does while another program has a file open."""
    replace = os.replace

    def guarded(source, target, **options):
        if refused(Path(source), Path(target)):
            raise PermissionError(13, "Access is denied")
        replace(source, target, **options)

    monkeypatch.setattr(os, "replace", guarded)


@pytest.mark.parametrize("arriving", [False, True])
@pytest.mark.parametrize("name", ["store", "labels.parquet", "prototypes.csv", "model.json"])
def test_a_failed_rename_rolls_back(monkeypatch, capsys, name, arriving):
    words = ["ingest", str(PENGUINS), "store", "--overwrite"]
    words = words if name == "store" else ["cluster", str(PENGUINS), "-o", "."]
    assert main(words) == 0
    before, path = contents(), Path(name).resolve()
    refuse_renames(
        monkeypatch, lambda old, new: (new == path and old.parent.name == "new") if arriving else old == path
    )
    assert main([*words, "--ignore", "sex"]) == 1
    assert f"Could not replace {path}" in capsys.readouterr().err and contents() == before


def test_what_cannot_be_put_back_at_once_is_put_back_by_the_next_run(monkeypatch):
    dp.ingest(blobs(100), "store")
    with monkeypatch.context() as patch:
        refuse_renames(patch, lambda old, new: new == Path("store").resolve())
        with pytest.raises(PermissionError):
            dp.ingest(blobs(), "store", overwrite=True)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        dp.ingest(blobs(), "store")
    assert (dp.open_store("store").n_rows, os.listdir()) == (100, ["store"])


@pytest.mark.parametrize("path", ["store/labels", "store/index/labels"])
def test_overwrite_keeps_arrays_that_the_user_added(path):
    dp.ingest(blobs(), "store")
    zarr.create_array(path, data=np.arange(5))
    with pytest.raises(FileExistsError, match="holds labels"):
        dp.ingest(blobs(), "store", overwrite=True)
    main(["index", "store"])
    assert zarr.open_array(path)[:].tolist() == [0, 1, 2, 3, 4]


def test_a_second_writer_is_refused_and_the_first_finishes():
    with subprocess.Popen([*COMMAND, "ingest", FLIGHTS, "store", "--chunk-rows", "4000"]) as first:
        wait_for(lambda: list(Path().glob(".store.*/new/store/month")))
        with pytest.raises(FileExistsError, match="Another process is writing"):
            dp.ingest(blobs(), "store")
    assert (first.returncode, dp.open_store("store").n_rows, os.listdir()) == (0, 336_776, ["store"])


def test_a_second_writer_is_refused_on_s3(s3):
    first = building("s3://bucket/store", s3.options, overwrite=False)
    with first, pytest.raises(FileExistsError, match=f"Another process is writing .*: {os.getpid()} on"):
        dp.ingest(blobs(), "s3://bucket/store", storage_options=s3.options)


FIT = f"""
import daskproto as dp, os, pickle, sys
model = dp.KPrototypes(3, random_state=0).fit({str(PENGUINS)!r})
"""


def test_lazy_labels_of_a_text_file_outlive_their_process():
    run(sys.executable, "-c", FIT + "pickle.dump(model.labels_, open('labels', 'wb'))")
    expected = dp.KPrototypes(3, random_state=0).fit_predict(PENGUINS).compute()
    assert pickle.loads(Path("labels").read_bytes()).compute().tolist() == expected.tolist()


def test_a_pickled_model_reads_its_files_again_for_labels():
    blobs().to_csv("t.csv", sep=" ", index=False)
    pickled = pickle.dumps(dp.KPrototypes(3, chunk_rows=500).fit("t.csv", sep=" "))
    gc.collect()
    model = pickle.loads(pickled)
    assert np.bincount(model.labels_.compute()).tolist() == model.sizes_.tolist()
    blobs(seed=1).to_csv("t.csv", sep=" ", index=False)
    with pytest.raises(OSError, match="changed"):
        pickle.loads(pickled).labels_.compute()


def test_scratch_folders_outlive_a_forked_child_but_not_a_killed_owner(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    fork = "os.fork() or sys.exit(); os.wait(); print(len(os.listdir()), flush=True); os.kill(os.getpid(), 9)"
    killed = subprocess.run([sys.executable, "-c", FIT + fork], env=env, capture_output=True, text=True)
    assert (killed.stdout, len(os.listdir())) == ("1\n", 1)
    run(sys.executable, "-c", FIT, env=env)
    assert os.listdir() == []
