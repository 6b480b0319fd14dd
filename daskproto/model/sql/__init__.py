"""A model as one SQL query. sqlglot quotes every name and level, so that they stay text."""
