"""Tuning of the cycle collector for processes that allocate many long-lived objects."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def defer_garbage_collection() -> None:
    """Collect rarely, and not at exit: a short command would spend a third of its time on it."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def freeze_heap() -> None:
    """Exclude the live objects from collections, so that forked workers share their pages.

    The thresholds that follow make collections rare: each scans everything cached since the last
    one, while a request waits.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000, 3, 3)


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the collector in the block, whose collections would scan much and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
