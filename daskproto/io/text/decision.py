"""Deciding from a column's evidence how to read its text, or saying what is in the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from ...errors import Option
from ...schema.choices import Choices
from ...table.schema import Convention, DateOrders
from ...table.values import Kind
from .clues import N_KEPT_VALUES, Clue, Evidence
from .date_orders import OrderDecision, shared_orders, uniform_order
from .parse_errors import Example, Remedy, Unreadable
from .readings import AS_TEXT, Reading, wanted_kind

# If this share of a column's values are numbers, or dates or durations, the others are faults to report.
# With fewer, it is a column of text in which some values happen to look so.
TYPED_SHARE = 0.95

# The kinds that a value can be of. A tie for the commonest goes to the earlier. A message quotes a stray of
# the latest kind, since a word is the likeliest fault.
VALUE_KINDS = (Kind.NUMBER, Kind.DATE, Kind.DURATION, Kind.BOOLEAN, Kind.TEXT)

# For each decimal mark, the clue of a value that proves it, such as 1.5.
PROOF_OF_MARK = {".": Clue.POINT, ",": Clue.COMMA}
# And the clue of a value in which the mark may part thousands instead, such as 1.234.
UNSURE_OF_MARK = {".": Clue.UNSURE_POINT, ",": Clue.UNSURE_COMMA}

# How a message says what a column is.
KIND_PHRASES = {
    Kind.NUMBER: "is numeric",
    Kind.DATE: "holds dates",
    Kind.DURATION: "holds durations",
    Kind.BOOLEAN: "is true or false",
}


@dataclass(frozen=True)
class TableHints:
    """What the table as a whole suggests, for a column that shows no convention of its own."""

    decimal: str | None  # the mark on which its columns agree
    date_orders: DateOrders
    point_by_default: bool  # whether 1.234 is a decimal, where nothing says otherwise

    @classmethod
    def of(cls, columns: Iterable[Evidence], point_by_default: bool) -> "TableHints":
        """A column with words in it is no witness, nor is one whose 1,2 may be an answer list."""
        witnesses = []
        for evidence in columns:
            may_be_answers = point_by_default and evidence.could_be_answers
            if not evidence.counts[Kind.TEXT] and not may_be_answers:
                witnesses.append(evidence)
        marks = [
            mark for mark, proof in PROOF_OF_MARK.items() if any(each.shows(proof) for each in witnesses)
        ]
        return cls(
            decimal=marks[0] if len(marks) == 1 else None,
            date_orders=shared_orders(witnesses),
            point_by_default=point_by_default,
        )


@dataclass(frozen=True)
class Decision:
    """Chooses the reading of one column.

    A convention that the values prove must agree with the user's. Where they prove none, the user's counts,
    then the model's, and then that of the table's other columns.
    """

    name: str
    evidence: Evidence
    choices: Choices
    given: Convention  # by the user
    hints: TableHints

    @cached_property
    def wanted(self) -> Kind | None:
        return wanted_kind(self.name, self.choices)

    @property
    def text_will_do(self) -> bool:
        """Whether the column is a category or left out, so that it need not be refused if it is a mess."""
        if self.wanted:
            return False
        return self.name in self.choices.categorical or self.choices.leaves_out(self.name)

    def reading(self) -> Reading:
        """Give the column's reading, or raise Unreadable."""
        evidence = self.evidence
        if self.wanted is Kind.TEXT:
            return AS_TEXT
        if self.name in self.choices.categorical and evidence.could_be_answers:
            return AS_TEXT
        if not evidence.counts and not self.wanted:
            # With nothing else in the column, NA may as well be a level.
            return AS_TEXT if evidence.shows(Clue.MARKER) else Reading(pa.null())
        if self.name in self.choices.key:
            return AS_TEXT if evidence.counts[Kind.TEXT] else Reading(pa.int64())

        kind = self.wanted or self.inferred_kind()
        if kind is Kind.TEXT:
            return AS_TEXT
        try:
            return self.reading_as(kind)
        except Unreadable:
            if self.text_will_do:
                return AS_TEXT
            raise

    def reading_as(self, kind: Kind) -> Reading:
        self.refuse_strays(kind)
        if kind is Kind.NUMBER:
            return self.number_reading()
        if kind is Kind.DATE:
            return self.date_reading()
        if kind is Kind.BOOLEAN:
            return Reading(pa.bool_())
        return Reading(pa.duration("us"))

    # The kind of the column

    def inferred_kind(self) -> Kind:
        """Give the kind that nearly all values have, or else text."""
        counts = self.evidence.counts
        commonest = max(VALUE_KINDS, key=lambda kind: counts[kind])
        if commonest is Kind.NUMBER and (self.holds_codes() or self.holds_answers()):
            return Kind.TEXT
        # True and false beside "maybe" are just three levels, so booleans allow no stray.
        needed_share = 1 if commonest is Kind.BOOLEAN else TYPED_SHARE
        return commonest if counts[commonest] >= needed_share * counts.total() else Kind.TEXT

    def holds_codes(self) -> bool:
        """Tell whether digits name things, as do 00501, a 20-digit account, and 401 beside V20."""
        evidence = self.evidence
        if evidence.shows(Clue.LEADING_ZERO):
            return True
        if self.fits_no_integer_type() and not evidence.shows(Clue.FRACTION):
            return True
        if evidence.shows(Clue.WORD, Clue.NEGATIVE) or any(evidence.units):
            return False
        # Whatever text is left looks like codes. Among amounts, one such as R100 may yet be a slip.
        n_codes = sum(kind is Kind.TEXT for kind in evidence.kept_values.values())
        allowed_slips = 1 if evidence.shows(Clue.FRACTION) else 0
        return n_codes > allowed_slips

    def holds_answers(self) -> bool:
        """Lists such as 1,2 are no decimals, unless the user, the separator or another column says so."""
        if "," in (self.given.decimal, self.hints.decimal) or not self.hints.point_by_default:
            return False
        return self.evidence.could_be_answers and not self.evidence.shows(Clue.DESCENDING)

    def fits_no_integer_type(self) -> bool:
        shows = self.evidence.shows
        return shows(Clue.PAST_UINT64) or (shows(Clue.PAST_INT64) and shows(Clue.NEGATIVE))

    # What is in the way

    def refuse_strays(self, kind: Kind) -> None:
        """Refuse values of any other kind, such as "forty" among numbers."""
        examples = dict(self.evidence.examples)
        if kind is Kind.BOOLEAN:  # 1 and 0 are true and false too
            examples[Kind.NUMBER] = examples.get(Clue.NOT_BINARY, "")
        stray_kinds = [other for other in VALUE_KINDS if other is not kind and examples.get(other)]
        if stray_kinds:
            problem: list[str | Example] = [f"{KIND_PHRASES[kind]}, but ", Example(examples[stray_kinds[-1]])]
            raise Unreadable(self.name, problem, self.remedy_for_strays(stray_kinds))

    def remedy_for_strays(self, stray_kinds: list[Kind]) -> Remedy:
        """Advise `missing` only if every stray is known, since otherwise the next run would fail too."""
        strays = {value: kind for value, kind in self.evidence.kept_values.items() if kind in stray_kinds}
        all_known = len(strays) < N_KEPT_VALUES and set(strays.values()) == set(stray_kinds)
        options = []
        if all_known:
            options.append(Option("missing", list(strays)))
        if not self.wanted:
            options.append(Option("categorical", [self.name]))
            if not all_known:
                options.append(Option("ignore", [self.name]))
        return Remedy("Correct it", options)

    def mixture_remedy(self) -> Remedy:
        if self.wanted:
            return Remedy("Correct one")
        return Remedy("Correct one", [Option("categorical", [self.name])])

    def refuse_mixture(self, what: str, examples: Sequence[str]) -> None:
        """Refuse a column with examples of several ways of spelling that exclude each other."""
        if len(examples) > 1:
            raise Unreadable.mixture(self.name, what, examples, self.mixture_remedy())

    def examples_of(self, clues: Iterable[Clue]) -> list[str]:
        return [self.evidence.examples[clue] for clue in clues if self.evidence.shows(clue)]

    # Numbers

    def number_reading(self) -> Reading:
        evidence = self.evidence
        # A bare 3 among dollars is 3 dollars, but a bare 0.5 among percentages may be 50%.
        in_percent = "%" in evidence.units
        self.refuse_mixture("units", [value for unit, value in evidence.units.items() if unit or in_percent])
        self.refuse_mixture("decimal marks", self.examples_of(PROOF_OF_MARK.values()))

        decimal = self.decimal_mark()
        has_decimals = evidence.shows(Clue.FRACTION)
        if decimal and evidence.shows(UNSURE_OF_MARK[decimal]):  # so 1.234 has proved to be a fraction
            has_decimals = True
        if has_decimals or self.fits_no_integer_type():
            dtype = pa.float64()
        elif evidence.shows(Clue.PAST_INT64):
            dtype = pa.uint64()
        else:
            dtype = pa.int64()
        return Reading(dtype, Convention(decimal=decimal))

    def decimal_mark(self) -> str | None:
        """Give the column's decimal mark, or None if no value depends on it."""
        examples = self.evidence.examples
        given = self.given.decimal
        for mark, proof in PROOF_OF_MARK.items():
            if proof not in examples:
                continue
            if given not in (None, mark):
                raise Unreadable.contradiction(
                    self.name, examples[proof], given=Option("decimal", given), proven=Option("decimal", mark)
                )
            return mark
        if not self.evidence.shows(*UNSURE_OF_MARK.values()):
            return None

        for hint in (given, self.fitted_decimal(), self.hints.decimal):
            if hint:
                return hint
        if Clue.UNSURE_COMMA in examples:
            raise self.ambiguity(",")
        if not self.hints.point_by_default:
            raise self.ambiguity(".")
        return "."

    def fitted_decimal(self) -> str | None:
        if not self.choices.fitted:
            return None
        return self.choices.fitted.conventions.get(self.name, Convention()).decimal

    def ambiguity(self, mark: str) -> Unreadable:
        """Say that nothing tells what a mark means in a value such as 1,234."""
        example = Example(self.evidence.examples[UNSURE_OF_MARK[mark]])
        remedy = Remedy(options=[Option("thousands", mark), Option("decimal", mark)])
        return Unreadable(self.name, ["is ambiguous: ", example], remedy)

    # Dates

    def date_reading(self) -> Reading:
        evidence = self.evidence
        fitted_type = self.fitted_type()
        if fitted_type is not None and not evidence.shows(Kind.DATE):  # new rows without a single date
            return Reading(fitted_type)
        self.refuse_mixture("times with and without a zone", self.examples_of([Clue.ZONE, Clue.NO_ZONE]))
        # The model's other spellings are kept, so that a refit still knows them.
        orders = self.fitted_orders() | self.order_decision().orders()

        # Times without a zone are in the model's. UTC may only stand for the offsets of a text file, though.
        fitted_zone = getattr(fitted_type, "tz", None)
        if fitted_zone not in (None, "UTC"):
            dtype = pa.timestamp("us", fitted_zone)
        elif evidence.shows(Clue.ZONE):
            dtype = pa.timestamp("us", "UTC")
        elif evidence.shows(Clue.TIME):
            dtype = pa.timestamp("us")
        else:
            dtype = pa.date32()
        return Reading(dtype, Convention(dayfirst=uniform_order(orders)), dict(sorted(orders.items())))

    def fitted_type(self) -> pa.DataType | None:
        fitted = self.choices.fitted
        if fitted and self.name in fitted.columns:
            return fitted.columns[self.name].type
        return None

    def fitted_orders(self) -> DateOrders:
        if not self.choices.fitted:
            return {}
        spellings = list(self.evidence.date_spellings)
        # An order that was saved without its spelling can only be placed if there is one spelling.
        return self.choices.fitted.known_orders(self.name, spellings if len(spellings) == 1 else [])

    def order_decision(self) -> OrderDecision:
        return OrderDecision(
            name=self.name,
            spellings=self.evidence.date_spellings,
            given=self.given.dayfirst,
            hints=self.hints.date_orders | self.fitted_orders(),
            mixture_remedy=self.mixture_remedy(),
        )
