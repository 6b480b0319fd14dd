"""One pass that measures columns, and picks the sample on its way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.sample import pick_sample, sample_rows
from .levels import CountLevels, CountMissing
from .moments import MeasureNumbers
from .sampling import representative


class Measure(Protocol):
    """One thing to find out about a column: by chunk, added up, and then put in the column."""

    column: Column

    def measure(self, chunk: Chunk, weights: Array | None) -> Any: ...

    def add(self, parts: Sequence[Any]) -> Any: ...

    def finish(self, column: Column, total: Any, sample: Chunk, n_rows: int) -> Column: ...

    def known(self) -> Any:
        """Give the total that the column's statistics came from."""


def measure_for(column: Column) -> Measure:
    """Give the measure that a column's usage needs."""
    unranked = column.ordered and column.levels is None
    return MeasureNumbers(column) if column.usage is Usage.NUMERIC and not unranked else CountLevels(column)


def measures_kept(column: Column) -> list[Measure]:
    """Give the measures of the statistics that a column has."""
    measures: list[Measure] = [] if column.levels is None else [CountLevels(column)]
    if (column.moments or column.usage is Usage.NUMERIC) and not column.ordered and not column.personal:
        measures.append(MeasureNumbers(column))
    return measures or [CountMissing(column)]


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


def scan(runner: Runner, measures: Sequence[Measure], weighted: bool = False) -> list[Column]:
    """Give the measured columns with what was found, under the row weights if `weighted`."""
    if not measures:
        return []
    job = Scan(measures, weighted, sample_rows(runner.table.n_rows))
    totals, sample = runner.run("scan", job.names, job.measure, job.add)
    runner.offer_sample(sample)
    if not weighted:
        sample = replace(sample, weights=None)
    elif runner.table.weights is not None:
        sample = representative(sample, runner, [each.column for each in measures], job.names)
    return finished(measures, totals, sample, runner.table.n_rows)


def scan_appended(
    runner: Runner, measures: Sequence[Measure], sample: Chunk, sampled: Array, n_before: int
) -> tuple[list[Column], Chunk]:
    """Add a table's rows to what is known of the columns, and its `sampled` rows to their sample."""
    job = Scan(measures, False, sampled)
    totals, picked = runner.run("scan", job.names, job.measure, job.add)
    totals, sample = job.add([([each.known() for each in measures], sample), (totals, picked)])
    return finished(measures, totals, sample, n_before + runner.table.n_rows), sample


def finished(measures: Sequence[Measure], totals: list[Any], sample: Chunk, n_rows: int) -> list[Column]:
    columns = {each.column.name: each.column for each in measures}
    with np.errstate(all="ignore"):
        for each, total in zip(measures, totals, strict=True):
            name = each.column.name
            columns[name] = each.finish(columns[name], total, sample, n_rows)
    return list(columns.values())
