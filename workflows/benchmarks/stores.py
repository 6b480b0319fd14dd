"""Stores of real tables: their size and their speed, beside their Parquet and beside another release."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from scipy.stats import gmean

from daskproto.solver.kernels.index import Index
from daskproto.store.writing import shard_chunks_for
from daskproto.table.graph import reduction_graph
from daskproto.table.schema import Schema
from daskproto.table.source import Source
from daskproto.table.table import Table
from daskproto.table.tree import Gathering

from .measuring import Row, scratch, show, target
from .workloads import data_folder, noise

TABLES = {
    "flights": "nycflights13.parquet",
    "KDD": "kddcup99_10pct.parquet",
    "adult": "adult.parquet",
    "covertype": "covertype_sample.parquet",
    "postcodes": "uk_postcodes.parquet",
}
RANDOM = "5 + 5 noise"  # in which no number narrows
TIMINGS = Path(__file__).with_name("store_timings.py")


def long_tables(folder: Path, n_rows: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Give each public table with its rows drawn again to one length."""
    for name, file in TABLES.items():
        # An identifier that is drawn again would be taken for a category of too many levels.
        frame = pd.read_parquet(folder / file).drop(columns="postcode", errors="ignore")
        yield name, frame.sample(n_rows, replace=True, random_state=0)
    yield RANDOM, noise(n_rows)


def timings(checkout: Path, table: Path, store: Path) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output([sys.executable, TIMINGS, table, store], env=environment))


def compare(table: Path, release: Path) -> Row:
    theirs = timings(release, table, table.with_name("theirs"))
    ours = timings(Path.cwd(), table, table.with_name("ours"))
    parquet = table.stat().st_size
    return {
        "size": ours["stored"] / parquet,
        "its size": theirs["stored"] / parquet,
        "read": ours["read"] / parquet,
        "its read": theirs["read"] / parquet,
        "fit s": ours["fit"],
        "fit lead": theirs["fit"] / ours["fit"],
        "cold lead": theirs["cold fit"] / ours["cold fit"],
        "ingest s": ours["ingest"],
        "ingest lead": theirs["ingest"] / ours["ingest"],
        "index": ours["ingest"] / ours["ingest, no index"],
    }


def real_stores(options: Namespace) -> None:
    """Ingest and fit real tables of 4M rows, beside the checkout in --release."""
    if options.release is None:
        raise SystemExit("This benchmark needs --release FOLDER, which `git archive` can fill.")
    rows = []
    with scratch(gigabytes=3 * options.size) as folder:
        for name, frame in long_tables(data_folder(options.data), int(4e6 * options.size)):
            frame.to_parquet(folder / "table.parquet", index=False)
            rows.append({"table": name} | compare(folder / "table.parquet", options.release))
    results = show(rows).set_index("table")

    real = results.drop(index=RANDOM).apply(gmean)
    target("the store with its index, over the Parquet", real["size"], at_most=1.25)
    target("bytes that a fit reads, over the Parquet's", real["read"], at_most=2.5)
    target("lead of a fit from a cached store", real["fit lead"], at_least=2)
    target("lead of an ingest from Parquet", real["ingest lead"], at_least=2.5)
    target("ingest with the index, over without", real["index"], at_most=1.15)
    target("lead of a fit on random floats", results["fit lead"][RANDOM], at_least=1)
    target("lead of an ingest of random floats", results["ingest lead"][RANDOM], at_least=1)


def planned(options: Namespace) -> None:
    """The files of a store of 10 billion rows and 100 columns, and the tasks of a pass over it."""
    schema = Schema.of({f"x{place}": pa.float64() for place in range(100)})
    table = Table(schema, Source(pieces=[None], lengths=[10**10]))  # its rows are never read
    n_shards = -(-table.n_chunks // shard_chunks_for(table))
    n_arrays = len(schema.columns) + len(Index._fields)
    target("files", n_shards * n_arrays, at_most=500_000)
    graph = reduction_graph(table, "map", list(schema.columns), Gathering(list), kept=None)
    target("tasks a pass", len(graph.root.dask), at_most=20_000)


BENCHMARKS = [real_stores, planned]
