"""pldl's library. Its functions load on first use, so that importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.errors import PldlError

if TYPE_CHECKING:
    from pipeline.api import aggregate, agreement, estimate, inspect, predict, predict_batches, train
    from pipeline.people import annotators, groups

_OF_PEOPLE = ("annotators", "groups")
__all__ = [
    "PldlError",
    "aggregate",
    "agreement",
    "annotators",
    "estimate",
    "groups",
    "inspect",
    "predict",
    "predict_batches",
    "train",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("pipeline.people" if name in _OF_PEOPLE else "pipeline.api"), name)
    raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
