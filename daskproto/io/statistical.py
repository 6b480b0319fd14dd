"""SPSS, Stata and SAS files, through pyreadstat. Their declared missing values come as missing."""

import io
import os
from typing import Any

import pandas as pd
import pyarrow as pa

from ..schema.choices import Choices
from ..schema.readings import wanted_kind
from ..table.table import Table
from ..table.values import Kind
from .files import info_of, is_local
from .formats import check_whole, extra_library
from .frames import to_arrow
from .listing import File, partition_values
from .whole import ColumnArrays, from_whole

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def with_labels(values: pd.Series, labels: dict[Any, str], ordered: bool) -> pd.Series:
    """Put labels in place of codes. An order keeps the unused steps between its ends."""
    codes = set(values.dropna().unique())
    if ordered and codes and values.dtype.kind in "if":
        low, high = min(codes), max(codes)
        codes |= {code for code in labels if not isinstance(code, str) and low < code < high}
    levels = {code: labels.get(code) or str(code).removesuffix(".0") for code in sorted(codes)}
    return values.map(levels).astype(pd.CategoricalDtype(list(dict.fromkeys(levels.values())), ordered))


def variable_as_array(
    values: pd.Series, labels: dict[Any, str], ordered: bool, wanted: Kind | None
) -> pa.Array:
    """Amounts often have a label or two, such as 97 for "or older", and they stay amounts."""
    if labels and wanted in (None, Kind.TEXT):
        codes = values.dropna().unique()
        if wanted or 2 * sum(code in labels for code in codes) > len(codes):
            values = with_labels(values, labels, ordered)
    array = to_arrow(values.array)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def read_file(fs: Any, path: str, encoding: str | None, choices: Choices) -> ColumnArrays:
    pyreadstat = extra_library("pyreadstat", f"Reading {path}")
    stem, suffix = os.path.splitext(path)
    read, options = getattr(pyreadstat, READERS[suffix.lower()]), {"encoding": encoding} if encoding else {}
    check_whole(path, fs.size(path))

    def opened(name: str) -> Any:
        return name if is_local(fs) else io.BytesIO(fs.cat_file(name))

    try:
        about = read(opened(path), metadataonly=True, **options)[1]
        check_whole(path, n_cells=(about.number_rows or 0) * about.number_columns)
        frame, about = read(opened(path), **options)
        if suffix.lower() == ".sas7bdat" and info_of(fs, catalog := f"{stem}.sas7bcat"):
            about.value_labels = pyreadstat.read_sas7bcat(opened(catalog))[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        hint = " Pass its encoding, such as encoding='cp1252'." if "cod" in str(error) else ""
        raise ValueError(f"{path} cannot be read as a {suffix} file ({error}).{hint}") from None
    choices = choices.among(list(frame), {})
    return {
        name: variable_as_array(
            values,
            about.value_labels.get(about.variable_to_label.get(name), {}),
            about.variable_measure.get(name) == "ordinal",
            wanted_kind(name, choices),
        )
        for name, values in frame.items()
    }


def from_statistical(fs: Any, files: list[File], encoding: str | None, choices: Choices) -> Table:
    arrays = {path: read_file(fs, path, encoding, choices) for path, _ in files}
    return from_whole(fs, arrays, partition_values(files))
