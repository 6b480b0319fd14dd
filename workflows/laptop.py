"""Cluster a table several times larger than a memory budget, with no cluster to set up.

python workflows/laptop.py                        # makes a table of 100M rows first
python workflows/laptop.py customers.parquet -k 8
"""

import argparse
import sys
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import psutil
from tqdm import trange

import daskproto as dp

BASE_GB = 0.5  # the memory that the libraries take
THREAD_GB = 0.25  # and that of one thread's chunk, with its working copies

# The made-up table, for a run without an input.
N_SEGMENTS = 6
NUMBERS = ["age", "spend", "visits", "tenure", "basket"]
CATEGORIES = {"channel": ["app", "shop", "web"], "plan": ["basic", "family", "plus", "trial"]}
DEVIATION = 6  # of a number around its segment's mean; the means lie between 20 and 80
STRAY_SHARE = 0.2  # of the rows, which have another level than their segment's
FILE_ROWS = 2**20  # few enough that making a file stays within the budget


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", nargs="?", help="a Parquet file, folder or pattern")
    parser.add_argument("-k", type=int, default=N_SEGMENTS, help="the number of clusters (%(default)s)")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("build/laptop"), help="the results' folder (%(default)s)"
    )
    parser.add_argument("--rows", type=int, default=100_000_000, help="rows to make, without an input")
    parser.add_argument("--memory", type=float, default=1.0, help="the budget, in GB (%(default)s)")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    source = options.input
    if not source:
        source = make_customers(options.output / "customers", options.rows)

    with dask.config.set(num_workers=threads_within(options.memory)):
        store = dp.ingest(source, options.output / "table.zarr", overwrite=True, progress=True)
        model = dp.KPrototypes(options.k, random_state=0, progress=True).fit(store)
        model.write_labels(store, options.output / "labels.parquet")
    model.report(options.output / "report.html")
    model.save(options.output / "model.json")

    store_gb = sum(file.stat().st_size for file in Path(store.path).rglob("*")) / 1e9
    peak_gb = peak_bytes() / 1e9
    print(model.prototypes_.assign(rows=model.sizes_).round(1))
    print(f"Clustered {store_gb:.2f} GB in {peak_gb:.2f} GB of memory, on a budget of {options.memory:g} GB.")
    print(f"The labels, model and report are in {options.output}.")


def threads_within(budget_gb: float) -> int:
    """Give the most threads that fit the budget. Memory follows the threads, and not the number of rows."""
    affordable = (budget_gb - BASE_GB) // THREAD_GB
    return int(np.clip(affordable, 1, dask.system.CPU_COUNT))


def make_customers(folder: Path, n_rows: int) -> Path:
    """Write customers of made-up segments, a file at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("part-*.parquet"):  # an earlier run may have made more of them
        old.unlink()

    rng = np.random.default_rng(0)
    means = {name: rng.uniform(20, 80, N_SEGMENTS) for name in NUMBERS}
    for start in trange(0, n_rows, FILE_ROWS, desc="make", leave=False):
        segments = rng.integers(0, N_SEGMENTS, min(FILE_ROWS, n_rows - start))
        part = pd.DataFrame({name: rng.normal(means[name][segments], DEVIATION) for name in NUMBERS})
        for name, levels in CATEGORIES.items():
            strays = rng.random(len(part)) < STRAY_SHARE
            codes = (segments + strays) % len(levels)  # a stray takes the next level
            part[name] = pd.Categorical.from_codes(codes, levels)
        part.to_parquet(folder / f"part-{start // FILE_ROWS}.parquet")
    return folder


def peak_bytes() -> int:
    """Give the most memory that this process has held."""
    try:
        import resource
    except ImportError:  # on Windows
        memory = psutil.Process().memory_info()
        return getattr(memory, "peak_wset", memory.rss)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":  # macOS counts bytes, and Linux kibibytes
        return peak
    return peak * 1024


if __name__ == "__main__":
    main()
