"""Columns of text that cannot be read, and one message for them all."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from ...errors import Message, Option
from ...table.values import excerpt

# Columns whose values are located in a message. Finding a value's line may take a read of the table.
MOST_LOCATED = 3

# Takes a column's name and a value, and says where that is: "line 7 of t.csv holds 'forty'".
Locate = Callable[[str, str], str]


def unlocated(name: str, value: str) -> str:
    """Stand in for a `Locate` where the place is unknown, or not worth a read."""
    return f"holds {excerpt(value)}"


@dataclass(frozen=True)
class Example:
    """A value in the account of a problem. The message will say where the column holds it."""

    value: str


@dataclass(frozen=True)
class Remedy:
    """What the user can do: correct the data, or pass any one of some options."""

    correction: str = ""  # such as "Correct it"; none where the data is ambiguous rather than wrong
    options: Sequence[Option] = ()

    @property
    def form(self) -> Hashable:
        """What remedies must share to be merged, which is all but the items of their lists."""
        without_lists = [
            Option(option.name) if isinstance(option.value, list) else option for option in self.options
        ]
        return self.correction, tuple(without_lists)

    def merged(self, other: "Remedy") -> "Remedy":
        """Join the lists of two remedies of one form: `ignore=['a']` and `ignore=['b']` become one."""
        options = []
        for mine, theirs in zip(self.options, other.options, strict=True):
            if isinstance(mine.value, list):
                options.append(Option(mine.name, list(dict.fromkeys(mine.value + theirs.value))))
            else:
                options.append(mine)
        return replace(self, options=options)

    def sentence(self) -> Message:
        if not self.options:
            return Message(f"{self.correction}.")
        start = f"{self.correction}, or pass " if self.correction else "Pass "
        return Message(start, Message.joined(" or ", list(self.options)), ".")


class Unreadable(Exception):
    """Why one column cannot be read. `problem` has the parts of a sentence that starts with its name."""

    def __init__(self, name: str, problem: Sequence[str | Option | Example], remedy: Remedy) -> None:
        super().__init__(name, problem, remedy)
        self.name = name
        self.problem = problem
        self.remedy = remedy

    @classmethod
    def mixture(cls, name: str, what: str, values: Sequence[str], remedy: Remedy) -> "Unreadable":
        """Say that a column's first two `values` are spelt in ways that exclude each other."""
        return cls(name, [f"mixes {what}: ", Example(values[0]), " and ", Example(values[1])], remedy)

    @classmethod
    def contradiction(cls, name: str, value: str, given: Option, proven: Option) -> "Unreadable":
        """Say that a value proves another setting than the user has given."""
        return cls(name, ["does not fit ", given, ": ", Example(value)], Remedy("Correct it", [proven]))

    def sentence(self, locate: Locate) -> Message:
        parts = [
            locate(self.name, part.value) if isinstance(part, Example) else part for part in self.problem
        ]
        return Message(f"Column {self.name!r} ", *parts, ".")


def refusal(faults: Sequence[Unreadable], locate: Locate) -> ValueError:
    """Name every column. Those with remedies of one form share one, so that following it once is enough."""
    faults_by_form: dict[Hashable, list[Unreadable]] = {}
    for fault in faults:
        faults_by_form.setdefault(fault.remedy.form, []).append(fault)

    located = faults[:MOST_LOCATED]
    sentences: list[str | Option] = []
    for alike in faults_by_form.values():
        remedy = alike[0].remedy
        for fault in alike:
            sentences.append(fault.sentence(locate if fault in located else unlocated))
            remedy = remedy.merged(fault.remedy)
        sentences.append(remedy.sentence())
    return ValueError(Message.joined(" ", sentences))
