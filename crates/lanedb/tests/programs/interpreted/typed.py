"""Numba's containers, results and parallel indices."""

import numpy as np
from numba import float64, int32, njit, prange
from numba.experimental import jitclass
from numba.typed import List


@jitclass([("count", int32), ("values", float64[:])])
class Bag:
    def __init__(self, values):
        self.count, self.values = len(values), values


@njit
def weigh(bodies, order, label):
    body = bodies[order[1]]  # @first
    names, plain, bag = {7: 0.25}, [1.5, 2.5], Bag(np.ones(2))
    mass = body.mass + names[7] + len(label) + plain[0] + bag.count
    return mass, label  # @return


@njit(parallel=True)
def squares(out):
    for i in prange(out.size):
        out[i] = i * i  # @square


bodies = np.array([(1, 2.5), (2, 4.5)], dtype=[("id", "i4"), ("mass", "f8")])
weigh(bodies, List([0, 1]), "moon")  # @call
squares(np.zeros(100))
