"""How numbers, dates and durations are spelt. Every function takes trimmed strings without nulls."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...table.schema import Convention, DateOrders

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]

# In lower case. They mean missing in every column that is not text.
MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"}
    | {"?", "***", "-", "--", "–", "—", "."}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}  # a spreadsheet's errors
)

_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺%]|USD|EUR|GBP|CHF|zł|kr)"
_GAP = "[ \xa0\u202f]"
_GROUP_GAP = "[ \xa0\u202f'’]"
_NEGATIVE = r"^\((.*)\)$|^(.*)-$|^−(.*)"  # ledgers write (12) and 12-
_INFINITY = "(?i:inf|infinity)"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_CLOCK = r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
_TIME = rf"(?:(?:T|,? +){_CLOCK} ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"

# Cheap, and true of everything below, so that most text needs no further look.
CANDIDATE = rf"^[^A-Za-z]*(?:\d|{_UNIT})|^(?i:[-+]?inf|true|false|[a-z]+ \d)"
LETTERED_CODE = (
    r"^(?:[A-NP-Z][A-Z]?-?\d\d+(?:\.\d+)?[A-Za-z]?|\d{4,}[A-NP-Z]{1,2})$"  # V20, 85123A; not 5K or 1O
)
TICKS = r"^[1-3]?\d(?:[,;] ?[1-3]?\d)*$"  # the numbers of the answers that someone ticked
BOOLEAN = "^(?i:true|false)$"
DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?[-/ ]?{_MONTH}[-/ ]?(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}}){_TIME}$"
)
DURATION = rf"^(?:(?P<days>-?\d{{1,6}}) days?,? ?\+?)?(?:(?P<minus>-)?{_CLOCK})?$"


def matches(values: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False)


def is_marker(values: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(values), pa.array(sorted(MARKERS)))


def could_be_typed(text: str) -> bool:
    return bool(re.match(CANDIDATE, text))


def number_pattern(decimal: str) -> str:
    """Match a number without its unit, with `decimal` as its decimal mark."""
    groups = r"(?:,\d{2,3})*,\d{3}" if decimal == "." else r"(?:\.\d{3})+"  # 1,23,456 is Indian
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{groups}|(?:{_GROUP_GAP}\d{{3}})+)"
    return rf"^[-+]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?|{_INFINITY})$"


def split_units(values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Take currency and percent signs off. Return the rest, and the signs if there are any."""
    if not matches(values, f"{_UNIT}|^[−(]|-$").any():
        return values, None
    values = pc.replace_substring_regex(values, _NEGATIVE, r"-\1\2\3")
    found = pc.extract_regex(values, f"(?P<unit>{_UNIT})")
    units = pc.struct_field(found, "unit").fill_null("")
    edges = rf"^([-+]?){_UNIT}{_GAP}*|{_GAP}*{_UNIT}$"
    return pc.replace_substring_regex(values, edges, r"\1"), units


def plain_numbers(values: pa.Array, decimal: str) -> pa.Array:
    """Respell numbers without units as Arrow casts them."""
    thousands = "," if decimal == "." else r"\."
    values = pc.replace_substring_regex(values, rf"^\+|{thousands}|{_GROUP_GAP}", "")
    return pc.replace_substring(values, ",", ".")


class Dates:
    """Values that match `DATE`, taken apart. Those that leave the order open can be read both ways."""

    def __init__(self, values: pa.Array) -> None:
        part = r"\d+|[A-Za-z]+"
        gap = "[-/., ]*"
        pattern = rf"^(?P<a>{part})(?P<gap_ab>{gap})(?P<b>{part})(?P<gap_bc>{gap})(?P<c>\d+){_TIME}$"
        self._parts = parts = _extract(values, pattern)
        self._year_first = matches(parts["a"], r"^\d{4}")
        self._named_first, self._named_second = (matches(parts[name], r"^\D") for name in "ab")
        self._a, self._b, self._c = (_integers(_number_months(parts[name])) for name in "abc")
        self.open_order = ~(self._year_first | self._named_first | self._named_second)
        self.timed, self.zoned = matches(parts["hour"], "."), matches(parts["zone"], ".")

    def by_spelling(self) -> dict[str, Mask]:
        """Group the values whose order is open by their separators and length of year, as in `n/n/yy`."""
        if not self.open_order.any():
            return {}
        parts = self._parts
        year = pc.binary_repeat("y", pc.binary_length(parts["c"]))
        pieces = [piece.cast(pa.string()) for piece in (parts["gap_ab"], parts["gap_bc"], year)]
        spellings = pc.binary_join_element_wise("n", pieces[0], "n", pieces[1], pieces[2], "")
        return {
            spelling: pc.equal(spellings, spelling).to_numpy(zero_copy_only=False) & self.open_order
            for spelling in pc.unique(spellings.filter(self.open_order)).to_pylist()
        }

    def have_day_first(self, orders: DateOrders) -> Mask:
        dayfirst = np.zeros(len(self.open_order), bool)
        for spelling, spelt_so in self.by_spelling().items():
            # A spelling has no order if all its values read the same both ways.
            dayfirst[spelt_so] = orders.get(spelling, False)
        return dayfirst

    def microseconds(self, dayfirst: bool | Mask) -> tuple[Integers, Mask]:
        """Return the time since 1970, in UTC where a zone is given, and which values exist."""
        a, b, c, parts = self._a, self._b, self._c, self._parts
        year = np.where(self._year_first, a, np.where(c < 69, c + 2000, np.where(c < 100, c + 1900, c)))
        month_first = self._named_first | (self.open_order & np.logical_not(dayfirst))
        month = np.where(month_first, a, b)
        day = np.where(self._year_first, c, np.where(month_first, b, a))
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        hour = _integers(parts["hour"])
        exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (hour < 24)
        half_days = (matches(parts["half"], "^[Pp]") & (hour < 12)).astype(np.int64)
        half_days -= matches(parts["half"], "^[Aa]") & (hour == 12)
        zone = _integers(pc.utf8_rpad(pc.replace_substring_regex(parts["zone"], r"\D", ""), 4, "0"))
        ahead = (zone // 100 * 60 + zone % 100) * np.where(matches(parts["zone"], "^-"), -1, 1)
        minutes = days.astype(np.int64) * 1440 + half_days * 720 - ahead
        return minutes * 60_000_000 + _clock(parts), exists


def duration_microseconds(values: pa.Array) -> Integers:
    parts = _extract(values, DURATION)
    days, clock = _integers(parts["days"]) * 86_400_000_000, _clock(parts)
    return np.where(matches(parts["minus"], "-"), days - clock, days + clock)


def parse(values: pa.Array, dtype: pa.DataType, convention: Convention, orders: DateOrders) -> pa.Array:
    """Convert values that are all known to be of this type."""
    if pa.types.is_boolean(dtype):
        return pa.array(matches(values, "[1tT]"))
    if pa.types.is_duration(dtype):
        return pa.array(duration_microseconds(values), dtype)
    if not pa.types.is_temporal(dtype):
        return plain_numbers(split_units(values)[0], convention.decimal or ".").cast(dtype)
    dates = Dates(values)
    dayfirst = dates.have_day_first(orders) if convention.dayfirst is None else convention.dayfirst
    times = pa.array(dates.microseconds(dayfirst)[0], pa.timestamp("us"))
    if getattr(dtype, "tz", None) and not dates.zoned.any():
        times = pc.assume_timezone(times, dtype.tz, ambiguous="earliest", nonexistent="latest")
    return times.cast(dtype, safe=False)


def _extract(values: pa.Array, pattern: str) -> dict[str, Any]:
    found = pc.extract_regex(values, pattern)
    return {field.name: found.field(field.name) for field in found.type}


def _integers(digits: pa.Array) -> Integers:
    return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()


def _number_months(part: pa.Array) -> pa.Array:
    found = pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(part, 0, 3)), pa.array(["-", *_MONTHS]))
    return pc.coalesce(found.cast(pa.string()), part)


def _clock(parts: dict[str, Any]) -> Integers:
    hour, minute, second = (_integers(parts[name]) for name in ("hour", "minute", "second"))
    fraction = _integers(pc.utf8_rpad(pc.utf8_slice_codeunits(parts["fraction"], 0, 6), 6, "0"))
    return ((hour * 60 + minute) * 60 + second) * 1_000_000 + fraction
