"""Carrying the zarr attributes that a user set over to the store that replaces theirs."""

import json
from pathlib import Path
from typing import Any

OWN = "daskproto"  # the one attribute that is not the user's


def read_metadata(node: Path) -> dict[str, Any]:
    """Give the zarr.json of an array or group, or nothing if that is missing or damaged."""
    try:
        return json.loads((node / "zarr.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}


def arrays_by_column(metadata: dict[str, Any]) -> dict[str, str]:
    saved = metadata.get("attributes", {}).get(OWN, {})
    pairs = zip(saved.get("columns", ()), saved.get("arrays", ()), strict=False)
    return {column["name"]: names[0] for column, names in pairs}


def keep_attributes(old: Path, new: Path) -> None:
    """Copy the user's attributes from a group and all that it holds, as far as `new` holds the same."""
    old_metadata = read_metadata(old)
    new_metadata = read_metadata(new)
    if not old_metadata or not new_metadata:
        return
    theirs = {name: value for name, value in old_metadata.get("attributes", {}).items() if name != OWN}
    if theirs:
        new_metadata["attributes"] = theirs | new_metadata.get("attributes", {})
        (new / "zarr.json").write_text(json.dumps(new_metadata))
    if new_metadata["node_type"] != "group":
        return
    # An array that is named for its position may belong to another column now.
    old_arrays = arrays_by_column(old_metadata)
    new_arrays = arrays_by_column(new_metadata)
    for column in old_arrays.keys() & new_arrays.keys():
        keep_attributes(old / old_arrays[column], new / new_arrays[column])
    for child in new.iterdir():
        if child.name not in new_arrays.values():
            keep_attributes(old / child.name, child)
