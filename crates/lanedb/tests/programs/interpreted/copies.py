"""Copies more than a small block of the host's has."""

import ctypes

library, c = ctypes.CDLL("./libfill.so"), ctypes.CDLL(None)
c.calloc.restype = ctypes.c_void_p
cells, block = ctypes.c_void_p(), ctypes.c_void_p(c.calloc(100, 4))
library.hipMalloc(ctypes.byref(cells), ctypes.c_size_t(404))
library.hipMemcpy(cells, block, ctypes.c_size_t(404), 1)  # @copy
library.launch(cells, 8)
library.hipDeviceSynchronize()
