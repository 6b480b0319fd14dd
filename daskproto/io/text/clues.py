"""What a column of text shows of its type, in a form that adds up from batch to batch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Mask
from ...table.values import Kind

# Distinct values that are kept of each kind: enough to list a column's stray words in a message.
N_KEPT_VALUES = 8


class Clue(Enum):
    """A trait of a value that bears on how its whole column is read."""

    MARKER = auto()  # NA, and the like
    WORD = auto()  # text that is neither a lettered code nor an answer list

    # Of numbers
    POINT = auto()  # 1.5 or 1,234,567: only a decimal point fits
    COMMA = auto()  # 1,5 or 1.234.567: only a decimal comma fits
    UNSURE_POINT = auto()  # 1.234, which fits both
    UNSURE_COMMA = auto()  # 1,234, which does too
    FRACTION = auto()  # 1.5, 1e3 or inf: it takes a float, whatever the decimal mark is
    NEGATIVE = auto()
    NOT_BINARY = auto()  # other than 0 and 1
    LEADING_ZERO = auto()  # 007
    PAST_INT64 = auto()
    PAST_UINT64 = auto()
    NOT_ANSWERS = auto()  # 0, 40, 1.5 or 2,2: no answer list is written so
    DESCENDING = auto()  # 3,1, which few survey tools would write

    # Of dates
    DAY_FIRST = auto()  # 31/01/2024
    MONTH_FIRST = auto()  # 01/31/2024
    EITHER_ORDER = auto()  # 01/02/2024
    TIME = auto()  # 2024-01-31 10:00
    ZONE = auto()  # 2024-01-31 10:00Z
    NO_ZONE = auto()


@dataclass
class Evidence:
    """How many of a column's values are of each kind, with examples. `Evidence()` is that of no values."""

    counts: Counter[Kind] = field(default_factory=Counter)  # markers are not counted
    examples: dict[Kind | Clue, str] = field(default_factory=dict)  # the first value of each
    units: dict[str, str] = field(default_factory=dict)  # the first number with each unit; "" is none
    kept_values: dict[str, Kind] = field(default_factory=dict)  # the first few of each kind
    # For each spelling of a date, such as "n/n/yy": the first value of each clue to its order.
    date_spellings: dict[str, dict[Clue, str]] = field(default_factory=dict)

    def __add__(self, later: "Evidence") -> "Evidence":
        """Add the evidence of later rows. Where both have an example, the earlier one stays."""
        n_kept = Counter(self.kept_values.values())
        more_values = {
            value: kind for value, kind in later.kept_values.items() if n_kept[kind] < N_KEPT_VALUES
        }
        date_spellings = {
            spelling: later.date_spellings.get(spelling, {}) | self.date_spellings.get(spelling, {})
            for spelling in self.date_spellings | later.date_spellings
        }
        return Evidence(
            counts=self.counts + later.counts,
            examples=later.examples | self.examples,
            units=later.units | self.units,
            kept_values=self.kept_values | more_values,
            date_spellings=date_spellings,
        )

    def shows(self, *signs: Kind | Clue) -> bool:
        """Tell whether some value is of one of these kinds, or shows one of these clues."""
        return any(sign in self.examples for sign in signs)

    def add_examples(self, values: pa.Array, masks: Mapping[Clue, Mask], among: Mask) -> None:
        self.examples.update(first_examples(values, masks, among).items())

    @property
    def could_be_answers(self) -> bool:
        """Whether the column's 1,2 may be an answer list, since none of its values can only be a number."""
        return self.shows(Clue.COMMA) and not self.shows(Clue.NOT_ANSWERS)


def add_evidence(parts: Sequence[dict[str, Evidence]]) -> dict[str, Evidence]:
    """Add up the evidence of consecutive parts of a table, column by column."""
    return {name: sum((part[name] for part in parts), Evidence()) for name in parts[0]}


def first_examples(values: pa.Array, masks: Mapping[Clue, Mask], among: Mask) -> dict[Clue, str]:
    """Give the first value that shows each clue, out of those that `among` picks."""
    examples = {}
    for clue, mask in masks.items():
        found = mask & among
        if found.any():
            examples[clue] = values[found.argmax()].as_py()
    return examples


def answer_clues(values: pa.Array) -> dict[Clue, Mask]:
    """Tell which numbers speak against answer lists. Only one or two answers can look like a number."""
    answer = r"[1-9]|[1-3]\d"
    pairs = pc.extract_regex(values, rf"^(?P<first>{answer})(?:,(?P<second>{answer}))?$")
    numbers = {}
    for group in ("first", "second"):
        digits = pc.struct_field(pairs, group).fill_null("")
        numbers[group] = pc.utf8_lpad(digits, 1, "0").cast(pa.int8()).to_numpy()  # 0 for no answer
    return {
        # Both are 0 where the pattern does not match, and nobody chooses one answer twice.
        Clue.NOT_ANSWERS: numbers["first"] == numbers["second"],
        Clue.DESCENDING: (numbers["second"] > 0) & (numbers["second"] < numbers["first"]),
    }
