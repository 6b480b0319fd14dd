"""What a filter saves on a store that is sorted by its column."""

from argparse import Namespace
from functools import partial

import daskproto as dp

from .measuring import bytes_read, race, scratch, target, warm_up
from .workloads import flights

SHARE = 0.02  # of the rows, which the filter keeps


def filters(options: Namespace) -> None:
    """A fit of 2% of 20M stored flights at k = 20, by the column that they are sorted by, over one of all."""
    warm_up()
    frame = flights(options.data, int(2e7 * options.size)).sort_values("sched_dep_time", ignore_index=True)
    low, high = frame["sched_dep_time"].quantile([0.5, 0.5 + SHARE])
    between = [("sched_dep_time", ">", low), ("sched_dep_time", "<=", high)]
    with scratch(gigabytes=options.size) as folder:
        store = dp.ingest(frame, folder / "store")
        model = dp.KPrototypes(20, random_state=0)
        fits = {"whole": partial(model.fit, store), "some": partial(model.fit, store, filters=between)}
        times = race(fits)
        n_bytes = {name: bytes_read(fit) for name, fit in fits.items()}
    print(f"The filter keeps {model.sizes_.sum() / len(frame):.1%} of the rows.")
    target("its bytes, over the whole fit's", n_bytes["some"] / n_bytes["whole"], at_most=0.1)
    target(f"its {times['some']:.2f} s, over the whole fit's", times["some"] / times["whole"], at_most=0.2)


BENCHMARKS = [filters]
