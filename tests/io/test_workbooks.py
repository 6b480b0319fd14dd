import datetime
import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from odf import opendocument, table, text
from xlwt.CompoundDoc import XlsDoc

import daskproto as dp
from daskproto.io import whole
from tests.io.reading import stored_rows


def write_xlsx(rows, path="t.xlsx", merges=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def write_column(cells, path="t.xlsx"):
    return write_xlsx([["name", "x"], *(["row", cell] for cell in cells)], path)


def rewrite(path, member, change):
    """Change or add one member of an archive."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members.get(member, b"").decode())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def edit_sheet(path, old, new):
    def change(xml):
        assert old in xml
        return xml.replace(old, new)

    rewrite(path, "xl/worksheets/sheet1.xml", change)


def ods_cell(value=None, **attributes):
    if value is None:
        return table.TableCell(**attributes)
    cell = table.TableCell(valuetype="string", **attributes)
    cell.addElement(text.P(text=value))
    return cell


def write_ods(rows, repeats=None):
    sheet = table.Table(name="data")
    for number, cells in enumerate(rows):
        row = table.TableRow(numberrowsrepeated=(repeats or {}).get(number, 1))
        for cell in cells:
            row.addElement(ods_cell(cell) if isinstance(cell, str) else cell)
        sheet.addElement(row)
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet)
    book.save("t.ods")
    return "t.ods"


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([1.125, "1,5", 2.375], {}, [1.125, 1.5, 2.375]),
        ([1.125, 0.1 + 0.7, "1.234,5", 7], {}, [1.125, 0.1 + 0.7, 1234.5, 7]),
        ([1.125, "1.250"], {"decimal": ","}, [1.125, 1250]),
        ([1.125, "n/a", "#DIV/0!", None], {"decimal": ","}, [1.125, np.nan, np.nan, np.nan]),
        ([1.125, -9.5, "none yet", "2,5"], {"missing": [-9.5, "none yet"]}, [1.125, np.nan, np.nan, 2.5]),
        (["58.138", "1.5"], {}, [58.138, 1.5]),
        (["58.138", "1.200.300", 4], {}, [58138, 1200300, 4]),
    ],
)
def test_only_text_cells_are_parsed(cells, options, expected):
    np.testing.assert_array_equal(stored_rows(write_column(cells), **options)["x"], expected)
    for number, cell in enumerate(cells):
        write_column([cell], f"part{number}.xlsx")
    np.testing.assert_array_equal(stored_rows("part*.xlsx", **options)["x"], expected)


def test_a_model_of_decimal_commas_leaves_numeric_cells_alone():
    dp.KPrototypes(2, random_state=0).fit(write_column(["1,5", "0,5", "1.100,5", "1.200,5"])).save("m.json")
    model = dp.load_model("m.json")
    found = model.transform(write_column([1.125, "1.125"], "new.xlsx")).compute()
    np.testing.assert_array_equal(found, model.transform(pd.DataFrame({"x": [1.125, 1125]})))


@pytest.mark.parametrize("cells", [["58.138", "7.250"], ["58.138", 7.25]])
def test_text_cells_with_three_decimals_are_ambiguous(cells):
    path = write_column(cells)
    with pytest.raises(ValueError, match="ambiguous: row 2 .* '58.138'. Pass thousands='.' or decimal='.'"):
        stored_rows(path)
    assert stored_rows(path, decimal=".")["x"][0] == 58.138
    assert stored_rows(path, thousands=".")["x"][0] == 58138


def test_other_text_cells_settle_the_mark_but_ticked_answers_do_not():
    rows = [["x", "y"], ["58.138", "0,5"], ["7.250", "3,75"]]
    assert stored_rows(write_xlsx(rows))["x"].tolist() == [58138, 7250]
    path = write_xlsx([["x", "ticked"], ["58.138", "1,2"], ["7.250", 3]])
    with pytest.raises(ValueError, match="'x' is ambiguous"):
        stored_rows(path)
    assert stored_rows(path, decimal=".")["ticked"].tolist() == ["1,2", "3"]


def test_numeric_cells_among_words_and_dates():
    assert stored_rows(write_column(["small", 1.125, "large"]))["x"].tolist() == ["small", "1.125", "large"]
    with pytest.raises(ValueError, match="holds dates, but row 32 .* '1.125'"):
        stored_rows(write_column([datetime.date(2024, 1, 1)] * 30 + [1.125]))


def merged_xlsx():
    rows = [["region", "x"], ["north", 1], [None, 2], [None, 3], [None, 4], ["south", 5], [None, 6]]
    return write_xlsx(rows, merges=["A2:A4", "A6:A9"])


def merged_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    sheet.write(0, 0, "region")
    sheet.write_merge(1, 3, 0, 0, "north")
    sheet.write_merge(5, 6, 0, 0, "south")
    for row, value in enumerate(["x", 1, 2, 3, 4, 5, 6]):
        sheet.write(row, 1, value)
    book.save("t.xls")
    return "t.xls"


def merged_ods():
    covered = table.CoveredTableCell
    north = ods_cell("north", numberrowsspanned=3)
    south = ods_cell("south", numberrowsspanned=2)
    regions = ["region", north, covered(), covered(), ods_cell(), south, covered()]
    return write_ods(zip(regions, "x123456", strict=True))


@pytest.mark.parametrize("write", [merged_xlsx, merged_xls, merged_ods])
def test_a_merged_cell_holds_its_value_in_every_row(write):
    expected = ["north", "north", "north", None, "south", "south"]
    for skipped in (0, 1):
        found = stored_rows(write(), skiprows=[1] * skipped)["region"]
        assert [None if pd.isna(value) else value for value in found] == expected[skipped:]


def test_merges_spread_neither_the_header_nor_a_value_to_other_columns(caplog):
    rows = [["area", "x", "y"], [None, 1, 2], ["b", 3, None], ["c", 5, 6]]
    found = stored_rows(write_xlsx(rows, merges=["A1:A2", "B3:C3"]))
    assert found.isna().to_numpy().nonzero()[1].tolist() == [0, 2]
    assert "merged across columns in sheet 'Sheet' in t.xlsx: B3:C3" in caplog.text


FORMULAS = [["x", "twice"], [1.5, "=A2*2"], [2.5, "=A3*2"], [4.5, "=A4*2"]]


@pytest.mark.parametrize("saved", ["<v />", "", "<v>0</v>"])
def test_a_formula_without_its_value_is_refused(saved):
    path = write_xlsx(FORMULAS)
    edit_sheet(path, "<v />", saved)
    with pytest.raises(
        ValueError, match=r"Cell B2 of sheet 'Sheet' in t.xlsx is a formula.*ignore=\['twice'\]"
    ):
        stored_rows(path)
    model = dp.KPrototypes(2, ignore=["twice"]).fit(path)
    assert len(model.predict(path).compute()) == 3
    with pytest.raises(ValueError, match="Cell B2"):
        model.write_labels(path, "labels.csv", keep=["twice"])


@pytest.mark.parametrize("formula", ["<f>A3*2</f>", '<f t="shared" si="0"/>'])
def test_one_formula_without_a_value_is_found_among_computed_ones(formula):
    path = write_xlsx(FORMULAS)
    rewrite(path, "xl/workbook.xml", lambda xml: xml.replace('fullCalcOnLoad="1"', ""))
    edit_sheet(path, "<v />", "<v>0</v>")
    assert stored_rows(path)["twice"].tolist() == [0, 0, 0]
    edit_sheet(path, "<f>A3*2</f><v>0</v>", formula)
    with pytest.raises(ValueError, match="Cell B3"):
        stored_rows(path)


def test_formulas_with_values_or_in_skipped_rows_are_no_fault():
    path = write_xlsx([*FORMULAS, ["=SUM(A2:A4)"]])
    edit_sheet(path, "A2*2</f><v />", "A2*2</f><v>3</v>")
    edit_sheet(path, "A3*2</f><v />", "A3*2</f><v>0</v>")
    edit_sheet(path, '<c r="B4">', '<c r="B4" t="str">')  # its value is the empty text
    with pytest.raises(ValueError, match="Cell A5"):
        stored_rows(path)
    np.testing.assert_array_equal(stored_rows(path, skiprows=[4])["twice"], [3, 0, np.nan])


def test_an_ods_formula_without_its_value_is_refused():
    rows = [["x", "y"], ["1", "2"], ["3", ods_cell(formula="of:=[.A4]*2")]]
    with pytest.raises(ValueError, match="Cell B4 of sheet 'data' in t.ods is a formula"):
        stored_rows(write_ods(rows, repeats={1: 2}))


@pytest.mark.parametrize("place", ["J1048576", "XFD1048576", "XFD900"])
def test_a_far_stray_cell_is_named(place):
    rows = [["x", "y"], *([row + 0.5, row % 3] for row in range(400))]
    with pytest.raises(ValueError, match=f"Cell {place} of sheet 'Sheet' in t.xlsx lies far from the rest"):
        stored_rows(write_xlsx(rows, **{place: "note"}))


def test_a_far_cell_with_only_a_style_is_no_stray():
    book = openpyxl.load_workbook(write_column([1.5, 2.5]))
    book.active["XFD1048576"].number_format = "0.00"
    book.save("t.xlsx")
    assert stored_rows("t.xlsx")["x"].tolist() == [1.5, 2.5]


def test_a_far_stray_cell_of_an_ods_sheet_is_named():
    rows = [["x", "y"], ["1", "2"], [ods_cell()], [ods_cell(numbercolumnsrepeated=25), "note"]]
    with pytest.raises(ValueError, match="Cell Z1000003 of sheet 'data'"):
        stored_rows(write_ods(rows, repeats={2: 1_000_000}))


def test_repeated_text_counts_towards_the_limit_in_each_cell(monkeypatch):
    long = "w" * 10_000
    shared = write_column([0] * 200)
    edit_sheet(shared, 't="n"', 't="s"')
    rewrite(shared, "xl/sharedStrings.xml", lambda _: f"<sst><si><t>{long}</t></si></sst>")
    merged = write_xlsx([["x", "y"], [long, 1], *[[None, 2]] * 199], "merged.xlsx", ["A2:A201"])
    repeated = write_ods([["x", "y"], [long, "1"]], repeats={1: 200})
    for path in (shared, merged, repeated):
        assert stored_rows(path, header=0)["x"].tolist() == [long] * 200
    monkeypatch.setattr(whole, "MOST_WHOLE_BYTES", 1_000_000)
    for path in (shared, merged, repeated):
        with pytest.raises(ValueError, match="holds 2,000,... bytes, and the limit is"):
            stored_rows(path, header=0)


def ole_container(stream_name, content):
    """Give an OLE file with one stream. xlwt names it Workbook, in a field of 64 bytes and its length."""

    def name_field(name):
        encoded = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sH", encoded, len(encoded))

    file = io.BytesIO()
    XlsDoc().save(file, content)
    return file.getvalue().replace(name_field("Workbook"), name_field(stream_name))


def test_a_password_is_reported():
    Path("t.xlsx").write_bytes(ole_container("EncryptedPackage", bytes(5000)))
    # An .xls file's first record is followed by a FilePass record.
    records = struct.pack("<4H12x", 0x809, 16, 0x600, 5) + struct.pack("<3H52x", 0x2F, 54, 1)
    Path("t.xls").write_bytes(ole_container("Workbook", records))
    ods = write_ods([["x"], ["1"]])
    rewrite(ods, "content.xml", lambda _: b"\x8f\x01 no longer XML")
    entry = '<manifest:file-entry manifest:full-path="content.xml">'
    entry += "<manifest:encryption-data/></manifest:file-entry>"
    rewrite(ods, "META-INF/manifest.xml", lambda _: f"<manifest:manifest>{entry}</manifest:manifest>")
    for path in ("t.xlsx", "t.xls", ods):
        with pytest.raises(ValueError, match=f"{path} has a password"):
            stored_rows(path)
