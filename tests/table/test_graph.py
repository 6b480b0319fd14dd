import sys

import numpy as np
import pytest
from dask.sizeof import sizeof

import daskproto as dp
from daskproto.table import graph
from daskproto.table.tree import Node
from tests.tables import assert_same_model, blobs


@pytest.mark.parametrize("source", ["frame", "store", "table.parquet"])
def test_tasks_of_several_chunks_give_the_same_bits(source, monkeypatch):
    frame = blobs(3700, missing=0.1)
    frame.to_parquet("table.parquet", row_group_size=650)
    dp.ingest(frame, "store", chunk_rows=100)
    table = frame if source == "frame" else source
    expected = dp.KPrototypes(4, chunk_rows=100, random_state=0).fit(table)
    monkeypatch.setattr(graph, "FEWEST_TASKS", 9)
    assert graph.default_span_chunks(37) == 4
    assert_same_model(dp.KPrototypes(4, chunk_rows=100, random_state=0).fit(table), expected)


def test_dask_sees_the_size_of_a_result():
    box = graph.Box([Node(0, 0, {"totals": (np.zeros(10**6), np.zeros((1000, 1000))[:, ::2])})])
    assert sizeof(box) == sys.getsizeof(box) == pytest.approx(12e6, rel=0.001)
