"""The one compilation policy, and a disk cache that can never stop a run."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.core.caching import CompileResultCacheImpl, FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger("daskproto")

# Serial, because Dask owns the threads. No fastmath: the bounds and the NaN tests rely on IEEE rules.
# No allocation, which spares every array argument its atomic reference count.
POLICY = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# numba notices edits only in a kernel's own file, though kernels call into other files.
SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()

# numba numbers a function's files without a lock, so machines that share a folder could swap their code.
HOST = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
SETTINGS = [getattr(numba.config, name) for name in ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "BOUNDSCHECK")]
TARGET = hashlib.sha256(repr((HOST, SETTINGS)).encode()).hexdigest()[:12]


class FilesByTarget(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{TARGET}"


class Cache(FunctionCache):
    """Treats a damaged or unwritable cache as an empty one."""

    _impl_class = FilesByTarget
    announced = False

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), SOURCES

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = None
        try:
            compiled = super().load_overload(sig, target_context)
        except Exception:  # a truncated pickle can raise nearly anything
            with suppress(OSError):
                self.flush()
        if compiled is None and not Cache.announced:
            Cache.announced = True
            log.info("Compiling for this machine. It takes a few seconds, and is kept for later runs.")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile an entry point. Each has one signature, so that racing processes cache the same code."""
    dispatcher: Any = numba.jit(**POLICY)(function)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = Cache(function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, and inline it there."""
    return numba.jit(**POLICY, no_cpython_wrapper=True, forceinline=True)(function)
