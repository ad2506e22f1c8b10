"""A numba-dpex kernel."""

import dpnp
import numba_dpex


@numba_dpex.kernel
def shift(item, values):
    i = item.get_id(0)
    less = values[i] - 3  # @read
    values[i] = less  # @shift


values = dpnp.arange(6, dtype=dpnp.int32)
numba_dpex.call_kernel(shift, numba_dpex.Range(6), values)
print(values)
