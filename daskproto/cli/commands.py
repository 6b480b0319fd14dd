"""What each command does. Results go to stdout, and notices to the log."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import daskproto as dp

from ..explain.words import clusters_text, columns_text
from ..pipeline.export import check_output, write_csv, write_labels
from ..table.listing import protect
from ..table.opening import local_inputs
from ..table.staging import publish, staging
from ..table.store.writing import rebuild_index
from .arguments import READING

log = logging.getLogger("daskproto")
# The model goes last: a folder that has it has the rest.
OUTPUTS = ("labels.parquet", "prototypes.csv", "report.html", "model.json")


def take(options: dict[str, Any], names: Any) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def cluster(input: list[str], output: str | None = None, seed: int = 0, **options: Any) -> None:
    read, weights = take(options, READING), options.pop("sample_weight", None)
    if options.get("init", "").lower().endswith(".json"):
        options["init"] = dp.load_model(options["init"])
        options.setdefault("n_clusters", options["init"].n_clusters_)
    model, target = dp.KPrototypes(random_state=seed, **options), Path(output or "").resolve()
    if output:
        for name in OUTPUTS:
            protect(local_inputs(input), Path(output, name))
        check_output(OUTPUTS[0], options.get("key", []))
        if target.is_file():
            raise FileExistsError(f"{output} is a file. Give -o a folder.")
    # Staged from the start, so that a folder that cannot be written is an error before the fit.
    existed = target.is_dir()
    with staging(target / "results" if existed else target) if output else nullcontext() as folder:
        table = model._fit(input, weights, read)
        fitted = model._fitted()
        if folder:
            built = folder if existed else folder / target.name
            built.mkdir(exist_ok=True)
            write_labels(
                fitted, table.unweighted(), model._pruning(), fitted.about["key"], built / OUTPUTS[0]
            )
            with (built / OUTPUTS[1]).open("w", encoding="utf-8", newline="") as file:
                write_csv(model.prototypes_, file)
            model.report(built / OUTPUTS[2])
            model.save(built / OUTPUTS[3])
            publish(folder, OUTPUTS if existed else [target.name])
    print(columns_text(list(fitted.objective.columns.values())), clusters_text(fitted), sep="\n\n")
    if output:
        log.info("Wrote %s in %s.", ", ".join(OUTPUTS), output)


def ingest(input: list[str], store: str, **options: Any) -> None:
    show_store(dp.ingest(input, store, **options))


def predict(model: str, input: list[str], output: str, **options: Any) -> None:
    protect(local_inputs([model, *input]), output)
    check_output(output, options.get("key", []))
    dp.load_model(model).set_params(**take(options, ("progress", "chunk_rows"))).write_labels(
        input, output, **options
    )
    log.info("Wrote %s.", output)


def show_store(store: Any) -> None:
    from ..table.store.reading import column_table

    print(store.summary(), column_table(store.columns).to_string(index=False), sep="\n\n")


def info(store: str, **options: Any) -> None:
    if store.lower().endswith(".json"):
        model = dp.load_model(store)._fitted()
        print(columns_text(list(model.objective.columns.values())), clusters_text(model), sep="\n\n")
    else:
        show_store(dp.open_store(store, **options))


def index(store: str, progress: bool, **options: Any) -> None:
    rebuild_index(opened := dp.open_store(store, **options), progress)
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

            local = {
                "host": "127.0.0.1",
                "dashboard_address": "127.0.0.1:0",
                "silence_logs": logging.CRITICAL,
            }
            address = (
                stack.enter_context(LocalCluster(n_workers=workers, threads_per_worker=1, **local))
                if workers
                else scheduler
            )
            stack.enter_context(Client(address, scheduler_file=scheduler_file, timeout=10))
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
