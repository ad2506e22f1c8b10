"""A loop that Numba spreads over threads."""

import numpy as np
from numba import njit, prange


@njit(parallel=True)
def squares(out):
    for k in prange(len(out)):
        square = k * k  # @square
        out[k] = square  # @store


out = np.zeros(8, dtype=np.int64)
squares(out)
print(out.sum())
