"""A database gives the labels of `predict`, or stops with an error that names the column."""

import glob
import json
import os
import shutil
import socket
import sqlite3
import tempfile
import unicodedata
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
import sqlglot

import daskproto as dp
from daskproto.cli import main
from daskproto.table.runner import Runner
from tests.tables import blobs, run

N_ROWS = 3000
QUERY_ERRORS = (duckdb.Error, sqlite3.Error, pd.errors.DatabaseError, psycopg.Error)
# Text that a query must quote, or must not fold.
NASTY = [
    "it's",
    'say "hi"',
    "back\\slash\\",
    "'); DROP TABLE t; --",
    "100%s :x ?",
    "two\nlines",
    "Zürich",
    "Straße",
    "Москва",
    "M",
    "m",
]
ODD_NAME = "a \"b\" 'c' -- ;"
WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


@pytest.fixture(scope="module")
def postgres_address():
    """A private server on loopback. It refuses to run as root, so root runs it as the package's user."""
    folders = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    if not folders and not os.environ.get("REQUIRE_POSTGRES"):
        pytest.skip("PostgreSQL is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as data:
        user = {"user": "postgres", "cwd": data} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(data, "postgres")
        run(f"{folders[-1]}/initdb", "-D", data, "-U", "test", "-E", "UTF8", "--locale=C.UTF-8", "-N", **user)
        control = f"{folders[-1]}/pg_ctl", "-D", data, "-w"
        run(*control, "-l", f"{data}/log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start", **user)
        try:
            yield f"host=127.0.0.1 port={port} user=test dbname=postgres"
        finally:
            run(*control, "-m", "immediate", "stop", **user)


def on_duckdb(frame, query):
    with duckdb.connect() as database:
        database.register("my table", frame)
        return database.sql(query).df()


def on_sqlite(frame, query):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("my table", database, index=False)
        return pd.read_sql(query, database)


def on_postgres(address, frame, query):
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "m": "interval", "O": "text"}
    type_names = [
        "timestamptz" if getattr(dtype, "tz", None) else types[dtype.kind] for dtype in frame.dtypes
    ]
    quoted = ('"' + str(name).replace('"', '""') + '"' for name in frame)
    columns = (f"{name} {type_name}" for name, type_name in zip(quoted, type_names, strict=True))
    with psycopg.connect(address) as database, database.cursor() as cursor:
        cursor.execute(f'CREATE TEMPORARY TABLE "my table" ({", ".join(columns)})')
        with cursor.copy('COPY "my table" FROM STDIN') as copy:
            for place, row in enumerate(frame.astype(object).to_numpy()):
                gaps_are_nan = place % 2  # both are missing
                values = []
                for value, dtype in zip(row, frame.dtypes, strict=True):
                    stays_nan = gaps_are_nan and dtype.kind == "f"
                    values.append(None if pd.isna(value) and not stays_nan else value)
                copy.write_row(values)
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def scored(request):
    """A function that runs a model's query on a frame, in each database in turn."""

    def scored(model, frame):
        query = model.to_sql("my table", request.param)
        if request.param == "postgres":
            return on_postgres(request.getfixturevalue("postgres_address"), frame, query)
        if request.param == "duckdb":
            return on_duckdb(frame, query)
        return on_sqlite(frame, query)

    scored.dialect = request.param
    return scored


def everything(seed):
    """A table with every kind of column, and gaps in most."""
    rng = np.random.default_rng(seed)
    frame = blobs(N_ROWS, 5, seed=0, spread=1.5).sample(frac=1, random_state=seed)
    frame = frame.reset_index(drop=True).assign(
        amount=rng.lognormal(3, 1.5, N_ROWS) * rng.choice([1, 1, 1, -1], N_ROWS),
        wait=rng.choice([1, 2, 5, 9, 999], N_ROWS),
        hour=rng.integers(0, 24, N_ROWS),
        day=rng.choice(WEEK, N_ROWS),
        size=rng.choice(["small", "mid", "big"], N_ROWS),
        lat=rng.normal(-17, 3, N_ROWS),
        lon=(rng.normal(0, 4, N_ROWS)) % 360 - 180,
        joined=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 10**8, N_ROWS), "s"),
        took=pd.to_timedelta(rng.integers(0, 9000, N_ROWS), "s").as_unit("ns"),
        flag=rng.random(N_ROWS) < 0.3,
        zip=rng.choice([10001, 94110, 60614], N_ROWS),
        **{ODD_NAME: rng.choice(NASTY, N_ROWS)},
    )
    gappy = [name for name in frame if name not in ("flag", "wait")]
    return frame.assign(**frame[gappy].mask(rng.random((N_ROWS, len(gappy))) < 0.05))


def respelt(frame):
    """New rows, as people type them: in other spellings, with unseen levels and wild values."""
    text = frame[ODD_NAME]
    rows = np.arange(N_ROWS) % 8
    changes = [str.upper, str.lower, " {}\t".format, lambda x: unicodedata.normalize("NFD", x)]
    for row, change in enumerate(changes):
        text = text.mask(rows == row, text.map(change, na_action="ignore"))
    return frame.assign(
        **{ODD_NAME: text},
        c0=frame["c0"]
        .mask(rows == 0, "new")
        .mask(rows == 1, " ")
        .mask(rows == 2, "N/A")
        .mask(rows == 3, "unknown"),
        size=frame["size"].mask(rows == 4, "BIG").mask(rows == 5, "huge"),
        zip=frame["zip"].mask(rows == 6, 5),
        x0=frame["x0"].mask(rows == 7, 40),
    )


def assert_labels_of_predict(found, model, frame):
    """A database works in doubles, so a rare row may go the other way in a near tie."""
    labels = found["cluster"].to_numpy()
    expected = model.predict(frame)
    costs = model.transform(frame)
    wrong = np.flatnonzero(labels != expected)
    assert len(wrong) <= len(frame) / 1000
    np.testing.assert_allclose(costs[wrong, labels[wrong]], costs[wrong, expected[wrong]], rtol=1e-4)


KINDS = {
    "ordered": {"size": ["small", "mid", "big"]},
    "cyclic": {"hour": 24, "day": WEEK},
    "location": ("lat", "lon"),
}


@pytest.mark.parametrize(
    "parameters",
    [
        KINDS | {"column_weights": {"location": 1, ODD_NAME: 2, "c0": 2, "took": 1, "joined": 1, "wait": 1}},
        KINDS | {"objective": "classic", "log": ["amount"], "column_weights": {"x1": 0}},
        {"objective": "classic", "scale": "minmax", "dissimilarity": "hybrid", "coordinates": ["lat", "lon"]},
        {"scale": None, "columns": ["x0", "x1", "flag", ODD_NAME], "numeric": ["flag"], "fold_levels": False},
    ],
    ids=["balanced", "classic", "hybrid", "unscaled"],
)
def test_a_database_gives_the_labels_of_predict(scored, parameters):
    model = dp.KPrototypes(6, random_state=0, **parameters)
    model.fit(everything(0), missing={"wait": [999], "c0": ["unknown"]}).save("model.json")
    frame = respelt(everything(1)).assign(extra=1)
    found = scored(dp.load_model("model.json"), frame)
    assert found.columns.tolist() == [*frame.columns, "cluster"]
    assert_labels_of_predict(found, model, frame)


def test_names_stay_text_and_blank_rows_have_none(scored):
    frame = blobs(500, missing=0.5)
    model = dp.KPrototypes(len(NASTY), random_state=0).fit(frame).rename(NASTY)
    found = scored(model, frame)
    assert_labels_of_predict(found, model, frame)
    assert -1 in found["cluster"].tolist()
    assert found["name"].fillna("").tolist() == [[*NASTY, ""][label] for label in found["cluster"]]


@pytest.mark.parametrize(("k", "numbers", "categories"), [(1, 1, 0), (150, 2, 1), (2, 150, 30), (3, 0, 2)])
def test_any_shape(scored, k, numbers, categories):
    frame = blobs(600, numbers=numbers, categories=categories)
    model = dp.KPrototypes(k, random_state=0).fit(frame)
    assert_labels_of_predict(scored(model, frame), model, frame)


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "spark"])
def test_other_dialects_parse_and_keep_text_as_text(dialect):
    model = dp.KPrototypes(len(NASTY), random_state=0, **KINDS).fit(everything(0)).rename(NASTY)
    (query,) = sqlglot.parse(model.to_sql('sales."a.b"; DROP', dialect), dialect)
    assert {each.this for each in query.find_all(sqlglot.exp.Literal)} >= set(NASTY)
    assert ODD_NAME in {each.name for each in query.find_all(sqlglot.exp.Column)}
    assert [table.parts[0].name for table in query.find_all(sqlglot.exp.Table)] == ["sales"]


def one_column(values, **read_options):
    """A model with a cluster for each value, so that a value that is misread gets another label."""
    frame = pd.DataFrame({"v": pd.concat([pd.Series(values)] * 20, ignore_index=True)})
    n_clusters = len(set(values))
    model = dp.KPrototypes(n_clusters, random_state=0, objective="classic", columns=["v"])
    model.fit(frame, **read_options).save("model.json")
    return dp.load_model("model.json")


def assert_same_labels(scored, model, values):
    frame = pd.DataFrame({"v": values})
    assert scored(model, frame)["cluster"].tolist() == model.predict(frame).tolist()


def error_of(scored, model, frame):
    with pytest.raises(QUERY_ERRORS) as caught:
        scored(model, frame)
    # pandas quotes the whole query, which has the text of every message.
    return str(caught.value.__cause__ or caught.value)


def times(*texts):
    return pd.to_datetime(list(texts), format="ISO8601")


# Each has values as text, and the same values typed.
SPELT = {
    "money": (["$1,200", "$25", "$300.50", "($4,000)", "-$75", "$900-"], [1200, 25, 300.5, -4000, -75, -900]),
    "whole money": (["25 kr", "70 kr", "1\xa0300 kr", "−200 kr"], [25, 70, 1300, -200]),
    "decimal commas": (["1.234", "1,5", "2.500,25 €", "-300,75", ",5"], [1234, 1.5, 2500.25, -300.75, 0.5]),
    "exponents": (["1e-1", "-2.5E1", "+70", "1'000"], [0.1, -25, 70, 1000]),
    "percent": (["12%", "5.5 %", "80%"], [12, 5.5, 80]),
    "booleans": (["TRUE", "false"], [True, False]),
    "day first": (
        ["25/01/2020", "1/2/2020", "02/01/2020", "3/11/2020"],
        times("2020-01-25", "2020-02-01", "2020-01-02", "2020-11-03"),
    ),
    "two spellings": (
        ["2/24/11", "2/12/11", "12-03-2011", "25-06-2011", "1/1/99"],
        times("2011-02-24", "2011-02-12", "2011-03-12", "2011-06-25", "1999-01-01"),
    ),
    "times": (
        ["13.01.2020 9:30", "13.01.2020 21:30:15", "2020-01-13T04:00:00.5", "13.01.2020"],
        times("2020-01-13 09:30", "2020-01-13 21:30:15", "2020-01-13 04:00:00.5", "2020-01-13"),
    ),
    "zones": (
        ["2020-01-13T09:00:00Z", "2020-01-13 09:00:00+02:00", "2020-01-13 09:00-05:00"],
        times("2020-01-13 09:00Z", "2020-01-13 07:00Z", "2020-01-13 14:00Z"),
    ),
    "durations": (
        ["1:30", "-0:45:30.5", "26:00:00", "2 days 01:00:00", "-1 days +20:00:00", "3 days"],
        pd.to_timedelta([5400, -2730.5, 93600, 176400, -14400, 259200], "s"),
    ),
}


@pytest.mark.parametrize("kind", SPELT)
def test_a_column_read_from_text_may_be_text_or_typed(scored, kind):
    texts, typed = SPELT[kind]
    model = one_column([*texts], missing=["unknown"])
    assert len(set(model.predict(pd.DataFrame({"v": texts})))) == len(texts)
    assert_same_labels(scored, model, [*texts, f" {texts[0]}\t", "N/A", "#DIV/0!", "-", "", "unknown", None])
    if kind == "durations" and scored.dialect == "sqlite":
        assert "unknown unit" in error_of(scored, model, pd.DataFrame({"v": typed}))
    else:
        assert_same_labels(scored, model, typed)


@pytest.mark.parametrize(
    ("kind", "stray"),
    [
        *(("money", each) for each in ["1,5", "1.234,56", "0,123", "1234,567", "1,2345", "5k", "1.2.3", "$"]),
        ("whole money", "1,234"),
        ("decimal commas", "1.5"),
        ("booleans", "yes"),
        ("day first", "01/25/2020"),
        ("day first", "01-02-2020"),
        ("day first", "2020-01-01 10:00+02:00"),
        ("day first", "43831"),
        ("zones", "2020-01-13 09:00:00"),
        ("durations", "90"),
        ("durations", "1:30 PM"),
    ],
)
def test_text_in_another_spelling_stops_the_query(scored, kind, stray):
    texts = SPELT[kind][0]
    message = error_of(scored, one_column(texts), pd.DataFrame({"v": [*texts, stray]}))
    assert f"column v holds [{stray}], which is not" in message


def test_a_model_that_kept_no_spelling_reads_dates_in_its_order(scored):
    texts = SPELT["day first"][0]
    one_column(texts)
    saved = json.loads(Path("model.json").read_text())
    del saved["objective"]["date_orders"]
    Path("model.json").write_text(json.dumps(saved))
    assert_same_labels(scored, dp.load_model("model.json"), texts)


def test_a_zone_that_the_fit_lacked_stops_the_query(scored):
    model = one_column(SPELT["times"][0])
    assert "without a time zone" in error_of(scored, model, pd.DataFrame({"v": SPELT["zones"][1]}))


def test_codes_that_lost_their_zeros_keep_their_levels(scored):
    model = one_column(["00501", "10001", "02134", "09007199254740993"])
    assert_same_labels(scored, model, [2134, 10001, 501, 7, 9007199254740993, 9007199254740992])
    assert_same_labels(scored, model, [2134.0, 10001.0, 501.0, np.nan])
    assert_same_labels(scored, model, ["02134", "2134", "10001", "00501", "501", None])
    lettered = one_column(["00501", "A1", "B2"])
    assert "the fit had text" in error_of(scored, lettered, pd.DataFrame({"v": [501]}))


def test_odd_spaces_fold_and_rare_spellings_are_not_taken_for_unseen(scored):
    model = one_column(["Boston", "New York", "São\xa0Paulo", "ﬁji"])
    spaced = ["new\xa0york", "New\u2009York", "\u3000New York\x0b", "SÃO PAULO", "são\u202fpaulo", "\u2003"]
    assert_same_labels(scored, model, [*spaced, "Boston", "FIJI", "ﬁji", "Köln", "東京"])
    assert "rare spelling" in error_of(scored, model, pd.DataFrame({"v": ["Ｎew York"]}))


def test_a_blank_level_of_an_order_keeps_its_rank(scored):
    levels = ["low", "", "high"]
    model = one_column(pd.Categorical(levels, levels, ordered=True))
    assert_same_labels(scored, model, [*levels, " ", None])


def test_booleans_may_be_numbers_and_numbers_booleans(scored):
    assert_same_labels(scored, one_column([True, False]), [1.0, 0.0, np.nan])
    assert_same_labels(scored, one_column([0, 1]), [True, False])


@pytest.mark.parametrize("parameters", [{}, {"objective": "classic", "log": ["v"]}, {"cyclic": {"v": 24}}])
def test_tiny_and_huge_values_are_scored_and_infinity_is_not(scored, parameters):
    model = dp.KPrototypes(3, random_state=0, **parameters).fit(pd.DataFrame({"v": [-9.5, 0, 9.5] * 20}))
    huge = [] if "cyclic" in parameters else [1e200, -1e308]
    assert_same_labels(scored, model, [1e-200, -1e-307, 9.5, *huge])
    assert "which is infinite" in error_of(scored, model, pd.DataFrame({"v": [np.inf]}))


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(("cluster", "name"), [("cluster", "name"), ("CLUSTER", "Name")])
def test_the_tables_own_cluster_is_renamed_and_its_name_is_kept(scored, cluster, name, clustered):
    frame = blobs(300).assign(**{cluster: np.arange(300) * 0.5, name: ["a", "b"] * 150})
    frame["source_cluster"] = "x"
    model = dp.KPrototypes(3, random_state=0, ignore=[] if clustered else [cluster, name])
    found = scored(model.fit(frame).rename(["p", "q", "r"]), frame)
    assert_labels_of_predict(found, model, frame)
    assert found["cluster_name"].tolist() == ["pqr"[label] for label in found["cluster"]]
    assert found[f"source_source_{cluster}"].tolist() == frame[cluster].tolist()
    assert found[name].tolist() == frame[name].tolist()
    assert len(found.columns) == len(frame.columns) + 2


@pytest.mark.parametrize("column", ["cluster", "Cluster", "NAME"])
def test_such_a_column_that_the_fit_lacked_is_renamed_or_stops_the_query(scored, column):
    model = dp.KPrototypes(3, random_state=0).fit(blobs(300)).rename(["p", "q", "r"])
    frame = blobs(300).assign(**{column: 7})
    if scored.dialect == "duckdb":
        found = scored(model, frame)
        assert_labels_of_predict(found, model, frame)
        assert set(found["name"]) == set("pqr")
        assert set(found[f"source_{column}"]) == {7}
    else:
        message = error_of(scored, model, frame).lower()
        assert "ambiguous" in message
        assert column.lower() in message


def test_the_size_of_the_calculation_grows_no_faster_than_k():
    """DuckDB spells `CASE x WHEN y` out as `CASE WHEN x = y`, which its parse tree shows."""
    frame = blobs(600)
    sizes = []
    for k in (20, 160):
        query = dp.KPrototypes(k, random_state=0).fit(frame).to_sql("t")
        with duckdb.connect() as database:
            (tree,) = database.execute("SELECT json_serialize_sql(?)", [query]).fetchone()
        assert '"error":false' in tree[:20]
        sizes.append(len(tree))
    assert sizes[1] < 8 * sizes[0]


def n_projected(plan):
    """Count the expressions in DuckDB's plan."""
    own = [node["extra_info"].get("Projections", []) for node in plan]
    counts = [1 if isinstance(each, str) else len(each) for each in own]
    return sum(counts) + sum(n_projected(node["children"]) for node in plan)


def test_duckdb_does_not_search_the_costs_for_repeats():
    """That search takes quadratic time. It would show as an expression for each prototype and number."""
    frame = blobs(600, numbers=10)
    counts = []
    for k in (5, 25):
        query = dp.KPrototypes(k, random_state=0).fit(frame).to_sql("t")
        with duckdb.connect() as database:
            database.register("t", frame)
            plan = database.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchone()[1]
        counts.append(n_projected(json.loads(plan)))
    assert 0 < (counts[1] - counts[0]) / 20 < 10


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_each_format(scored, version):
    folder = Path(__file__).parents[1] / "formats" / str(version)
    model = dp.load_model(folder / "model.json")
    table = dp.open_store(folder / "store.zarr").table()
    rows = Runner(table).head(list(table.schema.columns), table.n_rows)
    frame = pa.table(dict(rows.columns)).to_pandas()
    frame = frame.astype({name: object for name in frame.select_dtypes("category")})
    assert_labels_of_predict(scored(model, frame), model, frame)


def test_snowflake_gets_no_exact_number_with_an_exponent():
    query = one_column(SPELT["times"][0]).to_sql("t", "snowflake")
    literals = list(sqlglot.parse_one(query, "snowflake").find_all(sqlglot.exp.Literal))
    assert isinstance(next(each for each in literals if each.this == "1e-6").parent, sqlglot.exp.Cast)
    assert all(each.is_int for each in literals if each.is_number)


def test_a_query_too_long_for_bigquery_is_refused():
    model = one_column([letter * 400_000 for letter in "abc"])
    with pytest.raises(ValueError, match="characters, and bigquery takes 1,048,576"):
        model.to_sql("t", "bigquery")


def test_the_command_prints_the_query(capsys):
    model = dp.KPrototypes(3).fit(blobs())
    model.save("model.json")
    assert main(["sql", "model.json", "t", "--dialect", "sqlite"]) == 0
    assert capsys.readouterr().out.strip() == model.to_sql("t", "sqlite")
    assert main(["sql", "model.json", "t", "--dialect", "oracle"]) == 1
    assert Path("model.json").exists() and "must be one of duckdb" in capsys.readouterr().err
