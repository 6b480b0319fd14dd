import inspect
import subprocess
import sys

import pandas as pd
import pytest

import daskproto as dp
from daskproto.errors import for_command_line
from daskproto.io import registry, statistical
from daskproto.io.opening import open_table
from daskproto.io.request import DIALECT_OPTIONS
from daskproto.schema.choices import Choices

READERS = [*registry.FILE_READERS, *registry.FOLDER_READERS, *registry.OBJECT_READERS]
FRAME = pd.DataFrame({"x": [1.5, 2.5, 3.5], "y": ["a", "b", "a"]})


@pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader.function)
def test_an_entry_names_a_function_and_options_that_exist(reader):
    _, *after_the_data = inspect.signature(reader.load()).parameters
    assert after_the_data == ["request"]
    assert set(reader.options) <= set(DIALECT_OPTIONS)


def test_each_suffix_has_one_reader_in_either_case():
    for reader in registry.FILE_READERS:
        for suffix in reader.suffixes:
            assert registry.reader_by_suffix(f"t{suffix.upper()}") is reader


def test_each_statistical_suffix_has_its_function():
    assert set(registry.reader_by_suffix("t.sav").suffixes) <= statistical.FUNCTIONS.keys()


def test_a_frame_loads_no_other_readers_library():
    code = (
        "import sys, pandas; from daskproto.io.opening import open_table; "
        "from daskproto.schema.choices import Choices; "
        "open_table(pandas.DataFrame({'x': [1.5, 2.5]}), Choices(), {}); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    slow = {"zarr", "xarray", "dask.array", "dask.dataframe", "python_calamine", "pyreadstat", "deltalake"}
    assert slow & set(loaded.split()) == set()


def test_options_that_a_reader_does_not_use_are_named(caplog):
    FRAME.to_csv("t.csv", index=False)
    open_table("t.csv", Choices(), {"sep": ",", "sheet": "a", "decimal": "."})
    open_table(FRAME, Choices(), {"sep": ",", "encoding": "cp1252", "decimal": "."})
    assert caplog.messages == [
        "Not used for this kind of table: sheet.",
        "Not used for this kind of table: encoding, sep.",
    ]
    assert for_command_line(caplog.records[0].msg) == "Not used for this kind of table: --sheet."


def test_the_advice_to_name_a_sheet_is_data():
    with pd.ExcelWriter("t.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="short", index=False)
        FRAME.to_excel(book, sheet_name="long", index=False)
    with pytest.raises(ValueError, match="sheet='long'") as refusal:
        dp.ingest("t.xlsx", "store")
    assert for_command_line(refusal.value).endswith("Name one, as in --sheet long.")
