"""From a DataFrame to labels, beside the peers, whose encoding is counted."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean

import daskproto as dp

from . import peers
from .measuring import Row, Timed, best, show, target, timed, warm_up
from .workloads import REAL_TABLES, drawn_again, planted, real_features

N_CLUSTERS = 20
OUR_COLOUR = "#1f77b4"
PEER_COLOUR = "#9aa5b1"


class Peer(NamedTuple):
    labels: Callable[[pd.DataFrame, float], np.ndarray]  # of a table, given gamma
    repeats: int  # fewer for a slow one


def on_one_hot(cluster: Callable[[np.ndarray, int], np.ndarray], repeats: int) -> Peer:
    return Peer(lambda frame, gamma: cluster(peers.one_hot(frame, gamma), N_CLUSTERS), repeats)


def pipeline_labels(frame: pd.DataFrame, gamma: float) -> np.ndarray:
    pipeline = peers.pipeline(frame, N_CLUSTERS, n_init=1).fit(frame)
    return pipeline["kmeans"].labels_


def compare(frame: pd.DataFrame, others: dict[str, Peer]) -> list[Row]:
    """Give each library's best time, and the classic cost of its labels. Peers take gamma from our fit."""
    ours = {
        "daskproto": dp.KPrototypes(N_CLUSTERS, random_state=0),
        "daskproto, classic": dp.KPrototypes(N_CLUSTERS, objective="classic", random_state=0),
    }
    runs = {}
    for library, model in ours.items():
        seconds = best(partial(model.fit, frame))
        runs[library] = Timed(seconds, model.labels_)
    gamma = ours["daskproto"].gamma_
    for library, peer in others.items():
        tries = [timed(partial(peer.labels, frame, gamma)) for _ in range(peer.repeats)]
        runs[library] = min(tries, key=lambda run: run.seconds)

    costs = {library: peers.objective(frame, run.result, gamma) for library, run in runs.items()}
    return [
        {
            "library": library,
            "seconds": run.seconds,
            "our lead": run.seconds / runs["daskproto"].seconds,
            "cost over ours": costs[library] / costs["daskproto"],
        }
        for library, run in runs.items()
    ]


def draw_seconds(seconds: dict[str, float], title: str, path: Path) -> None:
    """Draw a bar for each library, with the fastest on top."""
    from matplotlib.figure import Figure

    libraries = sorted(seconds, key=lambda library: seconds[library], reverse=True)
    captions = []
    colours = []
    for library in libraries:
        caption = f"{seconds[library]:.2g} s"
        if library == "daskproto":
            colours.append(OUR_COLOUR)
        else:
            colours.append(PEER_COLOUR)
            caption += f"  ({seconds[library] / seconds['daskproto']:.0f}×)"
        captions.append(caption)

    figure = Figure(figsize=(7, 2.3), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(libraries, [seconds[library] for library in libraries], color=colours)
    axes.bar_label(bars, captions, padding=4)
    axes.set(title=title, xticks=[], xmargin=0.2)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)


def end_to_end(options: Namespace) -> None:
    """From a DataFrame of 4M rows, 8 + 8 columns, to labels at k = 20, with the peers' encoding counted."""
    warm_up()
    frame = planted(int(4e6 * options.size))
    others = {
        "faiss": on_one_hot(peers.faiss, repeats=3),
        "scikit-learn": on_one_hot(peers.scikit_learn, repeats=2),
        "dask-ml": on_one_hot(peers.dask_ml, repeats=1),
        "scikit-learn pipeline": Peer(pipeline_labels, repeats=1),
    }
    results = show(compare(frame, others)).set_index("library")
    for library, goal in {"faiss": 8, "scikit-learn": 50, "dask-ml": 50}.items():
        target(f"lead over {library}", results["our lead"][library], at_least=goal)
    least_of_peers = results["cost over ours"][list(others)].min()
    # The same clusters may differ in cost by rounding.
    target("our cost over the best peer's", 1 / least_of_peers, at_most=1.000001)

    drawn = results["seconds"].drop("daskproto, classic").to_dict()
    title = f"DataFrame to labels: {len(frame):,} rows, 8 + 8 columns, k = {N_CLUSTERS}"
    draw_seconds(drawn, title, options.figures / "speed.png")


def real_frames(options: Namespace) -> None:
    """From DataFrames of real tables, drawn again to 4M rows, to labels at k = 20, beside two peers."""
    warm_up()
    others = {
        "faiss": on_one_hot(peers.faiss, repeats=2),
        "scikit-learn": on_one_hot(peers.scikit_learn, repeats=1),
    }
    rows = []
    for name in REAL_TABLES:
        frame = drawn_again(real_features(options.data, name), int(4e6 * options.size))
        rows += [{"table": name} | row for row in compare(frame, others)]
    results = show(rows).drop(columns="table")
    means = results.groupby("library", sort=False).agg(gmean)
    show(means.reset_index(names="geometric mean").to_dict("records"))


BENCHMARKS = [end_to_end, real_frames]
