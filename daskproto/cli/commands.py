"""What each command does. Results go to stdout, and notices to the log."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import daskproto as dp

from .arguments import KEEP, READING, REPORT, ROLES, WEIGHT, WRITING

log = logging.getLogger("daskproto")


def take(options: dict[str, Any], names: Any) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def show(frame: Any) -> None:
    text = frame.to_string(index=False, float_format="{:.3f}".format)
    print(re.sub(r"[\0-\t\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text))


def loaded(model: str, options: dict[str, Any]) -> Any:
    return dp.load_model(model).set_params(**take(options, ("progress", "chunk_rows")))


def fit(model: Any, input: list[str], output: str | None, refit: bool, **options: Any) -> None:
    if output:
        print(model.fit_write(input, output, refit=refit, **options).summary(flags=True))
        log.info("Wrote the labels, prototypes, report and model in %s.", output)
    elif unused := take(options, [*KEEP, *REPORT]):
        raise ValueError(f"--{min(unused)} shapes the files that are written, so it needs -o.")
    else:
        print((model.refit if refit else model.fit)(input, **options).summary(flags=True))


def cluster(input: list[str], output: str | None = None, seed: int = 0, **options: Any) -> None:
    of_fit = take(options, [*READING, *WEIGHT, *KEEP, *REPORT])
    if options.get("init", "").lower().endswith(".json"):
        options["init"] = dp.load_model(options["init"])
        options.setdefault("n_clusters", options["init"].n_clusters_)
    if outcome := of_fit.get("outcome"):  # it is left out, unless an option gives it a role
        column = outcome if isinstance(outcome, str) else next(iter(outcome))
        if not any(
            column in options.get(role, ()) for role in ("columns", "numeric", "categorical", "cyclic")
        ):
            options["ignore"] = [*options.get("ignore", ()), column]
    fit(dp.KPrototypes(random_state=seed, **options), input, output, False, **of_fit)


def refit(model: str, input: list[str], output: str | None = None, **options: Any) -> None:
    fit(loaded(model, options), input, output, True, **options)


def show_store(store: Any) -> None:
    print(store.summary(), store.describe().to_string(index=False), sep="\n\n")


def ingest(input: list[str], store: str, append: bool = False, **options: Any) -> None:
    if not append:
        show_store(dp.ingest(input, store, **options))
    elif unused := take(options, [*ROLES, *WRITING]):
        raise ValueError(f"--append keeps the store's own settings, so leave out {min(unused)}=.")
    else:
        show_store(dp.open_store(store, options.get("storage_options")).append(input, **options))


def rename(model: str, names: list[tuple[int, str]]) -> None:
    (fitted := dp.load_model(model).rename(dict(names))).save(model)
    for cluster, name in enumerate(fitted.names_):
        print(cluster, repr(name))


def report(model: str, output: str, input: list[str] | None = None, **options: Any) -> None:
    loaded(model, options).report(output, input, **options)
    log.info("Wrote %s.", output)


def plot(model: str, output: str, input: list[str] | None = None, **options: Any) -> None:
    loaded(model, options).plot(input, path=output, **options)
    log.info("Wrote %s.", output)


def stability(model: str, input: list[str] | None = None, **options: Any) -> None:
    show(loaded(model, options).stability(input, **options).reset_index())


def predict(model: str, input: list[str], output: str, **options: Any) -> None:
    loaded(model, options).write_labels(input, output, **options)
    log.info("Wrote %s.", output)


def explain(model: str, input: list[str], output: str, **options: Any) -> None:
    predict(model, input, output, explain=True, **options)


def outliers(model: str, input: list[str], **options: Any) -> None:
    show(loaded(model, options).outliers(input, **options))


def sql(model: str, table: str, **options: Any) -> None:
    print(dp.load_model(model).to_sql(table, **options))


def drift(model: str, input: list[str], fail_on_drift: bool = False, **options: Any) -> int:
    print(found := loaded(model, options).drift(input, **options))
    return 3 if fail_on_drift and found.drifted else 0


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


COMMANDS: dict[str, Any] = {
    command.__name__: command
    for command in (
        cluster,
        refit,
        ingest,
        info,
        index,
        rename,
        report,
        plot,
        stability,
        predict,
        explain,
        outliers,
        sql,
        drift,
    )
}


def run(options: dict[str, Any]) -> int:
    """Give the exit status."""
    command = COMMANDS[options.pop("command")]
    if command not in (info, rename, sql):
        options.setdefault("progress", sys.stderr.isatty())
    with connected(**take(options, ("workers", "scheduler", "scheduler_file"))):
        return command(**options) or 0
