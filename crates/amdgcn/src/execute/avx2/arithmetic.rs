//! Vector arithmetic with no modifiers.

use std::mem::MaybeUninit;
use std::slice::from_raw_parts;

use super::rows::{merge_rows, pack, unpack};
use super::{RESULT, SPREAD};
use crate::decode::{File, Modifiers, Operand, Registers, VectorInstruction};
use crate::execute::{Bank, Context, Flow, Handler, Slot, Step, lane_bits};
use crate::table::{Inputs, Output, Rule, Shape};
use crate::{LANES, Row, Wave};

/// The integers that instructions can name without a literal.
const SMALL_INTEGERS: std::ops::RangeInclusive<i64> = -16..=64;

/// Each of them, as two rows.
static CONSTANTS: [[Row; 2]; 81] = {
    let mut rows = [[Row::ZERO; 2]; 81];
    let mut index = 0;
    while index < rows.len() {
        let value = *SMALL_INTEGERS.start() + index as i64;
        rows[index] = [Row::splat(value as u32), Row::splat((value >> 32) as u32)];
        index += 1;
    }
    rows
};

/// The start of [`Bank::Constant`], which is never written.
#[inline(always)]
pub fn constant_rows() -> *mut Row {
    CONSTANTS.as_flattened().as_ptr().cast_mut()
}

/// Takes the rows of the result and of three operands, and the flags. Gives the new flags.
type Kernel = unsafe fn(*mut Row, *const Row, *const Row, *const Row, u64) -> u64;

/// A rule's vector code.
#[derive(Clone, Copy)]
pub struct Compiled {
    kernel: Kernel,
    handler: Handler,
}

pub const fn compile<R: Rule>() -> Compiled {
    Compiled { kernel: kernel::<R>, handler: run::<R> }
}

impl Compiled {
    /// Runs the rule in all lanes, and gives the new flags.
    ///
    /// # Safety
    ///
    /// The host must have AVX2.
    pub unsafe fn apply(self, result: &mut [Row; 2], [a, b, c]: &[[Row; 2]; 3], flags: u64) -> u64 {
        // SAFETY: no value has more than two rows.
        unsafe { (self.kernel)(result.as_mut_ptr(), a.as_ptr(), b.as_ptr(), c.as_ptr(), flags) }
    }
}

with_avx2! {
    /// The result may overlap the operands, so it is built in locals, which the optimizer keeps in registers.
    #[inline(never)]
    unsafe fn kernel<R: Rule>(result: *mut Row, a: *const Row, b: *const Row, c: *const Row, flags: u64) -> u64 {
        let rows = |first: *const Row, index: usize| {
            // SAFETY: the caller passes as many rows as the operand's kind has.
            unsafe { from_raw_parts(first, R::In::KINDS[index].rows()) }
        };
        let (a, b, c) = (rows(a, 0), rows(b, 1), rows(c, 2));
        let flags = if R::In::HAS_FLAG { &unpack(flags) } else { &Row::ZERO };
        let [mut low, mut high, mut raised] = [MaybeUninit::<Row>::uninit(); 3];
        for lane in 0..LANES {
            let operands = [lane_bits(a, lane), lane_bits(b, lane), lane_bits(c, lane)];
            let (bits, flag) = R::on_bits(operands, R::In::HAS_FLAG && (flags[lane] as i32) < 0, lane as u32);
            // SAFETY: each is a row, which has this lane.
            unsafe {
                low.as_mut_ptr().cast::<u32>().add(lane).write(bits as u32);
                high.as_mut_ptr().cast::<u32>().add(lane).write((bits >> 32) as u32);
                raised.as_mut_ptr().cast::<i32>().add(lane).write(-i32::from(flag));
            }
        }
        // SAFETY: the loop has written every lane, and the caller passes as many rows as the result's kind has.
        unsafe {
            if R::Out::KIND.rows() > 0 {
                *result = low.assume_init();
            }
            if R::Out::KIND.rows() > 1 {
                *result.add(1) = high.assume_init();
            }
            if R::Out::HAS_FLAG { pack(raised.assume_init_ref()) } else { 0 }
        }
    }

    /// The step's first scalar is the one to spread, and its second holds the flags.
    unsafe fn run<R: Rule>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        let lanes = wave.exec().0;
        let flags = if R::In::HAS_FLAG { step.scalar_pair(wave, 1) } else { 0 };
        let (a, b, c) = (context.row(step.sources[0]), context.row(step.sources[1]), context.row(step.sources[2]));
        let (result, count) = (context.row(step.result), R::Out::KIND.rows());
        // SAFETY: the slots name rows that exist, and the staging rows overlap no register.
        let raised = unsafe {
            if step.spread != 0 {
                spread(wave, step, context.row(SPREAD));
            }
            if lanes == u64::MAX || count == 0 {
                kernel::<R>(result, a, b, c, flags)
            } else {
                let raised = kernel::<R>(context.row(RESULT), a, b, c, flags);
                merge_rows(result, context.row(RESULT), count, lanes);
                raised
            }
        };
        if R::Out::HAS_FLAG {
            wave.set_pair(step.scalar_result, raised & lanes);
        }
        Flow::Next
    }

    #[inline(never)]
    unsafe fn spread(wave: &Wave, step: &Step, to: *mut Row) {
        // SAFETY: the caller passes as many rows as the step spreads over.
        unsafe {
            *to = Row::splat(step.scalar(wave, 0));
            if step.spread > 1 {
                *to.add(1) = Row::splat(wave.sgprs[usize::from(step.scalars[0]) + 1] | (step.constants[0] >> 32) as u32);
            }
        }
    }

    /// The general handler, compiled for this host.
    pub fn run_modified(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        // SAFETY: this function runs only on a host with AVX2.
        unsafe { crate::execute::vector::run::<true>(wave, step, context) }
    }

    /// A move from a scalar, which is most of what unoptimized code does.
    unsafe fn move_scalar(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        let lanes = wave.exec().0;
        // SAFETY: as in `run`.
        unsafe {
            if lanes == u64::MAX {
                spread(wave, step, context.row(step.result));
            } else {
                spread(wave, step, context.row(SPREAD));
                merge_rows(context.row(step.result), context.row(SPREAD), step.spread.into(), lanes);
            }
        }
        Flow::Next
    }
}

/// Gives the step a quick handler, if there is one for the instruction.
pub fn lower_vector(step: &mut Step, instruction: &VectorInstruction) -> Option<()> {
    let op = instruction.op;
    let modifiers = Modifiers { select_high: 0, ..instruction.modifiers };
    let is_plain = match op.shape {
        Shape::PackedMove => Modifiers { select: 0, ..modifiers } == Modifiers::default(),
        Shape::Plain | Shape::Accumulate | Shape::LiteralFactor | Shape::LiteralAddend | Shape::Accumulator { .. } => {
            modifiers == Modifiers::default()
        }
        _ => false,
    };
    let compiled = op.wide.filter(|_| is_plain)?;

    let mut spread_operand = None;
    for (index, source) in instruction.sources.into_iter().enumerate() {
        let rows = if op.shape == Shape::PackedMove { 2 } else { op.sources[index].rows() };
        let slot = match source {
            Operand::None => continue,
            Operand::Registers(registers @ Registers { file: File::Vector | File::Accumulator, .. }) => {
                Slot::of(registers)?
            }
            Operand::Constant(bits, _) if let Some(slot) = constant_slot(bits, rows) => slot,
            // Valid code has one such operand at most, though it may appear twice.
            _ if *spread_operand.get_or_insert((source, rows)) == (source, rows) => SPREAD,
            _ => return None,
        };
        step.sources[index] = Slot { row: slot.row + (modifiers.select >> index & 1), ..slot };
    }
    if let Some((operand, rows)) = spread_operand {
        step.set_scalar(0, operand);
        step.spread = rows as u8;
    }
    step.set_scalar(1, instruction.flag_source);
    step.result = instruction.result.and_then(Slot::of).unwrap_or(RESULT);
    let is_move = matches!(op.key.name, "v_mov_b32" | "v_mov_b64" | "v_accvgpr_write_b32");
    step.handler = if is_move && step.spread != 0 { move_scalar } else { compiled.handler };
    Some(())
}

fn constant_slot(bits: u64, rows: usize) -> Option<Slot> {
    let value = if rows == 1 { (bits as i32).into() } else { bits as i64 };
    SMALL_INTEGERS
        .contains(&value)
        .then(|| Slot { bank: Bank::Constant, row: 2 * (value - SMALL_INTEGERS.start()) as u8 })
}
