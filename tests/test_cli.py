import ast
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from daskproto.cli.arguments import COMMANDS, parser
from daskproto.flags import flag_name
from tests.tables import COMMAND, FLIGHTS, PENGUINS, ROOT, assert_same_model, blobs, run, wait_for

PARAMETERS = {flag.name for each in COMMANDS for flag in each.flags}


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
        (["report", "m.json", "-o", "r.html", "--sep", ";"], "error: --sep says how to read a table"),
        (["ingest", "ages.csv", "store", "--append", "--chunk-rows", 9], "leave out --chunk-rows."),
        (["cluster", PENGUINS, "--title", "Birds"], "--title shapes the files"),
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


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-k many", "expected N or 2..8 or auto, not 'many'"),
        ("--scale huge", "choose from auto, robust"),
        ("--column-weights sex", "expected A=2,B=0.5"),
        ("--ordered size", "as in size=S,M,L"),
        ("--cyclic hour=,", "expected A=PERIOD"),
        ("--missing 9 --missing age=9", "either by column or for all columns"),
    ],
)
def test_wrong_usage_is_status_2(words, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        command("cluster", PENGUINS, *words.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-k AUTO --scale None", {"n_clusters": "auto", "scale": None}),
        ("--ignore a,b --ignore c", {"ignore": ["a", "b", "c"]}),
        ("--ordered a,b=x,y --ordered c=z", {"ordered": {"a": ["x", "y"], "b": ["x", "y"], "c": ["z"]}}),
        ("--cyclic h=24,m=12 --cyclic w=N,S", {"cyclic": {"h": 24, "m": 12, "w": ["N", "S"]}}),
        ("--missing ? --missing ==", {"missing": ["?", "=="]}),
        ("--skiprows 1 --sep tab", {"skiprows": 1, "sep": "\t"}),
        ("--skiprows [1] --no-dayfirst", {"skiprows": [1], "dayfirst": False}),
    ],
)
def test_only_the_given_options_are_passed_on(words, expected):
    parsed = parser().parse_args(["cluster", "t.csv", *words.split()])
    assert vars(parsed) == {"command": "cluster", "input": ["t.csv"], **expected}


def help_of(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        command(name, "--help")
    return capsys.readouterr().out


def test_help_starts_with_what_most_people_need(capsys):
    listed = re.findall(r"^  (--?[\w-]+)", help_of("cluster", capsys), re.MULTILINE)
    assert listed[:8] == ["-h", "-k", "-o", "--ignore", "--categorical", "--key", "--seed", "--outcome"]
    one_of_each_group = ["--ordered", "--keep", "--sep", "--workers", "--gamma", "--n-init"]
    assert [flag for flag in listed if flag in one_of_each_group] == one_of_each_group


def test_help_gives_the_defaults_of_the_estimator():
    flags = {flag.name: flag for each in COMMANDS for flag in each.flags}
    for name, default in dp.KPrototypes().get_params().items():
        if default is not None and not isinstance(default, bool):
            assert flags[name].value.parse(flags[name].default) == default


def test_the_example_of_every_command_runs(capsys):
    frame = blobs(300).assign(id=range(300), churned=np.arange(300) % 4 == 0)
    frame.to_csv("customers.csv", index=False)
    frame.to_csv("new.csv", index=False)
    for each in COMMANDS:
        example = re.search(r"example:\n  daskproto (.+)", help_of(each.name, capsys))[1]
        assert example.startswith(each.name)
        assert command(*shlex.split(example)) == 0


def test_help_loads_only_the_standard_library():
    script = """
import sys
before = set(sys.modules)
from daskproto.cli.arguments import parser
parser().format_help()
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert run(sys.executable, "-c", script).stdout.split() == ["daskproto"]


@pytest.mark.parametrize("name", ["sep=x", "sep=';'", "key=1", "log=", "ignore=['a']"])
def test_users_text_reaches_the_terminal_unchanged(name, capsys):
    pd.DataFrame({"x": np.arange(61) % 7, name: "same"}).to_parquet("constant.parquet")
    assert command("cluster", "constant.parquet", "-k", 2) == 0
    assert f"Left out of the clustering: {name} " in capsys.readouterr().err

    pd.DataFrame({"x": np.arange(61) % 7, name: ["31", "42"] * 30 + ["forty"]}).to_csv("t.csv", index=False)
    assert command("cluster", "t.csv", "-k", 2, "--sep", ",") == 1
    error = capsys.readouterr().err
    assert repr(name) in error
    assert f"--categorical {shlex.quote(name)}" in error


def test_control_characters_do_not_reach_the_terminal(capsys):
    assert command("cluster", "two\nlines\x1b[2J.csv") == 1
    error = capsys.readouterr().err
    assert "two lines\\x1b[2J.csv" in error
    assert error.count("\n") == 1


def test_every_option_that_a_message_names_is_a_flag():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "daskproto").rglob("*.py"))
    named = {flag_name(name) for name in re.findall(r'Option\(\s*"(\w+)"', source)}
    assert "--seed" in named
    assert named <= {flag_name(name) for name in PARAMETERS}


def test_advice_on_an_outcome_with_a_comma_can_be_pasted(capsys):
    blobs().rename(columns={"c0": "city, state"}).to_csv("table.csv", index=False)
    words = ["cluster", "table.csv", "-k", 2, "-o", "out"]
    assert command(*words, "--outcome", "city, state") == 1
    advice = re.search("--outcome '[^']*'", capsys.readouterr().err)[0]
    assert command(*words, *shlex.split(advice)) == 0


def test_a_notice_repeats_no_login(capsys):
    dp.KPrototypes(2).fit(PENGUINS).save("model.json")
    assert command("predict", "model.json", PENGUINS, "-o", "memory://name:secret@host/labels.csv") == 0
    assert "Wrote memory://host/labels.csv." in capsys.readouterr().err


def texts(node):
    """Give the strings under a node, apart from docstrings and the values of options.

    A message is often built far from the statement that raises or logs it, so every other string counts.
    """
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_option = isinstance(node, ast.Call) and ast.unparse(node.func) == "Option"
    if is_docstring or is_option:
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from texts(child)


def keywords_spelt_in(source):
    """Give the line and the name of each parameter that a string spells in Python's way, as `name=`."""
    found = []
    for text in texts(ast.parse(source)):
        for name in re.findall(r"(?<![\w-])(\w+)=", text.value):
            # A raw string is a regular expression, such as the one for Excel's line `sep=;`.
            if name in PARAMETERS and not ast.get_source_segment(source, text).startswith(("r'", 'r"')):
                found.append((text.lineno, name))
    return found


def test_no_message_spells_a_parameter_outside_an_option():
    found = [
        f"{file.relative_to(ROOT)}:{line}: {name}="
        for file in sorted((ROOT / "daskproto").rglob("*.py"))
        for line, name in keywords_spelt_in(file.read_text(encoding="utf-8"))
    ]
    assert found == []


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("raise ValueError(\"Pass sep=';'.\")", ["sep"]),
        ('raise ValueError(Message(f"Pass missing={strays!r} or ", Option("ignore")))', ["missing"]),
        ('warnings.warn("Try n_clusters=2, or " + "max_iter=9")', ["n_clusters", "max_iter"]),
        ('log.warning("Pass key=%r.", name)', ["key"]),
        ('advice = f"Pass {header=}."\nlog.info(advice)', ["header"]),
        ('raise ValueError(Message("Pass ", Option("missing", ["sep=x"]), "."))', []),
        ('SEP_LINE = r"sep=(.)"', []),
        ('def read():\n    "As with sep=None."\n    raise ValueError("monkey=1")', []),
    ],
)
def test_the_scan_finds_spelt_parameters(source, names):
    assert [name for _, name in keywords_spelt_in(source)] == names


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
