"""How low a cost the default fit reaches."""

from argparse import Namespace
from functools import partial

import daskproto as dp

from .measuring import show, target, warm_up
from .workloads import kinds, public

TABLES = {
    "flights": "nycflights13.parquet",
    "KDD": "kddcup99_10pct.parquet",
    "covertype": "covertype_sample.parquet",
    "Poker": "poker_hand_train.parquet",
    "postcodes": "uk_postcodes.parquet",
    "adult": "adult.parquet",
    "bank": "bank_additional_full.parquet",
}


def quality(options: Namespace) -> None:
    """The default fit's cost above the best of ten Lloyd runs, in percent, on real tables."""
    warm_up()
    rows = []
    for name, file in TABLES.items():
        frame = public(options.data, file)[0]
        roles = kinds(frame)
        ordered, shuffled = frame.sort_values(roles["numeric"][:2]), frame.sample(frac=1, random_state=0)
        cases = {"sorted": (ordered, 16), "shuffled": (shuffled, 16), "default chunks": (frame, None)}
        if name == "postcodes":
            cases |= {"1,024 chunks": (frame, 1024)}
        for k in (10, 40):
            row, least = {"table": name, "k": k}, {}
            for case, (data, chunks) in cases.items():
                # The rows' order decides the sample, and so the weights. Each order has its own yardstick.
                lloyd = partial(dp.KPrototypes, k, strategy="lloyd", chunk_rows=len(frame), **roles)
                if id(data) not in least:
                    least[id(data)] = min(lloyd(random_state=seed).fit(data).cost_ for seed in range(10))
                model = dp.KPrototypes(
                    k, chunk_rows=chunks and -(-len(frame) // chunks), random_state=0, **roles
                )
                row[case] = 100 * (model.fit(data).cost_ / least[id(data)] - 1)
            rows.append(row)
    excess = show(rows).drop(columns=["table", "k"]).stack()
    target("worst excess, percent", excess.max(), at_most=0.5)
    target("mean excess, percent", excess.mean(), at_most=0)


BENCHMARKS = [quality]
