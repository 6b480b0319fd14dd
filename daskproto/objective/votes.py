"""Automatic column weights: repeats share a vote, and a column that is related to no other is quiet."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, frozen
from ..features.curves import Curve
from ..solver.kernels.balance import joint_entropies, within_modes
from .robust import WILD
from .sampled import Sampled, Values

QUARTILES = np.array([0.25, 0.5, 0.75])
MOST_BINS = 64
MOST_COMPARED = 256  # columns; a wider table is weighed in runs of neighbours
SLIGHT = 0.01  # ties this weak are no reason to prefer one column to another
QUIETEST, LOUDEST = 0.05, 1.5
MODAL = 5.0  # the weight of a column whose modes are fully parted: it shows clusters on its own


class Vote(NamedTuple):
    weight: float
    reasons: list[str]


def number_bins(values: Array, known: Values) -> Array:
    """Cut at the quartiles. A value that fills a quarter has a bin of its own, and so has missing."""
    if not len(known.ordered):
        return np.zeros(len(values), int)
    cuts = np.unique(known.quantiles(QUARTILES))
    heavy = [cut for cut in cuts if known.shares[known.ordered == cut].sum() >= QUARTILES[0]]
    bins = sum((values > cut).view(np.uint8) for cut in [*cuts, *np.nextafter(heavy, -np.inf)])
    return np.where(np.isnan(values), 2 * len(QUARTILES) + 1, bins)


def commonest(codes: Array, weights: Array) -> Array:
    """Number the codes from the commonest, and pool the rarest."""
    ranks = np.argsort(np.argsort(-np.bincount(codes, weights), kind="stable"))
    return np.minimum(ranks, MOST_BINS - 1).astype(np.uint8)[codes]


def partedness(known: Values, curve: Curve) -> float:
    """Score from 0 to 1 how far apart a column's modes stand.

    k centres leave 1 / k² of the variance of an even spread, and more of a bell. Parted modes leave less.
    """
    starts = np.flatnonzero(np.diff(known.ordered, prepend=-np.inf))
    if len(starts) < 30 or np.add.reduceat(known.shares, starts).max() > 0.1:  # ties are not modes
        return 0.0
    values = curve.forward(known.quantiles(np.linspace(WILD, 1 - WILD, 256)))[0]  # nor are wild values
    values = frozen((values - values.mean()) / (values.std() or 1), float)
    left = min(k * k * within_modes(values, values[128 // k :: 256 // k][:k].copy()) for k in range(2, 7))
    return float(np.clip((0.8 - left) / 0.4, 0, 1))


def information(bins: Array, sample: Sampled) -> tuple[Array, Array]:
    """Give the mutual information of each pair beyond what chance gives, and each column's entropy."""
    sizes, joint = bins.max(axis=1).astype(np.int64) + 1, np.empty((len(bins), len(bins)))
    joint_entropies(bins, sizes, sample.weights / sample.weights.sum(), np.empty(MOST_BINS**2), joint)
    entropies = joint.diagonal()
    chance = np.outer(sizes - 1, sizes - 1) / (2 * sample.effective_rows())
    return np.maximum(entropies[:, None] + entropies - joint - chance, 0), np.maximum(entropies, 1e-6)


def loudness(relations: Array, shares: Array, noise: float) -> Array:
    """Compare each column's ties to the others with the mean. Ties to well-tied columns count more."""
    relative = np.ones(len(shares))
    for _ in range(3):
        ties = relations @ (shares * relative.clip(0.1, LOUDEST)) + noise
        relative = ties / np.average(ties, weights=shares)
    return (relative**1.5).clip(QUIETEST, LOUDEST)


def weigh(names: list[str], sample: Sampled, numbers: dict[str, tuple[Values, Curve]]) -> Iterator[Vote]:
    codes = (
        number_bins(sample.columns[name], numbers[name][0]) if name in numbers else sample.columns[name]
        for name in names
    )
    shared, entropies = information(np.array([commonest(each, sample.weights) for each in codes]), sample)
    repeats = (shared / entropies[:, None]).clip(0, 1) ** 3  # near 1 only where another column says it all
    np.fill_diagonal(repeats, 1)
    shares = 1 / repeats.sum(axis=1)
    relations = shared / np.sqrt(np.outer(entropies, entropies)) * (1 - repeats)
    np.fill_diagonal(repeats, 0)
    voices = loudness(relations, shares, SLIGHT + 2 / sample.effective_rows())
    for name, share, voice, repeated in zip(names, shares, voices, repeats, strict=True):
        modal = MODAL * partedness(*numbers[name]) if name in numbers else 0
        reasons = []
        if share < 0.8:
            closest = [names[at] for at in np.argsort(-repeated)[:3] if repeated[at] > repeated.max() / 4]
            reasons.append(f"shares a vote with {', '.join(closest)}")
        if modal > max(voice, 1):
            reasons.append("raised, as its values fall into separate groups")
        elif max(voice, modal) < 0.5:
            reasons.append("quietened, as it is little related to the other columns")
        yield Vote(float(share * max(voice, modal)), reasons)


def votes(names: list[str], sample: Sampled, numbers: dict[str, tuple[Values, Curve]]) -> dict[str, Vote]:
    names = [name for name in names if len(pd.unique(sample.columns[name])) > 1]
    if len(names) < 2:
        return {}
    runs = np.array_split(np.array(names, object), -(-len(names) // MOST_COMPARED))
    return dict(zip(names, (vote for run in runs for vote in weigh(list(run), sample, numbers)), strict=True))
