"""Whole default fits: beside the same without pruning, and at the limits."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import daskproto as dp

from .measuring import Usage, in_new_process, race, scratch, target, warm_up
from .workloads import drawn_again, kinds, noise, planted, real_features


class PruningCase(NamedTuple):
    name: str
    frame: pd.DataFrame
    least_lead: dict[int, float]  # over no pruning, by k


def pruning_cases(options: Namespace) -> Iterator[PruningCase]:
    """Make the tables one at a time, since they are large."""
    n_rows = int(4e6 * options.size)
    postcodes = real_features(options.data, "postcodes")
    yield PruningCase("postcodes", drawn_again(postcodes, n_rows), {10: 2, 100: 2})
    in_order = postcodes.sample(n_rows, replace=True, random_state=0).sort_index(ignore_index=True)
    yield PruningCase("postcodes, by place as published", in_order, {100: 2})
    yield PruningCase("KDD", drawn_again(real_features(options.data, "KDD"), n_rows), {10: 2, 100: 2})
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
    """A default fit from a store of 4M rows, over the same with pruning=None."""
    warm_up()
    with scratch(gigabytes=3 * options.size) as folder:
        store = folder / "store"
        for case in pruning_cases(options):
            print(case.name)
            dp.ingest(case.frame, store, overwrite=True, **kinds(case.frame))
            for k, least_lead in case.least_lead.items():
                compare_pruning(store, k, least_lead)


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


BENCHMARKS = [pruned, limits]
