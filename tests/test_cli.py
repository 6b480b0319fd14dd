import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from tests.tables import COMMAND, FLIGHTS, PENGUINS, ROOT, assert_same_model, blobs, wait_for


def command(*words):
    return main([str(word) for word in words])


def test_ingest_cluster_predict_and_info(capsys):
    frame = blobs().assign(shop=np.arange(2000) % 3, ticket=[f"{row:05}" for row in range(2000)])
    frame.to_csv("table.csv", sep=";", decimal=",", index=False)
    assert command("ingest", "table.csv", "store", "--key", "shop,ticket", "--chunk-rows", 700) == 0
    assert command("cluster", "store", "-k", 4, "-o", "out") == 0
    output, model = capsys.readouterr().out, dp.load_model("out/model.json")
    assert "2,000 rows in 3 chunks" in output and "ticket (key)" in output
    assert sorted(os.listdir("out")) == ["labels.parquet", "model.json", "prototypes.csv", "report.html"]
    assert_same_model(model, dp.KPrototypes(4, random_state=0).fit("store"))
    pd.testing.assert_frame_equal(pd.read_csv("out/prototypes.csv"), model.prototypes_)

    labels = pd.read_parquet("out/labels.parquet")
    pd.testing.assert_frame_equal(labels[["shop", "ticket"]], frame[["shop", "ticket"]])
    assert labels["cluster"].tolist() == model.predict(frame).tolist()
    assert labels["cost"].tolist() == model.transform(frame).min(axis=1).tolist()
    mode = model.prototypes_["c0"][0]
    assert f"c0: {mode} {(frame['c0'][labels['cluster'] == 0] == mode).mean():.0%}" in output

    assert (
        command("predict", "out/model.json", "table.csv", "-o", "again.csv")
        == command("info", "out/model.json")
        == 0
    )
    pd.testing.assert_frame_equal(pd.read_csv("again.csv", dtype={"ticket": str}), labels, check_dtype=False)


def test_options_reach_the_estimator(penguins):
    options = "--columns 2,3,sex --scale minmax --gamma 0.5 --column-weights sex=2"
    options += " --log auto --pruning none --seed 3 --sample-weight year"
    assert command("cluster", PENGUINS, "-k", "2..4", "-o", ".", *options.split()) == 0
    params = {"scale": "minmax", "gamma": 0.5, "column_weights": {"sex": 2}, "log": "auto", "random_state": 3}
    assert_same_model(
        dp.load_model("model.json"),
        dp.KPrototypes(range(2, 5), columns=[2, 3, "sex"], **params).fit(penguins, sample_weight="year"),
    )
    assert pd.read_parquet("labels.parquet")["row"].tolist() == list(range(344))


def test_formulas_stay_text():
    pd.DataFrame({"=name": ["=1+1"] * 2 + ["@cmd"], "x": [-1.5, -1.5, 4], "id": ["+a", "b", "c"]}).to_csv(
        "t.csv", index=False
    )
    assert (
        command("cluster", "t.csv", "-k", 2, "--key", "id", "-o", "out")
        == command("predict", "out/model.json", "t.csv", "-o", "l.csv")
        == 0
    )
    assert pd.read_csv("out/prototypes.csv").to_dict("list") == {
        "'=name": ["'=1+1", "'@cmd"],
        "x": [-1.5, pytest.approx(4)],
    }
    assert pd.read_csv("l.csv")["id"].tolist() == ["'+a", "b", "c"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cluster", "absent.csv", "-o", "out"], "absent.csv does not exist"),
        (["cluster", PENGUINS, "--ignore", "yeer", "-o", "out"], "Did you mean 'year'?"),
        (["cluster", "ages.csv"], "--categorical age"),
        (["cluster", "ages.csv", "--columns", "0"], "holds 'forty'"),
        (["cluster", PENGUINS, "-o", "ages.csv"], "is a file"),
        (["cluster", PENGUINS, "--scheduler-file", "absent.json"], "does not exist"),
        (["predict", "ages.csv", PENGUINS, "-o", "l.csv"], "not a daskproto model"),
        (["predict", "m.json", "ages.csv", "-o", "ages.csv"], "would be overwritten"),
        (["predict", "m.json", "ages.csv", "-o", "l.xlsx"], "must end in .parquet or .csv"),
        (["info", "."], "not a daskproto store"),
    ],
)
def test_an_error_is_one_line(words, message, capsys):
    Path("ages.csv").write_text("age\n" + "31\n42\n" * 30 + "forty\n")
    shutil.copy(ROOT / "tests/formats/1/model.json", "m.json")
    assert command(*words) == 1
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n"), sorted(os.listdir())) == ("", 1, ["ages.csv", "m.json"])
    assert message in output.err


def test_wrong_usage_is_status_2():
    with pytest.raises(SystemExit, match="2"):
        command("cluster", PENGUINS, "-k", "many")


def test_progress_shows_on_request(capsys):
    assert command("cluster", FLIGHTS, "-k", 3, "--progress") == 0
    assert "label" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--workers", "2"]])
def test_ctrl_c_leaves_nothing_behind(tmp_path, options):
    blobs(40_000).to_csv("table.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    words = [
        *COMMAND,
        "cluster",
        "table.csv",
        "--chunk-rows",
        "20",
        "--checkpoint",
        "saved",
        "-o",
        "out",
        *options,
    ]
    with subprocess.Popen(
        words,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        wait_for(lambda: list(Path("saved").glob("chunk-*")))
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        errors = process.communicate()[1]
    assert process.returncode == 130 and errors.endswith("daskproto: stopped\n")
    assert sorted(os.listdir()) == ["saved", "scratch", "table.csv"]
    assert [path for path in scratch.rglob("*") if path.is_file() and not path.suffix.endswith("lock")] == []
