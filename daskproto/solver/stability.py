"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .validity import agreement, bootstrap_labels, overlaps, quick_fit, stability
