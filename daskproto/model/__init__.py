"""The fitted model, its file, and applying it to a table."""
