"""Every feature through every interface, and tables of odd shapes."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import daskproto as dp

from .measuring import best, scratch, show, target, timed, warm_up
from .scale import pinned_workers
from .workloads import planted

ENVIRONMENT = dict(os.environ)  # as it is before a local cluster adds its workers' allocator settings


ROLES = {"ignore": ["arr_delay"], "cyclic": {"hour": 24, "month": 12}, "missing": {"dep_delay": [999]}}


def calls(table: Path, more: Path, folder: Path) -> dict[str, Callable[[], Any]]:
    store, model = folder / "store", dp.KPrototypes(10, random_state=0)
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
        "append 1%": lambda: dp.open_store(store).append(more),
        "refit": partial(model.refit, store),
    }


def commands(table: Path, more: Path, folder: Path) -> dict[str, Callable[[], Any]]:
    store, model = folder / "store", folder / "out/model.json"
    roles = ["--ignore", "arr_delay", "--cyclic", "hour=24,month=12", "--missing", "dep_delay=999"]
    arguments: dict[str, list[Any]] = {
        "ingest": ["ingest", table, store, "--overwrite", *roles],
        "fit": ["cluster", store, "-k", "10", "-o", model.parent],
        "sweep": ["cluster", store, "-k", "auto"],
        "report": ["report", model, store, "--outcome", "arr_delay", "-o", folder / "report.html"],
        "stability": ["stability", model, store],
        "predict": ["predict", model, store, "-o", folder / "labels.parquet"],
        "predict to parts": ["predict", model, store, "-o", f"{folder}/parts/"],
        "predict to CSV, keeping all": [
            "predict",
            model,
            store,
            "--keep",
            "all",
            "-o",
            folder / "labels.csv",
        ],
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


def interfaces(options: Namespace) -> None:
    """Seconds for each feature at k = 10, on rows drawn from the flights. `cluster` writes its files too."""
    warm_up()
    flights, columns = pd.read_parquet("data/flights.parquet"), {}
    with scratch(3 * options.size) as folder:
        files = folder / "table.parquet", folder / "more.parquet"
        for n_rows in (2000, int(5e6 * options.size)):
            for file, size in zip(files, (n_rows, n_rows // 100), strict=True):
                flights.sample(size, replace=True, random_state=size).to_parquet(file, index=False)
            for through, works in ("Python", calls), ("command", commands), ("workers", calls):
                with pinned_workers(2) if through == "workers" else nullcontext():
                    repeats = 1 if through == "command" else 2
                    times = {name: best(work, repeats) for name, work in works(*files, folder).items()}
                columns[f"{n_rows:,} {through}"] = times
    show(pd.DataFrame(columns).reset_index(names="feature").to_dict("records"))


def odd_tables(n: int) -> Iterator[tuple[str, pd.DataFrame, int]]:
    usual, rng = planted(n), np.random.default_rng(0)
    yield "usual: 8 + 8", usual, 20
    yield "200 numbers", planted(n // 4, 200, 2), 20
    yield "100 categories", planted(n // 4, 2, 100), 20
    yield "10,000 levels", planted(n, levels=10).assign(c0=planted(n, 0, 1, levels=10_000)["c0"]), 20
    yield "20% missing", usual.mask(rng.random(usual.shape) < 0.2), 20
    yield "all categorical", planted(n, 0, 16), 20
    yield "k = 2", usual, 2
    yield "k = 1,000", usual, 1000
    yield "heavy duplicates", usual.iloc[rng.zipf(1.5, n) % 1000].reset_index(drop=True), 20
    yield "sorted rows", usual.sort_values(["c0", "x0"], ignore_index=True), 20
    yield "text columns", usual.astype({f"c{place}": str for place in range(8)}), 20


def shapes(options: Namespace) -> None:
    """Default fits of odd tables: nanoseconds per row, column and prototype, over the usual table's."""
    warm_up()
    rows = []
    for name, frame, k in odd_tables(int(2e6 * options.size)):
        model = dp.KPrototypes(k, random_state=0)
        seconds = best(partial(model.fit, frame), 2)
        rows.append(
            {
                "table": name,
                "fit": seconds,
                "predict": timed(partial(model.predict, frame))[0],
                "ns": 1e9 * seconds / frame.size / k,
            }
        )
    results = show([row | {"over usual": row["ns"] / rows[0]["ns"]} for row in rows]).set_index("table")[
        "over usual"
    ]
    target("worst shape but k = 2", results.drop("k = 2").max(), at_most=3)
    target("k = 2", results["k = 2"], at_most=3)


BENCHMARKS = [interfaces, shapes]
