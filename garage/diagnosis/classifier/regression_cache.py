"""A disk cache of fitted regressions and of their Cholesky factors, as memory-mapped arrays."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from garage.bayes.arrays import Float32Array
from garage.diagnosis.classifier.ridge import RidgeModel
from garage.jit import find_cache_directory

REGRESSIONS, FACTORS = "classifiers", "classifier-factors"
# The entries kept in each directory. For `car`, a regression has 60 MB and a factor 120 MB.
CAPACITIES = {REGRESSIONS: 6, FACTORS: 2}


def load_regression(key: str) -> RidgeModel | None:
    arrays = _load_arrays(REGRESSIONS, key, RidgeModel._fields)
    return RidgeModel._make(arrays) if arrays else None


def load_factor(key: str) -> Float32Array | None:
    return next(iter(_load_arrays(FACTORS, key, ["factor"])), None)


def store_regression(
    key: str, regression: RidgeModel, factor: Float32Array | None = None
) -> RidgeModel:
    """Return the memory-mapped copy, or `regression` itself if it cannot be stored."""
    _store_arrays(REGRESSIONS, key, regression._asdict())
    if factor is not None:
        _store_arrays(FACTORS, key, {"factor": factor})
    return load_regression(key) or regression


def _load_arrays(kind: str, key: str, names: Sequence[str]) -> list[np.ndarray]:
    """Return the arrays of an entry and mark it as used, or return none if it is absent."""
    if cache_directory := find_cache_directory():
        entry = cache_directory / kind / key
        with suppress(FileNotFoundError, NotADirectoryError):
            arrays = [np.load(entry / f"{name}.npy", "r") for name in names]
            with suppress(OSError):  # another user owns it
                entry.touch()
            return arrays
    return []


def _store_arrays(kind: str, key: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Write an entry atomically, and evict the least recently used ones."""
    if (cache_directory := find_cache_directory()) is None:
        return
    directory = cache_directory / kind
    with suppress(OSError):  # the disk is full, or another process has stored it first
        directory.mkdir(parents=True, exist_ok=True)
        entries = sorted(directory.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
        for expired in entries[CAPACITIES[kind] - 1 :]:
            shutil.rmtree(expired, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=directory) as partial:
            for name, array in arrays.items():
                np.save(Path(partial, name), array)
            Path(partial).rename(directory / key)
