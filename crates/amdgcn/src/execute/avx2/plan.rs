//! Splits a vector instruction into quick steps: one for each operand that has modifiers, then the arithmetic, and all
//! of that twice for a packed one.

use super::arithmetic::{move_scalar, prepare};
use super::{RESULT, SPREAD, prepared};
use crate::Row;
use crate::execute::instruction::{File, Form, INLINE_FLOATS, Operand, Shape, VectorInstruction};
use crate::execute::vector::passes::{Change, Pass, Placement, passes};
use crate::execute::{Bank, Handler, Slot, Step};

/// The values that instructions can name without a literal: -16 to 64, then each float in both precisions.
const CONSTANTS: [u64; 81 + 2 * INLINE_FLOATS.len()] = {
    let mut values = [0; _];
    let mut index = 0;
    while index < values.len() {
        values[index] = match index.checked_sub(81) {
            None => (index as u64).wrapping_sub(16),
            Some(float) if float % 2 == 0 => (INLINE_FLOATS[float / 2] as f32).to_bits() as u64,
            Some(float) => INLINE_FLOATS[float / 2].to_bits(),
        };
        index += 1;
    }
    values
};

static CONSTANT_ROWS: [[Row; 2]; CONSTANTS.len()] = {
    let mut rows = [[Row::ZERO; 2]; _];
    let mut index = 0;
    while index < rows.len() {
        rows[index] = [Row::splat(CONSTANTS[index] as u32), Row::splat((CONSTANTS[index] >> 32) as u32)];
        index += 1;
    }
    rows
};

/// The start of [`Bank::Constant`], which is never written.
#[inline(always)]
pub fn constant_rows() -> *mut Row {
    CONSTANT_ROWS.as_flattened().as_ptr().cast_mut()
}

fn constant_slot(bits: u64, rows: usize) -> Option<Slot> {
    let index = CONSTANTS.iter().position(|&known| known == bits || rows == 1 && known as u32 == bits as u32)?;
    Some(Slot { bank: Bank::Constant, row: 2 * index as u8 })
}

struct Plan<'a> {
    blank: &'a Step,
    instruction: &'a VectorInstruction,
    arithmetic: Handler,
    steps: Vec<Step>,
}

/// Copies of `blank` that together run the instruction, if it is one that has quick steps.
pub fn plan(blank: &Step, instruction: &VectorInstruction) -> Option<Vec<Step>> {
    let (op, mut passes) = (instruction.op, passes(instruction)?);
    // The first pass must not overwrite what the second reads.
    let is_safe = |passes: &[Pass]| passes[1..].iter().all(|later| !later.sources.contains(&passes[0].result));
    if !is_safe(&passes) {
        passes.reverse();
    }
    let is_special =
        matches!(instruction.form, Form::Dpp(_)) || matches!(op.shape, Shape::WritesExec | Shape::Mixed { .. });
    if !is_safe(&passes) || is_special || Placement::of(instruction).is_some() {
        return None;
    }
    let unshifted = op.unshifted.filter(|_| matches!(instruction.sources[1], Operand::Constant(0, _)));
    let mut plan = Plan { blank, instruction, arithmetic: unshifted.or(op.wide)?.handler, steps: Vec::new() };
    passes.into_iter().for_each(|pass| plan.pass(pass));
    Some(plan.steps)
}

impl Plan<'_> {
    fn pass(&mut self, Pass { result, sources, changes }: Pass) {
        let instruction = self.instruction;
        let mut step = Step { handler: self.arithmetic, ..self.blank.clone() };
        for (index, source) in sources.into_iter().enumerate().filter(|(_, source)| *source != Operand::None) {
            let (rows, change) = (instruction.op.sources[index].rows(), changes[index]);
            let as_it_is = if change == Change::NONE { step.reach(source, rows) } else { None };
            step.sources[index] = as_it_is.unwrap_or_else(|| self.prepare(source, rows, change, prepared(index)));
        }
        step.set_scalar(1, instruction.flag_source);
        step.scalar_result = instruction.flag_result.map_or(0, |registers| registers.first);
        step.result = result.registers().and_then(Slot::of).unwrap_or(RESULT);
        if instruction.op.is_move() && step.spread != 0 {
            step.handler = if step.spread == 1 { move_scalar::<1> } else { move_scalar::<2> };
        }
        self.steps.push(step);
    }

    fn prepare(&mut self, source: Operand, rows: usize, change: Change, result: Slot) -> Slot {
        let handler = if rows == 1 { prepare::<1> } else { prepare::<2> };
        let mut step = Step { handler, result, shifts: change.shifts, ..self.blank.clone() };
        step.sources[0] = step.reach(source, rows).unwrap_or(SPREAD);
        step.constants[1] = u64::from(change.kept) | u64::from(change.flipped) << 32;
        self.steps.push(step);
        result
    }
}

impl Step {
    /// Where this step finds an operand. It can spread one scalar over the lanes, but not a second.
    fn reach(&mut self, operand: Operand, rows: usize) -> Option<Slot> {
        match operand {
            Operand::Registers(registers) if registers.file != File::Scalar => Slot::of(registers),
            Operand::Constant(bits, _) if let Some(slot) = constant_slot(bits, rows) => Some(slot),
            _ if self.spread != 0 => None,
            _ => {
                self.set_scalar(0, operand);
                self.spread = rows as u8;
                Some(SPREAD)
            }
        }
    }
}
