"""Every use of numba's private parts. Each one only saves time, and is done without if a release moves it."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

log = logging.getLogger("daskproto")


def known_options(**options: bool) -> dict[str, bool]:
    """Keep the options that this numba has. It would refuse to compile with any other."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


# Kernels allocate nothing, so their arrays need no atomic reference counts. No C code calls them.
LEAN_OPTIONS = known_options(_nrt=False, no_cfunc_wrapper=True)
# For a function that Python never calls. Inlined, it leaves its vectors in the registers.
INLINE_OPTIONS = known_options(forceinline=True, no_cpython_wrapper=True)


def checks_bounds() -> bool:
    """Tell whether NUMBA_BOUNDSCHECK asks for every index to be checked."""
    try:
        return bool(numba.config.BOUNDSCHECK)
    except AttributeError:
        return False


def cpu_features() -> list[str]:
    """Give the features that code is compiled for, such as "+avx2", or none if that is not certain."""
    try:
        if numba.config.CPU_FEATURES is not None:
            return numba.config.CPU_FEATURES.split(",")
        if numba.config.ENABLE_AVX:
            return binding.get_host_cpu_features().flatten().split(",")
    except (AttributeError, RuntimeError):  # LLVM raises the second where it cannot ask the CPU
        pass
    return []


def sources_digest() -> str:
    """Identify the source of all kernels."""
    paths = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def target_digest() -> str:
    """Identify the CPU and the settings that code is compiled for, briefly enough for a file's name."""
    config = numba.config
    host = (binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())
    settings = (config.CPU_NAME, config.CPU_FEATURES, config.ENABLE_AVX, config.BOUNDSCHECK)
    return hashlib.blake2b(repr((host, settings)).encode(), digest_size=6).hexdigest()


@cache
def announce_compiling() -> None:
    """Explain the wait, once in a process."""
    log.info("Compiling for this machine. It takes a few seconds, and is kept for later runs.")


@cache
def disk_cache_class() -> type:
    """Give numba's disk cache with its three faults mended. Raises if a part that this needs has moved."""
    from numba.core.caching import CompileResultCacheImpl, FunctionCache

    # Looked up now, since to override what is no longer there would silently mend nothing.
    plain_file_name = CompileResultCacheImpl.get_filename_base
    plain_key = FunctionCache._index_key
    plain_load = FunctionCache.load_overload
    plain_save = FunctionCache.save_overload
    if FunctionCache._impl_class is not CompileResultCacheImpl:
        raise TypeError("numba names its cache files in another way.")
    sources = sources_digest()
    target = target_digest()

    class FilesByTarget(CompileResultCacheImpl):
        def get_filename_base(self, *args: Any) -> str:
            # numba numbers a function's files without a lock, so unlike machines that share a folder
            # could load each other's code.
            return f"{plain_file_name(self, *args)}.{target}"

    class DiskCache(FunctionCache):
        _impl_class = FilesByTarget

        def _index_key(self, *args: Any) -> tuple[Any, str]:
            # numba notices edits only in a kernel's own file, though kernels call into other files.
            return plain_key(self, *args), sources

        def load_overload(self, *args: Any) -> Any:
            # A damaged or unwritable cache counts as an empty one, where numba would stop the run.
            compiled = None
            try:
                compiled = plain_load(self, *args)
            except Exception:  # a truncated pickle can raise nearly anything
                with suppress(Exception):
                    self.flush()
            if compiled is None:
                announce_compiling()
            return compiled

        def save_overload(self, *args: Any) -> None:
            with suppress(Exception):
                plain_save(self, *args)

    return DiskCache


def cache_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Keep a compiled function for later processes, unless no folder is writable or numba's cache has moved.

    `cache=True` is no substitute: it raises on a read-only install, and on a truncated file.
    """
    with suppress(Exception):
        dispatcher._cache = disk_cache_class()(function)
