"""What goes in the files of labels and of prototypes, and where they may be written."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..files.outputs import Output
from ..solver.kernels.arrays import Prototypes
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.table import Table
from ..table.values import as_nullable
from .keys import Keys
from .model import Model
from .parts import Splitter
from .saved_labels import SavedLabels
from .scoring import Scorer
from .writing import LABEL_PARTS, RowResults, drafting_rows, write_file, write_folder, write_frame

LABEL_SUFFIXES = (".parquet", ".csv")
LABEL_FIELDS = {"cluster": pa.int32(), "cost": pa.float32()}  # that every file of labels has
HEADER_BYTES = 2**16  # of a text file, which is room for thousands of names
# What stands between the names of a header: any usual separator, with quotes, spaces or a byte order mark.
BETWEEN_NAMES = r"""["\ufeff ]*(?:[,;|\t\r\n]|^)["\ufeff ]*"""


def write_prototypes(model: Model, output: Output) -> None:
    frame = model.frame()
    if model.renamed:
        frame.insert(len(frame.columns), "name", model.names, allow_duplicates=True)
    with output.replacing() as file:
        write_frame(frame, file)


def is_folder(output: Output) -> bool:
    """Tell whether the user means a folder."""
    if str(output).endswith(("/", os.sep)):
        return True
    # A Path drops its last slash, so for one of those it is enough to have no suffix.
    return not isinstance(output.given, str) and not Path(output.given).suffix


def check_labels_output(output: Output) -> None:
    """Refuse a place that labels cannot go to, before any long work."""
    if is_folder(output):
        output.check_parts(LABEL_PARTS)
        return
    if Path(output.given).suffix.lower() not in LABEL_SUFFIXES:
        raise ValueError(
            f"Labels are written as Parquet or CSV, so {output} must end in .parquet or .csv, "
            "or in / for a folder of Parquet parts."
        )
    output.check_file()


def check_key(key: list[str]) -> None:
    for name in LABEL_FIELDS:
        if name in key:
            raise ValueError(
                f"The key cannot be named {name!r}, since the labels have such a column. Rename it."
            )


def names_in_file(file: Output) -> set[str]:
    """Give a Parquet file's columns. Of any other file, give the first fields, which include its header."""
    with file.open() as opened:
        header = opened.read(HEADER_BYTES).decode(errors="replace")
        with suppress(pa.ArrowException, OSError):
            header = ",".join(pq.read_schema(opened).names)
    return set(re.split(BETWEEN_NAMES, header))


def refuse_to_replace_data(output: Output, clustered: list[str]) -> None:
    """Refuse a file that has the clustered columns: a DataFrame does not say which file it came from."""
    if not output.is_file():
        return
    names = names_in_file(output)
    holds_labels = names.issuperset(LABEL_FIELDS)  # earlier labels may have kept all the table's columns
    if names.issuperset(clustered) and not holds_labels:
        raise ValueError(
            f"{output} holds the table's columns, and would be overwritten. Choose another output."
        )


def result_fields(names: pa.Array | None, splitter: Splitter | None) -> dict[str, pa.DataType]:
    """Give the columns that follow the keys."""
    fields = dict(LABEL_FIELDS)
    if names is not None:
        fields["name"] = pa.string()
    if splitter is not None:
        fields |= {f"cost_{name}": pa.float32() for name in splitter.names}
    return fields


@dataclass(frozen=True, kw_only=True)
class Labeller:
    """Makes each chunk's rows of a file of labels."""

    scorer: Scorer
    prototypes: Prototypes
    saved: SavedLabels | None  # by the fit, which spares assigning the rows again
    keys: Keys
    names: pa.Array | None  # of the clusters, if the user chose them
    splitter: Splitter | None  # if each column's part of the cost is wanted

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.keys.fields | result_fields(self.names, self.splitter))

    def columns(self, chunk: Chunk) -> dict[str, pa.Array]:
        """Give the schema's columns. A blank row has the label -1, and no cost or name."""
        parts = []
        if self.saved:
            labels, costs = self.saved.read(chunk)
        else:
            rows = self.scorer.assign(chunk, self.prototypes)
            labels = self.scorer.labels(rows).reshape(-1)[: chunk.n_rows]
            costs = rows.per_row(rows.assignment.costs)
            if self.splitter is not None:
                parts = list(self.splitter.split(rows).T.astype(np.float32))
        has_cluster = labels >= 0

        arrays = self.keys.arrays(chunk, np.arange(chunk.start, chunk.start + chunk.n_rows))
        arrays.append(pa.array(labels))
        arrays.append(as_nullable(costs, has_cluster))
        if self.names is not None:
            arrays.append(self.names.take(as_nullable(labels, has_cluster)))
        arrays += [pa.array(part, from_pandas=True) for part in parts]  # NaN becomes null
        return {field.name: array.cast(field.type) for field, array in zip(self.schema, arrays, strict=True)}


def labelled_rows(
    model: Model,
    table: Table,
    pruning: Pruning,
    key: list[str],
    keep: list[str],
    *,
    explain: bool = False,
    saved: SavedLabels | None = None,
) -> RowResults:
    """Give the key or row number, cluster and cost of every row. If they were `saved`, none is assigned."""
    encoder = model.objective.encoder
    check_key(key)
    names = pa.array(model.names) if model.renamed else None
    splitter = Splitter.of(model) if explain else None
    keys = Keys.of(table, key, keep, taken=result_fields(names, splitter))
    labeller = Labeller(
        scorer=Scorer.of(table, encoder, pruning),
        prototypes=model.prototypes,
        saved=saved,
        keys=keys,
        names=names,
        splitter=splitter,
    )
    sources = keys.names if saved else encoder.names + keys.names
    return RowResults(schema=labeller.schema, sources=sources, of_chunk=labeller.columns)


def write_labels(
    model: Model,
    runner: Runner,
    pruning: Pruning,
    output: Output,
    key: list[str],
    keep: list[str],
    explain: bool = False,
) -> None:
    """Label every row, and write a file or a folder of them. On a cluster, workers label the rows."""
    refuse_to_replace_data(output, model.objective.encoder.names)
    results = labelled_rows(model, runner.table, pruning, key, keep, explain=explain)
    if is_folder(output):
        write_folder(results, runner, output)
        return
    with drafting_rows(output, runner.table) as draft:
        write_file(results, runner, draft)
