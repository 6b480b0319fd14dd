"""What is known of one column."""

from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import NO_LEVEL, Array
from .values import PANDAS_MARKERS, Kind, fold, kind_of, parse_type, rounding_for, shown, value_type

MOST_LEVELS = 65_000  # codes have 16 bits
OTHER_LEVELS = "(other)"  # stands for all the levels that a model does not name


class Usage(StrEnum):
    """How a column is clustered, or described if it is left out."""

    NUMERIC = "numeric"
    CATEGORICAL = "categorical"


class Reason(StrEnum):
    """Why a column is not clustered."""

    LEFT_OUT = "left out"
    KEY = "key"
    WEIGHT = "weight"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"
    EMPTY = "empty"
    UNSUPPORTED = "unsupported type"


class Moments(NamedTuple):
    """Of a column's observed values."""

    weight: float
    mean: float
    deviation: float
    skew: float
    low: float
    high: float
    whole: bool
    typical: float  # the sample's median
    magnitude: float  # the same, of the sizes of the values other than 0

    @property
    def skewed(self) -> bool:
        return abs(self.skew) > 2


@lru_cache(64)
def are_tidy(levels: tuple[str, ...], folding: bool) -> bool:
    return all(map(str.strip, levels)) and (not folding or len(set(map(fold, levels))) == len(levels))


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType  # of the values
    dictionary: bool = False  # the source had it as a categorical
    ordered: bool = False
    n_missing: int = 0
    moments: Moments | None = None
    infinite: bool = False
    levels: tuple[Any, ...] | None = None  # sorted, or by rank if `ordered`
    counts: tuple[float, ...] = ()  # the weight of each level, then of the missing
    n_distinct: int = 0  # an estimate, past MOST_LEVELS; 0 if they were not counted
    usage: Usage | None = None
    reason: Reason | None = None

    @classmethod
    def of(cls, name: str, dtype: pa.DataType) -> "Column":
        dictionary = pa.types.is_dictionary(dtype)
        return cls(name, value_type(dtype), dictionary, dictionary and dtype.ordered)

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)

    @property
    def role(self) -> str:
        return "ignored" if self.reason else str(self.usage)

    @property
    def personal(self) -> bool:
        """Whether its values stand for rows, so that no schema or sample may keep them."""
        return self.reason in (Reason.IDENTIFIER, Reason.KEY)

    def clustered_as(self, usage: Usage) -> bool:
        return self.usage is usage and not self.reason

    @cached_property
    def codes(self) -> dict[Any, int]:
        """Each level's code. Missing, as None, comes after the levels, and all unseen ones after that."""
        return {level: code for code, level in enumerate((*(self.levels or ()), None))}

    @cached_property
    def folded_codes(self) -> dict[Any, int]:
        return {fold(level): code for level, code in self.codes.items()}

    def lookup(self, values: list[Any], folding: bool = False, dtype: pa.DataType | None = None) -> Array:
        """Code `values`, which are of type `dtype`, and then missing."""
        found = [self.codes.get(value, NO_LEVEL) for value in (*values, None)]
        codes = np.array(found, np.uint16)
        if NO_LEVEL in found:
            places = np.flatnonzero(codes == NO_LEVEL)
            strays = [values[place] for place in places]
            codes[places] = (
                self.match_text(strays, folding)
                if self.kind is Kind.TEXT
                else self.match_numbers(strays, dtype)
            )
        return codes

    def match_numbers(self, values: list[Any], dtype: pa.DataType | None) -> list[int]:
        rounded = rounding_for(self.type, dtype or self.type)
        known = {rounded(level): code for code, level in enumerate(self.levels or ())}
        return [known.get(rounded(value), len(self.codes)) for value in values]

    def match_text(self, values: list[Any], folding: bool) -> list[int]:
        unseen, missing = len(self.codes), self.codes[None]
        if not isinstance(values[0], str):  # pandas reads the code 00501 as 501
            if not all(level.strip().isdecimal() for level in self.levels or ("",)):
                raise ValueError(f"Column {self.name!r} should hold text, but it holds {values[0]!r}.")
            by_number = {int(level): code for code, level in enumerate(self.levels or ())}
            return [by_number.get(value, unseen) for value in values]
        known = self.folded_codes if folding else {}
        return [
            known.get(fold(value), missing if not value.strip() or value in PANDAS_MARKERS else unseen)
            for value in values
        ]

    def tidied(self, folding: bool) -> "Column":
        """Count blank text as missing, as a text file must. `folding` keeps the commonest spellings."""
        if self.kind is not Kind.TEXT or self.ordered or not self.levels or are_tidy(self.levels, folding):
            return self
        counts = {
            level: count for level, count in zip(self.levels, self.counts, strict=False) if level.strip()
        }
        spellings: dict[str, list[str]] = {}
        for level in counts:
            spellings.setdefault(fold(level) if folding else level, []).append(level)
        merged = {
            max(group, key=counts.__getitem__): sum(map(counts.__getitem__, group))
            for group in spellings.values()
        }
        levels = sorted(merged)
        blank = sum(
            count for level, count in zip(self.levels, self.counts, strict=False) if not level.strip()
        )
        tidy_counts = (*(merged[level] for level in levels), self.counts[-1] + blank)
        return replace(self, levels=tuple(levels), counts=tidy_counts, n_missing=self.n_missing + ceil(blank))

    def show_levels(self, codes: Array) -> Any:
        """Give the levels that codes stand for, in the column's own type."""
        names = [*(self.levels or ()), None]
        others = codes == len(names)
        values = [names[min(code, len(names) - 1)] for code in codes.tolist()]
        if self.kind in (Kind.DATE, Kind.DURATION):
            typed = shown(np.array(values, float), self.type)
        else:
            typed = np.array(values, object if None in values or self.kind is Kind.TEXT else None)
        return np.where(others, OTHER_LEVELS, np.array(typed, object)) if others.any() else typed

    def show_numbers(self, values: Array) -> Any:
        """Give numbers in the column's own type: seconds as dates, and ranks as the nearest level."""
        if not self.ordered:
            return shown(values, self.type)
        missing = self.codes[None]
        ranks = np.clip(values.round(), 0, missing - 1)
        return self.show_levels(np.where(np.isnan(values), missing, ranks).astype(int))

    def to_json(self) -> dict[str, Any]:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        type_name = "binary" if self.kind is Kind.OTHER else str(self.type)
        return saved | {"type": type_name, "moments": self.moments._asdict() if self.moments else None}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Column":
        typed = {
            "type": parse_type(saved["type"]),
            "moments": Moments(**saved["moments"]) if saved["moments"] else None,
            "levels": None if saved["levels"] is None else tuple(saved["levels"]),
            "counts": tuple(saved["counts"]),
            "usage": Usage(saved["usage"]) if saved["usage"] else None,
            "reason": Reason(saved["reason"]) if saved["reason"] else None,
        }
        return cls(**{field.name: saved[field.name] for field in fields(cls)} | typed)
