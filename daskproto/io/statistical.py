"""SPSS, Stata and SAS files, through pyreadstat. Their declared missing values come as missing."""

import datetime
import io
import os
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from ..files.paths import info_of, is_local
from ..schema.choices import Choices
from ..table.table import Table
from .formats import check_whole, extra_library
from .frames import to_arrow
from .listing import File, partition_values
from .types import check_same_names
from .value_labels import Labels, Variable, with_labels
from .whole import ColumnArrays, from_whole

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
DAY = pd.Timedelta(days=1)
# Formats that also serve to show a full date as its time of day. Such dates count from 1960,
# so a value of over a year is taken for one.
CLOCK_FORMATS = ("%tc", "TOD", "TIMEAMPM")
LONGEST_CLOCK_DURATION = pd.Timedelta(days=366)


def format_name(form: str) -> str:
    """Take the width off a SAS format, as in SEXF8. or SEXF8.2. No name ends in a digit."""
    return re.sub(r"\d*(\.\d*)?$", "", form).upper()


def catalog_labels(catalog: Mapping[str, Labels], formats: Mapping[str, str]) -> dict[str, Labels]:
    """Give each SAS variable the labels of its format."""
    by_name = {format_name(form): labels for form, labels in catalog.items()}
    return {variable: by_name.get(format_name(form), {}) for variable, form in formats.items()}


def holds_times(values: pd.Series) -> bool:
    if values.dtype != object:
        return False
    first = values.first_valid_index()
    return first is not None and isinstance(values[first], datetime.time)


def with_whole_days(times: pd.Series, elapsed: pd.Series, form: str) -> pd.Series:
    """Give the `elapsed` time in place of the times of day, if those have lost whole days."""
    within_a_day = elapsed.min() >= pd.Timedelta(0) and elapsed.max() < DAY
    full_dates = form.startswith(CLOCK_FORMATS) and elapsed.abs().max() > LONGEST_CLOCK_DURATION
    return times if within_a_day or full_dates else elapsed


def read_file(fs: Any, path: str, encoding: str | None) -> dict[str, Variable]:
    pyreadstat = extra_library("pyreadstat", f"Reading {path}")
    stem, suffix = os.path.splitext(path)
    suffix = suffix.lower()
    options = {"encoding": encoding} if encoding else {}
    check_whole(path, fs.size(path))

    def read(reader: str, name: str, **more: Any) -> Any:
        file = name if is_local(fs) else io.BytesIO(fs.cat_file(name))
        try:
            return getattr(pyreadstat, reader)(file, **options, **more)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            hint = " Pass its encoding, such as encoding='cp1252'." if "cod" in str(error) else ""
            kind = os.path.splitext(name)[1]
            raise ValueError(f"{name} cannot be read as a {kind} file ({error}).{hint}") from None

    _, about = read(READERS[suffix], path, metadataonly=True)
    check_whole(path, n_cells=(about.number_rows or 0) * about.number_columns)
    frame, about = read(READERS[suffix], path)

    # pyreadstat gives every duration as a time of day, so those columns are read again as plain numbers.
    timed = [name for name, values in frame.items() if holds_times(values)]
    if timed:
        numbers, _ = read(READERS[suffix], path, usecols=timed, disable_datetime_conversion=True)
        microseconds_a_unit = 1e3 if suffix == ".dta" else 1e6
        for name in timed:
            elapsed = (numbers[name].astype(float) * microseconds_a_unit).round().astype("timedelta64[us]")
            frame[name] = with_whole_days(frame[name], elapsed, about.original_variable_types[name])

    labels = about.variable_value_labels
    catalog_path = f"{stem}.sas7bcat"
    if suffix == ".sas7bdat" and info_of(fs, catalog_path):
        _, catalog = read("read_sas7bcat", catalog_path)
        labels = catalog_labels(catalog.value_labels, about.variable_to_label)
    return {
        name: Variable(
            values=values,
            labels=labels.get(name, {}),
            ordinal=about.variable_measure.get(name) == "ordinal",
        )
        for name, values in frame.items()
    }


def as_arrays(parts: list[pd.Series]) -> list[pa.Array]:
    """Convert a column of each file. If one file shows that it holds durations, so do the others."""
    arrays = [to_arrow(values.array) for values in parts]
    arrays = [array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array for array in arrays]
    if not any(pa.types.is_duration(array.type) for array in arrays):
        return arrays
    return [array.view(pa.duration("us")) if array.type == pa.time64("us") else array for array in arrays]


def from_statistical(fs: Any, files: list[File], encoding: str | None, choices: Choices) -> Table:
    variables = {file.path: read_file(fs, file.path, encoding) for file in files}
    check_same_names(variables)
    names = list(variables[files[0].path])
    choices = choices.among(names, {})
    arrays: dict[str, ColumnArrays] = {path: {} for path in variables}
    for name in names:
        parts = [of_file.pop(name) for of_file in variables.values()]
        for path, array in zip(arrays, as_arrays(with_labels(name, parts, choices)), strict=True):
            arrays[path][name] = array
    return from_whole(fs, arrays, partition_values(files))
