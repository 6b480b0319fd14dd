"""How dates, times of day and durations are spelt."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, Mask
from ...table.schema import DateOrders
from .spelling import as_mask, matches

# Lengths of time in microseconds, which is the finest that text is read to.
SECOND = 10**6
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# A year of two digits is in the 1900s from here up, and otherwise in the 2000s, as in POSIX and Python.
FIRST_SHORT_YEAR_OF_1900S = 69

# Each month's first three letters, by which its number is looked up.
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)

# 9:30, 09:30:15 or 09:30:15.25. The hours may have four digits, since a duration can be 1200:00.
CLOCK = r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"

# What may follow a date, such as "T10:00:00+01:30" or ", 1:05 PM".
OPTIONAL_TIME = (
    rf"(?:(?:T|,? +){CLOCK}"
    r" ?(?P<am_pm>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"  # Z, UTC, +01, -0130 or +01:30
)

DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2024-01-31
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}"  # 31.1.2024 or 1/31/2024
    r"|\d\d?/\d\d?/\d\d"  # 1/31/24
    r"|\d\d[-.]\d\d[-.]\d\d"  # 31.01.24; every part has two digits, since 1.2.10 is a version
    rf"|\d\d?[-/ ]?{MONTH_NAME}[-/ ]?(?:\d\d){{1,2}}"  # 31 Jan 2024, 31-JAN-24 or 31JAN2024
    rf"|{MONTH_NAME} \d\d?,? \d{{4}})"  # January 31, 2024
    rf"{OPTIONAL_TIME}$"
)

# Cuts a value that matches DATE into three parts and their gaps, without saying which part is which.
DATE_PARTS = (
    r"^(?P<first>\d+|[A-Za-z]+)(?P<first_gap>[-/., ]*)"
    r"(?P<middle>\d+|[A-Za-z]+)(?P<second_gap>[-/., ]*)"
    rf"(?P<last>\d+){OPTIONAL_TIME}$"
)

# 0:30, -0:30 or 3 days; Python's "1 day, 2:00:00"; or pandas' "-1 days +23:00:00".
DURATION = rf"^(?:(?P<days>-?\d{{1,6}}) days?,? ?\+?)?(?:(?P<minus>-)?{CLOCK})?$"

Groups = dict[str, pa.Array]  # the text of each named group of a pattern; "" where it took no part


def extract_groups(values: pa.Array, pattern: str) -> Groups:
    found = pc.extract_regex(values, pattern)
    return {field.name: found.field(field.name) for field in found.type}


def as_integers(digits: pa.Array) -> Integers:
    """Convert digits, with 0 for none."""
    return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()


def date_part_numbers(part: pa.Array) -> Integers:
    """Convert one part of some dates, in which a month may go by its name."""
    abbreviations = pc.utf8_lower(pc.utf8_slice_codeunits(part, 0, 3))
    numbered_from_one = pa.array(["-", *MONTHS])
    month_numbers = pc.index_in(abbreviations, numbered_from_one)  # null for digits
    return as_integers(pc.coalesce(month_numbers.cast(pa.string()), part))


def clock_microseconds(groups: Groups) -> Integers:
    """Give the time that the groups of `CLOCK` show."""
    # Cut or padded to six digits, a fraction of a second counts microseconds: .25 is 250000.
    six_digits = pc.utf8_rpad(pc.utf8_slice_codeunits(groups["fraction"], 0, 6), 6, "0")
    return (
        as_integers(groups["hour"]) * HOUR
        + as_integers(groups["minute"]) * MINUTE
        + as_integers(groups["second"]) * SECOND
        + as_integers(six_digits)
    )


def am_pm_microseconds(hour: Integers, am_pm: pa.Array) -> Integers:
    """Give what to add to a 12-hour clock: 1:05 PM is 13:05, and 12:05 AM is 0:05."""
    afternoon = matches(am_pm, "^[Pp]") & (hour < 12)
    after_midnight = matches(am_pm, "^[Aa]") & (hour == 12)
    return (afternoon.astype(np.int64) - after_midnight) * 12 * HOUR


def zone_microseconds(zone: pa.Array) -> Integers:
    """Give how far each zone is ahead of UTC."""
    digits = pc.replace_substring_regex(zone, r"\D", "")
    hhmm = as_integers(pc.utf8_rpad(digits, 4, "0"))  # +01 is 0100, and Z is 0000
    hours, minutes = np.divmod(hhmm, 100)
    offset = hours * HOUR + minutes * MINUTE
    return np.where(matches(zone, "^-"), -offset, offset)


def full_years(years: Integers) -> Integers:
    """Give years of two digits their century."""
    century = np.where(years < FIRST_SHORT_YEAR_OF_1900S, 2000, 1900)
    return np.where(years < 100, century + years, years)


class Dates:
    """Values that match `DATE`, taken apart.

    A date's order is *open* if it starts with no year and names no month, as in 01/02/2024. Such a date can
    be read with the day first or with the month first.
    """

    def __init__(self, values: pa.Array) -> None:
        groups = extract_groups(values, DATE_PARTS)
        self._groups = groups
        self._first = date_part_numbers(groups["first"])
        self._middle = date_part_numbers(groups["middle"])
        self._last = date_part_numbers(groups["last"])
        self._year_first = matches(groups["first"], r"^\d{4}")
        self._name_first = matches(groups["first"], r"^\D")
        name_in_middle = matches(groups["middle"], r"^\D")
        self.open_order = ~(self._year_first | self._name_first | name_in_middle)
        self.has_time = matches(groups["hour"], ".")
        self.has_zone = matches(groups["zone"], ".")

    def by_spelling(self) -> dict[str, Mask]:
        """Group the values whose order is open by their separators and length of year, as in `n/n/yy`."""
        if not self.open_order.any():
            return {}
        first_gap = self._groups["first_gap"].cast(pa.string())
        second_gap = self._groups["second_gap"].cast(pa.string())
        year = pc.binary_repeat("y", pc.binary_length(self._groups["last"])).cast(pa.string())
        no_separator = ""
        spellings = pc.binary_join_element_wise("n", first_gap, "n", second_gap, year, no_separator)
        distinct = pc.unique(spellings.filter(self.open_order)).to_pylist()
        return {spelling: as_mask(pc.equal(spellings, spelling)) & self.open_order for spelling in distinct}

    def have_day_first(self, orders: DateOrders) -> Mask:
        """Tell for each value whether `orders` puts the day first in its spelling."""
        dayfirst = np.zeros(len(self.open_order), bool)
        for spelling, spelt_so in self.by_spelling().items():
            # A spelling has no order if all its values read the same both ways.
            dayfirst[spelt_so] = orders.get(spelling, False)
        return dayfirst

    def microseconds(self, dayfirst: bool | Mask) -> tuple[Integers, Mask]:
        """Give the time since 1970, in UTC where a zone is given, and whether the calendar has each value."""
        month_first = self._name_first | (self.open_order & np.logical_not(dayfirst))
        year = np.where(self._year_first, self._first, full_years(self._last))
        month = np.where(month_first, self._first, self._middle)
        day_before_year = np.where(month_first, self._middle, self._first)
        day = np.where(self._year_first, self._last, day_before_year)
        hour = as_integers(self._groups["hour"])

        # NumPy counts months and days from January 1970, and knows the length of each month.
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        stays_in_month = days.astype("datetime64[M]") == months  # 30 February runs over into March
        exists = (month >= 1) & (month <= 12) & stays_in_month & (hour < 24)

        time_of_day = clock_microseconds(self._groups) + am_pm_microseconds(hour, self._groups["am_pm"])
        local_time = days.astype(np.int64) * DAY + time_of_day
        return local_time - zone_microseconds(self._groups["zone"]), exists


def parse_dates(values: pa.Array, dtype: pa.DataType, dayfirst: bool | None, orders: DateOrders) -> pa.Array:
    """Convert values that are all dates. Without one `dayfirst` for all, each spelling has its own order."""
    dates = Dates(values)
    microseconds, _ = dates.microseconds(dates.have_day_first(orders) if dayfirst is None else dayfirst)
    times = pa.array(microseconds, pa.timestamp("us"))
    zone = getattr(dtype, "tz", None)
    if zone and not dates.has_zone.any():
        # Daylight saving repeats one hour a year and skips another. Neither should stop a read.
        times = pc.assume_timezone(times, zone, ambiguous="earliest", nonexistent="latest")
    return times.cast(dtype, safe=False)


def parse_durations(values: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Convert values that are all durations. The days and the clock each have a sign of their own."""
    groups = extract_groups(values, DURATION)
    days = as_integers(groups["days"]) * DAY
    clock = clock_microseconds(groups)
    return pa.array(np.where(matches(groups["minus"], "-"), days - clock, days + clock), dtype)
