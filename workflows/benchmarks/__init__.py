"""Benchmarks. Every target is a ratio between things measured in the same run.

A benchmark is a function of the command's options, listed in its module's BENCHMARKS. Its docstring is the
heading that is printed. "8 + 8" stands for a table of 8 numbers and 8 categories, and a "lead" is the other's
time over ours.
"""
