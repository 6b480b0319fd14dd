"""Writers on shared file systems: who may clear whose folder, and what reaches the disk when."""

import errno
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import daskproto as dp
from daskproto.files.locks import Lock, Owner
from daskproto.files.staging import replacing, staging
from tests.tables import blobs

# Appends, and once the swap has begun, dies at the first step of a kind whose path matches a pattern.
DYING = """
import glob, os, re, socket, sys, daskproto as dp
from daskproto.ingestion.exporting import read_partition
step, pattern, host = sys.argv[1:]
socket.gethostname = lambda: host
rows = read_partition(dp.open_store("store"), 0)[:10]
def die(event, details):
    if event == step and re.search(pattern, str(details[0])) and glob.glob(".store.*/old"):
        os._exit(9)
sys.addaudithook(die)
dp.open_store("store").append(rows)
"""


def kill_an_append(step, pattern, host):
    dp.ingest(blobs(100), "store")
    with subprocess.Popen([sys.executable, "-c", DYING, step, pattern, host]) as process:
        assert process.wait() == 9
    return process.pid


@pytest.mark.parametrize(
    ("step", "pattern", "n_rows"),
    [("os.rename", r"/new/store$", 100), ("shutil.rmtree", "partial$", 110), ("os.rmdir", "^store$", 110)],
)
def test_a_job_killed_on_this_host_is_cleared_up_by_the_next(step, pattern, n_rows):
    kill_an_append(step, pattern, socket.gethostname())
    assert dp.open_store("store").append(blobs(5)).n_rows == n_rows + 5
    assert os.listdir() == ["store"]


def test_a_job_killed_on_another_host_is_named_and_its_lock_can_be_deleted():
    pid = kill_an_append("os.rename", r"/new/store$", "node7")
    (lock,) = Path().resolve().glob(".store.*/lock-*")
    for use in lambda: dp.open_store("store"), lambda: dp.ingest(blobs(), "store"):
        with pytest.raises(OSError, match=rf"Process {pid} on node7 .* since 20\d\d-.*{lock}"):
            use()
    lock.unlink()
    assert dp.open_store("store").n_rows == 100
    assert os.listdir() == ["store"]


def test_another_host_leaves_a_live_writer_alone(monkeypatch):
    with replacing("result") as file:
        file.write_text("finished")
        with monkeypatch.context() as elsewhere:
            elsewhere.setattr(socket, "gethostname", lambda: "node7")
            elsewhere.setattr("daskproto.files.locks.is_running", lambda pid: False)
            with pytest.raises(FileNotFoundError):
                dp.open_store("result")
            with pytest.raises(FileExistsError, match=f"Process {os.getpid()} on"):
                dp.ingest(blobs(), "result")
    assert Path("result").read_text() == "finished"


def test_a_lock_counts_as_abandoned_only_where_that_is_certain():
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        ended = replace(Owner.this_process(), pid=process.pid)
    now = Path().stat().st_mtime

    def abandoned(owner, taken=now):
        return Lock(Path("lock"), owner, taken).is_abandoned()

    assert abandoned(ended)
    assert abandoned(replace(Owner.this_process(), boot="0"), taken=0)
    assert not abandoned(Owner.this_process())
    assert not abandoned(replace(ended, host="node7"))
    assert not abandoned(replace(ended, namespace="1"))
    assert not abandoned(replace(ended, boot="0"))


def test_a_writer_whose_lock_was_deleted_publishes_nothing():
    Path("result").write_text("old")
    with pytest.raises(OSError, match="was deleted"), replacing("result") as file:
        file.write_text("new")
        next(Path().glob(".result.*/lock-*")).unlink()
    assert Path("result").read_text() == "old"


@pytest.mark.parametrize("number", [524, errno.ENOLCK])
def test_writing_needs_no_flock(monkeypatch, number):
    def refuse(*_):
        raise OSError(number, "no locks here")

    monkeypatch.setattr("fcntl.flock", refuse)
    blobs(100).to_csv("rows.csv", index=False)
    store = dp.ingest("rows.csv", "store").append(blobs(10))
    with staging(Path("store").resolve()), pytest.raises(FileExistsError, match="Another process"):
        store.append(blobs(10))
    assert dp.open_store("store").n_rows == 110


def test_a_new_store_is_on_the_disk_before_the_old_one_is_deleted(monkeypatch):
    synced = set()
    synced_at_deletion = []
    rmtree = shutil.rmtree

    def watched_rmtree(folder):
        if Path(folder, "old/store").exists():
            synced_at_deletion.extend(synced)
        rmtree(folder)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(shutil, "rmtree", watched_rmtree)
    store = dp.ingest(blobs(100), "store", chunk_rows=30)
    assert not synced
    store.append(blobs(50))
    assert {path.stat().st_ino for path in [Path(), *Path().rglob("*")]} == set(synced_at_deletion)
