//! Splits a vector instruction into quick steps: one for each operand that has modifiers, then the arithmetic, and all
//! of that twice for a packed one.

use super::arithmetic::{move_scalar, prepare};
use super::{RESULT, SPREAD, prepared};
use crate::Row;
use crate::execute::instruction::{File, Form, INLINE_FLOATS, Operand, Registers, Shape, Spelling, VectorInstruction};
use crate::execute::vector::selected_field;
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

/// What [`prepare`] does to an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Change {
    shifts: [u8; 2],
    kept: u32,
    flipped: u32,
}

impl Change {
    const NONE: Change = Change { shifts: [0; 2], kept: u32::MAX, flipped: 0 };

    /// What an instruction's modifiers do to its operand `index`, in its `high` pass if it is packed.
    fn of(instruction: &VectorInstruction, index: usize, high: bool) -> Change {
        let modifiers = instruction.modifiers;
        let has = |bits: u8| bits >> index & 1 != 0;
        let mut change = Change::NONE;
        if let (Form::Sdwa(sdwa), 0 | 1) = (instruction.form, index) {
            let (lowest, width) = selected_field(sdwa.sources[index]);
            change.shifts = [32 - width - lowest, 32 - width].map(|shift| shift as u8);
            change.kept = if has(sdwa.sign_extend) { u32::MAX } else { u32::MAX >> (32 - width) };
        }
        let sign = instruction.op.sources[index].sign_bits();
        if has(if high { modifiers.absolute } else { modifiers.negate }) {
            change.flipped = sign;
        }
        if has(modifiers.absolute) && !instruction.is_packed() {
            change.kept &= !sign;
        }
        change
    }
}

/// The low or high word of an operand of 64 bits.
fn word(operand: Operand, high: bool) -> Operand {
    match operand {
        Operand::Registers(pair) => {
            Operand::Registers(Registers { first: pair.first + u8::from(high), count: 1, ..pair })
        }
        Operand::Constant(bits, spelling) if high => Operand::Constant(bits >> 32, spelling),
        Operand::Condition(_) if high => Operand::Constant(0, Spelling::Integer(0)),
        other => other,
    }
}

struct Plan<'a> {
    blank: &'a Step,
    instruction: &'a VectorInstruction,
    arithmetic: Handler,
    steps: Vec<Step>,
}

/// Copies of `blank` that together run the instruction, if it is one that has quick steps.
pub fn plan(blank: &Step, instruction: &VectorInstruction) -> Option<Vec<Step>> {
    let VectorInstruction { op, form, modifiers, result, sources, .. } = *instruction;
    let writes_whole_result = match form {
        Form::Short | Form::Long => true,
        Form::Sdwa(sdwa) => selected_field(sdwa.result).1 == 32,
        Form::Dpp(_) => false,
    };
    let moves_halves = instruction.selects_halves && (op.result.is_half() || modifiers.select != 0);
    if !writes_whole_result || moves_halves || instruction.is_uniform || modifiers.clamp || modifiers.scale != 0 {
        return None;
    }
    let unshifted = op.unshifted.filter(|_| matches!(sources[1], Operand::Constant(0, _)));
    let mut plan = Plan { blank, instruction, arithmetic: unshifted.or(op.wide)?.handler, steps: Vec::new() };
    let result = result.map_or(Operand::None, Operand::Registers);
    let words = |select: u8| [0, 1, 2].map(|index| word(sources[index], select >> index & 1 != 0));
    match op.shape {
        Shape::Plain | Shape::Accumulator { .. } => plan.pass(result, sources, false),
        _ if op.result.is_half() => return None,
        Shape::Accumulate | Shape::LiteralFactor | Shape::LiteralAddend => plan.pass(result, sources, false),
        Shape::Halves => plan.pass(result, sources, false),
        Shape::PackedMove => plan.pass(result, words(modifiers.select), false),
        Shape::Packed => {
            let mut passes = [(false, words(modifiers.select)), (true, words(modifiers.select_high))];
            // The first pass must not overwrite what the second reads.
            let is_safe = |[(high, _), (_, later)]: [(bool, [Operand; 3]); 2]| !later.contains(&word(result, high));
            if !is_safe(passes) {
                passes.reverse();
            }
            for (high, sources) in is_safe(passes).then_some(passes)? {
                plan.pass(word(result, high), sources, high);
            }
        }
        _ => return None,
    }
    Some(plan.steps)
}

impl Plan<'_> {
    fn pass(&mut self, result: Operand, sources: [Operand; 3], high: bool) {
        let instruction = self.instruction;
        let mut step = Step { handler: self.arithmetic, ..self.blank.clone() };
        for (index, source) in sources.into_iter().enumerate().filter(|(_, source)| *source != Operand::None) {
            let (rows, change) = (instruction.op.sources[index].rows(), Change::of(instruction, index, high));
            let as_it_is = if change == Change::NONE { step.reach(source, rows) } else { None };
            step.sources[index] = as_it_is.unwrap_or_else(|| self.prepare(source, rows, change, prepared(index)));
        }
        step.set_scalar(1, instruction.flag_source);
        step.scalar_result = instruction.flag_result.map_or(0, |registers| registers.first);
        step.result = result.registers().and_then(Slot::of).unwrap_or(RESULT);
        step.may_spill = instruction.op.is_move() && instruction.op.result.rows() == 1 && step.spread == 0;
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
