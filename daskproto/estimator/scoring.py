"""The estimator's methods that score rows."""

import os
from numbers import Integral
from typing import Any

import pandas as pd

from ..explain.outliers import outliers
from ..fit.settings import is_word, number
from ..model.applying import row_costs, row_labels, row_parts, totals_for
from ..model.keys import kept_columns, key_columns
from ..model.labels import check_output, write_labels
from ..schema.choices import listed
from ..schema.repeats import announce_repeated_key
from ..solver.centres import total_cost
from ..table.runner import Runner
from .fitted import Fitted

MOST_OUTLIERS = 1_000_000


class Scoring(Fitted):
    def predict(self, X: Any, **read_options: Any) -> Any:
        """Give each row's cluster, or -1 if it has no value. Columns are matched by name."""
        return row_labels(self._fitted(), self._open(X, read_options), self._pruning())

    def transform(self, X: Any, **read_options: Any) -> Any:
        """Give each row's cost to every prototype."""
        return row_costs(self._fitted(), self._open(X, read_options), self._pruning())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **read_options: Any) -> float:
        """Give minus the total cost of `X`."""
        model = self._fitted()
        totals = totals_for(model, self._open_weighted(X, read_options, sample_weight), self._pruning())
        return -total_cost(totals, model.prototypes, model.metric)

    def _open_beside(self, X: Any, read_options: dict[str, Any], key: Any, keep: Any = None) -> Runner:
        """Open a table with the columns that go beside a result."""
        every = is_word(keep, "all")
        wanted = listed(key) or self._fitted().objective.schema.key
        return self._open(X, read_options, key=wanted, ignore=None if every else keep, keep_all=every)

    def write_labels(
        self,
        X: Any,
        path: str | os.PathLike[str],
        key: Any = None,
        *,
        keep: Any = None,
        explain: bool = False,
        **read_options: Any,
    ) -> None:
        """Write each row's key, cluster and cost to a .parquet or .csv file, in bounded memory.

        Once you have renamed a cluster, the file has each row's `name` too.

        Parameters
        ----------
        X : store, path, pattern, DataFrame, array or Dataset
        path : str or path
            If it ends in a slash, a folder with a Parquet file for each chunk, which no one task has to join.
        key : name or list of names, optional
            By default the fit's or the store's where `X` has it, else the row's number, with its file and
            its row there if there are several files.
        keep : list of names or "all", optional
            Columns of `X` to put beside the labels.
        explain : bool
            Whether to add each clustered column's part of the cost, as `cost_<column>`.
        """
        model, schema = self._fitted(), self._fitted().objective.schema
        self._protect(path, X)
        check_output(path, listed(key) or schema.key)
        runner = self._open_beside(X, read_options, key, keep)
        key_names, kept = key_columns(runner.table, schema, key), kept_columns(runner.table, keep)
        announce_repeated_key(runner, key_names)
        write_labels(model, runner, self._pruning(), path, key_names, kept, explain)

    def explain(self, X: Any, **read_options: Any) -> Any:
        """Give each clustered column's part of each row's cost to its own cluster.

        The result is a DataFrame: pandas' for a table in memory, and Dask's otherwise.
        """
        parts = row_parts(self._fitted(), self._open(X, read_options), self._pruning())
        return parts.set_axis(X.index) if isinstance(X, pd.DataFrame) else parts

    def outliers(self, X: Any, n: int = 20, key: Any = None, **read_options: Any) -> pd.DataFrame:
        """Give the `n` oddest rows, oddest first.

        Each has its key, as in `write_labels`; its `cluster` and `name`; its `oddness`, in deviations
        within a cluster; and the `column` and `value` most to blame.
        """
        count, model = number("n", n, Integral, 1, MOST_OUTLIERS), self._noted()
        runner = self._open_beside(X, read_options, key)
        return outliers(
            model, runner, self._pruning(), key_columns(runner.table, model.objective.schema, key), count
        )

    def to_sql(self, table: str, dialect: str = "duckdb") -> str:
        """Give a SELECT of a table's columns and each row's `cluster`; once you have renamed, its `name` too.

        Parameters
        ----------
        table : str
            Its name, as in "sales.customers". Names are quoted, so their case counts.
        dialect : {"duckdb", "postgres", "sqlite", "snowflake", "bigquery", "spark"}
        """
        from ..model.sql.query import to_sql

        return to_sql(self._fitted(), table, dialect)
