"""Variables that the CF conventions mark as flags: codes that stand for categories."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .value_labels import code_text

NUMBER = r"-?\d+(?:\.\d+)?"


def listed_numbers(attribute: Any) -> list[Any]:
    """Read an attribute that is a number, an array, or text such as "0, 1, 2"."""
    if isinstance(attribute, str):
        return [float(number) for number in re.findall(NUMBER, attribute)]
    return [] if attribute is None else np.ravel(attribute).tolist()


@dataclass(frozen=True)
class Flags:
    """A meaning applies where a code equals its value; if there are masks, in the bits of its mask."""

    meanings: list[str]  # none, if the variable does not name its flags
    values: list[Any]
    masks: list[Any]
    fill_values: list[Any]

    def level(self, code: Any) -> str | None:
        if code in self.fill_values or np.isnan(code):
            return None
        compared = [int(code) & int(mask) for mask in self.masks] or [code] * len(self.values)
        flags = zip(self.meanings, compared, self.values, strict=False)
        return " ".join(meaning for meaning, bits, value in flags if bits == value) or code_text(code)

    def categories(self, codes: pa.Array) -> pa.DictionaryArray:
        distinct = codes.unique().drop_null()
        levels = pa.array([self.level(code) for code in distinct.to_pylist()], pa.string())
        return levels.dictionary_encode().take(pc.index_in(codes, distinct))


def flags_of(name: str, attributes: Mapping[str, Any]) -> Flags | None:
    masks = listed_numbers(attributes.get("flag_masks"))
    values = listed_numbers(attributes.get("flag_values")) or masks
    if not values:
        return None
    meanings = attributes.get("flag_meanings", [])
    meanings = meanings.split() if isinstance(meanings, str) else [str(meaning) for meaning in meanings]
    for attribute, items in {"flag_meanings": meanings, "flag_masks": masks}.items():
        if items and len(items) != len(values):
            raise ValueError(
                f"Column {name!r} has {len(values)} flags, but {len(items)} {attribute}: {items}. "
                "Correct the attribute, with one for each flag and spaces only between them."
            )
    fill_values = [
        value for each in ("_FillValue", "missing_value") for value in listed_numbers(attributes.get(each))
    ]
    return Flags(meanings=meanings, values=values, masks=masks, fill_values=fill_values)
