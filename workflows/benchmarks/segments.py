"""Whether the default clusters, and the default k, are ones that a person can use."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import daskproto as dp

from .measuring import Row, scratch, show, target
from .workloads import Labelled, data_folder, kinds, planted_with_labels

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
# Only a table that is narrow, and whose classes one-hot KMeans partly finds, has something to spoil.
SPOIL_BELOW_COLUMNS = 40
SPOIL_ABOVE_SCORE = 0.2
MIXTURE_ROWS = 3000


class KnownClasses(NamedTuple):
    half: str  # "set on" for the tables that the objective's constants were set on, or else "held out"
    frame: pd.DataFrame
    classes: np.ndarray


def tables_with_classes(folder: Path | None) -> Iterator[KnownClasses]:
    """Give each public table that has known classes, without its constant columns."""
    paths = sorted(data_folder(folder).glob("labelled/*.parquet"))
    for place, path in enumerate(paths):
        frame = pd.read_parquet(path)
        classes, _ = pd.factorize(frame.pop("label"))
        half = "set on" if place % 2 == 0 else "held out"
        varies = frame.nunique(dropna=False) > 1
        yield KnownClasses(half, frame.loc[:, varies], classes)


def spoil(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add five unrelated columns and three copies of a number, and put 1% of two numbers far out."""
    rng = np.random.default_rng(seed)
    n_rows = len(frame)
    numbers = kinds(frame)["numeric"]
    copied = frame[rng.choice(numbers)]
    spoiled = frame.astype(dict.fromkeys(numbers, float)).assign(
        some_month=rng.integers(1, 13, n_rows),
        some_flag=rng.choice(list("ab"), n_rows),
        other_flag=rng.choice(list("ab"), n_rows),
        some_region=rng.choice(list("abcd"), n_rows),
        some_amount=np.where(rng.random(n_rows) < 0.96, 0, rng.lognormal(4, 1, n_rows)),  # mostly nothing
        rescaled=3.0 * copied + 7,
        noisy=copied + rng.normal(0, 0.05 * copied.std(), n_rows),
        ranked=copied.rank(),
    )
    for name in rng.choice(numbers, min(2, len(numbers)), replace=False):
        is_wild = rng.random(n_rows) < 0.01
        spoiled.loc[is_wild, name] = frame[name].mean() + 100 * frame[name].std()
    return spoiled


def standardised(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.select_dtypes("number").astype(float)
    return (numbers - numbers.mean()) / numbers.std(ddof=0)


def one_hot_kmeans(frame: pd.DataFrame, k: int, seed: int) -> np.ndarray:
    levels = [pd.get_dummies(frame[name], dummy_na=True) for name in kinds(frame)["categorical"]]
    columns = pd.concat([standardised(frame).fillna(0), *levels], axis=1).to_numpy(float)
    return KMeans(k, n_init=10, random_state=seed).fit_predict(columns)


def step_mix(frame: pd.DataFrame, k: int) -> np.ndarray:
    """Give the labels of a latent class model."""
    from stepmix.stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    roles = kinds(frame)
    coded = standardised(frame)
    for name in roles["categorical"]:
        codes, _ = pd.factorize(frame[name], use_na_sentinel=False)
        coded[name] = codes
    by_kind = {"continuous_nan": roles["numeric"], "categorical": roles["categorical"]}
    present = {kind: names for kind, names in by_kind.items() if names}
    data, measurement = get_mixed_descriptor(coded, **present)
    model = StepMix(k, measurement=measurement, n_init=10, random_state=0, verbose=0, progress_bar=0)
    return model.fit(data).predict(data)


def ours(frame: pd.DataFrame, k: int | str, seed: int = 0, objective: str = "balanced") -> np.ndarray:
    return dp.KPrototypes(k, objective=objective, random_state=seed, **kinds(frame)).fit_predict(frame)


def scores(classes: np.ndarray, labels_by_method: dict[str, np.ndarray]) -> dict[str, float]:
    return {method: adjusted_rand_score(classes, labels) for method, labels in labels_by_method.items()}


def beside_one_hot(frame: pd.DataFrame, classes: np.ndarray, seed: int) -> dict[str, float]:
    """Score one-hot KMeans and both objectives, with k given."""
    k = len(set(classes))
    labels = {
        "one-hot": one_hot_kmeans(frame, k, seed),
        "classic": ours(frame, k, seed, objective="classic"),
        "balanced": ours(frame, k, seed, objective="balanced"),
    }
    return scores(classes, labels)


def show_by_half(rows: list[Row]) -> pd.Series:
    """Print the mean scores of each half of the tables and of all, and give those of all."""
    frame = pd.DataFrame(rows)
    means = pd.concat([frame, frame.assign(half="all")]).groupby("half").mean()
    show(means.reset_index().to_dict("records"))
    return means.loc["all"]


def known_classes(options: Namespace) -> None:
    """Mean adjusted Rand index with k given, on tables with known classes, clean and spoiled."""
    clean: list[Row] = []
    spoiled: list[Row] = []
    for place, (half, frame, classes) in enumerate(tables_with_classes(options.data)):
        for seed in SEEDS:
            clean.append({"half": half, **beside_one_hot(frame, classes, seed)})
        has_numbers = bool(kinds(frame)["numeric"])
        if has_numbers and frame.shape[1] < SPOIL_BELOW_COLUMNS and clean[-1]["one-hot"] > SPOIL_ABOVE_SCORE:
            for seed in SEEDS:
                spoiled_frame = spoil(frame, seed=place + 100 * seed)  # another seed for each table
                spoiled.append({"half": half, **beside_one_hot(spoiled_frame, classes, seed)})
    means = show_by_half(clean)
    target("over one-hot KMeans, clean", means["balanced"] / means["one-hot"], at_least=1.18)
    means = show_by_half(spoiled)
    target("over one-hot KMeans, spoiled", means["balanced"] / means["one-hot"], at_least=1.35)


def latent_classes(options: Namespace) -> None:
    """The same clean tables, beside StepMix with ten starts."""
    rows = []
    for half, frame, classes in tables_with_classes(options.data):
        k = len(set(classes))
        labels = {"StepMix": step_mix(frame, k), "balanced": ours(frame, k)}
        rows.append({"half": half, **scores(classes, labels)})
    means = show_by_half(rows)
    target("over StepMix", means["balanced"] / means["StepMix"], at_least=1)


def chosen_k(options: Namespace) -> None:
    """The same clean tables, with k chosen."""
    rows = []
    for half, frame, classes in tables_with_classes(options.data):
        labels = {"given": ours(frame, len(set(classes))), "chosen": ours(frame, "auto")}
        rows.append({"half": half, **scores(classes, labels)})
    means = show_by_half(rows)
    target("k chosen over k given", means["chosen"] / means["given"], at_least=0.95)


def bootstrap_agreement(model: dp.KPrototypes, frame: pd.DataFrame) -> float:
    """Give the mean adjusted Rand index between a model and five fits of resampled rows."""
    clustered = [name for name, role in model.roles_.items() if role != "ignored"]
    agreements = []
    for seed in range(1, 6):
        resampled = frame.sample(frac=1, replace=True, random_state=seed)
        other = dp.KPrototypes(model.n_clusters, columns=clustered, random_state=seed).fit(resampled)
        agreements.append(adjusted_rand_score(model.labels_, other.predict(frame)))
    return float(np.mean(agreements))


def business(options: Namespace) -> None:
    """Bootstrap agreement at k = 5, and the chosen k, on tables that people segment."""
    data = data_folder(options.data)
    rows = []
    for file, ignore in BUSINESS.items():
        with scratch(gigabytes=0) as folder:  # through a store, so that the columns get our own types
            store = dp.ingest(data / file, folder / "store", index=False)
            frame = store.to_dask_dataframe().compute()
        model = dp.KPrototypes(5, ignore=ignore, random_state=0).fit(frame)
        chosen = dp.KPrototypes("auto", ignore=ignore, random_state=0).fit(frame)
        rows.append(
            {
                "table": Path(file).stem,
                "agreement": bootstrap_agreement(model, frame),
                "smallest": model.sizes_.min() / len(frame),
                "k": chosen.n_clusters_,
                "its smallest": chosen.sizes_.min() / len(frame),
            }
        )
    results = show(rows)
    target("mean agreement", results["agreement"].mean(), at_least=0.87)
    target("smallest cluster at k = 5", results["smallest"].min(), at_least=0.03)
    target("tables with k from 3 to 10", results["k"].between(3, 10).sum(), at_least=7)
    target("smallest cluster at the chosen k", results["its smallest"].min(), at_least=0.02)


def with_far_group(seed: int) -> Labelled:
    """Four clusters, and a fifth of 2% of the rows so far out that it could be taken for wild values."""
    k = 4
    frame, classes = planted_with_labels(MIXTURE_ROWS, n_numbers=4, n_categories=4, k=k, seed=seed)
    numbers = kinds(frame)["numeric"]
    rng = np.random.default_rng(seed)
    is_far = rng.random(len(frame)) < 0.02
    centre = 25 * rng.choice([-1, 1], len(numbers))
    frame.loc[is_far, numbers] = rng.normal(centre, size=(is_far.sum(), len(numbers)))
    return Labelled(frame, np.where(is_far, k, classes))


def with_lone_modes(seed: int) -> Labelled:
    """Three clusters in one column, beside two columns that are related only to each other."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=MIXTURE_ROWS)
    shared = rng.normal(size=MIXTURE_ROWS)
    columns = {
        "modes": 8 * classes + rng.normal(size=MIXTURE_ROWS),
        "a": shared + rng.normal(size=MIXTURE_ROWS),
        "b": shared + rng.normal(size=MIXTURE_ROWS),
    }
    return Labelled(pd.DataFrame(columns), classes)


def mixtures(options: Namespace) -> None:
    """Adjusted Rand index on planted clusters, beside the classic objective."""
    makers: dict[str, Callable[..., Labelled]] = {
        "8 + 8, k = 20": partial(planted_with_labels, MIXTURE_ROWS),
        "4 + 4, k = 6": partial(planted_with_labels, MIXTURE_ROWS, n_numbers=4, n_categories=4, k=6),
        "a rare far group": with_far_group,
        "a lone column of modes": with_lone_modes,
    }
    rows = []
    for name, make in makers.items():
        by_seed = []
        for seed in range(10, 20):
            frame, classes = make(seed=seed)
            by_seed.append(beside_one_hot(frame, classes, seed))
        rows.append({"mixture": name, **pd.DataFrame(by_seed).mean()})
    results = show(rows)
    target("worst loss to classic", (results["classic"] - results["balanced"]).max(), at_most=0.02)


BENCHMARKS = [known_classes, latent_classes, chosen_k, business, mixtures]
