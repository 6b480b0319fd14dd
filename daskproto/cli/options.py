"""Every option of the command line, with its help. Most carry the name of a parameter of the library."""

import argparse
from dataclasses import dataclass
from typing import Any

from ..flags import flag_name, split
from . import values
from .values import COUNT, JSON, NAMES, NUMBER_OR_AUTO, Value, one_of, text_as


@dataclass(frozen=True, kw_only=True)
class Flag:
    """An option. One that is not given is not passed on, so it takes the library's default."""

    name: str  # of the parameter that it sets
    help: str
    default: str = ""  # for --help alone
    value: Value | None = None  # a switch takes none
    action: str | type[argparse.Action] = "store"
    spellings: tuple[str, ...] = ()  # where there is more to them than the name with hyphens
    required: bool = False

    def add_to(self, group: Any) -> None:
        """Add this option to a group of a parser. argparse has no public name for a group's type."""
        settings: dict[str, Any] = {"action": self.action, "required": self.required, "help": self.help}
        if self.default:
            settings["help"] += f" (default: {self.default})"
        if self.value is not None:
            settings["type"] = self.value.parse
            settings["metavar"] = self.value.metavar
        spellings = self.spellings or (flag_name(self.name),)
        group.add_argument(*spellings, dest=self.name, **settings)


class Merge(argparse.Action):
    """Let an option be given several times, by joining its lists or its dicts."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        given: Any,
        option_string: str | None = None,
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is None:
            merged = given
        elif type(earlier) is not type(given):
            parser.error(f"give {option_string} either by column or for all columns")
        elif isinstance(given, dict):
            merged = earlier | given
        else:
            merged = earlier + given
        setattr(namespace, self.dest, merged)


def output_file(help: str) -> Flag:
    return Flag(name="output", spellings=("-o", "--output"), value=text_as("FILE"), required=True, help=help)


# What most people need

N_CLUSTERS = Flag(
    name="n_clusters",
    spellings=("-k", "--n-clusters"),
    value=Value(("N", "2..8"), values.count_or_range, words=("auto",)),
    help="the number of clusters. With a range, each is tried and the best is kept; auto tries 2 to 20",
    default="8",
)
OUTPUT_FOLDER = Flag(
    name="output",
    spellings=("-o", "--output"),
    value=text_as("DIR"),
    help="a folder for labels.parquet, prototypes.csv, report.html and model.json",
    default="only print the clusters",
)
IGNORE = Flag(
    name="ignore",
    value=NAMES,
    action="extend",
    help="columns to leave out of the clustering. They are still described",
    default="identifiers and constants",
)
CATEGORICAL = Flag(
    name="categorical",
    value=NAMES,
    action="extend",
    help="columns to treat as categories although they hold numbers, such as the codes of branches",
)
KEY = Flag(
    name="key",
    value=NAMES,
    action="extend",
    help="columns that identify a row. They are never clustered on, and go beside the labels",
    default="rows are numbered, unless a store has a key",
)
SEED = Flag(
    name="seed",
    value=COUNT,
    help="the random seed. The same table and seed give the same clusters",
    default="0",
)
OUTCOME = Flag(
    name="outcome",
    value=Value(("A", "A=LEVEL"), values.column_or_level),
    help="a column whose mean or rate the report shows first for each cluster, as in spend or churned=yes",
)

# What the columns mean

COLUMNS = Flag(
    name="columns",
    value=NAMES,
    action="extend",
    help="the only columns to cluster on",
    default="all but identifiers and constants",
)
NUMERIC = Flag(
    name="numeric",
    value=NAMES,
    action="extend",
    help="columns to treat as numbers although they look like codes or identifiers",
)
ORDERED = Flag(
    name="ordered",
    value=Value(("A=X,Y,Z",), values.values_by_column),
    action=Merge,
    help="a column's levels from first to last, as in size=S,M,L, so that S is nearer to M than to L. "
    "Repeat it for other columns",
)
CYCLIC = Flag(
    name="cyclic",
    value=Value(("A=PERIOD", "A=X,Y,Z"), values.cycles),
    action=Merge,
    help="a column that goes round, with its period or its levels, as in hour=24 or wind=N,E,S,W. "
    "Repeat it for other columns",
)
LOCATION = Flag(
    name="location",
    value=Value(("LAT,LON",), split),
    help="a latitude and a longitude in degrees, which are clustered as one place on the globe",
)
COORDINATES = Flag(
    name="coordinates",
    value=NAMES,
    action="extend",
    help="the axes of a flat map, such as easting and northing, which share one scale",
)
COLUMN_WEIGHTS = Flag(
    name="column_weights",
    value=Value(("A=2,B=0.5",), values.number_by_column, words=("auto", "entropy", "none")),
    help="how much each column counts. Under auto, columns that repeat each other share one weight, and "
    "unrelated ones count for little; none weighs all equally",
    default="auto",
)
FOLD_LEVELS = Flag(
    name="fold_levels",
    action=argparse.BooleanOptionalAction,
    help="count values that differ only in case or surrounding spaces as one level",
    default="on",
)
SAMPLE_WEIGHT = Flag(
    name="sample_weight",
    value=text_as("A"),
    help="a column of row weights. A row counts as if it were repeated so many times",
    default="each row counts once",
)

# The results

KEEP = Flag(
    name="keep",
    value=Value(("A,B",), split, words=("all",)),
    help="columns of the input to copy beside the labels",
    default="only the key",
)
TITLE = Flag(name="title", value=text_as("TEXT"), help="the report's title")
N_OUTLIERS = Flag(name="n", spellings=("-n",), value=COUNT, help="how many rows to list", default="20")
DIALECT = Flag(
    name="dialect",
    value=text_as("NAME"),
    help="the database: duckdb, postgres, sqlite, snowflake, bigquery or spark",
    default="duckdb",
)
FAIL_ON_DRIFT = Flag(
    name="fail_on_drift",
    action="store_true",
    help="exit with status 3 if anything has drifted, so that a script can stop",
    default="off",
)

# Writing a store

APPEND = Flag(
    name="append",
    action="store_true",
    help="add the rows to an existing store, which keeps its own settings",
    default="off",
)
OVERWRITE = Flag(
    name="overwrite",
    action="store_true",
    help="replace an existing store, once the new one is complete",
    default="off",
)
INDEX = Flag(
    name="index",
    action=argparse.BooleanOptionalAction,
    help="write an index, which speeds up fits with many clusters",
    default="on",
)

# Reading files

STORAGE_OPTIONS = Flag(
    name="storage_options",
    value=JSON,
    help="""fsspec's settings for remote inputs and outputs such as s3://, as in '{"anon": true}'""",
)
READING = (
    Flag(
        name="filters",
        value=text_as("CONDITION"),
        help="take only the rows that meet a condition, written as in SQL: \"month <= 3 and origin = 'JFK'\"",
        default="every row",
    ),
    Flag(
        name="missing",
        value=Value(("X,Y", "A=X,Y"), values.missing_values),
        action=Merge,
        help="more values that stand for missing: in all columns, as in unknown, or in some, as in age=999",
    ),
    Flag(
        name="sep",
        value=Value(("CHAR",), values.separator),
        help="what separates the fields of a text file, such as ';' or tab",
        default="detected",
    ),
    Flag(name="decimal", value=text_as("CHAR"), help="the decimal mark, '.' or ','", default="detected"),
    Flag(name="thousands", value=text_as("CHAR"), help="the mark between thousands", default="detected"),
    Flag(
        name="header",
        value=Value(("N",), int, words=("none", "infer")),
        help="the row that names the columns, counted from 0, or none if no row does",
        default="infer",
    ),
    Flag(
        name="skiprows",
        value=Value(("N", "1,2", "[1]"), values.rows_to_skip),
        help="how many rows to skip at the top, or which rows, counted from 0. Put a single row in brackets",
    ),
    Flag(
        name="sheet",
        value=text_as("NAME|N"),
        help="a workbook's sheet, by its name or counted from 0",
        default="the only one with data",
    ),
    Flag(
        name="encoding",
        value=text_as("NAME"),
        help="the encoding of the text, such as cp1252",
        default="utf-8",
    ),
    Flag(
        name="dayfirst",
        action=argparse.BooleanOptionalAction,
        help="read 01/02/2024 as 1 February, and not as 2 January",
        default="detected",
    ),
    STORAGE_OPTIONS,
)

# Running

CONNECTING = (
    Flag(
        name="workers",
        value=COUNT,
        help="run on N new processes on this machine",
        default="threads in one process",
    ),
    Flag(name="scheduler", value=text_as("ADDRESS"), help="run on the Dask cluster at this address"),
    Flag(name="scheduler_file", value=text_as("FILE"), help="run on the Dask cluster that this file names"),
)
PROGRESS = Flag(
    name="progress",
    action=argparse.BooleanOptionalAction,
    help="show a bar for each read of the table",
    default="on in a terminal",
)
CHUNK_ROWS = Flag(
    name="chunk_rows",
    value=COUNT,
    help="the rows that are worked on at a time. Fewer take less memory",
    default="the store's, or chosen from the table's shape",
)
CHECKPOINT = Flag(
    name="checkpoint",
    value=text_as("DIR"),
    help="a folder in which finished work is kept. After a kill, the same command goes on from there",
)

# The cost and the search

COST = (
    Flag(
        name="objective",
        value=one_of("balanced", "classic"),
        help="what auto means in --scale, --dissimilarity and --column-weights: robust, frequency and "
        "automatic weights under balanced; standard, matching and equal weights under classic, as in kmodes",
        default="balanced",
    ),
    Flag(
        name="scale",
        value=one_of("auto", "robust", "standard", "minmax", "none"),
        help="the unit of each number: standard is its standard deviation, and minmax its range; "
        "robust first tames long tails and wild values",
        default="auto",
    ),
    Flag(
        name="log",
        value=Value(("A,B",), split, words=("auto",)),
        help="number columns to compress before they are scaled; auto takes the clearly skewed ones",
    ),
    Flag(
        name="dissimilarity",
        value=one_of("auto", "matching", "frequency", "hybrid"),
        help="the cost of a level: under matching, 1 unless it is the cluster's commonest; under frequency, "
        "less the commoner it is; hybrid also favours one that is rare in other clusters",
        default="auto",
    ),
    Flag(
        name="gamma",
        value=NUMBER_OR_AUTO,
        help="the weight of the categories against the numbers; auto makes an average category vary as "
        "much as an average number",
        default="auto",
    ),
)
SEARCH = (
    Flag(
        name="init",
        value=text_as("METHOD|MODEL.json"),
        help="where the search starts: k-means++ (rows far apart), random, density (the densest rows), "
        "threshold (connected groups), or a saved model's clusters",
        default="k-means++",
    ),
    Flag(
        name="n_init",
        value=Value(("N",), int, words=("auto",)),
        help="how many times the search runs from new seeds. The run of lowest cost is kept",
        default="auto",
    ),
    Flag(
        name="max_iter",
        value=COUNT,
        help="the most rounds of assigning rows and moving prototypes, in one run",
        default="300",
    ),
    Flag(
        name="tol",
        value=Value(("X",), float),
        help="a run stops once a round lowers the cost by less than this share of it",
        default="0.0001",
    ),
    Flag(
        name="strategy",
        value=one_of("auto", "one-pass", "lloyd"),
        help="one-pass searches on summaries of each chunk of rows, and lloyd reads the whole table in "
        "every round; auto is one-pass for a table of several chunks",
        default="auto",
    ),
    Flag(
        name="oversample",
        value=COUNT,
        help="the summaries that each chunk is reduced to, as a multiple of the number of clusters",
        default="4",
    ),
    Flag(
        name="refine",
        value=COUNT,
        help="the most further reads of the table that may improve the clusters after that search",
        default="2",
    ),
    Flag(
        name="pruning",
        value=one_of("auto", "none", "partial", "triangle", "grid", "bitmap"),
        help="how prototypes that cannot be a row's nearest are skipped, to save time",
        default="auto",
    ),
    Flag(
        name="alpha",
        value=NUMBER_OR_AUTO,
        help="the share of the prototypes that triangle pruning tries for a row. Below 1 the search is "
        "faster and approximate, but the final labels are exact",
        default="auto",
    ),
    Flag(
        name="prune_from",
        value=COUNT,
        help="the first round that triangle and partial pruning act on",
        default="2",
    ),
)

# Options that go together, whichever part of --help shows them.

ROLES = (IGNORE, CATEGORICAL, KEY, NUMERIC, ORDERED, CYCLIC, LOCATION, FOLD_LEVELS)  # a store keeps these
WRITING_A_STORE = (OVERWRITE, INDEX, CHUNK_ROWS)
SHAPING_RESULTS = (KEEP, TITLE, OUTCOME)
