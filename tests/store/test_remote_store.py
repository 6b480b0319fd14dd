"""A store on an object store is appended to, replaced and indexed whole, wherever its writer stops."""

import itertools
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
import xarray
import zarr
from distributed import Client, LocalCluster

import daskproto as dp
from daskproto.cli import main
from daskproto.files.outputs import RemoteOutput
from daskproto.ingestion.exporting import read_partition
from daskproto.store.moving import KEEP_OUT, holding
from tests.buckets import (
    before_each_request,
    keys_under,
    left_by_a_kill,
    put_objects,
    states_during,
    stored_objects,
)
from tests.tables import ROOT, assert_same_model, blobs

pytestmark = pytest.mark.filterwarnings(
    "ignore:Numcodecs codecs are not in the Zarr", "ignore:Object at .* is not recognized"
)

STORE = "s3://bucket/store"
RNG = np.random.default_rng(0)
CHUNK_ROWS = 40
OLD = pd.DataFrame({"age": RNG.integers(0, 90, 60), "visits": RNG.integers(0, 200, 60)})
# These rows outgrow the width of one column, and give the other its first gap, and so a mask.
MORE = pd.DataFrame({"age": pd.array([None, *range(9)], "Int64"), "visits": np.arange(10) * 1000})
LONGER = pd.concat([OLD, MORE], ignore_index=True)
# This table keeps one column's name for other values, and has fewer chunks.
OTHER = pd.DataFrame({"age": RNG.normal(size=30), "spend": RNG.integers(0, 900, 30) / 100})


def ingest(frame, address, **options):
    return dp.ingest(frame, address, chunk_rows=CHUNK_ROWS, **options)


def values_of(frame):
    """Give a table of numbers in a form that compares exactly, gaps included."""
    return {name: frame[name].astype(float).fillna(-1).tolist() for name in sorted(frame)}


def read(store):
    chunks = [read_partition(store, number) for number in range(store.n_chunks)]
    return values_of(pd.concat(chunks))


def visible(state):
    return {key: data for key, data in state.items() if "/." not in key}


def read_with_xarray(address, storage_options=None):
    frame = xarray.open_zarr(address, consolidated=False, storage_options=storage_options).to_dataframe()
    if "age_missing" in frame:
        frame["age"] = frame["age"].mask(frame.pop("age_missing"))
    return values_of(frame)


def labels_of(source, pruning):
    model = dp.KPrototypes(3, strategy="lloyd", n_init=1, pruning=pruning, random_state=0)
    return np.asarray(model.fit(source).labels_).tolist()


def files_of(address):
    """Give a store's keys. That of its sample depends on the rows alone."""
    if "://" in address:
        return keys_under(address)
    return sorted(path.relative_to(address).as_posix() for path in Path(address).rglob("*") if path.is_file())


def contents_of(folder):
    return {key: Path(folder, key).read_bytes() for key in files_of(folder)}


def upload(folder):
    """Put a local store in the bucket."""
    put_objects({f"store/{key}": data for key, data in contents_of(folder).items()})


def remote_files():
    return sorted(key.removeprefix("store/") for key in stored_objects() if key.startswith("store/"))


def append(address, **options):
    dp.open_store(address, **options).append(MORE)


def overwrite(address, **options):
    ingest(OTHER, address, overwrite=True, index=False, **options)


def build_index(address, **options):
    dp.build_index(dp.open_store(address, **options))


WRITES = [(append, LONGER), (overwrite, OTHER), (build_index, OLD)]
each_write = pytest.mark.parametrize(("write", "after"), WRITES, ids=["append", "overwrite", "index"])


@pytest.fixture
def remote(s3):
    return {"storage_options": s3.options}


def assert_index_and_xarray_agree(store, expected):
    if store.index:
        assert store.index["store"] == store.manifest.id
        last_ages = [age for age in expected["age"][CHUNK_ROWS:] if age >= 0]
        (box,) = store.arrays.under("index").read("boxes", 1)[0, store.index["numbers"].index("age")]
        assert box.tolist() == [min(last_ages), max(last_ages)]
    if store.version.move:
        for opening in (xarray.open_zarr, zarr.open_group, zarr.open):
            with pytest.raises(Exception, match=KEEP_OUT):
                opening(store.path)
    else:
        assert read_with_xarray(store.path) == expected


@each_write
def test_a_kill_at_any_request_leaves_one_version_whole(s3, remote, write, after):
    ingest(OLD, "local")
    upload("local")
    old_files = files_of("local")
    write("local")
    new_files = files_of("local")
    states = states_during(s3, lambda: write(STORE, **remote))
    assert remote_files() == new_files
    assert read_with_xarray(STORE, s3.options) == values_of(after)

    is_new = []
    for before, state in itertools.pairwise([{}, *states]):
        is_new.append(state["store/zarr.json"] != states[0]["store/zarr.json"])
        expected = values_of(after if is_new[-1] else OLD)
        with left_by_a_kill(state) as bucket:
            address = f"{bucket}/store"
            store = dp.open_store(address)
            assert read(store) == expected
            assert store.read_sample()
            if visible(state) != visible(before):
                assert_index_and_xarray_agree(store, expected)

            with holding(RemoteOutput.at(address, None)):  # which is how every writer begins
                pass
            assert files_of(address) == (new_files if is_new[-1] else old_files)
            assert read(dp.open_store(address)) == expected
    assert [key for key, _ in itertools.groupby(is_new)] == [False, True]


def test_any_write_may_follow_a_killed_one(s3, remote):
    store = ingest(OLD[:50], STORE, index=False, **remote)
    states = states_during(s3, lambda: store.append(OLD[50:]))
    moving = [state for state in states if KEEP_OUT.encode() in state["store/zarr.json"]]
    for write, after in WRITES:
        with left_by_a_kill(moving[len(moving) // 2]) as bucket:
            write(f"{bucket}/store")
            assert read_with_xarray(f"{bucket}/store") == values_of(after)
            assert not [key for key in keys_under(bucket) if "/." in key]


def test_a_first_ingest_may_be_killed_at_any_request(s3, remote):
    ingest(OTHER[["age"]], "local", index=False)
    for state in states_during(s3, lambda: ingest(OLD, STORE, index=False, **remote)):
        with left_by_a_kill(state) as bucket:
            address = f"{bucket}/store"
            is_whole = "store/zarr.json" in state
            if is_whole:
                assert read(dp.open_store(address)) == values_of(OLD)
            store = ingest(OTHER[["age"]], address, index=False, overwrite=is_whole)
            assert read(store) == values_of(OTHER[["age"]])
            assert files_of(address) == files_of("local")


@pytest.mark.parametrize(
    ("failing", "is_added"), [("/visits/c/0", False), ("store/zarr.json", False), ("store/visits/c/0", True)]
)
def test_an_append_raises_only_if_it_added_nothing(s3, remote, caplog, failing, is_added):
    store = ingest(OLD, STORE, index=False, **remote)

    def fails(request):
        return request["REQUEST_METHOD"] == "PUT" and request["PATH_INFO"].endswith(failing)

    with before_each_request(s3, fails):
        if is_added:
            store.append(MORE)
        else:
            with pytest.raises(OSError):
                store.append(MORE)
    assert read(store) == values_of(LONGER if is_added else OLD)
    assert ("`daskproto index`" in caplog.text) == is_added
    if is_added:
        s3.fs.get("bucket/store", "copy", recursive=True)
        with pytest.raises(ValueError, match="a copy of a store that was being replaced"):
            dp.open_store("copy")
    dp.build_index(store)
    assert read_with_xarray(STORE, s3.options) == read(store)


@each_write
def test_a_reader_of_the_old_version_gets_it_or_an_error(s3, remote, write, after):
    """The reader has passed every check that comes before its chunks, as a worker in a long pass has."""
    store = ingest(OLD, STORE, index=False, **remote)
    expected = [store.read_column("age", number) for number in range(store.n_chunks)]
    states = states_during(s3, lambda: write(STORE, **remote))
    with left_by_a_kill(states[0]) as bucket:
        reader = dp.open_store(f"{bucket}/store")
        reader.read_column("age", 0)
        for state in states:
            reader.fs.rm(bucket, recursive=True)
            reader.fs.pipe({f"{bucket}/{key}": data for key, data in state.items()})
            for opened in (reader, pickle.loads(pickle.dumps(reader))):
                for number, values in enumerate(expected):
                    if state["store/zarr.json"] == states[0]["store/zarr.json"]:
                        assert opened.read_column("age", number) == values
                        continue
                    with pytest.raises(OSError, match="has changed since it was opened. Open it again"):
                        opened.read_column("age", number)
    assert "has changed" in repr(store)


def test_a_reader_on_a_disk_gets_the_same_error():
    reader = ingest(OLD, "store")
    reader.read_column("age", 0)
    ingest(OLD[::-1], "store", overwrite=True)
    with pytest.raises(OSError, match="has changed since it was opened"):
        reader.read_column("age", 1)


def test_a_second_writer_is_refused(s3, remote):
    ingest(OLD, STORE, index=False, **remote)
    with holding(RemoteOutput.at(STORE, s3.options)):
        before = stored_objects()
        for write, _ in WRITES:
            with pytest.raises(FileExistsError, match="Another process is writing s3://bucket/store"):
                write(STORE, **remote)
        assert stored_objects() == before


def test_of_two_writers_that_start_together_one_at_most_is_let_in(s3, remote):
    store = ingest(OLD, STORE, index=False, **remote)
    together = Barrier(2, timeout=30)

    def hold_back_locks(request):
        if request["REQUEST_METHOD"] == "PUT" and "/lock-" in request["PATH_INFO"]:
            together.wait()

    rivals = [dp.open_store(STORE, **remote) for _ in range(2)]
    s3.throttle = hold_back_locks
    with ThreadPoolExecutor(2) as pool:
        errors = [run.exception() for run in [pool.submit(rival.append, MORE) for rival in rivals]]
    refusals = [error for error in errors if error]
    assert refusals and all(isinstance(error, FileExistsError) for error in refusals)
    store.reopen()
    assert read(store) == values_of(OLD if len(refusals) == 2 else LONGER)


def test_a_writer_whose_lock_was_deleted_changes_nothing(s3, remote):
    store = ingest(OLD, STORE, index=False, **remote)

    def delete_lock(request):
        if request["REQUEST_METHOD"] == "GET" and request["PATH_INFO"].endswith("/visits/zarr.json"):
            for key in [key for key in stored_objects() if "/lock-" in key]:
                s3.fs.rm_file(f"bucket/{key}")

    with before_each_request(s3, delete_lock), pytest.raises(OSError, match="is gone"):
        store.append(MORE)
    assert read(store) == read_with_xarray(STORE, s3.options) == values_of(OLD)


def test_an_append_touches_only_the_last_shard_and_the_column_that_it_outgrows(s3, remote):
    frame = pd.DataFrame({"age": np.arange(660) % 90, "visits": np.arange(660) % 7 * 20})
    upload(dp.ingest(frame[:650], "local", chunk_rows=10).path)  # 65 chunks, in shards of two
    store = dp.open_store(STORE, **remote)
    frame.loc[655, "visits"] = 70_000
    touched = set()

    def note(request):
        _, is_chunk, number = request["PATH_INFO"].partition("/c/")
        if is_chunk and "/visits/" not in request["PATH_INFO"]:
            touched.add(number.split("/")[0])

    with before_each_request(s3, note):
        store.append(frame[650:])
    assert touched == {"32"}
    assert read_with_xarray(STORE, s3.options) == values_of(frame)


def test_users_attributes_stay_and_their_files_are_never_deleted(s3, remote):
    store = ingest(OLD, STORE, index=False, **remote)
    group = zarr.open_group(STORE, **remote)
    group.attrs["owner"] = "sales"
    group["age"].attrs["unit"] = "years"
    assert read(store) == values_of(OLD)
    for write, _ in WRITES:
        write(STORE, **remote)
        group = zarr.open_group(STORE, **remote)
        assert (group.attrs["owner"], group["age"].attrs["unit"]) == ("sales", "years")

    s3.fs.pipe_file("bucket/store/notes.txt", b"mine")
    for write in (append, overwrite):
        with pytest.raises(FileExistsError, match="holds notes.txt"):
            write(STORE, **remote)
    build_index(STORE, **remote)
    assert stored_objects()["store/notes.txt"] == b"mine"


@pytest.mark.parametrize("version", ["1", "2", "3"])
def test_an_uploaded_store_of_any_format_takes_rows_as_on_a_disk(version):
    shutil.copytree(ROOT / f"tests/formats/{version}/store.zarr", "local")
    local = dp.open_store("local")
    more = local.to_dask_dataframe().compute()[:9]
    with left_by_a_kill(contents_of("local")) as address:
        store = dp.open_store(address)
        for write in (lambda opened: opened.append(more), dp.build_index):
            write(store)
            write(local)
            assert files_of(address) == files_of("local")
            for key, data in contents_of("local").items():
                assert "/c/" not in key or store.fs.cat_file(f"{address}/{key}") == data, key
        datasets = [xarray.open_zarr(opened.path, consolidated=False) for opened in (store, local)]
        xarray.testing.assert_equal(*datasets)
        assert labels_of(store, "bitmap") == labels_of(local, None)


def test_the_commands_run_on_a_cluster(s3, remote):
    frame = blobs(400, numbers=2, categories=1, missing=0.05)
    frame[:250].to_parquet("s3://bucket/first.parquet", **remote)
    frame[250:].to_parquet("s3://bucket/second.parquet", **remote)
    ingest(OTHER, STORE, index=False, **remote)
    uploads = []
    s3.throttle = lambda request: uploads.append(request["PATH_INFO"])
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=2, processes=False, **loopback) as cluster, Client(cluster):
        for words in (
            f"ingest s3://bucket/first.parquet {STORE} --overwrite --chunk-rows 100",
            f"ingest s3://bucket/second.parquet {STORE} --append",
            f"index {STORE}",
        ):
            assert main([*words.split(), "--storage-options", json.dumps(s3.options)]) == 0, words
    assert any(path.endswith("-scratch/0.arrow") for path in uploads)  # so workers need no shared disk
    assert not [key for key in stored_objects() if "/." in key]
    fit = dp.KPrototypes(3, chunk_rows=100, pruning="bitmap", random_state=0)
    expected = dp.KPrototypes(**fit.get_params()).fit(frame)
    assert_same_model(fit.fit(STORE, **remote), expected)
