import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest

import daskproto as dp
from tests.tables import FLIGHTS, ROOT, assert_same_model, run, wait_for

pytestmark = pytest.mark.slow
WORKFLOW = [sys.executable, ROOT / "workflows/slurm.py", FLIGHTS, "-k", "5", "-o", "out"]
WORKFLOW += ["--queue", "test", "--cores", "1", "--memory", "1GB"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def answer(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def jobs(state="all"):
    return answer("squeue", "--noheader", "--format=%i", *([] if state == "all" else [f"--states={state}"]))


def settings(folder):
    host = socket.gethostname().split(".")[0]
    places = {
        "StateSaveLocation": "state",
        "SlurmdSpoolDir": "spool",
        "SlurmctldPidFile": "c.pid",
        "SlurmdPidFile": "d.pid",
    }
    return {name: folder / place for name, place in places.items()} | {
        "ClusterName": "daskproto",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "AuthInfo": f"socket={folder}/socket",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "MailProg": shutil.which("true"),
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000",
        "PartitionName": "test Nodes=ALL",
    }


@pytest.fixture(scope="module", autouse=True)
def slurm():
    """A private SLURM of one node, on loopback."""
    if not (all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))) and os.geteuid() == 0):
        (pytest.fail if os.environ.get("REQUIRE_SLURM") else pytest.skip)(
            "needs SLURM and munge, and root to start them"
        )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(
            "".join(f"{name}={value}\n" for name, value in settings(folder).items())
        )
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))

        def start(*command):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)

        start(
            "munged",
            "-F",
            *(f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")),
            f"--socket={folder}/socket",
        )
        wait_for((folder / "socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: answer("sinfo", "--noheader", "--format=%T") == ["idle"])
        yield
        answer("scancel", "--partition=test")
        wait_for(lambda: not jobs())


def test_it_outlasts_late_and_lost_workers_and_cancels_its_jobs():
    # Many chunks, so that the fit is still going when its workers are taken away.
    expected = dp.KPrototypes(5, random_state=0).fit(dp.ingest(FLIGHTS, "out/table.zarr", chunk_rows=2000))
    with subprocess.Popen(["nohup", *WORKFLOW, "--jobs", "3"]) as workflow:  # the node has room for two
        wait_for(lambda: list(Path("out/checkpoint").glob("chunk-*")))
        workflow.send_signal(signal.SIGHUP)
        first = jobs("RUNNING")
        run("scancel", *first)  # SLURM ends a job at its wall time with the same signals
        wait_for(lambda: set(jobs("RUNNING")) - set(first))
    assert workflow.returncode == 0
    assert_same_model(dp.load_model("out/model.json"), expected)
    assert len(os.listdir("out/labels")) == dp.open_store("out/table.zarr").n_chunks
    assert pd.read_parquet("out/labels")["cluster"].tolist() == expected.labels_.compute().tolist()
    wait_for(lambda: not jobs())


def test_it_ingests_on_the_workers_and_stops_cleanly():
    with subprocess.Popen(WORKFLOW) as workflow:
        wait_for(Path("out/table.zarr").exists)
        workflow.send_signal(signal.SIGINT)
    assert workflow.returncode == 1 and dp.open_store("out/table.zarr").n_rows == 336_776
    wait_for(lambda: not jobs())
