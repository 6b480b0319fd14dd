"""SPSS, Stata and SAS files, through pyreadstat. Their declared missing values come as missing."""

import datetime
import io
import os
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from fsspec import AbstractFileSystem

from ..errors import Message, Option
from ..files.concurrency import concurrently
from ..files.paths import info_of, is_local
from ..table.table import Table
from .formats import extra_library
from .pieces import in_one_array, to_arrow
from .request import Files, Request
from .types import check_same_names
from .value_labels import ValueLabels, Variable, with_labels
from .whole import FileColumns, check_whole, from_whole

# pyreadstat's function for each suffix.
FUNCTIONS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".sas7bcat": "read_sas7bcat",  # the catalogue of a SAS file's labels
    ".xpt": "read_xport",
}
# Display formats that also serve to show a full date as its time of day.
CLOCK_FORMATS = ("%tc", "TOD", "TIMEAMPM")
# Such dates count from 1960, so under those formats a value of over a year is taken for one.
LONGEST_CLOCK_DURATION = pd.Timedelta(days=366)

Metadata = Any  # pyreadstat's record of a file's variables; the library may not be installed


@dataclass(frozen=True)
class StatisticalFile:
    fs: AbstractFileSystem
    path: str
    encoding: str | None
    content: bytes | None  # of a remote file, which pyreadstat goes through more than once

    @classmethod
    def fetch(cls, fs: AbstractFileSystem, path: str, encoding: str | None) -> "StatisticalFile":
        content = None if is_local(fs) else fs.cat_file(path)
        return cls(fs=fs, path=path, encoding=encoding, content=content)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.path)[1].lower()

    def read(self, **options: Any) -> tuple[pd.DataFrame, Metadata]:
        """Call pyreadstat with these options. A file that it cannot read is a ValueError."""
        pyreadstat = extra_library("pyreadstat", f"Reading {self.path}")
        function = getattr(pyreadstat, FUNCTIONS[self.suffix])
        if self.encoding:
            options["encoding"] = self.encoding
        file = self.path if self.content is None else io.BytesIO(self.content)
        try:
            return function(file, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            message = Message(f"{self.path} cannot be read as a {self.suffix} file ({error}).")
            if "cod" in str(error):  # as in "encoding", "codec" and "decode"
                message = Message(message, " Pass its encoding, such as ", Option("encoding", "cp1252"), ".")
            raise ValueError(message) from None


def format_name(sas_format: str) -> str:
    """Take the width off a SAS format, as in SEXF8. or SEXF8.2. No name ends in a digit."""
    return re.sub(r"\d*(\.\d*)?$", "", sas_format).upper()


def catalog_labels(catalog: Mapping[str, ValueLabels], formats: Mapping[str, str]) -> dict[str, ValueLabels]:
    """Give each SAS variable the labels of its format."""
    by_name = {format_name(sas_format): labels for sas_format, labels in catalog.items()}
    return {variable: by_name.get(format_name(sas_format), {}) for variable, sas_format in formats.items()}


def labels_by_variable(file: StatisticalFile, metadata: Metadata) -> Mapping[str, ValueLabels]:
    """SAS keeps its labels in a catalogue beside the file. The others keep them within it."""
    catalog_path = f"{os.path.splitext(file.path)[0]}.sas7bcat"
    if file.suffix != ".sas7bdat" or not info_of(file.fs, catalog_path):
        return metadata.variable_value_labels
    _, catalog = StatisticalFile.fetch(file.fs, catalog_path, file.encoding).read()
    return catalog_labels(catalog.value_labels, metadata.variable_to_label)


def holds_times(values: pd.Series) -> bool:
    """Tell whether a column holds times of day."""
    if values.dtype != object:
        return False
    first = values.first_valid_index()
    return first is not None and isinstance(values[first], datetime.time)


def lost_whole_days(elapsed: pd.Series, display_format: str) -> bool:
    """Tell whether these are durations that a time of day cannot stand for."""
    within_a_day = elapsed.min() >= pd.Timedelta(0) and elapsed.max() < pd.Timedelta(days=1)
    full_dates = display_format.startswith(CLOCK_FORMATS) and elapsed.abs().max() > LONGEST_CLOCK_DURATION
    return not within_a_day and not full_dates


def restore_durations(frame: pd.DataFrame, file: StatisticalFile, metadata: Metadata) -> None:
    """pyreadstat gives every duration as a time of day, so those columns are read again as plain numbers."""
    names = [name for name, values in frame.items() if holds_times(values)]
    if not names:
        return
    numbers, _ = file.read(usecols=names, disable_datetime_conversion=True)
    # Stata counts milliseconds, and the others seconds.
    microseconds_a_unit = 1e3 if file.suffix == ".dta" else 1e6
    for name in names:
        microseconds = numbers[name].astype(float) * microseconds_a_unit
        elapsed = microseconds.round().astype("timedelta64[us]")
        if lost_whole_days(elapsed, metadata.original_variable_types[name]):
            frame[name] = elapsed


def read_variables(file: StatisticalFile) -> dict[str, Variable]:
    _, metadata = file.read(metadataonly=True)
    if metadata.number_rows:  # not every format says
        check_whole(file.path, n_cells=metadata.number_rows * metadata.number_columns)

    frame, metadata = file.read()
    restore_durations(frame, file, metadata)
    labels = labels_by_variable(file, metadata)
    return {
        name: Variable(
            values=values,
            labels=labels.get(name, {}),
            ordinal=metadata.variable_measure.get(name) == "ordinal",
        )
        for name, values in frame.items()
    }


def read_files(files: Files, encoding: str | None) -> dict[str, dict[str, Variable]]:
    """Download the files together, but read one at a time, since that takes several times a file's size."""
    for path, n_bytes in files.sizes.items():
        check_whole(path, n_bytes=n_bytes)
    fetch = partial(StatisticalFile.fetch, files.fs, encoding=encoding)
    unread = deque(concurrently(files.fs, fetch, files.paths))
    variables = {}
    while unread:
        file = unread.popleft()  # so that its bytes are freed once they are read
        variables[file.path] = read_variables(file)
    return variables


def as_arrays(parts: list[pd.Series]) -> list[pa.Array]:
    """Convert a column of each file. If one file shows that it holds durations, so do the others."""
    arrays = [in_one_array(to_arrow(values.array)) for values in parts]
    if not any(pa.types.is_duration(array.type) for array in arrays):
        return arrays
    return [array.view(pa.duration("us")) if array.type == pa.time64("us") else array for array in arrays]


def read_statistical(files: Files, request: Request) -> Table:
    variables = read_files(files, request.options.dialect.encoding)
    check_same_names(variables)
    names = list(variables[files.paths[0]])
    choices = request.choices.among(names, {})
    by_file: dict[str, FileColumns] = {path: {} for path in variables}
    for name in names:
        parts = [of_file.pop(name) for of_file in variables.values()]  # freed as they are converted
        arrays = as_arrays(with_labels(name, parts, choices))
        for columns, array in zip(by_file.values(), arrays, strict=True):
            columns[name] = array
    return from_whole(files, by_file)
