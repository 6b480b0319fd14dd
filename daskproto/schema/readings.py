"""Deciding from a column's evidence how to read its text, or saying what is in the way."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..table.schema import Convention
from ..table.values import Kind
from . import spelling
from .choices import Choices
from .evidence import FINDERS, Evidence, Trait, try_cast

Value = TypeVar("Value")
TYPED_SHARE = 0.95
KINDS = (*FINDERS, Kind.TEXT)
MARKS = {Trait.POINT: ".", Trait.COMMA: ","}
UNSURE = {".": Trait.UNSURE_POINT, ",": Trait.UNSURE_COMMA}
ORDERS = {Trait.DAY_FIRST: True, Trait.MONTH_FIRST: False}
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
        values = spelling.parse(texts.filter(present), self.type, self.convention)
        return values.take(pa.array(np.cumsum(present) - 1, mask=~present)).take(encoded.indices)


TEXT = Reading(pa.string())


class Unreadable(ValueError):
    pass


def shared_convention(columns: Iterable[Evidence]) -> Convention:
    """Give what the table as a whole suggests, for a column that shows no convention of its own."""
    seen = {sign for evidence in columns if not evidence.counts[Kind.TEXT] for sign in evidence.examples}
    marks, orders = (
        [MARKS[sign] for sign in MARKS if sign in seen],
        [ORDERS[sign] for sign in ORDERS if sign in seen],
    )
    return Convention(marks[0] if len(marks) == 1 else None, orders[0] if len(orders) == 1 else None)


def wanted_kind(name: str, choices: Choices) -> Kind | None:
    """Give the kind that the user or a model demands of a column, if any."""
    if choices.fitted and (column := choices.fitted.columns.get(name)) and column.kind is not Kind.EMPTY:
        return column.kind
    return Kind.NUMBER if name in choices.numeric or name in choices.sample_weight else None


@dataclass
class Decision:
    """The reading of one column. Conventions count in the order: given, proven, the model's, the table's."""

    name: str
    evidence: Evidence
    choices: Choices
    given: Convention
    shared: Convention
    point_by_default: bool  # whether 1.234 is a decimal, where nothing says otherwise
    locate: Callable[[str, str], str]  # says where a column holds a value, which may take a read

    def __post_init__(self) -> None:
        name, choices, fitted = self.name, self.choices, self.choices.fitted
        self.wanted = wanted_kind(name, choices)
        self.lenient = not self.wanted and (name in choices.categorical or choices.leaves_out(name))
        self.fitted = fitted.conventions.get(name, Convention()) if fitted else Convention()
        self.fitted_type = fitted.columns[name].type if fitted and name in fitted.columns else None

    def reading(self) -> Reading:
        evidence, counts = self.evidence, self.evidence.counts
        if self.wanted is Kind.TEXT:
            return TEXT
        if not counts and not self.wanted:
            return TEXT if evidence.shows(Trait.MARKER) else Reading(pa.null())
        if self.name in self.choices.key:
            return TEXT if counts[Kind.TEXT] else Reading(pa.int64())
        commonest = max(KINDS, key=counts.__getitem__)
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
        shows, counts = self.evidence.shows, self.evidence.counts
        if kind is Kind.NUMBER and (
            shows(Trait.LEADING_ZERO) or (self.too_long() and not shows(Trait.FRACTION))
        ):
            return False  # these are codes
        return (
            kind is not Kind.TEXT
            and counts[kind] >= (1 if kind is Kind.BOOLEAN else TYPED_SHARE) * counts.total()
        )

    def too_long(self) -> bool:
        shows = self.evidence.shows
        return shows(Trait.PAST_UINT64) or (shows(Trait.PAST_INT64) and shows(Trait.NEGATIVE))

    def where(self, value: str) -> str:
        return value if self.lenient else self.locate(self.name, value)

    def refusal(self, what: str) -> Unreadable:
        return Unreadable(f"Column {self.name!r} {what}.")

    def refuse_strays(self, kind: Kind) -> None:
        for other in reversed(KINDS):
            binary = (kind, other) == (Kind.BOOLEAN, Kind.NUMBER)  # 1 and 0 are true and false too
            stray = self.evidence.examples.get(Trait.NOT_BINARY if binary else other)
            if other is not kind and stray:
                remedy = f"missing={[stray[:60]]}" + ("" if self.wanted else f" or categorical={[self.name]}")
                raise self.refusal(f"{BEING[kind]}, but {self.where(stray)}. Correct it, or pass {remedy}")

    def refuse_mixture(self, what: str, examples: Sequence[str | None]) -> None:
        if len(found := [value for value in examples if value]) > 1:
            remedy = "" if self.wanted else f", or pass categorical={[self.name]}"
            raise self.refusal(
                f"mixes {what}: {self.where(found[0])} and {self.where(found[1])}. Correct one{remedy}"
            )

    def settle(
        self, option: str, proofs: dict[Trait, Value], given: Value | None, *hints: Value | None
    ) -> Value | None:
        """Give the convention that the values prove, unless it defies the `given` one; or else a hint."""
        for trait, proven in proofs.items():
            if example := self.evidence.examples.get(trait):
                if given not in (None, proven):
                    remedy = f"Correct it, or pass {option}={proven!r}"
                    raise self.refusal(f"does not fit {option}={given!r}: {self.where(example)}. {remedy}")
                return proven
        return next((hint for hint in (given, *hints) if hint is not None), None)

    def as_number(self) -> Reading:
        examples, units, shows = self.evidence.examples, self.evidence.units, self.evidence.shows
        self.refuse_mixture("units", [value for sign, value in units.items() if sign or "%" in units])
        self.refuse_mixture("decimal marks", [examples.get(trait) for trait in MARKS])
        decimal = None
        if shows(*MARKS, *UNSURE.values()):
            decimal = self.settle(
                "decimal", MARKS, self.given.decimal, self.fitted.decimal, self.shared.decimal
            )
            if not decimal and (shows(Trait.UNSURE_COMMA) or not self.point_by_default):
                mark = "," if shows(Trait.UNSURE_COMMA) else "."
                where = self.where(examples[UNSURE[mark]])
                raise self.refusal(f"is ambiguous: {where}. Pass thousands={mark!r} or decimal={mark!r}")
            decimal = decimal or "."
        if shows(Trait.FRACTION) or (decimal and shows(UNSURE[decimal])) or self.too_long():
            return Reading(pa.float64(), Convention(decimal))
        return Reading(pa.uint64() if shows(Trait.PAST_INT64) else pa.int64(), Convention(decimal))

    def as_date(self) -> Reading:
        examples, shows = self.evidence.examples, self.evidence.shows
        if self.fitted_type and not shows(Kind.DATE):
            return Reading(self.fitted_type)
        self.refuse_mixture("day-first and month-first dates", [examples.get(trait) for trait in ORDERS])
        self.refuse_mixture(
            "times with and without a zone", [examples.get(Trait.ZONE), examples.get(Trait.NO_ZONE)]
        )
        dayfirst = None
        if shows(*ORDERS, Trait.EITHER_ORDER):
            dayfirst = self.settle(
                "dayfirst", ORDERS, self.given.dayfirst, self.fitted.dayfirst, self.shared.dayfirst
            )
            if dayfirst is None:
                where = self.where(examples[Trait.EITHER_ORDER])
                raise self.refusal(
                    f"may have the day or the month first: {where}. Pass dayfirst=True or dayfirst=False"
                )
        # Times without a zone are in the model's. UTC may only stand for the offsets of a text file, though.
        zone, convention = getattr(self.fitted_type, "tz", None), Convention(dayfirst=dayfirst)
        if shows(Trait.ZONE) or zone not in (None, "UTC"):
            return Reading(pa.timestamp("us", zone or "UTC"), convention)
        return Reading(pa.timestamp("us") if shows(Trait.TIME) else pa.date32(), convention)

    def notices(self, reading: Reading) -> list[str]:
        """Tell of the choices that the user might not expect."""
        counts, examples, shows = self.evidence.counts, self.evidence.examples, self.evidence.shows
        start, (decimal, dayfirst) = f"Column {self.name!r} is read", reading.convention
        if reading == TEXT:
            kind = max((Kind.NUMBER, Kind.DATE, Kind.DURATION), key=counts.__getitem__)
            expected = self.lenient or self.wanted or self.name in self.choices.key
            if expected or not counts[kind] or 2 * counts[kind] < counts.total():
                return []
            causes: tuple[Kind | Trait, ...] = (
                *reversed(KINDS),
                Trait.LEADING_ZERO,
                Trait.PAST_UINT64,
                Trait.PAST_INT64,
            )
            value = next(examples[cause] for cause in causes if shows(cause) and cause is not kind)
            return [f"{start} as text, not as {kind}s, because of values such as {value[:60]!r}."]
        notices = [f"{start} as numbers, without the sign {sign!r}." for sign in self.evidence.units if sign]
        if decimal and not self.given.decimal and not shows(*MARKS):
            surprising = [Trait.UNSURE_COMMA] if decimal == "." else UNSURE.values()
            doubtful = [sign for sign in surprising if shows(sign)]
            notices += [
                f"{start} with decimal={decimal!r}, as in {examples[sign]!r}." for sign in doubtful[:1]
            ]
        if self.given.dayfirst is None and shows(Trait.EITHER_ORDER) and not shows(*ORDERS):
            notices.append(f"{start} with dayfirst={dayfirst}, like the other dates.")
        return notices
