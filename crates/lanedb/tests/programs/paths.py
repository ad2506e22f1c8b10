"""Numba functions whose paths part and meet. With an argument, the interpreter runs and traces them."""

import sys
from types import FrameType
from typing import Any

import numpy as np


def clamp(a):
    for i in range(a.size):
        v = a[i]
        if v < 0:
            v = 0.0
        a[i] = v


def grow(n):
    best = -1
    x = 1
    for i in range(n):  # @turn
        if i % 2:
            x = x * 2.5  # @scale
        else:
            best = i
        y = x + best  # @sum
    return y


def skip(a):
    total = 0.0
    count = 0
    for v in a:
        if v < 0:
            continue
        if v > 3:
            break
        total += v
        count += 1
    mean = total / count
    return mean


def collatz(n):
    steps = 0
    while n != 1:
        if n % 2 == 0:
            n = n // 2
        elif n > 100:
            return -1
        else:
            n = 3 * n + 1
        steps += 1
    return steps


def choose(a, b, n):
    last = 0
    for i in range(n):
        row = a
        sign = 1
        if i == 1:
            row = b
            sign = -1
        kept = sign
        last = 0
        for j in range(2):
            pick = row[j] if j and i else 7.0
            last = last + kept * pick
        final = last
    return final


def swap(n):
    low = 0
    high = 1
    found = False
    for _ in range(n):
        low, high = high, low + high
        if high > 2 and not found:
            found = True
        same = found
    return low + same


def show(frame: FrameType, event: str, _: object) -> Any:
    if event == "line":
        numbers = {name: float(value) for name, value in frame.f_locals.items() if np.isscalar(value)}
        print("line", frame.f_lineno, *(f"{name}={value}" for name, value in numbers.items()))
    return show if frame.f_code.co_filename == __file__ else None


values = [1.0, -2.0, 3.0, 4.0]
calls = [
    (clamp, [np.array(values)]),
    (grow, [4]),
    (skip, [np.array(values)]),
    (collatz, [3]),
    (choose, [np.array(values), np.array(values[::-1]), 3]),
    (swap, [4]),
]
for function, arguments in calls:
    if sys.argv[1:]:
        sys.settrace(show)
        function(*arguments)
        sys.settrace(None)
    else:
        from numba import njit

        njit(function)(*arguments)
