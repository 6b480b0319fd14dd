"""Every output goes to an object store whole, or not at all, and takes no credential along."""

import pickle
from pathlib import Path

import pytest

import daskproto as dp
from daskproto.files.outputs.credentials import without_credentials
from tests.tables import assert_same_model, blobs

FRAME = blobs(300, missing=0.05)


def estimator(k=3, **parameters):
    """Give an estimator that cuts FRAME into three chunks."""
    return dp.KPrototypes(k, chunk_rows=100, random_state=0, **parameters)


@pytest.fixture(scope="module")
def model():
    return estimator().fit(FRAME)


@pytest.fixture
def remote(s3):
    return {"storage_options": s3.options}


def objects(s3):
    """Give all that the bucket holds, by key."""
    s3.fs.invalidate_cache()
    return {path.removeprefix("bucket/"): s3.fs.cat_file(path) for path in s3.fs.find("bucket")}


def fail_uploads(s3, ending):
    s3.throttle = lambda request: request["REQUEST_METHOD"] == "PUT" and request["PATH_INFO"].endswith(ending)


# Models


def test_a_model_is_saved_replaced_and_loaded(s3, remote, model):
    for fitted in (estimator(2).fit(FRAME), model):
        fitted.save("s3://bucket/models/m.json", **remote)
        assert_same_model(dp.load_model("s3://bucket/models/m.json", **remote), fitted)
    model.save("m.json", **remote)
    assert objects(s3) == {"models/m.json": Path("m.json").read_bytes()}
    with pytest.raises(IsADirectoryError, match="s3://bucket/models is a folder"):
        model.save("s3://bucket/models", **remote)
    with pytest.raises(FileNotFoundError, match="s3://bucket/absent.json"):
        dp.load_model("s3://bucket/absent.json", **remote)


@pytest.mark.parametrize("cache", ["", "simplecache::"])
@pytest.mark.parametrize("grouped", [False, True])
def test_options_may_be_grouped_by_protocol(s3, model, cache, grouped):
    options = {"s3": s3.options, "simplecache": {"same_names": True}} if grouped else s3.options
    model.save(f"{cache}s3://bucket/m.json", options)
    assert list(objects(s3)) == ["m.json"]
    assert_same_model(dp.load_model(f"{cache}s3://bucket/m.json", options), model)


def test_the_table_of_the_fit_is_kept_even_by_a_pickle(s3, remote):
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    before = objects(s3)
    fitted = estimator().fit("s3://bucket/t.parquet", **remote)
    with pytest.raises(ValueError, match="would be overwritten"):
        pickle.loads(pickle.dumps(fitted)).save("s3a://bucket/t.parquet", **remote)
    assert objects(s3) == before


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("sftp://ann:p@ss@host:22/m.json", "sftp://host:22/m.json"),
        ("403, url='https://host/m.json?sig=a/b&t=1'", "403, url='https://host/m.json'"),
        ("abfs://box@account/part?/year=1/", "abfs://box@account/part?/year=1/"),
        ("no such key: hush-hush", "no such key: ***"),
    ],
)
def test_credentials_are_taken_out_of_a_text(text, shown):
    assert without_credentials(text, ["hush", "hush-hush"]) == shown


# Reports and pictures


def test_a_report_and_a_picture_need_no_table(s3, remote, model):
    model.report("s3://bucket/r.html", title="Blobs", **remote)
    model.plot(path="s3://bucket/p.svg", **remote)
    found = objects(s3)
    assert sorted(found) == ["p.svg", "r.html"]
    assert b"<svg" in found["p.svg"] and b"Blobs" in found["r.html"]
    assert s3.fs.info("bucket/r.html", refresh=True)["ContentType"] == "text/html"
    with pytest.raises(TypeError, match="sep says how to read a table"):
        model.report("s3://bucket/r.html", sep=";", **remote)
