"""What ten billion rows would ask of a file system and a scheduler, from the plan that would run."""

import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

import pyarrow as pa
from dask.utils import key_split
from distributed import get_task_stream

import daskproto as dp
from daskproto.ingestion.store import Store
from daskproto.solver.kernels.index import Index
from daskproto.store.writing import shard_chunks_for
from daskproto.table.graph import ReductionGraph, reduction_graph
from daskproto.table.schema import Schema
from daskproto.table.source import Source
from daskproto.table.table import Table
from daskproto.table.tree import Gathering

from .measuring import scratch, show, target, warm_up
from .scale import pinned_workers
from .workloads import flights

LONG_ROWS = 10**10
PASSES = ("daskproto-map", "daskproto-label")  # of a default fit, as the dashboard names their tasks
N_TIMED_CHUNKS = 16
# A pass over a store of these gives the scheduler as many tasks as a long table does, and workers little.
N_TINY_CHUNKS = 1024
TINY_CHUNK_ROWS = 64


def unread_table(names: Sequence[str], n_rows: int, chunk_rows: int = 0) -> Table:
    """Give a table that has a shape and no rows to read, which is enough to plan for."""
    schema = Schema.of(dict.fromkeys(names, pa.float64()))
    return Table(schema, Source(pieces=[None], lengths=[n_rows]), chunk_rows)


def plan_pass(table: Table) -> ReductionGraph:
    return reduction_graph(table, "map", list(table.schema.columns), Gathering(list), kept=None)


def planned(options: Namespace) -> None:
    """The files of a store of 10 billion rows and 100 columns, and the tasks of a pass over it."""
    table = unread_table([f"x{place}" for place in range(100)], LONG_ROWS)
    n_shards = -(-table.n_chunks // shard_chunks_for(table))
    n_arrays = len(table.schema.columns) + len(Index._fields)
    target("files", n_shards * n_arrays, at_most=500_000)
    target("tasks a pass", len(plan_pass(table).root.dask), at_most=20_000)


def seconds_a_chunk(model: dp.KPrototypes, store: Store) -> dict[str, float]:
    """Fit on the active cluster, and give the time that workers spend on a chunk in each pass."""
    with get_task_stream() as stream:
        model.fit(store)
    seconds: dict[str, float] = defaultdict(float)
    for task in stream.data:
        for period in task["startstops"]:
            if period["action"] == "compute":
                seconds[key_split(task["key"])] += period["stop"] - period["start"]
    if not seconds.keys() >= set(PASSES):
        raise SystemExit(f"The fit ran {sorted(seconds)}, and not the passes {PASSES}.")
    return {name: seconds[name] / store.n_chunks for name in PASSES}


def scheduling_seconds(model: dp.KPrototypes, store: Store) -> float:
    """Give the CPU time of a pass in this process, which holds a local cluster's scheduler and its client."""
    start = time.process_time()
    model.score(store)
    return time.process_time() - start


def scheduler(options: Namespace) -> None:
    """The workers that one scheduler keeps busy in a fit of 10 billion flights at k = 20."""
    warm_up()
    n_tiny_chunks = max(int(N_TINY_CHUNKS * options.size), 2)
    tiny_rows = flights(options.data, n_tiny_chunks * TINY_CHUNK_ROWS)
    names = list(tiny_rows)
    long = unread_table(names, LONG_ROWS)
    chunk_rows = int(long.chunk_rows * options.size)
    model = dp.KPrototypes(20, random_state=0)
    with scratch(gigabytes=1) as folder:
        rows = flights(options.data, N_TIMED_CHUNKS * chunk_rows)
        store = dp.ingest(rows, folder / "store", chunk_rows=chunk_rows)
        tiny = dp.ingest(tiny_rows, folder / "tiny", chunk_rows=TINY_CHUNK_ROWS, index=False)
        with pinned_workers(2):
            model.fit(store)  # so that the workers have loaded their kernels
            chunk_seconds = seconds_a_chunk(model, store)
            pass_seconds = min(scheduling_seconds(model, tiny) for _ in range(3))

    # Only the tasks that read rows are counted, so each also pays for its share of those that merge.
    n_tiny_tasks = len(plan_pass(unread_table(names, len(tiny_rows), TINY_CHUNK_ROWS)).leaves)
    task_cost = pass_seconds / n_tiny_tasks
    n_tasks = len(plan_pass(long).leaves)
    task_chunks = long.n_chunks / n_tasks
    show([{"chunks": long.n_chunks, "tasks a pass": n_tasks, "scheduler's ms a task": 1e3 * task_cost}])

    def busy_workers(seconds: float) -> float:
        return min(seconds * task_chunks / task_cost, n_tasks)

    show(
        [
            {
                "pass": name,
                "ms a chunk": 1e3 * seconds,
                "s a task": seconds * task_chunks,
                "workers": busy_workers(seconds),
            }
            for name, seconds in chunk_seconds.items()
        ]
    )
    target("workers kept busy, over both passes", busy_workers(mean(chunk_seconds.values())), at_least=500)


BENCHMARKS = [planned, scheduler]
