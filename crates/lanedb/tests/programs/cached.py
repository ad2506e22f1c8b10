"""A cached function, one that is never called, one that the interpreter runs, and a forked child."""

import os

from numba import njit


def plain():
    return 1


@njit(cache=True)
def double(number):
    doubled = number * 2  # @double
    return doubled


@njit
def unused():
    return 0  # @unused


print(double(20) + plain(), flush=True)
if os.fork() == 0:
    os._exit(double(21))
print("the child gave", os.waitstatus_to_exitcode(os.wait()[1]))
