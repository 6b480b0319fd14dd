"""The command line's grammar: which arguments and options each command takes, and how --help groups them."""

import argparse
from dataclasses import dataclass, replace
from typing import Any

from .. import __version__
from . import options
from .options import Flag
from .values import Value, cluster_and_name, text_as


@dataclass(frozen=True, kw_only=True)
class Argument:
    """A positional argument."""

    name: str
    value: Value
    help: str
    nargs: str | None = None  # as argparse has it: "+" for one or more, and "*" for any number

    @property
    def usage(self) -> str:
        if self.nargs == "+":
            return f"{self.value.metavar}..."
        if self.nargs == "*":
            return f"[{self.value.metavar}...]"
        return self.value.metavar


@dataclass(frozen=True)
class Group:
    """Options that --help shows under one title."""

    title: str
    flags: tuple[Flag, ...]


@dataclass(frozen=True, kw_only=True)
class Command:
    name: str
    purpose: str
    example: str  # what follows the command's name
    arguments: tuple[Argument, ...]
    main_options: tuple[Flag, ...] = ()
    groups: tuple[Group, ...] = ()

    @property
    def flags(self) -> list[Flag]:
        return [*self.main_options, *(flag for group in self.groups for flag in group.flags)]

    @property
    def usage(self) -> str:
        """Name only what must be given. argparse would list every option, which fills a screen."""
        words = [argument.usage for argument in self.arguments]
        for flag in self.flags:
            if flag.required and flag.value is not None:
                words += [flag.spellings[0], flag.value.metavar]
        if self.flags:
            words.append("[options]")
        return " ".join(["%(prog)s", *words])


INPUT = Argument(
    name="input",
    value=text_as("INPUT"),
    nargs="+",
    help="the table: files such as CSV, Parquet or Excel, a folder or pattern of them, or a store",
)
ROWS_TO_SHOW = replace(
    INPUT,
    nargs="*",
    help="the rows to describe: files or a store. Without any, only the model's own figures are shown",
)
MODEL = Argument(name="model", value=text_as("MODEL"), help="a saved model, such as results/model.json")
STORE = Argument(name="store", value=text_as("STORE"), help="the store's folder, or an s3:// address")

READING_FILES = Group("reading files", options.READING)
HOW_TO_RUN = Group("running", (*options.CONNECTING, options.PROGRESS))
RUNNING_IN_CHUNKS = Group("running", (*HOW_TO_RUN.flags, options.CHUNK_ROWS))

# A saved model remembers these, so their defaults are not those of a new fit.
MODEL_KEY = replace(
    options.KEY,
    help="columns that identify a row, to go beside its cluster",
    default="the model's or the store's, or else rows are numbered",
)
MODEL_WEIGHT = replace(options.SAMPLE_WEIGHT, default="the column that the model was fitted with")
LABELS_FILE = options.output_file("a .parquet or .csv file, or a folder/ for one Parquet file to a chunk")

COMMANDS = (
    Command(
        name="cluster",
        purpose="Find the clusters of a table, and describe them.",
        example="customers.csv -k 5 --key id --outcome churned -o results",
        arguments=(INPUT,),
        main_options=(
            options.N_CLUSTERS,
            options.OUTPUT_FOLDER,
            options.IGNORE,
            options.CATEGORICAL,
            options.KEY,
            options.SEED,
            replace(options.OUTCOME, help=f"{options.OUTCOME.help}. It is left out of the clustering"),
        ),
        groups=(
            Group(
                "what the columns mean",
                (
                    options.COLUMNS,
                    options.NUMERIC,
                    options.ORDERED,
                    options.CYCLIC,
                    options.LOCATION,
                    options.COORDINATES,
                    options.COLUMN_WEIGHTS,
                    options.FOLD_LEVELS,
                    options.SAMPLE_WEIGHT,
                ),
            ),
            Group("the results, with -o", (options.KEEP, options.TITLE)),
            READING_FILES,
            Group("running", (*RUNNING_IN_CHUNKS.flags, options.CHECKPOINT)),
            Group("the cost (how far a row is from a cluster's prototype, or typical row)", options.COST),
            Group("the search (for the prototypes of least total cost)", options.SEARCH),
        ),
    ),
    Command(
        name="rename",
        purpose="Name the clusters of a saved model, in its file.",
        example="results/model.json 0=Regulars '1=Big spenders'",
        arguments=(
            MODEL,
            Argument(
                name="names",
                value=Value(("N=NAME",), cluster_and_name),
                nargs="+",
                help="a cluster's number, counted from 0, and its new name",
            ),
        ),
        main_options=(options.STORAGE_OPTIONS,),
    ),
    Command(
        name="report",
        purpose="Write a web page about a model's clusters.",
        example="results/model.json customers.csv -o report.html",
        arguments=(MODEL, ROWS_TO_SHOW),
        main_options=(options.output_file("an .html file"), options.TITLE, options.OUTCOME, MODEL_WEIGHT),
        groups=(READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="plot",
        purpose="Draw a picture of a model's clusters.",
        example="results/model.json customers.csv -o clusters.png",
        arguments=(MODEL, ROWS_TO_SHOW),
        main_options=(options.output_file("a .png, .svg or .pdf file"), MODEL_WEIGHT),
        groups=(READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="stability",
        purpose="Say how well each cluster survives fits on resampled rows.",
        example="results/model.json customers.csv",
        arguments=(
            MODEL,
            replace(
                INPUT,
                nargs="*",
                help="the rows to resample: files or a store. Without any, the saved figures are printed",
            ),
        ),
        main_options=(MODEL_WEIGHT,),
        groups=(READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="predict",
        purpose="Write each row's cluster, by a saved model.",
        example="results/model.json new.csv -o labels.csv",
        arguments=(MODEL, INPUT),
        main_options=(LABELS_FILE, MODEL_KEY, options.KEEP),
        groups=(READING_FILES, RUNNING_IN_CHUNKS),
    ),
    Command(
        name="explain",
        purpose="Write each row's cluster, and each column's part of its cost.",
        example="results/model.json new.csv -o explained.csv",
        arguments=(MODEL, INPUT),
        main_options=(LABELS_FILE, MODEL_KEY, options.KEEP),
        groups=(READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="outliers",
        purpose="List the rows that are least like their cluster.",
        example="results/model.json customers.csv -n 10",
        arguments=(MODEL, INPUT),
        main_options=(options.N_OUTLIERS, MODEL_KEY),
        groups=(READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="sql",
        purpose="Print a query that labels a table in a database.",
        example="results/model.json sales.customers --dialect postgres",
        arguments=(
            MODEL,
            Argument(name="table", value=text_as("TABLE"), help="the table's name in the database"),
        ),
        main_options=(options.DIALECT, options.STORAGE_OPTIONS),
    ),
    Command(
        name="drift",
        purpose="Say how new rows differ from those that a model was fitted on.",
        example="results/model.json new.csv --fail-on-drift",
        arguments=(MODEL, INPUT),
        main_options=(options.FAIL_ON_DRIFT, MODEL_WEIGHT),
        groups=(READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="refit",
        purpose="Fit new rows, keeping a model's settings and cluster names.",
        example="results/model.json new.csv -o new-results",
        arguments=(MODEL, INPUT),
        main_options=(options.OUTPUT_FOLDER, MODEL_WEIGHT),
        groups=(Group("the results, with -o", options.SHAPING_RESULTS), READING_FILES, HOW_TO_RUN),
    ),
    Command(
        name="ingest",
        purpose="Copy a table into a store: a zarr folder that is quick to cluster.",
        example="customers.csv customers.zarr --key id",
        arguments=(INPUT, STORE),
        main_options=(options.APPEND, options.OVERWRITE, options.INDEX),
        groups=(
            Group("what the columns mean (kept as the defaults of later fits)", options.ROLES),
            READING_FILES,
            RUNNING_IN_CHUNKS,
        ),
    ),
    Command(
        name="info",
        purpose="Describe a store or a saved model.",
        example="customers.zarr",
        arguments=(replace(STORE, value=text_as("STORE|MODEL"), help="a store, or a model's .json file"),),
        main_options=(options.STORAGE_OPTIONS,),
    ),
    Command(
        name="index",
        purpose="Add or rebuild a store's index, which speeds up fits.",
        example="customers.zarr",
        arguments=(STORE,),
        main_options=(options.STORAGE_OPTIONS,),
        groups=(HOW_TO_RUN,),
    ),
)

# The names of the options that say where and how a command runs.
RUNNING = [flag.name for flag in HOW_TO_RUN.flags]
# The names of all the other options that are spelt as --name alone.
FLAGS = sorted(
    {flag.name for command in COMMANDS for flag in command.flags if not flag.spellings} - set(RUNNING)
)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="daskproto",
        description="k-prototypes clustering of tables that mix numbers and categories.\n\n"
        "example:\n  daskproto cluster customers.csv -k 5 -o results",
        epilog="Run `daskproto COMMAND --help` for a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=__version__)
    subparsers = top.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in COMMANDS:
        add_command(subparsers, command)
    return top


def add_command(subparsers: Any, command: Command) -> None:
    own = subparsers.add_parser(
        command.name,
        help=command.purpose,
        usage=command.usage,
        description=f"{command.purpose}\n\nexample:\n  daskproto {command.name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,  # so that an option that is not given takes the library's default
    )
    for argument in command.arguments:
        own.add_argument(
            argument.name,
            type=argument.value.parse,
            nargs=argument.nargs,
            metavar=argument.value.metavar,
            help=argument.help,
        )
    for flag in command.main_options:
        flag.add_to(own)
    for group in command.groups:
        section = own.add_argument_group(group.title)
        for flag in group.flags:
            flag.add_to(section)
