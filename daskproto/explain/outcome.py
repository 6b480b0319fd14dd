"""The one figure that a report's cards lead with: a rate or a mean."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..arrays import ratio
from ..features.views import YES, LevelView, NumberView, View
from ..features.words import percent
from ..schema.choices import resolve, spelt
from ..table.schema import Schema


class Outcome(NamedTuple):
    column: str
    title: str
    texts: list[str]  # of each cluster, then of the table


def outcome_column(given: Any) -> Any:
    if isinstance(given, Mapping) and len(given) != 1:
        raise ValueError(
            f"outcome is a column, or one column and its level, as in {{'churn': 'Yes'}}; not {given}."
        )
    return next(iter(given)) if isinstance(given, Mapping) else given


def counted_level(view: LevelView, level: Any) -> int:
    """Give the level that is named; or else, of two, the one that says yes or is the rarer."""
    name, overall = view.column.name, view.shares[-1]
    texts = [view.text(code) for code in range(len(view.column.levels or ()))]
    if level is not None:
        for spelling in str, str.casefold:
            if (wanted := spelling(spelt(level)[0])) in (known := list(map(spelling, texts))):
                return known.index(wanted)
        raise ValueError(
            f"The outcome {name!r} has no level {level!r} that is common enough to report: {texts[:12]}."
        )
    if len(texts) > 2 or not texts or overall[-1]:
        example = {name: texts[0] if texts else "..."}
        raise ValueError(
            f"The outcome {name!r} is not one of two common levels. Name one, as in outcome={example}."
        )
    return min(range(len(texts)), key=lambda code: (texts[code].lower() not in YES, overall[code]))


def outcome_of(given: Any, schema: Schema, found: list[View]) -> Outcome:
    name = resolve(outcome_column(given), schema, "outcome")
    level = next(iter(given.values())) if isinstance(given, Mapping) else None
    view = next((view for view in found if view.column.name == name), None)
    if view is None:
        raise ValueError(
            f"The model has no figures for the outcome {name!r}. Give the report a table that has it."
        )
    if isinstance(view, NumberView):
        if level is not None:
            raise ValueError(f"The outcome {name!r} is a number, and has no levels. Pass outcome={name!r}.")
        return Outcome(name, f"average {name}", [view.text(mean) for mean in view.means])
    assert isinstance(view, LevelView)
    code, answered = counted_level(view, level), 1 - view.shares[:, -2]
    rates = np.where(
        (answered > 1e-9) & view.shares.any(axis=1), ratio(view.shares[:, code], answered), np.nan
    )
    return Outcome(name, f"{name}: {view.text(code)}", list(map(percent, rates)))
