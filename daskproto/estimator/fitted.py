"""What all the estimator's methods share: its model, and opening a table by that."""

import logging
import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..explain.noting import noted, with_stability
from ..fit.inherit import weight_column
from ..fit.settings import one_of
from ..io.listing import protect
from ..io.opening import local_inputs
from ..model.model import Model
from ..model.new_rows import announce_useless, open_new_rows
from ..schema.choices import row_weights
from ..solver.pruning import Pruning
from ..solver.rows import Method
from ..table.runner import Runner
from ..table.table import Table

log = logging.getLogger("daskproto")


class Origin(NamedTuple):
    """What a pickle keeps of the fit's table: no rows, and no credentials."""

    inputs: list[str]  # local files, folders and patterns
    read_options: dict[str, Any]
    stamp: str | None
    labels: np.ndarray | None  # of a table of one chunk


class Fitted(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    pruning: str | None
    chunk_rows: int | None
    progress: bool
    _model: Model
    _origin: Origin

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self, "prototypes_")
        return self._model

    def _noted(self, stability: bool = False) -> Model:
        """Give the model with its names and notes."""
        self._model = (with_stability if stability else noted)(self._fitted())
        return self._model

    def _pruning(self) -> Pruning:
        return Pruning(one_of("pruning", self.pruning, Method))

    def _prepared(self, table: Table, sample_weight: Any) -> Table:
        if sample_weight is None and not self.chunk_rows:
            return table
        weights = row_weights(sample_weight, table)
        return replace(table, chunk_rows=self.chunk_rows or table.chunk_rows, weights=weights)

    def _open(self, X: Any, read_options: dict[str, Any], sample_weight: Any = None, **more: Any) -> Runner:
        objective = self._fitted().objective
        table = open_new_rows(objective, X, read_options, sample_weight=sample_weight, **more)
        return self._checked_runner(self._prepared(table, sample_weight))

    def _open_weighted(self, X: Any, read_options: dict[str, Any], sample_weight: Any, **more: Any) -> Runner:
        """Open a table for a figure about all its rows. The fit's column of weights holds there too."""
        model = self._fitted()
        if sample_weight is not None:
            return self._open(X, read_options, sample_weight, **more)
        column = weight_column(model.objective.schema)
        table = open_new_rows(model.objective, X, read_options, sample_weight=column, **more)
        if column not in table.schema.columns:
            if column or model.weighted:
                cause = (
                    f"The table lacks the fit's weights, {column!r}" if column else "The fit had row weights"
                )
                log.warning("%s, but these rows count equally. To weigh them, pass sample_weight=.", cause)
            column = None
        return self._checked_runner(self._prepared(table, column))

    def _checked_runner(self, table: Table) -> Runner:
        runner = Runner(table, progress=self.progress)
        announce_useless(self._fitted().objective.encoder, runner)
        return runner

    def _protect(self, path: str | os.PathLike[str], X: Any = None) -> None:
        protect(local_inputs(X) + (self._origin.inputs if "_origin" in vars(self) else []), path)
