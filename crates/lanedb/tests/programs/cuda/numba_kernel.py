"""A numba-cuda kernel with arrays."""

import numpy as np

# numba-cuda still asks for this name, which NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda


@cuda.jit(debug=True, opt=False)
def scale(source, target, factor):
    i = cuda.grid(1)
    value = source[i, 1] * factor
    target[i] = value  # @numba-store


table = np.arange(16.0).reshape(8, 2)
result = cuda.device_array(8)
scale[1, 8](cuda.to_device(table), result, 2.5)
print(result.copy_to_host())
