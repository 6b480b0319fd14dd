"""A model as text for the terminal, and as a table for a notebook."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from ..errors import for_command_line
from ..features.words import figure, percent, value_text
from ..model.model import Model
from ..objective.objective import Objective
from ..table.column import Column
from ..table.values import printable
from .doubts import Doubt, doubts
from .profile import clustered_views, views

LINE_WIDTH = 100  # characters; it is fixed, so that a summary reads the same in a log as on any terminal
INDENT = "  "
ROLE_WIDTH = len("categorical: ")  # the longest, so that the lists of columns line up
# Past these, a notebook shows only the first and the last.
MOST_NOTEBOOK_CLUSTERS = 50
MOST_NOTEBOOK_COLUMNS = 40


def summary(model: Model, flags: bool) -> str:
    """Give the columns' roles, the clusters and the doubts. `flags` spells advice for the command line."""
    objective = model.objective
    paragraphs = [columns_text(objective.schema.columns.values())]
    if objective.reasons:
        paragraphs.append(reasons_text(objective))
    paragraphs.append(f"{headline(model)}; cost {model.cost:,.6g}, gamma {objective.gamma:.4g}")
    for cluster, (size, prototype) in enumerate(cluster_table(model).iterrows()):
        values = wrapped(INDENT, [f"{value_text(name)}: {text}" for name, text in prototype.items()])
        paragraphs.append(f"cluster {cluster}: {size}: {printable(model.names[cluster])}\n{values}")
    paragraphs += [doubt_text(doubt, flags) for doubt in doubts(model, views(model))]
    return "\n\n".join(paragraphs)


def clusters_html(model: Model) -> str:
    # The names and sizes need no heading, and a column of the user's may be without one too.
    table = cluster_table(model).reset_index(names="", allow_duplicates=True)
    table.insert(0, "", [printable(name) for name in model.names], allow_duplicates=True)
    table = table.rename_axis(columns="cluster")
    html = table.to_html(max_rows=MOST_NOTEBOOK_CLUSTERS, max_cols=MOST_NOTEBOOK_COLUMNS)
    return f"<p><b>KPrototypes</b>: {headline(model)}</p>{html}"


def cluster_table(model: Model) -> pd.DataFrame:
    """Give each cluster's prototype as text, with the cluster's size as the index."""
    prototypes = model.frame()
    alias = model.objective.schema.alias
    texts = {}
    for view in clustered_views(model):
        name = view.column.name
        texts[name] = view.prototype_texts(prototypes[alias(name)])
    shares = model.sizes / model.sizes.sum()
    sizes = [f"{rows_text(model, cluster)} ({percent(share)})" for cluster, share in enumerate(shares)]
    return pd.DataFrame(texts, index=sizes)


def headline(model: Model) -> str:
    return f"{counted(model.prototypes.k, 'cluster')} of {rows_text(model)}"


def rows_text(model: Model, cluster: int | None = None) -> str:
    """Say how many rows a cluster has, or the whole table, and what they weigh if that differs."""
    if cluster is None:
        n_rows = model.n_rows
        weight = model.sizes.sum()
    else:
        n_rows = int(model.tally.totals.members[cluster])
        weight = model.sizes[cluster]
    rows = "1 row" if n_rows == 1 else f"{n_rows:,} rows"
    return f"{rows}, weighted to {figure(weight)}" if model.weighted else rows


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def columns_text(columns: Iterable[Column]) -> str:
    """List the columns by role, each ignored one with its reason."""
    by_role: dict[str, list[str]] = {"numeric": [], "categorical": [], "ignored": []}
    for column in columns:
        text = printable(column.name)
        if column.reason:
            text += f" ({column.reason})"
        by_role[column.role].append(text)
    return "\n".join(wrapped(f"{role}:".ljust(ROLE_WIDTH), texts) for role, texts in by_role.items() if texts)


def reasons_text(objective: Objective) -> str:
    """List the columns that were compressed or reweighted, by reason, each with its weight."""
    by_reason: dict[str, list[str]] = {}
    for name, reasons in objective.reasons.items():
        text = f"{printable(name)} (×{weight_text(objective.weights[name])})"
        for reason in reasons:
            by_reason.setdefault(reason, []).append(text)
    return "\n".join(f"{printable(reason)}:\n{wrapped(INDENT, texts)}" for reason, texts in by_reason.items())


def weight_text(weight: float) -> str:
    """Write a weight with two digits, or whole where two digits would need an exponent, up to a million."""
    return f"{weight:,.0f}" if 10 <= weight < 1e6 else f"{weight:.2g}"


def doubt_text(doubt: Doubt, flags: bool) -> str:
    """The advice stays on one line, so that it can be copied."""
    seen = textwrap.fill(
        printable(doubt.seen), LINE_WIDTH, initial_indent="doubt: ", subsequent_indent=INDENT
    )
    advice = for_command_line(doubt.advice) if flags else doubt.advice
    return f"{seen}\n{INDENT}{printable(advice)}"


def wrapped(title: str, items: list[str]) -> str:
    """Fill lines with whole items, which line up after the title."""
    # textwrap breaks at any space, so those within an item are hidden from it. No printable text has a NUL.
    text = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.fill(
        text,
        LINE_WIDTH,
        initial_indent=title,
        subsequent_indent=" " * len(title),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\0", " ")
