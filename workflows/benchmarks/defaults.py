"""Whole default fits: beside the same without pruning, beside another release, and at the limits."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import daskproto as dp

from .measuring import Row, Usage, in_new_process, race, scratch, show, target, warm_up
from .workloads import kinds, noise, planted, public

POSTCODE_COLUMNS = ["easting", "northing", "quality", "country", "nhs_region", "nhs_authority", "county"]
COPIES = 4  # of a public table, to bring it to millions of rows


class PruningCase(NamedTuple):
    name: str
    frame: pd.DataFrame
    least_lead: dict[int, float]  # over no pruning, by k


def pruning_cases(options: Namespace) -> Iterator[PruningCase]:
    """Make the tables one at a time, since they are large."""
    postcodes = public(options.data, "uk_postcodes.parquet").frame[POSTCODE_COLUMNS]
    kdd = public(options.data, "kddcup99_10pct.parquet").frame
    n_rows = int(4e6 * options.size)
    yield PruningCase("postcodes", pd.concat([postcodes] * COPIES), {10: 2, 100: 3})
    yield PruningCase("KDD", pd.concat([kdd] * COPIES), {10: 2, 100: 2})
    yield PruningCase("100 blobs", planted(n_rows, k=100), {100: 1.3})
    yield PruningCase("1,000 blobs", planted(n_rows, k=1000), {1000: 3})
    # Nothing can be pruned in noise, so the goal is to lose at most 5%.
    yield PruningCase("noise", noise(n_rows), dict.fromkeys((3, 10, 100), 1 / 1.05))


def compare_pruning(store: Path, k: int, least_lead: float) -> None:
    auto = dp.KPrototypes(k, pruning="auto", random_state=0)
    plain = dp.KPrototypes(k, pruning=None, random_state=0)
    repeats = 2 if k > 100 else 4
    times = race({"auto": partial(auto.fit, store), "plain": partial(plain.fit, store)}, repeats)
    distances = auto.n_distances_ / plain.n_distances_
    cost = auto.cost_ / plain.cost_
    what = f"k = {k}: {times['auto']:.2f} s, {distances:.0%} of the distances, cost × {cost:.4f}; lead"
    target(what, times["plain"] / times["auto"], at_least=least_lead)


def pruned(options: Namespace) -> None:
    """A default fit from a store, over the same with pruning=None; and the ingest, over one with no index."""
    warm_up()
    with scratch(gigabytes=3 * options.size) as folder:
        store = folder / "store"
        for case in pruning_cases(options):
            ingest = partial(dp.ingest, case.frame, store, overwrite=True, **kinds(case.frame))
            # The one with the index goes last, so that the fits find it.
            ingests = {"without": partial(ingest, index=False), "with": partial(ingest, index=True)}
            times = race(ingests, repeats=2)
            slowdown = times["with"] / times["without"]
            target(f"{case.name}: ingest with the index, over without", slowdown, at_most=1.4)
            for k, least_lead in case.least_lead.items():
                compare_pruning(store, k, least_lead)


def fit_seconds(checkout: Path, store: Path, k: int) -> float:
    """Time a default fit by the code in `checkout`. Python imports from the folder that it runs in."""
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
    checkouts = {"release": options.release, "this": Path.cwd()}
    rows: list[Row] = []
    with scratch(gigabytes=3 * options.size) as folder:
        table = folder / "table.parquet"
        planted(int(8e6 * options.size)).to_parquet(table)
        for name, checkout in checkouts.items():  # each writes a store in its own format
            ingest = [sys.executable, "-m", "daskproto", "ingest", str(table), str(folder / name)]
            subprocess.run(ingest, cwd=checkout, check=True, capture_output=True)
        for k in (8, 20, 100):
            times = {name: fit_seconds(checkout, folder / name, k) for name, checkout in checkouts.items()}
            rows.append({"k": k, **times})
    show(rows)
    for row in rows:
        target(f"lead at k = {row['k']}", row["release"] / row["this"], at_least=2)


def fit_in_new_process(workload: str, k: int) -> Usage:
    """Fit the table that `workload`, a call of a function of workloads.py, makes."""
    before = f"""
from workflows.benchmarks import measuring, workloads
measuring.warm_up()
frame = workloads.{workload}
"""
    return in_new_process(f"dp.KPrototypes({k}, random_state=0).fit(frame)", before)


def limits(options: Namespace) -> None:
    """100,000 rows at k = 1,000 and 10,000; and 65,000 levels at k = 2,000."""
    few = fit_in_new_process("planted(100_000)", k=1000)
    many = fit_in_new_process("planted(100_000)", k=10_000)
    target(f"ten times k, in {many.seconds:.1f} s", many.seconds / few.seconds, at_most=12)
    target("its peak GB", many.peak_gb, at_most=1.5)
    levels = fit_in_new_process("many_levels(260_000, 65_000)", k=2000)
    target(f"peak GB with 65,000 levels, in {levels.seconds:.1f} s", levels.peak_gb, at_most=2)


BENCHMARKS = [pruned, beside_release, limits]
