"""Telling which clusters a refit has given another meaning."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..model.model import Model
from ..model.notes import Change
from ..model.statistics import LabelledSample
from ..solver.distances import nearest
from ..solver.kernels.arrays import Metric, Prototypes
from ..solver.validity import overlaps
from .profile import views

SAME_ROWS = 0.75  # the least overlap: the usual mark for a cluster that has been found again
# The greatest move in any column, in its deviations or twice a difference in share. It is well past the
# least that makes a trait, so that a name which rests on the column may have become wrong.
SAME_CENTRE = 0.5


def changes(old: Model, new: Model, start: Prototypes) -> list[Change]:
    """Say what a refit did to each cluster. `start` is the old prototypes, in the new working units."""
    if not new.sample:
        return []
    before = {view.column.name: view for view in views(old)}
    after = {view.column.name: view for view in views(new)}
    found = []
    for cluster, overlap in enumerate(overlaps_with(start, new.sample, new.metric).tolist()):
        moves = [after[name].move_from(before[name], cluster) for name in new.objective.encoder.names]
        farthest, how = max(moves)
        changed = bool(overlap < SAME_ROWS or farthest > SAME_CENTRE)
        found.append(Change(overlap=overlap, changed=changed, how=how if changed else ""))
    return found


def overlaps_with(start: Prototypes, sample: LabelledSample, metric: Metric) -> Floats:
    """Give each cluster's overlap, over the new sample, with the rows that its old prototype would take."""
    assigned = nearest(sample.points.block(), start, metric)
    old_labels = assigned.labels.reshape(-1)[: len(sample.labels)]  # without the last tile's padding
    shared = overlaps(old_labels, sample.labels, sample.points.weights, start.k).diagonal()
    # A cluster that has no sampled row either way gives no sign of a change.
    has_rows = np.bincount(np.concatenate([old_labels, sample.labels]), minlength=start.k) > 0
    return np.where(has_rows, shared, 1.0)


def changes_frame(model: Model) -> pd.DataFrame:
    frame = pd.DataFrame(model.changes, columns=Change._fields).rename_axis("cluster")
    frame.insert(0, "name", model.names)
    return frame
