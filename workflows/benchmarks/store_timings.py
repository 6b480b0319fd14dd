"""Time one release on one Parquet file, and print the figures as JSON: store_timings.py TABLE FOLDER

It uses public names alone, so that it runs with any release on its path.
"""

import json
import logging
import os
import shutil
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

import daskproto as dp

N_CLUSTERS = 20
REPEATS = 3


def files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def drop_from_cache(folder: Path) -> None:
    """Have the next read of these files go to the disk."""
    for path in files_under(folder):
        with path.open("rb") as file:
            os.fsync(file.fileno())  # only pages that are on the disk can be dropped
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def seconds(work: Callable[[], Any], before: Callable[[], Any] = lambda: None) -> float:
    return min(timeit.repeat(work, before, number=1, repeat=REPEATS))


def bytes_read(work: Callable[[], Any]) -> int:
    """Count what the process asks for, whether the cache or the disk gives it."""
    process = psutil.Process()
    before = process.io_counters().read_chars
    work()
    return process.io_counters().read_chars - before


def measure(table: Path, store: Path) -> dict[str, float]:
    def delete() -> None:
        shutil.rmtree(store, ignore_errors=True)

    def fit() -> None:
        dp.KPrototypes(N_CLUSTERS, random_state=0).fit(store)

    return {
        "ingest, no index": seconds(lambda: dp.ingest(table, store, index=False), delete),
        "ingest": seconds(lambda: dp.ingest(table, store), delete),
        "stored": sum(path.stat().st_size for path in files_under(store)),
        "fit": seconds(fit),
        "read": bytes_read(fit),
        "cold fit": seconds(fit, lambda: drop_from_cache(store)),
    }


if __name__ == "__main__":
    logging.getLogger("daskproto").setLevel(logging.ERROR)
    print(json.dumps(measure(Path(sys.argv[1]), Path(sys.argv[2]))))
