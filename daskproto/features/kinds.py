"""The kinds of column, and which of them each column of a schema has. A new kind is listed here."""

from typing import Any, NamedTuple

from ..table.column import Column
from ..table.schema import Schema
from .category import Category
from .cyclic import Cyclic
from .location import Location
from .number import Number
from .ordered import Ordered
from .protocol import DeclaredKind, Feature, InferredKind

INFERRED_KINDS: tuple[InferredKind, ...] = (Number, Ordered, Category)
DECLARED_KINDS: tuple[DeclaredKind, ...] = (Cyclic, Location)
FEATURE_TYPES: dict[str, type[Feature]] = {
    feature_type.kind: feature_type for feature_type in (Number, Ordered, Category, Cyclic, Location)
}
DECLARING_OPTIONS = tuple(kind.kind for kind in DECLARED_KINDS)


class Claim(NamedTuple):
    """A feature that is yet to be fitted."""

    feature_type: type[Feature]
    columns: tuple[Column, ...]


def unscaled_feature(column: Column) -> Feature:
    """Give a column the kind that its type and its role imply."""
    return next(kind.unscaled(column) for kind in INFERRED_KINDS if kind.suits(column))


def claims_of(schema: Schema) -> list[Claim]:
    """Share out the clustered columns among the kinds. Their order is that of the solver's dimensions."""
    declared = schema.declared_columns
    claims = [
        Claim(type(unscaled_feature(column)), (column,))
        for column in schema.features
        if column.name not in declared
    ]
    for kind in DECLARED_KINDS:
        for names in kind.groups(schema.declared.get(kind.kind, ())):
            claims.append(Claim(FEATURE_TYPES[kind.kind], tuple(schema.columns[name] for name in names)))
    return claims


def leading_columns(schema: Schema) -> list[str]:
    """Give the columns that outweigh all others, so that clusters and an index's cells follow them alone."""
    return [name for kind in DECLARED_KINDS if kind.leads for name in schema.declared.get(kind.kind, ())]


def schema_from_json(saved: dict[str, Any]) -> Schema:
    return Schema.from_json(saved, DECLARING_OPTIONS)


def feature_to_json(feature: Feature) -> dict[str, Any]:
    return {"kind": feature.kind, "columns": feature.names} | feature.to_json()


def feature_from_json(saved: dict[str, Any], schema: Schema) -> Feature:
    columns = tuple(schema.columns[name] for name in saved["columns"])
    return FEATURE_TYPES[saved["kind"]].from_json(columns, saved)
