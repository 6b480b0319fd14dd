"""What every kind of column can do.

The solver knows two things only: *dimensions*, whose cost is a squared difference in *working units*, and
*codes*, which stand for levels. A feature turns its columns into some of those, and back.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from ..arrays import Codes, Floats, Mask
from ..solver.kernels.arrays import Block
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.schema import Schema
from .measurements import Binned, Measurements
from .views import Figures, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Sql = Any  # a sqlglot expression; its base class differs between releases


class Dimension(NamedTuple):
    """One output of a feature, whose working value is `(output - offset) * factor`."""

    offset: float
    factor: float  # the root of the feature's weight is built in
    centre: float  # the table's mean, in working units


class Coded(NamedTuple):
    """A column that the solver takes as codes."""

    column: Column
    weight: float  # the cost of a level that differs


class Slot(NamedTuple):
    """Where a feature lies among all the dimensions, and among all the coded columns."""

    dimensions: slice
    codes: slice


class CellBounds(NamedTuple):
    """What each cell of an index can hold, for some columns or some dimensions."""

    boxes: Floats  # (columns or dimensions, cells, 2): the lowest and highest value
    gaps: Mask  # (columns or dimensions, cells): whether a value is missing


@dataclass(frozen=True)
class Centres:
    """A feature's part of the prototypes."""

    means: Floats  # (clusters, its dimensions), in working units
    modes: Codes  # (clusters, its coded columns)
    row_means: Mapping[str, Floats]  # by column: the exact mean of each cluster's rows, NaN if it has none
    prefer_row_means: bool  # even where a curve makes them differ from the prototypes


class SqlWriter(Protocol):
    """Builds the steps of a query for one row. Each method gives an expression for later steps to use."""

    def number(self, column: Column) -> Sql:
        """Read a column as a double, with dates and durations in seconds."""

    def code(self, column: Column) -> Sql:
        """Read a column as the code of its level."""

    def step(self, template: str, **values: Any) -> Sql:
        """Work out SQL with slots such as :x, which take values or earlier expressions."""

    def scaled(self, value: Sql, offset: float, factor: float, largest: float = ...) -> Sql:
        """Work out `(value - offset) * factor`, safely and no larger than `largest`."""


class SqlRow(NamedTuple):
    values: list[Sql]  # of each dimension, in working units
    codes: list[Sql]  # of each coded column


@dataclass(frozen=True, eq=False)
class Feature(ABC):
    """One or more columns that are clustered together, and have one weight."""

    kind: ClassVar[str]  # its name in a model's file
    takes_scale: ClassVar[bool] = False  # whether `scale`, `log` and `coordinates` apply to it
    leads: ClassVar[bool] = False  # whether it outweighs all the others by default
    draws_map: ClassVar[bool] = False

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    # Fitting and weighing

    @classmethod
    @abstractmethod
    def fit(cls, columns: tuple[Column, ...], measurements: Measurements) -> Self:
        """Give the feature at a weight of 1."""

    def variance(self, measurements: Measurements) -> float:
        """Give its dimensions' total variance at a weight of 1, which the automatic gamma matches."""
        return 0.0

    @abstractmethod
    def binned(self, measurements: Measurements) -> Binned:
        """Put the sampled rows in a few bins, by which its relation to the other features is measured."""

    @abstractmethod
    def weighted(self, weight: float, gamma: float, measurements: Measurements) -> Self:
        """Give a freshly fitted feature its weight."""

    def bounded_share(self, measurements: Measurements) -> float:
        """Give the share of the sampled values that its scale squeezes together."""
        return 0.0

    def with_columns_of(self, schema: Schema) -> Self:
        """Give the same scale and weight, with the levels and statistics of other rows."""
        return replace(self, columns=tuple(schema.columns[name] for name in self.names))

    # Encoding and decoding

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        return ()

    @property
    def coded(self) -> tuple[Coded, ...]:
        return ()

    @property
    def number_columns(self) -> tuple[Column, ...]:
        """The columns whose mean and variance are counted for each cluster."""
        return ()

    @property
    def owners(self) -> list[list[str]]:
        """The columns that each dimension, and then each code, speaks for."""
        return [self.names] * (len(self.dimensions) + len(self.coded))

    @abstractmethod
    def pack(self, chunk: Chunk, block: Block, slot: Slot, folding: bool) -> None:
        """Encode a chunk's rows into the feature's slot of a block."""

    def bound_cells(self, stored: CellBounds) -> CellBounds:
        """Take an index's bounds of the `number_columns` to bounds of the dimensions, in working units."""
        return stored

    @abstractmethod
    def decode_centres(self, centres: Centres) -> dict[str, Any]:
        """Give each column's value for each prototype, in the table's own type and units."""

    def carry_means(self, other: "Feature", means: Floats) -> Floats | None:
        """Give in this feature's working units the `means` of another on the same columns, if it can."""
        return None

    def tail_values(self, working: Floats) -> Floats | None:
        """Decode some working values, if the feature is one number whose tails may run on without end."""
        return None

    # Describing and drawing

    @abstractmethod
    def views(self, figures: Figures) -> list[View]:
        """Give a view of each column, which describes it cluster by cluster."""

    @abstractmethod
    def treatment(self) -> str:
        """Say in a few words how it is clustered."""

    def remarks(self) -> list[str]:
        """Say what fitting did to it that the user might not expect."""
        return []

    def draw_map(self, axes: "Axes", values: Mapping[str, Floats]) -> Floats:
        """Label the axes, and give each sampled row its (across, up). Only for one that `draws_map`."""
        raise NotImplementedError

    # Saving and scoring elsewhere

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Give every value that encoding depends on, but for the columns."""

    @classmethod
    @abstractmethod
    def from_json(cls, columns: tuple[Column, ...], saved: dict[str, Any]) -> Self: ...

    @abstractmethod
    def to_sql(self, writer: SqlWriter) -> SqlRow:
        """Do in SQL what `pack` does."""


class InferredKind(Protocol):
    """A kind that a column has by its type and its role."""

    def suits(self, column: Column) -> bool: ...

    def unscaled(self, column: Column) -> Feature:
        """Give a feature that only describes a column, for one that is left out."""


Declared = Any  # a list of columns, or a dict with a setting for each; JSON can hold either


class Declaration(NamedTuple):
    columns: Declared
    orders: dict[Any, Any]  # the levels of any of them that thereby have an order


class DeclaredKind(Protocol):
    """A kind that only the user can give a column, by the parameter that is named as the `kind`."""

    kind: str
    leads: bool
    needs_numbers: bool  # whether its text has to be numbers, and not durations or levels

    def declare(self, given: Any) -> Declaration:
        """Check the parameter's value. Its columns are still as the user named them."""

    def groups(self, declared: Declared) -> list[list[str]]:
        """Give the columns of each feature."""

    def settle(self, chosen: Declared, stored: Declared, usable: Collection[str], schema: Schema) -> Declared:
        """Join what is chosen now to what a store remembers of the `usable` columns, and check it."""
