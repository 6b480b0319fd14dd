"""Decide from a column's evidence how to read it, or say what is in the way."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from .options import TextOptions, Wanted
from .survey import KINDS, Evidence, Example, Reading

TYPED_SHARE = 0.95
TEXT = Reading(pa.string())

_ADJECTIVES = {"number": "is numeric", "date": "holds dates", "duration": "holds durations"}


class Unreadable(Exception):
    """A message in parts. It is joined only if shown, since finding an example's line rereads the file."""

    def __str__(self) -> str:
        return "".join(map(str, self.args))


class Rule(NamedTuple):
    """What the caller wants of one column."""

    name: str
    kind: str | None  # one of KINDS, or None to infer
    type: pa.DataType | None  # the model's
    lenient: bool
    key: bool
    fitted: Mapping[str, Any]  # the conventions of the file that the model was fitted on


def make_rule(name: str, position: int, wanted: Wanted) -> Rule:
    def among(entries: Any) -> bool:
        return name in entries or position in entries

    target = (wanted.types or {}).get(name)
    if target is not None and pa.types.is_dictionary(target):
        target = target.value_type
    kind = "number" if among(wanted.numeric) else None
    if target is not None and not pa.types.is_null(target):
        kind = _kind_of(target)
    unused = wanted.types is not None or (wanted.only is not None and not among(wanted.only))
    lenient = kind is None and (unused or among(wanted.lenient))
    key = among(wanted.key)
    if key and kind != "word":
        kind = None
    return Rule(name, kind, target, lenient, key, (wanted.formats or {}).get(name, {}))


def _kind_of(target: pa.DataType) -> str:
    if pa.types.is_integer(target) or pa.types.is_floating(target) or pa.types.is_decimal(target):
        return "number"
    if pa.types.is_duration(target) or pa.types.is_time(target):
        return "duration"
    if pa.types.is_date(target) or pa.types.is_timestamp(target):
        return "date"
    return "boolean" if pa.types.is_boolean(target) else "word"


def conventions(columns: list[Evidence], sep: str) -> dict[str, Any]:
    """What the table as a whole suggests for a column that shows no convention of its own."""
    seen = {trait for evidence in columns if not evidence.counts["word"] for trait in evidence.first}
    marks = seen & {".", ","}
    orders = {trait == "day first" for trait in seen & {"day first", "month first"}}
    return {
        "decimal": marks.pop() if len(marks) == 1 else None,
        "dayfirst": orders.pop() if len(orders) == 1 else None,
        # Semicolons come from places where 1.234 is a thousand and more.
        "point": sep != ";",
    }


def decide(evidence: Evidence, rule: Rule, options: TextOptions, table: Mapping[str, Any]) -> Reading:
    """Return how to read the column, or raise `Unreadable`."""
    counts, first = evidence.counts, evidence.first
    if rule.kind == "word":
        return TEXT
    if not counts.total() and rule.kind is None:
        return TEXT if "marker" in first else Reading(pa.null())
    if rule.key:
        return TEXT if counts["word"] else Reading(pa.int64())
    kind = rule.kind or max(KINDS, key=counts.__getitem__)
    if rule.kind is None:
        needed = 1 if kind == "boolean" else TYPED_SHARE
        if kind == "word" or counts[kind] < needed * counts.total() or (kind == "number" and _is_code(first)):
            return TEXT
    try:
        _refuse_strays(first, kind, rule)
        if kind == "number":
            return _number(first, rule, options, table)
        if kind == "date":
            return _date(first, rule, options, table)
    except Unreadable:
        if rule.lenient:
            return TEXT
        raise
    return Reading(pa.bool_() if kind == "boolean" else pa.duration("us"))


def explain(evidence: Evidence, rule: Rule, options: TextOptions, reading: Reading) -> list[str]:
    """Tell the user of the choices that they might not expect."""
    counts, first, column = evidence.counts, evidence.first, f"Column {rule.name!r}"
    if reading == TEXT:
        kind = max(_ADJECTIVES, key=counts.__getitem__)
        if rule.lenient or rule.key or rule.kind or 2 * counts[kind] < counts.total() or not counts[kind]:
            return []
        causes = (*reversed(KINDS), "code", "huge", "unsigned")
        value = next(first[trait].value for trait in causes if trait in first and trait != kind)
        return [f"{column} is read as text, not as {kind}s, because of values such as {value!r}."]
    notes = [f"{column} is read as numbers, without the sign {unit!r}." for unit in _units(first)]
    if not options.decimal_mark and not first.keys() & {".", ","}:
        for trait in first.keys() & ({",?"} if reading.decimal == "." else {",?", ".?"}):
            notes.append(f"{column} is read with decimal={reading.decimal!r}, as in {first[trait].value!r}.")
    shown = first.keys() & {"day first", "month first"}
    if options.dayfirst is None and "either order" in first and not shown:
        notes.append(f"{column} is read with dayfirst={reading.dayfirst}, like the other dates.")
    return notes


def _is_code(first: Mapping[str, Example]) -> bool:
    return "code" in first or (_too_long(first) and "fraction" not in first)


def _too_long(first: Mapping[str, Example]) -> bool:
    return "huge" in first or ("unsigned" in first and "negative" in first)


def _units(first: Mapping[str, Example]) -> list[str]:
    return [trait.removeprefix("unit ") for trait in first if trait.startswith("unit ")]


def _refuse_strays(first: Mapping[str, Example], kind: str, rule: Rule) -> None:
    for other in reversed(KINDS):
        trait = "not binary" if (kind, other) == ("boolean", "number") else other  # 1 and 0 are booleans too
        if other != kind and (stray := first.get(trait)):
            remedy = f", or pass missing={[stray.value.strip()]}"
            remedy += "" if rule.kind else f" or categorical={[rule.name]}"
            adjective = _ADJECTIVES.get(kind, "is true or false")
            raise Unreadable(f"Column {rule.name!r} {adjective}, but ", stray, f". Correct it{remedy}.")


def _refuse_mixture(first: Mapping[str, Example], traits: list[str], rule: Rule, what: str) -> None:
    found = [first[trait] for trait in traits if trait in first]
    if len(found) > 1:
        remedy = "" if rule.kind else f", or pass categorical={[rule.name]}"
        start = f"Column {rule.name!r} mixes {what}: "
        raise Unreadable(start, found[0], " and ", found[1], f". Correct one{remedy}.")


def _settle(
    first: Mapping[str, Example], traits: Mapping[str, Any], rule: Rule, option: str, given: Any
) -> Any:
    """Return the convention that is given or that the fields prove, if they agree with it."""
    for trait, shown in traits.items():
        if trait in first:
            if given not in (None, shown):
                start = f"Column {rule.name!r} does not fit {option}={given!r}: "
                raise Unreadable(start, first[trait], f". Correct it, or pass {option}={shown!r}.")
            return shown
    return given


def _number(
    first: Mapping[str, Example], rule: Rule, options: TextOptions, table: Mapping[str, Any]
) -> Reading:
    units = [f"unit {unit}" for unit in _units(first)]
    _refuse_mixture(first, units + ["no unit"] * ("unit %" in first), rule, "units")
    _refuse_mixture(first, [".", ","], rule, "decimal marks")
    decimal = None
    if first.keys() & {".", ",", ".?", ",?"}:
        decimal = _settle(first, {".": ".", ",": ","}, rule, "decimal", options.decimal_mark)
        decimal = decimal or rule.fitted.get("decimal") or table["decimal"]
        if decimal is None and (",?" in first or not table["point"]):
            mark = "," if ",?" in first else "."
            raise Unreadable(
                f"Column {rule.name!r} is ambiguous: ",
                first[f"{mark}?"],
                f". Pass thousands={mark!r} or decimal={mark!r}.",
            )
        decimal = decimal or "."
    if "fraction" in first or f"{decimal}?" in first or _too_long(first):
        return Reading(pa.float64(), decimal)
    return Reading(pa.uint64() if "unsigned" in first else pa.int64(), decimal)


def _date(
    first: Mapping[str, Example], rule: Rule, options: TextOptions, table: Mapping[str, Any]
) -> Reading:
    orders = {"day first": True, "month first": False}
    _refuse_mixture(first, list(orders), rule, "day-first and month-first dates")
    _refuse_mixture(first, ["zone", "no zone"], rule, "times with and without a zone")
    dayfirst = None
    if first.keys() & {*orders, "either order"}:
        hints = _settle(first, orders, rule, "dayfirst", options.dayfirst), rule.fitted.get("dayfirst")
        dayfirst = next((hint for hint in (*hints, table["dayfirst"]) if hint is not None), None)
        if dayfirst is None:
            start = f"Column {rule.name!r} may have the day or the month first: "
            raise Unreadable(start, first["either order"], ". Pass dayfirst=True or dayfirst=False.")
    if rule.kind and "date" not in first:
        return Reading(rule.type)
    # Times without a zone are in the model's. UTC may only stand for the offsets of a text file, though.
    zone = getattr(rule.type, "tz", None)
    if "zone" in first or zone not in (None, "UTC"):
        return Reading(pa.timestamp("us", zone or "UTC"), dayfirst=dayfirst)
    return Reading(pa.timestamp("us") if "time" in first else pa.date32(), dayfirst=dayfirst)
