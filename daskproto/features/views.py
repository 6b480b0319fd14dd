"""A column, cluster by cluster, in the user's units and in words.

Every column is described in one of two shapes: by a mean and a spread, or by the shares of its levels.
A kind of column subclasses the shape that suits it, and changes what it says in another way.
Arrays here have an entry for each cluster, and then one for the whole table.
"""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ..arrays import Array, Floats, Mask
from ..table.column import Column
from ..table.values import Kind, shown
from .words import NO_FIGURE, brief, figure, percent, shortened, value_text

OVERALL = -1  # the whole table's entry

# The most characters for each part of a card or a cluster's name.
LONGEST_COLUMN_ON_CARD = 56
LONGEST_COLUMN_IN_NAME = 24
LONGEST_LEVEL_ALONE = 28
LONGEST_LEVEL_AFTER_COLUMN = 16

# A share's deviation is at most a half, so twice a difference in share compares with one in deviations.
SHARE_IN_DEVIATIONS = 2
VERY_FAR = 2  # deviations from the table's mean, for "very high"
NEARLY_ALL = 0.95  # of a cluster, for "is" and not "is mostly"
MOST_LISTED_LEVELS = 99  # past these, most are absent from most clusters, and a profile leaves those out
MOST_YES_NO_LEVELS = 3  # with one for "don't know"
YES = {"yes", "y", "true", "t", "1"}
NO = {"no", "n", "false", "f", "0"}
# Levels that say nothing without their column.
VAGUE = {"none", "other", "unknown", "high", "medium", "low", "never", "always", "sometimes", "(missing)"}
SHORTEST_WORD = 4  # letters; a shorter level is likely a code


class Trait(NamedTuple):
    """How one column sets a cluster apart."""

    words: str  # for its card: "high income"
    figures: str  # "86 vs 61"
    name_part: str


@dataclass(frozen=True, eq=False)
class View(ABC):
    on_a_line: ClassVar[bool] = False  # whether values are above or below each other, and have percentiles

    column: Column
    sampled: Array | None  # the sample's values or codes, if the model has a sample

    @property
    def long_name(self) -> str:
        return brief(self.column.name, LONGEST_COLUMN_ON_CARD)

    @property
    def short_name(self) -> str:
        return shortened(self.column.name, LONGEST_COLUMN_IN_NAME)

    @property
    @abstractmethod
    def missing_shares(self) -> Floats: ...

    @abstractmethod
    def text(self, value: Any) -> str:
        """Write one value or code."""

    def sampled_text(self, row: int) -> str:
        assert self.sampled is not None
        return self.text(self.sampled[row])

    @abstractmethod
    def typical_text(self, cluster: int) -> str:
        """Write a cluster's mean, or its commonest level with that level's share."""

    @abstractmethod
    def compared_text(self, cluster: int) -> str:
        """Write the same, with whatever `overall_text` cannot give to compare it with."""

    @abstractmethod
    def overall_text(self) -> str:
        """Write the whole table's figure, if there is one that every cluster compares with."""

    @abstractmethod
    def prototype_texts(self, values: Iterable[Any]) -> list[str]:
        """Write each cluster's prototype, whose `values` are in the table's own type."""

    @abstractmethod
    def distances(self) -> Floats:
        """Give how far each cluster is from the whole table: in deviations, or as the share that differs."""

    @abstractmethod
    def strengths(self) -> Floats:
        """Give how strongly the column marks each cluster out, in deviations or their like."""

    @abstractmethod
    def trait(self, cluster: int, shared_levels: Collection[Any]) -> Trait:
        """Say how it does. `shared_levels` occur in several columns, and so need their column's name."""

    @abstractmethod
    def trait_values(self, cluster: int) -> Floats | None:
        """Give what the trait speaks of in each sampled row, so that two traits can be correlated."""

    @abstractmethod
    def move_from(self, before: Self, cluster: int) -> tuple[float, str]:
        """Give how far a cluster has moved since an earlier fit, on the scale of `strengths`, and how."""

    @abstractmethod
    def without(self, clusters: Mask) -> Self:
        """Blank the figures of some clusters. The whole table's stay."""

    @abstractmethod
    def profile_rows(self) -> dict[str, Any]:
        """Give the column's part of `profile()`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberView(View):
    """Dates are in seconds, and ordered levels are ranks."""

    on_a_line: ClassVar[bool] = True

    means: Floats
    spreads: Floats
    missing: Floats
    departures: Floats  # of each cluster from the whole table, in its deviations
    compressible: bool = False  # whether it is clustered as it is, so that `log` could help

    @property
    def missing_shares(self) -> Floats:
        return self.missing

    @property
    def is_date(self) -> bool:
        return self.column.kind is Kind.DATE

    @property
    def sampled_amounts(self) -> Floats:
        """The sampled values, where those were typed as numbers and so might be codes."""
        if self.sampled is None or self.column.kind is not Kind.NUMBER or self.column.ordered:
            return np.empty(0)
        return self.sampled[~np.isnan(self.sampled)]

    def text(self, value: float) -> str:
        if np.isnan(value):
            return figure(value)
        (typed,) = self.column.show_numbers(np.array([value]))
        return value_text(typed, self.spreads[OVERALL])

    def typical_text(self, cluster: int) -> str:
        return self.text(self.means[cluster])

    def compared_text(self, cluster: int) -> str:
        return self.typical_text(cluster)

    def overall_text(self) -> str:
        return self.text(self.means[OVERALL])

    def prototype_texts(self, values: Iterable[Any]) -> list[str]:
        return [value_text(value, self.spreads[OVERALL]) for value in values]

    def gap(self, old: float, new: float) -> float:
        return new - old

    def distances(self) -> Floats:
        return self.departures

    def _excess_missing(self) -> Floats:
        return SHARE_IN_DEVIATIONS * (self.missing[:-1] - self.missing[OVERALL])

    def strengths(self) -> Floats:
        return np.fmax(np.abs(self.departures), self._excess_missing())

    def trait(self, cluster: int, shared_levels: Collection[Any]) -> Trait:
        if self._excess_missing()[cluster] > abs(self.departures[cluster]):
            figures = f"{percent(self.missing[cluster])} vs {percent(self.missing[OVERALL])}"
            return Trait(f"{self.long_name} is often missing", figures, f"no {self.short_name}")
        return self.value_trait(cluster)

    def value_trait(self, cluster: int) -> Trait:
        figures = f"{self.typical_text(cluster)} vs {self.overall_text()}"
        return Trait(f"{self._direction(cluster)} {self.long_name}", figures, self.name_part(cluster))

    def name_part(self, cluster: int) -> str:
        return f"{self._direction(cluster)} {self.short_name}"

    def _direction(self, cluster: int) -> str:
        below, above = ("early", "late") if self.is_date else ("low", "high")
        departure = self.departures[cluster]
        direction = above if departure > 0 else below
        return f"very {direction}" if abs(departure) > VERY_FAR else direction

    def trait_values(self, cluster: int) -> Floats | None:
        """Give ranks, so that a long tail does not hide a relation."""
        if self.sampled is None or not self.on_a_line:
            return None
        return self._ranks

    @cached_property
    def _ranks(self) -> Floats:
        return pd.Series(self.sampled).rank().to_numpy()

    def move_from(self, before: Self, cluster: int) -> tuple[float, str]:
        old = before.means[cluster]
        new = self.means[cluster]
        deviations = abs(self.gap(old, new)) / (before.spreads[OVERALL] or 1)
        words = f"{self.column.name} was {before.text(old)}, now {self.text(new)}"
        return float(np.nan_to_num(deviations)), words

    def without(self, clusters: Mask) -> Self:
        hidden = np.append(clusters, False)
        return replace(
            self,
            means=np.where(hidden, np.nan, self.means),
            spreads=np.where(hidden, np.nan, self.spreads),
            missing=np.where(hidden, np.nan, self.missing),
            departures=np.where(clusters, 0, self.departures),
        )

    def profile_rows(self) -> dict[str, Any]:
        means = self.means[:-1]
        spreads = self.spreads[:-1]
        rows = {"cluster": np.arange(len(means)), "missing": self.missing[:-1]}
        if self.column.ordered:  # the figures stay ranks, beside the nearest level
            levels = pd.Series(self.column.show_numbers(means), dtype=object)
            return rows | {"level": levels, "mean": means, "std": spreads}
        dtype = self.column.type
        return rows | {"mean": shown(means, dtype), "std": shown(spreads, dtype, spread=True)}


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelView(View):
    # (clusters and then the table, codes). A cluster with no rows, or whose figures are held back, has zeros.
    shares: Floats

    @property
    def missing_shares(self) -> Floats:
        return self.shares[:, self.column.missing_code]

    @property
    def has_figures(self) -> Mask:
        return np.any(self.shares, axis=1)

    @property
    def other_shares(self) -> Floats:
        """The shares of the levels that the model does not name."""
        return self.shares[:, self.column.unseen_code]

    @property
    def named_shares(self) -> Floats:
        """The shares of the levels that it names, and of missing."""
        return self.shares[:, : self.column.unseen_code]

    def text(self, value: int) -> str:
        (level,) = self.column.show_levels(np.array([value]))
        return f"{level:.15g}" if isinstance(level, float) else value_text(level)

    def typical_text(self, cluster: int) -> str:
        mode = int(self.shares[cluster].argmax())
        share = self.shares[cluster, mode]
        return f"{self.text(mode)} {percent(share)}" if share else NO_FIGURE

    def compared_text(self, cluster: int) -> str:
        if not self.shares[cluster].any():
            return NO_FIGURE
        mode = self.shares[cluster].argmax()
        return f"{self.typical_text(cluster)} vs {percent(self.shares[OVERALL, mode])}"

    def overall_text(self) -> str:
        """There is none, since each cluster has its own commonest level."""
        return ""

    def prototype_texts(self, values: Iterable[Any]) -> list[str]:
        """A prototype's level is its cluster's commonest, which says more with its share."""
        return [self.typical_text(cluster) for cluster, _ in enumerate(values)]

    def distances(self) -> Floats:
        """Each row that would have to change its level is counted where it leaves and where it arrives."""
        return self.has_figures[:-1] * np.abs(self.shares[:-1] - self.shares[OVERALL]).sum(axis=1) / 2

    def strengths(self) -> Floats:
        return SHARE_IN_DEVIATIONS * (self.named_shares[:-1] - self.named_shares[OVERALL]).max(axis=1)

    def marked_level(self, cluster: int) -> int:
        """Give the code whose share most exceeds the table's."""
        return int((self.named_shares[cluster] - self.named_shares[OVERALL]).argmax())

    def trait(self, cluster: int, shared_levels: Collection[Any]) -> Trait:
        code = self.marked_level(cluster)
        share = self.shares[cluster, code]
        level = self.text(code)
        figures = f"{percent(share)} vs {percent(self.shares[OVERALL, code])}"
        name_part = self._name_part(code, shared_levels)
        if share < 0.5:
            return Trait(f"{self.long_name} is more often {level}", figures, f"often {name_part}")
        verb = "is" if share > NEARLY_ALL else "is mostly"
        return Trait(f"{self.long_name} {verb} {level}", figures, name_part)

    def _name_part(self, code: int, shared_levels: Collection[Any]) -> str:
        """Give "smoker" for a yes, "Retired" for a level that speaks for itself, and else "zone B"."""
        level = self.text(code)
        has_male = bool({"m", "M"} & self.column.codes.keys())  # then F is no "false"
        is_yes_or_no = len(self.column.levels or ()) <= MOST_YES_NO_LEVELS and not has_male
        if code == self.column.missing_code or (is_yes_or_no and level.lower() in NO):
            return f"no {self.short_name}"
        if is_yes_or_no and level.lower() in YES:
            return self.short_name
        is_word = len(level) >= SHORTEST_WORD and level[:SHORTEST_WORD].replace(" ", "").isalpha()
        is_telling = level.lower() not in VAGUE and (level not in shared_levels or " " in level)
        if is_word and is_telling:
            return textwrap.shorten(level.replace("_", " "), LONGEST_LEVEL_ALONE, placeholder="…")
        return f"{self.short_name} {shortened(level, LONGEST_LEVEL_AFTER_COLUMN)}"

    def trait_values(self, cluster: int) -> Floats | None:
        if self.sampled is None:
            return None
        return (self.sampled == self.marked_level(cluster)).astype(float)

    def move_from(self, before: Self, cluster: int) -> tuple[float, str]:
        # The earlier fit had other codes, since levels may have come or gone.
        codes_now = self.column.lookup(list(before.column.levels or ()), folding=True)
        old = np.zeros(self.shares.shape[1])
        np.add.at(old, codes_now, before.named_shares[cluster])
        new = self.shares[cluster]
        code = int(np.abs(new - old)[: self.column.unseen_code].argmax())
        words = f"{self.column.name} was {self.text(code)} in {percent(old[code])}, now {percent(new[code])}"
        return SHARE_IN_DEVIATIONS * abs(new[code] - old[code]), words

    def without(self, clusters: Mask) -> Self:
        hidden = np.append(clusters, False)
        return replace(self, shares=np.where(hidden[:, None], 0, self.shares))

    def profile_rows(self) -> dict[str, Any]:
        shares = self.shares[:-1]
        overall = self.shares[OVERALL]
        many_levels = len(self.column.levels or ()) > MOST_LISTED_LEVELS
        clusters, codes = np.nonzero(shares if many_levels else np.broadcast_to(overall, shares.shape))
        shares = np.where(shares.any(axis=1, keepdims=True), shares, np.nan)
        return {
            "cluster": clusters,
            "level": pd.Series(self.column.show_levels(codes), dtype=object),
            "missing": shares[clusters, self.column.missing_code],
            "share": shares[clusters, codes],
            "lift": shares[clusters, codes] / overall[codes],
        }


@dataclass(frozen=True)
class Figures:
    """What a model counted, from which a feature makes its views."""

    numbers: Mapping[str, NumberView]  # by column, as if each were a plain number
    levels: Mapping[str, LevelView]  # by coded column
    means: Floats  # (clusters and then the table, the feature's dimensions), in working units
    variances: Floats
