"""Choosing what sets each cluster apart, without saying one fact twice."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..features.views import LevelView, View
from ..model.model import Model

NOTABLE = 0.3  # in standard deviations, or twice a difference in share
ONE_FACT = 0.75  # the correlation past which two traits say the same
MOST_TRAITS = 5  # one more than a card has room for, since one may be the report's outcome
MOST_CONSIDERED = 6 * MOST_TRAITS  # columns; correlating more would be slow on a wide table
LEFT_OUT_MERIT = 0.6  # a column that did not form the clusters has to be clearly stronger to come first


class ColumnTrait(NamedTuple):
    words: str
    figures: str
    name_part: str
    left_out: bool


def standardised(values: Floats) -> Floats:
    """Centre and scale values, with 0 for missing, so that a dot product is a correlation."""
    known = ~np.isnan(values)
    centred = np.where(known, values - values[known].sum() / max(known.sum(), 1), 0)
    return (centred / (np.linalg.norm(centred) or 1)).astype(np.float32)


class Traits:
    def __init__(self, model: Model, found: list[View]) -> None:
        self.model = model
        self.views = {view.column.name: view for view in found}
        columns = [view.column for view in found if isinstance(view, LevelView)]
        uses = Counter(level for column in columns for level in column.levels or ())
        self.shared_levels = {level for level, count in uses.items() if count > 1}

    def choose(self) -> list[list[str]]:
        """Give each cluster's traits by their columns, strongest first."""
        names = list(self.views)
        strengths = np.array([view.strengths() for view in self.views.values()]).T
        merits = strengths * [LEFT_OUT_MERIT if view.column.reason else 1 for view in self.views.values()]
        chosen = []
        for cluster, order in enumerate(np.argsort(-merits, axis=1, kind="stable")[:, :MOST_CONSIDERED]):
            notable = [names[place] for place in order if strengths[cluster, place] > NOTABLE]
            chosen.append(self.distinct(notable, cluster) if self.model.sizes[cluster] else [])
        return chosen

    def distinct(self, names: list[str], cluster: int) -> list[str]:
        """Drop each trait that goes closely with a stronger one, over the sample."""
        kept = []
        said: list[Floats] = []
        for name in names:
            values = self.views[name].trait_values(cluster)
            if values is not None:
                values = standardised(values)
                if any(abs(values @ other) >= ONE_FACT for other in said):
                    continue
                said.append(values)
            kept.append(name)
            if len(kept) == MOST_TRAITS:
                break
        return kept

    def describe(self, name: str, cluster: int) -> ColumnTrait:
        view = self.views[name]
        return ColumnTrait(
            **view.trait(cluster, self.shared_levels)._asdict(), left_out=bool(view.column.reason)
        )
