"""Telling which clusters a refit has given another meaning."""

import numpy as np
import pandas as pd

from ..model.model import Model
from ..model.notes import Change
from ..solver.kernels.arrays import Prototypes
from ..solver.rows import nearest
from ..solver.stability import overlaps
from .profile import views

SAME_ROWS = 0.75  # the least overlap
SAME_CENTRE = 0.5  # the greatest move in any column: in its deviations, or twice a difference in share


def changes(old: Model, new: Model, start: Prototypes) -> list[Change]:
    if not new.sample:
        return []
    old_labels = nearest(new.sample.points.block(), start, new.metric).labels.reshape(-1)[
        : len(new.sample.labels)
    ]
    k, encoder = new.prototypes.k, new.objective.encoder
    shared = overlaps(old_labels, new.sample.labels, new.sample.points.weights, k).diagonal()
    sampled = np.bincount(np.r_[old_labels, new.sample.labels], minlength=k) > 0
    before, after = ({view.column.name: view for view in views(model)} for model in (old, new))
    found = []
    for cluster, overlap in enumerate(np.where(sampled, shared, 1.0).tolist()):
        size, words = max(after[name].move_from(before[name], cluster) for name in encoder.names)
        changed = bool(overlap < SAME_ROWS or size > SAME_CENTRE)
        found.append(Change(overlap, changed, words if changed else ""))
    return found


def changes_frame(model: Model) -> pd.DataFrame:
    frame = pd.DataFrame(model.changes, columns=Change._fields).rename_axis("cluster")
    frame.insert(0, "name", model.names)
    return frame
