"""A table as equal chunks of columns, and the one way to make a pass over it."""
