"""Launches a kernel with one thread too many."""

import ctypes

library = ctypes.CDLL("./libfill.so")


def allocate(count):
    cells = ctypes.c_void_p()
    library.hipMalloc(ctypes.byref(cells), ctypes.c_size_t(4 * count))  # @allocate
    return cells


cells = allocate(8)
library.launch(cells, 9)  # @call
library.hipDeviceSynchronize()
