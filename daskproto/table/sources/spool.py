"""Text files: parsed once into a scratch folder, which every pass then reads."""

import logging
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..chunk import Columns
from ..files import is_local, require_visible, stamp_files
from ..listing import File, partition_values
from ..scheduling import run_task
from ..staging import Scratch, sweep
from ..text import Parsed, TextOptions, Wanted, parse_text
from .source import ArrowPiece, Source, common_types

log = logging.getLogger("daskproto")
LARGEST_PARSED_HERE = 2**24  # bytes; a smaller file is not worth a trip to a worker
PREFIX = "daskproto-"
# The last spool that this process had to make again, by the folder of the first.
remade: dict[Path, Scratch] = {}
remaking = threading.Lock()


def new_scratch(parent: str | None = None) -> Scratch:
    folder = Path(parent or tempfile.gettempdir())
    sweep(folder, PREFIX)
    return Scratch(folder, PREFIX, 0o700)


class Spool:
    """Text files and their scratch folder. A copy that outlives the folder parses the files again."""

    def __init__(self, paths: list[str], options: TextOptions, wanted: Wanted, parent: str | None) -> None:
        self.paths, self.options, self.wanted = paths, options, wanted
        self.scratch = new_scratch(parent)
        self.folder = self.scratch.path

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scratch": None}

    def parse(self, folder: Path) -> Parsed:
        require_visible(self.paths[0])
        require_visible(folder)
        return parse_text(self.paths, str(folder), self.options, self.wanted)

    def open(self, name: str) -> pa.MemoryMappedFile:
        try:
            return pa.memory_map(str(self.folder / name))
        except FileNotFoundError:
            with remaking:
                if self.folder not in remade:
                    remade.clear()
                    self.parse((scratch := new_scratch()).path)
                    remade[self.folder] = scratch
                return pa.memory_map(str(remade[self.folder].path / name))


@dataclass
class SpooledPiece:
    spool: Spool
    name: str
    constants: dict[str, Any]  # from the names of the folders above the text file

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        with self.spool.open(self.name) as file:
            table = pa.ipc.open_file(file).read_all()
        columns = {
            name: pa.repeat(self.constants[name], len(table)) if name in self.constants else table[name]
            for name in names
        }
        yield from ArrowPiece(columns).read(names, start, stop)


def from_text(
    fs: Any, files: Sequence[File], options: TextOptions, wanted: Wanted, scratch: str | None
) -> Source:
    paths = [file.path for file in files]
    if not is_local(fs):
        raise ValueError(f"Text files must be local. Download {paths[0]}, or convert it to Parquet.")
    spool = Spool(paths, options, wanted, scratch)
    parse = partial(spool.parse, spool.folder)
    parsed = run_task("parse", parse) if sum(map(fs.size, paths)) > LARGEST_PARSED_HERE else parse()
    for note in parsed.notes:
        log.warning(note)
    types = dict(zip(parsed.schema.names, parsed.schema.types, strict=True))
    constants = [
        {name: value for name, value in values.items() if name not in types}
        for values in partition_values(files)
    ]
    parts = [
        (path, types | {name: pa.scalar(value).type for name, value in values.items()})
        for path, values in zip(paths, constants, strict=True)
    ]
    pieces, sizes = [], dict.fromkeys(paths, 0)
    for (piece, n_rows), file in zip(parsed.pieces, parsed.files, strict=True):
        pieces.append(SpooledPiece(spool, os.path.basename(piece), constants[file]))
        sizes[paths[file]] += n_rows
    return Source(
        common_types(parts),
        pieces,
        [n_rows for _, n_rows in parsed.pieces],
        stamp=partial(stamp_files, fs, paths),
        text=True,
        files=sizes,
        formats=parsed.formats,
    )
