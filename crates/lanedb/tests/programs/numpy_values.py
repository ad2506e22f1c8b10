"""Prints what Python makes of each expression in its arguments, then passes the same values to compiled code."""

import sys

import numba
import numpy as np


@numba.njit
def inspect(line, table, cube, counts, octets, flags, waves, strided, many, spread, pair, mixed, z, i, j, x):
    total = line[i] + table[i, j] + cube[0, 0, 0] + counts[0] + octets[0] + flags[0] + waves[0].real  # @stop
    return total + strided[0, 0] + many[0, 0] + spread[0] + pair[0] + mixed[1] + z.real + x


values = {
    "line": np.array([0.5, 1, -2.25, np.nan, 1 / 3, 100, 7, 8, np.inf, 10]),
    "table": np.arange(12, dtype=np.float32).reshape(3, 4) / 8,
    "cube": np.arange(24).reshape(2, 3, 4) - 5,
    "counts": np.arange(-20, 20, dtype=np.int32) * 50,
    "octets": np.array([0, 97, 255], dtype=np.uint8),
    "flags": np.array([True, False, True]),
    "waves": np.array([1 + 2j, -0.5 - 1.25j]),
    "strided": np.arange(30.0).reshape(5, 6).T[::2, ::-1],
    "many": np.arange(2000).reshape(40, 50),
    "spread": np.array([1e-5, 1.5, 2.5e10]),
    "pair": (3, -4),
    "mixed": (1, 2.0, True),
    "z": 1.5 - 2j,
    "i": 1,
    "j": -2,
    "x": 2.5,
}
for expression in sys.argv[1:]:
    print("python:", eval(expression, {"isnan": np.isnan, "np": np}, values), flush=True)
print("end of answers", flush=True)
inspect(**values)
