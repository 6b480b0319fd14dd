"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .index import cells_hold
