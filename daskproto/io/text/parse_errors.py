"""Columns of text that cannot be read, and one message for them all."""

from collections.abc import Callable, Sequence

MOST_LOCATED = 3  # columns; finding a value's line may take a read of the table


class Unreadable(Exception):
    """`problem` has a {} for each of `values`. `advice` may speak of {columns} and of their {strays}."""

    def __init__(
        self, name: str, problem: str, values: Sequence[str], advice: str, strays: Sequence[str] = ()
    ) -> None:
        self.name, self.problem, self.values, self.advice, self.strays = name, problem, values, advice, strays


def refusal(faults: Sequence[Unreadable], locate: Callable[[str, str], str]) -> ValueError:
    """Name every column. Those with the same advice share it, so that following it once is enough."""
    sentences: list[str] = []
    for advice in dict.fromkeys(fault.advice for fault in faults):
        alike = [fault for fault in faults if fault.advice == advice]
        for fault in alike:
            near = fault in faults[:MOST_LOCATED]
            places = [locate(fault.name, each) if near else f"holds {each[:60]!r}" for each in fault.values]
            sentences.append(f"Column {fault.name!r} {fault.problem.format(*places)}.")
        strays = list(dict.fromkeys(stray for fault in alike for stray in fault.strays))
        sentences.append(f"{advice.format(columns=[fault.name for fault in alike], strays=strays)}.")
    return ValueError(" ".join(sentences))
