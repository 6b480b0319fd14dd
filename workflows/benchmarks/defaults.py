"""Whole default fits: beside the same without pruning, beside another release, and at the limits."""

import subprocess
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import daskproto as dp

from .measuring import in_new_process, race, scratch, show, target, warm_up
from .workloads import kinds, noise, planted, public

POSTCODES = ["easting", "northing", "quality", "country", "nhs_region", "nhs_authority", "county"]


def pruned(options: Namespace) -> None:
    """A default fit from a store, over the same with pruning=None; and the ingest, over one with no index."""
    warm_up()
    n_rows = int(4e6 * options.size)
    postcodes, kdd = (
        public(options.data, "uk_postcodes.parquet")[0],
        public(options.data, "kddcup99_10pct.parquet")[0],
    )
    cases = {
        "postcodes": (lambda: pd.concat([postcodes[POSTCODES]] * 4), {10: 2, 100: 3}),
        "KDD": (lambda: pd.concat([kdd] * 4), {10: 2, 100: 2}),
        "100 blobs": (partial(planted, n_rows, k=100), {100: 1.3}),
        "1,000 blobs": (partial(planted, n_rows, k=1000), {1000: 3}),
        "noise": (partial(noise, n_rows), dict.fromkeys((3, 10, 100), 1 / 1.05)),
    }
    with scratch(3 * options.size) as folder:
        for name, (make, goals) in cases.items():
            frame = make()
            ingest = partial(dp.ingest, frame, folder / "store", overwrite=True, **kinds(frame))
            times = race({index: partial(ingest, index=index) for index in (False, True)}, 2)
            target(f"{name}: ingest with the index, over without", times[True] / times[False], at_most=1.4)
            for k, goal in goals.items():
                auto, plain = (dp.KPrototypes(k, pruning=each, random_state=0) for each in ("auto", None))
                times = race(
                    {each: partial(each.fit, folder / "store") for each in (auto, plain)}, 2 if k > 100 else 4
                )
                distances, cost = auto.n_distances_ / plain.n_distances_, auto.cost_ / plain.cost_
                what = (
                    f"k = {k}: {times[auto]:.2f} s, {distances:.0%} of the distances, cost × {cost:.4f}; lead"
                )
                target(what, times[plain] / times[auto], at_least=goal)


def fit_seconds(checkout: Path, store: Path, k: int) -> float:
    script = f"""
import timeit, daskproto as dp
fit = lambda: dp.KPrototypes({k}, random_state=0).fit({str(store)!r})
print(min(timeit.repeat(fit, number=1, repeat=4)))
"""
    return float(subprocess.check_output([sys.executable, "-c", script], cwd=checkout))


def beside_release(options: Namespace) -> None:
    """A default fit of 8M stored rows, 8 + 8, beside that of the checkout in --release."""
    if options.release is None:
        raise SystemExit("This benchmark needs --release FOLDER, which `git archive` can fill.")
    rows: list[dict[str, Any]] = []
    with scratch(3 * options.size) as folder:
        planted(int(8e6 * options.size)).to_parquet(folder / "table.parquet")
        checkouts = {"release": options.release, "this": Path.cwd()}
        for name, checkout in checkouts.items():
            ingest = [sys.executable, "-m", "daskproto", "ingest", folder / "table.parquet", folder / name]
            subprocess.run(ingest, cwd=checkout, check=True, capture_output=True)
        for k in 8, 20, 100:
            rows.append(
                {"k": k} | {name: fit_seconds(checkouts[name], folder / name, k) for name in checkouts}
            )
    for row in show(rows).itertuples():
        target(f"lead at k = {row.k}", row.release / row.this, at_least=2)


def limits(options: Namespace) -> None:
    """100,000 rows at k = 1,000 and 10,000; and 65,000 levels at k = 2,000."""
    before = "from workflows.benchmarks import measuring, workloads as w; measuring.warm_up(); frame = "
    fit = "dp.KPrototypes({}, random_state=0).fit(frame)".format
    (few, _), (many, peak) = (in_new_process(fit(k), before + "w.planted(100_000)") for k in (1000, 10_000))
    target(f"ten times k, in {many:.1f} s", many / few, at_most=12)
    target("its peak GB", peak, at_most=1.5)
    seconds, peak = in_new_process(fit(2000), before + "w.many_levels(260_000, 65_000)")
    target(f"peak GB with 65,000 levels, in {seconds:.1f} s", peak, at_most=2)


BENCHMARKS = [pruned, beside_release, limits]
