import csv
import gzip
import io
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import fsspec
import pytest

from daskproto.io.text.splitting import TextFile
from tests.io.reading import stored_rows


@pytest.mark.parametrize(("sep", "spaced"), [(",", False), (",", True), ("|", False), (" ", False)])
def test_rows_are_split_as_the_csv_module_splits_them(sep, spaced):
    rng = random.Random(0)
    file = TextFile(fsspec.filesystem("memory"), "/fields.csv", None, sep, spaced)
    for _ in range(1500):
        text = "".join(rng.choices(["a", " ", sep, sep, '"', '"', "\n", "\r\n", "\r"], k=14)) + "\nend"
        file.fs.pipe_file(file.path, text.encode())
        expected = list(csv.reader(io.StringIO(text, newline=""), delimiter=sep, skipinitialspace=spaced))
        if expected[-1] != ["end"]:
            with pytest.raises(ValueError, match="never closed"):
                list(file.rows())
            continue
        for row, fields in zip(file.rows(), expected, strict=True):
            is_blank = len(fields) < 2 and not "".join(fields).strip()
            assert row.fields == fields or (is_blank and not row.fields)


def test_long_fields_are_read():
    note = 'a "long", long\n' * 900_000
    quoted = note.replace('"', '""')
    Path("t.csv").write_text(f'x,note\n1.5,"{quoted}"\n2.5,{"b" * 200_000}\n')
    assert stored_rows("t.csv")["note"].tolist() == [note, "b" * 200_000]


def test_the_csv_modules_limit_is_left_alone():
    code = "import csv; n = csv.field_size_limit(); import daskproto.io.opening; "
    code += "assert n == csv.field_size_limit()"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("blank", ["\n", ";\n"])
def test_endless_blank_rows_above_the_header_are_refused(blank):
    Path("t.csv.gz").write_bytes(gzip.compress(f"{blank * 50_000}a;b\n1,5;x\n2,5;y\n".encode()))
    with pytest.raises(ValueError, match="starts with 10,000 blank rows or more.*skiprows"):
        stored_rows("t.csv.gz")
    assert stored_rows("t.csv.gz", skiprows=50_000)["a"].tolist() == [1.5, 2.5]


def test_blank_lines_hide_neither_the_separator_nor_later_rows():
    Path("t.csv").write_text("\n" * 500 + "a;b\n1,5;x\n" + "\n" * 20_000 + "2,5;y\n")
    assert stored_rows("t.csv").to_dict("list") == {"a": [1.5, 2.5], "b": ["x", "y"]}


@pytest.mark.parametrize("member", ["./d.csv", "./export/d.csv", "../d.csv"])
def test_a_zip_member_may_have_a_relative_name(member):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr(member, "a,b\n1,x\n2,y\n")
        archive.writestr("./._d.csv", b"\0\5")
    assert stored_rows("t.zip")["a"].tolist() == [1, 2]
