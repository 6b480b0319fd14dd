"""Converting a column of text, once its type is known, and the kind that the user may demand of it."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...schema.choices import Choices
from ...table.schema import Convention, DateOrders
from ...table.values import Kind, try_cast
from .numbers import parse_numbers
from .plain import N_TRIAL_VALUES, without_nan
from .spelling import as_mask, is_marker, matches
from .times import parse_dates, parse_durations


@dataclass(frozen=True)
class Reading:
    """How to convert a column of text."""

    type: pa.DataType
    convention: Convention = Convention()
    date_orders: DateOrders = field(default_factory=dict)

    def convert(self, column: pa.Array) -> pa.Array:
        """Convert any batch of the column. Markers such as NA become null, unless it stays text."""
        if self.type == pa.string():
            return column
        if self.type == pa.null():
            return pa.nulls(len(column))
        cast = self._cast_if_plain(column)
        if cast is not None:
            return cast

        # Patterns are slow, so each distinct value is parsed once.
        encoded = column.dictionary_encode()
        texts = pc.utf8_trim_whitespace(encoded.dictionary).fill_null("")
        present = ~as_mask(is_marker(texts))
        parsed = self._parse(texts.filter(present))
        places_in_parsed = pa.array(np.cumsum(present) - 1, mask=~present)
        return parsed.take(places_in_parsed).take(encoded.indices)

    def _cast_if_plain(self, column: pa.Array) -> pa.Array | None:
        """Let Arrow convert the column, if it can. It would misread 1.234 beside decimal commas."""
        if self.convention.decimal == "," or pa.types.is_dictionary(column.type):
            return None
        if try_cast(column[:N_TRIAL_VALUES], self.type) is None:
            return None
        cast = try_cast(column, self.type)
        return None if cast is None else without_nan(cast)

    def _parse(self, values: pa.Array) -> pa.Array:
        """Convert trimmed values, none of which is a marker."""
        if pa.types.is_boolean(self.type):
            return pa.array(matches(values, "[1tT]"))  # 1 or true; neither 0 nor false has any of these
        if pa.types.is_duration(self.type):
            return parse_durations(values, self.type)
        if pa.types.is_temporal(self.type):
            return parse_dates(values, self.type, self.convention.dayfirst, self.date_orders)
        return parse_numbers(values, self.type, self.convention.decimal or ".")


# The reading that leaves a column as it is.
AS_TEXT = Reading(pa.string())


def wanted_kind(name: str, choices: Choices) -> Kind | None:
    """Give the kind that the user or a model demands of a column, if any."""
    fitted = choices.fitted.columns.get(name) if choices.fitted else None
    if fitted and fitted.kind is not Kind.EMPTY:
        return fitted.kind
    if name in choices.ordered:
        # An order such as S, M, L demands text. One such as 1, 2, 3 suits both text and numbers.
        numeric_levels = try_cast(pa.array(choices.ordered[name], pa.string()), pa.float64())
        return None if numeric_levels else Kind.TEXT
    if choices.needs_numbers(name):
        return Kind.NUMBER
    return None
