"""The one figure that a report's cards lead with: a rate or a mean.

The user gives it as a column, or as a dict of one column and the level to count.
"""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from ..arrays import ratio
from ..errors import Message, Option
from ..features.views import OVERALL, YES, LevelView, NumberView, View
from ..features.words import percent
from ..schema.choices import resolve, spelt
from ..table.schema import Schema

MOST_OFFERED_LEVELS = 12  # that an error lists
ROUNDING = 1e-9  # what is left of 1 after taking away a share that is all of a cluster


class Outcome(NamedTuple):
    column: str
    title: str
    texts: list[str]  # of each cluster, then of the table


def outcome_column(given: Any) -> Any:
    """Give the outcome's column, as the user named it."""
    if not isinstance(given, Mapping):
        return given
    if len(given) != 1:
        forms = "a column, or one column and its level, as in {'churn': 'Yes'}"
        raise ValueError(Message(Option("outcome"), f" is {forms}; not {given}."))
    (column,) = given
    return column


def outcome_of(given: Any, schema: Schema, views: list[View]) -> Outcome:
    column = outcome_column(given)
    level = given[column] if isinstance(given, Mapping) else None
    name = resolve(column, schema, "outcome")
    for view in views:
        if view.column.name == name:
            return measure(view, level)
    raise ValueError(
        f"The model has no figures for the outcome {name!r}. Give the report a table that has it."
    )


@singledispatch
def measure(view: View, level: object) -> Outcome:
    """Give a column's figure for each cluster. `level` is the one that the user named, or None."""
    raise NotImplementedError


@measure.register
def mean_outcome(view: NumberView, level: object) -> Outcome:
    name = view.column.name
    if level is not None:
        fault = f"The outcome {name!r} is a number, and has no levels."
        raise ValueError(Message(fault, " Pass ", Option("outcome", name), "."))
    return Outcome(column=name, title=f"average {name}", texts=[view.text(mean) for mean in view.means])


@measure.register
def rate_outcome(view: LevelView, level: object) -> Outcome:
    """Give a level's share of the rows that have a value."""
    name = view.column.name
    code = default_level(view) if level is None else named_level(view, level)
    answered = 1 - view.missing_shares
    has_answers = view.has_figures & (answered > ROUNDING)
    rates = np.where(has_answers, ratio(view.shares[:, code], answered), np.nan)
    return Outcome(column=name, title=f"{name}: {view.text(code)}", texts=[percent(rate) for rate in rates])


def level_texts(view: LevelView) -> list[str]:
    return [view.text(code) for code, _ in enumerate(view.column.levels or ())]


def named_level(view: LevelView, level: object) -> int:
    """Give the code of a level as it is spelt, or else whatever its case."""
    texts = level_texts(view)
    wanted = spelt(level)[0]
    if wanted in texts:
        return texts.index(wanted)
    folded = [text.casefold() for text in texts]
    if wanted.casefold() in folded:
        return folded.index(wanted.casefold())
    raise ValueError(
        f"The outcome {view.column.name!r} has no level {level!r} that is common enough to report: "
        f"{texts[:MOST_OFFERED_LEVELS]}."
    )


def default_level(view: LevelView) -> int:
    """Give, of two levels, the one that says yes, or else the rarer."""
    name = view.column.name
    texts = level_texts(view)
    if len(texts) not in (1, 2) or view.other_shares[OVERALL]:
        example = Option("outcome", {name: texts[0] if texts else "..."})
        fault = f"The outcome {name!r} is not one of two common levels."
        raise ValueError(Message(fault, " Name one, as in ", example, "."))
    codes = [code for code, text in enumerate(texts) if text.lower() in YES]
    if not codes:
        codes = list(range(len(texts)))
    return min(codes, key=lambda code: view.shares[OVERALL, code])
