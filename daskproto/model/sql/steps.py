"""The calculation for one row, as steps of named expressions."""

from dataclasses import dataclass, field

from sqlglot import exp

from .dialects import SQLITE, Dialect
from .expressions import Sql, fill, literal

SOURCE = "source"  # the table's alias


def names_used(expression: Sql) -> set[str]:
    """Give the named expressions that one refers to. The table's own columns all have its alias."""
    return {column.name for column in expression.find_all(exp.Column) if not column.table}


@dataclass
class Steps:
    """Each step's expressions may use those of the steps before it."""

    dialect: Dialect
    layers: list[dict[str, Sql]] = field(default_factory=list)
    depths: dict[str, int] = field(default_factory=dict)  # the step of each name

    def named(self, expression: Sql) -> Sql:
        """Work an expression out once, in the first step that has all it needs."""
        depth = max((self.depths[name] + 1 for name in names_used(expression)), default=0)
        if depth == len(self.layers):
            self.layers.append({})
        name = f"daskproto_{depth}_{len(self.layers[depth])}"
        self.layers[depth][name] = expression
        self.depths[name] = depth
        return exp.column(name)

    def native(self, template: str, **values: object) -> Sql:
        """Fill one of the dialect's own templates."""
        return fill(template, self.dialect.name, **values)

    def translated(self, text: Sql, characters: str, replacement: str) -> Sql:
        """Replace each of `characters` by one character."""
        if self.dialect is not SQLITE:
            arguments = [text, characters, replacement * len(characters)]
            return exp.Anonymous(this="TRANSLATE", expressions=[literal(each) for each in arguments])
        for character in characters:
            text = fill("REPLACE(:x, :old, :new)", x=text, old=character, new=replacement)
        return self.named(text)  # any deeper, and SQLite's parser would overflow

    def holds_any(self, text: Sql, characters: str) -> Sql:
        """Tell whether a text has a character of a class, which is written as between square brackets."""
        if self.dialect.matches:
            return self.native(self.dialect.matches, x=text, pattern=f"[{characters}]")
        return self.native(":x GLOB :pattern", x=text, pattern=f"*[{characters}]*")
