"""Parsing text files into a scratch folder, with the evidence of each column's type gathered on the way."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ...schema.choices import Choices
from ...schema.evidence import Evidence, add_evidence, compact, survey, try_cast
from ...schema.readings import Reading, wanted_kind
from ...schema.text import Spelling, Typing, decide
from ...table.scheduling import require_visible
from ...table.values import Kind, decoded, kind_of
from ..listing import File, partition_values
from .layout import Dialect, Layout, find_layout
from .parts import Part, refuse_totals, write_part

THREADS = min(pa.cpu_count(), 8)
Found = dict[str, Evidence]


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


def locate(layouts: list[Layout], name: str, value: str) -> str:
    for layout in (each for each in layouts if name in each.names):
        place = layout.names.index(name)
        for row in layout.file.rows(layout.header_line):
            if len(row.fields) > place and row.fields[place].strip() == value:
                return f"{layout.file.place(row.line)} holds {value[:60]!r}"
    return f"holds {value[:60]!r}"


@dataclass(frozen=True)
class Parser:
    files: list[File]
    dialect: Dialect
    spelling: Spelling
    choices: Choices
    folder: Path
    casting: bool = True  # whether plain columns are cast as they come, which nearly always proves right

    def parse(self) -> tuple[Typing, list[list[Part]]]:
        """Fill the folder with typed parts, and give those of each file."""
        require_visible(self.files[0].path)
        require_visible(self.folder)
        find = partial(find_layout, self.dialect, self.choices.fitted.columns if self.choices.fitted else ())
        layouts = list(map(find, [file.path for file in self.files], partition_values(self.files)))
        first = layouts[0]
        for layout in layouts:
            if odd := set(first.columns) ^ set(layout.columns):
                raise ValueError(
                    f"Column {min(odd)!r} is in only one of {first.file.path} and {layout.file.path}."
                )
        parser = replace(self, choices=self.choices.among(first.columns, {}))
        with ThreadPoolExecutor(THREADS) as pool, ThreadPoolExecutor(THREADS) as readers:
            parts, found = zip(
                *readers.map(partial(parser.spool, pool), range(len(layouts)), layouts), strict=True
            )
            evidence = add_evidence(found)
            for name in reversed(first.names[first.n_named :]):  # trailing separators make empty columns
                if evidence[name].examples:
                    break
                del evidence[name]
            point_by_default = all(layout.file.sep != ";" for layout in layouts)  # there, 1.234 may be 1234
            typing = decide(
                evidence, parser.choices, self.spelling, partial(locate, layouts), point_by_default
            )
            for number, (layout, of_file) in enumerate(zip(layouts, parts, strict=True)):
                if any(cast_wrongly(part, typing.readings) for part in of_file):
                    of_file[:] = replace(parser, casting=False).spool(pool, number, layout)[0]
            list(
                pool.map(
                    partial(convert_part, typing.readings), [part for of_file in parts for part in of_file]
                )
            )
        for layout, of_file in zip(layouts, parts, strict=True):
            refuse_totals(layout, of_file)
        return typing._replace(
            notices=[each for layout in layouts for each in layout.notices] + typing.notices
        ), list(parts)

    def spool(self, pool: Executor, number: int, layout: Layout) -> tuple[list[Part], Found]:
        """Split one file on this thread, while the pool looks at its batches and writes them."""
        file, start = layout.file, layout.header_line
        if not file.spaced:
            with suppress(pa.ArrowInvalid, OSError, UnicodeError):  # the careful way names the cause
                parts, evidence = self.spool_batches(
                    pool, f"{number}-quick", layout, file.quick_batches(start, layout.names)
                )
                # Arrow takes a line of spaces for a row of one field.
                if len(layout.names) > 1 or not any(part.read().column(0).null_count for part in parts):
                    return parts, evidence
        return self.spool_batches(
            pool, f"{number}-careful", layout, file.careful_batches(start, layout.names)
        )

    def spool_batches(
        self, pool: Executor, prefix: str, layout: Layout, batches: Iterator[pa.RecordBatch]
    ) -> tuple[list[Part], Found]:
        running: deque[Future[tuple[Part, Found]]] = deque()
        parts, evidence = [], dict.fromkeys(layout.columns, Evidence())

        def finish_one() -> Found:
            part, found = running.popleft().result()
            parts.append(part)
            return add_evidence([evidence, found])

        for place, batch in enumerate(filter(len, batches)):
            running.append(
                pool.submit(self.spool_batch, layout, batch, self.folder / f"{prefix}-{place}.arrow")
            )
            if len(running) > THREADS + 1:
                evidence = finish_one()
        while running:
            evidence = finish_one()
        return parts, evidence

    def spool_batch(self, layout: Layout, batch: pa.RecordBatch, path: Path) -> tuple[Part, Found]:
        texts = dict(zip(layout.names, batch.columns, strict=True))
        texts |= {
            name: pa.repeat(pa.scalar(value, pa.string()), len(batch))
            for name, value in layout.partition.items()
        }
        columns, evidence = {}, {}
        for name, text in texts.items():
            columns[name], evidence[name] = self.survey(name, self.spelling.unmarked(text))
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
