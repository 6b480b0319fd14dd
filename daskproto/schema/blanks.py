"""Counting the rows that have no value in any clustered column, which take no part in a fit."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Mask
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.runner import Runner


def missing_rows(chunk: Chunk, column: Column) -> Mask:
    if column.usage is Usage.NUMERIC:
        return np.isnan(chunk.numbers(column))
    indices, lookup = chunk.codes(column)
    means_missing = lookup == column.codes[None]  # blank text may, as well as null
    return means_missing[indices]


def blank_rows(chunk: Chunk, columns: Sequence[Column]) -> Mask:
    """Tell for each row whether it has no value in any of these columns."""
    blank = np.ones(chunk.n_rows, bool)
    for column in columns:
        blank &= missing_rows(chunk, column)
        if not blank.any():
            break
    return blank


def weigh_chunk(columns: Sequence[Column], weighted: bool, chunk: Chunk) -> float:
    blank = blank_rows(chunk, columns)
    if weighted and chunk.weights is not None:
        return float(chunk.weights[blank].sum())
    return float(blank.sum())


def weigh_blank_rows(runner: Runner, features: Sequence[Column], weighted: bool = False) -> float:
    """Give the number or weight of the blank rows. It takes a pass only where nothing else settles it."""
    if not features or not all(
        column.n_missing for column in features
    ):  # one full column leaves no row blank
        return 0
    names = [column.name for column in features]
    weighted = weighted and runner.table.weights is not None
    store = runner.table.unconverted_store
    n_blank = store.count_blank_rows(names) if store else None
    # A store knows how many there are, but not what they weigh, unless there are none.
    if n_blank is not None and (n_blank == 0 or not weighted):
        return n_blank
    return runner.run("scan", names, partial(weigh_chunk, features, weighted), math.fsum)
