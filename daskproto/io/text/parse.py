"""Parsing text files into a scratch folder, with the evidence of each column's type gathered on the way."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...files.paths import is_local
from ...schema.choices import Choices
from ...schema.markers import unmarked
from ...table.scheduling import require_visible
from ...table.values import Kind, decoded, kind_of
from ..footer_row import refuse_totals
from ..headers import FileDialect, FileLayout, find_layout, locate
from ..listing import File, partition_values
from ..types import check_same_names
from .column_types import Spelling, Typing, decide
from .evidence import Evidence, add_evidence, compact, survey, try_cast
from .parts import Part, write_part
from .readings import Reading, wanted_kind
from .sniffing import sniff
from .splitting import TextFile

THREADS = min(pa.cpu_count(), 8)
Surveyed = dict[str, Evidence]


def cast_wrongly(part: Part, readings: dict[str, Reading]) -> bool:
    """Tell whether a part has lost text that the whole column turned out to need."""
    for name, reading in readings.items():
        dtype = part.schema.field(name).type
        widens = dtype == pa.int64() and kind_of(reading.type) is Kind.NUMBER
        if kind_of(dtype) not in (Kind.TEXT, Kind.EMPTY) and dtype != reading.type and not widens:
            return True
    return False


def convert_part(readings: dict[str, Reading], part: Part) -> None:
    """Convert the text that is no words, once for all passes."""
    text = [name for name in readings if kind_of(part.schema.field(name).type) is Kind.TEXT]
    if pending := [name for name in text if readings[name].type != pa.string()]:
        batch = part.read(pa.OSFile)
        columns = {name: batch[name] for name in readings}
        write_part(part.path, columns | {name: readings[name].convert(batch[name]) for name in pending})


def without_blanks(column: pa.Array) -> pa.Array:
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    if kind_of(column.type) is not Kind.TEXT or not pc.any(pc.utf8_is_space(values)).as_py():
        return column
    return compact(pc.if_else(pc.utf8_is_space(column := decoded(column)), None, column))


class Opened(NamedTuple):
    file: TextFile
    layout: FileLayout
    partition: dict[str, str | None]  # more columns, from the names of the folders above the file

    @property
    def columns(self) -> list[str]:
        return [*self.layout.names, *self.partition]


@dataclass(frozen=True)
class Parser:
    fs: Any
    files: list[File]
    dialect: FileDialect
    spelling: Spelling
    choices: Choices
    folder: Path
    casting: bool = True  # whether plain columns are cast as they come, which nearly always proves right

    def open(self, listed: File, partition: dict[str, str | None]) -> Opened:
        file, dialect = sniff(self.fs, listed.path, self.dialect)
        layout = find_layout(file, dialect, self.choices.fitted.columns if self.choices.fitted else ())
        return Opened(file, layout, {name: partition[name] for name in partition if name not in layout.names})

    def parse(self) -> tuple[Typing, list[list[Part]]]:
        """Fill the folder with typed parts, and give those of each file."""
        if is_local(self.fs):
            require_visible(self.files[0].path)
        require_visible(self.folder)
        files = list(map(self.open, self.files, partition_values(self.files)))
        check_same_names({each.file.path: each.columns for each in files})
        layouts, columns = [each.layout for each in files], files[0].columns
        parser = replace(self, choices=self.choices.among(columns, {}))
        with ThreadPoolExecutor(THREADS) as pool, ThreadPoolExecutor(THREADS) as readers:
            spooled = readers.map(partial(parser.spool, pool), range(len(files)), files)
            parts, found = zip(*spooled, strict=True)
            evidence = add_evidence(found)
            for name in reversed(layouts[0].names[layouts[0].n_named :]):  # made by trailing separators
                if evidence[name].examples:
                    break
                del evidence[name]
            point_by_default = all(each.file.sep != ";" for each in files)  # there, 1.234 may be 1234
            typing = decide(
                evidence, parser.choices, self.spelling, partial(locate, layouts), point_by_default
            )
            for number, (opened, of_file) in enumerate(zip(files, parts, strict=True)):
                if any(cast_wrongly(part, typing.readings) for part in of_file):
                    of_file[:] = replace(parser, casting=False).spool(pool, number, opened)[0]
            list(pool.map(partial(convert_part, typing.readings), chain(*parts)))
        for layout, of_file in zip(layouts, parts, strict=True):
            refuse_totals(layout, [part.read for part in of_file], sum(part.n_rows for part in of_file))
        notices = [notice for layout in layouts for notice in layout.notices]
        return typing._replace(notices=notices + typing.notices), list(parts)

    def spool(self, pool: Executor, number: int, opened: Opened) -> tuple[list[Part], Surveyed]:
        """Split one file on this thread, while the pool looks at its batches and writes them."""
        file, layout, _ = opened
        unbroken = layout.start.fields and max(layout.skipped, default=-1) < layout.start.number
        if unbroken and not file.spaced:
            with suppress(ValueError, OSError):  # the careful way names the cause
                batches = file.quick_batches(layout.start.line, layout.names)
                parts, evidence = self.spool_batches(pool, f"{number}-quick", opened, batches)
                # Arrow takes a line of spaces for a row of one field.
                if len(layout.names) > 1 or not any(part.read().column(0).null_count for part in parts):
                    return parts, evidence
        batches = file.careful_batches(layout.body(), layout.names)
        return self.spool_batches(pool, f"{number}-careful", opened, batches)

    def spool_batches(
        self, pool: Executor, prefix: str, opened: Opened, batches: Iterator[pa.RecordBatch]
    ) -> tuple[list[Part], Surveyed]:
        running: deque[Future[tuple[Part, Surveyed]]] = deque()
        parts, evidence = [], dict.fromkeys(opened.columns, Evidence())

        def finish_one() -> Surveyed:
            part, found = running.popleft().result()
            parts.append(part)
            return add_evidence([evidence, found])

        for place, batch in enumerate(filter(len, batches)):
            running.append(
                pool.submit(self.spool_batch, opened, batch, self.folder / f"{prefix}-{place}.arrow")
            )
            if len(running) > THREADS + 1:
                evidence = finish_one()
        while running:
            evidence = finish_one()
        return parts, evidence

    def spool_batch(self, opened: Opened, batch: pa.RecordBatch, path: Path) -> tuple[Part, Surveyed]:
        texts = dict(zip(opened.layout.names, batch.columns, strict=True))
        texts |= {
            name: pa.repeat(pa.scalar(value, pa.string()), len(batch))
            for name, value in opened.partition.items()
        }
        columns, evidence = {}, {}
        for name, text in texts.items():
            columns[name], evidence[name] = self.survey(name, unmarked(self.choices.markers(name), text))
        return write_part(path, columns), evidence

    def survey(self, name: str, text: pa.Array) -> tuple[pa.Array, Evidence]:
        casting = self.casting and wanted_kind(name, self.choices) is not Kind.TEXT
        if name not in self.choices.key:
            column, evidence = survey(text) if casting else (compact(text), Evidence())
            return without_blanks(column), evidence
        integers = try_cast(text, pa.int64()) if casting else None
        if integers is not None and integers.cast(pa.string()).equals(text):  # a key travels unchanged
            return integers, Evidence(Counter([Kind.NUMBER]))
        return text, Evidence(Counter([Kind.TEXT]))
