"""The pruning papers' experiments, against our own unpruned vector code."""

from argparse import Namespace
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import daskproto as dp
from daskproto.fit.starts import from_frame
from daskproto.io.frames import from_pandas
from daskproto.schema.choices import Choices
from daskproto.solver.layouts import index_block
from daskproto.solver.lloyd import LloydOptions, lloyd
from daskproto.solver.pruning import Method, Pruning
from daskproto.solver.rows import Rows
from daskproto.table.runner import Runner

from .measuring import best, race, scratch, show, target, warm_up
from .workloads import kinds, noise, planted, public, spatial

METHODS = (None, "partial", "triangle", "grid", "bitmap", "auto")
UNSCALED = {"scale": None, "gamma": 1}
ITERATIONS = 30
# Jang et al. time KBP against Basic, KCP and PDC; these are the speed-ups over Basic that follow.
REPORTED = {"rows": (1_000_000, {"bitmap": 2.1, "grid": 2.1 / 1.1, "partial": 2.1 / 1.75})}
REPORTED["k"] = (10, {"bitmap": 2.01, "grid": 2.01 / 1.13, "partial": 2.01 / 1.71})


def compare(frame: pd.DataFrame, k: int, cell_rows: int = 256, **objective: Any) -> dict[str, Any]:
    """Time 30 iterations of each method on one thread, on one loaded chunk, from one start."""
    start = dp.KPrototypes(
        k,
        objective="classic",
        strategy="lloyd",
        init="random",
        max_iter=1,
        random_state=0,
        **kinds(frame),
        **objective,
    ).fit(frame)
    encoder = start._model.objective.encoder
    block, prototypes = (
        encoder.pack(Runner(from_pandas(frame, Choices())).head(encoder.names, len(frame))),
        from_frame(start.prototypes_, encoder),
    )
    layout = index_block(block, encoder.metric, cell_rows)
    indexed = layout, layout.arrange(block)
    made = {}

    def run(method: str | None, iterations: int, ordered: bool) -> None:
        """An index is stored; `ordered` leaves out even putting the rows in its order."""
        stored = (lambda: indexed) if ordered else (lambda: (indexed[0], indexed[0].arrange(block)))
        data = Rows(block, encoder.metric, Pruning(Method(method)), iterations, stored)
        made[method, iterations] = (
            lloyd(data, prototypes, LloydOptions(iterations, 0)).n_iter,
            data.n_distances,
        )

    whole = race({method: partial(run, method, ITERATIONS, False) for method in METHODS}, 5)
    steps = race(
        {
            (method, count): partial(run, method, count, True)
            for method in (None, "bitmap")
            for count in (1, ITERATIONS)
        },
        5,
    )
    plain, bitmap = (
        (steps[method, ITERATIONS] - steps[method, 1]) / (made[method, ITERATIONS][0] - 1)
        for method in (None, "bitmap")
    )
    return {
        "unpruned ns": 1e9 * plain / len(frame),
        "bitmap per iteration": plain / bitmap,
        "ordering ns": 1e9 * best(lambda: indexed[0].arrange(block)) / len(frame),
        **{method: whole[None] / whole[method] for method in METHODS[1:]},
        "auto over best": whole["auto"] / min(whole[method] for method in METHODS[:-1]),
        "bitmap/grid distances": made["bitmap", ITERATIONS][1] / made["grid", ITERATIONS][1],
    }


def triangle_sweeps(poker: pd.DataFrame) -> list[dict[str, Any]]:
    fit = partial(
        dp.KPrototypes, 100, objective="classic", strategy="lloyd", max_iter=ITERATIONS, tol=0, random_state=0
    )
    plain, rows = fit(pruning=None).fit(poker), []
    for alpha, first in [
        *((alpha, 2) for alpha in (0.05, 0.1, 0.2, 0.4, 0.8, 1)),
        *((0.1, first) for first in (3, 5, 10)),
    ]:
        model = fit(pruning="triangle", alpha=alpha, prune_from=first).fit(poker)
        fewer, dearer = 1 - model.n_distances_ / plain.n_distances_, model.cost_ / plain.cost_ - 1
        rows.append(
            {
                "alpha": alpha,
                "prune_from": first,
                "% fewer": 100 * fewer,
                "% more cost": 100 * dearer,
                "iterations": model.n_iter_,
            }
        )
    return rows


def index_bytes(frame: pd.DataFrame) -> float:
    with scratch(1) as folder:
        dp.ingest(frame, folder / "store")
        return sum(
            file.stat().st_size for file in (folder / "store/index").rglob("*") if file.is_file()
        ) / len(frame)


def draw(sweeps: dict[str, pd.DataFrame], poker: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplots(2, 3).ravel()
    for axes, (name, results) in zip(panels, sweeps.items(), strict=False):
        for method in METHODS[1:]:
            (line,) = axes.plot(results[name], results[method], "o-", markersize=3, label=method)
            if method in REPORTED.get(name, (0, {}))[1]:
                axes.plot(
                    REPORTED[name][0], REPORTED[name][1][method], "*", color=line.get_color(), markersize=12
                )
        axes.axhline(1, color="grey", linewidth=0.5)
        axes.set(xlabel=name, ylabel="speed-up over 30 iterations")
    panels[0].legend()
    for axes, varied, rows, theirs in (
        (panels[4], "alpha", poker[poker["prune_from"] == 2], ([0.1, 0.8], [81.65, 59.2])),
        (panels[5], "prune_from", poker[poker["alpha"] == 0.1], ([1, 2], [81.11, 81.65])),
    ):
        axes.plot(rows[varied], rows["% fewer"], "o-", color="tab:orange", markersize=3)
        axes.plot(*theirs, "*", color="tab:orange", markersize=12)
        axes.set(xlabel=varied, ylabel="% fewer distances on Poker, k = 100")
    figure.suptitle(
        "Lines: ours, against unpruned vector code, set-up included. Stars: the papers', against scalar code."
    )
    return figure


def papers(options: Namespace) -> None:
    """Speed-ups of each pruning method over pruning=None, and the papers' sweeps."""
    warm_up()
    n = int(1e6 * options.size)
    local, postcodes = spatial(n, local=True), public(options.data, "uk_postcodes.parquet")[0]
    coarse = postcodes[["easting", "northing", "quality", "country", "nhs_region", "nhs_authority", "county"]]
    grid = {
        "uniform": spatial(n),
        "local": local,
        "normal": spatial(n, normal=True),
        "normal local": spatial(n, normal=True, local=True),
    }
    cases = [(name, frame, k, UNSCALED) for name, frame in grid.items() for k in (10, 100)]
    cases += [("postcodes", coarse, k, {"coordinates": ["easting", "northing"]}) for k in (10, 100)]
    cases += [("2 + 16", spatial(n, 16), 3, UNSCALED)]
    cases += [
        (name, make(n // 2), k, {})
        for name, make in (("noise", noise), ("blobs", planted))
        for k in (10, 100)
    ]
    results = show(
        [{"workload": name, "k": k} | compare(frame, k, **objective) for name, frame, k, objective in cases]
    )
    sweeps = {
        "rows": [
            {"rows": rows} | compare(local[:rows], 10, **UNSCALED) for rows in (n // 10, n // 4, n // 2, n)
        ],
        "k": [{"k": k} | compare(local, k, **UNSCALED) for k in (5, 10, 20, 50)],
        "categories": [
            {"categories": q} | compare(spatial(n, q, local=True), 10, **UNSCALED) for q in (5, 10, 20)
        ],
        "rows to a cell": [
            {"rows to a cell": rows} | compare(local, 10, rows, **UNSCALED) for rows in (64, 256, 1024, 4096)
        ],
    }
    tables = {name: show(rows) for name, rows in sweeps.items()}
    poker = show(triangle_sweeps(public(options.data, "poker_hand_train.parquet")[0]))
    draw(tables, poker).savefig(options.figures / "papers.png", dpi=80)

    lead, papered = (
        results.set_index(["k", "workload"])["bitmap per iteration"],
        poker.query("alpha == 0.1 and prune_from == 2"),
    )
    target("bitmap per iteration, k = 10", lead[10][list(grid)].min(), at_least=3)
    target("bitmap per iteration, k = 100", lead[100][list(grid)].min(), at_least=5)
    target("bitmap per iteration, postcodes, k = 100", lead[100]["postcodes"], at_least=3)
    following = results[results["workload"].str.contains("local|postcodes")]
    target(
        "bitmap's distances over the grid's, where categories follow place",
        following["bitmap/grid distances"].max(),
        at_most=0.999,
    )
    target("percent fewer distances on Poker", papered["% fewer"].item(), at_least=82)
    target("percent more cost", papered["% more cost"].item(), at_most=1)
    target("auto over the best method", results["auto over best"].max(), at_most=1.15)
    target("index bytes a row", max(map(index_bytes, (local, spatial(n, 20), noise(n)))), at_most=5)


BENCHMARKS = [papers]
