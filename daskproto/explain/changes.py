"""Telling which clusters a refit has given another meaning."""

from dataclasses import replace

import numpy as np

from ..model.model import Model
from ..model.notes import Change
from ..solver.kernels.arrays import Prototypes
from ..solver.rows import nearest
from ..solver.stability import overlaps
from .profile import LevelView, NumberView, View, views
from .words import level_text, number_text, percent

SAME_ROWS = 0.75  # the least overlap
SAME_CENTRE = 0.5  # the greatest move in any column: in its deviations, or twice a difference in share


def move(before: View, after: View, cluster: int, period: float) -> tuple[float, str]:
    name = before.column.name
    if isinstance(before, LevelView) and isinstance(after, LevelView):
        old = np.zeros(after.shares.shape[1])
        np.add.at(
            old, after.column.lookup(list(before.column.levels or ()), True), before.shares[cluster, :-1]
        )
        new = after.shares[cluster]
        code = int(np.abs(new - old)[:-1].argmax())
        words = f"{name} was {level_text(after, code)} in {percent(old[code])}, now {percent(new[code])}"
        return 2 * abs(new[code] - old[code]), words
    assert isinstance(before, NumberView) and isinstance(after, NumberView)
    was, now = before.means[cluster], after.means[cluster]
    gap = (now - was + period / 2) % period - period / 2 if period else now - was
    words = f"{name} was {number_text(before, was)}, now {number_text(after, now)}"
    return float(np.nan_to_num(abs(gap) / (before.spreads[-1] or 1))), words


def changes(old: Model, new: Model, start: Prototypes) -> list[Change]:
    if not new.sample:
        return []
    old_labels = nearest(new.sample.points.block(), start, new.metric).labels.reshape(-1)[
        : len(new.sample.labels)
    ]
    k, encoder = new.prototypes.k, new.objective.encoder
    shared = overlaps(old_labels, new.sample.labels, new.sample.points.weights, k).diagonal()
    sampled = np.bincount(np.r_[old_labels, new.sample.labels], minlength=k) > 0
    periods = {name: 2 * np.pi * number.curve.radian for number in encoder.numbers for name in number.names}
    before, after = ({view.column.name: view for view in views(model)} for model in (old, new))
    found = []
    for cluster, overlap in enumerate(np.where(sampled, shared, 1.0).tolist()):
        size, words = max(
            move(before[name], after[name], cluster, periods.get(name, 0)) for name in encoder.names
        )
        changed = bool(overlap < SAME_ROWS or size > SAME_CENTRE)
        found.append(Change(overlap, changed, words if changed else ""))
    return found


def succeeding(old: Model, new: Model, start: Prototypes) -> Model:
    """Give a refitted model the old names, and its changes. `start` is `old` in its own codes."""
    if new.prototypes.k < old.prototypes.k:  # too few rows are distinct, and the numbers no longer match
        return new
    return replace(new, names=old.names, renamed=old.renamed, changes=changes(old, new, start))
