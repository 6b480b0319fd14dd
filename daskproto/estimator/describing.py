"""The estimator's methods that name, describe and watch the clusters."""

import os
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from ..explain.doubts import doubts
from ..explain.drift import Drift, drift
from ..explain.names import renamed
from ..explain.noting import cluster_stability, noted, with_stability
from ..explain.outcome import outcome_column
from ..explain.profile import importances, profile, views
from ..explain.words import rows_text, summary
from ..fit.describe import also_describing
from ..io.opening import ReadOptions
from ..model.applying import applied_to, sample_for
from ..model.model import Model
from ..model.notes import Change
from ..model.privacy import shareable
from ..schema.choices import find
from .fitted import Fitted


class Describing(Fitted):
    @property
    def names_(self) -> list[str]:
        return list(self._noted().names)

    def rename(self, names: Any) -> Self:
        """Name clusters, by a dict such as ``{0: "Retirees"}`` or by a list of all. Gives the model."""
        model = self._noted()
        self._model = replace(model, names=renamed(model.names, names), renamed=True)
        return self

    @property
    def importances_(self) -> pd.Series:
        return importances(self._fitted())

    @property
    def column_weights_(self) -> pd.Series:
        objective = self._fitted().objective
        alias = objective.schema.alias
        weights = pd.Series(
            {alias(name): weight for name, weight in objective.weights.items()}, name="weight"
        )
        weights.attrs["reasons"] = {alias(name): "; ".join(why) for name, why in objective.reasons.items()}
        return weights

    @property
    def changes_(self) -> pd.DataFrame:
        if not (model := self._fitted()).changes:
            raise AttributeError("Only a model from refit has changes_.")
        changes = pd.DataFrame(model.changes, columns=Change._fields).rename_axis("cluster")
        return changes.assign(name=model.names)[["name", *Change._fields]]

    def profile(self) -> pd.DataFrame:
        """Describe each cluster on every column, clustered or not: a row for each number and each level."""
        return profile(self._noted())

    def summary(self, *, flags: bool = False) -> str:
        """Give roles, weights, clusters and doubts as text. `flags` words advice for the command line."""
        model = self._noted(stability=True)
        return "\n\n".join([summary(model), *(doubt.text(flags) for doubt in doubts(model, views(model)))])

    def stability(self, X: Any = None, sample_weight: Any = None, **read_options: Any) -> pd.DataFrame:
        """Give each cluster's `jaccard`: its mean overlap with its best match in bootstrap fits.

        They are fits on a sample of `X`, or else of the rows of the fit. From 0.85 up is stable.
        """
        model = self._fitted()
        sample = model.sample
        if X is not None:
            sample = sample_for(model, self._open_weighted(X, read_options, sample_weight))
        if X is None and model.notes and model.notes.stability:
            overlaps = model.notes.stability
        elif sample:
            overlaps = cluster_stability(model, sample.points).tolist()
        else:
            raise ValueError("Stability needs rows with values. Pass a table that has some.")
        return pd.DataFrame({"name": self.names_, "jaccard": overlaps}).rename_axis("cluster")

    def drift(self, X: Any, sample_weight: Any = None, **read_options: Any) -> Drift:
        """Compare new rows with the fit's: the clusters' shares, and each clustered column.

        The result has `clusters` and `columns`, two DataFrames with a boolean `drifted`.
        """
        model, runner = self._noted(), self._open_weighted(X, read_options, sample_weight)
        clustered = replace(model, objective=replace(model.objective, described=[]))
        return drift(model, applied_to(clustered, runner, self._pruning()))

    def _about(self, X: Any, sample_weight: Any, read_options: dict[str, Any], outcome: Any = None) -> Model:
        """Give the model, with every figure from `X` if that is given."""
        model = self._noted()
        ReadOptions.of(read_options)
        if X is None and read_options:
            raise TypeError(f"{min(read_options)} says how to read a table, but none was given.")
        if X is None and sample_weight is not None:
            raise TypeError("sample_weight weighs the rows of a table, but none was given.")
        if X is None:
            return model
        runner = self._open_weighted(X, read_options, sample_weight, described=True, ignore=outcome)
        if name := find(outcome, runner.table.schema.columns, runner.table.schema.aliases):
            model = replace(model, objective=also_describing(model.objective, runner, name))
        return noted(applied_to(model, runner, self._pruning()))

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        *,
        title: str | None = None,
        outcome: Any = None,
        sample_weight: Any = None,
        **read_options: Any,
    ) -> None:
        """Write one self-contained HTML file about the clusters. Its first printed page stands alone.

        Parameters
        ----------
        path : str or path
        X : table, optional
            The rows to describe; by default, those of the fit. A model file holds no rows, so a loaded
            model shows medians, typical rows and a picture only for `X`.
        title : str, optional
        outcome : name or {name: level}, optional
            A column whose mean or rate each cluster's card leads with.
        sample_weight : array or column name, optional
            The weights of the rows of `X`; by default, the column that the fit took its weights from.
        """
        from ..explain.report import check_report_path, write_report

        check_report_path(path)
        self._protect(path, X)
        about = self._about(X, sample_weight, read_options, outcome_column(outcome))
        model = self._noted(stability=True) if X is None else with_stability(about)
        write_report(model, path, title, outcome, None if X is None else rows_text(self._model))

    def plot(
        self,
        X: Any = None,
        sample_weight: Any = None,
        *,
        path: str | os.PathLike[str] | None = None,
        **read_options: Any,
    ) -> Any:
        """Draw the clusters against the columns that matter most, and return the matplotlib figure.

        With a `path`, the figure is also saved there, in the format that its suffix names.
        """
        from ..explain.plots import check_picture_path, plot_clusters, save_figure

        if path is not None:
            check_picture_path(path)
            self._protect(path, X)
        figure = plot_clusters(shareable(self._about(X, sample_weight, read_options)))
        if path is not None:
            save_figure(figure, path)
        return figure
