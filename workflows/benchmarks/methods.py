"""How well each method finds known classes, and k; and what the extras cost."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import daskproto as dp

from . import peers
from .measuring import Row, Work, race, show, target, warm_up
from .workloads import Labelled, kinds, planted, public, public_roles

# Jia and Song's method, and the plain k-prototypes that they compare it with.
WKPCA: dict[str, Any] = {
    "objective": "classic",
    "dissimilarity": "hybrid",
    "column_weights": "entropy",
    "scale": "minmax",
    "gamma": 1,
    "init": "density",
}
PLAIN: dict[str, Any] = {
    "objective": "classic",
    "scale": "minmax",
    "gamma": 1,
    "init": "random",
    "strategy": "lloyd",
}
MARGINS = {  # WKPCA's lead in accuracy, in points, as they report it
    "bank_additional_full.parquet": 9.43,
    "zoo.csv": 11.88,
    "heart_cleveland.csv": 10.35,
    "lymphography.csv": 9.62,
    "australian.csv": 5.02,
}


def labelled(options: Namespace, name: str, most_rows: int) -> Labelled:
    """Give a sample of a public table, without the columns that are constant in it."""
    frame, classes = public(options.data, name)
    if len(frame) > most_rows:
        frame = frame.sample(most_rows, random_state=0)
    return Labelled(frame.loc[:, frame.nunique() > 1], classes[frame.index])


def labels_of(frame: pd.DataFrame, k: int, seed: int = 0, **params: Any) -> np.ndarray:
    return dp.KPrototypes(k, random_state=seed, **kinds(frame), **params).fit_predict(frame)


def accuracy(classes: pd.Series, labels: np.ndarray) -> float:
    """Give the percentage of rows right under the best one-to-one match of clusters to classes."""
    overlap = pd.crosstab(classes.to_numpy(), labels).to_numpy()
    match = linear_sum_assignment(overlap, maximize=True)
    return 100 * overlap[match].sum() / len(labels)


def wkpca(options: Namespace) -> None:
    """Accuracy of WKPCA and of plain k-prototypes (mean of 30 random starts), with k given."""
    rows = []
    for name, reported in MARGINS.items():
        frame, truth = labelled(options, name, most_rows=2000)
        k = truth.nunique()
        ours = accuracy(truth, labels_of(frame, k, **WKPCA))
        plain = np.mean([accuracy(truth, labels_of(frame, k, seed, **PLAIN)) for seed in range(30)])
        rows.append(
            {"table": name, "WKPCA": ours, "plain": plain, "margin": ours - plain, "the paper's": reported}
        )
    results = show(rows)
    target("mean margin, points", results["margin"].mean(), at_least=8.5)


def agreements(frame: pd.DataFrame, truth: pd.Series, seed: int) -> dict[str, float]:
    """Give each method's adjusted Rand index against the true classes."""
    k = truth.nunique()
    labels = {
        "classic": labels_of(frame, k, seed, objective="classic"),
        "frequency": labels_of(frame, k, seed, objective="classic", dissimilarity="frequency"),
        "WKPCA": labels_of(frame, k, seed, **WKPCA),
        "kmodes": peers.kmodes(frame, k, gamma=None, n_init=3, seed=seed).labels_,
        # A gamma of 2 gives the usual columns of zeros and ones.
        "one-hot": peers.scikit_learn(peers.one_hot(frame, gamma=2), k, n_init=10, seed=seed),
    }
    return {method: adjusted_rand_score(truth, found) for method, found in labels.items()}


def classes(options: Namespace) -> None:
    """Adjusted Rand index against the publishers' classes: mean of 3 seeds, on at most 5,000 rows."""
    rows: list[Row] = []
    for name, roles in public_roles(options.data).items():
        if not roles["label"]:
            continue
        frame, truth = labelled(options, name, most_rows=5000)
        by_seed = pd.DataFrame([agreements(frame, truth, seed) for seed in range(3)])
        rows.append({"table": name, **by_seed.mean().round(2)})
    means = pd.DataFrame(rows).mean(numeric_only=True)
    show([*rows, {"table": "mean", **means}])


def mixture(seed: int) -> tuple[pd.DataFrame, int]:
    """Give planted clusters in a table of random shape, with unrelated columns; and how many there are."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, 16))
    n_rows = int(rng.integers(1000, 20_000))
    frame = planted(
        n_rows,
        n_numbers=int(rng.integers(4, 10)),
        n_categories=int(rng.integers(3, 9)),
        k=k,
        levels=int(rng.integers(4, 12)),
        seed=seed,
        uneven=True,
    )
    for place in range(rng.integers(1, 3)):
        frame[f"noise{place}"] = rng.normal(size=n_rows)
    frame["coin"] = pd.Categorical(rng.choice(list("abcd"), n_rows))
    return frame, k


def finding_k(options: Namespace) -> None:
    """How often n_clusters="auto" finds the planted k, in 50 mixtures with uneven sizes and noise columns."""
    errors: dict[str, list[int]] = {"k-means++": [], "density": [], "threshold": []}
    for seed in range(50):
        frame, k = mixture(seed)
        for init in errors:
            model = dp.KPrototypes("auto", init=init, random_state=0).fit(frame)
            errors[init].append(model.n_clusters_ - k)
    rows = []
    for init in errors:
        off_by = np.abs(errors[init])
        exact = 100 * np.mean(off_by == 0)
        near = 100 * np.mean(off_by <= 1)
        rows.append({"init": init, "% exact": exact, "% within 1": near})
    results = show(rows).set_index("init")
    target("percent found by default", results.loc["k-means++", "% exact"], at_least=95)


def extras(options: Namespace) -> None:
    """The sweep, the silhouette and the other dissimilarities, in fits at k = 20 on 10M rows."""
    warm_up()
    frame = planted(int(1e7 * options.size))
    model = dp.KPrototypes(20, random_state=0)
    works: dict[str, Work] = {
        "fit": partial(model.fit, frame),
        "sweep": partial(dp.sweep, frame, random_state=0),
        "silhouette": partial(dp.silhouette_score, model, frame),
    }
    for dissimilarity in ("matching", "hybrid"):
        other = dp.KPrototypes(20, dissimilarity=dissimilarity, random_state=0)
        works[dissimilarity] = partial(other.fit, frame)
    times = race(works)
    show([times])
    for name, goal in {"sweep": 4, "silhouette": 1, "matching": 1, "hybrid": 3}.items():
        target(name, times[name] / times["fit"], at_most=goal)


BENCHMARKS = [wkpca, classes, finding_k, extras]
