"""Prints the moving averages of a week's readings. It has a bug: see docs/tutorial-python.md."""

import numpy as np
from numba import njit


@njit
def moving_average(samples, width):
    means = np.zeros(len(samples) - width + 1)
    for i in range(len(means)):
        total = 0.0
        for j in range(1, width + 1):
            total += samples[i + j]
        means[i] = total / width
    return means


def report(title, readings):
    samples = np.array(list(readings.values()))
    means = moving_average(samples, 2)
    print(title, means[:3])


week = {"mon": 2.0, "tue": 4.0, "wed": 6.0, "thu": 8.0, "fri": 10.0}
report("rain", week)
