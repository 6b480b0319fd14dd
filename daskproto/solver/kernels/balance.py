"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .curves import bound
from .statistics import joint_entropies, within_modes
