"""Filters: conditions on rows, and tables of the rows that meet them."""
