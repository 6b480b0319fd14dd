"""The encoder in SQL: from a table's columns to working values and codes."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from sqlglot import exp

from ...kernels.balance import EDGE
from ...schema.angles import Circle, Sphere
from ...schema.curves import Bounded
from ...schema.encoder import Number
from ...schema.markers import typed_markers
from ...table.column import Column
from ...table.values import PANDAS_MARKERS, TICKS_A_SECOND, Kind, as_numbers, fold
from ..new_rows import level_read_as_missing
from ..objective import Objective
from .dialects import Dialect, Sql, fill, literal, switch

SOURCE = "source"  # the table's alias
SPACES = " \t\r\n\xa0"
FOLDED = "CASE WHEN LENGTH(:x) > 2 THEN LOWER(:x) ELSE :x END"
ASINH = "SIGN(:x) * LN(ABS(:x) * :factor + SQRT(:x * :factor * :x * :factor + 1))"
BOUND = "CASE WHEN ABS(:z) > :edge THEN SIGN(:z) * (:edge + 1 - POWER(ABS(:z) - :edge + 1, -1)) ELSE :z END"


def spellings(level: str) -> Iterator[Sql]:
    """Give what a level's spellings come to under FOLDED. Few databases normalise, or know all capitals."""
    level = level.strip()
    cases = (level, level.upper(), level.lower(), level.title(), level.capitalize())
    forms = [unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD", "NFKC")]
    for text in dict.fromkeys([level] if level.isascii() else [level, *forms]):
        if fold(text) == fold(level):
            yield exp.Lower(this=literal(text)) if len(text) > 2 else literal(text)


@dataclass
class Encoding:
    """Steps of named expressions, each of which may use those of the step before."""

    objective: Objective
    dialect: Dialect
    steps: list[dict[str, Sql]] = field(default_factory=list)

    def named(self, expression: Sql) -> Sql:
        """Work an expression out once, in the first step that has all it needs."""
        used = {column.name for column in expression.find_all(exp.Column) if not column.table}
        depth = max((depth + 1 for depth, step in enumerate(self.steps) if used & step.keys()), default=0)
        self.steps += [{}] if depth == len(self.steps) else []
        name = f"daskproto_{depth}_{len(self.steps[depth])}"
        self.steps[depth][name] = expression
        return exp.column(name)

    def source(self, column: Column) -> Sql:
        return exp.column(column.name, SOURCE, quoted=True)

    def number(self, column: Column) -> Sql:
        source, dialect = self.source(column), self.dialect
        if column.kind is Kind.BOOLEAN:
            text = exp.Lower(this=exp.cast(source, "text"))
            value = switch(text, {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}.items(), None)
        else:
            template = {Kind.DATE: dialect.date, Kind.DURATION: dialect.duration}.get(
                column.kind, dialect.number
            )
            value = fill(
                template, dialect.name, x=source, tick=1 / TICKS_A_SECOND[getattr(column.type, "unit", "s")]
            )
        value = self.named(value)
        markers = typed_markers(self.objective.schema.missing.get(column.name, []), column.type)
        if not len(markers):
            return value
        return self.named(switch(value, [(each, None) for each in as_numbers(markers, "").tolist()], value))

    def text_code(self, column: Column) -> Sql:
        schema, missing, unseen = self.objective.schema, column.codes[None], len(column.codes)
        levels = {level: code for code, level in enumerate(column.levels or ()) if "\0" not in level}
        text = exp.cast(self.source(column), "text")
        trimmed = self.named(exp.Trim(this=text.copy(), expression=literal(SPACES)))
        stray = switch(text, [(marker, missing) for marker in sorted(PANDAS_MARKERS)], unseen)
        if self.objective.encoder.folding and len(set(map(fold, levels))) == len(levels):
            branches = [(each, code) for level, code in levels.items() for each in spellings(level)]
            code = switch(self.named(fill(FOLDED, x=trimmed)), branches, stray)
        else:
            code = switch(text, levels.items(), stray)
        code = switch(
            trimmed, [(marker, missing) for marker in ("", *schema.missing.get(column.name, ()))], code
        )
        absent = column.codes[level_read_as_missing(column) if schema.from_text else None]
        return self.named(
            fill("CASE WHEN :x IS NULL THEN :absent ELSE :code END", x=trimmed, absent=absent, code=code)
        )

    def code(self, column: Column) -> Sql:
        if column.kind is Kind.TEXT:
            return self.text_code(column)
        levels, missing = list(enumerate(column.levels or ())), column.codes[None]
        if pa.types.is_integer(column.type) and any(abs(level) > 2**53 for _, level in levels):
            value, branches = self.source(column), [(level, code) for code, level in levels]
        else:
            value, branches = self.number(column), [(float(level), code) for code, level in levels]
        if column.type == pa.float32():  # the database may have 0.1 as a double
            branches += [(float(str(np.float32(level))), code) for code, level in levels]
        code = switch(value, branches, missing + 1)
        return self.named(
            fill("CASE WHEN :x IS NULL THEN :absent ELSE :code END", x=value, absent=missing, code=code)
        )

    def value(self, column: Column) -> Sql:
        if not column.ordered:
            return self.number(column)
        ranked = "CASE WHEN :code < :missing THEN CAST(:code AS DOUBLE) END"
        return self.named(fill(ranked, code=self.code(column), missing=column.codes[None]))

    def outputs(self, number: Number) -> list[Sql]:
        """Follow a curve's `forward`."""
        curve, (x, *others) = number.curve, map(self.value, number.columns)
        if isinstance(curve, Circle):
            angle = fill("(:x - :origin) * :factor", x=x, origin=float(curve.origin), factor=1 / curve.radian)
            return [fill("COS(:angle)", angle=angle), fill("SIN(:angle)", angle=angle)]
        if isinstance(curve, Sphere):
            (cos, sin), degree = curve.tilt, math.radians(1)
            lat = fill("CASE WHEN :y IS NOT NULL THEN :x * :degree END", x=x, y=others[0], degree=degree)
            lon = fill("(:y - :origin) * :degree", y=others[0], origin=float(curve.longitude), degree=degree)
            axes = ("COS(:lat) * SIN(:lon)", "SIN(:lat) * :cos - COS(:lat) * COS(:lon) * :sin")
            axes_up = "SIN(:lat) * :sin + COS(:lat) * COS(:lon) * :cos"
            return [fill(axis, lat=lat, lon=lon, cos=cos, sin=sin) for axis in (*axes, axes_up)]
        if pivot := getattr(curve, "pivot", 0):
            x = fill(ASINH, x=x, factor=1 / pivot)
        if isinstance(curve, Bounded):
            z = self.named(
                fill("(:x - :middle) * :factor", x=x, middle=float(curve.middle), factor=1 / curve.spread)
            )
            x = fill(BOUND, z=z, edge=EDGE)
        return [x]

    def working(self, number: Number) -> Iterator[Sql]:
        for output, (offset, factor, _) in zip(self.outputs(number), number.dimensions, strict=True):
            yield self.named(
                fill("(:x - :offset) * :factor", x=output, offset=float(offset), factor=float(factor))
            )
