"""Working out a model's names and notes. A fit leaves that until they are first wanted."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..kernels.arrays import Array
from ..model.model import Model
from ..model.notes import Distributions, Notes
from ..model.objective import is_common
from ..solver.lloyd import Rules
from ..solver.points import Points
from ..solver.stability import bootstrap_labels, overlaps
from .names import suggest
from .profile import views
from .traits import Traits

BOOTSTRAPS = 8
MOST_UNASKED = 100  # clusters whose stability is measured for the report and the file


def cluster_stability(model: Model, points: Points) -> Array:
    """Give each cluster's mean overlap with its best match in bootstrap fits; NaN if it has no row."""
    rules, rng = Rules(dissimilarity=model.objective.dissimilarity), np.random.default_rng(0)
    own, *others = bootstrap_labels(points, model.metric, model.prototypes, rules, rng, BOOTSTRAPS)
    k = model.prototypes.k
    best = np.mean(
        [overlaps(own, other, points.weights, k).max(axis=1).toarray() for other in others], axis=0
    )
    return np.where(np.bincount(own, minlength=k) > 0, best.reshape(-1), np.nan)


def without_rare_levels(model: Model) -> Model:
    """Pool the left-out levels that are rare among these rows, even where the model names them."""
    counts, n_rows = model.tally.described_counts.copy(), model.tally.totals.members.sum()
    for first, stop in pairwise(model.objective.described_encoder.metric.offsets):
        held = np.round(counts[:, first:stop].sum(axis=0) / model.sizes.sum() * n_rows)
        rare = first + np.flatnonzero(
            ~is_common(held[:-2], n_rows, stop - first - 2 if not held[-1] else np.inf)
        )
        counts[:, stop - 1] += counts[:, rare].sum(axis=1)
        counts[:, rare] = 0
    return replace(model, tally=model.tally._replace(described_counts=counts))


def efficiency(points: Points) -> float:
    return float(points.weights.mean() ** 2 / (points.weights**2).mean())


def noted(model: Model) -> Model:
    """Add names, and the notes but for stability, which takes about as long as a small fit."""
    if model.notes:
        return model
    traits = Traits(model, views(without_rare_levels(model)))
    notes = Notes(traits.choose(), [], None, 1.0)
    if model.sample:
        points = model.sample.points
        notes = notes._replace(distributions=Distributions.of(points), efficiency=efficiency(points))
    described = ([traits.describe(name, cluster) for name in own] for cluster, own in enumerate(notes.traits))
    return replace(model, notes=notes, names=model.names or suggest(list(described)))


def with_stability(model: Model) -> Model:
    model = noted(model)
    assert model.notes
    n_sampled = len(model.sample.labels) if model.sample else 0
    if model.notes.stability or not model.sample or model.prototypes.k > min(MOST_UNASKED, n_sampled / 5):
        return model
    stability = cluster_stability(model, model.sample.points).tolist()
    return replace(model, notes=model.notes._replace(stability=stability))
