"""One reader for each kind of source, the store, and safe writing."""
