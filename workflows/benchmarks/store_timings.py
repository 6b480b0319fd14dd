"""Measure one release on one Parquet file, and print the figures as JSON. It takes TABLE FOLDER CHECKOUT.

It uses public names alone, so that it runs with any release on its path.
"""

import json
import math
import shutil
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import daskproto as dp
from daskproto.cli import main as run_command

from .measuring import best, bytes_read, drop_from_cache, files_under, quieten, timed
from .metering import Link, address_behind

N_CLUSTERS = 20
SLOW_BYTES_A_SECOND = 200e6
# What a process may read besides the store during a fit, such as the kernel's figures of its memory.
MOST_STRAY_BYTES = 100_000
NOT_COLUMNS = {"index", "_sample", "zarr.json"}  # what a store holds besides its rows


def fit(table: Path | str) -> dp.KPrototypes:
    return dp.KPrototypes(N_CLUSTERS, random_state=0).fit(table)


def held_back_seconds(work: Callable[[str], object], path: Path) -> float:
    """Time `work` on an address that leads to `path` over a slow link. Stop if it read by another way."""
    link = Link(SLOW_BYTES_A_SECOND)
    run = timed(partial(bytes_read, partial(work, address_behind(link, path))))
    n_carried = link.bytes_by_file.total()
    if run.result - n_carried > MOST_STRAY_BYTES:
        raise SystemExit(f"The process read {run.result:,} bytes, but only {n_carried:,} crossed the link.")
    if n_carried / run.seconds > SLOW_BYTES_A_SECOND:
        raise SystemExit(f"The link let {n_carried:,} bytes through in {run.seconds:.3f} s.")
    return run.seconds


def reads_of_columns(work: Callable[[str], object], store: Path) -> float:
    """Give the bytes that `work` takes from a store's columns, over the size of the files that it touches."""
    link = Link(math.inf)
    work(address_behind(link, store))
    root = store.resolve()
    files = [file for file in link.bytes_by_file if NOT_COLUMNS.isdisjoint(file.relative_to(root).parts)]
    n_taken = sum(link.bytes_by_file[file] for file in files)
    return n_taken / sum(file.stat().st_size for file in files)


def cluster_command(results: Path, address: str) -> None:
    printed = StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        status = run_command(["cluster", address, "-k", str(N_CLUSTERS), "-o", str(results)])
    if status:
        raise SystemExit(printed.getvalue())


def measure(table: Path, folder: Path) -> dict[str, float]:
    """Give sizes in bytes and times in seconds. Each kind of call is repeated, so none pays for compiling."""
    store = folder / "store"
    results = folder / "results"
    ingest = partial(dp.ingest, table, store)
    fit_store = partial(fit, store)
    fit_write = partial(dp.KPrototypes(N_CLUSTERS, random_state=0).fit_write, table, results)

    def clear() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    def clear_and_drop() -> None:
        clear()
        drop_from_cache(table)

    figures = {
        "results": best(fit_write, before=clear),
        "cold results": best(fit_write, repeats=1, before=clear_and_drop),
        "ingest, no index": best(partial(ingest, index=False), before=clear),
        "ingest": best(ingest, before=clear),
        "cold ingest": best(ingest, repeats=1, before=clear_and_drop),
        "stored": sum(path.stat().st_size for path in files_under(store)),
        "cold fit": best(fit_store, repeats=2, before=partial(drop_from_cache, store)),
        "fit": best(fit_store),
        "read": bytes_read(fit_store),
        "reads to labels": reads_of_columns(partial(cluster_command, results), store),
    }
    # This comes last, when all that reads an address has been imported. Importing would count as stray bytes.
    figures["slow fit"] = min(held_back_seconds(fit, store) for _ in range(2))
    clear()
    return figures


def main(table: Path, folder: Path, checkout: Path) -> None:
    if not Path(dp.__file__).is_relative_to(checkout):  # Python has fallen back on the installed one
        raise SystemExit(f"{checkout} holds no daskproto.")
    quieten()
    print(json.dumps(measure(table, folder)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
