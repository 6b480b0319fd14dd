"""Telling whether a store already holds the rows of a file, whatever the file's name or format.

A store lists how many rows each file or append gave it. A new file is compared with the batches of its
own length, so an ingest needs to hash nothing.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..table.table import Table
from ..table.values import concatenate, decoded
from .manifest import Manifest


class Run(NamedTuple):
    """Consecutive rows of a table."""

    start: int
    length: int


def runs_of(lengths: Sequence[int]) -> list[Run]:
    return [Run(end - length, length) for end, length in zip(accumulate(lengths), lengths, strict=True)]


def stored_runs(manifest: Manifest, lengths: set[int]) -> list[Run]:
    """Give the runs of these lengths that one file may have put in a store."""
    runs = runs_of(manifest.batch_lengths)
    if not manifest.batches:  # it did not record its appends, but the first and the last lie at its ends
        fitting = [length for length in lengths if length <= manifest.n_rows]
        runs += [Run(start, length) for length in fitting for start in (0, manifest.n_rows - length)]
    return [run for run in runs if run.length in lengths]


def read_chunk(table: Table, name: str, number: int) -> pa.Array:
    (chunk,) = table.reader([name]).chunks(range(number, number + 1))
    values = decoded(chunk.columns[name])
    # NaN and null both stand for missing, and NaN would equal nothing.
    return pc.if_else(values.is_null(nan_is_null=True), None, values)


def values_at(table: Table, name: str, rows: np.ndarray) -> list[Hashable]:
    """Give the values of some rows, reading each chunk once."""
    values = np.empty(len(rows), object)
    numbers = rows // table.chunk_rows
    for number in np.unique(numbers).tolist():
        here = numbers == number
        picked = read_chunk(table, name, number).take(rows[here] % table.chunk_rows)
        values[here] = picked.to_pylist()
    return values.tolist()


def probes(table: Table, name: str, runs: Sequence[Run]) -> list[Hashable]:
    """Give each run's first, middle and last value."""
    starts, lengths = np.array(runs).T
    rows = np.column_stack([starts, starts + lengths // 2, starts + lengths - 1])
    values = values_at(table, name, rows.ravel())
    return [tuple(values[first : first + 3]) for first in range(0, len(values), 3)]


def read_run(table: Table, name: str, run: Run, step: int) -> Iterator[pa.Array]:
    """Give a column's values in a run, `step` rows at a time."""
    end = run.start + run.length
    for start in range(run.start, end, step):
        stop = min(start + step, end)
        numbers = range(start // table.chunk_rows, (stop - 1) // table.chunk_rows + 1)
        values = concatenate([read_chunk(table, name, number) for number in numbers])
        yield values.slice(start % table.chunk_rows, stop - start)


def same_rows(old: Table, old_run: Run, new: Table, new_run: Run) -> bool:
    step = max(old.chunk_rows, new.chunk_rows)
    for name in new.schema.columns:
        pairs = zip(read_run(old, name, old_run, step), read_run(new, name, new_run, step), strict=True)
        if not all(stored.equals(added.cast(stored.type)) for stored, added in pairs):
            return False
    return True


def refuse_repeats(manifest: Manifest, old: Table, new: Table, files: Mapping[str, int]) -> None:
    """Refuse any of the `files` that make up `new` whose rows `old` holds. The two have the same types."""
    paths = {run: path for run, path in zip(runs_of(list(files.values())), files, strict=True) if run.length}
    old_runs = stored_runs(manifest, {run.length for run in paths})
    # A few values of each column rule out nearly every pair, so that hardly any is compared in full.
    old_marks: dict[Run, Hashable] = {run: run.length for run in old_runs}
    new_marks: dict[Run, Hashable] = {run: run.length for run in paths}
    for name in dict.fromkeys([*new.schema.key, *new.schema.columns]):
        if not old_marks:
            return
        old_marks = with_probes(old, name, old_marks)
        new_marks = with_probes(new, name, new_marks)
        shared = set(old_marks.values()) & set(new_marks.values())
        old_marks = {run: mark for run, mark in old_marks.items() if mark in shared}
        new_marks = {run: mark for run, mark in new_marks.items() if mark in shared}
    for new_run, mark in new_marks.items():
        for old_run in old_marks:
            if old_marks[old_run] == mark and same_rows(old, old_run, new, new_run):
                raise ValueError(
                    f"The store already holds the {new_run.length:,} rows of {paths[new_run]}, from row "
                    f"{old_run.start:,} on, so nothing was appended. Leave that file out; to add its rows "
                    "a second time, pass them as a DataFrame."
                )


def with_probes(table: Table, name: str, marks: dict[Run, Hashable]) -> dict[Run, Hashable]:
    """Add a column's probes to the marks of runs. Runs of the same rows have the same mark."""
    found = probes(table, name, list(marks))
    return {run: hash((marks[run], values)) for run, values in zip(marks, found, strict=True)}
