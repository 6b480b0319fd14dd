"""Making many requests of an object store at once, since each spends nearly all its time waiting."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fsspec import AbstractFileSystem
from fsspec.asyn import AsyncFileSystem

Item = TypeVar("Item")
Result = TypeVar("Result")

# At 50 ms each this makes 640 requests a second, which is about all that one Python process can handle.
MOST_REQUESTS = 32


def is_concurrent(fs: AbstractFileSystem) -> bool:
    """Tell whether a file system is built for many requests at once, as S3's is and FTP's is not."""
    return isinstance(fs, AsyncFileSystem)


def concurrently(
    fs: AbstractFileSystem, work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Give `work`'s result for each item, where `work` makes one request of `fs` at a time.

    If several items fail, the error is that of the first in their order, whichever failed soonest.
    """
    if len(items) < 2 or not is_concurrent(fs):
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(MOST_REQUESTS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def with_enough_connections(fs: AbstractFileSystem) -> AbstractFileSystem:
    """Lift s3fs's limit of ten connections, unless the user has set a limit."""
    if not is_concurrent(fs) or "s3a" not in fs.protocol:
        return fs
    given = fs.storage_options.get("config_kwargs") or {}
    config = {"max_pool_connections": MOST_REQUESTS} | given
    options = fs.storage_options | {"config_kwargs": config}
    return type(fs)(*fs.storage_args, **options)
