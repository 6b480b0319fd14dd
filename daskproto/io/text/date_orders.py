"""Whether the day or the month comes first, for each spelling of a date.

A spelling is a date's separators and the length of its year, written as `n/n/yy` or `n-n-yyyy`. Two spellings
in one column often come from two programs, as when a spreadsheet has rewritten the dates that it understood.
So what one spelling proves says nothing of another.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import Message, Option
from ...table.schema import DateOrders
from .clues import Clue, Evidence
from .parse_errors import Example, Remedy, Unreadable

# The value of `dayfirst` that each clue proves.
DAY_IS_FIRST = {Clue.DAY_FIRST: True, Clue.MONTH_FIRST: False}


def proofs_of(examples: dict[Clue, str]) -> dict[bool, str]:
    """Give the values that fit one order only, such as 31/01/2024, by whether that has the day first."""
    return {dayfirst: examples[clue] for clue, dayfirst in DAY_IS_FIRST.items() if clue in examples}


def shared_orders(columns: Iterable[Evidence]) -> DateOrders:
    """Give the order of each spelling on which a table's columns agree."""
    proven: dict[str, set[bool]] = defaultdict(set)
    for evidence in columns:
        for spelling, examples in evidence.date_spellings.items():
            proven[spelling].update(proofs_of(examples))
    return {spelling: orders.pop() for spelling, orders in proven.items() if len(orders) == 1}


def uniform_order(orders: DateOrders) -> bool | None:
    """Give the order that all spellings have, if there is one."""
    distinct = set(orders.values())
    return distinct.pop() if len(distinct) == 1 else None


@dataclass(frozen=True)
class OrderDecision:
    """Settles one column's spellings: by their own values, else by the user, else by the `hints`."""

    name: str
    spellings: dict[str, dict[Clue, str]]  # as in Evidence.date_spellings
    given: bool | None  # the user's `dayfirst`
    hints: DateOrders  # from the model, and from the table's other columns
    mixture_remedy: Remedy  # for a spelling that has both orders

    def orders(self) -> DateOrders:
        """Give the order of each spelling that needs one, or raise Unreadable."""
        orders = {}
        for spelling, examples in self.spellings.items():
            if examples:  # 01/01/2024 reads the same both ways, and leaves no example
                orders[spelling] = self.settle(spelling)
        self.refuse_unused_option(orders)
        return orders

    def settle(self, spelling: str) -> bool:
        """Tell whether the day comes first in one spelling."""
        proofs = proofs_of(self.spellings[spelling])
        if len(proofs) > 1:
            what = "day-first and month-first dates"
            raise Unreadable.mixture(self.name, what, list(proofs.values()), self.mixture_remedy)
        if proofs:
            (proven,) = proofs
            return proven
        if self.given is not None:
            return self.given
        if spelling in self.hints:
            return self.hints[spelling]
        raise self.ambiguity(spelling)

    def ambiguity(self, spelling: str) -> Unreadable:
        """Say that nothing settles a spelling, and why a date that seems to do so does not."""
        open_date = Example(self.spellings[spelling][Clue.EITHER_ORDER])
        problem: list[str | Example] = ["may have the day or the month first: ", open_date]
        other_proofs = [value for each in self.spellings.values() for value in proofs_of(each).values()]
        if other_proofs:
            problem += [
                ". It also ",
                Example(other_proofs[0]),
                ", but that is spelt differently, and may have the other order",
            ]
        remedy = Remedy(options=[Option("dayfirst", True), Option("dayfirst", False)])
        return Unreadable(self.name, problem, remedy)

    def refuse_unused_option(self, orders: DateOrders) -> None:
        """`dayfirst` may be meant for just one of the spellings. It is wrong only if it fits none."""
        if self.given is None or not orders or self.given in orders.values():
            return
        spelling, proven = next(iter(orders.items()))
        proof = proofs_of(self.spellings[spelling])[proven]
        raise Unreadable.contradiction(
            self.name, proof, given=Option("dayfirst", self.given), proven=Option("dayfirst", proven)
        )

    def notices(self, orders: DateOrders) -> list[str]:
        """Tell of an order that rests on a hint, and of a column that is read in both orders."""
        start = f"Column {self.name!r} is read"
        notices: list[str] = []
        example_by_order = {}
        for spelling, examples in self.spellings.items():
            if not examples:
                continue
            dayfirst = orders[spelling]
            proofs = proofs_of(examples)
            example_by_order[dayfirst] = proofs[dayfirst] if proofs else examples[Clue.EITHER_ORDER]
            if not proofs and self.given is None:
                order = Option("dayfirst", dayfirst)
                notices.append(Message(f"{start} with ", order, ", like the other dates."))
        if len(example_by_order) > 1:
            notices.append(
                f"{start} with the day first in dates spelt like {example_by_order[True]!r}, "
                f"and the month first in those like {example_by_order[False]!r}."
            )
        return list(dict.fromkeys(notices))  # two spellings may give the same notice
