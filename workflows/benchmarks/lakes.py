"""Parquet in many row groups, and in many files on an object store."""

import threading
import time
from argparse import Namespace
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import daskproto as dp

from .measuring import Row, race, scratch, show, target, timed, warm_up
from .scale import pinned_workers
from .serving import serving_s3
from .workloads import noise

GROUP_ROWS = 1000  # as a program writes them that saves each batch as it arrives
FILE_ROWS = 1000
LATENCY = 0.05  # seconds, which is usual for S3
GROWTH = 10  # of the larger table over the smaller
MOST_SLOWDOWN = 1.2 * GROWTH  # linear, with room for noise


def time_jobs(path: Path, store: Path) -> dict[str, float]:
    model = dp.KPrototypes(4, random_state=0)
    jobs = {
        "fit": partial(model.fit, path),
        "predict": lambda: model.predict(path).compute(),
        "ingest": partial(dp.ingest, path, store, overwrite=True),
    }
    return race(jobs, repeats=2)


def row_groups(options: Namespace) -> None:
    """One Parquet file of 300 row groups and one of 3,000, of 1,000 rows each, on threads and a cluster."""
    warm_up()
    fewer = max(int(300 * options.size), 1)
    schedulers = {"threads": nullcontext, "cluster": partial(pinned_workers, 2)}
    with scratch(gigabytes=options.size) as folder:
        paths = {n_groups: folder / f"{n_groups}.parquet" for n_groups in (fewer, GROWTH * fewer)}
        for n_groups, path in paths.items():
            noise(n_groups * GROUP_ROWS).to_parquet(path, row_group_size=GROUP_ROWS)
        for name, scheduler in schedulers.items():
            with scheduler():
                times = {n_groups: time_jobs(path, folder / "store") for n_groups, path in paths.items()}
            show([{"on": name, "row groups": n_groups, **seconds} for n_groups, seconds in times.items()])
            for job, seconds in times[GROWTH * fewer].items():
                slowdown = seconds / times[fewer][job]
                target(f"{job} on {name}, ten times the row groups", slowdown, at_most=MOST_SLOWDOWN)


class SlowS3:
    """A web application that answers as S3 does, after a wait, and counts its requests."""

    def __init__(self) -> None:
        from moto.server import create_backend_app

        self.backend = create_backend_app("s3")
        self.lock = threading.Lock()
        self.n_requests = 0
        self.n_in_flight = 0
        self.most_in_flight = 0

    def __call__(self, request: dict[str, Any], respond: Any) -> list[bytes]:
        with self.lock:
            self.n_requests += 1
            self.n_in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.n_in_flight)
        try:
            time.sleep(LATENCY)
            return [b"".join(self.backend(request, respond))]
        finally:
            with self.lock:
                self.n_in_flight -= 1


def score_lake(model: dp.KPrototypes, n_files: int) -> Row:
    """Open a lake and make one pass over it, on a server of its own."""
    import s3fs

    parquet = noise(FILE_ROWS).to_parquet()
    lake = f"lake-of-{n_files}"
    server = SlowS3()
    with serving_s3(server) as storage:
        s3 = s3fs.S3FileSystem(**storage, client_kwargs={"region_name": "eu-west-1"})
        s3.mkdir(lake)
        s3.pipe({f"{lake}/table/part-{number}.parquet": parquet for number in range(n_files)})
        server.n_requests = 0
        server.most_in_flight = 0
        seconds = timed(partial(model.score, f"s3://{lake}/table", storage_options=storage)).seconds
    return {
        "files": n_files,
        "seconds": seconds,
        "requests": server.n_requests,
        "most at once": server.most_in_flight,
    }


def many_files(options: Namespace) -> None:
    """Opening and scoring 50 Parquet files and 500, on a loopback S3 server that adds 50 ms to a request."""
    model = dp.KPrototypes(4, random_state=0).fit(noise(FILE_ROWS))
    fewer = max(int(50 * options.size), 1)
    small = score_lake(model, fewer)
    large = score_lake(model, GROWTH * fewer)
    show([small, large])
    target("ten times the files", large["seconds"] / small["seconds"], at_most=MOST_SLOWDOWN)
    target("requests at once", large["most at once"], at_least=32)
    # One to open a file, and two in the pass: for its part of the footer, and for its columns.
    added_requests = (large["requests"] - small["requests"]) / (large["files"] - small["files"])
    target("requests for each further file", added_requests, at_most=3.1)


BENCHMARKS = [row_groups, many_files]
