"""A column's levels as their codes, as `Column.lookup` gives them."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np
import pyarrow as pa
from sqlglot import exp

from ...table.values import LONGEST_CASED_LEVEL, PANDAS_MARKERS, Kind, fold
from ..new_rows import level_read_as_missing
from .cells import SPACES, Cell
from .expressions import Sql, fill, first_true, is_in, is_null, literal, switch, trimmed
from .numbers import typed_number
from .values import read_value, unmarked

EXACT_INTEGERS = 2**53  # a double holds every integer up to here
# As in `fold`, case tells the shortest levels apart.
FOLDED_CASE = f"CASE WHEN LENGTH(:x) > {LONGEST_CASED_LEVEL} THEN LOWER(:x) ELSE :x END"
# Characters that `fold` takes for a plain space, such as the no-break space.
ODD_SPACES = "".join(each for each in SPACES if each != " " and unicodedata.normalize("NFKC", each) == " ")
PLAIN_SPACES = str.maketrans(dict.fromkeys(ODD_SPACES, " "))
# The characters that may stand for others. Past these are only ideographs.
BEYOND_ASCII = range(0x80, 0x20000)


def spellings(level: str) -> Iterator[Sql]:
    """Give what a level's spellings come to under FOLDED_CASE. Few databases know all capitals."""
    level = level.strip().translate(PLAIN_SPACES)
    forms = [level]
    if not level.isascii():
        cases = (level, level.upper(), level.lower(), level.title(), level.capitalize())
        forms += [unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD", "NFKC")]
    for text in dict.fromkeys(forms):
        if fold(text) == fold(level):
            yield exp.Lower(this=literal(text)) if len(text) > LONGEST_CASED_LEVEL else literal(text)


@cache
def rare_forms() -> dict[str, str]:
    """Give the characters that stand for others, such as full-width letters and ligatures, with those."""
    forms = {}
    for character in map(chr, BEYOND_ASCII):
        plain = unicodedata.normalize("NFKC", character).casefold()
        is_rare = plain != character.casefold() or (plain.isascii() and plain != character)
        if is_rare and not character.isspace():
            forms[character] = plain
    return forms


def rare_forms_of(levels: Collection[str]) -> str:
    """Give the rare characters that could be part of a level's spelling, as ranges such as ａ-ｚ."""
    alphabet = set("".join(fold(level).casefold() for level in levels))
    runs: list[list[str]] = []
    for character, plain in rare_forms().items():
        if not alphabet.issuperset(plain):
            continue
        if runs and ord(runs[-1][-1]) + 1 == ord(character):
            runs[-1].append(character)
        else:
            runs.append([character])
    return "".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def folded_code(cell: Cell, text: Sql, levels: dict[str, int], otherwise: Sql) -> Sql:
    """Match a level in any case, spacing or Unicode form."""
    steps = cell.steps
    if any(" " in fold(level) for level in levels):
        text = steps.named(steps.translated(text, ODD_SPACES, " "))
    # SQL cannot fold these characters, so a value that has one may be a level although it matched none.
    rare = rare_forms_of(levels)
    if rare:
        failure = cell.failure("which may be a rare spelling of a level. Respell it, or use write_labels")
        otherwise = first_true([(steps.holds_any(text, rare), exp.cast(failure, "int"))], otherwise)
    # Of levels that fold alike, the last counts.
    branches = [(each, code) for level, code in reversed(levels.items()) for each in spellings(level)]
    return switch(steps.named(fill(FOLDED_CASE, x=text)), branches, otherwise)


def code_of_text(cell: Cell, levels: dict[str, int], folding: bool, unseen: Sql) -> Sql:
    """Match text. The CASE is built from the inside out, so what comes last here is tried first."""
    missing = cell.column.missing_code
    text = cell.steps.named(trimmed(cell.as_text, SPACES))
    stands_for_missing = exp.or_(is_in(text, [""]), is_in(cell.as_text, sorted(PANDAS_MARKERS)))
    code = first_true([(stands_for_missing, missing)], unseen)
    exact = levels
    if folding:
        code = folded_code(cell, text, levels, code)
        n_alike = Counter(map(fold, levels))
        exact = {level: levels[level] for level in levels if n_alike[fold(level)] > 1}
    code = switch(cell.as_text, exact.items(), code)

    code_of_null = missing
    if cell.schema.from_text:
        code_of_null = cell.column.codes.get(level_read_as_missing(cell.column), missing)
    branches = [(is_null(cell.source), code_of_null)]
    if cell.markers:
        branches.append((is_in(text, cell.markers), missing))
    return first_true(branches, code)


def code_of_digits(cell: Cell, levels: dict[str, int]) -> Sql:
    """Match codes that the database has as numbers, and that so have lost their leading zeros."""
    missing = cell.column.missing_code
    by_number = {int(level): code for level, code in levels.items()}
    typed = first_true([(cell.is_text, None)], typed_number(cell))
    value = unmarked(cell, cell.steps.named(typed))
    return first_true([(is_null(value), missing)], match_integers(cell, value, by_number))


def match_integers(cell: Cell, value: Sql, levels: dict[int, int]) -> Sql:
    """Match integers by their value, or by their digits where a double would round them."""
    unseen = cell.column.unseen_code
    short = [(float(level), code) for level, code in levels.items() if abs(level) < EXACT_INTEGERS]
    long = [(str(level), code) for level, code in levels.items() if abs(level) >= EXACT_INTEGERS]
    digits = trimmed(cell.as_text, SPACES)
    otherwise = literal(unseen)
    if long:
        failure = cell.failure("which is too long a code to match unless it is a plain integer")
        is_long = fill("ABS(:x) >= :limit_", x=value, limit_=float(EXACT_INTEGERS))
        is_rounded = exp.and_(is_long, cell.steps.holds_any(digits, "^0-9-"))
        otherwise = first_true([(is_rounded, exp.cast(failure, "int"))], unseen)
    return switch(value, short, switch(digits, long, otherwise))


def text_level_code(cell: Cell, folding: bool) -> Sql:
    """Give the code for a column that the fit had as text."""
    column = cell.column
    # A query's text cannot hold a NUL.
    levels = {level: code for code, level in enumerate(column.levels or ()) if "\0" not in level}
    unseen = column.unseen_code
    if levels and all(level.strip().isdecimal() for level in levels):
        of_text = code_of_text(cell, levels, folding, literal(unseen))
        return first_true([(cell.is_text, of_text)], code_of_digits(cell, levels))
    # A typed value that matches no level has probably lost its spelling, and `predict` refuses it too.
    failure = exp.cast(cell.failure("but the fit had text there. Store it as text"), "int")
    return code_of_text(cell, levels, folding, first_true([(cell.is_text, unseen)], failure))


def typed_level_code(cell: Cell) -> Sql:
    """Give the code for a column whose levels are numbers, booleans, dates or durations."""
    column = cell.column
    value = read_value(cell)
    levels = {level: code for code, level in enumerate(column.levels or ())}
    if pa.types.is_integer(column.type):
        code = match_integers(cell, value, levels)
    else:
        branches = [(float(level), code) for level, code in levels.items()]
        if column.type == pa.float32():  # the database may have 0.1 as a double
            branches += [(float(str(np.float32(level))), code) for level, code in levels.items()]
        elif column.kind is Kind.NUMBER:  # or, the other way round, as a float32
            branches += [(float(np.float32(level)), code) for level, code in levels.items() if level % 1]
        code = switch(value, branches, column.unseen_code)
    return first_true([(is_null(value), column.missing_code)], code)


def level_code(cell: Cell, folding: bool) -> Sql:
    """Give the level's code. Missing comes after the levels, and all unseen ones after that."""
    code = text_level_code(cell, folding) if cell.column.kind is Kind.TEXT else typed_level_code(cell)
    return cell.steps.named(code)
