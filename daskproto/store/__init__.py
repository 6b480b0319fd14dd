"""The zarr store: one array for each column, and the index beside them."""
