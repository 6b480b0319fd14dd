import glob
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
import pytest
import sqlglot

import daskproto as dp
from daskproto.cli import main
from tests.tables import blobs, run

N = 3000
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
    quoted = ('"' + str(name).replace('"', '""') + '"' for name in frame)
    columns = (f"{name} {types[dtype.kind]}" for name, dtype in zip(quoted, frame.dtypes, strict=True))
    with psycopg.connect(address) as database, database.cursor() as cursor:
        cursor.execute(f'CREATE TEMPORARY TABLE "my table" ({", ".join(columns)})')
        with cursor.copy('COPY "my table" FROM STDIN') as copy:
            for place, row in enumerate(frame.astype(object).to_numpy()):
                gaps_are_nan = place % 2  # both are missing
                copy.write_row(
                    [
                        None if pd.isna(x) and not (gaps_are_nan and dtype.kind == "f") else x
                        for x, dtype in zip(row, frame.dtypes, strict=True)
                    ]
                )
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def scored(request):
    def scored(model, frame):
        query = model.to_sql("my table", request.param)
        if request.param == "postgres":
            return on_postgres(request.getfixturevalue("postgres_address"), frame, query)
        return (on_duckdb if request.param == "duckdb" else on_sqlite)(frame, query)

    return scored


def everything(seed):
    rng, frame = (
        np.random.default_rng(seed),
        blobs(N, 5, seed=0, spread=1.5).sample(frac=1, random_state=seed),
    )
    frame = frame.reset_index(drop=True).assign(
        amount=rng.lognormal(3, 1.5, N) * rng.choice([1, 1, 1, -1], N),
        wait=rng.choice([1, 2, 5, 9, 999], N),
        hour=rng.integers(0, 24, N),
        day=rng.choice(WEEK, N),
        size=rng.choice(["small", "mid", "big"], N),
        lat=rng.normal(-17, 3, N),
        lon=(rng.normal(0, 4, N)) % 360 - 180,
        joined=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 10**8, N), "s"),
        took=pd.to_timedelta(rng.integers(0, 9000, N), "s").as_unit("ns"),
        flag=rng.random(N) < 0.3,
        zip=rng.choice([10001, 94110, 60614], N),
        **{ODD_NAME: rng.choice(NASTY, N)},
    )
    gappy = [name for name in frame if name not in ("flag", "wait")]
    return frame.assign(**frame[gappy].mask(rng.random((N, len(gappy))) < 0.05))


def respelt(frame):
    """New rows, as people type them: in other spellings, with unseen levels and wild values."""
    text, rows = frame[ODD_NAME], np.arange(N) % 8
    for row, change in enumerate(
        [str.upper, str.lower, " {}\t".format, lambda x: unicodedata.normalize("NFD", x)]
    ):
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
    labels, expected = found["cluster"].to_numpy(), model.predict(frame)
    costs, wrong = model.transform(frame), np.flatnonzero(labels != expected)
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


def test_the_command_prints_the_query(capsys):
    (model := dp.KPrototypes(3).fit(blobs())).save("model.json")
    assert main(["sql", "model.json", "t", "--dialect", "sqlite"]) == 0
    assert capsys.readouterr().out.strip() == model.to_sql("t", "sqlite")
    assert main(["sql", "model.json", "t", "--dialect", "oracle"]) == 1
    assert Path("model.json").exists() and "must be one of duckdb" in capsys.readouterr().err
