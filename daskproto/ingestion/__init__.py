"""Stores as users meet them: ingesting any source, appending to a store, and looking at one.

This package joins `io`, which reads every kind of source, to `store`, which writes tables.
"""
