"""What a feature needs to write its own encoding in SQL."""

import math
from dataclasses import dataclass
from typing import Any

from ...objective.objective import Objective
from ...table.column import Column
from .cells import Cell
from .expressions import Sql, fill, first_true
from .levels import level_code
from .numbers import finite
from .steps import Steps
from .values import read_value

# PostgreSQL raises an error where a product underflows or overflows, so products are kept within these sizes.
NEGLIGIBLE = 1e-30  # far below what float32 costs resolve, and safe to square
LARGEST = 1e300  # a little short of the largest double


@dataclass(frozen=True)
class StepWriter:
    """The `SqlWriter` of features/protocol.py. Whatever it gives is worked out once, in a step of its own."""

    objective: Objective
    steps: Steps

    def number(self, column: Column) -> Sql:
        cell = Cell(column, self.objective.schema, self.steps)
        return self.steps.named(finite(cell, read_value(cell)))

    def code(self, column: Column) -> Sql:
        return level_code(Cell(column, self.objective.schema, self.steps), self.objective.encoder.folding)

    def step(self, template: str, **values: Any) -> Sql:
        return self.steps.named(fill(template, **values))

    def scaled(self, value: Sql, offset: float, factor: float, largest: float = LARGEST) -> Sql:
        """Give `(value - offset) * factor`, as 0 where it is negligible, and no larger than `largest`."""
        if not factor:
            return self.step(":x * 0", x=value)
        gap = fill(":x - :offset", x=value, offset=float(offset)) if offset else value
        factor = float(factor)
        branches = [(fill("ABS(:x) < :least", x=gap, least=max(NEGLIGIBLE / factor, 1 / LARGEST)), 0)]
        if math.isfinite(largest / factor):
            is_far = fill("ABS(:x) > :most", x=gap, most=largest / factor)
            branches.append((is_far, fill("SIGN(:x) * :largest", x=gap, largest=largest)))
        return self.steps.named(first_true(branches, fill(":x * :factor", x=gap, factor=factor)))
