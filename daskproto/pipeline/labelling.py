"""Applying a model to a table."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..kernels.arrays import Array, Block, Prototypes, Totals
from ..solver.far import far_rows, precise_costs
from ..solver.points import Points, cost_matrix
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.opening import open_source
from ..table.sources.frames import from_pandas
from ..table.sources.renamed import by_position, matched
from ..table.sources.source import Source
from ..table.table import Table
from ..table.text import Wanted
from ..table.values import kind_of, value_type
from .encoding import Encoding
from .model import Model
from .passes import add_counted, count_chunk
from .scoring import Scorer

log = logging.getLogger("daskproto")
HOLDS = {
    "number": "numbers",
    "date": "dates",
    "duration": "durations",
    "boolean": "true and false",
    "other": "nested values",
}


def check_columns(source: Source, encoding: Encoding, what: str = "The table") -> None:
    if missing := [name for name in encoding.names if name not in source.types]:
        raise ValueError(
            f"{what} lacks the column{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}."
        )
    for column in encoding.columns:
        dtype = source.types[column.name]
        kinds = {kind_of(dtype), column.kind}
        zoned = [bool(getattr(value_type(each), "tz", None)) for each in (column.type, dtype)]
        if kinds == {"date"} and zoned[0] != zoned[1]:
            had, has = ("a time zone", "none") if zoned[0] else ("no time zone", "one")
            raise ValueError(
                f"Column {column.name!r} had {had} in the fit, but has {has} here, so its times may be "
                "hours apart from the fit's. Convert them, as with pandas' tz_localize."
            )
        # A column of NaN alone may stand for missing text, so floats are judged by their values.
        if (
            len(kinds) == 1
            or "empty" in kinds
            or kinds == {"number", "boolean"}
            or (column.kind == "text" and pa.types.is_floating(dtype))
        ):
            continue
        if not (
            kinds == {"number", "text"}
            and column.usage == "numeric"
            and (column.kind == "text" or source.plain)
        ):
            expected, found = (HOLDS.get(kind, kind) for kind in (column.kind, kind_of(dtype)))
            raise ValueError(
                f"Column {column.name!r} should hold {expected}, as it did in the fit, but it holds {found}."
            )


def under_models_names(model: Model, source: Source, names: list[str]) -> Source:
    columns = model.objective.columns
    if source.plain or (model.about["plain"] and not source.types.keys() >= set(names)):
        source = by_position(source, list(columns), [name for name in columns if name in names])
    return matched(source, names)


def open_for(
    model: Model, data: Any, options: dict[str, Any], key: Any = (), weights: Any = (), extras: bool = False
) -> Source:
    """Open a table by the model's schema, with its columns under the model's names."""
    features = model.objective.features
    columns = features.columns + (model.objective.extras.columns if extras else [])
    types = None if model.about["plain"] else {column.name: column.type for column in columns}
    wanted = Wanted(numeric=weights, key=key, types=types, formats=model.about["formats"])
    source = under_models_names(model, open_source(data, wanted, options), features.names)
    if extras:
        source = matched(source, [column.name for column in columns])
    check_columns(source, features)
    return source


def what_is_held(block: Block, offsets: Array) -> Array:
    """Tell for each column whether it has any value, and any that the model knows."""
    numbers, missing = ~np.isnan(block.numbers).all(axis=(0, 2)), np.diff(offsets)[:, None] - 2
    values, known = (block.codes != missing).any(axis=(0, 2)), (block.codes < missing).any(axis=(0, 2))
    return np.array([np.concatenate([numbers, values]), np.concatenate([numbers, known])])


def held_by_chunk(encoding: Encoding, chunk: Chunk) -> Array:
    return what_is_held(encoding.pack(chunk), encoding.metric.offsets)


def announce_useless(encoding: Encoding, table: Table) -> None:
    """Give notice of columns that say nothing to the model. The first rows nearly always clear them."""
    if not table.n_rows:
        return
    head = encoding.block(table.head(encoding.names))
    known = what_is_held(Block(*(field[:1] for field in head)), encoding.metric.offsets)[1]
    names = {
        column.name
        for column, fine in zip(encoding.columns, known, strict=True)
        if not fine and (column.moments or column.levels)
    }
    if not names:
        return
    suspects = encoding.only(names)
    held = table.fold("scan", suspects.names, partial(held_by_chunk, suspects), np.logical_or.reduce)
    for column, has_values, has_known in zip(suspects.columns, *held, strict=True):
        if not has_known:
            what = "only levels that the fit never saw" if has_values else "no usable value"
            log.warning("Column %r has %s, so the labels rest on the other columns.", column.name, what)


def labels_of(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Array:
    rows = scorer.assign(chunk, prototypes)
    chunk.memo.clear()
    return scorer.labels(rows)


def costs_of(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Array:
    block, metric = scorer.encoding.block(chunk), scorer.encoding.metric
    chunk.memo.clear()
    costs = cost_matrix(block, prototypes, metric).astype(float)
    far = far_rows(costs[:, 0], prototypes, metric)  # a row that is far from all is far from the first
    if len(far := far[far_rows(costs[far].min(axis=1), prototypes, metric)]):
        costs[far] = precise_costs(Points.pick(block, far), prototypes, metric)
    return costs


def in_memory(table: Table, names: list[str], work: Callable[[Chunk], Array], empty: Array) -> Array:
    return np.concatenate([empty, *table.each(work, table.load(names), "label")])


def of_partition(model: Model, work: Callable[[Chunk], Array], empty: Array, partition: pd.DataFrame) -> Any:
    names = model.objective.features.names
    source = under_models_names(model, from_pandas(partition), names)
    values = in_memory(Table(source, len(partition)), names, work, empty)
    return (
        pd.Series(values, partition.index, name="cluster")
        if values.ndim == 1
        else pd.DataFrame(values, partition.index)
    )


def per_row(model: Model, table: Table, pruning: Pruning, costs: bool = False) -> Any:
    """Give each row's label, or its cost to every prototype: at once for input in memory, else lazily."""
    encoding, source = model.objective.features, table.source
    work = partial(
        costs_of if costs else labels_of,
        Scorer.of(table, encoding, pruning),
        model.prototypes,
    )
    empty = np.empty((0, model.prototypes.k)) if costs else np.empty(0, np.int32)
    if source.in_memory:
        return in_memory(table, encoding.names, work, empty)
    if source.frame is not None:
        apply, frame = partial(of_partition, replace(model, sample=None), work, empty), source.frame
        return frame.map_partitions(apply, meta=apply(frame._meta))
    return table.lazy_array("label", encoding.names, work, empty)


def totals_for(model: Model, table: Table, pruning: Pruning) -> Totals:
    """Label a table, and sum each cluster's rows."""
    if not table.n_rows:
        return Totals.zeros(model.prototypes.k, model.metric)
    work = partial(count_chunk, Scorer.of(table, model.objective.features, pruning), model.prototypes)
    return table.fold("score", model.objective.features.names, work, add_counted)[0]
