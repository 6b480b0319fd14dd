"""Where a store may go, and putting it there whole."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fsspec import AbstractFileSystem

from ..errors import Message, Option
from ..files.outputs import UNFINISHED, Output, RemoteOutput
from ..files.outputs.claims import Claim
from ..files.outputs.drafts import drafting
from ..files.outputs.output import is_hidden_name
from ..files.paths import StorageOptions, filesystem, info_of, is_clutter, is_local
from ..files.staging import publish, staging
from ..solver.kernels.index import Index
from .arrays import Arrays
from .attributes import keep_attributes
from .layout import INDEX_GROUP, SAMPLE_GROUP
from .manifest import Json, read_attributes
from .moving import WORK, commit, holding
from .versions import Move

# At a remote address, this file marks a folder as holding nothing but a first ingest that has not finished.
BEGUN = ".unfinished"


@dataclass(frozen=True, kw_only=True)
class Workspace:
    arrays: Arrays  # of an empty folder, to build the group in
    scratch: Path | None = None  # on a local store's disk, for temporary files
    remote_scratch: Output | None = None  # in a remote store, for those that all workers have to reach


def building(
    address: str, storage_options: StorageOptions, overwrite: bool
) -> AbstractContextManager[Workspace]:
    """Give a place to build a store in, which keeps other writers out. It then ends up at `address`."""
    fs, root = filesystem(address, storage_options)
    if is_local(fs):
        return building_on_disk(fs, root, overwrite)
    return building_remotely(RemoteOutput.at(address, storage_options), storage_options, overwrite)


@contextmanager
def building_on_disk(fs: AbstractFileSystem, root: str, overwrite: bool) -> Iterator[Workspace]:
    with building_aside(fs, root) as workspace:
        check_target(fs, root, overwrite)
        yield workspace
        check_target(fs, root, overwrite)  # something may have been put there while the rows were written


@contextmanager
def building_aside(fs: AbstractFileSystem, path: str) -> Iterator[Workspace]:
    """Build a group on a disk, and rename it into place."""
    target = Path(path).resolve()
    with staging(target) as new:
        folder = new / target.name
        folder.mkdir()
        yield Workspace(arrays=Arrays(fs, folder.as_posix(), storage_options=None), scratch=new.parent)
        keep_attributes(fs, target.as_posix(), folder.as_posix())
        publish(new, [target.name])


@contextmanager
def building_remotely(
    store: RemoteOutput, storage_options: StorageOptions, overwrite: bool
) -> Iterator[Workspace]:
    with holding(store) as claim:
        check_target(store.fs, store.path, overwrite)
        old = read_attributes(store.fs, store.path)
        if old is None:
            with building_in_place(store, storage_options, claim) as workspace:
                yield workspace
            return
        with building_draft(store, storage_options, claim, own_names(old)) as workspace:
            yield workspace
            check_target(store.fs, store.path, overwrite)


@contextmanager
def building_in_place(
    store: RemoteOutput, storage_options: StorageOptions, claim: Claim
) -> Iterator[Workspace]:
    """Build a remote store where there is none to keep whole. It is one once its metadata is written."""
    marker = store / BEGUN
    marker.write_bytes(b"")
    store.delete_tree(spare=lambda key: key.partition("/")[0] in (BEGUN, WORK))
    yield Workspace(arrays=Arrays(store.fs, store.path, storage_options, claim=claim))
    with suppress(OSError):  # the store is whole, and its next writer deletes the marker
        marker.delete()


@contextmanager
def building_draft(
    store: RemoteOutput, storage_options: StorageOptions, claim: Claim, old_names: Collection[str]
) -> Iterator[Workspace]:
    """Build what is new in a remote store. It takes the place of the arrays and groups of `old_names`."""
    with drafting(store, claim) as draft:
        (store / BEGUN).delete()  # of a first ingest that was killed at its very end
        yield Workspace(
            arrays=Arrays(store.fs, draft.path, storage_options, claim=claim),
            remote_scratch=replace(claim.folder / f"{claim.run}-scratch", claim=claim),
        )
        keep_attributes(store.fs, store.path, draft.path)
    commit(store, draft, old_names, claim)


def check_target(fs: AbstractFileSystem, path: str, overwrite: bool) -> None:
    """Raise if writing a store at `path` would destroy anything but a store that may be overwritten."""
    fs.invalidate_cache()  # other processes write here too
    saved = read_attributes(fs, path)
    if saved is None:
        if is_occupied(fs, path):
            raise FileExistsError(
                f"{path} exists and is not a store, so it is never replaced. Choose another path."
            )
        return
    if not overwrite:
        raise FileExistsError(Message(f"{path} exists. Pass ", Option("overwrite", True), " to replace it."))
    if Move.of(saved) and not is_local(fs):  # two versions' files lie there, until a writer has the lock
        return
    refuse_strays(fs, path, own_names(saved))
    check_index_target(fs, path)


def own_names(saved: Json) -> list[str]:
    """Name a store's arrays and groups. Its manifest is not parsed, since it may be damaged or newer."""
    arrays = [name for values_and_mask in saved.get("arrays", ()) for name in values_and_mask if name]
    return [INDEX_GROUP, SAMPLE_GROUP, *arrays]


def check_index_target(fs: AbstractFileSystem, root: str) -> None:
    """Raise if replacing the index of the store at `root` would destroy anything else."""
    path = f"{root}/{INDEX_GROUP}"
    saved = read_attributes(fs, path) or {}
    refuse_strays(fs, path, own=saved.get("arrays", Index._fields))


def is_occupied(fs: AbstractFileSystem, path: str) -> bool:
    """Tell whether there is anything at `path`, other than what a failed writer left."""
    info = info_of(fs, path)
    if not info:
        return False
    if info["type"] == "file":
        return True
    names = names_in(fs, path)
    if is_local(fs):
        return bool(names)
    return BEGUN not in names and any(name != WORK and not is_hidden_name(name) for name in names)


def refuse_strays(fs: AbstractFileSystem, path: str, own: Collection[str]) -> None:
    """Refuse to replace a group that holds anything which daskproto did not put there."""
    if not info_of(fs, path):
        return
    expected = {*own, "zarr.json", BEGUN}
    for name in names_in(fs, path):
        if name not in expected and not name.endswith(UNFINISHED):
            raise FileExistsError(f"{path} holds {name}, which is no part of the store. Move it out first.")


def names_in(fs: AbstractFileSystem, folder: str) -> list[str]:
    paths = [path.rstrip("/") for path in fs.ls(folder, detail=False)]
    # Some tools mark a folder with an empty object of the folder's own name.
    names = [path.rpartition("/")[2] for path in paths if path != folder]
    return [name for name in names if not is_clutter(name)]
