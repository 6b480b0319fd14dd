"""Working out a model's names and notes. A fit leaves that until they are first wanted."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..model.notes import Distributions, Notes
from ..model.privacy import shareable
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


def noted(model: Model) -> Model:
    """Add names, and the notes but for stability, which takes about as long as a small fit."""
    if model.notes:
        return model
    traits = Traits(model, views(shareable(model)))
    notes = Notes(traits.choose(), [], None)
    if model.sample:
        notes = notes._replace(distributions=Distributions.of(model.sample.points).without_extremes())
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
