"""A fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..features.protocol import Centres
from ..objective.objective import Objective
from ..solver.centres import total_cost
from ..solver.kernels.arrays import Metric, Prototypes
from .notes import Change, Notes
from .tally import RowWeights, Sample, Tally


class Effort(NamedTuple):
    n_iter: int
    n_passes: int
    n_distances: int


class Scores(NamedTuple):
    """What a sweep estimated for each k, and what it made of that."""

    k: list[int]
    cost: list[float]
    silhouette: list[float]
    smallest_cluster: list[float]
    candidates: list[int]  # the best values of k, best first
    structured: bool  # whether the table clusters better than its columns shuffled apart
    stability: Sequence[float] = ()
    gain: Sequence[float] = ()

    def frame(self) -> pd.DataFrame:
        names = ("cost", "silhouette", "smallest_cluster", "stability", "gain")
        columns = {name: getattr(self, name) for name in names if getattr(self, name)}
        scores = pd.DataFrame(columns, pd.Index(self.k, name="k"))
        scores.attrs["estimated"] = True
        return scores.rename_axis(columns="estimates")

    def verdict(self) -> str:
        best = ", ".join(f"k = {k:d} ({self.silhouette[self.k.index(k)]:.3f})" for k in self.candidates)
        doubt = " The table shows no more structure than its columns shuffled apart, so any k is arbitrary."
        return f"Best candidates, with their estimated silhouettes: {best}.{'' if self.structured else doubt}"


@dataclass(frozen=True)
class Model:
    objective: Objective
    prototypes: Prototypes
    tally: Tally
    row_weights: RowWeights
    effort: Effort
    scores: Scores | None = None
    sample: Sample | None = None  # rows stay out of the file
    source: str = ""  # the names of the fit's files, without their folders
    names: Sequence[str] = ()  # suggested along with the notes
    renamed: bool = False
    notes: Notes | None = None  # until they are first wanted
    changes: Sequence[Change] = ()  # by cluster, after a refit
    # (clusters, described columns) bool, in a shareable model: where the tally has only a stand-in
    held_back: Array | None = None

    @property
    def metric(self) -> Metric:
        return self.objective.metric

    @property
    def sizes(self) -> Array:
        return self.tally.totals.sizes

    @property
    def n_rows(self) -> int:
        """The rows that took part: those with a value, and a weight above 0."""
        return int(self.tally.totals.members.sum())

    @property
    def weighted(self) -> bool:
        return not np.array_equal(self.sizes, self.tally.totals.members)

    @property
    def mean_weight(self) -> float:
        return float(self.sizes.sum() / self.n_rows)

    def held_back_columns(self, cluster: int) -> set[str]:
        """Give the left-out columns of which the model tells nothing for this cluster."""
        objective = self.objective
        told = {*objective.encoder.names, *objective.described}
        if self.held_back is not None:
            pairs = zip(objective.described_columns, self.held_back[cluster], strict=True)
            told -= {column.name for column, hidden in pairs if hidden}
        return objective.schema.columns.keys() - told

    @property
    def cost(self) -> float:
        return total_cost(self.tally.totals, self.prototypes, self.metric)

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
        return pd.DataFrame(
            {schema.alias(each.name): values[each.name] for each in schema.features}, copy=False
        )
