import subprocess
import sys
from collections import Counter
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr

import daskproto as dp
from daskproto.cli import main
from daskproto.store.arrays import Arrays
from tests.tables import COMMAND, FLIGHTS, assert_same_model, blobs, run, wait_for


@pytest.fixture
def reads(monkeypatch):
    """Count the real reads of each array's chunks."""
    counts, read = Counter(), Arrays.fetch

    def counted(self, name, chunk):
        counts.update([(name, chunk)])
        return read(self, name, chunk)

    monkeypatch.setattr(Arrays, "fetch", counted)
    return counts


@pytest.mark.parametrize(("numbers", "categories"), [(3, 2), (0, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_two_reads_of_each_chunk(reads, numbers, categories, seed):
    store = dp.ingest(blobs(5000, 1, numbers, categories), "store", chunk_rows=600)
    model = dp.KPrototypes(6, refine=0, random_state=seed).fit(store)
    assert (model.n_passes_, set(reads.values()), len(reads)) == (2, {2}, 9 * (numbers + categories))
    assert model.sizes_.tolist() == np.bincount(model.labels_.compute()).tolist()


def test_a_column_of_weights_costs_a_store_one_pass(reads):
    frame = blobs(10_000).assign(weight=np.random.default_rng(0).uniform(1, 2, 10_000))
    store = dp.ingest(frame, "store", chunk_rows=2000)
    model = dp.KPrototypes(6, refine=0, random_state=0).fit(store, sample_weight="weight")
    assert (model.n_passes_, set(reads.values())) == (3, {3})


def test_blank_rows_cost_a_store_no_pass(reads):
    store = dp.ingest(blobs(5000, missing=0.4), "store", chunk_rows=600)
    model = dp.KPrototypes(6, refine=0, random_state=0).fit(store)
    assert (model.n_passes_, set(reads.values())) == (2, {2}) and model.sizes_.sum() < 5000


@pytest.mark.parametrize("params", [{}, {"strategy": "lloyd"}, {"log": ["x0"], "refine": 5}])
def test_n_passes_counts_every_read(reads, params):
    store = dp.ingest(blobs(5000, spread=1), "store", chunk_rows=600)
    assert dp.KPrototypes(6, random_state=0, **params).fit(store).n_passes_ == max(reads.values())


MEMORY = """
import sys, tracemalloc, dask, pyarrow, daskproto as dp
with dask.config.set(scheduler="synchronous"):
    dp.KPrototypes(4, pruning="bitmap").fit("small").write_labels("small", "labels.parquet")
    tracemalloc.start()
    model = dp.KPrototypes(4, pruning="bitmap", random_state=0).fit(sys.argv[1])
    model.write_labels(sys.argv[1], "labels.parquet")
print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())
"""


def test_memory_does_not_grow_with_rows():
    peaks = []  # the chunks are large enough to outweigh their part of the graph, 50 kB in the oldest Dask
    for name, chunks in (("small", 32), ("large", 128)):
        dp.ingest(
            blobs(40_000 * chunks).astype({"c0": "category", "c1": "category"}), name, chunk_rows=40_000
        )
        peaks.append(int(run(sys.executable, "-c", MEMORY, name).stdout))
    assert peaks[1] - peaks[0] < 40_000 * (128 - 32) * 2  # half the bytes of the labels alone


def test_a_fit_reads_only_what_it_clusters_or_describes(reads):
    frame = blobs().assign(ticket=np.arange(2000) * 3, name=[f"n{row}" for row in range(2000)])
    dp.KPrototypes(3, refine=0, ignore=["x2"]).fit(dp.ingest(frame, "store", key="ticket", chunk_rows=1000))
    assert {name: count for (name, _), count in reads.items()} == {
        "x0": 2,
        "x1": 2,
        "c0": 2,
        "c1": 2,
        "x2": 1,
    }


def test_a_left_out_column_counts_toward_no_limit():
    wide = np.random.default_rng(0).normal(size=(20, 10_001))
    assert dp.KPrototypes(2, columns=[0, 1]).fit(wide).prototypes_.shape == (2, 2)
    frame = blobs(120_000, categories=0).assign(user=np.char.add("u", (np.arange(120_000) // 2).astype(str)))
    assert (
        dp.KPrototypes(2300, ignore=["user"], init="random", strategy="lloyd", max_iter=1)
        .fit(frame)
        .n_clusters_
        == 2300
    )


def test_a_killed_fit_resumes_to_the_same_model(reads):
    store = dp.ingest(FLIGHTS, "store", chunk_rows=4000, index=False)
    arguments = ["cluster", "store", "-k", "5", "--refine", "0", "--checkpoint", "saved", "-o", "out"]
    with subprocess.Popen([*COMMAND, *arguments]) as client:
        wait_for(lambda: len(list(Path("saved").glob("chunk-*"))) > 10)
        client.kill()
    done = sorted(int(file.stem[6:]) for file in Path("saved").glob("chunk-*"))
    assert len(done) < store.n_chunks and not Path("out").exists()
    Path(f"saved/chunk-{done.pop()}.npz").write_bytes(b"PK damaged")

    dp.KPrototypes(5, refine=0, checkpoint="saved", random_state=0).fit(store).save("resumed.json")
    assert [chunk for chunk in range(store.n_chunks) if reads["month", chunk] == 1] == done
    dp.KPrototypes(5, refine=0, random_state=0).fit(store).save("unbroken.json")
    run(*COMMAND, *arguments)
    assert (
        Path("resumed.json").read_text()
        == Path("unbroken.json").read_text()
        == Path("out/model.json").read_text()
    )


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_checkpoint_belongs_to_its_data_and_parameters(on_disk):
    def table(seed):
        frame = blobs(seed=seed, spread=1)
        if on_disk and not Path(f"{seed}.parquet").exists():
            frame.to_parquet(f"{seed}.parquet")
        return f"{seed}.parquet" if on_disk else frame

    first, again = (dp.KPrototypes(5, chunk_rows=300, checkpoint="saved").fit(table(0)) for _ in range(2))
    assert_same_model(first, again)
    with pytest.raises(ValueError, match="other data"):
        again.fit(table(1))
    with pytest.raises(ValueError, match=r"other parameters \(gamma\)"):
        again.set_params(gamma=2).fit(table(0))
    with pytest.raises(ValueError, match="holds other files"):
        again.set_params(checkpoint=".").fit(table(0))


OPENERS = {
    "array": lambda store: zarr.open_array(store, path="matrix"),
    "dask": lambda store: da.from_zarr(zarr.open_array(store, path="matrix")),
    "group": lambda store: zarr.open_group(store, path="group"),
}


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("kind", OPENERS)
def test_a_checkpoint_notices_a_changed_zarr_array(request, kind, remote):
    store = "own"
    if remote:
        store = zarr.storage.FsspecStore.from_url("s3://bucket/own", request.getfixturevalue("s3").options)
    numbers = blobs(categories=0).to_numpy()
    arrays = [
        zarr.create_array(store, name=name, data=data, chunks=(1000, *data.shape[1:]))
        for name, data in (("matrix", numbers), ("group/x", numbers[:, 0]))
    ]
    model = dp.KPrototypes(3, chunk_rows=500, checkpoint="saved")
    assert model.fit(OPENERS[kind](store)).cost_ == model.fit(OPENERS[kind](store)).cost_
    for array in arrays:
        array[1500] = 99
    with pytest.raises(ValueError, match="other data"):
        model.fit(OPENERS[kind](store))


def test_a_checkpoint_notices_a_changed_store_on_s3(s3):
    store = dp.ingest(blobs(), "s3://bucket/store", chunk_rows=1000, storage_options=s3.options)
    model = dp.KPrototypes(3, checkpoint="saved").fit(store)
    array = zarr.open_array("s3://bucket/store/x0", storage_options=s3.options)
    array[:] = array[:][::-1]
    with pytest.raises(ValueError, match="other data"):
        model.fit(store)


def test_the_command_reads_a_store_twice(reads):
    dp.ingest(blobs(100_000, spread=1), "store", chunk_rows=20_000)
    assert main(["cluster", "store", "-k", "6", "-o", "out"]) == 0
    assert {count for (_, chunk), count in reads.items()} == {2}


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("numbers", [0, 2])  # with categories alone, many rows tie
@pytest.mark.parametrize("chunk_rows", [30, 900])
def test_the_labels_of_the_last_pass_are_those_of_predict(refit, numbers, chunk_rows):
    frame = blobs(3000, 1, numbers, 3, missing=0.3).assign(id=np.arange(3000), weight=np.arange(3000) % 3)
    store = dp.ingest(frame, "store", key="id", chunk_rows=chunk_rows)
    model = dp.KPrototypes(6, dissimilarity="matching", n_init=1, random_state=0)
    if refit:
        model.fit(frame[:500].drop(columns="id"), sample_weight="weight").rename({0: "first"})
    model = model.fit_write(store, "out", sample_weight="weight", refit=refit, keep=["c0"])
    model.write_labels(store, "again.parquet", keep=["c0"])
    written = pd.read_parquet("out/labels.parquet")
    pd.testing.assert_frame_equal(written, pd.read_parquet("again.parquet"), check_exact=True)
    assert written["cost"].isna().sum() == (written["cluster"] == -1).sum() > 0
