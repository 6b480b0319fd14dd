"""The estimator's parameters, and its methods that fit, save and load."""

import copy
import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import estimator_html_repr

from .. import _blank_estimator
from ..explain.changes import succeeding
from ..explain.doubts import changed_meanings
from ..explain.words import clusters_html
from ..files.paths import local_output
from ..files.staging import staging_in
from ..fit import fit
from ..fit.checkpoint import open_checkpoint
from ..fit.inherit import weight_column, with_roles_of
from ..fit.settings import ROLE_PARAMETERS, Settings, is_word
from ..fit.starts import from_refitted
from ..io.listing import protect
from ..io.opening import local_inputs, open_table
from ..model.applying import row_costs, row_labels
from ..model.file import model_from_text, model_to_text, read_model, save_model
from ..model.keys import kept_columns, key_columns
from ..model.labels import check_output, write_labels, write_prototypes
from ..model.model import Model
from ..model.new_rows import open_new_rows
from ..schema.choices import listed
from ..table.runner import Runner
from ..table.table import Table, check_stamp
from .describing import Describing
from .fitted import Origin
from .scoring import Scoring

log = logging.getLogger("daskproto")
OBJECTIVE_PARAMETERS = (
    "objective",
    "scale",
    "gamma",
    "column_weights",
    "log",
    "dissimilarity",
    *ROLE_PARAMETERS,
)
RESULTS = ("labels.parquet", "prototypes.csv", "report.html", "model.json")  # a folder with the last has all


class KPrototypes(Scoring, Describing):
    """k-prototypes clustering of a table of numbers and categories, in memory or not.

    Parameters
    ----------
    n_clusters : int, range or "auto"
        With a range or "auto", the best k of a sweep.
    objective : {"balanced", "classic"}
        "balanced" has a robust scale, the frequency cost and automatic column weights. "classic" is the
        papers' and kmodes': a standard scale, the matching cost and equal weights.
    columns : list of names or positions, optional
        The columns to cluster on; by default, all that have a role.
    categorical, numeric, ignore : list of names or positions, optional
        Roles that override the inferred or stored ones.
    ordered : dict, optional
        Each column's levels from first to last, as in ``{"size": ["S", "M", "L"]}``.
    cyclic : dict, optional
        Each column's period, as in ``{"hour": 24}``, or its levels round the circle.
    location : pair of names, optional
        A latitude and a longitude in degrees, clustered on the sphere as one feature.
    key : name or list of names, optional
        Columns that identify a row, for `write_labels`. They are never features.
    fold_levels : bool
        Whether values that differ only in case, surrounding spaces or Unicode form are one level.
    scale : {"auto", "robust", "standard", "minmax", None}
    gamma : float or "auto"
        The cost of one category that differs. "auto" balances the two kinds of column.
    column_weights : dict, "auto", "entropy" or None
        Columns that a dict does not name keep their automatic weight. None gives equal weights.
    coordinates : list of names, optional
        Number columns that share one scale, such as easting and northing.
    log : list of names or "auto", optional
        Skewed number columns to compress first.
    dissimilarity : {"auto", "matching", "frequency", "hybrid"}
    init : {"k-means++", "random", "density", "threshold"}, fitted model or DataFrame
    n_init : int or "auto"
        The number of starts. "auto" also tries swapping clusters.
    strategy : {"auto", "one-pass", "lloyd"}
    oversample : int
        Summaries to a chunk, as a multiple of k.
    refine : int
        The most exact passes after the merge.
    pruning : {"auto", None, "partial", "triangle", "grid", "bitmap"}
        Changes the speed, and never which prototype is nearest.
    alpha : float or "auto"
        The share of prototypes that the triangle method considers. Below 1, it is approximate.
    prune_from : int
        The first iteration that the triangle and partial methods prune.
    max_iter : int
    tol : float
        Stop when the cost falls by less than this share.
    chunk_rows : int, optional
    checkpoint : path, optional
        A folder for finished work, from which a killed fit resumes.
    progress : bool
    random_state : int or generator, optional

    Attributes
    ----------
    prototypes_ : DataFrame
        Each cluster's means and modes, in the table's own names and units.
    labels_ : array of int32
        NumPy for input in memory, and a lazy Dask collection otherwise.
    names_ : list of str
        Each cluster's name: suggested from what sets it apart, until you `rename` it.
    changes_ : DataFrame
        After a `refit`: each cluster's `overlap` with its old self, whether it has `changed`, and `how`.
    cost_ : float
    sizes_ : array
    roles_ : dict
    importances_ : Series
        Each column's share of the fall in cost from one cluster.
    column_weights_ : Series
        Its `attrs["reasons"]` says why a column was compressed or reweighted.
    gamma_ : float
    n_clusters_, n_iter_, n_passes_, n_distances_ : int

    Examples
    --------
    >>> import daskproto as dp
    >>> model = dp.KPrototypes(3, ignore=["year", "sex"], random_state=0).fit("data/penguins.csv")
    >>> model.prototypes_["species"].tolist()
    ['Adelie', 'Gentoo', 'Chinstrap']
    """

    def __init__(
        self,
        n_clusters: Any = 8,
        *,
        objective: str = "balanced",
        columns: Any = None,
        categorical: Any = None,
        numeric: Any = None,
        ignore: Any = None,
        ordered: Any = None,
        cyclic: Any = None,
        location: Any = None,
        key: Any = None,
        fold_levels: bool = True,
        scale: str | None = "auto",
        gamma: float | str = "auto",
        column_weights: Any = "auto",
        coordinates: Any = None,
        log: Any = None,
        dissimilarity: str = "auto",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        strategy: str = "auto",
        oversample: int = 4,
        refine: int = 2,
        pruning: str | None = "auto",
        alpha: float | str = "auto",
        prune_from: int = 2,
        max_iter: int = 300,
        tol: float = 1e-4,
        chunk_rows: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.columns = columns
        self.categorical = categorical
        self.numeric = numeric
        self.ignore = ignore
        self.ordered = ordered
        self.cyclic = cyclic
        self.location = location
        self.key = key
        self.fold_levels = fold_levels
        self.scale = scale
        self.gamma = gamma
        self.column_weights = column_weights
        self.coordinates = coordinates
        self.log = log
        self.dissimilarity = dissimilarity
        self.init = init
        self.n_init = n_init
        self.strategy = strategy
        self.oversample = oversample
        self.refine = refine
        self.pruning = pruning
        self.alpha = alpha
        self.prune_from = prune_from
        self.max_iter = max_iter
        self.tol = tol
        self.chunk_rows = chunk_rows
        self.checkpoint = checkpoint
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Self:
        """Cluster a table.

        Parameters
        ----------
        X : store, path, pattern, DataFrame, array or Dataset
        y : ignored
        sample_weight : array or column name, optional
        **read_options
            For files: `sep`, `decimal`, `thousands`, `header`, `skiprows`, `encoding`, `dayfirst`,
            `sheet`, `missing` and `storage_options`. Every method that takes a table takes these too.
        """
        return self._fit(*self._plan(X, sample_weight, read_options), X, read_options)

    def _plan(self, X: Any, sample_weight: Any, read_options: dict[str, Any]) -> tuple[Table, Settings]:
        given = self.get_params(deep=False)
        if isinstance(self.init, KPrototypes):
            given["init"] = self.init._fitted()
            self._compare_with(self.init)
        settings = Settings(given, sample_weight)
        if self.checkpoint:
            protect(local_inputs(X), self.checkpoint)
        table = self._prepared(open_table(X, settings.choices, read_options), sample_weight)
        settings.match(table)
        if self.checkpoint:
            if isinstance(self.init, KPrototypes):
                given["init"] = self.init.prototypes_
            settings.checkpoint, settings.seed = open_checkpoint(
                self.checkpoint, Runner(table), given | read_options, settings.seed
            )
        return table, settings

    def _compare_with(self, start: "KPrototypes") -> None:
        differing = [
            name for name in OBJECTIVE_PARAMETERS if repr(getattr(self, name)) != repr(getattr(start, name))
        ]
        if differing:
            log.warning(
                "The init model gives only its prototypes, and not its %s. To keep those, use refit.",
                ", ".join(differing),
            )

    def _fit(self, table: Table, settings: Settings, X: Any, read_options: dict[str, Any]) -> Self:
        model, labels = fit(Runner(table, progress=self.progress, keep_chunks=True), settings)
        self._adopt(model)
        if table.source.eager:
            self.labels_ = labels
        else:
            self._table = replace(table, weights=None)
        options = {name: value for name, value in read_options.items() if name != "storage_options"}
        small = None if table.source.eager or not table.source.keeps_order() else labels
        self._origin = Origin(local_inputs(X), options, table.stamp, small)
        return self

    def refit(self, X: Any, sample_weight: Any = None, **read_options: Any) -> Self:
        """Give a new model of `X` that starts from this one, with its settings, scales, numbers and names.

        Its `changes_`, and a notice, say which clusters have changed their meaning. A column of row weights
        that the fit had is used again.
        """
        table = self._open_for_refit(X, sample_weight, read_options)
        return self._refit(table, X, sample_weight, read_options)

    def _open_for_refit(
        self, X: Any, sample_weight: Any, read_options: dict[str, Any], keep: Any = None
    ) -> Table:
        objective = self._fitted().objective
        every = is_word(keep, "all")
        return open_new_rows(
            objective,
            X,
            read_options,
            described=True,
            keep_all=every,
            ignore=None if every else keep,
            key=objective.schema.key,
            sample_weight=weight_column(objective.schema) if sample_weight is None else sample_weight,
        )

    def _refit(self, table: Table, X: Any, sample_weight: Any, read_options: dict[str, Any]) -> Self:
        old, new = self._noted(), clone(self).set_params(n_clusters=self.n_clusters_, checkpoint=None)
        weights = weight_column(old.objective.schema) if sample_weight is None else sample_weight
        settings = Settings(new.get_params(deep=False) | {"init": old}, weights)
        table, settings.choices = with_roles_of(old.objective, self._prepared(table, weights))
        settings.match(table)
        settings.inherited = old.objective
        new._fit(table, settings, X, read_options)
        new._model = succeeding(old, new._model, from_refitted(old, new._model.objective))
        for doubt in changed_meanings(new._model):
            log.warning(doubt.seen)
        return new

    def _adopt(self, model: Model) -> None:
        for stale in ("labels_", "_table", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        self._model, schema, sizes = model, model.objective.schema, model.sizes
        self.prototypes_, self.cost_, self.gamma_ = model.frame(), model.cost, model.objective.gamma
        whole = (sizes % 1 == 0).all() and sizes.max() < 2**53
        self.sizes_, self.roles_ = sizes.astype(np.int64 if whole else float), schema.roles
        self.n_clusters_ = self._n_features_out = model.prototypes.k
        self.n_iter_, self.n_passes_, self.n_distances_ = model.effort
        self.n_features_in_ = len(schema.columns)
        if not schema.aliases:
            self.feature_names_in_ = np.array(list(schema.columns), object)

    @cached_property
    def labels_(self) -> Any:
        """The lazy labels of a table that is not in memory. A pickle finds its own way back to them."""
        import dask.array

        origin, table = vars(self).get("_origin"), vars(self).get("_table")
        if not table and origin and origin.labels is not None:
            return dask.array.from_array(origin.labels)
        if not table and origin and origin.inputs:
            table = self._open(origin.inputs, origin.read_options).table
            check_stamp(table.source.watcher(), origin.stamp)
        if not table:
            raise AttributeError("This model has no labels_: it is not fitted, or was saved. Use predict(X).")
        return row_labels(self._model, Runner(table), self._pruning())

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Any:
        """Fit, and give `labels_`."""
        return self.fit(X, y, sample_weight, **read_options).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Any:
        """Fit, and give each row's cost to every prototype."""
        table, settings = self._plan(
            X, sample_weight, read_options
        )  # once, since a stream cannot be reopened
        self._fit(table, settings, X, read_options)
        return row_costs(self._model, Runner(replace(table, weights=None)), self._pruning())

    def fit_write(
        self,
        X: Any,
        folder: str | os.PathLike[str],
        sample_weight: Any = None,
        *,
        refit: bool = False,
        keep: Any = None,
        title: str | None = None,
        outcome: Any = None,
        **read_options: Any,
    ) -> Self:
        """Fit, or `refit`, and put labels.parquet, prototypes.csv, report.html and model.json in a folder.

        `keep` is as for `write_labels`, and `title` and `outcome` as for `report`. Gives the fitted model.
        """
        labels, prototypes, report, saved = RESULTS
        check_output(labels, listed(self.key))
        for name in RESULTS:
            protect(local_inputs(X), local_output(folder) / name)
        with staging_in(
            folder, RESULTS
        ) as new:  # first, so that a folder that cannot be written costs no fit
            if refit:
                table = self._prepared(self._open_for_refit(X, sample_weight, read_options, keep), None)
                kept, fitted = kept_columns(table, keep), self._refit(table, X, sample_weight, read_options)
            else:
                table, settings = self._plan(X, sample_weight, read_options)
                kept, fitted = kept_columns(table, keep), self._fit(table, settings, X, read_options)
            model, table = fitted._noted(), replace(table, weights=None)
            key = key_columns(table, model.objective.schema, None)
            write_labels(
                model, Runner(table, progress=self.progress), self._pruning(), new / labels, key, kept
            )
            write_prototypes(model, new / prototypes)
            fitted.report(new / report, title=title, outcome=outcome)
            fitted.save(new / saved)
        return fitted

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        self._protect(path)
        save_model(self._noted(stability=True), self._saved_parameters(), path)

    def _saved_parameters(self) -> dict[str, Any]:
        """Give the parameters that JSON can hold, and that still mean something on another machine."""
        parameters = self.get_params(deep=False)
        del parameters["checkpoint"], parameters["progress"]
        if not isinstance(self.init, str):
            del parameters["init"]
        if not isinstance(self.random_state, int | np.integer):
            del parameters["random_state"]
        for option, given in parameters.items():
            if isinstance(given, Mapping):
                parameters[option] = {str(name): value for name, value in given.items()}
        return parameters

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Name no module but the package, so that a pickle outlives any change to the layout."""
        if type(self) is not KPrototypes:
            return super().__reduce_ex__(protocol)
        return _blank_estimator, (), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        """Keep the document that `save` writes, and the labels. No rows go along, and no credentials."""
        derived = ("_model", "_table", "_origin", "_n_features_out")
        attributes = {
            name: value for name, value in vars(self).items() if name not in derived and name[-1] != "_"
        }
        if "_model" not in vars(self):
            return {"attributes": attributes}
        if isinstance(self.init, pd.DataFrame):  # rows of the table, perhaps, with its left-out columns
            attributes["init"] = self.init.loc[:, self.init.columns.isin(self.prototypes_.columns)]
        labels, origin = vars(self).get("labels_"), vars(self).get("_origin")
        return {
            "attributes": attributes,
            "document": model_to_text(self._noted(stability=True), self._saved_parameters()),
            "labels": labels if isinstance(labels, np.ndarray) else None,
            "origin": origin._asdict() if origin else None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "attributes" not in state:
            raise ValueError(
                "This pickle is from an earlier daskproto. Load it with the release that wrote it, "
                "call save, and open that file with load_model."
            )
        self.__dict__.update(state["attributes"])
        if "document" not in state:
            return
        self._adopt(model_from_text(state["document"], "The pickle")[0])
        if state["labels"] is not None:
            self.labels_ = state["labels"]
        if state["origin"]:
            self._origin = Origin(**state["origin"])

    def __copy__(self) -> Self:
        """Keep the sample and the table, which a pickle leaves behind."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = copy.copy(self)
        shared = ("_model", "_table")  # neither is ever changed in place
        twin.__dict__.update(
            {name: copy.deepcopy(value, memo) for name, value in vars(self).items() if name not in shared}
        )
        return twin

    def __sklearn_clone__(self) -> Self:
        """Keep a fitted `init` fitted."""
        if not isinstance(self.init, KPrototypes):
            return super().__sklearn_clone__()
        return clone(copy.copy(self).set_params(init="k-means++")).set_params(init=self.init)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_html_(self) -> str:
        return clusters_html(self._noted()) if "_model" in vars(self) else estimator_html_repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle


def load_model(path: str | os.PathLike[str]) -> KPrototypes:
    """Read a model that `KPrototypes.save` wrote. It has everything but `labels_`.

    Examples
    --------
    >>> import daskproto as dp
    >>> dp.KPrototypes(3, random_state=0).fit("data/penguins.csv").save("model.json")
    >>> dp.load_model("model.json").n_clusters_
    3
    """
    model, parameters = read_model(path)
    estimator = KPrototypes().set_params(**parameters)
    estimator._adopt(model)
    return estimator
