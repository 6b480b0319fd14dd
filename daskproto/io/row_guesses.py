"""Guessing from a row's fields whether it is a title, a second row of the header, or data.

Every function takes rows as lists of stripped fields.
"""

import re
from collections import Counter
from collections.abc import Iterable

from .text.spelling import LETTERED_CODE, MARKERS

Fields = list[str]

# Roughly, what is no word, and so is an odd name for a column: -1.5e3, $12, 7%, 2024-01-31T10:00Z, true.
VALUE = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ eETZ%€]*|true|false", re.IGNORECASE)
# With fewer values than this, a column may hold no word by chance.
FEWEST_TO_BE_TYPED = 3
# Among this many values, the levels of a category show as such, by each coming more than once.
FEWEST_TO_RECUR = 10
# One odd field may be a fault in the data, such as "forty". This many in a row are taken for a header.
FEWEST_UNLIKE = 2


def is_value(field: str) -> bool:
    return VALUE.fullmatch(field) is not None


def is_marker(field: str) -> bool:
    return field.lower() in MARKERS


def without_markers(column: Iterable[str]) -> list[str]:
    return [field for field in column if field.lower() not in MARKERS]


def count_filled(fields: Fields) -> int:
    return sum(bool(field.strip()) for field in fields)


def count_titles(rows: list[Fields]) -> int:
    """Count the leading rows that are comments, or fill at most half of the table's width."""
    lower_half = rows[len(rows) // 2 :]  # which is past any titles
    ((width, _),) = Counter(len(row) for row in lower_half).most_common(1)
    most_filled = max(count_filled(row) for row in rows if len(row) == width)
    for place, row in enumerate(rows):
        has_width = len(row) == width
        if row[0].startswith("#") and not has_width:  # with the table's width, "#" names a column
            continue
        is_wide = count_filled(row) > most_filled / 2
        has_unnamed_index = has_width and not row[0] and all(row[1:])  # ",a", as pandas saves one column
        if is_wide or has_unnamed_index:
            return place
    return 0


def is_data(first: Fields, below: list[Fields]) -> bool:
    """Tell whether a first row is like those below it, and so is no header."""
    body = [row for row in below if len(row) == len(first) and row != first]
    if not body:
        return all(is_value(field) for field in first if field)

    above_values = []  # the fields at the top of columns that hold mostly numbers or dates
    n_recurring = 0
    for field, column in zip(first, zip(*body, strict=True), strict=True):
        present = without_markers(column)
        n_values = sum(is_value(each) for each in present)
        if not is_marker(field) and n_values > len(present) / 2:
            above_values.append(field)
        if field and field in column:
            n_recurring += 1
    if above_values:  # one word among them, such as "age" above numbers, shows a header
        return all(is_value(field) for field in above_values)
    # There are only words. A name does not come again in its own column, but a level does.
    return n_recurring > len(first) / 2


def is_subheader(row: Fields, columns: list[list[str]]) -> bool:
    """Tell whether a row holds questions, units or a rule, unlike the values in the `columns` below it."""
    only_dashes = not "".join(row).strip("-–—")
    if len(row) > 1 and only_dashes:
        return True

    n_unlike = 0
    for field, column in zip(row, columns, strict=False):
        if is_marker(field) or not column:
            continue
        if is_value(field) or re.match(LETTERED_CODE, field) or field in column:
            return False
        # The field is a new word. That is odd only above numbers or dates, or above a category's levels.
        is_typed = len(column) >= FEWEST_TO_BE_TYPED and all(is_value(each) for each in column)
        is_category = len(column) >= FEWEST_TO_RECUR and min(Counter(column).values()) > 1
        if is_typed or is_category:
            n_unlike += 1
    return n_unlike >= FEWEST_UNLIKE
