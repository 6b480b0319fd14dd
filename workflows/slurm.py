"""Ingest and cluster a table on SLURM. The input and the output must be on a shared file system.

    python workflows/slurm.py customers/ -k 8 -o results --queue short --jobs 20 --interface ib0

If it is stopped, run it again: it keeps the store, and resumes the fit from its checkpoint.
"""

import argparse
import signal
import sys
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster
from distributed import Client

import daskproto as dp


def seconds(walltime: str) -> int:
    """Read [D-]HH:MM:SS."""
    days, _, clock = walltime.rpartition("-")
    hours, minutes, rest = map(int, clock.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + rest


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", help="Parquet or CSV: a file, folder or pattern")
    parser.add_argument("-k", type=int, default=8, help="the number of clusters")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for this input and k")
    parser.add_argument("--key", help="a column that identifies a row")
    parser.add_argument("--queue")
    parser.add_argument("--account")
    parser.add_argument("--jobs", type=int, default=2, help="jobs to keep running (2)")
    parser.add_argument("--cores", type=int, default=2, help="cores to a job (2)")
    parser.add_argument("--memory", default="2GB", help="memory to a job (2GB)")
    parser.add_argument("--walltime", default="01:00:00", help="of a job, as [D-]HH:MM:SS (01:00:00)")
    parser.add_argument(
        "--interface", default="lo", help="the nodes' network, such as ib0; lo serves one node only"
    )
    options = parser.parse_args()
    try:
        options.lifetime = seconds(options.walltime)
    except ValueError:
        parser.error("--walltime must look like 01:30:00")
    return options


def main() -> None:
    options = parse()
    output = options.output.resolve()
    stops = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks to outlive the terminal
        stops.append(signal.SIGHUP)
    for stop in stops:  # leave through `with`, which cancels the jobs
        signal.signal(stop, signal.default_int_handler)
    # A task that was running when a worker's time ran out is not to blame for it.
    dask.config.set(
        {"distributed.scheduler.allowed-failures": 20, "distributed.deploy.lost-worker-timeout": "2s"}
    )
    # Workers retire a little early, and not all at once, handing their results to the others.
    lifetime = [
        "--lifetime",
        f"{0.8 * options.lifetime:.0f}s",
        "--lifetime-stagger",
        f"{0.1 * options.lifetime:.0f}s",
    ]
    cluster = SLURMCluster(
        queue=options.queue,
        account=options.account,
        cores=options.cores,
        processes=1,
        memory=options.memory,
        walltime=options.walltime,
        interface=options.interface,
        job_name="daskproto",
        log_directory=str(output / "logs"),
        worker_extra_args=[*lifetime, "--dashboard-address", "127.0.0.1:0"],
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        cluster.adapt(minimum_jobs=options.jobs, maximum_jobs=options.jobs)  # replaces jobs that end
        print(
            f"Dashboard: {client.dashboard_link}\nWaiting for a worker on interface {options.interface}.",
            flush=True,
        )
        client.wait_for_workers(1)  # the rest join as they arrive

        path = output / "table.zarr"
        if path.exists():
            print(f"Using the store in {path}. Delete {output} to start afresh.")
        store = (
            dp.open_store(path)
            if path.exists()
            else dp.ingest(options.input, path, key=options.key, progress=True)
        )
        model = dp.KPrototypes(
            options.k, checkpoint=output / "checkpoint", progress=True, random_state=0
        ).fit(store)
        model.write_labels(store, output / "labels.parquet")
    model.report(output / "report.html")
    model.save(output / "model.json")
    print(model.prototypes_.assign(rows=model.sizes_))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Stopped, and the jobs are cancelled.")
