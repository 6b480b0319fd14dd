import pickle

import dask.dataframe
import numpy as np
import pyarrow as pa
import pytest
from dask.diagnostics import Profiler, ProgressBar
from dask.utils import key_split

import daskproto as dp
from daskproto.io.opening import open_table
from daskproto.schema.choices import Choices
from daskproto.table.chunk import Chunk
from daskproto.table.column import Column
from daskproto.table.runner import Runner
from daskproto.table.sample import sample_rows
from daskproto.table.table import Table
from tests.tables import blobs

FRAME = blobs(20_000)


def opened(source, chunk_rows):
    table = open_table(source, Choices(), {})
    return Runner(Table(table.schema, table.source, chunk_rows))


@pytest.mark.parametrize("stored", [False, True])
def test_dasks_diagnostics_see_a_task_for_each_chunk(stored, capsys):
    source = dp.ingest(FRAME, "store", chunk_rows=2000) if stored else FRAME
    with Profiler() as profiler, ProgressBar():
        dp.KPrototypes(4, chunk_rows=2000, refine=1, tol=0, random_state=0).fit(source)
    stages = [key_split(task.key) for task in profiler.results]
    assert [stages.count(f"daskproto-{stage}") for stage in ("map", "merge", "refine", "label")] == [
        10,
        3,
        10,
        10,
    ]
    assert "100% Completed" in capsys.readouterr().out


@pytest.mark.parametrize("n_chunks", [2, 8, 9, 64, 65, 200])
@pytest.mark.parametrize("group_rows", [100, 1700, 20_000])
def test_the_tree_is_fixed_however_the_source_is_cut(n_chunks, group_rows, monkeypatch):
    monkeypatch.setattr("daskproto.io.parquet.MOST_RUN_ROWS", 1)  # or small row groups would be one piece
    FRAME[: 100 * n_chunks].to_parquet("t.parquet", row_group_size=group_rows)
    level = [[number] for number in range(n_chunks)]
    while len(level) > 1:
        level = [level[first : first + 8] for first in range(0, len(level), 8)]
    assert opened("t.parquet", 100).run("scan", ["x0"], lambda chunk: [chunk.number], list) == level[0]


def test_each_chunk_is_coded_by_its_own_dictionary():
    column = Column("city", pa.string(), levels=("Oslo", "Paris"))
    for values, folding, expected in [
        (["Paris", "OSLO"], True, [1, 0]),
        (["Paris", "OSLO"], True, [1, 0]),
        (["Paris", "OSLO"], False, [1, column.unseen_code]),
        (["OSLO", "Paris"], True, [0, 1]),
    ]:
        indices, lookup = Chunk({"city": pa.array(values).dictionary_encode()}, 2).codes(column, folding)
        assert lookup[indices].tolist() == expected
    assert b"OSLO" not in pickle.dumps(column)


@pytest.mark.parametrize("n_rows", [1, 8192, 8193, 100_000, 10**10])
def test_the_sample_is_spread_and_survives_appending(n_rows):
    rows = sample_rows(n_rows)
    assert (
        min(n_rows, 4096) <= len(rows) <= 8192
        and np.diff(rows, prepend=0, append=n_rows).max() <= n_rows / 2048 + 1
    )
    for longer in map(sample_rows, (n_rows + 1, 3 * n_rows)):
        assert np.isin(longer[longer < n_rows], rows).all()
    assert n_rows < 100 or all(
        np.ptp(np.bincount(rows % period)) < 0.4 * len(rows) / period for period in (2, 7, 16)
    )


def test_the_sample_does_not_depend_on_chunks_and_a_store_keeps_it():
    expected = FRAME.iloc[sample_rows(20_000)]
    for runner in (
        opened(FRAME, 700),
        opened(FRAME, 20_000),
        stored := opened(dp.ingest(FRAME, "store"), 999),
    ):
        columns = runner.sample(["x0", "c0"]).columns
        assert (columns["x0"].to_pylist(), columns["c0"].to_pylist()) == (
            list(expected["x0"]),
            list(expected["c0"]),
        )
    assert stored.n_passes == 0


def test_a_dask_frame_of_delayed_values_in_several_chunks():
    parts = [dask.delayed(FRAME[first : first + 300][["x0", "x1"]]) for first in (0, 300)]
    frame = dask.dataframe.from_delayed(parts, verify_meta=False)
    assert dp.KPrototypes(2, chunk_rows=50).fit(frame).sizes_.sum() == 600
