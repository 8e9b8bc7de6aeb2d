"""Maintenance of the kernel cache: filling it once, and removing the entries that are unused."""

import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import llvmlite.binding as llvm
import numba

from garage import disk_cache
from garage.jit import SOURCE_ROOT, compute_cache_key, find_cache_directory

# Several installs may share a cache, so an entry of other source expires only once it is unused.
UNUSED_ENTRY_TTL_SECONDS = 14 * 24 * 3600
# The second form is release 0.1.0's, which numba named after the source directory.
ENTRY_PATTERN = re.compile(r"\w+-[0-9a-f]{20}|(bayes|exact|sampling|planner)_[0-9a-f]{40}")


def run_once(name: str, task: Callable[[], None], inputs: Sequence[str]) -> None:
    """Run `task` unless it has completed for these `inputs`, this source and this compiler."""
    compiler = sys.version, numba.__version__, llvm.get_host_cpu_name()
    disk_cache.load_or_build(name, task, repr((compiler, list(inputs))).encode())


def prune_kernel_cache() -> None:
    """Mark this install's entries as used, and remove the entries that have expired."""
    if (cache_directory := find_cache_directory()) is None:
        return
    current_names = {
        f"{file.stem}-{compute_cache_key(file)}"
        for file in (SOURCE_ROOT / "garage").rglob("*.py")
        if b"garage.jit" in file.read_bytes()
    }
    for entry in cache_directory.glob("*/"):
        with suppress(OSError):  # another user owns it, or another process has removed it
            if entry.name in current_names:
                entry.touch()
            elif ENTRY_PATTERN.fullmatch(entry.name) and _has_expired(entry):
                shutil.rmtree(entry)


def _has_expired(entry: Path) -> bool:
    return time.time() - entry.stat().st_mtime > UNUSED_ENTRY_TTL_SECONDS
