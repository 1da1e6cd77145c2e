"""Aliases of NumPy array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]


type Integers = NDArray[np.int64]


type Objects = NDArray[Any]
