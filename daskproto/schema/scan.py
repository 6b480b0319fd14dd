"""One pass that measures columns, and picks the sample on its way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..kernels.arrays import Array
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.passes import run_pass
from ..table.sample import pick_sample, sample_rows
from ..table.table import Table
from .levels import CountLevels
from .moments import MeasureNumbers


class Measure(Protocol):
    """One thing to find out about a column: by chunk, added up, and then put in the column."""

    column: Column

    def measure(self, chunk: Chunk, weights: Array | None) -> Any: ...

    def add(self, parts: Sequence[Any]) -> Any: ...

    def finish(self, column: Column, total: Any, sample: Chunk, n_rows: int) -> Column: ...


def measure_for(column: Column) -> Measure:
    """Give the measure that a column's usage needs."""
    unranked = column.ordered and column.levels is None
    return MeasureNumbers(column) if column.usage is Usage.NUMERIC and not unranked else CountLevels(column)


@dataclass
class Scan:
    measures: Sequence[Measure]
    weighted: bool
    sampled: Array

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.column.name for each in self.measures))

    def measure(self, chunk: Chunk) -> tuple[list[Any], Chunk]:
        with np.errstate(all="ignore"):
            found = [each.measure(chunk, chunk.weights if self.weighted else None) for each in self.measures]
        return found, pick_sample(self.sampled, self.names, chunk)

    def add(self, parts: list[tuple[list[Any], Chunk]]) -> tuple[list[Any], Chunk]:
        by_chunk, samples = zip(*parts, strict=True)
        with np.errstate(all="ignore"):
            added = [each.add(found) for each, *found in zip(self.measures, *by_chunk, strict=True)]
        return added, Chunk.join(samples)


def scan(table: Table, measures: Sequence[Measure], weighted: bool = False) -> list[Column]:
    """Give the measured columns with what was found, under the row weights if `weighted`."""
    if not measures:
        return []
    job = Scan(measures, weighted, sample_rows(table.n_rows))
    totals, sample = run_pass(table, "scan", job.names, job.measure, job.add)
    table.sample = table.sample or sample
    sample = sample if weighted else replace(sample, weights=None)
    columns = {each.column.name: each.column for each in measures}
    with np.errstate(all="ignore"):
        for each, total in zip(measures, totals, strict=True):
            name = each.column.name
            columns[name] = each.finish(columns[name], total, sample, table.n_rows)
    return list(columns.values())
