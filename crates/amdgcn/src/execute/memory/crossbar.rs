//! What shared memory's hardware does besides accesses.

use std::array::from_fn;

use super::instruction_of;
use crate::execute::instruction::{Action, MemoryInstruction, Registers};
use crate::execute::{Context, Flow, Step, each_lane};
use crate::wave::sgpr;
use crate::{Row, Wave};

/// The lane that `lane` reads under one of `ds_swizzle_b32`'s patterns.
fn swizzled(pattern: u32, lane: u32) -> u32 {
    let [mask, or, xor] = [0, 5, 10].map(|lowest| pattern >> lowest & 31);
    let within_half = match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> mask.count_ones() | lane & mask,
        0xc000.. => lane & mask | (if xor & 1 == 0 { lane + or } else { lane.wrapping_sub(or) }) & !mask,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | or) ^ xor,
    };
    lane & 32 | within_half & 31
}

/// A lane that is not active supplies 0.
pub(super) fn permute(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let instruction = instruction_of(step);
    let (Some(result), Some(address)) = (instruction.result, instruction.address) else { return Flow::Next };
    let (lanes, (offset, _)) = (wave.exec().0, instruction.offsets(0));
    let addresses = &wave.rows(address)[0];
    let named = |lane: usize| step.lane(addresses[lane].wrapping_add(offset) / 4);
    let mut supplied = Row::ZERO;
    supplied.merge(&wave.rows(instruction.data[0].unwrap_or(address))[0], lanes, u32::MAX);

    let moved = match instruction.action {
        Action::Permute { backward: true } => Row(from_fn(|lane| supplied[named(lane)])),
        Action::Permute { backward: false } => {
            let mut received = Row::ZERO;
            each_lane(lanes).for_each(|lane| received[named(lane)] = supplied[lane]);
            received
        }
        _ => Row(from_fn(|lane| supplied[swizzled(offset, lane as u32) as usize])),
    };
    wave.rows_mut(result)[0].merge(&moved, lanes, u32::MAX);
    Flow::Next
}

/// `ds_append` and `ds_consume`.
pub(super) fn count(
    wave: &mut Wave,
    instruction: &MemoryInstruction,
    result: Registers,
    sign: i32,
    context: &mut Context<'_, '_>,
) {
    let lanes = wave.exec();
    let address = (wave.sgpr(sgpr::M0) & 0xffff) + instruction.offsets(0).0;
    let counter = context.environment.local.get_mut(address as usize..).and_then(<[u8]>::first_chunk_mut);
    let old = counter.map_or(0, |counter| {
        let old = u32::from_le_bytes(*counter);
        *counter = old.wrapping_add_signed(sign * lanes.count() as i32).to_le_bytes();
        old
    });
    wave.rows_mut(result)[0].merge(&Row::splat(old), lanes.0, u32::MAX);
}
