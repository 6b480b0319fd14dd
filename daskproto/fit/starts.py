"""Starting prototypes that the user gives, put in the working units of a new fit."""

import numpy as np
import pandas as pd

from ..errors import Message, Option
from ..features.encoder import Encoder
from ..io.frames import from_pandas
from ..model.model import Model
from ..model.new_rows import check_columns
from ..objective.objective import Objective
from ..schema.choices import MOST_NAMES_SHOWN, Choices
from ..solver.costs import MATCHING
from ..solver.kernels.arrays import Prototypes, Totals
from ..solver.points import Points
from ..table.runner import Runner
from .settings import Settings


def given_start(objective: Objective, settings: Settings) -> Prototypes | None:
    """Give `init` as prototypes, or None if it names a method."""
    given = settings.start
    if given is None:
        return None
    if settings.previous:
        return from_refitted(settings.previous, objective)
    if isinstance(given, Model):
        start = from_model(given, objective)
    elif isinstance(given, pd.DataFrame):
        start = from_frame(given, objective.encoder)
    else:
        start = from_frame(array_as_frame(given, objective), objective.encoder)
    if not settings.auto_k and settings.ks != [start.k]:
        asked = ", ".join(map(str, settings.ks))
        found = f" has {start.k} prototypes, but "
        raise ValueError(
            Message(Option("init"), found, Option("n_clusters"), f" is {asked}. Make them agree.")
        )
    return start


def array_as_frame(given: object, objective: Objective) -> pd.DataFrame:
    names = [column.name for column in objective.schema.features]
    rows = np.array(given, object)
    if rows.ndim != 2 or rows.shape[1] != len(names):
        expected = f"a row for each cluster, and {len(names)} columns: {', '.join(names[:MOST_NAMES_SHOWN])}"
        raise ValueError(Message(Option("init"), f" must have {expected}."))
    return pd.DataFrame(rows, columns=names).infer_objects()


def from_frame(frame: pd.DataFrame, encoder: Encoder) -> Prototypes:
    """Make each row a prototype."""
    if not len(frame):
        raise ValueError(Message(Option("init"), " has no rows."))
    table = from_pandas(frame, Choices())
    check_columns(table, encoder.columns, "init")
    block = encoder.pack(Runner(table).head(encoder.names, len(frame)))
    return Points.pick(block, np.arange(len(frame))).prototypes(encoder.metric)


def from_model(model: Model, objective: Objective) -> Prototypes:
    """Start from a model's `prototypes_`, and then carry over what those round off."""
    ours = objective.encoder
    theirs = model.objective.encoder
    start = from_frame(model.frame(), ours)

    # The frame has only the nearest level of an order, and a true mean may not be the prototype's own.
    by_names = {tuple(placed.feature.names): placed for placed in theirs.placed}
    for feature, slot in ours.placed:
        if tuple(feature.names) in by_names:
            other, other_slot = by_names[tuple(feature.names)]
            means = feature.carry_means(other, model.prototypes.means[:, other_slot.dimensions])
            if means is not None:
                start.means[:, slot.dimensions] = means

    # The frame has only the modes, where the frequency cost goes by every level's share.
    same_columns = [column.name for column in theirs.categories] == [
        column.name for column in ours.categories
    ]
    if objective.dissimilarity is MATCHING or not ours.categories or not same_columns:
        return start
    same_levels = [column.levels for column in theirs.categories] == [
        column.levels for column in ours.categories
    ]
    if same_levels and np.allclose(theirs.metric.weights, ours.metric.weights):
        return start._replace(table=model.prototypes.table, tabled=model.prototypes.tabled)
    recoded = objective.dissimilarity.update(recoded_counts(model, ours), ours.metric)
    return start._replace(table=recoded.table, tabled=True)


def recoded_counts(model: Model, encoder: Encoder) -> Totals:
    """Give a model's counts of levels under another encoder's codes, for the same columns."""
    totals = Totals.zeros(model.prototypes.k, encoder.metric)
    totals.sizes[:] = model.sizes
    for old, new in zip(model.objective.encoder.level_spans(), encoder.level_spans(), strict=True):
        new_codes = new.column.lookup(list(old.column.levels or ()), encoder.folding, old.column.type)
        counts = model.tally.totals.level_counts[:, old.places][:, : old.column.unseen_code]
        np.add.at(totals.level_counts[:, new.places].T, new_codes, counts.T)
    return totals


def from_refitted(model: Model, objective: Objective) -> Prototypes:
    """Start a refit. In a column that was measured again, each cluster keeps its place among the values."""
    start = from_model(model, objective)
    for (new, slot), old in zip(objective.encoder.placed, model.objective.encoder.features, strict=True):
        if new.to_json() != old.to_json():
            start.means[:, slot.dimensions] = model.prototypes.means[:, slot.dimensions]
    return start
