"""Reads the element of a 2 by 3 array that its argument names."""

import sys

import numpy as np
from numba import njit


@njit
def pick(grid, column):
    return grid[1, column]  # @read


pick(np.zeros((2, 3)), int(sys.argv[1]))
