"""From a table and a condition to the table of the rows that meet it."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Integers
from ..store.extending import settings_of
from ..store.reading import StoredTable
from ..table.chunk import Chunk
from ..table.column import Column, Reason
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.table import Table
from .conditions import Condition, refuse
from .predicates import Predicate, predicate_for
from .skipping import possible_stretches
from .sources import FilteredSource, RowFilter, Stretch

Matches = Counter[int]  # by the place of each stretch


def count_in_chunk(predicate: Predicate, starts: Integers, chunk: Chunk) -> Matches:
    """Count the matches of each stretch that has rows in a chunk. `starts` are the stretches' first rows."""
    matches = predicate.combine(lambda test: test.holds(chunk.columns[test.column.name]))
    first = int(starts.searchsorted(chunk.start, "right")) - 1
    stop = int(starts.searchsorted(chunk.start + chunk.n_rows))
    by_stretch = np.split(matches, starts[first + 1 : stop] - chunk.start)
    return Counter({place: int(np.count_nonzero(own)) for place, own in enumerate(by_stretch, first)})


def add_matches(parts: list[Matches]) -> Matches:
    return sum(parts, Counter())


def count_matches(typed: Table, stretches: list[Stretch], row_filter: RowFilter) -> Matches:
    """Make a pass over the filter's own columns, within the stretches."""
    if not stretches:
        return Counter()
    lengths = [len(stretch.rows) for stretch in stretches]
    source = FilteredSource.of(typed.source, stretches, lengths, row_filter=None)
    runner = Runner(replace(typed, source=source))
    count = partial(count_in_chunk, row_filter.predicate, np.cumsum([0, *lengths[:-1]]))
    return runner.run("filter", row_filter.names, count, add_matches)


def as_ingested(store: StoredTable, schema: Schema) -> Schema:
    """Forget what a store found out about its rows, and keep what its ingest was told."""
    settings = settings_of(store.manifest)
    told = {*settings.categorical, *settings.numeric, *schema.declared_columns}
    columns = [
        Column(
            name=name,
            type=column.type,
            dictionary=column.dictionary,
            ordered=column.ordered,
            usage=column.usage if name in told else None,
            reason=column.reason if column.reason in (Reason.KEY, Reason.LEFT_OUT) else None,
        )
        for name, column in schema.columns.items()
    ]
    return schema.updated(columns)


def filtered(table: Table, condition: Condition, typed: Table) -> Table:
    """Give a table's rows that meet a condition. `typed` has the same source, and the condition's columns."""
    row_filter = RowFilter(predicate_for(condition, typed.schema), typed.conversions)
    stretches = possible_stretches(table.source, row_filter)
    matches = count_matches(typed, stretches, row_filter)
    places = [place for place in range(len(stretches)) if matches[place]]
    if not places:
        refuse(f"matches none of the table's {table.n_rows:,} rows.")

    kept = [stretches[place] for place in places]
    source = FilteredSource.of(table.source, kept, [matches[place] for place in places], row_filter)
    schema = table.schema
    if isinstance(table.store, StoredTable):
        schema = as_ingested(table.store, schema)
    return replace(table, schema=schema, source=source, chunk_rows=0)
