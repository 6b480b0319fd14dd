"""What each command does. Results go to stdout, and notices to the log.

A command takes its arguments by name. Its `options` are only those that were given, and it hands them on.
"""

from __future__ import annotations  # so that naming the estimator in a signature does not import it

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import daskproto as dp

from ..credentials import without_credentials
from ..errors import Message, Option
from .options import (
    CHUNK_ROWS,
    CONNECTING,
    PROGRESS,
    READING,
    ROLES,
    SAMPLE_WEIGHT,
    SHAPING_RESULTS,
    STORAGE_OPTIONS,
    WRITING_A_STORE,
    Flag,
)
from .terminal import escaped

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("daskproto")
DRIFTED = 3  # the exit status under --fail-on-drift
CONNECT_SECONDS = 10  # a wrong address should fail sooner than after Dask's 30


def take(options: dict[str, Any], *flags: Flag) -> dict[str, Any]:
    """Remove from `options` those of these flags that were given, and give them."""
    return {flag.name: options.pop(flag.name) for flag in flags if flag.name in options}


def load(model: str, options: dict[str, Any]) -> dp.KPrototypes:
    """Load a model, and move to it those of the `options` that are parameters of the estimator."""
    parameters = take(options, PROGRESS, CHUNK_ROWS)
    return dp.load_model(model, options.get("storage_options")).set_params(**parameters)


def is_model_file(path: str) -> bool:
    return path.lower().endswith(".json")


def print_table(frame: pd.DataFrame) -> None:
    print(escaped(frame.to_string(index=False, float_format="{:.3f}".format)))


def print_store(store: Any) -> None:
    print(store.summary())
    print()
    print(store.describe().to_string(index=False))


# Fitting


def cluster(input: list[str], output: str | None = None, seed: int = 0, **options: Any) -> None:
    fit_options = take(options, *READING, SAMPLE_WEIGHT, *SHAPING_RESULTS)
    if is_model_file(options.get("init", "")):
        start = dp.load_model(options["init"], fit_options.get("storage_options"))
        options["init"] = start
        options.setdefault("n_clusters", start.n_clusters_)
    if fit_options.get("outcome"):
        leave_out(fit_options["outcome"], options)
    model = dp.KPrototypes(random_state=seed, **options)
    fit_and_print(model, input, output, refit=False, **fit_options)


def leave_out(outcome: str | dict[str, str], parameters: dict[str, Any]) -> None:
    """Add the outcome's column to those that are ignored, unless an option gives it a role."""
    column = outcome if isinstance(outcome, str) else next(iter(outcome))
    for role in ("columns", "numeric", "categorical", "cyclic"):
        if column in parameters.get(role, ()):
            return
    parameters["ignore"] = [*parameters.get("ignore", ()), column]


def refit(model: str, input: list[str], output: str | None = None, **options: Any) -> None:
    earlier = load(model, options)
    fit_and_print(earlier, input, output, refit=True, **options)


def fit_and_print(
    model: dp.KPrototypes, input: list[str], output: str | None, *, refit: bool, **options: Any
) -> None:
    """Fit or refit, print the summary, and write the results if there is an `output` folder."""
    if output:
        fitted = model.fit_write(input, output, refit=refit, **options)
        print(fitted.summary(flags=True))
        log.info("Wrote the labels, prototypes, report and model in %s.", without_credentials(output))
        return
    unused = take(options, *SHAPING_RESULTS)
    if unused:
        raise ValueError(Message(Option(min(unused)), " shapes the files that are written, so it needs -o."))
    fit = model.refit if refit else model.fit
    print(fit(input, **options).summary(flags=True))


# Using a saved model


def rename(model: str, names: list[tuple[int, str]], **options: Any) -> None:
    renamed = dp.load_model(model, **options).rename(dict(names))
    renamed.save(model, **options)
    for number, name in enumerate(renamed.names_):
        print(number, repr(name))


def report(model: str, output: str, input: list[str] | None = None, **options: Any) -> None:
    fitted = load(model, options)
    fitted.report(output, input, **options)
    log.info("Wrote %s.", without_credentials(output))


def plot(model: str, output: str, input: list[str] | None = None, **options: Any) -> None:
    fitted = load(model, options)
    fitted.plot(input, path=output, **options)
    log.info("Wrote %s.", without_credentials(output))


def stability(model: str, input: list[str] | None = None, **options: Any) -> None:
    fitted = load(model, options)
    print_table(fitted.stability(input, **options).reset_index())


def predict(model: str, input: list[str], output: str, **options: Any) -> None:
    fitted = load(model, options)
    fitted.write_labels(input, output, **options)
    log.info("Wrote %s.", without_credentials(output))


def explain(model: str, input: list[str], output: str, **options: Any) -> None:
    predict(model, input, output, explain=True, **options)


def outliers(model: str, input: list[str], **options: Any) -> None:
    fitted = load(model, options)
    print_table(fitted.outliers(input, **options))


def sql(model: str, table: str, **options: Any) -> None:
    fitted = dp.load_model(model, **take(options, STORAGE_OPTIONS))
    print(fitted.to_sql(table, **options))


def drift(model: str, input: list[str], fail_on_drift: bool = False, **options: Any) -> int:
    fitted = load(model, options)
    found = fitted.drift(input, **options)
    print(found)
    if fail_on_drift and found.drifted:
        return DRIFTED
    return 0


# Stores


def ingest(input: list[str], store: str, append: bool = False, **options: Any) -> None:
    if not append:
        print_store(dp.ingest(input, store, **options))
        return
    unused = take(options, *ROLES, *WRITING_A_STORE)
    if unused:
        raise ValueError(
            Message(
                Option("append"), " keeps the store's own settings, so leave out ", Option(min(unused)), "."
            )
        )
    existing = dp.open_store(store, options.get("storage_options"))
    print_store(existing.append(input, **options))


def info(store: str, **options: Any) -> None:
    if is_model_file(store):
        print(dp.load_model(store, **options).summary(flags=True))
    else:
        print_store(dp.open_store(store, **options))


def index(store: str, progress: bool, **options: Any) -> None:
    opened = dp.open_store(store, **options)
    dp.build_index(opened, progress)
    print(opened.summary())


# Running a command


@contextmanager
def connected(
    workers: int | None = None, scheduler: str | None = None, scheduler_file: str | None = None
) -> Iterator[None]:
    """Send Dask's work to the cluster that the options name. With none, it runs on threads."""
    given = [option for option in (workers, scheduler, scheduler_file) if option is not None]
    if not given:
        yield
        return
    if len(given) > 1 or (workers is not None and workers < 1):
        raise ValueError("Give just one of --workers (1 or more), --scheduler and --scheduler-file.")
    if scheduler_file and not os.path.exists(scheduler_file):  # Dask would wait for it for ever
        raise FileNotFoundError(f"{scheduler_file} does not exist.")

    from distributed import Client, LocalCluster

    if workers is None:
        with Client(scheduler, scheduler_file=scheduler_file, timeout=CONNECT_SECONDS):
            yield
        return
    local_cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # by default it would listen on every interface
    )
    with local_cluster, Client(local_cluster, timeout=CONNECT_SECONDS):
        yield


# A command gives its exit status, or None for success.
FUNCTIONS: dict[str, Callable[..., int | None]] = {
    "cluster": cluster,
    "refit": refit,
    "rename": rename,
    "report": report,
    "plot": plot,
    "stability": stability,
    "predict": predict,
    "explain": explain,
    "outliers": outliers,
    "sql": sql,
    "drift": drift,
    "ingest": ingest,
    "info": info,
    "index": index,
}


def run(options: dict[str, Any]) -> int:
    """Run the command that was parsed into `options`, and give its exit status."""
    command = FUNCTIONS[options.pop("command")]
    if command not in (info, rename, sql):  # which read no rows
        options.setdefault("progress", sys.stderr.isatty())
    with connected(**take(options, *CONNECTING)):
        status = command(**options)
    return 0 if status is None else status
