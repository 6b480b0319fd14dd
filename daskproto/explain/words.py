"""Clusters and columns in plain words."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..model.model import Model
from ..objective.objective import Objective
from ..table.column import Column
from ..table.values import printable
from .profile import LevelView, NumberView, View, views


def figure(value: float) -> str:
    if value != value:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def rounded(value: float, spread: float) -> str:
    """Show three digits of the spread, and at least two of the value."""
    if not (1e-6 < spread < 1e12 and 1e-6 < abs(value) < 1e15):
        return figure(value)
    decimals = max(2 - math.floor(math.log10(spread)), 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def weight_text(weight: float) -> str:
    return f"{weight:,.0f}" if 10 <= weight < 1e6 else f"{weight:.2g}"


def degrees(value: float, sides: str) -> str:
    """Write a latitude with `sides` "SN", or a longitude with "WE"."""
    value = (value + 180) % 360 - 180
    return f"{abs(value):.7g}°{sides[int(value > 0)] if value % 180 else ''}"


def percent(share: float) -> str:
    if share != share:
        return "–"
    if share >= 0.0095 or not share:
        return f"{share:.0%}"
    return f"{share:.1%}" if share >= 0.001 else "<0.1%"


def value_text(value: Any, spread: float = 0) -> str:
    """Write one value. `spread`, its column's deviation, tells a year, and how exact to be."""
    if isinstance(value, pd.Timestamp):
        whole_days = spread > 3 * 86_400 or value == value.normalize()
        return value.strftime("%Y-%m-%d" if whole_days else "%Y-%m-%d %H:%M:%S")
    if isinstance(value, pd.Timedelta):
        return str(value.round("s") if spread > 20 else value).removeprefix("0 days ")
    if value is None or value is pd.NaT:
        return "(missing)"
    if isinstance(value, float):
        may_be_year = 1000 <= value <= 2200 and spread < 150
        return f"{value:.0f}" if may_be_year else rounded(value, spread)
    return printable(str(value))


def number_text(view: NumberView, value: float) -> str:
    if np.isnan(value):
        return figure(value)
    return value_text(view.column.show_numbers(np.array([value]))[0], view.spreads[-1])


def level_text(view: LevelView, code: int) -> str:
    level = view.column.show_levels(np.array([code]))[0]
    return f"{level:.15g}" if isinstance(level, float) else value_text(level)


def mode_text(view: LevelView, cluster: int) -> str:
    code = int(view.shares[cluster].argmax())
    share = view.shares[cluster, code]
    return f"{level_text(view, code)} {percent(share)}" if share else "–"


def departure(view: View) -> np.ndarray:
    """Give each cluster's distance from the whole table: in deviations, or as the share that differs."""
    if isinstance(view, LevelView):
        known = view.shares[:-1].any(axis=1)
        return known * np.abs(view.shares[:-1] - view.shares[-1]).sum(axis=1) / 2
    return view.departures


def wrapped(title: str, items: list[str]) -> str:
    """Fill lines with whole items."""
    text = ", ".join(item.replace(" ", "\0") for item in items)
    wrapper = textwrap.TextWrapper(
        100, title, " " * len(title), break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text).replace("\0", " ")


def columns_text(columns: Iterable[Column]) -> str:
    by_role: dict[str, list[str]] = {"numeric": [], "categorical": [], "ignored": []}
    for column in columns:
        by_role[column.role].append(printable(column.name) + (f" ({column.reason})" if column.reason else ""))
    return "\n".join(wrapped(f"{role + ':':13}", names) for role, names in by_role.items() if names)


def cluster_table(model: Model) -> pd.DataFrame:
    """Give each cluster's size and prototype as text, with the share of every mode."""
    frame, sizes, table = model.frame(), model.sizes, {}
    for view in (each for each in views(model) if not each.column.reason):
        name = view.column.name
        if isinstance(view, LevelView):
            table[name] = [mode_text(view, cluster) for cluster in range(len(sizes))]
        else:
            table[name] = [
                value_text(value, view.spreads[-1]) for value in frame[model.objective.schema.alias(name)]
            ]
    shares = sizes / sizes.sum()
    return pd.DataFrame(
        table, [f"{rows_text(model, at)} ({percent(share)})" for at, share in enumerate(shares)]
    )


def rows_text(model: Model, cluster: int | None = None) -> str:
    """Say how many rows a cluster has, or the whole table, and what they weigh if that differs."""
    chosen = slice(None) if cluster is None else cluster
    n_rows = int(np.sum(model.tally.totals.members[chosen]))
    rows = "1 row" if n_rows == 1 else f"{n_rows:,} rows"
    return f"{rows}, weighted to {figure(np.sum(model.sizes[chosen]))}" if model.weighted else rows


def headline(model: Model) -> str:
    k = model.prototypes.k
    return f"{k} cluster{'s' if k > 1 else ''} of {rows_text(model)}"


def reasons_text(objective: Objective) -> str:
    """List the columns that were compressed or reweighted, by reason, each with its weight."""
    by_reason: dict[str, list[str]] = {}
    for name, reasons in objective.reasons.items():
        for reason in reasons:
            by_reason.setdefault(reason, []).append(
                f"{printable(name)} (×{weight_text(objective.weights[name])})"
            )
    return "\n".join(f"{printable(reason)}:\n{wrapped('  ', names)}" for reason, names in by_reason.items())


def summary(model: Model) -> str:
    parts = [columns_text(model.objective.schema.columns.values())]
    if model.objective.reasons:
        parts.append(reasons_text(model.objective))
    parts.append(f"{headline(model)}; cost {model.cost:,.6g}, gamma {model.objective.gamma:.4g}")
    for cluster, (size, row) in enumerate(cluster_table(model).iterrows()):
        values = wrapped("  ", [f"{value_text(name)}: {text}" for name, text in row.items()])
        parts.append(f"cluster {cluster}: {size}: {printable(model.names[cluster])}\n{values}")
    return "\n\n".join(parts)


def clusters_html(model: Model) -> str:
    table = cluster_table(model).reset_index(names="", allow_duplicates=True).rename_axis(columns="cluster")
    table.insert(0, "", list(map(printable, model.names)), allow_duplicates=True)
    return f"<p><b>KPrototypes</b>: {headline(model)}</p>{table.to_html(max_rows=50, max_cols=40)}"
