"""Parse blocks on a few threads, spool each under its own best guess, and redo those that guessed wrong."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from . import blocks
from .blocks import Block, Place
from .decide import Rule, Unreadable, conventions, decide, explain, make_rule
from .layout import Layout, find_layout
from .options import Parsed, TextOptions, Wanted
from .rows import split_block
from .survey import Evidence, Reading, Survey
from .totals import ends_with_sums, last_filled, totals_label

MAX_THREADS = 8


class Task(NamedTuple):
    file: int
    layout: Layout
    block: Block
    path: str


class Spooled(NamedTuple):
    file: int
    place: Place
    path: str
    rows: int
    evidence: list[Evidence]
    readings: tuple[Reading | None, ...]  # one for each column written; None where the block had no guess
    last: int | None  # the last row that has a value
    totals: str | None  # its label, if it looks like totals


def parse_text(paths: Sequence[str], folder: str, options: TextOptions, wanted: Wanted) -> Parsed:
    """Read text files with the same columns into Arrow IPC files in `folder`.

    Types are decided over whole columns. Whatever cannot be read, or could be read in two ways, raises
    a ValueError that names the line and the option that settles it.
    """
    if not paths:
        raise ValueError("There are no files to read.")
    layouts = [find_layout(os.fspath(path), options, wanted.types or ()) for path in paths]
    names = layouts[0].names
    for layout in layouts:
        if odd := sorted(set(names) ^ set(layout.names)):
            raise ValueError(f"Column {odd[0]!r} is in only one of {paths[0]} and {layout.source.path}.")
    wanted = wanted.among(names)
    rules = [make_rule(name, position, wanted) for position, name in enumerate(names)]
    spooler = Spooler(rules, layouts[0].named, options)
    os.makedirs(folder, exist_ok=True)

    evidence = [Evidence() for _ in names]
    files: dict[int, list[tuple[str, int]]] = {}
    ends: dict[int, Spooled] = {}
    guesses: dict[tuple[Reading | None, ...], list[str]] = {}
    for piece in _map(spooler.spool, _tasks(layouts, folder)):
        if piece.rows:
            files.setdefault(piece.file, []).append((piece.path, piece.rows))
            if piece.last is not None:
                ends[piece.file] = piece._replace(evidence=[])
            guesses.setdefault(piece.readings, []).append(piece.path)
            for whole, part in zip(evidence, piece.evidence, strict=True):
                whole.add(part)
    for end in ends.values():
        if end.totals:
            raise _totals_error(end, f"is labelled {end.totals!r}")

    table = conventions(evidence, ";" if any(layout.source.sep == ";" for layout in layouts) else ",")
    try:
        final = [decide(found, rule, options, table) for found, rule in zip(evidence, rules, strict=True)]
    except Unreadable as problem:
        raise ValueError(str(problem)) from None
    width = spooler.width(final)
    redo = {path for guess, group in guesses.items() if not _serve(guess, final[:width]) for path in group}
    if redo:
        tasks = (task for task in _tasks(layouts, folder) if task.path in redo)
        deque(_map(lambda task: spooler.spool(task, final), tasks), maxlen=0)
    for file, end in ends.items():
        if ends_with_sums(files[file], end.path, end.last or 0):
            raise _totals_error(end, "adds up the rows above it")

    notes = [note for layout in layouts for note in layout.notes]
    formats = {}
    for found, rule, reading in zip(evidence, rules, final, strict=True):
        notes += explain(found, rule, options, reading)
        used = {"decimal": reading.decimal, "dayfirst": reading.dayfirst}
        if used := {option: value for option, value in used.items() if value is not None}:
            formats[rule.name] = used
    schema = pa.schema([(names[at], final[at].type) for at in range(width)])
    pieces = [piece for of_file in files.values() for piece in of_file]
    return Parsed(schema, pieces, [file for file in files for _ in files[file]], formats, notes)


@dataclass(frozen=True)
class Spooler:
    rules: list[Rule]
    named: int
    options: TextOptions

    def spool(self, task: Task, final: Sequence[Reading] | None = None) -> Spooled:
        """Write one block, read as `final` says or else as the block itself suggests."""
        table = split_block(task.block, task.layout.names)
        place = Place(task.block.source, task.block.offset, 0)
        if not len(table):
            return Spooled(task.file, place, task.path, 0, [], (), None, None)
        surveys = [
            Survey(self._column(table, rule), place, key=rule.key, text=rule.kind == "word")
            for rule in self.rules
        ]
        evidence = [survey.evidence for survey in surveys]
        readings = final or self._guess(evidence, place.source.sep)
        readings = readings[: self.width(readings)]
        columns = {
            rule.name: survey.convert(reading or Reading(pa.null()))
            for rule, survey, reading in zip(self.rules, surveys, readings, strict=False)
        }
        batch = pa.record_batch(columns)
        with pa.OSFile(task.path, "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
            writer.write_batch(batch)
        last = last_filled(table)
        return Spooled(
            task.file,
            place,
            task.path,
            len(table),
            evidence,
            tuple(readings),
            last,
            None if last is None else totals_label(table[: last + 1]),
        )

    def width(self, readings: Sequence[Reading | None]) -> int:
        """Count the columns, less the empty and nameless ones that trailing separators make."""
        width = len(readings)
        while width > self.named and readings[width - 1] == Reading(pa.null()):
            width -= 1
        return width

    def _column(self, table: pa.Table, rule: Rule) -> pa.Array:
        chunks = table[rule.name]
        column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        if not self.options.missing:
            return column
        markers = pa.array([str(marker).strip() for marker in self.options.missing])
        return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(column), markers), None, column)

    def _guess(self, evidence: list[Evidence], sep: str) -> Sequence[Reading | None]:
        table = conventions(evidence, sep)
        guesses: list[Reading | None] = []
        for found, rule in zip(evidence, self.rules, strict=True):
            try:
                guesses.append(decide(found, rule, self.options, table))
            except Unreadable:  # the rest of the column may yet settle it
                guesses.append(None)
        return guesses


def _totals_error(end: Spooled, sign: str) -> ValueError:
    line = end.place._replace(row=end.last or 0)
    return ValueError(
        f"The last row looks like totals: {line} {sign}. Delete it, or move it up if it is data."
    )


def _serve(guesses: Sequence[Reading | None], final: Sequence[Reading]) -> bool:
    pairs = zip(guesses, final, strict=False)
    return len(guesses) == len(final) and all(guess and guess.serves(reading) for guess, reading in pairs)


def _tasks(layouts: list[Layout], folder: str) -> Iterator[Task]:
    for file, layout in enumerate(layouts):
        # Each column of a block has a fixed cost, so wide tables take larger blocks.
        size = blocks.BLOCK_BYTES * min(1 + len(layout.names) // 500, 4)
        for number, block in enumerate(layout.source.blocks(layout.start, size)):
            yield Task(file, layout, block, os.path.join(folder, f"text-{file}-{number}.arrow"))


def _map(function: Callable[[Task], Spooled], tasks: Iterable[Task]) -> Iterator[Spooled]:
    """Map in order, reading only a little ahead of the threads."""
    threads = min(pa.cpu_count(), MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Spooled]] = deque()
        for task in tasks:
            running.append(pool.submit(function, task))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
