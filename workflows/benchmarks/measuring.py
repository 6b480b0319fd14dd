"""Timing, peak memory, and tables of results."""

import logging
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import psutil

import daskproto as dp

from .workloads import planted

Work = Callable[[], Any]
Row = dict[str, Any]  # of a table of results, by heading
Name = TypeVar("Name")


class Timed(NamedTuple):
    seconds: float
    result: Any


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


def timed(work: Work) -> Timed:
    start = time.perf_counter()
    result = work()
    return Timed(time.perf_counter() - start, result)


def best(work: Work, repeats: int = 3, before: Work = lambda: None) -> float:
    """Give the least seconds of several runs, since noise only ever adds to them. `before` is not timed."""
    seconds = []
    for _ in range(repeats):
        before()
        seconds.append(timed(work).seconds)
    return min(seconds)


def race(works: Mapping[Name, Work], repeats: int = 3) -> dict[Name, float]:
    """Give each one's best time, taking turns so that a noisy spell hits all alike."""
    times: dict[Name, list[float]] = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            times[name].append(timed(work).seconds)
    return {name: min(seconds) for name, seconds in times.items()}


def bytes_read(work: Work) -> int:
    """Count what the process asks for, whether the page cache or the disk gives it."""
    process = psutil.Process()
    before = process.io_counters().read_chars
    work()
    return process.io_counters().read_chars - before


def files_under(path: Path) -> list[Path]:
    """Give the files in a folder, at any depth, or the one file that `path` is."""
    return [entry for entry in [path, *path.rglob("*")] if entry.is_file()]


def drop_from_cache(path: Path) -> None:
    """Have the next read of a file, or of a folder's files, go to the disk."""
    for entry in files_under(path):
        with entry.open("rb") as file:
            os.fsync(file.fileno())  # only pages that are on the disk can be dropped
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def quieten() -> None:
    """Hide notices and warnings, ours and the peers', which would bury the results."""
    logging.getLogger("daskproto").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")


def warm_up() -> None:
    """Compile or load every kernel."""
    frame = planted(20_000, n_numbers=2, n_categories=2)
    chunk_rows = 8192  # several chunks, so that their summaries are merged too
    with scratch(gigabytes=0) as folder:
        for pruning in ("triangle", "bitmap"):
            store = dp.ingest(frame, folder / pruning, chunk_rows=chunk_rows)
            model = dp.KPrototypes(5, pruning=pruning).fit(store)
    dp.silhouette_score(model, frame)
    dp.KPrototypes(100, n_init=1, chunk_rows=chunk_rows).fit(frame)


def in_new_process(code: str, before: str = "") -> Usage:
    """Run Python code with `dp` imported. What runs `before` it counts in the peak, but is not timed."""
    script = f"""
import logging, time, daskproto as dp
logging.getLogger("daskproto").setLevel(logging.ERROR)
dp.KPrototypes, dp.ingest  # imported on first use, which is not to be timed
{before}
start = time.perf_counter()
{code}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) * 1024 / 1e9)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    *_, seconds, peak_gb = output.split()  # after whatever the code prints
    return Usage(float(seconds), float(peak_gb))


@contextmanager
def scratch(gigabytes: float) -> Iterator[Path]:
    """Give a temporary folder, or stop if its disk has less than this free."""
    with TemporaryDirectory(prefix="daskproto-benchmark-") as folder:
        if disk_usage(folder).free < gigabytes * 1e9:
            raise SystemExit(
                f"This benchmark needs {gigabytes:.0f} GB free in {folder}. Set TMPDIR, or lower --size."
            )
        yield Path(folder)


def rounded(number: float) -> str:
    if abs(number) >= 1000:  # where three digits would need an exponent
        return f"{number:,.0f}"
    return f"{number:.3g}"


def show(rows: list[Row]) -> pd.DataFrame:
    """Print results as a table, and give that table."""
    frame = pd.DataFrame(rows)
    print(frame.to_string(index=False, na_rep="", float_format=rounded), end="\n\n", flush=True)
    return frame


def target(what: str, value: float, at_least: float | None = None, at_most: float | None = None) -> None:
    """Print whether a figure meets its goal, which is one of `at_least` and `at_most`."""
    if at_least is not None:
        met = value >= at_least
        goal = f"at least {at_least:g}"
    elif at_most is not None:
        met = value <= at_most
        goal = f"at most {at_most:g}"
    else:
        raise TypeError("A target needs at_least or at_most.")
    verdict = "met" if met else "MISSED"
    print(f"{verdict:6} {what}: {value:,.4g} ({goal})", flush=True)
