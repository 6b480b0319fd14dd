"""The kinds of column."""

from ..table.schema import Schema


def leading_columns(schema: Schema) -> list[str]:
    """Give the columns that outweigh all others, so that clusters and an index's cells follow them alone."""
    return schema.location
