"""The short cut for a batch of plain numbers or ISO dates, which Arrow converts in one cast.

That is far faster than matching patterns, and a cast that succeeds leads to the same decision.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...table.values import Kind, try_cast
from .clues import Clue, Evidence, answer_clues
from .spelling import HIGHEST_ANSWER, MARKERS, is_marker

# A cast is slow to fail on a long column, so it is first tried on this many values.
N_TRIAL_VALUES = 32

PLAIN_START = r"-?[.,]?\d"  # 12, -3 or .5, but not +1 or $3
ISO_DATE_START = r"\d{4}-\d\d-\d\d"  # 2024-01-31
ZONE_AFTER_CLOCK = r":.*[-+Z]"  # 10:00Z or 10:00+01:30
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a number under both decimal marks, and not the same


@dataclass(frozen=True)
class Guess:
    """What a column's first values suggest that all of it is."""

    type: pa.DataType
    kind: Kind
    clues: list[Clue]
    example: str  # a value that shows them all


def guess_date_type(example: str) -> Guess:
    if ":" not in example:
        return Guess(type=pa.date32(), kind=Kind.DATE, clues=[Clue.NO_ZONE], example=example)
    if re.search(ZONE_AFTER_CLOCK, example):
        zoned = pa.timestamp("us", "UTC")
        return Guess(type=zoned, kind=Kind.DATE, clues=[Clue.ZONE, Clue.TIME], example=example)
    return Guess(type=pa.timestamp("us"), kind=Kind.DATE, clues=[Clue.NO_ZONE, Clue.TIME], example=example)


def guess_type(first_values: list[str]) -> Guess:
    """Guess what Arrow could cast a column to. Floats need a value that proves their decimal mark."""
    if re.match(ISO_DATE_START, first_values[0]):
        return guess_date_type(first_values[0])
    for value in first_values:
        if re.search("[.,]", value) and not re.match(EITHER_MARK, value):
            mark = Clue.COMMA if "," in value else Clue.POINT
            clues = [Clue.NOT_BINARY, Clue.FRACTION, Clue.NOT_ANSWERS, mark]
            return Guess(type=pa.float64(), kind=Kind.NUMBER, clues=clues, example=value)
    return Guess(type=pa.int64(), kind=Kind.NUMBER, clues=[], example=first_values[0])


def has_leading_zero(column: pa.Array) -> bool:
    """Tell whether a value starts like 007 or 0x1F, which are codes that Arrow would take for numbers.

    Looking at the buffers is ten times as fast as a pattern.
    """
    _, offset_buffer, text_buffer = column.buffers()
    offset_type = np.dtype(np.int32 if column.type == pa.string() else np.int64)
    offsets = np.frombuffer(offset_buffer, offset_type, len(column) + 1, offset_type.itemsize * column.offset)
    text = np.frombuffer(text_buffer, np.uint8)
    first_bytes = text.take(offsets[:-1], mode="clip")  # an empty last value starts past the end
    zero_rows = np.flatnonzero(first_bytes == ord("0"))
    second_places = offsets[zero_rows] + 1
    within_value = second_places < offsets[zero_rows + 1]
    second_bytes = text[second_places[within_value]]
    # In ASCII, digits and letters come from "0" on, and the decimal marks of 0.5 and 0,5 before it.
    return bool((second_bytes >= ord("0")).any())


def commas_are_decimal(column: pa.Array, first_values: list[str]) -> bool:
    """Tell whether commas can simply become points. They cannot in answer lists, or beside 1.234,5."""
    if not answer_clues(pa.array(first_values))[Clue.NOT_ANSWERS].any():
        return False
    return not pc.any(pc.match_substring(column, ".")).as_py()


def without_nan(values: pa.Array) -> pa.Array:
    """Arrow casts the text NaN to a float, but it is a marker of a missing value."""
    if values.type != pa.float64():
        return values
    is_nan = pc.is_nan(values)
    return pc.if_else(is_nan, None, values) if pc.any(is_nan).as_py() else values


def integer_examples(values: pa.Array) -> dict[Clue, str]:
    """Give the clues of plain integers, which all show in the least or the greatest."""
    extremes = pc.min_max(values)
    low = extremes["min"].as_py()
    high = extremes["max"].as_py()
    examples = {}
    if low < 0:
        examples[Clue.NEGATIVE] = str(low)
        examples[Clue.NOT_BINARY] = str(low)
    elif high > 1:
        examples[Clue.NOT_BINARY] = str(high)
    if low < 1:
        examples[Clue.NOT_ANSWERS] = str(low)
    elif high > HIGHEST_ANSWER:
        examples[Clue.NOT_ANSWERS] = str(high)
    return examples


def evidence_of_cast(values: pa.Array, guess: Guess) -> Evidence:
    evidence = Evidence(counts=Counter({guess.kind: len(values) - values.null_count}))
    evidence.examples[guess.kind] = guess.example
    for clue in guess.clues:
        evidence.examples[clue] = guess.example
    if guess.kind is Kind.NUMBER:
        evidence.units[""] = guess.example
    if guess.type == pa.int64():
        evidence.examples.update(integer_examples(values).items())
    return evidence


def cast_as_guessed(texts: pa.Array, guess: Guess, first_values: list[str]) -> pa.Array | None:
    """Cast a column or its distinct values, or give None if any of them belies the guess."""
    if guess.kind is Kind.NUMBER and has_leading_zero(texts):
        return None
    if Clue.COMMA in guess.clues:
        if not commas_are_decimal(texts, first_values):
            return None
        texts = pc.replace_substring(texts, ",", ".")
        first_values = [text.replace(",", ".") for text in first_values]
    if try_cast(pa.array(first_values), guess.type) is None:
        return None

    values = try_cast(texts, guess.type)
    if values is None:  # most columns have no markers, so those are sought only now
        values = try_cast(pc.if_else(is_marker(texts), None, texts), guess.type)
    if values is None:
        return None
    return without_nan(values)


def cast_plain(column: pa.Array, encoded: pa.DictionaryArray | None) -> tuple[pa.Array, Evidence] | None:
    """Give a column of text as numbers or dates, with its evidence, or None if it is not plain.

    `encoded` is the same column as a dictionary, if that is at hand. Each distinct value is then cast once.
    """
    if pa.types.is_dictionary(column.type):
        return None
    trial = column[:N_TRIAL_VALUES].to_pylist()
    first_values = [text for text in trial if text and text.lower() not in MARKERS]
    if not first_values or not all(re.match(PLAIN_START, text) for text in first_values):
        return None

    guess = guess_type(first_values)
    texts = column if encoded is None else encoded.dictionary
    values = cast_as_guessed(texts, guess, first_values)
    if values is None:
        return None
    if encoded is not None:
        values = pc.take(values, encoded.indices, boundscheck=False)
    return values, evidence_of_cast(values, guess)
