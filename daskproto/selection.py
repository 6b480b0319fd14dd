"""Judging a clustering, and choosing k."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.base import clone

from .estimator import KPrototypes
from .fit.settings import AUTO_CLUSTERS
from .io.opening import READ_OPTIONS
from .model.applying import table_silhouette


def silhouette_score(model: KPrototypes, X: Any, sample_weight: Any = None, **read_options: Any) -> float:
    """Give the exact mean silhouette of `X` under a model's labels and cost, in two passes.

    Examples
    --------
    >>> import daskproto as dp
    >>> model = dp.KPrototypes(3, random_state=0).fit("data/penguins.csv")
    >>> 0.3 < dp.silhouette_score(model, "data/penguins.csv") < 1
    True
    """
    table = model._open_weighted(X, read_options, sample_weight)
    return table_silhouette(model._fitted(), table, model._pruning())


class Sweep:
    """What `sweep` found.

    Attributes
    ----------
    scores : DataFrame
        `cost`, `silhouette`, `smallest_cluster`, `stability` and `gain` for each k. They are estimates.
    best : KPrototypes
        The first candidate, refined on all rows.
    candidates : list of int
        Three good values of k that differ, best first. `found[k]` fits any k of the sweep.
    structured : bool
        False if the same columns, shuffled apart, cluster as well.
    """

    def __init__(self, best: KPrototypes, fit: Callable[[KPrototypes], KPrototypes] | None) -> None:
        scores = best._fitted().scores
        assert scores
        self._scores, self.best = scores, best
        self.candidates, self.structured = scores.candidates, scores.structured
        self.scores: pd.DataFrame = scores.frame()
        self._fit = fit
        self._models = {self.candidates[0]: best}

    def __getitem__(self, k: int) -> KPrototypes:
        """Give the model of `k` clusters. Any but the best is fitted when it is first asked for."""
        if k not in self._scores.k:
            raise KeyError(f"The sweep tried {self._scores.k}, and not {k!r}.")
        if k not in self._models:
            if not self._fit:
                raise ValueError(f"A pickled sweep holds no table. Fit KPrototypes({k}) on it.")
            self._models[k] = self._fit(clone(self.best).set_params(n_clusters=k, checkpoint=None))
        return self._models[k]

    def __getstate__(self) -> dict[str, Any]:
        """Keep the models alone. The table stays behind, with its rows or credentials."""
        return {"best": self.best, "models": self._models}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Sweep.__init__(self, state["best"], None)
        self._models = state["models"]

    def plot(self) -> Any:
        """Draw the scores against k, and return the matplotlib figure."""
        from .explain.charts import draw_sweep
        from .explain.plots import new_figure

        return draw_sweep(self._scores, new_figure(10, 3))

    def __repr__(self) -> str:
        return f"{self._scores.verdict()}\n{self.scores}"

    def _repr_html_(self) -> str:
        return f"<p>{self._scores.verdict()}</p>{self.scores.to_html()}"


def sweep(X: Any, n_clusters: Any = AUTO_CLUSTERS, *, sample_weight: Any = None, **params: Any) -> Sweep:
    """Score many values of k from one pass over a table, and fit the best.

    Parameters
    ----------
    X : store, path, pattern, DataFrame, array or Dataset
    n_clusters : range or list of int
    sample_weight : array or column name, optional
    **params
        Parameters of `KPrototypes`, and options for reading files.

    Examples
    --------
    >>> import daskproto as dp
    >>> found = dp.sweep("data/penguins.csv", range(2, 9), random_state=0)
    >>> found.scores.index.tolist()
    [2, 3, 4, 5, 6, 7, 8]
    """
    read_options = {name: params.pop(name) for name in READ_OPTIONS if name in params}
    ks = list(AUTO_CLUSTERS if isinstance(n_clusters, str) else n_clusters)

    def fit(model: KPrototypes) -> KPrototypes:
        return model.fit(X, sample_weight=sample_weight, **read_options)

    best = fit(KPrototypes(ks, **params))
    return Sweep(best.set_params(n_clusters=best.n_clusters_), fit)
