"""Former names, until their users take the new ones."""

# ruff: noqa: F401
from .validity import block_silhouette, sum_silhouettes
from .validity import silhouette_terms as clusters_of
