"""The report: one file, whose first printed page stands alone."""

import os
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..files.paths import local_output
from ..files.staging import replacing
from ..model.model import Model
from ..model.privacy import shareable
from ..objective.objective import Objective
from ..table.column import Column, Reason, Usage
from ..table.values import Kind
from . import charts, panels, words
from .doubts import SHAKY, STABLE, doubts
from .outcome import Outcome, outcome_of
from .profile import View, by_importance, importances, missing_shares, views
from .traits import Trait, Traits, brief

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
    traits: list[Trait]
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
            rows=words.rows_text(model, cluster),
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
    how = [str(column.kind) if column.kind in (Kind.DATE, Kind.DURATION) else "number"]
    if column.usage is Usage.CATEGORICAL:
        how = [f"category of {len(column.levels or ()):,} levels"]
    elif column.ordered:
        how = ["ordered levels, by rank"]
    if period := objective.schema.cyclic.get(column.name):
        how.append(f"on a circle of {period:g}")
    if column.name in objective.schema.location:
        how = ["location, on the sphere"]
    if column.name in objective.coordinates:
        how.append("coordinate")
    if (weight := objective.weights[column.name]) != 1:
        how.append(f"weight {words.weight_text(weight)}")
    return "; ".join([", ".join(how), *objective.reasons.get(column.name, ())])


def treatments(model: Model, found: list[View]) -> list[tuple[str, str, str, float | None]]:
    """Give each column's name, treatment, missing values and importance."""
    objective, shares = model.objective, importances(model)
    missing = {}
    for view in found:
        share = missing_shares(view)[-1]
        # Under row weights the share is of the weight, and so gives no count of rows.
        text = words.percent(share) if model.weighted else words.figure(np.round(share * model.n_rows))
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
    environment.filters |= {"figure": words.figure, "percent": words.percent, "brief": brief}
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
    fitted_rows: str | None = None,
) -> None:
    """`fitted_rows` is the size of the fit, where the model's figures are from other rows."""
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
        headline=words.headline(model),
        model=model,
        rows=words.rows_text(model),
        fitted_rows=fitted_rows,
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
