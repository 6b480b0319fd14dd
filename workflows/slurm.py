"""Ingest and cluster a table on SLURM. The input and the output must be on a shared file system.

    python workflows/slurm.py customers/ -k 8 -o results --queue short --jobs 20 --interface ib0

If it is stopped, run it again: it keeps the store, and resumes the fit from its checkpoint.
"""

import argparse
import signal
import sys
from datetime import timedelta
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster
from distributed import Client

import daskproto as dp

# Workers retire a little early, and not all at once, so that they can hand their results to the others.
RETIRE_AT = 0.8  # of the wall time
RETIRE_STAGGER = 0.1  # of the wall time, either way
DASHBOARD = "127.0.0.1:0"  # any free port on loopback; by default a dashboard listens on every interface
DASK_SETTINGS = {
    # A task that was running when a worker's time ran out is not to blame for it.
    "distributed.scheduler.allowed-failures": 20,
    # A job that has ended does not come back, so it can be replaced at once.
    "distributed.deploy.lost-worker-timeout": "2s",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", help="Parquet or CSV: a file, folder or pattern")
    parser.add_argument("-k", type=int, default=8, help="the number of clusters (8)")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for this input and k")
    parser.add_argument("--key", help="a column that identifies a row")
    parser.add_argument("--queue", help="the partition to submit the jobs to")
    parser.add_argument("--account", help="the account to charge them to")
    parser.add_argument("--jobs", type=int, default=2, help="jobs to keep running (2)")
    parser.add_argument("--cores", type=int, default=2, help="cores to a job (2)")
    parser.add_argument("--memory", default="2GB", help="memory to a job (2GB)")
    parser.add_argument("--walltime", default="01:00:00", help="of a job, as [D-]HH:MM:SS (01:00:00)")
    parser.add_argument(
        "--interface", default="lo", help="the nodes' network, such as ib0; lo serves one node only"
    )
    options = parser.parse_args()
    try:
        options.wall_seconds = in_seconds(options.walltime)
    except ValueError:
        parser.error("--walltime must look like 01:30:00")
    return options


def in_seconds(walltime: str) -> float:
    """Read [D-]HH:MM:SS."""
    days, _, clock = walltime.rpartition("-")
    hours, minutes, seconds = clock.split(":")
    duration = timedelta(hours=int(hours), minutes=int(minutes), seconds=int(seconds))
    if days:
        duration += timedelta(days=int(days))
    return duration.total_seconds()


def treat_signals_as_ctrl_c() -> None:
    """Let every request to stop leave through the `with` in `main`, which cancels the jobs."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks to outlive the terminal
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def slurm_cluster(options: argparse.Namespace, log_folder: Path) -> SLURMCluster:
    """Start a scheduler that submits one worker to a job. Your site's own settings go here."""
    return SLURMCluster(
        queue=options.queue,
        account=options.account,
        cores=options.cores,
        processes=1,
        memory=options.memory,
        walltime=options.walltime,
        interface=options.interface,
        job_name="daskproto",
        log_directory=str(log_folder),
        worker_extra_args=[
            "--lifetime",
            f"{RETIRE_AT * options.wall_seconds:.0f}s",
            "--lifetime-stagger",
            f"{RETIRE_STAGGER * options.wall_seconds:.0f}s",
            "--dashboard-address",
            DASHBOARD,
        ],
        scheduler_options={"dashboard_address": DASHBOARD},
    )


def fit_and_label(options: argparse.Namespace, output: Path) -> dp.KPrototypes:
    """Do the work that needs the workers. What an earlier run finished is not done again."""
    store_path = output / "table.zarr"
    if store_path.exists():
        print(f"Using the store in {store_path}. Delete {output} to start afresh.")
        store = dp.open_store(store_path)
    else:
        store = dp.ingest(options.input, store_path, key=options.key, progress=True)
    model = dp.KPrototypes(options.k, checkpoint=output / "checkpoint", progress=True, random_state=0)
    model.fit(store)
    # A folder of parts: each worker writes its own, and no one task has to join them.
    model.write_labels(store, f"{output}/labels/")
    return model


def main() -> None:
    options = parse_options()
    output = options.output.resolve()  # the jobs may start in another folder
    treat_signals_as_ctrl_c()
    dask.config.set(DASK_SETTINGS)

    with slurm_cluster(options, output / "logs") as cluster, Client(cluster) as client:
        cluster.adapt(minimum_jobs=options.jobs, maximum_jobs=options.jobs)  # replaces jobs that end
        print(f"Dashboard: {client.dashboard_link}")
        print(f"Waiting for a worker on interface {options.interface}.", flush=True)
        client.wait_for_workers(1)  # the rest join as they arrive
        model = fit_and_label(options, output)

    model.report(output / "report.html")
    model.save(output / "model.json")
    print(model.prototypes_.assign(rows=model.sizes_))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Stopped, and the jobs are cancelled.")
