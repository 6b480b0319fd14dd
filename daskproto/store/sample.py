"""The sample that a store keeps as an Arrow file, which spares each fit a pass."""

import google_crc32c
import pyarrow as pa
from fsspec import AbstractFileSystem

from ..files.paths import info_of
from ..table.chunk import Chunk, Columns
from ..table.schema import Schema
from ..table.values import decoded
from .layout import SAMPLE_GROUP
from .manifest import SampleFile, write_attributes, write_file


def sampled_names(schema: Schema) -> list[str]:
    """Give the columns that the sample has: all but keys and identifiers."""
    return [name for name, column in schema.columns.items() if not column.personal]


def sample_path(root: str, file: SampleFile) -> str:
    return f"{root}/{SAMPLE_GROUP}/{file.name}"


def write_sample(fs: AbstractFileSystem, root: str, sample: Chunk, schema: Schema) -> SampleFile:
    """Write a sample into the store at `root`, and give its entry for the manifest."""
    batch = pa.record_batch({name: decoded(sample.columns[name]) for name in sampled_names(schema)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    data = sink.getvalue().to_pybytes()
    checksum = google_crc32c.value(data)
    # Named for its contents, a new sample leaves the old one valid until the manifest is replaced.
    file = SampleFile(name=f"{checksum:08x}.arrow", checksum=checksum)
    write_file(fs, sample_path(root, file), data)
    write_attributes(fs, f"{root}/{SAMPLE_GROUP}", {})  # zarr warns of a folder that is no group
    return file


def read_sample(fs: AbstractFileSystem, path: str, file: SampleFile) -> Columns:
    data = fs.cat_file(path) if info_of(fs, path) else b""
    if google_crc32c.value(data) != file.checksum:
        raise OSError(f"{path} is missing or damaged. Rebuild it with `daskproto index`.")
    batch = pa.ipc.open_file(data).get_batch(0)
    return dict(zip(batch.schema.names, batch.columns, strict=True))
