"""Running work on the active cluster or on threads, with a progress bar."""

import logging
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

from .heap import reuse_memory, widen_heap

log = logging.getLogger("daskproto")
MOST_TICKS = 200
PATIENCE = 5  # seconds between looks at whether a cluster still has workers
NO_PACKAGE = "daskproto is not installed on {}. Install it wherever the scheduler and the workers run."


def stage_name(stage: str) -> str:
    """Name tasks so that the dashboard groups them, and so that no old result is ever reused."""
    return f"daskproto-{stage}-{uuid.uuid4().hex}"


def active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler

    return getattr(get_scheduler(), "__self__", None)


def check_cluster(client: Any) -> None:
    def installed() -> bool:  # sent by value, so that it runs without the package
        return __import__("importlib.util").util.find_spec("daskproto") is not None

    found = client.run(installed, on_error="ignore") | {"the scheduler": client.run_on_scheduler(installed)}
    for where, present in found.items():
        if not present:
            raise ModuleNotFoundError(NO_PACKAGE.format(where.replace("tcp", "the worker at tcp")))


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """Give as many threads as Dask would use. On Ctrl-C, only the running tasks finish."""
    import dask.system

    widen_heap()
    serial = dask.config.get("scheduler", None) in ("sync", "synchronous", "single-threaded")
    pool = ThreadPoolExecutor(1 if serial else dask.config.get("num_workers", None) or dask.system.CPU_COUNT)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def progress_bar(title: str, steps: int) -> Iterator[Callable[[], Any]]:
    """Give a function to call at each step. Without a title, nothing is shown."""
    if not title:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    layout = "{desc:>9} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=steps, desc=title, bar_format=layout, leave="ipykernel" in sys.modules) as bar:
        yield bar.update


def compute(delayed: Any) -> Any:
    return run_graph(dict(delayed.dask), delayed.key)


def run_task(stage: str, work: Callable[[], Any]) -> Any:
    """Run one function on a worker, if there is a cluster."""
    if active_client() is None:
        return work()
    from dask.task_spec import Task

    key = stage_name(stage)
    return run_graph({key: Task(key, work)}, key)


def tick(result: Any) -> None:
    """Stand for a finished task, without keeping its result alive."""


def run_graph(graph: dict[Any, Any], result: Any, watched: Sequence[Any] = (), title: str = "") -> Any:
    """Compute one key. With a `title`, show progress through the `watched` keys."""
    import dask.callbacks
    import dask.threaded
    from dask.task_spec import Task, TaskRef

    watched = watched[:: len(watched) // MOST_TICKS + 1] if title else ()
    with progress_bar(title, len(watched)) as advance:
        if client := active_client():
            name = stage_name("tick")
            ticks = {(name, step): Task((name, step), tick, TaskRef(key)) for step, key in enumerate(watched)}
            return run_on_cluster(client, graph | ticks, [result, *ticks], advance)
        get, steps = dask.base.get_scheduler() or dask.threaded.get, set(watched)
        counter: Any = (None, None, None, lambda key, *_: key in steps and advance(), None)
        if get is not dask.threaded.get:
            return get(graph, result, callbacks=[counter])
        with threads() as pool:
            return get(graph, result, pool=pool, callbacks=[counter])


def in_task() -> bool:
    from distributed import get_worker

    try:
        return get_worker().get_current_task() is not None
    except (ValueError, KeyError):
        return False


def finished(client: Any, futures: list[Any]) -> Iterator[Any]:
    """Give each future once it is done, and say so when there is no worker to do the rest."""
    from distributed import wait

    pending, told = set(futures), False
    while pending:
        try:
            done, pending = wait(pending, PATIENCE, "FIRST_COMPLETED")
        except TimeoutError:
            idle = not client.nthreads()
            if idle and not told:
                log.warning("The Dask cluster has no workers. The work will go on once one joins.")
            told = idle
        else:
            yield from done


def run_on_cluster(client: Any, graph: dict[Any, Any], keys: list[Any], advance: Callable[[], Any]) -> Any:
    from distributed import worker_client

    check_cluster(client)
    client.run(reuse_memory, True, on_error="ignore")
    futures = client.get(graph, keys, sync=False)
    try:
        # A task that waits has to give up its thread, or the work that it waits for may never get one.
        with worker_client() if in_task() else nullcontext():
            for future in finished(client, futures):
                if future is futures[0] or future.status == "error":
                    result = future.result()
                else:
                    advance()
        return result
    except ModuleNotFoundError as error:
        if "daskproto" not in str(error):
            raise
        raise ModuleNotFoundError(NO_PACKAGE.format("a worker")) from None
    finally:
        client.cancel(futures)
        client.run(reuse_memory, False, on_error="ignore")
