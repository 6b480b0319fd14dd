"""Seeded tables: the papers' workloads, planted clusters, and public data from a folder."""

import json
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

PIECE_ROWS = 2**20  # of a table that is made a piece at a time, since it may not fit in memory
OWN_LEVEL_SHARE = 0.7  # of a planted cluster's levels, which are its mode; the rest are drawn evenly
REAL_TABLES = {
    "flights": "nycflights13.parquet",
    "KDD": "kddcup99_10pct.parquet",
    "adult": "adult.parquet",
    "covertype": "covertype_sample.parquet",
    "postcodes": "uk_postcodes.parquet",
}
# The place, and the regions that have few enough levels for a peer to encode: 2 + 5 columns.
POSTCODE_COLUMNS = ["easting", "northing", "quality", "country", "nhs_region", "nhs_authority", "county"]


class Labelled(NamedTuple):
    frame: pd.DataFrame
    classes: Any  # each row's true class, as an array or a Series; None if nobody knows it


def table(numbers: np.ndarray, codes: np.ndarray, levels: int) -> pd.DataFrame:
    """Make a DataFrame of numbers x0, x1, ... and categories c0, c1, ... from (columns, rows) arrays."""
    if levels <= len(ascii_uppercase):
        level_names = list(ascii_uppercase[:levels])
    else:
        level_names = [f"v{level}" for level in range(levels)]
    columns: dict[str, Any] = {f"x{place}": values for place, values in enumerate(numbers)}
    for place, column_codes in enumerate(codes):
        columns[f"c{place}"] = pd.Categorical.from_codes(column_codes, level_names)
    return pd.DataFrame(columns)


def noise(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """The one-pass paper's table: 5 normal numbers and 5 categories, with no clusters."""
    rng = np.random.default_rng(seed)
    levels = 10
    numbers = rng.normal(loc=350, scale=100, size=(5, n_rows))
    codes = rng.integers(levels, size=(5, n_rows), dtype=np.int8)
    return table(numbers, codes, levels)


def spatial(
    n_rows: int, n_categories: int = 5, normal: bool = False, local: bool = False, seed: int = 0
) -> pd.DataFrame:
    """The grid and partial-distance papers' table: a place, and letters that may follow it (`local`).

    Places lie in a square of side 100: evenly, or around its middle if `normal`.
    """
    rng = np.random.default_rng(seed)
    letters = len(ascii_uppercase)
    if normal:
        places = rng.normal(loc=50, scale=10, size=(2, n_rows)).clip(0, 100)
    else:
        places = rng.uniform(0, 100, size=(2, n_rows))
    codes = rng.integers(letters, size=(n_categories, n_rows))
    if local:
        # The square is cut into 10 by 10 cells, and each cell uses three letters in a row.
        x, y = np.minimum(places // 10, 9).astype(int)
        first_letters = rng.integers(letters, size=(n_categories, 100))
        codes = (first_letters[:, 10 * x + y] + codes % 3) % letters
    return table(places, codes, letters)


def planted_with_labels(
    n_rows: int,
    n_numbers: int = 8,
    n_categories: int = 8,
    k: int = 20,
    levels: int = 10,
    seed: int = 0,
    uneven: bool = False,
) -> Labelled:
    """Normal blobs of deviation 1 around centres of deviation 3, where most levels are the cluster's own.

    With `uneven`, one cluster may be up to four times the size of another.
    """
    rng = np.random.default_rng(seed)
    odds = rng.uniform(1, 4 if uneven else 1, size=k)
    centres = rng.normal(scale=3, size=(n_numbers, k))
    modes = rng.integers(levels, size=(n_categories, k), dtype=np.int16)
    labels = rng.choice(k, size=n_rows, p=odds / odds.sum())
    numbers = centres[:, labels] + rng.standard_normal((n_numbers, n_rows))
    strays = rng.integers(levels, size=(n_categories, n_rows), dtype=np.int16)
    is_own = rng.random(strays.shape, dtype=np.float32) < OWN_LEVEL_SHARE
    codes = np.where(is_own, modes[:, labels], strays)
    return Labelled(table(numbers, codes, levels), labels)


def planted(*shape: Any, **options: Any) -> pd.DataFrame:
    """The table of `planted_with_labels` alone."""
    return planted_with_labels(*shape, **options).frame


def many_levels(n_rows: int, levels: int) -> pd.DataFrame:
    """Four numbers, and one category whose levels are all equally common."""
    codes = np.random.default_rng(0).permutation(n_rows) % levels
    return planted(n_rows, n_numbers=4, n_categories=0).assign(shop=pd.Categorical(codes))


def public_roles(folder: Path | None) -> dict[str, Any]:
    """Give the numeric, categorical and label columns of each public table, by its file's name."""
    return json.loads((data_folder(folder) / "columns.json").read_text())


def data_folder(folder: Path | None) -> Path:
    """Give the folder of public tables, or stop if none was named."""
    if folder is None:
        raise SystemExit("This benchmark needs --data FOLDER; docs/benchmarks.md lists what goes in it.")
    return folder


def public(folder: Path, name: str) -> Labelled:
    """Give a public table's features, typed by their roles, and its publishers' classes."""
    roles = public_roles(folder)[name]
    read = pd.read_csv if name.endswith(".csv") else pd.read_parquet
    frame = read(folder / name)
    types = dict.fromkeys(roles["numeric"], float) | dict.fromkeys(roles["categorical"], "category")
    features = frame[list(types)].astype(types)
    classes = frame[roles["label"]] if roles["label"] else None
    return Labelled(features, classes)


def drawn_again(frame: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Draw a table's rows at random to any length. Unlike copies of it, they have no order to profit from."""
    return frame.sample(n_rows, replace=True, random_state=0, ignore_index=True)


def real_table(folder: Path | None, name: str, n_rows: int) -> pd.DataFrame:
    """Give one of REAL_TABLES with the columns and types of its file, and its rows drawn again."""
    frame = pd.read_parquet(data_folder(folder) / REAL_TABLES[name])
    # An identifier that is drawn again would be taken for a category of too many levels.
    return drawn_again(frame.drop(columns="postcode", errors="ignore"), n_rows)


def real_features(folder: Path | None, name: str) -> pd.DataFrame:
    """Give the columns of one of REAL_TABLES that every library can cluster, typed by their roles."""
    frame = public(data_folder(folder), REAL_TABLES[name]).frame
    return frame[POSTCODE_COLUMNS] if name == "postcodes" else frame


def flights(folder: Path | None, n_rows: int) -> pd.DataFrame:
    """Give flights drawn again, in 16 columns: all but the flight's number, its plane and its timestamp."""
    return real_table(folder, "flights", n_rows).drop(columns=["flight", "tailnum", "time_hour"])


def kinds(frame: pd.DataFrame) -> dict[str, Any]:
    """Give every column the role of its dtype, so that all libraries cluster the same ones."""
    numeric = frame.select_dtypes("number").columns.tolist()
    return {"numeric": numeric, "categorical": [name for name in frame if name not in numeric]}
