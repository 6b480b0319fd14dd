"""The scikit-learn estimator."""

import copy
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from .explain.profile import importances, profile
from .explain.words import clusters_html
from .fit import fit_model
from .pipeline.export import write_labels
from .pipeline.labelling import announce_useless, open_for, per_row, totals_for
from .pipeline.model import Model
from .pipeline.settings import check_word
from .solver.centres import total_cost
from .solver.pruning import Pruning
from .solver.rows import Method
from .table.choices import Choices, listed
from .table.listing import protect
from .table.opening import check_options, local_inputs
from .table.schema import roles_of
from .table.table import Table, check_stamp, row_weights


class Origin(NamedTuple):
    """What a model keeps of its table, in place of the table: no rows, and no credentials."""

    inputs: list[str]  # local files, folders and patterns
    read_options: dict[str, Any]
    stamp: str
    labels: np.ndarray | None  # of a table of one chunk


class KPrototypes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-prototypes clustering of a table of numbers and categories, in memory or not.

    Parameters
    ----------
    n_clusters : int, range or "auto"
        With a range or "auto", the best k of a sweep.
    columns : list of names or positions, optional
        The columns to cluster on; by default, all that have a role.
    categorical, numeric, ignore : list of names or positions, optional
        Roles that override the inferred or stored ones.
    key : name or list of names, optional
        Columns that identify a row, for `write_labels`. They are never features.
    fold_levels : bool
        Whether values that differ only in case, surrounding spaces or Unicode form are one level.
    scale : {"standard", "minmax", None}
    gamma : float or "auto"
        The cost of one category that differs. "auto" balances the two kinds of column.
    column_weights : dict or "entropy", optional
    coordinates : list of names, optional
        Number columns that share one scale, such as easting and northing.
    log : list of names or "auto", optional
        Skewed number columns to compress first.
    dissimilarity : {"matching", "frequency", "hybrid"}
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
    cost_ : float
    sizes_ : array
    roles_ : dict
    importances_ : Series
        Each column's share of the fall in cost from one cluster.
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
        columns: Any = None,
        categorical: Any = None,
        numeric: Any = None,
        ignore: Any = None,
        key: Any = None,
        fold_levels: bool = True,
        scale: str | None = "standard",
        gamma: float | str = "auto",
        column_weights: Any = None,
        coordinates: Any = None,
        log: Any = None,
        dissimilarity: str = "matching",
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
        self.columns = columns
        self.categorical = categorical
        self.numeric = numeric
        self.ignore = ignore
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
            `missing` and `storage_options`. Every method that takes a table takes these too.
        """
        self._fit(X, sample_weight, read_options)
        return self

    def _fit(self, X: Any, sample_weight: Any, read_options: dict[str, Any]) -> Table:
        parameters = self.get_params(deep=False)
        if isinstance(self.init, KPrototypes):
            parameters["init"] = self.init._fitted()
        model, table, labels = fit_model(parameters, X, sample_weight, read_options)
        self._adopt(model)
        source = table.source
        self.labels_ = labels if source.in_memory else per_row(model, table.unweighted(), self._pruning())
        options = {name: value for name, value in read_options.items() if name != "storage_options"}
        small = None if source.in_memory or source.frame is not None else labels
        self._origin = Origin(local_inputs(X), options, table.stamp, small)
        return table

    @cached_property
    def labels_(self) -> Any:
        """Reached only where `fit` did not set them: a pickle leaves lazy labels behind."""
        import dask.array

        origin = vars(self).get("_origin")
        if origin and origin.labels is not None:
            return dask.array.from_array(origin.labels)
        if not origin or not origin.inputs:
            raise AttributeError("This model has no labels_: it is not fitted, or was saved. Use predict(X).")
        table = self._table(origin.inputs, origin.read_options)
        check_stamp(table.source.stamp, origin.stamp)
        return per_row(self._model, table, self._pruning())

    def _protect(self, path: str | os.PathLike[str], X: Any = None) -> None:
        origin = vars(self).get("_origin")
        protect(local_inputs(X) + (origin.inputs if origin else []), path)

    def _adopt(self, model: Model) -> None:
        self._model, columns, about = model, model.objective.columns, model.about
        self.prototypes_, self.cost_, self.gamma_ = model.frame(), model.cost, model.objective.gamma
        sizes = model.totals.sizes
        self.sizes_ = (
            sizes.astype(np.int64) if (sizes % 1 == 0).all() and sizes.max() < 2**53 else sizes.copy()
        )
        self.roles_ = roles_of(list(columns.values()), about["labels"])
        self.n_clusters_ = self._n_features_out = model.prototypes.k
        self.n_iter_, self.n_passes_, self.n_distances_ = (
            about["n_iter"],
            about["n_passes"],
            about["n_distances"],
        )
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if not about["labels"]:
            self.feature_names_in_ = np.array(list(columns), object)

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self, "prototypes_")
        return self._model

    def _pruning(self) -> Pruning:
        check_word("pruning", self.pruning)
        return Pruning(Method(self.pruning))

    def _table(self, X: Any, options: dict[str, Any], sample_weight: Any = None, **wanted: Any) -> Table:
        weights = [sample_weight] if isinstance(sample_weight, str) else []
        source = open_for(self._fitted(), X, options, weights=weights, **wanted)
        table = Table(source, self.chunk_rows, row_weights(sample_weight, source), self.progress)
        announce_useless(self._model.objective.features, table)
        return table

    def predict(self, X: Any, **read_options: Any) -> Any:
        """Give each row's cluster, or -1 if it has no value. Columns are matched by name."""
        return per_row(self._fitted(), self._table(X, read_options), self._pruning())

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Any:
        """Fit, and give `labels_`."""
        return self.fit(X, y, sample_weight, **read_options).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Any:
        """Fit, and give each row's cost to every prototype."""
        table = self._fit(X, sample_weight, read_options)
        return per_row(self._model, table.unweighted(), self._pruning(), costs=True)

    def transform(self, X: Any, **read_options: Any) -> Any:
        """Give each row's cost to every prototype."""
        return per_row(self._fitted(), self._table(X, read_options), self._pruning(), costs=True)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> float:
        """Give minus the total cost of `X`."""
        model = self._fitted()
        totals = totals_for(model, self._table(X, read_options, sample_weight), self._pruning())
        return -total_cost(totals, model.prototypes, model.metric)

    def write_labels(
        self, X: Any, path: str | os.PathLike[str], key: Any = None, **read_options: Any
    ) -> None:
        """Write each row's key, cluster and cost to a .parquet or .csv file, in bounded memory.

        The key is `key`, else the fit's or the store's where `X` has it, else the row's number,
        with its file and its row there if there are several files.
        """
        self._protect(path, X)
        known = listed(key) or self._fitted().about["key"]
        table = self._table(X, read_options, key=known)
        source = table.source
        if key is None and not (known and set(known) <= source.types.keys()):
            known = source.store.key if source.store else []
        write_labels(self._model, table, self._pruning(), Choices(key=known).resolved(source).key, path)

    @property
    def importances_(self) -> pd.Series:
        return importances(self._fitted())

    def profile(self) -> pd.DataFrame:
        """Describe each cluster on every column, clustered or not: a row for each number and each level."""
        return profile(self._fitted())

    def report(self, path: str | os.PathLike[str], X: Any = None, **read_options: Any) -> None:
        """Write one self-contained HTML page about the clusters.

        It describes `X` if that is given, and else the rows of the fit. A model file holds no rows, so a
        loaded model shows medians and the 2-D view only for `X`.
        """
        from .explain.report import applied_to, write_report

        model = self._fitted()
        self._protect(path, X)
        check_options(read_options)
        if X is not None:
            table = self._table(X, read_options, extras=True)
            write_report(applied_to(model, table), path, model.totals.sizes.sum())
        elif read_options:
            raise TypeError(f"{min(read_options)} says how to read a table, but report was given none.")
        else:
            write_report(model, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        self._protect(path)
        parameters = self.get_params(deep=False)
        for name in ("checkpoint", "progress"):
            del parameters[name]
        if not isinstance(self.init, str):
            del parameters["init"]
        if not isinstance(self.random_state, int | np.integer):
            del parameters["random_state"]
        if isinstance(self.column_weights, Mapping):
            parameters["column_weights"] = {str(name): weight for name, weight in self.column_weights.items()}
        self._fitted().save(path, parameters)

    def __getstate__(self) -> dict[str, Any]:
        """Leave lazy labels behind: their graph holds the source, with its rows or its credentials."""
        state = dict(super().__getstate__())
        if not isinstance(state.get("labels_"), np.ndarray):
            state.pop("labels_", None)
        return state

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
        return clusters_html(self._model) if "_model" in vars(self) else estimator_html_repr(self)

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
    model, parameters = Model.load(path)
    estimator = KPrototypes().set_params(**parameters)
    estimator._adopt(model)
    return estimator
