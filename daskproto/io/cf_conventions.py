"""What an array's attributes say of its values, by the Climate and Forecast (CF) conventions.

Values may be packed, or count time from an epoch. They may also be flags: codes that stand for categories.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .value_labels import code_text

if TYPE_CHECKING:
    import xarray
    import zarr

# Under any of these attributes, the stored values may differ from those that they stand for.
ENCODING_ATTRIBUTES = {"scale_factor", "add_offset", "_FillValue", "missing_value", "units"}
# These change no value by themselves, but say what the values mean.
MEANING_ATTRIBUTES = {"calendar", "flag_values", "flag_masks", "flag_meanings"}


def needs_decoding(array: "zarr.Array") -> bool:
    return not ENCODING_ATTRIBUTES.isdisjoint(array.attrs)


def cf_decoded(array: "zarr.Array") -> "xarray.Variable":
    """Give a lazy variable of the values that an array stands for."""
    import dask.array
    import xarray

    axes = [f"axis{axis}" for axis in range(array.ndim)]
    known = ENCODING_ATTRIBUTES | MEANING_ATTRIBUTES
    attributes = {name: value for name, value in array.attrs.items() if name in known}
    packed = xarray.Dataset({"values": (axes, dask.array.from_zarr(array), attributes)})
    return xarray.decode_cf(packed)["values"].variable


@dataclass(frozen=True, kw_only=True)
class Flags:
    """A meaning applies where a code equals its value; if there are masks, in the bits of its mask."""

    meanings: list[str]  # one for each value, or none if the variable does not name its flags
    values: list[float]
    masks: list[float]  # one for each value, or none
    fill_values: list[float]  # the codes that stand for missing

    def level(self, code: float) -> str | None:
        """Give all the meanings that apply to a code, or else the code itself as text."""
        if code in self.fill_values or np.isnan(code):
            return None
        applying = []
        for place, meaning in enumerate(self.meanings):
            compared = int(code) & int(self.masks[place]) if self.masks else code
            if compared == self.values[place]:
                applying.append(meaning)
        return " ".join(applying) or code_text(code)

    def categories(self, codes: pa.Array) -> pa.DictionaryArray:
        """Give each code's level. Several codes may have the same one."""
        distinct = codes.unique().drop_null()
        levels = pa.array([self.level(code) for code in distinct.to_pylist()], pa.string())
        return levels.dictionary_encode().take(pc.index_in(codes, distinct))


def listed_numbers(attribute: Any) -> list[float]:
    """Read an attribute that is absent, a number, an array, or text such as "0, 1, 2"."""
    if attribute is None:
        return []
    if isinstance(attribute, str):
        return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", attribute)]
    return np.ravel(attribute).tolist()


def listed_words(attribute: Any) -> list[str]:
    """Read an attribute that is a list, or text with spaces between its items."""
    if isinstance(attribute, str):
        return attribute.split()
    return [str(word) for word in attribute]


def flags_of(name: str, attributes: Mapping[str, Any]) -> Flags | None:
    """Give the flags that a column's attributes declare, if there are any."""
    masks = listed_numbers(attributes.get("flag_masks"))
    values = listed_numbers(attributes.get("flag_values"))
    if not values:
        values = masks  # a mask without a value applies where its bits are set
    if not values:
        return None
    meanings = listed_words(attributes.get("flag_meanings", []))
    for attribute, items in (("flag_meanings", meanings), ("flag_masks", masks)):
        if items and len(items) != len(values):
            raise ValueError(
                f"Column {name!r} has {len(values)} flags, but {len(items)} {attribute}: {items}. "
                "Correct the attribute, with one for each flag and spaces only between them."
            )
    fill_values = listed_numbers(attributes.get("_FillValue"))
    fill_values += listed_numbers(attributes.get("missing_value"))
    return Flags(meanings=meanings, values=values, masks=masks, fill_values=fill_values)
