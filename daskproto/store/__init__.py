"""The zarr store: one array for each column, with a manifest, a sample and an index beside them.

This package reads a store as a `Table` and writes a `Table` as a store. It knows no other source of rows.
"""
