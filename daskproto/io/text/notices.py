"""Telling the user where a column of text is read in a way that they might not expect."""

from ...errors import Message, Option
from ...table.values import Kind, excerpt
from .clues import Clue
from .decision import PROOF_OF_MARK, VALUE_KINDS, Decision
from .readings import AS_TEXT, Reading

# What may keep a column from being typed, in the order in which a notice seeks an example.
CAUSES_OF_TEXT: tuple[Kind | Clue, ...] = (
    *reversed(VALUE_KINDS),
    Clue.LEADING_ZERO,
    Clue.PAST_UINT64,
    Clue.PAST_INT64,
)

# The values that may surprise under each decimal mark. With a point, 1.234 is just what it seems.
SURPRISES_OF_MARK = {".": [Clue.UNSURE_COMMA], ",": [Clue.UNSURE_POINT, Clue.UNSURE_COMMA]}


def notices_of(decision: Decision, reading: Reading) -> list[str]:
    """Give the notices for the reading that a decision has come to."""
    if reading == AS_TEXT:
        return text_notices(decision)
    notices = number_notices(decision, reading.convention.decimal)
    if reading.date_orders:
        notices += decision.order_decision().notices(reading.date_orders)
    return notices


def text_notices(decision: Decision) -> list[str]:
    """Say why a column stays text, if half of its values or more are numbers, dates or durations."""
    if decision.text_will_do or decision.wanted or decision.name in decision.choices.key:
        return []
    evidence = decision.evidence
    counts = evidence.counts
    kind = max((Kind.NUMBER, Kind.DATE, Kind.DURATION), key=lambda each: counts[each])
    if not counts[kind] or counts[kind] < counts.total() / 2:
        return []

    start = f"Column {decision.name!r} is read"
    if not counts[Kind.TEXT] and decision.holds_answers():
        found = f"{start} as lists of answers, such as {evidence.examples[Clue.COMMA]!r}."
        return [Message(found, " For decimals, pass ", Option("decimal", ","), ".")]
    cause = next(cause for cause in CAUSES_OF_TEXT if cause is not kind and evidence.shows(cause))
    return [
        f"{start} as text, not as {kind}s, because of values such as {excerpt(evidence.examples[cause])}."
    ]


def number_notices(decision: Decision, decimal: str | None) -> list[str]:
    """Tell of units that are dropped, and of a decimal mark that neither the user nor the values settle."""
    evidence = decision.evidence
    start = f"Column {decision.name!r} is read"
    notices = [f"{start} as numbers, without the sign {unit!r}." for unit in evidence.units if unit]
    if decision.given.decimal:
        return notices

    if decimal and not evidence.shows(*PROOF_OF_MARK.values()):
        surprises = decision.examples_of(SURPRISES_OF_MARK[decimal])
        if surprises:
            notices.append(
                Message(f"{start} with ", Option("decimal", decimal), f", as in {surprises[0]!r}.")
            )
    if evidence.could_be_answers and not decision.wanted:
        notices.append(
            Message(
                f"{start} with ",
                Option("decimal", ","),
                f", as in {evidence.examples[Clue.COMMA]!r}. If those are lists of answers, pass ",
                Option("categorical", [decision.name]),
                ".",
            )
        )
    return notices
