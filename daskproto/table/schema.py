"""What is known of each column."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..kernels.arrays import NO_LEVEL, Array
from .values import fold, is_blank, kind_of, parse_type, rounding_for, type_name

MOST_LEVELS = 65_000  # codes have 16 bits
MOST_COLUMNS = 10_000


class Moments(NamedTuple):
    """Of a column's observed values."""

    weight: float
    mean: float
    deviation: float
    skew: float
    low: float
    high: float
    whole: bool
    typical: float  # the median of a sample
    magnitude: float  # the same, of the sizes of the values other than 0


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
    counts_rows: bool = False
    usage: str = ""  # "numeric" or "categorical": how it is clustered or described
    reason: str = ""  # why it stays out of the distance

    @property
    def kind(self) -> str:
        return kind_of(self.type)

    @property
    def role(self) -> str:
        return "ignored" if self.reason else self.usage

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate((*(self.levels or ()), None))}

    @cached_property
    def folded_codes(self) -> dict[Any, int]:
        return {fold(level): code for level, code in self.codes.items()}

    def lookup(self, values: list[Any], folding: bool = False, dtype: pa.DataType | None = None) -> Array:
        """Code `values`, then missing. Missing comes after the levels, and an unseen level after that."""
        codes = [self.codes.get(value, NO_LEVEL) for value in (*values, None)]
        if NO_LEVEL not in codes:
            return np.array(codes, np.uint16)
        respell: Callable[[Any], Any]
        if self.kind == "text":
            respell, known = (fold, self.folded_codes) if folding else (str, self.codes)
        else:
            respell = rounding_for(self.type, dtype or self.type)
            known = {respell(level): code for code, level in enumerate(self.levels or ())}
        for place, value in enumerate(values):
            if codes[place] != NO_LEVEL:
                continue
            if self.kind == "text" and not isinstance(value, str):
                raise ValueError(f"Column {self.name!r} should hold text, but it holds {value!r}.")
            codes[place] = self.codes[None] if is_blank(value) else known.get(respell(value), len(self.codes))
        return np.array(codes, np.uint16)

    def tidied(self, folding: bool) -> "Column":
        """Count blank text as missing. With `folding`, spellings of one level go under the commonest."""
        if self.kind != "text" or self.ordered or not self.levels:
            return self
        spellings: dict[str, list[tuple[float, str]]] = {}
        blank = 0.0
        for level, count in zip(self.levels, self.counts, strict=False):
            if is_blank(level):
                blank += count
            else:
                spellings.setdefault(fold(level) if folding else level, []).append((-count, level))
        if len(spellings) == len(self.levels):
            return self
        merged = dict(
            sorted((min(group)[1], -sum(count for count, _ in group)) for group in spellings.values())
        )
        counts = (*merged.values(), self.counts[-1] + blank)
        return replace(self, levels=tuple(merged), counts=counts, n_missing=self.n_missing + ceil(blank))

    def to_json(self) -> dict[str, Any]:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        return saved | {"type": type_name(self.type), "moments": self.moments and self.moments._asdict()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Column":
        typed = {
            "type": parse_type(saved["type"]),
            "moments": saved["moments"] and Moments(**saved["moments"]),
            "levels": None if saved["levels"] is None else tuple(saved["levels"]),
            "counts": tuple(saved["counts"]),
        }
        return cls(**saved | typed)


def roles_of(columns: list[Column], labels: dict[str, Any]) -> dict[Any, str]:
    return {labels.get(column.name, column.name): column.role for column in columns}
