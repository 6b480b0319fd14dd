"""One pass that measures columns, and picks the sample and sums the row weights on its way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats, Integers
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.sample import pick_sample, sample_rows
from ..table.weights import WeightSums
from .levels import CountLevels, CountMissing
from .moments import MeasureNumbers
from .sampling import representative

Total = Any  # what a measure has found in some rows; each measure has its own type of it


class Measure(Protocol):
    """One thing to find out about a column: by chunk, added up, and then put in the column."""

    @property
    def column(self) -> Column: ...

    def measure(self, chunk: Chunk, weights: Floats | None, /) -> Total:
        """Give the total of one chunk."""

    def add(self, parts: Sequence[Total], /) -> Total:
        """Add the totals of consecutive rows."""

    def finish(self, column: Column, total: Total, sample: Chunk, n_rows: int, /) -> Column:
        """Give `column` with the statistics that follow from the whole table's total and sample."""

    def known(self) -> Total:
        """Give the total that the column's statistics came from, so that more rows can be added to it."""


def measure_for(column: Column) -> Measure:
    """Give the measure that a column's usage needs."""
    ranks_unknown = column.ordered and column.levels is None  # it has no numbers until its levels are found
    if column.usage is Usage.NUMERIC and not ranks_unknown:
        return MeasureNumbers(column)
    return CountLevels(column)


def measures_kept(column: Column) -> list[Measure]:
    """Give the measures of the statistics that a column has."""
    measures: list[Measure] = []
    if column.levels is not None:
        measures.append(CountLevels(column))
    has_numbers = column.moments is not None or column.usage is Usage.NUMERIC
    # An ordered column's moments come with its levels, and an identifier's would give away some values.
    if has_numbers and not column.ordered and not column.personal:
        measures.append(MeasureNumbers(column))
    if not measures:
        measures.append(CountMissing(column))
    return measures


@dataclass(frozen=True)
class Findings:
    """What a scan has found in some rows."""

    totals: list[Total]  # one for each measure
    sample: Chunk
    weight_sums: WeightSums | None = None  # if the rows were measured under weights


@dataclass(frozen=True)
class Scan:
    """The work of the pass. NumPy's warnings are off, since infinite values are reported by column later."""

    measures: Sequence[Measure]
    weighted: bool
    sampled_rows: Integers

    @property
    def names(self) -> list[str]:
        """The columns that are read. One may have two measures."""
        return list(dict.fromkeys(measure.column.name for measure in self.measures))

    def run(self, runner: Runner) -> Findings:
        return runner.run("scan", self.names, self.measure, self.add)

    def measure(self, chunk: Chunk) -> Findings:
        weights = chunk.weights if self.weighted else None
        with np.errstate(all="ignore"):
            totals = [measure.measure(chunk, weights) for measure in self.measures]
        sample = pick_sample(self.sampled_rows, self.names, chunk)
        return Findings(totals, sample, None if weights is None else WeightSums.of(weights))

    def add(self, parts: list[Findings]) -> Findings:
        totals = []
        with np.errstate(all="ignore"):
            for place, measure in enumerate(self.measures):
                totals.append(measure.add([part.totals[place] for part in parts]))
        sample = Chunk.join([part.sample for part in parts])
        weight_sums = [part.weight_sums for part in parts if part.weight_sums]
        return Findings(totals, sample, WeightSums.add(weight_sums) if weight_sums else None)

    def finish(self, found: Findings, n_rows: int) -> list[Column]:
        """Give each column once, with the statistics of all its measures."""
        columns = {measure.column.name: measure.column for measure in self.measures}
        with np.errstate(all="ignore"):
            for measure, total in zip(self.measures, found.totals, strict=True):
                name = measure.column.name
                columns[name] = measure.finish(columns[name], total, found.sample, n_rows)
        return list(columns.values())


def scan(runner: Runner, measures: Sequence[Measure], weighted: bool = False) -> list[Column]:
    """Give the measured columns with what was found, under the row weights if `weighted`."""
    if not measures:
        return []
    table = runner.table
    job = Scan(measures=measures, weighted=weighted, sampled_rows=sample_rows(table.n_rows))
    found = job.run(runner)
    runner.offer_sample(found.sample)
    if found.weight_sums:
        runner.offer_weight_sums(found.weight_sums)

    # Medians come from the sample, so it must be weighted just as the totals are.
    sample = found.sample
    if not weighted:
        sample = replace(sample, weights=None)
    elif table.weights is not None:
        sample = representative(sample, runner, [measure.column for measure in measures], job.names)
    return job.finish(replace(found, sample=sample), table.n_rows)


def scan_appended(
    runner: Runner, measures: Sequence[Measure], sample: Chunk, sampled: Integers, n_before: int
) -> tuple[list[Column], Chunk]:
    """Add a table's rows to what is known of earlier ones, and its `sampled` rows to their sample."""
    job = Scan(measures=measures, weighted=False, sampled_rows=sampled)
    in_new_rows = job.run(runner)
    in_old_rows = Findings([measure.known() for measure in measures], sample)
    found = job.add([in_old_rows, in_new_rows])
    return job.finish(found, n_before + runner.table.n_rows), found.sample
