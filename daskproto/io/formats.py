"""The formats of file that hold a table, and what to say of a file that is in none of them."""

import re
from enum import StrEnum
from importlib import import_module
from typing import Any

MOST_WHOLE_BYTES = 2**30  # of a file that has to be read whole, once it is unpacked
MOST_WHOLE_CELLS = 10**8


class Format(StrEnum):
    TEXT = "text"
    PARQUET = "Parquet"
    FEATHER = "Feather"
    WORKBOOK = "workbook"
    STATISTICAL = "SPSS, Stata or SAS"


SUFFIXES = {
    Format.TEXT: r"(csv|tsv|txt|tab|data|dat)(\.(gz|bz2|xz|zst|zstd|zip))?",
    Format.PARQUET: "parquet|parq|pq",
    Format.FEATHER: "feather|arrow|ipc",
    Format.WORKBOOK: "xlsx|xlsm|xlsb|xls|ods",
    Format.STATISTICAL: "sav|zsav|por|dta|sas7bdat|xpt",
}
RENAME = "{}, but is not named as one. Give it the suffix {}"
CONVERT = "{}, which daskproto does not read. Save its table as CSV or Parquet, or pass a DataFrame"
# How files begin that are no delimited text. These only word the refusal, and never choose a reader.
SIGNATURES = {
    rb"PK\x03\x04": RENAME.format("a workbook or a zip archive", ".xlsx, .ods or .zip"),
    rb"\xd0\xcf\x11\xe0": RENAME.format("an Excel workbook", ".xls"),
    rb"\x1f\x8b": RENAME.format("a gzip file", ".gz"),
    rb"BZh\d1AY": RENAME.format("a bzip2 file", ".bz2"),
    rb"\xfd7zXZ": RENAME.format("an xz file", ".xz"),
    rb"\x28\xb5\x2f\xfd": RENAME.format("a zstd file", ".zst"),
    rb"ARROW1\0": RENAME.format("a Feather file", ".feather"),
    rb"\$FL[23]@": RENAME.format("an SPSS file", ".sav"),
    rb"<stata_dta>": RENAME.format("a Stata file", ".dta"),
    rb"PAR1.*\0": "a Parquet file. Unpack it, and give it the suffix .parquet",
    rb".{257}ustar": "a tar archive. Unpack it",
    rb"SQLite format 3": CONVERT.format("an SQLite database"),
    rb"%PDF-": CONVERT.format("a PDF document"),
    rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:': CONVERT.format("JSON"),
    rb"\s*<(?i:\?xml|!doctype|html|table)": CONVERT.format("HTML or XML"),
}


def format_by_name(path: str) -> Format | None:
    for form, suffixes in SUFFIXES.items():
        if re.search(rf"\.({suffixes})$", path, re.IGNORECASE):
            return form
    return None


def format_of(fs: Any, path: str) -> Format | None:
    """Hive and Athena write Parquet with no suffix."""
    return format_by_name(path) or (Format.PARQUET if fs.cat_file(path, start=0, end=4) == b"PAR1" else None)


def refuse_foreign(path: str, head: bytes) -> None:
    for signature, what in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise ValueError(f"{path} is {what}.")


def check_whole(path: str, n_bytes: int = 0, n_cells: int = 0) -> None:
    for size, limit, unit in (n_bytes, MOST_WHOLE_BYTES, "bytes"), (n_cells, MOST_WHOLE_CELLS, "cells"):
        if size > limit:
            raise ValueError(
                f"{path} holds {size:,} {unit}, and the limit is {limit:,} for a format that has to be "
                "read whole. Save it as CSV or Parquet, which have no limit."
            )


def extra_library(name: str, purpose: str) -> Any:
    """Import a library that is installed only with one of the extras."""
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise ValueError(f"{purpose} needs {name}. Install it with `pip install {name}`.") from None
