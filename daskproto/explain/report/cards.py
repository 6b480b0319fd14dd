"""The report's first page: a card for each cluster."""

from typing import NamedTuple

import numpy as np

from ...features.views import View
from ...model.model import Model
from ..charts import cluster_colours
from ..doubts import SHAKY, STABLE
from ..outcome import Outcome
from ..summary import rows_text
from ..traits import ColumnTrait, Traits

MOST_CARDS = 100  # the profile has the other clusters
VERY_STABLE = 0.95  # hardly a row changes its cluster
VERDICTS = {VERY_STABLE: "Very stable", STABLE: "Stable", SHAKY: "Somewhat unstable", 0: "Unstable"}


class Layout(NamedTuple):
    css_class: str
    n_traits: int  # on each card


class Card(NamedTuple):
    name: str
    colour: str
    size: float
    rows: str  # its size in words
    share: float
    traits: list[ColumnTrait]
    stability: float  # NaN if it is not known

    @property
    def verdict(self) -> str:
        """Its stability in words, judged by the whole percent that is shown. Empty if that is not known."""
        for least, verdict in VERDICTS.items():
            if round(self.stability, 2) >= least:
                return verdict
        return ""

    @property
    def is_stable(self) -> bool:
        return round(self.stability, 2) >= STABLE


def layout_for(n_cards: int) -> Layout:
    """The more cards share the first page, the smaller they are, and the fewer traits each has."""
    if n_cards <= 6:
        return Layout(css_class="cards", n_traits=4)
    if n_cards <= 12:
        return Layout(css_class="cards several", n_traits=3)
    return Layout(css_class="cards many", n_traits=2)


def cards_of(model: Model, views: list[View], outcome: Outcome | None) -> list[Card]:
    assert model.notes
    n_cards = min(model.prototypes.k, MOST_CARDS)
    n_traits = layout_for(n_cards).n_traits
    traits = Traits(model, views)
    leading = outcome.column if outcome else None  # it heads each card, and need not be said again
    cards = []
    for cluster, colour in enumerate(cluster_colours(n_cards)):
        columns = [name for name in model.notes.traits[cluster] if name != leading]
        card = Card(
            name=model.names[cluster],
            colour=colour,
            size=model.sizes[cluster],
            rows=rows_text(model, cluster),
            share=model.sizes[cluster] / model.sizes.sum(),
            traits=[traits.describe(name, cluster) for name in columns[:n_traits]],
            stability=model.notes.stability[cluster] if model.notes.stability else np.nan,
        )
        cards.append(card)
    return cards
