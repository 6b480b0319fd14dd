"""Counts of each level in each cluster, as they travel from task to task.

With thousands of levels and hundreds of clusters they take tens of megabytes, though nearly all of a chunk's
are 0. A worker holds many such results at once, so they go as sparse matrices. Sums have the same bits.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from ..arrays import Floats

Counts: TypeAlias = Floats | sparse.csr_array  # (groups, levels)

FEWEST_COMPACTED = 2**18  # counts, which are 2 MB; fewer weigh less than the chunk that they came from
MOST_FILLED = 1 / 3  # of the counts; a sparse entry takes half as much again, and longer to add


def as_sparse(counts: Counts) -> sparse.csr_array:
    if isinstance(counts, sparse.csr_array):
        return counts
    # SciPy would take ten times as long to find the entries.
    n_groups, n_levels = counts.shape
    entries = np.flatnonzero(counts != 0)
    starts = entries.searchsorted(np.arange(n_groups + 1) * n_levels)
    levels = (entries % max(n_levels, 1)).astype(np.int32)
    return sparse.csr_array((counts.reshape(-1)[entries], levels, starts.astype(np.int32)), counts.shape)


def as_dense(counts: Counts) -> Floats:
    return counts.toarray() if isinstance(counts, sparse.csr_array) else counts


def compact(counts: Floats) -> Counts:
    """Give counts in the form that is smaller, if they are many."""
    if counts.size < FEWEST_COMPACTED or np.count_nonzero(counts != 0) > MOST_FILLED * counts.size:
        return counts
    return as_sparse(counts)


def add_counts(parts: Sequence[Counts]) -> Counts:
    """Add counts in the order given. The sum is dense if they all are."""
    total = np.zeros(parts[0].shape)
    any_sparse = False
    for part in parts:
        if isinstance(part, sparse.csr_array):
            any_sparse = True
            entries = part.tocoo()
            total[entries.row, entries.col] += entries.data
        else:
            total += part
    return compact(total) if any_sparse else total
