"""Compiled loops. They take arrays, fill outputs, and know nothing of tables or Dask.

Three habits recur in them:

- `value == value` is false for NaN alone, and so is `values <= values` on lanes. NaN is a missing number.
- An index is made unsigned where a loop is hot, because numba tests every signed one for being negative.
- A list is filtered without a branch: each item is written at the end, and the count grows only if it stays.
"""
