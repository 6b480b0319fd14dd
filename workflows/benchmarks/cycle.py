"""The work after the fit."""

from argparse import Namespace
from functools import partial

import daskproto as dp

from .measuring import best, race, scratch, show, target, timed, warm_up
from .workloads import planted


def watching(options: Namespace) -> None:
    """Drift and outliers beside predict to a file, on 10M stored rows (8 + 8, k = 20); then appending 1%."""
    warm_up()
    n_rows = int(1e7 * options.size)
    frame = planted(n_rows + 5 * (step := n_rows // 100))
    with scratch(3 * options.size) as folder:
        seconds = best(partial(dp.ingest, frame[:n_rows], folder / "store", overwrite=True), 2)
        store, model = dp.open_store(folder / "store"), dp.KPrototypes(20, random_state=0).fit(frame[:n_rows])
        times = race(
            {
                "predict": partial(model.write_labels, store, folder / "labels.parquet"),
                "drift": partial(model.drift, store),
                "outliers": partial(model.outliers, store),
            }
        )
        appends = [
            timed(partial(store.append, frame[at : at + step]))[0] for at in range(n_rows, len(frame), step)
        ]
    show([times | {"ingest": seconds, "first append": appends[0], "fifth append": appends[-1]}])
    for name in "drift", "outliers":
        target(f"{name}, over predict to a file", times[name] / times["predict"], at_most=1.5)
    target("appending 1%, over the ingest", sorted(appends)[2] / seconds, at_most=0.05)


def stability(options: Namespace) -> None:
    """Each cluster's stability, over a default fit of the same table."""
    warm_up()
    rows = []
    for n_rows, k in (300, 3), (3000, 8), (8000, 3), (8000, 20), (50_000, 8), (50_000, 200), (2_000_000, 20):
        frame = planted(max(int(n_rows * options.size), 10 * k), k=max(k // 2, 2))
        fit = partial(dp.KPrototypes(k, random_state=0).fit, frame)
        rows.append(
            {"rows": len(frame), "k": k, "fit": best(fit), "stability": best(partial(fit().stability, frame))}
        )
    results = show(rows)
    target("stability over the fit, at worst", (results["stability"] / results["fit"]).max(), at_most=2)


BENCHMARKS = [watching, stability]
