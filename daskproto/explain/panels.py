"""The report's later pages: each column by cluster, and typical rows."""

from typing import NamedTuple

import numpy as np

from ..features.views import LevelView, NumberView, View
from ..features.words import percent
from ..model.model import Model
from ..model.notes import FEWEST_ROWS
from ..model.tally import Sample
from ..solver.rows import nearest
from ..table.column import Column
from ..table.distribution import Distribution
from . import charts

LEVEL_COLOURS = ("#3b6ea8", "#e2a33c", "#5ba67a", "#b8617f", "#7fc0d8")
OTHER_COLOUR = "#d9dee3"


class Bar(NamedTuple):
    """From `start`, as shares of a panel's width."""

    start: float
    width: float
    colour: str
    kind: str


class Panel(NamedTuple):
    column: Column
    rows: list[tuple[list[Bar], str]]  # for each cluster, with a figure beside the bars
    legend: list[tuple[str, str]]  # colours and levels
    ends: tuple[str, ...] = ()  # of the axis


def middles(view: NumberView, sample: Sample | None, cluster: int) -> list[float]:
    """Give the 10th, 25th, 50th, 75th and 90th percentiles; without a sample, the mean and its deviation."""
    if not sample or view.sampled is None or not view.on_a_line:
        return (view.means[cluster] + view.spreads[cluster] * np.array([-1, -1, 0, 1, 1])).tolist()
    known = (sample.labels == cluster) & ~np.isnan(view.sampled)
    # With few rows, a percentile is one row's own value. Those of a left-out column are not shown.
    too_few = view.column.reason and np.count_nonzero(known) <= FEWEST_ROWS
    if too_few or not known.any() or np.isnan(view.means[cluster]):
        return [np.nan] * 5
    distribution = Distribution.of(view.sampled[known], sample.points.weights[known])
    found = distribution.quantiles(np.array([0.1, 0.25, 0.75, 0.9]))
    return [*found[:2], distribution.median(), *found[2:]]


def number_panel(view: NumberView, sample: Sample | None, colours: list[str]) -> Panel:
    table = np.array([middles(view, sample, cluster) for cluster in range(len(colours))])
    if np.isnan(table).all():
        return Panel(view.column, [([], "–")] * len(colours), [])
    low, high, rows = np.nanmin(table), np.nanmax(table), []
    for cluster, (values, colour) in enumerate(zip(table, colours, strict=True)):
        a, b, middle, c, d = (values - low) / (high - low or 1)
        bars = [
            Bar(a, d - a, colour, "whisker"),
            Bar(b, c - b, colour, "box"),
            Bar(middle, 0, charts.INK, "tick"),
        ]
        gaps = f" ({percent(view.missing[cluster])} missing)" if view.missing[cluster] >= 0.05 else ""
        rows.append(([] if np.isnan(middle) else bars, view.text(values[2]) + gaps))
    return Panel(view.column, rows, [], (view.text(low), view.text(high)))


def level_panel(view: LevelView, k: int) -> Panel:
    """Colour the levels that are large in some cluster, and pool the rest."""
    peaks = view.shares.max(axis=0)
    codes = sorted(code for code in np.argsort(-peaks, kind="stable")[: len(LEVEL_COLOURS)] if peaks[code])
    legend = [(colour, view.text(code)) for colour, code in zip(LEVEL_COLOURS, codes, strict=False)]
    if view.shares[-1, codes].sum() < 0.9999:
        legend.append((OTHER_COLOUR, "others"))
    rows = []
    for shares in view.shares[:k]:
        widths = [*shares[codes], shares.sum() - shares[codes].sum()]
        parts = zip(np.cumsum([0, *widths]), widths, legend, strict=False)
        rows.append(([Bar(start, width, colour, "box") for start, width, (colour, _) in parts if width], ""))
    return Panel(view.column, rows, legend)


def panel(view: View, sample: Sample | None, colours: list[str]) -> Panel:
    if isinstance(view, LevelView):
        return level_panel(view, len(colours))
    assert isinstance(view, NumberView)
    return number_panel(view, sample, colours)


def heat_cells(view: View, k: int) -> list[tuple[str, str]]:
    """Give a colour and a text for each cluster, and then for the table."""
    if isinstance(view, NumberView):
        texts = [view.text(mean) for mean in (*view.means[:k], view.means[-1])]
    else:
        assert isinstance(view, LevelView)
        overall = view.shares[-1, view.shares[:k].argmax(axis=1)]
        texts = [
            f"{view.mode_text(at)} vs {percent(share)}" if view.shares[at].any() else "–"
            for at, share in enumerate(overall)
        ] + [""]
    colours = charts.heat_colours(view.distances()[:k], isinstance(view, NumberView) and view.on_a_line)
    return list(zip([*colours, "white"], texts, strict=True))


def typical_rows(
    model: Model, sample: Sample, shown: list[View], cluster_rows: int, k: int
) -> list[list[list[str]]]:
    """Give the sampled rows that cost least, by cluster. A gap costs nothing, so whole rows come first."""
    costs = nearest(sample.points.block(), model.prototypes, model.metric).costs.reshape(-1)[
        : len(sample.labels)
    ]
    order = np.lexsort((costs, np.isnan(sample.points.numbers).sum(axis=1)))

    def text(view: View, row: int) -> str:
        assert view.sampled is not None
        return view.text(view.sampled[row])

    return [
        [[text(view, row) for view in shown] for row in order[sample.labels[order] == cluster][:cluster_rows]]
        for cluster in range(k)
    ]
