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
from .measuring import race, show, target, warm_up
from .workloads import kinds, planted, public, public_roles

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
MARGINS = {  # in points, as Jia and Song report them
    "bank_additional_full.parquet": 9.43,
    "zoo.csv": 11.88,
    "heart_cleveland.csv": 10.35,
    "lymphography.csv": 9.62,
    "australian.csv": 5.02,
}


def labelled(options: Namespace, name: str, most: int) -> tuple[pd.DataFrame, pd.Series]:
    frame, classes = public(options.data, name)
    assert classes is not None
    frame = frame.sample(most, random_state=0) if len(frame) > most else frame
    return frame.loc[:, frame.nunique() > 1], classes[frame.index]


def labels_of(frame: pd.DataFrame, k: int, seed: int = 0, **params: Any) -> np.ndarray:
    return dp.KPrototypes(k, random_state=seed, **kinds(frame), **params).fit_predict(frame)


def accuracy(classes: pd.Series, labels: np.ndarray) -> float:
    """Give the percentage of rows right under the best one-to-one match of clusters to classes."""
    overlap = pd.crosstab(classes.to_numpy(), labels).to_numpy()
    return 100 * overlap[linear_sum_assignment(overlap, maximize=True)].sum() / len(labels)


def wkpca(options: Namespace) -> None:
    """Accuracy of WKPCA and of plain k-prototypes (mean of 30 random starts), with k given."""
    rows = []
    for name, margin in MARGINS.items():
        frame, classes = labelled(options, name, 2000)
        ours = accuracy(classes, labels_of(frame, classes.nunique(), **WKPCA))
        plain = np.mean(
            [accuracy(classes, labels_of(frame, classes.nunique(), seed, **PLAIN)) for seed in range(30)]
        )
        rows.append(
            {"table": name, "WKPCA": ours, "plain": plain, "margin": ours - plain, "the paper's": margin}
        )
    target("mean margin, points", show(rows)["margin"].mean(), at_least=8.5)


def classes(options: Namespace) -> None:
    """Adjusted Rand index against the publishers' classes: mean of 3 seeds, on at most 5,000 rows."""
    rows = []
    for name in (name for name, roles in public_roles(options.data).items() if roles["label"]):
        frame, truth = labelled(options, name, 5000)
        k = truth.nunique()
        runs = {
            method: [labels_of(frame, k, seed, **params) for seed in range(3)]
            for method, params in {
                "classic": {"objective": "classic"},
                "frequency": {"objective": "classic", "dissimilarity": "frequency"},
                "WKPCA": WKPCA,
            }.items()
        }
        runs["kmodes"] = [peers.kmodes(frame, k, None, n_init=3, seed=seed).labels_ for seed in range(3)]
        runs["one-hot"] = [
            peers.scikit_learn(peers.one_hot(frame, 2), k, n_init=10, seed=seed) for seed in range(3)
        ]
        scores = {
            method: np.mean([adjusted_rand_score(truth, labels) for labels in found])
            for method, found in runs.items()
        }
        rows.append({"table": name} | {method: round(score, 2) for method, score in scores.items()})
    show([*rows, {"table": "mean", **pd.DataFrame(rows).mean(numeric_only=True)}])


def mixture(seed: int) -> tuple[pd.DataFrame, int]:
    rng = np.random.default_rng(seed)
    k, n_rows = int(rng.integers(2, 16)), int(rng.integers(1000, 20_000))
    frame = planted(
        n_rows,
        int(rng.integers(4, 10)),
        int(rng.integers(3, 9)),
        k,
        int(rng.integers(4, 12)),
        seed,
        uneven=True,
    )
    for place in range(rng.integers(1, 3)):
        frame[f"noise{place}"] = rng.normal(size=n_rows)
    return frame.assign(coin=pd.Categorical(rng.choice(list("abcd"), n_rows))), k


def finding_k(options: Namespace) -> None:
    """How often n_clusters="auto" finds the planted k, in 50 mixtures with uneven sizes and noise columns."""
    inits, errors = ("k-means++", "density", "threshold"), []
    for frame, k in map(mixture, range(50)):
        errors.append(
            [dp.KPrototypes("auto", init=init, random_state=0).fit(frame).n_clusters_ - k for init in inits]
        )
    found = show(
        [
            {"init": init, "% exact": 100 * np.mean(off == 0), "% within 1": 100 * np.mean(abs(off) <= 1)}
            for init, off in zip(inits, np.array(errors).T, strict=True)
        ]
    )
    target("percent found by default", found["% exact"][0], at_least=95)


def extras(options: Namespace) -> None:
    """The sweep, the silhouette and the other dissimilarities, in fits at k = 20 on 10M rows."""
    warm_up()
    frame, model = planted(int(1e7 * options.size)), dp.KPrototypes(20, random_state=0)
    works = {
        "fit": partial(model.fit, frame),
        "sweep": partial(dp.sweep, frame, random_state=0),
        "silhouette": partial(dp.silhouette_score, model, frame),
    }
    works |= {
        cost: partial(dp.KPrototypes(20, dissimilarity=cost, random_state=0).fit, frame)
        for cost in ("matching", "hybrid")
    }
    show([times := race(works)])
    for name, goal in (("sweep", 4), ("silhouette", 1), ("matching", 1), ("hybrid", 3)):
        target(name, times[name] / times["fit"], at_most=goal)


BENCHMARKS = [wkpca, classes, finding_k, extras]
