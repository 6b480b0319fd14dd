"""Carrying the zarr attributes that a user has set over to a store's next version."""

import json
import posixpath

from fsspec import AbstractFileSystem

from .array_format import own_attributes
from .manifest import OWN_ATTRIBUTE, Json, read_metadata_text


def keep_attributes(fs: AbstractFileSystem, old: str, new: str) -> None:
    """Copy the user's zarr attributes from a group and all that it holds, as far as `new` holds the same."""
    new_metadata = read_metadata(fs, new)
    if not new_metadata:
        return
    old_metadata = read_metadata(fs, old)
    if not old_metadata:
        return
    attributes = old_metadata.get("attributes", {})
    ours = [OWN_ATTRIBUTE, *own_attributes(old_metadata)]
    users_own = {name: value for name, value in attributes.items() if name not in ours}
    if users_own:
        new_metadata["attributes"] = users_own | new_metadata.get("attributes", {})
        fs.pipe_file(f"{new}/zarr.json", json.dumps(new_metadata).encode())
    if new_metadata["node_type"] != "group":
        return
    # An array that is named for its position may belong to another column now.
    old_arrays = arrays_by_column(old_metadata)
    new_arrays = arrays_by_column(new_metadata)
    for column in old_arrays.keys() & new_arrays.keys():
        keep_attributes(fs, f"{old}/{old_arrays[column]}", f"{new}/{new_arrays[column]}")
    fs.invalidate_cache(new)  # zarr and the workers have written there
    for child in fs.ls(new, detail=True):
        name = posixpath.basename(child["name"].rstrip("/"))
        if child["type"] == "directory" and name not in new_arrays.values():
            keep_attributes(fs, f"{old}/{name}", f"{new}/{name}")


def read_metadata(fs: AbstractFileSystem, node: str) -> Json:
    """Give the zarr.json of an array or group, or nothing if that is missing or damaged."""
    try:
        return json.loads(read_metadata_text(fs, node) or b"{}")
    except ValueError:
        return {}


def arrays_by_column(metadata: Json) -> dict[str, str]:
    """Give the array of each column's values, if this is the metadata of a store."""
    saved = metadata.get("attributes", {}).get(OWN_ATTRIBUTE, {})
    pairs = zip(saved.get("columns", ()), saved.get("arrays", ()), strict=False)
    return {column["name"]: values_and_mask[0] for column, values_and_mask in pairs}
