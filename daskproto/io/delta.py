"""Delta tables: their log says which Parquet files hold the present rows."""

from typing import Any

from pyarrow.dataset import get_partition_keys

from ..files.concurrency import with_enough_connections
from ..files.paths import is_local
from ..files.search import search
from ..table.schema import Schema
from ..table.table import Table
from .formats import extra_library
from .listing import natural_order
from .parquet import inspect_files, row_group_source
from .request import Files, Folder, Request
from .types import pandas_types

# What deltalake calls each of s3fs's options.
S3_OPTIONS = {
    "key": "aws_access_key_id",
    "secret": "aws_secret_access_key",
    "token": "aws_session_token",
    "endpoint_url": "aws_endpoint_url",
    "region_name": "aws_region",
    "anon": "aws_skip_signature",
}


def delta_options(storage_options: dict[str, Any]) -> dict[str, str]:
    """Give fsspec's storage options as deltalake takes them."""
    given = storage_options | storage_options.get("client_kwargs", {})
    options = {theirs: str(given[ours]) for ours, theirs in S3_OPTIONS.items() if given.get(ours)}
    if options.get("aws_endpoint_url", "").startswith("http://"):
        options["aws_allow_http"] = "true"
    return options


def read_delta(folder: Folder, request: Request) -> Table:
    root = folder.path
    deltalake = extra_library("deltalake", f"{root} is a Delta table, which")
    fs, storage_options = folder.uncached()
    address = root if is_local(fs) else fs.unstrip_protocol(root)
    try:
        table = deltalake.DeltaTable(address, storage_options=delta_options(storage_options or {}))
        dataset = table.to_pyarrow_dataset()
    except deltalake.exceptions.DeltaError as error:
        raise ValueError(f"The Delta table {root} cannot be read: {error} Export it as Parquet.") from None

    # A column that was added to the table later is missing throughout the older files.
    all_missing = dict.fromkeys(dataset.schema.names)
    fragments = sorted(dataset.get_fragments(), key=lambda fragment: natural_order(fragment.path))
    partitions = {
        f"{root}/{fragment.path}": all_missing | get_partition_keys(fragment.partition_expression)
        for fragment in fragments
    }
    fs = with_enough_connections(fs)
    files = Files.of(fs, search(fs, [root]), root=root, partitions=partitions, show_path=folder.show_path)
    source = row_group_source(files, inspect_files(files, request.choices))
    return Table(Schema.of(pandas_types(dataset.schema, request.choices.named)), source, stamp=files.stamp)
