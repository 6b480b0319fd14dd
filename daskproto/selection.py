"""Judging a clustering, and choosing the number of clusters."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.base import clone

from .estimator import KPrototypes
from .fit.settings import AUTO_CLUSTERS
from .io.opening import READ_OPTIONS
from .model.applying import table_silhouette

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fit = Callable[[KPrototypes], KPrototypes]  # fits an estimator on the swept table


def silhouette_score(model: KPrototypes, X: Any, sample_weight: Any = None, **read_options: Any) -> float:
    """Give the exact mean silhouette of a table, under a model's labels and cost.

    A row's silhouette is near 1 if it is much closer to the rows of its own cluster than to those of the next
    nearest, and near 0 if it lies between them. It takes two reads of the table, and no pairs of rows.

    Parameters
    ----------
    model : KPrototypes
    X : table
    sample_weight : array or column name, optional
        By default, the column that the fit took its weights from.
    **read_options
        As for `KPrototypes.fit`.

    Returns
    -------
    float
        From -1 to 1.

    Examples
    --------
    >>> import daskproto as dp
    >>> model = dp.KPrototypes(3, random_state=0).fit("data/penguins.csv")
    >>> 0.3 < dp.silhouette_score(model, "data/penguins.csv") < 1
    True
    """
    runner = model._open_weighted(X, read_options, sample_weight)
    return table_silhouette(model._fitted(), runner, model._pruning())


class Sweep:
    """What `sweep` found. ``found[k]`` gives the model of any k that it tried.

    Attributes
    ----------
    best : KPrototypes
        The model of the first candidate, fitted on all the rows.
    candidates : list of int
        Three good values of k that are not neighbours, best first.
    scores : DataFrame
        Estimates of the `cost`, `silhouette`, `smallest_cluster`, `stability` and `gain` of each k.
    structured : bool
        False if the same columns cluster as well once each is shuffled on its own.

    Examples
    --------
    >>> import daskproto as dp
    >>> found = dp.sweep("data/penguins.csv", range(2, 7), random_state=0)
    >>> found.structured, found[5].n_clusters_
    (True, 5)
    """

    def __init__(self, best: KPrototypes, fit: Fit | None) -> None:
        scores = best._fitted().scores
        assert scores
        self.best = best
        self.candidates = scores.candidates
        self.scores: pd.DataFrame = scores.frame()
        self.structured = scores.structured
        self._scores = scores
        self._fit = fit
        self._models = {scores.candidates[0]: best}

    def __getitem__(self, k: int) -> KPrototypes:
        """Give the model of `k` clusters. Any but the best is fitted when it is first asked for."""
        if k not in self._scores.k:
            raise KeyError(f"The sweep tried {self._scores.k}, and not {k!r}.")
        if k not in self._models:
            if not self._fit:
                raise ValueError(f"A pickled sweep holds no table. Fit KPrototypes({k}) on it.")
            self._models[k] = self._fit(clone(self.best).set_params(n_clusters=k, checkpoint=None))
        return self._models[k]

    def plot(self) -> "Figure":
        """Draw the scores against k, with a line at each candidate.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import daskproto as dp
        >>> dp.sweep("data/penguins.csv", range(2, 7), random_state=0).plot().savefig("sweep.png")
        """
        from .explain.plots import plot_sweep

        return plot_sweep(self._scores)

    def __getstate__(self) -> dict[str, Any]:
        """Keep the models alone. The table stays behind, with its rows or credentials."""
        return {"best": self.best, "models": self._models}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Sweep.__init__(self, state["best"], None)
        self._models = state["models"]

    def __repr__(self) -> str:
        return f"{self._scores.verdict()}\n{self.scores}"

    def _repr_html_(self) -> str:
        return f"<p>{self._scores.verdict()}</p>{self.scores.to_html()}"


def sweep(X: Any, n_clusters: Any = AUTO_CLUSTERS, *, sample_weight: Any = None, **params: Any) -> Sweep:
    """Score many numbers of clusters from one read of a table, and fit the best.

    Parameters
    ----------
    X : table
    n_clusters : range or list of int, default=range(2, 21)
        The values of k to try.
    sample_weight : array or column name, optional
    **params
        Parameters of `KPrototypes`, and the options for reading that `KPrototypes.fit` takes.

    Returns
    -------
    Sweep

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
