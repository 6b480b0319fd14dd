"""A table as equal chunks of columns, and the runner that makes passes over it."""
