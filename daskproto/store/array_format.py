"""How one zarr array is kept: its metadata, and the bytes of its chunks.

zarr writes the metadata. Chunks are encoded here, in the very bytes that zarr reads. Through zarr, threads
queue for one event loop, and the copies that it makes would take half of a fit.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import google_crc32c
import numpy as np
from numcodecs import Blosc, VLenUTF8

from ..arrays import Array, allocate
from ..table.narrowing import Narrowing
from .layout import TEXT
from .manifest import Json

if TYPE_CHECKING:
    from zarr.abc.store import Store

Bytes = Array  # uint8

CHECKSUM_BYTES = 4  # a CRC32C ends each chunk, and each shard's list of its chunks
TRIAL_VALUES = 2**12  # of a chunk, on which both shuffles are tried
WIDE_BLOCK_VALUES = 2**15  # that are shuffled together; Blosc's own blocks of wide values outgrow the cache
BLOSC_SIZE = slice(4, 8)  # where Blosc's header has the number of bytes that were compressed
MISSING_VALUE = "missing_value"  # the attribute by which xarray turns a number into NaN
SHARDING = "sharding_indexed"
NARROWING = "numcodecs.fixedscaleoffset"


def checksum_of(data: Bytes) -> bytes:
    return google_crc32c.value(data).to_bytes(CHECKSUM_BYTES, "little")


def without_checksum(stored: Bytes) -> Bytes:
    data = stored[:-CHECKSUM_BYTES]
    if checksum_of(data) != stored[-CHECKSUM_BYTES:].tobytes():
        raise ValueError("its checksum is wrong")
    return data


def compress(values: Array) -> bytes:
    """Group the values' like bytes or like bits, whichever compresses better. The result says which."""
    flat = values.reshape(-1)
    blocksize = WIDE_BLOCK_VALUES if flat.itemsize > 2 else 0  # where 0 lets Blosc choose
    by_bits = Blosc("lz4", shuffle=Blosc.BITSHUFFLE, blocksize=blocksize)
    by_bytes = Blosc("lz4", shuffle=Blosc.SHUFFLE, blocksize=blocksize)
    trial = flat[:TRIAL_VALUES]
    if len(by_bytes.encode(trial)) < len(by_bits.encode(trial)):
        return by_bytes.encode(flat)
    if flat.itemsize == 1 and len(flat) % 2 == 0:
        flat = flat.view(np.uint16)  # Blosc's vectorised code for bits takes only values of an even size
    return by_bits.encode(flat)


def decompress(data: Bytes) -> Bytes:
    size = int.from_bytes(data[BLOSC_SIZE].tobytes(), "little")
    plain = allocate((size,), np.uint8)
    Blosc().decode(data, out=plain)
    return plain


def dtype_from_json(data_type: str | Json) -> np.dtype:
    if data_type == "string":
        return TEXT
    if isinstance(data_type, str):
        return np.dtype(data_type)
    name = data_type["name"].removeprefix("numpy.")  # datetime64 or timedelta64
    return np.dtype(f"{name}[{data_type['configuration']['unit']}]")


def codecs_by_name(codecs: Sequence[Json]) -> dict[str, Json]:
    """Give the settings of each codec, those within a shard included."""
    by_name = {codec["name"]: codec.get("configuration", {}) for codec in codecs}
    if SHARDING in by_name:
        by_name |= codecs_by_name(by_name[SHARDING]["codecs"])
    return by_name


def own_attributes(metadata: Json) -> list[str]:
    """Name the attributes of an array that belong to its format, and so are not the user's."""
    return [MISSING_VALUE] if NARROWING in codecs_by_name(metadata.get("codecs", ())) else []


@dataclass(frozen=True, kw_only=True)
class ArrayFormat:
    """An array that is cut along its first axis only. Each file is a *shard* of some chunks."""

    shape: tuple[int, ...]
    axes: Sequence[str]  # their names, which xarray needs
    dtype: np.dtype
    chunk_length: int
    shard_chunks: int  # with 1, a file is the bare chunk
    compressed: bool = True
    narrowing: Narrowing | None = None

    @property
    def chunk_shape(self) -> tuple[int, ...]:
        return (self.chunk_length, *self.shape[1:])

    @classmethod
    def from_json(cls, metadata: Json) -> Self:
        codecs = codecs_by_name(metadata["codecs"])
        dtype = dtype_from_json(metadata["data_type"])
        file_length = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        chunk_length = codecs[SHARDING]["chunk_shape"][0] if SHARDING in codecs else file_length
        narrowing = None
        if NARROWING in codecs:
            saved = codecs[NARROWING]
            decimals = round(math.log10(saved["scale"]))
            narrow = np.dtype(saved["astype"])
            narrowing = Narrowing(wide=dtype, narrow=narrow, offset=saved["offset"], decimals=decimals)
        return cls(
            shape=tuple(metadata["shape"]),
            axes=metadata["dimension_names"],
            dtype=dtype,
            chunk_length=chunk_length,
            shard_chunks=file_length // chunk_length,
            compressed="blosc" in codecs,
            narrowing=narrowing,
        )

    def create(self, store: "Store") -> None:
        """Write the metadata, and delete whatever array was there."""
        import zarr  # here, since it is slow to load, and reading needs none of it
        from zarr.codecs import BloscCodec, Crc32cCodec
        from zarr.codecs.numcodecs import FixedScaleOffset

        compressors: list[BloscCodec | Crc32cCodec] = [Crc32cCodec()]
        if self.compressed:
            shuffle: Any = "noshuffle" if self.dtype == TEXT else "shuffle"
            compressors.insert(0, BloscCodec(cname="lz4", shuffle=shuffle))
        shard_shape = (self.shard_chunks * self.chunk_length, *self.shape[1:])
        filters = []
        attributes: Json = {}
        with warnings.catch_warnings():
            # zarr warns of each dtype and filter that is not yet in its specification.
            warnings.filterwarnings("ignore", module="zarr")
            warnings.filterwarnings("ignore", category=zarr.errors.ZarrUserWarning)
            if narrowing := self.narrowing:
                settings: Json = {"dtype": narrowing.wide.str, "astype": narrowing.narrow.str}
                filters.append(FixedScaleOffset(offset=narrowing.offset, scale=narrowing.scale, **settings))
                if narrowing.missing_value is not None:
                    attributes[MISSING_VALUE] = narrowing.missing_value
            zarr.create_array(
                store,
                shape=self.shape,
                chunks=self.chunk_shape,
                shards=shard_shape if self.shard_chunks > 1 else None,
                dtype=str if self.dtype == TEXT else self.dtype,
                filters=filters,
                compressors=compressors,
                attributes=attributes,
                zarr_format=3,
                overwrite=True,
                dimension_names=self.axes,
            )

    def encode(self, values: Array) -> Bytes:
        """Give a chunk's bytes, without their checksum. Under a narrowing, `values` are its integers."""
        if len(values) < self.chunk_length:  # zarr pads the last chunk to the length of the others
            padded = np.zeros(self.chunk_shape, values.dtype)
            if self.dtype == TEXT:
                padded[:] = ""
            padded[: len(values)] = values
            values = padded
        if self.dtype == TEXT:
            # Shuffling groups the like bytes of values of one width, which text does not have.
            data = Blosc("lz4", shuffle=Blosc.NOSHUFFLE).encode(VLenUTF8().encode(values))
            return np.frombuffer(data, np.uint8)
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
        if self.compressed:
            return np.frombuffer(compress(values), np.uint8)
        return values.reshape(-1).view(np.uint8)

    def decode(self, data: Bytes, number: int) -> Array:
        """Undo `encode` for the chunk of this `number`, and drop its padding."""
        if self.compressed:
            data = decompress(data)
        if self.dtype == TEXT:
            flat = VLenUTF8().decode(data)
        else:
            stored_dtype = self.narrowing.narrow if self.narrowing else self.dtype
            flat = data.view(stored_dtype.newbyteorder("<"))
        return flat.reshape(self.chunk_shape)[: self.shape[0] - number * self.chunk_length]
