"""A model as text for the terminal, and as a table for a notebook."""

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..features.views import LevelView, NumberView
from ..features.words import figure, percent, value_text
from ..model.model import Model
from ..objective.objective import Objective
from ..table.column import Column
from ..table.values import printable
from .doubts import doubts
from .profile import views


def weight_text(weight: float) -> str:
    return f"{weight:,.0f}" if 10 <= weight < 1e6 else f"{weight:.2g}"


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
            table[name] = [view.mode_text(cluster) for cluster in range(len(sizes))]
        elif isinstance(view, NumberView):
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


def summary(model: Model, flags: bool) -> str:
    parts = [columns_text(model.objective.schema.columns.values())]
    if model.objective.reasons:
        parts.append(reasons_text(model.objective))
    parts.append(f"{headline(model)}; cost {model.cost:,.6g}, gamma {model.objective.gamma:.4g}")
    for cluster, (size, row) in enumerate(cluster_table(model).iterrows()):
        values = wrapped("  ", [f"{value_text(name)}: {text}" for name, text in row.items()])
        parts.append(f"cluster {cluster}: {size}: {printable(model.names[cluster])}\n{values}")
    parts += [doubt.text(flags) for doubt in doubts(model, views(model))]
    return "\n\n".join(parts)


def clusters_html(model: Model) -> str:
    table = cluster_table(model).reset_index(names="", allow_duplicates=True).rename_axis(columns="cluster")
    table.insert(0, "", list(map(printable, model.names)), allow_duplicates=True)
    return f"<p><b>KPrototypes</b>: {headline(model)}</p>{table.to_html(max_rows=50, max_cols=40)}"
