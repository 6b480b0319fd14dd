"""Counting the rows that have no value in any clustered column, which take no part in a fit."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from .chunk import Chunk
from .schema import Column
from .table import Table


def weigh_chunk(columns: Sequence[Column], weighted: bool, chunk: Chunk) -> float:
    blank = np.ones(chunk.n_rows, bool)
    for column in columns:
        if column.usage == "numeric":
            blank &= np.isnan(chunk.numbers(column))
        else:
            indices, lookup = chunk.codes(column)
            blank &= (lookup == column.codes[None])[indices]
        if not blank.any():
            return 0
    return float(blank.sum() if chunk.weights is None or not weighted else chunk.weights[blank].sum())


def weigh_blank_rows(table: Table, features: Sequence[Column], weighted: bool = False) -> float:
    """Give the number or weight of the blank rows. It takes a pass only where nothing else settles it."""
    features = [column.tidied(folding=False) for column in features]
    if not features or not all(column.n_missing for column in features):
        return 0
    names, store = [column.name for column in features], table.source.store
    weighted = weighted and table.weights is not None
    if store and store.blank and store.blank["columns"] == names and not (weighted and store.blank["rows"]):
        return store.blank["rows"]
    return table.fold("scan", names, partial(weigh_chunk, features, weighted), math.fsum)
