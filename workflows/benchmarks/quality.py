"""How low a cost the default fit reaches."""

from argparse import Namespace
from math import ceil

import pandas as pd

import daskproto as dp

from .measuring import Row, show, target, warm_up
from .workloads import REAL_TABLES, kinds, public

TABLES = REAL_TABLES | {"Poker": "poker_hand_train.parquet", "bank": "bank_additional_full.parquet"}


def least_lloyd_cost(frame: pd.DataFrame, k: int) -> float:
    """Give the yardstick: the least cost of ten fits that each iterate on all the rows."""
    costs = []
    for seed in range(10):
        model = dp.KPrototypes(k, strategy="lloyd", chunk_rows=len(frame), random_state=seed, **kinds(frame))
        costs.append(model.fit(frame).cost_)
    return min(costs)


def percent_above(yardstick: float, frame: pd.DataFrame, k: int, n_chunks: int | None = None) -> float:
    """Give how far a default fit's cost lies above the yardstick."""
    chunk_rows = None if n_chunks is None else ceil(len(frame) / n_chunks)
    model = dp.KPrototypes(k, chunk_rows=chunk_rows, random_state=0, **kinds(frame)).fit(frame)
    return 100 * (model.cost_ / yardstick - 1)


def quality(options: Namespace) -> None:
    """The default fit's cost above the best of ten Lloyd runs, in percent, on real tables."""
    warm_up()
    rows = []
    for name, file in TABLES.items():
        frame = public(options.data, file).frame
        first_numbers = kinds(frame)["numeric"][:2]
        orders = {
            "sorted": frame.sort_values(first_numbers),
            "shuffled": frame.sample(frac=1, random_state=0),
        }
        for k in (10, 40):
            row: Row = {"table": name, "k": k}
            # The rows' order decides the sample, and so the weights. Each order has its own yardstick.
            for order, reordered in orders.items():
                row[order] = percent_above(least_lloyd_cost(reordered, k), reordered, k, n_chunks=16)
            yardstick = least_lloyd_cost(frame, k)
            row["default chunks"] = percent_above(yardstick, frame, k)
            if name == "postcodes":
                row["1,024 chunks"] = percent_above(yardstick, frame, k, n_chunks=1024)
            rows.append(row)
    excess = show(rows).drop(columns=["table", "k"]).stack()
    target("worst excess, percent", excess.max(), at_most=0.5)
    target("mean excess, percent", excess.mean(), at_most=0)


BENCHMARKS = [quality]
