import shutil
import subprocess
from pathlib import Path

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import xarray

import daskproto as dp
from daskproto.files.staging import staging
from tests.tables import COMMAND, ROOT, assert_same_model, blobs, wait_for

N = 20_000
ROWS = np.arange(N)
FRAME = blobs(N, missing=0.05).assign(
    id=[f"r{row}" for row in ROWS],
    visits=ROWS % 9,
    flag=ROWS % 2,
    rate=pd.Categorical((ROWS % 3 + 1) / 2),
    day=pd.Timestamp("2024") + pd.to_timedelta(ROWS % 400, "D"),
    month=1,
    size=np.array(["S", "M", "L"])[ROWS % 3],
)
OPTIONS = {"key": "id", "ordered": {"size": list("SML")}, "missing": {"visits": [8]}}
LATE = ROWS >= 19_000
CHANGES = {
    "nothing": {},
    "new levels": {
        "c0": FRAME["c0"].mask(LATE, "a first level"),
        "rate": pd.Categorical(FRAME["rate"].astype(float).mask(LATE, 0.25)),
    },
    "many levels": {"c1": FRAME["c1"].mask(LATE, "n" + pd.Series(ROWS % 400).astype(str))},
    "larger numbers": {"visits": np.where(LATE, 70_000, FRAME["visits"])},
    "a first gap": {
        "flag": pd.array(FRAME["flag"].mask(LATE), "Int64"),
        "id": FRAME["id"].mask(ROWS == N - 1),
    },
}
REWRITES = {
    "a constant varies": {"month": np.where(LATE, 2, 1)},
    "a flag counts": {"flag": np.where(LATE, 2, FRAME["flag"])},
}


def rows_of(store):
    return store.to_dask_dataframe().compute()


def assert_as_one_ingest(store, frame, **options):
    whole = dp.ingest(frame, "whole", **options)
    assert (store.roles, store.chunk_rows) == (whole.roles, whole.chunk_rows)
    pd.testing.assert_frame_equal(rows_of(store), rows_of(whole), check_categorical=False)
    assert_same_model(*(dp.KPrototypes(5, random_state=0).fit(each) for each in (store, whole)))
    classic = [
        dp.KPrototypes(5, objective="classic", pruning="bitmap", random_state=0).fit(each)
        for each in (store, whole)
    ]
    assert classic[0].cost_ == pytest.approx(classic[1].cost_)
    assert classic[0].labels_.compute().tolist() == classic[0].predict(frame).tolist()
    assert xarray.open_zarr(store.path, consolidated=False).sizes["row"] == len(frame)


@pytest.mark.parametrize("change", [*CHANGES, *REWRITES])
def test_appends_cluster_as_one_ingest_and_leave_whole_chunks_alone(change):
    frame = FRAME.assign(**(CHANGES | REWRITES)[change])
    store = dp.ingest(frame[:7000], "store", chunk_rows=3000, **OPTIONS)
    first_chunk = Path("store/x0/c/1").stat().st_ino
    for start, stop in (7000, 9000), (9000, 19_000), (19_000, N):
        assert store.append(frame[start:stop].iloc[:, ::-1]) is store
    assert (Path("store/x0/c/1").stat().st_ino == first_chunk) == (change in CHANGES)
    assert_as_one_ingest(store, frame, chunk_rows=3000, **OPTIONS)


def test_a_small_store_grows_its_chunks_and_its_types():
    frame = FRAME.assign(visits=np.where(LATE, 0.5, FRAME["visits"]))
    store = dp.ingest(FRAME[:30], "store").append(dask.dataframe.from_pandas(FRAME[30:19_000], 3))
    frame[19_000:].to_csv("late.csv", index=False)
    assert_as_one_ingest(store.append("late.csv"), frame)


def test_a_store_of_format_1_is_migrated():
    shutil.copytree(ROOT / "tests/formats/1/store.zarr", "store")
    store = dp.open_store("store")
    old, roles = rows_of(store), store.roles
    store.append(old[:50])
    pd.testing.assert_frame_equal(rows_of(store), pd.concat([old, old[:50]], ignore_index=True))
    assert (
        store.roles == roles and store.index and '"format_version": 3' in Path("store/zarr.json").read_text()
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME[:9].drop(columns="x1").assign(x9=1), "'x1', 'x9' are in only one"),
        (FRAME[:9].assign(x0="many"), "'x0'"),
        (FRAME[:9].assign(day=5), "'day' holds timestamp"),
        (FRAME[:9].assign(x0=np.inf), "'x0' holds infinity"),
        (FRAME[:9].assign(size="XL"), "'XL', which its order lacks"),
        (FRAME[:0], "no rows"),
    ],
)
def test_rows_that_do_not_fit_leave_the_store_as_it_was(rows, message):
    before = rows_of(store := dp.ingest(FRAME[:900], "store", chunk_rows=200, **OPTIONS))
    with pytest.raises(ValueError, match=message):
        store.append(rows)
    pd.testing.assert_frame_equal(rows_of(store), before)
    assert [path.name for path in Path().iterdir()] == ["store"]


def test_an_open_reader_is_told_and_a_second_writer_is_refused():
    reader = dp.ingest(FRAME[:900], "store", chunk_rows=200)
    lazy = reader.to_dask_dataframe(), dp.KPrototypes(2).fit(reader).labels_
    with staging(Path("store").resolve()):
        for write in lambda: reader.append(FRAME[:9]), lambda: dp.build_index(reader):
            with pytest.raises(FileExistsError, match="Another process"):
                write()
    dp.open_store("store").append(FRAME[900:999])
    for use in *(each.compute for each in lazy), lambda: rows_of(reader), lambda: reader.append(FRAME[:9]):
        with pytest.raises(OSError, match="changed since"):
            use()
    assert dp.open_store("store").n_rows == 999


def test_a_killed_append_leaves_the_old_store_whole():
    before = rows_of(dp.ingest(FRAME[:950], "store", chunk_rows=100))
    FRAME[950:].to_parquet("new.parquet")
    with subprocess.Popen([*COMMAND, "ingest", "new.parquet", "store", "--append"]) as process:
        wait_for(lambda: any(Path().glob(".store.*/new/store/x0/c/12")))
        process.kill()
    pd.testing.assert_frame_equal(rows_of(store := dp.open_store("store")), before)
    assert store.append(FRAME[950:1200]).n_rows == 1200 and not list(Path().glob(".store.*"))


def test_a_store_that_a_kill_left_aside_comes_back_when_it_is_opened():
    dp.ingest(FRAME[:900], "store")
    aside = Path(f".store.{'0' * 32}.partial")
    for folder in "old", "new/store":
        (aside / folder).mkdir(parents=True)
    (aside / "marker").touch()
    Path("store").rename(aside / "old/store")
    assert dp.open_store("store").n_rows == 900
