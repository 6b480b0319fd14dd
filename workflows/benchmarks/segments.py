"""Whether the default clusters, and the default k, are ones that a person can use."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import daskproto as dp

from .measuring import scratch, show, target
from .workloads import kinds, planted_with_labels, public_roles

BUSINESS = {  # with the outcomes and identifiers that an analyst would leave out
    "bank_additional_full.parquet": ["label"],
    "adult.parquet": ["label"],
    "nycflights13.parquet": ["year", "flight", "tailnum", "time_hour"],
    "business/hotel_rates.parquet": [],
    "business/telco.csv": [],
    "business/hr_attrition.csv": [],
    "business/marketing_campaign.csv": [],
    "business/cc_general.csv": [],
}
SEEDS = range(3)


def labelled(folder: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Give each table with known classes, and its half. Constants were set on the first half alone."""
    public_roles(folder)
    for place, path in enumerate(sorted(folder.glob("labelled/*.parquet"))):
        frame = pd.read_parquet(path)
        classes = pd.factorize(frame.pop("label"))[0]
        yield ("set on", "held out")[place % 2], frame.loc[:, frame.nunique(dropna=False) > 1], classes


def spoil(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add five unrelated columns and three copies of a number, and put 1% of two numbers far out."""
    rng, n_rows, numbers = np.random.default_rng(seed), len(frame), kinds(frame)["numeric"]
    copied = frame[rng.choice(numbers)]
    spoiled = frame.astype(dict.fromkeys(numbers, float)).assign(
        some_month=rng.integers(1, 13, n_rows),
        some_flag=rng.choice(list("ab"), n_rows),
        other_flag=rng.choice(list("ab"), n_rows),
        some_region=rng.choice(list("abcd"), n_rows),
        some_amount=np.where(rng.random(n_rows) < 0.96, 0, rng.lognormal(4, 1, n_rows)),
        rescaled=3.0 * copied + 7,
        noisy=copied + rng.normal(0, 0.05 * copied.std(), n_rows),
        ranked=copied.rank(),
    )
    for name in rng.choice(numbers, min(2, len(numbers)), replace=False):
        spoiled.loc[rng.random(n_rows) < 0.01, name] = frame[name].mean() + 100 * frame[name].std()
    return spoiled


def standardised(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.select_dtypes("number").astype(float)
    return (numbers - numbers.mean()) / numbers.std(ddof=0)


def one_hot_kmeans(frame: pd.DataFrame, k: int, seed: int) -> np.ndarray:
    levels = [pd.get_dummies(frame[name], dummy_na=True) for name in kinds(frame)["categorical"]]
    columns = pd.concat([standardised(frame).fillna(0), *levels], axis=1).to_numpy(float)
    return KMeans(k, n_init=10, random_state=seed).fit_predict(columns)


def ours(frame: pd.DataFrame, k: Any, seed: int, objective: str = "balanced") -> np.ndarray:
    return dp.KPrototypes(k, objective=objective, random_state=seed, **kinds(frame)).fit_predict(frame)


def scored(frame: pd.DataFrame, classes: np.ndarray, seed: int) -> dict[str, float]:
    k = len(set(classes))
    labels = {"one-hot": one_hot_kmeans(frame, k, seed)}
    labels |= {objective: ours(frame, k, seed, objective) for objective in ("classic", "balanced")}
    return {name: adjusted_rand_score(classes, each) for name, each in labels.items()}


def by_half(rows: list[dict[str, Any]]) -> pd.Series:
    frame = pd.DataFrame(rows)
    means = pd.concat([frame, frame.assign(half="all")]).groupby("half").mean()
    show(means.reset_index().to_dict("records"))
    return means.loc["all"]


def known_classes(options: Namespace) -> None:
    """Mean adjusted Rand index with k given, on tables with known classes, clean and spoiled."""
    clean, spoiled = [], []
    for place, (half, frame, classes) in enumerate(labelled(options.data)):
        clean += [{"half": half, **scored(frame, classes, seed)} for seed in SEEDS]
        if kinds(frame)["numeric"] and frame.shape[1] < 40 and clean[-1]["one-hot"] > 0.2:
            spoiled += [
                {"half": half, **scored(spoil(frame, place + 100 * seed), classes, seed)} for seed in SEEDS
            ]
    for name, rows, goal in (("clean", clean, 1.18), ("spoiled", spoiled, 1.35)):
        means = by_half(rows)
        target(f"over one-hot KMeans, {name}", means["balanced"] / means["one-hot"], at_least=goal)


def latent_classes(options: Namespace) -> None:
    """The same clean tables, beside StepMix with ten starts."""
    from stepmix.stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    rows = []
    for half, frame, classes in labelled(options.data):
        k, roles = len(set(classes)), kinds(frame)
        codes = {name: pd.factorize(frame[name], use_na_sentinel=False)[0] for name in roles["categorical"]}
        parts = {"continuous_nan": roles["numeric"], "categorical": roles["categorical"]}
        data, measurement = get_mixed_descriptor(
            standardised(frame).assign(**codes), **{kind: names for kind, names in parts.items() if names}
        )
        peer = StepMix(k, measurement=measurement, n_init=10, random_state=0, verbose=0, progress_bar=0)
        labels = {"StepMix": peer.fit(data).predict(data), "balanced": ours(frame, k, 0)}
        rows.append(
            {"half": half} | {name: adjusted_rand_score(classes, each) for name, each in labels.items()}
        )
    means = by_half(rows)
    target("over StepMix", means["balanced"] / means["StepMix"], at_least=1)


def chosen_k(options: Namespace) -> None:
    """The same clean tables, with k chosen."""
    rows = [
        {"half": half}
        | {
            name: adjusted_rand_score(classes, ours(frame, k, 0))
            for name, k in (("given", len(set(classes))), ("chosen", "auto"))
        }
        for half, frame, classes in labelled(options.data)
    ]
    means = by_half(rows)
    target("k chosen over k given", means["chosen"] / means["given"], at_least=0.95)


def business(options: Namespace) -> None:
    """Bootstrap agreement at k = 5, and the chosen k, on tables that people segment."""
    public_roles(options.data)
    rows = []
    for file, ignore in BUSINESS.items():
        with scratch(0) as folder:
            frame = (
                dp.ingest(options.data / file, folder / "store", index=False).to_dask_dataframe().compute()
            )
        model = dp.KPrototypes(5, ignore=ignore, random_state=0).fit(frame)
        features = [name for name, role in model.roles_.items() if role != "ignored"]
        refits = (
            dp.KPrototypes(5, columns=features, random_state=seed).fit(
                frame.sample(frac=1, replace=True, random_state=seed)
            )
            for seed in range(1, 6)
        )
        agreement = np.mean([adjusted_rand_score(model.labels_, each.predict(frame)) for each in refits])
        chosen = dp.KPrototypes("auto", ignore=ignore, random_state=0).fit(frame)
        rows.append(
            {
                "table": Path(file).stem,
                "agreement": agreement,
                "smallest": model.sizes_.min() / len(frame),
                "k": chosen.n_clusters_,
                "its smallest": chosen.sizes_.min() / len(frame),
            }
        )
    found = show(rows)
    target("mean agreement", found["agreement"].mean(), at_least=0.87)
    target("smallest cluster at k = 5", found["smallest"].min(), at_least=0.03)
    target("tables with k from 3 to 10", found["k"].between(3, 10).sum(), at_least=7)
    target("smallest cluster at the chosen k", found["its smallest"].min(), at_least=0.02)


def with_far_group(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    frame, classes = planted_with_labels(3000, 4, 4, 4, seed=seed)
    rng, numbers = np.random.default_rng(seed), kinds(frame)["numeric"]
    far = rng.random(len(frame)) < 0.02
    frame.loc[far, numbers] = rng.normal(25 * rng.choice([-1, 1], 4), 1, (far.sum(), 4))
    return frame, np.where(far, 4, classes)


def with_lone_modes(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(seed)
    classes, (shared, own, a, b) = rng.integers(0, 3, 3000), rng.normal(size=(4, 3000))
    return pd.DataFrame({"modes": 8 * classes + own, "a": shared + a, "b": shared + b}), classes


def mixtures(options: Namespace) -> None:
    """Adjusted Rand index on planted clusters, beside the classic objective."""
    makers = {
        "8 + 8, k = 20": lambda seed: planted_with_labels(3000, seed=seed),
        "4 + 4, k = 6": lambda seed: planted_with_labels(3000, 4, 4, 6, seed=seed),
        "a rare far group": with_far_group,
        "a lone column of modes": with_lone_modes,
    }
    rows = [
        {"mixture": name, **pd.DataFrame([scored(*make(seed), seed) for seed in range(10, 20)]).mean()}
        for name, make in makers.items()
    ]
    found = show(rows)
    target("worst loss to classic", (found["classic"] - found["balanced"]).max(), at_most=0.02)


BENCHMARKS = [known_classes, latent_classes, chosen_k, business, mixtures]
