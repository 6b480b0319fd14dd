"""Working out a model's names and notes. A fit leaves that until they are first wanted."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..model.model import Model
from ..model.notes import Distributions, Notes
from ..model.privacy import shareable
from ..solver.lloyd import LloydOptions
from ..solver.points import Points
from ..solver.validity import bootstrap_labels, overlaps
from .names import suggest
from .profile import views
from .traits import Traits

BOOTSTRAPS = 8  # fits, which place a mean overlap to within a few points
# Stability is measured for the report and the file only where it is quick, and means something.
MOST_CLUSTERS_UNASKED = 100
FEWEST_SAMPLED_A_CLUSTER = 5


class Annotations:
    """A model's annotated forms, each worked out once. The model itself never changes."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def named(self) -> Model:
        """The model with names, and with all its notes but for stability."""
        model = self.model
        if model.notes:
            return model
        # Names and notes are saved, so they may rest only on figures that can be shared.
        traits = Traits(model, views(shareable(model)))
        chosen = traits.choose()
        distributions = None
        if model.sample:
            distributions = Distributions.of(model.sample.points).without_extremes()
        names = model.names or suggest(
            [[traits.describe(name, cluster) for name in columns] for cluster, columns in enumerate(chosen)]
        )
        return replace(
            model, names=names, notes=Notes(traits=chosen, stability=[], distributions=distributions)
        )

    @cached_property
    def with_stability(self) -> Model:
        """The same with stability too, which takes about as long as a small fit."""
        model = self.named
        assert model.notes
        if model.notes.stability or not model.sample:
            return model
        most_clusters = min(MOST_CLUSTERS_UNASKED, len(model.sample.labels) / FEWEST_SAMPLED_A_CLUSTER)
        if model.prototypes.k > most_clusters:
            return model
        stability = cluster_stability(model, model.sample.points)
        return replace(model, notes=model.notes._replace(stability=stability))


def cluster_stability(model: Model, points: Points) -> list[float]:
    """Give each cluster's mean overlap with its best match in bootstrap fits; NaN if it has no row."""
    rules = LloydOptions(dissimilarity=model.objective.dissimilarity)
    rng = np.random.default_rng(0)  # so that a model has one stability
    own, *others = bootstrap_labels(points, model.metric, model.prototypes, rules, rng, BOOTSTRAPS)
    k = model.prototypes.k
    best_overlaps = [overlaps(own, other, points.weights, k).max(axis=1).toarray() for other in others]
    has_rows = np.bincount(own, minlength=k) > 0
    return np.where(has_rows, np.mean(best_overlaps, axis=0).reshape(-1), np.nan).tolist()


def stability_frame(model: Model) -> pd.DataFrame:
    if model.notes and model.notes.stability:
        stability = model.notes.stability
    elif model.sample:
        stability = cluster_stability(model, model.sample.points)
    else:
        raise ValueError("Stability needs rows with values. Pass a table that has some.")
    return pd.DataFrame({"name": list(model.names), "jaccard": stability}).rename_axis("cluster")
