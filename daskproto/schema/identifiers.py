"""Telling identifiers and codes from amounts, by a column's name and by its values."""

import math
import re
from enum import Enum, auto
from functools import partial

import numpy as np

from ..arrays import Array
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.values import Kind

FEWEST_VALUES = 50  # for the values alone to show an identifier
FEWEST_LEVELS = 10  # for a name to show one
MOST_GROUPS = 1000  # stores or products that their IDs may stand for, as a category
MOST_RATINGS = 12  # the top of a scale of answers
TIES_EXPECTED = 8  # amounts would show none of so many ties once in 3,000 columns
WINDOW = 2**16  # whole values, among which ties are sought

# What a table has a row or a few about, and what it groups many rows by.
PEOPLE = "client|cust|customer|emp|employee|member|participant|patient|respondent|student|subject|user"
INDIVIDUALS = (
    f"{PEOPLE}|account|acct|acc|booking|card|case|claim|device|encounter|guest|household|invoice|loan|order"
    "|passenger|person|phone|policy|receipt|record|response|row|serial|session|staff|subscriber|ticket"
    "|transaction|txn|visitor"
)
GROUPS = "agent|branch|company|department|dept|flight|item|product|route|sku|station|store|supplier|vendor"
NUMBERING = "number|num|nbr|nr|no|#"
WORDS_IN_ID = r"aid|\bbid|[a-z]{3}bid|acid|lipid|valid|humid|[lq]uid|solid|[gb]rid|[inrv]oid|covid|\b[km]id"
COUNTER = r"unnamed 0( \d+)?|index|level 0|row ?names?|column ?1"
TIMES = r"time|date|year|\byr|day|epoch|\bts\b|\bage\b"
ADDRESS = r"https?://|www\.|[^@\s]+@[^@\s]+\.\w+$|[\da-f]{8}(-[\da-f]{4}){3}-"  # URLs, e-mail and UUIDs


class Naming(Enum):
    """What a name says of a column of whole numbers or text."""

    COUNTER = auto()  # Unnamed: 0
    ID = auto()  # storeID, userid, patient_nbr
    CODE = auto()  # zip, country_code
    NUMBERED = auto()  # account_number, though order_num may be a count
    BARE = auto()  # agent, which may be a rating or an amount too


def spaced(name: str) -> str:
    """Spell `storeID` and `store_id` as `store id`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#|[^\W_]", name)).lower()


def naming(name: str) -> Naming | None:
    words, things = spaced(name), f"(?:{INDIVIDUALS}|{GROUPS})"
    if re.fullmatch(COUNTER, words):
        return Naming.COUNTER
    if re.search(r"(\bcode|\b(zip|post|postal|pin|area)code|\b(zip|postal|plz|fips))( \d)?$", words):
        return Naming.CODE
    glued = words.endswith("id") and not re.search(f"({WORDS_IN_ID})$", words)
    if glued or re.search(rf"\b(key|nbr|nr|ssn|isbn)$|^id (?:{INDIVIDUALS}|{NUMBERING})$", words):
        return Naming.ID
    if re.search(rf"\b{things} ?(?:{NUMBERING})$", words):
        return Naming.NUMBERED
    return Naming.BARE if re.fullmatch(f"{PEOPLE}|{GROUPS}", words) else None


def could_be_counts(column: Column) -> bool:
    """Counts and ratings repeat, and start at 0, stay low or heap up. Assigned numbers spread evenly."""
    assert (of := column.moments)
    heaped = of.deviation < 0.18 * (of.high - of.low)
    return column.n_distinct < of.weight and (of.low <= 0 or of.high <= MOST_RATINGS or heaped)


def holds_codes(column: Column) -> bool:
    """Tell whether a column of whole numbers names things, and does not measure them."""
    named = naming(column.name)
    if named is Naming.BARE and column.moments:
        return not could_be_counts(column) and 2 * column.n_distinct < column.moments.weight
    if named is Naming.NUMBERED:
        return not could_be_counts(column)
    return named in (Naming.ID, Naming.CODE)


def identifies(column: Column, n_values: int) -> bool:
    """Tell whether text or codes stand for one row, or for the few rows of one customer or the like."""
    named, n_levels, levels = naming(column.name), column.n_distinct, (column.levels or ())[:100]
    if n_values >= FEWEST_VALUES and n_levels > n_values / 2:
        return True
    if n_levels < FEWEST_LEVELS:
        return False
    if column.kind is Kind.TEXT:
        if 2 * sum(bool(re.match(ADDRESS, level, re.IGNORECASE)) for level in levels) > len(levels):
            return True
        if named is Naming.BARE and not all(re.search(r"\d\d", level) for level in levels[-3:]):
            return False  # a subject at school, or a company by its name
    if named in (None, Naming.CODE, Naming.COUNTER):
        return False
    individual = re.search(rf"\b({INDIVIDUALS})(?:id|{NUMBERING}|\b)", spaced(column.name))
    sparse = n_levels == n_values or n_levels > np.clip(n_values / 4, 2 * FEWEST_LEVELS, MOST_GROUPS)
    return sparse or bool(individual and not re.search("type|status|group|segment", spaced(column.name)))


def count_in_window(column: Column, first: float, chunk: Chunk) -> Array:
    places = chunk.numbers(column) - first
    return np.bincount(places[(places >= 0) & (places < WINDOW)].astype(int), minlength=WINDOW)


def counts_rows(runner: Runner, column: Column) -> bool:
    """Tell whether whole numbers number the rows, though some were dropped and the rest shuffled.

    Amounts that lie so close together would often tie. A counter never does.
    """
    assert (of := column.moments)
    span, words = of.high - of.low + 1, spaced(column.name)
    even = span == of.weight and math.isclose(of.deviation**2, (span**2 - 1) / 12)
    if naming(column.name) is Naming.COUNTER and of.low >= 0 and column.n_distinct > max(of.weight / 5, 4):
        return words.startswith("unnamed") or column.n_distinct == of.weight
    if of.weight < FEWEST_VALUES or of.low < 0:
        return False
    if even and of.low <= 1:
        return True
    years = 1500 <= of.low <= of.high <= 2200
    if years or re.search(TIMES, words) or not of.weight <= span <= 50 * of.weight:
        return False
    sampled = runner.sample([column.name]).numbers(column)
    gaps = np.diff(np.sort(sampled[~np.isnan(sampled)])).astype(np.int64)
    if not gaps.all() or np.gcd.reduce(gaps) != 1:  # round amounts have fewer values to tie on
        return False
    first = max(of.low, math.floor(of.typical) - WINDOW // 2)
    counts = runner.run("scan", [column.name], partial(count_in_window, column, first), np.add.reduce)
    return bool(counts.max() == 1 and counts.sum() ** 2 / 2 >= TIES_EXPECTED * min(span, WINDOW))
