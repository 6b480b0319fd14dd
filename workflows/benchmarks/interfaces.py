"""Every feature through every interface, and tables of odd shapes."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import daskproto as dp

from .measuring import Row, Work, best, scratch, show, target, timed, warm_up
from .scale import pinned_workers
from .workloads import kinds, planted

ENVIRONMENT = dict(os.environ)  # as it is before a local cluster adds its workers' allocator settings

# The flights' roles, as Python and the command line each spell them.
ROLES: dict[str, Any] = {
    "ignore": ["arr_delay"],
    "cyclic": {"hour": 24, "month": 12},
    "missing": {"dep_delay": [999]},
}
ROLE_FLAGS = ["--ignore", "arr_delay", "--cyclic", "hour=24,month=12", "--missing", "dep_delay=999"]


def calls(table: Path, more: list[Path], folder: Path) -> dict[str, Work]:
    """Give each feature as a call. They run in order, since each uses what those before it made.

    Each append takes a file out of `more`, since a store refuses one that it already holds.
    """
    store = folder / "store"
    model = dp.KPrototypes(10, random_state=0)
    return {
        "ingest": partial(dp.ingest, table, store, overwrite=True, **ROLES),
        "fit": partial(model.fit, store),
        "sweep": partial(dp.sweep, store, random_state=0),
        "report": partial(model.report, folder / "report.html", store, outcome="arr_delay"),
        "stability": partial(model.stability, store),
        "predict": partial(model.write_labels, store, folder / "labels.parquet"),
        "predict to parts": partial(model.write_labels, store, f"{folder}/parts/"),
        "predict to CSV, keeping all": partial(model.write_labels, store, folder / "labels.csv", keep="all"),
        "explain": partial(model.write_labels, store, folder / "labels.parquet", explain=True),
        "outliers": partial(model.outliers, store),
        "drift": partial(model.drift, store),
        "sql": partial(model.to_sql, "flights"),
        "append 1%": lambda: dp.open_store(store).append(more.pop()),
        "refit": partial(model.refit, store),
    }


def commands(table: Path, more: Path, folder: Path) -> dict[str, Work]:
    """Give the features of `calls` as commands, each in a new process."""
    store = folder / "store"
    model = folder / "out/model.json"
    csv = folder / "labels.csv"
    arguments: dict[str, list[Any]] = {
        "ingest": ["ingest", table, store, "--overwrite", *ROLE_FLAGS],
        "fit": ["cluster", store, "-k", "10", "-o", model.parent],
        "sweep": ["cluster", store, "-k", "auto"],
        "report": ["report", model, store, "--outcome", "arr_delay", "-o", folder / "report.html"],
        "stability": ["stability", model, store],
        "predict": ["predict", model, store, "-o", folder / "labels.parquet"],
        "predict to parts": ["predict", model, store, "-o", f"{folder}/parts/"],
        "predict to CSV, keeping all": ["predict", model, store, "--keep", "all", "-o", csv],
        "explain": ["explain", model, store, "-o", folder / "labels.parquet"],
        "outliers": ["outliers", model, store],
        "drift": ["drift", model, store],
        "sql": ["sql", model, "flights"],
        "append 1%": ["ingest", more, store, "--append"],
        "refit": ["refit", model, store],
    }
    run = partial(subprocess.run, check=True, capture_output=True, env=ENVIRONMENT)
    return {
        name: partial(run, [sys.executable, "-m", "daskproto", *words]) for name, words in arguments.items()
    }


def best_of_each(works: dict[str, Work], repeats: int) -> dict[str, float]:
    return {name: best(work, repeats) for name, work in works.items()}


def interfaces(options: Namespace) -> None:
    """Seconds for each feature at k = 10, on rows drawn from the flights. `cluster` writes its files too."""
    warm_up()
    flights = pd.read_parquet("data/flights.parquet")

    def write_sample(path: Path, n_rows: int, seed: int) -> Path:
        flights.sample(n_rows, replace=True, random_state=n_rows + seed).to_parquet(path, index=False)
        return path

    columns = {}
    with scratch(gigabytes=3 * options.size) as folder:
        for n_rows in (2000, int(5e6 * options.size)):
            table = write_sample(folder / "table.parquet", n_rows, seed=0)
            more = [write_sample(folder / f"more-{seed}.parquet", n_rows // 100, seed) for seed in range(5)]
            columns[f"{n_rows:,} Python"] = best_of_each(calls(table, more, folder), repeats=2)
            columns[f"{n_rows:,} command"] = best_of_each(commands(table, more.pop(), folder), repeats=1)
            with pinned_workers(2):
                columns[f"{n_rows:,} workers"] = best_of_each(calls(table, more, folder), repeats=2)
    show(pd.DataFrame(columns).reset_index(names="feature").to_dict("records"))


class Shape(NamedTuple):
    name: str
    frame: pd.DataFrame
    k: int = 20


def odd_shapes(n_rows: int) -> Iterator[Shape]:
    """Make the usual table, and then the odd ones, one at a time."""
    rng = np.random.default_rng(0)
    usual = planted(n_rows)
    yield Shape("usual: 8 + 8", usual)
    yield Shape("200 numbers", planted(n_rows // 4, n_numbers=200, n_categories=2))
    yield Shape("100 categories", planted(n_rows // 4, n_numbers=2, n_categories=100))
    many_levels = planted(n_rows, n_numbers=0, n_categories=1, levels=10_000)["c0"]
    yield Shape("10,000 levels", usual.assign(c0=many_levels))
    yield Shape("20% missing", usual.mask(rng.random(usual.shape) < 0.2))
    yield Shape("all categorical", planted(n_rows, n_numbers=0, n_categories=16))
    yield Shape("k = 2", usual, k=2)
    yield Shape("k = 1,000", usual, k=1000)
    repeated = rng.zipf(1.5, n_rows) % 1000  # of 1,000 rows, a few make up most of the table
    yield Shape("heavy duplicates", usual.iloc[repeated].reset_index(drop=True))
    yield Shape("sorted rows", usual.sort_values(["c0", "x0"], ignore_index=True))
    yield Shape("text columns", usual.astype(dict.fromkeys(kinds(usual)["categorical"], str)))


def shapes(options: Namespace) -> None:
    """Default fits of odd tables: nanoseconds per row, column and prototype, over the usual table's."""
    warm_up()
    rows: list[Row] = []
    for shape in odd_shapes(int(2e6 * options.size)):
        model = dp.KPrototypes(shape.k, random_state=0)
        fit_seconds = best(partial(model.fit, shape.frame), repeats=2)
        predict_seconds = timed(partial(model.predict, shape.frame)).seconds
        nanoseconds = 1e9 * fit_seconds / shape.frame.size / shape.k
        rows.append({"table": shape.name, "fit": fit_seconds, "predict": predict_seconds, "ns": nanoseconds})
    usual = rows[0]
    for row in rows:
        row["over usual"] = row["ns"] / usual["ns"]
    over_usual = show(rows).set_index("table")["over usual"]
    target("worst shape but k = 2", over_usual.drop("k = 2").max(), at_most=3)
    target("k = 2", over_usual["k = 2"], at_most=3)


BENCHMARKS = [interfaces, shapes]
