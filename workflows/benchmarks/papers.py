"""The pruning papers' experiments, against our own unpruned vector code."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import daskproto as dp
from daskproto.fit.starts import from_frame
from daskproto.io.frames import from_pandas
from daskproto.schema.choices import Choices
from daskproto.solver.kernels.arrays import Block
from daskproto.solver.layouts import Layout, index_block
from daskproto.solver.lloyd import LloydOptions, lloyd
from daskproto.solver.pruning import Method, Pruning
from daskproto.solver.rows import Rows
from daskproto.table.runner import Runner

from .measuring import Row, best, files_under, race, scratch, show, target, warm_up
from .workloads import kinds, noise, planted, public, real_features, spatial

METHODS = (None, "partial", "triangle", "grid", "bitmap", "auto")
UNSCALED = {"scale": None, "gamma": 1}  # as in the papers
ITERATIONS = 30
REPEATS = 5


class Reported(NamedTuple):
    """A paper's speed-ups over no pruning, by method, at one point of a sweep."""

    at: int
    speed_ups: dict[str, float]


# Jang et al. time KBP against Basic, KCP and PDC; these are the speed-ups over Basic that follow.
REPORTED = {
    "rows": Reported(1_000_000, {"bitmap": 2.1, "grid": 2.1 / 1.1, "partial": 2.1 / 1.75}),
    "k": Reported(10, {"bitmap": 2.01, "grid": 2.01 / 1.13, "partial": 2.01 / 1.71}),
}
# The percentage fewer distances that the triangle paper reports on Poker, by each parameter's value.
REPORTED_ON_POKER = {"alpha": {0.1: 81.65, 0.8: 59.2}, "prune_from": {1: 81.11, 2: 81.65}}


class Effort(NamedTuple):
    n_iter: int
    n_distances: int


class Experiment:
    """One loaded chunk, its index and one start, on which each method runs Lloyd's algorithm."""

    def __init__(self, frame: pd.DataFrame, k: int, cell_rows: int, objective: dict[str, Any]) -> None:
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
        chunk = Runner(from_pandas(frame, Choices())).head(encoder.names, len(frame))
        self.metric = encoder.metric
        self.block = encoder.pack(chunk)
        self.start = from_frame(start.prototypes_, encoder)
        self.layout = index_block(self.block, self.metric, cell_rows)
        self.arranged = self.arrange()

    def arrange(self) -> Block:
        return self.layout.arrange(self.block)

    def run(self, method: str | None, iterations: int, prearranged: bool = False) -> Effort:
        """The index counts as stored. `prearranged` leaves out even putting the rows in its order."""

        def read_index() -> tuple[Layout, Block]:
            return self.layout, self.arranged if prearranged else self.arrange()

        rows = Rows(self.block, self.metric, Pruning(Method(method)), iterations, read_index)
        run = lloyd(rows, self.start, LloydOptions(max_iter=iterations, tol=0))
        return Effort(run.n_iter, rows.n_distances)

    def seconds_an_iteration(self, methods: Sequence[str | None]) -> list[float]:
        """Leave out the first iteration, which has the set-up."""
        works = {
            (method, count): partial(self.run, method, count, prearranged=True)
            for method in methods
            for count in (1, ITERATIONS)
        }
        seconds = race(works, REPEATS)
        result = []
        for method in methods:
            n_later = self.run(method, ITERATIONS).n_iter - 1
            result.append((seconds[method, ITERATIONS] - seconds[method, 1]) / n_later)
        return result


def compare(frame: pd.DataFrame, k: int, cell_rows: int = 256, **objective: Any) -> Row:
    """Time 30 iterations of each method on one thread."""
    experiment = Experiment(frame, k, cell_rows, objective)
    seconds = race({method: partial(experiment.run, method, ITERATIONS) for method in METHODS}, REPEATS)
    unpruned_step, bitmap_step = experiment.seconds_an_iteration([None, "bitmap"])
    best_fixed = min(seconds[method] for method in METHODS if method != "auto")
    bitmap_distances = experiment.run("bitmap", ITERATIONS).n_distances
    grid_distances = experiment.run("grid", ITERATIONS).n_distances
    return {
        "unpruned ns": 1e9 * unpruned_step / len(frame),
        "bitmap per iteration": unpruned_step / bitmap_step,
        "ordering ns": 1e9 * best(experiment.arrange) / len(frame),
        **{method: seconds[None] / seconds[method] for method in METHODS if method},
        "auto over best": seconds["auto"] / best_fixed,
        "bitmap/grid distances": bitmap_distances / grid_distances,
    }


def triangle_sweeps(poker: pd.DataFrame) -> list[Row]:
    """Vary alpha, and then the first iteration that is pruned."""
    estimator = partial(
        dp.KPrototypes, 100, objective="classic", strategy="lloyd", max_iter=ITERATIONS, tol=0, random_state=0
    )
    unpruned = estimator(pruning=None).fit(poker)
    settings = [(alpha, 2) for alpha in (0.05, 0.1, 0.2, 0.4, 0.8, 1)]
    settings += [(0.1, prune_from) for prune_from in (3, 5, 10)]
    rows = []
    for alpha, prune_from in settings:
        model = estimator(pruning="triangle", alpha=alpha, prune_from=prune_from).fit(poker)
        row = {
            "alpha": alpha,
            "prune_from": prune_from,
            "% fewer": 100 * (1 - model.n_distances_ / unpruned.n_distances_),
            "% more cost": 100 * (model.cost_ / unpruned.cost_ - 1),
            "iterations": model.n_iter_,
        }
        rows.append(row)
    return rows


def index_bytes_a_row(frame: pd.DataFrame) -> float:
    with scratch(gigabytes=1) as folder:
        dp.ingest(frame, folder / "store")
        files = files_under(folder / "store/index")
        return sum(file.stat().st_size for file in files) / len(frame)


def draw_sweep(axes: Axes, varied: str, results: pd.DataFrame) -> None:
    reported = REPORTED.get(varied)
    for method in filter(None, METHODS):
        (line,) = axes.plot(results[varied], results[method], "o-", markersize=3, label=method)
        if reported and method in reported.speed_ups:
            axes.plot(reported.at, reported.speed_ups[method], "*", color=line.get_color(), markersize=12)
    axes.axhline(1, color="grey", linewidth=0.5)
    axes.set(xlabel=varied, ylabel="speed-up over 30 iterations")


def draw_poker(axes: Axes, varied: str, results: pd.DataFrame) -> None:
    reported = REPORTED_ON_POKER[varied]
    axes.plot(results[varied], results["% fewer"], "o-", color="tab:orange", markersize=3)
    axes.plot(list(reported), list(reported.values()), "*", color="tab:orange", markersize=12)
    axes.set(xlabel=varied, ylabel="% fewer distances on Poker, k = 100")


def draw(sweeps: dict[str, pd.DataFrame], poker: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    *sweep_panels, alpha_panel, prune_from_panel = figure.subplots(2, 3).ravel()
    for axes, (varied, results) in zip(sweep_panels, sweeps.items(), strict=True):
        draw_sweep(axes, varied, results)
    sweep_panels[0].legend()
    draw_poker(alpha_panel, "alpha", poker.query("prune_from == 2"))
    draw_poker(prune_from_panel, "prune_from", poker.query("alpha == 0.1"))
    figure.suptitle(
        "Lines: ours, against unpruned vector code, set-up included. Stars: the papers', against scalar code."
    )
    return figure


def spatial_tables(n_rows: int) -> dict[str, pd.DataFrame]:
    """Give the grid paper's tables. In the local ones, the categories follow the place."""
    return {
        "uniform": spatial(n_rows),
        "local": spatial(n_rows, local=True),
        "normal": spatial(n_rows, normal=True),
        "normal local": spatial(n_rows, normal=True, local=True),
    }


def compare_workloads(tables: dict[str, pd.DataFrame], postcodes: pd.DataFrame, n_rows: int) -> list[Row]:
    axes = ["easting", "northing"]
    cases = [(name, frame, k, UNSCALED) for name, frame in tables.items() for k in (10, 100)]
    cases += [("postcodes", postcodes, k, {"coordinates": axes}) for k in (10, 100)]
    cases += [("2 + 16", spatial(n_rows, 16), 3, UNSCALED)]
    for name, frame in {"noise": noise(n_rows // 2), "blobs": planted(n_rows // 2)}.items():
        cases += [(name, frame, k, {}) for k in (10, 100)]
    return [{"workload": name, "k": k} | compare(frame, k, **options) for name, frame, k, options in cases]


def grid_sweeps(local: pd.DataFrame) -> dict[str, list[Row]]:
    """Vary one thing at a time, as the grid paper does."""
    n_rows = len(local)
    lengths = (n_rows // 10, n_rows // 4, n_rows // 2, n_rows)
    results = {
        "rows": {length: compare(local[:length], 10, **UNSCALED) for length in lengths},
        "k": {k: compare(local, k, **UNSCALED) for k in (5, 10, 20, 50)},
        "categories": {
            count: compare(spatial(n_rows, count, local=True), 10, **UNSCALED) for count in (5, 10, 20)
        },
        "rows to a cell": {size: compare(local, 10, size, **UNSCALED) for size in (64, 256, 1024, 4096)},
    }
    return {varied: [{varied: at} | row for at, row in rows.items()] for varied, rows in results.items()}


def papers(options: Namespace) -> None:
    """Speed-ups of each pruning method over pruning=None, and the papers' sweeps."""
    warm_up()
    n_rows = int(1e6 * options.size)
    tables = spatial_tables(n_rows)
    postcodes = real_features(options.data, "postcodes")
    results = show(compare_workloads(tables, postcodes, n_rows))
    sweeps = {varied: show(rows) for varied, rows in grid_sweeps(tables["local"]).items()}
    poker = show(triangle_sweeps(public(options.data, "poker_hand_train.parquet")[0]))
    draw(sweeps, poker).savefig(options.figures / "papers.png", dpi=80)

    lead = results.set_index(["k", "workload"])["bitmap per iteration"]
    target("bitmap per iteration, k = 10", lead[10][list(tables)].min(), at_least=3)
    target("bitmap per iteration, k = 100", lead[100][list(tables)].min(), at_least=5)
    target("bitmap per iteration, postcodes, k = 100", lead[100]["postcodes"], at_least=3)
    following = results[results["workload"].str.contains("local|postcodes")]
    target(
        "bitmap's distances over the grid's, where categories follow place",
        following["bitmap/grid distances"].max(),
        at_most=0.999,
    )
    as_in_the_paper = poker.query("alpha == 0.1 and prune_from == 2")
    target("percent fewer distances on Poker", as_in_the_paper["% fewer"].item(), at_least=82)
    target("percent more cost", as_in_the_paper["% more cost"].item(), at_most=1)
    target("auto over the best method", results["auto over best"].max(), at_most=1.15)
    indexed = [tables["local"], spatial(n_rows, 20), noise(n_rows)]
    target("index bytes a row", max(index_bytes_a_row(frame) for frame in indexed), at_most=5)


BENCHMARKS = [papers]
