"""Delta tables: their log says which Parquet files hold the present rows."""

from collections.abc import Collection
from typing import Any

from ..files.paths import is_local
from ..table.table import Table
from .formats import extra_library
from .listing import natural_order
from .parquet import from_parquet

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
    given = storage_options | storage_options.get("client_kwargs", {})
    options = {theirs: str(given[ours]) for ours, theirs in S3_OPTIONS.items() if given.get(ours)}
    if options.get("aws_endpoint_url", "").startswith("http://"):
        options["aws_allow_http"] = "true"
    return options


def from_delta(fs: Any, root: str, storage_options: dict[str, Any], named: Collection[Any]) -> Table:
    deltalake = extra_library("deltalake", f"{root} is a Delta table, which")
    from pyarrow.dataset import get_partition_keys

    address = root if is_local(fs) else fs.unstrip_protocol(root)
    try:
        table = deltalake.DeltaTable(address, storage_options=delta_options(storage_options))
        dataset = table.to_pyarrow_dataset()
    except deltalake.exceptions.DeltaError as error:
        raise ValueError(f"The Delta table {root} cannot be read: {error} Export it as Parquet.") from None
    fragments = sorted(dataset.get_fragments(), key=lambda fragment: natural_order(fragment.path))
    files = {f"{root}/{each.path}": get_partition_keys(each.partition_expression) for each in fragments}
    return from_parquet(fs, files, named, dataset.schema)
