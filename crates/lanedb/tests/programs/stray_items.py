"""numba-dpex kernels whose last work-items go past their arrays."""

import dpnp
import numba_dpex
from numba_dpex import kernel_api


@numba_dpex.device_func
def last_of_row(table, row):
    return table[row, 2]  # @row


@numba_dpex.kernel
def shift(item, values, table):
    i = item.get_id(0)
    values[i + 1] = last_of_row(table, i % 5)  # @shift
    kernel_api.AtomicRef(values, 2 * i).fetch_add(table[0, 0])


numba_dpex.call_kernel(shift, numba_dpex.Range(6), dpnp.zeros(6, dtype=dpnp.int32), dpnp.ones((4, 3), dtype=dpnp.int32))
