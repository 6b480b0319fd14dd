import math
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import fsspec
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import ROOT, run
from workflows.benchmarks import metering, store_timings, stores, workloads
from workflows.benchmarks.metering import Link, address_behind

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read Linux's counters")


@pytest.fixture
def megabyte(tmp_path):
    path = tmp_path / "megabyte"
    path.write_bytes(bytes(range(250)) * 4000)
    return path


def read_whole(address):
    with fsspec.open(address) as file:
        return file.read()


def test_threads_share_a_link(monkeypatch):
    waits = []
    stopped_clock = SimpleNamespace(perf_counter=lambda: 50.0, sleep=waits.append)
    monkeypatch.setattr(metering, "time", stopped_clock)
    link = Link(bytes_a_second=100)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(link.carry, [Path("file")] * 4, [200] * 4))
    assert sorted(waits) == [2, 4, 6, 8]


def test_every_way_of_reading_crosses_the_link(megabyte):
    link = Link(math.inf)
    address = address_behind(link, megabyte)
    fs, path = fsspec.url_to_fs(address)
    content = megabyte.read_bytes()
    assert read_whole(address) == content
    assert fs.cat_file(path, start=-7) == content[-7:]
    assert fs.cat_ranges([path], [10], [30]) == [content[10:30]]
    assert link.bytes_by_file == {megabyte: 1_000_027}


def test_reading_around_the_link_stops_the_benchmark(megabyte):
    def read_both_ways(address):
        read_whole(address)
        megabyte.read_bytes()

    store_timings.held_back_seconds(read_whole, megabyte)
    with pytest.raises(SystemExit, match="only 1,000,000 crossed"):
        store_timings.held_back_seconds(read_both_ways, megabyte)


def test_reads_of_a_store_are_counted_on_the_columns_that_are_used(tmp_path):
    path = tmp_path / "store"
    dp.ingest(workloads.noise(40_000), path, chunk_rows=10_000)

    def read_a_column_thrice(address):
        for _ in range(3):
            dp.open_store(address).to_dask_arrays()["x0"].compute()

    assert store_timings.reads_of_columns(read_a_column_thrice, path) == 3
    # A fit also reads the sample, once, and the metadata many times.
    assert store_timings.reads_of_columns(dp.KPrototypes(3, refine=0).fit, path) == 2


@pytest.mark.slow
def test_a_release_is_measured_from_its_own_checkout(tmp_path, capfd):
    table = tmp_path / "table.parquet"
    workloads.noise(5000).to_parquet(table)
    figures = stores.figures_of(ROOT, table)
    assert figures.keys() >= set(stores.TIMED)
    assert figures["stored"] > 5000 * 5 * 8  # five columns of random float64

    with pytest.raises(subprocess.CalledProcessError):
        stores.figures_of(tmp_path, table)
    assert "daskproto" in capfd.readouterr().err


@pytest.mark.slow
def test_benchmarks_run(tmp_path):
    # The sample flights stand in for each public table.
    flights = pd.read_parquet(ROOT / "data/flights.parquet").assign(flight=1, tailnum="N1", time_hour=0)
    flights.to_parquet(tmp_path / "flights")
    for name in workloads.REAL_TABLES.values():
        shutil.copyfile(tmp_path / "flights", tmp_path / name)
    names = ["planned", "scheduler", "csv", "billion", "extras"]
    options = ["--data", tmp_path, "--size", 0.002]
    output = run(sys.executable, "-m", "workflows.benchmarks", *names, *options, cwd=ROOT).stdout
    assert output.count("(at most") == 10
    assert output.count("(at least") == 1
    assert "2000000 labels" in output  # as many as the longer run of `billion` was given rows
