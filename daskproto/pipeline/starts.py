"""Starting prototypes that the user gives."""

from typing import Any

import numpy as np
import pandas as pd

from ..kernels.arrays import Prototypes
from ..solver.points import Points
from ..table.opening import open_source
from ..table.table import Table
from ..table.text import Wanted
from .encoding import Encoding
from .labelling import check_columns
from .model import Model


def from_model(model: Model, encoding: Encoding) -> Prototypes:
    """Carry over what `prototypes_` rounds: the means of dates and ranks, and the levels' costs."""
    start, theirs = from_frame(model.frame(), encoding), model.objective.features
    places = {number.column.name: place for place, number in enumerate(theirs.numbers)}
    for place, number in enumerate(encoding.numbers):
        at = places.get(number.column.name)
        if at is not None and theirs.numbers[at].column.levels == number.column.levels:
            start.means[:, place] = number.to_working(
                theirs.numbers[at].to_user(model.prototypes.means[:, at])
            )
    levels = [[(column.name, column.levels) for column in each.categories] for each in (theirs, encoding)]
    same = levels[0] == levels[1] and np.allclose(theirs.weights, encoding.weights)
    return start._replace(table=model.prototypes.table, tabled=model.prototypes.tabled) if same else start


def from_frame(frame: pd.DataFrame, encoding: Encoding) -> Prototypes:
    table = Table(open_source(frame, Wanted(), {}), len(frame))
    check_columns(table.source, encoding, "init")
    block = encoding.pack(table.load(encoding.names)[0])
    return Points.pick(block, np.arange(len(frame))).prototypes(encoding.metric)


def given_start(init: Any, encoding: Encoding, order: list[str], dissimilarity: str) -> Prototypes | None:
    """Give `init` in working units, or None if it names a method. `order` has the table's columns."""
    if isinstance(init, str):
        return None
    if isinstance(init, Model):
        start = from_model(init, encoding)
        return start if dissimilarity != "matching" else Prototypes.matching(start.means, start.modes)
    if not isinstance(init, pd.DataFrame):
        rows, names = np.array(init, object), [name for name in order if name in encoding.names]
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise ValueError(
                f"init must have a row for each cluster, and {len(names)} columns: {', '.join(names[:12])}."
            )
        init = pd.DataFrame(rows, columns=names).infer_objects()
    if not len(init):
        raise ValueError("init has no rows.")
    return from_frame(init, encoding)
