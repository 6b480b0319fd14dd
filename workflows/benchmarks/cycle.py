"""The work after the fit."""

from argparse import Namespace
from functools import partial
from statistics import median_high

import daskproto as dp

from .measuring import best, race, scratch, show, target, timed, warm_up
from .workloads import planted

N_APPENDS = 5
ROWS_AND_K = [(300, 3), (3000, 8), (8000, 3), (8000, 20), (50_000, 8), (50_000, 200), (2_000_000, 20)]


def watching(options: Namespace) -> None:
    """Drift and outliers beside predict to a file, on 10M stored rows (8 + 8, k = 20); then appending 1%."""
    warm_up()
    n_rows = int(1e7 * options.size)
    batch_rows = n_rows // 100
    frame = planted(n_rows + N_APPENDS * batch_rows)
    first_rows = frame[:n_rows]
    with scratch(gigabytes=3 * options.size) as folder:
        ingest_seconds = best(partial(dp.ingest, first_rows, folder / "store", overwrite=True), repeats=2)
        store = dp.open_store(folder / "store")
        model = dp.KPrototypes(20, random_state=0).fit(first_rows)
        times = race(
            {
                "predict": partial(model.write_labels, store, folder / "labels.parquet"),
                "drift": partial(model.drift, store),
                "outliers": partial(model.outliers, store),
            }
        )
        appends = []
        for start in range(n_rows, len(frame), batch_rows):
            batch = frame[start : start + batch_rows]
            appends.append(timed(partial(store.append, batch)).seconds)
    show([times | {"ingest": ingest_seconds, "first append": appends[0], "fifth append": appends[-1]}])
    for name in ("drift", "outliers"):
        target(f"{name}, over predict to a file", times[name] / times["predict"], at_most=1.5)
    target("appending 1%, over the ingest", median_high(appends) / ingest_seconds, at_most=0.05)


def stability(options: Namespace) -> None:
    """Each cluster's stability, over a default fit of the same table."""
    warm_up()
    rows = []
    for full_rows, k in ROWS_AND_K:
        n_rows = max(int(full_rows * options.size), 10 * k)  # a small --size must leave rows to cluster
        frame = planted(n_rows, k=max(k // 2, 2))
        model = dp.KPrototypes(k, random_state=0)
        fit_seconds = best(partial(model.fit, frame))
        stability_seconds = best(partial(model.stability, frame))
        rows.append({"rows": n_rows, "k": k, "fit": fit_seconds, "stability": stability_seconds})
    results = show(rows)
    target("stability over the fit, at worst", (results["stability"] / results["fit"]).max(), at_most=2)


BENCHMARKS = [watching, stability]
