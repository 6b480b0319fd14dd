"""The command line's grammar. An option that is not given takes the library's default."""

import argparse
import json
import re
from collections.abc import Callable
from typing import Any

from .. import __version__
from ..flags import split


def either(words: tuple[str, ...], convert: Callable[[str], Any] | None = None) -> dict[str, Any]:
    def parse(text: str) -> Any:
        if text.lower() in words:
            return None if text.lower() == "none" else text.lower()
        if convert is None:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(words)}, not {text!r}")
        return convert(text)

    parse.__name__ = "option"
    other: dict[Any, tuple[str, ...]] = {
        None: (),
        int: ("N",),
        float: ("X",),
        split: ("A,B",),
        weights: ("A=2,B=1",),
        counts: ("N", "2..20"),
    }
    return {"type": parse, "metavar": "|".join((*other[convert], *words))}


def counts(text: str) -> int | range:
    low, dots, high = text.partition("..")
    return range(int(low), int(high) + 1) if dots else int(text)


def weights(text: str) -> dict[str, float]:
    return {name: float(weight) for name, weight in (pair.rsplit("=", 1) for pair in split(text))}


def values_by_column(text: str) -> dict[str, list[str]]:
    """Read `a,b=x,y`: the columns a and b each have the values x and y."""
    if not (parts := re.fullmatch(r'((?:"[^"]*"|[^=])+)=(.+)', text)):
        raise argparse.ArgumentTypeError(f"give a column and its values, as in size=S,M,L, not {text!r}")
    return dict.fromkeys(split(parts[1]), split(parts[2]))


def periods(text: str) -> dict[str, Any]:
    if text.count("=") > 1:
        return weights(text)
    return {
        name: values if values[1:] else float(values[0]) for name, values in values_by_column(text).items()
    }


def markers(text: str) -> list[str] | dict[str, list[str]]:
    return values_by_column(text) if "=" in text.strip("=") else split(text)


def rows(text: str) -> int | list[int]:
    return int(text) if text.isdecimal() else list(map(int, split(text.strip("[]"))))


def outcome(text: str) -> str | dict[str, str]:
    column, _, level = text.partition("=")
    return {column: level} if level else text


def cluster_and_name(text: str) -> tuple[int, str]:
    cluster, name = text.split("=", 1)
    return int(cluster), name


class Merge(argparse.Action):
    """Let an option be given several times."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, type(values)())
        if type(earlier) is not type(values):
            parser.error(f"give {option_string} either by column or for all columns")
        setattr(namespace, self.dest, earlier | values if isinstance(values, dict) else earlier + values)


def character(text: str) -> str:
    return "\t" if text in (r"\t", "tab") else text


NAMES = {"type": split, "action": "extend", "metavar": "A,B"}
COUNT = {"type": int, "metavar": "N"}
SWITCH = {"action": argparse.BooleanOptionalAction}
Group = dict[str, tuple[str, dict[str, Any]]]

KEY: Group = {"key": ("columns that identify a row, and go to the labels", NAMES)}
ROLES: Group = KEY | {
    "categorical": ("columns to treat as categories", NAMES),
    "numeric": ("columns to treat as numbers", NAMES),
    "ignore": ("columns to leave out of the clustering", NAMES),
    "ordered": (
        "the order of a column's levels",
        {"type": values_by_column, "action": Merge, "metavar": "A=X,Y,Z"},
    ),
    "cyclic": ("a circle's period, or its levels", {"type": periods, "action": Merge, "metavar": "A=24"}),
    "location": ("degrees on the sphere", {"type": split, "metavar": "LAT,LON"}),
    "fold_levels": ("make one level of values that differ only in case or spaces (on)", SWITCH),
}
WEIGHT: Group = {"sample_weight": ("a column of row weights", {"metavar": "NAME"})}
OBJECTIVE: Group = WEIGHT | {
    "objective": ("what is minimised (balanced)", either(("balanced", "classic"))),
    "columns": ("cluster on these columns only", NAMES),
    "scale": ("how numbers are scaled (auto)", either(("auto", "robust", "standard", "minmax", "none"))),
    "gamma": ("the cost of one category that differs (auto)", either(("auto",), float)),
    "column_weights": ("weights of columns (auto)", either(("auto", "entropy", "none"), weights)),
    "coordinates": ("number columns that share one scale", NAMES),
    "log": ("skewed number columns to compress first", either(("auto",), split)),
    "dissimilarity": ("the cost of categories (auto)", either(("auto", "matching", "frequency", "hybrid"))),
}
SEARCH: Group = {
    "seed": ("the random seed (0)", COUNT),
    "init": ("k-means++ (the default), random, density, threshold, or a model file", {}),
    "n_init": ("the number of starts (auto)", either(("auto",), int)),
    "strategy": ("how the passes go (auto)", either(("auto", "one-pass", "lloyd"))),
    "oversample": ("summaries to a chunk, as a multiple of k (4)", COUNT),
    "refine": ("the most exact passes after the merge (2)", COUNT),
    "pruning": (
        "how work is skipped (auto)",
        either(("auto", "none", "partial", "triangle", "grid", "bitmap")),
    ),
    "alpha": ("the share of prototypes that the triangle method tries (auto)", either(("auto",), float)),
    "prune_from": ("the first iteration that it prunes (2)", COUNT),
    "max_iter": ("the most iterations (300)", COUNT),
    "tol": ("the least relative fall in cost (1e-4)", {"type": float, "metavar": "X"}),
    "checkpoint": ("a folder of finished work, to resume from", {"metavar": "DIR"}),
}
STORAGE: Group = {
    "storage_options": ("fsspec options for s3:// paths", {"type": json.loads, "metavar": "JSON"})
}
READING: Group = {
    "sep": ("the separator", {"type": character}),
    "decimal": ("the decimal mark", {}),
    "thousands": ("the thousands mark", {}),
    "header": ("the header's row, from 0", either(("none", "infer"), int)),
    "skiprows": ("lines to skip first, or a list of lines from 0", {"type": rows, "metavar": "N|1,2|[1]"}),
    "sheet": ("a workbook's sheet, by name or from 0", {}),
    "encoding": ("the encoding (utf-8)", {}),
    "dayfirst": ("read 01/02/2024 as 1 February", SWITCH),
    "missing": ("values that stand for missing", {"type": markers, "action": Merge, "metavar": "X,Y|A=X,Y"}),
} | STORAGE
CHUNKS: Group = {"chunk_rows": ("rows to a chunk", COUNT)}
WRITING: Group = CHUNKS | {
    "index": ("write the grid and bitmap index (on)", SWITCH),
    "overwrite": ("replace a store, once the new one is complete", {"action": "store_true"}),
}
RUNNING: Group = {
    "workers": ("start a local cluster of N processes", COUNT),
    "scheduler": ("use the Dask cluster at this address", {"metavar": "ADDRESS"}),
    "scheduler_file": ("use the Dask cluster that this file describes", {"metavar": "FILE"}),
    "progress": ("show progress (on a terminal)", SWITCH),
}
KEEP: Group = {"keep": ("columns to put beside the labels", either(("all",), split))}
REPORT: Group = {
    "title": ("the report's title", {}),
    "outcome": ("a column whose mean or rate the cards lead with", {"type": outcome, "metavar": "A|A=LEVEL"}),
}
FLAGS = [*ROLES, *OBJECTIVE, *SEARCH, *READING, *WRITING, *KEEP, *REPORT]
INPUT = "a store, or files, folders or patterns"


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "daskproto", description="k-prototypes clustering of numbers and categories."
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, takes: str, **groups: Group) -> argparse.ArgumentParser:
        """`takes` names the positional arguments. An input in brackets is optional."""
        own = commands.add_parser(name, help=purpose, description=purpose, argument_default=argparse.SUPPRESS)
        for argument in takes.split():
            if "input" in argument:
                own.add_argument("input", nargs="+" if argument == "input" else "*", help=INPUT)
                groups |= {"reading": READING, "running": RUNNING}
            else:
                own.add_argument(argument)
        for title, options in groups.items():
            group = own.add_argument_group(title)
            for option, (meaning, how) in options.items():
                group.add_argument(f"--{option.replace('_', '-')}", help=meaning, **how)
        return own

    fitting = {"roles": ROLES, "objective": OBJECTIVE, "search": SEARCH | CHUNKS, "results": KEEP | REPORT}
    cluster = command("cluster", "Cluster a table.", "input", **fitting)
    cluster.add_argument("-k", "--n-clusters", help="the number of clusters (8)", **either(("auto",), counts))
    ingest = command("ingest", "Write a table as a zarr store.", "input store", roles=ROLES, writing=WRITING)
    ingest.add_argument("--append", action="store_true", help="add the rows to a store")
    command("info", "Describe a store or a model.", "store", reading=STORAGE)
    command("index", "Add or rebuild a store's index.", "store", reading=STORAGE, running=RUNNING)

    rename = command("rename", "Name a saved model's clusters.", "model")
    rename.add_argument("names", nargs="+", type=cluster_and_name, metavar="N=NAME")
    report = command("report", "Write a model's report.", "model [input]", report=REPORT | WEIGHT)
    plot = command("plot", "Draw a model's clusters.", "model [input]", rows=WEIGHT)
    command("stability", "Say how stable each cluster is.", "model [input]", rows=WEIGHT)
    predict = command(
        "predict", "Label a table with a saved model.", "model input", labels=KEY | KEEP | CHUNKS
    )
    explain = command(
        "explain", "Write labels with each column's part of the cost.", "model input", labels=KEY | KEEP
    )
    outliers = command("outliers", "List the oddest rows.", "model input", rows=KEY)
    outliers.add_argument("-n", type=int, help="how many (20)")
    sql = command("sql", "Print a query that labels a database's table.", "model table")
    sql.add_argument("--dialect", help="duckdb (the default), postgres, sqlite, snowflake, bigquery or spark")
    drift = command("drift", "Compare new rows with those of a model's fit.", "model input", rows=WEIGHT)
    drift.add_argument(
        "--fail-on-drift", action="store_true", help="exit with status 3 if anything has drifted"
    )
    refit = command(
        "refit", "Fit again, from a model and its settings.", "model input", results=WEIGHT | KEEP | REPORT
    )

    for own in cluster, refit:
        own.add_argument(
            "-o", "--output", metavar="DIR", help="a folder for the labels, prototypes, model and report"
        )
    tables = ".parquet or .csv file, or a folder/ of Parquet parts"
    for own, suffixes in (
        (predict, tables),
        (explain, tables),
        (report, ".html file"),
        (plot, ".png, .svg or .pdf file"),
    ):
        own.add_argument("-o", "--output", metavar="FILE", required=True, help=f"a {suffixes}")
    return top
