"""A fit's parameters, checked before any work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..errors import Message, Option
from ..features.kinds import DECLARING_OPTIONS
from ..files.outputs import Output
from ..model.model import Model
from ..objective.options import ObjectiveOptions
from ..parameters import is_word, member_of, real_number, whole_number
from ..schema.choices import Choices
from ..solver.lloyd import LloydOptions
from ..solver.pruning import Method, Pruning
from ..table.table import Table, check_chunk_rows
from .checkpoint import Checkpoint

ROLE_PARAMETERS = ("key", "columns", "categorical", "numeric", "ignore", "ordered", *DECLARING_OPTIONS)
OBJECTIVE_PARAMETERS = (
    "objective",
    "scale",
    "gamma",
    "column_weights",
    "log",
    "dissimilarity",
    *ROLE_PARAMETERS,
)
MOST_CLUSTERS = 10_000  # the search holds a cost for each pair of them
AUTO_CLUSTERS = range(2, 21)  # more than 20 segments are seldom of use
LEAST_ALPHA = 1e-9  # any share above 0 works, since a few prototypes are always tried
SEED_RANGE = 2**53  # of the seeds that a generator's one random float can give


class Strategy(Enum):
    AUTO = "auto"
    ONE_PASS = "one-pass"
    LLOYD = "lloyd"


class Seeding(Enum):
    PLUS_PLUS = "k-means++"
    RANDOM = "random"
    DENSITY = "density"
    THRESHOLD = "threshold"


class Stream(Enum):
    """The independent streams of random numbers that a fit draws from its one seed."""

    SEARCH = 0
    MAP = 2
    MERGE = 3
    SAMPLE_ORDER = 4
    SWEEP = 5


def generator(seed: int, stream: Stream, *place: int) -> np.random.Generator:
    """Give random numbers that depend on a piece of work's place, and not on when or where it runs."""
    return np.random.default_rng([seed, stream.value, *place])


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of `KPrototypes`, typed. None stands for "auto"."""

    choices: Choices
    objective: ObjectiveOptions
    ks: list[int]  # the numbers of clusters to try, ascending
    fixed_k: bool  # one number was given
    auto_k: bool  # "auto" was given
    seeding: Seeding | None  # or else there is a `start`
    start: Any  # a Model, a DataFrame or an array; or None
    n_init: int | None
    strategy: Strategy
    oversample: int
    refine: int
    rules: LloydOptions
    exact_pruning: Pruning
    alpha: float | None
    seed: int
    checkpoint: Checkpoint = Checkpoint()
    label_folder: Output | None = None  # where the last pass saves the labels, if they are to be written
    previous: Model | None = None  # in a refit, the model whose scales and weights stay

    @classmethod
    def of(cls, given: Mapping[str, Any], sample_weight: Any) -> Self:
        objective = ObjectiveOptions.of(given)
        roles = {name: given[name] for name in ROLE_PARAMETERS}
        init = given["init"]
        seeding = None
        if isinstance(init, str | None):
            seeding = member_of("init", init, Seeding, besides=", a model or a DataFrame")
        n_init = None
        if not is_word(given["n_init"], "auto"):
            n_init = whole_number("n_init", given["n_init"], 1, or_auto=True)
        alpha = None
        if not is_word(given["alpha"], "auto"):
            alpha = real_number("alpha", given["alpha"], LEAST_ALPHA, 1, or_auto=True)
        check_chunk_rows(given["chunk_rows"])
        return cls(
            choices=Choices.of(sample_weight=sample_weight, **roles),
            objective=objective,
            ks=checked_ks(given["n_clusters"]),
            fixed_k=isinstance(given["n_clusters"], Integral),
            auto_k=is_word(given["n_clusters"], "auto"),
            seeding=seeding,
            start=None if seeding else init,
            n_init=n_init,
            strategy=member_of("strategy", given["strategy"], Strategy),
            oversample=whole_number("oversample", given["oversample"], 1),
            refine=whole_number("refine", given["refine"], 0),
            rules=LloydOptions(
                max_iter=whole_number("max_iter", given["max_iter"], 1),
                tol=real_number("tol", given["tol"], 0),
                dissimilarity=objective.dissimilarity,
            ),
            exact_pruning=Pruning(
                method=member_of("pruning", given["pruning"], Method),
                prune_from=whole_number("prune_from", given["prune_from"], 1),
            ),
            alpha=alpha,
            seed=draw_seed(given["random_state"]),
        )

    def for_table(self, table: Table) -> Self:
        """Resolve what depends on the table."""
        choices = self.choices.resolved(table.schema)
        ks = self.ks
        if self.auto_k:
            ks = [k for k in ks if k < table.n_rows] or [1]
        if 0 < table.n_rows < ks[-1]:
            # scikit-learn's checks look for these words.
            start = f"The table has too few rows: n_samples={table.n_rows} should be >= "
            raise ValueError(Message(start, Option("n_clusters", ks[-1]), "."))
        return replace(self, choices=choices, ks=ks)

    @property
    def largest_k(self) -> int:
        return self.ks[-1]

    @property
    def swaps(self) -> bool:
        """Whether the search goes on from its best start by swapping clusters."""
        return (
            self.seeding is Seeding.PLUS_PLUS and self.n_init is None and self.strategy is not Strategy.LLOYD
        )

    def pruning(self, automatic_alpha: float = 1.0) -> Pruning:
        """Give the pruning for a search, which unlike the final labels may be approximate."""
        if self.alpha is None:
            return replace(self.exact_pruning, alpha=automatic_alpha)
        method = self.exact_pruning.method
        if self.alpha < 1 and method is Method.AUTO:
            method = Method.TRIANGLE  # the only one that has an alpha
        return replace(self.exact_pruning, method=method, alpha=self.alpha)

    def one_pass(self, table: Table) -> bool:
        if self.strategy is Strategy.AUTO:
            return table.n_chunks > 1
        return self.strategy is Strategy.ONE_PASS


def checked_ks(given: Any) -> list[int]:
    if is_word(given, "auto"):
        return list(AUTO_CLUSTERS)
    if isinstance(given, range | list | tuple | np.ndarray) and len(given):
        return sorted({whole_number("n_clusters", k, 1, MOST_CLUSTERS) for k in given})
    return [whole_number("n_clusters", given, 1, MOST_CLUSTERS, or_auto=True)]


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None:
        return int(np.random.random() * SEED_RANGE)  # as in scikit-learn, np.random.seed then applies
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int(random_state.random() * SEED_RANGE)
    expected = "None, a generator or a whole number of at least 0"
    raise ValueError(Message(Option("random_state"), f" must be {expected}, not {random_state!r}."))
