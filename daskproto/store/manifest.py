"""What a store's zarr.json says about it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..files.paths import is_local
from ..files.staging import replacing
from ..table.schema import Schema
from .attributes import OWN
from .layout import Stored

FORMAT = 2


class BlankRows(NamedTuple):
    columns: list[str]  # those that the default roles cluster
    rows: float  # that have a value in none of them


class SampleFile(NamedTuple):
    name: str
    checksum: int


class Given(NamedTuple):
    """What the ingest was told. The rest is worked out again if appended rows call for that."""

    categorical: list[str]
    numeric: list[str]
    chunk_rows: int | None
    folding: bool


@dataclass(frozen=True)
class Manifest:
    id: str
    n_rows: int
    chunk_rows: int
    schema: Schema
    layout: dict[str, Stored]
    files: dict[str, int]  # the rows of each source file, if there were several
    blank: BlankRows | None
    sample: SampleFile | None
    given: Given | None
    batches: list[int]  # the rows that each file, or other source, gave; empty if that was not recorded

    @property
    def batch_lengths(self) -> list[int]:
        """Give the batches, or what is known of them."""
        return self.batches or list(self.files.values()) or [self.n_rows]

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT,
            "id": self.id,
            "n_rows": self.n_rows,
            "chunk_rows": self.chunk_rows,
            **self.schema.to_json(),
            "arrays": [(stored.array, stored.mask) for stored in self.layout.values()],
            "codes": {name: stored.codes for name, stored in self.layout.items() if stored.column.levels},
            "files": self.files,
            "blank": self.blank._asdict() if self.blank else None,
            "sample": self.sample._asdict() if self.sample else None,
            "given": self.given._asdict() if self.given else None,
            "batches": self.batches,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Manifest":
        """Format 1 lacks the last six entries. Its codes are the levels' places, with missing last."""
        if saved["format_version"] > FORMAT:
            raise ValueError(
                f"it has format version {saved['format_version']}, which needs a newer daskproto"
            )
        schema, codes = Schema.from_json(saved), saved.get("codes", {})
        layout = {
            name: Stored(column, array, mask, codes.get(name) or list(column.codes.values()))
            for (name, column), (array, mask) in zip(schema.columns.items(), saved["arrays"], strict=True)
        }
        blank = BlankRows(**saved["blank"]) if saved.get("blank") else None
        sample = SampleFile(**saved["sample"]) if saved.get("sample") else None
        given = Given(**saved["given"]) if saved.get("given") else None
        return cls(
            id=saved["id"],
            n_rows=int(saved["n_rows"]),
            chunk_rows=int(saved["chunk_rows"]),
            schema=schema,
            layout=layout,
            files=dict(saved.get("files", {})),
            blank=blank,
            sample=sample,
            given=given,
            batches=list(saved.get("batches", ())),
        )


def read_attributes(fs: Any, path: str) -> Any:
    """Give what daskproto keeps in a group's metadata, or None."""
    try:
        return json.loads(fs.cat_file(f"{path}/zarr.json"))["attributes"][OWN]
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError):
        return None
    except ValueError:
        raise OSError(f"{path}/zarr.json is damaged.") from None


def write_file(fs: Any, path: str, data: bytes) -> None:
    if is_local(fs):
        with replacing(path) as file:
            file.write_bytes(data)
    else:
        fs.pipe_file(path, data)


def write_attributes(fs: Any, path: str, attributes: dict[str, Any]) -> None:
    """Write a group's metadata, which is what makes its arrays count as there."""
    file = f"{path}/zarr.json"
    earlier = {}
    with suppress(FileNotFoundError, ValueError):
        earlier = json.loads(fs.cat_file(file)).get("attributes", {})  # which may hold the user's own
    group = {"zarr_format": 3, "node_type": "group", "attributes": earlier | {OWN: attributes}}
    write_file(fs, file, json.dumps(group).encode())
