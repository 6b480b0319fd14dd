import csv
import gzip
import io
import lzma
import pickle
import random
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from daskproto.errors import Option, for_command_line
from daskproto.io.opening import open_table
from daskproto.io.text import repeats, splitting
from daskproto.schema.choices import Choices
from daskproto.table.runner import Runner
from daskproto.table.schema import Convention, Schema
from daskproto.table.tree import join_lists

PENGUINS_PATH = Path(__file__).parents[2] / "data" / "penguins.csv"
PENGUINS = PENGUINS_PATH.read_text()
LINES = PENGUINS.splitlines()


@pytest.fixture
def parse(tmp_path):
    def parse(*contents, name="t.csv", choices=None, **options):
        paths = [tmp_path / f"{'more-' * at}{name}" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(paths, choices or Choices(), options)

    return parse


@pytest.fixture
def read(parse):
    def read(*contents, **options):
        table = parse(*contents, **options)
        schema = pa.schema({name: column.type for name, column in table.schema.columns.items()})
        if not table.n_rows:
            return schema.empty_table()
        parts = Runner(table).run(
            "read", schema.names, lambda chunk: [pa.table(dict(chunk.columns))], join_lists
        )
        return pa.concat_tables(part.cast(schema) for part in parts)

    return read


@pytest.fixture(params=[100, 2**22], ids=["many blocks", "one block"])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(splitting, "BATCH_BYTES", request.param)


def column(values):
    return "name,x\n" + "".join(f'row,"{value}"\n' for value in values)


def resave(**dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(csv.reader(LINES))
    return out.getvalue()


def test_penguins_match_pandas(read):
    table = read(PENGUINS)
    expected = pd.read_csv(PENGUINS_PATH).fillna({"sex": "NA"})
    pd.testing.assert_frame_equal(table.to_pandas(), expected)
    assert table["body_mass_g"].type == pa.int64()


SAVED = {
    "semicolons": resave(delimiter=";"),
    "decimal commas": resave(delimiter=";").replace(".", ","),
    "tabs": resave(delimiter="\t"),
    "bars": resave(delimiter="|"),
    "all quoted": resave(quoting=csv.QUOTE_ALL),
    "spaces": PENGUINS.replace(",", ", "),
    "spaces and quotes": resave(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "spaces except before quotes": PENGUINS.replace(",", ", ")
    .replace(", Dream", ',"Dream"')
    .replace(", Torgersen", ',"Torgersen"'),
    "byte-order mark": "\ufeff" + PENGUINS,
    "carriage returns": PENGUINS.replace("\n", "\r"),
    "no last line end": PENGUINS.rstrip(),
    "blank lines": "\n".join(["", *LINES[:9], "", "   ", *LINES[9:], "", ""]),
    "trailing separators": PENGUINS.replace("\n", ",\n"),
    "title": "Penguins, by island\n\n" + PENGUINS,
    "padded title": "Penguins,,,,,,,\n,,,,,,,\n" + PENGUINS,
    "comments": "# Exported: today\n# a, b, c, d, e, f\n" + PENGUINS,
    "sep line": "sep=;\n" + resave(delimiter=";"),
    "padded names": "\n".join([LINES[0].replace(",", " ,"), *LINES[1:]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, monkeypatch, way):
    clean = read(PENGUINS)
    assert read(SAVED[way]).equals(clean)
    monkeypatch.setattr(splitting, "BATCH_BYTES", 1500)
    assert read(SAVED[way]).equals(clean)


def test_gzip_and_encodings(read):
    text = "town,n\nMálaga,1\n"
    expected = {"town": ["Málaga"], "n": [1]}
    assert read(gzip.compress(text.encode()), name="T.CSV.GZ").to_pydict() == expected
    for encoding in "cp1252", "utf-16":
        assert read(text.encode(encoding), encoding=encoding).to_pydict() == expected
        with pytest.raises(ValueError, match="not UTF-8.*encoding="):
            read(text.encode(encoding))
    with pytest.raises(ValueError, match="not a whole gzip"):
        read(gzip.compress(PENGUINS.encode())[:-20], name="t.csv.gz")
    with pytest.raises(ValueError, match="not a known encoding"):
        read(text, encoding="klingon")


@pytest.mark.parametrize("seed", range(8))
def test_blocks_are_cut_outside_quotes(read, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(splitting, "BATCH_BYTES", draw.randint(20, 3000))
    values, lines = [], ["n,text"]
    for row in range(300):
        value = "".join(draw.choices(['"', "\n", "\r\n", ",", "a", " "], k=4)) + draw.choice('a"')
        if draw.random() < 0.2:
            value = '5" pipe'
        values.append(value)
        lines.append(f"{row}," + (value if "pipe" in value else '"' + value.replace('"', '""') + '"'))
    assert read("\r\n".join(lines)).to_pydict() == {"n": list(range(300)), "text": values}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "NA", "-2", "?", "#N/A", "", "nan"], [1, None, -2, None, None, None, None]),
        (["1.5", "NaN", "inf", "1e3", "-.5"], [1.5, None, float("inf"), 1000.0, -0.5]),
        (["+1", " 2 "], [1, 2]),
        ([2**63 - 1, -(2**63)], [2**63 - 1, -(2**63)]),
        ([1, 2**64 - 1], [1, 2**64 - 1]),
        (["1,234.5", "12", "1,000"], [1234.5, 12.0, 1000.0]),
        (["1.234,5", "1.000"], [1234.5, 1000.0]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1 234", "12\xa0345", "1'000"], [1234, 12345, 1000]),
        (["$1,200.50", "-$3", "($4.00)"], [1200.5, -3.0, -4.0]),
        (["12,5 €", "−3 €"], [12.5, -3.0]),
        (["(12)", "3-", "4"], [-12, -3, 4]),
        (["12%", "7.5%"], [12.0, 7.5]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2024-01-31", "NA"], [date(2024, 1, 31), None]),
        (["01/02/2024", "31/01/2024"], [date(2024, 2, 1), date(2024, 1, 31)]),
        (["1/2/24", "1/31/99"], [date(2024, 1, 2), date(1999, 1, 31)]),
        (["31 Jan 2024", "January 31, 2024", "31-JAN-24", "2024/1/31"], [date(2024, 1, 31)] * 4),
        (
            ["2024-01-31", "2024-01-31 10:00:01.5"],
            [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 0, 1, 500000)],
        ),
        (
            ["1/31/2024 12:05 AM", "1/31/2024 1:05 PM"],
            [datetime(2024, 1, 31, 0, 5), datetime(2024, 1, 31, 13, 5)],
        ),
        (
            ["2024-01-31T10:00:00+01:30", "2024-01-31T08:30:00Z"],
            [datetime(2024, 1, 31, 8, 30, tzinfo=UTC)] * 2,
        ),
        (["31.01.2024 07:00 -0130", "31.01.2024 08:30 UTC"], [datetime(2024, 1, 31, 8, 30, tzinfo=UTC)] * 2),
        (["1 days 02:00:00", "0:30", "-1 days +23:00:00"], [timedelta(hours=h) for h in (26, 0.5, -1)]),
        (["NA", " b ", "", "  "], ["NA", " b ", None, None]),
        (["", ""], [None, None]),
    ],
)
def test_values(read, values, expected):
    found = read(column(values))["x"].to_pylist()
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize("values", [["10001", "00501"], ["1", str(2**64)], ["-1", str(2**63)], ["1", "0x1F"]])
def test_codes_and_long_integers_stay_text(read, caplog, values):
    assert read(column(values))["x"].to_pylist() == values
    assert repr(values[1]) in caplog.text


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2.6", [1.0, 2.6]),
        ("1", "007", ["1", "007"]),
        ("", "a", [None, "a"]),
        ("NA", "1", [None, 1]),
        ("true", "maybe", ["true", "maybe"]),
        ("1.000", "2,5", [1000.0, 2.5]),
        ("1,000", "2.5", [1000.0, 2.5]),
        ("01/02/2024", "13/02/2024", [date(2024, 2, 1), date(2024, 2, 13)]),
        ("2024-02-01", "2024-02-01 10:00", [datetime(2024, 2, 1), datetime(2024, 2, 1, 10)]),
    ],
)
def test_the_last_row_decides_for_the_whole_column(read, any_blocks, early, late, expected):
    assert read(column([early] * 60 + [late]))["x"].to_pylist() == expected[:1] * 60 + expected[1:]


def test_a_stray_word_is_named_with_its_true_line(read, any_blocks):
    text = 'note,age\r\n"two\r\nlines",1\r\n\r\n,\r\n' + "a,30\r\n" * 1198 + "a,forty\r\n"
    with pytest.raises(ValueError, match=r"'age' is numeric, but line 1,204 of t.csv holds 'forty'.*categ"):
        read(text)


def test_wanted_columns(read):
    stray = column([1] * 19 + ["forty"])
    for wanted in Choices.of(ignore=["x"]), Choices.of(ignore=[1, 7, "y"]), Choices.of(columns=["name"]):
        assert read(stray, choices=wanted)["x"].to_pylist() == ["1"] * 19 + ["forty"]
    assert read(stray, missing=["forty"])["x"].to_pylist() == [1] * 19 + [None]
    assert read(column([1] * 18 + ["forty"]))["x"].type == pa.string()
    assert read(column(["007"]), choices=Choices.of(numeric=["x"]))["x"].to_pylist() == [7]
    with pytest.raises(ValueError, match="line 3 of t.csv holds 'b'"):
        read(column([1, "b"]), choices=Choices.of(numeric=["x"]))


@pytest.mark.parametrize("last", [-5, "05", "+5", "5.0", " 5", "NA"])
def test_keys_travel_unchanged(read, any_blocks, last):
    found = read(column([1] * 30 + [last]), choices=Choices.of(key=["x"]))["x"].to_pylist()
    assert found == [type(last)(1)] * 30 + [last]


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        (column(["1,234", "5"]), "line 2 .*'1,234'.*thousands=','", {"thousands": ","}, [1234, 5]),
        (column(["1,234", "5"]), "decimal=','", {"decimal": ","}, [1.234, 5]),
        ("a;x\nb;1.234\n", "thousands='.'", {"thousands": "."}, [1234]),
        (column(["01/02/2024"]), "dayfirst=True", {"dayfirst": True}, [date(2024, 2, 1)]),
        ("a,1\nb,2\n", "header=None", {"header": None}, [1, 2]),
        ("a,yes\nb,no\na,no\nb,yes\n", "header=None", {"header": None}, ["yes", "no", "no", "yes"]),
        ("country,2020\nPeru,2\n", "header=0", {"header": 0}, [2]),
        ("a,b\nc,d,x\ne,f,1\ng,h,2\n", "line 2 .*skiprows", {"skiprows": 1}, [1, 2]),
        ("a x\n1 2\n3 4\n", "sep=' '", {"sep": " "}, [2, 4]),
    ],
)
def test_an_option_settles_what_is_ambiguous(read, text, message, options, expected):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **options).columns[-1].to_pylist() == expected


def test_other_columns_settle_a_convention_with_a_note(read, caplog):
    text = "a;b\n0,5;1.250\n"
    assert read(text).to_pydict() == {"a": [0.5], "b": [1250]}
    assert caplog.messages == ["Column 'b' is read with decimal=',', as in '1.250'."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (PENGUINS + "Adelie,Dream\n", "8 columns, but line 346 of t.csv has 2"),
        (PENGUINS + "Total,,15021.3,5865.7,68713,1437000,,\n", "totals: line 346"),
        (PENGUINS + "All,,15021.3,5865.7,68713,4201.8,,\n,,,,,,,\n", "totals: line 346"),
        (column([1.5, 2, 3, 4]) + ",10.5\n", "totals: line 6 of t.csv adds up"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 .*never closed"),
        (PENGUINS.encode() + b"\xe9,,,,,,,\n", "0xe9 on line 346"),
        (column(["1.5", "2,5"]), "mixes decimal marks"),
        ("a,b\n-,-\n1,x\n", "line 2 .* more of the header"),
        (column(["$1", "€2"]), "mixes units"),
        (column(["0.5", "50%"]), "mixes units"),
        (column(["13/01/2024", "01/13/2024"]), "mixes day-first"),
        (column(["2024-01-01 10:00", "2024-01-01 10:00Z"]), "without a zone"),
        (column(["2024-01-01"] * 30 + ["2024-02-30"]), "holds dates, but line 32"),
        ("," * 10_000 + "a\n", "the limit is 10,000"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_refusals(parse, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        parse(text)
    assert "\n" not in str(caught.value)


def test_a_long_line_is_refused(parse, monkeypatch):
    monkeypatch.setattr(splitting, "MOST_ROW_BYTES", 2**20)
    with pytest.raises(ValueError, match="line 3 .* limit of 1 MB"):
        parse("a,b\n1,2\n3," + "x" * 2**21)


def test_an_option_that_the_file_contradicts(parse):
    with pytest.raises(ValueError, match="does not fit decimal=','.*'1.5'"):
        parse(column(["1.5"]), decimal=",")


@pytest.mark.parametrize("options", [{"sep": "::"}, {"decimal": ";"}, {"skiprows": -1}, {"header": "yes"}])
def test_bad_options(parse, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        parse(PENGUINS, **options)


def test_small_and_odd_tables(read):
    assert read("a,b\n").to_pydict() == {"a": [], "b": []}
    assert len(read("a,b\n0,0\n1,0\n0,0\n0,0\n1,0\n")) == 5
    assert len(read("sex,n\nTotal,3\nmale,1\nTotal,2\n")) == 3
    assert len(read(PENGUINS + "Total,,100,2,3,4,,\n")) == 345
    assert read("a\n1\n2\n").to_pydict() == {"a": [1, 2]}
    assert read("town\nNew York\nLe Havre\n").to_pydict() == {"town": ["New York", "Le Havre"]}
    assert read("size,colour\nbig,red\nbig,'blue'\n")["colour"].to_pylist() == ["red", "'blue'"]
    assert read(",a\n0,x\n1,y\n").column_names == ["Unnamed: 0", "a"]
    assert read("1, a, ?\n", header=None).to_pydict() == {"0": [1], "1": ["a"], "2": ["?"]}
    assert read("a,b\n1,2\n-9,-9\n", missing=["-9"]).to_pydict() == {"a": [1, None], "b": [2, None]}


def test_several_files(read):
    assert read("a,b\n1,x\n", "b;a\ny;2,5\n").to_pydict() == {"a": [1.0, 2.5], "b": ["x", "y"]}
    with pytest.raises(ValueError, match="'b', 'c' are in only one of"):
        read("a,b\n1,x\n", "a,c\n1,x\n")


def test_reading_by_a_models_types(read, parse):
    formats = parse("n;day\n1,5;13/01/2024\n").schema.conventions
    assert formats == {"n": Convention(decimal=","), "day": Convention(dayfirst=True)}
    fields = {
        "n": (pa.decimal128(9, 3), "1,250", 1.25),
        "day": (pa.date32(), "01/02/2024", date(2024, 2, 1)),
        "2020": (pa.dictionary(pa.int8(), pa.string()), "12", "12"),
        "count": (pa.int32(), "007", 7),
        "gap": (pa.float32(), "NA", None),
        "flag": (pa.bool_(), "1", True),
        "at": (pa.timestamp("ns", "Europe/Paris"), "2024-01-01 01:00", datetime(2024, 1, 1, tzinfo=UTC)),
        "wait": (pa.duration("s"), "0:01:00", timedelta(minutes=1)),
    }
    wanted = Choices(
        fitted=Schema.of({name: field[0] for name, field in fields.items()}, conventions=formats)
    )
    header = ";".join(fields) + ";other\n"
    table = read(header + ";".join(field[1] for field in fields.values()) + ";03/04/05x\n", choices=wanted)
    assert table.to_pylist() == [{name: field[2] for name, field in fields.items()} | {"other": "03/04/05x"}]
    assert read(header, choices=wanted).schema.field("at").type == fields["at"][0]
    with pytest.raises(ValueError, match="'x' is true or false, but line 2 of t.csv holds '2'"):
        read(column([2]), choices=Choices(fitted=Schema.of({"x": pa.bool_()})))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("a,b\n" + "1,2\n" * 30 + "x,y\n", "Correct it, or pass --missing x,y or --categorical a,b."),
        (column(["1,234", "5"]), "Pass --thousands ',' or --decimal ','."),
        (column(["01/02/2024"]), "Pass --dayfirst or --no-dayfirst."),
        (column(["$1", "€2"]), "Correct one, or pass --categorical x."),
        ("a,1\nb,2\n", "Pass --header none, or --header 0 if"),
        ("a,b\n-,-\n1,x\n", "Pass --skiprows '[1]', or --header 0 if"),
        (PENGUINS + "Adelie,Dream\n", "pass --sep if the separator is not ',', or --skiprows if"),
        (column([1.5, 2, 3, 4]) + ",10.5\n", "Pass --skiprows '[5]', or"),
        ("a x\n1 2\n3 4\n", "Pass --sep ' ', or --sep ',' if"),
        (b"a,b\n\xe9,1\n", "such as --encoding cp1252 for"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_advice_is_spelt_for_the_command_line_even_after_a_trip_from_a_worker(parse, text, advice):
    with pytest.raises(ValueError) as caught:
        parse(text)
    assert advice in for_command_line(pickle.loads(pickle.dumps(caught.value)))


def test_a_notice_carries_its_options(parse, caplog):
    parse(column(["2,1", "3"]))
    (record,) = caplog.records
    assert record.msg.options == [Option("decimal", ","), Option("categorical", ["x"])]


@pytest.mark.parametrize("name", ["t.csv", "t.csv.xz"])
@pytest.mark.parametrize("stray", [b"\xe9,a\n", b"\xc3,\xa9\n", b"a,\xc3\na,\xa9\n"])
def test_a_stray_byte_far_down_is_named(read, monkeypatch, name, stray):
    """The two halves of é are no letter if they lie in two fields."""
    monkeypatch.setattr(splitting, "BATCH_BYTES", 8000)
    rows = "Málaga,b\n".encode() * 3000
    content = b"town,kind\n" + rows + stray + rows
    with pytest.raises(ValueError, match=r"on line 3,002 of .* is not UTF-8"):
        read(lzma.compress(content) if name.endswith("xz") else content, name=name)


@pytest.mark.parametrize(
    ("usual", "rare", "expected"),
    [
        (["1", "-20", ""], "NA", [1, -20, None, None]),
        (["1", "20"], "007", ["1", "20", "007"]),
        (["1", "20"], "2.5", [1.0, 20.0, 2.5]),
        (["1.5", "0.25"], "NaN", [1.5, 0.25, None]),
        (["0,5", "1,25"], "1.000,5", [0.5, 1.25, 1000.5]),
        (["2024-01-31"], "2024-02-29", [date(2024, 1, 31), date(2024, 2, 29)]),
    ],
)
def test_one_rare_value_counts_in_a_long_column_of_repeats(read, usual, rare, expected):
    values = usual * repeats.FEWEST_ROWS + [rare]
    assert read(column(values))["x"].to_pylist() == expected[:-1] * repeats.FEWEST_ROWS + expected[-1:]


@pytest.mark.parametrize("encoding", [None, "utf-16", "cp1252"])
def test_a_quoted_line_end_stays_whole_wherever_a_block_ends(read, monkeypatch, encoding):
    values = ["é\r\nb", "c\r\n\nd", "e\r\r\nf"] * 20
    content = column(values).replace('"\n', '"\r\n').removesuffix("\n").encode(encoding or "utf-8")
    for block_bytes in range(40, 50):
        monkeypatch.setattr(splitting, "BATCH_BYTES", block_bytes * splitting.MOST_BLOCKS)
        assert read(content, encoding=encoding)["x"].to_pylist() == values
