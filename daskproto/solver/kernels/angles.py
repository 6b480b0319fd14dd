"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .curves import ANGLE_ERROR as ERROR
from .curves import on_circle, on_sphere
