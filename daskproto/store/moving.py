"""Making a draft the present version of a store on an object store, which cannot rename.

1. The draft is written in a hidden folder of the store. It has all the new files, and no others.
2. The store's zarr.json is replaced by one that names the draft. This one write makes it the present version.
3. The draft's files are copied to their places, and those that only the old version had are deleted.
4. zarr.json is written again without the draft's name, and the draft is deleted.

Step 3 reads nothing that it changes, so the next writer simply repeats it for one that was killed.
"""

import json
import logging
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from ..files.outputs import UNFINISHED, RemoteOutput
from ..files.outputs.claims import Claim, claiming
from ..files.outputs.drafts import tidy
from ..files.outputs.output import is_hidden_name
from .manifest import OWN_ATTRIBUTE, Json, read_attributes
from .versions import MOVE, REVISION, SHARD_KEY, Move

log = logging.getLogger("daskproto")

WORK = f".store{UNFINISHED}"  # the hidden folder
# Other readers know nothing of the draft, and would mix the two versions during step 3. The zarr
# specification has them refuse a group with a field that they do not know, and zarr's error shows this name.
KEEP_OUT = "being_replaced_by_daskproto"


@contextmanager
def holding(store: RemoteOutput) -> Iterator[Claim]:
    """Keep other writers out of a store, and finish or clear whatever a killed one left."""
    with claiming(store, store / WORK) as claim:
        saved = read_attributes(store.fs, store.path) or {}
        if move := Move.of(saved):
            finish_move(store, move, claim)
        claim.clear()
        store.delete_all([name for name in store.names() if is_hidden_name(name)])
        yield claim


def commit(store: RemoteOutput, draft: RemoteOutput, old_names: Collection[str], claim: Claim) -> None:
    """Put a draft's arrays and groups in the store. Those of `old_names` that it lacks are dropped."""
    keys = draft.files()
    new_names = {key.partition("/")[0] for key in keys if "/" in key}
    move = Move(
        draft=f"{WORK}/{claim.run}",
        replaced=sorted(new_names.union(old_names)),
        kept_shards=shards_left_out(keys),
    )
    # Even if this write fails it may have arrived, so from here on the draft outlives any failure.
    write_revision(store, json.loads((draft / "zarr.json").read_bytes()), move, claim)
    try:
        finish_move(store, move, claim)
    except OSError as error:
        # To raise would tell a job that its rows were not added, and it might add them again.
        log.warning(
            "The new version of %s is whole, but its files could not all be moved into place. %s "
            "Only daskproto can read it until it is written to again, as by `daskproto index`.",
            store,
            error,
        )
        return
    tidy(claim)


def shards_left_out(keys: Collection[str]) -> dict[str, int]:
    """Count the shards that come before a draft's first in each array, if there are any."""
    first_shards: dict[str, int] = {}
    for shard in filter(None, map(SHARD_KEY.fullmatch, keys)):
        number = int(shard["number"])
        first_shards[shard["array"]] = min(number, first_shards.get(shard["array"], number))
    return {array: first for array, first in first_shards.items() if first}


def finish_move(store: RemoteOutput, move: Move, claim: Claim) -> None:
    draft = store / move.draft
    keys = set(draft.files())
    if "zarr.json" not in keys:  # without the draft, all the old files would count as outdated
        raise FileNotFoundError(
            f"{draft} was deleted while it held a part of {store}. Delete the store, and ingest it again."
        )
    keys.remove("zarr.json")

    def copy(key: str) -> None:
        (draft / key).copy_to(store / key)

    store.for_each(copy, sorted(keys))
    claim.check()
    store.delete_tree(spare=lambda key: key in keys or not move.replaces(key))
    write_revision(store, json.loads((store / "zarr.json").read_bytes()), None, claim)


def write_revision(store: RemoteOutput, group: Json, move: Move | None, claim: Claim) -> None:
    """Write a store's zarr.json, so that every reader that has the store open can tell."""
    attributes = group["attributes"]
    manifest = {
        name: value for name, value in attributes[OWN_ATTRIBUTE].items() if name not in (REVISION, MOVE)
    }
    saved = {REVISION: uuid.uuid4().hex, **manifest}
    group = {name: value for name, value in group.items() if name != KEEP_OUT}
    if move:
        saved[MOVE] = asdict(move)
        group[KEEP_OUT] = {"must_understand": True}
    group["attributes"] = attributes | {OWN_ATTRIBUTE: saved}
    claim.check()
    (store / "zarr.json").write_bytes(json.dumps(group).encode())
