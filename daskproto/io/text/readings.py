"""Deciding from a column's evidence how to read its text, or saying what is in the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...schema.choices import Choices
from ...table.schema import Convention, DateOrders
from ...table.values import Kind, try_cast
from . import spelling
from .date_orders import OrderDecision, common_order, shared_orders
from .evidence import FEW, FINDERS, Clue, Evidence
from .parse_errors import Unreadable

TYPED_SHARE = 0.95
READABLE = (*FINDERS, Kind.TEXT)
MARKS = {Clue.POINT: ".", Clue.COMMA: ","}
UNSURE = {".": Clue.UNSURE_POINT, ",": Clue.UNSURE_COMMA}
BEING = {
    Kind.NUMBER: "is numeric",
    Kind.DATE: "holds dates",
    Kind.DURATION: "holds durations",
    Kind.BOOLEAN: "is true or false",
}


class Reading(NamedTuple):
    """How to convert a column of text."""

    type: pa.DataType
    convention: Convention = Convention()
    date_orders: tuple[tuple[str, bool], ...] = ()  # the items of its DateOrders

    def convert(self, column: pa.Array) -> pa.Array:
        if self.type == pa.string():
            return column
        if self.type == pa.null():
            return pa.nulls(len(column))
        plain = self.convention.decimal != "," and not pa.types.is_dictionary(column.type)
        if plain and try_cast(column[:32], self.type) and (cast := try_cast(column, self.type)):
            return pc.if_else(pc.is_nan(cast), None, cast) if self.type == pa.float64() else cast
        encoded = column.dictionary_encode()
        texts = pc.utf8_trim_whitespace(encoded.dictionary).fill_null("")
        present = ~spelling.is_marker(texts).to_numpy(zero_copy_only=False)
        values = spelling.parse(texts.filter(present), self.type, self.convention, dict(self.date_orders))
        return values.take(pa.array(np.cumsum(present) - 1, mask=~present)).take(encoded.indices)


TEXT = Reading(pa.string())


def could_be_ticks(evidence: Evidence) -> bool:
    """Tell whether 1,2 may be a list of answers in a column, since no value there is only a number."""
    return evidence.shows(Clue.COMMA) and not evidence.shows(Clue.NO_TICKS)


class TableHints(NamedTuple):
    """What the table as a whole suggests, for a column that shows no convention of its own."""

    decimal: str | None
    date_orders: DateOrders


def table_hints(columns: Iterable[Evidence], point_by_default: bool) -> TableHints:
    sure = [
        evidence
        for evidence in columns
        if not evidence.counts[Kind.TEXT] and not (point_by_default and could_be_ticks(evidence))
    ]
    seen = {sign for evidence in sure for sign in evidence.examples}
    marks = [MARKS[sign] for sign in MARKS if sign in seen]
    return TableHints(decimal=marks[0] if len(marks) == 1 else None, date_orders=shared_orders(sure))


def wanted_kind(name: str, choices: Choices) -> Kind | None:
    """Give the kind that the user or a model demands of a column, if any."""
    if choices.fitted and (column := choices.fitted.columns.get(name)) and column.kind is not Kind.EMPTY:
        return column.kind
    if name in choices.ordered:
        return None if try_cast(pa.array(choices.ordered[name], pa.string()), pa.float64()) else Kind.TEXT
    return Kind.NUMBER if name in (*choices.numeric, *choices.location, *choices.sample_weight) else None


@dataclass
class Decision:
    """The reading of one column. Conventions count in the order: given, proven, the model's, the table's."""

    name: str
    evidence: Evidence
    choices: Choices
    given: Convention
    shared: TableHints
    point_by_default: bool  # whether 1.234 is a decimal, where nothing says otherwise

    def __post_init__(self) -> None:
        name, choices, fitted = self.name, self.choices, self.choices.fitted
        self.wanted = wanted_kind(name, choices)
        self.lenient = not self.wanted and (name in choices.categorical or choices.leaves_out(name))
        self.fitted = fitted.conventions.get(name, Convention()) if fitted else Convention()
        self.mixture_advice = "Correct one" if self.wanted else "Correct one, or pass categorical={columns}"
        self.fitted_type = fitted.columns[name].type if fitted and name in fitted.columns else None

    def reading(self) -> Reading:
        evidence, counts = self.evidence, self.evidence.counts
        if self.wanted is Kind.TEXT or (self.name in self.choices.categorical and could_be_ticks(evidence)):
            return TEXT
        if not counts and not self.wanted:
            return TEXT if evidence.shows(Clue.MARKER) else Reading(pa.null())
        if self.name in self.choices.key:
            return TEXT if counts[Kind.TEXT] else Reading(pa.int64())
        commonest = max(READABLE, key=counts.__getitem__)
        kind = self.wanted or commonest
        if not self.wanted and not self.plausible(kind):
            return TEXT
        try:
            self.refuse_strays(kind)
            if kind in (Kind.NUMBER, Kind.DATE):
                return self.as_number() if kind is Kind.NUMBER else self.as_date()
        except Unreadable:
            if self.lenient:
                return TEXT
            raise
        return Reading(pa.bool_() if kind is Kind.BOOLEAN else pa.duration("us"))

    def plausible(self, kind: Kind) -> bool:
        counts = self.evidence.counts
        if kind is Kind.TEXT or (kind is Kind.NUMBER and (self.are_codes() or self.are_ticks())):
            return False
        return counts[kind] >= (1 if kind is Kind.BOOLEAN else TYPED_SHARE) * counts.total()

    def are_codes(self) -> bool:
        evidence, shows = self.evidence, self.evidence.shows
        if shows(Clue.LEADING_ZERO) or (self.too_long() and not shows(Clue.FRACTION)):
            return True
        if shows(Clue.WORD, Clue.NEGATIVE) or any(evidence.units):
            return False
        lettered = sum(kind is Kind.TEXT for kind in evidence.few.values())
        return lettered > (1 if shows(Clue.FRACTION) else 0)  # one among amounts may be a slip

    def are_ticks(self) -> bool:
        """Lists such as 1,2 are no decimals, unless the user, the separator or another column says so."""
        commas = "," in (self.given.decimal, self.shared.decimal) or not self.point_by_default
        return could_be_ticks(self.evidence) and not self.evidence.shows(Clue.DESCENDING) and not commas

    def too_long(self) -> bool:
        shows = self.evidence.shows
        return shows(Clue.PAST_UINT64) or (shows(Clue.PAST_INT64) and shows(Clue.NEGATIVE))

    def refuse_strays(self, kind: Kind) -> None:
        examples = dict(self.evidence.examples)
        if kind is Kind.BOOLEAN:  # 1 and 0 are true and false too
            examples[Kind.NUMBER] = examples.get(Clue.NOT_BINARY, "")
        others = [other for other in reversed(READABLE) if other is not kind and examples.get(other)]
        if not others:
            return
        strays = [value for value, other in self.evidence.few.items() if other in others]
        all_known = 0 < len(strays) < FEW and {self.evidence.few[value] for value in strays} == set(others)
        remedies = ["missing={strays}"] if all_known else []
        if not self.wanted:
            remedies.append(
                "categorical={columns}" if all_known else "categorical={columns} or ignore={columns}"
            )
        advice = f"Correct it, or pass {' or '.join(remedies)}" if remedies else "Correct it"
        raise Unreadable(self.name, f"{BEING[kind]}, but {{}}", [examples[others[0]]], advice, strays)

    def refuse_mixture(self, what: str, examples: Sequence[str | None]) -> None:
        if len(found := [value for value in examples if value]) > 1:
            raise Unreadable(self.name, f"mixes {what}: {{}} and {{}}", found[:2], self.mixture_advice)

    def decimal_mark(self) -> str | None:
        """Give the mark that the values prove, unless it defies the given one; or else a hint."""
        given = self.given.decimal
        for clue, proven in MARKS.items():
            if example := self.evidence.examples.get(clue):
                if given not in (None, proven):
                    remedy = f"Correct it, or pass decimal={proven!r}"
                    raise Unreadable(self.name, f"does not fit decimal={given!r}: {{}}", [example], remedy)
                return proven
        return given or self.fitted.decimal or self.shared.decimal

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
            hints=self.shared.date_orders | self.fitted_orders(),
            mixture_advice=self.mixture_advice,
        )

    def as_number(self) -> Reading:
        examples, units, shows = self.evidence.examples, self.evidence.units, self.evidence.shows
        self.refuse_mixture("units", [value for sign, value in units.items() if sign or "%" in units])
        self.refuse_mixture("decimal marks", [examples.get(trait) for trait in MARKS])
        decimal = None
        if shows(*MARKS, *UNSURE.values()):
            decimal = self.decimal_mark()
            if not decimal and (shows(Clue.UNSURE_COMMA) or not self.point_by_default):
                mark = "," if shows(Clue.UNSURE_COMMA) else "."
                advice = f"Pass thousands={mark!r} or decimal={mark!r}"
                raise Unreadable(self.name, "is ambiguous: {}", [examples[UNSURE[mark]]], advice)
            decimal = decimal or "."
        if shows(Clue.FRACTION) or (decimal and shows(UNSURE[decimal])) or self.too_long():
            return Reading(pa.float64(), Convention(decimal))
        return Reading(pa.uint64() if shows(Clue.PAST_INT64) else pa.int64(), Convention(decimal))

    def as_date(self) -> Reading:
        examples, shows = self.evidence.examples, self.evidence.shows
        if self.fitted_type and not shows(Kind.DATE):
            return Reading(self.fitted_type)
        self.refuse_mixture(
            "times with and without a zone", [examples.get(Clue.ZONE), examples.get(Clue.NO_ZONE)]
        )
        # The model's other spellings are kept, so that a refit still knows them.
        orders = self.fitted_orders() | self.order_decision().orders()
        # Times without a zone are in the model's. UTC may only stand for the offsets of a text file, though.
        zone = getattr(self.fitted_type, "tz", None)
        if shows(Clue.ZONE) or zone not in (None, "UTC"):
            dtype = pa.timestamp("us", zone or "UTC")
        else:
            dtype = pa.timestamp("us") if shows(Clue.TIME) else pa.date32()
        return Reading(dtype, Convention(dayfirst=common_order(orders)), tuple(sorted(orders.items())))

    def notices(self, reading: Reading) -> list[str]:
        """Tell of the choices that the user might not expect."""
        counts, examples, shows = self.evidence.counts, self.evidence.examples, self.evidence.shows
        start = f"Column {self.name!r} is read"
        decimal = reading.convention.decimal
        if reading == TEXT:
            kind = max((Kind.NUMBER, Kind.DATE, Kind.DURATION), key=counts.__getitem__)
            expected = self.lenient or self.wanted or self.name in self.choices.key
            if expected or not counts[kind] or 2 * counts[kind] < counts.total():
                return []
            if not counts[Kind.TEXT] and self.are_ticks():
                value = examples[Clue.COMMA]
                return [f"{start} as lists of answers, such as {value!r}. For decimals, pass decimal=','."]
            causes: tuple[Kind | Clue, ...] = (
                *reversed(READABLE),
                Clue.LEADING_ZERO,
                Clue.PAST_UINT64,
                Clue.PAST_INT64,
            )
            value = next(examples[cause] for cause in causes if shows(cause) and cause is not kind)
            return [f"{start} as text, not as {kind}s, because of values such as {value[:60]!r}."]
        notices = [f"{start} as numbers, without the sign {sign!r}." for sign in self.evidence.units if sign]
        if decimal and not self.given.decimal and not shows(*MARKS):
            surprising = [Clue.UNSURE_COMMA] if decimal == "." else UNSURE.values()
            doubtful = [sign for sign in surprising if shows(sign)]
            notices += [
                f"{start} with decimal={decimal!r}, as in {examples[sign]!r}." for sign in doubtful[:1]
            ]
        if could_be_ticks(self.evidence) and not self.given.decimal and not self.wanted:
            notices.append(
                f"{start} with decimal=',', as in {examples[Clue.COMMA]!r}. If those are lists of "
                f"answers, pass categorical={[self.name]}."
            )
        if reading.date_orders:
            notices += self.order_decision().notices(dict(reading.date_orders))
        return notices
