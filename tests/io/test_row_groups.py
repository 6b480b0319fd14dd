"""Parquet takes work in proportion to its row groups, and gives the same rows however they are cut."""

import pickle
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import daskproto as dp
from daskproto.io import parquet, thrift
from daskproto.io.opening import open_table
from daskproto.io.parquet_joining import join_files
from daskproto.schema.choices import Choices
from daskproto.table.runner import Runner
from tests.tables import assert_same_model, blobs

FRAME = blobs(5000, missing=0.05)


@pytest.fixture
def short_runs(monkeypatch):
    """Let a small file have many pieces."""
    monkeypatch.setattr(parquet, "MOST_RUN_ROWS", 100)


@pytest.fixture
def parsed(monkeypatch):
    """List the number of row groups in each footer that Arrow parses."""
    counts = []

    class CountedFile(pq.ParquetFile):
        def __init__(self, source, *, metadata=None, **options):
            super().__init__(source, metadata=metadata, **options)
            if metadata is None:
                counts.append(self.metadata.num_row_groups)

    monkeypatch.setattr(pq, "ParquetFile", CountedFile)
    return counts


@contextmanager
def cluster():
    """Its workers are threads of this process, so that their work can be counted."""
    local = LocalCluster(
        n_workers=2, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with local, Client(local):
        yield


def rows_of(table):
    names = list(table.schema.columns)
    return pa.table(dict(Runner(table).only_chunk(names).columns)).to_pydict()


@pytest.mark.parametrize("scheduler", [nullcontext, cluster])
def test_a_pass_parses_each_row_groups_entry_about_once(scheduler, short_runs, parsed):
    n_groups = 100
    FRAME.to_parquet("t.parquet", row_group_size=len(FRAME) // n_groups)
    model = dp.KPrototypes(3, chunk_rows=1000, random_state=0).fit(FRAME)
    with scheduler():
        labels = model.predict("t.parquet")
        parsed.clear()
        assert labels.compute().tolist() == model.labels_.tolist()
    assert n_groups <= sum(parsed) <= 1.2 * n_groups


def test_only_opening_parses_a_whole_footer(short_runs, parsed):
    FRAME[:1000].to_parquet("t.parquet", row_group_size=50)
    model = dp.KPrototypes(3, chunk_rows=300, random_state=0).fit("t.parquet")
    store = dp.ingest("t.parquet", "store", chunk_rows=300)
    assert [count for count in parsed if count > 2] == [20, 20]
    assert_same_model(model, dp.KPrototypes(3, chunk_rows=300, random_state=0).fit(FRAME[:1000]))
    assert_same_model(model, dp.KPrototypes(3, random_state=0).fit(store))


def test_workers_are_sent_no_footer():
    FRAME.to_parquet("t.parquet", row_group_size=20)
    reader = open_table("t.parquet", Choices(), {}).reader(["x0"])
    assert len(pickle.dumps(reader)) < pq.read_metadata("t.parquet").serialized_size / 20


def with_everything(path):
    """Write every optional part that Arrow can put in a footer."""
    pq.write_table(
        pa.table(FRAME),
        path,
        row_group_size=13,
        write_page_index=True,
        write_page_checksum=True,
        sorting_columns=[pq.SortingColumn(0, descending=True)],
        data_page_version="2.0",
    )


def with_empty_groups(path):
    table = pa.table(FRAME)
    with pq.ParquetWriter(path, table.schema) as writer:
        for start, stop in (0, 0), (0, 40), (40, 40), (40, 90), (90, 5000), (5000, 5000):
            writer.write_table(table[start:stop])


def by_duckdb(path):
    duckdb.from_arrow(pa.table(FRAME)).write_parquet(path, row_group_size=2048)


def by_polars(path):
    pl.from_pandas(FRAME).write_parquet(path, row_group_size=700)


@pytest.mark.parametrize("run_rows", [1, 2000])  # the longer run has more row groups than one byte counts
@pytest.mark.parametrize("write", [with_everything, with_empty_groups, by_duckdb, by_polars])
def test_each_writers_footer_can_be_cut(write, run_rows, monkeypatch):
    monkeypatch.setattr(parquet, "MOST_RUN_ROWS", run_rows)
    write("t.parquet")
    table = open_table("t.parquet", Choices(), {})
    assert len(table.source.pieces) > 1
    assert rows_of(table) == pq.read_table("t.parquet").to_pydict()


def test_a_list_is_found_after_values_of_every_type():
    fields = [
        b"\x11",  # 1: true
        b"\x13\xff",  # 2: a byte
        b"\x17" + bytes(8),  # 3: a double
        b"\x1b\x01\x85\x02ab\x80\x01",  # 4: a map from text to an integer
        b"\x1b\x00",  # 5: an empty map
        b"\x1a\x21\x01\x02",  # 6: a set of two booleans
        b"\x09\x50",  # 40, whose number is written out: a list
    ]
    before = b"".join(fields)
    header = thrift.list_header(200)
    places = thrift.locate_list(before + header + b"\x15\x02\x00" * 200 + b"\x00", field=40)
    assert header == b"\xfc\xc8\x01"
    assert places.header == len(before)
    assert places.bounds == [len(before) + len(header) + 3 * item for item in range(201)]


def test_row_groups_of_one_piece_have_their_orders_merged():
    def sizes(*levels):
        return pa.table({"size": pd.Categorical(levels * 5, levels, ordered=True)})

    with pq.ParquetWriter("t.parquet", sizes("M", "L").schema) as writer:
        writer.write_table(sizes("M", "L"))
        writer.write_table(sizes("S", "M"))
    stored = dp.ingest("t.parquet", "store").to_dask_dataframe().compute()
    assert stored["size"].cat.categories.tolist() == ["S", "M", "L"]


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("n_rows", [10, 1000, 2000])
def test_a_file_that_changes_within_a_job_is_not_called_damaged(n_rows, remote, short_runs, request):
    path = "t.parquet"
    options = {}
    if remote:
        path = "s3://bucket/t.parquet"
        options = {"storage_options": request.getfixturevalue("s3").options}
    FRAME[:1000].to_parquet(path, row_group_size=500, **options)
    table = open_table(path, Choices(), options)
    FRAME[-n_rows:].to_parquet(path, row_group_size=500, **options)
    with pytest.raises(OSError, match="t.parquet has changed"):
        rows_of(table)


def test_a_long_footer_and_nested_columns_on_s3(s3):
    table = pa.table({"x": np.arange(800.0), "pair": [{"a": row, "b": [row]} for row in range(800)]})
    pq.write_table(table, "t.parquet", row_group_size=2)
    assert pq.read_metadata("t.parquet").serialized_size > 2**16
    s3.fs.put_file("t.parquet", "bucket/t.parquet")
    assert rows_of(open_table("s3://bucket/t.parquet", Choices(), {"storage_options": s3.options})) == (
        table.to_pydict()
    )


@pytest.mark.parametrize("contents", [b"", b"PAR1", b"PAR1\xff\xff\xff\x7fPAR1", b"PAR1abcd\4\0\0\0PAR1"])
def test_a_file_without_a_footer_is_named(contents):
    Path("t.parquet").write_bytes(contents)
    with pytest.raises(OSError, match="t.parquet is damaged"):
        dp.ingest("t.parquet", "store")


@pytest.mark.parametrize("lengths", [[300], [300, 1, 70], [9] * 200])
def test_joined_files_are_one_table_to_every_reader(lengths):
    rng = np.random.default_rng(0)
    n_rows = sum(lengths)
    columns = {
        "row": np.arange(n_rows),
        "word": pa.array(rng.choice(["a", "bc"], n_rows), mask=rng.random(n_rows) < 0.2),
        "list": [[number] * (number % 3) for number in range(n_rows)],
    }
    table = pa.table(columns)
    files = []
    for start, length in zip(np.cumsum([0, *lengths]), lengths, strict=False):
        sink = pa.BufferOutputStream()
        pq.write_table(table.slice(start, length), sink, row_group_size=128, write_page_index=False)
        files.append(sink.getvalue().to_pybytes())
    with open("joined.parquet", "wb") as target:
        join_files(files, n_rows, target)
    assert pq.read_metadata("joined.parquet").num_rows == n_rows
    assert pq.read_table("joined.parquet").to_pydict() == table.to_pydict()
    assert pl.read_parquet("joined.parquet").to_dict(as_series=False) == table.to_pydict()
    last_rows = duckdb.sql(f"SELECT * FROM 'joined.parquet' WHERE row >= {n_rows - 5}").fetchall()
    assert last_rows == [tuple(row.values()) for row in table.to_pylist()[-5:]]
