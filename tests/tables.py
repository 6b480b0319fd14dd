"""Seeded tables, and ways to compare models."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import daskproto as dp

ROOT = Path(__file__).parent.parent
PENGUINS, FLIGHTS = ROOT / "data/penguins.csv", ROOT / "data/flights.parquet"
COMMAND = [sys.executable, "-m", "daskproto"]


Classic = partial(dp.KPrototypes, objective="classic")


def blobs(n=2000, k=4, numbers=3, categories=2, seed=0, missing=0.0, spread=4.0, levels=5):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, k, n)
    columns = {f"x{j}": rng.normal(0, spread, k)[labels] + rng.normal(size=n) for j in range(numbers)}
    for j in range(categories):
        codes = np.where(rng.random(n) < 0.7, rng.integers(0, levels, k)[labels], rng.integers(0, levels, n))
        columns[f"c{j}"] = np.char.add("level", codes.astype(str))
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < missing) if missing else frame


def places(n=20_000, seed=0):
    """Two coordinates, and categories that follow them."""
    x, y = np.random.default_rng(seed).uniform(0, 100, (2, n))
    return pd.DataFrame(
        {"x": x, "y": y, "band": (x // 10).astype(str), "zone": (y // 20).astype(str)}
    ).astype({"band": "category", "zone": "category"})


def assert_same_model(first, second):
    pd.testing.assert_frame_equal(first.prototypes_, second.prototypes_, check_exact=True)
    assert first.cost_ == second.cost_
    assert first.sizes_.tolist() == second.sizes_.tolist()


def run(*command, **options):
    """Run a program that has to succeed, and give its output."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
