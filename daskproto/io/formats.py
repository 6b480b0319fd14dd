"""What to say of a file that cannot be read: it is in another format, or its library is not installed."""

import re
from importlib import import_module
from types import ModuleType


def misnamed(what: str, suffix: str) -> str:
    return f"{what}, but is not named as one. Give it the suffix {suffix}"


def unsupported(what: str) -> str:
    return f"{what}, which daskproto does not read. Save its table as CSV or Parquet, or pass a DataFrame"


# How files begin that are no delimited text. These only word the refusal, and never choose a reader.
SIGNATURES = {
    rb"PK\x03\x04": misnamed("a workbook or a zip archive", ".xlsx, .ods or .zip"),
    rb"\xd0\xcf\x11\xe0": misnamed("an Excel workbook", ".xls"),
    rb"\x1f\x8b": misnamed("a gzip file", ".gz"),
    rb"BZh\d1AY": misnamed("a bzip2 file", ".bz2"),
    rb"\xfd7zXZ": misnamed("an xz file", ".xz"),
    rb"\x28\xb5\x2f\xfd": misnamed("a zstd file", ".zst"),
    rb"ARROW1\0": misnamed("a Feather file", ".feather"),
    rb"\$FL[23]@": misnamed("an SPSS file", ".sav"),
    rb"<stata_dta>": misnamed("a Stata file", ".dta"),
    rb"PAR1.*\0": "a Parquet file. Unpack it, and give it the suffix .parquet",
    rb".{257}ustar": "a tar archive. Unpack it",
    rb"SQLite format 3": unsupported("an SQLite database"),
    rb"%PDF-": unsupported("a PDF document"),
    rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:': unsupported("JSON"),
    rb"\s*<(?i:\?xml|!doctype|html|table)": unsupported("HTML or XML"),
}


def refuse_foreign(path: str, head: bytes) -> None:
    """Refuse a file whose first bytes show that it is not what its name says."""
    for signature, what in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise ValueError(f"{path} is {what}.")


def extra_library(name: str, purpose: str) -> ModuleType:
    """Import a library that is installed only with one of the extras. `purpose` starts the refusal."""
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise ValueError(f"{purpose} needs {name}. Install it with `pip install {name}`.") from None
