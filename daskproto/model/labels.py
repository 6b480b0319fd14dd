"""Writing labels and prototypes to files."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..io.staging import replacing
from ..kernels.arrays import Prototypes
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.passes import discard, run_pass
from ..table.scheduling import compute_call, require_visible
from ..table.table import Table
from .keys import Keys
from .model import Model
from .parts import Splitter
from .scoring import Scorer

FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
SUFFIXES = (".parquet", ".csv")


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def write_csv(frame: pd.DataFrame, file: Any, header: bool = True) -> None:
    safe = frame.apply(lambda column: column.map(as_text) if column.dtype.kind == "O" else column)
    safe.rename(columns=as_text).to_csv(file, index=False, header=header)


def write_prototypes(model: Model, path: Path) -> None:
    frame = model.frame()
    if model.renamed:
        frame.insert(len(frame.columns), "name", model.names, allow_duplicates=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(frame, file)


def check_output(path: str | os.PathLike[str], key: list[str]) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"Labels are written as Parquet or CSV, so {path} must end in .parquet or .csv.")
    if clash := {"cluster", "cost"} & set(key):
        raise ValueError(
            f"The key cannot be named {min(clash)!r}, since the labels have such a column. Rename it."
        )


def refuse_to_replace_data(path: str | os.PathLike[str], names: list[str]) -> None:
    """Refuse a file that has the clustered columns: a DataFrame does not say which file it came from."""
    file = Path(path).expanduser()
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

    def write(self, folder: Path, chunk: Chunk) -> None:
        require_visible(folder)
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
        with pa.ipc.new_file(str(folder / str(chunk.number)), schema) as writer:
            writer.write(pa.table(columns, schema.names).cast(schema))


def own_fields(names: pa.Array | None, splitter: Splitter | None) -> dict[str, pa.DataType]:
    fields = {"cluster": pa.int32(), "cost": pa.float32()} | ({"name": pa.string()} if names else {})
    return fields | {f"cost_{name}": pa.float32() for name in (splitter.names if splitter else ())}


def join_chunks(folder: Path, n_chunks: int, schema: pa.Schema, target: Path) -> None:
    require_visible(folder)

    def take(number: int) -> pa.Table:
        with pa.OSFile(str(folder / str(number))) as file:
            return pa.ipc.open_file(file).read_all()

    if target.suffix.lower() == ".parquet":
        repeating = ["cluster", *(field.name for field in schema if field.type == pa.string())]
        with pq.ParquetWriter(target, schema, use_dictionary=repeating) as writer:
            for number in range(n_chunks):
                writer.write_table(take(number))
        return
    with target.open("w", encoding="utf-8", newline="") as file:
        write_csv(schema.empty_table().to_pandas(), file)
        for number in range(n_chunks):
            write_csv(take(number).to_pandas(integer_object_nulls=True), file, header=False)


def write_labels(
    model: Model,
    table: Table,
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
    keys = Keys.of(table, key, keep, own_fields(names, splitter))
    labeller = Labeller(Scorer.of(table, encoder, pruning), model.prototypes, keys, names, splitter)
    schema = labeller.schema
    with replacing(path) as target:
        if table.n_rows:
            run_pass(
                table, "write", encoder.names + keys.sources, partial(labeller.write, target.parent), discard
            )
        join = partial(join_chunks, target.parent, table.n_chunks, schema, target)
        if table.source.in_memory or table.n_chunks <= 1:
            join()
        else:
            compute_call("join", join)
        table.check_unchanged()
