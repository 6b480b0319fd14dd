"""Telling identifiers and codes from amounts, by a column's name and by its values.

An *identifier* stands for one row, or for the few rows of one customer, and says nothing that rows could be
grouped by. A *code*, such as a postcode or a store's ID, is a category that happens to be written in digits.
"""

import math
import re
from enum import Enum, auto
from functools import partial

import numpy as np

from ..arrays import Integers
from ..table.chunk import Chunk
from ..table.column import Column, Moments
from ..table.runner import Runner
from ..table.values import Kind

# Names. These patterns are matched against a name's words, as `words_of` spells them.

# Those of whom a table may have a row or a few.
PEOPLE = "client|cust|customer|emp|employee|member|participant|patient|respondent|student|subject|user"
# They, and the things of which that is true too.
INDIVIDUALS = (
    f"{PEOPLE}|account|acct|acc|booking|card|case|claim|device|encounter|guest|household|invoice|loan|order"
    "|passenger|person|phone|policy|receipt|record|response|row|serial|session|staff|subscriber|ticket"
    "|transaction|txn|visitor"
)
# What a table groups many rows by.
GROUPS = "agent|branch|company|department|dept|flight|item|product|route|sku|station|store|supplier|vendor"
# Ways to say "number".
NUMBERING = "number|num|nbr|nr|no|#"

# What pandas, R and spreadsheets call a saved index: `Unnamed: 0.1`, `level_0`, `rownames`, `Column1`.
COUNTER_NAME = r"unnamed 0( \d+)?|index|level 0|row ?names?|column ?1"
# `country_code`, `postcode` or `zip5`.
CODE_NAME = r"(\bcode|\b(zip|post|postal|pin|area)code|\b(zip|postal|plz|fips))( \d)?$"
# IDs whose names do not end in "id": `order_key`, `patient_nbr`, `id_customer`.
OTHER_ID_NAME = rf"\b(key|nbr|nr|ssn|isbn)$|^id (?:{INDIVIDUALS}|{NUMBERING})$"
# Words that merely end in "id": `amountpaid`, `bid`, `uric acid`, `hybrid`, `thyroid`.
WORD_ENDING_IN_ID = (
    r"(aid|\bbid|[a-z]{3}bid|acid|lipid|valid|humid|[lq]uid|solid|[gb]rid|[inrv]oid|covid|\b[km]id)$"
)
# `account_number`, `CLIENTNUM` or `Invoice No.`
NUMBERED_NAME = rf"\b(?:{INDIVIDUALS}|{GROUPS}) ?(?:{NUMBERING})$"
# `customer` or `agent`, and nothing more.
BARE_NAME = f"{PEOPLE}|{GROUPS}"
# An individual anywhere in a name, as a word or joined to one: `customer_id`, `userid`, `ordernum`.
INDIVIDUAL_IN_NAME = rf"\b({INDIVIDUALS})(?:id|{NUMBERING}|\b)"
# What makes a class of individuals out of that: `customer_type_id`.
CLASS_IN_NAME = "type|status|group|segment"
# Times, which may rise from row to row like a counter, and are worth clustering.
TIME_IN_NAME = r"time|date|year|\byr|day|epoch|\bts\b|\bage\b"

# Values

# The start of a URL, an e-mail address or a UUID.
ADDRESS = r"https?://|www\.|[^@\s]+@[^@\s]+\.\w+$|[\da-f]{8}(-[\da-f]{4}){3}-"
# The levels that are searched for those. A column of addresses has little else.
N_SEARCHED_LEVELS = 100
# With fewer values, they may all differ by chance, and so only a name can show an identifier.
FEWEST_VALUES = 50
# With fewer levels, even a column that is named as an ID is a useful category.
FEWEST_LEVELS = 10
# The IDs of stores or products are a category if they have this many rows each on average...
FEWEST_ROWS_A_GROUP = 4
# ...and always if there are no more of them than this...
FEW_GROUPS = 20
# ...but never if there are more than this.
MOST_GROUPS = 1000
# The top of a scale of answers, which may be 10, or a year's months.
HIGHEST_RATING = 12
# Evenly spread numbers have a deviation of 0.29 of their range. Below this share, they heap up as counts do.
HEAPED_DEVIATION = 0.18

# Counters

# A saved index repeats if tables were stacked, but has fewer rows than this to a value...
MOST_INDEX_REPEATS = 5
# ...and has this many values or more.
FEWEST_INDEX_VALUES = 5
# Whole numbers within these bounds are taken for years.
EARLIEST_YEAR = 1500
LATEST_YEAR = 2200
# A counter is recognised while one in this many of its rows is left.
MOST_THINNING = 50
# Ties are sought among this many consecutive whole numbers, so that memory does not grow with the table.
TIE_WINDOW = 2**16
# Where so many ties are expected, amounts have none with a chance of exp(-8), or once in 3,000 columns.
FEWEST_EXPECTED_TIES = 8


class Naming(Enum):
    """What a name says of a column of whole numbers or text."""

    COUNTER = auto()  # Unnamed: 0
    ID = auto()  # storeID, userid, patient_nbr
    CODE = auto()  # zip, country_code
    NUMBERED = auto()  # account_number, though order_num may be a count
    BARE = auto()  # agent, which may be a rating or an amount too


def words_of(name: str) -> str:
    """Spell `storeID` and `store_id` as `store id`."""
    capitals = r"[A-Z]+(?![a-z])"  # ID, or the ZIP of ZIPCode
    word = r"[A-Z]?[a-z]+"
    other_letter = r"[^\W_]"  # such as é
    return " ".join(re.findall(rf"{capitals}|{word}|\d+|#|{other_letter}", name)).lower()


def naming(name: str) -> Naming | None:
    """Give what a column's name says of it, if anything."""
    words = words_of(name)
    if re.fullmatch(COUNTER_NAME, words):
        return Naming.COUNTER
    if re.search(CODE_NAME, words):
        return Naming.CODE
    ends_in_id = words.endswith("id") and not re.search(WORD_ENDING_IN_ID, words)
    if ends_in_id or re.search(OTHER_ID_NAME, words):
        return Naming.ID
    if re.search(NUMBERED_NAME, words):
        return Naming.NUMBERED
    if re.fullmatch(BARE_NAME, words):
        return Naming.BARE
    return None


def could_be_counts(column: Column) -> bool:
    """Counts and ratings repeat, and start at 0, stay low or heap up. Assigned numbers spread evenly."""
    moments = column.moments
    assert moments
    repeats = column.n_distinct < moments.weight
    heaped = moments.deviation < HEAPED_DEVIATION * (moments.high - moments.low)
    return repeats and (moments.low <= 0 or moments.high <= HIGHEST_RATING or heaped)


def holds_codes(column: Column) -> bool:
    """Tell whether a column of whole numbers names things, and does not measure them."""
    named = naming(column.name)
    if named is Naming.BARE and column.moments:
        # Under `supplier`, numbers that mostly differ may be amounts that were paid to one.
        mostly_repeats = column.n_distinct < column.moments.weight / 2
        return mostly_repeats and not could_be_counts(column)
    if named is Naming.NUMBERED:
        return not could_be_counts(column)
    return named in (Naming.ID, Naming.CODE)


def are_addresses(levels: tuple[str, ...]) -> bool:
    n_addresses = sum(bool(re.match(ADDRESS, level, re.IGNORECASE)) for level in levels)
    return n_addresses > len(levels) / 2


def are_numbered(levels: tuple[str, ...]) -> bool:
    """Tell whether sorted levels are like `C042`. The last three are asked, as digits sort before letters."""
    return all(re.search(r"\d\d", level) for level in levels[-3:])


def names_individuals(name: str) -> bool:
    words = words_of(name)
    return bool(re.search(INDIVIDUAL_IN_NAME, words)) and not re.search(CLASS_IN_NAME, words)


def identifies(column: Column, n_values: int) -> bool:
    """Tell whether text or codes stand for one row, or for the few rows of one customer or the like."""
    n_levels = column.n_distinct
    if n_values >= FEWEST_VALUES and n_levels > n_values / 2:
        return True
    if n_levels < FEWEST_LEVELS:
        return False

    named = naming(column.name)
    if column.kind is Kind.TEXT:
        first_levels = (column.levels or ())[:N_SEARCHED_LEVELS]
        if are_addresses(first_levels):
            return True
        if named is Naming.BARE and not are_numbered(first_levels):
            return False  # a subject at school, or a company by its name
    if named in (None, Naming.CODE, Naming.COUNTER):
        return False

    most_groups = min(max(n_values / FEWEST_ROWS_A_GROUP, FEW_GROUPS), MOST_GROUPS)
    return n_levels == n_values or n_levels > most_groups or names_individuals(column.name)


def span_of(moments: Moments) -> float:
    """Count the whole numbers from the lowest value to the highest."""
    return moments.high - moments.low + 1


def is_unbroken_run(moments: Moments) -> bool:
    """Tell whether values are consecutive whole numbers, each once."""
    span = span_of(moments)
    variance_of_run = (span**2 - 1) / 12  # that of a discrete uniform distribution
    return span == moments.weight and math.isclose(moments.deviation**2, variance_of_run)


def could_be_times(name: str, moments: Moments) -> bool:
    are_years = moments.low >= EARLIEST_YEAR and moments.high <= LATEST_YEAR
    return are_years or bool(re.search(TIME_IN_NAME, words_of(name)))


def count_in_window(column: Column, first: float, chunk: Chunk) -> Integers:
    """Count the rows that have each of the `TIE_WINDOW` whole numbers from `first` on."""
    places = chunk.numbers(column) - first
    within = (places >= 0) & (places < TIE_WINDOW)
    return np.bincount(places[within].astype(int), minlength=TIE_WINDOW)


def lacks_expected_ties(runner: Runner, column: Column, moments: Moments) -> bool:
    """Tell whether no two values are equal, though amounts that lay so close together would often be."""
    # The sample is at hand, and rules out most columns without a pass.
    sampled = runner.sample([column.name]).numbers(column)
    gaps = np.diff(np.sort(sampled[~np.isnan(sampled)])).astype(np.int64)
    has_tie = not gaps.all()
    # Round amounts, such as salaries in steps of 50, are no counter, which moves in steps of 1.
    if has_tie or np.gcd.reduce(gaps) != 1:
        return False

    first = max(moments.low, math.floor(moments.typical) - TIE_WINDOW // 2)  # about the median
    counts = runner.run("scan", [column.name], partial(count_in_window, column, first), np.add.reduce)
    # n values make about n² / 2 pairs. Among m possible numbers, a pair ties with a chance of 1 / m.
    n_pairs = counts.sum() ** 2 / 2
    expected_ties = n_pairs / min(span_of(moments), TIE_WINDOW)
    return bool(counts.max() == 1 and expected_ties >= FEWEST_EXPECTED_TIES)


def counts_rows(runner: Runner, column: Column) -> bool:
    """Tell whether whole numbers number the rows, though some were dropped and the rest shuffled."""
    moments = column.moments
    assert moments
    if moments.low < 0:
        return False
    n_values = moments.weight
    varied = column.n_distinct >= FEWEST_INDEX_VALUES and column.n_distinct > n_values / MOST_INDEX_REPEATS
    if naming(column.name) is Naming.COUNTER and varied:
        # `index` may also be a measure, such as a price index, unless its values all differ.
        return words_of(column.name).startswith("unnamed") or column.n_distinct == n_values

    if n_values < FEWEST_VALUES:
        return False
    if is_unbroken_run(moments) and moments.low <= 1:
        return True
    if could_be_times(column.name, moments):
        return False
    if not n_values <= span_of(moments) <= MOST_THINNING * n_values:
        return False
    return lacks_expected_ties(runner, column, moments)
