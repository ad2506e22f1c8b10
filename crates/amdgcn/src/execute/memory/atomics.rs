//! Atomics, with a copy of each loop for each rule. One core has shared memory to itself, and only there do they follow the
//! MODE register.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use portable_atomic::AtomicU128;

use super::Part;
use crate::Row;
use crate::execute::instruction::Atomic;
use crate::execute::vector::FloatMode;
use crate::execute::{each_lane, lane_bits, set_lane_bits};
use crate::math::{flush, flush_halves};
use crate::rule::{Inputs, Kind, Output, Rule};

/// Takes shared memory, an access that is inside it, the operands, and where the old values go.
pub type LocalUpdate = fn(&mut [u8], &Part, &[Row], &mut [Row]);

/// The rule takes the old value, and then the operands.
pub fn update_local<R: Rule>(memory: &mut [u8], part: &Part, operands: &[Row], old: &mut [Row]) {
    let (width, mut bytes) = (R::Out::KIND.rows(), [0; 8]);
    let operands = [1, 2].map(|index| &operands[(index - 1) * width..][..R::In::KINDS[index].rows().min(width)]);
    for lane in each_lane(part.lanes) {
        let stored = &mut memory[part.addresses[lane] as usize..][..4 * width];
        bytes[..4 * width].copy_from_slice(stored);
        let values = [u64::from_le_bytes(bytes), lane_bits(operands[0], lane), lane_bits(operands[1], lane)];
        set_lane_bits(&mut old[..width], lane, values[0]);
        stored.copy_from_slice(&R::on_bits(values, false, 0).0.to_le_bytes()[..4 * width]);
    }
}

/// An atomic with one operand whose old value nobody wants, as [`lanedb_jit::Trace::update`] calls it.
pub type BlindUpdate = unsafe extern "sysv64" fn(*const (), *mut u8, u64, &Row, &Row, &Row);

#[inline(always)]
fn apply_blindly<R: Rule>(old: u64, low: u32, high: u32) -> u64 {
    let high = if R::Out::KIND.rows() == 2 { high } else { 0 };
    R::on_bits([old, u64::from(low) | u64::from(high) << 32, 0], false, 0).0
}

/// # Safety
///
/// The value at each lane's offset from `start` must be writable, and no other thread may use it.
pub unsafe extern "sysv64" fn update_local_blindly<R: Rule>(
    _: *const (),
    start: *mut u8,
    lanes: u64,
    offsets: &Row,
    low: &Row,
    high: &Row,
) {
    for lane in each_lane(lanes) {
        let (size, mut bytes) = (4 * R::Out::KIND.rows(), [0; 8]);
        // SAFETY: the caller vouches for the place, and `bytes` is at least as large.
        unsafe {
            let place = start.add(offsets[lane] as usize);
            place.copy_to_nonoverlapping(bytes.as_mut_ptr(), size);
            bytes = apply_blindly::<R>(u64::from_le_bytes(bytes), low[lane], high[lane]).to_le_bytes();
            place.copy_from_nonoverlapping(bytes.as_ptr(), size);
        }
    }
}

/// An indivisible step is slow. So lanes that follow each other share one if they have one address, or fill 16 aligned bytes.
///
/// # Safety
///
/// The value at each lane's offset from `start` must be writable and aligned.
pub unsafe extern "sysv64" fn update_global_blindly<R: Rule>(
    _: *const (),
    start: *mut u8,
    mut lanes: u64,
    offsets: &Row,
    low: &Row,
    high: &Row,
) {
    const ORDER: Ordering = Ordering::SeqCst;
    let size = 4 * R::Out::KIND.rows();
    while let Some(first) = each_lane(lanes).next() {
        let (place, count) = (start.wrapping_add(offsets[first] as usize), 16 / size);
        let follows = |index: usize| offsets[first + index] as usize == offsets[first] as usize + index * size;
        if place.addr().is_multiple_of(16)
            && (lanes >> first).trailing_ones() as usize >= count
            && (1..count).all(follows)
        {
            let apply = |old: u128, index: usize| {
                let (lane, shift, ones) = (first + index, 8 * size * index, u64::MAX >> (64 - 8 * size));
                u128::from(apply_blindly::<R>((old >> shift) as u64 & ones, low[lane], high[lane]) & ones) << shift
            };
            // SAFETY: the lanes' values fill these bytes, which are aligned.
            let wide = unsafe { AtomicU128::from_ptr(place.cast()) };
            _ = wide.fetch_update(ORDER, ORDER, |old| Some((0..count).fold(0, |new, index| new | apply(old, index))));
            lanes &= !(((1 << count) - 1) << first);
            continue;
        }
        let run =
            each_lane(lanes).take_while(|&lane| offsets[lane] == offsets[first]).fold(0, |run, lane| run | 1 << lane);
        let apply = |old| each_lane(run).fold(old, |old, lane| apply_blindly::<R>(old, low[lane], high[lane]));
        // SAFETY: the caller vouches for the place.
        unsafe {
            if size == 4 {
                AtomicU32::from_ptr(place.cast()).update(ORDER, ORDER, |old| apply(old.into()) as u32);
            } else {
                AtomicU64::from_ptr(place.cast()).update(ORDER, ORDER, apply);
            }
        }
        lanes &= !run;
    }
}

/// Whether the mode can change what an atomic on shared memory gives.
pub(super) fn flushes(atomic: Atomic, mode: FloatMode) -> bool {
    let kind = kind_for_mode(atomic);
    (kind.is_float() || kind == Kind::F16x2) && (mode.flushes_inputs(kind) || mode.flushes_results(kind))
}

/// Here brain floats follow the bits for halves.
fn kind_for_mode(atomic: Atomic) -> Kind {
    if atomic.kind == Kind::Bf16x2 { Kind::F16x2 } else { atomic.kind }
}

/// The new value of the atomic called `name`, from the old one and the operands.
pub(super) fn apply_flushing(atomic: Atomic, name: &str, mode: FloatMode, values: [u64; 3]) -> u64 {
    const BF16_EXPONENT: u64 = 0x7f80;
    let (kind, apply) = (kind_for_mode(atomic), atomic.apply);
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
