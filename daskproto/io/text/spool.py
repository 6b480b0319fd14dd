"""A table of text files, whose every pass reads the scratch folder that they were parsed into."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from ...files.scratch import ScratchFolder, new_scratch
from ...files.spool import map_batch
from ...schema.choices import Choices
from ...table.chunk import Columns
from ...table.scheduling import compute_call
from ...table.schema import Schema
from ...table.source import FileSource
from ...table.table import Table
from ..listing import File
from ..pieces import ArrowPiece
from ..request import Files, Request
from .column_types import with_typing
from .parse import Parser

# Files of up to this many bytes in all are not worth a trip to a worker.
MOST_BYTES_PARSED_HERE = 2**24

# The last spool that this process had to make again, by the folder of the first. Each task on a worker may
# have its own copy of a Spool, so only the module can keep them from all parsing the files.
_remade: dict[Path, ScratchFolder] = {}
_remaking = threading.Lock()


@dataclass
class Spool:
    """A scratch folder, and how to fill it. A copy that outlives the folder parses the files again."""

    parser: Parser
    scratch: ScratchFolder | None  # keeps the folder from being removed; None in a pickled copy

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"scratch": None}

    def mapped(self, file_name: str) -> pa.RecordBatch:
        try:
            return map_batch(self.parser.folder / file_name)
        except FileNotFoundError:
            with _remaking:
                return map_batch(self._remade_folder() / file_name)

    def _remade_folder(self) -> Path:
        """Give a folder with the same batches under the same names."""
        lost_folder = self.parser.folder
        if lost_folder not in _remade:
            _remade.clear()
            scratch = new_scratch()
            replace(self.parser, folder=scratch.path).parse()
            _remade[lost_folder] = scratch
        return _remade[lost_folder].path


@dataclass(frozen=True)
class ParsedPiece:
    """One batch of a spool, as a piece of a table."""

    spool: Spool
    file_name: str  # rather than the batch, whose schema would make a wide table's graph large

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self.spool.mapped(self.file_name)
        return ArrowPiece({name: rows[name] for name in names}).read(names, start, stop)


def read_text(files: Files, request: Request) -> Table:
    """Parse text files into a scratch folder, and give the table that reads it."""
    scratch = new_scratch(request.scratch)
    parser = Parser(
        fs=files.fs,
        files=[File(path, files.root) for path in files.paths],
        dialect=request.options.dialect,
        spelling=request.options.spelling,
        choices=request.choices,
        folder=scratch.path,
    )
    if sum(files.sizes.values()) > MOST_BYTES_PARSED_HERE:
        typing, batches_by_file = compute_call("parse", parser.parse)
    else:
        typing, batches_by_file = parser.parse()

    spool = Spool(parser, scratch)
    pieces = []
    lengths = []
    rows_by_path = {}
    for path, batches in zip(files.paths, batches_by_file, strict=True):
        pieces += [ParsedPiece(spool, batch.path.name) for batch in batches]
        lengths += [batch.n_rows for batch in batches]
        rows_by_path[path] = sum(batch.n_rows for batch in batches)
    source = FileSource(pieces=pieces, lengths=lengths, watch=files.watch, files=files.as_shown(rows_by_path))
    # The stamp is older than the parse, so a change during that is noticed too.
    table = Table(Schema({}, from_text=True), source, stamp=files.stamp)
    return with_typing(table, typing, Choices())  # the user's markers are null in the spool already
