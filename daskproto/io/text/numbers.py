"""How numbers are spelt: with either decimal mark, with marks between thousands, and with units."""

import pyarrow as pa
import pyarrow.compute as pc

from .spelling import UNIT, matches

# A space, or one of the two no-break spaces that French typography and spreadsheets put in numbers.
SPACE = "[ \xa0\u202f]"
# What may part thousands under either decimal mark: those spaces, or the Swiss apostrophe of 1'000.
NEUTRAL_THOUSANDS = "[ \xa0\u202f'’]"
# Ledgers write -12 as (12) or 12-, and typesetters with a true minus sign. One of the groups has the digits.
OTHER_NEGATIVE = r"^\((.*)\)$|^(.*)-$|^−(.*)"


def number_pattern(decimal: str) -> str:
    """Give a pattern for a number without its unit, whose decimal mark is `decimal`."""
    comma_groups = r"(?:,\d{2,3})*,\d{3}"  # 1,234,567, or the Indian 12,34,567
    point_groups = r"(?:\.\d{3})+"  # 1.234.567
    marked_groups = comma_groups if decimal == "." else point_groups
    neutral_groups = rf"(?:{NEUTRAL_THOUSANDS}\d{{3}})+"  # 1 234 567
    # No thousands follow a leading zero, so 0,123 can only be a decimal.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{marked_groups}|{neutral_groups})"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"  # 12, 12. and 12.5; or .5
    exponent = r"[eE][-+]?\d+"
    return rf"^[-+]?(?:(?:{digits})(?:{exponent})?|(?i:inf|infinity))$"


def split_units(values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Take off currency and percent signs, so that `($4.00)` gives `-4.00` and `$`.

    A value without a unit has "" for one. The units are None if no value needed a change.
    """
    if not matches(values, f"{UNIT}|^[−(]|-$").any():
        return values, None
    signed = pc.replace_substring_regex(values, OTHER_NEGATIVE, r"-\1\2\3")
    found = pc.extract_regex(signed, f"(?P<unit>{UNIT})")
    units = pc.struct_field(found, "unit").fill_null("")
    unit_first = rf"^([-+]?){UNIT}{SPACE}*"  # -$ 3, whose minus is kept
    unit_last = rf"{SPACE}*{UNIT}$"  # 3 €
    bare = pc.replace_substring_regex(signed, f"{unit_first}|{unit_last}", r"\1")
    return bare, units


def parse_numbers(values: pa.Array, dtype: pa.DataType, decimal: str) -> pa.Array:
    """Convert values that are all numbers, by spelling them as Arrow does: `+1.234,5 €` as `1234.5`."""
    bare, _ = split_units(values)
    thousands = "," if decimal == "." else r"\."
    ungrouped = pc.replace_substring_regex(bare, rf"^\+|{thousands}|{NEUTRAL_THOUSANDS}", "")
    return pc.replace_substring(ungrouped, ",", ".").cast(dtype)
