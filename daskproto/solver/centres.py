"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from ..arrays import Floats
from .costs import by_level
from .kernels.arrays import Totals
from .totals import add_totals, centres, costs_by_column, total_cost


def moments(totals: Totals) -> tuple[Floats, Floats]:
    return totals.means, totals.variances
