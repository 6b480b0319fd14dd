"""Computing on the active cluster or on threads, with a progress bar."""

import logging
import os
import socket
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

log = logging.getLogger("daskproto")
MOST_TICKS = 200
POLL_SECONDS = 5  # seconds between looks at whether a cluster still has workers
NO_PACKAGE = "daskproto is not installed on {}. Install it wherever the scheduler and the workers run."


def stage_name(stage: str) -> str:
    """Name tasks so that the dashboard groups them, and so that no old result is ever reused."""
    return f"daskproto-{stage}-{uuid.uuid4().hex}"


def shared(value: Any) -> Any:
    """Put a value in the graph once, however many tasks take it."""
    from dask import delayed

    return delayed(value, name=stage_name("plan"), traverse=False)


def task(stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
    from dask import delayed

    return delayed(function, name=stage)(*arguments, dask_key_name=stage_name(stage))


def require_visible(path: str | os.PathLike[str]) -> None:
    if not os.path.exists(path):
        raise FileNotFoundError(
            f"The worker on {socket.gethostname()} cannot see {path}. "
            "It is gone, or it is not on a file system that all workers share."
        )


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """Give as many threads as Dask would use. On Ctrl-C, the running tasks finish before any clean-up."""
    import dask.system

    pool = ThreadPoolExecutor(dask.config.get("num_workers", None) or dask.system.CPU_COUNT)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def progress_bar(title: str, steps: int) -> Any:
    from tqdm.auto import tqdm

    layout = "{desc:>9} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(total=steps, desc=title, bar_format=layout, leave="ipykernel" in sys.modules)


def compute(result: Any, here: bool = False, steps: Sequence[Any] = (), title: str = "") -> Any:
    """Compute a Delayed, in this process if its data is `here`. A bar follows any `steps` on the way."""
    import dask.callbacks
    import dask.threaded

    scheduler = dask.base.get_scheduler() or dask.threaded.get
    client = getattr(scheduler, "__self__", None)
    steps = steps[:: len(steps) // MOST_TICKS + 1]
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bar(title, len(steps))).update if steps else lambda: None
        if client and not here:
            return compute_on(client, result, steps, advance)
        if keys := {step.key for step in steps}:
            stack.enter_context(dask.callbacks.Callback(posttask=lambda key, *_: key in keys and advance()))
        if scheduler is dask.threaded.get or (here and scheduler is not dask.get):
            return result.compute(
                scheduler="threads", pool=stack.enter_context(threads()), optimize_graph=False
            )
        return result.compute(optimize_graph=False)


def compute_call(stage: str, work: Callable[[], Any]) -> Any:
    """Run one function on a worker, if there is a cluster."""
    import dask

    on_cluster = hasattr(dask.base.get_scheduler(), "__self__")
    return compute(task(stage, work)) if on_cluster else work()


def check_cluster(client: Any) -> None:
    def installed() -> bool:  # sent by value, so that it runs without the package
        return __import__("importlib.util").util.find_spec("daskproto") is not None

    found = client.run(installed, on_error="ignore") | {"the scheduler": client.run_on_scheduler(installed)}
    for where, present in found.items():
        if not present:
            raise ModuleNotFoundError(NO_PACKAGE.format(where.replace("tcp", "the worker at tcp")))


def in_task() -> bool:
    from distributed import get_worker

    try:
        return get_worker().get_current_task() is not None
    except (ValueError, KeyError):
        return False


def when_done(client: Any, futures: list[Any]) -> Iterator[Any]:
    """Give each future once it is done, and say so when there is no worker to do the rest."""
    from distributed import wait

    pending, told = set(futures), False
    while pending:
        try:
            done, pending = wait(pending, POLL_SECONDS, "FIRST_COMPLETED")
        except TimeoutError:
            idle = not client.nthreads()
            if idle and not told:
                log.warning("The Dask cluster has no workers. The work will go on once one joins.")
            told = idle
        else:
            yield from done


def tick(step: Any) -> None:
    """Stand for a finished step, without keeping its result alive."""


def compute_on(client: Any, result: Any, steps: Sequence[Any], advance: Callable[[], Any]) -> Any:
    from distributed import worker_client

    check_cluster(client)
    futures = client.compute([result, *(task("tick", tick, step) for step in steps)], optimize_graph=False)
    try:
        # A task that waits has to give up its thread, or the work that it waits for may never get one.
        with worker_client() if in_task() else nullcontext():
            for future in when_done(client, futures):
                if future is futures[0] or future.status == "error":
                    value = future.result()
                else:
                    advance()
        return value
    except ModuleNotFoundError as error:
        if "daskproto" not in str(error):
            raise
        raise ModuleNotFoundError(NO_PACKAGE.format("a worker")) from None
    finally:
        client.cancel(futures)
