"""The scikit-learn estimator. It holds the parameters and the fitted model, and its methods delegate."""

import copy
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from . import _blank_estimator
from .arrays import Labels
from .credentials import without_credentials
from .errors import Message, Option
from .explain.annotations import Annotations, stability_frame
from .explain.changes import changes_frame
from .explain.drift import Drift, drift
from .explain.names import renamed
from .explain.outcome import outcome_column
from .explain.outliers import MOST_OUTLIERS, outliers
from .explain.profile import column_weights, importances, profile
from .explain.summary import clusters_html, summary
from .files.outputs import Output, output_at
from .files.paths import StorageOptions, local_name
from .fit import fit
from .fit.checkpoint import open_checkpoint
from .fit.describe import also_describing
from .fit.refit import refit
from .fit.settings import OBJECTIVE_PARAMETERS, Settings
from .io.opening import ReadOptions, local_inputs, open_table
from .model.applying import applied_to, row_costs, row_labels, row_parts, sample_for, table_cost
from .model.file import model_from_text, model_to_text, read_model, save_model
from .model.inputs import protect_inputs, protect_table, remote_inputs
from .model.keys import kept_columns, key_columns, source_places
from .model.labels import (
    check_key,
    check_labels_output,
    is_folder,
    labelled_rows,
    write_labels,
    write_prototypes,
)
from .model.model import Model
from .model.new_rows import announce_useless, default_weights, open_new_rows
from .model.privacy import shareable
from .model.saved_labels import SavedLabels
from .model.writing import PART_NAME, drafting_rows, write_file
from .parameters import is_word, listed, member_of, whole_number
from .schema.choices import row_weights
from .schema.repeats import announce_repeated_key
from .solver.pruning import Method, Pruning
from .table.runner import Runner
from .table.spooling import spooled
from .table.table import Table, check_stamp

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("daskproto")
PathLike = str | os.PathLike[str]
LARGEST_EXACT_COUNT = 2**53  # that float64 holds
# What `fit_write` puts in a folder. The model goes last, so a folder that has it has them all.
RESULT_FILES = ("labels.parquet", "prototypes.csv", "report.html", "model.json")
# What a fit leaves on the estimator, besides the public attributes that end in an underscore.
FITTED_STATE = ("_model", "_annotations", "_table", "_origin", "_n_features_out")


class Origin(NamedTuple):
    """What a pickle keeps of the fit's table, to find its labels again: no rows, and no credentials."""

    inputs: list[str]  # local files, folders and patterns
    read_options: dict[str, Any]
    stamp: str | None
    labels: Labels | None  # of a table of one chunk
    remote_inputs: Sequence[str] = ()  # addresses, which serve only to keep outputs away from them


class KPrototypes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-prototypes clustering of a table of numbers and categories, in memory or not.

    Each cluster has a *prototype*, which holds the means of its numbers and the shares of its levels. A row's
    *cost* is its squared distance to a prototype, and a fit looks for the prototypes of least total cost.
    Nothing has to be scaled, encoded or filled in first.

    Most people need only the first five parameters. The next ones say what the columns mean, and the
    "Other Parameters" change the cost and the search. Columns are given by name or by position.

    Parameters
    ----------
    n_clusters : int, range or "auto", default=8
        The number of clusters. With a range, each number in it is tried and the best is kept. "auto" tries
        2 to 20, or lets ``init="density"`` or ``init="threshold"`` decide.
    ignore : list, optional
        Columns to leave out of the clustering, such as an outcome. They are still described.
    categorical : list, optional
        Columns to treat as categories although they hold numbers, such as the codes of branches.
    key : name or list, optional
        Columns that identify a row. They are never clustered on, and go beside the labels in files.
    random_state : int or generator, optional
        The seed. The same table and seed give the same model, on any number of threads or workers.
    columns : list, optional
        The only columns to cluster on. By default all are, except identifiers and constants.
    numeric : list, optional
        Columns to treat as numbers although they look like codes or identifiers.
    ordered : dict, optional
        The levels of a column from first to last, as in ``{"size": ["S", "M", "L"]}``. Such a column is
        clustered by rank, so that S is nearer to M than to L.
    cyclic : dict, optional
        The period of a column that goes round, as in ``{"hour": 24}``, or its levels round the circle. Then
        23 is as near to 0 as 1 is.
    location : pair of names, optional
        A latitude and a longitude in degrees, which are clustered as one place on the sphere. By default it
        outweighs the other columns, so that the clusters are regions.
    coordinates : list, optional
        Number columns that are the axes of a flat map, such as easting and northing. They share one scale.
    column_weights : dict, "auto", "entropy" or None, default="auto"
        How much each column counts. Under "auto", columns that repeat each other share one weight, and a
        column that is related to no other counts for little. A dict sets some weights and leaves the others
        automatic. None weighs all columns equally, and "entropy" weighs categories as WKPCA does.
    fold_levels : bool, default=True
        Whether values that differ only in case, surrounding spaces or Unicode form are one level.

    Other Parameters
    ----------------
    objective : {"balanced", "classic"}, default="balanced"
        What "auto" means in `scale`, `dissimilarity` and `column_weights`. "balanced" has the robust scale,
        the frequency cost and automatic weights. "classic" is the objective of the papers and of kmodes: the
        standard scale, the matching cost and equal weights.
    scale : {"auto", "robust", "standard", "minmax", None}, default="auto"
        The unit in which each number is measured. "standard" is its standard deviation, "minmax" its range,
        and None leaves it as it is. "robust" first compresses a long tail and bounds the extremes, so that a
        few wild values cannot decide the clusters.
    log : list or "auto", optional
        Number columns to compress before they are scaled. "auto" takes the clearly skewed ones.
    dissimilarity : {"auto", "frequency", "matching", "hybrid"}, default="auto"
        The cost of a category. Under "matching" a level costs 1 unless it is the cluster's commonest. Under
        "frequency" it costs less, the commoner it is in the cluster. "hybrid" also favours a level that is
        rare in the other clusters.
    gamma : float or "auto", default="auto"
        The weight of all the categories against the numbers. "auto" makes an average category vary as much as
        an average number.
    init : {"k-means++", "random", "density", "threshold"}, model or DataFrame, default="k-means++"
        Where the search starts. "k-means++" draws rows that lie far apart, and "random" draws any.
        "density" takes the densest rows, and "threshold" the centres of connected groups. A fitted model, or
        a DataFrame like `prototypes_`, is the one start, and its clusters keep their numbers.
    n_init : int or "auto", default="auto"
        How many times the search runs from new seeds. The run of lowest cost is kept. "auto" makes a few
        runs, and then tries to improve the best by adding clusters in one place and merging them in another.
    max_iter : int, default=300
        The most rounds of assigning rows and moving prototypes, in one run.
    tol : float, default=1e-4
        A run stops once a round lowers the cost by less than this share of it.
    strategy : {"auto", "one-pass", "lloyd"}, default="auto"
        "one-pass" reduces each chunk of rows to summaries of small groups, and searches on those. "lloyd"
        reads the whole table in every round. "auto" is "one-pass" for a table of several chunks.
    oversample : int, default=4
        The summaries that each chunk is reduced to, as a multiple of the number of clusters.
    refine : int, default=2
        The most further reads of the table that may improve the prototypes after that search. They are made
        only if they promise a gain. With 0, the prototypes are not refined on a sample either.
    pruning : {"auto", None, "partial", "triangle", "grid", "bitmap"}, default="auto"
        How prototypes that cannot be a row's nearest are skipped. It changes the speed, and never which
        prototype is nearest.
    alpha : float or "auto", default="auto"
        The share of the prototypes that triangle pruning tries for a row. Below 1 the search is faster and
        approximate, but the final labels are always exact. "auto" is 0.1 while chunks are summarised, and 1
        elsewhere.
    prune_from : int, default=2
        The first round that triangle and partial pruning act on. They need the labels of an earlier round, so
        1 acts as 2.
    chunk_rows : int, optional
        The rows that are read and clustered at a time. By default it is the store's, or follows from the
        table's shape. Another size may give slightly different clusters.
    checkpoint : path, optional
        A folder in which finished work is kept. After a kill, the same call goes on from there. It may be
        an address such as s3://lake/saved, which takes the `storage_options` that `fit` is given.
    progress : bool, default=False
        Whether to show a bar for each read of the table.

    Attributes
    ----------
    prototypes_ : DataFrame
        Each cluster's means and commonest levels, in the table's own names and units. Clusters are numbered
        from the largest down.
    labels_ : array of int32
        Each row's cluster, or -1 for a row with no value. It is a NumPy array for a table in memory, and a
        lazy Dask collection otherwise. A saved model has none.
    names_ : list of str
        Each cluster's name. It is suggested from what sets the cluster apart, until you `rename` it.
    sizes_ : array
        The rows of each cluster, or their total weight.
    cost_ : float
        The total cost of the rows to their own prototypes.
    roles_ : dict
        Whether each column is "numeric", "categorical" or "ignored".
    column_weights_ : Series
        Each clustered column's weight. Its ``attrs["reasons"]`` says why one was compressed or reweighted.
    importances_ : Series
        Each column's share of the fall in cost, from one cluster to these.
    changes_ : DataFrame
        Only after a `refit`: each cluster's `overlap` with its old self, whether it has `changed`, and `how`.
    gamma_ : float
        The gamma that was used.
    n_clusters_ : int
        The number of clusters that was chosen or found.
    n_iter_, n_passes_, n_distances_ : int
        The rounds of the winning run, the reads of the table, and the costs that were worked out.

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
        ignore: Any = None,
        categorical: Any = None,
        key: Any = None,
        random_state: Any = None,
        columns: Any = None,
        numeric: Any = None,
        ordered: Any = None,
        cyclic: Any = None,
        location: Any = None,
        coordinates: Any = None,
        column_weights: Any = "auto",
        fold_levels: bool = True,
        objective: str = "balanced",
        scale: str | None = "auto",
        log: Any = None,
        dissimilarity: str = "auto",
        gamma: float | str = "auto",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        strategy: str = "auto",
        oversample: int = 4,
        refine: int = 2,
        pruning: str | None = "auto",
        alpha: float | str = "auto",
        prune_from: int = 2,
        chunk_rows: int | None = None,
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.ignore = ignore
        self.categorical = categorical
        self.key = key
        self.random_state = random_state
        self.columns = columns
        self.numeric = numeric
        self.ordered = ordered
        self.cyclic = cyclic
        self.location = location
        self.coordinates = coordinates
        self.column_weights = column_weights
        self.fold_levels = fold_levels
        self.objective = objective
        self.scale = scale
        self.log = log
        self.dissimilarity = dissimilarity
        self.gamma = gamma
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.strategy = strategy
        self.oversample = oversample
        self.refine = refine
        self.pruning = pruning
        self.alpha = alpha
        self.prune_from = prune_from
        self.chunk_rows = chunk_rows
        self.checkpoint = checkpoint
        self.progress = progress

    # Fitting

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Self:
        """Cluster a table.

        Parameters
        ----------
        X : table
            A DataFrame, an array, a Dataset, a store, or the path or pattern of some files.
        y : ignored
        sample_weight : array or column name, optional
            A weight for each row, which acts as if the row were repeated so many times.
        **read_options
            How files were saved: `sep`, `decimal`, `thousands`, `header`, `skiprows`, `encoding`, `dayfirst`
            and `sheet`. Also `missing`, for values that stand for none; `filters`, such as
            ``[("month", "<=", 3)]`` or ``"month <= 3"``, to take only some rows; and `storage_options`, for
            remote files. Every method that takes a table takes these too.

        Returns
        -------
        KPrototypes
            This estimator, fitted.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(3, random_state=0).fit("data/penguins.csv", missing={"sex": ["NA"]})
        >>> int(model.sizes_.sum())
        344
        """
        table, settings = self._open_to_fit(X, sample_weight, read_options)
        self._fit(table, settings, X, read_options)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Any:
        """Cluster a table, and give its labels. The parameters are those of `fit`.

        Returns
        -------
        array of int32
            The same as `labels_`.

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(2).fit_predict({"age": [21, 25, 23, 70], "plan": ["a", "a", "a", "b"]}).tolist()
        [0, 0, 0, 1]
        """
        return self.fit(X, y, sample_weight, **read_options).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> Any:
        """Cluster a table, and give its rows' costs. The parameters are those of `fit`.

        Returns
        -------
        array of shape (rows, clusters)
            The same as `transform` gives.

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(3).fit_transform("data/penguins.csv").shape
        (344, 3)
        """
        table, settings = self._open_to_fit(X, sample_weight, read_options)  # once, as a stream needs
        self._fit(table, settings, X, read_options)
        return row_costs(self._model, self._runner(replace(table, weights=None)), self._pruning())

    def refit(self, X: Any, sample_weight: Any = None, **read_options: Any) -> Self:
        """Give a new model of new rows, with this one's settings, scales, cluster numbers and names.

        Parameters
        ----------
        X : table
            It may have new levels. A number that has moved past its old bounds is measured again.
        sample_weight : array or column name, optional
            By default, the column that this model's fit took its weights from.
        **read_options
            As for `fit`.

        Returns
        -------
        KPrototypes
            The new model. Its `changes_`, and a notice, say which clusters have changed their meaning.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(3, random_state=0).fit("data/penguins.csv")
        >>> model.refit("data/penguins.csv").changes_["changed"].tolist()
        [False, False, False]
        """
        new, _ = self._refit(self._open_to_refit(X, sample_weight, read_options), X, read_options)
        return new

    def fit_write(
        self,
        X: Any,
        folder: PathLike,
        sample_weight: Any = None,
        *,
        refit: bool = False,
        keep: Any = None,
        title: str | None = None,
        outcome: Any = None,
        **read_options: Any,
    ) -> Self:
        """Cluster a table, and write all the results, as `daskproto cluster -o` does.

        Parameters
        ----------
        X : table
        folder : path
            It gets labels.parquet, prototypes.csv, report.html and model.json: all of them, or none. At an
            address such as s3://lake/results they appear in that order, once all are written.
        sample_weight : array or column name, optional
        refit : bool, default=False
            Whether to `refit` this model, and not to fit afresh.
        keep : list of names or "all", optional
            As for `write_labels`.
        title, outcome : optional
            As for `report`.
        **read_options
            As for `fit`. `storage_options` serve a remote `folder` too.

        Returns
        -------
        KPrototypes
            The fitted model.

        Examples
        --------
        >>> import os
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(3).fit_write("data/penguins.csv", "results")
        >>> sorted(os.listdir("results"))
        ['labels.parquet', 'model.json', 'prototypes.csv', 'report.html']
        """
        from .explain.report import write_report

        labels_file, prototypes_file, report_file, model_file = RESULT_FILES
        check_key(listed(self.key))
        results = output_at(folder, read_options.get("storage_options"))
        for name in RESULT_FILES:
            protect_table(X, results / name)
        # The folder and the kept columns are checked first, so that a mistake in them costs no fit.
        with results.replacing_files(RESULT_FILES) as new:
            if refit:
                table = self._open_to_refit(X, sample_weight, read_options, keep)
                fit_table = partial(self._refit, table, X, read_options)
            else:
                table, settings = self._open_to_fit(X, sample_weight, read_options)
                fit_table = partial(self._fit, table, settings, X, read_options)
            kept = kept_columns(table, keep)
            with drafting_rows(new / labels_file, table) as draft:
                fitted, saved = fit_table(label_folder=draft.folder)
                model = fitted._named()
                key = key_columns(table, model.objective.schema, None)
                unweighted = replace(table, weights=None)
                rows = labelled_rows(model, unweighted, self._pruning(), key, kept, saved=saved)
                write_file(rows, self._runner(unweighted), draft)
            write_prototypes(model, new / prototypes_file)
            write_report(fitted._with_stability(), new / report_file, title, outcome)
            save_model(fitted._with_stability(), fitted._saved_parameters(), new / model_file)
        return fitted

    # Scoring rows

    def predict(self, X: Any, **read_options: Any) -> Any:
        """Give each row's cluster, which is that of its nearest prototype.

        Parameters
        ----------
        X : table
            It needs the clustered columns, which are matched by name.
        **read_options
            As for `fit`.

        Returns
        -------
        array of int32
            With -1 for a row that has no value. It is lazy unless `X` is in memory.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(2).fit({"age": [21, 25, 23, 70], "plan": ["a", "a", "a", "b"]})
        >>> model.predict({"age": [68, None], "plan": ["b", None]}).tolist()
        [1, -1]
        """
        return row_labels(self._fitted(), self._open(X, read_options, lazy=True), self._pruning())

    def transform(self, X: Any, **read_options: Any) -> Any:
        """Give each row's cost to every prototype. The parameters are those of `predict`.

        Returns
        -------
        array of shape (rows, clusters)
            It is lazy unless `X` is in memory.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(2, scale=None).fit({"age": [20, 22, 21, 30]})
        >>> model.transform({"age": [24]}).tolist()
        [[9.0, 36.0]]
        """
        return row_costs(self._fitted(), self._open(X, read_options, lazy=True), self._pruning())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> float:
        """Give minus the total cost of a table, so that higher is better.

        Parameters
        ----------
        X : table
        y : ignored
        sample_weight : array or column name, optional
            By default, the column that the fit took its weights from.
        **read_options
            As for `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(2, scale=None).fit({"age": [20, 22, 21, 30]}).score({"age": [24, 31]})
        -10.0
        """
        return -table_cost(
            self._fitted(), self._open_weighted(X, read_options, sample_weight), self._pruning()
        )

    def write_labels(
        self,
        X: Any,
        path: PathLike,
        key: Any = None,
        *,
        keep: Any = None,
        explain: bool = False,
        **read_options: Any,
    ) -> None:
        """Write each row's key, cluster and cost to a file, in bounded memory.

        Once you have renamed a cluster, the file has each row's `name` too.

        Parameters
        ----------
        X : table
        path : path
            A .parquet or .csv file. If it ends in a slash, it is a folder with a Parquet file for each chunk,
            which no one task has to join. At an address such as s3://lake/labels/, each worker uploads its
            own parts, and earlier ones are replaced once all are there.
        key : name or list of names, optional
            By default it is the fit's or the store's, where `X` has that. Otherwise rows are numbered, and
            if there are several files, each row has its file and its number there.
        keep : list of names or "all", optional
            Columns of `X` to put beside the labels.
        explain : bool, default=False
            Whether to add each clustered column's part of the cost, as `cost_<column>`.
        **read_options
            As for `fit`. `storage_options` serve a remote `path` too.

        Examples
        --------
        >>> import pandas as pd
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(3).fit("data/penguins.csv")
        >>> model.write_labels("data/penguins.csv", "labels.csv", keep=["island"])
        >>> pd.read_csv("labels.csv").columns.tolist()
        ['row', 'island', 'cluster', 'cost']
        """
        model = self._fitted()
        schema = model.objective.schema
        output = self._output(path, X, read_options.get("storage_options"))
        if is_folder(output):  # a pattern may match the parts, though not their folder
            self._protect(output / PART_NAME.format(0), X)
        check_labels_output(output)
        check_key(listed(key) or schema.key)
        runner = self._open(X, read_options, **self._beside(key, keep))
        key_names = key_columns(runner.table, schema, key)
        kept = kept_columns(runner.table, keep)
        announce_repeated_key(runner, key_names)
        write_labels(model, runner, self._pruning(), output, key_names, kept, explain)

    def explain(self, X: Any, **read_options: Any) -> Any:
        """Split each row's cost to its own cluster among the columns. The parameters are those of `predict`.

        Returns
        -------
        DataFrame
            With a column for each clustered column. It is pandas' if `X` is in memory, and Dask's otherwise.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(2, objective="classic", scale=None, gamma=2)
        >>> model = model.fit({"age": [20, 22, 21, 30], "plan": ["a", "a", "a", "b"]})
        >>> model.explain({"age": [24], "plan": ["b"]})
           age  plan
        0  9.0   2.0
        """
        runner = self._open(X, read_options, lazy=True)
        parts = row_parts(self._fitted(), runner, self._pruning())
        if isinstance(X, pd.DataFrame):
            return parts.set_axis(X.index[source_places(runner)])
        return parts

    def outliers(self, X: Any, n: int = 20, key: Any = None, **read_options: Any) -> pd.DataFrame:
        """Find the rows that are least like their cluster.

        Parameters
        ----------
        X : table
        n : int, default=20
            How many rows to give.
        key : name or list of names, optional
            As for `write_labels`.
        **read_options
            As for `fit`.

        Returns
        -------
        DataFrame
            The oddest row first. Each has its key, its `cluster` and `name`, its `oddness` in deviations
            within a cluster, and the `column` and `value` that are most to blame.

        Examples
        --------
        >>> import pandas as pd
        >>> import daskproto as dp
        >>> birds = pd.read_csv("data/penguins.csv")
        >>> model = dp.KPrototypes(3, random_state=0).fit(birds)
        >>> birds.loc[7, "body_mass_g"] = 46_750
        >>> model.outliers(birds, n=1)[["row", "column", "value"]]
           row       column    value
        0    7  body_mass_g  46750.0
        """
        count = whole_number("n", n, 1, MOST_OUTLIERS)
        model = self._named()
        runner = self._open(X, read_options, **self._beside(key))
        key_names = key_columns(runner.table, model.objective.schema, key)
        return outliers(model, runner, self._pruning(), key_names, count)

    def to_sql(self, table: str, dialect: str = "duckdb") -> str:
        """Write a query that labels a table where it lies, in a database.

        Parameters
        ----------
        table : str
            Its name, as in "sales.customers". Names are quoted, so their case counts.
        dialect : {"duckdb", "postgres", "sqlite", "snowflake", "bigquery", "spark"}, default="duckdb"

        Returns
        -------
        str
            A SELECT of the table's columns and each row's `cluster`. Once you have renamed a cluster, it has
            the `name` too.

        Examples
        --------
        >>> import duckdb
        >>> import daskproto as dp
        >>> query = dp.KPrototypes(2).fit({"age": [21, 25, 23, 70]}).to_sql("people")
        >>> duckdb.connect().execute("CREATE TABLE people AS SELECT 68 AS age").sql(query).fetchall()
        [(68, 1)]
        """
        from .model.sql.query import to_sql

        return to_sql(self._fitted(), table, dialect)

    # Describing the clusters

    @cached_property
    def labels_(self) -> Any:
        """The lazy labels of a table that is not in memory. A fit in memory sets its own in their place."""
        import dask.array

        table = vars(self).get("_table")
        origin = vars(self).get("_origin")
        if table:
            return row_labels(self._model, self._runner(table), self._pruning())
        if origin and origin.labels is not None:
            return dask.array.from_array(origin.labels)
        if origin and origin.inputs:  # it was pickled, and finds its way back to its files
            runner = self._open(origin.inputs, origin.read_options)
            check_stamp(runner.table.source.watcher(), origin.stamp)
            return row_labels(self._model, runner, self._pruning())
        raise AttributeError("This model has no labels_: it is not fitted, or was saved. Use predict(X).")

    @property
    def names_(self) -> list[str]:
        return list(self._named().names)

    @property
    def column_weights_(self) -> pd.Series:
        return column_weights(self._fitted())

    @property
    def importances_(self) -> pd.Series:
        return importances(self._fitted())

    @property
    def changes_(self) -> pd.DataFrame:
        if not self._fitted().changes:
            raise AttributeError("Only a model from refit has changes_.")
        return changes_frame(self._model)

    def rename(self, names: Any) -> Self:
        """Give the clusters names of your own, which then go in reports, labels files and queries.

        Parameters
        ----------
        names : dict or list
            New names by each cluster's number or present name, or a list of a name for every cluster.

        Returns
        -------
        KPrototypes
            This estimator.

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(2).fit({"age": [21, 25, 23, 70]}).rename({0: "Students", 1: "Retired"}).names_
        ['Students', 'Retired']
        """
        model = self._named()
        self._hold(replace(model, names=renamed(model.names, names), renamed=True))
        return self

    def profile(self) -> pd.DataFrame:
        """Describe each cluster on every column, whether or not it was clustered on.

        Returns
        -------
        DataFrame
            A row for each cluster and number, with its `mean`, `std` and `missing` share. And a row for each
            cluster and level, with its `share` of the cluster and its `lift` over the whole table.

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(2).fit({"age": [21, 25, 23, 70]}).profile()[["cluster", "size", "column", "mean"]]
           cluster  size column  mean
        0        0   3.0    age  23.0
        1        1   1.0    age  70.0
        """
        return profile(self._named())

    def summary(self, *, flags: bool = False) -> str:
        """Say how each column was treated, what the clusters are, and what there is to doubt.

        Parameters
        ----------
        flags : bool, default=False
            Whether to word advice for the command line, and not for Python.

        Returns
        -------
        str

        Examples
        --------
        >>> import daskproto as dp
        >>> "3 clusters of 344 rows" in dp.KPrototypes(3).fit("data/penguins.csv").summary()
        True
        """
        return summary(self._with_stability(), flags)

    def stability(self, X: Any = None, sample_weight: Any = None, **read_options: Any) -> pd.DataFrame:
        """Measure how well each cluster survives when the fit is repeated on resampled rows.

        Parameters
        ----------
        X : table, optional
            The rows to take a sample from; by default, those of the fit.
        sample_weight : array or column name, optional
            By default, the column that the fit took its weights from.
        **read_options
            As for `fit`.

        Returns
        -------
        DataFrame
            Each cluster's `name`, and its `jaccard`: the mean overlap with its best match in those fits. From
            0.85 up is stable.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(2, random_state=0).fit("data/penguins.csv")
        >>> bool(model.stability()["jaccard"].min() > 0.85)
        True
        """
        model = self._named()
        if X is not None:
            sample = sample_for(model, self._open_weighted(X, read_options, sample_weight))
            model = replace(model, sample=sample, notes=None)
        return stability_frame(model)

    def drift(self, X: Any, sample_weight: Any = None, **read_options: Any) -> Drift:
        """Compare new rows with those of the fit: the clusters' shares, and each clustered column.

        Parameters
        ----------
        X : table
        sample_weight : array or column name, optional
            By default, the column that the fit took its weights from.
        **read_options
            As for `fit`.

        Returns
        -------
        Drift
            It prints what has moved. Its `drifted` says whether anything has, and its `clusters` and
            `columns` are DataFrames with the figures.

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(3).fit("data/penguins.csv").drift("data/penguins.csv")
        Nothing has drifted.
        """
        model = self._named()
        runner = self._open_weighted(X, read_options, sample_weight)
        clustered_only = replace(model, objective=replace(model.objective, described=[]))
        return drift(model, applied_to(clustered_only, runner, self._pruning()))

    def report(
        self,
        path: PathLike,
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
        path : path
            A local path or an address, which has to end in .html.
        X : table, optional
            The rows to describe; by default, those of the fit. A saved model holds no rows, so a loaded one
            shows medians, typical rows and a picture only for `X`.
        title : str, optional
        outcome : name or {name: level}, optional
            A column whose mean or rate each cluster's card leads with.
        sample_weight : array or column name, optional
            The weights of the rows of `X`; by default, the column that the fit took its weights from.
        **read_options
            As for `fit`. `storage_options` serve a remote `path` too, with or without `X`.

        Examples
        --------
        >>> import daskproto as dp
        >>> model = dp.KPrototypes(3, ignore=["sex"]).fit("data/penguins.csv")
        >>> model.report("report.html", title="Penguins", outcome={"sex": "female"})
        """
        from .explain.report import check_report_output, write_report

        output = self._output(path, X, read_options.get("storage_options"))
        check_report_output(output)
        about = self._about(X, sample_weight, read_options, outcome_column(outcome))
        write_report(about.with_stability, output, title, outcome, fitted=None if X is None else self._model)

    def plot(
        self, X: Any = None, sample_weight: Any = None, *, path: PathLike | None = None, **read_options: Any
    ) -> "Figure":
        """Draw the clusters against the columns that matter most, and the sample's rows.

        Parameters
        ----------
        X, sample_weight : optional
            As for `report`.
        path : path, optional
            A file to save the figure in, in the format that its suffix names.
        **read_options
            As for `report`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import daskproto as dp
        >>> figure = dp.KPrototypes(3).fit("data/penguins.csv").plot(path="clusters.png")
        """
        from .explain.plots import check_picture_output, plot_clusters, save_figure

        output = None
        if path is not None:
            output = self._output(path, X, read_options.get("storage_options"))
            check_picture_output(output)
        figure = plot_clusters(shareable(self._about(X, sample_weight, read_options).named))
        if output is not None:
            save_figure(figure, output)
        return figure

    def save(self, path: PathLike, storage_options: StorageOptions = None) -> None:
        """Write the model as JSON, which `load_model` of this release and of every later one can read.

        The file holds no rows and no labels, and no figure of a left-out column that rests on under 10 rows.

        Parameters
        ----------
        path : path
            A local path, or an address such as s3://lake/model.json.
        storage_options : dict, optional
            For fsspec, if the path is remote. They are not saved.

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.KPrototypes(3).fit("data/penguins.csv").save("model.json")
        """
        output = self._output(path, None, storage_options)
        output.check_file()
        save_model(self._with_stability(), self._saved_parameters(), output)

    # The fitted model

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self, "prototypes_")  # which raises
        return self._model

    def _named(self) -> Model:
        self._fitted()
        return self._annotations.named

    def _with_stability(self) -> Model:
        self._fitted()
        return self._annotations.with_stability

    def _hold(self, model: Model) -> None:
        self._model = model
        self._annotations = Annotations(model)

    def _adopt(self, model: Model) -> None:
        """Take a new model, and set the attributes that scikit-learn expects of a fitted estimator."""
        for stale in ("labels_", "_table", "_origin", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        self._hold(model)
        schema = model.objective.schema
        are_counts = (model.sizes % 1 == 0).all() and model.sizes.max() < LARGEST_EXACT_COUNT
        self.prototypes_ = model.frame()
        self.cost_ = model.cost
        self.sizes_ = model.sizes.astype(np.int64 if are_counts else float)
        self.roles_ = schema.roles
        self.gamma_ = model.objective.gamma
        self.n_clusters_ = self._n_features_out = model.prototypes.k
        self.n_iter_ = model.effort.n_iter
        self.n_passes_ = model.effort.n_passes
        self.n_distances_ = model.effort.n_distances
        self.n_features_in_ = len(schema.columns)
        if not schema.aliases:
            self.feature_names_in_ = np.array(list(schema.columns), object)

    def _adopt_fit(
        self, model: Model, labels: Labels | SavedLabels | None, table: Table, X: Any, options: dict[str, Any]
    ) -> None:
        """Take the result of a fit, with what `labels_` needs of its table."""
        self._adopt(model)
        table = table.unspooled()
        kept_labels = None
        if table.source.eager:
            self.labels_ = labels
        else:
            self._table = replace(table, weights=None)
            if table.source.keeps_order() and isinstance(labels, np.ndarray):
                kept_labels = labels
        self._origin = Origin(
            inputs=local_inputs(X),
            read_options={name: value for name, value in options.items() if name != "storage_options"},
            stamp=table.stamp,
            labels=kept_labels,
            remote_inputs=remote_inputs(X),
        )

    def _fit(
        self,
        table: Table,
        settings: Settings,
        X: Any,
        read_options: dict[str, Any],
        label_folder: Output | None = None,
    ) -> tuple[Self, SavedLabels | None]:
        """Give the fitted estimator, and the labels if they were saved in `label_folder`."""
        readable = spooled(table, settings.choices.key, self.progress)
        runner = Runner(readable, progress=self.progress, keep_chunks=True)
        model, labels = fit(runner, replace(settings, label_folder=label_folder))
        self._adopt_fit(model, labels, table, X, read_options)
        return self, labels if isinstance(labels, SavedLabels) else None

    def _refit(
        self, table: Table, X: Any, read_options: dict[str, Any], label_folder: Output | None = None
    ) -> tuple[Self, SavedLabels | None]:
        """Do the same with a new estimator, which starts from this one."""
        new = clone(self).set_params(n_clusters=self.n_clusters_, checkpoint=None)
        done = refit(self._named(), table, new.get_params(deep=False), self.progress, label_folder)
        new._adopt_fit(done.model, done.labels, done.table, X, read_options)
        return new, done.labels if isinstance(done.labels, SavedLabels) else None

    def _about(
        self, X: Any, sample_weight: Any, read_options: dict[str, Any], outcome: Any = None
    ) -> Annotations:
        """Give the model, with every figure from `X` if that is given."""
        model = self._named()
        ReadOptions.of(read_options)  # which refuses an unknown one
        for_table = read_options.keys() - {"storage_options"}  # which serve the output too
        if X is None and for_table:
            raise TypeError(Message(Option(min(for_table)), " says how to read a table, but none was given."))
        if X is None and sample_weight is not None:
            raise TypeError(Message(Option("sample_weight"), " weighs a table's rows, but none was given."))
        if X is None:
            return self._annotations
        runner = self._open_weighted(X, read_options, sample_weight, described=True, ignore=outcome)
        model = replace(model, objective=also_describing(model.objective, runner.table, outcome))
        return Annotations(applied_to(model, runner, self._pruning()))

    # Opening tables

    def _runner(self, table: Table) -> Runner:
        return Runner(table, progress=self.progress)

    def _pruning(self) -> Pruning:
        return Pruning(member_of("pruning", self.pruning, Method))

    def _prepared(self, table: Table, sample_weight: Any) -> Table:
        """Give a table its row weights and its chunk size."""
        if sample_weight is None and not self.chunk_rows:
            return table
        weights = row_weights(sample_weight, table)
        return replace(table, chunk_rows=self.chunk_rows or table.chunk_rows, weights=weights)

    def _open_to_fit(
        self, X: Any, sample_weight: Any, read_options: dict[str, Any]
    ) -> tuple[Table, Settings]:
        given = self.get_params(deep=False)
        if isinstance(self.init, KPrototypes):
            given["init"] = self.init._fitted()
            self._compare_with(self.init)
        settings = Settings.of(given, sample_weight)
        folder = None
        if self.checkpoint:
            folder = output_at(self.checkpoint, read_options.get("storage_options"))
            protect_table(X, folder)
            folder.check_folder()
        table = self._prepared(open_table(X, settings.choices, read_options), sample_weight)
        settings = settings.for_table(table)
        if folder is None:
            return table, settings
        if isinstance(self.init, KPrototypes):
            given["init"] = self.init.prototypes_  # which, unlike a model, has the same hash in every process
        checkpoint, seed = open_checkpoint(folder, table, given | read_options, settings.seed)
        return table, replace(settings, checkpoint=checkpoint, seed=seed)

    def _compare_with(self, start: "KPrototypes") -> None:
        differing: list[str | Option] = [
            Option(name)
            for name in OBJECTIVE_PARAMETERS
            if repr(getattr(self, name)) != repr(getattr(start, name))
        ]
        if differing:
            notice = "The init model gives only its prototypes, and not its "
            log.warning(Message(notice, Message.joined(", ", differing), ". To keep those, use refit."))

    def _open_to_refit(
        self, X: Any, sample_weight: Any, read_options: dict[str, Any], keep: Any = None
    ) -> Table:
        objective = self._fitted().objective
        weights = objective.schema.weight_column if sample_weight is None else sample_weight
        beside = self._beside(None, keep)
        table = open_new_rows(objective, X, read_options, described=True, sample_weight=weights, **beside)
        return self._prepared(table, weights)

    def _beside(self, key: Any, keep: Any = None) -> dict[str, Any]:
        """Give the options that also open the columns which go beside a result."""
        keep_all = is_word(keep, "all")
        key = listed(key) or self._fitted().objective.schema.key
        return {"key": key, "ignore": None if keep_all else keep, "keep_all": keep_all}

    def _open(self, X: Any, read_options: dict[str, Any], **more: Any) -> Runner:
        """Open new rows, for a result for each of them."""
        table = open_new_rows(self._fitted().objective, X, read_options, **more)
        return self._checked_runner(self._prepared(table, None))

    def _open_weighted(self, X: Any, read_options: dict[str, Any], sample_weight: Any, **more: Any) -> Runner:
        """Open new rows, for a figure about them all. The fit's column of weights holds there too."""
        model = self._fitted()
        wanted = model.objective.schema.weight_column if sample_weight is None else sample_weight
        table = open_new_rows(model.objective, X, read_options, sample_weight=wanted, **more)
        weights = default_weights(model, table) if sample_weight is None else sample_weight
        return self._checked_runner(self._prepared(table, weights))

    def _checked_runner(self, table: Table) -> Runner:
        runner = self._runner(table)
        announce_useless(self._fitted().objective.encoder, runner)
        return runner

    # Outputs

    def _output(self, path: PathLike, X: Any, storage_options: StorageOptions) -> Output:
        output = output_at(path, storage_options)
        self._protect(output, X)
        return output

    def _protect(self, output: Output, X: Any) -> None:
        """Refuse an output that would replace or join `X`, or the table of the fit."""
        local = local_inputs(X)
        remote = remote_inputs(X)
        if "_origin" in vars(self):
            local += self._origin.inputs
            remote += self._origin.remote_inputs
        protect_inputs(local, remote, output)

    # Saving, pickling and copying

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
        attributes = {
            name: value for name, value in vars(self).items() if name not in FITTED_STATE and name[-1] != "_"
        }
        if "_model" not in vars(self):
            return {"attributes": attributes}
        if isinstance(self.init, pd.DataFrame):  # rows of the table, perhaps, with its left-out columns
            attributes["init"] = self.init.loc[:, self.init.columns.isin(self.prototypes_.columns)]
        if isinstance(self.checkpoint, str) and local_name(self.checkpoint) is None:
            attributes["checkpoint"] = without_credentials(self.checkpoint)
        labels = vars(self).get("labels_")
        origin = vars(self).get("_origin")
        return {
            "attributes": attributes,
            "document": model_to_text(self._with_stability(), self._saved_parameters()),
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
        model, _ = model_from_text(state["document"], "The pickle")
        self._adopt(model)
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
        for name, value in vars(self).items():
            if name not in FITTED_STATE:  # which never changes in place, and so can be shared
                twin.__dict__[name] = copy.deepcopy(value, memo)
        return twin

    # scikit-learn's and Jupyter's hooks

    def __sklearn_clone__(self) -> Self:
        """Keep a fitted `init` fitted."""
        if not isinstance(self.init, KPrototypes):
            return super().__sklearn_clone__()
        without_init = copy.copy(self).set_params(init="k-means++")
        return clone(without_init).set_params(init=self.init)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _repr_html_(self) -> str:
        return clusters_html(self._named()) if "_model" in vars(self) else estimator_html_repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] = self._repr_html_()
        return bundle


def load_model(path: PathLike, storage_options: StorageOptions = None) -> KPrototypes:
    """Read a model that `KPrototypes.save` wrote, in this release or in an earlier one.

    Parameters
    ----------
    path : path
        A local path, or an address such as s3://lake/model.json.
    storage_options : dict, optional
        For fsspec, if the path is remote.

    Returns
    -------
    KPrototypes
        A fitted estimator. It has everything but `labels_`, and the sample of rows that a report shows.

    Examples
    --------
    >>> import daskproto as dp
    >>> dp.KPrototypes(3, random_state=0).fit("data/penguins.csv").save("model.json")
    >>> dp.load_model("model.json").n_clusters_
    3
    """
    model, parameters = read_model(output_at(path, storage_options))
    estimator = KPrototypes().set_params(**parameters)
    estimator._adopt(model)
    return estimator
