"""Where a result goes: a local path, or any fsspec address. Writers know only `Output`."""

from ..paths import AnyPath, StorageOptions, local_name
from .local import LocalOutput
from .output import UNFINISHED, Output, Parts
from .remote import RemoteOutput

__all__ = ["UNFINISHED", "Output", "Parts", "RemoteOutput", "output_at"]


def output_at(path: AnyPath, storage_options: StorageOptions = None) -> Output:
    """Give the output at a path or an address. Nothing is written yet."""
    if local_name(path) is None:
        return RemoteOutput.at(path, storage_options)
    return LocalOutput.at(path)
