"""A panel for a column, with a row for each cluster: a box for a number, and stacked bars for levels."""

from functools import singledispatch
from typing import Literal, NamedTuple

import numpy as np

from ...arrays import Floats
from ...features.views import OVERALL, LevelView, NumberView, View
from ...features.words import NO_FIGURE, percent
from ...model.notes import FEWEST_ROWS
from ...model.statistics import LabelledSample
from ...table.column import Column
from ...table.distribution import Distribution
from ..charts import INK

LEVEL_COLOURS = ("#3b6ea8", "#e2a33c", "#5ba67a", "#b8617f", "#7fc0d8")  # as many as can be told at a glance
OTHER_COLOUR = "#d9dee3"
ALL_ROWS = 0.9999  # levels that hold this much of the table leave nothing that could be seen
NOTABLY_MISSING = 0.05  # from this share, a box leaves out enough of its cluster to say so


class Bar(NamedTuple):
    start: float  # as a share of the panel's width
    width: float
    colour: str
    css_class: Literal["whisker", "box", "tick"]


class Row(NamedTuple):
    bars: list[Bar]
    text: str = ""  # the figure beside them


class LegendEntry(NamedTuple):
    colour: str
    level: str


class Panel(NamedTuple):
    column: Column
    rows: list[Row]  # by cluster
    legend: tuple[LegendEntry, ...] = ()
    ends: tuple[str, str] | None = None  # of the axis


class Box(NamedTuple):
    """Where a cluster's values lie."""

    whisker_start: float
    start: float
    middle: float
    end: float
    whisker_end: float


NO_BOX = Box(whisker_start=np.nan, start=np.nan, middle=np.nan, end=np.nan, whisker_end=np.nan)


@singledispatch
def panel_of(view: View, sample: LabelledSample | None, colours: list[str]) -> Panel:
    """Give a column's panel for the first clusters, which have these `colours`."""
    raise NotImplementedError


@panel_of.register
def number_panel(view: NumberView, sample: LabelledSample | None, colours: list[str]) -> Panel:
    boxes = [box_of(view, sample, cluster) for cluster in range(len(colours))]
    if np.isnan(boxes).all():
        return Panel(column=view.column, rows=[Row([], NO_FIGURE)] * len(boxes))
    low = np.nanmin(boxes)
    high = np.nanmax(boxes)
    rows = []
    for cluster, box in enumerate(boxes):
        text = view.text(box.middle)
        missing = view.missing_shares[cluster]
        if missing >= NOTABLY_MISSING:
            text += f" ({percent(missing)} missing)"
        rows.append(Row(box_bars(box, low, high, colours[cluster]), text))
    return Panel(column=view.column, rows=rows, ends=(view.text(low), view.text(high)))


def box_of(view: NumberView, sample: LabelledSample | None, cluster: int) -> Box:
    """Give the middle half and the middle 80% of the values; without those, the mean and its deviation."""
    mean = view.means[cluster]
    if not sample or view.sampled is None or not view.on_a_line:
        start = mean - view.spreads[cluster]
        end = mean + view.spreads[cluster]
        return Box(whisker_start=start, start=start, middle=mean, end=end, whisker_end=end)

    has_value = (sample.labels == cluster) & ~np.isnan(view.sampled)
    if np.isnan(mean) or not has_value.any():
        return NO_BOX
    # With few rows, a percentile is one row's own value. Those of a left-out column are not shown.
    if view.column.reason and np.count_nonzero(has_value) <= FEWEST_ROWS:
        return NO_BOX
    distribution = Distribution.of(view.sampled[has_value], sample.points.weights[has_value])
    low, start, end, high = distribution.quantiles(np.array([0.1, 0.25, 0.75, 0.9]))
    return Box(whisker_start=low, start=start, middle=distribution.median(), end=end, whisker_end=high)


def box_bars(box: Box, low: float, high: float, colour: str) -> list[Bar]:
    """Draw a box on an axis that runs from `low` to `high`."""
    span = high - low or 1
    at = Box._make((value - low) / span for value in box)
    if np.isnan(at.middle):
        return []
    return [
        Bar(
            start=at.whisker_start,
            width=at.whisker_end - at.whisker_start,
            colour=colour,
            css_class="whisker",
        ),
        Bar(start=at.start, width=at.end - at.start, colour=colour, css_class="box"),
        Bar(start=at.middle, width=0, colour=INK, css_class="tick"),
    ]


@panel_of.register
def level_panel(view: LevelView, sample: LabelledSample | None, colours: list[str]) -> Panel:
    """Colour the levels that are large in some cluster, and pool the rest."""
    peaks = view.shares.max(axis=0)
    largest = np.argsort(-peaks, kind="stable")[: len(LEVEL_COLOURS)]
    codes = sorted(code for code in largest if peaks[code])
    legend = [LegendEntry(LEVEL_COLOURS[place], view.text(code)) for place, code in enumerate(codes)]
    widths = view.shares[:, codes]
    if widths[OVERALL].sum() < ALL_ROWS:
        legend.append(LegendEntry(OTHER_COLOUR, "others"))
        others = view.shares.sum(axis=1) - widths.sum(axis=1)
        widths = np.column_stack([widths, others])
    rows = [Row(stacked_bars(own, legend)) for own in widths[: len(colours)]]
    return Panel(column=view.column, rows=rows, legend=tuple(legend))


def stacked_bars(widths: Floats, legend: list[LegendEntry]) -> list[Bar]:
    bars = []
    start = 0.0
    for width, entry in zip(widths, legend, strict=True):
        if width:
            bars.append(Bar(start=start, width=width, colour=entry.colour, css_class="box"))
        start += width
    return bars
