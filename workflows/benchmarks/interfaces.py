"""Every feature through every interface, and tables of odd shapes."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import daskproto as dp

from .measuring import best, scratch, show, target, timed, warm_up
from .scale import pinned_workers
from .workloads import planted, write_parquet

ENVIRONMENT = dict(os.environ)  # as it is before a local cluster adds its workers' allocator settings


def calls(parquet: Path, folder: Path) -> dict[str, Callable[[], Any]]:
    store, model = folder / "store", dp.KPrototypes(10, random_state=0)
    return {
        "ingest": partial(dp.ingest, parquet, store, index=False, overwrite=True),
        "index": lambda: dp.build_index(dp.open_store(store)),
        "fit": partial(model.fit, store),
        "predict": partial(model.write_labels, store, folder / "labels.parquet"),
        "transform": lambda: model.transform(store).sum().compute(),
        "sweep": partial(dp.sweep, store, random_state=0),
        "silhouette": partial(dp.silhouette_score, model, store),
        "report": partial(model.report, folder / "report.html"),
    }


def commands(parquet: Path, folder: Path) -> dict[str, Callable[[], Any]]:
    store, out = folder / "store", folder / "out"
    arguments: dict[str, list[Any]] = {
        "ingest": ["ingest", parquet, store, "--no-index", "--overwrite"],
        "index": ["index", store],
        "fit": ["cluster", store, "-k", "10", "-o", out],
        "predict": ["predict", out / "model.json", store, "-o", folder / "labels.parquet"],
        "sweep": ["cluster", store, "-k", "auto"],
    }
    return {
        name: partial(
            subprocess.run,
            [sys.executable, "-m", "daskproto", *words],
            check=True,
            capture_output=True,
            env=ENVIRONMENT,
        )
        for name, words in arguments.items()
    }


def interfaces(options: Namespace) -> None:
    """Seconds for each feature, at 5 + 5 columns and k = 10. The `cluster` command writes its files too."""
    warm_up()
    rows = []
    with scratch(20 * options.size) as folder:
        for n_rows in (1000, 10**5, int(1e7 * options.size), int(1e8 * options.size)):
            parquet = write_parquet(
                folder / "table.parquet", lambda size, seed=0: planted(size, 5, 5, 10), n_rows
            )

            def add(interface: str, works: dict[str, Callable[[], Any]], n_rows: int = n_rows) -> None:
                rows.append(
                    {"rows": n_rows, "through": interface}
                    | {name: best(work, 1 + (n_rows < 1e6)) for name, work in works.items()}
                )

            add("Python", calls(parquet, folder))
            add("command line", commands(parquet, folder))
            with pinned_workers(2):
                add("two workers", calls(parquet, folder))
    show(rows)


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
