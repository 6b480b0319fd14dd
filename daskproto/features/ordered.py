"""Levels in an order, such as sizes or answers on a scale. They are clustered as a number, by their ranks."""

from dataclasses import dataclass

from ..table.column import Column, Usage
from .number import Number
from .views import Figures, NumberView, View
from .words import shortened

LONGEST_LEVEL = 18  # characters, in a cluster's name


@dataclass(frozen=True, eq=False)
class OrderedView(NumberView):
    def name_part(self, cluster: int) -> str:
        """Name the level that is nearest to the mean, since "high size" would say less than "size L"."""
        return f"{self.short_name} {shortened(self.text(self.means[cluster]), LONGEST_LEVEL)}"


@dataclass(frozen=True, eq=False)
class Ordered(Number):
    """The table gives such a column's ranks as its numbers, and shows a rank as the nearest level."""

    kind = "ordered"

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.usage is Usage.NUMERIC and column.ordered

    def views(self, figures: Figures) -> list[View]:
        return [OrderedView(**vars(view)) for view in super().views(figures)]

    def treatment(self) -> str:
        return "ordered levels, by rank"
