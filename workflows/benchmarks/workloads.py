"""Seeded tables: the papers' workloads, planted clusters, and public data from a folder."""

import json
from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def table(numbers: np.ndarray, codes: np.ndarray, levels: int) -> pd.DataFrame:
    """Make a DataFrame from (columns, rows) arrays."""
    names = list(ascii_uppercase[:levels]) if levels <= 26 else [f"v{level}" for level in range(levels)]
    columns: dict[str, Any] = {f"x{place}": values for place, values in enumerate(numbers)}
    return pd.DataFrame(
        columns
        | {f"c{place}": pd.Categorical.from_codes(values, names) for place, values in enumerate(codes)}
    )


def noise(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """The one-pass paper's table: 5 normal numbers and 5 categories, with no clusters."""
    rng = np.random.default_rng(seed)
    return table(rng.normal(350, 100, (5, n_rows)), rng.integers(0, 10, (5, n_rows), np.int8), 10)


def spatial(
    n_rows: int, n_categories: int = 5, normal: bool = False, local: bool = False, seed: int = 0
) -> pd.DataFrame:
    """The grid and partial-distance papers' table: a place, and letters that may follow it (`local`)."""
    rng = np.random.default_rng(seed)
    place = rng.normal(50, 10, (2, n_rows)).clip(0, 100) if normal else rng.uniform(0, 100, (2, n_rows))
    codes = rng.integers(0, 26, (n_categories, n_rows))
    if local:
        x, y = np.minimum(place // 10, 9).astype(int)
        codes = (rng.integers(0, 26, (n_categories, 100))[:, 10 * x + y] + codes % 3) % 26
    return table(place, codes, 26)


def planted_with_labels(
    n_rows: int,
    n_numbers: int = 8,
    n_categories: int = 8,
    k: int = 20,
    levels: int = 10,
    seed: int = 0,
    uneven: bool = False,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Normal blobs of deviation 1 around centres of deviation 3; 70% of levels are the cluster's own."""
    rng = np.random.default_rng(seed)
    odds = rng.uniform(1, 4 if uneven else 1, k)
    centres, modes = rng.normal(0, 3, (n_numbers, k)), rng.integers(0, levels, (n_categories, k), np.int16)
    labels = rng.choice(k, n_rows, p=odds / odds.sum())
    numbers = centres[:, labels] + rng.standard_normal((n_numbers, n_rows))
    strays = rng.integers(0, levels, (n_categories, n_rows), np.int16)
    return table(
        numbers, np.where(rng.random(strays.shape, np.float32) < 0.7, modes[:, labels], strays), levels
    ), labels


def planted(*shape: int, **options: Any) -> pd.DataFrame:
    return planted_with_labels(*shape, **options)[0]


def many_levels(n_rows: int, levels: int) -> pd.DataFrame:
    codes = np.random.default_rng(0).permutation(n_rows) % levels
    return planted(n_rows, 4, 0).assign(shop=pd.Categorical(codes))


def write_parquet(path: Path, make: Callable[..., pd.DataFrame], n_rows: int) -> Path:
    """Write a generated table in bounded memory, with its categories as plain text."""
    step = 2**20
    schema = pa.Schema.from_pandas(make(1), preserve_index=False)
    with pq.ParquetWriter(path, schema, store_schema=False) as writer:
        for start in range(0, n_rows, step):
            writer.write_table(
                pa.Table.from_pandas(
                    make(min(step, n_rows - start), seed=start), schema, preserve_index=False
                )
            )
    return path


def public_roles(folder: Path | None) -> dict[str, Any]:
    if folder is None:
        raise SystemExit("This benchmark needs --data FOLDER; docs/benchmarks.md lists what goes in it.")
    return json.loads((folder / "columns.json").read_text())


def public(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series | None]:
    """Give a public table's features, typed by their roles, and its publishers' classes."""
    roles = public_roles(folder)[name]
    frame = (pd.read_csv if name.endswith(".csv") else pd.read_parquet)(folder / name)
    types = dict.fromkeys(roles["numeric"], float) | dict.fromkeys(roles["categorical"], "category")
    return frame[list(types)].astype(types), frame[roles["label"]] if roles["label"] else None


def kinds(frame: pd.DataFrame) -> dict[str, list[str]]:
    """Give every column the role of its dtype, so that all libraries cluster the same ones."""
    numeric = frame.select_dtypes("number").columns.tolist()
    return {"numeric": numeric, "categorical": [name for name in frame if name not in numeric]}
