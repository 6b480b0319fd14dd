"""Telling whether a store already holds the rows of a file, whatever the file's name or format.

A store lists how many rows each file or append gave it. A new file is compared with the batches of its
own length, so an ingest needs to hash nothing.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Integers
from ..store.manifest import Manifest
from ..table.table import Table
from ..table.values import concatenate, decoded


class Run(NamedTuple):
    """Consecutive rows of a table."""

    start: int
    length: int


Fingerprints = dict[Run, int]  # runs of the same rows have the same fingerprint


def refuse_repeats(manifest: Manifest, old: Table, new: Table, files: Mapping[str, int]) -> None:
    """Refuse any of the `files` that make up `new` whose rows `old` holds. The two have the same types."""
    file_runs = runs_of(list(files.values()))
    paths = {run: path for run, path in zip(file_runs, files, strict=True) if run.length}
    old_runs = stored_runs(manifest, lengths={run.length for run in paths})
    for old_run, new_run in likely_repeats(old, old_runs, new, list(paths)):
        if same_rows(old, old_run, new, new_run):
            raise ValueError(
                f"The store already holds the {new_run.length:,} rows of {paths[new_run]}, from row "
                f"{old_run.start:,} on, so nothing was appended. Leave that file out; to add its rows "
                "a second time, pass them as a DataFrame."
            )


def runs_of(lengths: Sequence[int]) -> list[Run]:
    runs = []
    start = 0
    for length in lengths:
        runs.append(Run(start, length))
        start += length
    return runs


def stored_runs(manifest: Manifest, lengths: set[int]) -> list[Run]:
    """Give the runs of these lengths that one file may have put in a store."""
    runs = [run for run in runs_of(manifest.batch_lengths) if run.length in lengths]
    if manifest.batches:
        return runs
    # This store did not record its appends, but the first file and the last lie at its ends.
    for length in lengths:
        if length <= manifest.n_rows:
            runs += [Run(0, length), Run(manifest.n_rows - length, length)]
    return runs


def likely_repeats(
    old: Table, old_runs: Sequence[Run], new: Table, new_runs: Sequence[Run]
) -> Iterator[tuple[Run, Run]]:
    """Yield the pairs of an old and a new run that agree in length, and in a few values of each column.

    That rules out nearly every pair, so that hardly any has to be compared in full.
    """
    old_prints = {run: run.length for run in old_runs}
    new_prints = {run: run.length for run in new_runs}
    # The key comes first, since it is the likeliest to tell runs apart.
    for name in dict.fromkeys([*new.schema.key, *new.schema.columns]):
        if not old_prints:
            return
        old_prints = with_probes(old, name, old_prints)
        new_prints = with_probes(new, name, new_prints)
        shared = set(old_prints.values()) & set(new_prints.values())
        old_prints = {run: fingerprint for run, fingerprint in old_prints.items() if fingerprint in shared}
        new_prints = {run: fingerprint for run, fingerprint in new_prints.items() if fingerprint in shared}
    for new_run in new_prints:
        for old_run in old_prints:
            if old_prints[old_run] == new_prints[new_run]:
                yield old_run, new_run


def with_probes(table: Table, name: str, fingerprints: Fingerprints) -> Fingerprints:
    """Mix into each run's fingerprint its first, middle and last value of a column."""
    rows = [(run.start, run.start + run.length // 2, run.start + run.length - 1) for run in fingerprints]
    probes = values_at(table, name, np.array(rows))
    return {run: hash((fingerprints[run], *values)) for run, values in zip(fingerprints, probes, strict=True)}


def values_at(table: Table, name: str, rows: Integers) -> list[list[Hashable]]:
    """Give a column's values in a matrix of rows, reading each chunk once."""
    values = np.empty(rows.shape, object)
    chunk_numbers, places = np.divmod(rows, table.chunk_rows)
    for number in np.unique(chunk_numbers).tolist():
        in_chunk = chunk_numbers == number
        values[in_chunk] = read_chunk(table, name, number).take(places[in_chunk]).to_pylist()
    return values.tolist()


def same_rows(old: Table, old_run: Run, new: Table, new_run: Run) -> bool:
    step = max(old.chunk_rows, new.chunk_rows)
    for name in new.schema.columns:
        old_parts = read_run(old, name, old_run, step)
        new_parts = read_run(new, name, new_run, step)
        for stored, added in zip(old_parts, new_parts, strict=True):
            if not stored.equals(added.cast(stored.type)):  # text has two widths
                return False
    return True


def read_run(table: Table, name: str, run: Run, step: int) -> Iterator[pa.Array]:
    """Give a column's values in a run, `step` rows at a time."""
    run_stop = run.start + run.length
    for start in range(run.start, run_stop, step):
        stop = min(start + step, run_stop)
        first_chunk = start // table.chunk_rows
        last_chunk = (stop - 1) // table.chunk_rows
        chunks = [read_chunk(table, name, number) for number in range(first_chunk, last_chunk + 1)]
        yield concatenate(chunks).slice(start % table.chunk_rows, stop - start)


def read_chunk(table: Table, name: str, number: int) -> pa.Array:
    (chunk,) = table.reader([name]).chunks(range(number, number + 1))
    values = decoded(chunk.columns[name])
    # NaN and null both stand for missing, and NaN would equal nothing.
    return pc.if_else(values.is_null(nan_is_null=True), None, values)
