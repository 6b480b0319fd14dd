"""A refusal's remedy is spelt for Python and for the command line, and both spellings work."""

import shlex
from pathlib import Path

import pytest

import daskproto as dp
from daskproto.cli import main
from daskproto.errors import for_command_line


@pytest.mark.parametrize(
    ("write", "keyword", "flag"),
    [
        (lambda: dp.ingest("old.csv", "store"), "overwrite=True", "--overwrite"),
        (lambda: dp.open_store("store").append("new.csv"), "numeric=['v']", "--numeric v"),
        (
            lambda: dp.open_store("store").append("plain.csv", missing={"v": [999]}),
            "missing={'v': ['999']}",
            "--missing v=999",
        ),
    ],
)
def test_remedies_are_options(write, keyword, flag):
    Path("old.csv").write_text("v,w\n3,0.5\n999,1.5\n8,2.5\n")
    Path("new.csv").write_text("v,w\n007,0.5\n4,1.5\n")
    Path("plain.csv").write_text("v,w\n7,0.5\n4,1.5\n")
    dp.ingest("old.csv", "store")
    with pytest.raises((ValueError, FileExistsError)) as refusal:
        write()
    assert keyword in str(refusal.value)
    assert flag in for_command_line(refusal.value)
    assert main(["ingest", "old.csv", "again", *shlex.split(flag)]) == 0
