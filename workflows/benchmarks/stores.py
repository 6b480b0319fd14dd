"""Stores of real tables: their size and their speed, beside their Parquet and beside another release."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

import daskproto as dp

from .measuring import scratch, show, target
from .store_timings import SLOW_BYTES_A_SECOND
from .workloads import REAL_TABLES, noise, real_table

RANDOM = "5 + 5 noise"  # in which no number narrows
THIS_CHECKOUT = Path(dp.__file__).parents[1]
TIMED = ["fit", "cold fit", "slow fit", "ingest", "cold ingest", "results", "cold results"]


def figures_of(checkout: Path, table: Path) -> dict[str, float]:
    """Measure the code in `checkout`, in a process of its own."""
    arguments = [table, table.with_name("work"), checkout]
    # A checkout has its own `workflows`, so these benchmarks are imported from within ours.
    output = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.store_timings", *arguments],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"PYTHONPATH": str(checkout)},
    )
    return json.loads(output) | {"parquet": table.stat().st_size}


def relative_bytes(figures: pd.DataFrame) -> pd.DataFrame:
    seconds_on_link = figures["read"] / SLOW_BYTES_A_SECOND
    columns = {
        "store over Parquet": figures["stored"] / figures["parquet"],
        "fit's reading over Parquet": figures["read"] / figures["parquet"],
        "reads to labels": figures["reads to labels"],
        "link's share of slow fit": seconds_on_link / figures["slow fit"],
        "index over none": figures["ingest"] / figures["ingest, no index"],
    }
    return pd.DataFrame(columns)


def show_with_mean(title: str, by_table: pd.DataFrame) -> pd.Series:
    """Print figures with their geometric mean over the real tables, and give that mean."""
    mean = by_table.drop(index=RANDOM).apply(gmean)
    rows = pd.concat([by_table, mean.to_frame("mean of the real").T])
    show(rows.reset_index(names=title).to_dict("records"))
    return mean


def judge(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Print the results and their targets, from each release's figures by table."""
    our_bytes = relative_bytes(ours)
    leads = theirs[TIMED] / ours[TIMED]
    size = show_with_mean("ours", our_bytes)
    show_with_mean("the release's", relative_bytes(theirs))
    show_with_mean("our seconds", ours[TIMED])
    lead = show_with_mean("our lead", leads)

    target("the store with its index, over the Parquet", size["store over Parquet"], at_most=1.25)
    target("bytes that a fit reads, over the Parquet's", size["fit's reading over Parquet"], at_most=2.5)
    # A shard's list of its chunks is read with each of them, which adds a trifle.
    most_reads = round(our_bytes["reads to labels"].max(), 2)
    target("reads of a store from `daskproto cluster` to labels, at worst", most_reads, at_most=2)
    target("lead of a fit from a cached store", lead["fit"], at_least=2)
    target("lead of a fit at 200 MB/s", lead["slow fit"], at_least=6)
    target("lead from Parquet to a store", lead["ingest"], at_least=2.5)
    target("lead from Parquet to results", lead["results"], at_least=2)
    for work in ("fit", "slow fit", "ingest", "results"):
        target(f"lead on random floats, {work}", leads[work][RANDOM], at_least=1)
    target("ingest with the index, over without", size["index over none"], at_most=1.15)


def real_stores(options: Namespace) -> None:
    """Real tables of 4M rows to stores, fits and results at k = 20, beside the checkout in --release."""
    if options.release is None:
        raise SystemExit("This benchmark needs --release FOLDER, which `git archive` can fill.")
    n_rows = int(4e6 * options.size)
    ours = {}
    theirs = {}
    with scratch(gigabytes=3 * options.size) as folder:
        table = folder / "table.parquet"
        for name in [*REAL_TABLES, RANDOM]:
            frame = noise(n_rows) if name == RANDOM else real_table(options.data, name, n_rows)
            frame.to_parquet(table, index=False)
            theirs[name] = figures_of(options.release.resolve(), table)
            ours[name] = figures_of(THIS_CHECKOUT, table)
    judge(pd.DataFrame(ours).T, pd.DataFrame(theirs).T)


BENCHMARKS = [real_stores]
