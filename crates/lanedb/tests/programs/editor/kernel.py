"""A Numba kernel for an editor to stop in."""

import numba
import numpy


@numba.njit(debug=True)
def square(number):
    product = number * number  # @square
    return product


@numba.njit(debug=True)
def add_squares(values):
    total = 0.0
    for index in range(len(values)):
        term = square(values[index])  # @term
        total += term  # @add
    return total


print("total", add_squares(numpy.arange(300.0)))
