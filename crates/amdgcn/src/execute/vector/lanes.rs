//! Moves between lanes, and between a lane and a scalar register.

use crate::Wave;
use crate::execute::instruction::{Body, VectorInstruction};
use crate::execute::{Context, Flow, Step, each_lane};

fn read_lane(wave: &mut Wave, step: &Step, lane: u32) -> Flow {
    wave.set_sgpr(step.scalar_result, wave.vgprs[usize::from(step.sources[0].row)][step.lane(lane)]);
    Flow::Next
}

pub fn read(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    read_lane(wave, step, step.scalar(wave, 1))
}

/// Reads lane 0 if none is active.
pub fn read_first(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    read_lane(wave, step, wave.exec().0.trailing_zeros())
}

pub fn write(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let (value, lane) = (step.scalar(wave, 0), step.scalar(wave, 1));
    wave.vgprs[usize::from(step.result.row)][step.lane(lane)] = value;
    Flow::Next
}

/// Some bits of one lane of a vector register.
#[derive(Clone, Copy)]
pub struct Cell {
    pub register: u8,
    pub lane: usize,
    pub lowest: u32,
}

/// Which bits a swap moves, and each move that it makes: to where, and from where.
pub fn swaps(instruction: &VectorInstruction, exec: u64) -> (u32, Vec<[Cell; 2]>) {
    let VectorInstruction { op, result, sources, modifiers, .. } = *instruction;
    // The result's lanes change places with the source's that are this far below them.
    let distance = match op.name {
        "v_permlane16_swap_b32" => 16,
        "v_permlane32_swap_b32" => 32,
        _ => 0,
    };
    let [result, source] = [result, sources[0].registers()].map(|each| each.map_or(0, |registers| registers.first));
    let cell = |register, lane, select: u8| Cell { register, lane, lowest: 16 * u32::from(select & 1) };
    let moves = each_lane(exec).flat_map(|lane| {
        let [here, there] = [lane, lane ^ distance];
        let to_result = [cell(result, here, modifiers.select >> 3), cell(source, there, modifiers.select)];
        let to_source = [cell(source, here, modifiers.select), cell(result, there, modifiers.select >> 3)];
        [(here >= there).then_some(to_result), (here <= there).then_some(to_source)]
    });
    (if op.result.is_half() { 0xffff } else { u32::MAX }, moves.flatten().collect())
}

pub fn swap(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let Body::Vector(instruction) = &step.instruction.body else { return Flow::Next };
    let (bits, moves) = swaps(instruction, wave.exec().0);
    let read = |from: Cell| wave.vgprs[usize::from(from.register)][from.lane] >> from.lowest & bits;
    let values: Vec<u32> = moves.iter().map(|&[_, from]| read(from)).collect();
    for ([to, _], value) in moves.into_iter().zip(values) {
        let word = &mut wave.vgprs[usize::from(to.register)][to.lane];
        *word = *word & !(bits << to.lowest) | value << to.lowest;
    }
    Flow::Next
}
