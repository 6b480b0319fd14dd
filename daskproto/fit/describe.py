"""Stage 1: from a table's columns to the objective."""

from dataclasses import replace

from ..model.privacy import is_described, without_single_rows
from ..objective.objective import Objective
from ..objective.pooling import pooled
from ..objective.remeasure import with_moved_columns_measured
from ..objective.scales import fix_encoder
from ..schema.blanks import weigh_blank_rows
from ..schema.choices import Choices
from ..schema.roles import assign_roles
from ..schema.scan import measure_for, scan
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.schema import Schema
from .inherit import carried_over
from .settings import Scale, Settings

MOST_COUNTS = 2**27  # clusters times levels


def tidy(column: Column, folding: bool) -> Column:
    if column.usage is Usage.NUMERIC and not column.ordered:
        return replace(column, levels=None, counts=())
    return column.tidied(folding)


def measured_features(runner: Runner, schema: Schema, folding: bool) -> list[Column]:
    """Give the clustered columns their statistics over the rows that take part, under their weights."""
    if not (features := schema.features):
        why = ", ".join(f"{column.name} ({column.reason})" for column in list(schema.columns.values())[:12])
        raise ValueError(
            f"The table has no usable column: {why or 'it has none'}. Name some in numeric= or categorical=."
        )
    n_missing = [column.tidied(folding=False).n_missing for column in features]
    if min(n_missing) == runner.table.n_rows:
        raise ValueError("No row has a value in any of the clustered columns.")
    if runner.table.weights is not None:  # levels that only rows of weight 0 hold are as good as unseen
        features = scan(runner, [measure_for(column) for column in features], weighted=True)
        if not any(column.moments or sum(column.counts[:-1]) for column in features):
            raise ValueError("The row weights are all zero. At least one must be positive.")
    features = [
        replace(tidy(column, folding), n_missing=count)
        for column, count in zip(features, n_missing, strict=True)
    ]
    if not any(column.counts for column in features):
        return features
    blank = weigh_blank_rows(runner, features, weighted=True)
    return [
        replace(column, counts=(*column.counts[:-1], max(column.counts[-1] - blank, 0)))
        if column.counts
        else column
        for column in features
    ]


def check_counts(features: list[Column], k: int) -> None:
    levels = sum(len(column.codes) + 1 for column in features if column.usage is Usage.CATEGORICAL)
    if k * levels > MOST_COUNTS:
        raise ValueError(
            f"{k:,} clusters times {levels:,} levels passes the limit of {MOST_COUNTS:,}. Ask for fewer."
        )


def fix_objective(runner: Runner, settings: Settings) -> Objective:
    schema = assign_roles(runner, settings.choices, settings.folding)
    features = measured_features(runner, schema, settings.folding)
    check_counts(features, settings.ks[-1])
    features += pooled(features, settings.ks[-1]) if settings.balanced else []
    left_out = [tidy(column, settings.folding) for column in schema.columns.values() if column.reason]
    described = [column.name for column in left_out if is_described(column)]
    schema = schema.updated(
        [*features, *(without_single_rows(column, runner.table.n_rows) for column in left_out)]
    )
    if settings.inherited:
        return with_moved_columns_measured(
            carried_over(settings.inherited, schema, described), runner, settings
        )
    encoder, gamma, coordinates, votes = fix_encoder(runner, schema, settings)
    return Objective(
        schema,
        encoder,
        settings.rules.dissimilarity,
        gamma,
        coordinates,
        described,
        weights={name: vote.weight for name, vote in votes.items()},
        reasons={name: vote.reasons for name, vote in votes.items() if vote.reasons},
        true_means=settings.balanced or settings.scale is Scale.ROBUST,
    )


def also_describing(objective: Objective, runner: Runner, name: str) -> Objective:
    """Describe a column of `table` that the fit had no figures for."""
    if name in (*objective.encoder.names, *objective.described):
        return objective
    alone, folding = (
        replace(runner.table, schema=runner.table.schema.only([name]), weights=None),
        objective.encoder.folding,
    )
    column = tidy(assign_roles(Runner(alone), Choices(ignore=[name]), folding).columns[name], folding)
    if not is_described(column):
        return objective
    schema = objective.schema.updated([without_single_rows(column, runner.table.n_rows)])
    return replace(objective, schema=schema, described=[*objective.described, name])


def describe(runner: Runner, settings: Settings) -> Objective:
    if not settings.checkpoint.folder:
        return fix_objective(runner, settings)
    saved = settings.checkpoint.remember(
        "objective.json", lambda: fix_objective(runner, settings).to_json() | {"n_passes": runner.n_passes}
    )
    runner.n_passes = saved["n_passes"]
    return Objective.from_json(saved)
