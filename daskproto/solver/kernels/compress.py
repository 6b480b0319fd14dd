"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .curves import compress
