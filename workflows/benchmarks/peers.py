"""The libraries that people use today, and one judge for everyone's labels."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .workloads import kinds


def scaled_and_coded(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Give standardised numbers, with the mean for a missing one, and integer codes: (rows, columns) each."""
    roles = kinds(frame)
    numbers = frame[roles["numeric"]]
    scaled = ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0).to_numpy(np.float32)
    codes = []
    for name in roles["categorical"]:
        column = frame[name].cat
        # pandas codes a missing value as -1, which the remainder turns into one more level.
        codes.append(column.codes.to_numpy() % (len(column.categories) + 1))
    return scaled, np.array(codes, int).reshape(-1, len(frame)).T


def one_hot(frame: pd.DataFrame, gamma: float) -> np.ndarray:
    """Encode as fast as NumPy allows, so that a differing level costs gamma, as it does for us."""
    scaled, codes = scaled_and_coded(frame)
    n_numbers = scaled.shape[1]
    n_levels = codes.max(axis=0) + 1
    starts = n_numbers + np.cumsum([0, *n_levels])  # of each category's columns; the last is the width
    matrix = np.zeros((len(frame), starts[-1]), np.float32)
    matrix[:, :n_numbers] = scaled
    # Two levels differ in two columns, so each of those must add gamma / 2 to the squared distance.
    np.put_along_axis(matrix, codes + starts[:-1], np.sqrt(gamma / 2), axis=1)
    return matrix


def scikit_learn(matrix: np.ndarray, k: int, seed: int = 0, **options: Any) -> np.ndarray:
    return KMeans(k, random_state=seed, **options).fit(matrix).labels_


def faiss(matrix: np.ndarray, k: int, **options: Any) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(matrix.shape[1], k, seed=0, **options)
    model.train(matrix)
    _, labels = model.assign(matrix)
    return labels


def dask_ml(matrix: np.ndarray, k: int, **options: Any) -> np.ndarray:
    import dask.array
    from dask_ml.cluster import KMeans

    chunk_rows = ceil(len(matrix) / 8)  # enough chunks to keep the cores busy
    chunked = dask.array.from_array(matrix, (chunk_rows, -1), name=False)  # a name would hash the matrix
    return np.asarray(KMeans(k, random_state=0, **options).fit(chunked).labels_)


def kmodes(frame: pd.DataFrame, k: int, gamma: float | None, seed: int = 0, **options: Any) -> Any:
    """Give a fitted model of the kmodes package. With no `gamma`, it chooses its own."""
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    scaled, codes = scaled_and_coded(frame)
    if not scaled.size:
        return KModes(k, random_state=seed, **options).fit(codes)
    categorical = list(range(scaled.shape[1], frame.shape[1]))
    model = KPrototypes(k, gamma=gamma, random_state=seed, **options)
    return model.fit(np.hstack([scaled, codes]), categorical=categorical)


def pipeline(frame: pd.DataFrame, k: int, n_init: int) -> Pipeline:
    """Give what a user of scikit-learn would write, not yet fitted."""
    roles = kinds(frame)
    columns = make_column_transformer(
        (StandardScaler(), roles["numeric"]), (OneHotEncoder(), roles["categorical"])
    )
    return make_pipeline(columns, KMeans(k, n_init=n_init, random_state=0))


def objective(frame: pd.DataFrame, labels: np.ndarray, gamma: float) -> float:
    """Give the k-prototypes cost of any labels, against their own means and modes."""
    roles = kinds(frame)
    numbers = frame[roles["numeric"]]
    scaled = numbers / numbers.std(ddof=0)
    means = scaled.groupby(labels).transform("mean")
    cost = ((scaled - means) ** 2).sum().sum()
    for name in roles["categorical"]:
        counts = frame.groupby([labels, name], dropna=False, observed=True).size()
        rows_with_the_mode = counts.groupby(level=0).max().sum()
        cost += gamma * (len(frame) - rows_with_the_mode)
    return float(cost)
