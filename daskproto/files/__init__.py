"""Paths, and writing files so that nothing is ever half there."""
