"""What a column of text shows of its type."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...schema.levels import count_indices
from ...table.values import Kind, as_levels, decoded, try_cast
from . import spelling
from .spelling import Mask, matches

EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a number under both decimal marks, and not the same
FEW = 8


class Clue(Enum):
    MARKER = auto()  # NA, and the like
    POINT = auto()  # only a decimal point fits
    COMMA = auto()  # only a decimal comma fits
    UNSURE_POINT = auto()  # 1.234
    UNSURE_COMMA = auto()  # 1,234
    FRACTION = auto()
    NEGATIVE = auto()
    NOT_BINARY = auto()  # a number other than 0 and 1
    LEADING_ZERO = auto()
    PAST_INT64 = auto()
    PAST_UINT64 = auto()
    NO_TICKS = auto()  # a number that no list of ticked answers is written as
    DESCENDING = auto()  # 3,1, which few survey tools would write
    WORD = auto()  # text that is neither a lettered code nor a list of ticks
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER_ORDER = auto()
    TIME = auto()
    ZONE = auto()
    NO_ZONE = auto()


@dataclass
class Evidence:
    """How many values are of each kind, and the first value of each kind, trait and unit."""

    counts: Counter[Kind] = field(default_factory=Counter)
    examples: dict[Kind | Clue, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # by sign; "" for a number without one
    few: dict[str, Kind] = field(default_factory=dict)  # up to FEW distinct values of each kind
    # For each spelling of a date, such as "n/n/yy": the first value of each clue to its order.
    date_spellings: dict[str, dict[Clue, str]] = field(default_factory=dict)

    def __add__(self, later: "Evidence") -> "Evidence":
        held = Counter(self.few.values())
        few = self.few | {value: kind for value, kind in later.few.items() if held[kind] < FEW}
        date_spellings = {
            spelt: later.date_spellings.get(spelt, {}) | self.date_spellings.get(spelt, {})
            for spelt in self.date_spellings | later.date_spellings
        }
        return Evidence(
            counts=self.counts + later.counts,
            examples=later.examples | self.examples,
            units=later.units | self.units,
            few=few,
            date_spellings=date_spellings,
        )

    def shows(self, *signs: Kind | Clue) -> bool:
        return any(sign in self.examples for sign in signs)

    def note(self, values: pa.Array, masks: dict[Clue, Mask], among: Mask) -> None:
        self.examples.update(first_examples(values, masks, among).items())


def first_examples(values: pa.Array, masks: dict[Clue, Mask], among: Mask) -> dict[Clue, str]:
    """Give the first value that shows each clue, out of those that `among` picks."""
    examples = {}
    for clue, mask in masks.items():
        found = mask & among
        if found.any():
            examples[clue] = values[found.argmax()].as_py()
    return examples


def add_evidence(parts: Sequence[dict[str, Evidence]]) -> dict[str, Evidence]:
    return {name: sum((part[name] for part in parts), Evidence()) for name in parts[0]}


def tick_traits(values: pa.Array) -> dict[Clue, Mask]:
    pairs = pc.extract_regex(values, r"^(?P<first>[1-9]|[1-3]\d)(?:,(?P<second>[1-9]|[1-3]\d))?$")
    first, second = (
        pc.utf8_lpad(pc.struct_field(pairs, name).fill_null(""), 1, "0").cast(pa.int8()).to_numpy()
        for name in ("first", "second")
    )
    return {Clue.NO_TICKS: first == second, Clue.DESCENDING: (second > 0) & (second < first)}


def find_numbers(values: pa.Array, evidence: Evidence) -> Mask:
    bare, units = spelling.split_units(values)
    point, comma = (matches(bare, spelling.number_pattern(mark)) for mark in ".,")
    number = point | comma
    if not number.any():
        return number
    has_point, has_comma = matches(bare, r"\."), matches(bare, ",")
    unsure = point & comma & (has_point | has_comma)
    fraction = (((point & has_point) | (comma & has_comma)) & ~unsure) | matches(bare, "[eEiI]")
    traits = {
        Clue.POINT: point & ~comma,
        Clue.COMMA: comma & ~point,
        Clue.UNSURE_POINT: unsure & has_point,
        Clue.UNSURE_COMMA: unsure & has_comma,
        Clue.FRACTION: fraction,
        Clue.NEGATIVE: matches(bare, "^-"),
        Clue.LEADING_ZERO: matches(bare, r"^0\d+$"),
        Clue.NOT_BINARY: ~matches(bare, "^[01]$"),
        **tick_traits(values),
    }
    if (long := number & ~fraction & (pc.binary_length(bare).to_numpy() > 18)).any():
        digits = pc.utf8_lpad(pc.utf8_ltrim(pc.replace_substring_regex(bare, r"\D", ""), "0"), 21, "0")
        past_63, past_64, at_63 = (
            compare(digits, f"{bound:021}").to_numpy(False)
            for compare, bound in ((pc.greater_equal, 2**63), (pc.greater_equal, 2**64), (pc.equal, 2**63))
        )
        traits[Clue.PAST_INT64] = long & past_63 & ~(at_63 & traits[Clue.NEGATIVE])
        traits[Clue.PAST_UINT64] = long & past_64
    evidence.note(values, traits, number)
    numbers, signs = values.filter(number), pa.array([""]) if units is None else units.filter(number)
    evidence.units = {
        sign.as_py(): numbers[pc.index(signs, sign).as_py()].as_py() for sign in pc.unique(signs)
    }
    return number


def find_dates(values: pa.Array, evidence: Evidence) -> Mask:
    found = matches(values, spelling.DATE).copy()
    if not found.any():
        return found
    values = values.filter(found)
    dates = spelling.Dates(values)
    if_day_first, fits_day_first = dates.microseconds(dayfirst=True)
    if_month_first, fits_month_first = dates.microseconds(dayfirst=False)
    exists = fits_day_first | fits_month_first
    evidence.note(
        values, {Clue.TIME: dates.timed, Clue.ZONE: dates.zoned, Clue.NO_ZONE: ~dates.zoned}, exists
    )
    order_clues = {
        Clue.DAY_FIRST: ~fits_month_first,
        Clue.MONTH_FIRST: ~fits_day_first,
        Clue.EITHER_ORDER: fits_day_first & fits_month_first & (if_day_first != if_month_first),
    }
    for spelt, spelt_so in dates.by_spelling().items():
        evidence.date_spellings[spelt] = first_examples(values, order_clues, exists & spelt_so)
    found[np.flatnonzero(found)] = exists
    return found


FINDERS = {
    Kind.NUMBER: find_numbers,
    Kind.DATE: find_dates,
    Kind.DURATION: lambda values, evidence: matches(values, spelling.DURATION),
    Kind.BOOLEAN: lambda values, evidence: matches(values, spelling.BOOLEAN),
}


def examine(column: pa.Array) -> Evidence:
    """Look at each distinct value of a column once."""
    indices, values = as_levels(column, "")
    counts, evidence = count_indices(indices, len(values))[:-1], Evidence()
    values = pc.utf8_trim_whitespace(values).fill_null("")
    markers = spelling.is_marker(values).to_numpy(zero_copy_only=False)
    evidence.note(values, {Clue.MARKER: markers}, (pc.binary_length(values).to_numpy() > 0) & (counts > 0))
    words = ~markers & (counts > 0)  # until they prove to be something else
    found = {}
    rest = np.flatnonzero(words & matches(values, spelling.CANDIDATE))
    for kind, find in FINDERS.items():
        if len(rest):
            hits = find(values.take(rest), evidence)
            found[kind], rest = rest[hits], rest[~hits]
            words[found[kind]] = False
    for kind, places in (found | {Kind.TEXT: np.flatnonzero(words)}).items():
        if len(places):
            few = values.take(places[:FEW]).to_pylist()
            evidence.counts[kind], evidence.examples[kind] = int(counts[places].sum()), few[0]
            evidence.few |= dict.fromkeys(few, kind)
    if words.any():
        some = values.take(np.flatnonzero(words)[:256])
        plain = ~matches(some, f"{spelling.LETTERED_CODE}|{spelling.TICKS}")
        evidence.note(some, {Clue.WORD: plain}, plain)
    return evidence


def has_leading_zero(column: pa.Array) -> bool:
    """Tell whether a value starts like 007 or 0x1F. Buffers are ten times faster than a pattern."""
    _, offsets, data = column.buffers()
    width = np.dtype(np.int32 if column.type == pa.string() else np.int64)
    bounds = np.frombuffer(offsets, width, len(column) + 1, width.itemsize * column.offset)
    text = np.frombuffer(data, np.uint8)
    rows = np.flatnonzero(text.take(bounds[:-1], mode="clip") == ord("0"))
    seconds = bounds[rows] + 1
    return bool((text[seconds[seconds < bounds[rows + 1]]] >= ord("0")).any())


def plain_type(first: list[str]) -> tuple[pa.DataType, list[Kind | Clue], str]:
    """Guess from a column's first values what Arrow could cast it to. Also give its signs and an example."""
    if re.match(r"\d{4}-\d\d-\d\d", example := first[0]):
        if ":" not in example:
            return pa.date32(), [Kind.DATE, Clue.NO_ZONE], example
        zone, trait = ("UTC", Clue.ZONE) if re.search(r":.*[-+Z]", example) else (None, Clue.NO_ZONE)
        return pa.timestamp("us", zone), [Kind.DATE, trait, Clue.TIME], example
    for example in first:
        if re.search("[.,]", example) and not re.match(EITHER_MARK, example):
            mark = Clue.COMMA if "," in example else Clue.POINT
            return (
                pa.float64(),
                [Kind.NUMBER, Clue.NOT_BINARY, Clue.FRACTION, Clue.NO_TICKS, mark],
                example,
            )
    return pa.int64(), [Kind.NUMBER], first[0]


def cast_plain(column: pa.Array) -> tuple[pa.Array, Evidence] | None:
    """Take plain numbers or ISO dates in one cast, far faster than `examine`, and with the same evidence."""
    first = [text for text in column[:32].to_pylist() if text and text.lower() not in spelling.MARKERS]
    if (
        pa.types.is_dictionary(column.type)
        or not first
        or not all(re.match(r"-?[.,]?\d", text) for text in first)
    ):
        return None
    dtype, signs, example = plain_type(first)
    if Kind.NUMBER in signs and has_leading_zero(column):
        return None
    if Clue.COMMA in signs:
        could_be_ticks = not tick_traits(pa.array(first))[Clue.NO_TICKS].any()
        if could_be_ticks or pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column, first = pc.replace_substring(column, ",", "."), [text.replace(",", ".") for text in first]
    if try_cast(pa.array(first), dtype) is None:  # a long cast is slow to fail
        return None
    if (values := try_cast(column, dtype)) is None:
        values = try_cast(pc.if_else(spelling.is_marker(column), None, column), dtype)
    if values is None:
        return None
    if dtype == pa.float64() and pc.any(nan := pc.is_nan(values)).as_py():
        values = pc.if_else(nan, None, values)
    evidence = Evidence(
        examples=dict.fromkeys(signs, example), units={"": example} if Kind.NUMBER in signs else {}
    )
    evidence.counts[Kind.NUMBER if Kind.NUMBER in signs else Kind.DATE] = len(values) - values.null_count
    if dtype == pa.int64():
        low, high = (bound.as_py() for bound in pc.min_max(values).values())
        if low < 0:
            evidence.examples[Clue.NEGATIVE] = str(low)
        if low < 1 or high > 39:
            evidence.examples[Clue.NO_TICKS] = str(low if low < 1 else high)
        if low < 0 or high > 1:
            evidence.examples[Clue.NOT_BINARY] = str(low if low < 0 else high)
    return values, evidence


def compact(column: pa.Array) -> pa.Array:
    """Keep text as a dictionary, unless most of its values are distinct."""
    encoded = column.dictionary_encode()
    return encoded if 2 * len(encoded.dictionary) <= len(encoded) else decoded(column)


def survey(column: pa.Array) -> tuple[pa.Array, Evidence]:
    """Give a column of text in the form that is cheapest to keep, and its evidence."""
    if column.null_count == len(column):
        return pa.nulls(len(column)), Evidence()
    if plain := cast_plain(column):
        return plain
    encoded = column.dictionary_encode()
    return compact(encoded), examine(encoded)
