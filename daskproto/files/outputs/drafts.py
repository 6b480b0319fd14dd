"""Replacing several remote files, which cannot all change at once.

The new files are written as a *draft* in a hidden folder, while the old ones stay whole. Only then do they
change places, in such an order that a reader never takes what lies there meanwhile for a finished result.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from .claims import Claim, claiming
from .output import PARTS_WORK, UNFINISHED, Parts, is_hidden_name, tagged

if TYPE_CHECKING:
    from .remote import RemoteOutput

FILES_WORK = f".results{UNFINISHED}"  # in a folder of results, for the lock and the next version
# What the marker among parts says. Neither is empty, since some readers pass over empty files.
BEGUN = b"These parts are being written for the first time."
EXCHANGING = b"These parts are being replaced."


@contextmanager
def drafting(folder: "RemoteOutput", claim: Claim) -> Iterator["RemoteOutput"]:
    """Give an empty folder for a new version of `folder`, and delete it if the block fails."""
    try:
        # Messages go on naming the place that the user gave.
        yield replace(folder, path=(claim.folder / claim.run).path, claim=claim)
    except BaseException:
        tidy(claim)
        raise


def tidy(claim: Claim) -> None:
    with suppress(OSError):  # what stays is hidden, and the next run deletes it
        claim.clear()


@contextmanager
def replacing_files(folder: "RemoteOutput", names: Sequence[str]) -> Iterator["RemoteOutput"]:
    folder.refuse_file()
    with claiming(folder, folder / FILES_WORK) as claim:
        claim.folder.check_folder()
        claim.clear()
        with drafting(folder, claim) as draft:
            yield draft
        claim.check()
        # The last name vouches for the others, so it goes first and comes back last.
        for name in reversed(names):
            (folder / name).delete()
        for name in names:
            (draft / name).hand_over(folder / name)
        tidy(claim)


@contextmanager
def replacing_parts(folder: "RemoteOutput", parts: Parts) -> Iterator["RemoteOutput"]:
    folder.check_parts(parts)
    marker = folder / parts.marker
    with claiming(folder, folder / PARTS_WORK) as claim:
        claim.clear()
        if had_a_version(folder, parts):
            with drafting(folder, claim) as draft:
                # With another suffix, the new parts escape even a pattern that enters hidden folders.
                draft = replace(draft, files_suffix=UNFINISHED)
                yield draft
            claim.check()
            marker.write_bytes(EXCHANGING)
            delete_parts(folder, parts)
            hand_over_parts(draft, folder, claim.run)
        else:  # there is nothing to keep whole, so the parts need no copying
            marker.write_bytes(BEGUN)
            delete_parts(folder, parts)
            yield replace(folder, claim=claim)
        # After a failure the marker stays, since some of the parts may be there.
        claim.check()
        marker.delete()
        tidy(claim)


def had_a_version(folder: "RemoteOutput", parts: Parts) -> bool:
    """Tell whether the folder holds finished parts, or did until a writer was killed replacing them."""
    names = folder.names()
    if parts.marker in names:
        return (folder / parts.marker).read_bytes() == EXCHANGING
    return any(parts.is_part(name) for name in names)


def delete_parts(folder: "RemoteOutput", parts: Parts) -> None:
    """Delete the parts, and any that a killed run was uploading."""
    names = [name for name in folder.names() if parts.is_part(name) or is_hidden_name(name)]
    folder.delete_all(sorted(names))


def hand_over_parts(draft: "RemoteOutput", folder: "RemoteOutput", run: str) -> None:
    """Give the parts names that the old ones did not have, so that a reader who listed those gets no mix."""

    def hand_over(name: str) -> None:
        (draft / name).hand_over(folder / tagged(name, run))

    names = [name.removesuffix(UNFINISHED) for name in draft.names() if not is_hidden_name(name)]
    folder.for_each(hand_over, names)
