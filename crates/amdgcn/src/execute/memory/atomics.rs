//! Denormals in atomics on shared memory, which follow the MODE register. Those on global memory don't.

use crate::execute::instruction::Atomic;
use crate::execute::vector::FloatMode;
use crate::math::{flush, flush_halves};
use crate::rule::Kind;

/// Whether the mode can change what an atomic on shared memory gives.
pub(super) fn flushes(atomic: Atomic, mode: FloatMode) -> bool {
    let is_float = atomic.kind.is_float() || atomic.kind == Kind::F16x2;
    is_float && (mode.flushes_inputs(atomic.kind) || mode.flushes_results(atomic.kind))
}

/// The new value of the atomic called `name`, from the old one and the operands.
pub(super) fn apply_flushing(atomic: Atomic, name: &str, mode: FloatMode, values: [u64; 3]) -> u64 {
    const BF16_EXPONENT: u64 = 0x7f80;
    let Atomic { kind, apply, .. } = atomic;
    let is_sum = name.contains("_add");
    if is_sum && kind == Kind::F64 {
        return apply(values);
    }
    let flushed = |bits| if name.ends_with("bf16") { flush_halves(bits, BF16_EXPONENT) } else { flush(bits, kind) };
    let inputs = if mode.flushes_inputs(kind) { values.map(flushed) } else { values };
    let new = apply(inputs);
    if is_sum {
        if mode.flushes_results(kind) { flushed(new) } else { new }
    } else if atomic.operands == 1 {
        // A minimum or a maximum flushes only to compare, and stores its choice as it was.
        inputs[..2].iter().position(|&input| input == new).map_or(new, |chosen| values[chosen])
    } else {
        new
    }
}
