"""daskproto beside its peers."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import zarr

import daskproto as dp

from . import peers
from .measuring import best, race, scratch, show, target, timed, warm_up
from .workloads import noise, planted, spatial

SHAPES: dict[str, Callable[[int], pd.DataFrame]] = {
    "2 + 5 spatial": partial(spatial, local=True),
    "5 + 5 noise": noise,
    "8 + 8 blobs": planted,
    "33 + 3 blobs": partial(planted, n_numbers=33, n_categories=3),
}
DEPENDENCIES = "numpy, pandas, pyarrow, numba, zarr, sklearn.base, dask.array,"
DEPENDENCIES += " dask.dataframe, distributed, matplotlib.figure, jinja2"


def per_iteration(run: Callable[[int], int], most: int, repeats: int = 2) -> float:
    """Give the seconds of one more iteration. `run` takes a limit, and returns the iterations made."""
    made = {limit: run(limit) for limit in (1, most)}
    times = race({limit: partial(run, limit) for limit in made}, repeats)
    return (times[most] - times[1]) / max(made[most] - made[1], 1)


def iteration_times(frame: pd.DataFrame, k: int) -> dict[str, float]:
    """Give each library's nanoseconds per row and iteration."""
    from faiss import Kmeans
    from FasterKModes import FasterKPrototypes
    from sklearn.cluster import KMeans

    model = dp.KPrototypes(k, objective="classic", init=frame[:k], strategy="lloyd", tol=0, max_iter=1).fit(
        frame
    )
    matrix, (scaled, codes) = peers.one_hot(frame, model.gamma_), peers.scaled_and_coded(frame)
    scaled, mixed = (
        np.ascontiguousarray(scaled),
        np.hstack([scaled, codes], dtype=np.float32)[: len(frame) // 16],
    )

    def scikit_learn(data: np.ndarray, limit: int) -> int:
        return KMeans(k, init=data[:k], tol=0, max_iter=limit).fit(data).n_iter_

    def faiss(limit: int) -> int:
        run = Kmeans(matrix.shape[1], k, niter=limit, max_points_per_centroid=len(matrix))
        run.train(matrix, init_centroids=matrix[:k])
        return len(run.obj)

    def faster_kmodes(limit: int) -> int:
        run = FasterKPrototypes(
            k,
            max_iter=limit,
            n_init=1,
            init="random",
            print_log=False,
            gamma=model.gamma_,
            n_jobs=os.cpu_count(),
            random_state=0,
        )
        run.fit(np.ascontiguousarray(mixed), list(range(scaled.shape[1], mixed.shape[1])))
        return limit

    times = {
        "daskproto": per_iteration(lambda limit: model.set_params(max_iter=limit).fit(frame).n_iter_, 31, 5),
        "scikit-learn": per_iteration(partial(scikit_learn, matrix), 11),
        "faiss": per_iteration(faiss, 6, 1),
        "FasterKModes": per_iteration(faster_kmodes, 6, 1) * len(frame) / len(mixed),
        "numbers alone": per_iteration(partial(scikit_learn, scaled), 31),
    }
    if k == 10:  # on 2,000 rows, since it is linear and slow
        few = frame[:2000]
        one = per_iteration(
            lambda limit: peers.kmodes(few, k, model.gamma_, init="random", n_init=1, max_iter=limit).n_iter_,
            4,
            1,
        )
        times["kmodes"] = one * len(frame) / len(few)
    return {name: 1e9 * seconds / len(frame) for name, seconds in times.items()}


def iteration(options: Namespace) -> None:
    """One exact iteration, in nanoseconds per row."""
    warm_up()
    frames = {name: make(int(2**20 * options.size)) for name, make in SHAPES.items()}
    times = show(
        [
            {"shape": name, "k": k} | iteration_times(frame, k)
            for name, frame in frames.items()
            for k in (10, 100)
        ]
    )
    lead = times[["scikit-learn", "faiss", "FasterKModes"]].min(axis=1) / times["daskproto"]
    target("least lead over the fastest peer", lead.min(), at_least=3)
    target("its geometric mean", np.exp(np.log(lead).mean()), at_least=15)
    target("least lead over kmodes", (times["kmodes"] / times["daskproto"]).min(), at_least=2000)
    target(
        "least lead over scikit-learn on the numbers alone",
        (times["numbers alone"] / times["daskproto"]).min(),
        at_least=1,
    )


def wide(options: Namespace) -> None:
    """One iteration on 1M rows of 27 + 2 columns at k = 90, beside scikit-learn on one-hot columns."""
    from sklearn.cluster import KMeans

    warm_up()
    frame = planted(int(2**20 * options.size), 27, 2)
    model = dp.KPrototypes(90, init=frame[:90], strategy="lloyd", tol=0, max_iter=1).fit(frame)
    matrix = peers.one_hot(frame, model.gamma_)
    for pruning in "auto", None:
        ours = per_iteration(
            lambda limit, how=pruning: model.set_params(max_iter=limit, pruning=how).fit(frame).n_iter_, 21, 3
        )
        theirs = per_iteration(
            lambda limit: KMeans(90, init=matrix[:90], tol=0, max_iter=limit).fit(matrix).n_iter_, 11
        )
        target(f"pruning={pruning}: {1e9 * ours / len(frame):.1f} ns a row, lead", theirs / ours, at_least=4)


def end_to_end(options: Namespace) -> None:
    """From a DataFrame of 4M rows, 8 + 8 columns, to labels at k = 20, with the peers' encoding counted."""
    warm_up()
    frame, model = planted(int(4e6 * options.size)), dp.KPrototypes(20, random_state=0)
    classic = dp.KPrototypes(20, objective="classic", random_state=0)
    runs: dict[str, Any] = {
        "daskproto": (best(lambda: model.fit(frame)), model.labels_),
        "daskproto, classic": (best(lambda: classic.fit(frame)), classic.labels_),
    }
    for name, peer, repeats in (
        ("faiss", peers.faiss, 3),
        ("scikit-learn", peers.scikit_learn, 2),
        ("dask-ml", peers.dask_ml, 1),
    ):
        tries = [
            timed(lambda peer=peer: peer(peers.one_hot(frame, model.gamma_), 20)) for _ in range(repeats)
        ]
        runs[name] = min(tries, key=lambda run: run[0])
    runs["scikit-learn pipeline"] = timed(lambda: peers.pipeline(frame, 20, 1).fit(frame)[-1].labels_)
    costs = {name: peers.objective(frame, labels, model.gamma_) for name, (_, labels) in runs.items()}
    leads = {name: seconds / runs["daskproto"][0] for name, (seconds, _) in runs.items()}
    show(
        [
            {
                "library": name,
                "seconds": runs[name][0],
                "our lead": leads[name],
                "cost over ours": costs[name] / costs["daskproto"],
            }
            for name in runs
        ]
    )
    for name, goal in (("faiss", 8), ("scikit-learn", 50), ("dask-ml", 50)):
        target(f"lead over {name}", leads[name], at_least=goal)
    least = min(cost for name, cost in costs.items() if not name.startswith("daskproto"))
    target("our cost over the best peer's", costs["daskproto"] / least, at_most=1.000001)

    from matplotlib.figure import Figure

    del runs["daskproto, classic"]
    figure = Figure(figsize=(7, 2.3), layout="constrained")
    axes, names = figure.subplots(), sorted(runs, key=leads.__getitem__, reverse=True)
    bars = axes.barh(
        names, [runs[name][0] for name in names], color=["#9aa5b1"] * (len(names) - 1) + ["#1f77b4"]
    )
    axes.bar_label(
        bars,
        [f"{runs[name][0]:.2g} s" + f"  ({leads[name]:.0f}×)" * (name != "daskproto") for name in names],
        padding=4,
    )
    axes.set(title=f"DataFrame to labels: {len(frame):,} rows, 8 + 8 columns, k = 20", xticks=[], xmargin=0.2)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(options.figures / "speed.png", dpi=110)


def from_store(options: Namespace) -> None:
    """A default fit from a store of 10M rows, 5 + 5 columns, k = 10, against reading it with zarr."""
    warm_up()
    with scratch(2) as folder:
        frame = noise(int(1e7 * options.size))
        store, bare = dp.ingest(frame, folder / "store"), zarr.open_group(folder / "bare")
        for name, array in zarr.open_group(store.path).arrays():
            bare.create_array(name, data=array[:], chunks=array.chunks, compressors=None)
        times = race(
            {
                "fit": lambda: dp.KPrototypes(10, random_state=0).fit(store),
                "read": lambda: [bare[name][:].size for name in frame],
            }
        )
    show([times])
    target("fit, in bare reads", times["fit"] / times["read"], at_most=20)


def latency(options: Namespace) -> None:
    """Predicting and small fits, against a scikit-learn pipeline of scaler, one-hot encoder and KMeans."""
    warm_up()
    frame = planted(int(1e7 * options.size), 5, 5, 10)
    small, one = frame[:1000], frame[:1]
    ours, theirs = dp.KPrototypes(10, n_init=10, random_state=0), peers.pipeline(frame, 10, 10)
    for what, method, data, repeats, goal in (
        ("fit 1,000 rows, ten starts", "fit", small, 20, 2),
        ("predict one row", "predict", one, 200, 2),
        (f"predict {len(frame):,} rows", "predict", frame, 2, 5),
    ):
        times = race({model: partial(getattr(model, method), data) for model in (ours, theirs)}, repeats)
        target(f"{what}: {1e3 * times[ours]:.3g} ms, lead", times[theirs] / times[ours], at_least=goal)


def command_line(options: Namespace) -> None:
    """`daskproto cluster data/penguins.csv` with its report, first and later runs."""
    with scratch(0) as folder:
        run = partial(
            subprocess.run,
            check=True,
            capture_output=True,
            env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")},
        )
        cluster = partial(
            run, [sys.executable, "-m", "daskproto", "cluster", "data/penguins.csv", "-o", folder / "out"]
        )
        first = timed(cluster)[0]
        times = race(
            {"cluster": cluster, "import": partial(run, [sys.executable, "-c", f"import {DEPENDENCIES}"])}
        )
    show([times | {"first run": first}])
    target("cluster, over importing its dependencies", times["cluster"] / times["import"], at_most=2)
    target("seconds of compiling", first - times["cluster"], at_most=20)


BENCHMARKS = [iteration, wide, end_to_end, from_store, latency, command_line]
