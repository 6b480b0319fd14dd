import os
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_task_stream

import daskproto as dp
from tests.tables import COMMAND, assert_same_model, blobs, run, wait_for

FRAME = blobs(12_000, 8, spread=1.5, missing=0.02)


@contextmanager
def cluster(workers, **options):
    local = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options
    )
    with local, Client(local) as client:
        yield client


def fit(table, **params):
    return dp.KPrototypes(8, tol=0, random_state=0, **params).fit(table)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return dp.ingest(FRAME, tmp_path_factory.mktemp("cluster") / "store", chunk_rows=600)


@pytest.fixture(scope="module")
def expected(store):
    with dask.config.set(scheduler="synchronous"):
        return fit(store)


def test_threads_and_processes_agree(store, expected):
    for config in ({"num_workers": 1}, {"num_workers": 5}, {"scheduler": "processes", "num_workers": 2}):
        with dask.config.set(config):
            assert_same_model(fit(store), expected)


def test_any_number_of_workers_agree(store, expected):
    with cluster(1) as client:
        for workers in (1, 2, 4):
            client.cluster.scale(workers)  # the new ones arrive during the fit
            assert_same_model(fit(store), expected)
            client.wait_for_workers(workers)
        with get_task_stream() as stream:
            assert_same_model(fit(store, progress=True), expected)
        stages = {dask.utils.key_split(task["key"]) for task in stream.data}
        assert {f"daskproto-{stage}" for stage in ("map", "merge", "refine", "label")} <= stages

        model = fit(dp.ingest(dd.from_pandas(FRAME, 7), "written", chunk_rows=600))
        assert_same_model(model, expected)
        FRAME.to_csv("table.csv", index=False)
        model.write_labels("table.csv", "labels.parquet")
        assert pd.read_parquet("labels.parquet")["cluster"].tolist() == model.labels_.compute().tolist()
        assert dp.silhouette_score(model, store) == pytest.approx(dp.silhouette_score(model, FRAME))


class DieOnce(WorkerPlugin):
    """Kill one worker as it starts a task of each stage."""

    def __init__(self, folder, stages):
        self.folder, self.stages = folder, stages

    def transition(self, key, start, finish, **_):
        stage = dask.utils.key_split(key).removeprefix("daskproto-")
        if finish == "executing" and stage in self.stages and not (self.folder / stage).exists():
            (self.folder / stage).touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.slow
def test_a_worker_may_die_in_any_stage(expected, tmp_path):
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    stages = ["scan", "write", "map", "merge", "refine", "label"]
    FRAME.to_parquet("table.parquet", row_group_size=1000)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 9}),
        cluster(2, silence_logs=50) as client,
    ):
        client.register_plugin(DieOnce(tmp_path, stages))
        assert_same_model(fit(dp.ingest("table.parquet", "store", chunk_rows=600)), expected)
    assert all((tmp_path / stage).exists() for stage in stages)


@pytest.mark.slow
def test_10000_chunks_make_no_large_graph():
    store = dp.ingest(blobs(20_000, numbers=1, categories=0), "store", index=False)
    with cluster(2), warnings.catch_warnings():
        warnings.filterwarnings("error", "Sending large graph")
        model = dp.KPrototypes(2, random_state=0).fit(store)
        assert model.set_params(chunk_rows=2).score(store) == pytest.approx(-model.cost_)


def test_errors_say_what_the_workers_lack(tmp_path):
    # Through this link, each process sees its own working folder.
    private = Path("/proc/self/cwd")
    if not private.exists():
        pytest.skip("needs /proc")
    dp.ingest(FRAME, "store", chunk_rows=600)
    with cluster(1) as client:
        client.run(os.chdir, "/")
        with pytest.raises(FileNotFoundError, match="worker on .* cannot see .*store"):
            fit(private / "store")
        client.run(lambda: __import__("sys").modules.update(daskproto=None))
        with pytest.raises(ModuleNotFoundError, match="daskproto is not installed on the worker"):
            fit("store")


def test_the_command_line_joins_a_cluster_or_starts_one_on_loopback(store, expected):
    command = [*COMMAND, "cluster", store.path, "-k", "8", "--tol", "0", "-o", "out"]
    with cluster(1) as client:
        client.write_scheduler_file("scheduler.json")
        for option in (["--scheduler", client.scheduler.address], ["--scheduler-file", "scheduler.json"]):
            run(*command, *option)
            assert_same_model(dp.load_model("out/model.json"), expected)
    process, listening = psutil.Popen([*command, "--workers", "2"]), set()
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            listening |= {
                link.laddr for each in family for link in each.net_connections() if link.status == "LISTEN"
            }
        except psutil.Error:
            continue
    assert process.returncode == 0 and {address.ip for address in listening} == {"127.0.0.1"}
    assert_same_model(dp.load_model("out/model.json"), expected)


def test_fits_inside_tasks_do_not_deadlock(store):
    def fit_k(k, path=store.path):
        return dp.KPrototypes(k, random_state=0).fit(path)

    expected = [fit_k(k) for k in (2, 3, 4)]
    with cluster(2) as client:
        models = [future.result(timeout=120) for future in client.map(fit_k, (2, 3, 4))]
    for model, wanted in zip(models, expected, strict=True):
        assert_same_model(model, wanted)
        assert model.labels_.compute().tolist() == wanted.labels_.compute().tolist()


def test_a_fit_says_when_it_has_no_workers(store, expected, caplog):
    with cluster(0) as client, ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(fit, store)
        try:
            wait_for(lambda: "has no workers" in caplog.text)
        finally:
            client.cluster.scale(1)
        assert_same_model(fitting.result(), expected)
