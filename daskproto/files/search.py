"""Finding the files that paths, folders and patterns stand for, in few requests."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from fsspec import AbstractFileSystem
from fsspec.utils import glob_translate

from .concurrency import concurrently, is_concurrent
from .paths import FileInfo, info_of, stamp_infos

Infos = Mapping[str, FileInfo]  # by absolute path

# The first name in a pattern that has a wildcard.
WILD_NAME = re.compile(r"[^/]*[*?\[][^/]*")


@dataclass(frozen=True, kw_only=True)
class Found:
    """What one file, folder or pattern stands for."""

    given: str
    kind: str | None  # "file" or "directory"; None for a pattern, or for a path that does not exist
    files: Infos
    listings: Mapping[str, Infos]  # all that is below each folder that was listed on the way

    @property
    def root(self) -> str:
        """The file or folder itself, or the folder above a pattern's first wildcard."""
        return self.given if self.kind else pattern_root(self.given)


def pattern_root(pattern: str) -> str:
    """Give the folder above a pattern's first wildcard."""
    return WILD_NAME.split(pattern)[0].rstrip("/")


def starting_points(fs: AbstractFileSystem, given: str) -> Infos:
    """Give files and folders that hold all that `given` stands for, and perhaps more."""
    info = info_of(fs, given)
    if info:
        return {given: info}
    wild_name = WILD_NAME.search(given)
    if not wild_name or not is_concurrent(fs):
        return fs.glob(given, detail=True)
    # `glob` would list one folder after another, whereas an object store lists a whole tree at once.
    if wild_name[0] == "**":
        return {pattern_root(given): {"type": "directory"}}
    return fs.glob(given[: wild_name.end()], detail=True)


def matching(pattern: str, files: Infos) -> Infos:
    """Give the files that match a pattern, or lie in a folder that does."""
    itself = re.compile(glob_translate(pattern))
    below = re.compile(glob_translate(f"{pattern}/**"))
    return {path: info for path, info in files.items() if itself.match(path) or below.match(path)}


def gather(given: str, starts: Infos, listings: Mapping[str, Infos]) -> Found:
    """Put together what one path stands for, out of its starting points and the listings of folders."""
    own_listings = {path: listings[path] for path in starts if path in listings}
    files = {path: info for path, info in starts.items() if path not in listings}
    for listing in own_listings.values():
        files.update(listing)
    if given in starts:
        return Found(given=given, kind=starts[given]["type"], files=files, listings=own_listings)
    return Found(given=given, kind=None, files=matching(given, files), listings=own_listings)


def search(fs: AbstractFileSystem, given: Sequence[str]) -> list[Found]:
    """Find what each of these files, folders and patterns stands for now."""
    fs.invalidate_cache()
    try:
        starts = concurrently(fs, partial(starting_points, fs), given)
        folders = [path for each in starts for path, info in each.items() if info["type"] != "file"]
        contents = concurrently(fs, partial(fs.find, detail=True), folders)
    finally:
        fs.invalidate_cache()  # fsspec would keep the listings for as long as the process lives
    listings = dict(zip(folders, contents, strict=True))
    return [gather(path, each, listings) for path, each in zip(given, starts, strict=True)]


def all_files(searched: Sequence[Found]) -> Infos:
    return {path: info for found in searched for path, info in found.files.items()}


def existing(fs: AbstractFileSystem, paths: Sequence[str], searched: Sequence[Found]) -> list[str]:
    """Give those of the paths that exist. An object store is asked only where no listing can tell."""
    listed_folders: set[str] = set()
    seen: set[str] = set()
    if is_concurrent(fs):  # on a disk, a listing leaves out empty folders, and to ask costs nothing
        for found in searched:
            listed_folders.update(found.listings)
            for listing in found.listings.values():
                seen.update(listing)
        seen |= {folder for path in seen for folder in folders_above(path)}
    unknown = [path for path in paths if listed_folders.isdisjoint(folders_above(path))]
    infos = concurrently(fs, partial(info_of, fs), unknown)
    seen.update(path for path, info in zip(unknown, infos, strict=True) if info)
    return [path for path in paths if path in seen]


def folders_above(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def has_tag(info: FileInfo) -> bool:
    """Tell whether a listing's entry is an object store's, which says all that a request for the file would.

    Other listings may give the size of a link, or no size at all.
    """
    return "ETag" in info or "etag" in info


def stamp_found(fs: AbstractFileSystem, given: Sequence[str], paths: Sequence[str]) -> str:
    """Stamp the files that were found under `given` by searching again, which spares a request for each."""
    files = all_files(search(fs, given))
    return stamp_infos(files.get(path, {}) for path in paths)
