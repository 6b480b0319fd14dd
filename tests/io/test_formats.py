import bz2
import gzip
import lzma
import re
import shlex
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

import daskproto as dp
from daskproto.cli import main
from daskproto.io import whole
from tests.io.reading import stored_rows
from tests.tables import blobs


def table(seed):
    rng = np.random.default_rng(seed)
    return (
        blobs(300, seed=seed, missing=0.03)
        .round(3)
        .assign(
            visits=rng.poisson(4, 300),
            joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D"),
            userid=rng.permutation(300) + 7000,
        )
    )


FRAME = table(0)


def packed(compress):
    return lambda frame, path: Path(path).write_bytes(compress(frame.to_csv(index=False).encode()))


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._t.csv", b"\0\5")
        archive.writestr("README.txt", "About the table")
        archive.writestr("export/t.csv", frame.to_csv(index=False))


def write_xls(frame, path):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    dates = xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, values in enumerate([frame.columns, *frame.astype(object).to_numpy()]):
        for column, value in enumerate(values):
            if not pd.isna(value):
                sheet.write(row, column, value, *([dates] if isinstance(value, pd.Timestamp) else []))
    book.save(path)


WRITERS = {
    "csv.gz": packed(gzip.compress),
    "csv.bz2": packed(bz2.compress),
    "csv.xz": packed(lzma.compress),
    "csv.zst": packed(lambda data: pa.compress(data, "zstd", asbytes=True)),
    "zip": write_zip,
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path, chunksize=70),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
    "ods": lambda frame, path: frame.to_excel(path, index=False),
    "xls": write_xls,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


def fit(source, **options):
    return dp.KPrototypes(4, random_state=0, chunk_rows=128).fit(source, **options)


def assert_same_fit(model, expected):
    assert model.roles_ == expected.roles_
    assert np.asarray(model.labels_).tolist() == np.asarray(expected.labels_).tolist()
    assert model.cost_ == pytest.approx(expected.cost_)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_labels(suffix, seed):
    WRITERS[suffix](frame := table(seed), path := f"t.{suffix}")
    assert_same_fit(model := fit(path), expected := fit(frame))
    assert expected.predict(path).compute().tolist() == model.predict(frame).tolist()
    assert_same_fit(fit(dp.ingest(path, "store")), expected)


@pytest.mark.parametrize("suffix", ["csv.bz2", "feather", "xlsx", "sav"])
def test_a_folder_of_any_format_is_one_table(suffix):
    for month, rows in enumerate((FRAME[:100], FRAME[100:].reset_index(drop=True))):
        Path(f"all/month={month}").mkdir(parents=True)
        WRITERS[suffix](rows, f"all/month={month}/t.{suffix}")
    assert_same_fit(fit("all"), fit(FRAME.assign(month=np.repeat([0, 1], [100, 200]))))


def test_formats_on_s3(s3):
    for suffix in "csv.gz", "zip", "feather", "xlsx", "sav", "parquet":
        WRITERS[suffix](FRAME, path := f"t.{suffix}")
        address = f"s3://bucket/{path.removesuffix('.parquet')}"
        s3.fs.put_file(path, address)
        assert_same_fit(fit(address, storage_options=s3.options), fit(FRAME))


@pytest.mark.parametrize("group_rows", [7000, 25_000, 200_000])
def test_a_pass_over_parquet_on_s3_downloads_what_it_needs(s3, group_rows):
    frame = blobs(200_000, numbers=6)
    frame.to_parquet("t.parquet", row_group_size=group_rows, use_dictionary=["c0", "c1"])
    s3.fs.put_file("t.parquet", "bucket/t.parquet")
    model = dp.KPrototypes(3, columns=["x0", "x3", "x4", "c1"], chunk_rows=2**14).fit(frame)
    labels = model.predict("s3://bucket/t.parquet", storage_options=s3.options)
    s3.sent.clear()
    assert labels.compute().tolist() == model.labels_.tolist()
    footer = pq.read_metadata("t.parquet")
    groups = map(footer.row_group, range(footer.num_row_groups))
    needed = sum(group.column(place).total_compressed_size for group in groups for place in (0, 3, 4, 7))
    assert needed <= sum(s3.sent) < 1.05 * needed


def write_book(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def test_several_sheets_are_listed_and_one_is_chosen():
    first, second = [["a", "b"], [1, "x"], [2, "y"]], [["c", "d"], [3, "x"], [4, "y"], [5, "y"]]
    assert stored_rows(write_book(empty=[], hidden=second, data=first))["a"].tolist() == [1, 2]
    path = write_book(**{"2023": first, "Q 2": second})
    with pytest.raises(ValueError, match=r"'2023' \(3 rows\), 'Q 2' \(4 rows\).*sheet='Q 2'"):
        stored_rows(path)
    assert [stored_rows(path, sheet=sheet).columns[0] for sheet in ("2023", "Q 2", 2, "1")] == list("acca")
    with pytest.raises(ValueError, match="no sheet 'q'. Its sheets are 'Sheet', '2023', 'Q 2'"):
        stored_rows(path, sheet="q")


def test_a_sheet_as_people_make_it():
    body = [[None, row + 0.125, f"{row:05}", row % 3] for row in range(30)]
    body[3][1], body[4][1], body[5][1] = "n/a", "#DIV/0!", "5.25"
    rows = [[], [None, "Sales, 2024"], [], [None, "amount", "code", 2024], *body]
    found = stored_rows(write_book(data=rows))
    assert found.columns.tolist() == ["amount", "code", "2024"]
    np.testing.assert_array_equal(found["amount"][2:6], [2.125, np.nan, np.nan, 5.25])
    assert (found["code"][1], found["2024"].dtype) == ("00001", np.int64)
    with pytest.raises(ValueError, match="row 35 of sheet 'data' in book.xlsx holds 'lots'"):
        stored_rows(write_book(data=[*rows, [None, "lots", "1", 1]]))
    with pytest.raises(ValueError, match=r"totals: row 35 .*skiprows=\[0, 1, 2, 34\]"):
        stored_rows(write_book(data=[*rows, [None, found["amount"].sum(), "Total", 30]]))
    assert len(stored_rows("book.xlsx", skiprows=[0, 1, 2, 34])) == 30


def test_value_labels_are_levels_and_declared_codes_are_missing():
    frame = pd.DataFrame({"sex": [1, 2, 9, 2], "mood": [1, 4, 2, 8], "age": [31, 97, 45, 999]}, dtype=float)
    labels = {
        "sex": {1: "Male", 2: "Female", 9: "Refused"},
        "mood": {1: "Low", 2: "Fair", 3: "Good", 4: "High", 8: "Unsure"},
        "age": {97: "97 or older"},
    }
    missing = {"sex": [9], "mood": [8], "age": [999]}
    pyreadstat.write_sav(
        frame,
        "t.sav",
        variable_value_labels=labels,
        missing_ranges=missing,
        variable_measure={"mood": "ordinal"},
    )
    found = stored_rows("t.sav")
    assert found[:2].to_numpy().tolist() == [["Male", "Low", 31], ["Female", "High", 97]]
    assert found.isna().sum().tolist() == [1, 1, 1]
    assert found["mood"].cat.ordered and list(found["mood"].cat.categories) == ["Low", "Fair", "Good", "High"]
    assert stored_rows("t.sav", numeric=["sex"])["sex"][:2].tolist() == [1, 2]
    pyreadstat.write_dta(
        pd.DataFrame({"sex": [1, 2, "a"]}),
        "t.dta",
        variable_value_labels={"sex": {1: "Male", 2: "Female", "a": "Refused"}},
        missing_user_values={"sex": ["a"]},
    )
    assert stored_rows("t.dta")["sex"].dropna().tolist() == ["Male", "Female"]


@pytest.mark.parametrize(
    ("suffix", "limit"), [("xlsx", "BYTES"), ("xlsx", "CELLS"), ("sav", "BYTES"), ("dta", "CELLS")]
)
def test_what_is_read_whole_has_a_limit(suffix, limit, monkeypatch):
    WRITERS[suffix](FRAME, path := f"t.{suffix}")
    zipped = Path(path).stat().st_size + 1 if (suffix, limit) == ("xlsx", "BYTES") else 2000
    monkeypatch.setattr(whole, f"MOST_WHOLE_{limit}", zipped)
    with pytest.raises(ValueError, match=f"{limit.lower()}, and the limit is"):
        fit(path)


def test_a_missing_library_gives_its_command(monkeypatch):
    pyreadstat.write_sav(FRAME, "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match="pip install pyreadstat"):
        fit("t.sav")


@pytest.mark.parametrize(
    "suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zst", "zip", "feather", "xlsx", "xls", "sav", "dta"]
)
def test_a_misnamed_or_cut_file_names_the_cause(suffix):
    WRITERS[suffix](FRAME, path := f"t.{suffix}")
    Path("t.csv").write_bytes(data := Path(path).read_bytes())
    with pytest.raises(ValueError, match=rf"Give it the suffix.* \.{suffix.rpartition('.')[2]}\b"):
        fit("t.csv")
    Path(path).write_bytes(data[: len(data) // 2])
    with pytest.raises((ValueError, OSError), match=rf"{path} (is not a whole|is damaged|cannot be read)"):
        fit(path)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("t.json", lambda path: FRAME[["x0"]].to_json(path, orient="records"), "is JSON"),
        ("t.xls", lambda path: Path(path).write_text(FRAME.to_html()), "is HTML"),
        ("t.pkl", FRAME.to_pickle, "neither text"),
        ("t.csv", lambda path: FRAME.to_csv(path, encoding="utf-16-le"), "encoding='utf-16-le'"),
    ],
)
def test_what_is_no_table_gets_advice_that_can_work(name, write, message):
    write(name)
    with pytest.raises(ValueError, match=message):
        fit(name)


def test_an_archive_of_several_tables_lists_them():
    write_zip(FRAME, "t.zip")
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.writestr("more.csv", "a\n1\n")
    with pytest.raises(ValueError, match="holds export/t.csv, more.csv"):
        fit("t.zip")


def survey(*subheaders, title="", n=40):
    answers = [f"{row}.5,{'yes' if row % 2 else 'no'},{'tea' if row % 3 else 'milk'}" for row in range(n)]
    Path("t.csv").write_text("\n".join([f"{title}spend,likes,drink", *subheaders, *answers]) + "\n")
    return "t.csv"


@pytest.mark.parametrize("n", [20, 400])
@pytest.mark.parametrize("title", ["", "Wave 2,,\n\n"])
@pytest.mark.parametrize(
    "subheaders", [[",Response,Response"], ['"How\nmuch?",Do you?,Which?', '"{""Id"":1}","{""Id"":2}",x']]
)
def test_the_advice_for_rows_under_the_header_works(subheaders, title, n, capsys):
    path = survey(*subheaders, title=title, n=n)
    assert main(["ingest", path, "store"]) == 1
    advice = re.search("Pass (--skiprows .*), or", capsys.readouterr().err)[1]
    assert main(["ingest", path, "store", *shlex.split(advice)]) == 0
    found = dp.open_store("store").to_dask_dataframe().compute()
    assert found["spend"].tolist() == [row + 0.5 for row in range(n)]


@pytest.mark.parametrize("first", ["7.5,maybe,juice", ",maybe,tea", ",,juice"])
def test_a_rare_first_answer_is_data(first):
    assert len(stored_rows(survey(first))) == 41


@pytest.mark.parametrize("skiprows", [[1, 2], [3, 20, 40, 99], range(1, 9), np.array([2]), []])
def test_skiprows_is_that_of_pandas(skiprows):
    expected = pd.read_csv(survey(), skiprows=skiprows)
    assert stored_rows("t.csv", skiprows=skiprows).to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("header", ["a,b,a,a", "a,a,a.1,b", "a,a.1,a,a"])
def test_repeated_names_are_renamed_as_pandas_does(header, caplog):
    Path("t.csv").write_text(f"{header}\n1,2,3,4\n5,6,7,8\n")
    assert stored_rows("t.csv").columns.tolist() == pd.read_csv("t.csv").columns.tolist()
    assert "repeats names" in caplog.text


def test_one_message_names_every_column_and_its_advice_works(capsys):
    frame = pd.DataFrame({f"net, {place}": np.arange(200) / 4 + place for place in range(5)}, dtype=object)
    for place, word in enumerate(["lots", "don't know", "tbc", "-x", "lots"]):
        frame.iloc[[50 + place, 90], place] = word, "see note"
    frame.to_csv("t.csv", index=False)
    assert main(["ingest", "t.csv", "store"]) == 1
    message = capsys.readouterr().err
    assert all(f"Column {name!r} is numeric" in message for name in frame)
    remedies = re.search("or pass (--missing.*) or (--categorical.*)\\.$", message).groups()
    for remedy, role in zip(remedies, ("numeric", "categorical"), strict=True):
        assert main(["ingest", "t.csv", "store", "--overwrite", *shlex.split(remedy)]) == 0
        assert set(dp.open_store("store").roles.values()) == {role}


def test_missing_is_not_offered_for_words_too_many_to_list():
    frame = pd.DataFrame({"x": [*map(str, range(1000)), *(f"note {letter}" for letter in "abcdefghijkl")]})
    with pytest.raises(ValueError, match=r"pass categorical=\['x'\] or ignore"):
        fit(frame)


@pytest.mark.parametrize(
    ("values", "sep", "expected", "notice"),
    [
        (["1,2", "3", "2,11"], ",", "1,2", "as lists of answers"),
        (["1,2"] * 40 + ["1,2,3"], ",", "1,2", "as text"),
        (["1,2", "3", "2,4"], ";", 1.2, "If those are lists"),
        (["1,2", "3,1", "4"], ",", 1.2, "If those are lists"),
        (["1,2", "3,0", "2,2"], ",", 1.2, None),
    ],
)
def test_ticked_answers_are_never_decimals_in_silence(values, sep, expected, notice, caplog):
    pd.DataFrame({"picked": values * 5, "x": range(5 * len(values))}).to_csv("t.csv", sep=sep, index=False)
    assert stored_rows("t.csv")["picked"][0] == expected
    assert notice in caplog.text if notice else "picked" not in caplog.text
