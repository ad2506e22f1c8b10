"""A numba-dpex kernel."""

import dpnp
import numba_dpex


@numba_dpex.kernel
def shift(item, values):
    i = item.get_id(0)
    values[i] = values[i] - 3  # @shift


values = dpnp.arange(6, dtype=dpnp.int32)
numba_dpex.call_kernel(shift, numba_dpex.Range(6), values)
print(values)
