"""Columns of codes whose file names them, as SPSS's value labels and the CF conventions' flags do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..schema.choices import Choices
from ..schema.levels import common_order
from ..table.values import Kind
from .text.readings import wanted_kind

Code = float | str
Labels = Mapping[Code, str]


def wants_codes(name: str, choices: Choices) -> bool:
    """Tell whether the user or a model takes a column by its codes, and not by their labels."""
    wanted = wanted_kind(name, choices)
    if wanted is None:
        return name in choices.ordered or name in choices.cyclic
    return wanted is not Kind.TEXT


def code_text(code: Code) -> str:
    """Name a code that has no label."""
    return code if isinstance(code, str) else str(code).removesuffix(".0")


@dataclass
class Variable:
    """A column as one file has it."""

    values: pd.Series
    labels: Labels
    ordinal: bool


def undisputed_labels(parts: Sequence[Variable]) -> Labels:
    """Give the labels of the codes that no two files name differently."""
    labels = {code: label for part in parts for code, label in part.labels.items()}
    disputed = {code for part in parts for code, label in part.labels.items() if label != labels[code]}
    return {code: label for code, label in labels.items() if code not in disputed}


def shares_coding(part: Variable, shared: Labels) -> bool:
    """Tell whether a file gives its labels the very codes that they have in the whole table."""
    own_labels = set(part.labels.values())
    return part.labels == {code: label for code, label in shared.items() if label in own_labels}


def level_names(codes: set[Any], labels: Labels) -> dict[Code, str]:
    """Name the codes that are used or labelled, from the lowest up."""
    in_order = sorted(codes | labels.keys(), key=lambda code: (isinstance(code, str), code))
    return {code: labels.get(code) or code_text(code) for code in in_order}


def steps_in_use(scale: Iterable[str], used: set[str]) -> list[str]:
    """Trim an order to its first and last used levels. The unused steps between them stay."""
    steps = list(dict.fromkeys(scale))
    places = [place for place, step in enumerate(steps) if step in used]
    return steps[places[0] : places[-1] + 1] if places else []


def with_labels(name: str, parts: Sequence[Variable], choices: Choices) -> list[pd.Series]:
    """Give a column's values in each file, as labels in all of the files or in none."""
    unchanged = [part.values for part in parts]
    labelled = {code for part in parts for code in part.labels}
    if not labelled or wants_codes(name, choices):
        return unchanged
    own_codes = [set(part.values.dropna().unique()) for part in parts]
    all_codes = set().union(*own_codes)
    # Amounts often have a label or two, such as 97 for "or older", and they stay amounts.
    mostly_labelled = 2 * len(all_codes & labelled) > len(all_codes)
    if not mostly_labelled and wanted_kind(name, choices) is not Kind.TEXT:
        return unchanged

    shared = undisputed_labels(parts)
    if all(shares_coding(part, shared) for part in parts):
        names = [level_names(all_codes, shared)] * len(parts)
    else:  # the files number their answers differently, so a code's rank holds only within its file
        names = [
            level_names(codes, part.labels or shared) for part, codes in zip(parts, own_codes, strict=True)
        ]
    used = {of_file[code] for of_file, codes in zip(names, own_codes, strict=True) for code in codes}
    if any(part.ordinal for part in parts):
        order = common_order([steps_in_use(of_file.values(), used) for of_file in names], name)
        dtype = pd.CategoricalDtype(order, ordered=True)
    else:
        dtype = pd.CategoricalDtype(sorted(used))
    return [part.values.map(of_file).astype(dtype) for part, of_file in zip(parts, names, strict=True)]
