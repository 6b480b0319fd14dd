"""One column's value in a row, whichever type the database has for it."""

from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from ...io.text.spelling import MARKERS
from ...table.column import Column
from ...table.schema import Schema
from .expressions import Sql, fill, is_in, is_null, trimmed
from .steps import SOURCE, Steps

# What `str.strip` removes. The last such character is U+3000.
SPACES = "".join(character for character in map(chr, range(0x3001)) if character.isspace())


@dataclass
class Cell:
    """A query cannot know its table's types, so it reads both text and typed values, or fails."""

    column: Column  # as the fit had it
    schema: Schema
    steps: Steps

    @property
    def markers(self) -> list[str]:
        """The user's markers of missing."""
        return self.schema.missing.get(self.column.name, [])

    @property
    def source(self) -> Sql:
        return exp.column(self.column.name, SOURCE, quoted=True)

    @property
    def as_text(self) -> Sql:
        return exp.cast(self.source, "text")

    @cached_property
    def is_text(self) -> Sql:
        return self.steps.named(self.steps.native(self.steps.dialect.is_text, x=self.source))

    @cached_property
    def text(self) -> Sql:
        """The text without the spaces around it. It is NULL for a typed value, which so costs little."""
        text = trimmed(self.as_text, SPACES)
        return self.steps.named(fill("CASE WHEN :is_text THEN :text END", is_text=self.is_text, text=text))

    @property
    def is_missing_text(self) -> Sql:
        """Whether the text stands for missing, in a column of numbers, dates or durations."""
        conditions = [is_null(self.text), is_in(exp.Lower(this=self.text.copy()), sorted(MARKERS))]
        if self.markers:
            conditions.append(is_in(self.text, self.markers))
        return exp.or_(*conditions)

    def failure(self, problem: str) -> Sql:
        """Stop the query with a message that names the column and the value. NULL stays NULL."""
        message = fill(
            ":start || :value || :end_",
            start=f"daskproto: column {self.column.name} holds [",
            value=self.as_text,
            end_=f"], {problem}",
        )
        failure = self.steps.native(self.steps.dialect.fail, message=message)
        return fill("CASE WHEN :x IS NOT NULL THEN :failure END", x=self.source, failure=failure)
