"""Keeping the labels of a fit's last pass, so that writing them takes no further read of the table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Labels, allocate, frozen
from ..files.outputs import Output
from ..solver.kernels.narrow import renumber
from ..solver.kernels.widths import Indices
from ..table.chunk import Chunk
from .writing import creating


class Renumbering(NamedTuple):
    """How the labels of the pass become the final ones."""

    new_numbers: Labels  # (clusters + 1,): the label -1 picks the last entry, and so stays as it is
    tied_places: Integers  # (tied rows,): the rows that the pass held back, in the table's order
    tied_labels: Labels  # (tied rows,)

    def apply(self, labels: Integers, start: int) -> Labels:
        """Give the final labels of the rows from `start` on."""
        final = allocate(labels.shape, np.int32)
        renumber(Indices.of(labels), frozen(self.new_numbers, np.int32), final)
        first, stop = self.tied_places.searchsorted([start, start + len(labels)])
        final[self.tied_places[first:stop] - start] = self.tied_labels[first:stop]
        return final


def file_name(chunk: Chunk) -> str:
    return f"assigned-{chunk.number}"


def save_labels(folder: Output, chunk: Chunk, labels: Labels, costs: Floats, k: int) -> None:
    with creating(folder, file_name(chunk)) as file:
        file.write(costs)
        file.write(labels.astype(np.min_scalar_type(-k)))  # signed, for the label -1


@dataclass(frozen=True)
class SavedLabels:
    folder: Output
    renumbering: Renumbering

    def read(self, chunk: Chunk) -> tuple[Labels, Floats]:
        """Give the labels and costs of a chunk's rows."""
        saved = (self.folder / file_name(chunk)).read_bytes()
        costs = np.frombuffer(saved, np.float32, chunk.n_rows)
        label_bytes = (len(saved) - costs.nbytes) // chunk.n_rows
        labels = np.frombuffer(saved, f"i{label_bytes}", offset=costs.nbytes)
        return self.renumbering.apply(labels, chunk.start), costs
