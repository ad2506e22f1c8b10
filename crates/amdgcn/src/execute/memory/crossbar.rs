//! What shared memory's hardware does besides accesses.

use std::array::from_fn;

use lanedb_jit::symbolic;

use super::instruction_of;
use crate::execute::instruction::{Action, MemoryInstruction, Registers, Transposition};
use crate::execute::{Context, Flow, Step, each_lane};
use crate::wave::sgpr;
use crate::{Generation, LANES, Row, Subtarget, Wave};

/// The lane that `lane` reads under one of `ds_swizzle_b32`'s patterns.
pub fn swizzled(pattern: u32, lane: u32) -> u32 {
    let [mask, or, xor] = [0, 5, 10].map(|lowest| pattern >> lowest & 31);
    let within_half = match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> mask.count_ones() | lane & mask,
        0xc000.. => lane & mask | (if xor & 1 == 0 { lane + or } else { lane.wrapping_sub(or) }) & !mask,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | or) ^ xor,
    };
    lane & 32 | within_half & 31
}

/// How many lanes a permutation can reach. On gfx10 and gfx11 each half of a wave of 64 keeps to itself.
pub fn reach(subtarget: Subtarget) -> u32 {
    if matches!(subtarget.generation(), Generation::Gfx10 | Generation::Gfx11) { 32 } else { subtarget.wave_width }
}

/// The lane that `lane`'s address names in a permutation.
#[symbolic]
pub fn named_lane(lane: u32, address: u32, offset: u32, reach: u32) -> u32 {
    lane & !(reach - 1) | address.wrapping_add(offset) >> 2 & (reach - 1)
}

/// The lane whose value each lane gets, if there is one and it is active.
pub fn source_lanes(wave: &Wave, instruction: &MemoryInstruction, subtarget: Subtarget) -> [Option<u8>; LANES] {
    let (lanes, (offset, _)) = (wave.exec().0, instruction.offsets(0));
    let addresses = instruction.address.map_or(&Row::ZERO, |address| &wave.rows(address)[0]);
    let named = |lane: usize| named_lane(lane as u32, addresses[lane], offset, reach(subtarget));
    let active = |lane: u32| (lanes >> lane & 1 != 0).then_some(lane as u8);
    match instruction.action {
        Action::Permute { from_inactive: true, .. } => from_fn(|lane| Some(named(lane) as u8)),
        Action::Permute { backward: true, .. } => from_fn(|lane| active(named(lane))),
        Action::Permute { backward: false, .. } => {
            let mut senders = [None; LANES];
            each_lane(lanes).for_each(|lane| senders[named(lane) as usize] = Some(lane as u8));
            senders
        }
        _ => from_fn(|lane| active(swizzled(offset, lane as u32))),
    }
}

/// A lane that is not active supplies 0.
pub(super) fn permute(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let instruction = instruction_of(step);
    let (Some(result), Some(address)) = (instruction.result, instruction.address) else { return Flow::Next };
    let (lanes, supplied) = (wave.exec().0, &wave.rows(instruction.data[0].unwrap_or(address))[0]);
    let sources = source_lanes(wave, instruction, step.instruction.subtarget);
    let moved = Row(sources.map(|source| source.map_or(0, |source| supplied[usize::from(source) % LANES])));
    wave.rows_mut(result)[0].merge(&moved, lanes, u32::MAX);
    Flow::Next
}

/// Turns the `rows` that lanes have loaded into the registers that they get.
pub fn transpose(rows: &mut [Row], Transposition { bits, columns, size, is_spread }: Transposition) {
    let [bits, columns, size] = [bits, columns, size].map(usize::from);
    let (rows, count) = (&mut rows[..size / 4], 8 * size / bits);
    let loaded: [u128; LANES] = from_fn(|lane| rows.iter().rev().fold(0, |all, row| all << 32 | u128::from(row[lane])));
    for lane in 0..LANES {
        let (owner, skipped) = if is_spread { (lane % 32, lane / 32 * count / 2) } else { (lane, 0) };
        let column = (skipped..count).rev().fold(0, |column, row| {
            let index = columns * row + owner % columns;
            let number = loaded[owner / columns * columns + index / count] >> (index % count * bits);
            column << bits | number & ((1 << bits) - 1)
        });
        rows.iter_mut().enumerate().for_each(|(index, row)| row[lane] = (column >> (32 * index)) as u32);
    }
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
