"""Computing on the active cluster or on threads, with a progress bar.

Dask is imported where it is used, since a small table never needs it and it is slow to import.
"""

import logging
import os
import socket
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client, Future

log = logging.getLogger("daskproto")
Value = TypeVar("Value")
Advance = Callable[[], object]  # moves a progress bar on by one step

# Steps that a progress bar follows. More would not show, and on a cluster each costs a task.
MOST_BAR_STEPS = 200
# Between looks at whether a cluster still has workers: soon enough to help, and no load on the scheduler.
POLL_SECONDS = 5


# Building tasks


def stage_name(stage: str) -> str:
    """Name tasks so that the dashboard groups them, and so that no old result is ever reused."""
    return f"daskproto-{stage}-{uuid.uuid4().hex}"


def shared(value: object) -> Any:
    """Give a Delayed that puts a value in the graph once, however many tasks take it."""
    from dask import delayed

    return delayed(value, name=stage_name("plan"), traverse=False)


def task(stage: str, function: Callable[..., object], *arguments: object) -> Any:
    """Give a Delayed for one call, named after its stage."""
    from dask import delayed

    return delayed(function, name=stage)(*arguments, dask_key_name=stage_name(stage))


def require_visible(path: str | os.PathLike[str]) -> None:
    """Check, within a task, that its worker can see a local path."""
    if not os.path.exists(path):
        raise FileNotFoundError(
            f"The worker on {socket.gethostname()} cannot see {path}. "
            "It is gone, or it is not on a file system that all workers share."
        )


# Computing them


def active_client() -> "Client | None":
    """Give the client of the cluster that Dask would compute on, if there is one."""
    import dask.base

    # With a cluster, Dask's scheduler is a method of its client. Otherwise it is a plain function.
    return getattr(dask.base.get_scheduler(), "__self__", None)


def runs_on_this_machine() -> bool:
    """Tell whether every task is sure to run here, now and when workers have come and gone."""
    client = active_client()
    if client is None:
        return True
    from distributed import LocalCluster

    return isinstance(client.cluster, LocalCluster)


def compute(
    result: "Delayed",
    here: bool = False,
    steps: Sequence["Delayed"] = (),
    title: str = "",
    waits: bool = False,
) -> Any:
    """Compute a Delayed, in this process if its data is `here`. A bar follows any `steps` on the way.

    `waits` says that its tasks spend much of their time waiting for a network.
    """
    stride = len(steps) // MOST_BAR_STEPS + 1
    steps = steps[::stride]
    client = active_client()
    with progress_bar(title, len(steps)) as advance:
        if client and not here:
            return compute_on_cluster(client, result, steps, advance)
        with following_locally(steps, advance):
            return compute_locally(result, here, waits)


def compute_call(stage: str, work: Callable[[], Value]) -> Value:
    """Run one function, on a worker if there is a cluster."""
    if active_client() is None:
        return work()
    return compute(task(stage, work))


@contextmanager
def progress_bar(title: str, n_steps: int) -> Iterator[Advance]:
    """Show a bar, unless there are no steps. Only in a notebook does it stay when it is done."""
    if not n_steps:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    layout = "{desc:>9} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=n_steps, desc=title, bar_format=layout, leave="ipykernel" in sys.modules) as bar:
        yield bar.update


# Without a cluster


def thread_count(waits: bool = False) -> int:
    """Give the user's number, or one for each core; two for tasks that wait, so that one is at work."""
    import dask.system

    threads_a_core = 2 if waits else 1
    return dask.config.get("num_workers", None) or threads_a_core * dask.system.CPU_COUNT


@contextmanager
def threads(waits: bool = False) -> Iterator[ThreadPoolExecutor]:
    """Give a pool of threads. On Ctrl-C, the running tasks finish before any clean-up."""
    pool = ThreadPoolExecutor(thread_count(waits))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def following_locally(steps: Sequence["Delayed"], advance: Advance) -> Iterator[None]:
    """Advance a bar whenever one of Dask's local schedulers finishes one of the steps."""
    if not steps:
        yield
        return
    from dask.callbacks import Callback

    keys = {step.key for step in steps}

    def after_task(key: object, *details: object) -> None:
        if key in keys:
            advance()

    with Callback(posttask=after_task):
        yield


def compute_locally(result: "Delayed", here: bool, waits: bool) -> Any:
    """Compute on the user's scheduler, but never send data that is `here` to other processes."""
    import dask.base
    import dask.threaded

    scheduler = dask.base.get_scheduler()
    wants_threads = scheduler in (None, dask.threaded.get)
    is_synchronous = scheduler is dask.get
    if wants_threads or (here and not is_synchronous):
        with threads(waits) as pool:
            return result.compute(scheduler="threads", pool=pool, optimize_graph=False)
    return result.compute(optimize_graph=False)


# On a cluster


def not_installed(where: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"daskproto is not installed on {where}. Install it wherever the scheduler and the workers run."
    )


def check_cluster(client: "Client") -> None:
    """Refuse a cluster that lacks the package, which would otherwise fail obscurely on the first task."""

    def is_installed() -> bool:  # an inner function is sent by value, so it runs without the package
        import importlib.util

        return importlib.util.find_spec("daskproto") is not None

    on_workers = client.run(is_installed, on_error="ignore")
    for address, installed in on_workers.items():
        if not installed:
            raise not_installed(f"the worker at {address}")
    if not client.run_on_scheduler(is_installed):
        raise not_installed("the scheduler")


def in_task() -> bool:
    """Tell whether this code runs in a task on a worker, as when a search fits many models."""
    from distributed import get_worker

    try:
        return get_worker().get_current_task() is not None
    except (ValueError, KeyError):
        return False


def when_done(client: "Client", futures: list["Future"]) -> Iterator["Future"]:
    """Give each future once it is done, and say so when there is no worker to do the rest."""
    from distributed import wait

    pending = set(futures)
    was_idle = False
    while pending:
        try:
            done, pending = wait(pending, POLL_SECONDS, "FIRST_COMPLETED")
        except TimeoutError:
            is_idle = not client.nthreads()
            if is_idle and not was_idle:
                log.warning("The Dask cluster has no workers. The work will go on once one joins.")
            was_idle = is_idle
        else:
            yield from done


def mark_done(step: object) -> None:
    """Stand for a finished step, without keeping its result alive."""


def compute_on_cluster(
    client: "Client", result: "Delayed", steps: Sequence["Delayed"], advance: Advance
) -> Any:
    from distributed import worker_client

    check_cluster(client)
    marks = [task("progress", mark_done, step) for step in steps]
    futures = client.compute([result, *marks], optimize_graph=False)
    try:
        with ExitStack() as stack:
            if in_task():
                # A waiting task has to give up its thread, or the work that it waits for may never get one.
                stack.enter_context(worker_client())
            for future in when_done(client, futures):
                if future is futures[0] or future.status == "error":
                    value = future.result()  # which raises a step's error at once
                else:
                    advance()
        return value
    except ModuleNotFoundError as error:  # from a worker that joined after the check
        if "daskproto" not in str(error):
            raise
        raise not_installed("a worker") from None
    finally:
        client.cancel(futures)
