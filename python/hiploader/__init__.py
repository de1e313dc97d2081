"""Compile, run and judge GPU kernels and native functions, in processes that are allowed to crash.

    with hiploader.Loader() as loader:
        step = loader.launch(code=source, kernel="add", grid=4, block=256, args=[a, b, hiploader.Out(want=a + b)])
        step.raise_for_status()

This package is a client of `loader serve`, which does all the checking, comparing and scheduling.
"""

from ._arguments import Host, Out
from ._connection import LoaderError
from ._loader import Loader
from ._step import Fault, Mismatch, Note, Resources, Step, StepError, Timing

__all__ = [
    "Fault",
    "Host",
    "Loader",
    "LoaderError",
    "Mismatch",
    "Note",
    "Out",
    "Resources",
    "Step",
    "StepError",
    "Timing",
]
