"""Array type aliases and the memory limit of exact inference."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

MAX_ENTRIES = 2**24
"""The default memory limit of a query, in 8-byte numbers: 128 MB."""

FloatArray = NDArray[np.float64]
Float32Array = NDArray[np.float32]
IntArray = NDArray[np.int64]
Int32Array = NDArray[np.int32]
BoolArray = NDArray[np.bool_]
UInt8Array = NDArray[np.uint8]
StateArray = NDArray[np.int16]

UNKNOWN = -1
"""The state index of an unobserved variable."""

ZERO = cast(int, np.int64(0))
"""A plain 0 would have numba compile each kernel that it is passed to again, for that literal."""
