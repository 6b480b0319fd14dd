"""Gathering the evidence of a column's type from one batch of its text."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, Mask
from ...schema.levels import count_indices
from ...table.values import Kind, as_levels, decoded
from .clues import N_KEPT_VALUES, Clue, Evidence, answer_clues, first_examples
from .numbers import number_pattern, split_units
from .plain import cast_plain
from .repeats import encode_if_repeating
from .spelling import ANSWER_LIST, BOOLEAN, COULD_BE_TYPED, LETTERED_CODE, as_mask, is_marker, matches
from .times import DATE, DURATION, Dates

# Any integer of this many digits fits in int64, which ends near 9.2e18.
SAFE_DIGITS = 18
# One more than 2**64 has. A bound that is padded to it starts with 0, and so sorts before any longer number.
PADDED_DIGITS = 21
# Distinct values of text that are searched for a true word. Where there are words, one shows among the first.
N_SEARCHED_FOR_WORD = 256


def overflow_clues(bare: pa.Array, is_long: Mask, is_negative: Mask) -> dict[Clue, Mask]:
    """Tell which long integers 64 bits cannot hold. Padded to one length, digits sort as numbers do."""
    digits = pc.utf8_ltrim(pc.replace_substring_regex(bare, r"\D", ""), "0")
    padded = pc.utf8_lpad(digits, PADDED_DIGITS, "0")
    signed_bound = str(2**63).zfill(PADDED_DIGITS)
    unsigned_bound = str(2**64).zfill(PADDED_DIGITS)
    past_signed = as_mask(pc.greater_equal(padded, signed_bound))
    past_unsigned = as_mask(pc.greater_equal(padded, unsigned_bound))
    is_lowest_int64 = is_negative & as_mask(pc.equal(padded, signed_bound))  # -2**63 fits, unlike 2**63
    return {
        Clue.PAST_INT64: is_long & past_signed & ~is_lowest_int64,
        Clue.PAST_UINT64: is_long & past_unsigned,
    }


def first_of_each_unit(numbers: pa.Array, units: pa.Array) -> dict[str, str]:
    examples = {}
    for unit in pc.unique(units):
        first = pc.index(units, unit).as_py()
        examples[unit.as_py()] = numbers[first].as_py()
    return examples


def find_numbers(values: pa.Array, evidence: Evidence) -> Mask:
    """Tell which values are numbers under either decimal mark, and add their clues to `evidence`."""
    bare, units = split_units(values)
    fits_point = matches(bare, number_pattern("."))
    fits_comma = matches(bare, number_pattern(","))
    is_number = fits_point | fits_comma
    if not is_number.any():
        return is_number

    has_point = matches(bare, r"\.")
    has_comma = matches(bare, ",")
    is_unsure = fits_point & fits_comma & (has_point | has_comma)
    has_decimals = ((fits_point & has_point) | (fits_comma & has_comma)) & ~is_unsure
    is_fraction = has_decimals | matches(bare, "[eEiI]")  # 1e3 or inf
    is_negative = matches(bare, "^-")
    clues = {
        Clue.POINT: fits_point & ~fits_comma,
        Clue.COMMA: fits_comma & ~fits_point,
        Clue.UNSURE_POINT: is_unsure & has_point,
        Clue.UNSURE_COMMA: is_unsure & has_comma,
        Clue.FRACTION: is_fraction,
        Clue.NEGATIVE: is_negative,
        Clue.LEADING_ZERO: matches(bare, r"^0\d+$"),
        Clue.NOT_BINARY: ~matches(bare, "^[01]$"),
    }
    clues |= answer_clues(values)
    is_long = is_number & ~is_fraction & (pc.binary_length(bare).to_numpy() > SAFE_DIGITS)
    if is_long.any():
        clues |= overflow_clues(bare, is_long, is_negative)
    evidence.add_examples(values, clues, among=is_number)

    if units is None:
        evidence.units = {"": values[is_number.argmax()].as_py()}
    else:
        evidence.units = first_of_each_unit(values.filter(is_number), units.filter(is_number))
    return is_number


def find_dates(values: pa.Array, evidence: Evidence) -> Mask:
    """Tell which values are dates in either order of day and month, and add their clues to `evidence`."""
    looks_like_date = matches(values, DATE)
    if not looks_like_date.any():
        return looks_like_date

    candidates = values.filter(looks_like_date)
    dates = Dates(candidates)
    if_day_first, fits_day_first = dates.microseconds(dayfirst=True)
    if_month_first, fits_month_first = dates.microseconds(dayfirst=False)
    exists = fits_day_first | fits_month_first  # 2024-02-30 does not, and so is a word
    time_clues = {Clue.TIME: dates.has_time, Clue.ZONE: dates.has_zone, Clue.NO_ZONE: ~dates.has_zone}
    evidence.add_examples(candidates, time_clues, among=exists)

    order_clues = {
        Clue.DAY_FIRST: ~fits_month_first,
        Clue.MONTH_FIRST: ~fits_day_first,
        Clue.EITHER_ORDER: fits_day_first & fits_month_first & (if_day_first != if_month_first),
    }
    for spelling, spelt_so in dates.by_spelling().items():
        evidence.date_spellings[spelling] = first_examples(candidates, order_clues, among=exists & spelt_so)

    is_date = np.zeros(len(values), bool)
    is_date[looks_like_date] = exists
    return is_date


def find_durations(values: pa.Array, evidence: Evidence) -> Mask:
    return matches(values, DURATION)


def find_booleans(values: pa.Array, evidence: Evidence) -> Mask:
    return matches(values, BOOLEAN)


# Each sees only what those before it have left, so the commonest kind comes first.
FINDERS: dict[Kind, Callable[[pa.Array, Evidence], Mask]] = {
    Kind.NUMBER: find_numbers,
    Kind.DATE: find_dates,
    Kind.DURATION: find_durations,
    Kind.BOOLEAN: find_booleans,
}


def sort_into_kinds(values: pa.Array, among: Mask, evidence: Evidence) -> dict[Kind, Integers]:
    """Give the places of the values of each kind, and add their clues to `evidence`. The rest are text."""
    places: dict[Kind, Integers] = {}
    is_text = among.copy()
    remaining = np.flatnonzero(among & matches(values, COULD_BE_TYPED))
    for kind, find in FINDERS.items():
        if not len(remaining):
            break
        found = find(values.take(remaining), evidence)
        places[kind] = remaining[found]
        is_text[places[kind]] = False
        remaining = remaining[~found]
    places[Kind.TEXT] = np.flatnonzero(is_text)
    return places


def examine(column: pa.DictionaryArray) -> Evidence:
    """Give the evidence of any text, by looking at each distinct value once."""
    indices, levels = as_levels(column, "")
    n_rows = count_indices(indices, len(levels))[:-1]  # of each value; the last count is of nulls
    values = pc.utf8_trim_whitespace(levels).fill_null("")
    occurs = n_rows > 0  # a dictionary may hold values that no row has

    evidence = Evidence()
    marked = as_mask(is_marker(values))
    not_blank = pc.binary_length(values).to_numpy() > 0
    evidence.add_examples(values, {Clue.MARKER: marked}, among=occurs & not_blank)

    places_by_kind = sort_into_kinds(values, occurs & ~marked, evidence)
    for kind, places in places_by_kind.items():
        if len(places):
            first_values = values.take(places[:N_KEPT_VALUES]).to_pylist()
            evidence.counts[kind] = int(n_rows[places].sum())
            evidence.examples[kind] = first_values[0]
            evidence.kept_values |= dict.fromkeys(first_values, kind)

    if evidence.shows(Kind.TEXT):
        texts = values.take(places_by_kind[Kind.TEXT][:N_SEARCHED_FOR_WORD])
        is_word = ~matches(texts, f"{LETTERED_CODE}|{ANSWER_LIST}")
        evidence.add_examples(texts, {Clue.WORD: is_word}, among=is_word)
    return evidence


def compact(column: pa.Array) -> pa.Array:
    """Keep text as a dictionary, unless most of its values are distinct."""
    encoded = column.dictionary_encode()
    mostly_distinct = len(encoded.dictionary) > len(encoded) / 2
    return decoded(column) if mostly_distinct else encoded


def survey(column: pa.Array) -> tuple[pa.Array, Evidence]:
    """Give a column of text in the form that is cheapest to keep, and its evidence."""
    if column.null_count == len(column):
        return pa.nulls(len(column)), Evidence()
    encoded = encode_if_repeating(column)
    if plain := cast_plain(column, encoded):
        return plain
    if encoded is None:
        encoded = column.dictionary_encode()
    return compact(encoded), examine(encoded)
