//! Instructions whose registers or source lanes are known only when they run.

use crate::Wave;
use crate::execute::instruction::{Dpp, File, Form, Operand, Registers, Shape, VectorInstruction};
use crate::wave::{mode, sgpr};

/// An instruction that names all that this one uses now, if this one doesn't.
#[inline(always)]
pub fn resolved(instruction: &VectorInstruction, wave: &Wave) -> Option<VectorInstruction> {
    (instruction.op.is_indirect() || wave.mode & mode::INDEXING != 0).then(|| resolve(instruction, wave))
}

fn resolve(instruction: &VectorInstruction, wave: &Wave) -> VectorInstruction {
    let m0 = wave.sgpr(sgpr::M0);
    let moved = |dpp: Dpp| VectorInstruction { form: Form::Dpp(dpp), ..*instruction };
    match instruction.op.shape {
        Shape::Relative { source, destination, split } => {
            let [from, to] = if split { [m0 & 0x3ff, m0 >> 16 & 0x3ff] } else { [m0; 2] };
            indexed(instruction, wave, [if source { from } else { 0 }, 0, 0, if destination { to } else { 0 }])
        }
        Shape::PermuteRows { across } => {
            let [_, low, high] = instruction.sources;
            let selector = |lane: u32| match (low, high) {
                (Operand::Registers(own), Operand::None) if own.file == File::Vector => {
                    wave.rows(own)[0][lane as usize]
                }
                _ => wave.scalar_operand(if lane & 8 == 0 { low } else { high }) as u32 >> (4 * (lane & 7)),
            };
            let source = |lane: u32| lane & !15 ^ u32::from(across) << 4 | selector(lane) & 15;
            let [from_inactive, zero_missing] = [1, 2].map(|bit| instruction.modifiers.select & bit != 0);
            moved(Dpp { zero_missing, ..Dpp::new(source, from_inactive) })
        }
        // In a wave of 32 it does nothing.
        Shape::PermuteHalves if wave.width() == 32 => VectorInstruction { result: None, ..*instruction },
        Shape::PermuteHalves => moved(Dpp::new(|lane| lane ^ 32, true)),
        shape => {
            let third = if matches!(shape, Shape::Accumulate | Shape::PackedAccumulate) { 15 } else { 14 };
            indexed(instruction, wave, [12, 13, third, 15].map(|enable_bit| (m0 >> enable_bit & 1) * (m0 & 0xff)))
        }
    }
}

/// The instruction with these numbers added to those of its three sources and its result. A source that goes out of
/// range becomes `v0`, and a result that does is dropped.
fn indexed(instruction: &VectorInstruction, wave: &Wave, indices: [u32; 4]) -> VectorInstruction {
    let moved = |registers: Registers, index: u32| {
        if registers.file != File::Vector {
            return Some(registers);
        }
        let first = u32::from(registers.first).checked_add(index)?;
        Registers::new(File::Vector, first, registers.count.into())
            .filter(|moved| moved.range().end <= wave.vgprs.len())
    };
    let mut instruction = *instruction;
    for (index, source) in indices.into_iter().zip(&mut instruction.sources) {
        if let Operand::Registers(registers) = source {
            *registers = moved(*registers, index).unwrap_or(Registers { first: 0, ..*registers });
        }
    }
    instruction.result = instruction.result.and_then(|registers| moved(registers, indices[3]));
    instruction
}
