"""Clusters and columns in plain words."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from ..pipeline.encoding import show_levels
from ..pipeline.model import Model
from ..table.schema import Column
from ..table.values import printable, shown
from .profile import LevelView, NumberView, views

NOTABLE = 0.3  # in standard deviations, or twice a difference in share
MOST_TRAITS = 4


def figure(value: float) -> str:
    if value != value:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0095 or not share else f"{share:.1%}" if share >= 0.001 else "<0.1%"


def value_text(value: Any, span: float = 0) -> str:
    """Write one value; `span` is its column's range, which says how exact a time need be."""
    if isinstance(value, pd.Timestamp):
        return value.strftime(
            "%Y-%m-%d" if span > 10 * 86_400 or value == value.normalize() else "%Y-%m-%d %H:%M:%S"
        )
    if isinstance(value, pd.Timedelta):
        return str(value.round("s") if span > 60 else value).removeprefix("0 days ")
    if value is None or value is pd.NaT:
        return "(missing)"
    return figure(value) if isinstance(value, float) else printable(str(value))


def number_text(view: NumberView, value: float, spread: bool = False) -> str:
    column = view.column
    if value != value or (column.ordered and spread):
        return figure(value)
    values = np.array([value])
    typed = shown(values, column.type, spread=True) if spread else view.number.show(values)
    return value_text(typed[0], column.moments.high - column.moments.low if column.moments else 0)


def level_text(view: LevelView, code: int) -> str:
    return value_text(show_levels(view.column, np.array([code]))[0])


def mode_text(view: LevelView, cluster: int) -> str:
    code = int(view.shares[cluster].argmax())
    share = view.shares[cluster, code]
    return f"{level_text(view, code)} {percent(share)}" if share else "–"


def departure(view: NumberView | LevelView) -> np.ndarray:
    """Give each cluster's distance from the whole table: in deviations, or as the share that differs."""
    if isinstance(view, LevelView):
        return np.abs(view.shares[:-1] - view.shares[-1]).sum(axis=1) / 2
    return np.nan_to_num((view.means[:-1] - view.means[-1]) / (view.spreads[-1] or 1))


def trait(view: NumberView | LevelView, cluster: int) -> tuple[float, str, str]:
    """Give how strongly a column sets a cluster apart, a few words for it, and the figures behind them."""
    name = view.column.name
    if isinstance(view, NumberView):
        gap = departure(view)[cluster]
        ends = ("early", "late") if view.column.kind == "date" else ("low", "high")
        here, overall = (number_text(view, view.means[place]) for place in (cluster, -1))
        return (
            abs(gap),
            f"{'very ' * bool(abs(gap) > 2)}{ends[int(gap > 0)]} {name}",
            f"{here} vs {overall}",
        )
    shares, overall = view.shares[cluster], view.shares[-1]
    code = int((shares - overall).argmax())
    level, figures = (
        level_text(view, code),
        f"{percent(shares[code])} vs {percent(overall[code])}",
    )
    if shares[code] >= 0.5:
        words = f"{name} is {'' if shares[code] > 0.95 else 'mostly '}{level}"
    else:
        words = f"{name} is {'mixed, but ' * bool(shares.max() < 0.5)}more often {level}"
    return 2 * (shares[code] - overall[code]), words, figures


def traits(found: list[NumberView | LevelView], cluster: int) -> list[tuple[str, str]]:
    ranked = sorted((trait(view, cluster) for view in found), key=lambda each: -each[0])
    return [(words, figures) for strength, words, figures in ranked[:MOST_TRAITS] if strength > NOTABLE]


def wrapped(title: str, items: list[str]) -> str:
    """Fill lines with whole items."""
    text = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.wrap(
        text,
        100,
        initial_indent=title,
        subsequent_indent=" " * len(title),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")


def columns_text(columns: list[Column]) -> str:
    groups = {
        role: [
            value_text(column.name) + f" ({column.reason})" * bool(column.reason)
            for column in columns
            if column.role == role
        ]
        for role in ("numeric", "categorical", "ignored")
    }
    return "\n".join(wrapped(f"{role + ':':13}", names) for role, names in groups.items() if names)


def cluster_table(model: Model) -> pd.DataFrame:
    """Give each cluster's size and prototype as text, with the share of every mode."""
    frame, sizes, table = model.frame(), model.totals.sizes, {}
    for view in views(model):
        column = view.column
        if not column.reason and isinstance(view, LevelView):
            table[column.name] = [mode_text(view, cluster) for cluster in range(len(sizes))]
        elif not column.reason:
            span = column.moments.high - column.moments.low if column.moments else 0
            table[column.name] = [value_text(value, span) for value in frame[model.label(column.name)]]
    return pd.DataFrame(table, [f"{figure(size)} rows ({percent(size / sizes.sum())})" for size in sizes])


def headline(model: Model) -> str:
    k, rows = model.prototypes.k, figure(model.totals.sizes.sum())
    return f"{k} cluster{'s' * (k > 1)} of {rows} rows"


def clusters_text(model: Model) -> str:
    lines = [f"{headline(model)}; cost {model.cost:,.6g}, gamma {model.objective.gamma:.4g}"]
    for cluster, (size, row) in enumerate(cluster_table(model).iterrows()):
        lines += [
            "",
            f"cluster {cluster}: {size}",
            wrapped("  ", [f"{value_text(name)}: {text}" for name, text in row.items()]),
        ]
    return "\n".join(lines)


def clusters_html(model: Model) -> str:
    table = cluster_table(model).reset_index(names="", allow_duplicates=True).rename_axis(columns="cluster")
    return f"<p><b>KPrototypes</b>: {headline(model)}</p>{table.to_html(max_rows=50, max_cols=40)}"
