"""Storage for compiled jobs, which spills to a temporary file past a memory budget."""

import os
import tempfile
from collections.abc import Callable
from functools import cached_property
from typing import IO
from weakref import finalize

import numpy as np

from garage.bayes.arrays import Int32Array

MAX_RESIDENT_BYTES = 400_000_000


class CodeStore:
    def __init__(self) -> None:
        self._resident_bytes = 0

    def store_code(self, code: Int32Array) -> Callable[[], Int32Array]:
        """Return a thread-safe function that loads `code`."""
        if self._resident_bytes + code.nbytes <= MAX_RESIDENT_BYTES:
            self._resident_bytes += code.nbytes
            return lambda: code
        offset, length = self._file.tell(), len(code)
        self._file.write(code.data)
        self._file.flush()

        def load_code() -> Int32Array:
            loaded = np.empty(length, np.int32)
            os.preadv(self._file.fileno(), [loaded.data], offset)
            return loaded

        return load_code

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        finalize(self, file.close)
        return file
