"""Many files on an object store take few requests, and many of those at once."""

import pickle
import threading
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake

import daskproto as dp
from daskproto.files.concurrency import MOST_REQUESTS, with_enough_connections
from daskproto.files.search import search
from daskproto.io.opening import open_table
from daskproto.schema.choices import Choices
from daskproto.table.runner import Runner
from tests.tables import blobs

N_FILES = 40
FILE_ROWS = 10
FRAME = blobs(N_FILES * FILE_ROWS, categories=0)
# To recognise and list a folder takes no more requests than this, whatever it holds.
FIXED_REQUESTS = 16
PATIENCE = 20  # seconds, after which a request that waits for others is let through


class Traffic:
    """Lists the requests. Those that `held` picks wait until `together` of them are in flight."""

    def __init__(self, s3, held=lambda request: "HTTP_RANGE" in request, together=1):
        self.held = held
        self.together = together
        self.paths = []
        self.n_waiting = 0
        self.most_waiting = 0
        self.lock = threading.Lock()
        self.released = threading.Event()
        s3.throttle = self.receive

    def receive(self, request):
        self.paths.append(request["PATH_INFO"])
        if not self.held(request):
            return False
        with self.lock:
            self.n_waiting += 1
            self.most_waiting = max(self.most_waiting, self.n_waiting)
            if self.n_waiting == self.together:
                # Any request beyond the limit has a moment to show itself.
                threading.Timer(0.2, self.released.set).start()
        self.released.wait(PATIENCE)
        self.released.set()
        with self.lock:
            self.n_waiting -= 1
        return False


def fill_lake(s3, name="{}.parquet", n_files=N_FILES):
    files = {}
    for number in range(n_files):
        rows = FRAME[number * FILE_ROWS : (number + 1) * FILE_ROWS]
        files[f"bucket/lake/{name.format(number)}"] = rows.to_parquet(index=False)
    s3.fs.pipe(files)
    return [f"s3://{path}" for path in files]


def opened(s3, source="s3://bucket/lake"):
    return open_table(source, Choices(), {"storage_options": s3.options})


@pytest.mark.parametrize(
    ("name", "source", "requests_a_file"),
    [
        ("{}.parquet", "lake", 1),
        ("{}.parquet", "lake/*.parquet", 1),
        ("2024/{}/part.parquet", "lake", 1),  # each folder could be a Delta table
        ("2024/{}/part.parquet", "lake/*/*/*.parquet", 1),
        ("{:06}_0", "lake", 2),  # one is for the first bytes
    ],
)
def test_opening_lists_once_and_reads_footers_together(s3, name, source, requests_a_file):
    fill_lake(s3, name)
    traffic = Traffic(s3, together=MOST_REQUESTS)
    assert opened(s3, f"s3://bucket/{source}").n_rows == len(FRAME)
    assert len(traffic.paths) <= requests_a_file * N_FILES + FIXED_REQUESTS
    assert traffic.most_waiting == MOST_REQUESTS


def test_files_that_are_given_one_by_one_are_looked_up_together(s3):
    paths = fill_lake(s3)
    traffic = Traffic(s3, held=lambda request: request["REQUEST_METHOD"] == "HEAD", together=MOST_REQUESTS)
    assert opened(s3, paths).n_rows == len(FRAME)
    assert len(traffic.paths) == 2 * N_FILES
    assert traffic.most_waiting == MOST_REQUESTS


def test_a_delta_tables_footers_are_read_together(s3):
    write_deltalake("table", FRAME.assign(shop=FRAME.index % N_FILES), partition_by=["shop"])
    s3.fs.put("table", "bucket/lake", recursive=True)
    traffic = Traffic(s3, held=lambda request: "shop=" in request["PATH_INFO"], together=MOST_REQUESTS)
    assert opened(s3).n_rows == len(FRAME)
    assert sum("shop=" in path for path in traffic.paths) == N_FILES
    assert traffic.most_waiting == MOST_REQUESTS


def test_a_pass_fetches_small_files_together(s3):
    fill_lake(s3, n_files=MOST_REQUESTS)
    model = dp.KPrototypes(3, chunk_rows=100).fit(FRAME[: MOST_REQUESTS * FILE_ROWS])
    labels = model.predict("s3://bucket/lake", storage_options=s3.options)
    traffic = Traffic(s3, together=MOST_REQUESTS)
    assert labels.compute().tolist() == model.labels_.tolist()
    assert len(traffic.paths) <= 2 * MOST_REQUESTS + FIXED_REQUESTS
    assert traffic.most_waiting == MOST_REQUESTS


def test_the_columns_of_a_row_group_are_fetched_together(s3):
    frame = blobs(1000, numbers=9, categories=0)
    s3.fs.pipe("bucket/t.parquet", frame.to_parquet())
    model = dp.KPrototypes(3, columns=["x0", "x2", "x4", "x6"]).fit(frame)
    labels = model.predict("s3://bucket/t.parquet", storage_options=s3.options)
    traffic = Traffic(s3, together=4)
    # The first range is the footer's, which has to come before the others can be asked for.
    ranges = []

    def after_the_footer(request):
        if "HTTP_RANGE" in request:
            ranges.append(request["HTTP_RANGE"])
        return len(ranges) > 1

    traffic.held = after_the_footer
    assert labels.compute().tolist() == model.labels_.tolist()
    assert traffic.most_waiting == 4


def test_what_all_tasks_share_says_nothing_of_each_file(s3):
    fill_lake(s3, n_files=3)
    assert b"lake/" not in pickle.dumps(opened(s3).reader(["x0"]))


def test_the_first_damaged_file_is_named_even_if_it_answers_last(s3):
    fill_lake(s3, n_files=6)
    s3.fs.pipe({"bucket/lake/1.parquet": b"cut short", "bucket/lake/4.parquet": b"cut short"})
    traffic = Traffic(s3, held=lambda request: request["PATH_INFO"].endswith("/1.parquet"))
    with pytest.raises(OSError, match="lake/1.parquet is damaged"):
        opened(s3)
    assert "/bucket/lake/4.parquet" in traffic.paths


@pytest.mark.parametrize("source", ["lake", "lake/*.parquet"])
def test_a_listing_shows_a_changed_or_missing_file(s3, source):
    fill_lake(s3, n_files=3)
    table = opened(s3, f"s3://bucket/{source}")
    s3.fs.pipe("bucket/lake/3.parquet", FRAME.to_parquet())  # which is no part of the open table
    traffic = Traffic(s3, held=lambda request: False)
    table.check_unchanged()
    assert not any(path.endswith(("0.parquet", "1.parquet")) for path in traffic.paths)

    same_size = s3.fs.cat_file("bucket/lake/1.parquet")[::-1]
    s3.fs.pipe("bucket/lake/1.parquet", same_size)
    with pytest.raises(OSError, match="changed"):
        table.check_unchanged()
    s3.fs.rm_file("bucket/lake/1.parquet")
    with pytest.raises(OSError, match="changed"):
        table.check_unchanged()
    assert opened(s3, f"s3://bucket/{source}").n_rows == 2 * FILE_ROWS + len(FRAME)


@pytest.mark.parametrize(
    ("mark", "refusal"),
    [
        ("t/_delta_log/0.json", "lake/t is a Delta"),
        ("t/.hoodie/log", "lake/t is a Hudi"),
    ],
)
def test_tables_with_deleted_rows_are_refused_on_s3(s3, mark, refusal):
    fill_lake(s3, "t/day={}/part.parquet", n_files=2)
    s3.fs.pipe(f"bucket/lake/{mark}", b"{}")
    for source in "lake", "lake/*/*/*.parquet", "lake/t/*/*.parquet", "lake/t/day=1", "lake/**/*.parquet":
        with pytest.raises(ValueError, match=refusal):
            opened(s3, f"s3://bucket/{source}")


def test_patterns_match_on_s3_as_on_a_disk(s3):
    for name in "a/x.csv", "a/b/x.csv", "a/b/y.txt", "ab/c.csv/z", "b/x.csv", "top.csv":
        path = Path("lake", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("1")
    s3.fs.put("lake", "bucket/lake", recursive=True)
    expected = {
        "*.csv": ["top.csv"],
        "a*/*.csv": ["a/x.csv", "ab/c.csv/z"],
        "?/b": ["a/b/x.csv", "a/b/y.txt"],
        "**/x.csv": ["a/b/x.csv", "a/x.csv", "b/x.csv"],
        "a/**": ["a/b/x.csv", "a/b/y.txt", "a/x.csv"],
        "[b]/none": [],
    }
    for fs, root in (s3.fs, "bucket/lake"), (fsspec.filesystem("file"), Path("lake").resolve().as_posix()):
        for pattern, names in expected.items():
            (found,) = search(fs, [f"{root}/{pattern}"])
            assert sorted(found.files) == [f"{root}/{name}" for name in names], pattern


def test_a_users_limit_on_connections_stays(s3):
    config = s3.options["config_kwargs"] | {"max_pool_connections": 3}
    fs = fsspec.filesystem("s3", **s3.options | {"config_kwargs": config})
    assert with_enough_connections(fs).config_kwargs == config


def test_the_first_rows_of_a_large_row_group_come_without_the_rest(s3):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2**20, 3)), columns=["a", "b", "c"])
    parquet = frame.to_parquet(use_dictionary=False)
    s3.fs.pipe_file("bucket/lake/large.parquet", parquet)
    table = opened(s3)
    s3.sent.clear()
    head = Runner(table).head(list(frame), 64)
    assert head.columns["c"].to_pylist() == frame["c"][:64].tolist()
    assert sum(s3.sent) < len(parquet) / 3


def test_the_columns_of_a_stored_chunk_are_fetched_together(s3):
    frame = blobs(1000, numbers=12, categories=0)
    store = dp.ingest(frame, "s3://bucket/store", index=False, storage_options=s3.options)
    traffic = Traffic(s3, held=lambda request: "/c/" in request["PATH_INFO"], together=12)
    assert dp.KPrototypes(3, random_state=0).fit(store).sizes_.sum() == 1000
    assert traffic.most_waiting == 12
