"""Tables larger than memory, and clusters."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shutil import rmtree

import dask.dataframe
from distributed import Client, LocalCluster

import daskproto as dp

from .measuring import best, in_new_process, scratch, show, target, timed, warm_up
from .workloads import PIECE_ROWS, noise, write_parquet


def noise_store(path: Path, n_rows: int) -> str:
    """Write a store of noise in bounded memory, and give its path."""
    sizes = [min(PIECE_ROWS, n_rows - start) for start in range(0, n_rows, PIECE_ROWS)]
    seeds = range(len(sizes))
    frame = dask.dataframe.from_map(noise, sizes, seeds, meta=noise(0))
    return dp.ingest(frame, path).path


@contextmanager
def pinned_workers(count: int) -> Iterator[Client]:
    """Run on a local cluster whose workers have one core each, so that none borrows an idle one."""

    def pin(core: int) -> None:
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), {core})

    cluster = LocalCluster(
        n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client:
        cores = sorted(os.sched_getaffinity(0))
        addresses = list(client.nthreads())
        for core, address in zip(cores, addresses, strict=False):
            client.run(pin, core, workers=[address])
        yield client


def memory(options: Namespace) -> None:
    """100M rows, 5 + 5 columns, from Parquet to labels and report on disk."""
    warm_up()
    with scratch(gigabytes=10 * options.size) as folder:
        path = write_parquet(folder / "table.parquet", noise, int(1e8 * options.size))
        arguments = ["cluster", str(path), "-k", "10", "-o", str(folder / "out")]
        usage = in_new_process(f"assert main({arguments}) == 0", before="from daskproto.cli import main")
    target(f"peak GB, in {usage.seconds:.0f} s", usage.peak_gb, at_most=1.5)


def workers(options: Namespace) -> None:
    """A fit of 100M stored rows at k = 10: on threads, and on one and two workers pinned to cores."""
    warm_up()
    with scratch(gigabytes=6 * options.size) as folder:
        store = noise_store(folder / "store", int(1e8 * options.size))
        # Its chunks are so small that a pass over them measures only what Dask spends on a task.
        tiny = dp.ingest(noise(64_000), folder / "tiny", chunk_rows=64, index=False)
        fit = partial(dp.KPrototypes(10, random_state=0).fit, store)
        times = {"threads": best(fit, repeats=2)}
        for count in (1, 2):
            with pinned_workers(count):
                times[f"{count} workers"] = best(fit, repeats=2)
                model = dp.KPrototypes(2, refine=0).fit(noise(1000))
                pass_seconds = timed(partial(model.score, tiny)).seconds
                times["ms a task"] = 1e3 * pass_seconds / tiny.n_chunks
    show([times])
    target("two workers over one", times["1 workers"] / times["2 workers"], at_least=1.7)
    target("a local cluster over threads", times["2 workers"] / times["threads"], at_most=1.3)


def largest(options: Namespace) -> None:
    """The one-pass paper's largest run: 400M stored rows, 5 + 5 columns, k = 100; and a tenth of it."""
    warm_up()
    rows = []
    with scratch(gigabytes=22 * options.size) as folder:
        for n_rows in (int(4e7 * options.size), int(4e8 * options.size)):
            store = noise_store(folder / "store", n_rows)
            usage = in_new_process(f"dp.KPrototypes(100, random_state=0).fit({store!r})")
            chunks = dp.open_store(store).n_chunks
            rows.append(
                {"rows": n_rows, "chunks": chunks, "seconds": usage.seconds, "peak GB": usage.peak_gb}
            )
            rmtree(store)
    show(rows)
    tenth, whole = rows
    target("seconds", whole["seconds"], at_most=75)
    target("peak GB", whole["peak GB"], at_most=1.5)
    target("peak over that of a tenth of the rows", whole["peak GB"] / tenth["peak GB"], at_most=1.1)


BENCHMARKS = [memory, workers, largest]
