"""daskproto beside its peers: single iterations, small jobs and the command line."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import daskproto as dp

from . import peers
from .measuring import race, scratch, show, target, timed, warm_up
from .workloads import noise, planted, spatial

SHAPES: dict[str, Callable[[int], pd.DataFrame]] = {
    "2 + 5 spatial": partial(spatial, local=True),
    "5 + 5 noise": noise,
    "8 + 8 blobs": planted,
    "33 + 3 blobs": partial(planted, n_numbers=33, n_categories=3),
}
# What `daskproto cluster` has to import, whatever its own code does.
DEPENDENCIES = [
    "numpy",
    "pandas",
    "pyarrow",
    "numba",
    "zarr",
    "sklearn.base",
    "dask.array",
    "dask.dataframe",
    "distributed",
    "matplotlib.figure",
    "jinja2",
]
# These two peers are slow, and linear in the rows, so they are timed on some and scaled up.
FASTER_KMODES_SHARE = 1 / 16
KMODES_ROWS = 2000


def per_iteration(run: Callable[[int], int], most: int, repeats: int = 2) -> float:
    """Give the seconds of one more iteration. `run` takes a limit, and returns the iterations made.

    The difference between a run of one iteration and a run of `most` leaves out what a fit does only once.
    """
    made = {limit: run(limit) for limit in (1, most)}
    times = race({limit: partial(run, limit) for limit in made}, repeats)
    return (times[most] - times[1]) / max(made[most] - made[1], 1)


# Each of these fits for at most `limit` iterations, and gives how many it made.


def run_ours(model: dp.KPrototypes, frame: pd.DataFrame, limit: int) -> int:
    return model.set_params(max_iter=limit).fit(frame).n_iter_


def run_scikit_learn(matrix: np.ndarray, k: int, limit: int) -> int:
    return KMeans(k, init=matrix[:k], tol=0, max_iter=limit).fit(matrix).n_iter_


def run_faiss(matrix: np.ndarray, k: int, limit: int) -> int:
    from faiss import Kmeans

    model = Kmeans(matrix.shape[1], k, niter=limit, max_points_per_centroid=len(matrix))  # no sampling
    model.train(matrix, init_centroids=matrix[:k])
    return len(model.obj)


def run_faster_kmodes(mixed: np.ndarray, n_numbers: int, k: int, gamma: float, limit: int) -> int:
    from FasterKModes import FasterKPrototypes

    model = FasterKPrototypes(
        k,
        max_iter=limit,
        n_init=1,
        init="random",
        print_log=False,
        gamma=gamma,
        n_jobs=os.cpu_count(),
        random_state=0,
    )
    categorical = list(range(n_numbers, mixed.shape[1]))
    model.fit(np.ascontiguousarray(mixed), categorical)
    return limit


def run_kmodes(frame: pd.DataFrame, k: int, gamma: float, limit: int) -> int:
    return peers.kmodes(frame, k, gamma, init="random", n_init=1, max_iter=limit).n_iter_


def iteration_times(frame: pd.DataFrame, k: int) -> dict[str, float]:
    """Give each library's nanoseconds per row and iteration."""
    model = dp.KPrototypes(k, objective="classic", init=frame[:k], strategy="lloyd", tol=0, max_iter=1)
    gamma = model.fit(frame).gamma_
    matrix = peers.one_hot(frame, gamma)
    scaled, codes = peers.scaled_and_coded(frame)
    numbers = np.ascontiguousarray(scaled)
    mixed = np.hstack([numbers, codes], dtype=np.float32)[: int(FASTER_KMODES_SHARE * len(frame))]
    faster_kmodes = partial(run_faster_kmodes, mixed, numbers.shape[1], k, gamma)

    seconds = {
        "daskproto": per_iteration(partial(run_ours, model, frame), most=31, repeats=5),
        "scikit-learn": per_iteration(partial(run_scikit_learn, matrix, k), most=11),
        "faiss": per_iteration(partial(run_faiss, matrix, k), most=6, repeats=1),
        "FasterKModes": per_iteration(faster_kmodes, most=6, repeats=1) * len(frame) / len(mixed),
        "numbers alone": per_iteration(partial(run_scikit_learn, numbers, k), most=31),
    }
    if k == 10:  # more clusters would take kmodes too long
        few = frame[:KMODES_ROWS]
        on_few = per_iteration(partial(run_kmodes, few, k, gamma), most=4, repeats=1)
        seconds["kmodes"] = on_few * len(frame) / len(few)
    return {library: 1e9 * each / len(frame) for library, each in seconds.items()}


def iteration(options: Namespace) -> None:
    """One exact iteration, in nanoseconds per row."""
    warm_up()
    rows = []
    for name, make in SHAPES.items():
        frame = make(int(2**20 * options.size))
        for k in (10, 100):
            rows.append({"shape": name, "k": k, **iteration_times(frame, k)})
    times = show(rows)
    ours = times["daskproto"]
    lead = times[["scikit-learn", "faiss", "FasterKModes"]].min(axis=1) / ours
    lead_on_numbers = times["numbers alone"] / ours
    target("least lead over the fastest peer", lead.min(), at_least=3)
    target("its geometric mean", np.exp(np.log(lead).mean()), at_least=15)
    target("least lead over kmodes", (times["kmodes"] / ours).min(), at_least=2000)
    target("least lead over scikit-learn on the numbers alone", lead_on_numbers.min(), at_least=1)


def wide(options: Namespace) -> None:
    """One iteration on 1M rows of 27 + 2 columns at k = 90, beside scikit-learn on one-hot columns."""
    warm_up()
    k = 90
    frame = planted(int(2**20 * options.size), n_numbers=27, n_categories=2)
    model = dp.KPrototypes(k, init=frame[:k], strategy="lloyd", tol=0, max_iter=1).fit(frame)
    matrix = peers.one_hot(frame, model.gamma_)
    for pruning in ("auto", None):
        model.set_params(pruning=pruning)
        ours = per_iteration(partial(run_ours, model, frame), most=21, repeats=3)
        theirs = per_iteration(partial(run_scikit_learn, matrix, k), most=11)
        target(f"pruning={pruning}: {1e9 * ours / len(frame):.1f} ns a row, lead", theirs / ours, at_least=4)


def latency(options: Namespace) -> None:
    """Predicting and small fits, against a scikit-learn pipeline of scaler, one-hot encoder and KMeans."""
    warm_up()
    frame = planted(int(1e7 * options.size), n_numbers=5, n_categories=5, k=10)
    models = {
        "ours": dp.KPrototypes(10, n_init=10, random_state=0),
        "theirs": peers.pipeline(frame, 10, n_init=10),
    }

    def compare(what: str, method: str, data: pd.DataFrame, repeats: int, least_lead: float) -> None:
        times = race({name: partial(getattr(model, method), data) for name, model in models.items()}, repeats)
        lead = times["theirs"] / times["ours"]
        target(f"{what}: {1e3 * times['ours']:.3g} ms, lead", lead, at_least=least_lead)

    compare("fit 1,000 rows, ten starts", "fit", frame[:1000], repeats=20, least_lead=2)
    compare("predict one row", "predict", frame[:1], repeats=200, least_lead=2)
    compare(f"predict {len(frame):,} rows", "predict", frame, repeats=2, least_lead=5)


def command_line(options: Namespace) -> None:
    """`daskproto cluster data/penguins.csv` with its report, first and later runs."""
    with scratch(gigabytes=0) as folder:
        # With an empty cache, the first run has to compile.
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

        def python(*arguments: str | Path) -> None:
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)

        cluster = partial(python, "-m", "daskproto", "cluster", "data/penguins.csv", "-o", folder / "out")
        imports = partial(python, "-c", f"import {', '.join(DEPENDENCIES)}")
        first_seconds = timed(cluster).seconds
        times = race({"cluster": cluster, "import": imports})
    show([times | {"first run": first_seconds}])
    target("cluster, over importing its dependencies", times["cluster"] / times["import"], at_most=2)
    target("seconds of compiling", first_seconds - times["cluster"], at_most=20)


BENCHMARKS = [iteration, wide, latency, command_line]
