"""Compiled loops. They take arrays, fill outputs, and know nothing of tables or Dask."""
