"""Numbers, shares and names as text for people."""

import math
import re
import textwrap
from typing import Any

import pandas as pd

from ..table.values import printable

NO_FIGURE = "–"
LARGEST_IN_FULL = 1e15  # past this, float64 no longer holds every digit
SMALLEST_IN_FULL = 1e-6
LARGEST_ROUNDED_SPREAD = 1e12
# A date's time of day is noise once the column spreads over days, and so are a duration's fractions.
DAYS_OF_SPREAD = 3 * 86_400
SECONDS_OF_SPREAD = 20
# Values in this range, in a column that spreads over less than a few lifetimes, are likely years.
YEARS = (1000, 2200)
MOST_SPREAD_OF_YEARS = 150
# "Do you ever smoke?" is named by what it asks: "smoke".
QUESTION = re.compile(r"(?:(?:do|did|are|have|would) you (?:ever |have )?(?:an? )?)?(.+)\?", re.IGNORECASE)


def figure(value: float) -> str:
    """Write a number with four digits, or whole with its thousands marked."""
    if math.isnan(value):
        return NO_FIGURE
    return f"{value:,.0f}" if 1000 <= abs(value) < LARGEST_IN_FULL else f"{value:.4g}"


def rounded(value: float, spread: float) -> str:
    """Write a number to three digits of its column's spread, and to at least two of its own."""
    usual_spread = SMALLEST_IN_FULL < spread < LARGEST_ROUNDED_SPREAD
    usual_value = SMALLEST_IN_FULL < abs(value) < LARGEST_IN_FULL
    if not usual_spread or not usual_value:
        return figure(value)
    for_spread = 2 - math.floor(math.log10(spread))
    for_value = 1 - math.floor(math.log10(abs(value)))
    decimals = max(for_spread, for_value, 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float) -> str:
    """Write a share in whole percent, but never show a small one as 0%."""
    if math.isnan(share):
        return NO_FIGURE
    if share >= 0.0095 or not share:  # it rounds to 1% or more
        return f"{share:.0%}"
    return f"{share:.1%}" if share >= 0.001 else "<0.1%"


def value_text(value: Any, spread: float = 0) -> str:
    """Write one value of any type. `spread`, its column's deviation, says how exact to be."""
    if value is None or value is pd.NaT:
        return "(missing)"
    if isinstance(value, pd.Timestamp):
        whole_days = spread > DAYS_OF_SPREAD or value == value.normalize()
        return value.strftime("%Y-%m-%d" if whole_days else "%Y-%m-%d %H:%M:%S")
    if isinstance(value, pd.Timedelta):
        duration = value.round("s") if spread > SECONDS_OF_SPREAD else value
        return str(duration).removeprefix("0 days ")
    if isinstance(value, float):
        may_be_year = YEARS[0] <= value <= YEARS[1] and spread < MOST_SPREAD_OF_YEARS
        return f"{value:.0f}" if may_be_year else rounded(value, spread)
    return printable(str(value))


def brief(text: str, width: int) -> str:
    """Drop words from the start, since the questions of a survey often start alike."""
    text = printable(text)
    if len(text) <= width:
        return text
    # textwrap drops words from the end, so it is given the text backwards.
    end = textwrap.shorten(text[::-1], width - 1, placeholder="")[::-1]
    return f"…{end}" if end else f"{text[: width - 1]}…"


def shortened(text: str, width: int) -> str:
    """Give a column or a level as it goes in a cluster's name."""
    words = " ".join(text.replace("_", " ").split())
    question = QUESTION.fullmatch(words)
    return brief(question[1] if question else words, width)
