"""Starting prototypes that the user gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..features.encoder import Encoder
from ..io.frames import from_pandas
from ..model.model import Model
from ..model.new_rows import check_columns
from ..objective.objective import Objective
from ..schema.choices import Choices
from ..solver.costs import MATCHING
from ..solver.kernels.arrays import Prototypes, Totals
from ..solver.points import Points
from ..table.column import Column
from ..table.runner import Runner
from .settings import Settings


def from_frame(frame: pd.DataFrame, encoder: Encoder) -> Prototypes:
    if not len(frame):
        raise ValueError("init has no rows.")
    table = from_pandas(frame, Choices())
    check_columns(table, encoder.columns, "init")
    block = encoder.pack(Runner(table).head(encoder.names, len(frame)))
    return Points.pick(block, np.arange(len(frame))).prototypes(encoder.metric)


def identity(columns: Sequence[Column]) -> tuple[Any, ...]:
    return tuple((column.name, column.levels) for column in columns)


def recounted(model: Model, encoder: Encoder) -> Totals:
    """Give a model's counts of levels under another encoder's codes."""
    theirs, totals = model.objective.encoder, Totals.zeros(model.prototypes.k, encoder.metric)
    totals.sizes[:] = model.sizes
    for place, (old, new) in enumerate(zip(theirs.categories, encoder.categories, strict=True)):
        codes, first = (
            new.lookup(list(old.levels or ()), encoder.folding, old.type),
            theirs.metric.offsets[place],
        )
        counts = model.tally.totals.level_counts[:, first : first + len(codes)]
        np.add.at(totals.level_counts.T, encoder.metric.offsets[place] + codes, counts.T)
    return totals


def from_model(model: Model, objective: Objective) -> Prototypes:
    """Carry over what `prototypes_` rounds: the means of dates and ranks, and the levels' costs."""
    ours, theirs = objective.encoder, model.objective.encoder
    start = from_frame(model.frame(), ours)
    known = {
        identity(number.columns): number.decode(means)
        for number, means in zip(theirs.numbers, theirs.by_number(model.prototypes.means), strict=True)
    }
    for number, means in zip(ours.numbers, ours.by_number(start.means), strict=True):
        if values := known.get(identity(number.columns)):
            means[:] = number.encode(*values)
    same_columns = [column.name for column in theirs.categories] == [
        column.name for column in ours.categories
    ]
    if objective.dissimilarity is MATCHING or not ours.categories or not same_columns:
        return start
    if identity(theirs.categories) == identity(ours.categories) and np.allclose(theirs.weights, ours.weights):
        return start._replace(table=model.prototypes.table, tabled=model.prototypes.tabled)
    tabled = objective.dissimilarity.update(recounted(model, ours), ours.metric)
    return start._replace(table=tabled.table, tabled=True)


def from_refitted(model: Model, objective: Objective) -> Prototypes:
    """Start a refit. In a column that was measured again, each cluster keeps its place among the values."""
    start = from_model(model, objective)
    ours, theirs = objective.encoder, model.objective.encoder
    for place, (new, old) in enumerate(zip(ours.numbers, theirs.numbers, strict=True)):
        if new.curve != old.curve:
            ours.by_number(start.means)[place][:] = theirs.by_number(model.prototypes.means)[place]
    return start


def given_start(objective: Objective, settings: Settings) -> Prototypes | None:
    """Give `init` in working units, or None if it names a method."""
    given, names = settings.start, [column.name for column in objective.schema.features]
    if given is None:
        return None
    if settings.inherited:
        return from_refitted(given, objective)
    if not isinstance(given, Model | pd.DataFrame):
        rows = np.array(given, object)
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise ValueError(
                f"init must have a row for each cluster, and {len(names)} columns: {', '.join(names[:12])}."
            )
        given = pd.DataFrame(rows, columns=names).infer_objects()
    start = from_model(given, objective) if isinstance(given, Model) else from_frame(given, objective.encoder)
    if not settings.auto_k and settings.ks != [start.k]:
        asked = ", ".join(map(str, settings.ks))
        raise ValueError(f"init has {start.k} prototypes, but n_clusters is {asked}. Make them agree.")
    return start
