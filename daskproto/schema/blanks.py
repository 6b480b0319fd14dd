"""Counting the rows that have no value in any clustered column, which take no part in a fit."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Array
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.runner import Runner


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


def weigh_blank_rows(runner: Runner, features: Sequence[Column], weighted: bool = False) -> float:
    """Give the number or weight of the blank rows. It takes a pass only where nothing else settles it."""
    if not features or not all(column.n_missing for column in features):
        return 0
    names = [column.name for column in features]
    store = runner.table.unconverted_store
    counted = store.count_blank_rows(names) if store else None
    weighted = weighted and runner.table.weights is not None
    if counted == 0 or (counted and not weighted):
        return counted
    return runner.run("scan", names, partial(weigh_chunk, features, weighted), math.fsum)
