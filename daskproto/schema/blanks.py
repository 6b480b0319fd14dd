"""Counting the rows that have no value in any clustered column, which take no part in a fit."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Array
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.passes import run_pass
from ..table.table import Table


def blank_rows(chunk: Chunk, columns: Sequence[Column]) -> Array:
    """Tell for each row whether it has no value in any of these columns."""
    blank = np.ones(chunk.n_rows, bool)
    for column in columns:
        if column.usage is Usage.NUMERIC:
            blank &= np.isnan(chunk.numbers(column))
        else:
            indices, lookup = chunk.codes(column)
            blank &= (lookup == column.codes[None])[indices]
        if not blank.any():
            break
    return blank


def weigh_chunk(columns: Sequence[Column], weighted: bool, chunk: Chunk) -> float:
    blank = blank_rows(chunk, columns)
    return float(chunk.weights[blank].sum() if weighted and chunk.weights is not None else blank.sum())


def weigh_blank_rows(table: Table, features: Sequence[Column], weighted: bool = False) -> float:
    """Give the number or weight of the blank rows. It takes a pass only where nothing else settles it."""
    if not features or not all(column.n_missing for column in features):
        return 0
    names, store = [column.name for column in features], table.source.store
    counted = store.manifest.blank if store and not table.source.converters else None
    weighted = weighted and table.weights is not None
    if counted and counted.columns == names and not (weighted and counted.rows):
        return counted.rows
    return run_pass(table, "scan", names, partial(weigh_chunk, features, weighted), math.fsum)
