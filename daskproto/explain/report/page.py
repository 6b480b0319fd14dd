"""Gathering the report's parts, and writing them into its template."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ...errors import Message, Option
from ...features.words import brief, figure, percent
from ...files.outputs import Output
from ...model.model import Model
from ...model.privacy import shareable
from ..doubts import doubts
from ..outcome import outcome_of
from ..profile import by_importance, varying, views
from ..summary import counted, headline, rows_text
from .cards import cards_of, layout_for
from .panels import panel_of
from .pictures import embedded, sample_figure, sweep_figure
from .tables import heat_row, method_rows, typical_rows

MOST_PANELS = 24  # columns, which fill a few pages; the heat map has them all
MOST_TYPICAL_COLUMNS = 8  # that fit across a page
ROOMY = 8  # clusters that leave room for words in the heat map, and for one more typical row of each
TYPICAL_ROWS = 2


def check_report_output(output: Output) -> None:
    if output.suffix not in (".html", ".htm"):
        raise ValueError(
            f"A report is HTML, so {output} must end in .html. For a PDF, print it from a browser."
        )
    output.check_file()


def write_report(
    model: Model,
    output: Output,
    title: str | None,
    outcome: Any,
    fitted: Model | None = None,
) -> None:
    """Write the report of a model that has its notes. It shows only the figures that may be shared.

    `fitted` is the model as it was fitted, where the figures of `model` are from other rows.
    """
    page = render(shareable(model), title, outcome, fitted)
    with output.replacing() as file:
        file.write_text(page, encoding="utf-8")


def render(model: Model, title: str | None, outcome: Any, fitted: Model | None) -> str:
    all_views = views(model)
    leading = None
    if outcome is not None:
        leading = outcome_of(outcome, model.objective.schema, all_views)
    cards = cards_of(model, all_views, leading)
    colours = [card.colour for card in cards]
    k = len(cards)
    roomy = k <= ROOMY

    shown = varying(all_views)
    ranked = by_importance(model, shown)
    # A typical row is somebody's, so it shows no column that was left out.
    typical_views = [view for view in ranked if not view.column.reason][:MOST_TYPICAL_COLUMNS]
    typical = []
    picture = None
    if model.sample:
        count = TYPICAL_ROWS + 1 if roomy else TYPICAL_ROWS
        typical = typical_rows(model, model.sample, typical_views, k, count)
        picture = embedded(sample_figure(model, model.sample))

    return template().render(
        model=model,
        title=title or counted(model.prototypes.k, "segment"),
        headline=headline(model),
        fitted_rows=rows_text(fitted) if fitted else None,
        cards=cards,
        layout=layout_for(k),
        outcome=leading,
        panels=[panel_of(view, model.sample, colours) for view in ranked[:MOST_PANELS]],
        roomy=roomy,
        heat=[heat_row(view, k) for view in shown],
        typical_columns=[view.column.name for view in typical_views],
        typical=typical,
        picture=picture,
        doubts=list(doubts(model, all_views)),
        method=method_rows(model, all_views),
        sweep=embedded(sweep_figure(model.scores)) if model.scores else None,
    )


def template() -> Template:
    environment = Environment(
        loader=PackageLoader("daskproto.explain.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "percent": percent,
        "brief": brief,
        "in_both_spellings": in_both_spellings,
    }
    return environment.get_template("report.html")


def in_both_spellings(advice: Message) -> str:
    """Spell each option for Python and for the command line, since a report's reader may use either."""
    text = ""
    for part in advice.parts:
        if isinstance(part, Option):
            text += f"{part.for_python()} or {part.for_command_line()}"
        else:
            text += part
    return text
