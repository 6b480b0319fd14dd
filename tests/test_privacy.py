"""What users share (a model, a report, a pickle, a terminal) holds no more than it should."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from tests.tables import blobs

EMAILS = [f"user{row % 200}@work" for row in range(2000)]
EMAILS[:20] = ["shared@work"] * 20
FRAME = blobs().assign(email=EMAILS, phone=5_550_100_000 + np.arange(2000) * 7)


def everything_shared(model, *table):
    model.save("model.json")
    model.report("report.html", *table)
    return Path("model.json").read_bytes() + Path("report.html").read_bytes()


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("params", [{"ignore": ["email", "phone"]}, {"columns": ["x0", "c0"]}])
def test_rare_levels_of_a_left_out_column_are_pooled(params, stored, ordered):
    frame = FRAME.astype({"email": pd.CategoricalDtype(ordered=True)}) if ordered else FRAME
    model = dp.KPrototypes(3, **params).fit(dp.ingest(frame, "store", chunk_rows=700) if stored else frame)
    shared = everything_shared(model) + pickle.dumps(model)
    assert b"shared@" in shared and b"user1" not in shared
    assert b"5550100000" not in shared and b"5550113993" not in shared
    emails = model.profile().query("column == 'email'")
    assert (emails["share"] * emails["size"]).groupby(emails["level"]).sum().round().to_dict() == {
        "(other)": 1980,
        "shared@work": 20,
    }


@pytest.mark.parametrize("rows", [9, 1000])
def test_a_level_needs_10_rows_and_1_percent(rows):
    frame = pd.concat([FRAME[: min(rows, 20)], *[FRAME[20:]] * (rows > 20) * 2, FRAME[20:60]])
    assert b"shared@" not in everything_shared(dp.KPrototypes(3, ignore=["email"]).fit(frame))
    dp.KPrototypes(3, ignore=["email"]).fit(FRAME).report("report.html", frame)
    assert "shared@" not in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("chunk_rows", [None, 700])
def test_a_pickle_holds_no_credentials(s3, chunk_rows):
    remote = {"storage_options": s3.options}
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    store = dp.ingest(FRAME, "s3://bucket/store", chunk_rows=chunk_rows, **remote)
    for source in (store, "s3://bucket/t.parquet"):
        model = dp.KPrototypes(3, chunk_rows=chunk_rows).fit(source, **remote)
        assert b"dummy" not in (pickled := pickle.dumps(model))
        assert pickle.loads(pickled).predict(FRAME).tolist() == model.labels_.compute().tolist()


def test_the_terminal_is_sent_no_escapes(capsys):
    names = {"x0": "a\x1b[2Jb", "c0": "c\x1b]0;d\x07", "seven": "e\x9bf"}
    blobs().assign(seven=7).replace("level0", "\x1b[31m").rename(columns=names).to_parquet("t.parquet")
    assert main(["ingest", "t.parquet", "store"]) == main(["info", "store"]) == 0
    assert main(["cluster", "store", "-o", "out"]) == main(["info", "out/model.json"]) == 0
    assert main(["cluster", "store", "--ignore", "nothing"]) == 1
    printed = "".join(capsys.readouterr())
    assert r"a\x1b[2Jb" in printed and printed.replace("\n", "").isprintable()
