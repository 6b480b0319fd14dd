"""The kinds of column."""

from typing import Any

from ..table.schema import Schema


def schema_from_json(saved: dict[str, Any]) -> Schema:
    return Schema.from_json(saved)


def leading_columns(schema: Schema) -> list[str]:
    """Give the columns that outweigh all others, so that clusters and an index's cells follow them alone."""
    return schema.location
