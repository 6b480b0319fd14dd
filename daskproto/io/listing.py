"""Which files a table is made of, and which paths would become part of it."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from fsspec.utils import glob_translate

from ..files.paths import info_of, is_local, local_output
from ..table.values import first_few
from .formats import Format, format_by_name, format_of

log = logging.getLogger("daskproto")
HIDDEN = re.compile(r"(^|/)([._]|~\$)[^/=]*(/|$)|\.sas7bcat$")  # also Excel's locks and SAS's labels
NO_TABLE = re.compile(
    r"(^|/)(readme|licen[cs]e)(\.txt)?$"
    r"|\.(md|rst|pdf|docx|html?|png|jpe?g|svg|json|ya?ml|toml|ini|log|crc|md5|sha256|names|py|ipynb|r|sh|sql)$",
    re.IGNORECASE,
)
# A folder that marks each format which keeps deleted rows on disk, and what to do about it.
VERSIONED = {
    "_delta_log": "a Delta table. Give that folder alone",
    ".hoodie": "a Hudi table. Export it as plain Parquet",
}


class File(NamedTuple):
    path: str  # absolute, within its file system
    root: str  # the folder that it was listed from; `name=value` folders below that are columns


def natural_order(path: str) -> str:
    """Sort part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


def pattern_root(pattern: str) -> str:
    return re.split(r"[^/]*[*?\[]", pattern)[0].rstrip("/")


def refuse_versioned(fs: Any, root: str, found: Sequence[str]) -> None:
    """Refuse files in, above or below a table whose own log says which of them count."""
    beside = f"{root.removesuffix('/data')}/metadata"  # Iceberg keeps its log beside its data folder
    logs = fs.ls(beside, detail=False) if root.endswith("/data") and info_of(fs, beside) else []
    if any(re.search(r"/metadata/[^/]*\.metadata\.json$", path) for path in (*found, *logs)):
        raise ValueError(f"{root} holds an Iceberg table. Export it as plain Parquet.")
    folders = {root} | {path.rpartition("/")[0] for path in found}
    folders = {re.sub(r"(/[^/]*=[^/]*)*(/_delta_log|/\.hoodie(/.*)?)?$", "", folder) for folder in folders}
    for folder in sorted(folders):
        for mark, what in VERSIONED.items():
            if info_of(fs, f"{folder}/{mark}"):
                raise ValueError(f"{folder} is {what}, since some of its files may hold deleted rows.")


def list_files(fs: Any, path: str) -> list[File]:
    """Give the files that a file, folder or pattern stands for."""
    kind = info_of(fs, path).get("type")
    if kind == "file":
        return [File(path, path)]
    root, matches = (path, [path]) if kind else (pattern_root(path), fs.glob(path))
    found = {name: info for match in matches for name, info in fs.find(match, detail=True).items()}
    if not found and not kind:
        raise FileNotFoundError(f"{path} does not exist.")
    refuse_versioned(fs, root, list(found))
    visible = sorted((name for name in found if not HIDDEN.search(name[len(root) :])), key=natural_order)
    named = {name for name in visible if format_by_name(name)}
    visible = [name for name in visible if name in named or found[name]["size"]]  # not markers of folders
    if skipped := [name for name in visible if NO_TABLE.search(name)]:
        log.warning("Skipped files that hold no table: %s.", first_few(skipped))
    tables = [name for name in visible if not NO_TABLE.search(name)]
    unknown = [name for name in tables if name not in named and not format_of(fs, name)]
    if len(tables) == len(unknown):
        raise ValueError(
            f"{path} is not a store, and holds no Parquet, CSV or other file that is named as a table."
        )
    if unknown:
        raise ValueError(
            f"{path} holds files that are not named as tables: {first_few(unknown)}. "
            "Rename or move them, or give a pattern that matches only the table's files."
        )
    return [File(name, root) for name in tables]


def list_table(fs: Any, paths: Sequence[str]) -> tuple[Format, list[File]]:
    """List several files, folders or patterns as one table, which has one format and each file once."""
    files = [file for path in paths for file in list_files(fs, path)]
    seen: set[str] = set()
    for file in files:
        if file.path in seen:
            raise ValueError(f"{file.path} is given twice, so its rows would count twice.")
        seen.add(file.path)
    by_format: dict[Format, list[str]] = {}
    for path, root in files:
        # A file without a suffix that a folder gave is already known to be Parquet.
        form = (format_of(fs, path) or Format.TEXT) if path == root else format_by_name(path)
        by_format.setdefault(form or Format.PARQUET, []).append(path)
    if len(by_format) > 1:
        kinds = " and ".join(f"{form} files ({first_few(paths)})" for form, paths in by_format.items())
        raise ValueError(f"The table mixes {kinds}. Give a pattern that matches one kind.")
    root = os.path.commonprefix([f"{file.root}/" for file in files]).rpartition("/")[0]
    return next(iter(by_format)), [File(file.path, root) for file in files]


def partition_values(files: Sequence[File]) -> list[dict[str, str | None]]:
    """Read each file's `name=value` folders, as text that is then typed like any other."""
    found = [
        {unquote(name): unquote(value) for name, value in re.findall(r"([^/=]+)=([^/]*)/", path[len(root) :])}
        for path, root in files
    ]
    names, nothing = (
        dict.fromkeys(name for values in found for name in values),
        ("", "__HIVE_DEFAULT_PARTITION__"),
    )
    return [
        {name: None if values.get(name, "") in nothing else values[name] for name in names}
        for values in found
    ]


def shown_path(fs: Any, path: str, given: Any) -> str:
    """Spell a listed file's path as the user did: an address, absolute, or from the working folder."""
    if not is_local(fs):
        return fs.unstrip_protocol(path)
    return path if os.path.isabs(os.path.expanduser(given)) else Path(os.path.relpath(path)).as_posix()


def would_be_listed(output: Path, given: str) -> bool:
    """Tell whether a folder or pattern would take in a file or folder at `output`."""
    folder = given if os.path.isdir(given) else pattern_root(given)
    if os.path.isfile(given) or not output.is_relative_to(root := Path(folder).resolve()):
        return False
    within = PurePosixPath(output.relative_to(root).as_posix())
    if NO_TABLE.search(within.name) or HIDDEN.search("/".join(within.parts)):
        return False
    pattern = glob_translate(given[len(folder) :].strip("/") or "**")
    return any(re.match(pattern, str(part)) for part in (within, *within.parents[:-1]))


def protect(inputs: Sequence[str], path: str | os.PathLike[str]) -> None:
    """Refuse an output that would replace or join one of the `inputs`: absolute paths and patterns."""
    output = local_output(path)
    for given in inputs:
        if output.exists() and os.path.exists(given) and output.samefile(given):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another output.")
        in_store = output.is_relative_to(Path(given).resolve()) and os.path.isfile(f"{given}/zarr.json")
        if in_store or would_be_listed(output, given):
            raise ValueError(f"{path} would become part of the input {given}. Choose an output outside it.")
