"""What sets each cluster apart, in words, and without saying one fact twice."""

import math
import re
import textwrap
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..model.model import Model
from ..table.values import Kind, printable
from .profile import LevelView, NumberView, View
from .words import degrees, level_text, number_text, percent

NOTABLE = 0.3  # in standard deviations, or twice a difference in share
ONE_FACT = 0.75  # the correlation past which two traits say the same
MOST_TRAITS = 5
LONGEST_COLUMN = 56  # characters of a column's name
YES, NO = {"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}
VAGUE = {"none", "other", "unknown", "high", "medium", "low", "never", "always", "sometimes", "(missing)"}
QUESTION = re.compile(r"(?:(?:do|did|are|have|would) you (?:ever |have )?(?:an? )?)?(.+)\?", re.IGNORECASE)
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class Trait(NamedTuple):
    words: str
    figures: str
    phrase: str  # for a name
    left_out: bool


def marked_level(view: LevelView, cluster: int) -> int:
    return int((view.shares[cluster] - view.shares[-1])[:-1].argmax())


def strengths(view: View) -> Array:
    if isinstance(view, LevelView):
        return 2 * (view.shares[:-1] - view.shares[-1])[:, :-1].max(axis=1)
    return np.fmax(np.abs(view.departures), 2 * (view.missing[:-1] - view.missing[-1]))


def brief(text: str, width: int) -> str:
    """Drop words from the start, since the questions of a survey often start alike."""
    text = printable(text)
    if len(text) <= width:
        return text
    end = textwrap.shorten(text[::-1], width - 1, placeholder="")[::-1]
    return f"…{end}" if end else f"{text[: width - 1]}…"


def shortened(text: str, width: int) -> str:
    words = " ".join(text.replace("_", " ").split())
    asked = QUESTION.fullmatch(words)
    return brief(asked[1] if asked else words, width)


class Traits:
    def __init__(self, model: Model, found: list[View]) -> None:
        self.model, self.views = model, {view.column.name: view for view in found}
        self.profile = cache(self.standardised)
        self.columns_with = Counter(
            level for view in found if isinstance(view, LevelView) for level in (view.column.levels or ())
        )

    def standardised(self, name: str, code: int) -> Array:
        """Give what a trait speaks of in each sampled row, such that a dot product is a correlation."""
        view = self.views[name]
        if view.sampled is None or (isinstance(view, NumberView) and view.angular):
            return np.zeros(len(self.model.sample.labels) if self.model.sample else 0)
        values = (
            pd.Series(view.sampled).rank()
            if isinstance(view, NumberView)
            else pd.Series(view.sampled == code)
        )
        centred = np.nan_to_num((values - values.mean()).to_numpy(float))
        return (centred / (np.linalg.norm(centred) or 1)).astype(np.float32)

    def distinct(self, names: list[str], cluster: int) -> list[str]:
        said: dict[str, Array] = {}
        for name in names:
            view = self.views[name]
            profile = self.profile(name, marked_level(view, cluster) if isinstance(view, LevelView) else 0)
            if all(abs(profile @ other) < ONE_FACT for other in said.values()):
                said[name] = profile
            if len(said) == MOST_TRAITS:
                break
        return list(said)

    def choose(self) -> list[list[str]]:
        """Give each cluster's traits by their columns. One that is left out must be clearly stronger."""
        names = [name for name in self.views if name not in self.model.objective.schema.location[1:]]
        table = np.array([strengths(self.views[name]) for name in names]).T
        merits = table * [0.6 if self.views[name].column.reason else 1 for name in names]
        chosen = []
        for cluster, order in enumerate(np.argsort(-merits, axis=1, kind="stable")[:, : 6 * MOST_TRAITS]):
            notable = [names[place] for place in order if table[cluster, place] > NOTABLE]
            chosen.append(self.distinct(notable, cluster) if self.model.sizes[cluster] else [])
        return chosen

    def describe(self, name: str, cluster: int) -> Trait:
        view = self.views[name]
        if isinstance(view, LevelView):
            texts = self.of_level(view, cluster)
        elif 2 * (view.missing[cluster] - view.missing[-1]) > abs(view.departures[cluster]):
            figures = f"{percent(view.missing[cluster])} vs {percent(view.missing[-1])}"
            texts = f"{brief(name, LONGEST_COLUMN)} is often missing", figures, f"no {shortened(name, 24)}"
        elif name in self.model.objective.schema.location:
            texts = self.of_place(cluster)
        else:
            texts = self.of_number(view, cluster)
        return Trait(*texts, left_out=bool(view.column.reason))

    def of_level(self, view: LevelView, cluster: int) -> tuple[str, str, str]:
        name, code = brief(view.column.name, LONGEST_COLUMN), marked_level(view, cluster)
        share, level, label = view.shares[cluster, code], level_text(view, code), shortened(name, 24)
        binary = len(view.column.levels or ()) <= 3 and not {"m", "M"} & view.column.codes.keys()
        speaks = level[:4].replace(" ", "").isalpha() and len(level) > 3 and level.lower() not in VAGUE
        if code == view.column.codes[None] or (binary and level.lower() in NO):
            phrase = f"no {label}"
        elif binary and level.lower() in YES:
            phrase = label
        elif speaks and (self.columns_with[level] == 1 or " " in level):
            phrase = textwrap.shorten(level.replace("_", " "), 28, placeholder="…")
        else:
            phrase = f"{label} {shortened(level, 16)}"
        figures = f"{percent(share)} vs {percent(view.shares[-1, code])}"
        if share < 0.5:
            return f"{name} is more often {level}", figures, f"often {phrase}"
        return f"{name} is {'' if share > 0.95 else 'mostly '}{level}", figures, phrase

    def of_number(self, view: NumberView, cluster: int) -> tuple[str, str, str]:
        name, gap, text = (
            brief(view.column.name, LONGEST_COLUMN),
            view.departures[cluster],
            partial(number_text, view),
        )
        label, here = shortened(name, 24), text(view.means[cluster])
        if view.angular:
            return f"{name} is around {here}", "", f"{label} near {here}"
        below, above = ("early", "late") if view.column.kind is Kind.DATE else ("low", "high")
        how = f"{'very ' if abs(gap) > 2 else ''}{above if gap > 0 else below}"
        phrase = f"{label} {shortened(here, 18)}" if view.column.ordered else f"{how} {label}"
        return f"{how} {name}", f"{here} vs {text(view.means[-1])}", phrase

    def of_place(self, cluster: int) -> tuple[str, str, str]:
        views = [self.views[name] for name in self.model.objective.schema.location]
        latitudes, longitudes = (view.means for view in views if isinstance(view, NumberView))
        east = ((longitudes[cluster] - longitudes[-1] + 180) % 360 - 180) * math.cos(
            math.radians(latitudes[-1])
        )
        side = COMPASS[round(math.atan2(east, latitudes[cluster] - latitudes[-1]) / math.tau * 8) % 8]
        centre = (
            f"{degrees(round(latitudes[cluster], 2), 'SN')} {degrees(round(longitudes[cluster], 2), 'WE')}"
        )
        return f"in the {side}", f"around {centre}", side
