"""Tables in memory: pandas, Polars, Arrow, and whatever else exports Arrow."""

from collections.abc import Collection, Hashable, Sized
from typing import Any, NoReturn

import pandas as pd
import pyarrow as pa

from ..arrays import Array
from ..schema.choices import Choices
from ..table.schema import Schema
from ..table.table import Table
from .pieces import ArrowPiece, to_arrow
from .request import Request
from .types import pandas_types, unique_names


def frame_piece(frame: pd.DataFrame, only: Collection[Hashable] = ()) -> ArrowPiece:
    """Convert a frame; or `only` some columns, if it has them all under those names."""
    names = unique_names(frame.columns.tolist())
    wanted = set(only)
    if not wanted or not wanted.issubset(names):
        wanted = set(names)
    columns = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if name in wanted:
            columns[name] = to_arrow(column.array)
    return ArrowPiece(columns)


def with_keys(frame: pd.DataFrame, key: Collection[Hashable]) -> pd.DataFrame:
    """Add, as the last columns, any levels of the index that the key names. The frame may be Dask's."""
    for name in key:
        if not isinstance(name, str) or name in frame.columns:
            continue
        if name == frame.index.name:
            frame = frame.assign(**{name: frame.index})
        elif name in getattr(frame.index, "names", ()):  # Dask's index has no levels
            frame = frame.assign(**{name: frame.index.get_level_values(name)})
    return frame


def aliases_of(columns: pd.Index) -> dict[str, Hashable]:
    """Give the names that are not text, by the text that stands for each."""
    return {str(name): name for name in columns.tolist() if not isinstance(name, str)}


def from_pandas(frame: pd.DataFrame, choices: Choices) -> Table:
    frame = with_keys(frame, choices.key)
    if choices.fitted and not choices.keep_all:
        piece = frame_piece(frame, only=choices.read)  # converting what a model never reads takes time
    else:
        piece = frame_piece(frame)
    return Table(Schema.of(piece.types, aliases=aliases_of(frame.columns)), piece.as_source(len(frame)))


def read_pandas(frame: pd.DataFrame, request: Request) -> Table:
    return from_pandas(frame, request.choices)


def read_records(records: dict[Hashable, Any] | Array, request: Request) -> Table:
    return from_pandas(pd.DataFrame(records), request.choices)


def is_stream(data: object) -> bool:
    """Tell a source that hands out its rows once from a table or a frame, which keeps them."""
    return not isinstance(data, Sized) and not hasattr(data, "columns")


def read_arrow(data: object, request: Request) -> Table:
    rows = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
    if not len(rows) and is_stream(data):
        raise ValueError(
            f"The {type(data).__name__} gave no rows. A stream can be read only once, and this one is "
            "empty or was already read. Open it again, or keep its rows with pyarrow.table(stream)."
        )
    types = pandas_types(rows.schema, request.choices.named)
    piece = ArrowPiece({name: rows[name] for name in types})
    return Table(Schema.of(types), piece.as_source(len(rows)))


def refuse_lazy_polars(frame: object, request: Request) -> NoReturn:
    raise ValueError("Collect the Polars LazyFrame first, or write it out with sink_parquet.")
