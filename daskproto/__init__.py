"""k-prototypes clustering for tables that mix numbers and categories, at any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimator import KPrototypes, load_model
    from .ingestion.ingesting import build_index, ingest
    from .ingestion.store import open_store
    from .selection import silhouette_score, sweep

__version__ = "0.3.0.dev0"
__all__ = ["KPrototypes", "build_index", "ingest", "load_model", "open_store", "silhouette_score", "sweep"]

# Imported on first use, so that workers and `daskproto --help` load only what they need.
_HOMES = {
    "KPrototypes": "estimator",
    "load_model": "estimator",
    "silhouette_score": "selection",
    "sweep": "selection",
    "open_store": "ingestion.store",
    "ingest": "ingestion.ingesting",
    "build_index": "ingestion.ingesting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def _blank_estimator() -> Any:
    """Begin to load a pickled estimator. Pickles name this function, so it stays here under this name."""
    return __getattr__("KPrototypes")()


def __dir__() -> list[str]:
    return __all__
