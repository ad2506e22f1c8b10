"""Numba functions with one of each kind of value."""

import numpy as np
from numba import njit


@njit
def blend(weight, flag):
    value = 3  # @blend
    count = value - 5  # @integer
    value = value * weight
    pair = (count, value)
    same = (count, count + 1, count + 9)
    wave = complex(value, -1.0)
    small = np.int8(count)
    large = np.uint32(4000000000)
    return value + wave.real + pair[0] + same[2] + small + large + flag  # @values


@njit
def sweep(grid, row, view):
    total = 0.0  # @sweep
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):  # @inner
            cell = grid[i, j]
            total += cell  # @cell
    return total + blend(0.5, True) + row[0] + view[0, 0]  # @call


grid = np.arange(12.0).reshape(3, 4)
grid[2, 1] = np.nan
print(sweep(grid, np.arange(10, dtype=np.int32) * 10, grid.T[::2]))
