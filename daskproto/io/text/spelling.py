"""Patterns for what a field of text may be, and the means to match them.

`numbers` and `times` have the patterns of their own kinds. Every function in the three modules takes trimmed
strings without nulls. Arrow matches with RE2, which has no verbose mode, so long patterns are built in parts.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Mask

# In lower case. They mean missing in every column that is not text.
MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none"}
    | {"\\n"}  # \N, in a database's dump
    | {"?", "***", "-", "--", "–", "—", "."}  # typed by hand, or printed by a statistics package
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}  # a spreadsheet's errors
)

# What may stand before or after a number: $, R$ or US$; another sign; or a currency in letters.
UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺%]|USD|EUR|GBP|CHF|zł|kr)"

BOOLEAN = "^(?i:true|false)$"

# How every number, date, duration and boolean starts. It is cheap, and most words need no further look.
COULD_BE_TYPED = (
    rf"^[^A-Za-z]*(?:\d|{UNIT})"  # a digit or a unit before any other letter: 12, (3.5), USD 7
    r"|^(?i:[-+]?inf|true|false|[a-z]+ \d)"  # -inf, TRUE, January 31
)

# A code with a letter, as stands among codes of digits alone. Slips in typing a number must not match, so 5K
# has too few digits, and the letter is never O, which may be meant for 0.
LETTERED_CODE = (
    r"^(?:[A-NP-Z][A-Z]?-?\d\d+(?:\.\d+)?[A-Za-z]?"  # the letters first: V20, E849.7, AB-12c
    r"|\d{4,}[A-NP-Z]{1,2})$"  # the letters last: 85123A
)

# An answer list holds the numbers of the answers that someone chose in a survey: 2, or 1,3, or 1; 4; 12.
ANSWER_LIST = r"^[1-3]?\d(?:[,;] ?[1-3]?\d)*$"
# The highest number that the patterns of answer lists allow. Few questions offer more answers.
HIGHEST_ANSWER = 39


def as_mask(flags: pa.Array) -> Mask:
    return flags.to_numpy(zero_copy_only=False)


def matches(values: pa.Array, pattern: str) -> Mask:
    """Tell for each value whether the pattern is found anywhere in it."""
    return as_mask(pc.match_substring_regex(values, pattern))


def is_marker(values: pa.Array) -> pa.Array:
    """Tell for each value whether it is one of the `MARKERS`, in any letter case."""
    return pc.is_in(pc.ascii_lower(values), pa.array(sorted(MARKERS)))


def could_be_typed(text: str) -> bool:
    """Tell whether text starts like a number, a date, a duration or a boolean."""
    return bool(re.match(COULD_BE_TYPED, text))
