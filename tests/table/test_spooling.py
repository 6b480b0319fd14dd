"""A slow source is read once, and its narrow copy gives every value back."""

import gc
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import daskproto as dp
from daskproto.files.scratch import is_in_memory
from daskproto.io.row_groups import RowGroups
from daskproto.table import spooling
from daskproto.table.narrow_array import NarrowArray, widened
from daskproto.table.spool_file import read_batch, write_batch
from tests.tables import assert_same_model, blobs

N_ROWS = 5000
RNG = np.random.default_rng(0)
GAPS = RNG.random(N_ROWS) < 0.1
WHOLE = RNG.integers(-40, 200, N_ROWS)
WORDS = np.array([f"w{number}" for number in range(300)])
# Each column, and whether it should be kept as narrow integers.
COLUMNS = {
    "whole": (pa.array(WHOLE), True),
    "whole, with nulls": (pa.array(WHOLE, mask=GAPS), True),
    "a full byte": (pa.array(np.arange(N_ROWS) % 256), True),
    "past a float's digits": (pa.array(2**60 + WHOLE, mask=GAPS), False),
    "unsigned": (pa.array(WHOLE.astype(np.uint64)), False),
    "cents": (pa.array(np.where(GAPS, np.nan, WHOLE / 100)), True),
    "cents, with nulls": (pa.array(WHOLE / 100, mask=GAPS), True),
    "NaN and nulls": (pa.array(np.where(WHOLE < 0, np.nan, WHOLE / 100), mask=GAPS), False),
    "one more decimal": (pa.array(np.where(np.arange(N_ROWS) == 7, 0.125, WHOLE)), True),
    "float32": (pa.array((WHOLE / 10).astype(np.float32), mask=GAPS), True),
    "float16": (pa.array(WHOLE.astype(np.float16)), True),
    "signed zero": (pa.array(np.where(GAPS, -0.0, WHOLE)), False),
    "infinite": (pa.array(np.where(GAPS, np.inf, WHOLE)), False),
    "measured": (pa.array(RNG.normal(size=N_ROWS)), False),
    "empty": (pa.nulls(N_ROWS, pa.float64()), False),
    "words": (pa.array(WORDS[WHOLE], mask=GAPS), False),
    "128 levels": (pa.array(WORDS[np.arange(N_ROWS) % 128], mask=GAPS).dictionary_encode(), False),
    "lists": (pa.array([[1]] * N_ROWS), False),
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Give spools a folder of the test's own, wherever that lies."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(spooling, "is_in_memory", lambda folder: False)
    return folder


@pytest.fixture
def decodes(monkeypatch):
    """List the columns and the rows of each real decoding of a row group."""
    found = []
    decode = RowGroups.decode

    def listed(self, file, names, start, stop):
        found.append((list(names), stop - start))
        return decode(self, file, names, start, stop)

    monkeypatch.setattr(RowGroups, "decode", listed)
    return found


def rows_decoded(decodes):
    counts = Counter()
    for names, n_rows in decodes:
        counts.update(dict.fromkeys(names, n_rows))
    return set(counts.values())


def rounded_blobs(n_rows=N_ROWS):
    frame = blobs(n_rows, missing=0.05).round({"x0": 0, "x1": 2})
    return frame.assign(x0=frame["x0"] + 0.0, x1=frame["x1"] + 0.0).astype(
        {"c0": "category", "c1": "category"}
    )


def fit(table, **options):
    return dp.KPrototypes(4, chunk_rows=1000, random_state=0).fit(table, **options)


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("start", [0, 3])
def test_a_batch_gives_its_values_back(name, start):
    values, is_narrow = COLUMNS[name]
    write_batch(Path("batch"), {name: values[start:]})
    found = read_batch(Path("batch"), [name])[name]
    assert isinstance(found, NarrowArray) == is_narrow
    assert repr(widened(found).to_pylist()) == repr(values[start:].to_pylist())  # which tells NaN and -0.0
    assert found.type == values.type or "levels" in name or name == "words"


@pytest.mark.parametrize("row_group_size", [700, N_ROWS])
def test_parquet_is_decoded_once_on_its_way_to_results(decodes, scratch, row_group_size):
    frame = rounded_blobs()
    frame.to_parquet("table.parquet", row_group_size=row_group_size)
    model = dp.KPrototypes(4, chunk_rows=1000, random_state=0).fit_write("table.parquet", "out")
    gc.collect()
    assert not list(scratch.iterdir())
    assert max(rows_decoded(decodes)) < 2 * N_ROWS  # the first rows of text are also read to type it
    assert min(rows_decoded(decodes)) == N_ROWS
    assert_same_model(model, fit(frame))
    assert pd.read_parquet("out/labels.parquet")["cluster"].tolist() == model.labels_.compute().tolist()


def test_one_row_group_is_shared_out_by_columns(decodes):
    blobs(N_ROWS, numbers=6, categories=0).to_parquet("table.parquet")
    with dask.config.set(num_workers=2):
        fit("table.parquet")
    assert len(decodes) == 4
    assert rows_decoded(decodes) == {N_ROWS}


@pytest.mark.parametrize("free", [[1000], [10**9, 10**9, 10**8]])
def test_without_room_the_passes_read_the_source(decodes, scratch, monkeypatch, free):
    frame = blobs(N_ROWS, categories=0)
    frame.to_parquet("table.parquet")
    usage = shutil.disk_usage(".")
    answers = iter(free)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=next(answers, free[-1])))
    assert_same_model(fit("table.parquet"), fit(frame))
    assert min(rows_decoded(decodes)) >= 3 * N_ROWS
    assert not list(scratch.iterdir())


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="no file system in memory")
def test_a_folder_in_memory_is_known():
    assert is_in_memory(Path("/dev/shm"))
    assert not is_in_memory(Path(__file__).parent)


def test_a_dask_frame_is_computed_once_so_that_its_passes_agree():
    computed = []

    def shuffled(rows):
        computed.append(len(rows))
        return rows.sample(frac=1)

    frame = rounded_blobs().assign(id=np.arange(N_ROWS), weight=RNG.integers(1, 4, N_ROWS))
    lazy = dd.from_pandas(frame, 3).map_partitions(shuffled, meta=frame[:0])
    model = dp.KPrototypes(4, key="id", chunk_rows=1000, random_state=0)
    model.fit_write(lazy, "out", sample_weight="weight")
    assert sum(computed) == N_ROWS
    written = pd.read_parquet("out/labels.parquet").sort_values("id")
    assert written["cluster"].tolist() == model.predict(frame).tolist()
    assert model.labels_.compute().sort_index().tolist() == model.predict(frame).tolist()
    with pytest.raises(ValueError, match="no fixed order"):
        fit(lazy, sample_weight=np.ones(N_ROWS))


def test_a_model_reads_only_its_own_columns_of_a_dask_frame():
    frame = rounded_blobs()
    model = fit(frame)
    pq.write_table(pa.table(frame.assign(other=RNG.normal(size=N_ROWS))), "table.parquet", compression="gzip")
    other = pq.read_metadata("table.parquet").row_group(0).column(5)
    with open("table.parquet", "r+b") as file:  # so that reading the column fails
        file.seek(other.dictionary_page_offset)
        file.write(bytes(other.total_compressed_size))
    lazy = dd.read_parquet("table.parquet")
    with pytest.raises(OSError):
        lazy.compute()
    assert model.predict(lazy).compute().tolist() == model.labels_.tolist()
    assert model.score(lazy) == model.score(frame)


def test_only_a_cluster_on_this_machine_gets_a_spool(decodes):
    frame = blobs(N_ROWS, categories=0)
    frame.to_parquet("table.parquet")
    cluster = LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    )
    with cluster:
        with Client(cluster):
            assert_same_model(fit("table.parquet"), fit(frame))
        assert rows_decoded(decodes) == {N_ROWS}
        with Client(cluster.scheduler_address):
            assert_same_model(fit("table.parquet"), fit(frame))
        assert rows_decoded(decodes) == {4 * N_ROWS}


def test_remote_parquet_is_downloaded_once(s3):
    frame = blobs(50_000, categories=0)
    frame.to_parquet("table.parquet", row_group_size=20_000)
    s3.fs.put("table.parquet", "bucket/table.parquet")
    s3.sent.clear()
    model = dp.KPrototypes(4, chunk_rows=10_000, random_state=0)
    model.fit_write("s3://bucket/table.parquet", "out", storage_options=s3.options)
    assert sum(s3.sent) < 1.2 * Path("table.parquet").stat().st_size


def test_small_row_groups_share_a_file_and_keep_their_order_of_levels(monkeypatch):
    frame = rounded_blobs().assign(size=pd.Categorical.from_codes(WHOLE % 3, ["S", "M", "L"], ordered=True))
    frame.to_parquet("table.parquet", row_group_size=100)
    lengths = []

    def noted(path, columns):
        lengths.append(len(next(iter(columns.values()))))
        write_batch(path, columns)

    monkeypatch.setattr(spooling, "write_batch", noted)
    assert_same_model(fit("table.parquet"), fit(frame))
    assert set(lengths) == {N_ROWS}
