"""Writing labels and prototypes to files."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..files.paths import is_clutter, local_output
from ..files.staging import publish, replacing, staging
from ..solver.kernels.arrays import Prototypes
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import compute_call, require_visible
from ..table.tree import discard
from .keys import Keys
from .model import Model
from .parts import Splitter
from .scoring import Scorer
from .sheets import write_frame, write_rows

PART = "labels-{:08}.parquet"
LABEL_SUFFIXES = (".parquet", ".csv")


def write_prototypes(model: Model, path: Path) -> None:
    frame = model.frame()
    if model.renamed:
        frame.insert(len(frame.columns), "name", model.names, allow_duplicates=True)
    write_frame(frame, path)


def is_folder(path: str | os.PathLike[str]) -> bool:
    """A Path drops its last slash, so for one of those it is enough to have no suffix."""
    return os.fspath(path).endswith(("/", os.sep)) or (not isinstance(path, str) and not Path(path).suffix)


def check_output(path: str | os.PathLike[str], key: list[str]) -> None:
    local_output(path)
    if Path(path).suffix.lower() not in LABEL_SUFFIXES and not is_folder(path):
        raise ValueError(
            f"Labels are written as Parquet or CSV, so {path} must end in .parquet or .csv, "
            "or in / for a folder of Parquet parts."
        )
    if clash := {"cluster", "cost"} & set(key):
        raise ValueError(
            f"The key cannot be named {min(clash)!r}, since the labels have such a column. Rename it."
        )


def refuse_to_replace_data(path: str | os.PathLike[str], names: list[str]) -> None:
    """Refuse a file that has the clustered columns: a DataFrame does not say which file it came from."""
    file = local_output(path)
    if not file.is_file():
        return
    with file.open("rb") as opened:
        head = opened.read(2**16).decode(errors="replace")
    with suppress(pa.ArrowException, OSError):
        head = ",".join(pq.read_schema(file).names)
    fields = set(re.split(r"""["\ufeff ]*(?:[,;|\t\r\n]|^)["\ufeff ]*""", head))
    if fields >= set(names) and not fields >= {"cluster", "cost"}:
        raise ValueError(
            f"{path} holds the table's columns, and would be overwritten. Choose another output."
        )


@dataclass
class Labeller:
    scorer: Scorer
    prototypes: Prototypes
    keys: Keys
    names: pa.Array | None
    splitter: Splitter | None

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.keys.fields | own_fields(self.names, self.splitter))

    def table(self, chunk: Chunk) -> pa.Table:
        rows, schema = self.scorer.assign(chunk, self.prototypes), self.schema
        labels = self.scorer.labels(rows).reshape(-1)[: chunk.n_rows]
        columns = self.keys.arrays(chunk, np.arange(chunk.start, chunk.start + chunk.n_rows))
        columns += [pa.array(labels), pa.array(rows.per_row(rows.state.costs), mask=labels < 0)]
        if self.names:
            columns.append(self.names.take(pa.array(labels, mask=labels < 0)))
        if self.splitter:
            columns += [
                pa.array(part, from_pandas=True) for part in self.splitter.split(rows).T.astype(np.float32)
            ]
        return pa.table(columns, schema.names).cast(schema)

    def spool(self, target: Path, chunk: Chunk) -> None:
        """Put a chunk's rows beside `target`, for `join_chunks`."""
        require_visible(target.parent)
        if target.suffix.lower() == ".csv":
            write_rows(self.table(chunk), target.parent / str(chunk.number))
        else:
            with pa.ipc.new_file(str(target.parent / str(chunk.number)), self.schema) as writer:
                writer.write(self.table(chunk))

    def write_part(self, folder: Path, chunk: Chunk) -> None:
        require_visible(folder)
        with parquet_writer(folder / PART.format(chunk.number), self.schema) as writer:
            writer.write_table(self.table(chunk))


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    repeating = ["cluster", *(field.name for field in schema if field.type == pa.string())]
    return pq.ParquetWriter(path, schema, use_dictionary=repeating)


def own_fields(names: pa.Array | None, splitter: Splitter | None) -> dict[str, pa.DataType]:
    fields = {"cluster": pa.int32(), "cost": pa.float32()} | ({"name": pa.string()} if names else {})
    return fields | {f"cost_{name}": pa.float32() for name in (splitter.names if splitter else ())}


def join_chunks(n_chunks: int, schema: pa.Schema, target: Path) -> None:
    require_visible(target.parent)
    parts = [target.parent / str(number) for number in range(n_chunks)]
    if target.suffix.lower() == ".csv":
        write_frame(pd.DataFrame(columns=schema.names), target)
        with target.open("ab") as file:
            for part in parts:
                file.write(part.read_bytes())
        return
    with parquet_writer(target, schema) as writer:
        for part in parts:
            writer.write_table(pa.ipc.open_file(part.read_bytes()).read_all())


def write_labels(
    model: Model,
    runner: Runner,
    pruning: Pruning,
    path: str | os.PathLike[str],
    key: list[str],
    keep: list[str],
    explain: bool = False,
) -> None:
    """Write the key or row number, cluster and cost of every row. On a cluster, workers do all of it."""
    check_output(path, key)
    encoder = model.objective.encoder
    refuse_to_replace_data(path, encoder.names)
    names, splitter = (
        pa.array(model.names) if model.renamed else None,
        Splitter.of(model) if explain else None,
    )
    keys = Keys.of(runner.table, key, keep, own_fields(names, splitter))
    labeller = Labeller(Scorer.of(runner.table, encoder, pruning), model.prototypes, keys, names, splitter)
    (write_parts if is_folder(path) else write_joined)(labeller, runner, encoder.names + keys.sources, path)


def write_joined(
    labeller: Labeller, runner: Runner, columns: list[str], path: str | os.PathLike[str]
) -> None:
    with replacing(path) as target:
        if runner.table.n_rows:
            runner.run("write", columns, partial(labeller.spool, target), discard)
        join = partial(join_chunks, runner.table.n_chunks, labeller.schema, target)
        if runner.table.source.is_in_memory() or runner.table.n_chunks <= 1:
            join()
        else:
            compute_call("join", join)
        runner.table.check_unchanged()


def write_parts(labeller: Labeller, runner: Runner, columns: list[str], path: str | os.PathLike[str]) -> None:
    """Write a Parquet file for each chunk. The folder takes the place of nothing but earlier such labels."""
    target = local_output(path)
    with staging(target) as new:
        earlier = os.listdir(target) if target.is_dir() else []
        only_labels = all(re.fullmatch(r"labels-\d+\.parquet", name) or is_clutter(name) for name in earlier)
        if target.is_file() or not only_labels:
            raise FileExistsError(f"{path} holds something other than labels. Choose another folder.")
        (folder := new / target.name).mkdir()
        if runner.table.n_rows:
            runner.run("write", columns, partial(labeller.write_part, folder), discard)
        else:
            parquet_writer(folder / PART.format(0), labeller.schema).close()
        runner.table.check_unchanged()
        publish(new, [target.name])
