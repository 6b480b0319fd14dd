"""A fitted model. file.py writes and reads each of its fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, Mask
from ..features.protocol import Centres
from ..objective.objective import Objective
from ..solver.kernels.arrays import Metric, Prototypes
from ..solver.totals import total_cost
from .notes import Change, Notes
from .statistics import LabelledSample, RowWeights, Tally


class Effort(NamedTuple):
    """How much work a fit took."""

    n_iter: int
    n_passes: int  # over the table
    n_distances: int  # whole costs of a row to a prototype


class Scores(NamedTuple):
    """What a sweep estimated for each k, and what it made of that."""

    k: list[int]
    cost: list[float]
    silhouette: list[float]
    smallest_cluster: list[float]
    candidates: list[int]  # the best values of k, best first
    structured: bool  # whether the table clusters better than its columns shuffled apart
    stability: Sequence[float] = ()  # empty if it was not measured, like the next
    gain: Sequence[float] = ()

    def frame(self) -> pd.DataFrame:
        """Give a row for each k, and a column for each score that was measured."""
        columns = {
            "cost": self.cost,
            "silhouette": self.silhouette,
            "smallest_cluster": self.smallest_cluster,
            "stability": self.stability,
            "gain": self.gain,
        }
        measured = {name: values for name, values in columns.items() if values}
        scores = pd.DataFrame(measured, index=pd.Index(self.k, name="k"))
        scores.attrs["estimated"] = True
        return scores.rename_axis(columns="estimates")

    def verdict(self) -> str:
        """Say which values of k are best, and whether any of them means much."""
        silhouettes = dict(zip(self.k, self.silhouette, strict=True))
        best = ", ".join(f"k = {k:d} ({silhouettes[k]:.3f})" for k in self.candidates)
        verdict = f"Best candidates, with their estimated silhouettes: {best}."
        if self.structured:
            return verdict
        doubt = "The table shows no more structure than its columns shuffled apart, so any k is arbitrary."
        return f"{verdict} {doubt}"


@dataclass(frozen=True, kw_only=True)
class Model:
    """All that a fit found. A label depends on the objective and the prototypes alone."""

    objective: Objective
    prototypes: Prototypes
    tally: Tally
    row_weights: RowWeights
    effort: Effort
    scores: Scores | None = None  # if the fit chose k
    sample: LabelledSample | None = None  # None in a loaded model, since rows stay out of the file
    source: str = ""  # the names of the fit's files, without their folders
    names: Sequence[str] = ()  # of the clusters; suggested along with the notes
    renamed: bool = False  # whether the user chose the names
    notes: Notes | None = None  # None until they are worked out from the sample
    changes: Sequence[Change] = ()  # by cluster, after a refit
    # (clusters, described columns), in a shareable model: where the tally has only a stand-in
    held_back: Mask | None = None

    @property
    def metric(self) -> Metric:
        return self.objective.metric

    @property
    def sizes(self) -> Array:
        """The weight of each cluster's rows."""
        return self.tally.totals.sizes

    @property
    def n_rows(self) -> int:
        """The rows that took part: those with a value, and a weight above 0."""
        return int(self.tally.totals.members.sum())

    @property
    def weighted(self) -> bool:
        """Whether the rows had weights other than 1."""
        return not np.array_equal(self.sizes, self.tally.totals.members)

    @property
    def mean_weight(self) -> float:
        return float(self.sizes.sum() / self.n_rows)

    @property
    def cost(self) -> float:
        return total_cost(self.tally.totals, self.prototypes, self.metric)

    def held_back_columns(self, cluster: int) -> set[str]:
        """Give the left-out columns of which the model tells nothing for this cluster."""
        objective = self.objective
        told = {*objective.encoder.names, *objective.described}
        if self.held_back is not None:
            for column, hidden in zip(objective.described_columns, self.held_back[cluster], strict=True):
                if hidden:
                    told.discard(column.name)
        return objective.schema.columns.keys() - told

    def frame(self) -> pd.DataFrame:
        """Give the prototypes in the user's names, order, units and levels."""
        objective = self.objective
        spreads = self.tally.spreads
        row_means = np.where(spreads.weights > 0, spreads.means, np.nan)
        by_column = {column.name: row_means[:, place] for place, column in enumerate(objective.numbers)}
        values: dict[str, Any] = {}
        for feature, slot in objective.encoder.placed:
            centres = Centres(
                means=self.prototypes.means[:, slot.dimensions],
                modes=self.prototypes.modes[:, slot.codes],
                row_means=by_column,
                prefer_row_means=objective.true_means,
            )
            values |= feature.decode_centres(centres)
        schema = objective.schema
        in_order = {schema.alias(column.name): values[column.name] for column in schema.features}
        return pd.DataFrame(in_order, copy=False)
