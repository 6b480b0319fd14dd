"""Timing, peak memory, and tables of results."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import daskproto as dp


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best(work: Callable[[], Any], repeats: int = 3) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def race(works: Mapping[Any, Callable[[], Any]], repeats: int = 3) -> dict[Any, float]:
    """Give each one's best time, taking turns so that a noisy spell hits all alike."""
    rounds = [{name: timed(work)[0] for name, work in works.items()} for _ in range(repeats)]
    return {name: min(times[name] for times in rounds) for name in works}


def warm_up() -> None:
    """Compile or load every kernel."""
    from .workloads import planted

    frame = planted(20_000, 2, 2)
    with scratch(0) as folder:
        for pruning in ("triangle", "bitmap"):
            model = dp.KPrototypes(5, pruning=pruning).fit(
                dp.ingest(frame, folder / pruning, chunk_rows=8192)
            )
    dp.silhouette_score(model, frame)
    dp.KPrototypes(100, n_init=1, chunk_rows=8192).fit(frame)


def in_new_process(code: str, before: str = "") -> tuple[float, float]:
    """Run Python code with `dp` imported, and give its seconds and the process's peak GB."""
    script = f"""
import time, daskproto as dp
dp.KPrototypes, dp.ingest
{before}
start = time.perf_counter()
{code}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) * 1024 / 1e9)
"""
    output = subprocess.run(
        [sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    seconds, peak = map(float, output.split()[-2:])
    return seconds, peak


@contextmanager
def scratch(gigabytes: float) -> Iterator[Path]:
    with TemporaryDirectory(prefix="daskproto-benchmark-") as folder:
        if disk_usage(folder).free < gigabytes * 1e9:
            raise SystemExit(
                f"This benchmark needs {gigabytes:.0f} GB free in {folder}. Set TMPDIR, or lower --size."
            )
        yield Path(folder)


def show(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    print(
        frame.to_string(
            index=False, na_rep="", float_format=lambda x: f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.3g}"
        ),
        end="\n\n",
    )
    return frame


def target(what: str, value: float, at_least: float | None = None, at_most: float | None = None) -> None:
    met = value >= at_least if at_least is not None else at_most is not None and value <= at_most
    goal = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{'met   ' if met else 'MISSED'} {what}: {value:,.4g} ({goal})", flush=True)
