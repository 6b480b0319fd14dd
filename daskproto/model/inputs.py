"""Keeping an output from replacing or joining the table that it is made from, wherever the two are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fsspec.core import strip_protocol

from ..credentials import without_credentials
from ..files.outputs import Output, RemoteOutput
from ..files.paths import local_name
from ..files.search import pattern_root
from ..io.listing import is_listed, protect
from ..io.opening import local_inputs, paths_in
from ..store.reading import StoredTable


def remote_inputs(data: Any) -> list[str]:
    """Give the addresses of a table's remote files, folders and patterns, without credentials."""
    paths = [data.path] if isinstance(data, StoredTable) else paths_in(data)
    # In a chain such as filecache::s3://lake, the last link is where the bytes are.
    addresses = [path.rpartition("::")[2] for path in paths]
    return [without_credentials(address) for address in addresses if local_name(address) is None]


def protect_table(data: Any, output: Output) -> None:
    """Refuse an output that would replace or join a table, which is given in any way that a fit takes."""
    protect_inputs(local_inputs(data), remote_inputs(data), output)


def protect_inputs(local: Sequence[str], remote: Sequence[str], output: Output) -> None:
    """Refuse an output that would replace or join one of these inputs."""
    if not isinstance(output, RemoteOutput):
        protect(local, output.given)
        return
    for address in remote:
        if address.partition("://")[0] not in output.protocols:
            continue
        given = strip_protocol(address).rstrip("/")
        if output.path == given:
            raise ValueError(f"{output} is an input, and would be overwritten. Choose another output.")
        if is_in_store(output, given) or would_be_listed(output.path, given):
            raise ValueError(
                f"{output} would become part of the input {address}. Choose an output outside it."
            )


def is_in_store(output: RemoteOutput, given: str) -> bool:
    return output.path.startswith(f"{given}/") and replace(output, path=f"{given}/zarr.json").is_file()


def would_be_listed(path: str, given: str) -> bool:
    """Tell whether a remote folder or pattern would take in a file or folder at `path`."""
    # A folder's own name may hold what looks like a wildcard.
    root = given if path.startswith(f"{given}/") else pattern_root(given)
    if not path.startswith(f"{root}/"):
        return False
    return is_listed(path.removeprefix(f"{root}/"), wildcards=given[len(root) :])
