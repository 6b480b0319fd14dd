"""Parsing text files into a scratch folder, with the evidence of each column's type gathered on the way.

A column's type is known only after its last row. So each batch is kept in the form that it suggests itself:
plain numbers and dates are cast, and all else stays text until the decision. Where a cast proves wrong, as
when 007 follows a million integers, the file is split once more.
"""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from fsspec import AbstractFileSystem

from ...files.concurrency import concurrently
from ...files.paths import is_local
from ...files.spool import SpooledBatch, spool_batch
from ...schema.choices import Choices
from ...schema.markers import unmarked
from ...table.scheduling import require_visible
from ...table.values import Kind, decoded, kind_of, try_cast
from ..footer_row import refuse_totals
from ..headers import FileDialect, FileLayout, find_layout, locate
from ..listing import File, partition_values
from ..types import check_same_names
from .blocks import checked_text
from .clues import Evidence, add_evidence
from .column_types import Spelling, Typing, decide
from .evidence import compact, survey
from .readings import Reading, wanted_kind
from .sniffing import sniff
from .splitting import TextFile

# Each thread holds a batch, so their number is capped to keep memory flat on a large machine.
N_THREADS = min(pa.cpu_count(), 8)
# Batches that are split but not yet written: one for each thread, and one that is ready for the first free.
MOST_PENDING = N_THREADS + 1


@dataclass(frozen=True)
class OpenedFile:
    """A file whose separator and header are known."""

    number: int  # among the table's files
    text: TextFile
    layout: FileLayout
    partition: dict[str, str | None]  # more columns, from the names of the folders above the file

    @property
    def columns(self) -> list[str]:
        return [*self.layout.names, *self.partition]

    def suits_arrow(self) -> bool:
        """Arrow needs a first row, and skips neither later rows nor the spaces after a separator."""
        start = self.layout.start
        skips_within = max(self.layout.skipped, default=-1) >= start.number
        return bool(start.fields) and not skips_within and not self.text.spaced


@dataclass
class SpooledRows:
    """Consecutive rows of a file in the scratch folder, and the evidence of each of their columns."""

    batches: list[SpooledBatch]
    evidence: dict[str, Evidence]

    def extend(self, later: "SpooledRows") -> None:
        self.batches += later.batches
        self.evidence = add_evidence([self.evidence, later.evidence])


@dataclass(frozen=True, kw_only=True)
class Parser:
    """All that it takes to parse a table's files, here or on a worker."""

    fs: AbstractFileSystem
    files: list[File]
    dialect: FileDialect
    spelling: Spelling
    choices: Choices
    folder: Path

    def parse(self) -> tuple[Typing, list[list[SpooledBatch]]]:
        """Fill the folder with typed batches. Give how the columns are read, and the batches of each file."""
        if is_local(self.fs):
            require_visible(self.files[0].path)
        require_visible(self.folder)
        files = self.open_files()
        choices = self.choices.among(files[0].columns, {})

        # Those who split files wait for those who survey batches, so they cannot share their threads.
        with ThreadPoolExecutor(N_THREADS) as surveyors, ThreadPoolExecutor(N_THREADS) as splitters:
            spooler = FileSpooler(pool=surveyors, folder=self.folder, choices=choices, may_cast=True)
            spooled = list(splitters.map(spooler.spool, files))
            evidence = add_evidence([rows.evidence for rows in spooled])
            typing = self.decide_types(files, evidence, choices)

            batches_by_file = []
            for file, rows in zip(files, spooled, strict=True):
                if any(was_cast_wrongly(batch, typing.readings) for batch in rows.batches):
                    rows = replace(spooler, may_cast=False).spool(file)
                batches_by_file.append(rows.batches)
            all_batches = [batch for batches in batches_by_file for batch in batches]
            list(surveyors.map(partial(convert_batch, typing.readings), all_batches))

        notices = []
        for file, batches in zip(files, batches_by_file, strict=True):
            n_rows = sum(batch.n_rows for batch in batches)
            refuse_totals(file.layout, [batch.mapped for batch in batches], n_rows)
            notices += file.layout.notices
        return Typing(typing.readings, notices + typing.notices), batches_by_file

    def open_files(self) -> list[OpenedFile]:
        """Find the separator and the header of each file, and check that all have the same columns."""
        known_names = self.choices.fitted.columns if self.choices.fitted else ()
        partitions = partition_values(self.files)

        def open_file(number: int) -> OpenedFile:
            text, dialect = sniff(self.fs, self.files[number].path, self.dialect)
            layout = find_layout(text, dialect, known_names)
            partition = partitions[number]
            not_in_file = {name: value for name, value in partition.items() if name not in layout.names}
            return OpenedFile(number=number, text=text, layout=layout, partition=not_in_file)

        opened = concurrently(self.fs, open_file, range(len(self.files)))
        check_same_names({file.text.path: file.columns for file in opened})
        return opened

    def decide_types(
        self, files: list[OpenedFile], evidence: dict[str, Evidence], choices: Choices
    ) -> Typing:
        layouts = [file.layout for file in files]
        # Semicolons are the habit of countries with decimal commas, where 1.234 may well be 1234.
        point_by_default = all(file.text.sep != ";" for file in files)
        evidence = without_trailing_columns(evidence, layouts[0])
        return decide(evidence, choices, self.spelling, partial(locate, layouts), point_by_default)


@dataclass(frozen=True, kw_only=True)
class FileSpooler:
    """Splits a file on the calling thread, while a pool surveys its batches and writes them."""

    pool: Executor
    folder: Path
    choices: Choices
    may_cast: bool  # whether plain columns are cast as they come; if not, no evidence is gathered either

    def spool(self, file: OpenedFile) -> SpooledRows:
        layout = file.layout
        if file.suits_arrow():
            with suppress(ValueError, OSError):  # the careful way names the cause
                batches = file.text.quick_batches(layout.start.line, layout.names)
                rows = self.spool_batches(file, batches, f"{file.number}-quick")
                if not may_hold_blank_lines(rows, layout):
                    return rows
        batches = file.text.careful_batches(layout.body(), layout.names)
        return self.spool_batches(file, batches, f"{file.number}-careful")

    def spool_batches(self, file: OpenedFile, batches: Iterator[pa.Table], prefix: str) -> SpooledRows:
        """Write batches to files whose names start with `prefix`, with only a few in memory at a time."""
        rows = SpooledRows([], {name: Evidence() for name in file.columns})
        pending: deque[Future[SpooledRows]] = deque()
        filled_batches = (batch for batch in batches if len(batch))
        for place, batch in enumerate(filled_batches):
            path = self.folder / f"{prefix}-{place}.arrow"
            pending.append(self.pool.submit(self.survey_and_write, file, batch, path))
            if len(pending) > MOST_PENDING:
                rows.extend(pending.popleft().result())
        for future in pending:
            rows.extend(future.result())
        return rows

    def survey_and_write(self, file: OpenedFile, batch: pa.Table, path: Path) -> SpooledRows:
        columns = {}
        evidence = {}
        for name in file.columns:
            if name in file.partition:
                text = pa.repeat(pa.scalar(file.partition[name], pa.string()), len(batch))
            else:
                text = checked_text(batch[name])
            columns[name], evidence[name] = self.survey_column(name, text)
        return SpooledRows([spool_batch(path, columns)], evidence)

    def survey_column(self, name: str, text: pa.Array) -> tuple[pa.Array, Evidence]:
        """Give one column of a batch in the form that it is spooled in, and its evidence."""
        text = unmarked(self.choices.markers(name), text)
        may_cast = self.may_cast and wanted_kind(name, self.choices) is not Kind.TEXT
        if name in self.choices.key:
            return survey_key(text, may_cast)
        if not may_cast:
            return without_blanks(compact(text)), Evidence()
        column, evidence = survey(text)
        return without_blanks(column), evidence


def survey_key(text: pa.Array, may_cast: bool) -> tuple[pa.Array, Evidence]:
    """A key must travel unchanged, so it becomes integers only if they spell it again: 5, but not 05."""
    if may_cast:
        integers = try_cast(text, pa.int64())
        if integers is not None and integers.cast(pa.string()).equals(text):
            return integers, Evidence(counts=Counter([Kind.NUMBER]))
    return text, Evidence(counts=Counter([Kind.TEXT]))


def without_blanks(column: pa.Array) -> pa.Array:
    """Make fields of nothing but spaces null, like empty ones."""
    if kind_of(column.type) is not Kind.TEXT:
        return column
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    if not pc.any(pc.utf8_is_space(values)).as_py():
        return column
    text = decoded(column)
    return compact(pc.if_else(pc.utf8_is_space(text), None, text))


def may_hold_blank_lines(rows: SpooledRows, layout: FileLayout) -> bool:
    """In a table of one column, Arrow takes a line of spaces for a row, whose value is then missing."""
    return len(layout.names) == 1 and any(batch.mapped().column(0).null_count for batch in rows.batches)


def without_trailing_columns(evidence: dict[str, Evidence], layout: FileLayout) -> dict[str, Evidence]:
    """Drop the last columns if they have neither a name nor a value, as when each line ends in a comma."""
    kept = dict(evidence)
    for name in reversed(layout.names[layout.n_named :]):
        if kept[name].examples:
            break
        del kept[name]
    return kept


def was_cast_wrongly(batch: SpooledBatch, readings: dict[str, Reading]) -> bool:
    """Tell whether a batch has lost text that the whole column turned out to need."""
    for name, reading in readings.items():
        dtype = batch.schema.field(name).type
        was_cast = kind_of(dtype) not in (Kind.TEXT, Kind.EMPTY)
        widens = dtype == pa.int64() and kind_of(reading.type) is Kind.NUMBER  # 1 is as good as 1.0
        if was_cast and dtype != reading.type and not widens:
            return True
    return False


def convert_batch(readings: dict[str, Reading], batch: SpooledBatch) -> None:
    """Rewrite a batch's file with its remaining text converted, so that no pass has to do that again."""
    unconverted = [
        name
        for name, reading in readings.items()
        if reading.type != pa.string() and kind_of(batch.schema.field(name).type) is Kind.TEXT
    ]
    if not unconverted:
        return
    rows = batch.read()
    columns = {name: rows[name] for name in readings}
    for name in unconverted:
        columns[name] = readings[name].convert(columns[name])
    spool_batch(batch.path, columns)
