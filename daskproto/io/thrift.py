"""Finding and changing values in Thrift's compact protocol, which Parquet's footers are written in.

Arrow decodes footers, but it cannot give some of their row groups without the rest, nor move them.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

# The protocol's codes for the types of values.
BOOLEANS = (1, 2)  # true and false
INTEGERS = (4, 5, 6)  # of 16, 32 and 64 bits, which are all written in as few bytes as they need
BINARY = 8
SEQUENCES = (9, 10)  # lists and sets
MAP = 11
STRUCT = 12
FIXED_BYTES = {1: 1, 2: 1, 3: 1, 7: 8, 13: 16}  # of booleans in a list, a byte, a double and a UUID

# A header is a byte with a number in its upper half and a type in its lower half.
HALF = 16
LONG_LIST = 15  # in place of a list's length, which then follows the header
END_OF_STRUCT = 0  # in place of a field's header
# An integer is written in digits of this base, least first. The base is added to all but the last.
BASE = 128

# By a field's number: a function of its integer, or the edits of its struct, or of each struct in its list.
Edits: TypeAlias = Mapping[int, "Callable[[int], int] | Edits"]


class ListPlaces(NamedTuple):
    header: int  # where the list starts
    bounds: list[int]  # where each item starts, and then where the last one ends


class Cursor:
    """A position in data that is known to be valid."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def byte(self) -> int:
        self.position += 1
        return self.data[self.position - 1]

    def integer(self) -> int:
        value = 0
        scale = 1
        while (digit := self.byte()) >= BASE:
            value += (digit - BASE) * scale
            scale *= BASE
        return value + digit * scale

    def list_header(self) -> tuple[int, int]:
        """Give a list's length, and the type of its items."""
        length, item_type = divmod(self.byte(), HALF)
        if length == LONG_LIST:
            length = self.integer()
        return length, item_type

    def fields(self) -> Iterator[tuple[int, int]]:
        """Stop at the value of each field of a struct, for the caller to read. Give its number and type."""
        number = 0
        while (header := self.byte()) != END_OF_STRUCT:
            step, field_type = divmod(header, HALF)
            if step:
                number += step
            else:
                number = self.integer() // 2  # the lowest bit is the sign
            if field_type not in BOOLEANS:  # whose value is in the header
                yield number, field_type

    def skip_fields(self, until: int | None = None) -> None:
        """Move past a struct, or only as far as the value of its field with the number `until`."""
        for number, field_type in self.fields():
            if number == until:
                return
            self.skip(field_type)

    def skip(self, value_type: int) -> None:
        """Move past one value."""
        if value_type in INTEGERS:
            while self.data[self.position] >= BASE:
                self.position += 1
            self.position += 1
        elif value_type == STRUCT:
            self.skip_fields()
        elif value_type == BINARY:
            n_bytes = self.integer()
            self.position += n_bytes
        elif value_type in SEQUENCES:
            length, item_type = self.list_header()
            for _ in range(length):
                self.skip(item_type)
        elif value_type == MAP:
            self.skip_map()
        else:
            self.position += FIXED_BYTES[value_type]

    def skip_map(self) -> None:
        length = self.integer()
        if not length:
            return
        key_type, value_type = divmod(self.byte(), HALF)
        for _ in range(length):
            self.skip(key_type)
            self.skip(value_type)


def locate_list(struct: bytes, field: int) -> ListPlaces:
    """Find the items of the list that a struct has as the field with this number."""
    cursor = Cursor(struct)
    cursor.skip_fields(until=field)
    header = cursor.position
    length, item_type = cursor.list_header()
    bounds = [cursor.position]
    for _ in range(length):
        cursor.skip(item_type)
        bounds.append(cursor.position)
    return ListPlaces(header, bounds)


def integer_bytes(value: int) -> bytes:
    digits = []
    while value >= BASE:
        value, digit = divmod(value, BASE)
        digits.append(digit + BASE)
    return bytes([*digits, value])


def list_header(n_structs: int) -> bytes:
    """Give the bytes that start a list of structs."""
    return bytes([LONG_LIST * HALF + STRUCT]) + integer_bytes(n_structs)


def replacements(cursor: Cursor, edits: Edits) -> Iterator[tuple[slice, bytes]]:
    """Move past a struct, and give the place and the new bytes of each integer that is edited."""
    for number, field_type in cursor.fields():
        edit = edits.get(number)
        if edit is None:
            cursor.skip(field_type)
        elif callable(edit):
            start = cursor.position
            value = edit(cursor.integer() // 2)  # the lowest bit is the sign, and none of these is negative
            yield slice(start, cursor.position), integer_bytes(2 * value)
        else:
            n_structs = 1 if field_type == STRUCT else cursor.list_header()[0]
            for _ in range(n_structs):
                yield from replacements(cursor, edit)


def edit_struct(data: bytes, edits: Edits) -> bytes:
    """Give the struct that `data` starts with, with some of its integers changed."""
    cursor = Cursor(data)
    parts = []
    copied = 0
    for place, new in replacements(cursor, edits):
        parts += [data[copied : place.start], new]
        copied = place.stop
    return b"".join([*parts, data[copied : cursor.position]])
