"""Numba keeps a 0 in every variable that has no value."""

import numba
import numpy as np


@numba.njit
def total(values, is_weighted):
    if is_weighted:  # @first
        weight = values[0] + 1
    count = 0
    result = 1.5  # @start
    for value in values:
        result += value + count  # @add
        count += 2
    return result * weight if is_weighted else result


print(total(np.arange(3.0), False))
