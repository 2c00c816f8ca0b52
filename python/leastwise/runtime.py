"""Threads, and what this installation runs on."""

import operator
from typing import TypedDict

import threadpoolctl

from . import _core

__version__ = "0.1.0"


class Info(TypedDict):
    version: str
    tier: str
    available_tiers: tuple[str, ...]
    threads: int


def set_threads(n: int | None) -> None:
    """Limit the threads that one call uses. None restores the default.

    The default is the number of CPUs that the process may run on, or its container's quota or
    `OMP_NUM_THREADS` if that is less. No result depends on it.
    """
    if n is not None and not 1 <= operator.index(n) <= 1024:
        raise ValueError(f"The number of threads must be from 1 to 1024, or None, not {n}.")
    _core.set_thread_count(n or 0)


def info() -> Info:
    """Report the version, the vector tier in use, the tiers available and the thread limit."""
    return Info(
        version=__version__,
        tier=_core.tier,
        available_tiers=_core.tiers,
        threads=_core.thread_count(),
    )


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "leastwise"
    internal_api = "leastwise"
    filename_prefixes = ("_leastwise_",)
    check_symbols = ("leastwise_thread_count",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.leastwise_thread_count())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.leastwise_set_thread_count(num_threads)

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_Controller)
