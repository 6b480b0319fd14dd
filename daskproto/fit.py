"""From an estimator's parameters and a source to a model."""

from dataclasses import fields
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from . import __version__
from .explain.choosing import choose_k
from .kernels.arrays import Array
from .pipeline.checkpoint import Checkpoint, fingerprint
from .pipeline.fitting import Fit
from .pipeline.model import Model
from .pipeline.objective import Objective, fix_objective
from .pipeline.settings import Settings, is_word
from .table.choices import Choices, listed
from .table.listing import protect
from .table.opening import local_inputs, open_source
from .table.roles import announce, describe
from .table.table import Table, row_weights


class Fitted(NamedTuple):
    model: Model
    table: Table
    labels: Array | None  # for a table in memory, or of one chunk


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator | np.random.RandomState | None):
        return int((random_state or np.random).random() * 2**53)
    raise ValueError(
        f"random_state must be None, a generator or a whole number of at least 0, not {random_state!r}."
    )


def open_checkpoint(parameters: dict[str, Any], table: Table, seed: int, read: dict[str, Any]) -> Checkpoint:
    from dask.base import tokenize

    given = parameters | read | {"weights": table.weights, "version": __version__}
    if isinstance(given["init"], Model):
        given["init"] = given["init"].frame()
    neutral = ("checkpoint", "progress", "storage_options")
    tokens = {name: tokenize(value) for name, value in given.items() if name not in neutral}
    return Checkpoint(parameters["checkpoint"], fingerprint(table), tokens, seed)


def set_up(table: Table, choices: Choices, settings: Settings, checkpoint: Checkpoint | None) -> Objective:
    def make() -> Objective:
        columns = describe(table, choices, settings.fold_levels)
        announce(columns, settings.fold_levels)
        return fix_objective(table, columns, settings)

    if not checkpoint:
        return make()
    saved = checkpoint.remember(
        "objective.json", lambda: {"objective": make().to_json(), "n_passes": table.n_passes}
    )
    if not table.resident:
        table.n_passes = saved["n_passes"]
    return Objective.from_json(saved["objective"])


def fit_model(parameters: dict[str, Any], data: Any, sample_weight: Any, read: dict[str, Any]) -> Fitted:
    settings = Settings(**{field.name: parameters[field.name] for field in fields(Settings)})
    seed = draw_seed(parameters["random_state"])
    given = parameters | {"sample_weight": sample_weight if isinstance(sample_weight, str) else None}
    choices = Choices(**{field.name: given[field.name] for field in fields(Choices)})
    source = open_source(data, choices.wanted(), read)
    choices = choices.resolved(source)
    table = Table(source, settings.chunk_rows, row_weights(sample_weight, source), parameters["progress"])
    auto, candidates = is_word(settings.n_clusters, "auto"), settings.candidates
    if auto:
        candidates = [k for k in candidates if k < table.n_rows] or [1]
    if 0 < table.n_rows < candidates[-1]:
        raise ValueError(
            f"The table has too few rows: n_samples={table.n_rows} should be >= n_clusters={candidates[-1]}."
        )
    if parameters["checkpoint"]:
        protect(local_inputs(data), parameters["checkpoint"])
    checkpoint = (
        open_checkpoint(parameters, table, seed, read) if parameters["checkpoint"] and table.n_rows else None
    )
    objective = set_up(table, choices, settings, checkpoint)
    fit = Fit(table, objective, settings, candidates[-1], checkpoint.seed if checkpoint else seed, checkpoint)

    key = choices.key or listed(source.store and source.store.key)
    about = {
        "labels": source.labels,
        "plain": source.plain,
        "formats": source.formats,
        "key": key,
        "sweep": {},
    }
    k: int | None = None if auto else candidates[-1]
    if fit.start is not None and not auto and candidates != [fit.start.k]:
        raise ValueError(
            f"init has {fit.start.k} prototypes, but n_clusters is {settings.n_clusters}. Make them agree."
        )
    if isinstance(settings.n_clusters, Integral) or (auto and fit.method not in ("k-means++", "random")):
        found = fit.solve(k)
    else:
        found, about["sweep"] = choose_k(fit, candidates)
        k = found.prototypes.k
    return Fitted(fit.finish(found, k, about), table, fit.labels)
