"""Combining the chunks' results up a fixed tree.

Sums of floats depend on their order. The tree follows the chunks' numbers alone, so a pass gives the same
bits however its tasks are grouped, and in whatever order they finish.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from .chunk import Chunk

Value = TypeVar("Value")
FAN_IN = 8  # children to a node: few enough to hold at once, and enough to keep the tree shallow


class Node(NamedTuple):
    height: int  # 0 for a chunk
    place: int  # among the nodes of its height
    value: Any


class Combining(Protocol):
    """How a pass gets from its chunks to its results."""

    def of_chunks(self, span: range, chunks: Iterator[Chunk]) -> list[Node]: ...

    def climb(self, nodes: Iterable[Node]) -> list[Node]: ...


@dataclass(frozen=True)
class Gathering(Generic[Value]):
    """A pass whose work takes a whole span at once, and whose results are only listed."""

    work: Callable[[Iterator[Chunk]], Value]

    def of_chunks(self, span: range, chunks: Iterator[Chunk]) -> list[Node]:
        return [Node(0, span.start, self.work(chunks))]

    def climb(self, nodes: Iterable[Node]) -> list[Node]:
        return list(nodes)


@dataclass(frozen=True)
class Reduction(Generic[Value]):
    """What the tasks of one pass do."""

    work: Callable[[Chunk], Value]
    combine: Callable[[list[Value]], Value]
    saved: Callable[[int], Value | None] | None  # gives a chunk's result from a checkpoint, if it has one
    n_chunks: int

    def of_chunks(self, span: range, chunks: Iterator[Chunk]) -> list[Node]:
        """Work on consecutive chunks. They are not read at all if each one's result was saved."""
        saved = {number: self.saved(number) if self.saved else None for number in span}
        if all(value is not None for value in saved.values()):
            return self.climb(Node(0, number, value) for number, value in saved.items())
        return self.climb(Node(0, chunk.number, saved[chunk.number] or self.work(chunk)) for chunk in chunks)

    def climb(self, nodes: Iterable[Node]) -> list[Node]:
        """Replace each complete family among neighbouring nodes by its parent."""
        stack: list[Node] = []
        for node in nodes:
            stack.append(node)
            while family := self._complete_family(stack):
                value = self.combine([child.value for child in family])
                eldest = family[0]
                stack[-len(family) :] = [Node(eldest.height + 1, eldest.place // FAN_IN, value)]
        return stack

    def _complete_family(self, stack: list[Node]) -> list[Node]:
        """Give the top node and its siblings, if it is the last of them and all are there."""
        top = stack[-1]
        n_at_height = -(-self.n_chunks // FAN_IN**top.height)
        n_elders = top.place % FAN_IN
        is_root = n_at_height == 1
        is_last = n_elders == FAN_IN - 1 or top.place == n_at_height - 1
        if is_root or not is_last:
            return []
        family = stack[-n_elders - 1 :]
        eldest = family[0]
        if eldest.height != top.height or eldest.place != top.place - n_elders:
            return []
        return family


def discard(results: list[Any]) -> None:
    """Combine the results of a pass that only writes."""


def join_lists(parts: list[list[Value]]) -> list[Value]:
    return [item for part in parts for item in part]
