"""What each command does. Results go to stdout, and notices to the log."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import daskproto as dp

from .arguments import READING

log = logging.getLogger("daskproto")


def take(options: dict[str, Any], names: Any) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def cluster(input: list[str], output: str | None = None, seed: int = 0, **options: Any) -> None:
    reading = take(options, [*READING, "sample_weight"])
    if options.get("init", "").lower().endswith(".json"):
        options["init"] = dp.load_model(options["init"])
        options.setdefault("n_clusters", options["init"].n_clusters_)
    model = dp.KPrototypes(random_state=seed, **options)
    if output:
        print(model.fit_write(input, output, **reading).summary(flags=True))
        log.info("Wrote the labels, prototypes, report and model in %s.", output)
    else:
        print(model.fit(input, **reading).summary(flags=True))


def show_store(store: Any) -> None:
    print(store.summary(), store.describe().to_string(index=False), sep="\n\n")


def ingest(input: list[str], store: str, **options: Any) -> None:
    show_store(dp.ingest(input, store, **options))


def predict(model: str, input: list[str], output: str, **options: Any) -> None:
    fitted = dp.load_model(model).set_params(**take(options, ("progress", "chunk_rows")))
    fitted.write_labels(input, output, **options)
    log.info("Wrote %s.", output)


def info(store: str, **options: Any) -> None:
    if store.lower().endswith(".json"):
        print(dp.load_model(store).summary(flags=True))
    else:
        show_store(dp.open_store(store, **options))


def index(store: str, progress: bool, **options: Any) -> None:
    dp.build_index(opened := dp.open_store(store, **options), progress)
    print(opened.summary())


@contextmanager
def connected(
    workers: int | None = None, scheduler: str | None = None, scheduler_file: str | None = None
) -> Iterator[None]:
    given = [option for option in (workers, scheduler, scheduler_file) if option is not None]
    if len(given) > 1 or (workers is not None and workers < 1):
        raise ValueError("Give just one of --workers (1 or more), --scheduler and --scheduler-file.")
    if scheduler_file and not os.path.exists(scheduler_file):  # Dask would wait for it for ever
        raise FileNotFoundError(f"{scheduler_file} does not exist.")
    with ExitStack() as stack:
        if given:
            from distributed import Client, LocalCluster

            if workers:
                loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
                local = LocalCluster(
                    n_workers=workers, threads_per_worker=1, silence_logs=logging.CRITICAL, **loopback
                )
                scheduler = stack.enter_context(local)
            stack.enter_context(Client(scheduler, scheduler_file=scheduler_file, timeout=10))
        yield


def run(options: dict[str, Any]) -> None:
    commands: dict[str, Any] = {
        command.__name__: command for command in (cluster, ingest, predict, info, index)
    }
    command = commands[options.pop("command")]
    if command is not info:
        options.setdefault("progress", sys.stderr.isatty())
    with connected(**take(options, ("workers", "scheduler", "scheduler_file"))):
        command(**options)
