"""What a store's zarr.json says about it."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from fsspec import AbstractFileSystem

from ..features.kinds import schema_from_json
from ..files.outputs import RemoteOutput
from ..files.paths import is_local
from ..files.staging import replacing
from ..table.schema import Schema
from .layout import Layout, StoredColumn, plain_codes

FORMAT_VERSION = 3  # the one that is written, and the newest that is read
OWN_ATTRIBUTE = "daskproto"  # a group's other zarr attributes are the user's

Json = dict[str, Any]


@dataclass(frozen=True)
class BlankRows:
    columns: list[str]  # those that the default roles cluster
    rows: float  # that have a value in none of them


@dataclass(frozen=True)
class SampleFile:
    name: str
    checksum: int


@dataclass(frozen=True, kw_only=True)
class IngestSettings:
    """What the ingest was told. The rest is worked out again if appended rows call for that."""

    categorical: list[str]
    numeric: list[str]
    chunk_rows: int | None  # None for the default, which grows with the table
    folding: bool


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """All that is known of a store without reading its arrays."""

    id: str  # new whenever the rows change, so that an index or an open reader can tell
    n_rows: int
    chunk_rows: int
    shard_chunks: int  # in each file of an array; 1 before format 3
    schema: Schema
    layout: Layout
    # Format 1 has none of the rest.
    files: dict[str, int]  # the rows of each source file, if there were several
    blank: BlankRows | None
    sample: SampleFile | None
    settings: IngestSettings | None
    batches: list[int]  # the rows that each file, or other source, gave; empty if that was not recorded

    @property
    def n_chunks(self) -> int:
        return -(-self.n_rows // self.chunk_rows)

    @property
    def batch_lengths(self) -> list[int]:
        """The batches, or what is known of them."""
        if self.batches:
            return self.batches
        if self.files:
            return list(self.files.values())
        return [self.n_rows]

    def to_json(self) -> Json:
        return {
            "format_version": FORMAT_VERSION,
            "id": self.id,
            "n_rows": self.n_rows,
            "chunk_rows": self.chunk_rows,
            "shard_chunks": self.shard_chunks,
            **self.schema.to_json(),
            "arrays": [(stored.array, stored.mask) for stored in self.layout.values()],
            "codes": {name: stored.codes for name, stored in self.layout.items() if stored.column.levels},
            "files": self.files,
            "blank": asdict(self.blank) if self.blank else None,
            "sample": asdict(self.sample) if self.sample else None,
            "given": asdict(self.settings) if self.settings else None,
            "batches": self.batches,
        }

    @classmethod
    def from_json(cls, saved: Json) -> "Manifest":
        version = saved["format_version"]
        if version > FORMAT_VERSION:
            raise ValueError(f"it has format version {version}, which needs a newer daskproto")
        schema = schema_from_json(saved)
        return cls(
            id=saved["id"],
            n_rows=int(saved["n_rows"]),
            chunk_rows=int(saved["chunk_rows"]),
            shard_chunks=int(saved.get("shard_chunks", 1)),
            schema=schema,
            layout=layout_from_json(saved, schema),
            files=dict(saved.get("files", {})),
            blank=BlankRows(**saved["blank"]) if saved.get("blank") else None,
            sample=SampleFile(**saved["sample"]) if saved.get("sample") else None,
            settings=IngestSettings(**saved["given"]) if saved.get("given") else None,
            batches=list(saved.get("batches", ())),
        )


def layout_from_json(saved: Json, schema: Schema) -> Layout:
    listed_codes = saved.get("codes", {})  # format 1 lists none, since it could not be appended to
    layout = {}
    for column, (array, mask) in zip(schema.columns.values(), saved["arrays"], strict=True):
        codes = listed_codes.get(column.name, plain_codes(column))
        layout[column.name] = StoredColumn(column=column, array=array, mask=mask, codes=codes)
    return layout


def read_metadata_text(fs: AbstractFileSystem, path: str, n_bytes: int | None = None) -> bytes | None:
    """Give the zarr.json of a group or an array, or its first bytes, if it is there."""
    try:
        return fs.cat_file(f"{path}/zarr.json", end=n_bytes)
    except (FileNotFoundError, NotADirectoryError):
        return None


def parse_attributes(text: bytes | None, path: str) -> Json | None:
    """Give what daskproto keeps in the metadata of the group at `path`, or None."""
    if text is None:
        return None
    try:
        return json.loads(text)["attributes"][OWN_ATTRIBUTE]
    except (KeyError, TypeError):
        return None
    except ValueError:
        raise OSError(f"{path}/zarr.json is damaged.") from None


def read_attributes(fs: AbstractFileSystem, path: str) -> Json | None:
    return parse_attributes(read_metadata_text(fs, path), path)


def write_attributes(fs: AbstractFileSystem, path: str, attributes: Json) -> None:
    """Write a group's metadata, which is what makes its arrays count as there."""
    file = f"{path}/zarr.json"
    earlier = {}  # which may hold the user's own
    with suppress(FileNotFoundError, ValueError):
        earlier = json.loads(fs.cat_file(file)).get("attributes", {})
    group = {"zarr_format": 3, "node_type": "group", "attributes": earlier | {OWN_ATTRIBUTE: attributes}}
    write_file(fs, file, json.dumps(group).encode())


def write_file(fs: AbstractFileSystem, path: str, data: bytes) -> None:
    """Write a small file, so that a reader sees all of it or none."""
    if is_local(fs):
        with replacing(path) as file:
            file.write_bytes(data)
    else:
        RemoteOutput(given=path, fs=fs, path=path, secrets=()).write_bytes(data)
