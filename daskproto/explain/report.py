"""The report: one file, whose first printed page stands alone."""

import os
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..features.views import View
from ..features.words import brief, figure, percent
from ..files.paths import local_output
from ..files.staging import replacing
from ..model.model import Model
from ..model.privacy import shareable
from ..objective.objective import Objective
from ..table.column import Column, Reason
from . import charts, panels, summary
from .doubts import SHAKY, STABLE, doubts
from .outcome import Outcome, outcome_of
from .profile import by_importance, importances, views
from .traits import ColumnTrait, Traits

MOST_SHOWN = 100  # clusters; the profile has the rest
MOST_PANELS, MOST_TYPICAL = 24, 8  # columns
ROOMY = 8  # clusters that leave room for words in the heat map
VERDICTS = {0.95: "Very stable", STABLE: "Stable", SHAKY: "Somewhat unstable", 0: "Unstable"}


class Card(NamedTuple):
    name: str
    colour: str
    size: float
    rows: str  # its size in words
    share: float
    traits: list[ColumnTrait]
    stability: float
    verdict: str  # empty if the stability is not known


def cards(model: Model, found: list[View], outcome: Outcome | None) -> list[Card]:
    """The more cards share the first page, the fewer traits each has."""
    assert model.notes
    k, traits, made = min(model.prototypes.k, MOST_SHOWN), Traits(model, found), []
    room = 2 if k > 12 else 3 if k > 6 else 4
    for cluster, colour in enumerate(charts.cluster_colours(k)):
        columns = [name for name in model.notes.traits[cluster] if not outcome or name != outcome.column]
        stability = model.notes.stability[cluster] if model.notes.stability else np.nan
        verdict = next((verdict for least, verdict in VERDICTS.items() if round(stability, 2) >= least), "")
        size, described = model.sizes[cluster], [traits.describe(name, cluster) for name in columns[:room]]
        card = Card(
            name=model.names[cluster],
            colour=colour,
            size=size,
            rows=summary.rows_text(model, cluster),
            share=size / model.sizes.sum(),
            traits=described,
            stability=stability,
            verdict=verdict,
        )
        made.append(card)
    return made


def treatment(objective: Objective, column: Column) -> str:
    if column.reason:
        return "left out" if column.reason is Reason.LEFT_OUT else f"left out: {column.reason}"
    how = [
        next(feature.treatment() for feature in objective.encoder.features if column.name in feature.names)
    ]
    if column.name in objective.coordinates:
        how.append("coordinate")
    if (weight := objective.weights[column.name]) != 1:
        how.append(f"weight {summary.weight_text(weight)}")
    return "; ".join([", ".join(how), *objective.reasons.get(column.name, ())])


def treatments(model: Model, found: list[View]) -> list[tuple[str, str, str, float | None]]:
    """Give each column's name, treatment, missing values and importance."""
    objective, shares = model.objective, importances(model)
    missing = {}
    for view in found:
        share = view.missing_shares[-1]
        # Under row weights the share is of the weight, and so gives no count of rows.
        text = percent(share) if model.weighted else figure(np.round(share * model.n_rows))
        missing[view.column.name] = text
    return [
        (
            name,
            treatment(objective, column),
            missing.get(name, "–"),
            shares.get(objective.schema.alias(name)),
        )
        for name, column in objective.schema.columns.items()
    ]


def render(**values: Any) -> str:
    loader = PackageLoader("daskproto.explain", "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"figure": figure, "percent": percent, "brief": brief}
    return environment.get_template("report.html").render(**values)


def check_report_path(path: str | os.PathLike[str]) -> None:
    if local_output(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(
            f"A report is HTML, so {path} must end in .html. For a PDF, print it from a browser."
        )


def write_report(
    model: Model,
    path: str | os.PathLike[str],
    title: str | None,
    outcome: Any,
    fitted: Model | None = None,
) -> None:
    """`fitted` is the model as it was fitted, where the figures of `model` are from other rows."""
    model = shareable(model)
    found, sample = views(model), model.sample
    leading = None if outcome is None else outcome_of(outcome, model.objective.schema, found)
    shown = cards(model, found, leading)
    k, colours = len(shown), [card.colour for card in shown]
    varied = [view for view in found if view.column.reason is not Reason.CONSTANT]
    ranked = by_importance(model, varied)
    typical = [view for view in ranked if not view.column.reason][:MOST_TYPICAL]
    page = render(
        title=title or f"{model.prototypes.k} segment{'s' if k > 1 else ''}",
        headline=summary.headline(model),
        model=model,
        rows=summary.rows_text(model),
        fitted_rows=summary.rows_text(fitted) if fitted else None,
        cards=shown,
        outcome=leading,
        roomy=k <= ROOMY,
        panels=[panels.panel(view, sample, colours) for view in ranked[:MOST_PANELS]],
        heat=[(view.column, panels.heat_cells(view, k)) for view in varied],
        typical_columns=[view.column.name for view in typical],
        typical=panels.typical_rows(model, sample, typical, 3 if k <= ROOMY else 2, k) if sample else [],
        doubts=[(doubt.seen, doubt.remedy(doubt.argument, doubt.flag)) for doubt in doubts(model, found)],
        picture=charts.embedded(charts.draw_sample(model, sample)) if sample else None,
        sweep=charts.embedded(charts.draw_sweep(model.scores)) if model.scores else None,
        columns=treatments(model, found),
    )
    with replacing(path) as file:
        file.write_text(page, encoding="utf-8")
