"""Columns of codes whose file names them, as SPSS's value labels and the CF conventions' flags do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..schema.choices import Choices
from ..schema.order_merging import common_order
from ..table.values import Kind
from .text.readings import wanted_kind

Code = float | str
ValueLabels = Mapping[Code, str]  # such as {1: "yes", 2: "no"}


def wants_codes(name: str, choices: Choices) -> bool:
    """Tell whether the user or a model takes a column by its codes, and not by their labels."""
    wanted = wanted_kind(name, choices)
    if wanted is None:
        return name in choices.ordered or choices.is_declared(name)
    return wanted is not Kind.TEXT


def code_text(code: Code) -> str:
    """Name a code that has no label."""
    if isinstance(code, str):
        return code
    return str(code).removesuffix(".0")


@dataclass(frozen=True)
class Variable:
    """A column as one file has it."""

    values: pd.Series
    labels: ValueLabels
    ordinal: bool  # whether the file says that the order of the codes means something


def undisputed_labels(parts: Sequence[Variable]) -> ValueLabels:
    """Give the labels of the codes that no two files name differently."""
    labels = {code: label for part in parts for code, label in part.labels.items()}
    disputed = {code for part in parts for code, label in part.labels.items() if label != labels[code]}
    return {code: label for code, label in labels.items() if code not in disputed}


def shares_coding(part: Variable, shared: ValueLabels) -> bool:
    """Tell whether a file gives its labels the very codes that they have in the whole table."""
    own_labels = set(part.labels.values())
    return part.labels == {code: label for code, label in shared.items() if label in own_labels}


def level_names(codes: set[Code], labels: ValueLabels) -> dict[Code, str]:
    """Name the codes that are used or labelled, from the lowest up. Letters come after numbers."""
    in_order = sorted(codes | labels.keys(), key=lambda code: (isinstance(code, str), code))
    return {code: labels.get(code) or code_text(code) for code in in_order}


def steps_in_use(scale: Iterable[str], used: set[str]) -> list[str]:
    """Trim an order to its first and last used levels. The unused steps between them stay."""
    steps = list(dict.fromkeys(scale))
    places = [place for place, step in enumerate(steps) if step in used]
    if not places:
        return []
    return steps[places[0] : places[-1] + 1]


def names_by_file(parts: Sequence[Variable], used_codes: Sequence[set[Code]]) -> list[dict[Code, str]]:
    """Give the level of each code in each file. `used_codes` has those that occur in each."""
    shared = undisputed_labels(parts)
    if all(shares_coding(part, shared) for part in parts):
        all_codes = set().union(*used_codes)
        return [level_names(all_codes, shared)] * len(parts)
    # The files number their answers differently, so a code's rank holds only within its file.
    return [level_names(codes, part.labels or shared) for part, codes in zip(parts, used_codes, strict=True)]


def with_labels(name: str, parts: Sequence[Variable], choices: Choices) -> list[pd.Series]:
    """Give a column's values in each file, as labels in all of the files or in none."""
    unchanged = [part.values for part in parts]
    labelled = {code for part in parts for code in part.labels}
    if not labelled or wants_codes(name, choices):
        return unchanged
    used_codes = [set(part.values.dropna().unique()) for part in parts]
    all_codes = set().union(*used_codes)
    # Amounts often have a label or two, such as 97 for "or older", and they stay amounts.
    mostly_labelled = len(all_codes & labelled) > len(all_codes) / 2
    if not mostly_labelled and wanted_kind(name, choices) is not Kind.TEXT:
        return unchanged

    names = names_by_file(parts, used_codes)
    used_levels = {of_file[code] for of_file, codes in zip(names, used_codes, strict=True) for code in codes}
    if any(part.ordinal for part in parts):
        orders = [steps_in_use(of_file.values(), used_levels) for of_file in names]
        dtype = pd.CategoricalDtype(common_order(orders, name), ordered=True)
    else:
        dtype = pd.CategoricalDtype(sorted(used_levels))
    return [part.values.map(of_file).astype(dtype) for part, of_file in zip(parts, names, strict=True)]
