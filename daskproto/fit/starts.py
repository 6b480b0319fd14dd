"""Starting prototypes that the user gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..io.frames import from_pandas
from ..kernels.arrays import Prototypes
from ..model.model import Model
from ..model.new_rows import check_columns
from ..model.objective import Objective
from ..schema.choices import Choices
from ..schema.encoder import Encoder
from ..solver.costs import MATCHING
from ..solver.points import Points
from ..table.column import Column
from .settings import Settings


def from_frame(frame: pd.DataFrame, encoder: Encoder) -> Prototypes:
    if not len(frame):
        raise ValueError("init has no rows.")
    table = from_pandas(frame, Choices())
    check_columns(table, encoder.columns, "init")
    block = encoder.pack(table.head(encoder.names, len(frame)))
    return Points.pick(block, np.arange(len(frame))).prototypes(encoder.metric)


def identity(columns: Sequence[Column]) -> tuple[Any, ...]:
    return tuple((column.name, column.levels) for column in columns)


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
    if (
        objective.dissimilarity is not MATCHING
        and identity(theirs.categories) == identity(ours.categories)
        and np.allclose(theirs.weights, ours.weights)
    ):
        return start._replace(table=model.prototypes.table, tabled=model.prototypes.tabled)
    return start


def given_start(objective: Objective, settings: Settings) -> Prototypes | None:
    """Give `init` in working units, or None if it names a method."""
    given, names = settings.start, [column.name for column in objective.schema.features]
    if given is None:
        return None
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
