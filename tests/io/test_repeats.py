"""Our encoding of repeating text gives what Arrow's does."""

import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from daskproto.io.text.repeats import FEWEST_ROWS, ROWS_A_LEVEL, encode_if_repeating


def drawn(levels, n_rows=FEWEST_ROWS):
    return pa.array(random.Random(0).choices(levels, k=n_rows), pa.string())


@pytest.mark.parametrize("length", [1, 7, 8, 9, 15, 16, 17, 24, 25, 40])
def test_values_that_differ_in_any_one_byte_are_told_apart(length):
    levels = ["a" * place + "b" + "a" * (length - place - 1) for place in range(length)]
    column = drawn([*levels, "a" * length])
    assert encode_if_repeating(column).equals(column.dictionary_encode())


@pytest.mark.parametrize(
    "levels",
    [
        ["a" * length for length in range(30)],
        ["", "\0", "\0\0", "a", "a\0", None],
        ["", None],
        ["Málaga", "Malaga", "東京", "東京都千代田区"],
        [str(number) for number in range(5000)],
    ],
    ids=["lengths", "zero bytes", "no bytes", "not ASCII", "many"],
)
def test_levels_and_nulls_are_arrows(levels):
    column = drawn(levels, n_rows=50_001)
    assert encode_if_repeating(column).equals(column.dictionary_encode())


def test_the_text_under_a_null_is_no_level():
    text = drawn(["kept", "hidden"])
    _, validity = pc.equal(text, "kept").buffers()
    column = pa.Array.from_buffers(pa.string(), len(text), [validity, *text.buffers()[1:]])
    assert encode_if_repeating(column).dictionary.to_pylist() == ["kept"]


def test_other_columns_are_left_to_arrow():
    n_levels = FEWEST_ROWS // ROWS_A_LEVEL + 1
    seldom_repeating = pa.array([str(row % n_levels) for row in range(FEWEST_ROWS)])
    colliding = drawn([f"same head {number:03} same tail" for number in range(100)])
    repeating = drawn(["a", "b", None], n_rows=2 * FEWEST_ROWS)
    for column in (seldom_repeating, colliding, repeating[3:], repeating.cast(pa.large_string())):
        assert encode_if_repeating(column) is None
