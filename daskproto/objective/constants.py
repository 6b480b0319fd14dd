"""The constants of the balanced objective. A model saves them, and a refit goes by the model's own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """docs/methods.md says how each is used. They were set on labelled tables, both clean and spoiled."""

    # The robust scale
    wild_share: float = 0.02  # of the values at each end, which have no say in a column's shape
    long_tail_skew: float = 1.0  # the skewness from which a column is compressed
    core_deviations: float = 3.0  # values are clipped this far from the mean, to measure the core
    clipping_rounds: int = 3  # each brings the mean and deviation nearer to the core's own
    most_shrinking: float = 1000.0  # of the deviation by clipping, since nearly constant values have no core
    edge: float = 2.5  # deviations, beyond which a value's excess is squeezed into one more
    least_unit: float = 0.5  # of a bounded column, so that one of nearly all zeros is not blown up again

    # Sharing a vote among columns that repeat each other
    most_bins: int = 64  # of a category; the rarer levels are pooled, since the sample says little of them
    most_compared: int = 256  # columns; a wider table is weighed in runs, so that time grows with its width
    redundancy_power: float = 3.0  # keeps a column's redundancy near 0, unless another tells nearly all of it

    # Relevance: quietening the columns that are related to no other
    slight_association: float = 0.01  # an association this weak is no reason to prefer one column to another
    chance_association: float = 2.0  # divided by the rows, about what chance alone adds to that
    relevance_rounds: int = 3  # each makes an association with a relevant column count for more
    least_influence: float = 0.1  # of an irrelevant column, on the relevance of the others
    relevance_power: float = 1.5  # widens the differences between columns
    least_relevance: float = 0.05
    most_relevance: float = 1.5

    # Separation: raising a number whose values fall into groups
    separated_weight: float = 5.0  # for fully separate groups, which show clusters on their own
    fewest_distinct: int = 30  # values; with fewer, the gaps between them are only their rounding
    most_tied_share: float = 0.1  # of the rows at one value; ties are not groups either
    separation_quantiles: int = 256  # that stand for the values
    most_groups: int = 6
    # k centres leave 1 / k² of an even spread's variance, and more of a bell's. Groups leave less.
    unseparated: float = 0.8  # k² times the share that is left, from which a column counts as one group
    separation_range: float = 0.4  # how far under that it counts as fully separate

    # Each new region saves less than the last. So for a location to win over splitting a region by some
    # other column, its weight must be about k times theirs together. This is the margin over that.
    leading_margin: float = 1.5
