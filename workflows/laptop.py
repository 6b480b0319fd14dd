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

BASE_GB, THREAD_GB = 0.5, 0.25  # the libraries, and one thread's chunk with its working copies


def make_customers(folder: Path, n_rows: int, step: int = 2**20) -> Path:
    """Write customers of six made-up segments, a file at a time."""
    rng = np.random.default_rng(0)
    numbers = {name: rng.uniform(20, 80, 6) for name in ("age", "spend", "visits", "tenure", "basket")}
    levels = {"channel": ["app", "shop", "web"], "plan": ["basic", "family", "plus", "trial"]}
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("part-*.parquet"):
        old.unlink()
    for start in trange(0, n_rows, step, desc="make", leave=False):
        segments = rng.integers(0, 6, min(step, n_rows - start))
        part = pd.DataFrame({name: rng.normal(means[segments], 6) for name, means in numbers.items()})
        for name, values in levels.items():
            codes = (segments + (rng.random(len(part)) < 0.2)) % len(values)
            part[name] = pd.Categorical.from_codes(codes, values)
        part.to_parquet(folder / f"part-{start // step}.parquet")
    return folder


def peak_bytes() -> int:
    try:
        import resource
    except ImportError:  # on Windows
        memory = psutil.Process().memory_info()
        return getattr(memory, "peak_wset", memory.rss)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", nargs="?", help="a Parquet file, folder or pattern")
    parser.add_argument("-k", type=int, default=6, help="the number of clusters")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/laptop"))
    parser.add_argument("--rows", type=int, default=100_000_000, help="rows to make, without an input")
    parser.add_argument("--memory", type=float, default=1.0, help="the budget, in GB")
    options = parser.parse_args()
    source = options.input or make_customers(options.output / "customers", options.rows)

    # Memory follows the number of threads, and not the number of rows.
    threads = int(np.clip((options.memory - BASE_GB) // THREAD_GB, 1, dask.system.CPU_COUNT))
    with dask.config.set(num_workers=threads):
        store = dp.ingest(source, options.output / "table.zarr", overwrite=True, progress=True)
        model = dp.KPrototypes(options.k, random_state=0, progress=True).fit(store)
        model.write_labels(store, options.output / "labels.parquet")
    model.report(options.output / "report.html")
    model.save(options.output / "model.json")

    size = sum(file.stat().st_size for file in Path(store.path).rglob("*")) / 1e9
    peak = peak_bytes() / 1e9
    print(model.prototypes_.assign(rows=model.sizes_).round(1))
    print(f"Clustered {size:.2f} GB in {peak:.2f} GB of memory, on a budget of {options.memory:g} GB.")
    print(f"The labels, model and report are in {options.output}.")


if __name__ == "__main__":
    main()
