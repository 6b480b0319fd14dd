"""Tables larger than memory, and clusters."""

import os
import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import daskproto as dp

from .measuring import Row, best, drop_from_cache, in_new_process, scratch, show, target, warm_up
from .workloads import flights, many_levels

FILE_ROWS = 10**7
REHEARSAL_ROWS = 200_000  # enough for several chunks, so that the same code runs as on a long table
# The calls from Parquet to labels, on the files in the folder `run`.
STEPS = {
    "ingest": "dp.ingest('{run}/lake', '{run}/store', overwrite=True)",
    "fit": "dp.KPrototypes(20, random_state=0).fit('{run}/store').save('{run}/model.json')",
    "labels": "dp.load_model('{run}/model.json').write_labels('{run}/store', '{run}/labels.parquet')",
}


def write_flights(options: Namespace, path: Path, n_rows: int) -> Path:
    flights(options.data, n_rows).to_parquet(path, index=False)
    return path


def fill_lake(lake: Path, part: Path, n_files: int) -> Path:
    """Fill a folder with copies of one file. Links would come from the page cache, after the first."""
    lake.mkdir(parents=True)
    for number in range(n_files):
        shutil.copyfile(part, lake / f"part-{number}.parquet")
    return lake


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


def workers(options: Namespace) -> None:
    """A fit of 50M stored flights at k = 20: on threads, and on one and two workers pinned to cores."""
    warm_up()
    with scratch(gigabytes=3 * options.size) as folder:
        part = write_flights(options, folder / "part.parquet", int(FILE_ROWS * options.size))
        store = dp.ingest(fill_lake(folder / "lake", part, n_files=5), folder / "store")
        fit = partial(dp.KPrototypes(20, random_state=0).fit, store)
        times = {"threads": best(fit, repeats=2)}
        for count in (1, 2):
            with pinned_workers(count):
                times[f"{count} workers"] = best(fit, repeats=2)
    show([times])
    target("two workers over one", times["1 workers"] / times["2 workers"], at_least=1.7)
    target("a local cluster over threads", times["2 workers"] / times["threads"], at_most=1.3)


def small_workers(options: Namespace) -> None:
    """2M stored rows with 20,000 levels at k = 200, on four workers of 700 MB."""
    cluster = LocalCluster(
        n_workers=4, threads_per_worker=1, memory_limit="700MB", host="127.0.0.1", dashboard_address=None
    )

    def peak_mb() -> float:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    with scratch(gigabytes=options.size) as folder, cluster, Client(cluster) as client:
        store = dp.ingest(many_levels(int(2e6 * options.size), 20_000), folder / "store")
        first_workers = set(client.nthreads())
        dp.KPrototypes(200, random_state=0).fit(store)
        target("workers that died", len(first_workers - set(client.nthreads())), at_most=0)
        # Dask pauses a worker at four fifths of its limit.
        target("the highest peak, in MB", max(client.run(peak_mb).values()), at_most=560)


def run_steps(folder: Path, rehearsal: Path) -> list[Row]:
    """Run each step in a new process, with none of its files in the page cache.

    The process first runs the step on a small table. Else loading the code would count against fewer rows
    in a short run than in a long one, and flatter the long one.
    """
    rows = []
    for step, code in STEPS.items():
        drop_from_cache(folder)
        usage = in_new_process(code.format(run=folder), before=code.format(run=rehearsal))
        rows.append({"step": step, "seconds": usage.seconds, "peak GB": usage.peak_gb})
    return rows


def billion(options: Namespace) -> None:
    """100M flights and a billion, as copies of a file of 10M, from Parquet to a store, a fit and labels."""
    nanoseconds = []
    with scratch(gigabytes=50 * options.size) as folder:
        few = write_flights(options, folder / "few.parquet", REHEARSAL_ROWS)
        fill_lake(folder / "rehearsal/lake", few, n_files=1)
        part = write_flights(options, folder / "part.parquet", int(FILE_ROWS * options.size))
        run = folder / "run"
        for n_files in (10, 100):
            fill_lake(run / "lake", part, n_files)
            steps = run_steps(run, folder / "rehearsal")
            n_rows = pq.read_metadata(run / "labels.parquet").num_rows
            results = show([{"rows": n_rows} | step for step in steps])
            nanoseconds.append(1e9 * results["seconds"].sum() / n_rows)
            shutil.rmtree(run)
    shorter, longer = nanoseconds
    target("peak GB of the longer run", results["peak GB"].max(), at_most=1)
    target(f"its {longer:.0f} ns a row, over the shorter run's", longer / shorter, at_most=1.25)


BENCHMARKS = [workers, small_workers, billion]
