"""Look at one column of one block: gather evidence of its type, and convert it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import fields
from .blocks import Place
from .fields import Mask, matches

KINDS = ("number", "date", "duration", "boolean", "word")

_MARKERS = pa.array(sorted(fields.MARKERS))
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a number under both decimal marks, and not the same
_PEEK = 32


class Example(NamedTuple):
    place: Place
    value: str

    def __str__(self) -> str:
        return f"{self.place} holds {self.value!r}"


@dataclass
class Evidence:
    """How many fields are of each kind, and the first field with each trait.

    A trait is a kind or "marker". For numbers it is also "." or "," (only that decimal mark fits),
    ".?" or ",?" (1.234 and 1,234), "fraction", "negative", "unsigned", "huge", "code", "not binary",
    "no unit" or "unit" and a sign. For dates it is "day first", "month first", "either order", "time",
    "zone" or "no zone".
    """

    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, Example] = field(default_factory=dict)

    def add(self, later: "Evidence") -> None:
        self.counts += later.counts
        for trait, example in later.first.items():
            self.first.setdefault(trait, example)


class Reading(NamedTuple):
    """How to convert a column. A convention is None where no field depends on it."""

    type: pa.DataType
    decimal: str | None = None
    dayfirst: bool | None = None

    def serves(self, final: "Reading") -> bool:
        """Whether a block converted this way casts to what `final` would give."""
        if pa.types.is_null(self.type):
            return True
        widens = self.type == pa.int64() and final.type in (pa.uint64(), pa.float64())
        same = self.decimal in (None, final.decimal) and self.dayfirst in (None, final.dayfirst)
        return same and (widens or self.type == final.type)


class Survey:
    """A block's column. Plain values take one cast; the rest are examined once per distinct value."""

    def __init__(self, column: pa.Array, place: Place, *, key: bool = False, text: bool = False) -> None:
        self.column, self.place, self.key = column, place, key
        self.evidence = Evidence()
        self._cast: tuple[Reading, pa.Array] | None = None
        if column.null_count == len(column):
            self._cast = Reading(pa.null()), pa.nulls(len(column))
        elif key and not text:
            integers = _try_cast(column, pa.int64())
            if integers is not None and integers.cast(pa.string()).equals(column):
                self._cast = Reading(pa.int64()), integers
            self.evidence.counts["number" if self._cast else "word"] = 1
        elif text:
            self.evidence.counts["word"] = 1
        elif not self._cast_plain():
            self._examine()

    def convert(self, reading: Reading) -> pa.Array:
        if self._cast and self._cast[0].serves(reading):
            return self._cast[1]
        if pa.types.is_null(reading.type):
            return pa.nulls(len(self.column))
        if reading.type == pa.string():
            return self._text()
        present = ~self._markers
        values = _convert(self._trimmed.filter(present), reading)
        return values.take(pa.array(np.cumsum(present) - 1, mask=~present)).take(self._encoded.indices)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.column.dictionary_encode()

    @cached_property
    def _trimmed(self) -> pa.Array:
        return pc.utf8_trim_whitespace(self._encoded.dictionary)

    @cached_property
    def _markers(self) -> Mask:
        return _is_marker(self._trimmed).to_numpy(zero_copy_only=False)

    def _text(self) -> pa.Array:
        column, encoded = self.column, self._encoded
        if not self.key and pc.any(pc.utf8_is_space(encoded.dictionary)).as_py():
            column = pc.if_else(pc.utf8_is_space(column), None, column)
            encoded = column.dictionary_encode()
        return encoded if 2 * len(encoded.dictionary) <= len(encoded) else column

    def _cast_plain(self) -> bool:
        """Take the column in one cast, if that gives the evidence that `_examine` would."""
        head = self.column[:_PEEK].to_pylist()
        peek = {row: text for row, text in enumerate(head) if text and text.lower() not in fields.MARKERS}
        if not peek or not all(re.match(r"-?[.,]?\d", text) for text in peek.values()):
            return False
        row = next(iter(peek))
        marked = [at for at, text in peek.items() if re.search("[.,]", text) and not re.match(_EITHER, text)]
        column = self.column
        if re.match(r"\d{4}-\d\d-\d\d", peek[row]):
            zoned, timed = bool(re.search(r":.*[-+Z]", peek[row])), ":" in peek[row]
            reading = Reading(pa.timestamp("us", "UTC" if zoned else None) if timed else pa.date32())
            traits = ["date", "zone" if zoned else "no zone"] + ["time"] * timed
        elif _has_leading_zero(column):
            return False
        elif marked:
            row = marked[0]
            mark = "," if "," in peek[row] else "."
            if mark == ",":
                if pc.any(pc.match_substring(column, ".")).as_py():
                    return False
                column = pc.replace_substring(column, ",", ".")
            reading, traits = (
                Reading(pa.float64(), mark),
                ["number", "no unit", "not binary", "fraction", mark],
            )
        else:
            reading, traits = Reading(pa.int64()), ["number", "no unit"]
        if _try_cast(column.take(list(peek)), reading.type) is None:  # a cast is slow to fail
            return False
        values = _try_cast(column, reading.type)
        if values is None:
            values = _try_cast(pc.if_else(_is_marker(column), None, column), reading.type)
        if values is None:
            return False
        if reading.type == pa.float64() and pc.any(nan := pc.is_nan(values)).as_py():
            values = pc.if_else(nan, None, values)
        self._cast = reading, values
        self.evidence.counts[traits[0]] = len(values) - values.null_count
        self.evidence.first = dict.fromkeys(traits, self._example(row))
        if reading.type == pa.int64():
            for bound in pc.min_max(values).values():
                if bound.as_py() not in (0, 1):
                    trait = "negative" if bound.as_py() < 0 else "not binary"
                    example = self._example(pc.index(values, bound).as_py())
                    self.evidence.first |= {trait: example, "not binary": example}
        return True

    def _examine(self) -> None:
        values = self._trimmed
        self._witness("marker", np.flatnonzero(self._markers & (pc.binary_length(values).to_numpy() > 0)))
        kinds = np.where(self._markers, len(KINDS), KINDS.index("word"))
        rest = np.flatnonzero(~self._markers & matches(values, fields.CANDIDATE))
        for kind, test in enumerate((self._numbers, self._dates, self._durations, self._booleans)):
            if len(rest):
                found = test(values.take(rest), rest)
                kinds[rest[found]], rest = kind, rest[~found]
        if (kinds == kinds[0]).all():
            counts = np.bincount(kinds[:1], [len(self.column) - self.column.null_count], len(KINDS))
        else:
            counts = np.bincount(kinds[self._encoded.indices.drop_null().to_numpy()], minlength=len(KINDS))
        for kind, name in enumerate(KINDS):
            if counts[kind]:
                self.evidence.counts[name] = int(counts[kind])
                self._witness(name, np.flatnonzero(kinds == kind))

    def _witness(self, trait: str, codes: np.ndarray) -> None:
        if len(codes):  # codes follow first appearance, so the lowest is the earliest
            self.evidence.first[trait] = self._example(pc.index(self._encoded.indices, int(codes[0])).as_py())

    def _example(self, row: int) -> Example:
        return Example(self.place._replace(row=row), self.column[row].as_py()[:60])

    def _numbers(self, values: pa.Array, codes: np.ndarray) -> Mask:
        values, units = fields.split_units(values)
        point, comma = (matches(values, fields.number_pattern(mark)) for mark in ".,")
        number = point | comma
        if not number.any():
            return number
        has_point, has_comma = matches(values, r"\."), matches(values, ",")
        either = point & comma & (has_point | has_comma)
        fraction = (point & has_point & ~either) | (comma & has_comma & ~either) | matches(values, "[eEiI]")
        traits = {
            ".": point & ~comma,
            ",": comma & ~point,
            ".?": either & has_point,
            ",?": either & has_comma,
            "fraction": fraction,
            "negative": matches(values, "^-"),
            "code": matches(values, r"^0\d+$"),
            "not binary": ~matches(values, "^[01]$"),
            "no unit": number,
        }
        if (long := number & ~fraction & (pc.binary_length(values).to_numpy() > 18)).any():
            digits = pc.utf8_ltrim(pc.replace_substring_regex(values, r"\D", ""), "0")
            padded = pc.utf8_lpad(digits, 21, "0")
            above = [pc.greater(padded, f"{2**bits - 1:021}").to_numpy(False) for bits in (63, 64)]
            lowest = traits["negative"] & pc.equal(digits, str(2**63)).to_numpy(False)
            traits |= {"unsigned": long & above[0] & ~lowest, "huge": long & above[1]}
        if units is not None:
            for unit in ["", *pc.unique(units.filter(number)).to_pylist()]:
                traits[f"unit {unit}" if unit else "no unit"] = pc.equal(units, unit).to_numpy(False)
        for trait, mask in traits.items():
            self._witness(trait, codes[mask & number])
        return number

    def _dates(self, values: pa.Array, codes: np.ndarray) -> Mask:
        found = matches(values, fields.DATE).copy()
        if found.any():
            dates, codes = fields.Dates(values.filter(found)), codes[found]
            (one, day_first), (other, month_first) = dates.microseconds(True), dates.microseconds(False)
            exists = day_first | month_first
            traits = {
                "day first": ~month_first,
                "month first": ~day_first,
                "either order": day_first & month_first & (one != other),
                "time": dates.timed,
                "zone": dates.zoned,
                "no zone": ~dates.zoned,
            }
            for trait, mask in traits.items():
                self._witness(trait, codes[mask & exists])
            found[np.flatnonzero(found)] = exists
        return found

    def _durations(self, values: pa.Array, codes: np.ndarray) -> Mask:
        return matches(values, fields.DURATION)

    def _booleans(self, values: pa.Array, codes: np.ndarray) -> Mask:
        return matches(values, fields.BOOLEAN)


def _convert(values: pa.Array, reading: Reading) -> pa.Array:
    target = reading.type
    if pa.types.is_boolean(target):
        return pa.array(matches(values, "[1tT]"))
    if pa.types.is_duration(target):
        return pa.array(fields.duration_microseconds(values), target)
    if pa.types.is_temporal(target):
        dates = fields.Dates(values)
        times = pa.array(dates.microseconds(bool(reading.dayfirst))[0], pa.timestamp("us"))
        if getattr(target, "tz", None) and not dates.zoned.any():
            times = pc.assume_timezone(times, target.tz, ambiguous="earliest", nonexistent="latest")
        return times.cast(target, safe=False)
    return fields.plain_numbers(fields.split_units(values)[0], reading.decimal or ".").cast(target)


def _is_marker(values: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(values), _MARKERS)


def _try_cast(column: pa.Array, target: pa.DataType) -> pa.Array | None:
    try:
        return column.cast(target)
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(column: pa.Array) -> bool:
    """Whether a field starts like 007 or 0x1F. Reading the buffers is ten times faster than a pattern."""
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset)
    text, starts = np.frombuffer(data, np.uint8), bounds[:-1]
    zero = text.take(starts, mode="clip") == ord("0")
    return bool((zero & (text.take(starts + 1, mode="clip") >= ord("0")) & (np.diff(bounds) > 1)).any())
