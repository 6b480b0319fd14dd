"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .statistics import BANKS, WIDTH, add_by_cluster, add_powers, count_codes, count_rows
