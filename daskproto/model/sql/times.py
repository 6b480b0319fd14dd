"""Dates and durations in seconds, from typed values or from text that is spelt as in the fit.

Text is recognised by its shape, which is the text with a 9 for every digit. That takes no regular
expressions, which SQLite lacks, and it tells where each part stands.
"""

from collections.abc import Iterator
from itertools import product

from ...table.values import TICKS_A_SECOND
from ..new_rows import has_zone
from .cells import Cell
from .dialects import SQLITE
from .expressions import Sql, all_of, fill, first_true, is_in, switch
from .steps import Steps

# The shapes that may follow the hour: minutes, seconds, and their fractions down to nanoseconds.
AFTER_HOUR = [":99", ":99:99", *(":99:99." + "9" * digits for digits in range(1, 10))]
ZONES = ["Z", "+99:99", "-99:99"]  # the shapes of a time zone
# The spellings that an order stands for when a model does not say which it met.
USUAL_SPELLINGS = [f"n{gap}n{gap}{year}" for gap in "/-." for year in ("yy", "yyyy")]
REMEDY = "Correct or cast it in a view, or use write_labels"  # ends the error of a query
MOST_DIGITS = 6  # in the days or the hours of a duration


def shape(steps: Steps, text: Sql) -> Sql:
    return steps.translated(text, "012345678", "9")


def split(steps: Steps, text: Sql, separator: str) -> tuple[Sql, Sql]:
    """Give what stands before the first separator, and after it. Without one, all stands before."""
    place = fill("STR_POSITION(:x || :separator, :separator)", x=text, separator=separator)
    before = fill("SUBSTRING(:x, 1, :place - 1)", x=text, place=place)
    after = fill("SUBSTRING(:x, :place + :width)", x=text, place=place, width=len(separator))
    return steps.named(before), steps.named(after)


def iso_day(day: Sql, day_shape: str, order: str) -> Sql:
    """Respell a date of a known shape as 2024-01-31. `order` names its parts, as in "dmy"."""
    widths = [len(digits) for digits in day_shape.replace("-", "/").replace(".", "/").split("/")]
    parts = {}
    start = 1
    for name, width in zip(order, widths, strict=True):
        part = fill("SUBSTRING(:x, :start, :width)", x=day, start=start, width=width)
        if width == 1:
            part = fill("'0' || :x", x=part)
        elif name == "y" and width == 2:  # by POSIX's rule, 68 is 2068 and 69 is 1969
            part = fill("CASE WHEN :x < '69' THEN '20' ELSE '19' END || :x", x=part)
        parts[name] = part
        start += width + 1
    return fill(":y || '-' || :m || '-' || :d", y=parts["y"], m=parts["m"], d=parts["d"])


def day_shapes(cell: Cell) -> Iterator[tuple[str, str]]:
    """Give each shape of date that the query reads, with the order of its parts."""
    for gap in "-/":
        yield f"9999{gap}99{gap}99", "ymd"
    for spelling, dayfirst in cell.schema.known_orders(cell.column.name, USUAL_SPELLINGS).items():
        for first, second in product(("9", "99"), repeat=2):
            day_shape = spelling.replace("n", first, 1).replace("n", second, 1).replace("y", "9")
            yield day_shape, "dmy" if dayfirst else "mdy"


def full_clock(steps: Steps, clock: Sql) -> Sql:
    """Respell 9:30 as 09:30:00, which some databases need."""
    padded = fill("CASE WHEN :x LIKE :short THEN '0' || :x ELSE :x END", x=clock, short="_:%")
    with_seconds = fill(
        "CASE WHEN :x = '' OR :x LIKE :full THEN :x "
        "ELSE SUBSTRING(:x, 1, 5) || ':00' || SUBSTRING(:x, 6) END",
        x=steps.named(padded),
        full="__:__:%",
    )
    return steps.named(with_seconds)


def iso_time(cell: Cell, zoned: bool) -> Sql:
    """Give the text in ISO form, which every database reads alike, or NULL if it has no known shape."""
    steps = cell.steps
    day, clock = split(steps, fill("REPLACE(:x, 'T', ' ')", x=cell.text), " ")
    respelt = [(day_shape, iso_day(day, day_shape, order)) for day_shape, order in day_shapes(cell)]
    iso = steps.named(switch(shape(steps, day), respelt, None))

    clock = full_clock(steps, clock)
    if zoned:
        clock_shapes = [f"99{rest}{zone}" for rest in AFTER_HOUR for zone in ZONES]
    else:
        clock_shapes = ["", *(f"99{rest}" for rest in AFTER_HOUR)]
    is_known = all_of(
        is_in(shape(steps, clock), clock_shapes),
        fill("SUBSTRING(:x, 6, 2) BETWEEN '01' AND '12'", x=iso),  # or it has the other order
    )
    joined = fill("RTRIM(:day || ' ' || :clock)", day=iso, clock=clock)
    return steps.named(first_true([(is_known, joined)], None))


def read_date(cell: Cell) -> Sql:
    """Give seconds since 1970. A value must have a time zone if the fit's had, and none otherwise."""
    steps = cell.steps
    dialect = steps.dialect
    zoned = has_zone(cell.column)
    template = dialect.zoned_time if zoned else dialect.local_time
    zone = "with a time zone" if zoned else "without a time zone"
    failure = cell.failure(f"which is not a date {zone} as the fit spelt them. {REMEDY}")

    typed = steps.native(template, x=cell.source)
    if dialect.has_zone:
        is_zoned = steps.native(dialect.has_zone, x=cell.source)
        typed = first_true([(fill(":has = :had", has=is_zoned, had=zoned), typed)], None)
    from_text = steps.native(template, x=iso_time(cell, zoned))
    seconds = first_true([(cell.is_text, from_text)], typed)
    is_missing = all_of(cell.is_text.copy(), fill("(:x)", x=cell.is_missing_text))
    return steps.named(first_true([(is_missing, None)], fill("COALESCE(:x, :fail)", x=seconds, fail=failure)))


def duration_from_text(cell: Cell) -> Sql:
    """Read 1:30, -0:01:30.5, and the `2 days 01:30:00` that pandas and Python write."""
    steps = cell.steps
    with_days = fill("CASE WHEN :x LIKE '% day%' THEN :x ELSE '0 day ' || :x END", x=cell.text)
    days, clock = split(steps, steps.named(with_days), " day")
    clock = steps.named(fill("COALESCE(NULLIF(LTRIM(:x, 's, +'), ''), :zero)", x=clock, zero="0:00"))
    hours, rest = split(steps, clock, ":")

    whole_numbers = [sign + "9" * digits for sign in ("", "-") for digits in range(1, MOST_DIGITS + 1)]
    is_known = all_of(
        is_in(shape(steps, days), whole_numbers),
        is_in(shape(steps, hours), whole_numbers),
        is_in(shape(steps, rest), [each.removeprefix(":") for each in AFTER_HOUR]),
    )
    seconds = fill(
        "CAST(:days AS DOUBLE) * 86400 + CASE WHEN :hours LIKE '-%' THEN -1 ELSE 1 END * ("
        "ABS(CAST(:hours AS DOUBLE)) * 3600 + CAST(SUBSTRING(:rest, 1, 2) AS DOUBLE) * 60"
        " + CAST('0' || SUBSTRING(:rest, 4) AS DOUBLE))",
        days=days,
        hours=hours,
        rest=rest,
    )
    failure = cell.failure(f"which is not a duration such as 1:30:00. {REMEDY}")
    return first_true([(cell.is_missing_text, None), (is_known, seconds)], failure)


def typed_duration(cell: Cell) -> Sql:
    steps = cell.steps
    unit = getattr(cell.column.type, "unit", "s")
    seconds = steps.native(steps.dialect.duration, x=cell.source, tick=1 / TICKS_A_SECOND[unit])
    if steps.dialect is SQLITE and unit == "us":
        # SQLite has no durations, and pandas writes them in its column's unit. Text is always read as
        # microseconds, so this unit says nothing of the user's.
        return cell.failure("which is a duration in an unknown unit. Store it as text, such as 1:30:00")
    return seconds


def read_duration(cell: Cell) -> Sql:
    return cell.steps.named(first_true([(cell.is_text, duration_from_text(cell))], typed_duration(cell)))
