"""The scikit-learn estimator. `KPrototypes` fits, and inherits what a fitted model does."""

from .fitting import KPrototypes, load_model

__all__ = ["KPrototypes", "load_model"]
