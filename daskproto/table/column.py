"""What is known of one column."""

from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..arrays import NO_LEVEL, Codes, Floats, Integers
from .values import PANDAS_MARKERS, Kind, fold, kind_of, parse_type, rounding_for, shown, value_type

MOST_LEVELS = 65_000  # codes have 16 bits, and a few are set aside
OTHER_LEVELS = "(other)"  # stands for all the levels that a model does not name
CLEARLY_SKEWED = 2  # an exponential distribution's skewness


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
    whole: bool  # whether all are whole numbers
    typical: float  # the sample's median
    magnitude: float  # the same, of the sizes of the values other than 0

    @property
    def skewed(self) -> bool:
        return abs(self.skew) > CLEARLY_SKEWED


class Lookup(NamedTuple):
    values: pa.Array
    codes: Codes


@lru_cache(64)  # a fit asks several times for each column, and folding thousands of levels is slow
def are_tidy(levels: tuple[str, ...], folding: bool) -> bool:
    """Tell whether no level is blank, and no two are spellings of one."""
    if not all(level.strip() for level in levels):
        return False
    return not folding or len(set(map(fold, levels))) == len(levels)


@dataclass(frozen=True)
class Column:
    """A column's type, and once it has been measured, its statistics and its role.

    A column with levels has a *code* for each: 0, 1, 2 and so on. The next code stands for a missing value,
    and the one after that for every level that the column does not list.
    """

    name: str
    type: pa.DataType  # of the values
    dictionary: bool = False  # the source had it as a categorical
    ordered: bool = False  # and as an ordered one, whose numbers are its levels' ranks
    n_missing: int = 0
    moments: Moments | None = None
    infinite: bool = False
    levels: tuple[Any, ...] | None = None  # sorted, or by rank if `ordered`
    counts: tuple[float, ...] = ()  # the weight of each level, then of the missing
    n_distinct: int = 0  # an estimate, past MOST_LEVELS; 0 if they were not counted
    usage: Usage | None = None
    reason: Reason | None = None

    @classmethod
    def of(cls, name: str, dtype: pa.DataType) -> Self:
        dictionary = pa.types.is_dictionary(dtype)
        return cls(name, value_type(dtype), dictionary=dictionary, ordered=dictionary and dtype.ordered)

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

    @property
    def missing_code(self) -> int:
        return len(self.levels or ())

    @property
    def unseen_code(self) -> int:
        return self.missing_code + 1

    @cached_property
    def codes(self) -> dict[Any, int]:
        """The code of each level, and of missing as None."""
        return {level: code for code, level in enumerate((*(self.levels or ()), None))}

    @cached_property
    def folded_codes(self) -> dict[Any, int]:
        return {fold(level): code for level, code in self.codes.items()}

    @property
    def level_counts(self) -> dict[Any, float]:
        return dict(zip(self.levels or (), self.counts, strict=False))

    def lookup(self, values: list[Any], folding: bool = False, dtype: pa.DataType | None = None) -> Codes:
        """Give the codes of `values`, which are of type `dtype`, and then the code of missing."""
        exact = [self.codes.get(value, NO_LEVEL) for value in (*values, None)]
        codes = np.array(exact, np.uint16)
        if NO_LEVEL not in exact:
            return codes
        places = np.flatnonzero(codes == NO_LEVEL)
        strays = [values[place] for place in places]
        if self.kind is not Kind.TEXT:
            codes[places] = self._match_rounded(strays, dtype or self.type)
        elif isinstance(strays[0], str):
            codes[places] = self._match_spellings(strays, folding)
        else:
            codes[places] = self._match_digits(strays)
        return codes

    def lookup_dictionary(self, values: pa.Array, folding: bool, dtype: pa.DataType) -> Codes:
        """Do the same for a chunk's dictionary, which in a store or a categorical is the last chunk's too.

        Looking up thousands of levels for every chunk would take an eighth of a fit, and hold Python's lock.
        """
        last = self._last_lookups.get((folding, dtype))
        if last and last.values.equals(values):
            return last.codes
        codes = self.lookup(values.to_pylist(), folding, dtype)
        if len(values) <= MOST_LEVELS:  # a longer one would keep much of a chunk alive
            self._last_lookups[folding, dtype] = Lookup(values, codes)
        return codes

    @cached_property
    def _last_lookups(self) -> dict[tuple[bool, pa.DataType], Lookup]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Send a worker the fields alone, and none of what was worked out from them or from rows."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _match_rounded(self, values: list[Any], dtype: pa.DataType) -> list[int]:
        """Match numbers at the narrower of the two types' precisions."""
        rounded = rounding_for(self.type, dtype)
        known = {rounded(level): code for code, level in enumerate(self.levels or ())}
        return [known.get(rounded(value), self.unseen_code) for value in values]

    def _match_spellings(self, values: list[str], folding: bool) -> list[int]:
        known = self.folded_codes if folding else {}
        codes = []
        for value in values:
            reads_as_missing = not value.strip() or value in PANDAS_MARKERS
            codes.append(known.get(fold(value), self.missing_code if reads_as_missing else self.unseen_code))
        return codes

    def _match_digits(self, values: list[Any]) -> list[int]:
        """Match numbers with levels of text, since pandas reads the code 00501 as 501."""
        if not self.levels or not all(level.strip().isdecimal() for level in self.levels):
            raise ValueError(f"Column {self.name!r} should hold text, but it holds {values[0]!r}.")
        by_number = {int(level): code for code, level in enumerate(self.levels)}
        return [by_number.get(value, self.unseen_code) for value in values]

    def tidied(self, folding: bool) -> Self:
        """Count blank text as missing, as a text file must. `folding` keeps the commonest spellings."""
        if self.kind is not Kind.TEXT or self.ordered or not self.levels or are_tidy(self.levels, folding):
            return self
        counts = self.level_counts
        blank_count = 0.0
        spellings: dict[str, list[str]] = {}
        for level, count in counts.items():
            if level.strip():
                spellings.setdefault(fold(level) if folding else level, []).append(level)
            else:
                blank_count += count
        merged = {}
        for group in spellings.values():
            commonest = max(group, key=counts.__getitem__)
            merged[commonest] = sum(counts[level] for level in group)
        levels = sorted(merged)
        return replace(
            self,
            levels=tuple(levels),
            counts=(*(merged[level] for level in levels), self.counts[self.missing_code] + blank_count),
            n_missing=self.n_missing + ceil(blank_count),
        )

    def show_levels(self, codes: Integers) -> Any:
        """Give the levels that codes stand for, in the column's own type."""
        levels = self.levels or ()
        values = [levels[code] if code < len(levels) else None for code in codes.tolist()]
        if self.kind in (Kind.DATE, Kind.DURATION):
            typed = shown(np.array(values, float), self.type)
        elif self.kind is Kind.TEXT or None in values:
            typed = np.array(values, object)
        else:
            typed = np.array(values)
        is_unseen = codes == self.unseen_code
        if is_unseen.any():
            return np.where(is_unseen, OTHER_LEVELS, np.array(typed, object))
        return typed

    def show_numbers(self, values: Floats) -> Any:
        """Give numbers in the column's own type: seconds as dates, and ranks as the nearest level."""
        if not self.ordered:
            return shown(values, self.type)
        ranks = np.clip(values.round(), 0, self.missing_code - 1)
        return self.show_levels(np.where(np.isnan(values), self.missing_code, ranks).astype(int))

    def to_json(self) -> dict[str, Any]:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        type_name = "binary" if self.kind is Kind.OTHER else str(self.type)
        return saved | {"type": type_name, "moments": self.moments._asdict() if self.moments else None}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        plain = {field.name: saved[field.name] for field in fields(cls)}
        typed = {
            "type": parse_type(saved["type"]),
            "moments": Moments(**saved["moments"]) if saved["moments"] else None,
            "levels": None if saved["levels"] is None else tuple(saved["levels"]),
            "counts": tuple(saved["counts"]),
            "usage": Usage(saved["usage"]) if saved["usage"] else None,
            "reason": Reason(saved["reason"]) if saved["reason"] else None,
        }
        return cls(**plain | typed)
